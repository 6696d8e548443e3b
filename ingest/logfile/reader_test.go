package logfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

func formatLines(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "request %d\n", n)
	}
	return text.String()
}

// testLog is a log file with a Reader and a writer.
type testLog struct {
	*Reader
	t      *testing.T
	writer *os.File
	ranges []position.Range // of the batches read
}

func newTestLog(t *testing.T, l *ledger.Ledger, content string) *testLog {
	t.Helper()
	path := filepath.Join(t.TempDir(), "access.log")
	writer, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must.Succeed(t, err)
	file, err := os.Open(path)
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, writer.Close()) })
	t.Cleanup(func() { must.Succeed(t, file.Close()) })
	log := &testLog{Reader: NewReader(file, path, l), t: t, writer: writer}
	log.appendText(content)
	return log
}

func (l *testLog) appendText(text string) {
	l.t.Helper()
	_, err := l.writer.WriteString(text)
	must.Succeed(l.t, err)
}

func (l *testLog) replaceContent(text string) {
	l.t.Helper()
	must.Succeed(l.t, l.writer.Truncate(0))
	l.appendText(text)
}

// readAll returns the text of all available batches, and the error that follows them.
func (l *testLog) readAll(sealed bool) (string, error) {
	var text strings.Builder
	for {
		b, err := l.Next(sealed)
		if err != nil {
			return text.String(), err
		}
		text.Write(b.Data)
		l.ranges = append(l.ranges, b.Range)
		b.Release()
	}
}

func (l *testLog) expectText(sealed bool, expected string) {
	l.t.Helper()
	if got, err := l.readAll(sealed); got != expected || !errors.Is(err, io.EOF) {
		l.t.Fatalf("read %d bytes %.80q, %v; expected %d bytes %.80q", len(got), got, err, len(expected), expected)
	}
}

// expectCovered checks that the batches cover each of length bytes exactly once.
func (l *testLog) expectCovered(length int64) {
	l.t.Helper()
	var end int64
	for _, r := range l.ranges {
		if r.Start != end {
			l.t.Fatalf("the ranges have a gap or overlap: %v", l.ranges)
		}
		end = r.End
	}
	if end != length {
		l.t.Fatalf("the ranges end at %d, expected %d", end, length)
	}
}

func TestReaderReturnsCompleteLinesWithPositions(t *testing.T) {
	content := formatLines(1, 700_000)
	log := newTestLog(t, ledger.NewInMemory(), content)
	batchCount, end := 0, int64(0)
	for b, err := log.Next(false); err == nil; b, err = log.Next(false) {
		if b.Range.Start != end || string(b.Data) != content[b.Range.Start:b.Range.End] || b.Data[len(b.Data)-1] != '\n' {
			t.Fatalf("batch %v after %d does not contain its range as complete lines", b.Range, end)
		}
		if expected := fmt.Sprintf("request %d\n", b.FirstLine); !strings.HasPrefix(string(b.Data), expected) {
			t.Fatalf("FirstLine is %d for %.20q", b.FirstLine, b.Data)
		}
		batchCount, end = batchCount+1, b.Range.End
	}
	if batchCount != 3 || end != int64(len(content)) {
		t.Fatalf("got %d batches up to offset %d, expected 3 up to offset %d", batchCount, end, len(content))
	}
}

func TestReaderFollowsSingleByteAppends(t *testing.T) {
	content := "a\n\nsecond\r\n\xff\x00third\n"
	log := newTestLog(t, ledger.NewInMemory(), "")
	var got string
	for i := range len(content) {
		log.appendText(content[i : i+1])
		newText, _ := log.readAll(false)
		got += newText
		if !strings.HasPrefix(content, got) || log.HasPartialLine() != (len(got) <= i) || newText != "" && !strings.HasSuffix(newText, "\n") {
			t.Fatalf("after %q: read %q, partial line %v", content[:i+1], got, log.HasPartialLine())
		}
	}
	if got != content {
		t.Fatalf("read %q", got)
	}
}

func TestReaderBuffersPartialLineUntilSealed(t *testing.T) {
	for complete, fragment := range map[string]string{"first\n": "half", "": "x"} {
		log := newTestLog(t, ledger.NewInMemory(), complete+fragment)
		log.expectText(false, complete)
		log.expectText(true, fragment)
		log.expectText(true, "")
		log.expectCovered(int64(len(complete + fragment)))
	}
}

func TestReaderDetectsTruncationAtAnyNewLength(t *testing.T) {
	for _, next := range []string{"", formatLines(30, 31), formatLines(30, 39), formatLines(30, 99)} {
		log := newTestLog(t, ledger.NewInMemory(), formatLines(10, 19))
		log.expectText(false, formatLines(10, 19))
		old, _ := log.Position()
		log.replaceContent(next)
		if text, err := log.readAll(false); text != "" || !errors.Is(err, ErrRewritten) {
			t.Fatalf("read %q, %v", text, err)
		}
		log.expectText(false, next)
		if stream, _ := log.Position(); stream == old {
			t.Errorf("%d new bytes continue the old stream", len(next))
		}
	}
}

func TestReaderRereadsDivergedFileAsNewStream(t *testing.T) {
	l := ledger.NewInMemory()
	first := newTestLog(t, l, formatLines(1, 10))
	first.expectText(false, formatLines(1, 10))
	second := newTestLog(t, l, formatLines(1, 5))
	second.expectText(false, formatLines(1, 5))
	second.appendText(formatLines(20, 21))
	second.expectText(false, formatLines(1, 5)+formatLines(20, 21))
	a, _ := first.Position()
	if b, _ := second.Position(); a == b {
		t.Fatal("got one stream for both files, expected two")
	}
}

func TestReaderTruncatesLongLineAndKeepsItsRange(t *testing.T) {
	for _, length := range []int{ingest.MaxBatchBytes - 1, ingest.MaxBatchBytes, ingest.MaxBatchBytes + 1, 2 * ingest.MaxBatchBytes, 10 << 20} {
		for _, before := range []string{"", "before\n"} {
			content := before + strings.Repeat("x", length) + "\nafter\n"
			log := newTestLog(t, ledger.NewInMemory(), content[:length/2])
			log.expectText(false, before)
			log.appendText(content[length/2:])
			long, err := log.Next(false)
			must.Succeed(t, err)
			if len(long.Data) <= position.MaxLineBytes || long.Range.End-long.Range.Start != int64(length+1) {
				t.Fatalf("a line of %d bytes produced %d bytes for the range %v", length, len(long.Data), long.Range)
			}
			log.ranges = append(log.ranges, long.Range)
			log.expectText(false, "after\n")
			log.expectCovered(int64(len(content)))
		}
	}
}

func TestReaderReadsSparseFileInBoundedMemory(t *testing.T) {
	const holeBytes = 200 << 20
	log := newTestLog(t, ledger.NewInMemory(), "before\n")
	must.Succeed(t, log.writer.Truncate(holeBytes))
	log.appendText("first after\nsecond after\n")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	log.expectText(false, "before\n"+strings.Repeat("\x00", maxNULRunBytes)+"first after\nsecond after\n")
	runtime.ReadMemStats(&after)
	log.expectCovered(holeBytes + int64(len("first after\nsecond after\n")))
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > holeBytes/4 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

// The known stream ends within the bytes that the reader skips in a long line.
func TestReaderDetectsDivergenceInsideLongLine(t *testing.T) {
	l := ledger.NewInMemory()
	common := formatLines(1, 20_000)
	first := newTestLog(t, l, common+"one more\n")
	first.expectText(true, common+"one more\n")
	second := newTestLog(t, l, common+strings.Repeat("x", 5<<20)+"\n")
	_, _ = second.readAll(true) // Position is checked below
	a, _ := first.Position()
	if b, length := second.Position(); a == b || length != int64(len(common)+5<<20+1) {
		t.Fatalf("the streams are %s and %s, of %d bytes", a, b, length)
	}
}

func TestReaderReadsPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must.Succeed(t, err)
	defer r.Close()
	content := formatLines(1, 50_000) + "no newline"
	go func() {
		_, _ = w.Write(compressGzip(content)) // a failed write fails expectText
		w.Close()
	}()
	(&testLog{Reader: NewReader(r, "-", ledger.NewInMemory()), t: t}).expectText(true, content)
}

func TestReaderSyncsLogBeforeWritingPersistentLedger(t *testing.T) {
	persistent, err := ledger.Open(t.TempDir())
	must.Succeed(t, err)
	defer persistent.Close()
	for l, expected := range map[*ledger.Ledger][]string{persistent: {"sync access.log", "write journal"}, ledger.NewInMemory(): nil} {
		log := newTestLog(t, l, formatLines(1, 3))
		var operations []string
		stop := durable.InstallWatcher(func(op durable.Op, path string) error {
			operations = append(operations, fmt.Sprint(op, " ", filepath.Base(path)))
			return nil
		})
		log.expectText(false, formatLines(1, 3))
		stop()
		if !slices.Equal(slices.Compact(operations), expected) {
			t.Errorf("got operations %q, expected %q", operations, expected)
		}
	}
}

func TestSignatureCoversFirstAndLastBytes(t *testing.T) {
	content := formatLines(1000, 3000)
	log := newTestLog(t, ledger.NewInMemory(), content)
	info, err := log.file.Stat()
	must.Succeed(t, err)
	original := ComputeSignature(log.file, info)
	for changed, expectedEqual := range map[string]bool{content: true, "R" + content[1:]: false, content[:len(content)-2] + "1\n": false} {
		log.replaceContent(changed)
		if isEqual := ComputeSignature(log.file, info) == original; isEqual != expectedEqual {
			t.Errorf("%.12q...%q: got equal signatures %v, expected %v", changed, changed[len(changed)-12:], isEqual, expectedEqual)
		}
	}
}
