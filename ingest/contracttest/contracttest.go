// Package contracttest is the test suite that every source, channel and sink must pass.
package contracttest

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// NewEnv returns an environment with a new state directory and a logger that writes to t.
func NewEnv(t testing.TB) ingest.Env {
	return ingest.Env{StateDir: t.TempDir() + "/state", Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

// MakeBodies returns the numbered lines in [first, end). They contain non-ASCII text, and
// one in 100 is longer than all of Flume's default limits.
func MakeBodies(first, end int) (bodies []string) {
	for n := first; n < end; n++ {
		body := fmt.Sprintf(`line %06d "GET /a b" 访问`, n)
		if n%100 == 7 {
			body += strings.Repeat("x", 5000)
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// NewTextBatch returns MakeBodies(first, end) as a batch of lines from a file.
func NewTextBatch(first, end int) *ingest.Batch {
	joinLines := func(first, end int) string { return strings.Join(append(MakeBodies(first, end), ""), "\n") }
	start, data := int64(len(joinLines(0, first))), joinLines(first, end)
	return &ingest.Batch{
		Stream: "origin/text", Range: position.Range{Start: start, End: start + int64(len(data))},
		File: "/logs/access.log", FirstLine: int64(first) + 1, Log: `{"site":"example.org"}`,
		Headers: map[string]string{"timestamp": "1700000000000"}, Data: []byte(data),
	}
}

// NewEventBatch returns MakeBodies(first, end) as a batch of events with per-event headers.
func NewEventBatch(first, end int) *ingest.Batch {
	b := &ingest.Batch{
		Stream: "origin/events", Range: position.Range{Start: int64(first), End: int64(end)},
		Headers: map[string]string{"timestamp": "1700000000000"},
	}
	for i, body := range MakeBodies(first, end) {
		n := first + i
		b.Events = append(b.Events, ingest.Event{Offset: int64(n), Body: []byte(body), Headers: []ingest.Header{{Key: "n", Value: fmt.Sprint(n)}}})
	}
	return b
}

// overwriteBatch zeroes b's memory, to simulate its reuse.
func overwriteBatch(b *ingest.Batch) {
	clear(b.Data)
	for _, e := range b.Events {
		clear(e.Body)
	}
}

// Close closes a component, if it is an io.Closer.
func Close(t testing.TB, component any) {
	t.Helper()
	must.Succeed(t, ingest.Close(component))
}

func assertEqualEvents(t testing.TB, got, expected []string) {
	t.Helper()
	if slices.Equal(got, expected) {
		return
	}
	i := 0
	for i < len(got) && i < len(expected) && got[i] == expected[i] {
		i++
	}
	t.Fatalf("got %d events, expected %d; from index %d, got %.200q, expected %.200q",
		len(got), len(expected), i, got[i:min(i+2, len(got))], expected[i:min(i+2, len(expected))])
}

func sortStrings(bodies []string) []string { return slices.Sorted(slices.Values(bodies)) }
