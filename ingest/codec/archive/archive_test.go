package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/position"
	"weir/internal/recordlog"
	"weir/internal/storage"
	"weir/internal/testutil/must"
)

func writeFile(t testing.TB, path string, content []byte) {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(t, os.WriteFile(path, content, 0o600))
}

// encodeFile returns the content of a file with batches, and of its sidecar.
func encodeFile(t testing.TB, format fileformat.Format, batches ...*ingest.Batch) (content, sidecarContent []byte) {
	var file bytes.Buffer
	sidecar := NewSidecarBuilder(format)
	w, err := format.NewWriter(io.MultiWriter(&file, sidecar))
	must.Succeed(t, err)
	for _, b := range batches {
		sidecar.AddBatch(b)
		must.Succeed(t, w.Write(b))
		must.Succeed(t, w.Flush())
	}
	must.Succeed(t, w.Close())
	return file.Bytes(), sidecar.Bytes()
}

// writeAndReadFile writes content to path, and its sidecar unless that is nil, and returns the result of Read.
func writeAndReadFile(t testing.TB, path string, content, sidecar []byte) (batches []*ingest.Batch, err error) {
	writeFile(t, path, content)
	if sidecar != nil {
		writeFile(t, GetSidecarPath(path), sidecar)
	}
	for b, readErr := range Read(storage.Local{}, File{path, int64(len(content)), sidecar != nil}) {
		if err != nil {
			t.Fatal("Read yielded again after the error", err)
		}
		err = readErr
		if err == nil {
			batches = append(batches, b)
		}
	}
	return batches, err
}

func newTextBatch(start int64, text string) *ingest.Batch {
	return &ingest.Batch{Stream: "o/1", Range: position.Range{Start: start, End: start + int64(len(text))}, Data: []byte(text)}
}

func formatEvents(batches ...*ingest.Batch) (events []string) {
	for _, b := range batches {
		for e := range b.All() {
			events = append(events, fmt.Sprintf("%s@%d %q", b.Stream, e.Offset, e.Body))
		}
	}
	return events
}

func TestListFindsFinishedFiles(t *testing.T) {
	root := t.TempDir()
	for name := range strings.FieldsSeq("a/1/x.gz a/1/.x.gz.weir a/1/y.tmp a/1/.z.tmp a/2/x a/2/.x.crc a/_SUCCESS a/_temporary/x a/.hidden/x b/[x] top") {
		writeFile(t, filepath.Join(root, name), []byte(name))
	}
	must.Succeed(t, os.Symlink("../top", filepath.Join(root, "b/link")))
	t.Chdir(root)
	for location, expected := range map[string]string{
		".":             "[{a/1/x.gz 8 true} {a/2/x 5 false} {b/[x] 5 false} {b/link 3 false} {top 3 false}] 2",
		"a/1/x.gz":      "[{a/1/x.gz 8 true}] 0",
		"a/1/y.tmp":     "[{a/1/y.tmp 9 false}] 0",
		"a/*/x*":        "[{a/1/x.gz 8 true} {a/2/x 5 false}] 0",
		"?/[2-9]/":      "[{a/2/x 5 false}] 0",
		"*/_temporary":  "[{a/_temporary/x 14 false}] 0",
		"b/[x]":         "[{b/[x] 5 false}] 0",
		root + "/a/1/*": "[{" + root + "/a/1/x.gz 8 true}] 2",
	} {
		files, inUse, err := List(storage.Local{}, location)
		if got := fmt.Sprint(files, inUse); got != expected || err != nil {
			t.Errorf("%s: got %s (%v), expected %s", location, got, err, expected)
		}
	}
	for _, location := range []string{"c", "a/*/q", "c/*", "/*weir has no such directory*"} {
		if _, _, err := List(storage.Local{}, location); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, expected fs.ErrNotExist", location, err)
		}
	}
}

func TestReadDerivesStreamFromContentAndNumber(t *testing.T) {
	root := t.TempDir()
	readEvents := func(name, content string) string {
		batches, err := writeAndReadFile(t, filepath.Join(root, name), []byte(content), nil)
		must.Succeed(t, err)
		return fmt.Sprint(formatEvents(batches...))
	}
	first := readEvents("a/events.1572725106790", "x\ny\n")
	if moved := readEvents("b/old.1572725106790_copy_1", "x\ny\n"); moved != first {
		t.Errorf("got %s after a move, expected %s", moved, first)
	}
	stream, _, _ := strings.Cut(first, "@")
	for _, otherEvents := range []string{readEvents("a/events.1572725106791", "x\ny\n"), readEvents("c/events.1572725106790", "x\nz\n")} {
		if strings.HasPrefix(otherEvents, stream+"@") {
			t.Errorf("%s and %s share a stream", first, otherEvents)
		}
	}
}

func TestReadYieldsBoundedContiguousBatches(t *testing.T) {
	chunk := strings.Repeat(strings.Repeat("x", 99)+"\n", 1000)
	var chunks []*ingest.Batch
	for i := range 100 {
		chunks = append(chunks, newTextBatch(int64(i*len(chunk)), chunk))
		chunks[i].FirstLine = int64(1000*i + 1)
	}
	content, sidecar := encodeFile(t, fileformat.Format{Codec: fileformat.Snappy}, chunks...)
	if len(sidecar) > 3000 {
		t.Errorf("got a sidecar of %d bytes, expected at most 3000", len(sidecar))
	}
	for _, sidecar := range [][]byte{nil, sidecar} {
		path := filepath.Join(t.TempDir(), "f.snappy")
		batches, err := writeAndReadFile(t, path, content, sidecar)
		must.Succeed(t, err)
		var end int64
		for _, b := range batches {
			if b.Size() > ingest.MaxBatchBytes || b.Range.Start != end || b.FirstLine != end/100+1 || b.Range.End != end+int64(100*b.Len()) {
				t.Errorf("after offset %d got a batch of %d bytes with range %v and first line %d", end, b.Size(), b.Range, b.FirstLine)
			}
			end = b.Range.End
		}
		if end != int64(100*len(chunk)) || len(batches) > 5 {
			t.Errorf("got %d batches that end at offset %d, expected at most 5 that cover the file", len(batches), end)
		}
		for _, err := range Read(storage.Local{}, File{Path: path, HasSidecar: sidecar != nil}) {
			must.Succeed(t, err)
			break // a further yield would panic
		}
	}
}

func TestReadYieldsCompleteEventsOfTruncatedFile(t *testing.T) {
	batches := []*ingest.Batch{
		newTextBatch(100, "{} one\r\ntwo\n\nthree\n"),
		{Stream: "o/2", Range: position.Range{End: 9}, Events: []ingest.Event{{Offset: 2, Body: []byte("four")}, {Offset: 5, Body: []byte("five\nsix")}}},
	}
	expected := formatEvents(batches...)
	for _, format := range []fileformat.Format{{}, {Codec: fileformat.Gzip}, {Codec: fileformat.LZ4}, {SequenceValueClass: fileformat.Text}} {
		content, sidecar := encodeFile(t, format, batches...)
		path := filepath.Join(t.TempDir(), "f")
		for size := range len(content) + 1 {
			got, err := writeAndReadFile(t, path, content[:size], sidecar)
			events, covered := formatEvents(got...), ingest.DeliveredRanges{}
			if !slices.Equal(events, expected[:len(events)]) || errors.Is(err, io.ErrUnexpectedEOF) != (size < len(content)) {
				t.Fatalf("%v truncated to %d bytes: got events %v and error %v", format, size, events, err)
			}
			if lineCount := bytes.Count(content[:size], []byte("\n")); format == (fileformat.Format{}) && len(events) != min(lineCount, 5)+lineCount/7 {
				t.Errorf("%q: got events %v, expected one per complete event", content[:size], events)
			}
			// The batches' ranges must not cover events that were not read.
			for _, b := range got {
				covered.Add(b)
			}
			if uncovered := formatEvents(append(covered.SliceMissing(batches[0]), covered.SliceMissing(batches[1])...)...); !slices.Equal(uncovered, expected[len(events):]) {
				t.Fatalf("%v truncated to %d bytes: got events %v, with %v uncovered", format, size, events, uncovered)
			}
		}
	}
}

func TestReadReportsTruncationWithoutSidecar(t *testing.T) {
	content, _ := encodeFile(t, fileformat.Format{Codec: fileformat.Gzip}, newTextBatch(0, "a\nb\n"), newTextBatch(4, "c\n"))
	batches, err := writeAndReadFile(t, filepath.Join(t.TempDir(), "f.gz"), content[:len(content)-15], nil)
	if len(formatEvents(batches...)) != 2 || err == nil || !strings.Contains(err.Error(), "f.gz: the file is truncated") {
		t.Errorf("got events %v and error %v, expected 2 events and a truncation error", formatEvents(batches...), err)
	}
}

func TestReadDetectsInvalidSidecar(t *testing.T) {
	_, sidecar := encodeFile(t, fileformat.Format{}, newTextBatch(0, "a\nb\n"), newTextBatch(4, "c\nd\n"))
	var futureVersionFrame bytes.Buffer
	_, err := recordlog.WriteFrame(&futureVersionFrame, []byte(`{"version":2}`))
	must.Succeed(t, err)
	for _, c := range []struct {
		content       string
		sidecar       []byte
		eventCount    int
		expectedError string
	}{
		{"x\n", sidecar, 0, "does not match"},
		{"a\nx\nc\nd\n", sidecar, 0, "does not match"},
		{"a\nb\nc\nx\n", sidecar, 2, "does not match"},
		{"a\nb\nc d\n", sidecar, 2, "does not match"},
		{"a\nb\nc\nd\ne\n", sidecar, 4, "does not match"},
		{"a\nb\nc\nd\n", sidecar[:len(sidecar)-1], 0, "is corrupt"},
		{"a\nb\nc\nd\n", []byte{}, 0, "is corrupt"},
		{"a\nb\nc\nd\n", encodeEnvelope(futureVersionFrame.Bytes()), 0, "is from a later version"},
	} {
		batches, err := writeAndReadFile(t, filepath.Join(t.TempDir(), "f"), []byte(c.content), c.sidecar)
		if len(formatEvents(batches...)) != c.eventCount || err == nil || !strings.Contains(err.Error(), ".f.weir "+c.expectedError) {
			t.Errorf("%q: got events %v and error %v, expected %d events and %q", c.content, formatEvents(batches...), err, c.eventCount, c.expectedError)
		}
	}
}

func FuzzSidecar(f *testing.F) {
	content, sidecar := encodeFile(f, fileformat.Format{}, newTextBatch(0, "a\nb\r\n"), newTextBatch(9, "c\n"))
	f.Add(sidecar[recordlog.ComputeFrameSize(0):])
	path := filepath.Join(f.TempDir(), "f")
	f.Fuzz(func(t *testing.T, payload []byte) {
		var sidecar bytes.Buffer
		_, err := recordlog.WriteFrame(&sidecar, payload)
		must.Succeed(t, err)
		batches, _ := writeAndReadFile(t, path, content, sidecar.Bytes())
		for _, b := range batches {
			buffers, _ := ingest.Encode(b)
			_, err := new(ingest.Batch).Decode(bytes.Join(buffers, nil)) // Decode validates the offsets
			must.Succeed(t, err)
		}
	})
}
