package sessionize

const (
	// manyPages is more than a person usually reads on one site in a day, and maxReadPages more than nearly any.
	manyPages, maxReadPages = 20, 100
	// A burst has at least minBurstPages, with a median interval of at most maxBurstGapMillis.
	minBurstPages, maxBurstGapMillis = 8, 2000
	minUnlinkedPages, minFanOutPages = 6, 12
	minSteadyPages                   = 10
	// maxSkimMillis is less than a person usually takes to read a page.
	maxSkimMillis = 20_000
	// severalAgents on one address, with no assets, may be an office. manyAgents rarely are.
	severalAgents, manyAgents = 4, 8
	// maxPagesPerSubresource pages for each load of subresources are enough to exempt a visitor from the signals of a crawler.
	maxPagesPerSubresource = 4
	// minRefusedRequests is more than a mistyped address or a broken link causes.
	minRefusedRequests = 3
	// A monitor makes at least minScheduledRequests over minScheduleMillis.
	minScheduledRequests, minScheduleMillis = 12, 2 * 3600_000
)

// findSignals returns the visitor's signals. The page rules must have been applied.
func (v *visitor) findSignals(site *siteEvidence) (signals Signals) {
	if v.flags.hasAny(NamedBot) {
		return 0
	}
	pageIndexes := v.indexBuffer[:0]
	for i := range v.pages {
		if v.contexts[i].rule == NoRule {
			pageIndexes = append(pageIndexes, int32(i))
		}
	}
	v.indexBuffer = pageIndexes
	// A crawler also fetches a few files that pages link to.
	maxPageCount := maxPagesPerSubresource * (int(v.subresourceCount) + len(v.pages) - len(pageIndexes))
	if v.flags.hasAny(HostingNetwork) {
		maxPageCount /= 2
	}
	if len(pageIndexes) >= minBurstPages && len(pageIndexes) > maxPageCount {
		v.isBrowser = false
	}
	signals = v.findScanSignals(len(pageIndexes))
	if len(pageIndexes) == 0 {
		return signals
	}
	signals |= v.findClientSignals(site)
	signals.addIf(v.flags.hasAny(KnownSourceReferrer), knownSource)
	signals.addIf(v.flags.hasAny(NotModified), revalidation)
	if v.isBrowser {
		return signals | v.findTimingSignals(site, pageIndexes)&schedule
	}
	hasSomeAssets := v.hasIconReferrer || v.flags.hasAny(Code) || v.loadsAssets() && v.hasFullReferrers
	signals.addIf(site.loadsAssets && !hasSomeAssets, noAssets)
	signals |= v.findTimingSignals(site, pageIndexes) | v.findNavigationSignals(site, pageIndexes)
	if signals&(readingPace|navigation) == readingPace|navigation && len(pageIndexes) < maxReadPages {
		signals &^= crawl | unlinked
	}
	if signals&(steadyPace|unlinked) != 0 || signals&(fanOut|hosting) == fanOut|hosting ||
		signals&crawl != 0 && (signals&burst != 0 || len(pageIndexes) >= maxReadPages) {
		signals &^= navigation // Crawlers follow links too.
	}
	return signals
}

// findScanSignals returns the signals that do not depend on the site.
func (v *visitor) findScanSignals(pageCount int) (signals Signals) {
	signals.addIf(v.isBrowser, assets)
	// One address and agent may be many people, of whom one scans.
	if scanCount := int(v.probeCount + v.refusedCount); 10*scanCount < pageCount || v.isBrowser && scanCount < pageCount {
		return signals
	}
	signals.addIf(v.probeCount > 0, probes)
	signals.addIf(v.probeCount > 0 && v.probeCount+v.refusedCount > 1, manyProbes)
	signals.addIf(v.refusedCount >= minRefusedRequests && int(v.refusedCount) > pageCount, refusals)
	return signals
}

// findClientSignals compares the visitor's network and protocol with those of the site's
// other visitors. What most of them share comes from a proxy, and is no signal.
func (v *visitor) findClientSignals(site *siteEvidence) (signals Signals) {
	counts := &site.visitorCounts
	var client assetEvidence
	if !v.isBrowser {
		client = site.clients.get(v.pages[0].Client)
	}
	agentCount := client.countRotatedAgents()
	isSiteProxy := agentCount > 1 && 4*agentCount > 3*counts[requestsPages] && 2*client.withAssets >= counts[browser]
	isProxy := isSiteProxy || site.isBehindHostedProxy()
	signals.addIf(v.flags.hasAny(HostingNetwork) && !isProxy, hosting)
	signals.addIf(agentCount >= severalAgents && !isProxy, agentRotation)
	signals.addIf(agentCount >= manyAgents && !isProxy, frequentRotation)
	isHTTP10Unusual := 5*counts[usesHTTP11OrLater] >= counts[requestsPages] || counts[browser] > 0 && counts[usesHTTP11OrLater] >= counts[browser]
	signals.addIf(v.flags.hasAny(HTTP10) && isHTTP10Unusual, http10)
	signals.addIf(!v.flags.hasAny(Multiplexed|HTTP10) && site.isMajorityOfBrowsers(multiplexingBrowser), http11)
	signals.addIf(!v.flags.hasAny(HasFetchMetadata|OldBrowser) && !v.isBrowser && site.isMajorityOfBrowsers(fetchMetadataBrowser), noFetchMetadata)
	signals.addIf(!v.isBrowser && site.isAssetlessCohort(v.pages[0].Agent), agentCohort)
	if !site.isMajorityOfBrowsers(oldBrowser) || counts[browser] < minCohortVisitors && v.flags.hasAny(HostingNetwork) {
		signals.addIf(v.flags.hasAny(OldBrowser), oldAgent)
		signals.addIf(v.flags.hasAny(ObsoleteBrowser), obsoleteAgent)
	}
	signals.addIf(v.flags.hasAny(RobotsFile), robotsFile)
	return signals
}
