package contracttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/ingest"
	"weir/internal/testutil/must"
)

// RunChannelTests tests a channel. newChannel is called for each case, and returns a function
// that opens the channel with the same state each time. A channel may change batch
// boundaries and add headers.
func RunChannelTests(t *testing.T, newChannel func(t *testing.T) (open func() ingest.Channel)) {
	t.Run("preserves order, positions and headers", func(t *testing.T) {
		c := newChannel(t)()
		unusual := NewEventBatch(150, 153)
		unusual.Events[0].Body, unusual.Events[1].Body = []byte("two\nlines\r\n\x00\xff"), nil
		for _, batches := range [][]*ingest.Batch{{NewTextBatch(0, 150)}, {NewEventBatch(0, 150), unusual}} {
			expected := formatEvents(batches...)
			must.Succeed(t, c.Put(t.Context(), batches...))
			assertEqualEvents(t, formatEvents(batches...), expected)
			for _, b := range batches {
				overwriteBatch(b)
			}
			assertEqualEvents(t, takeEvents(t, c, len(expected)), expected)
		}
		Close(t, c)
	})
	t.Run("redelivers unacknowledged batches", func(t *testing.T) {
		open := newChannel(t)
		c := open()
		must.Succeed(t, c.Put(t.Context(), NewTextBatch(0, 10)))
		assertEqualEvents(t, takeEvents(t, c, 10), formatEvents(NewTextBatch(0, 10)))
		must.Succeed(t, c.Ack())
		must.Succeed(t, c.Put(t.Context(), NewTextBatch(10, 20), NewTextBatch(20, 30)))
		assertEqualEvents(t, takeEvents(t, c, 20), formatEvents(NewTextBatch(10, 30)))
		c.Rollback()
		assertEqualEvents(t, takeEvents(t, c, 20), formatEvents(NewTextBatch(10, 30)))
		Close(t, c)

		c = open()
		assertEqualEvents(t, takeEvents(t, c, 20), formatEvents(NewTextBatch(10, 30)))
		must.Succeed(t, c.Ack())
		Close(t, c)

		c = open()
		must.Succeed(t, c.Put(t.Context(), NewTextBatch(30, 31)))
		assertEqualEvents(t, takeEvents(t, c, 1), formatEvents(NewTextBatch(30, 31)))
		Close(t, c)
	})
	t.Run("Take blocks until its context ends", func(t *testing.T) {
		c := newChannel(t)()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if b, err := c.Take(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, %v", b, err)
		}
		Close(t, c)
	})
	t.Run("accepts concurrent puts", func(t *testing.T) {
		c := newChannel(t)()
		var putters errgroup.Group
		for i := range 8 {
			putters.Go(func() error { return c.Put(t.Context(), NewEventBatch(10*i, 10*i+10)) })
		}
		assertEqualEvents(t, sortStrings(takeEvents(t, c, 80)), sortStrings(formatEvents(NewEventBatch(0, 80))))
		must.Succeed(t, putters.Wait())
		Close(t, c)
	})
}

func takeEvents(t *testing.T, c ingest.Channel, eventCount int) (formatted []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	for len(formatted) < eventCount {
		b, err := c.Take(ctx)
		must.Succeed(t, err)
		formatted = append(formatted, formatEvents(b)...)
		b.Release()
	}
	return formatted
}

// formatEvents returns, for each event, the fields that a component must preserve.
func formatEvents(batches ...*ingest.Batch) (events []string) {
	for _, b := range batches {
		for e := range b.All() {
			headers := slices.DeleteFunc(b.AppendHeaders(nil, &e), func(h ingest.Header) bool { return h.Key != "n" && h.Key != "timestamp" })
			slices.SortFunc(headers, func(a, b ingest.Header) int { return strings.Compare(a.Key, b.Key) })
			events = append(events, fmt.Sprint(b.Stream, " ", e.Offset, " ", b.File, " ", b.Log, " ", headers, " ", string(e.Body)))
		}
	}
	return events
}
