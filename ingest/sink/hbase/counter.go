package hbase

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"weir/ingest"
	"weir/ingest/sink/replay"
	"weir/internal/durable"
)

// counter is the Simple serializer's event count. An HBase increment would count a redelivered
// event twice. Each sink therefore stores its recently counted ranges in a history column
// beside the count, and updates both atomically.
type counter struct {
	table                      *table
	row, column, historyColumn string

	history       replay.History // nil until historyColumn has been read
	storedHistory []byte         // the value of historyColumn in HBase
	pendingCount  uint64
}

func newCounter(t *table, row, column, stateDir string) (*counter, error) {
	path := filepath.Join(stateDir, "id")
	id, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		id = []byte(rand.Text()[:12])
		err = durable.MkdirAll(stateDir)
		if err == nil {
			err = durable.WriteFile(path, id)
		}
	}
	return &counter{table: t, row: row, column: column, historyColumn: column + ".weir-" + string(id)}, err
}

// recordBatch returns the ranges of b that are already counted. The caller adds the other
// events to pendingCount.
func (c *counter) recordBatch(ctx context.Context, b *ingest.Batch) (replay.SeenRanges, error) {
	if c.history == nil {
		values, err := c.table.getColumns(ctx, c.row, c.historyColumn)
		if err != nil {
			return nil, err
		}
		c.storedHistory = values[c.historyColumn]
		err = json.Unmarshal(c.storedHistory, &c.history)
		if err != nil || c.history == nil {
			c.history = replay.History{}
		}
	}
	return c.history.RecordBatch(b, 0), nil
}

func (c *counter) commit(ctx context.Context) error {
	if c.pendingCount == 0 {
		return nil
	}
	c.history.Commit()
	encodedHistory, err := json.Marshal(c.history)
	if err != nil {
		return err
	}
	// The loop repeats only if another sink updated the count concurrently.
	for swapped := false; !swapped; {
		values, err := c.table.getColumns(ctx, c.row, c.column, c.historyColumn)
		if err != nil {
			return err
		}
		oldValue, count := values[c.column], c.pendingCount
		switch {
		case !bytes.Equal(values[c.historyColumn], c.storedHistory):
			return errors.New("the counter's row was modified concurrently; it will be reread")
		case len(oldValue) == 8:
			count += binary.BigEndian.Uint64(oldValue)
		case len(oldValue) > 0:
			return fmt.Errorf("the column %s of the row %s is not a counter; choose another serializer.incrementColumn", c.column, c.row)
		}
		values[c.column], values[c.historyColumn] = binary.BigEndian.AppendUint64(nil, count), encodedHistory
		swapped, err = c.table.checkAndPut(ctx, c.row, values, c.column, oldValue)
		if err != nil {
			return err
		}
	}
	c.storedHistory, c.pendingCount = encodedHistory, 0
	return nil
}

func (c *counter) abort() { c.history, c.pendingCount = nil, 0 }
