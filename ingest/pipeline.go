package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/internal/backoff"
	"weir/internal/health"
	"weir/internal/timing"
)

const (
	// commitInterval is the time between a sink's commits under steady traffic, which
	// amortizes their cost. The first line after an idle period waits only commitDelay.
	commitInterval = time.Second
	commitDelay    = 50 * time.Millisecond
	// A transaction of at least largeCommitLines already amortizes the cost, so it
	// commits once the channel has been empty for commitDelay.
	largeCommitLines = 100_000
	// drainTimeout bounds a clean shutdown. Undelivered batches remain in the channel.
	drainTimeout = 5 * time.Second
	// sourceFlushTimeout is the part of drainTimeout in which sources may emit buffered events.
	sourceFlushTimeout = 3 * time.Second
	// overflowDelay is the time into a shutdown at which the channels' capacity limits are
	// disabled. The sources have stopped reading by then.
	overflowDelay = sourceFlushTimeout / 2

	initialRetryDelay = 100 * time.Millisecond
	maxRetryDelay     = 15 * time.Second
)

// Pipeline connects inputs to outputs through channels.
type Pipeline struct {
	Inputs  []Input
	Outputs []Output
	// Channels are those of the inputs and outputs, by name.
	Channels map[string]Channel
	Logger   *slog.Logger

	monitors sync.Map
}

// Output delivers a channel's batches to a sink.
type Output struct {
	Name    string
	Channel Channel
	Sink    Sink
}

// PermanentError wraps an error that a retry cannot fix. It stops the pipeline, and the
// batches remain in their channel.
type PermanentError struct{ Err error }

func (p PermanentError) Error() string { return p.Err.Error() }
func (p PermanentError) Unwrap() error { return p.Err }

// Run runs the pipeline until ctx ends or a component fails permanently. It then stops
// the sources, and gives the sinks drainTimeout to drain the channels.
func (p *Pipeline) Run(ctx context.Context) error {
	tasks, runCtx := errgroup.WithContext(ctx)
	inputs, sourceCtx := errgroup.WithContext(runCtx)
	flushCtx, cancelFlush := withGracePeriod(sourceCtx, sourceFlushTimeout)
	defer cancelFlush()
	sinkCtx, cancelSinks := withGracePeriod(sourceCtx, drainTimeout)
	defer cancelSinks()
	// takeCtx ends when every source has returned, so no more batches can arrive.
	takeCtx, cancelTake := context.WithCancel(context.WithoutCancel(ctx))

	p.runInputs(sourceCtx, flushCtx, inputs)
	tasks.Go(func() error {
		defer cancelTake()
		<-sourceCtx.Done()
		overflowTimer := time.AfterFunc(overflowDelay, p.disableCapacityLimits)
		defer overflowTimer.Stop()
		return inputs.Wait()
	})
	for _, out := range p.Outputs {
		tasks.Go(func() error { return p.runOutput(sinkCtx, takeCtx, out) })
	}
	return tasks.Wait()
}

func (p *Pipeline) disableCapacityLimits() {
	for _, in := range p.Inputs {
		for _, channel := range in.Channels {
			if bounded, ok := channel.(BoundedChannel); ok {
				bounded.DisableCapacityLimit()
			}
		}
	}
}

// withGracePeriod returns a context that ends gracePeriod after ctx does.
func withGracePeriod(ctx context.Context, gracePeriod time.Duration) (context.Context, context.CancelFunc) {
	extendedCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		<-ctx.Done()
		if err := timing.Sleep(extendedCtx, gracePeriod); err == nil {
			cancel()
		}
	}()
	return extendedCtx, cancel
}

func (p *Pipeline) runOutput(ctx, takeCtx context.Context, out Output) error {
	m := p.getMonitor(health.Sink, out.Name)
	var lastCommit time.Time
	for drained := false; !drained; {
		err := p.retry(ctx, m, func() (err error) {
			drained, err = p.runTransaction(ctx, takeCtx, out, m, lastCommit)
			if err != nil {
				out.Sink.Abort()
				out.Channel.Rollback()
			}
			return err
		})
		if ctx.Err() != nil && !drained {
			p.Logger.Warn("stopped before the channel was empty; the remaining events are delivered at the next start", "sink", out.Name)
			return nil
		}
		if err != nil {
			return fmt.Errorf("sink %s: %w", out.Name, err)
		}
		lastCommit = time.Now()
	}
	return nil
}

// runTransaction moves one transaction from the channel to the sink. drained is true if
// the channel is empty and takeCtx has ended.
func (p *Pipeline) runTransaction(ctx, takeCtx context.Context, out Output, m *monitor, lastCommit time.Time) (drained bool, err error) {
	b, err := out.Channel.Take(takeCtx)
	if errors.Is(err, context.Canceled) {
		return true, nil
	}
	var lines int64
	defer func() {
		if err != nil {
			m.recordRollback(lines)
		}
	}()
	window := max(commitDelay, commitInterval-time.Since(lastCommit))
	windowCtx, cancel := context.WithTimeout(takeCtx, window)
	defer cancel()
	takeNextBatch := func() (*Batch, error) {
		if lines >= largeCommitLines {
			idleTimer := time.AfterFunc(commitDelay, cancel)
			defer idleTimer.Stop()
		}
		return out.Channel.Take(windowCtx)
	}
	for commitDeadline := time.Now().Add(commitInterval); err == nil; b, err = takeNextBatch() {
		batchLines := int64(b.Len())
		m.recordStart(batchLines)
		lines += batchLines
		if err := out.Sink.Write(ctx, b); err != nil {
			return false, err
		}
		if time.Now().After(commitDeadline) {
			break
		}
	}
	if err != nil && !errors.Is(err, windowCtx.Err()) && !errors.Is(err, ErrAckRequired) {
		return false, err
	}
	if err := out.Sink.Commit(ctx); err != nil {
		return false, err
	}
	if err := out.Channel.Ack(); err != nil {
		return false, err
	}
	m.recordSuccess(lines)
	p.updateChannelStatus(out.Channel, func(status *health.ComponentStatus) { status.Taken += lines })
	return false, nil
}

// retry calls operation until it returns nil or a PermanentError, or ctx ends.
func (p *Pipeline) retry(ctx context.Context, m *monitor, operation func() error) error {
	delays := backoff.New(initialRetryDelay, maxRetryDelay)
	for {
		err := operation()
		if _, isPermanent := errors.AsType[PermanentError](err); err == nil || isPermanent || ctx.Err() != nil {
			return err
		}
		m.recordFailure(err)
		delay := delays.NextDelay()
		p.Logger.Warn("delivery failed; retrying", "component", m.getStatus("").Name, "error", err, "retry_delay", delay.Round(time.Millisecond))
		if err := timing.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
