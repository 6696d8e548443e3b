package avrorpc

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/internal/position"
)

// flumeSender groups events into appendBatch calls. Only one call is in flight at a time,
// so that a failure cannot reorder events.
type flumeSender struct {
	conn      *clientConn
	progress  *deliveryProgress
	callSizer *callSizer

	encodedEvents []byte
	events        []queuedEvent
	headers       []ingest.Header
}

// queuedEvent is an encoded event, with the range of its stream that it covers.
type queuedEvent struct {
	streamRange
	encodedEnd int // the end offset of the event in encodedEvents
}

func (f *flumeSender) reset(l *clientConn, p *deliveryProgress, size *callSizer) {
	f.conn, f.progress, f.callSizer, f.encodedEvents, f.events = l, p, size, f.encodedEvents[:0], f.events[:0]
}

func (f *flumeSender) addBatch(ctx context.Context, b *ingest.Batch) error {
	batchHeaders, start := b.AppendHeaders(nil, &ingest.Event{}), b.Range.Start
	for e := range b.All() {
		if len(f.events) >= f.callSizer.currentEvents || len(f.encodedEvents) >= ingest.MaxBatchBytes {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
		headers := batchHeaders
		if len(e.Headers) > 0 {
			f.headers = b.AppendHeaders(f.headers[:0], &e)
			headers = f.headers
		}
		f.encodedEvents = avroevent.Append(f.encodedEvents, headers, e.Body)
		f.events = append(f.events, queuedEvent{streamRange{b.Stream, position.Range{Start: start, End: e.Offset + 1}}, len(f.encodedEvents)})
		start = e.Offset + 1
	}
	if start > b.Range.Start {
		f.events[len(f.events)-1].End = b.Range.End
	}
	return nil
}

func (f *flumeSender) flush(ctx context.Context) error {
	for start, pending := 0, f.events; len(pending) > 0; {
		events, startTime := pending[:min(len(pending), f.callSizer.currentEvents)], time.Now()
		end := events[len(events)-1].encodedEnd
		request := binary.AppendVarint(appendRequest(nil, messageBatch), int64(len(events)))
		if err := f.conn.sendRequest(ctx, request, f.encodedEvents[start:end], []byte{0}); err != nil {
			return err
		}
		response, err := f.conn.waitForResponse(ctx)
		if errors.Is(response, errStatusFailed) {
			shouldRetry := f.callSizer.recordFailure(len(events), time.Since(startTime))
			if shouldRetry {
				continue
			}
		}
		if err := cmp.Or(err, response); err != nil {
			return err
		}
		f.callSizer.recordSuccess(len(events))
		f.markAcknowledged(events)
		start, pending = end, pending[len(events):]
	}
	f.encodedEvents, f.events = f.encodedEvents[:0], f.events[:0]
	return nil
}

func (f *flumeSender) markAcknowledged(events []queuedEvent) {
	run := events[0].streamRange
	for _, e := range events[1:] {
		if e.Start != run.End || e.stream != run.stream {
			f.progress.markAcknowledged(run)
			run = e.streamRange
		}
		run.End = e.End
	}
	f.progress.markAcknowledged(run)
}

const (
	// defaultTransactionCapacity is the default transactionCapacity of Flume's memory channel.
	defaultTransactionCapacity = 100
	// A full channel responds FAILED only after its keep-alive, which is in whole seconds.
	channelFullLatency = time.Second
	// A larger call is tried after a delay, which doubles with each failed attempt.
	initialGrowthDelay, maxGrowthDelay = time.Second, 10 * time.Minute
)

// callSizer discovers how many events Flume accepts in one call. Flume responds FAILED both
// to a call above its transactionCapacity and when its channel is full.
type callSizer struct {
	currentEvents, maxEvents int
	isGrowing                bool
	growthDelay              time.Duration
	nextGrowthTime           time.Time
}

func newCallSizer(maxEvents int) callSizer {
	return callSizer{currentEvents: maxEvents, maxEvents: maxEvents, growthDelay: initialGrowthDelay}
}

// recordFailure reduces the call size, and reports whether to retry immediately.
func (s *callSizer) recordFailure(eventCount int, latency time.Duration) bool {
	if eventCount == 1 {
		return false
	}
	s.currentEvents = eventCount / 2
	if eventCount > defaultTransactionCapacity {
		s.currentEvents = max(s.currentEvents, defaultTransactionCapacity)
	}
	if s.isGrowing && latency < channelFullLatency {
		s.growthDelay = min(2*s.growthDelay, maxGrowthDelay)
	}
	s.isGrowing, s.nextGrowthTime = false, time.Now().Add(s.growthDelay)
	return latency < channelFullLatency
}

func (s *callSizer) recordSuccess(eventCount int) {
	switch {
	case eventCount == s.maxEvents:
		s.isGrowing, s.growthDelay = false, initialGrowthDelay
	case eventCount == s.currentEvents && time.Now().After(s.nextGrowthTime):
		s.currentEvents, s.isGrowing = min(2*s.currentEvents, s.maxEvents), true
	}
}
