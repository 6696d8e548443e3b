// Package memory implements the in-memory channel. A crash loses only events that are
// not replayable, and a clean shutdown loses none.
package memory

import (
	"context"
	"slices"

	"weir/ingest"
	"weir/internal/cond"
)

// Channel implements ingest.Channel.
type Channel struct {
	config   Config
	snapshot snapshotFile

	mu                    cond.Mutex
	queue                 []*entry
	takenCount            int // the number of leading entries of queue that were taken
	events, bytes         int
	blockedPutCount       int // the number of Puts that are blocked until an Ack
	capacityLimitDisabled bool
}

type entry struct {
	batch         *ingest.Batch
	events, bytes int
	delivered     bool
}

// New returns a channel that contains the batches that the previous one saved in
// env.StateDir when it was closed.
func New(config Config, env ingest.Env) (*Channel, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	c := &Channel{config: config, snapshot: snapshotFile{dir: env.StateDir}}
	batches, err := c.snapshot.read()
	if err != nil {
		return nil, err
	}
	c.add(newEntries(batches))
	return c, nil
}

// Close saves the unacknowledged batches to the snapshot file.
func (c *Channel) Close() error {
	var batches []*ingest.Batch
	for _, e := range c.queue {
		batches = append(batches, e.batch)
	}
	return c.snapshot.write(batches)
}

func newEntries(batches []*ingest.Batch) (entries []*entry) {
	for _, b := range batches {
		entries = append(entries, &entry{batch: b, events: b.Len(), bytes: b.Size()})
	}
	return entries
}

// Put implements ingest.Channel. If the batches are replayable it blocks until they are
// acknowledged, and so does not copy them.
func (c *Channel) Put(ctx context.Context, batches ...*ingest.Batch) error {
	entries, isBorrowed := newEntries(batches), batches[0].Replayable
	var events, bytes int
	for _, e := range entries {
		events += e.events
		bytes += e.bytes
		if !isBorrowed {
			e.batch = e.batch.Clone()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.waitForAck(ctx, func() bool { return isBorrowed || c.hasCapacity(events, bytes) }); err != nil {
		return err
	}
	c.add(entries)
	if !isBorrowed {
		return nil
	}
	last := entries[len(entries)-1]
	if err := c.waitForAck(ctx, func() bool { return last.delivered }); err == nil {
		return nil
	}
	// The sink may still be reading taken entries, and may commit them: wait for Ack or Rollback.
	isFromThisPut := func(e *entry) bool { return slices.Contains(entries, e) }
	_ = c.waitForAck(context.Background(), func() bool { return !slices.ContainsFunc(c.queue[:c.takenCount], isFromThisPut) })
	if last.delivered {
		return nil
	}
	c.remove(isFromThisPut)
	return ctx.Err()
}

func (c *Channel) hasCapacity(events, bytes int) bool {
	return len(c.queue) == 0 || c.capacityLimitDisabled ||
		c.events+events <= c.config.CapacityEvents && (c.config.CapacityBytes == 0 || c.bytes+bytes <= c.config.CapacityBytes)
}

// DisableCapacityLimit implements ingest.BoundedChannel.
func (c *Channel) DisableCapacityLimit() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.capacityLimitDisabled = true
	c.mu.NotifyAll()
}

func (c *Channel) add(entries []*entry) {
	for _, e := range entries {
		c.queue = append(c.queue, e)
		c.events += e.events
		c.bytes += e.bytes
	}
	c.mu.NotifyAll()
}

func (c *Channel) remove(match func(*entry) bool) {
	c.queue = slices.DeleteFunc(c.queue, func(e *entry) bool {
		if !match(e) {
			return false
		}
		c.events -= e.events
		c.bytes -= e.bytes
		return true
	})
	c.mu.NotifyAll()
}

// Take implements ingest.Channel.
func (c *Channel) Take(ctx context.Context) (*ingest.Batch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mu.Wait(ctx, func() bool { return c.takenCount < len(c.queue) || c.takenCount > 0 && c.blockedPutCount > 0 }); err != nil {
		return nil, err
	}
	if c.takenCount == len(c.queue) {
		return nil, ingest.ErrAckRequired
	}
	c.takenCount++
	return c.queue[c.takenCount-1].batch.View(), nil
}

// Ack implements ingest.Channel.
func (c *Channel) Ack() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.queue[:c.takenCount] {
		e.delivered = true
	}
	deliveredCount := c.takenCount
	c.takenCount = 0
	c.remove(func(e *entry) bool { return e.delivered })
	return c.snapshot.recordDelivered(deliveredCount)
}

// Rollback implements ingest.Channel.
func (c *Channel) Rollback() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.takenCount = 0
	c.mu.NotifyAll()
}

// Backlog implements ingest.BacklogReporter.
func (c *Channel) Backlog() (bytes, capacity int64, errorMessage string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.bytes), int64(c.config.CapacityBytes), ""
}

// CountEvents implements ingest.EventCounter.
func (c *Channel) CountEvents() (events, capacity int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.events), int64(c.config.CapacityEvents)
}

// waitForAck blocks until ready returns true. Meanwhile Take returns ErrAckRequired instead of blocking.
func (c *Channel) waitForAck(ctx context.Context, ready func() bool) error {
	if ready() {
		return nil
	}
	c.blockedPutCount++
	defer func() { c.blockedPutCount-- }()
	c.mu.NotifyAll()
	return c.mu.Wait(ctx, ready)
}
