package fileformat

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
)

const (
	bzip2BlockMagic  = 0x314159265359
	bzip2EndMagic    = 0x177245385090
	bzip2MaxCodeBits = 20 // bits
	bzip2GroupSize   = 50 // symbols per Huffman table selector
)

// bzip2Reader decodes bzip2. Go's libraries reject randomized blocks, which bzip2
// stopped writing in 1999, but Hadoop still writes them for repetitive text such as logs.
type bzip2Reader struct {
	src       bufio.Reader
	bitBuffer uint64 // its low bitCount bits are the next input
	bitCount  uint
	err       error

	maxBlockBytes  int // 0 between streams
	streamChecksum uint32
	block          []byte
	links          []uint32
	raw            []byte
	unread         []byte
}

func (r *bzip2Reader) Reset(src io.Reader) error {
	r.src.Reset(src)
	r.bitCount, r.err, r.maxBlockBytes, r.unread = 0, nil, 0, nil
	return nil
}

func (r *bzip2Reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.readBlock()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// checkCondition records errCorruptBlock if ok is false, unless there is an earlier error. It reports
// whether there is no error. After an error, all further input bytes read as 0.
func (r *bzip2Reader) checkCondition(ok bool) bool {
	if !ok && r.err == nil {
		r.err = errCorruptBlock
	}
	return r.err == nil
}

// readBits returns the next n bits, most significant first.
func (r *bzip2Reader) readBits(n uint) int64 {
	for ; r.bitCount < n; r.bitCount += 8 {
		var next byte
		if r.err == nil {
			next, r.err = r.src.ReadByte()
			r.err = rejectEOF(r.err)
		}
		r.bitBuffer = r.bitBuffer<<8 | uint64(next)
	}
	r.bitCount -= n
	return int64(r.bitBuffer >> r.bitCount & (1<<n - 1))
}

// readBlock reads a block, or the end of a stream.
func (r *bzip2Reader) readBlock() {
	if r.maxBlockBytes == 0 {
		_, r.err = r.src.Peek(1)
		if r.err != nil {
			return
		}
		level := r.readBits(32) - ('B'<<24 | 'Z'<<16 | 'h'<<8 | '0')
		r.maxBlockBytes, r.streamChecksum = int(level)*100_000, 0
		r.checkCondition(1 <= level && level <= 9)
	}
	magic := r.readBits(48)
	checksum := uint32(r.readBits(32))
	if magic != bzip2BlockMagic {
		r.checkCondition(magic == bzip2EndMagic && checksum == r.streamChecksum)
		r.maxBlockBytes, r.bitCount = 0, 0
		return
	}
	isRandomized := r.readBits(1) == 1
	originIndex := int(r.readBits(24))
	r.readTransformedBlock()
	if !r.checkCondition(originIndex < len(r.block)) {
		return
	}
	r.invertTransform(originIndex, isRandomized)
	r.expandRuns()
	if r.checkCondition(computeBzip2CRC(r.raw) == checksum) {
		r.unread, r.streamChecksum = r.raw, bits.RotateLeft32(r.streamChecksum, 1)^checksum
	}
}

// huffmanTable is a canonical Huffman code: the number of codewords of each length, and their symbols in order.
type huffmanTable struct {
	counts  [bzip2MaxCodeBits + 1]int
	symbols []int
}

// readHuffmanTables reads the selectors and the Huffman tables for an alphabet of symbolCount
// symbols. It returns the table for each group of bzip2GroupSize symbols.
func (r *bzip2Reader) readHuffmanTables(symbolCount int) []*huffmanTable {
	codes := make([]*huffmanTable, r.readBits(3))
	for i := range codes {
		codes[i] = new(huffmanTable)
	}
	groups, moveToFrontList := make([]*huffmanTable, r.readBits(15)), slices.Clone(codes)
	for i := range groups {
		rank := 0
		for r.readBits(1) == 1 {
			rank++
		}
		if !r.checkCondition(rank < len(moveToFrontList)) {
			return nil
		}
		groups[i] = moveToFront(moveToFrontList, rank)
	}
	for _, code := range codes {
		var byLength [bzip2MaxCodeBits + 1][]int
		length := r.readBits(5)
		for symbol := range symbolCount {
			for r.readBits(1) == 1 {
				length += 1 - 2*r.readBits(1)
			}
			if !r.checkCondition(1 <= length && length <= bzip2MaxCodeBits) {
				return nil
			}
			byLength[length] = append(byLength[length], symbol)
			code.counts[length]++
		}
		code.symbols = slices.Concat(byLength[:]...)
	}
	return groups
}

func moveToFront[T any](list []T, rank int) T {
	item := list[rank]
	copy(list[1:], list[:rank])
	list[0] = item
	return item
}

func (r *bzip2Reader) readSymbol(code *huffmanTable) int {
	// rank is the index of the bits read so far among the codewords of that length.
	rank, shorterCount := 0, 0
	for _, count := range code.counts[1:] {
		if r.bitCount > 0 {
			r.bitCount--
			rank = rank<<1 | int(r.bitBuffer>>r.bitCount&1)
		} else {
			rank = rank<<1 | int(r.readBits(1))
		}
		if rank < count {
			return code.symbols[shorterCount+rank]
		}
		rank, shorterCount = rank-count, shorterCount+count
	}
	r.checkCondition(false)
	return 0
}

// readTransformedBlock reads the Burrows-Wheeler transform of a block.
func (r *bzip2Reader) readTransformedBlock() {
	var moveToFrontList []byte
	for row, rows := 0, r.readBits(16); row < 16; row++ {
		for column := 0; column < 16 && rows>>(15-row)&1 == 1; column++ {
			if r.readBits(1) == 1 {
				moveToFrontList = append(moveToFrontList, byte(row<<4|column))
			}
		}
	}
	groups := r.readHuffmanTables(len(moveToFrontList) + 2)
	r.block = r.block[:0]
	for n, weight := 0, 1; r.checkCondition(len(moveToFrontList) > 0 && n/bzip2GroupSize < len(groups) && len(r.block)+weight <= 2*r.maxBlockBytes+1); n++ {
		switch symbol := r.readSymbol(groups[n/bzip2GroupSize]); {
		case symbol < 2: // RUNA or RUNB: a digit of the run length of the previous byte
			for range weight << symbol {
				r.block = append(r.block, moveToFrontList[0])
			}
			weight *= 2
		case symbol <= len(moveToFrontList):
			r.block, weight = append(r.block, moveToFront(moveToFrontList, symbol-1)), 1
		default:
			r.checkCondition(len(r.block) <= r.maxBlockBytes)
			return
		}
	}
}

// invertTransform inverts the Burrows-Wheeler transform in place, starting at originIndex, and
// then reverses the randomization if isRandomized is true.
func (r *bzip2Reader) invertTransform(originIndex int, isRandomized bool) {
	var starts [257]int
	for _, c := range r.block {
		starts[int(c)+1]++
	}
	for c := range 256 {
		starts[c+1] += starts[c]
	}
	r.links = slices.Grow(r.links[:0], len(r.block))[:len(r.block)]
	for i, c := range r.block {
		r.links[starts[c]] = uint32(i)<<8 | uint32(c)
		starts[c]++
	}
	for i, link := 0, uint32(originIndex)<<8; i < len(r.block); i++ {
		link = r.links[link>>8]
		r.block[i] = byte(link)
	}
	for n, offset := 1, int(bzip2RandomGaps[0])-2; isRandomized && offset < len(r.block); n++ {
		r.block[offset] ^= 1
		offset += int(bzip2RandomGaps[n%len(bzip2RandomGaps)])
	}
}

// expandRuns decodes the run-length encoding, in which the byte after four equal bytes is a repeat count.
func (r *bzip2Reader) expandRuns() {
	r.raw = r.raw[:0]
	runLength, previousByte := 0, byte(0)
	for _, c := range r.block {
		if runLength == 4 {
			r.raw, runLength = append(r.raw, bytes.Repeat([]byte{previousByte}, int(c))...), 0
			continue
		}
		runLength++
		if c != previousByte {
			runLength = 1
		}
		r.raw, previousByte = append(r.raw, c), c
	}
}

// computeBzip2CRC returns the CRC-32 of raw with the bit order reversed, as bzip2 defines it.
func computeBzip2CRC(raw []byte) (checksum uint32) {
	reversed := make([]byte, min(len(raw), 32<<10))
	for chunk := range slices.Chunk(raw, 32<<10) {
		for i, c := range chunk {
			reversed[i] = bits.Reverse8(c)
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, reversed[:len(chunk)])
	}
	return bits.Reverse32(checksum)
}

// bzip2RandomGaps are the format's distances between the bytes that randomization flips.
var bzip2RandomGaps = [512]uint16{
	619, 720, 127, 481, 931, 816, 813, 233, 566, 247, 985, 724, 205, 454, 863, 491, 741, 242, 949, 214, 733, 859, 335, 708,
	621, 574, 73, 654, 730, 472, 419, 436, 278, 496, 867, 210, 399, 680, 480, 51, 878, 465, 811, 169, 869, 675, 611, 697,
	867, 561, 862, 687, 507, 283, 482, 129, 807, 591, 733, 623, 150, 238, 59, 379, 684, 877, 625, 169, 643, 105, 170, 607,
	520, 932, 727, 476, 693, 425, 174, 647, 73, 122, 335, 530, 442, 853, 695, 249, 445, 515, 909, 545, 703, 919, 874, 474,
	882, 500, 594, 612, 641, 801, 220, 162, 819, 984, 589, 513, 495, 799, 161, 604, 958, 533, 221, 400, 386, 867, 600, 782,
	382, 596, 414, 171, 516, 375, 682, 485, 911, 276, 98, 553, 163, 354, 666, 933, 424, 341, 533, 870, 227, 730, 475, 186,
	263, 647, 537, 686, 600, 224, 469, 68, 770, 919, 190, 373, 294, 822, 808, 206, 184, 943, 795, 384, 383, 461, 404, 758,
	839, 887, 715, 67, 618, 276, 204, 918, 873, 777, 604, 560, 951, 160, 578, 722, 79, 804, 96, 409, 713, 940, 652, 934,
	970, 447, 318, 353, 859, 672, 112, 785, 645, 863, 803, 350, 139, 93, 354, 99, 820, 908, 609, 772, 154, 274, 580, 184,
	79, 626, 630, 742, 653, 282, 762, 623, 680, 81, 927, 626, 789, 125, 411, 521, 938, 300, 821, 78, 343, 175, 128, 250,
	170, 774, 972, 275, 999, 639, 495, 78, 352, 126, 857, 956, 358, 619, 580, 124, 737, 594, 701, 612, 669, 112, 134, 694,
	363, 992, 809, 743, 168, 974, 944, 375, 748, 52, 600, 747, 642, 182, 862, 81, 344, 805, 988, 739, 511, 655, 814, 334,
	249, 515, 897, 955, 664, 981, 649, 113, 974, 459, 893, 228, 433, 837, 553, 268, 926, 240, 102, 654, 459, 51, 686, 754,
	806, 760, 493, 403, 415, 394, 687, 700, 946, 670, 656, 610, 738, 392, 760, 799, 887, 653, 978, 321, 576, 617, 626, 502,
	894, 679, 243, 440, 680, 879, 194, 572, 640, 724, 926, 56, 204, 700, 707, 151, 457, 449, 797, 195, 791, 558, 945, 679,
	297, 59, 87, 824, 713, 663, 412, 693, 342, 606, 134, 108, 571, 364, 631, 212, 174, 643, 304, 329, 343, 97, 430, 751,
	497, 314, 983, 374, 822, 928, 140, 206, 73, 263, 980, 736, 876, 478, 430, 305, 170, 514, 364, 692, 829, 82, 855, 953,
	676, 246, 369, 970, 294, 750, 807, 827, 150, 790, 288, 923, 804, 378, 215, 828, 592, 281, 565, 555, 710, 82, 896, 831,
	547, 261, 524, 462, 293, 465, 502, 56, 661, 821, 976, 991, 658, 869, 905, 758, 745, 193, 768, 550, 608, 933, 378, 286,
	215, 979, 792, 961, 61, 688, 793, 644, 986, 403, 106, 366, 905, 644, 372, 567, 466, 434, 645, 210, 389, 550, 919, 135,
	780, 773, 635, 389, 707, 100, 626, 958, 165, 504, 920, 176, 193, 713, 857, 265, 203, 50, 668, 108, 645, 990, 626, 197,
	510, 357, 358, 850, 858, 364, 936, 638,
}
