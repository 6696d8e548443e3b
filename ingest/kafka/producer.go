package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/internal/position"
)

const (
	// maxPartitionCountAge is the maximum age of a cached partition count that is used to
	// reject an event.
	maxPartitionCountAge = time.Second
	// closeTimeout is how long a shutdown waits for responses to outstanding requests.
	closeTimeout = 2 * time.Second
)

// producer implements the sink and the write side of the channel.
type producer struct {
	config            ProducerConfig
	partitioning      Partitioning
	encoding          encodingOptions
	router            router
	options           []kgo.Opt
	connectionMonitor connectionMonitor
	keyPartitioner    kgo.TopicPartitioner
	deadLetters       *deadletter.File
	sentLog           *sentLog

	sender                  *sender // nil before the first use and after a failure
	topics                  map[string]topicInfo
	openBatch, sendingBatch *produceBatch
	inFlight                *asyncSend // the send of sendingBatch, or nil
}

type topicInfo struct {
	partitionCount int32 // 0 if the topic name is invalid
	fetchTime      time.Time
}

// asyncSend is the sending of one produceBatch in a separate goroutine.
type asyncSend struct {
	cancel    context.CancelFunc
	done      chan struct{}
	err       error
	isAborted bool // whether its transaction was aborted
}

func newProducer(config SinkConfig, env ingest.Env) (*producer, error) {
	if err := config.validateTopic(); err != nil {
		return nil, err
	}
	if partition := config.Partitioning.FixedPartition; partition != nil && *partition < 0 {
		return nil, fmt.Errorf("the fixed partition %d is negative", *partition)
	}
	p := &producer{
		config: config.Producer, partitioning: config.Partitioning,
		encoding:    encodingOptions{avro: config.AvroEvents, timestampHeader: config.TimestampHeader, headerMapping: config.HeaderMapping},
		router:      router{topic: config.Topic, template: config.TopicTemplate, topicHeader: config.TopicHeader},
		deadLetters: deadletter.New(env), openBatch: &produceBatch{}, sendingBatch: &produceBatch{},
		keyPartitioner: kgo.StickyKeyPartitioner(nil).ForTopic(""), // murmur2, as in Java
	}
	var err error
	p.options, err = p.config.buildOptions(config.Brokers, &p.connectionMonitor)
	if err != nil {
		return nil, err
	}
	p.sentLog, err = openSentLog(env.StateDir)
	if err != nil {
		return nil, err
	}
	return p, kgo.ValidateOpts(p.options...)
}

// Write implements ingest.Sink.
func (p *producer) Write(ctx context.Context, b *ingest.Batch) error {
	defer b.Release()
	if p.inFlight != nil && p.inFlight.isAborted {
		if err := p.waitForSend(ctx); err != nil {
			return err
		}
	}
	for topic, routed := range p.router.routeBatch(b) {
		for _, unsent := range p.sentLog.addBatch(routed) {
			if err := p.addBatch(ctx, topic, unsent); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *producer) addBatch(ctx context.Context, topic string, b *ingest.Batch) error {
	info, err := p.getTopicInfo(ctx, topic, p.config.MetadataMaxAge)
	if err != nil {
		return err
	}
	metadata := &ingest.Batch{Stream: b.Stream, File: b.File, Headers: b.Headers}
	origin, streamHash := encodeOrigin(b), xxh3.HashString(string(b.Stream))
	for e, location := range locateEvents(b) {
		record := p.openBatch.addEvent(&p.encoding, metadata, origin, e, location)
		record.Topic = topic
		if err := p.assignPartition(ctx, record, &info, streamHash); err != nil {
			return err
		}
		if p.openBatch.isFull() {
			if err := p.startSend(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// locateEvents yields each event of b with its location. The locations' ranges cover b.Range.
func locateEvents(b *ingest.Batch) iter.Seq2[*ingest.Event, eventLocation] {
	return func(yield func(*ingest.Event, eventLocation) bool) {
		var previous ingest.Event
		location := eventLocation{offset: -1, streamRange: b.Range, lineNumber: b.FirstLine}
		for e := range b.All() {
			if location.offset >= 0 {
				location.streamRange.End = e.Offset
				if !yield(&previous, location) {
					return
				}
				location.streamRange = position.Range{Start: e.Offset, End: b.Range.End}
				location.lineNumber += min(location.lineNumber, 1)
			}
			previous, location.offset = e, e.Offset
		}
		if location.offset >= 0 {
			yield(&previous, location)
		}
	}
}

// assignPartition sets record.Partition, or record.rejectionErr if the record cannot be sent.
func (p *producer) assignPartition(ctx context.Context, record *outgoingRecord, info *topicInfo, streamHash uint64) (err error) {
	headerValue, hasHeader := "", false
	if header := p.partitioning.Header; header != "" {
		headerValue, hasHeader = record.metadata.GetHeader(&record.event, header)
	}
	fixedPartition, maxBytes := p.partitioning.FixedPartition, min(p.config.MaxRecordBytes, maxRecordBytes)
	switch {
	case info.partitionCount == 0:
		record.rejectionErr = errors.New("no topic can have that name")
	case record.sizeBytes > maxBytes:
		record.rejectionErr = fmt.Errorf("the record has about %d bytes, and max.request.size allows %d", record.sizeBytes, maxBytes)
	case hasHeader:
		var ok bool
		record.Partition, ok = parsePartition(headerValue)
		if ok && record.Partition >= info.partitionCount {
			*info, err = p.getTopicInfo(ctx, record.Topic, maxPartitionCountAge)
		}
		if !ok || record.Partition >= info.partitionCount {
			record.rejectionErr = fmt.Errorf("there is no partition %.20q", headerValue)
		}
	case fixedPartition != nil && *fixedPartition >= info.partitionCount:
		delete(p.topics, record.Topic)
		return fmt.Errorf("topic %s has %d partitions; add more, or lower defaultPartitionId", record.Topic, info.partitionCount)
	case fixedPartition != nil:
		record.Partition = *fixedPartition
	case record.Key != nil:
		record.Partition = int32(p.keyPartitioner.Partition(&record.Record, int(info.partitionCount)))
	default:
		record.Partition = int32(streamHash % uint64(info.partitionCount))
	}
	return err
}

// getTopicInfo returns the metadata of topic, from the cache if that is newer than maxAge.
func (p *producer) getTopicInfo(ctx context.Context, topic string, maxAge time.Duration) (topicInfo, error) {
	info, isCached := p.topics[topic]
	if isCached && time.Since(info.fetchTime) < maxAge || !isValidTopicName(topic) {
		return info, nil
	}
	if err := p.ensureSender(); err != nil {
		return info, err
	}
	timeout := p.config.DeliveryTimeout
	requestCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	partitionCount, err := p.sender.countPartitions(requestCtx, topic)
	switch {
	case ctx.Err() != nil:
		return info, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return info, p.connectionMonitor.newTimeoutError(timeout)
	case err != nil && (topic == p.router.topic || !errors.Is(err, kerr.InvalidTopicException)):
		return info, err
	}
	if isCached && partitionCount != info.partitionCount {
		p.sender.defaultClient.ForceMetadataRefresh()
	}
	if len(p.topics) >= maxRoutingEntries {
		clear(p.topics)
	}
	p.topics[topic] = topicInfo{partitionCount, time.Now()}
	return p.topics[topic], nil
}

func (p *producer) ensureSender() (err error) {
	if p.sender == nil {
		p.topics = map[string]topicInfo{}
		p.sender, err = newSender(p.options, p.config.BatchBytes)
	}
	return err
}

// startSend waits for the previous send, and then starts sending openBatch.
func (p *producer) startSend(ctx context.Context) error {
	if err := p.waitForSend(ctx); err != nil || len(p.openBatch.records) == 0 {
		return err
	}
	if err := p.ensureSender(); err != nil {
		return err
	}
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	send, sender, records := &asyncSend{cancel: cancel, done: make(chan struct{})}, p.sender, p.openBatch.records
	go func() {
		defer close(send.done)
		send.err = sender.sendRecords(sendCtx, records)
	}()
	p.inFlight, p.openBatch, p.sendingBatch = send, p.sendingBatch, p.openBatch
	return nil
}

// waitForSend waits for the send in flight, if any. It then records the acknowledged records
// in the sent log, and the rejected ones in the dead-letter file.
func (p *producer) waitForSend(ctx context.Context) error {
	send := p.inFlight
	if send == nil {
		return nil
	}
	select {
	case <-send.done:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(p.config.DeliveryTimeout):
		return p.connectionMonitor.newTimeoutError(p.config.DeliveryTimeout)
	}
	for i := range p.sendingBatch.records {
		if r := &p.sendingBatch.records[i]; r.rejectionErr != nil {
			if err := p.deadLetters.Add(r.metadata, &r.event, fmt.Sprintf("topic %.260q: %v", r.Topic, r.rejectionErr)); err != nil {
				return err
			}
		}
	}
	send.cancel()
	p.sentLog.addRecords(p.sendingBatch.records)
	p.sendingBatch.reset()
	p.inFlight = nil
	if send.err != nil {
		// A client caches some failures, such as the old ID of a recreated topic.
		p.sender.close()
		p.sender, p.topics = nil, nil
	}
	if send.isAborted {
		return nil
	}
	return send.err
}

// Commit implements ingest.Sink.
func (p *producer) Commit(ctx context.Context) error {
	if err := p.startSend(ctx); err != nil {
		return err
	}
	if err := p.waitForSend(ctx); err != nil {
		return err
	}
	if err := p.deadLetters.Sync(); err != nil {
		return err
	}
	p.sentLog.committed = true
	return nil
}

// Abort implements ingest.Sink. A request that a broker may have received stays in the
// client, whose sequence numbers prevent it from being stored twice.
func (p *producer) Abort() {
	if p.inFlight != nil {
		p.inFlight.isAborted = true
		p.inFlight.cancel()
	}
	p.openBatch.reset()
	p.sentLog.resetTransaction()
	p.router.reset()
}

// RejectedCount implements ingest.RejectionCounter.
func (p *producer) RejectedCount() int64 { return p.deadLetters.RejectedCount() }

// Close implements io.Closer. It saves the acknowledged ranges of an uncommitted transaction.
func (p *producer) Close() error {
	if send := p.inFlight; send != nil {
		send.cancel()
		select {
		case <-send.done:
		case <-time.After(closeTimeout):
		}
	}
	if p.sender != nil {
		p.sender.close()
	}
	if send := p.inFlight; send != nil {
		<-send.done
		send.err = nil // Close itself caused the error.
	}
	sendErr := p.waitForSend(context.Background())
	syncErr := p.deadLetters.Sync()
	if err := errors.Join(sendErr, syncErr); err != nil {
		return err
	}
	return p.sentLog.save()
}
