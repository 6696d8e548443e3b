package main

import (
	"context"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/server"
	"weir/cmd/internal/store"
)

type runCommand struct {
	Collect   cli.CollectOptions `embed:""`
	Retention retentionOptions   `embed:""`
	Store     store.Options      `embed:""`
	Dashboard dashboardOptions   `embed:"" group:"Dashboard"`
	Rules     store.RuleOptions  `embed:"" group:"Rules"`
	Jobs      jobOptions         `embed:"" group:"Daily reports and alerts"`
}

func (c *runCommand) Run(ctx context.Context) error {
	config, err := c.buildConfig(ctx)
	if err != nil {
		return err
	}
	return server.Run(ctx, config)
}

func (c *runCommand) buildConfig(ctx context.Context) (config server.Config, err error) {
	logger := cli.NewLogger()
	config = server.Config{Store: c.Store, Dashboard: c.Dashboard.buildConfig(logger), OnReady: printDashboardURL}
	config.Retention, err = c.Retention.parse()
	if err != nil {
		return config, err
	}
	data, err := c.Store.Prepare()
	if err != nil {
		return config, err
	}
	config.Jobs = c.Jobs.buildConfig(data)
	config.ETL, err = c.Rules.BuildETLConfig(data, c.Store.Query)
	if err != nil {
		return config, err
	}
	config.Collector, err = c.Collect.BuildConfig(ctx, data, c.Store.Warehouse.Hadoop, logger)
	return config, err
}

type serveCommand struct {
	Store     store.Options    `embed:""`
	Dashboard dashboardOptions `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	hitStore, err := openStore(c.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	return server.Serve(ctx, hitStore, c.Dashboard.buildConfig(cli.NewLogger()), printDashboardURL)
}
