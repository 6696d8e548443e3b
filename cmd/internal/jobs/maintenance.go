package jobs

import (
	"context"
	"errors"
	"time"

	"weir/cmd/internal/store"
	"weir/etl/warehouse"
)

const (
	garbageCollectionInterval = 5 * time.Minute
	// backlogLineThreshold new lines in one iteration indicate a backlog of old lines, which
	// would invalidate a rollup as soon as it was written.
	backlogLineThreshold = 200_000
	// migrationTimeBudget lets garbage collection, rollups and reports run during a long
	// migration. Its commits change the version, so the next iteration continues it.
	migrationTimeBudget = 30 * time.Second
)

// maintenance migrates, compacts and rolls up a warehouse's files, and deletes unreferenced ones.
type maintenance struct {
	store     *store.Store
	migration migration

	lastGarbageCollection time.Time
	lastLineCount         int64
	// optimizedVersion and optimizedDay are the snapshot version and the date of the last
	// successful optimizeFiles. While both are unchanged there is nothing to do.
	optimizedVersion int64
	optimizedDay     warehouse.Day
}

func (m *maintenance) runIfDue(ctx context.Context, snapshot *warehouse.Snapshot, today warehouse.Day) error {
	hasBacklog := m.optimizedVersion > 0 && snapshot.Lines.Total()-m.lastLineCount > backlogLineThreshold
	m.lastLineCount = snapshot.Lines.Total()
	// Garbage collection runs first, since the other steps may need the disk space that it frees.
	var garbageErr error
	if time.Since(m.lastGarbageCollection) > garbageCollectionInterval {
		garbageErr = m.collectGarbage()
	}
	if hasBacklog || snapshot.Version == m.optimizedVersion && today == m.optimizedDay {
		return garbageErr
	}
	_, optimizeErr := m.optimizeFiles(ctx, snapshot, today, migrationTimeBudget, func(day warehouse.Day) bool { return day < today })
	if optimizeErr == nil {
		m.optimizedVersion, m.optimizedDay = snapshot.Version, today
	}
	return errors.Join(garbageErr, optimizeErr)
}

// optimizeFiles migrates outdated files, compacts small ones, and rolls up the days that
// isSelected accepts. A failed step does not prevent the later ones.
func (m *maintenance) optimizeFiles(
	ctx context.Context, snapshot *warehouse.Snapshot, today warehouse.Day, migrationBudget time.Duration, isSelected func(warehouse.Day) bool,
) (rolledUpDays []warehouse.Day, err error) {
	migrationErr := m.migration.runIfNeeded(ctx, snapshot, migrationBudget)
	_, compactionErr := m.store.Queries.Compact(ctx, today)
	rolledUpDays, rollupErr := m.store.Queries.RollUp(ctx, isSelected)
	return rolledUpDays, errors.Join(wrapJobError("migration", migrationErr), wrapJobError("compaction", compactionErr), wrapJobError("rollup", rollupErr))
}

func (m *maintenance) collectGarbage() error {
	m.lastGarbageCollection = time.Now()
	return wrapJobError("garbage collection", m.store.Warehouse.CollectGarbage(time.Now().Add(-warehouse.GCGracePeriod)))
}
