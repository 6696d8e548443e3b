// Package batcher serves sources whose input cannot be reread, such as sockets and pipes. It
// splits the input into events and accumulates them while Emit blocks, so that a busy source
// produces large batches and an idle one adds no latency.
package batcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"weir/ingest"
)

const (
	// The memory overhead of an event and of a header, excluding their contents.
	eventOverheadBytes, headerOverheadBytes = 56, 32
	// dropWarningInterval is the minimum interval between warnings about dropped events, and how
	// long Backlog reports a drop as an error.
	dropWarningInterval = time.Minute
)

// ErrStopped means that events were not emitted, since the pipeline has stopped.
var ErrStopped = errors.New("the agent is stopping")

// Batcher queues events until RunProducer emits them. It is safe for concurrent use.
type Batcher struct {
	capacityBytes int
	logger        *slog.Logger

	mu          sync.Mutex
	changed     sync.Cond
	queue       []*Acknowledgement
	queuedBytes int
	// lastBatchLength is the event count of the last dequeued batch, used to size the next.
	lastBatchLength int
	// inputEnded is set when the producer has returned, and emitFailed after an Emit error.
	inputEnded, emitFailed bool

	droppedCount int64
	dropReason   string
	lastDropTime time.Time
	dropWarning  rate.Sometimes
}

// Acknowledgement reports the outcome of one batch.
type Acknowledgement struct {
	events    []ingest.Event
	sizeBytes int
	done      chan struct{}
	err       error
}

// Wait blocks until the batch is in the channels, or returns ErrStopped if it was dropped.
func (ack *Acknowledgement) Wait() error {
	<-ack.done
	return ack.err
}

// New returns a Batcher that is full when it holds capacityBytes.
func New(capacityBytes int, logger *slog.Logger) *Batcher {
	b := &Batcher{capacityBytes: capacityBytes, logger: logger, dropWarning: rate.Sometimes{Interval: dropWarningInterval}}
	b.changed.L = &b.mu
	return b
}

// Add takes ownership of the bodies and headers of events, which must not be empty. It blocks
// while the Batcher is full, and returns the Acknowledgement of the last event's batch.
func (b *Batcher) Add(events ...ingest.Event) (*Acknowledgement, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.queuedBytes >= b.capacityBytes && !b.emitFailed {
		b.changed.Wait()
	}
	if b.emitFailed {
		b.droppedCount += int64(len(events))
		return nil, ErrStopped
	}
	return b.enqueueLocked(events), nil
}

// TryAdd is the non-blocking Add, for senders without backpressure. It drops events if the
// Batcher is full.
func (b *Batcher) TryAdd(events ...ingest.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queuedBytes >= b.capacityBytes || b.emitFailed {
		b.recordDropLocked(len(events), "the input rate exceeds the channel's throughput")
	} else {
		b.enqueueLocked(events)
	}
}

func (b *Batcher) enqueueLocked(events []ingest.Event) (lastBatch *Acknowledgement) {
	if len(b.queue) > 0 {
		lastBatch = b.queue[len(b.queue)-1]
	}
	for _, e := range events {
		size := eventOverheadBytes + len(e.Body)
		for _, h := range e.Headers {
			size += headerOverheadBytes + len(h.Key) + len(h.Value)
		}
		if lastBatch == nil || lastBatch.sizeBytes+size > ingest.MaxBatchBytes {
			lastBatch = &Acknowledgement{events: make([]ingest.Event, 0, max(len(events), b.lastBatchLength)), done: make(chan struct{})}
			b.queue = append(b.queue, lastBatch)
		}
		lastBatch.events = append(lastBatch.events, e)
		lastBatch.sizeBytes += size
		b.queuedBytes += size
	}
	b.changed.Broadcast()
	return lastBatch
}

// RecordDrop counts eventCount lost events, and logs reason.
func (b *Batcher) RecordDrop(eventCount int, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recordDropLocked(eventCount, reason)
}

func (b *Batcher) recordDropLocked(eventCount int, reason string) {
	b.droppedCount, b.dropReason, b.lastDropTime = b.droppedCount+int64(eventCount), reason, time.Now()
	b.dropWarning.Do(func() { b.logger.Warn("events dropped: "+reason, "total_count", b.droppedCount) })
}

// DroppedCount implements ingest.DropCounter.
func (b *Batcher) DroppedCount() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.droppedCount
}

// Backlog implements ingest.BacklogReporter. It reports no capacity, because a full Batcher is normal
// backpressure and not an error.
func (b *Batcher) Backlog() (bytes, capacity int64, errorMessage string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.lastDropTime) < dropWarningInterval {
		errorMessage = fmt.Sprintf("events dropped: %s (%d in total)", b.dropReason, b.droppedCount)
	}
	return int64(b.queuedBytes), 0, errorMessage
}

// RunProducer emits the events that produce adds, until produce has returned and the queue is empty.
// produce must return promptly after its context ends.
func (b *Batcher) RunProducer(ctx context.Context, emit ingest.Emit, produce func(context.Context) error) error {
	producerCtx, cancelProducer := context.WithCancel(ctx)
	defer cancelProducer()
	producerResult := make(chan error)
	go func() {
		err := produce(producerCtx)
		b.mu.Lock()
		b.inputEnded = true
		b.changed.Broadcast()
		b.mu.Unlock()
		producerResult <- err
	}()
	var err error
	sequence := ingest.NewSequence()
	for ack := b.dequeueBatch(); ack != nil; ack = b.dequeueBatch() {
		if err == nil {
			err = emit(ctx, sequence.NewBatch(ack.events))
		}
		if err != nil {
			cancelProducer()
			b.failBatch(ack)
		}
		ack.events = nil
		close(ack.done)
	}
	producerErr := <-producerResult
	if err == nil {
		err = producerErr
	}
	if dropped := b.DroppedCount(); dropped > 0 {
		b.logger.Warn("source stopped; some received events did not reach a channel", "dropped", dropped)
	}
	return err
}

func (b *Batcher) dequeueBatch() *Acknowledgement {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.queue) == 0 {
		if b.inputEnded {
			return nil
		}
		b.changed.Wait()
	}
	ack := b.queue[0]
	b.queue, b.queuedBytes, b.lastBatchLength = b.queue[1:], b.queuedBytes-ack.sizeBytes, len(ack.events)
	b.changed.Broadcast()
	return ack
}

func (b *Batcher) failBatch(ack *Acknowledgement) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ack.err, b.emitFailed, b.droppedCount = ErrStopped, true, b.droppedCount+int64(len(ack.events))
	b.changed.Broadcast()
}
