// Package ingest moves batches of events from sources, through interceptors and
// channels, to sinks. Its subpackages hold the components.
//
// Delivery is at least once. Every event carries its position, so a sink that records
// the positions that it has committed achieves exactly-once delivery.
//
// A component that owns a file or a socket is also an io.Closer. The code that opened
// it closes it after the pipeline has stopped.
package ingest

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
)

// Emit takes ownership of batches. When it returns nil they are stored in every
// channel, and the source may advance its cursor. It blocks while a channel is full or
// failing, until ctx ends. If ctx ends because the pipeline is stopping, Emit continues
// for up to sourceFlushTimeout, so that a source can flush its buffered events.
// It is safe for concurrent use.
type Emit func(ctx context.Context, batches ...*Batch) error

// Source produces batches.
type Source interface {
	// Run emits batches until ctx ends or the input is exhausted. An error other than
	// ctx.Err() stops the pipeline.
	Run(ctx context.Context, emit Emit) error
}

// Interceptor modifies a batch between a source and its channels. It must be safe for
// concurrent use.
type Interceptor interface {
	Intercept(b *Batch)
}

// Selector routes a batch's events to a source's channels. It must be safe for concurrent use.
type Selector interface {
	// Select returns the views of b for the channels, and the number of events that
	// are routed to no channel.
	Select(b *Batch) (routed []RoutedBatch, unroutedCount int)
}

// RoutedBatch is a view of a batch, and the channel that receives it.
type RoutedBatch struct {
	Channel Channel
	Batch   *Batch
	// Optional means that Batch is dropped if Channel is full or failing.
	Optional bool
}

// ErrAckRequired is returned by Take when no batch can arrive before the next Ack.
var ErrAckRequired = errors.New("a source is blocked until the taken batches are acknowledged")

// Channel queues batches until a sink has committed them. Put is safe for concurrent
// use; a single goroutine calls the other methods.
type Channel interface {
	// Put stores a copy of batches, and does not modify them. It blocks while the
	// channel is full.
	Put(ctx context.Context, batches ...*Batch) error
	// Take returns the next batch. It blocks, until ctx ends, only if none is queued.
	Take(ctx context.Context) (*Batch, error)
	// Ack removes every batch taken so far.
	Ack() error
	// Rollback makes Take restart at the first unacknowledged batch.
	Rollback()
}

// BoundedChannel is a Channel whose capacity limit can be disabled.
type BoundedChannel interface {
	// DisableCapacityLimit makes every pending and later Put succeed regardless of capacity.
	// It is called at shutdown, when sources have few buffered events and cannot store them.
	DisableCapacityLimit()
}

// Sink delivers batches in transactions. A single goroutine calls it.
type Sink interface {
	// Write takes ownership of b and adds it to the transaction, starting one if necessary.
	// It must not modify b's events, nor retain their memory after the transaction.
	Write(ctx context.Context, b *Batch) error
	// Commit returns nil once every written batch is durable.
	Commit(ctx context.Context) error
	// Abort ends the transaction after a failure. Its batches will be written again.
	Abort()
}

// FailFastSink is a Sink that by default retries without limit on server backpressure.
type FailFastSink interface {
	// EnableFailFast makes the sink return an error instead, so that a sink group can
	// fail over. It is called before the first Write.
	EnableFailFast()
}

// Env is a component's runtime environment.
type Env struct {
	// StateDir is a directory that only this component uses, and is the same at each
	// start. The component creates it if necessary.
	StateDir string
	// ConfDir is the first directory to search for files such as core-site.xml, or "".
	ConfDir string
	Logger  *slog.Logger
}

// Settings are the Flume properties of a component of type T, as a pointer to a struct
// that Properties.Decode fills.
type Settings[T any] interface {
	// Open acquires the component's local resources, such as ports and directories, or
	// returns an error. An unreachable server is not an error.
	Open(env Env) (T, error)
}

// Close closes the components that are io.Closers, in reverse order.
func Close(components ...any) (err error) {
	for _, component := range slices.Backward(components) {
		if closer, ok := component.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}

// Open decodes p into settings, and opens their component.
func Open[T any](settings Settings[T], p Properties, env Env) (component T, err error) {
	if err := p.Decode(settings); err != nil {
		return component, err
	}
	return settings.Open(env)
}
