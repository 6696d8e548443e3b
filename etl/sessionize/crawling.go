package sessionize

import "slices"

// findTimingSignals examines the intervals between the pages with pageIndexes.
func (v *visitor) findTimingSignals(site *siteEvidence, pageIndexes []int32) (signals Signals) {
	if len(pageIndexes) < 3 {
		return 0
	}
	gaps := v.gapBuffer[:0]
	for i := 1; i < len(pageIndexes); i++ {
		// A monitor may check several pages at once.
		if gap := v.pages[pageIndexes[i]].Millis - v.pages[pageIndexes[i-1]].Millis; gap > maxBurstGapMillis {
			gaps = append(gaps, gap)
		}
	}
	v.gapBuffer = gaps
	signals.addIf(len(pageIndexes) >= minBurstPages && 2*len(gaps) < len(pageIndexes), burst)
	slices.Sort(gaps)
	if medianIndex := len(gaps) - (len(pageIndexes)+1)/2; medianIndex >= 0 { // gaps lacks the shortest.
		signals.addIf(gaps[medianIndex] > maxSkimMillis, readingPace)
	}
	if len(gaps) >= 2 && v.repeatsFewPaths(len(pageIndexes)) {
		signals |= findIntervalSignals(gaps)
	} else if count := len(gaps); count >= minSteadyPages {
		// A person's reading times vary by more, and are longer.
		short, long := gaps[count/10], gaps[count-1-count/10]
		signals.addIf(2*long <= 3*short || long <= 3*short && long <= maxSkimMillis, steadyPace)
	}
	// Volume is a signal only in contrast to the site's other visitors.
	counts := &site.visitorCounts
	signals.addIf(len(pageIndexes) >= manyPages && signals&(schedule|interval) == 0 && 4*counts[requestsManyPages] <= counts[requestsPages], crawl)
	return signals
}

// findIntervalSignals reports whether most of gaps, which are sorted, are equal.
func findIntervalSignals(gaps []int32) Signals {
	median := gaps[len(gaps)/2]
	tolerance, regularCount := max(2*immediateMillis, median/20), 0
	for _, gap := range gaps {
		if max(gap-median, median-gap) <= tolerance {
			regularCount++
		}
	}
	switch {
	case median < 5*tolerance || 4*regularCount < 3*len(gaps):
		return 0
	case regularCount >= minScheduledRequests-1 && int64(regularCount)*int64(median) >= minScheduleMillis:
		return schedule
	}
	return interval
}

// repeatsFewPaths reports whether pageCount pages are mostly repetitions of the same paths.
func (v *visitor) repeatsFewPaths(pageCount int) bool {
	count := 0
	for i, index := range v.pagesByPath {
		if i == 0 || v.pages[index].Target.Path != v.pages[v.pagesByPath[i-1]].Target.Path {
			count++
		}
	}
	return count <= 1+pageCount/3
}

// findNavigationSignals examines how the visitor got to the pages with pageIndexes.
func (v *visitor) findNavigationSignals(site *siteEvidence, pageIndexes []int32) (signals Signals) {
	var childCount, clickCount, chainCount, homeCount, repeatedEntryCount int
	hasEntry := false
	for i, index := range pageIndexes {
		page, context := &v.pages[index], &v.contexts[index]
		isInternal := site.isInternal(&page.Request)
		hasParent := context.parent != noParent && context.parent < index
		switch {
		case hasParent && v.pages[context.parent].Target != page.Target:
			childCount++
			if !v.followsParent(int(index), loadMillis) {
				clickCount++
			}
			if i > 0 && context.parent == pageIndexes[i-1] {
				chainCount++
			}
		case page.Flags.hasAny(localReferrer) && page.Referrer.PathAndQuery == page.Target.PathAndQuery && (isInternal || page.Target.Path != rootPath):
			signals.addIf(!hasParent, forgedReferrer)
		case context.isRepeated && page.Flags.hasAny(UnknownReferrer) && !isInternal:
			repeatedEntryCount++
		}
		hasEntry = hasEntry || !isInternal
		if page.Target.Path == rootPath && !page.Flags.hasAny(KnownSourceReferrer) {
			homeCount++
		}
	}
	pageCount, counts := len(pageIndexes), &site.visitorCounts
	// A reader's referrer is an earlier page, and mostly the previous one. A crawler's is absent or constant.
	isUnlinked := pageCount >= minUnlinkedPages && 5*childCount < pageCount || pageCount >= manyPages && 5*chainCount < pageCount
	signals.addIf(isUnlinked && !v.repeatsFewPaths(pageCount) && counts[followsLinks] > 1 && 2*counts[followsLinks] >= counts[requestsSeveralPages], unlinked)
	signals.addIf(signals&unlinked == 0 && childCount >= minFanOutPages && 5*chainCount < childCount, fanOut)
	signals.addIf(!hasEntry && signals&forgedReferrer == 0, noEntry)
	signals.addIf(2*repeatedEntryCount > pageCount, repeatedEntry)
	signals.addIf(homeCount == pageCount && site.loadsAssets, onlyHomePage)
	signals.addIf(hasEntry && clickCount > 0 && (2*clickCount >= childCount || !v.flags.hasAny(HostingNetwork)) && 2*childCount >= pageCount-1, navigation)
	return signals
}
