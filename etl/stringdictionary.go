package etl

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// entryOverheadBytes is the approximate memory use of an entry, excluding its string.
const entryOverheadBytes = 64

// stringDictionary assigns consecutive IDs to distinct strings, so that a row holds only IDs,
// and derivation runs once per string instead of once per line.
//
// A string is identified by 96 bits of a seeded hash. A Go map would also compare the text,
// and those additional cache misses cost a fifth of the time per line.
type stringDictionary struct {
	values    []string
	slots     []slot // open addressing; a power of two, at most half full
	seed      uint64
	sizeBytes *int // shared by all dictionaries of a transformer
}

type dictionaryKey = xxh3.Uint128

type slot struct {
	high      uint64
	low       uint32
	idPlusOne int32 // 0 in an empty slot
}

func newStringDictionary(size *int) stringDictionary {
	return stringDictionary{slots: make([]slot, 16), seed: rand.Uint64(), sizeBytes: size}
}

func (d *stringDictionary) hashKey(logged []byte) dictionaryKey {
	return xxh3.Hash128Seed(logged, d.seed)
}

// findBytes returns the ID of logged, its key, and whether it is present.
func (d *stringDictionary) findBytes(logged []byte) (int32, dictionaryKey, bool) {
	k := d.hashKey(logged)
	id, ok := d.findKey(k)
	return id, k, ok
}

func (d *stringDictionary) findKey(k dictionaryKey) (int32, bool) {
	s := d.findSlot(k.Hi, uint32(k.Lo))
	return s.idPlusOne - 1, s.idPlusOne != 0
}

// peekID returns the ID in the first slot that k probes, or 0. It is for prefetching.
func (d *stringDictionary) peekID(k dictionaryKey) int32 {
	return max(d.slots[k.Hi&uint64(len(d.slots)-1)].idPlusOne-1, 0)
}

func (d *stringDictionary) findString(logged string) (int32, dictionaryKey, bool) {
	k := xxh3.HashString128Seed(logged, d.seed)
	id, ok := d.findKey(k)
	return id, k, ok
}

func (d *stringDictionary) findSlot(high uint64, low uint32) *slot {
	for i := high; ; i++ {
		if s := &d.slots[i&uint64(len(d.slots)-1)]; s.idPlusOne == 0 || s.high == high && s.low == low {
			return s
		}
	}
}

// appendValue assigns the next ID to a value that will not be looked up.
func (d *stringDictionary) appendValue(value string) int32 {
	d.values = append(d.values, value)
	*d.sizeBytes += len(value) + entryOverheadBytes
	return int32(len(d.values) - 1)
}

// add assigns the next ID to the key k, and stores value under that ID.
func (d *stringDictionary) add(k dictionaryKey, value string) int32 {
	id := d.appendValue(value)
	if oldSlots := d.slots; 2*len(d.values) > len(oldSlots) {
		d.slots = make([]slot, 2*len(oldSlots))
		for _, s := range oldSlots {
			if s.idPlusOne != 0 {
				*d.findSlot(s.high, s.low) = s
			}
		}
	}
	*d.findSlot(k.Hi, uint32(k.Lo)) = slot{k.Hi, uint32(k.Lo), id + 1}
	return id
}

// reset removes all entries, and retains the memory.
func (d *stringDictionary) reset() {
	for _, value := range d.values {
		*d.sizeBytes -= len(value) + entryOverheadBytes
	}
	clear(d.values)
	clear(d.slots)
	d.values = d.values[:0]
}

// intern returns the ID of value, and adds it if it is absent.
func (d *stringDictionary) intern(value string) int32 {
	id, k, ok := d.findString(value)
	if !ok {
		id = d.add(k, value)
	}
	return id
}

// lastValueCache caches the IDs of the last two values of a field that has few.
type lastValueCache [2]struct {
	logged []byte
	id     int32
	isSet  bool
}

func (c *lastValueCache) getID(logged []byte, lookUp func([]byte) int32) int32 {
	for i := range c {
		if c[i].isSet && string(logged) == string(c[i].logged) {
			return c[i].id
		}
	}
	c[0], c[1] = c[1], c[0]
	c[0].logged, c[0].id, c[0].isSet = append(c[0].logged[:0], logged...), lookUp(logged), true
	return c[0].id
}
