package classify

import (
	"math"
	"slices"
	"strings"

	"weir/etl/enrich/geoip"
	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
	"weir/etl/parquetwriter"
	"weir/etl/sessionize"
)

const (
	millisPerDay = 86_400_000
	// Browsers update themselves, so few are older than this.
	oldBrowserYears, obsoleteBrowserYears = 2.5, 5
	// recentVisitorCount is the size of the cache through which a page's assets are merged.
	recentVisitorCount = 1024
)

// Collector converts hits to the requests of sessionize. It ignores the results of an
// earlier classification in them. It is not safe for concurrent use.
type Collector struct {
	classifier   *Classifier
	batch        sessionize.Batch
	prefetchSink uint32 // prevents the compiler from eliminating the prefetching reads

	// The parsed values, by their index in the column's dictionary.
	targets   []parsedTarget
	referrers []parsedReferrer
	networks  []sessionize.Flags
	agents    []parsedAgent
}

type parsedTarget struct {
	sessionize.Target
	flags sessionize.Flags // includes isParsed
}

type parsedReferrer struct {
	sessionize.Referrer
	isParsed bool
}

type parsedAgent struct {
	hash        uint32
	releaseYear float32 // 0 if it is unknown
	isParsed    bool
}

// The flags that the Collector uses for itself.
const (
	isParsed sessionize.Flags = 1 << (31 - iota)
	isPage
	isAsset
	isCall
)

// NewCollector returns a Collector for c.
func (c *Classifier) NewCollector() *Collector { return &Collector{classifier: c} }

// ResetDictionaries must be called before an Add whose text columns have other Values than
// in the previous one. Values that were only appended need no reset.
func (c *Collector) ResetDictionaries() {
	c.targets, c.referrers, c.networks, c.agents = c.targets[:0], c.referrers[:0], c.networks[:0], c.agents[:0]
}

// flagColumn is a text column, with each value converted to flags.
type flagColumn struct {
	flags   []sessionize.Flags
	indexes []int32
}

func readFlags(columns Columns, name string, convert func(string) sessionize.Flags) flagColumn {
	text := columns.ReadText(name)
	flags := make([]sessionize.Flags, len(text.Values))
	for i, value := range text.Values {
		flags[i] = convert(value)
	}
	return flagColumn{flags, text.Indexes}
}

func (c flagColumn) get(row int) sessionize.Flags { return c.flags[c.indexes[row]] }

// flagIfSet returns a conversion that gives flag for any text that is not empty.
func flagIfSet(flag sessionize.Flags) func(string) sessionize.Flags {
	return func(text string) sessionize.Flags {
		if text == "" {
			return 0
		}
		return flag
	}
}

func lookUpIn(flagsByValue map[string]sessionize.Flags) func(string) sessionize.Flags {
	return func(text string) sessionize.Flags { return flagsByValue[text] }
}

var (
	kindFlags = map[string]sessionize.Flags{
		hitkind.Page.String(): isPage, hitkind.Asset.String(): isAsset, hitkind.Probe.String(): sessionize.Probe,
		hitkind.API.String(): isCall, hitkind.Background.String(): isCall,
	}
	assetTypeFlags = map[string]sessionize.Flags{
		hitkind.StyleAsset: sessionize.Code | sessionize.Subresource, hitkind.ScriptAsset: sessionize.Code | sessionize.Subresource,
		hitkind.ImageAsset: sessionize.Subresource, hitkind.IconAsset: sessionize.Icon, hitkind.RobotsAsset: sessionize.RobotsFile,
	}
)

func convertReferrerKind(kind string) sessionize.Flags {
	switch kind {
	case referrer.Direct, "":
		return 0
	case referrer.Internal:
		return sessionize.InternalReferrer
	case referrer.Other:
		return sessionize.UnknownReferrer
	}
	return sessionize.KnownSourceReferrer
}

func convertProtocol(protocol string) sessionize.Flags {
	switch {
	case protocol == "HTTP/1.0":
		return sessionize.HTTP10
	case strings.HasPrefix(protocol, "HTTP/2"), strings.HasPrefix(protocol, "HTTP/3"):
		return sessionize.Multiplexed
	}
	return 0
}

// pageFinder finds the rows that were pages before any classification.
type pageFinder struct{ kinds, pageRules flagColumn }

func newPageFinder(columns Columns) pageFinder {
	return pageFinder{readFlags(columns, "kind", lookUpIn(kindFlags)), readFlags(columns, "page_rule", flagIfSet(isPage))}
}

func (f pageFinder) isPage(row int) bool { return (f.kinds.get(row)|f.pageRules.get(row))&isPage != 0 }

// hitReader holds the columns that the rules read.
type hitReader struct {
	*Collector
	siteDayReader
	pageFinder
	visitors, millis, statuses, bytes, inferredReferrers []int64

	bots, botReasons, referrerKinds, assetTypes, protocols, fetchDests, kindSources flagColumn
	targetTexts, referrerTexts, referrerHosts, networkTexts, agentTexts, clients    parquetwriter.TextColumn
}

// Flush passes the hits that were added to the Classifier. The labels of those that are pages
// start at firstLabelIndex, in the order of their rows.
func (c *Collector) Flush() (firstLabelIndex int, err error) {
	return c.classifier.sessionizer.Add(&c.batch)
}

// Add adds hits.
func (c *Collector) Add(columns Columns) {
	r := hitReader{
		Collector: c, siteDayReader: c.classifier.newSiteDayReader(columns), pageFinder: newPageFinder(columns),
		visitors: columns.ReadNumbers("visitor"), millis: columns.ReadNumbers("millis"), statuses: columns.ReadNumbers("status"),
		bytes: columns.ReadNumbers("bytes"), inferredReferrers: columns.ReadNumbers("is_referrer_inferred"),

		bots:          readFlags(columns, "bot", flagIfSet(sessionize.NamedBot)),
		botReasons:    readFlags(columns, "bot_reason", flagIfSet(sessionize.NamedBot)),
		referrerKinds: readFlags(columns, "referrer_kind", convertReferrerKind),
		assetTypes:    readFlags(columns, "asset_type", lookUpIn(assetTypeFlags)),
		protocols:     readFlags(columns, "protocol", convertProtocol),
		fetchDests:    readFlags(columns, "fetch_dest", flagIfSet(sessionize.HasFetchMetadata)),
		kindSources:   readFlags(columns, "kind_source", flagIfSet(sessionize.ConfirmedPage)),

		targetTexts: columns.ReadText("target"), referrerTexts: columns.ReadText("referrer"), referrerHosts: columns.ReadText("referrer_host"),
		networkTexts: columns.ReadText("network"), agentTexts: columns.ReadText("agent"), clients: columns.ReadText("client"),
	}
	c.targets = extendWithZeros(c.targets, len(r.targetTexts.Values))
	c.referrers = extendWithZeros(c.referrers, len(r.referrerTexts.Values))
	c.networks = extendWithZeros(c.networks, len(r.networkTexts.Values))
	c.agents = extendWithZeros(c.agents, len(r.agentTexts.Values))
	r.prefetchEntries()

	var lastIndexByVisitor [recentVisitorCount]int32
	for row := range columns.RowCount() {
		isPageRow, botFlag := r.isPage(row), r.bots.get(row)&^r.botReasons.get(row) // Only a suspect has a reason.
		if botFlag != 0 && !isPageRow {
			continue
		}
		request := r.readRequest(row)
		if isPageRow {
			request.Flags |= botFlag
			c.batch.Pages = append(c.batch.Pages, r.readPage(row, request))
			continue
		}
		request.Flags |= r.readPurpose(row, request.Flags)
		lastIndex := &lastIndexByVisitor[request.Visitor%recentVisitorCount]
		if request.Flags&^sessionize.KnownSourceReferrer != 0 && (len(c.batch.Others) == 0 || !c.batch.Others[*lastIndex].Merge(&request)) {
			*lastIndex = int32(len(c.batch.Others))
			c.batch.Others = append(c.batch.Others, request)
		}
	}
}

// prefetchEntries reads the parsed values of all rows in a loop with no branch, in which the cache misses overlap.
func (r *hitReader) prefetchEntries() {
	var sum uint32
	for row, targetIndex := range r.targetTexts.Indexes {
		sum += r.targets[targetIndex].Path + r.referrers[r.referrerTexts.Indexes[row]].Path
	}
	r.prefetchSink = sum
}

func extendWithZeros[T any](values []T, length int) []T {
	oldLength := min(len(values), length)
	values = slices.Grow(values, length-oldLength)[:length]
	clear(values[oldLength:])
	return values
}

func (r *hitReader) readRequest(row int) sessionize.Request {
	parsed := &r.referrers[r.referrerTexts.Indexes[row]]
	if !parsed.isParsed {
		url, host := r.referrerTexts.Values[r.referrerTexts.Indexes[row]], r.referrerHosts.Values[r.referrerHosts.Indexes[row]]
		*parsed = parsedReferrer{sessionize.ParseReferrer(url, host), true}
	}
	flags := r.referrerKinds.get(row)
	if r.inferredReferrers[row] != 0 {
		flags = sessionize.UnknownReferrer
	}
	return sessionize.Request{
		Visitor: uint64(r.visitors[row]), SiteDay: r.getSiteDay(row), Millis: int32(r.millis[row] - r.days[row]*millisPerDay),
		Referrer: parsed.Referrer, Flags: flags,
	}
}

// readPurpose returns the flags of a hit that is not a page, given those of its referrer.
func (r *hitReader) readPurpose(row int, referrerFlags sessionize.Flags) sessionize.Flags {
	kind, status := r.kinds.get(row), r.statuses[row]
	isFromPage := referrerFlags&(sessionize.InternalReferrer|sessionize.UnknownReferrer) != 0
	flags := kind & sessionize.Probe
	if kind&isAsset != 0 {
		flags = r.assetTypes.get(row)
	}
	switch {
	case flags == sessionize.Probe && isFromPage && status < 400:
		return 0 // The site links to it, as a code browser does.
	case flags&(sessionize.Icon|sessionize.RobotsFile|sessionize.Probe) != 0:
	case status >= 400 && status < 499 && status != 401 && !isFromPage:
		return sessionize.Refused
	case status >= 400:
		return 0
	case isFromPage && kind&(isAsset|isCall) != 0:
		flags |= sessionize.Subresource
	}
	return flags
}

func (r *hitReader) readPage(row int, request sessionize.Request) sessionize.PageRequest {
	target := &r.targets[r.targetTexts.Indexes[row]]
	if target.flags == 0 {
		hashes, path, flags := sessionize.ParseTarget(r.targetTexts.Values[r.targetTexts.Indexes[row]])
		*target = parsedTarget{hashes, flags | isParsed}
		r.batch.AddPath(hashes, path)
	}
	network := &r.networks[r.networkTexts.Indexes[row]]
	if *network == 0 {
		*network = isParsed
		if geoip.IsHostingNetwork(r.networkTexts.Values[r.networkTexts.Indexes[row]]) {
			*network |= sessionize.HostingNetwork
		}
	}
	request.Flags |= (target.flags|*network)&^isParsed | r.protocols.get(row) | r.fetchDests.get(row) | r.kindSources.get(row)
	agent := &r.agents[r.agentTexts.Indexes[row]]
	if !agent.isParsed {
		text := r.agentTexts.Values[r.agentTexts.Indexes[row]]
		*agent = parsedAgent{sessionize.HashText(text), float32(useragent.EstimateReleaseYear(text)), true}
	}
	switch ageYears := 1970 + float32(r.days[row])/365.25 - agent.releaseYear; {
	case agent.releaseYear == 0:
	case ageYears >= obsoleteBrowserYears:
		request.Flags |= sessionize.OldBrowser | sessionize.ObsoleteBrowser
	case ageYears >= oldBrowserYears:
		request.Flags |= sessionize.OldBrowser
	}
	if r.statuses[row] == 304 {
		request.Flags |= sessionize.NotModified
	}
	return sessionize.PageRequest{
		Request: request, Target: target.Target, Agent: agent.hash,
		Client: sessionize.HashText(r.clients.Values[r.clients.Indexes[row]]), Bytes: uint32(min(r.bytes[row], math.MaxInt32)),
	}
}
