package sessionize

import "math"

const (
	// minRouteVisitors must agree about a route where none of them is known to be a browser.
	minRouteVisitors = 3
	// significanceLevel is the probability below which a lack of subresources is not chance.
	significanceLevel = 0.05
	// minCohortVisitors is the smallest number of similar visitors that is a pattern.
	minCohortVisitors = 5
)

// computeStatistics must be called after all visitors have been added.
func (s *siteEvidence) computeStatistics() {
	counts := &s.visitorCounts
	// A small site may have no reader on a day, and then only hosted clients that scan it.
	isMostlyScanned := counts[hostedWithoutAssets] >= minCohortVisitors && 2*counts[hostedWithoutAssets] >= counts[requestsPages] &&
		counts[sendsProbes] > 0 && !s.isBehindHostedProxy()
	humanCount := counts[likelyHuman]
	for _, client := range s.clients.iterate() {
		if agentCount := client.countRotatedAgents(); agentCount >= manyAgents && client.withAssets == 0 {
			humanCount -= agentCount
		}
	}
	s.loadsAssets = counts[browser] > 0 && 8*counts[browser] >= humanCount || isMostlyScanned

	var clickCount, renderCount int32
	for _, route := range s.routes.iterate() {
		if route.counts[displayed] > 0 {
			s.hasDisplayedPages = true
			clickCount += route.counts[clicked]
			renderCount += route.counts[clickedAndRendered]
		}
	}
	s.renderRate = float64(renderCount) / float64(clickCount+2) // The 2 discounts a small sample.

	// Any site has the path "/", so that alone proves nothing.
	var codeVisitorCount int32
	hasOwnHost := false
	for _, host := range s.hosts.iterate() {
		host.isOwn = host.matchingPath > 0 || host.loadingCode > 0 && host.matchingRoot > 0
		hasOwnHost, codeVisitorCount = hasOwnHost || host.isOwn, codeVisitorCount+host.loadingCode
	}
	// Another site may embed this one's scripts, so those count only if there is no better evidence.
	for _, host := range s.hosts.iterate() {
		host.isOwn = host.isOwn || !hasOwnHost && 2*host.loadingCode > codeVisitorCount
	}
}

// isInternal reports whether the referrer of request is on one of the site's hosts.
func (s *siteEvidence) isInternal(request *Request) bool {
	return request.Flags.hasAny(InternalReferrer) || request.Flags.hasAny(UnknownReferrer) && s.hosts.get(request.Referrer.Host).isOwn
}

// isMajorityOfBrowsers reports whether more than half of the site's browsers are in class.
func (s *siteEvidence) isMajorityOfBrowsers(class visitorClass) bool {
	return 2*s.visitorCounts[class] > s.visitorCounts[browser]
}

// isBehindHostedProxy reports whether most of the site's likely people seem to be in hosting
// networks, as they do when the log has the address of a load balancer.
func (s *siteEvidence) isBehindHostedProxy() bool {
	counts := &s.visitorCounts
	return counts[browser] >= minCohortVisitors && s.isMajorityOfBrowsers(hostedBrowser) ||
		counts[fromKnownSource] >= minCohortVisitors && 4*counts[hostedFromKnownSource] > 3*counts[fromKnownSource]
}

// countRotatedAgents returns how many agents of a client load no assets, if few of them do.
func (e *assetEvidence) countRotatedAgents() int32 {
	if 4*e.withAssets < e.withoutAssets {
		return e.withoutAssets
	}
	return 0
}

// isAssetlessCohort reports whether too few of the visitors with agent load assets for
// that to be chance, as in a network of bots that share one agent.
func (s *siteEvidence) isAssetlessCohort(agent uint32) bool {
	cohort := s.agents.get(agent)
	otherCount := s.visitorCounts[requestsPages] - cohort.withAssets - cohort.withoutAssets
	if cohort.withoutAssets < minCohortVisitors || 20*cohort.withAssets > cohort.withoutAssets || otherCount < minCohortVisitors {
		return false
	}
	assetRate := float64(s.visitorCounts[browser]-cohort.withAssets) / float64(otherCount)
	return assetRate >= 0.25 && math.Pow(1-assetRate, float64(cohort.withoutAssets)) < significanceLevel/5
}

func (r *routeEvidence) isRarelyDisplayed() bool {
	return 10*r.counts[displayed] <= r.counts[requested]
}

// hasRealPages reports whether any browser has displayed a page that could have made other requests.
func (s *siteEvidence) hasRealPages() bool { return s.hasDisplayedPages || s.loadsAssets }

// isEmbeddedRoute reports whether pages request route, which is rarely displayed, by
// themselves. If the visitor in question hasOwnEvidence, fewer others need to agree.
func (s *siteEvidence) isEmbeddedRoute(route *routeEvidence, hasOwnEvidence bool) bool {
	counts := &route.counts
	switch isCommon := counts[embedded] > 0 && 3*counts[embedded] >= counts[requested]; {
	case !s.hasRealPages():
		return false
	case isCommon && (hasOwnEvidence || counts[embedded] >= minRouteVisitors):
		return true
	case counts[displayed] > 0:
		return false
	case counts[embedded] >= minRouteVisitors && 2*counts[embedded] >= counts[clicked]:
		return true // Apps and other sites may request an image much more often than the site's own pages do.
	}
	// If real pages nearly always request subresources, then a route that never does, and
	// that leaves the visitor on the previous page, is no page.
	return counts[entered] == 0 && counts[clicked] > 0 && 3*counts[clickedWithoutLeaving] >= 2*counts[clicked] &&
		math.Pow(1-s.renderRate, float64(counts[clicked])) < significanceLevel
}

// isFrameRoute reports whether the route nearly always loads together with another page.
// A request with hasOwnEvidence needs no other visitor to confirm that.
func (s *siteEvidence) isFrameRoute(routeKey uint32, hasOwnEvidence bool) bool {
	counts := s.routes.get(routeKey).counts
	return 5*counts[independent] <= counts[requested] && 2*counts[framed] > counts[requested] && (counts[framed] >= minRouteVisitors || hasOwnEvidence)
}
