package traffic

import (
	"time"
)

// assignAutomatedClient gives v a browser's user agent and an address, which is in a
// hosting network with hostingProbability and otherwise in an access network.
func (v *visit) assignAutomatedClient(clientType ClientType, hostingProbability float64) {
	v.hitTemplate.ClientType, v.hitTemplate.Agent = clientType, pickUniform(v.rng, copiedAgents)
	if v.sampleBool(hostingProbability) {
		v.hitTemplate.Client = pickAddressInNetwork(v.rng, pickUniform(v.rng, hostingNetworks))
	} else {
		v.hitTemplate.Client = pickUniform(v.rng, countries).GenerateAddress(v.rng)
	}
	if v.sampleBool(0.1) {
		v.hitTemplate.Protocol = "HTTP/1.0"
	}
}

// planAutomatedVisit plans a visit by a program that sends a browser's user agent.
func (v *visit) planAutomatedVisit() {
	switch n := v.rng.IntN(100); {
	case n < 10:
		v.planDisguisedScan()
	case n < 19:
		v.planScraperBurst()
	case n < 25:
		v.planAgentRotation()
	default:
		// A distributed scraper uses each address for one page.
		v.assignAutomatedClient(Scraper, 1)
		v.planScrapedPage("")
	}
}

// planDisguisedScan plans a short scan, which often starts at the home page.
func (v *visit) planDisguisedScan() {
	v.assignAutomatedClient(Scanner, 0.7)
	if v.sampleBool(0.5) {
		v.planGet(Page, "/", "", v.sampleAppResponse(v.catalog.pages[0].resource))
		v.advanceClock(300 * time.Millisecond)
	}
	v.planProbes(4 + v.rng.IntN(25))
}

// planScraperBurst plans a rapid series of pages. Some scrapers forge a Referer.
func (v *visit) planScraperBurst() {
	v.assignAutomatedClient(Scraper, 1)
	referrer := pickUniform(v.rng, []string{"", "", "https://www.google.com/", v.formatURL("/", "")})
	meanDelay := time.Duration(200+v.rng.IntN(2000)) * time.Millisecond
	for range 10 + v.rng.IntN(40) {
		v.planScrapedPage(referrer)
		v.advanceClock(meanDelay)
	}
}

// planAgentRotation plans a scraper that evades rate limits with delays and random user agents.
func (v *visit) planAgentRotation() {
	v.assignAutomatedClient(AgentRotator, 0.6)
	for range 10 + v.rng.IntN(30) {
		v.hitTemplate.Agent = pickUniform(v.rng, v.visitors.agents.rotated)
		v.planScrapedPage("")
		v.advanceClock(20 * time.Second)
	}
}

func (v *visit) planScrapedPage(referrer string) {
	page := &v.catalog.pages[v.rng.IntN(pageCount)]
	v.planGet(Page, page.path, referrer, v.sampleAppResponse(page.resource))
}
