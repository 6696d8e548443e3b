package logfile

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
)

func formatCRI(records ...string) (text string) {
	for _, record := range records {
		text += "2025-03-10T12:00:00.5Z " + record + "\n"
	}
	return text
}

func formatDocker(stream string, payloads ...string) (text string) {
	for _, payload := range payloads {
		text += `{"log":"` + payload + `","stream":"` + stream + `","time":"2025-03-10T12:00:00.5Z"}` + "\n"
	}
	return text
}

func removeBlankLines(text string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return strings.TrimSpace(line) == "" }), "")
}

func TestReaderJoinsFragments(t *testing.T) {
	long := strings.Repeat("x", dockerFragmentBytes)
	for name, c := range map[string]struct{ file, expected string }{
		"CRI":                 {formatCRI("stdout F a", "stdout P b ", "stdout P  c", "stdout F d"), formatCRI("stdout F a", "stdout F b  cd")},
		"empty last fragment": {formatCRI("stdout P a", "stdout F ", "stdout P b", "stdout F"), formatCRI("stdout F a", "stdout F b")},
		"interleaved streams": {formatCRI("stdout P a", "stderr P x", "stderr F y", "stdout F b"), formatCRI("stdout F ab", "stderr F xy")},
		"no last fragment":    {formatCRI("stdout F a", "stdout P b"), formatCRI("stdout F a", "stdout P b")},
		"no last newline":     {strings.TrimSuffix(formatCRI("stdout P a", "stdout F b"), "\n"), formatCRI("stdout F ab")},
		"CRLF":                {formatCRI("stdout P a\r", "stdout F b\r"), formatCRI("stdout F ab\r")},
		"Docker": {
			formatDocker("stdout", long+`a\\n`) + formatDocker("stderr", `x\n`) + formatDocker("stdout", `\"b`+long, `c\\\n`, `d\n`),
			formatDocker("stdout", long+`a\\n\"b`+long+`c\\\n`) + formatDocker("stderr", `x\n`) + formatDocker("stdout", `d\n`),
		},
		"short Docker records without newlines": {formatDocker("stdout", "a", "b", `c\n`), formatDocker("stdout", "a", "b", `c\n`)},
	} {
		got, _ := newTestLog(t, ledger.NewInMemory(), c.file).readAll(true)
		if removeBlankLines(got) != c.expected {
			t.Errorf("%s: read %.300q, expected %.300q", name, got, c.expected)
		}
	}
}

func TestFragmentsWaitForTheirLastRecord(t *testing.T) {
	long := strings.Repeat("x", dockerFragmentBytes)
	for name, c := range map[string]struct{ written, expectedFirst, appended, expectedSecond string }{
		"CRI":    {formatCRI("stdout F a", "stdout P b", "stderr F x"), formatCRI("stdout F a"), formatCRI("stdout F c"), formatCRI("stdout F bc", "stderr F x")},
		"Docker": {formatDocker("stdout", long), "", formatDocker("stdout", `y\n`), formatDocker("stdout", long+`y\n`)},
		"abandoned on stderr": {
			formatCRI("stderr P x", "stdout F a"), formatCRI("stderr P x", "stdout F a"), formatCRI("stdout F b"), formatCRI("stdout F b"),
		},
	} {
		log := newTestLog(t, ledger.NewInMemory(), c.written)
		first, _ := log.readAll(false)
		log.appendText(c.appended)
		second, _ := log.readAll(false)
		if first != c.expectedFirst || removeBlankLines(second) != c.expectedSecond {
			t.Errorf("%s: read %.200q and then %.200q", name, first, second)
		}
	}
}

// A line's offset is its identity, so it must not depend on when the file was read.
func TestJoinedTextIsIndependentOfBatchBoundaries(t *testing.T) {
	records := []string{"stdout P a", "stdout F bb", "stderr P xxx", "stderr F yyyy"}
	const recordCount = 4
	for combination := range 1 << (2 * recordCount) {
		growing := newTestLog(t, ledger.NewInMemory(), "")
		var file, actual string
		for i := range recordCount {
			record := formatCRI(records[combination>>(2*i)%len(records)])
			growing.appendText(record)
			text, _ := growing.readAll(i == recordCount-1)
			file, actual = file+record, actual+text
		}
		growing.Rollback()
		if expected, _ := growing.readAll(true); actual != expected {
			t.Fatalf("read %q as %q record by record, and as %q at once", file, actual, expected)
		}
	}
}

func TestFragmentsAreJoinedAcrossBatchesUpToBatchSize(t *testing.T) {
	payload := strings.Repeat("x", 8<<10)
	const lineCount = ingest.MaxBatchBytes / (20 << 10)
	file := strings.Repeat(formatCRI("stdout P "+payload, "stdout P "+payload, "stdout F "+payload), lineCount)
	got, _ := newTestLog(t, ledger.NewInMemory(), file).readAll(false)
	if removeBlankLines(got) != strings.Repeat(formatCRI("stdout F "+payload+payload+payload), lineCount) {
		t.Error("a line at the end of a batch was not joined")
	}
	endless := strings.Repeat(formatCRI("stdout P "+payload), ingest.MaxBatchBytes/len(payload))
	if got, _ := newTestLog(t, ledger.NewInMemory(), endless).readAll(true); got != endless {
		t.Errorf("read %d bytes of fragments that fill a batch, expected %d unchanged", len(got), len(endless))
	}
}

// FuzzJoinFragments checks that joining preserves the positions and the text of any data.
func FuzzJoinFragments(f *testing.F) {
	f.Add([]byte(formatCRI("stdout P a", "stderr P x", "stdout F b", "stderr F y", "stdout P c")))
	f.Add([]byte(formatDocker("stdout", strings.Repeat("a", dockerFragmentBytes)+`\\n`, `b\n`) + formatDocker("stderr", "x")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if end := findJoinableEnd(data); end > 0 && end < len(data) && data[end-1] != '\n' {
			t.Fatalf("the joinable end %d is inside a line", end)
		}
		joined := bytes.Clone(data)
		joinFragments(joined)
		if bytes.Count(joined, []byte("\n")) != bytes.Count(data, []byte("\n")) {
			t.Fatalf("the number of lines changed in %q", joined)
		}
		for line := range bytes.Lines(data) {
			record, ok := parseContainerRecord(line)
			if ok {
				line = line[record.payloadStart:record.payloadEnd]
			}
			if !bytes.Contains(joined, line) {
				t.Fatalf("%q is missing from %q", line, joined)
			}
		}
	})
}
