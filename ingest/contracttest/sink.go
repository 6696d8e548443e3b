package contracttest

import (
	"slices"
	"testing"

	"weir/ingest"
	"weir/internal/testutil/must"
)

// SinkFixture is a sink under test, and access to its destination.
type SinkFixture struct {
	// Open opens the sink, with the same state each time.
	Open func() ingest.Sink
	// GetDeliveredBodies returns the delivered bodies in any order. It is called after the sink is closed.
	GetDeliveredBodies func() []string
	// MayDuplicate means that events written before an Abort may be delivered twice.
	MayDuplicate bool
	// Deduplicates means that the sink drops events that it committed before a restart.
	Deduplicates bool
}

// RunSinkTests tests a sink. newFixture is called for each case.
func RunSinkTests(t *testing.T, newFixture func(t *testing.T) SinkFixture) {
	t.Run("delivers committed events once", func(t *testing.T) {
		fixture := newFixture(t)
		s := fixture.Open()
		commitBatches(t, s)
		commitBatches(t, s, NewTextBatch(0, 150), NewEventBatch(150, 300))
		commitBatches(t, s, NewEventBatch(300, 301))
		Close(t, s)
		assertEqualEvents(t, sortStrings(fixture.GetDeliveredBodies()), MakeBodies(0, 301))
	})
	t.Run("delivers aborted events when they are rewritten", func(t *testing.T) {
		fixture := newFixture(t)
		s := fixture.Open()
		commitBatches(t, s, NewTextBatch(0, 50))
		aborted := NewTextBatch(50, 200)
		must.Succeed(t, s.Write(t.Context(), aborted.View()))
		s.Abort()
		overwriteBatch(aborted)
		commitBatches(t, s, NewTextBatch(50, 120), NewTextBatch(120, 250))
		Close(t, s)
		got := sortStrings(fixture.GetDeliveredBodies())
		if fixture.MayDuplicate {
			got = slices.Compact(got)
		}
		assertEqualEvents(t, got, MakeBodies(0, 250))
	})
	t.Run("loses no events across a restart", func(t *testing.T) {
		fixture := newFixture(t)
		s := fixture.Open()
		commitBatches(t, s, NewTextBatch(0, 100))
		Close(t, s)
		s = fixture.Open()
		if fixture.Deduplicates {
			commitBatches(t, s, NewTextBatch(30, 150))
		} else {
			commitBatches(t, s, NewTextBatch(100, 150))
		}
		Close(t, s)
		assertEqualEvents(t, sortStrings(fixture.GetDeliveredBodies()), MakeBodies(0, 150))
	})
}

// commitBatches runs a transaction, and then overwrites the batches' memory.
func commitBatches(t *testing.T, s ingest.Sink, batches ...*ingest.Batch) {
	t.Helper()
	before := formatEvents(batches...)
	for _, b := range batches {
		must.Succeed(t, s.Write(t.Context(), b.View()))
	}
	must.Succeed(t, s.Commit(t.Context()))
	assertEqualEvents(t, formatEvents(batches...), before)
	for _, b := range batches {
		overwriteBatch(b)
	}
}
