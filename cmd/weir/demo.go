package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/server"
	"weir/cmd/internal/store"
	"weir/etl/warehouse"
	"weir/internal/durable"
)

type demoCommand struct {
	TempParent string             `name:"data" type:"path" env:"-" placeholder:"DIR" help:"The parent of the temporary data directory."`
	Dashboard  dashboardOptions   `embed:""`
	Query      store.QueryOptions `embed:""`
}

func (c *demoCommand) Run(ctx context.Context, explicitFlags cli.ExplicitFlags) error {
	if !explicitFlags.Contains("data") {
		c.TempParent = "" // the data directory in the config file is for real hits
	} else if err := durable.MkdirAll(c.TempParent); err != nil {
		return err
	}
	directory, err := os.MkdirTemp(c.TempParent, "weir-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	logPath := filepath.Join(directory, "access.log")
	if err := os.WriteFile(logPath, nil, 0o600); err != nil {
		return err
	}
	run := runCommand{
		Collect: cli.CollectOptions{Files: []string{logPath}}, Dashboard: c.Dashboard,
		Store: store.Options{Data: cli.DataOption{Path: filepath.Join(directory, "data")}, Query: c.Query},
	}
	config, err := run.buildConfig(ctx)
	if err != nil {
		return err
	}
	config.Collector.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	now, err := getTimeInZone(config.ETL.Zone)
	if err != nil {
		return err
	}
	if err := importDemoHistory(ctx, config, logPath, now); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return appendLiveDemoTraffic(ctx, logPath, now) })
	tasks.Go(func() error { return server.Run(ctx, config) })
	return tasks.Wait()
}

// getTimeInZone returns the current time in zone, or in the local zone if that is nil.
func getTimeInZone(zone *warehouse.Zone) (time.Time, error) {
	if zone == nil {
		return time.Now(), nil
	}
	location, err := zone.Location()
	if err != nil {
		return time.Time{}, err
	}
	return time.Now().In(location), nil
}

// importDemoHistory writes and stores the traffic before now, so that the dashboard opens
// with complete data.
func importDemoHistory(ctx context.Context, config server.Config, logPath string, now time.Time) error {
	if err := writeDemoHistory(logPath, now); err != nil {
		return err
	}
	files, err := accesslog.FindInputs([]string{logPath})
	if err != nil {
		return err
	}
	hitStore, err := store.Create(config.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	inputs := inputSet{catalog: config.Collector.Catalog, files: files}
	_, err = inputs.importInto(ctx, hitStore, config.ETL)
	return err
}
