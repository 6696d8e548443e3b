package fileformat

import (
	"encoding/binary"
	"math/bits"
)

// The maximum distances of LZO1X's match types M2, M3 and M4.
const (
	lzoMaxDistanceM2 = 2 << 10
	lzoMaxDistanceM3 = 16 << 10
	lzoMaxDistanceM4 = 48<<10 - 1

	lzoHashBits = 14
)

// lzoCompressor is a greedy LZO1X compressor. table maps the hash of four bytes to
// their most recent offset.
type lzoCompressor struct{ table [1 << lzoHashBits]int32 }

// compressOrStoreChunk returns raw compressed, or raw itself if that is not longer. In lzop, equal
// lengths mean that a block is stored uncompressed.
func (c *lzoCompressor) compressOrStoreChunk(dst, raw []byte) []byte {
	if compressedData := c.compressChunk(dst, raw); len(compressedData) < len(raw) {
		return compressedData
	}
	return raw
}

func (c *lzoCompressor) compressChunk(dst, raw []byte) []byte {
	clear(c.table[:])
	dst = dst[:0]
	literalStart := 0
	for offset := 1; offset+4 <= len(raw); {
		word := binary.LittleEndian.Uint32(raw[offset:])
		slot := &c.table[word*2654435761>>(32-lzoHashBits)]
		matchOffset := int(*slot)
		*slot = int32(offset)
		if offset-matchOffset > lzoMaxDistanceM4 || binary.LittleEndian.Uint32(raw[matchOffset:]) != word {
			offset += 1 + (offset-literalStart)>>5 // skips ahead faster in incompressible data
			continue
		}
		for offset > literalStart && matchOffset > 0 && raw[offset-1] == raw[matchOffset-1] {
			offset, matchOffset = offset-1, matchOffset-1
		}
		length := measureCommonPrefix(raw[offset:], raw[matchOffset:])
		dst = appendMatch(appendLiterals(dst, raw[literalStart:offset]), offset-matchOffset, length)
		offset += length
		literalStart = offset
	}
	return append(appendLiterals(dst, raw[literalStart:]), 0x11, 0, 0) // an M4 match with distance 0 ends the stream
}

// measureCommonPrefix returns the length of the common prefix of a and b. b must be at least as long as a.
func measureCommonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if difference := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); difference != 0 {
			return n + bits.TrailingZeros64(difference)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

func appendLiterals(dst, literals []byte) []byte {
	switch n := len(literals); {
	case n == 0:
	case len(dst) == 0 && n <= 238:
		dst = append(dst, byte(17+n))
	case n <= 3: // stored in two bits of the previous match
		dst[len(dst)-2] |= byte(n)
	default:
		dst = appendCount(dst, 0, n-3, 15)
	}
	return append(dst, literals...)
}

func appendMatch(dst []byte, distance, length int) []byte {
	switch {
	case distance <= lzoMaxDistanceM2 && length <= 8:
		return append(dst, byte((length-1)<<5|(distance-1)&7<<2), byte((distance-1)>>3))
	case distance <= lzoMaxDistanceM3:
		dst, distance = appendCount(dst, 0x20, length-2, 31), distance-1
	default:
		distance -= lzoMaxDistanceM3
		dst = appendCount(dst, 0x10|byte(distance>>14<<3), length-2, 7)
	}
	return binary.LittleEndian.AppendUint16(dst, uint16(distance<<2))
}

// appendCount appends instruction with n in its low bits if n is at most maxInlineCount.
// Otherwise the excess follows, as a zero byte for each 255 and then the remainder.
func appendCount(dst []byte, instruction byte, n, maxInlineCount int) []byte {
	if n <= maxInlineCount {
		return append(dst, instruction|byte(n))
	}
	dst = append(dst, instruction)
	for n -= maxInlineCount; n > 255; n -= 255 {
		dst = append(dst, 0)
	}
	return append(dst, byte(n))
}
