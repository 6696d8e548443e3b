package kafka

import (
	"fmt"

	"weir/ingest"
	"weir/ingest/codec/escape"
)

// SinkConfig configures a Kafka sink.
type SinkConfig struct {
	// Brokers are the HOST:PORT addresses of the bootstrap brokers.
	Brokers []string
	// Topic is the default topic. TopicTemplate, unless nil, computes each event's topic instead.
	Topic         string
	TopicTemplate *escape.Template
	// TopicHeader, unless empty, is the event header that overrides the topic.
	TopicHeader string
	// AvroEvents makes each record's value a Flume Avro event instead of the event's body.
	AvroEvents bool
	// TimestampHeader, unless empty, is the event header with the record's time in Unix milliseconds.
	TimestampHeader string
	// HeaderMapping maps the names of event headers to the record headers that they are copied to.
	HeaderMapping map[string]string
	Partitioning  Partitioning
	Producer      ProducerConfig
}

// Partitioning overrides the default choice of a record's partition, which is the hash
// of its key, or else of its stream.
type Partitioning struct {
	// Header, unless empty, is the event header with the partition number. It has precedence.
	Header string
	// FixedPartition, unless nil, is the partition of all other events.
	FixedPartition *int32
}

// NewSink validates config and returns a sink, which connects on its first Write. The
// sink also implements ingest.RejectionCounter and io.Closer.
func NewSink(config SinkConfig, env ingest.Env) (ingest.Sink, error) {
	for _, recordKey := range config.HeaderMapping {
		if err := validateRecordHeaderName(recordKey); err != nil {
			return nil, err
		}
	}
	p, err := newProducer(config, env)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// validateTopic checks the topic name, or a sample expansion of the template.
func (c *SinkConfig) validateTopic() error {
	if c.TopicTemplate == nil {
		return ValidateTopicName(c.Topic)
	}
	return ValidateTopicName(string(c.TopicTemplate.Append(nil, 0, func(string) string { return "x" })))
}

func validateRecordHeaderName(name string) error {
	if name == "" || name == identityHeader {
		return fmt.Errorf("invalid record header name %q: it must not be empty or %q, which holds the identity", name, identityHeader)
	}
	return nil
}
