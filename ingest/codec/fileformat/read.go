package fileformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
)

const (
	// maxBlockBytes bounds the memory that a reader allocates for one block or event.
	maxBlockBytes   = 64 << 20
	readBufferBytes = 256 << 10
)

// ReadBodies yields the event bodies of r, a file in any Format. A body is valid until the
// next iteration. name is used only to detect the codecs that have no magic bytes.
//
// Any error other than ErrLongLine ends the iteration. A truncated file yields its complete
// events, or those of its complete blocks, and then io.ErrUnexpectedEOF. Truncation of
// plain text is undetectable, since its last line needs no newline. Text is parsed as
// HEADER_AND_TEXT if its first line starts with printed headers.
func ReadBodies(r io.Reader, name string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		ReadRecords(r, name)(func(record Record, err error) bool { return yield(record.Body, err) })
	}
}

// Record is an event as stored in a file.
type Record struct {
	Body []byte
	// Line is the whole line of a text file, with headers and terminator, and nil in other formats.
	Line []byte
}

// ReadRecords is like ReadBodies, but also yields the unmodified line of each event.
func ReadRecords(r io.Reader, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := detectAndReadFile(bufio.NewReaderSize(r, readBufferBytes), name, yield); err != nil {
			yield(Record{}, err)
		}
	}
}

func detectAndReadFile(r *bufio.Reader, name string, yield func(Record, error) bool) error {
	head, err := r.Peek(len(lzopMagic))
	if len(head) == 0 || ignoreEOF(err) != nil {
		return ignoreEOF(err)
	}
	switch codec := detectCodec(head, name); {
	case matchesMagic(head, sequenceMagic):
		return readSequence(r, yield)
	case matchesMagic(head, avroMagic):
	case codec != "":
		decompressor := codecs[codec].newDecompressor()
		if err := decompressor.Reset(r); err != nil {
			return rejectEOF(err)
		}
		r = bufio.NewReaderSize(&stickyErrorReader{src: decompressor}, readBufferBytes)
		head, _ = r.Peek(len(avroMagic)) // the next read returns the same error
	case len(head) > 4 && head[0] == 0 && head[4] == 0 && len(bytes.Trim(head, "\x00")) > 0:
		return errors.New("the file has Hadoop's block framing, but its name does not end in .snappy, .lz4 or .lzo_deflate to identify the codec")
	}
	if matchesMagic(head, avroMagic) {
		return rejectEOF(readAvro(r, yield))
	}
	return readText(r, yield)
}

// matchesMagic reports whether head starts with magic, or is a non-empty prefix of it.
func matchesMagic(head []byte, magic string) bool {
	n := min(len(head), len(magic))
	return n > 0 && string(head[:n]) == magic[:n]
}

// detectCodec returns the codec whose magic bytes start head, or else the one that the
// extension of name selects, or "".
func detectCodec(head []byte, name string) (codecByExtension Codec) {
	name = strings.TrimSuffix(name, ".tmp") // Flume leaves this suffix after a crash
	for codec, spec := range codecs {
		for _, magic := range spec.magics {
			if matchesMagic(head, magic) {
				return codec
			}
		}
		if strings.HasSuffix(name, spec.extension) && (spec.magics == nil || codec == Deflate) {
			codecByExtension = codec
		}
	}
	return codecByExtension
}

// stickyErrorReader returns its first error from every later Read. A bufio.Reader returns it only once.
type stickyErrorReader struct {
	src io.Reader
	err error
}

func (r *stickyErrorReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.src.Read(p)
	}
	return n, r.err
}

// ignoreEOF maps io.EOF to nil, for a position at which the file may end.
func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// rejectEOF maps io.EOF to io.ErrUnexpectedEOF, for a position at which the file must not end.
func rejectEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func readUint32(src *bufio.Reader) (int64, error) {
	number, err := src.Peek(4)
	switch {
	case len(number) == 0:
		return 0, err
	case err != nil:
		return 0, rejectEOF(err)
	}
	_, err = src.Discard(4)
	return int64(binary.BigEndian.Uint32(number)), err
}

// readExactBytes replaces the content of dst with size bytes from src. dst grows as data
// arrives, so a corrupt size does not cause a large allocation.
func readExactBytes(dst *bytes.Buffer, src io.Reader, size int64) error {
	if size > maxBlockBytes {
		return fmt.Errorf("a block or an event declares %d bytes, and the limit is %d MiB: the file is corrupt, or has the wrong extension", size, maxBlockBytes>>20)
	}
	dst.Reset()
	for dst.Len() < int(size) {
		n := min(int(size)-dst.Len(), readBufferBytes)
		dst.Grow(n)
		chunk := dst.AvailableBuffer()[:n]
		if _, err := io.ReadFull(src, chunk); err != nil {
			return rejectEOF(err)
		}
		dst.Write(chunk)
	}
	return nil
}

func skipBytes(src *bufio.Reader, size int64) error {
	_, err := src.Discard(int(min(size, math.MaxInt32)))
	return rejectEOF(err)
}
