package kafka

import (
	"cmp"
	"context"
	"regexp"

	"weir/ingest"
)

// SourceConfig configures a Kafka source.
type SourceConfig struct {
	// Brokers are the HOST:PORT addresses of the bootstrap brokers.
	Brokers []string
	// Topics are the topics to read. TopicPattern, unless nil, replaces them and must match a whole name.
	Topics       []string
	TopicPattern *regexp.Regexp
	// MaxBatchEvents limits the events in a batch. 0 means no limit.
	MaxBatchEvents int
	// AvroEvents decodes each record's value as a Flume Avro event instead of using it as the body.
	AvroEvents bool
	// TopicHeader, unless empty, is the event header that receives the topic's name.
	TopicHeader string
	// HeaderMapping maps the names of event headers to the record headers that they are copied from.
	HeaderMapping map[string]string
	// Consumer.OffsetReset defaults to ResetToLatest.
	Consumer ConsumerConfig
}

// NewSource validates config and returns a source, which joins its group when it runs.
// The source also implements ingest.BacklogReporter.
func NewSource(config SourceConfig, env ingest.Env) (ingest.Source, error) {
	config.Consumer.OffsetReset = cmp.Or(config.Consumer.OffsetReset, ResetToLatest)
	c, err := newConsumer(config, env)
	if err != nil {
		return nil, err
	}
	c.decoder.addMetadataHeaders = true
	return source{c}, nil
}

type source struct{ *consumer }

// Run implements ingest.Source.
func (s source) Run(ctx context.Context, emit ingest.Emit) error {
	if err := s.start(); err != nil {
		return err
	}
	defer s.stop()
	for {
		b, err := s.takeBatch(ctx)
		if err != nil {
			return err
		}
		var batches []*ingest.Batch
		for ; b != nil; b = s.dequeueBatch() {
			batches = append(batches, b)
		}
		if err := emit(ctx, batches...); err != nil {
			return err
		}
		s.acknowledgeTakenBatches()
	}
}
