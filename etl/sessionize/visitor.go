package sessionize

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

const (
	// A request within immediateMillis of its page was made by the browser, not by a click.
	// Most logs have whole seconds, so this is a true interval of up to two.
	immediateMillis    = 1000
	simultaneousMillis = 200
	// loadMillis is how long a page usually takes to request its subresources.
	loadMillis = 3000
	// maxResponseMillis is how much later than its subresources a slow page may be logged.
	maxResponseMillis = 60_000
	// maxPollMillis is the longest interval between two calls of a page that polls.
	maxPollMillis = 5 * 60_000
	// minRepeatCount requests for a path from one page may be polling. It takes minPollCount
	// if their queries differ, or if their referrer may be any page.
	minRepeatCount, minPollCount = 3, 8
	// maxNeighbors bounds each search among a visitor's requests, which may be millions.
	maxNeighbors = 16

	noParent = -1
)

// visitor holds the requests of one visitor on one site and day, each list in order of time.
type visitor struct {
	visitorSummary
	pages    []PageRequest
	contexts []pageContext // one for each of pages
	// pagesByPath has the indexes of pages, in order of path and then of time.
	pagesByPath []int32

	// The fields below are set only in the first pass.
	others []Request
	// provenHosts has each unknown referrer host whose URL is that of a page of the visitor.
	provenHosts []provenHost

	// isBrowser is true if the visitor has requested subresources. The second pass also
	// recognizes those with no extension.
	isBrowser bool

	indexBuffer, gapBuffer []int32
}

// visitorSummary describes all requests of a visitor.
type visitorSummary struct {
	flags                                                 Flags // the union of their flags
	pageCount, subresourceCount, probeCount, refusedCount int32
	// hasFullReferrers is false if the site's referrer policy may omit each referrer, or reduce it to an origin.
	hasFullReferrers bool
	// hasIconReferrer is true if one of the site's pages has requested its icon.
	hasIconReferrer  bool
	hasEmbeddedPages bool // whether any page looks embedded
}

type provenHost struct {
	host       uint32
	isRootPath bool
}

// pageContext relates a PageRequest to the other requests of its visitor.
type pageContext struct {
	parent          int32 // the index of the page that its referrer names, or noParent
	lastChildMillis int32 // the time of the last request that has it as its parent
	// isReferrer is true if another request has it as its parent, which shows that the
	// browser displayed it. isImmediateReferrer and isClickReferrer give the timing.
	isReferrer, isImmediateReferrer, isClickReferrer bool
	// isRepeated is true if it is one of several requests for a path from one page, and
	// isPolled if their timing or size also suggests a script.
	isRepeated, isPolled bool
	hasSiblings          bool // whether its referrer made other requests at the same moment
	// looksEmbedded is true if its timing or its size suggests that a page requested it by itself.
	looksEmbedded bool
	rule          Rule
}

// linkRequests relates v.pages and others to each other, and fills all other fields.
func (v *visitor) linkRequests(others []Request) {
	pages := v.pages
	v.visitorSummary, v.others, v.provenHosts = visitorSummary{pageCount: int32(len(pages))}, others, v.provenHosts[:0]
	for i := range pages {
		v.contexts[i], v.pagesByPath[i] = pageContext{}, int32(i)
		v.flags |= pages[i].Flags
	}
	if len(pages) > 1 {
		slices.SortFunc(v.pagesByPath, func(a, b int32) int {
			return cmp.Compare(uint64(pages[a].Target.Path)<<32|uint64(a), uint64(pages[b].Target.Path)<<32|uint64(b))
		})
	}
	for i := range others {
		request := &others[i]
		v.flags |= request.Flags
		v.hasIconReferrer = v.hasIconReferrer || request.Flags.hasAny(Icon) && request.Flags.hasAny(localReferrer)
		switch {
		case request.Flags.hasAny(Probe):
			v.probeCount++
		case request.Flags.hasAny(Refused):
			v.refusedCount++
		case request.Flags.hasAny(Subresource):
			v.subresourceCount++
		}
		v.linkToParent(request, nil)
	}
	v.isBrowser = v.loadsAssets()
	for i := range pages {
		v.contexts[i].parent = v.linkToParent(&pages[i].Request, &pages[i])
	}
	for i := 0; i < len(others) && !v.hasFullReferrers; i++ {
		if others[i].Flags.hasAny(Code | Icon) {
			v.linkByTime(&others[i])
		}
	}
	for run := range v.iterateRuns(isRepetition) {
		if len(run) >= minRepeatCount {
			isPolled := v.isPolling(run)
			for _, index := range run {
				v.contexts[index].isRepeated, v.contexts[index].isPolled = true, isPolled
			}
		}
	}
	for i := range pages {
		v.contexts[i].hasSiblings = !v.contexts[i].isReferrer && v.hasFullReferrer(&pages[i].Request) && v.hasSiblings(i)
		v.contexts[i].looksEmbedded = !v.contexts[i].isReferrer && v.looksEmbedded(i)
		v.hasEmbeddedPages = v.hasEmbeddedPages || v.contexts[i].looksEmbedded
	}
}

// loadsAssets reports whether the visitor has requested anything for a page, as a browser does.
func (v *visitor) loadsAssets() bool { return v.flags.hasAny(Subresource) }

// linkToParent finds the page that the referrer of request names, marks it as a referrer,
// and returns its index. page is the PageRequest that contains request, or nil.
func (v *visitor) linkToParent(request *Request, page *PageRequest) int32 {
	if !request.Flags.hasAny(localReferrer) {
		return noParent
	}
	v.hasFullReferrers = v.hasFullReferrers || request.Referrer.Path != rootPath && (page == nil || request.Flags.hasAny(InternalReferrer))
	index := v.findParent(request, page)
	if index == noParent && request.Referrer.Path == rootPath {
		index = v.findEntry(request)
	}
	if index == noParent {
		return noParent
	}
	parent, context := &v.pages[index], &v.contexts[index]
	if page != nil && page.Target == parent.Target {
		return index // A page that requests itself shows nothing about its earlier request.
	}
	isImmediate := request.Millis-parent.Millis <= loadMillis
	if !context.isReferrer || request.Millis > context.lastChildMillis {
		context.isReferrer, context.lastChildMillis = true, request.Millis
	}
	context.isImmediateReferrer = context.isImmediateReferrer || isImmediate
	context.isClickReferrer = context.isClickReferrer || page != nil && !isImmediate
	proven := provenHost{request.Referrer.Host, request.Referrer.Path == rootPath}
	if request.Flags.hasAny(UnknownReferrer) && (page == nil || page.Millis >= parent.Millis) && len(v.provenHosts) < maxNeighbors && !slices.Contains(v.provenHosts, proven) {
		v.provenHosts = append(v.provenHosts, proven)
	}
	return index
}

// findParent returns the latest request for the referrer's URL up to the time of request.
// Failing that, it accepts another query, which a script may have changed, and then a later
// request, since nginx logs a slow page after its assets.
func (v *visitor) findParent(request *Request, page *PageRequest) int32 {
	referrer := request.Referrer
	end := sort.Search(len(v.pagesByPath), func(i int) bool {
		candidate := &v.pages[v.pagesByPath[i]]
		return candidate.Target.Path > referrer.Path || candidate.Target.Path == referrer.Path && candidate.Millis > request.Millis
	})
	fallback := int32(noParent)
	for _, index := range slices.Backward(v.pagesByPath[max(end-maxNeighbors, 0):end]) {
		switch candidate := &v.pages[index]; {
		case candidate.Target.Path != referrer.Path:
		case candidate == page:
		case candidate.Target.PathAndQuery == referrer.PathAndQuery:
			return index
		case fallback == noParent && candidate.Referrer != referrer:
			fallback = index
		}
	}
	if fallback == noParent && end < len(v.pagesByPath) {
		if next := &v.pages[v.pagesByPath[end]]; next.Target.PathAndQuery == referrer.PathAndQuery && next.Millis-request.Millis <= maxResponseMillis {
			return v.pagesByPath[end]
		}
	}
	return fallback
}

// findEntry returns the page with no local referrer that was loading at the time of request,
// whose referrer is only an origin.
func (v *visitor) findEntry(request *Request) int32 {
	end := v.countPagesUntil(request.Millis)
	for index := end - 1; index >= max(end-maxNeighbors, 0) && request.Millis-v.pages[index].Millis <= loadMillis; index-- {
		if !v.pages[index].Flags.hasAny(localReferrer) {
			return int32(index)
		}
	}
	return noParent
}

func (v *visitor) countPagesUntil(millis int32) int {
	return sort.Search(len(v.pages), func(i int) bool { return v.pages[i].Millis > millis })
}

// iterateRuns yields each longest range of pagesByPath in which isNext holds for all consecutive pages.
func (v *visitor) iterateRuns(isNext func(previous, next *PageRequest) bool) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for start, end := 0, 1; start < len(v.pagesByPath); start, end = end, end+1 {
			for end < len(v.pagesByPath) && isNext(&v.pages[v.pagesByPath[end-1]], &v.pages[v.pagesByPath[end]]) {
				end++
			}
			if !yield(v.pagesByPath[start:end]) {
				return
			}
		}
	}
}

func isRepetition(previous, next *PageRequest) bool {
	return previous.Target.Path == next.Target.Path && previous.Target.Route == next.Target.Route &&
		previous.Referrer == next.Referrer && next.Millis-previous.Millis <= maxPollMillis
}

// isPolling reports whether a script has made the repeated requests with those indexes. A
// person also repeats a path, with searches, pagination and reloads, but gets whole pages at
// irregular intervals.
func (v *visitor) isPolling(indexes []int32) bool {
	var smallCount, regularCount, identicalCount int
	var previousGap int32
	for i, index := range indexes[1:] {
		page, previous := &v.pages[index], &v.pages[indexes[i]]
		gap := page.Millis - previous.Millis
		if page.isSmall() {
			smallCount++
		}
		if i > 0 && max(gap-previousGap, previousGap-gap) <= max(immediateMillis, gap/20) {
			regularCount++
		}
		if page.Target == previous.Target {
			identicalCount++
		}
		previousGap = gap
	}
	gapCount := len(indexes) - 1
	isRegular, isIdentical, isLong := 2*regularCount >= gapCount, 2*identicalCount > gapCount, len(indexes) >= minPollCount
	if v.hasFullReferrer(&v.pages[indexes[0]].Request) {
		return 2*smallCount > gapCount || isRegular && (isIdentical || isLong)
	}
	return 2*smallCount > gapCount || isRegular && isIdentical && isLong
}

// hasFullReferrer reports whether request has a local referrer that identifies a page, and not only an origin.
func (v *visitor) hasFullReferrer(request *Request) bool {
	return request.Flags.hasAny(localReferrer) && (v.hasFullReferrers || request.Referrer.Path != rootPath)
}

// linkByTime marks as a referrer the one page that can have made request, which names none.
func (v *visitor) linkByTime(request *Request) {
	index := v.countPagesUntil(request.Millis) - 1
	if index >= 0 && request.Millis-v.pages[index].Millis <= immediateMillis && (index == 0 || request.Millis-v.pages[index-1].Millis > 2*loadMillis) {
		v.contexts[index].isReferrer = true
	}
}

// followsParent reports whether the page with that index was requested within maxGapMillis
// after its parent.
func (v *visitor) followsParent(index int, maxGapMillis int32) bool {
	parent := v.contexts[index].parent
	if parent == noParent || v.pages[parent].Target == v.pages[index].Target {
		return false
	}
	gap := v.pages[index].Millis - v.pages[parent].Millis
	return 0 <= gap && gap <= maxGapMillis
}

// countNeighbors returns how many other pages within maxGapMillis of the one with that
// index satisfy isMatch.
func (v *visitor) countNeighbors(index int, maxGapMillis int32, isMatch func(*PageRequest) bool) (count int) {
	millis := v.pages[index].Millis
	for _, step := range [...]int{-1, 1} {
		for i := index + step; 0 <= i && i < len(v.pages) && (i-index)*step <= maxNeighbors && (v.pages[i].Millis-millis)*int32(step) <= maxGapMillis; i += step {
			if isMatch(&v.pages[i]) {
				count++
			}
		}
	}
	return count
}
