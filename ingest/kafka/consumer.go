package kafka

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
)

// consumer implements the source and the read side of the channel.
//
// One goroutine, the reader, calls start, takeBatch, acknowledgeTakenBatches, rewind and stop.
// runPollLoop fetches ahead of it, and runMonitorLoop commits offsets and measures the lag.
// The client sends heartbeats independently, so a blocked reader does not stall the group.
type consumer struct {
	topics            []string // one pattern if isRegex
	isRegex           bool
	config            *ConsumerConfig
	options           []kgo.Opt
	logger            *slog.Logger
	connectionMonitor connectionMonitor
	pollLimiter       *pollLimiter
	decoder           recordDecoder // used only by runPollLoop

	client      *kgo.Client // nil unless started
	startTime   time.Time
	cancel      context.CancelFunc
	workers     sync.WaitGroup
	pollResults chan pollResult
	ackSignal   chan struct{}  // wakes runMonitorLoop
	queue       []fetchedBatch // the batches of the current poll that the reader has not taken

	commitMu    sync.Mutex // locked before mu
	mu          sync.Mutex
	assignments map[partitionID]*partitionAssignment
	pollCtx     context.Context // canceled by a rewind, which invalidates the polls made under it
	cancelPolls context.CancelFunc
	health      consumerHealth
}

type pollResult struct {
	pollCtx context.Context
	batches []fetchedBatch
}

func newConsumer(config SourceConfig, env ingest.Env) (*consumer, error) {
	c := &consumer{topics: config.Topics, isRegex: config.TopicPattern != nil, config: &config.Consumer, logger: env.Logger}
	c.decoder.decodingOptions = decodingOptions{
		avro: config.AvroEvents, maxBatchEvents: config.MaxBatchEvents, topicHeader: config.TopicHeader, headerMapping: config.HeaderMapping,
	}
	if c.isRegex {
		c.topics = []string{"^(?:" + config.TopicPattern.String() + ")$"}
	} else if err := validateTopicNames(c.topics); err != nil {
		return nil, err
	}
	var err error
	c.options, err = c.config.buildOptions(config.Brokers, &c.connectionMonitor)
	if err != nil {
		return nil, err
	}
	c.pollLimiter, err = newPollLimiter(max(maxDecompressedBatchBytes, c.config.MaxPartitionFetchBytes))
	if err != nil {
		return nil, err
	}
	c.options = append(c.options,
		kgo.ConsumeTopics(c.topics...), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.OnOffsetsFetched(c.createAssignments), kgo.AdjustFetchOffsetsFn(c.adjustStartOffsets),
		kgo.OnPartitionsRevoked(c.handlePartitionsRevoked), kgo.OnPartitionsLost(c.dropAssignments),
		kgo.KeepControlRecords(), kgo.WithDecompressor(c.pollLimiter), kgo.WithHooks(c.pollLimiter),
		kgo.RetryBackoffFn(c.pollLimiter.computeRetryDelay),
	)
	if c.isRegex {
		c.options = append(c.options, kgo.ConsumeRegex())
	}
	return c, kgo.ValidateOpts(c.options...)
}

func validateTopicNames(topics []string) (err error) {
	if len(topics) == 0 {
		return errors.New("no topics and no topic pattern are configured")
	}
	for _, topic := range topics {
		err = errors.Join(err, ValidateTopicName(topic))
	}
	return err
}

// start joins the group. It does nothing if the consumer has already started.
func (c *consumer) start() (err error) {
	c.mu.Lock() // The client's callbacks block until c.client is set.
	defer c.mu.Unlock()
	if c.client != nil {
		return nil
	}
	c.startTime, c.assignments = time.Now(), map[partitionID]*partitionAssignment{}
	c.client, err = kgo.NewClient(c.options...)
	if err != nil {
		return err
	}
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.Background())
	c.pollCtx, c.cancelPolls = context.WithCancel(context.Background())
	c.pollResults, c.ackSignal = make(chan pollResult), make(chan struct{}, 1)
	c.workers.Go(func() { c.runPollLoop(ctx) })
	c.workers.Go(func() { c.runMonitorLoop(ctx) })
	return nil
}

// stop commits the acknowledged offsets and leaves the group.
func (c *consumer) stop() {
	if c.client == nil {
		return
	}
	c.cancel()
	c.rewindPartitions()
	c.workers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := c.commitOffsets(ctx); err != nil {
		c.logger.Warn("cannot commit the final offsets; some records will be read again", "error", err)
	}
	c.mu.Lock()
	clear(c.assignments)
	c.mu.Unlock()
	c.client.AllowRebalance()
	_ = c.client.LeaveGroupContext(ctx) // On failure, the session expires.
	c.client.Close()
	c.client = nil
}

// takeBatch blocks until the next batch is available or ctx ends.
func (c *consumer) takeBatch(ctx context.Context) (*ingest.Batch, error) {
	for {
		if b := c.dequeueBatch(); b != nil {
			return b, nil
		}
		// Unread records remain in Kafka, so a shutdown does not need to drain them.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		select {
		case p := <-c.pollResults:
			if p.pollCtx.Err() == nil {
				c.queue = p.batches
			}
		case <-ctx.Done():
		}
	}
}

// dequeueBatch returns the next batch of the current poll, or nil if there is none.
func (c *consumer) dequeueBatch() *ingest.Batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > 0 {
		next := c.queue[0]
		c.queue[0] = fetchedBatch{} // Release the batch to the garbage collector.
		c.queue = c.queue[1:]
		assignment := next.assignment
		if assignment.isRevoked {
			continue // The partition's next owner reads it.
		}
		if next.batch == nil && assignment.acknowledged == assignment.taken {
			assignment.acknowledged = next.endCursor
		}
		assignment.taken = next.endCursor
		if next.batch != nil {
			return next.batch
		}
	}
	return nil
}

// acknowledgeTakenBatches marks all taken batches as durable, and triggers a commit of their offsets.
func (c *consumer) acknowledgeTakenBatches() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, assignment := range c.assignments {
		assignment.acknowledged = assignment.taken
	}
	select {
	case c.ackSignal <- struct{}{}:
	default:
	}
}

// rewindPartitions causes all unacknowledged records to be fetched again.
func (c *consumer) rewindPartitions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, assignment := range c.assignments {
		assignment.taken = assignment.acknowledged
	}
	c.queue = nil
	if c.client != nil {
		c.cancelPolls()
	}
}
