package javaregex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// runeSet is a character class, stored as sorted ranges that neither overlap nor touch.
type runeSet []runeRange

type runeRange struct{ first, last rune }

func newSetFromRunes(characters string) (s runeSet) {
	for _, r := range characters {
		s = append(s, runeRange{r, r})
	}
	return mergeSets(s)
}

// newSetFromRanges reads bounds as pairs of a first and a last character.
func newSetFromRanges(bounds string) (s runeSet) {
	for pair := range slices.Chunk([]rune(bounds), 2) {
		s = append(s, runeRange{pair[0], pair[1]})
	}
	return mergeSets(s)
}

func newSetFromTables(tables ...*unicode.RangeTable) (s runeSet) {
	addRange := func(first, last, stride rune) {
		if stride == 1 {
			s = append(s, runeRange{first, last})
			return
		}
		for r := first; r <= last; r += stride {
			s = append(s, runeRange{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			addRange(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			addRange(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return mergeSets(s)
}

// mergeSets returns the union of sets, whose ranges may be unsorted.
func mergeSets(sets ...runeSet) (merged runeSet) {
	ranges := slices.Concat(sets...)
	slices.SortFunc(ranges, func(a, b runeRange) int { return cmp.Compare(a.first, b.first) })
	for _, s := range ranges {
		if n := len(merged) - 1; n >= 0 && s.first <= merged[n].last+1 {
			merged[n].last = max(merged[n].last, s.last)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func (s runeSet) complement() (gaps runeSet) {
	var next rune
	for _, included := range s {
		if included.first > next {
			gaps = append(gaps, runeRange{next, included.first - 1})
		}
		next = included.last + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, runeRange{next, unicode.MaxRune})
	}
	return gaps
}

func (s runeSet) intersectWith(other runeSet) runeSet {
	return mergeSets(s.complement(), other.complement()).complement()
}

// String formats s in syntax that both engines accept.
func (s runeSet) String() string {
	if len(s) == 0 {
		return `[^\s\S]`
	}
	if len(s) == 1 && s[0].first == s[0].last {
		return formatLiteral(s[0].first)
	}
	var text strings.Builder
	for _, r := range s {
		text.WriteString(formatLiteral(r.first) + "-" + formatLiteral(r.last))
	}
	return "[" + text.String() + "]"
}

func formatLiteral(r rune) string { return fmt.Sprintf(`\x{%X}`, r) }
