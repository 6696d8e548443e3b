// Package disk implements the durable channel: a bounded, checksummed queue of batches
// on disk.
package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"weir/ingest"
	"weir/internal/cond"
	"weir/internal/durable"
	"weir/internal/recordlog"
)

// segmentBytes is the size at which a new segment starts. Delivered batches stay on
// disk until their whole segment is delivered.
const segmentBytes = 16 << 20

// Channel implements ingest.Channel.
type Channel struct {
	config Config
	lock   *flock.Flock

	putSemaphore *semaphore.Weighted // held instead of mu during a Put's write and sync, so that Take is not blocked

	mu       cond.Mutex
	segments []*segment // oldest first; the last is written to
	// Byte offsets from the start of the queue: ackedOffset <= takenOffset <= endOffset.
	ackedOffset, takenOffset, endOffset int64
	queuedEvents, takenEvents           int64 // from ackedOffset to endOffset, and to takenOffset
	capacityLimitDisabled               bool
	isPutBlocked                        func() bool // whether the current Put lacks capacity; nil if none is waiting

	// For a frame with several batches: the payload bytes acknowledged and taken, and those not yet taken.
	ackedInFrame, takenInFrame int
	frameRemainder             []byte
}

// New opens the channel in config.Directory, with the batches that are queued there.
// It creates the directory if necessary.
func New(config Config) (*Channel, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	c := &Channel{config: config, putSemaphore: semaphore.NewWeighted(1)}
	if err := durable.MkdirAll(c.Dir()); err != nil {
		return nil, err
	}
	c.lock = flock.New(filepath.Join(c.Dir(), "lock"))
	locked, err := c.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another channel: give each channel its own directory", c.Dir())
	}
	if err := c.recover(); err != nil {
		return nil, errors.Join(fmt.Errorf("channel: %w", err), c.Close())
	}
	c.countQueuedEvents()
	return c, nil
}

// Close releases the channel's files.
func (c *Channel) Close() error {
	var err error
	for _, s := range c.segments {
		err = errors.Join(err, s.file.Close())
	}
	return errors.Join(err, c.lock.Unlock())
}

// Put implements ingest.Channel. An empty channel accepts batches of any size.
func (c *Channel) Put(ctx context.Context, batches ...*ingest.Batch) error {
	// The batches share one frame, because a power failure could persist a later frame and tear an earlier one.
	payload, length := ingest.Encode(batches...)
	size := recordlog.ComputeFrameSize(length)
	events := ingest.CountEvents(batches)
	if !c.putSemaphore.TryAcquire(1) {
		if err := c.putSemaphore.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer c.putSemaphore.Release(1)
	if err := c.waitForCapacity(ctx, events, size); err != nil {
		return err
	}
	if err := c.checkSpace(size); err != nil {
		// Delivered batches may be using the space. Start a new segment so that theirs can be removed.
		_, rollErr := c.getWritableSegment(1)
		removeErr := c.removeDeliveredSegments()
		return errors.Join(err, rollErr, removeErr)
	}
	last, err := c.getWritableSegment(segmentBytes)
	if err != nil {
		return err
	}
	if _, err := recordlog.AppendFrame(last.file, c.endOffset-last.start, true, payload...); err != nil {
		return err
	}
	c.mu.Update(func() {
		c.endOffset += size
		c.queuedEvents += events
	})
	return nil
}

// waitForCapacity blocks until the channel can accept events events of size bytes in total.
// Meanwhile Take returns ErrAckRequired instead of blocking.
func (c *Channel) waitForCapacity(ctx context.Context, events, size int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isPutBlocked = func() bool { return !c.hasCapacity(events, size) }
	defer func() { c.isPutBlocked = nil }()
	if c.isPutBlocked() {
		c.mu.NotifyAll()
	}
	return c.mu.Wait(ctx, func() bool { return !c.isPutBlocked() })
}

func (c *Channel) hasCapacity(events, size int64) bool {
	return c.endOffset == c.ackedOffset || c.capacityLimitDisabled || c.endOffset-c.ackedOffset+size <= c.config.CapacityBytes ||
		c.config.CapacityEvents > 0 && c.queuedEvents+events <= c.config.CapacityEvents
}

// DisableCapacityLimit implements ingest.BoundedChannel.
func (c *Channel) DisableCapacityLimit() { c.mu.Update(func() { c.capacityLimitDisabled = true }) }

// Dir returns the directory that contains the channel's files.
func (c *Channel) Dir() string { return c.config.Directory }

// checkSpace fails if writing size bytes would leave less than MinFreeBytes on the disk,
// which nginx may also log to.
func (c *Channel) checkSpace(size int64) error {
	return durable.RequireFreeSpace(c.Dir(), durable.NoReserve, c.config.MinFreeBytes+size)
}

// getWritableSegment returns the segment for the next batch: a new one, if the last has
// reached maxSegmentBytes.
func (c *Channel) getWritableSegment(maxSegmentBytes int64) (*segment, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.segments[len(c.segments)-1]; c.endOffset-last.start < maxSegmentBytes {
		return last, nil
	}
	next, err := openSegment(c.Dir(), c.endOffset)
	if err == nil {
		c.segments = append(c.segments, next)
	}
	return next, err
}

// Take implements ingest.Channel.
func (c *Channel) Take(ctx context.Context) (b *ingest.Batch, err error) {
	encoded := c.frameRemainder
	if len(encoded) > 0 {
		b = new(ingest.Batch)
	} else if b, encoded, err = c.readFrame(ctx); err != nil {
		return nil, err
	}
	remaining, err := b.Decode(encoded)
	if err != nil {
		return nil, c.newPermanentCorruptionError(err)
	}
	if len(c.frameRemainder) == 0 {
		remaining = bytes.Clone(remaining) // it must outlive b's buffer
	}
	c.takenEvents += int64(b.Len())
	c.frameRemainder, c.takenInFrame = remaining, c.takenInFrame+len(encoded)-len(remaining)
	if len(remaining) == 0 {
		c.takenOffset, c.takenInFrame = c.takenOffset+recordlog.ComputeFrameSize(c.takenInFrame), 0
	}
	return b, nil
}

// readFrame reads the next frame into a new batch's buffer, and returns the batch and the
// payload bytes that are not yet taken.
func (c *Channel) readFrame(ctx context.Context) (*ingest.Batch, []byte, error) {
	var current *segment
	var isFull bool
	err := c.mu.LockAndWait(ctx, func() bool {
		for _, s := range c.segments {
			if s.start <= c.takenOffset {
				current = s
			}
		}
		isFull = c.takenOffset == c.endOffset && c.isPutBlocked != nil && c.isPutBlocked()
		return c.takenOffset < c.endOffset || isFull
	})
	if err != nil {
		return nil, nil, err
	} else if isFull {
		return nil, nil, ingest.ErrAckRequired
	}
	b := ingest.NewBatch()
	payload, err := recordlog.ReadFrame(current.file, c.takenOffset-current.start, b.Data)
	if errors.Is(err, recordlog.ErrCorrupt) || errors.Is(err, io.EOF) {
		err = c.newPermanentCorruptionError(fmt.Errorf("%s is corrupt at byte %d: %w", current.file.Name(), c.takenOffset-current.start, err))
	}
	if err != nil {
		return nil, nil, err
	}
	return b, payload[min(c.takenInFrame, len(payload)):], nil
}

func (c *Channel) newPermanentCorruptionError(err error) error {
	return ingest.PermanentError{Err: c.wrapWithCorruptionHint(err)}
}

// Ack implements ingest.Channel.
func (c *Channel) Ack() error {
	if err := writeState(c.Dir(), c.takenOffset, c.takenInFrame); err != nil {
		return err
	}
	c.ackedInFrame = c.takenInFrame
	c.mu.Update(func() {
		c.ackedOffset = c.takenOffset
		c.queuedEvents -= c.takenEvents
		c.takenEvents = 0
	})
	return c.removeDeliveredSegments()
}

func (c *Channel) removeDeliveredSegments() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.segments) > 1 && c.segments[1].start <= c.ackedOffset {
		file := c.segments[0].file
		closeErr := file.Close()
		removeErr := os.Remove(file.Name())
		err = errors.Join(err, closeErr, removeErr)
		c.segments = c.segments[1:]
	}
	return err
}

// Rollback implements ingest.Channel.
func (c *Channel) Rollback() {
	c.takenOffset, c.takenInFrame, c.takenEvents, c.frameRemainder = c.ackedOffset, c.ackedInFrame, 0, nil
}
