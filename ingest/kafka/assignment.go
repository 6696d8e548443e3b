package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// revokeTimeout is how long a rebalance waits for taken batches to be acknowledged.
	// After that the next owner also reads them, and their identity marks the duplicates.
	revokeTimeout      = 3 * time.Second
	revokePollInterval = 10 * time.Millisecond
	// rangeStartMetadataPrefix precedes partitionCursor.foreignRangeStart in the metadata
	// of a committed offset.
	rangeStartMetadataPrefix = "weir covered "
)

type partitionID struct {
	topic     string
	partition int32
}

func (id partitionID) String() string {
	return fmt.Sprintf("topic %s, partition %d", id.topic, id.partition)
}

// partitionAssignment is one period of ownership of a partition. A partition that is
// revoked and reassigned gets a new one, so batches taken earlier cannot move its offset.
type partitionAssignment struct {
	fetched, taken, acknowledged partitionCursor
	committedOffset              int64
	isRevoked                    bool

	endOffset, averageRecordBytes int64 // for the lag estimate
	fatalErr                      error
}

type offsetMap map[string]map[int32]kgo.EpochOffset

func (o offsetMap) set(id partitionID, offset kgo.EpochOffset) {
	if o[id.topic] == nil {
		o[id.topic] = map[int32]kgo.EpochOffset{}
	}
	o[id.topic][id.partition] = offset
}

// createAssignments creates an assignment at the committed offset of each partition in response.
func (c *consumer) createAssignments(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			committed := partitionCursor{offset: p.Offset, epoch: p.LeaderEpoch, foreignRangeStart: p.Offset}
			if rangeStartText, hasRangeStart := strings.CutPrefix(*cmp.Or(p.Metadata, new("")), rangeStartMetadataPrefix); hasRangeStart {
				if rangeStart, err := strconv.ParseInt(rangeStartText, 10, 64); err == nil && rangeStart >= 0 {
					committed.foreignRangeStart = min(rangeStart, p.Offset)
				}
			}
			c.assignments[partitionID{topic.Topic, p.Partition}] = &partitionAssignment{fetched: committed, taken: committed, acknowledged: committed, committedOffset: p.Offset}
		}
	}
	return nil
}

// adjustStartOffsets resolves the start of each newly assigned partition.
func (c *consumer) adjustStartOffsets(ctx context.Context, starts map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	if c.config.OffsetReset == ResetNever {
		return starts, nil
	}
	for topic, topicStarts := range starts {
		if err := c.resetOffsetsPastLogEnd(ctx, topic, topicStarts); err != nil {
			return nil, wrapWithHint(topic, err)
		}
		if err := c.setInitialOffsets(ctx, topic, topicStarts); err != nil {
			return nil, wrapWithHint(topic, err)
		}
	}
	return starts, nil
}

// resetOffsetsPastLogEnd restarts a partition at its oldest record if its committed offset
// is past the log end, as after a truncation. The client detects that only for an offset
// with a leader epoch; for any other it would silently skip to the log end.
func (c *consumer) resetOffsetsPastLogEnd(ctx context.Context, topic string, starts map[int32]kgo.Offset) error {
	var endOffsets, startOffsets kadm.ListedOffsets
	for partition, start := range starts {
		committed := start.EpochOffset()
		if committed.Offset <= 0 || committed.Epoch >= 0 {
			continue
		}
		if endOffsets == nil {
			admin := c.newAdminClient()
			var endErr, startErr error
			endOffsets, endErr = admin.ListEndOffsets(ctx, topic)
			startOffsets, startErr = admin.ListStartOffsets(ctx, topic)
			for _, err := range []error{endErr, startErr} {
				if _, isPartial := errors.AsType[*kadm.ShardErrors](err); err != nil && !isPartial {
					return err
				}
			}
		}
		// A partition that is offline is left unchecked, so that it does not block the others.
		logEnd, hasEnd := endOffsets.Lookup(topic, partition)
		logStart, hasStart := startOffsets.Lookup(topic, partition)
		if !hasEnd || !hasStart || cmp.Or(logEnd.Err, logStart.Err) != nil || committed.Offset <= logEnd.Offset {
			continue
		}
		id := partitionID{topic, partition}
		starts[partition] = kgo.NewOffset().At(logStart.Offset)
		c.assignAtOffset(id, logStart.Offset)
		c.mu.Lock()
		c.reportTruncation(id, committed.Offset, logStart.Offset)
		c.mu.Unlock()
	}
	return nil
}

// setInitialOffsets resolves the start of each partition that has no committed offset.
func (c *consumer) setInitialOffsets(ctx context.Context, topic string, starts map[int32]kgo.Offset) error {
	var initialOffsets map[int32]int64
	for partition, start := range starts {
		if start.EpochOffset().Offset >= 0 {
			continue
		}
		if initialOffsets == nil {
			var err error
			initialOffsets, err = c.listInitialOffsets(ctx, topic)
			if err != nil {
				return err
			}
		}
		offset, isListed := initialOffsets[partition]
		if !isListed {
			return kerr.LeaderNotAvailable
		}
		starts[partition] = kgo.NewOffset().At(offset)
		c.assignAtOffset(partitionID{topic, partition}, offset)
	}
	return nil
}

// assignAtOffset creates an assignment that starts at offset. That offset is committed
// like any other, so that a restart does not skip to a later log end.
func (c *consumer) assignAtOffset(id partitionID, offset int64) {
	cursor := partitionCursor{offset: offset, epoch: -1, foreignRangeStart: offset}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.assignments[id] = &partitionAssignment{fetched: cursor, taken: cursor, acknowledged: cursor, committedOffset: -1}
}

func (c *consumer) newAdminClient() *kadm.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	return kadm.NewClient(c.client)
}

// listInitialOffsets returns the initial offset of each partition of topic. ResetToLatest
// means since c.startTime, so that no record is skipped while the consumer joins the
// group, or before it discovers a new topic or partition.
func (c *consumer) listInitialOffsets(ctx context.Context, topic string) (map[int32]int64, error) {
	c.mu.Lock()
	admin, startMillis := kadm.NewClient(c.client), c.startTime.UnixMilli()
	c.mu.Unlock()
	initialOffsets := map[int32]int64{}
	mergeMinimum := func(listed kadm.ListedOffsets, err error) error {
		listed.Each(func(o kadm.ListedOffset) {
			if current, ok := initialOffsets[o.Partition]; !ok || o.Offset < current {
				initialOffsets[o.Partition] = o.Offset
			}
		})
		return cmp.Or(err, listed.Error())
	}
	if c.config.OffsetReset == ResetToEarliest {
		return initialOffsets, mergeMinimum(admin.ListStartOffsets(ctx, topic))
	}
	// List the end offsets first: a record may arrive just after the timestamp query finds none.
	if err := mergeMinimum(admin.ListEndOffsets(ctx, topic)); err != nil {
		return nil, err
	}
	return initialOffsets, mergeMinimum(admin.ListOffsetsAfterMilli(ctx, startMillis, topic))
}

// handlePartitionsRevoked waits up to revokeTimeout for the taken batches of partitions to
// be acknowledged, commits their offsets, and drops their assignments.
func (c *consumer) handlePartitionsRevoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	defer c.dropAssignments(ctx, client, partitions)
	for deadline := time.Now().Add(min(revokeTimeout, c.config.RebalanceTimeout/2)); ; time.Sleep(revokePollInterval) {
		hasUnacknowledged := false
		c.forEachAssignment(partitions, func(_ partitionID, assignment *partitionAssignment) {
			assignment.isRevoked = true
			hasUnacknowledged = hasUnacknowledged || assignment.taken != assignment.acknowledged
		})
		if !hasUnacknowledged || time.Now().After(deadline) {
			break
		}
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_ = c.commitOffsets(ctx) // On failure, the next owner reads some records again.
}

func (c *consumer) dropAssignments(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	c.forEachAssignment(partitions, func(id partitionID, assignment *partitionAssignment) {
		assignment.isRevoked = true
		delete(c.assignments, id)
	})
}

func (c *consumer) forEachAssignment(partitions map[string][]int32, visit func(partitionID, *partitionAssignment)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, partitionNumbers := range partitions {
		for _, number := range partitionNumbers {
			if id := (partitionID{topic, number}); c.assignments[id] != nil {
				visit(id, c.assignments[id])
			}
		}
	}
}

// commitOffsets commits the acknowledged offsets that have changed. After a failure, later
// calls retry an offset for as long as its assignment exists.
func (c *consumer) commitOffsets(ctx context.Context) (commitErr error) {
	c.commitMu.Lock()
	defer c.commitMu.Unlock()
	type move struct {
		assignment *partitionAssignment
		to         partitionCursor
	}
	updates, requestedOffsets := map[partitionID]move{}, offsetMap{}
	c.mu.Lock()
	client := c.client
	for id, assignment := range c.assignments {
		if assignment.acknowledged.offset >= 0 && assignment.acknowledged.offset != assignment.committedOffset {
			updates[id] = move{assignment, assignment.acknowledged}
			requestedOffsets.set(id, kgo.EpochOffset{Epoch: assignment.acknowledged.epoch, Offset: assignment.acknowledged.offset})
		}
	}
	c.mu.Unlock()
	if len(updates) == 0 {
		return nil
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(fmt.Sprint(rangeStartMetadataPrefix, updates[partitionID{topic.Topic, p.Partition}].to.foreignRangeStart))
			}
		}
		return nil
	})
	client.CommitOffsetsSync(ctx, requestedOffsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			commitErr = err
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				commitErr = cmp.Or(commitErr, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	})
	if commitErr != nil {
		return commitErr
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range updates {
		m.assignment.committedOffset = m.to.offset
	}
	return nil
}

// isRebalanceError reports whether err only indicates a new group generation, which the
// client handles automatically.
func isRebalanceError(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}
