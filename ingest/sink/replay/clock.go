package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"weir/ingest"
	"weir/internal/durable"
)

// Clock returns the time at which a sink first saw an event, and persists it across crashes.
// It writes no file unless GetFirstSeenMillis is called.
type Clock struct {
	path    string
	history History
	isDirty bool

	transactionMillis int64 // the time of this transaction, or 0
	batch             *ingest.Batch
	seenRanges        SeenRanges // of batch
}

// OpenClock loads the Clock stored in env.StateDir, or returns an empty one.
func OpenClock(env ingest.Env) (*Clock, error) {
	c := &Clock{path: filepath.Join(env.StateDir, "clock.json"), history: History{}}
	data, err := os.ReadFile(c.path)
	if errors.Is(err, os.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &c.history)
	if err != nil || c.history == nil {
		return nil, fmt.Errorf("%s is corrupt; delete it, at the risk of repeating the last events", c.path)
	}
	return c, nil
}

// GetFirstSeenMillis returns the time of the event of b at offset. Call Save before sending
// data that depends on the result.
func (c *Clock) GetFirstSeenMillis(b *ingest.Batch, offset int64) int64 {
	if c.transactionMillis == 0 {
		c.transactionMillis = time.Now().UnixMilli()
	}
	if b != c.batch {
		c.seenRanges = c.history.RecordBatch(b, c.transactionMillis)
		c.batch, c.isDirty = b, true
	}
	if seenRange, ok := c.seenRanges.Find(offset); ok {
		return seenRange.Millis
	}
	return c.transactionMillis
}

// Save persists the times that GetFirstSeenMillis has returned.
func (c *Clock) Save() error {
	if !c.isDirty {
		return nil
	}
	data, err := json.Marshal(c.history)
	if err == nil {
		err = durable.MkdirAll(filepath.Dir(c.path))
	}
	if err == nil {
		err = durable.WriteFile(c.path, data)
	}
	c.isDirty = err != nil
	return err
}

// Commit ends a transaction that succeeded.
func (c *Clock) Commit() {
	c.history.Commit()
	c.Abort()
}

// Abort ends a transaction that will be retried.
func (c *Clock) Abort() { c.transactionMillis, c.batch = 0, nil }
