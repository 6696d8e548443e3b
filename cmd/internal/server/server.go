// Package server wires weir run and weir serve: collection, the store, the batch jobs and
// the dashboard.
package server

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"weir/cmd/internal/collector"
	"weir/cmd/internal/importer"
	"weir/cmd/internal/jobs"
	"weir/cmd/internal/store"
	"weir/cmd/internal/warehousesink"
	"weir/dashboard"
	"weir/etl"
	"weir/ingest"
	"weir/internal/health"
)

// Config configures Run.
type Config struct {
	Collector collector.Config
	// Store must name the data directory of Collector.
	Store     store.Options
	ETL       etl.Config // its Warehouse is taken from the store
	Retention jobs.Retention
	Dashboard dashboard.Config
	Jobs      jobs.Config // its ETL is taken from this Config
	// OnReady is called with the dashboard's URL after all components have started.
	OnReady func(url string)
}

// Run rotates, collects, stores and serves until ctx ends.
func Run(ctx context.Context, config Config) (err error) {
	logger := config.Collector.Logger
	unlock, err := config.Collector.Data.LockForRun()
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // the lock is released at process exit in any case
	dashboardServer, err := dashboard.Listen(config.Dashboard)
	if err != nil {
		return err
	}
	defer dashboardServer.Close()
	hitStore, err := store.Create(config.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	logCollector, err := openCollector(config, hitStore)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, logCollector.Close()) }()
	config.Jobs.ETL = config.ETL
	jobRunner, err := jobs.NewRunner(hitStore, config.Jobs, logger)
	if err != nil {
		return err
	}

	monitor := storeMonitor{warehouse: hitStore.Warehouse, jobRunner: jobRunner}
	dashboardServer.Status = func() health.Status { return monitor.getStatus(logCollector.Status()) }
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return logCollector.Run(ctx) })
	tasks.Go(func() error { return dashboardServer.Serve(ctx, hitStore.Queries) })
	tasks.Go(func() error {
		jobRunner.Run(ctx)
		return nil
	})
	tasks.Go(func() error {
		cleaner := jobs.Cleaner{Store: hitStore, SpoolDirectory: config.Collector.SpoolDirectory, Retention: config.Retention, Logger: logger}
		collector.RunRetentionLoop(ctx, logger, cleaner.ApplyRetention)
		return nil
	})
	tasks.Go(func() error {
		health.LogTransitions(ctx, dashboardServer.Status, logger)
		return nil
	})
	config.OnReady(dashboardServer.URL())
	return tasks.Wait()
}

// openCollector opens the collector, with hitStore as one of its destinations.
func openCollector(config Config, hitStore *store.Store) (*collector.Collector, error) {
	catalog, logger := config.Collector.Catalog, config.Collector.Logger
	snapshot, err := hitStore.Warehouse.Snapshot()
	if err != nil {
		return nil, err
	}
	catalog.InferFormats(config.Collector.Logs.Paths)
	// Stored hits already prove that the format is correct.
	if snapshot.Lines.Counted == 0 {
		if err := importer.CheckFormat(catalog, config.Collector.Logs.Paths); err != nil {
			return nil, err
		}
	}
	if warning := config.ETL.Rules.DescribeChange(snapshot); warning != "" {
		logger.Warn(warning)
	}
	openSink := func(ingest.Env) (ingest.Sink, error) { return warehousesink.New(hitStore, config.ETL, catalog, logger) }
	destination := &collector.Warehouse{ID: snapshot.ID(), Open: openSink, CommittedRanges: snapshot.CommittedRanges}
	return collector.Open(config.Collector, hitStore.Ledger, destination)
}

// Serve serves the dashboard on hitStore, and runs its maintenance jobs, until ctx ends.
func Serve(ctx context.Context, hitStore *store.Store, config dashboard.Config, onReady func(url string)) error {
	dashboardServer, err := dashboard.Listen(config)
	if err != nil {
		return err
	}
	defer dashboardServer.Close()
	jobRunner, err := jobs.NewRunner(hitStore, jobs.Config{}, config.Logger)
	if err != nil {
		return err
	}
	monitor := storeMonitor{warehouse: hitStore.Warehouse, jobRunner: jobRunner}
	dashboardServer.Status = func() health.Status { return monitor.getStatus(nil) }
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return dashboardServer.Serve(ctx, hitStore.Queries) })
	tasks.Go(func() error {
		jobRunner.Run(ctx)
		return nil
	})
	onReady(dashboardServer.URL())
	return tasks.Wait()
}
