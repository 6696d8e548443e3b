package sessionize

import "cmp"

// maxEmptySubrequestMillis is how long a page may take after an empty subrequest, such as auth_request's.
const maxEmptySubrequestMillis = 10_000

// markSubrequests finds the lines that log_subrequest adds. They repeat the request line and
// the referrer of their page, but have the byte count of the connection so far.
func (v *visitor) markSubrequests() {
	isSameRequest := func(first, next *PageRequest) bool {
		maxGapMillis := int32(immediateMillis)
		if first.Bytes == 0 && !first.Flags.hasAny(NotModified) {
			maxGapMillis = maxEmptySubrequestMillis
		}
		return first.Target == next.Target && first.Referrer == next.Referrer && next.Millis-first.Millis <= maxGapMillis
	}
	for run := range v.iterateRuns(isSameRequest) {
		if len(run) > 1 {
			v.keepLargestResponse(run)
		}
	}
}

// keepLargestResponse applies Subrequest to all but the largest of the pages with those
// indexes, unless they are spread over more time than one response takes.
func (v *visitor) keepLargestResponse(indexes []int32) {
	compareResponses := func(a, b *PageRequest) int {
		return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Flags&NotModified, b.Flags&NotModified))
	}
	lastMillis, largest := v.pages[indexes[len(indexes)-1]].Millis, indexes[0]
	for _, index := range indexes {
		if page := &v.pages[index]; page.Bytes > 0 && lastMillis-page.Millis > immediateMillis {
			return
		} else if compareResponses(page, &v.pages[largest]) > 0 {
			largest = index
		}
	}
	isPage := false
	for _, index := range indexes {
		isPage = isPage || v.contexts[index].rule == NoRule
	}
	for _, index := range indexes {
		if compareResponses(&v.pages[index], &v.pages[largest]) < 0 {
			v.contexts[index].rule = Subrequest
		} else if isPage {
			v.contexts[index].rule = NoRule
		}
	}
}
