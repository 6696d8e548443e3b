package position

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const offsetLimit = 60

// findRuns returns the runs of offsets in r at which bitmap has the given value.
func findRuns(bitmap *[offsetLimit]bool, r Range, value bool) (matches Ranges) {
	for i := r.Start; i < r.End; i++ {
		if bitmap[i] != value {
			continue
		}
		if last := len(matches) - 1; last >= 0 && matches[last].End == i {
			matches[last].End++
		} else {
			matches = append(matches, Range{i, i + 1})
		}
	}
	return matches
}

func TestRangesMatchBitmapModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	newRandomRange := func() Range {
		start := random.Int64N(offsetLimit - 8)
		return Range{start, start + random.Int64N(8)}
	}
	for range 300 {
		var rs Ranges
		var bitmap [offsetLimit]bool
		for range 15 {
			added, receiver, receiverCopy := newRandomRange(), rs, slices.Clone(rs)
			rs = rs.Add(added)
			for i := added.Start; i < added.End; i++ {
				bitmap[i] = true
			}
			if expected := findRuns(&bitmap, Range{0, offsetLimit}, true); !slices.Equal(rs, expected) || !slices.Equal(receiver, receiverCopy) {
				t.Fatalf("%v.Add(%v) = %v with receiver %v afterward, expected %v", receiverCopy, added, rs, receiver, expected)
			}
			r := newRandomRange()
			if got, expected := rs.FindMissing(r), findRuns(&bitmap, r, false); !slices.Equal(got, expected) {
				t.Fatalf("%v.Missing(%v) = %v, expected %v", rs, r, got, expected)
			}
			if got := rs.OverlapsRange(r); got != (findRuns(&bitmap, r, true) != nil) {
				t.Fatalf("%v.Overlaps(%v) = %v", rs, r, got)
			}
			if got := rs.Contains(r.Start); got != bitmap[r.Start] {
				t.Fatalf("%v.Contains(%d) = %v", rs, r.Start, got)
			}
		}
	}
}
