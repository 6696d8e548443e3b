package sessionize

import (
	"cmp"
	"strings"
)

// visitTimeoutMillis is the longest interval between two page views of one visit.
const visitTimeoutMillis = 30 * 60_000

// cutVisits marks the first and the last page view of each of the visitor's visits in
// labels. The page rules must have been applied.
func (v *visitor) cutVisits(site *siteEvidence, pathTexts map[pathKey]string, labels []Label) {
	// compareViews orders page views with the same time. The remaining ties keep the order of v.pages.
	compareViews := func(a, b *PageRequest) int {
		if a.Millis != b.Millis {
			return cmp.Compare(a.Millis, b.Millis)
		}
		if isInternal := site.isInternal(&a.Request); isInternal != site.isInternal(&b.Request) {
			if isInternal {
				return 1
			}
			return -1
		}
		return strings.Compare(pathTexts[pathKey{a.Target.Path, a.Target.Route}], pathTexts[pathKey{b.Target.Path, b.Target.Route}])
	}
	var entry, exit *PageRequest
	endVisit := func() {
		if entry != nil {
			length := Label(exit.Millis-entry.Millis) << payloadShift
			labels[entry.labelIndex] |= length | EntryEdge
			labels[exit.labelIndex] |= length | ExitEdge
		}
	}
	for i := range v.pages {
		switch page := &v.pages[i]; {
		case v.contexts[i].rule != NoRule:
		case entry == nil || page.Millis-exit.Millis > visitTimeoutMillis:
			endVisit()
			entry, exit = page, page
		case compareViews(page, entry) < 0:
			entry = page
		case compareViews(page, exit) >= 0:
			exit = page
		}
	}
	endVisit()
}
