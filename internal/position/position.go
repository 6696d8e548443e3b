// Package position identifies a line by its stream and byte offset. Two requests can
// log the same text, but never at the same position.
package position

import (
	"slices"
	"sort"
)

// MaxLineBytes is the length of the longest line that weir accepts, in bytes.
const MaxLineBytes = 1 << 20

// Stream identifies a sequence of bytes, such as the text of one log file, regardless of
// renames and compression. Its form is ORIGIN/ID.
type Stream string

// Range is the bytes of a stream from Start up to but not including End. A
// line belongs to the range that contains its first byte.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// Ranges is a set of offsets, as sorted ranges that neither overlap nor adjoin.
type Ranges []Range

// Add returns the union of rs and r. It does not modify rs.
func (rs Ranges) Add(r Range) Ranges {
	if r.Start >= r.End {
		return rs
	}
	first := rs.searchOffset(r.Start - 1)
	last := first
	for ; last < len(rs) && rs[last].Start <= r.End; last++ {
		r = Range{min(r.Start, rs[last].Start), max(r.End, rs[last].End)}
	}
	return slices.Concat(rs[:first], Ranges{r}, rs[last:])
}

// FindMissing returns the subranges of r that are not in rs.
func (rs Ranges) FindMissing(r Range) Ranges {
	var gaps Ranges
	for _, existing := range rs[rs.searchOffset(r.Start):] {
		if existing.Start >= r.End {
			break
		}
		if existing.Start > r.Start {
			gaps = append(gaps, Range{r.Start, existing.Start})
		}
		r.Start = existing.End
	}
	if r.Start < r.End {
		gaps = append(gaps, r)
	}
	return gaps
}

// OverlapsRange reports whether any byte of r is in rs.
func (rs Ranges) OverlapsRange(r Range) bool {
	i := rs.searchOffset(r.Start)
	return r.Start < r.End && i < len(rs) && rs[i].Start < r.End
}

// Contains reports whether the byte at offset is in rs.
func (rs Ranges) Contains(offset int64) bool {
	return rs.OverlapsRange(Range{offset, offset + 1})
}

// searchOffset returns the index of the first range that ends after offset, or len(rs).
func (rs Ranges) searchOffset(offset int64) int {
	return sort.Search(len(rs), func(i int) bool { return rs[i].End > offset })
}
