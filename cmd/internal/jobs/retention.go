package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"weir/cmd/internal/collector"
	"weir/cmd/internal/store"
	"weir/etl/warehouse"
)

// Retention is the number of days before today that are kept, or 0 to keep all. Age is
// measured by the clock, so a line dated in the future expires nothing.
type Retention struct {
	HitDays   int // also applies to rejected lines
	SpoolDays int
}

// Cleaner compresses the spool, and deletes spool files and stored days past their retention.
type Cleaner struct {
	Store          *store.Store // must have a Ledger
	SpoolDirectory string
	Retention      Retention
	Logger         *slog.Logger
}

// ApplyRetention deletes what is expired at now, and compresses the spool files at least minAge old.
func (c *Cleaner) ApplyRetention(ctx context.Context, now time.Time, minAge time.Duration) error {
	spoolCleaner := collector.SpoolCleaner{
		Directory: c.SpoolDirectory, Data: c.Store.Data, Ledger: c.Store.Ledger, RetentionDays: c.Retention.SpoolDays,
		IsStored: c.Store.Warehouse.ContainsStream, Logger: c.Logger,
	}
	spoolErr := spoolCleaner.ApplyRetention(ctx, now, minAge)
	retentionErr := c.deleteExpiredDays(now)
	return errors.Join(spoolErr, retentionErr)
}

func (c *Cleaner) deleteExpiredDays(now time.Time) error {
	if c.Retention.HitDays == 0 {
		return nil
	}
	snapshot, err := c.Store.Warehouse.Snapshot()
	if err != nil {
		return err
	}
	_, warehouseTime, err := snapshot.ReadClockAt(now)
	if err != nil {
		return err
	}
	firstRetainedDay := warehouse.TruncateToDay(warehouseTime) - warehouse.Day(c.Retention.HitDays)
	retentionStart := max(firstRetainedDay.String(), snapshot.Metadata[warehouse.RetentionStartKey])
	change := warehouse.Change{Metadata: map[string]string{warehouse.RetentionStartKey: retentionStart}}
	for _, f := range snapshot.Files {
		if f.Day < firstRetainedDay {
			change.RemovedPaths = append(change.RemovedPaths, f.Path)
		}
	}
	if len(change.RemovedPaths) == 0 {
		return nil
	}
	err = c.Store.Warehouse.Commit(change)
	if errors.Is(err, warehouse.ErrConflict) {
		return nil // the next call retries with a new snapshot
	} else if err != nil {
		return fmt.Errorf("retention: %w", err)
	}
	c.Logger.Info("deleted days past --retain", "before", firstRetainedDay.String())
	return nil
}
