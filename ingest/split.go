package ingest

import (
	"bytes"
	"iter"
	"sort"

	"weir/internal/position"
)

// SliceRange returns a view of the events that start in r. Its Range is the intersection of
// r and b.Range.
func (b *Batch) SliceRange(r position.Range) *Batch {
	view := b.View()
	view.Range = position.Range{Start: max(r.Start, b.Range.Start), End: min(r.End, b.Range.End)}
	var skippedCount int
	if b.Events != nil {
		findEventIndex := func(offset int64) int {
			return sort.Search(len(b.Events), func(i int) bool { return b.Events[i].Offset >= offset })
		}
		skippedCount = findEventIndex(r.Start)
		view.Events = b.Events[skippedCount:findEventIndex(r.End)]
	} else {
		dataStart := b.findLineStart(r.Start)
		view.Data, skippedCount = b.Data[dataStart:b.findLineStart(r.End)], bytes.Count(b.Data[:dataStart], []byte("\n"))
		if firstOffset := b.Range.Start + int64(dataStart); firstOffset != view.Range.Start && len(view.Data) > 0 {
			// Data must start at Range.Start, so this view needs explicit event offsets.
			start := view.Range.Start
			view.Range.Start = firstOffset
			view.materializeEvents()
			view.Range.Start = start
		}
	}
	if b.FirstLine > 0 {
		view.FirstLine += int64(skippedCount)
	}
	return view
}

// findLineStart returns the index in Data of the first line whose stream offset is at least offset.
func (b *Batch) findLineStart(offset int64) int {
	if offset <= b.Range.Start {
		return 0
	}
	searchStart := int(min(offset-b.Range.Start-1, int64(len(b.Data))))
	if i := bytes.IndexByte(b.Data[searchStart:], '\n'); i >= 0 {
		return searchStart + i + 1
	}
	return len(b.Data)
}

// SplitIntoChunks yields views of at most maxEvents events, whose ranges partition b.Range.
func (b *Batch) SplitIntoChunks(maxEvents int) iter.Seq[*Batch] {
	return func(yield func(*Batch) bool) {
		remaining, eventCount := b.View(), 0
		for e := range b.All() {
			eventCount++
			if eventCount > maxEvents {
				if !yield(remaining.SliceRange(position.Range{Start: remaining.Range.Start, End: e.Offset})) {
					return
				}
				remaining, eventCount = remaining.SliceRange(position.Range{Start: e.Offset, End: remaining.Range.End}), 1
			}
		}
		yield(remaining)
	}
}

// NewBranch returns a view of the events for which include is true, in a separate stream
// with the suffix "#name". The view covers all of b.Range, so a sink's DeliveredRanges
// have no gaps, and do not mark the events of another branch as delivered.
func (b *Batch) NewBranch(name string, include func(e *Event) bool) *Batch {
	b.materializeEvents()
	branch := b.View()
	branch.Stream += position.Stream("#" + name)
	branch.Events = []Event{}
	for i := range b.Events {
		if include(&b.Events[i]) {
			branch.Events = append(branch.Events, b.Events[i])
		}
	}
	branch.FirstLine = 0
	return branch
}

// DeliveredRanges records the ranges that a sink has delivered, so that it can drop duplicates.
type DeliveredRanges map[position.Stream]position.Ranges

// Add records b's range.
func (r DeliveredRanges) Add(b *Batch) { r[b.Stream] = r[b.Stream].Add(b.Range) }

// SliceMissing returns views of the ranges of b that contain events and are not recorded.
func (r DeliveredRanges) SliceMissing(b *Batch) (views []*Batch) {
	for _, gap := range r[b.Stream].FindMissing(b.Range) {
		if view := b.SliceRange(gap); len(view.Data)+len(view.Events) > 0 {
			views = append(views, view)
		}
	}
	return views
}
