package ingest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weir/internal/position"
)

// newRandomBatch returns a batch with empty lines, LF and CRLF, and possibly no final newline.
// Its events may be materialized and filtered.
func newRandomBatch(r *rand.Rand) *Batch {
	b := &Batch{Stream: "o/s", File: "f", FirstLine: 5, Log: "l", Headers: map[string]string{"shared": "x"}}
	for n := range 1 + r.IntN(12) {
		b.Data = fmt.Appendf(b.Data, "%.*s%s", r.IntN(4), fmt.Sprint(100+n), []string{"\n", "\r\n"}[r.IntN(2)])
	}
	if r.IntN(2) == 0 {
		b.Data = append(b.Data, "last"...)
	}
	b.Range = position.Range{Start: 1000, End: 1000 + int64(len(b.Data))}
	if r.IntN(2) == 0 {
		b.EditEvents(func(e *Event) bool {
			e.SetHeader("own", fmt.Sprint(r.IntN(2)))
			return r.IntN(4) > 0
		})
	}
	return b
}

func formatEvents(batches ...*Batch) (events []string) {
	for _, b := range batches {
		line := b.FirstLine
		for e := range b.All() {
			if e.Offset < b.Range.Start || e.Offset >= b.Range.End {
				events = append(events, "outside its range:")
			}
			events = append(events, fmt.Sprintf("%s %s %s %d %d %v %q", b.Stream, b.File, b.Log, line, e.Offset, b.AppendHeaders(nil, &e), e.Body))
			line += min(line, 1)
		}
	}
	return events
}

func TestSlicesAndChunksPartitionBatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		b := newRandomBatch(r)
		splitOffset, maxEvents := b.Range.Start+r.Int64N(b.Range.End-b.Range.Start), 1+r.IntN(5)
		chunks := slices.Collect(b.SplitIntoChunks(maxEvents))
		halves := []*Batch{b.SliceRange(position.Range{End: splitOffset}), b.SliceRange(position.Range{Start: splitOffset, End: 1 << 40})}
		for _, views := range [][]*Batch{chunks, halves} {
			delivered := DeliveredRanges{}
			for _, view := range views {
				if delivered[b.Stream].OverlapsRange(view.Range) {
					t.Fatalf("%q: range %v overlaps another view", b.Data, view.Range)
				}
				delivered.Add(view)
			}
			if !slices.Equal(formatEvents(views...), formatEvents(b)) || !slices.Equal(delivered[b.Stream], position.Ranges{b.Range}) {
				t.Fatalf("got %q in %v, expected %q in %v", formatEvents(views...), delivered, formatEvents(b), b.Range)
			}
		}
		if slices.ContainsFunc(chunks, func(chunk *Batch) bool { return chunk.Len() > maxEvents }) {
			t.Fatalf("a chunk has more than %d events", maxEvents)
		}
		if got := (DeliveredRanges{b.Stream: {halves[0].Range}}).SliceMissing(b); !slices.Equal(formatEvents(got...), formatEvents(halves[1])) {
			t.Fatalf("got missing events %q, expected %q", formatEvents(got...), formatEvents(halves[1]))
		}
	}
}

func decodeAll(encoded []byte) (batches []*Batch, err error) {
	for len(encoded) > 0 && err == nil {
		batches = append(batches, new(Batch))
		encoded, err = batches[len(batches)-1].Decode(encoded)
	}
	return batches, err
}

func encodeBatches(batches ...*Batch) []byte {
	parts, _ := Encode(batches...)
	return bytes.Join(parts, nil)
}

func TestEncodeDecodeRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		expected := []*Batch{newRandomBatch(r), newRandomBatch(r), newRandomBatch(r)}[r.IntN(3):]
		if got, err := decodeAll(encodeBatches(expected...)); err != nil || !slices.Equal(formatEvents(got...), formatEvents(expected...)) {
			t.Fatalf("got %q, %v, expected %q", formatEvents(got...), err, formatEvents(expected...))
		}
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 8 {
		f.Add(encodeBatches(newRandomBatch(r), newRandomBatch(r)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		batches, err := decodeAll(input)
		if err != nil {
			return
		}
		again, err := decodeAll(encodeBatches(batches...))
		if err != nil || CountEvents(again) != CountEvents(batches) {
			t.Fatalf("%d events became %d: %v", CountEvents(batches), CountEvents(again), err)
		}
	})
}

func TestEventHeadersOverrideBatchHeaders(t *testing.T) {
	b := &Batch{Data: []byte("a\nb\n"), Range: position.Range{End: 4}}
	b.EditEvents(func(e *Event) bool {
		if e.Offset == 0 {
			e.SetHeader("k", "own")
		}
		return true
	})
	formatHeaders := func() (formatted string) {
		for e := range b.All() {
			value, _ := b.GetHeader(&e, "k")
			formatted += fmt.Sprint(value, len(b.AppendHeaders(nil, &e)), " ")
		}
		return formatted
	}
	for _, step := range []struct {
		apply    func()
		expected string
	}{
		{func() { b.SetHeader("k", "shared", true) }, "own1 shared1 "},
		{func() { b.SetHeader("k", "later", true) }, "own1 shared1 "},
		{func() { b.SetHeader("k", "all", false) }, "all1 all1 "},
		{func() { b.RemoveHeaders(func(string) bool { return true }) }, "0 0 "},
	} {
		step.apply()
		if formatHeaders() != step.expected {
			t.Fatalf("got %q, expected %q", formatHeaders(), step.expected)
		}
	}
}
