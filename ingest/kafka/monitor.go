package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/time/rate"

	"weir/internal/timing"
)

const (
	// minCommitInterval rate-limits commits, and monitorInterval is the period of the health check.
	minCommitInterval = 100 * time.Millisecond
	monitorInterval   = time.Second
	monitorTimeout    = 5 * time.Second
	// The status shows a fetch error briefly, because a persistent error recurs within that
	// time. Data loss is reported only once, so it is shown for longer.
	fetchErrorDisplayDuration = 10 * time.Second
	dataLossDisplayDuration   = time.Hour
	// warningInterval is the minimum time between two warnings with the same message.
	warningInterval = time.Minute
)

// consumerHealth holds the errors that a consumer's status shows.
type consumerHealth struct {
	monitorErr                         error // the result of the latest health check
	fetchErrorMessage, dataLossMessage string
	fetchErrorTime, dataLossTime       time.Time
	warningThrottles                   map[string]*rate.Sometimes // by message
}

// runMonitorLoop commits offsets and updates the partitions' end offsets. The latter also
// detects an unreachable cluster, for which a poll would block without an error.
func (c *consumer) runMonitorLoop(ctx context.Context) {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.ackSignal:
			_ = c.runWithTimeout(ctx, c.commitOffsets) // The next tick retries, and reports the error.
			_ = timing.Sleep(ctx, minCommitInterval)   // The next iteration handles a cancellation.
		case <-ticker.C:
			updateErr := c.runWithTimeout(ctx, c.updateEndOffsets)
			commitErr := c.runWithTimeout(ctx, c.commitOffsets)
			err := cmp.Or(updateErr, commitErr)
			if err != nil && ctx.Err() == nil {
				c.logThrottledWarning("cannot consume from Kafka; retrying", "error", err)
			}
			c.mu.Lock()
			c.health.monitorErr = err
			c.mu.Unlock()
		}
	}
}

func (c *consumer) runWithTimeout(ctx context.Context, operation func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, monitorTimeout)
	defer cancel()
	switch err := operation(ctx); {
	case err == nil || isRebalanceError(err):
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return c.connectionMonitor.newTimeoutError(monitorTimeout)
	default:
		return wrapWithHint(strings.Join(c.topics, ", "), err)
	}
}

func (c *consumer) updateEndOffsets(ctx context.Context) error {
	topics := map[string]bool{}
	c.mu.Lock()
	for id := range c.assignments {
		topics[id.topic] = true
	}
	c.mu.Unlock()
	if c.isRegex && len(topics) == 0 {
		return c.client.Ping(ctx)
	} else if !c.isRegex {
		for _, topic := range c.topics {
			topics[topic] = true
		}
	}
	endOffsets, err := kadm.NewClient(c.client).ListEndOffsets(ctx, slices.Collect(maps.Keys(topics))...)
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, assignment := range c.assignments {
		if end, ok := endOffsets.Lookup(id.topic, id.partition); ok && end.Err == nil {
			assignment.endOffset = end.Offset
		}
	}
	err = cmp.Or(err, endOffsets.Error())
	if err == nil && c.health.monitorErr != nil {
		c.client.ForceMetadataRefresh() // A missing topic may have been created.
	}
	return err
}

// Backlog implements ingest.BacklogReporter. bytes is estimated from the lag of this member's partitions.
func (c *consumer) Backlog() (bytes, capacity int64, errorMessage string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var fatalErr error
	for _, assignment := range c.assignments {
		bytes += max(assignment.endOffset-assignment.acknowledged.offset, 0) * assignment.averageRecordBytes
		fatalErr = cmp.Or(fatalErr, assignment.fatalErr)
	}
	switch h := &c.health; {
	case cmp.Or(h.monitorErr, fatalErr) != nil:
		errorMessage = cmp.Or(h.monitorErr, fatalErr).Error()
	case time.Since(h.fetchErrorTime) < fetchErrorDisplayDuration:
		errorMessage = h.fetchErrorMessage
	case time.Since(h.dataLossTime) < dataLossDisplayDuration:
		errorMessage = h.dataLossMessage
	}
	return bytes, 0, errorMessage
}

// reportDataLoss reports records that are permanently lost. The caller holds c.mu.
func (c *consumer) reportDataLoss(message string) {
	c.health.dataLossMessage, c.health.dataLossTime = message, time.Now()
	c.logger.Error("RECORDS LOST: " + message)
}

// reportTruncation reports a partition whose offset moved backward. The caller holds c.mu.
func (c *consumer) reportTruncation(id partitionID, oldOffset, newOffset int64) {
	c.reportDataLoss(fmt.Sprintf("%s moved back from offset %d to %d, so new records may be mistaken for duplicates", id, oldOffset, newOffset))
}

// reportFetchError reports the error of a fetch that the client retries.
func (c *consumer) reportFetchError(err error) {
	c.logThrottledWarning("cannot consume from Kafka; retrying", "error", err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.health.fetchErrorMessage, c.health.fetchErrorTime = err.Error(), time.Now()
}

// reportStoppedPartition reports a partition that the client has stopped fetching.
func (c *consumer) reportStoppedPartition(id partitionID, err error) {
	c.logger.Error("stopped consuming a partition", "error", err)
	c.mu.Lock()
	defer c.mu.Unlock()
	if assignment := c.assignments[id]; assignment != nil {
		assignment.fatalErr = fmt.Errorf("%s: %w", id, err)
	}
}

// logThrottledWarning logs each distinct message at most once per warningInterval.
func (c *consumer) logThrottledWarning(message string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.health.warningThrottles == nil {
		c.health.warningThrottles = map[string]*rate.Sometimes{}
	}
	if c.health.warningThrottles[message] == nil {
		c.health.warningThrottles[message] = &rate.Sometimes{Interval: warningInterval}
	}
	c.health.warningThrottles[message].Do(func() { c.logger.Warn(message, args...) })
}
