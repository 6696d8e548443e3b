package collector

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"weir/internal/health"
)

// RunStandalone ships without a warehouse until ctx ends. A spoolRetentionDays of 0 keeps
// all spool files. It serves /healthz and /metrics at monitorAddress, unless that is "".
func RunStandalone(ctx context.Context, config Config, spoolRetentionDays int, monitorAddress string) (err error) {
	unlock, err := config.Data.LockForRun()
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // the lock is released at process exit in any case
	fileLedger, err := config.Data.OpenLedger()
	if err != nil {
		return err
	}
	defer fileLedger.Close()
	c, err := Open(config, fileLedger, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()

	getStatus := func() health.Status { return health.Status{Components: c.Status()} }
	tasks, ctx := errgroup.WithContext(ctx)
	if monitorAddress != "" {
		serve, err := health.Listen(monitorAddress, health.NewHandler(getStatus))
		if err != nil {
			return err
		}
		tasks.Go(func() error { return serve(ctx) })
	}
	tasks.Go(func() error { return c.Run(ctx) })
	tasks.Go(func() error {
		cleaner := SpoolCleaner{
			Directory: config.SpoolDirectory, Data: config.Data, Ledger: fileLedger, RetentionDays: spoolRetentionDays, Logger: config.Logger,
		}
		RunRetentionLoop(ctx, config.Logger, cleaner.ApplyRetention)
		return nil
	})
	tasks.Go(func() error {
		health.LogTransitions(ctx, getStatus, config.Logger)
		return nil
	})
	return tasks.Wait()
}
