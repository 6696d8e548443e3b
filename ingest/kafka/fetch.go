package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/timing"
)

func (c *consumer) runPollLoop(ctx context.Context) {
	for {
		pollCtx := c.seekAfterRewind(ctx)
		if ctx.Err() != nil {
			return
		}
		fetches := c.client.PollFetches(pollCtx)
		c.pollLimiter.reset()
		// Rebalances are blocked until AllowRebalance, so the records match the current assignments.
		batches := c.decodeFetches(fetches)
		c.client.AllowRebalance()
		if len(batches) > 0 {
			select {
			case c.pollResults <- pollResult{pollCtx, batches}:
			case <-pollCtx.Done():
			}
		}
		hasErrors := c.handleFetchErrors(fetches)
		if hasErrors && len(batches) == 0 {
			_ = timing.Sleep(pollCtx, pollRetryDelay) // The next iteration handles a cancellation.
		}
	}
}

// seekAfterRewind returns the context for the next poll. After a rewind, it first seeks
// each partition back to its acknowledged offset.
func (c *consumer) seekAfterRewind(ctx context.Context) (pollCtx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pollCtx.Err() == nil || ctx.Err() != nil {
		return c.pollCtx
	}
	c.pollCtx, c.cancelPolls = context.WithCancel(context.Background())
	seekOffsets := offsetMap{}
	for id, assignment := range c.assignments {
		if assignment.fetched != assignment.acknowledged && !assignment.isRevoked {
			assignment.fetched = assignment.acknowledged
			seekOffsets.set(id, kgo.EpochOffset{Epoch: -1, Offset: assignment.acknowledged.offset})
		}
	}
	c.client.SetOffsets(seekOffsets)
	return c.pollCtx
}

func (c *consumer) decodeFetches(fetches kgo.Fetches) (batches []fetchedBatch) {
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, p := range topic.Partitions {
				if len(p.Records) == 0 {
					continue
				}
				assignment, startCursor := c.reconcileAssignment(partitionID{topic.Topic, p.Partition}, &p)
				firstIndex := len(batches)
				batches = c.decoder.decodeRecords(batches, p.Records, formatForeignStream(topic.Topic, topic.TopicID, p.Partition), startCursor)
				for i := range batches[firstIndex:] {
					batches[firstIndex+i].assignment = assignment
				}
				c.mu.Lock()
				assignment.fetched = batches[len(batches)-1].endCursor
				c.mu.Unlock()
			}
		}
	}
	if c.decoder.nonAvroCount > 0 {
		c.logThrottledWarning("records are not Flume Avro events; using their values as bodies", "records", c.decoder.nonAvroCount)
		c.decoder.nonAvroCount = 0
	}
	return batches
}

// reconcileAssignment returns the assignment of partition id and the cursor that precedes
// the records in p. It reports a truncation, or a deletion of unread records.
func (c *consumer) reconcileAssignment(id partitionID, p *kgo.FetchPartition) (*partitionAssignment, partitionCursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	firstRecord := p.Records[0]
	firstCursor := partitionCursor{offset: firstRecord.Offset, epoch: -1, foreignRangeStart: firstRecord.Offset}
	assignment := c.assignments[id]
	if assignment == nil {
		return &partitionAssignment{isRevoked: true}, firstCursor
	}
	switch expectedOffset := assignment.fetched.offset; {
	case expectedOffset < 0:
		assignment.fetched, assignment.taken, assignment.acknowledged = firstCursor, firstCursor, firstCursor
	case expectedOffset > firstRecord.Offset:
		c.reportTruncation(id, expectedOffset, firstRecord.Offset)
		assignment.fetched = firstCursor
	case expectedOffset < p.LogStartOffset && expectedOffset < firstRecord.Offset:
		resumeOffset := min(p.LogStartOffset, firstRecord.Offset)
		c.reportDataLoss(fmt.Sprintf("Kafka deleted up to %d records of %s, from offset %d, before they were read; raise the topic's retention", resumeOffset-expectedOffset, id, expectedOffset))
		// The deleted range stays a gap, which a member that fetched it earlier can still fill.
		assignment.fetched = partitionCursor{offset: resumeOffset, epoch: -1, foreignRangeStart: resumeOffset}
		if assignment.acknowledged.offset == expectedOffset {
			assignment.taken, assignment.acknowledged = assignment.fetched, assignment.fetched
		}
	}
	assignment.endOffset, assignment.averageRecordBytes = p.HighWatermark, int64(len(firstRecord.Value)+len(p.Records[len(p.Records)/2].Value)+2)/2
	return assignment, assignment.fetched
}

// pollRetryDelay prevents a busy loop in runPollLoop while an error persists.
const pollRetryDelay = 100 * time.Millisecond

// handleFetchErrors reports the errors in fetches, and returns whether any is a failure.
// The client retries failed fetches, except after kgo.ErrMaxDecompress.
func (c *consumer) handleFetchErrors(fetches kgo.Fetches) (failed bool) {
	var deletedTopics []string
	fetches.EachError(func(topic string, partition int32, err error) {
		switch {
		case errors.Is(err, errPollLimitReached), errors.Is(err, context.Canceled), isRebalanceError(err):
			return
		case errors.As(err, new(*kgo.ErrDataLoss)):
			c.mu.Lock()
			c.reportDataLoss(err.Error())
			c.mu.Unlock()
		case errors.Is(err, kgo.ErrMaxDecompress):
			c.reportStoppedPartition(partitionID{topic, partition}, fmt.Errorf("%w; raise max.partition.fetch.bytes, or advance the group's offset", err))
		case errors.Is(err, kerr.UnknownTopicID):
			deletedTopics = append(deletedTopics, topic)
		default:
			c.reportFetchError(wrapWithHint(cmp.Or(topic, strings.Join(c.topics, ", ")), err))
		}
		failed = true
	})
	if len(deletedTopics) > 0 {
		c.resetDeletedTopics(deletedTopics)
	}
	return failed
}

// resetDeletedTopics discards the state of topics that were deleted and possibly recreated.
func (c *consumer) resetDeletedTopics(topics []string) {
	c.logThrottledWarning("topic was deleted; a new topic with the same name is read as a new stream", "topic", topics[0])
	c.mu.Lock()
	for id := range c.assignments {
		if slices.Contains(topics, id.topic) {
			delete(c.assignments, id)
		}
	}
	c.mu.Unlock()
	c.client.PurgeTopicsFromClient(topics...)
	if !c.isRegex {
		c.client.AddConsumeTopics(topics...)
	}
}
