package fileformat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

// encodeRecordCompressedFile returns a SequenceFile with metadata and record compression, which
// only other programs write.
func encodeRecordCompressedFile(t testing.TB, codec Codec, lines []string) []byte {
	const marker = "0123456789abcdef"
	file := appendText(appendText([]byte(sequenceMagic), keyClass), textClass)
	file = append(appendText(append(file, 1, 0), codecs[codec].javaClasses[0]), "\x00\x00\x00\x01\x01k\x01v"+marker...)
	for _, line := range lines {
		var value bytes.Buffer
		must.Succeed(t, compressBytes(codecs[codec].compressors, &value, appendText(nil, line)))
		file = binary.BigEndian.AppendUint32(append(file, "\xff\xff\xff\xff"+marker...), uint32(keyBytes+value.Len()))
		file = append(binary.BigEndian.AppendUint64(append(file, 0, 0, 0, keyBytes), 1572725106789), value.Bytes()...)
	}
	return file
}

func TestReaderDecodesRecordCompressedSequenceFiles(t *testing.T) {
	lines := append(generateLogLines(5), "")
	for _, codec := range []Codec{Gzip, Deflate, Bzip2, Snappy, LZ4, Zstd, LZO} {
		assertBodies(t, encodeRecordCompressedFile(t, codec, lines), string(codec), lines)
	}
}

func TestBzip2DecodesRandomizedBlocks(t *testing.T) {
	file, err := os.ReadFile("testdata/randomised.bz2") // from Hadoop 3.5's BZip2Codec
	must.Succeed(t, err)
	assertBodies(t, file, "", slices.Repeat([]string{"GET /health 200"}, 20_000))
	file[len(file)/2] ^= 1
	if got, err := readAllBodies(file, ""); err == nil || got != nil {
		t.Errorf("got %d lines and error %v from a corrupt file, expected only an error", len(got), err)
	}
}

func TestReaderYieldsCompleteEventsOfTruncatedFile(t *testing.T) {
	lines := []string{"first line", "second line", "third", "fourth line"}
	for name, f := range listFormats() {
		if name == "text" || name == "headers" {
			continue
		}
		file, flushOffsets := encodeFile(t, f, newBatch(lines[:2]), newBatch(lines[2:]))
		for n := 1; n < len(file); n++ {
			got, err := readAllBodies(file[:n], name)
			if !slices.Equal(got, lines[:len(got)]) || n >= flushOffsets[1] && len(got) < 2 {
				t.Fatalf("%s truncated to %d bytes: got bodies %q", name, n, got)
			}
			before, _ := readAllBodies(file[:n-1], name)
			betweenRecords := f.SequenceValueClass != "" && f.Codec == "" && len(before) < len(got)
			if !errors.Is(err, io.ErrUnexpectedEOF) && !slices.Contains(flushOffsets, n) && !betweenRecords {
				t.Errorf("%s truncated to %d bytes, with flushes at %v: got %v, expected io.ErrUnexpectedEOF", name, n, flushOffsets, err)
			}
		}
	}
}

func TestReaderDoesNotMisdetectFormat(t *testing.T) {
	for _, line := range []string{`{"a":"b=c} d"}`, "SEQ 1", "Object", "x^2", "\x00\x00\x00\x00\x00\x00\x00\x00\x00hole"} {
		assertBodies(t, []byte(line+"\n{a=b} c"), "log.gz", []string{line, "{a=b} c"})
	}
	file, _ := encodeFile(t, Format{Codec: Snappy}, newBatch(generateLogLines(3)))
	if got, err := readAllBodies(file, "events.log"); err == nil || got != nil {
		t.Errorf("snappy without its extension: got %q and error %v, expected only an error", got, err)
	}
}

func TestRecordsContainUnmodifiedLines(t *testing.T) {
	const file = "{a=b} c\r\n\n{} d"
	var got []string
	for record, err := range ReadRecords(strings.NewReader(file), "") {
		must.Succeed(t, err)
		got = append(got, string(record.Line), string(record.Body))
	}
	if expected := []string{"{a=b} c\r\n", "c\r", "\n", "", "{} d", "d"}; !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestReaderTruncatesLongLineAndContinues(t *testing.T) {
	var got []string
	for body, err := range ReadBodies(strings.NewReader(strings.Repeat("x", maxLineBytes)+"\n"+strings.Repeat("y", maxLineBytes+readBufferBytes)+"\nz"), "") {
		got = append(got, fmt.Sprint(len(body), errors.Is(err, ErrLongLine)))
	}
	if expected := []string{"16777216 false", "16777216 true", "1 false"}; !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestReaderRejectsHugeLengthsWithoutAllocating(t *testing.T) {
	sequence, _ := encodeFile(t, Format{SequenceValueClass: Writable})
	container, _ := encodeFile(t, Format{Serializer: Serializer{Name: AvroEvent}})
	for name, file := range map[string]string{
		"a.snappy":      "\x7f\xff\xff\xff\x00\x00\x00\x05\xff\xff\xff\xff\x07",
		"a.lz4":         "\x7f\xff\xff\xff\x7f\xff\xff\xff",
		"a.lzo_deflate": "\x03\xff\xff\xff\x03\xff\xff\xff\x00",
		"lzop":          string(encodeLzopHeader()) + "\x03\xff\xff\xff\x00\x00\x00\x01x",
		"zstd":          "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x",
		"class":         sequenceMagic + "\x00\x8c\x7f\xff\xff\xff",
		"value":         string(sequence) + "\x7f\xff\xff\xff\x00\x00\x00\x00\x03\xff\xff\xff",
		"avro":          string(container) + "\x02\xfe\xff\xff\xff\x0f",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := readAllBodies([]byte(file), name)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || got != nil || used > 4<<20 {
			t.Errorf("%s: got %q, error %v and %d allocated bytes, expected only an error and at most 4 MiB", name, got, err, used)
		}
	}
}

func FuzzBodies(f *testing.F) {
	for name, format := range listFormats() {
		file, _ := encodeFile(f, format, newBatch(generateLogLines(2)), newBatch([]string{"", "x"}))
		f.Add(file, name)
	}
	f.Add(encodeRecordCompressedFile(f, Deflate, generateLogLines(2)), "")
	f.Fuzz(func(t *testing.T, file []byte, name string) {
		var failure error
		for body, err := range ReadBodies(bytes.NewReader(file), name) {
			if failure != nil || len(body) > maxBlockBytes {
				t.Fatalf("%d bytes after the error %v", len(body), failure)
			}
			if !errors.Is(err, ErrLongLine) {
				failure = err
			}
		}
	})
}
