package local

import (
	"context"
	"fmt"
	"log/slog"

	"weir/ingest"
)

// NullConfig configures a sink that discards all events.
type NullConfig struct {
	EventsPerLogMessage int64 `key:"logEveryNEvents" default:"10000" min:"1" help:"log the count after this many events, at most once per transaction"`
}

// NewNull returns a sink that discards all events.
func NewNull(config NullConfig, env ingest.Env) (ingest.Sink, error) {
	if config.EventsPerLogMessage < 1 {
		return nil, fmt.Errorf("the number of events per log message, %d, is not positive", config.EventsPerLogMessage)
	}
	return &nullSink{logger: env.Logger, eventsPerLogMessage: config.EventsPerLogMessage}, nil
}

// NullSettings holds the settings of Flume's null sink.
type NullSettings struct {
	NullConfig
	_ ingest.Ignored `key:"batchSize" help:"a transaction takes all queued events"`
}

// Open implements ingest.Settings.
func (s *NullSettings) Open(env ingest.Env) (ingest.Sink, error) { return NewNull(s.NullConfig, env) }

type nullSink struct {
	logger                                            *slog.Logger
	eventsPerLogMessage, writtenCount, committedCount int64
}

func (n *nullSink) Write(_ context.Context, b *ingest.Batch) error {
	n.writtenCount += int64(b.Len())
	b.Release()
	return nil
}

func (n *nullSink) Commit(context.Context) error {
	if n.writtenCount/n.eventsPerLogMessage > n.committedCount/n.eventsPerLogMessage {
		n.logger.Info("events discarded", "total_count", n.writtenCount)
	}
	n.committedCount = n.writtenCount
	return nil
}

func (n *nullSink) Abort() { n.writtenCount = n.committedCount }
