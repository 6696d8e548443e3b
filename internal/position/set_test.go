package position

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetMatchesRanges(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 10 {
		var set Set
		var expected Ranges
		for i := range 3000 {
			maxLength := int64(4)
			if i > 2000 && i%50 == 0 {
				maxLength = 3000 // spans several chunks
			}
			start := random.Int64N(10_000)
			r := Range{start, start + random.Int64N(maxLength)}
			if got := set.Add(r); !slices.Equal(got, expected.FindMissing(r)) {
				t.Fatalf("Add(%v) = %v, expected %v", r, got, expected.FindMissing(r))
			}
			expected = expected.Add(r)
			if !slices.Equal(set.Ranges(), expected) {
				t.Fatalf("after %v the set is %v, expected %v", r, set.Ranges(), expected)
			}
		}
	}
}

// Two files of an archive may contain alternating lines of one stream.
func BenchmarkSetOfAlternatingLines(b *testing.B) {
	for b.Loop() {
		var set Set
		for first := range int64(2) {
			for start := first; start < 1_000_000; start += 2 {
				set.Add(Range{start, start + 1})
			}
		}
	}
}
