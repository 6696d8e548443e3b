package logfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"

	"weir/ingest/logfile/ledger"
	"weir/internal/testutil/must"
)

func compressGzip(text string) []byte {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	w.Name = "access.log"
	_, _ = io.WriteString(w, text) // writing to a buffer cannot fail
	w.Close()
	return archive.Bytes()
}

func compressXZ(text string) []byte {
	var archive bytes.Buffer
	w := must.Get(xz.WriterConfig{DictCap: 4096}.NewWriter(&archive))
	_, _ = io.WriteString(w, text) // writing to a buffer cannot fail
	w.Close()
	return archive.Bytes()
}

// createArchiveMembers returns two members per archive format: requests 1 and 2, and request 3.
func createArchiveMembers(t *testing.T) map[string][2][]byte {
	t.Helper()
	encoder, err := zstd.NewWriter(nil)
	must.Succeed(t, err)
	// Go has no bzip2 writer; these are the output of bzip2.
	first, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWZ1BzqYAAAZZgAAQQAAwAAIAPgAgACEpMGp6EAMKr5YhiEeGM4XckU4UJCdQc6mA")
	must.Succeed(t, err)
	second, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWW9hQ+4AAANZgAAQQAAIAAIAPgAgADEGTEEAyepfYxug8XckU4UJBvYUPuA=")
	must.Succeed(t, err)
	return map[string][2][]byte{
		"gzip":         {compressGzip(formatLines(1, 2)), compressGzip(formatLines(3, 3))},
		"bzip2":        {first, second},
		"xz":           {compressXZ(formatLines(1, 2)), compressXZ(formatLines(3, 3))},
		"gzip in gzip": {compressGzip(string(compressGzip(formatLines(1, 2)))), compressGzip(string(compressGzip(formatLines(3, 3))))},
		"zstd":         {encoder.EncodeAll([]byte(formatLines(1, 2)), nil), encoder.EncodeAll([]byte(formatLines(3, 3)), nil)},
	}
}

func encodeUTF16(t *testing.T, order unicode.Endianness, text string) []byte {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	must.Succeed(t, err)
	return encoded
}

func TestReaderResolvesEveryEncodingToOneStream(t *testing.T) {
	content := formatLines(1, 3)
	encodings := map[string][]byte{
		"UTF-16LE": encodeUTF16(t, unicode.LittleEndian, content), "UTF-16BE": encodeUTF16(t, unicode.BigEndian, content),
		"gzip of UTF-16":       compressGzip(string(encodeUTF16(t, unicode.LittleEndian, content))),
		"gzip split in a line": slices.Concat(compressGzip(content[:4]), compressGzip(""), compressGzip(content[4:])),
	}
	for format, members := range createArchiveMembers(t) {
		encodings[format] = slices.Concat(members[:]...)
	}
	encodings["pzstd"] = append([]byte("\x50\x2a\x4d\x18\x04\x00\x00\x00skip"), encodings["zstd"]...)
	l := ledger.NewInMemory()
	plain := newTestLog(t, l, content)
	plain.expectText(false, content)
	expected, _ := plain.Position()
	for name, encoded := range encodings {
		t.Run(name, func(t *testing.T) {
			log := newTestLog(t, l, string(encoded))
			log.expectText(false, content)
			if stream, length := log.Position(); stream != expected || length != int64(len(content)) {
				t.Errorf("got %d bytes of %s, expected %s", length, stream, expected)
			}
		})
	}
}

func TestReaderReadsAppendedArchiveMembers(t *testing.T) {
	for format, members := range createArchiveMembers(t) {
		t.Run(format, func(t *testing.T) {
			log := newTestLog(t, ledger.NewInMemory(), string(members[0]))
			log.expectText(false, formatLines(1, 2))
			log.appendText(string(members[1]))
			log.expectText(false, formatLines(3, 3))
		})
	}
}

func TestReaderReturnsUnterminatedLastLineOfArchive(t *testing.T) {
	newTestLog(t, ledger.NewInMemory(), string(compressGzip("first\nlast"))).expectText(false, "first\nlast")
}

func TestReaderReturnsOnlyCompleteLinesOfTruncatedArchive(t *testing.T) {
	archives := createArchiveMembers(t)
	archives["long gzip"] = [2][]byte{compressGzip(formatLines(1, 200)), compressGzip(formatLines(201, 202))}
	for format, members := range archives {
		t.Run(format, func(t *testing.T) {
			archive := string(slices.Concat(members[:]...))
			log := newTestLog(t, ledger.NewInMemory(), archive)
			content, _ := log.readAll(true)
			for length := 1; length < len(archive); length++ {
				log.replaceContent(archive[:length])
				log.Rollback()
				text, err := log.readAll(true)
				if !strings.HasPrefix(content, text) || text != "" && !strings.HasSuffix(text, "\n") {
					t.Fatalf("truncated at %d: read %q, which is not complete lines", length, text)
				}
				if _, corrupt := errors.AsType[*CorruptArchiveError](err); corrupt == (length == len(members[0])) {
					t.Errorf("truncated at %d of %d+%d: %v", length, len(members[0]), len(members[1]), err)
				}
			}
		})
	}
}

func TestReaderResumesPartiallyWrittenEncodedFile(t *testing.T) {
	content := formatLines(1, 3)
	files := map[string][]byte{"UTF-16": encodeUTF16(t, unicode.LittleEndian, content)}
	for format, members := range createArchiveMembers(t) {
		files[format] = slices.Concat(members[:]...)
	}
	for format, file := range files {
		for length := range file {
			log := newTestLog(t, ledger.NewInMemory(), string(file[:length]))
			text, _ := log.readAll(false)
			log.appendText(string(file[length:]))
			if log.NeedsRewind() {
				log.Rollback()
				text = ""
			}
			if remainder, err := log.readAll(false); text+remainder != content || !errors.Is(err, io.EOF) {
				t.Fatalf("%s found with %d bytes: read %q and %q, %v", format, length, text, remainder, err)
			}
		}
	}
}

func TestReaderReportsChecksumMismatchAsCorruption(t *testing.T) {
	archive := compressGzip(formatLines(1, 3))
	archive[len(archive)-8]++
	text, err := newTestLog(t, ledger.NewInMemory(), string(archive)).readAll(true)
	if text != formatLines(1, 3) || !strings.Contains(err.Error(), "the archive is corrupt") {
		t.Fatalf("read %q, %v", text, err)
	}
}

func TestReaderReportsExtractCommandForUnsupportedArchive(t *testing.T) {
	_, err := newTestLog(t, ledger.NewInMemory(), "\x04\x22\x4d\x18\n").readAll(true)
	if unsupported, _ := errors.AsType[UnsupportedArchiveError](err); unsupported.ExtractCommand != "lz4 -dc" {
		t.Fatal(err)
	}
}
