package disk

import (
	"context"
)

// Backlog implements ingest.BacklogReporter.
func (c *Channel) Backlog() (bytes, capacity int64, errorMessage string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bytes, capacity = c.endOffset-c.ackedOffset, c.config.CapacityBytes
	return bytes, max(capacity, scaleLimit(c.config.CapacityEvents, c.queuedEvents, bytes)), ""
}

// CountEvents implements ingest.EventCounter.
func (c *Channel) CountEvents() (events, capacity int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.CapacityEvents > 0 {
		capacity = max(c.config.CapacityEvents, scaleLimit(c.config.CapacityBytes, c.endOffset-c.ackedOffset, c.queuedEvents))
	}
	return c.queuedEvents, capacity
}

// scaleLimit returns limit*numerator/denominator. It converts a limit between events and
// bytes, using the mean size of the queued events.
func scaleLimit(limit, denominator, numerator int64) int64 {
	return int64(min(float64(limit)*float64(numerator)/float64(max(denominator, 1)), 1<<62))
}

// countQueuedEvents initializes queuedEvents. It stops at corruption, which a later Take reports.
func (c *Channel) countQueuedEvents() {
	canceledCtx, cancel := context.WithCancel(context.Background())
	cancel()
	for b, err := c.Take(canceledCtx); err == nil; b, err = c.Take(canceledCtx) {
		b.Release()
	}
	c.queuedEvents = c.takenEvents
	c.Rollback()
}
