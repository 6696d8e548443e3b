package traffic

// planHits selects the kind of visit and plans its hits, of which there is at least one.
func (v *visit) planHits() {
	v.hitTemplate = Hit{Host: pickZipf(v.rng, v.cfg.Sites), Protocol: "HTTP/1.1"}
	switch {
	case v.cfg.Scanner:
		v.planUniqueProbes()
	case v.incident.needsRetries(v.now):
		v.planIncidentRetries()
	case v.incident.isActive(v.now) && v.sampleBool(0.4):
		v.planFailedCheckout()
	case v.sampleBool(v.computeScanProbability()):
		v.planScannerVisit()
	case v.sampleBool(0.04):
		v.planAutomatedVisit()
	case v.sampleBool(0.25):
		v.planCrawlerVisit()
	default:
		v.planPersonVisit()
	}
}

func (v *visit) planPersonVisit() {
	if p := v.assignVisitor(); p.usesMobileApp() {
		v.planMobileAppVisit()
	} else {
		v.planBrowserVisit(p)
	}
}

// assignVisitor gives v the address, user agent and protocol of a human visitor.
func (v *visit) assignVisitor() visitor {
	p := v.visitors.next()
	v.hitTemplate.Client, v.hitTemplate.Agent = p.address, p.agent
	if v.sampleBool(0.85) {
		v.hitTemplate.Protocol = "HTTP/2.0"
	}
	return p
}
