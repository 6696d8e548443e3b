package sessionize

import (
	"cmp"
	"errors"
	"slices"

	"weir/internal/spill"
)

// worker is the state of one goroutine of Classify.
type worker struct {
	*Sessionizer
	visitor     visitor
	pageSorter  sorter[PageRequest]
	otherSorter sorter[Request]
	suspects    map[VisitorKey]Signals

	// The visitors with pages in the current partition, and the lists of which each has a range.
	summaries   []visitorSummary
	contexts    []pageContext
	pagesByPath []int32
}

// observedPartition holds what the first pass has found, so that the second need neither
// sort again nor read any request that is not a page.
type observedPartition struct {
	pageOrder, pagesByPath spill.Slice[int32]
	contexts               spill.Slice[pageContext]
	summaries              spill.Slice[visitorSummary]
}

// observePartition adds the visitors of a partition to sites. It judges those with no page,
// whose signals do not depend on the site.
func (w *worker) observePartition(partition int, sites evidence) (observed observedPartition, err error) {
	if err := errors.Join(w.pageSorter.readPartition(w.pageBatches, partition), w.otherSorter.readPartition(w.otherBatches, partition)); err != nil {
		return observed, err
	}
	pages, others := w.pageSorter.sortInput(comparePages), w.otherSorter.sortInput(compareRequests)
	w.summaries, w.contexts, w.pagesByPath = w.summaries[:0], resizeSlice(w.contexts, len(pages)), resizeSlice(w.pagesByPath, len(pages))
	v := &w.visitor
	for start := 0; start < len(pages) || len(others) > 0; {
		var key VisitorKey
		if len(others) == 0 || start < len(pages) && compareVisitors(&pages[start].Request, &others[0]) < 0 {
			key = pages[start].getVisitorKey()
		} else {
			key = others[0].getVisitorKey()
		}
		end, otherCount := start, 0
		for end < len(pages) && pages[end].getVisitorKey() == key {
			end++
		}
		for otherCount < len(others) && others[otherCount].getVisitorKey() == key {
			otherCount++
		}
		w.selectPages(pages, start, end)
		v.linkRequests(mergeRequests(others[:otherCount]))
		sites.getSite(key.SiteDay).addVisitor(v)
		if end > start {
			w.summaries = append(w.summaries, v.visitorSummary)
		} else if signals := v.findScanSignals(0); signals.areConclusive() {
			w.suspects[key] = signals
		}
		start, others = end, others[otherCount:]
	}
	var errs [4]error
	observed.pageOrder, errs[0] = spill.Save(w.store, w.pageSorter.order)
	observed.pagesByPath, errs[1] = spill.Save(w.store, w.pagesByPath)
	observed.contexts, errs[2] = spill.Save(w.store, w.contexts)
	observed.summaries, errs[3] = spill.Save(w.store, w.summaries)
	return observed, errors.Join(errs[:]...)
}

func (w *worker) selectPages(pages []PageRequest, start, end int) {
	w.visitor.pages, w.visitor.contexts, w.visitor.pagesByPath = pages[start:end], w.contexts[start:end], w.pagesByPath[start:end]
}

// judgePartition stores the labels of the pages of a partition, and finds its suspects.
func (w *worker) judgePartition(partition int, observed observedPartition, sites evidence, labels []Label) error {
	var errs [5]error
	w.pageSorter.order, errs[0] = observed.pageOrder.Load(w.pageSorter.order)
	w.pagesByPath, errs[1] = observed.pagesByPath.Load(w.pagesByPath)
	w.contexts, errs[2] = observed.contexts.Load(w.contexts)
	w.summaries, errs[3] = observed.summaries.Load(w.summaries)
	errs[4] = w.pageSorter.readPartition(w.pageBatches, partition)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	pages, v, start := w.pageSorter.permuteRecords(w.pageSorter.input), &w.visitor, 0
	for _, v.visitorSummary = range w.summaries {
		key, end := pages[start].getVisitorKey(), start+int(v.pageCount)
		site := sites[key.SiteDay]
		w.selectPages(pages, start, end)
		v.applyPageRules(site)
		var suspected Label
		if signals := v.findSignals(site); signals.areConclusive() {
			w.suspects[key], suspected = signals, suspectedBit
		}
		for i := range v.pages {
			labels[v.pages[i].labelIndex] = suspected | Label(v.contexts[i].rule)<<payloadShift
		}
		v.cutVisits(site, w.pathTexts, labels)
		start = end
	}
	return nil
}

// mergeRequests merges all mergeable requests, which are sorted. The result is thus the
// same whichever of them were merged before Add.
func mergeRequests(requests []Request) []Request {
	merged := requests[:min(len(requests), 1)]
	for i := 1; i < len(requests); i++ {
		if !merged[len(merged)-1].Merge(&requests[i]) {
			merged = append(merged, requests[i])
		}
	}
	return slices.Clip(merged)
}

func (r *Request) getVisitorKey() VisitorKey { return VisitorKey{r.Visitor, r.SiteDay} }

func compareVisitors(a, b *Request) int {
	if a.Visitor != b.Visitor {
		return cmp.Compare(a.Visitor, b.Visitor)
	}
	return cmp.Compare(a.SiteDay, b.SiteDay)
}

// compareRequests and comparePages order the requests that a visitor made at one time. Only
// those that no rule can distinguish are equal.
func compareRequests(a, b *Request) int {
	if a.Referrer != b.Referrer {
		return cmp.Or(cmp.Compare(a.Referrer.PathAndQuery, b.Referrer.PathAndQuery), cmp.Compare(a.Referrer.Host, b.Referrer.Host))
	}
	return cmp.Compare(a.Flags, b.Flags)
}

func comparePages(a, b *PageRequest) int {
	return cmp.Or(cmp.Compare(a.Target.PathAndQuery, b.Target.PathAndQuery), compareRequests(&a.Request, &b.Request), cmp.Compare(a.Bytes, b.Bytes))
}
