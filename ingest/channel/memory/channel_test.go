package memory

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"weir/ingest"
	"weir/ingest/contracttest"
)

func newOpener(t *testing.T, p ingest.Properties) func() ingest.Channel {
	env := contracttest.NewEnv(t)
	return func() ingest.Channel {
		c, err := ingest.Open(new(Settings), p, env)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
}

func TestContract(t *testing.T) {
	contracttest.RunChannelTests(t, func(t *testing.T) func() ingest.Channel { return newOpener(t, nil) })
}

// startPut starts a Put, and returns a function that reports its current outcome.
func startPut(ctx context.Context, c ingest.Channel, b *ingest.Batch) (getOutcome func() string) {
	done := make(chan error, 1)
	go func() { done <- c.Put(ctx, b) }()
	synctest.Wait()
	return func() string {
		synctest.Wait()
		if len(done) == 0 {
			return "blocked"
		} else if <-done != nil {
			return "failed"
		}
		return "succeeded"
	}
}

func assertOutcome(t *testing.T, got, expected string) {
	t.Helper()
	if got != expected {
		t.Fatalf("got Put outcome %q, expected %q", got, expected)
	}
}

func takeAll(t *testing.T, c ingest.Channel) (events int) {
	t.Helper()
	for {
		b, err := c.Take(t.Context())
		if errors.Is(err, ingest.ErrAckRequired) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		events += b.Len()
	}
}

func newReplayableBatch() *ingest.Batch {
	b := contracttest.NewTextBatch(0, 3)
	b.Replayable = true
	return b
}

func TestFullChannelBlocksPutAndRequiresAck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newOpener(t, ingest.Properties{"capacity": "10"})()
		assertOutcome(t, startPut(t.Context(), c, contracttest.NewEventBatch(0, 50))(), "succeeded")
		getSecondOutcome := startPut(t.Context(), c, contracttest.NewEventBatch(50, 51))
		if n := takeAll(t, c); n != 50 {
			t.Fatalf("got %d events, expected 50", n)
		}
		assertOutcome(t, getSecondOutcome(), "blocked")
		_ = c.Ack()
		assertOutcome(t, getSecondOutcome(), "succeeded")
	})
}

func TestReplayablePutBlocksUntilAck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newOpener(t, nil)()
		getOutcome := startPut(t.Context(), c, newReplayableBatch())
		takeAll(t, c)
		c.Rollback()
		assertOutcome(t, getOutcome(), "blocked")
		takeAll(t, c)
		_ = c.Ack()
		assertOutcome(t, getOutcome(), "succeeded")
	})
}

func TestCanceledPutReportsTransactionOutcome(t *testing.T) {
	for expected, endTransaction := range map[string]func(ingest.Channel){"succeeded": func(c ingest.Channel) { _ = c.Ack() }, "failed": ingest.Channel.Rollback} {
		synctest.Test(t, func(t *testing.T) {
			c := newOpener(t, nil)()
			ctx, stop := context.WithCancel(t.Context())
			getOutcome := startPut(ctx, c, newReplayableBatch())
			takeAll(t, c)
			stop()
			assertOutcome(t, getOutcome(), "blocked")
			endTransaction(c)
			assertOutcome(t, getOutcome(), expected)
			if b, err := c.Take(ctx); err == nil {
				t.Fatalf("the channel still has %v, which its source will send again", b.Range)
			}
		})
	}
}
