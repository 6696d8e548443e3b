package ingest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"weir/internal/health"
	"weir/internal/position"
)

const (
	// optionalPutTimeout is how long a source waits for capacity in an optional channel.
	optionalPutTimeout = 100 * time.Millisecond
	// dropWarningInterval is the minimum time between warnings about dropped events.
	dropWarningInterval = time.Minute
	// maxSkippedRanges bounds the memory for streams whose last events were all dropped.
	maxSkippedRanges = 4096
)

// Input connects a source to its channels.
type Input struct {
	Name         string
	Source       Source
	Interceptors []Interceptor
	Channels     []Channel
	// Selector may be nil, in which case every channel receives every event.
	Selector Selector
}

// emitter is a running input.
type emitter struct {
	Input
	pipeline    *Pipeline
	monitor     *monitor
	dropWarning rate.Sometimes

	mu            sync.Mutex
	skippedRanges map[channelStream]position.Range // of empty batches, to be merged into the next batch
}

type channelStream struct {
	channel Channel
	stream  position.Stream
}

// runInputs runs the sources in inputs until ctx ends. After that they may emit their
// buffered events until flushCtx ends.
func (p *Pipeline) runInputs(ctx, flushCtx context.Context, inputs *errgroup.Group) {
	for _, in := range p.Inputs {
		e := &emitter{
			Input: in, pipeline: p, monitor: p.getMonitor(health.Source, in.Name),
			dropWarning: rate.Sometimes{Interval: dropWarningInterval}, skippedRanges: map[channelStream]position.Range{},
		}
		inputs.Go(func() error {
			err := in.Source.Run(ctx, func(callerCtx context.Context, batches ...*Batch) error {
				putCtx, cancel := context.WithCancel(flushCtx)
				defer cancel()
				stopWatching := context.AfterFunc(callerCtx, func() {
					isShutdown := ctx.Err() != nil
					if !isShutdown {
						cancel()
					}
				})
				defer stopWatching()
				return e.emit(putCtx, batches)
			})
			if err != nil && ctx.Err() == nil {
				return fmt.Errorf("source %s: %w", in.Name, err)
			}
			<-ctx.Done() // as in Flume, the agent keeps running after a source is exhausted
			return nil
		})
	}
}

func (e *emitter) emit(ctx context.Context, batches []*Batch) error {
	var routedBatches []RoutedBatch
	var eventCount int64
	for _, b := range batches {
		defer b.Release()
		eventCount += int64(b.Len())
		for _, interceptor := range e.Interceptors {
			interceptor.Intercept(b)
		}
		routedBatches = append(routedBatches, e.routeBatch(b)...)
	}
	e.monitor.recordStart(eventCount)
	// The puts are concurrent, because a channel may block until its sink commits.
	puts, ctx := errgroup.WithContext(ctx)
	for _, channel := range e.Channels {
		if required := e.collectChannelBatches(routedBatches, channel, false); len(required) > 0 {
			puts.Go(func() error {
				return e.pipeline.retry(ctx, e.monitor, func() error { return e.putBatches(ctx, channel, required) })
			})
		}
		if optional := e.collectChannelBatches(routedBatches, channel, true); len(optional) > 0 {
			puts.Go(func() error {
				e.putOptionalBatches(ctx, channel, optional)
				return nil
			})
		}
	}
	if err := puts.Wait(); err != nil {
		e.monitor.recordRollback(eventCount)
		return err
	}
	e.monitor.recordSuccess(eventCount)
	return nil
}

func (e *emitter) routeBatch(b *Batch) (routedBatches []RoutedBatch) {
	if e.Selector == nil {
		for _, channel := range e.Channels {
			routedBatches = append(routedBatches, RoutedBatch{Channel: channel, Batch: b.View()})
		}
		return routedBatches
	}
	routedBatches, unrouted := e.Selector.Select(b)
	if unrouted > 0 {
		e.recordDroppedEvents(unrouted, "they match no mapping of the selector, and it has no default")
	}
	return routedBatches
}

// collectChannelBatches returns the non-empty batches that are routed to channel. The range
// of an empty batch is merged into the next batch of its stream, so that the sink sees no gap.
func (e *emitter) collectChannelBatches(routedBatches []RoutedBatch, channel Channel, optional bool) (batches []*Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, routed := range routedBatches {
		if routed.Channel != channel || routed.Optional != optional {
			continue
		}
		b, key := routed.Batch, channelStream{channel, routed.Batch.Stream}
		if skipped, ok := e.skippedRanges[key]; ok && skipped.End == b.Range.Start {
			b.materializeEvents()
			b.Range.Start = skipped.Start
		}
		delete(e.skippedRanges, key)
		if len(b.Data)+len(b.Events) > 0 {
			batches = append(batches, b)
		} else if len(e.skippedRanges) < maxSkippedRanges {
			e.skippedRanges[key] = b.Range
		}
	}
	return batches
}

func (e *emitter) putBatches(ctx context.Context, channel Channel, batches []*Batch) error {
	if err := channel.Put(ctx, batches...); err != nil {
		return err
	}
	events := CountEvents(batches)
	e.pipeline.updateChannelStatus(channel, func(status *health.ComponentStatus) { status.Lines += events })
	return nil
}

// putOptionalBatches puts batches into channel, and drops them after optionalPutTimeout.
func (e *emitter) putOptionalBatches(ctx context.Context, channel Channel, batches []*Batch) {
	ctx, cancel := context.WithTimeout(ctx, optionalPutTimeout)
	defer cancel()
	for _, b := range batches {
		b.Replayable = false
	}
	if err := e.putBatches(ctx, channel, batches); err != nil {
		e.recordDroppedEvents(int(CountEvents(batches)), "the optional channel "+e.pipeline.getChannelName(channel)+" is full or failing")
	}
}

func (e *emitter) recordDroppedEvents(eventCount int, reason string) {
	var total int64
	e.monitor.update(func() {
		e.monitor.status.Dropped += int64(eventCount)
		total = e.monitor.status.Dropped
	})
	e.dropWarning.Do(func() { e.pipeline.Logger.Warn("events dropped: "+reason, "source", e.Name, "total_count", total) })
}
