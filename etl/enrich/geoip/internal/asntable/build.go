package asntable

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
)

// A Range assigns Name to the addresses from First to Last, inclusive.
type Range struct {
	First, Last netip.Addr
	Name        string // at most 255 bytes
}

// A boundary is the address at which value starts to apply.
type boundary struct {
	address []byte
	value   uint32
}

type builder struct {
	output      []byte
	nameOffsets map[string]uint32
}

// Build returns the Table of ranges, whose First and Last must both be in ascending order,
// IPv4 before IPv6. Where two ranges overlap, the later one has precedence.
func Build(ranges []Range) (Table, error) {
	if err := validateRanges(ranges); err != nil {
		return "", err
	}
	b := builder{nameOffsets: map[string]uint32{}}
	b.internName("")
	boundariesByBitLength := map[int][]boundary{}
	for i, r := range ranges {
		boundaries := boundariesByBitLength[r.First.BitLen()]
		boundaries = append(boundaries, boundary{r.First.AsSlice(), b.internName(r.Name)})
		gapStart := r.Last.Next()
		if gapStart.IsValid() && (i == len(ranges)-1 || gapStart.Less(ranges[i+1].First)) {
			boundaries = append(boundaries, boundary{address: gapStart.AsSlice()})
		}
		boundariesByBitLength[r.First.BitLen()] = boundaries
	}
	nameBytes := len(b.output)
	for len(b.output)%entryBytes != 0 {
		b.output = append(b.output, 0)
	}
	ipv4Root := b.appendSubtree(boundariesByBitLength[32], 0, 0)
	ipv6Root := b.appendSubtree(boundariesByBitLength[128], 0, 0)
	b.output = binary.LittleEndian.AppendUint32(b.output, ipv4Root)
	b.output = binary.LittleEndian.AppendUint32(b.output, ipv6Root)
	if max(nameBytes, len(b.output)/entryBytes) > nodeFlag {
		return "", fmt.Errorf("a table of %d bytes, with %d bytes of names, overflows its 23-bit offsets", len(b.output), nameBytes)
	}
	return Table(b.output), nil
}

func validateRanges(ranges []Range) error {
	var previous Range
	for _, r := range ranges {
		switch {
		case r.First.BitLen() != r.Last.BitLen() || r.Last.Less(r.First):
			return fmt.Errorf("range %s-%s is invalid", r.First, r.Last)
		case !previous.First.Less(r.First) || !previous.Last.Less(r.Last):
			return fmt.Errorf("range %s-%s must start and end later than range %s-%s", r.First, r.Last, previous.First, previous.Last)
		case len(r.Name) > math.MaxUint8:
			return fmt.Errorf("name %q is longer than %d bytes", r.Name, math.MaxUint8)
		}
		previous = r
	}
	return nil
}

// internName returns the offset of name, which it appends to the output if it is new.
func (b *builder) internName(name string) uint32 {
	offset, ok := b.nameOffsets[name]
	if !ok {
		offset = uint32(len(b.output))
		b.nameOffsets[name] = offset
		b.output = append(b.output, byte(len(name)))
		b.output = append(b.output, name...)
	}
	return offset
}

// appendSubtree appends the nodes for boundaries, whose addresses are equal in the first depth
// bytes, and returns the value of their root. currentValue applies before the first boundary.
func (b *builder) appendSubtree(boundaries []boundary, depth int, currentValue uint32) uint32 {
	var values [fanOut]uint32
	for key := range values {
		count := 0
		for count < len(boundaries) && int(boundaries[count].address[depth]) == key {
			count++
		}
		if count == 0 {
			values[key] = currentValue
			continue
		}
		last := boundaries[count-1]
		values[key] = last.value
		splitsPrefix := slices.ContainsFunc(last.address[depth+1:], func(octet byte) bool { return octet != 0 })
		if splitsPrefix {
			values[key] = b.appendSubtree(boundaries[:count], depth+1, currentValue)
		}
		currentValue, boundaries = last.value, boundaries[count:]
	}
	// Every lookup reads the first two levels, so they are worth the size of direct indexing.
	return b.appendNode(values, depth < 2)
}

// appendNode appends the node that maps each key to values[key], and returns the node's value.
// Unless isIndexed is set, consecutive keys with the same value share one entry.
func (b *builder) appendNode(values [fanOut]uint32, isIndexed bool) uint32 {
	var entries []uint32
	for key, value := range values {
		if isIndexed || key == 0 || value != values[key-1] {
			entries = append(entries, uint32(key)<<keyShift|value)
		}
	}
	entries[0] |= uint32(len(entries)-1) << keyShift
	nodeIndex := uint32(len(b.output) / entryBytes)
	for _, entry := range entries {
		b.output = binary.LittleEndian.AppendUint32(b.output, entry)
	}
	return nodeFlag | nodeIndex
}
