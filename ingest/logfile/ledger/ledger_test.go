package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/internal/recordlog"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

func openLedger(t testing.TB, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	must.Succeed(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// formatSimilarFile returns content that differs between values of n only in its second line.
func formatSimilarFile(n int) string { return formatLines(0, 0) + formatLines(n, n) }

// shipContent ships content as one batch, and returns the text that was emitted.
func shipContent(t *testing.T, c *Cursor, content string) (emitted string) {
	t.Helper()
	b := &ingest.Batch{Stream: identifyStream(t, c.Ledger, content, 1000), Range: position.Range{End: int64(len(content))}, Data: []byte(content)}
	must.Succeed(t, c.ShipBatch(t.Context(), b, func(_ context.Context, batches ...*ingest.Batch) error {
		emitted = string(batches[0].Data)
		return nil
	}))
	return emitted
}

func expectShipped(t *testing.T, c *Cursor, content, expected string) {
	t.Helper()
	if got := shipContent(t, c, content); got != expected {
		t.Fatalf("got %q, expected %q", got, expected)
	}
}

func TestCursorEmitsOnlyNewLines(t *testing.T) {
	dir := t.TempDir()
	c := &Cursor{Ledger: openLedger(t, dir), Name: "a"}
	expectShipped(t, c, formatLines(1, 3), formatLines(1, 3))
	expectShipped(t, c, formatLines(1, 2), "")
	expectShipped(t, c, formatLines(1, 5), formatLines(4, 5))
	must.Succeed(t, c.Ledger.Close())
	l := openLedger(t, dir)
	expectShipped(t, &Cursor{Ledger: l, Name: "a"}, formatLines(1, 6), formatLines(6, 6))
	expectShipped(t, &Cursor{Ledger: l, Name: "b"}, formatLines(1, 6), formatLines(1, 6))
}

func TestCursorKeepsOffsetWhenEmitFails(t *testing.T) {
	c := &Cursor{Ledger: NewInMemory()}
	b := &ingest.Batch{Stream: identifyStream(t, c.Ledger, "a\n", 1), Range: position.Range{End: 2}, Data: []byte("a\n")}
	if err := c.ShipBatch(t.Context(), b, func(context.Context, ...*ingest.Batch) error { return context.Canceled }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	expectShipped(t, c, "a\n", "a\n")
}

func TestCursorRewindsToFirstUncommittedOffset(t *testing.T) {
	c := &Cursor{Ledger: NewInMemory()}
	files := []string{formatLines(1, 4), formatLines(11, 14), formatLines(21, 24)}
	var ids []position.Stream
	for _, content := range files {
		shipContent(t, c, content)
		ids = append(ids, identifyStream(t, c.Ledger, content, 9))
	}
	lineBytes := int64(len(formatLines(1, 1)))
	c.RewindTo(map[position.Stream]position.Ranges{ids[0]: {{End: 9 * lineBytes}}, ids[1]: {{End: lineBytes}, {Start: 3 * lineBytes, End: 4 * lineBytes}}})
	for i, expected := range []string{"", formatLines(12, 14), files[2]} {
		expectShipped(t, c, files[i], expected)
		expectShipped(t, c, files[i], "")
	}
}

func TestCursorSyncsLedgerBeforeEmit(t *testing.T) {
	simulator := powercut.New(t)
	for _, failedSync := range []bool{false, true} {
		dir, injectFailure := t.TempDir(), false
		var operations []string
		disk := simulator.Watch(t, dir, func(op durable.Op, path string, _ func(powercut.Crash) powercut.Image) error {
			operations = append(operations, fmt.Sprint(op, " ", path))
			if injectFailure && op == durable.OpSync {
				return syscall.EIO
			}
			return nil
		})
		l := openLedger(t, dir)
		identifyStream(t, l, formatSimilarFile(1), 9)
		expected := identifyStream(t, l, formatSimilarFile(2), 9)
		injectFailure, operations = failedSync, nil
		if failedSync {
			must.FailWith(t, l.Sync(), syscall.EIO.Error())
		}
		injectFailure = false
		var image powercut.Image
		must.Succeed(t, (&Cursor{Ledger: l}).ShipBatch(t.Context(), &ingest.Batch{Stream: expected, Range: position.Range{End: 1}}, func(context.Context, ...*ingest.Batch) error {
			image = disk.CaptureImage(powercut.PowerCut)
			return nil
		}))
		if got := identifyStream(t, openLedger(t, image.Restore(t)), formatSimilarFile(2), 9); got != expected {
			t.Errorf("got stream %s after a power failure, expected %s", got, expected)
		}
		// A second sync of the same pages would succeed without writing them.
		if slices.Contains(operations, "rename journal") != failedSync {
			t.Errorf("with failed sync %v: %q", failedSync, operations)
		}
	}
}

func TestLedgersSharingDirectoryAssignSameStreamIDs(t *testing.T) {
	const fileCount = 30
	dir := t.TempDir()
	var ids [3][fileCount]position.Stream
	var group sync.WaitGroup
	for i := range ids {
		l := openLedger(t, dir)
		group.Go(func() {
			for k := range fileCount {
				n := (k*7 + i*10) % fileCount
				id, err := l.NewMatcher().Advance([]byte("head"), []byte(formatSimilarFile(n+1)))
				if err == nil && k%10 == 9 { // periodically replace the file that the other ledgers have open
					err = l.withLatestState(l.journal.file.Rewrite)
				}
				if err != nil {
					t.Error(err)
				}
				ids[i][n] = id
			}
		})
	}
	group.Wait()
	if ids[0] != ids[1] || ids[0] != ids[2] || len(slices.Compact(slices.Sorted(slices.Values(ids[0][:])))) != fileCount {
		t.Fatal(ids)
	}
}

func TestJournalCompactionBoundsFileSize(t *testing.T) {
	dir := t.TempDir()
	l := openLedger(t, dir)
	c := &Cursor{Ledger: l}
	expectShipped(t, c, formatSimilarFile(1), formatSimilarFile(1))
	must.Succeed(t, l.RecordFinishedFile("signature", "stream", 7))
	matcher := l.NewMatcher()
	for range compactionSlackRecords + 100 {
		_, err := matcher.Advance([]byte("x"), []byte("x\n"))
		must.Succeed(t, err)
	}
	must.Succeed(t, l.Close())
	if info, err := os.Stat(filepath.Join(dir, "journal")); err != nil || info.Size() > 30_000 {
		t.Fatalf("the journal has %d bytes, %v", info.Size(), err)
	}
	c.Ledger = openLedger(t, dir)
	expectShipped(t, c, formatSimilarFile(1), "")
	if id, length, ok := c.Ledger.FindFinishedFile("signature"); id != "stream" || length != 7 || !ok {
		t.Error(id, length, ok)
	}
	if id := identifyStream(t, c.Ledger, strings.Repeat("x\n", compactionSlackRecords), 1000); id != matcher.streamID {
		t.Errorf("stream %s became %s after compaction", matcher.streamID, id)
	}
}

// createLedgerImage returns the files of a ledger that has shipped one file.
func createLedgerImage(t *testing.T) (files powercut.Image, id position.Stream) {
	t.Helper()
	dir := t.TempDir()
	c := &Cursor{Ledger: openLedger(t, dir)}
	shipContent(t, c, formatLines(1, 2))
	files = powercut.Image{}
	for _, name := range []string{"origin", "journal"} {
		var err error
		files[name], err = os.ReadFile(filepath.Join(dir, name))
		must.Succeed(t, err)
	}
	return files, identifyStream(t, c.Ledger, formatLines(1, 2), 9)
}

func TestTruncatedJournalIsRejectedOrKeepsStreamIDs(t *testing.T) {
	files, expected := createLedgerImage(t)
	content := files["journal"]
	header, err := recordlog.ReadFrame(bytes.NewReader(content), 0, nil)
	must.Succeed(t, err)
	for length := range content {
		files["journal"] = content[:length]
		l, err := Open(files.Restore(t))
		if hasHeader := int64(length) >= recordlog.ComputeFrameSize(len(header)); hasHeader != (err == nil) {
			t.Fatalf("truncated at %d: %v", length, err)
		} else if hasHeader {
			if got := identifyStream(t, l, formatLines(1, 2), 9); got != expected {
				t.Fatalf("truncated at %d: got stream %s, expected %s", length, got, expected)
			}
			must.Succeed(t, l.Close())
		}
	}
}

func TestMatcherRestartsAfterJournalTruncation(t *testing.T) {
	dir := t.TempDir()
	l := openLedger(t, dir)
	emptySize := l.journal.file.Size()
	matcher := l.NewMatcher()
	expected, err := matcher.Advance([]byte("request 000001"), []byte(formatLines(1, 2)))
	must.Succeed(t, err)
	must.Succeed(t, os.Truncate(filepath.Join(dir, "journal"), emptySize))
	if _, err := matcher.Advance([]byte("request 000003"), []byte(formatLines(3, 3))); !errors.Is(err, ErrDiverged) {
		t.Fatal(err)
	}
	if got, err := matcher.Advance([]byte("request 000001"), []byte(formatLines(1, 3))); got != expected || err != nil {
		t.Fatal(got, err)
	}
}

func encodeFrames(t *testing.T, payloads ...string) []byte {
	t.Helper()
	var frames bytes.Buffer
	for _, payload := range payloads {
		_, err := recordlog.WriteFrame(&frames, []byte(payload))
		must.Succeed(t, err)
	}
	return frames.Bytes()
}

func TestJournalReadsAndRewritesFormat1(t *testing.T) {
	header := `{"version":1,"origin":"o"}`
	liveRecords := []string{
		`{"stream":{"id":"o/a","head":1,"length":2,"sum":3,"marks":"AQIDBA==","cursors":{"run":2}}}`,
		`{"claim":{"stream":"o/a","file":{"inode":4,"born":5,"dir":"d"},"path":"p","first_path":"f","size":6,"packed":true,"lost":"2025-03-10T00:00:00Z","ended":true}}`,
		`{"finished":{"signature":"s","stream":"o/a","length":2}}`,
	}
	expected := encodeFrames(t, append([]string{header}, liveRecords...)...)
	obsoleteRecords := encodeFrames(t, `{"stream":{"id":"o/b"}}`, `{"forgotten":"o/b"}`)
	directory := powercut.Image{"origin": []byte("o\n"), "journal": slices.Concat(expected, obsoleteRecords)}.Restore(t)
	l := openLedger(t, directory)
	must.Succeed(t, l.withLatestState(l.journal.file.Rewrite))
	if got := must.Get(os.ReadFile(filepath.Join(directory, "journal"))); !bytes.Equal(got, expected) {
		t.Fatalf("got journal %q, expected %q", got, expected)
	}
}

func TestOpenRejectsUnusableJournal(t *testing.T) {
	files, _ := createLedgerImage(t)
	flipped := slices.Clone(files["journal"])
	flipped[len(flipped)/2] ^= 1
	newer := encodeFrames(t, fmt.Sprintf(`{"version":%d}`, formatVersion+1))
	for name, c := range map[string]struct {
		journal      []byte
		expectedText string
	}{
		"missing": {nil, "restore the data directory"},
		"zeroed":  {make([]byte, len(flipped)), "restore the data directory"},
		"flipped": {flipped, "restore the data directory"},
		"newer":   {newer, "upgrade weir"},
	} {
		files["journal"] = c.journal
		if c.journal == nil {
			delete(files, "journal")
		}
		if _, err := Open(files.Restore(t)); err == nil || !strings.Contains(err.Error(), c.expectedText) {
			t.Errorf("%s: got %v, expected %q", name, err, c.expectedText)
		}
	}
}

func BenchmarkOpenAfterTenYearsOfDailyFiles(b *testing.B) {
	dir := b.TempDir()
	l := openLedger(b, dir)
	for day := range 3650 {
		id := position.Stream(fmt.Sprintf("%s/%016x.0", l.origin, day))
		l.applyRecord(journalRecord{Stream: &streamState{ID: id, FirstLineHash: uint64(day), Length: 1 << 30, PrefixHashes: make([]byte, 900*prefixHashBytes), Cursors: map[string]int64{"run": 1 << 30}}})
		l.applyRecord(journalRecord{Finished: &finishedFile{string(id), id, 1 << 30}})
	}
	must.Succeed(b, l.journal.file.Rewrite())
	for b.Loop() {
		l, err := Open(dir)
		must.Succeed(b, err)
		must.Succeed(b, l.Close())
		b.ReportMetric(float64(l.journal.file.Size())/1e6, "MB")
	}
}

func TestLedgerPersistsBindingsAndDiscardsRemovedStreams(t *testing.T) {
	dir := t.TempDir()
	l, err := Open(dir)
	must.Succeed(t, err)
	retained := FileBinding{Stream: l.NewStreamID(), File: FileID{Inode: 1}, Path: "a"}
	must.Succeed(t, l.SetBinding(retained))
	must.Succeed(t, (&Cursor{Ledger: l}).Advance(retained.Stream, 7))
	for range compactionSlackRecords / 2 {
		binding := FileBinding{Stream: l.NewStreamID(), File: FileID{Inode: 2}}
		must.Succeed(t, l.SetBinding(binding))
		_, err := l.NewMatcherWithResolver(func(FilePrefix) (position.Stream, error) { return binding.Stream, nil }).Advance([]byte("a"), []byte("a\n"))
		must.Succeed(t, err)
		must.Succeed(t, l.RemoveStream(binding.Stream))
	}
	must.Succeed(t, l.Close())
	l, err = Open(dir)
	must.Succeed(t, err)
	defer l.Close()
	got, _ := l.FindBinding(retained.File)
	if got != retained || (&Cursor{Ledger: l}).GetOffset(retained.Stream) != 7 || len(l.streams)+len(l.streamsByFirstLine)+len(l.streamIDsByFile) != 2 || l.journal.file.RecordCount() > compactionSlackRecords {
		t.Fatalf("%+v, with %d streams in %d records", got, len(l.streams), l.journal.file.RecordCount())
	}
}
