package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"weir/analytics"
	"weir/analytics/alert"
	"weir/analytics/dailyreport"
	"weir/analytics/export"
	"weir/cmd/internal/store"
	"weir/dashboard"
	"weir/etl"
	"weir/rotate"
)

// Config configures a Runner. With the zero value it runs only the warehouse's maintenance.
type Config struct {
	// ETL derives the new columns of a migration. Without Rules, those of the stored hits
	// apply. Without Geo, the data directory's databases are opened when a migration needs them.
	ETL etl.Config

	// ReportSchedule is a cron schedule for reports and digests, or "" for none.
	ReportSchedule    string
	ReportsDirectory  string
	ReportHistoryDays int
	MaxReportSites    int

	// WebhookURL is "" for no webhook.
	WebhookURL string
	// WebhookTemplate is a template if it contains an action, and otherwise the path of one.
	WebhookTemplate string
	Alerts          alert.Rules
}

// NewRunner validates config, and creates the directory of the daily reports.
func NewRunner(s *store.Store, config Config, logger *slog.Logger) (*Runner, error) {
	r := &Runner{store: s, logger: logger}
	r.maintenance = maintenance{store: s, migration: migration{store: s, logger: logger, config: config.ETL}}
	webhook, err := config.newWebhook()
	if err != nil {
		return nil, err
	}
	if webhook != nil {
		hostname, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		r.notifier = alert.New(alert.Config{
			Warehouse: s.Warehouse, QueryService: s.Queries, Webhook: webhook, Rules: config.Alerts, Host: hostname, Now: time.Now, Logger: logger,
		})
	}
	if config.ReportSchedule == "" {
		return r, nil
	}
	r.calendar.Schedule, err = config.parseSchedule()
	if err != nil {
		return nil, err
	}
	r.reports, err = config.openReportsDirectory(s, logger)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Check validates the schedule and the webhook. It creates no directory, and sends nothing.
func (c Config) Check() error {
	if c.ReportSchedule != "" {
		if _, err := c.parseSchedule(); err != nil {
			return err
		}
	}
	_, err := c.newWebhook()
	return err
}

func (c Config) parseSchedule() (dailyreport.Schedule, error) {
	if strings.Contains(c.ReportSchedule, "TZ=") {
		return nil, errors.New("--report-schedule: its times are on the warehouse's clock: omit the zone")
	}
	schedule, err := rotate.ParseSchedule(c.ReportSchedule)
	if err != nil {
		return nil, fmt.Errorf("--report-schedule: %w", err)
	}
	return schedule, nil
}

func (c Config) openReportsDirectory(s *store.Store, logger *slog.Logger) (*dailyreport.Directory, error) {
	if c.ReportHistoryDays < 0 || c.MaxReportSites < 0 {
		return nil, errors.New("--report-history and --report-sites must be 0 or more")
	}
	directory, err := dailyreport.Open(dailyreport.Config{
		Dir: c.ReportsDirectory, QueryService: s.Queries, HistoryDays: c.ReportHistoryDays, MaxSites: c.MaxReportSites, Logger: logger,
		Formats: map[string]func(io.Writer, *analytics.Report) error{
			".html": dashboard.WriteHTML,
			".csv":  export.WriteCSV,
			".json": func(w io.Writer, r *analytics.Report) error { return json.NewEncoder(w).Encode(r) },
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot write daily reports: %w: choose another directory with --reports-dir", err)
	}
	return directory, nil
}

// newWebhook validates the alert rules and the template. It returns nil if there is no WebhookURL.
func (c Config) newWebhook() (*alert.Webhook, error) {
	if c.WebhookURL == "" {
		if c.WebhookTemplate != "" {
			return nil, errors.New("--webhook-template requires a webhook: add --webhook URL")
		}
		return nil, nil
	}
	if err := validateAlertRules(c.Alerts); err != nil {
		return nil, err
	}
	template, err := c.loadTemplate()
	if err != nil {
		return nil, fmt.Errorf("--webhook-template: %w", err)
	}
	webhook, err := alert.NewWebhook(c.WebhookURL, template)
	if err != nil {
		return nil, fmt.Errorf("--webhook: %w", err)
	}
	return webhook, nil
}

func validateAlertRules(rules alert.Rules) error {
	switch {
	case !(rules.ErrorRate >= 0 && rules.ErrorRate <= 1): // also rejects NaN
		return fmt.Errorf("--alert-error-rate %v: give a ratio from 0 to 1, such as 0.05 for 5%%", rules.ErrorRate)
	case rules.Window < time.Minute || rules.Window > 24*time.Hour || rules.Window%time.Minute != 0:
		return fmt.Errorf("--alert-window %v: give whole minutes, from 1m to 24h", rules.Window)
	case rules.MinHits < 1:
		return fmt.Errorf("--alert-min-hits %d: give 1 or more", rules.MinHits)
	case rules.Silence < 0:
		return fmt.Errorf("--alert-silence %v: give a duration such as 30m, or 0 for no alert", rules.Silence)
	}
	return nil
}

func (c Config) loadTemplate() (*alert.Template, error) {
	source := cmp.Or(c.WebhookTemplate, alert.DefaultTemplate)
	if !strings.Contains(source, "{{") {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, fmt.Errorf("%w: name a file, or give a template with an action such as {{.Text}}", err)
		}
		source = string(content)
	}
	return alert.ParseTemplate(source)
}
