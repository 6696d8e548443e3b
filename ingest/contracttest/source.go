package contracttest

import (
	"context"
	"errors"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/testutil/must"
)

// SourceFixture is a source under test, and access to its input.
type SourceFixture struct {
	// Open opens the source, with the same state each time.
	Open func() ingest.Source
	// Send writes bodies, in order, to the open source. It runs in its own goroutine,
	// and may block.
	Send func(bodies []string) error
	// GetExpectedBody maps a sent body to the body that the source emits. It may be nil.
	GetExpectedBody func(body string) string
	// Replayable means that after a restart the source resumes at the batch for which Emit failed.
	Replayable bool
}

// RunSourceTests tests a source. newFixture is called for each case.
func RunSourceTests(t *testing.T, newFixture func(t *testing.T) SourceFixture) {
	t.Run("emits each event once, in order, at a unique position", func(t *testing.T) {
		r := startSource(t, newFixture(t), ingest.DeliveredRanges{})
		r.sendAsync(MakeBodies(0, 150))
		r.assertEmitted(MakeBodies(0, 150))
		r.sendAsync(MakeBodies(150, 151))
		r.assertEmitted(MakeBodies(150, 151))
		r.stop()
	})
	t.Run("loses no events while the channel is full", func(t *testing.T) {
		r := startSource(t, newFixture(t), ingest.DeliveredRanges{})
		r.sendAsync(MakeBodies(0, 150))
		time.Sleep(300 * time.Millisecond)
		r.assertEmitted(MakeBodies(0, 150))
		r.stop()
	})
	t.Run("stops while Emit blocks, and resumes there if replayable", func(t *testing.T) {
		fixture, emitted := newFixture(t), ingest.DeliveredRanges{}
		r := startSource(t, fixture, emitted)
		r.sendAsync(MakeBodies(0, 20))
		r.assertEmitted(MakeBodies(0, 20))
		r.sendAsync(MakeBodies(20, 40))
		if blockedCall := r.waitForEmit(); blockedCall.batches[0].Replayable != fixture.Replayable {
			t.Errorf("Replayable is %v", !fixture.Replayable)
		}
		r.stop()
		if fixture.Replayable {
			r = startSource(t, fixture, emitted)
			r.assertEmitted(MakeBodies(20, 40))
			r.stop()
		}
	})
}

// runningSource is a running source whose Emit blocks until the test accepts the call.
type runningSource struct {
	t          *testing.T
	fixture    SourceFixture
	source     ingest.Source
	emitted    ingest.DeliveredRanges
	calls      chan emitCall
	cancel     context.CancelFunc
	runResult  chan error
	sendResult chan error
}

type emitCall struct {
	batches  []*ingest.Batch
	accepted chan struct{}
}

func startSource(t *testing.T, fixture SourceFixture, emitted ingest.DeliveredRanges) *runningSource {
	ctx, cancel := context.WithCancel(t.Context())
	r := &runningSource{t: t, fixture: fixture, source: fixture.Open(), emitted: emitted, calls: make(chan emitCall), cancel: cancel, runResult: make(chan error, 1)}
	go func() { r.runResult <- r.source.Run(ctx, r.emit) }()
	return r
}

func (r *runningSource) emit(ctx context.Context, batches ...*ingest.Batch) error {
	call := emitCall{accepted: make(chan struct{})}
	for _, b := range batches {
		call.batches = append(call.batches, b.Clone())
		b.Release()
	}
	select {
	case r.calls <- call:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-call.accepted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *runningSource) sendAsync(bodies []string) {
	sendResult := make(chan error, 1)
	r.sendResult = sendResult
	go func() { sendResult <- r.fixture.Send(bodies) }()
}

func (r *runningSource) waitForEmit() emitCall {
	r.t.Helper()
	select {
	case call := <-r.calls:
		return call
	case err := <-r.runResult:
		r.t.Fatalf("the source ended: %v", err)
	case <-time.After(must.Timeout):
		r.t.Fatal("timed out waiting for Emit")
	}
	return emitCall{}
}

func (r *runningSource) assertEmitted(expected []string) {
	r.t.Helper()
	var got []string
	for len(got) < len(expected) {
		call := r.waitForEmit()
		for _, b := range call.batches {
			got = append(got, r.checkPositions(b)...)
		}
		close(call.accepted)
	}
	for i := 0; i < len(expected) && r.fixture.GetExpectedBody != nil; i++ {
		expected[i] = r.fixture.GetExpectedBody(expected[i])
	}
	assertEqualEvents(r.t, got, expected)
	if r.sendResult != nil {
		must.Succeed(r.t, <-r.sendResult)
		r.sendResult = nil
	}
}

// checkPositions fails the test if b's range or offsets are invalid, and returns its bodies.
func (r *runningSource) checkPositions(b *ingest.Batch) (bodies []string) {
	r.t.Helper()
	if b.Stream == "" || r.emitted[b.Stream].OverlapsRange(b.Range) {
		r.t.Fatalf("range %v of stream %q was already emitted, or the stream is empty", b.Range, b.Stream)
	}
	r.emitted.Add(b)
	minOffset := b.Range.Start
	for e := range b.All() {
		if e.Offset < minOffset || e.Offset >= b.Range.End {
			r.t.Fatalf("got event offset %d, expected one in range %v and after %d", e.Offset, b.Range, minOffset-1)
		}
		minOffset = e.Offset + 1
		bodies = append(bodies, string(e.Body))
	}
	return bodies
}

func (r *runningSource) stop() {
	r.t.Helper()
	r.cancel()
	select {
	case err := <-r.runResult:
		if !errors.Is(err, context.Canceled) {
			must.Succeed(r.t, err)
		}
	case <-time.After(must.Timeout):
		r.t.Fatal("the source did not stop")
	}
	Close(r.t, r.source)
}
