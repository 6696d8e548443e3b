// Package asntable maps IP address ranges to network names, in a format that is
// queried in place: it needs no parsing at startup, and a lookup does not allocate.
//
// An MMDB file of the same ranges is larger and slower, because it splits each range
// into CIDR prefixes and reads one tree node per address bit.
package asntable

import (
	"fmt"
	"net/netip"
	"sort"
	"strings"
	"unicode"
)

// A Table is the output of Build: a trie with one level per address byte. It contains, in order:
//
//   - The names, each preceded by its length in one byte. The name at offset 0 is empty.
//   - The nodes, aligned to entryBytes. A node is a sorted list of entries, each a little-endian
//     uint32 with a key in the high byte and a value in the other three. An entry applies to the
//     address bytes from its key up to the next entry's key. The first key is always 0, so
//     that byte holds the index of the node's last entry instead.
//   - Two entries, whose values are the roots for IPv4 and IPv6.
//
// A value is the offset of a name, or nodeFlag plus the offset of a node in units of entryBytes.
type Table string

const (
	entryBytes = 4
	keyShift   = 24
	nodeFlag   = 1 << (keyShift - 1)
	// fanOut is the number of distinct keys. A node with that many entries is indexed directly.
	fanOut = 256
)

// LookUp returns the name of the range that contains addr, or "" if there is none.
// addr must be valid, and not an IPv4-mapped IPv6 address.
func (t Table) LookUp(addr netip.Addr) string {
	octets := addr.As16()
	keys, rootIndex := octets[:], len(t)/entryBytes-1
	if addr.Is4() {
		keys, rootIndex = octets[12:], rootIndex-1
	}
	value := t.readValue(rootIndex)
	for depth := 0; value&nodeFlag != 0; depth++ {
		value = t.searchNode(value&^nodeFlag, int(keys[depth]))
	}
	return string(t[value+1:][:t[value]])
}

// searchNode returns the value for key in the node whose first entry is at nodeIndex.
func (t Table) searchNode(nodeIndex, key int) int {
	index := key
	if lastIndex := t.readKey(nodeIndex); lastIndex < fanOut-1 {
		index = sort.Search(lastIndex, func(i int) bool { return t.readKey(nodeIndex+i+1) > key })
	}
	return t.readValue(nodeIndex + index)
}

func (t Table) readKey(index int) int {
	return int(t[index*entryBytes+3])
}

func (t Table) readValue(index int) int {
	entry := t[index*entryBytes:][:3]
	return int(entry[0]) | int(entry[1])<<8 | int(entry[2])<<16
}

// FormatName returns a network name such as "AS29518 Bredband2 AB". It replaces each run of
// spaces and unprintable characters in organization with one space, and omits an
// organization that only repeats the number.
func FormatName(number uint, organization string) string {
	name := fmt.Sprint("AS", number)
	words := strings.FieldsFunc(strings.ToValidUTF8(organization, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	organization = strings.Join(words, " ")
	if organization == "" || organization == name {
		return name
	}
	return name + " " + organization
}
