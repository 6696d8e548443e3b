package main

import (
	"cmp"
	"context"
	"time"

	"weir/analytics/alert"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/jobs"
	"weir/cmd/internal/store"
)

type jobOptions struct {
	ReportSchedule    string `name:"report-schedule" default:"10 0 * * *" placeholder:"CRON" help:"When to write the daily reports and send the digest, on the warehouse's clock, or off (default: '${default}')."`
	ReportsDirectory  string `name:"reports-dir" type:"path" placeholder:"DIR" help:"The directory for daily reports (default: reports in the data directory)."`
	ReportHistoryDays int    `name:"report-history" default:"7" placeholder:"DAYS" help:"How many days of earlier history get reports too (default: ${default})."`
	MaxReportSites    int    `name:"report-sites" default:"20" placeholder:"N" help:"The maximum number of sites that get a separate report each day (default: ${default})."`

	WebhookURL      string        `name:"webhook" placeholder:"URL" help:"Post the daily digest and alerts to this URL. Use the variable or the config file to hide it from ps."`
	WebhookTemplate string        `name:"webhook-template" placeholder:"TEXT|FILE" help:"A Go template for the body, such as '{\"content\": \"{{.Text}}\"}' (default: the event as JSON)."`
	AlertErrorRate  float64       `name:"alert-error-rate" default:"0.05" placeholder:"RATIO" help:"Alert when this ratio of hits has status 5xx; 0 for never (default: ${default})."`
	AlertWindow     time.Duration `name:"alert-window" default:"5m" placeholder:"TIME" help:"The window over which that ratio is measured (default: ${default})."`
	AlertMinHits    int64         `name:"alert-min-hits" default:"50" placeholder:"N" help:"The minimum number of hits in that window to raise the alert (default: ${default})."`
	AlertSilence    time.Duration `name:"alert-silence" default:"1h" placeholder:"TIME" help:"Alert when no hit arrives for this long; 0 for never (default: ${default})."`
}

func (o jobOptions) buildConfig(data datadir.Dir) jobs.Config {
	if o.ReportSchedule == "off" {
		o.ReportSchedule = ""
	}
	return jobs.Config{
		ReportSchedule: o.ReportSchedule, ReportsDirectory: cmp.Or(o.ReportsDirectory, data.ReportsDirectory()),
		ReportHistoryDays: o.ReportHistoryDays, MaxReportSites: o.MaxReportSites,
		WebhookURL: o.WebhookURL, WebhookTemplate: o.WebhookTemplate,
		Alerts: alert.Rules{ErrorRate: o.AlertErrorRate, Window: o.AlertWindow, MinHits: o.AlertMinHits, Silence: o.AlertSilence},
	}
}

type jobsCommand struct {
	Day       string           `name:"day" placeholder:"DATE" help:"Redo this day, with its reports and digest (default: the past days that need it)."`
	Spool     cli.SpoolOption  `embed:""`
	Retention retentionOptions `embed:""`
	Store     store.Options    `embed:""`
	Jobs      jobOptions       `embed:"" group:"Daily reports and alerts"`
}

func (c *jobsCommand) Run(ctx context.Context) error {
	data, err := c.Store.Prepare()
	if err != nil {
		return err
	}
	retention, err := c.Retention.parse()
	if err != nil {
		return err
	}
	hitStore, err := store.OpenWithLedger(c.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	logger := cli.NewLogger()
	runner, err := jobs.NewRunner(hitStore, c.Jobs.buildConfig(data), logger)
	if err != nil {
		return err
	}
	cleaner := jobs.Cleaner{Store: hitStore, SpoolDirectory: c.Spool.Resolve(data), Retention: retention, Logger: logger}
	if err := cleaner.ApplyRetention(ctx, time.Now(), 0); err != nil {
		return err
	}
	return runner.RunOnce(ctx, c.Day)
}
