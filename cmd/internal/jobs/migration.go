package jobs

import (
	"context"
	"log/slog"
	"time"

	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
)

// migration derives the columns that files of an older format lack, or have in an earlier definition.
type migration struct {
	store  *store.Store
	logger *slog.Logger
	// config may lack Rules and Geo, which then default as described at Config.ETL.
	config etl.Config
}

// runIfNeeded migrates outdated files for about timeBudget, or all if that is 0. If snapshot has none, it does no I/O.
func (m *migration) runIfNeeded(ctx context.Context, snapshot *warehouse.Snapshot, timeBudget time.Duration) (err error) {
	table := m.store.Warehouse.Schema
	if len(etl.ListOutdatedFiles(snapshot, table)) == 0 {
		return nil
	}
	if m.config.Geo == nil {
		m.config.Geo, err = store.OpenDefaultGeo(m.store.Data) // kept, since a failed migration is retried
		if err != nil {
			return err
		}
	}
	config := m.config
	config.Warehouse = m.store.Warehouse
	if config.Rules == nil {
		config.Rules, err = etl.CompileRules(etl.GetStoredRules(snapshot))
		if err != nil {
			return err
		}
	}
	migratedHits, err := etl.Migrate(ctx, config, timeBudget)
	if migratedHits > 0 {
		m.logger.Info("migrated stored hits to the current format", "hits", migratedHits, "format", table.Format)
	}
	return err
}
