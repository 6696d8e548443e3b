package sessionize

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

// table maps hashes to counters. Unlike a Go map it lets a counter be changed with one
// lookup, which is made for every page request. The zero value is empty.
type table[V any] struct {
	slots []tableSlot[V] // open addressing; a power of two, at most half full
	count int
	// multiplier is random, since clients choose the texts that the keys are hashes of.
	multiplier uint64
}

type tableSlot[V any] struct {
	key    uint32
	isUsed bool
	value  V
}

func (t *table[V]) findSlot(key uint32) *tableSlot[V] {
	mask := uint64(len(t.slots) - 1)
	for i := uint64(key) * t.multiplier >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if slot := &t.slots[i]; !slot.isUsed || slot.key == key {
			return slot
		}
	}
}

// get returns the value for key, or the zero value.
func (t *table[V]) get(key uint32) (value V) {
	if t.count == 0 {
		return value
	}
	return t.findSlot(key).value
}

// getOrAdd returns the address of the value for key, which is valid until the next call.
func (t *table[V]) getOrAdd(key uint32) *V {
	if oldSlots := t.slots; 2*t.count >= len(oldSlots) {
		t.slots, t.multiplier = make([]tableSlot[V], max(2*len(oldSlots), 4)), rand.Uint64()|1
		for _, slot := range oldSlots {
			if slot.isUsed {
				*t.findSlot(slot.key) = slot
			}
		}
	}
	slot := t.findSlot(key)
	if !slot.isUsed {
		slot.key, slot.isUsed = key, true
		t.count++
	}
	return &slot.value
}

func (t *table[V]) iterate() iter.Seq2[uint32, *V] {
	return func(yield func(uint32, *V) bool) {
		for i := range t.slots {
			if t.slots[i].isUsed && !yield(t.slots[i].key, &t.slots[i].value) {
				return
			}
		}
	}
}
