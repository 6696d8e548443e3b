package main

import (
	"fmt"
	"log/slog"
	"os"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/jobs"
	"weir/cmd/internal/store"
	"weir/dashboard"
	"weir/etl"
	"weir/etl/warehouse"
)

// openStore opens the existing warehouse that options name.
func openStore(options store.Options) (*store.Store, error) {
	_, err := options.Prepare()
	if err != nil {
		return nil, err
	}
	return store.Open(options)
}

// openStoreForQuery is openStore for a command that does not migrate hits. It warns of any that need it.
func openStoreForQuery(options store.Options) (*store.Store, error) {
	hitStore, err := openStore(options)
	if err != nil {
		return nil, err
	}
	w := hitStore.Warehouse
	if hitCount := warehouse.SumRows(etl.ListOutdatedFiles(w.LastSnapshot(), w.Schema)); hitCount > 0 {
		fmt.Fprintf(os.Stderr, "weir: warning: %d hits were stored by an earlier version, so their PV and UV are not final: run weir jobs to migrate them\n", hitCount)
	}
	return hitStore, nil
}

type retentionOptions struct {
	Hits  string `name:"retain" aliases:"retention" placeholder:"DAYS" help:"Delete stored days older than this, such as 400d (default: keep all)."`
	Spool string `name:"retain-spool" placeholder:"DAYS" help:"Delete spool files older than this, once all their lines are stored (default: keep all)."`
}

func (o retentionOptions) parse() (retention jobs.Retention, err error) {
	retention.HitDays, err = cli.ParseDays("--retain", o.Hits)
	if err != nil {
		return retention, err
	}
	retention.SpoolDays, err = cli.ParseDays("--retain-spool", o.Spool)
	return retention, err
}

type dashboardOptions struct {
	Listen    string `name:"listen" default:"127.0.0.1:7180" placeholder:"ADDR" help:"The address of the dashboard (default: ${default}). Any other than loopback requires a password."`
	Password  string `name:"password" placeholder:"TEXT" help:"The dashboard's password. Use the variable or the config file to hide it from ps."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"The dashboard's URL behind a reverse proxy, with its path. Requires a password."`
}

func (o dashboardOptions) buildConfig(logger *slog.Logger) dashboard.Config {
	return dashboard.Config{Listen: o.Listen, Password: o.Password, PublicURL: o.PublicURL, Logger: logger}
}

func printDashboardURL(url string) { fmt.Println("Dashboard:", url) }
