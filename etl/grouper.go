package etl

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// slotBits sizes a grouper's hash table to at least two slots per buffered row.
const slotBits = 19

var _ [1<<slotBits - 2*len(columnBuffer[int32]{})]struct{} // This asserts it at compile time.

// grouper partitions buffered rows into groups that agree on key columns.
type grouper struct {
	groupByRow columnBuffer[int32]
	keys       []uint64 // one for each input row
	first      []int32  // the first row of each group

	slots     [1 << slotBits]int32 // group index plus one; open addressing
	groupKeys []uint64
}

// groupRows returns the first row of each group. It packs the key columns into 64-bit keys,
// and groups those.
func (g *grouper) groupRows(rows []int32, keyColumns []columnView) []int32 {
	g.keys = resizeSlice(g.keys, len(rows))
	clear(g.keys)
	keyBits := 0
	for i, c := range keyColumns {
		hasSameDictionary := func(other columnView) bool { return other.ids == c.ids }
		dictionarySize, sharesDictionary := c.dictionarySize(), slices.ContainsFunc(keyColumns[i+1:], hasSameDictionary)
		if sharesDictionary && c.attributeIDs != nil {
			dictionarySize, c.attributeIDs = len(c.attributeIDs), nil // The entry's ID determines all of its attributes.
		}
		if dictionarySize == 1 || slices.ContainsFunc(keyColumns[:i], hasSameDictionary) {
			continue
		}
		width := bits.Len(uint(dictionarySize - 1))
		if keyBits+width > 64 {
			g.assignGroups(rows)
			for i, row := range rows {
				g.keys[i] = uint64(g.groupByRow[row])
			}
			keyBits = slotBits
		}
		packKeys(g.keys, rows, c.ids, c.attributeIDs, uint(width))
		keyBits += width
	}
	g.assignGroups(rows)
	return g.first
}

// packKeys is the inner loop of groupRows. It is not inlined, so that its variables stay in
// registers.
//
//go:noinline
func packKeys(keys []uint64, rows []int32, ids *columnBuffer[int32], attributeIDs []int32, width uint) {
	keys = keys[:len(rows)]
	if attributeIDs == nil {
		for i, row := range rows {
			keys[i] = keys[i]<<(width&63) | uint64(ids[row])
		}
		return
	}
	for i, row := range rows {
		keys[i] = keys[i]<<(width&63) | uint64(attributeIDs[ids[row]])
	}
}

func (g *grouper) assignGroups(rows []int32) {
	clear(g.slots[:])
	first, groupKeys := g.first[:0], g.groupKeys[:0]
	multiplier := rand.Uint64() | 1
	for i, key := range g.keys[:len(rows)] {
		slot := (key ^ key>>29) * multiplier >> (64 - slotBits)
		for g.slots[slot] != 0 && groupKeys[g.slots[slot]-1] != key {
			slot = (slot + 1) % uint64(len(g.slots))
		}
		if g.slots[slot] == 0 {
			first, groupKeys = append(first, rows[i]), append(groupKeys, key)
			g.slots[slot] = int32(len(first))
		}
		g.groupByRow[rows[i]] = g.slots[slot] - 1
	}
	g.first, g.groupKeys = first, groupKeys
}

// sumByGroup stores in totals each group's sum of values over rows, or its row count if values
// is nil. It reports whether no sum overflowed. Like packKeys, it is not inlined.
//
//go:noinline
func (g *grouper) sumByGroup(totals []int64, rows []int32, values *columnBuffer[int64]) (fits bool) {
	clear(totals)
	if values == nil {
		for _, row := range rows {
			totals[g.groupByRow[row]]++
		}
		return true
	}
	var signs int64
	for _, row := range rows {
		total := &totals[g.groupByRow[row]]
		*total += values[row]
		signs |= *total
	}
	return signs >= 0
}
