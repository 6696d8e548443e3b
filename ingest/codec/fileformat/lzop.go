package fileformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/anchore/go-lzo"
)

const (
	lzopMagic   = "\x89LZO\x00\r\n\x1a\n"
	lzopTrailer = "\x00\x00\x00\x00"
)

// The flags of an lzop header.
const (
	flagAdlerUncompressed = 0x1
	flagAdlerCompressed   = 0x2
	flagExtraField        = 0x40
	flagCRCUncompressed   = 0x100
	flagCRCCompressed     = 0x200
	flagFilter            = 0x800
	flagHeaderCRC         = 0x1000
)

// lzopFields follow the magic in lzop 0.94 and later. The file name and a checksum follow them.
type lzopFields struct {
	Version, LibraryVersion, MinVersion uint16
	Method, Level                       uint8
	Flags, Mode, Time, TimeHigh         uint32
	NameLength                          uint8
}

// encodeLzopHeader returns the header that hadoop-lzo writes, which disables block checksums.
func encodeLzopHeader() []byte {
	header, _ := binary.Append([]byte(lzopMagic), binary.BigEndian, lzopFields{ // its size is fixed, so this cannot fail
		Version: 0x1010, LibraryVersion: 0x20a0, MinVersion: 0x0940, Method: 1, Level: 5, Mode: 0o100644, Time: uint32(time.Now().Unix()),
	})
	return binary.BigEndian.AppendUint32(header, adler32.Checksum(header[len(lzopMagic):]))
}

// lzopReader reads concatenated lzop files.
type lzopReader struct {
	src             bufio.Reader
	flags           uint32
	inFile          bool
	compressedBlock bytes.Buffer
	raw, unread     []byte
}

func (r *lzopReader) Reset(src io.Reader) error {
	r.src.Reset(src)
	r.unread, r.inFile = nil, false
	return nil
}

func (r *lzopReader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 && err == nil {
		if r.inFile {
			err = rejectEOF(r.readBlock())
		} else {
			err = r.readHeader()
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}

func (r *lzopReader) readHeader() error {
	var magic [len(lzopMagic)]byte
	if _, err := io.ReadFull(&r.src, magic[:]); err != nil {
		return err
	}
	var fields lzopFields
	var header bytes.Buffer
	headerReader := io.TeeReader(&r.src, &header)
	if err := binary.Read(headerReader, binary.BigEndian, &fields); err != nil {
		return rejectEOF(err)
	}
	if string(magic[:]) != lzopMagic || fields.Version < 0x0940 || fields.Method < 1 || fields.Method > 3 || fields.Flags&(flagExtraField|flagFilter) != 0 {
		return errors.New("the lzop header is corrupt, or specifies a method other than unfiltered LZO1X")
	}
	if _, err := io.CopyN(io.Discard, headerReader, int64(fields.NameLength)); err != nil {
		return rejectEOF(err)
	}
	computeChecksum := adler32.Checksum
	if fields.Flags&flagHeaderCRC != 0 {
		computeChecksum = crc32.ChecksumIEEE
	}
	if expectedChecksum, err := readUint32(&r.src); err != nil {
		return rejectEOF(err)
	} else if uint32(expectedChecksum) != computeChecksum(header.Bytes()) {
		return errors.New("the lzop header has a checksum mismatch")
	}
	r.flags, r.inFile = fields.Flags, true
	return nil
}

func (r *lzopReader) readBlock() error {
	size, err := readUint32(&r.src)
	r.inFile = size > 0
	if !r.inFile {
		return err
	}
	compressedSize, err := readUint32(&r.src)
	if err != nil {
		return err
	}
	if size > min(maxBlockBytes, compressedSize*maxCompressionRatio) || compressedSize > size {
		return errCorruptBlock
	}
	checksums, err := r.readChecksums(compressedSize < size)
	if err != nil {
		return err
	}
	if err := readExactBytes(&r.compressedBlock, &r.src, compressedSize); err != nil {
		return err
	}
	raw := r.compressedBlock.Bytes()
	if compressedSize < size {
		r.raw = slices.Grow(r.raw[:0], int(size))[:size]
		if n, err := lzo.Decompress(raw, r.raw); err != nil || n != len(r.raw) {
			return errCorruptBlock
		}
		raw = r.raw
	}
	if r.flags&flagAdlerUncompressed != 0 && uint32(checksums[0]) != adler32.Checksum(raw) || r.flags&flagCRCUncompressed != 0 && uint32(checksums[1]) != crc32.ChecksumIEEE(raw) {
		return errCorruptBlock
	}
	r.unread = raw
	return nil
}

// readChecksums reads the block checksums that the header flags enable. The last two, of the
// compressed data, are redundant: lzop writes them only together with the first two.
func (r *lzopReader) readChecksums(isCompressed bool) (checksums [4]int64, err error) {
	for i, flag := range [...]uint32{flagAdlerUncompressed, flagCRCUncompressed, flagAdlerCompressed, flagCRCCompressed} {
		if err == nil && r.flags&flag != 0 && (i < 2 || isCompressed) {
			checksums[i], err = readUint32(&r.src)
		}
	}
	return checksums, err
}
