package sessionize

import (
	"slices"
)

// evidence holds what the visitors that do not name a bot show about each site and day.
// All of it is counts of visitors, so that one busy client cannot outweigh the others.
type evidence map[SiteDay]*siteEvidence

// visitorClass is a class of the visitors of a site.
type visitorClass int

const (
	requestsPages visitorClass = iota
	// requestsManyPages visitors do so with no assets.
	requestsManyPages
	requestsSeveralPages
	followsLinks
	usesHTTP11OrLater
	sendsProbes
	fromKnownSource
	hostedFromKnownSource
	// likelyHuman visitors request pages from an access network, with no sign of automation.
	likelyHuman
	// hostedWithoutAssets visitors request pages, but no assets, from a hosting network.
	hostedWithoutAssets
	// A browser requests pages and their assets. The classes after it are subsets of it.
	browser
	hostedBrowser
	oldBrowser
	multiplexingBrowser
	fetchMetadataBrowser
	visitorClassCount
)

type siteEvidence struct {
	visitorCounts   [visitorClassCount]int32
	routes          table[routeEvidence]
	clients, agents table[assetEvidence]
	hosts           table[hostEvidence]
	visitorSerial   int32

	// The results of computeStatistics.
	loadsAssets, hasDisplayedPages bool
	// renderRate is the fraction of clicks on real pages that are followed by subresources.
	renderRate float64
}

type routeEvidence struct {
	counts [routeFeatureCount]int32
	// lastVisitorSerial and lastFeatures prevent counting a feature twice for one visitor.
	lastVisitorSerial int32
	lastFeatures      uint16
}

// assetEvidence counts the visitors that request pages from one address, or with one user agent.
type assetEvidence struct{ withAssets, withoutAssets int32 }

func (e *assetEvidence) add(other *assetEvidence) {
	e.withAssets += other.withAssets
	e.withoutAssets += other.withoutAssets
}

// hostEvidence counts the visitors that have an unknown host in their referrers.
type hostEvidence struct {
	// matchingRoot and matchingPath count those whose referrer has the path of a page that they requested.
	matchingRoot, matchingPath int32
	loadingCode                int32
	isOwn                      bool // set by computeStatistics
}

func (e evidence) getSite(siteDay SiteDay) *siteEvidence {
	site := e[siteDay]
	if site == nil {
		site = new(siteEvidence)
		e[siteDay] = site
	}
	return site
}

func (s *siteEvidence) addVisitor(v *visitor) {
	if v.flags.hasAny(NamedBot) {
		return
	}
	hasPages, isHosted := len(v.pages) > 0, v.flags.hasAny(HostingNetwork)
	isBrowser := hasPages && v.loadsAssets()
	for class, isMember := range [visitorClassCount]bool{
		requestsPages:         hasPages,
		requestsManyPages:     len(v.pages) >= manyPages && !isBrowser,
		requestsSeveralPages:  len(v.pages) > 1,
		followsLinks:          slices.ContainsFunc(v.contexts, func(c pageContext) bool { return c.parent != noParent }),
		usesHTTP11OrLater:     hasPages && !v.flags.hasAny(HTTP10),
		fromKnownSource:       hasPages && v.flags.hasAny(KnownSourceReferrer),
		hostedFromKnownSource: isHosted && v.flags.hasAny(KnownSourceReferrer),
		sendsProbes:           v.flags.hasAny(Probe | Refused),
		likelyHuman:           hasPages && !v.flags.hasAny(HostingNetwork|HTTP10|Probe|Refused|RobotsFile),
		hostedWithoutAssets:   isHosted && !isBrowser,
		browser:               isBrowser,
		hostedBrowser:         isBrowser && isHosted,
		oldBrowser:            isBrowser && v.flags.hasAny(OldBrowser),
		multiplexingBrowser:   isBrowser && v.flags.hasAny(Multiplexed),
		fetchMetadataBrowser:  isBrowser && v.flags.hasAny(HasFetchMetadata),
	} {
		if isMember {
			s.visitorCounts[class]++
		}
	}
	if hasPages {
		added := assetEvidence{withoutAssets: 1}
		if isBrowser {
			added = assetEvidence{withAssets: 1}
		}
		s.clients.getOrAdd(v.pages[0].Client).add(&added)
		s.agents.getOrAdd(v.pages[0].Agent).add(&added)
	}
	s.addRouteFeatures(v)
	s.addHosts(v)
}

func (s *siteEvidence) addRouteFeatures(v *visitor) {
	s.visitorSerial++
	for i := range v.pages {
		route := s.routes.getOrAdd(v.pages[i].Target.Route)
		if route.lastVisitorSerial != s.visitorSerial {
			route.lastVisitorSerial, route.lastFeatures = s.visitorSerial, 0
		}
		newFeatures := v.listFeatures(i) &^ route.lastFeatures
		route.lastFeatures |= newFeatures
		for feature := range route.counts {
			route.counts[feature] += int32(newFeatures >> feature & 1)
		}
	}
}

func (s *siteEvidence) addHosts(v *visitor) {
	for _, proven := range v.provenHosts {
		if host := s.hosts.getOrAdd(proven.host); proven.isRootPath {
			host.matchingRoot++
		} else {
			host.matchingPath++
		}
	}
	if i := slices.IndexFunc(v.others, func(r Request) bool { return r.Flags.hasAny(Code) && r.Flags.hasAny(localReferrer) }); i >= 0 {
		s.hosts.getOrAdd(v.others[i].Referrer.Host).loadingCode++
	}
}

// merge moves other, which has different visitors, into e.
func (e evidence) merge(other evidence) {
	for siteDay, source := range other {
		site := e.getSite(siteDay)
		for class, count := range source.visitorCounts {
			site.visitorCounts[class] += count
		}
		for key, added := range source.routes.iterate() {
			route := site.routes.getOrAdd(key)
			for feature, count := range added.counts {
				route.counts[feature] += count
			}
		}
		for key, added := range source.clients.iterate() {
			site.clients.getOrAdd(key).add(added)
		}
		for key, added := range source.agents.iterate() {
			site.agents.getOrAdd(key).add(added)
		}
		for key, added := range source.hosts.iterate() {
			host := site.hosts.getOrAdd(key)
			host.matchingRoot += added.matchingRoot
			host.matchingPath += added.matchingPath
			host.loadingCode += added.loadingCode
		}
		delete(other, siteDay)
	}
}
