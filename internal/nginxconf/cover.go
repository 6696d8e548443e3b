package nginxconf

import (
	"cmp"
	"maps"
	"slices"
)

// requestSet is a set of requests that should be read from exactly one file.
type requestSet struct {
	label     string
	condition string
	// candidates contain every request of the set, and are sorted by descending score.
	candidates []*logFile
	// overlappingFiles contain at least one request of the set. A file that receives
	// the requests twice is listed twice.
	overlappingFiles []*logFile
}

// partitionRequests divides the requests of sc into sets. With an unconditional log there
// is one set. Otherwise there is one per condition, because conditions usually partition the
// traffic. Formats without the time or the status are used only if sc has no other.
func partitionRequests(sc scope, scores map[*logFile]int) []*requestSet {
	outputs := slices.DeleteFunc(slices.Clone(sc.outputs), func(w logOutput) bool { return !w.fields.isCountable() })
	if len(outputs) == 0 {
		outputs = sc.outputs
	}
	hasUnconditionalLog := slices.ContainsFunc(outputs, func(w logOutput) bool { return w.condition == "" })
	var sets []*requestSet
	byCondition := map[string]*requestSet{}
	for _, w := range outputs {
		condition := w.condition
		if hasUnconditionalLog {
			condition = ""
		}
		n := byCondition[condition]
		if n == nil {
			n = &requestSet{label: sc.label, condition: condition}
			byCondition[condition], sets = n, append(sets, n)
		}
		n.overlappingFiles = append(n.overlappingFiles, w.file)
		if w.condition == condition {
			n.candidates = append(n.candidates, w.file)
		}
	}
	for _, n := range sets {
		n.candidates = removeDuplicates(n.candidates)
		slices.SortStableFunc(n.candidates, func(a, b *logFile) int { return cmp.Compare(scores[b], scores[a]) })
	}
	return sets
}

// maxBacktracks bounds the search for a selection without duplicates, which is an exact
// cover problem and takes exponential time in the worst case. Real configurations need a few.
const maxBacktracks = 10_000

// coverSearch finds files that cover every requestSet with the fewest duplicates. Among
// equal selections it keeps the first, which has the files with the highest scores.
type coverSearch struct {
	setsByFile  map[*logFile][]*requestSet
	coverCounts map[*requestSet]int // the number of selected files that overlap each set
	selected    map[*logFile]bool

	best               map[*logFile]bool
	bestDuplicateCount int
	backtrackCount     int
}

func selectFiles(sets []*requestSet) map[*logFile]bool {
	setsByFile := map[*logFile][]*requestSet{}
	for _, n := range sets {
		for _, f := range n.overlappingFiles {
			setsByFile[f] = append(setsByFile[f], n)
		}
	}
	selected := map[*logFile]bool{}
	for _, component := range findConnectedComponents(sets, setsByFile) {
		// Sets with a single candidate go first, because their files cover most of the others.
		slices.SortStableFunc(component, func(a, b *requestSet) int { return cmp.Compare(len(a.candidates), len(b.candidates)) })
		c := coverSearch{setsByFile: setsByFile, coverCounts: map[*requestSet]int{}, selected: map[*logFile]bool{}}
		c.searchSelections(component, 0)
		maps.Copy(selected, c.best)
	}
	return selected
}

// findConnectedComponents splits sets into groups that share no file and can therefore
// be searched independently.
func findConnectedComponents(sets []*requestSet, setsByFile map[*logFile][]*requestSet) [][]*requestSet {
	var components [][]*requestSet
	visitedSets, visitedFiles := map[*requestSet]bool{}, map[*logFile]bool{}
	for _, first := range sets {
		var component []*requestSet
		for queue := []*requestSet{first}; len(queue) > 0; queue = queue[1:] {
			n := queue[0]
			if visitedSets[n] {
				continue
			}
			visitedSets[n] = true
			component = append(component, n)
			for _, f := range n.overlappingFiles {
				if !visitedFiles[f] {
					visitedFiles[f] = true
					queue = append(queue, setsByFile[f]...)
				}
			}
		}
		if len(component) > 0 {
			components = append(components, component)
		}
	}
	return components
}

func (c *coverSearch) searchSelections(sets []*requestSet, duplicateCount int) {
	for len(sets) > 0 && slices.ContainsFunc(sets[0].candidates, func(f *logFile) bool { return c.selected[f] }) {
		sets = sets[1:]
	}
	if len(sets) == 0 {
		c.best, c.bestDuplicateCount = maps.Clone(c.selected), duplicateCount
		return
	}
	cost := map[*logFile]int{}
	for _, f := range sets[0].candidates {
		cost[f] = c.add(f)
		c.remove(f)
	}
	compareCosts := func(a, b *logFile) int { return cmp.Compare(cost[a], cost[b]) }
	for _, f := range slices.SortedStableFunc(slices.Values(sets[0].candidates), compareCosts) {
		if c.best != nil {
			c.backtrackCount++
			if c.bestDuplicateCount <= duplicateCount || c.backtrackCount > maxBacktracks {
				return
			}
		}
		total := duplicateCount + c.add(f)
		if c.best == nil || total < c.bestDuplicateCount {
			c.searchSelections(sets[1:], total)
		}
		c.remove(f)
	}
}

// add selects f and returns the number of its sets that were already covered.
func (c *coverSearch) add(f *logFile) (duplicateCount int) {
	c.selected[f] = true
	for _, n := range c.setsByFile[f] {
		c.coverCounts[n]++
		if c.coverCounts[n] > 1 {
			duplicateCount++
		}
	}
	return duplicateCount
}

func (c *coverSearch) remove(f *logFile) {
	delete(c.selected, f)
	for _, n := range c.setsByFile[f] {
		c.coverCounts[n]--
	}
}
