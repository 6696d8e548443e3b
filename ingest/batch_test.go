package ingest

import (
	"maps"
	"testing"

	"weir/internal/position"
)

func TestLinesYieldsOffsetsAndText(t *testing.T) {
	b := Batch{Range: position.Range{Start: 100, End: 112}, Data: []byte("a\r\n\nb\rc\nlast")}
	got := map[int64]string{}
	for offset, text := range b.Lines() {
		got[offset] = string(text)
	}
	if expected := map[int64]string{100: "a", 103: "", 104: "b\rc", 108: "last"}; !maps.Equal(got, expected) {
		t.Fatalf("got %v, expected %v", got, expected)
	}
}

func TestDropBeforeRemovesWholeLines(t *testing.T) {
	for _, c := range []struct {
		name, data  string
		end, offset int64
		remaining   string
		start, line int64
	}{
		{"before the batch", "aa\nbb\n", 16, 3, "aa\nbb\n", 10, 1},
		{"at its start", "aa\nbb\n", 16, 10, "aa\nbb\n", 10, 1},
		{"just before a newline", "aa\nbb\n", 16, 12, "aa\nbb\n", 10, 1},
		{"between lines", "aa\nbb\n", 16, 13, "bb\n", 13, 2},
		{"in the last line", "aa\nbb\n", 16, 15, "bb\n", 13, 2},
		{"in a line with no newline", "aa\nbb", 15, 14, "bb", 13, 2},
		{"in a truncated line", "aa\n", 5000, 4000, "aa\n", 10, 1},
	} {
		b := Batch{Range: position.Range{Start: 10, End: c.end}, FirstLine: 1, Data: []byte(c.data)}
		b.DropBefore(c.offset)
		if string(b.Data) != c.remaining || b.Range != (position.Range{Start: c.start, End: c.end}) || b.FirstLine != c.line {
			t.Errorf("%s: got %q at %v, line %d", c.name, b.Data, b.Range, b.FirstLine)
		}
	}
}

func TestDoubleReleaseDoesNotShareBuffer(t *testing.T) {
	b := NewBatch()
	b.Release()
	b.Release()
	first, second := NewBatch(), NewBatch()
	if first.buffer == second.buffer || len(first.Data) != 0 || cap(first.Data) < MaxBatchBytes {
		t.Fatalf("length %d, capacity %d, shared %v", len(first.Data), cap(first.Data), first.buffer == second.buffer)
	}
}
