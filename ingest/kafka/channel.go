package kafka

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	"weir/ingest"
)

// ChannelConfig configures a Kafka channel.
type ChannelConfig struct {
	// Brokers are the HOST:PORT addresses of the bootstrap brokers.
	Brokers []string
	Topic   string
	// AvroEvents makes each record's value a Flume Avro event instead of the event's body.
	AvroEvents   bool
	Partitioning Partitioning
	Producer     ProducerConfig
	// Consumer.OffsetReset defaults to ResetToEarliest.
	Consumer ConsumerConfig
}

// NewChannel validates config and returns a channel, which connects on its first Put or
// Take. The channel also implements ingest.BacklogReporter, ingest.RejectionCounter and io.Closer.
func NewChannel(config ChannelConfig, env ingest.Env) (ingest.Channel, error) {
	p, err := newProducer(SinkConfig{
		Brokers: config.Brokers, Topic: config.Topic, AvroEvents: config.AvroEvents, Partitioning: config.Partitioning, Producer: config.Producer,
	}, env)
	if err != nil {
		return nil, err
	}
	config.Consumer.OffsetReset = cmp.Or(config.Consumer.OffsetReset, ResetToEarliest)
	c, err := newConsumer(SourceConfig{
		Brokers: config.Brokers, Topics: []string{config.Topic}, AvroEvents: config.AvroEvents, Consumer: config.Consumer,
	}, env)
	if err != nil {
		return nil, err
	}
	return &channel{consumer: c, producer: p, producerSemaphore: semaphore.NewWeighted(1)}, nil
}

// channel joins its group on the first Take, so a channel without a sink is assigned no
// partition. It does not retain taken batches: Rewind fetches them again.
type channel struct {
	*consumer
	producer          *producer
	producerSemaphore *semaphore.Weighted // serializes Put
}

// Put implements ingest.Channel.
func (c *channel) Put(ctx context.Context, batches ...*ingest.Batch) (err error) {
	if err := c.producerSemaphore.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.producerSemaphore.Release(1)
	defer func() {
		if err != nil {
			c.producer.Abort()
		}
	}()
	for _, b := range batches {
		if err := c.producer.Write(ctx, b.View()); err != nil {
			return err
		}
	}
	if err := c.producer.Commit(ctx); err != nil {
		return err
	}
	c.producer.sentLog.pruneCommitted() // No later Abort applies to this Put.
	return nil
}

// Take implements ingest.Channel.
func (c *channel) Take(ctx context.Context) (*ingest.Batch, error) {
	if err := c.start(); err != nil {
		return nil, err
	}
	return c.takeBatch(ctx)
}

// Ack implements ingest.Channel. The offsets are committed asynchronously, at the latest by Close.
func (c *channel) Ack() error {
	c.acknowledgeTakenBatches()
	return nil
}

// Rollback implements ingest.Channel.
func (c *channel) Rollback() { c.rewindPartitions() }

// RejectedCount implements ingest.RejectionCounter.
func (c *channel) RejectedCount() int64 { return c.producer.RejectedCount() }

// Close implements io.Closer.
func (c *channel) Close() error {
	c.stop()
	return c.producer.Close()
}
