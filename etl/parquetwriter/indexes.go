package parquetwriter

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
)

// minRunLength is the smallest number of equal indexes that is run-length encoded, and a
// multiple of 8. Switching between runs and bit-packing more often, as parquet-go does, takes
// several times as long as packing everything.
const minRunLength = 128

// appendIndexes appends indexes of width bits in Parquet's hybrid of run-length encoding and
// bit-packing.
func appendIndexes(dst []byte, indexes []int32, width int) []byte {
	firstPending := 0
	for start := 0; start < len(indexes); {
		end := start + 1
		for end < len(indexes) && indexes[end] == indexes[start] {
			end++
		}
		if end-start < minRunLength {
			start += minRunLength
			continue
		}
		dst = appendRun(appendPacked(dst, indexes[firstPending:start], width), indexes[start], end-start, width)
		start, firstPending = end, end
	}
	return appendPacked(dst, indexes[firstPending:], width)
}

func appendRun(dst []byte, index int32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(index))[:len(dst)+(width+7)/8]
}

// appendPacked appends indexes bit-packed, padded to a multiple of 8. Only the last call for a
// page may need padding.
func appendPacked(dst []byte, indexes []int32, width int) []byte {
	if len(indexes) == 0 {
		return dst
	}
	packedGroupCount := (len(indexes) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(packedGroupCount)<<1|1)
	dataOffset, size := len(dst), packedGroupCount*width
	dst = slices.Grow(dst, size)[:dataOffset+size]
	clear(dst[len(dst)-width:])
	bitpack.Pack(dst[dataOffset:], indexes, uint(width))
	return dst
}
