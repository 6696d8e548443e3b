package replay

import (
	"slices"

	"weir/ingest"
	"weir/internal/position"
)

// Only the open transaction is redelivered, or after a crash the last few. These limits are
// the number of commits for which a SeenRange is retained.
const (
	// maxSupersededAge applies once the stream has a newer range, and maxIdleAge otherwise.
	maxSupersededAge = 8
	maxIdleAge       = 600
)

// SeenRange records when a range of a stream was first seen.
type SeenRange struct {
	position.Range
	Millis int64 `json:"ms,omitempty"`
	Age    int   `json:"age"` // in commits
}

// SeenRanges is a list of ranges that do not overlap.
type SeenRanges []SeenRange

// Find returns the range that contains offset.
func (ranges SeenRanges) Find(offset int64) (SeenRange, bool) {
	for _, seenRange := range ranges {
		if seenRange.Start <= offset && offset < seenRange.End {
			return seenRange, true
		}
	}
	return SeenRange{}, false
}

// History holds the ranges of each stream that may be redelivered. It is stored as JSON.
type History map[position.Stream]SeenRanges

// RecordBatch records the unseen ranges of b with the time millis, and returns the previously
// seen ranges that overlap b.
func (h History) RecordBatch(b *ingest.Batch, millis int64) (overlapping SeenRanges) {
	ranges := h[b.Stream]
	var seen position.Ranges
	for i, seenRange := range ranges {
		if seenRange.Start < b.Range.End && b.Range.Start < seenRange.End {
			ranges[i].Age = 0
			overlapping = append(overlapping, seenRange)
			seen = seen.Add(seenRange.Range)
		}
	}
	for _, gap := range seen.FindMissing(b.Range) {
		if lastIndex := len(ranges) - 1; lastIndex >= 0 && ranges[lastIndex].End == gap.Start && ranges[lastIndex].Millis == millis && ranges[lastIndex].Age == 0 {
			ranges[lastIndex].End = gap.End
		} else {
			ranges = append(ranges, SeenRange{Range: gap, Millis: millis})
		}
		h[b.Stream] = ranges
	}
	return overlapping
}

// Commit increments the age of each range, and removes the expired ones.
func (h History) Commit() {
	for stream, ranges := range h {
		minAge := maxIdleAge + 1
		for i := range ranges {
			ranges[i].Age++
			minAge = min(minAge, ranges[i].Age)
		}
		if minAge > maxIdleAge {
			delete(h, stream)
		} else {
			h[stream] = slices.DeleteFunc(ranges, func(seenRange SeenRange) bool { return seenRange.Age > max(minAge, maxSupersededAge) })
		}
	}
}
