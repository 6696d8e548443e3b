package sessionize

import (
	"slices"
	"sort"
)

const (
	// A response of under maxFragmentBytes that is pageToFragmentRatio times smaller than its
	// page is probably data or a fragment.
	maxFragmentBytes    = 2048
	pageToFragmentRatio = 6
)

// looksEmbedded reports whether the timing or the size of the page with that index suggests
// that another page requested it.
func (v *visitor) looksEmbedded(index int) bool {
	page, context := &v.pages[index], &v.contexts[index]
	switch {
	case page.Referrer != (Referrer{}) && !page.Flags.hasAny(localReferrer):
		return false
	case v.followsParent(index, immediateMillis), context.parent != noParent && page.isFragmentOf(&v.pages[context.parent]):
		return true
	case v.hasFullReferrer(&page.Request):
		return context.hasSiblings || context.isPolled && (context.parent != noParent || page.Flags.hasAny(InternalReferrer) || v.loadsAssets())
	}
	// The site's referrer policy may allow only the origin, or no referrer at all.
	return (v.loadsAssets() || context.parent != noParent) && (context.isPolled || v.countNeighbors(index, loadMillis, page.isFragmentOf) > 0)
}

func (p *PageRequest) hasOtherRoute(other *PageRequest) bool {
	return other.Target.Route != p.Target.Route
}

// isSimilarSibling excludes the polls with which a click may coincide.
func (p *PageRequest) isSimilarSibling(other *PageRequest) bool {
	return other.Referrer == p.Referrer && other.isSmall() == p.isSmall()
}

// coOccursWithPage reports whether the page with that index, on route, was requested at the
// same moment as a known page. That replaces the referrer where the site's policy withholds it.
func (v *visitor) coOccursWithPage(index int, route *routeEvidence, site *siteEvidence) bool {
	page := &v.pages[index]
	if v.hasFullReferrers || !v.isBrowser || route.counts[entered] > 0 || 4*route.counts[isolated] > route.counts[requested] {
		return false
	}
	return v.countNeighbors(index, immediateMillis, func(other *PageRequest) bool {
		if !page.hasOtherRoute(other) || other.Millis > page.Millis {
			return false
		}
		otherRoute := site.routes.get(other.Target.Route)
		isKnownPage := !otherRoute.isRarelyDisplayed() || otherRoute.counts[entered] > 0
		return isKnownPage || otherRoute.counts[isolated] > 0 && other.Bytes > page.Bytes || page.Flags&^other.Flags&MediaPath != 0
	}) > 0
}

func (p *PageRequest) isSmall() bool {
	return !p.Flags.hasAny(NotModified) && p.Bytes < maxFragmentBytes
}

func (p *PageRequest) isFragmentOf(page *PageRequest) bool {
	return p.isSmall() && p.Bytes*pageToFragmentRatio < page.Bytes
}

// hasSiblings reports whether the referrer of the page with that index made other requests
// at the same moment, as it does for images that scroll into view, or after a script has
// changed its URL.
func (v *visitor) hasSiblings(index int) bool {
	page := &v.pages[index]
	isSibling := func(other *PageRequest) bool { return other.Referrer == page.Referrer && other.Target != page.Target }
	// A person can open a tab each second.
	if v.countNeighbors(index, simultaneousMillis, isSibling) > 0 || v.countNeighbors(index, immediateMillis, isSibling) > 2 {
		return true
	}
	if v.contexts[index].parent != noParent {
		return false // A page may report a click with a call of its own.
	}
	start := sort.Search(len(v.others), func(i int) bool { return v.others[i].Millis >= page.Millis-immediateMillis })
	return slices.ContainsFunc(v.others[start:min(start+maxNeighbors, len(v.others))], func(other Request) bool {
		return other.Flags.hasAny(Subresource) && other.Referrer == page.Referrer && other.Millis <= page.Millis+immediateMillis
	})
}

// requestsEmbeddedRoutes reports whether over a fifth of the visitor's pages are known
// subresources. A crawler requests only a few of those.
func (v *visitor) requestsEmbeddedRoutes(site *siteEvidence) bool {
	minVisitorCount, embeddedCount := min(minRouteVisitors, max(site.visitorCounts[requestsPages]/2, 1)), 0
	for i := range v.pages {
		if v.contexts[i].looksEmbedded {
			if route := site.routes.get(v.pages[i].Target.Route); route.isRarelyDisplayed() && route.counts[embedded] >= minVisitorCount {
				embeddedCount++
			}
		}
	}
	return 5*embeddedCount > len(v.pages) && embeddedCount > 1
}

// applyPageRules sets v.isBrowser, and the rule of each page.
func (v *visitor) applyPageRules(site *siteEvidence) {
	v.isBrowser = v.loadsAssets() || v.hasEmbeddedPages && site.hasRealPages() && v.requestsEmbeddedRoutes(site)
	for i := range v.pages {
		if !v.pages[i].Flags.hasAny(ConfirmedPage) {
			v.contexts[i].rule = v.findPageRule(i, site)
		}
	}
	v.markSubrequests()
}

func (v *visitor) findPageRule(index int, site *siteEvidence) Rule {
	page, context := &v.pages[index], &v.contexts[index]
	if page.Flags.hasAny(KnownSourceReferrer) {
		return NoRule
	}
	if context.isReferrer {
		if context.isImmediateReferrer && !context.isClickReferrer && page.Flags.hasAny(localReferrer) &&
			site.isFrameRoute(page.Target.Route, v.isBrowser && v.followsParent(index, immediateMillis)) {
			return Frame
		}
		return NoRule
	}
	route := site.routes.get(page.Target.Route)
	isRarelyDisplayed := route.isRarelyDisplayed()
	hasOwnEvidence := (v.isBrowser || site.loadsAssets) && (context.looksEmbedded || v.hasEmbeddedPages && page.Flags.hasAny(localReferrer))
	switch {
	case isRarelyDisplayed && page.Flags.hasAny(APIPath) && route.counts[entered] == 0 && (site.loadsAssets || context.isRepeated || page.Flags.hasAny(localReferrer)):
		return APICall
	case isRarelyDisplayed && (site.isEmbeddedRoute(&route, hasOwnEvidence) || v.coOccursWithPage(index, &route, site)):
		return Embedded
	case v.followsParent(index, immediateMillis) && (v.isBrowser || route.counts[embedded] >= minRouteVisitors),
		context.hasSiblings && v.isBrowser && v.countNeighbors(index, immediateMillis, page.isSimilarSibling) > 0:
		if route.counts[displayed] == 0 {
			return Embedded
		}
		return Prefetch
	case context.isPolled && page.Referrer.PathAndQuery == page.Target.PathAndQuery && v.isBrowser:
		return Embedded // A page that refreshes its content from its own URL.
	}
	return NoRule
}
