package fileformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

const (
	// Even if compression expands them, chunks of these sizes fit the buffers of Hadoop's
	// readers: 256 KiB, or 64 KiB for LZO.
	chunkBytes    = 192 << 10
	lzoChunkBytes = 60 << 10
	// maxCompressionRatio is above any compression ratio that snappy, LZ4 or LZO can reach.
	maxCompressionRatio = 256
)

var errCorruptBlock = errors.New("a compressed block is corrupt")

// blockWriter writes the block framing of Hadoop and lzop: the uncompressed length, the
// compressed length and the compressed bytes.
type blockWriter struct {
	// compressBlock returns raw compressed. dst is large enough for the result.
	compressBlock func(dst, raw []byte) []byte
	maxChunkBytes int
	dst           io.Writer
	raw, frame    []byte
}

func (w *blockWriter) Reset(dst io.Writer) { w.dst, w.raw = dst, w.raw[:0] }

func (w *blockWriter) Write(p []byte) (int, error) {
	for writtenBytes := 0; writtenBytes < len(p); {
		n := min(len(p)-writtenBytes, w.maxChunkBytes-len(w.raw))
		w.raw = append(w.raw, p[writtenBytes:writtenBytes+n]...)
		if len(w.raw) == w.maxChunkBytes {
			if err := w.Close(); err != nil {
				return writtenBytes, err
			}
		}
		writtenBytes += n
	}
	return len(p), nil
}

// Close compresses and writes the buffered block.
func (w *blockWriter) Close() error {
	if len(w.raw) == 0 {
		return nil
	}
	w.frame = slices.Grow(w.frame[:0], len(w.raw)+len(w.raw)/4+128)[:8]
	compressedData := w.compressBlock(w.frame[8:cap(w.frame)], w.raw)
	binary.BigEndian.PutUint32(w.frame, uint32(len(w.raw)))
	binary.BigEndian.PutUint32(w.frame[4:], uint32(len(compressedData)))
	w.raw = w.raw[:0]
	_, err := w.dst.Write(append(w.frame, compressedData...))
	return err
}

func compressSnappy(dst, raw []byte) []byte { return s2.EncodeSnappy(dst, raw) }

func decompressSnappy(compressedData, dst []byte) (int, error) {
	if n, err := snappy.DecodedLen(compressedData); err != nil || n > len(dst) {
		return 0, errCorruptBlock
	}
	raw, err := snappy.Decode(dst, compressedData)
	return len(raw), err
}

type lz4Compressor struct{ lz4.Compressor }

func (c *lz4Compressor) compressChunk(dst, raw []byte) []byte {
	n, _ := c.CompressBlock(raw, dst) // fails only if dst is too small
	return dst[:n]
}

// blockReader reads Hadoop's framing, in which one uncompressed length may cover several chunks.
type blockReader struct {
	decompressChunk func(compressedData, dst []byte) (int, error)
	src             bufio.Reader
	compressedChunk bytes.Buffer
	raw, unread     []byte
	remainingBytes  int64 // of the block's uncompressed length
}

func (r *blockReader) Reset(src io.Reader) error {
	r.src.Reset(src)
	r.unread, r.remainingBytes = nil, 0
	return nil
}

func (r *blockReader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 && err == nil {
		if r.remainingBytes == 0 {
			r.remainingBytes, err = readUint32(&r.src)
		} else {
			err = rejectEOF(r.readChunk())
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}

func (r *blockReader) readChunk() error {
	size, err := readUint32(&r.src)
	if err != nil {
		return err
	}
	if err := readExactBytes(&r.compressedChunk, &r.src, size); err != nil {
		return err
	}
	capacity := int(min(r.remainingBytes, size*maxCompressionRatio, maxBlockBytes))
	r.raw = slices.Grow(r.raw[:0], capacity)
	n, err := r.decompressChunk(r.compressedChunk.Bytes(), r.raw[:capacity:capacity])
	if err != nil || n == 0 {
		return errCorruptBlock
	}
	r.unread, r.remainingBytes = r.raw[:n], r.remainingBytes-int64(n)
	return nil
}
