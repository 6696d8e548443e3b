package ingest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests use synctest's fake clock. A batch's FirstLine is its sequence number.

var errOutage = errors.New("outage")

// countingSource emits batches 1 to batchCount. It then returns finalErr, or blocks if that is nil.
type countingSource struct {
	batchCount    int64
	interval      time.Duration
	linesPerBatch int // 0 means 1
	finalErr      error
	emitted       atomic.Int64
}

func (c *countingSource) Run(ctx context.Context, emit Emit) error {
	for n := int64(1); n <= c.batchCount; n++ {
		time.Sleep(c.interval)
		if err := emit(ctx, &Batch{FirstLine: n, Data: []byte(strings.Repeat("line\n", max(c.linesPerBatch, 1)))}); err != nil {
			return err
		}
		c.emitted.Store(n)
	}
	if c.finalErr == nil {
		<-ctx.Done()
		return ctx.Err()
	}
	return c.finalErr
}

// faultInjector makes a named step fail a given number of times.
type faultInjector struct {
	mu                sync.Mutex
	remainingFailures map[string]int
	err               error
}

func (f *faultInjector) injectFailures(step string, count int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.remainingFailures, f.err = map[string]int{step: count}, err
}

func (f *faultInjector) consumeFailure(step string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.remainingFailures[step] == 0 {
		return nil
	}
	f.remainingFailures[step]--
	return f.err
}

// fakeChannelSink is both an in-memory channel and the sink that drains it.
type fakeChannelSink struct {
	faultInjector
	slots     chan struct{}
	incoming  chan Batch
	taken     []Batch
	nextIndex int // in taken

	uncommitted []Batch
	committed   []Batch // guarded by mu
	commitCount int
}

func newFakeChannelSink(capacity int) *fakeChannelSink {
	return &fakeChannelSink{slots: make(chan struct{}, capacity), incoming: make(chan Batch, capacity)}
}

func (s *fakeChannelSink) Put(ctx context.Context, batches ...*Batch) error {
	b := batches[0]
	if err := s.consumeFailure("put"); err != nil {
		return err
	}
	select {
	case s.slots <- struct{}{}:
		s.incoming <- *b
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *fakeChannelSink) Take(ctx context.Context) (*Batch, error) {
	if err := s.consumeFailure("take"); err != nil {
		return nil, err
	}
	if s.nextIndex == len(s.taken) && len(s.incoming) > 0 {
		s.taken = append(s.taken, <-s.incoming)
	} else if s.nextIndex == len(s.taken) {
		select {
		case b := <-s.incoming:
			s.taken = append(s.taken, b)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	s.nextIndex++
	return new(s.taken[s.nextIndex-1]), nil
}

func (s *fakeChannelSink) Ack() error {
	if err := s.consumeFailure("ack"); err != nil {
		return err
	}
	for range s.nextIndex {
		<-s.slots
	}
	s.taken, s.nextIndex = s.taken[s.nextIndex:], 0
	return nil
}

func (s *fakeChannelSink) Rollback() { s.nextIndex = 0 }

func (s *fakeChannelSink) Write(_ context.Context, b *Batch) error {
	s.uncommitted = append(s.uncommitted, *b)
	return s.consumeFailure("write")
}

func (s *fakeChannelSink) Commit(context.Context) error {
	if err := s.consumeFailure("commit"); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.committed, s.uncommitted = append(s.committed, s.uncommitted...), nil
	s.commitCount++
	return nil
}

func (s *fakeChannelSink) Abort() { s.uncommitted = nil }

func (s *fakeChannelSink) assertCommitted(t *testing.T, expected ...int64) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []int64
	for _, b := range s.committed {
		got = append(got, b.FirstLine)
	}
	if !slices.Equal(got, expected) {
		t.Fatalf("delivered %v, expected %v", got, expected)
	}
}

func makeSequence(last int64) (numbers []int64) {
	for n := range last {
		numbers = append(numbers, n+1)
	}
	return numbers
}

func newTestPipeline(source Source, queues ...*fakeChannelSink) *Pipeline {
	p := &Pipeline{Inputs: []Input{{Name: "in", Source: source}}, Logger: slog.New(slog.DiscardHandler)}
	for i, q := range queues {
		p.Inputs[0].Channels = append(p.Inputs[0].Channels, q)
		p.Outputs = append(p.Outputs, Output{Name: string(rune('a' + i)), Channel: q, Sink: q})
	}
	return p
}

// startPipeline runs p until stop is called, which fails the test if Run returns an error.
func startPipeline(t *testing.T, p *Pipeline) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- p.Run(ctx) }()
	return func() {
		t.Helper()
		cancel()
		if err := <-ended; err != nil {
			t.Fatal(err)
		}
	}
}

func TestStalledSinkBlocksOthersOnlyWhenChannelIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, stalled, healthy := &countingSource{batchCount: 30}, newFakeChannelSink(10), newFakeChannelSink(2)
		stalled.injectFailures("commit", 1<<30, errOutage)
		defer startPipeline(t, newTestPipeline(source, stalled, healthy))()
		time.Sleep(time.Hour)
		stalled.assertCommitted(t)
		healthy.assertCommitted(t, makeSequence(11)...)
		if emitted := source.emitted.Load(); emitted != 10 {
			t.Fatalf("got %d emitted batches, expected the channel's capacity of 10", emitted)
		}
		stalled.injectFailures("commit", 0, nil)
		time.Sleep(time.Minute)
		stalled.assertCommitted(t, makeSequence(30)...)
		healthy.assertCommitted(t, makeSequence(30)...)
	})
}

func TestPipelineRetriesFailedStep(t *testing.T) {
	for step, expected := range map[string][]int64{
		"put": makeSequence(3), "take": makeSequence(3), "write": makeSequence(3), "commit": makeSequence(3),
		"ack": slices.Repeat(makeSequence(3), 3), // at least once
	} {
		t.Run(step, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				other, failing := newFakeChannelSink(5), newFakeChannelSink(5)
				failing.injectFailures(step, 2, errOutage)
				defer startPipeline(t, newTestPipeline(&countingSource{batchCount: 3}, other, failing))()
				time.Sleep(time.Minute)
				failing.assertCommitted(t, expected...)
				other.assertCommitted(t, makeSequence(3)...)
			})
		})
	}
}

func TestPipelineRetriesIndefinitelyWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(1)
		q.injectFailures("commit", 100, errOutage)
		defer startPipeline(t, newTestPipeline(&countingSource{batchCount: 1}, q))()
		time.Sleep(60 * maxRetryDelay) // jitter shortens a delay by at most a third
		q.assertCommitted(t)
		time.Sleep(40 * maxRetryDelay)
		q.assertCommitted(t, 1)
	})
}

func TestPipelineCommitsFirstLineEarlyAndGroupsSteadyTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(1000)
		stop := startPipeline(t, newTestPipeline(&countingSource{batchCount: 100, interval: 100 * time.Millisecond}, q))
		time.Sleep(199 * time.Millisecond)
		q.assertCommitted(t, 1)
		time.Sleep(11 * time.Second)
		q.assertCommitted(t, makeSequence(100)...)
		stop()
		if q.commitCount > 12 {
			t.Errorf("got %d commits in ten seconds, expected at most 12", q.commitCount)
		}
	})
}

func TestPipelineCommitsLargeTransactionEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(10)
		defer startPipeline(t, newTestPipeline(&countingSource{batchCount: 2, interval: 100 * time.Millisecond, linesPerBatch: largeCommitLines}, q))()
		time.Sleep(200*time.Millisecond + 2*commitDelay)
		q.assertCommitted(t, 1, 2)
	})
}

func TestShutdownDrainsChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(10)
		q.injectFailures("write", 2, errOutage)
		stop := startPipeline(t, newTestPipeline(&countingSource{batchCount: 10}, q))
		synctest.Wait()
		q.assertCommitted(t)
		stop()
		q.assertCommitted(t, makeSequence(10)...)
	})
}

func TestShutdownTimesOutOnStalledSinkAndRetainsBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(3)
		q.injectFailures("commit", 1<<30, errOutage)
		stop := startPipeline(t, newTestPipeline(&countingSource{batchCount: 10}, q))
		time.Sleep(time.Minute)
		stopTime := time.Now()
		stop()
		if time.Since(stopTime) > drainTimeout || len(q.slots) != 3 || len(q.uncommitted) != 0 {
			t.Fatalf("stopped after %v with %d queued and %d uncommitted batches, expected 3 and 0", time.Since(stopTime), len(q.slots), len(q.uncommitted))
		}
	})
}

func TestPermanentErrorStopsPipelineAndRetainsBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken, other := newFakeChannelSink(3), newFakeChannelSink(3)
		broken.injectFailures("commit", 1, PermanentError{errOutage})
		if err := newTestPipeline(&countingSource{batchCount: 10}, broken, other).Run(t.Context()); !errors.Is(err, errOutage) || len(broken.slots) != 3 {
			t.Fatalf("got %v and %d queued batches, expected errOutage and 3", err, len(broken.slots))
		}
		other.assertCommitted(t, makeSequence(4)...)
	})
}

func TestFailedSourceIsNamedAndItsBatchesAreDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(5)
		if err := newTestPipeline(&countingSource{batchCount: 3, finalErr: errOutage}, q).Run(t.Context()); !errors.Is(err, errOutage) || !strings.Contains(err.Error(), "source in") {
			t.Fatal(err)
		}
		q.assertCommitted(t, makeSequence(3)...)
	})
}

type appendingInterceptor string

func (i appendingInterceptor) Intercept(b *Batch) {
	b.SetHeader("seen", b.Headers["seen"]+string(i), false)
}

func TestInterceptorsRunOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newFakeChannelSink(1)
		q.injectFailures("put", 1, errOutage)
		p := newTestPipeline(&countingSource{batchCount: 1}, q)
		p.Inputs[0].Interceptors = []Interceptor{appendingInterceptor("a"), appendingInterceptor("b")}
		stop := startPipeline(t, p)
		time.Sleep(time.Minute)
		stop()
		if q.committed[0].Headers["seen"] != "ab" {
			t.Fatal(q.committed[0].Headers)
		}
	})
}
