package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// magicBytes is the number of bytes that identify a compression format.
const magicBytes = 4

// A decompressor returns a reader of the decompressed content of its argument.
type decompressor func(io.Reader) (io.Reader, error)

// decompressors maps the magic number of each supported compression format to its decompressor.
var decompressors = map[string]decompressor{
	"\x1f\x8b":         func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"BZh":              newBzip2Reader,
	"\xfd7zX":          newXZReader,
	"\x28\xb5\x2f\xfd": newZstdReader,
	"\x50\x2a\x4d\x18": newZstdReader, // a skippable frame, with which pzstd output starts
}

// findDecompressor returns the decompressor of the content that starts with magic, or nil.
// magic may be truncated within the magic number.
func findDecompressor(magic []byte) decompressor {
	for prefix, decompress := range decompressors {
		if strings.HasPrefix(string(magic), prefix) || strings.HasPrefix(prefix, string(magic)) {
			return decompress
		}
	}
	return nil
}

// isPlainText reports whether magic, the first bytes of some content, is plain text even if it
// matches all or part of a magic number.
func isPlainText(magic []byte) bool {
	if blockSize, ok := strings.CutPrefix(string(magic), "BZh"); ok {
		return blockSize == "" || blockSize[0] < '1' || blockSize[0] > '9'
	}
	return len(magic) < magicBytes && !strings.HasPrefix(string(magic), "\x1f\x8b")
}

func newBzip2Reader(r io.Reader) (io.Reader, error) {
	return completeBlockReader{bzip2.NewReader(r)}, nil
}

// completeBlockReader discards the bytes that bzip2 returns together with an error, since it
// decodes them from an incomplete block and they are invalid.
type completeBlockReader struct{ io.Reader }

func (r completeBlockReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		n = 0
	}
	return n, err
}

// newXZReader returns a decoder that refuses a dictionary of over 128 MiB, twice that of xz -9.
func newXZReader(r io.Reader) (io.Reader, error) {
	return xz.NewReader(bufio.NewReader(&xzFooterChecker{source: r}))
}

// xzFooterChecker turns the end of source into io.ErrUnexpectedEOF unless it follows a stream
// footer. The decoder itself accepts a file that is truncated between two blocks.
type xzFooterChecker struct {
	source    io.Reader
	lastBytes []byte // the last two that are not padding
}

func (r *xzFooterChecker) Read(p []byte) (int, error) {
	const footerMagic = "YZ"
	n, err := r.source.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	r.lastBytes = append(r.lastBytes, data[max(len(data)-len(footerMagic), 0):]...)
	r.lastBytes = r.lastBytes[max(len(r.lastBytes)-len(footerMagic), 0):]
	if errors.Is(err, io.EOF) && string(r.lastBytes) != footerMagic {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// newZstdReader returns a decoder with concurrency 1, which starts no goroutine and needs no Close.
func newZstdReader(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
}

// stickyErrorReader repeats the first error of reader, which bufio.Reader.Peek would otherwise consume.
type stickyErrorReader struct {
	reader io.Reader
	err    error
}

func (r *stickyErrorReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.reader.Read(p)
	}
	return n, r.err
}

// CorruptArchiveError means that compressed content or an archive is truncated, or corrupt
// from some offset on.
type CorruptArchiveError struct{ Err error }

func (e *CorruptArchiveError) Error() string {
	if errors.Is(e.Err, io.ErrUnexpectedEOF) {
		return "the archive is cut off"
	}
	return "the archive is corrupt (" + e.Err.Error() + ")"
}

func (e *CorruptArchiveError) Unwrap() error { return e.Err }

// extractCommands maps the magic number of each unsupported format to the command that extracts it.
var extractCommands = map[string]string{"\x04\x22\x4d\x18": "lz4 -dc", "7z\xbc\xaf": "7z x", "Rar!": "unrar x"}

// UnsupportedArchiveError reports an archive that weir cannot read.
type UnsupportedArchiveError struct {
	Reason string
	// ExtractCommand is the program that can read the archive.
	ExtractCommand string
}

func (e UnsupportedArchiveError) Error() string {
	return e.Reason + ": unpack it with " + e.ExtractCommand
}
