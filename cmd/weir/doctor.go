package main

import (
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize"

	"weir/analytics/engine/spark"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/doctor"
	"weir/cmd/internal/store"
	"weir/dashboard"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/internal/storage"
)

// maxGeoAge is the age beyond which geo data has wrong locations for many addresses.
const maxGeoAge = 180 * 24 * time.Hour

type doctorCommand struct {
	Options runCommand `embed:""`
}

func (c *doctorCommand) Run(ctx context.Context, configFile cli.ConfigFile) error {
	run := &c.Options
	d, err := cli.NewDoctor("weir", configFile, run.Store.Data)
	if err != nil {
		return err
	}
	_, retentionErr := run.Retention.parse()
	storeErr := run.Store.Check()
	if storeErr != nil {
		// The checks continue with the default store, and with the zone if that is valid.
		run.Store.Engine, run.Store.Warehouse.URL = "", ""
		if _, err := run.Store.Query.ParseZone(); err != nil {
			run.Store.Query.TimeZone = ""
		}
	}
	etlConfig, rulesErr := run.Rules.BuildETLConfig(d.Dir, run.Store.Query)
	jobsConfig := run.Jobs.buildConfig(d.Dir)
	for _, err := range []error{retentionErr, storeErr, rulesErr, jobsConfig.Check()} {
		d.CheckError("setup", err)
	}
	isDataUsable := d.CheckDataDirectory(d.Dir)
	if isDataUsable && run.Store.Warehouse.URL == "" {
		d.CheckError("warehouse", checkLocalWarehouse(d, etlConfig))
	}
	if isDataUsable && jobsConfig.ReportSchedule != "" {
		d.CheckDirectory("reports", jobsConfig.ReportsDirectory, "--reports-dir")
	}
	if rulesErr == nil {
		d.TrustedProxies = new(etlConfig.Rules.TrustedProxies())
	}
	d.CheckCollection(ctx, run.Collect, run.Store.Warehouse.Hadoop)
	if rulesErr == nil {
		checkGeoAge(d, etlConfig.Geo.BuildTime())
	}
	checkDashboardPort(ctx, d, run.Dashboard.buildConfig(nil))
	d.Servers = append(d.Servers, listStoreServers(run.Store)...)
	return d.FinishChecks(ctx)
}

// checkLocalWarehouse compares the warehouse in the data directory, if there is one, with
// the zone and the rules of etlConfig.
func checkLocalWarehouse(d *cli.Doctor, etlConfig etl.Config) error {
	w, err := warehouse.Open(warehouse.Config{DataDir: string(d.Dir)})
	if errors.Is(err, warehouse.ErrNoWarehouse) {
		return nil
	} else if err != nil {
		return err
	}
	defer w.Close()
	snapshot, err := w.Snapshot()
	if err != nil {
		return err
	}
	if err := snapshot.ValidateZone(etlConfig.Zone); err != nil {
		return err
	}
	lines := snapshot.Lines
	d.PrintOK("warehouse", "%s hits stored, %s lines rejected", humanize.Comma(lines.Counted), humanize.Comma(lines.Rejected.Total()))
	if etlConfig.Rules == nil { // the rule options are invalid
		return nil
	}
	if warning := etlConfig.Rules.DescribeChange(snapshot); warning != "" {
		d.PrintWarning("warehouse", "%s", warning)
	}
	return nil
}

func checkGeoAge(d *cli.Doctor, buildTime time.Time) {
	if date := buildTime.Format(time.DateOnly); time.Since(buildTime) > maxGeoAge {
		d.PrintWarning("geo", "the data is from %s: run weir geoip update, or update the files of --geoip", date)
	} else {
		d.PrintOK("geo", "the data is from %s", date)
	}
}

func checkDashboardPort(ctx context.Context, d *cli.Doctor, config dashboard.Config) {
	server, err := dashboard.Listen(config)
	switch {
	case errors.Is(err, dashboard.ErrInUse):
		d.CheckPortOwner(ctx, "dashboard", config.Listen, "--listen", d.Dir)
	case err != nil:
		d.PrintFailure("dashboard", err)
	default:
		server.Close()
		d.PrintOK("dashboard", "%s is free", config.Listen)
	}
}

// listStoreServers returns the probes for --warehouse and --engine.
func listStoreServers(options store.Options) (servers []doctor.Server) {
	access := options.Warehouse.Hadoop.ToStorageOptions()
	if url := options.Warehouse.URL; url != "" {
		if !storage.IsURL(url) {
			url = storage.Local{}.URL(url)
		}
		servers = append(servers, doctor.NewStorageServer("--warehouse", url, access))
	}
	if !options.UsesSpark() {
		return servers
	}
	// The address is not printed, since it may contain a token.
	return append(servers, doctor.Server{Topic: "spark", Hint: "check --engine", Probe: func(ctx context.Context) (string, error) {
		engine, err := spark.Open(options.Engine, access)
		if err != nil {
			return "", err
		}
		defer engine.Close()
		return "Spark Connect responds", engine.Check(ctx)
	}})
}
