package ledger

import (
	"context"
	"sync"

	"weir/ingest"
	"weir/internal/position"
)

// Cursor tracks the offset up to which each stream was emitted into one pipeline. Sources
// that share a Cursor emit each line once, whichever of them reads it first.
type Cursor struct {
	Ledger *Ledger
	Name   string

	shipMu sync.Mutex // locked before Ledger.mu
	// rewoundOffsets overrides the ledger's offsets. Ledger.mu guards it.
	rewoundOffsets map[position.Stream]int64
}

// RewindTo moves the offset of each stream back to its first byte that is not in
// committedRanges, the ranges that the pipeline's sink has stored. Call it at each start,
// so that lines lost by a corrupt channel, or by a sink restored from a backup, are read
// again from their files.
func (c *Cursor) RewindTo(committedRanges map[position.Stream]position.Ranges) {
	c.Ledger.mu.Lock()
	defer c.Ledger.mu.Unlock()
	c.rewoundOffsets = map[position.Stream]int64{}
	for id, stream := range c.Ledger.streams {
		if gaps := committedRanges[id].FindMissing(position.Range{End: stream.Cursors[c.Name]}); len(gaps) > 0 {
			c.rewoundOffsets[id] = gaps[0].Start
		}
	}
}

// GetOffset returns the number of bytes of stream id that have been emitted.
func (c *Cursor) GetOffset(id position.Stream) int64 {
	c.Ledger.mu.Lock()
	defer c.Ledger.mu.Unlock()
	if offset, ok := c.rewoundOffsets[id]; ok {
		return offset
	}
	if stream := c.Ledger.streams[id]; stream != nil {
		return stream.Cursors[c.Name]
	}
	return 0
}

// ShipBatch takes ownership of batch, emits its lines beyond the cursor's offset, and
// advances the cursor. After a crash between the last two steps, those lines are emitted
// again with the same positions.
func (c *Cursor) ShipBatch(ctx context.Context, batch *ingest.Batch, emit ingest.Emit) error {
	c.shipMu.Lock()
	defer c.shipMu.Unlock()
	id, end := batch.Stream, batch.Range.End
	offset := c.GetOffset(id)
	if offset >= end {
		batch.Release()
		return nil
	}
	batch.DropBefore(offset)
	if err := c.Ledger.Sync(); err != nil {
		return err
	}
	if err := emit(ctx, batch); err != nil {
		return err
	}
	return c.Advance(id, end)
}

// Advance raises the offset of stream id to end, if it is lower.
func (c *Cursor) Advance(id position.Stream, end int64) error {
	return c.Ledger.withLatestState(func() error {
		if _, ok := c.rewoundOffsets[id]; ok {
			c.rewoundOffsets[id] = end
		}
		if c.Ledger.streams[id] == nil {
			return nil // the journal was truncated concurrently, so the file is read again from offset 0
		}
		return c.Ledger.appendRecord(journalRecord{Stream: &streamState{ID: id, Cursors: map[string]int64{c.Name: end}}})
	})
}
