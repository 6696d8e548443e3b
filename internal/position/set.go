package position

import (
	"slices"
	"sort"
)

// maxRangesPerChunk bounds the number of ranges that one Add copies per chunk.
const maxRangesPerChunk = 64

// Set accumulates many ranges in any order, for which Ranges.Add would copy every
// range on each call. Its zero value is empty.
type Set struct {
	// Each chunk covers the offsets from its first range up to the next chunk's first range.
	chunks []Ranges
}

// Add inserts r, and returns the subranges of r that were not in the set.
func (s *Set) Add(r Range) (added Ranges) {
	if s.chunks == nil {
		s.chunks = []Ranges{nil}
	}
	for r.Start < r.End {
		i := sort.Search(len(s.chunks)-1, func(i int) bool { return s.chunks[i+1][0].Start > r.Start })
		segment := r
		if i+1 < len(s.chunks) {
			segment.End = min(r.End, s.chunks[i+1][0].Start)
		}
		added = append(added, s.chunks[i].FindMissing(segment)...)
		r.Start = segment.End
		chunk := s.chunks[i].Add(segment)
		s.chunks[i] = chunk
		if len(chunk) > maxRangesPerChunk {
			s.chunks = slices.Replace(s.chunks, i, i+1, chunk[:maxRangesPerChunk/2], chunk[maxRangesPerChunk/2:])
		}
	}
	return added
}

// Ranges returns the set as merged, sorted ranges.
func (s *Set) Ranges() (ranges Ranges) {
	for _, chunk := range s.chunks {
		if last := len(ranges) - 1; last >= 0 && ranges[last].End == chunk[0].Start {
			ranges[last].End, chunk = chunk[0].End, chunk[1:]
		}
		ranges = append(ranges, chunk...)
	}
	return ranges
}
