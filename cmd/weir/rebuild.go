package main

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"weir/analytics"
	"weir/analytics/export"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/progress"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/logformat"
)

type rebuildCommand struct {
	SiteRenames []string `name:"rename-site" env:"-" sep:"none" placeholder:"OLD=NEW" help:"Move the stored hits of one site to another, which may exist."`

	Store store.Options     `embed:""`
	Rules store.RuleOptions `embed:"" group:"Rules"`
}

func (c *rebuildCommand) Run(ctx context.Context) error {
	renames, err := parseSiteRenames(c.SiteRenames)
	if err != nil {
		return err
	}
	hitStore, config, err := openForRederivation(c.Store, c.Rules)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	if err := checkSitesExist(ctx, hitStore, renames); err != nil {
		return err
	}
	config.SiteRenames = renames
	snapshot, err := hitStore.Warehouse.Snapshot()
	if err != nil {
		return err
	}
	progressBar := progress.New("Rebuilding", false)
	oldRules, newRules := etl.GetStoredRules(snapshot), c.Rules.Settings()
	if !oldRules.IsZero() && oldRules.String() != newRules.String() {
		progressBar.PrintMessage("changing the rules from %s to %s", oldRules, newRules)
	}
	lineCounts, err := etl.Rebuild(ctx, config, progressBar.Set)
	progressBar.Clear()
	if err != nil {
		return err
	}
	fmt.Printf("Rebuilt %s hits and excluded %s. A running weir run keeps its rules until it is restarted.\n",
		humanize.Comma(lineCounts.Counted), humanize.Comma(lineCounts.Excluded.Total()))
	return nil
}

type retryCommand struct {
	Store store.Options     `embed:""`
	Logs  cli.LogOptions    `embed:"" group:"Reading logs"`
	Rules store.RuleOptions `embed:"" group:"Rules"`
}

func (c *retryCommand) Run(ctx context.Context) error {
	conf, _, err := c.Logs.Nginx.DiscoverConf(ctx, nil, false)
	if err != nil {
		return err
	}
	catalog, err := c.Logs.NewCatalog(conf)
	if err != nil {
		return err
	}
	hitStore, config, err := openForRederivation(c.Store, c.Rules)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	// Without rule options, the stored rules apply, so that the new hits are consistent with the stored ones.
	snapshot, err := hitStore.Warehouse.Snapshot()
	if err == nil && c.Rules.Settings().IsZero() {
		config.Rules, err = etl.CompileRules(etl.GetStoredRules(snapshot))
	}
	if err != nil {
		return err
	}
	loader, err := etl.NewLoader(config)
	if err != nil {
		return err
	}
	result, err := loader.RetryRejects(ctx, func(file string) *logformat.Log { return &catalog.DescribeFile(file).Log })
	if err != nil {
		return err
	}
	printRejectionSamples(progress.New("", false), result)
	export.WriteLines(os.Stdout, analytics.SummarizeLineCounts(result.LineCounts))
	return nil
}

// openForRederivation opens an existing store, and returns the configuration for deriving
// its hits again. The requested time zone may differ from the stored one.
func openForRederivation(options store.Options, rules store.RuleOptions) (*store.Store, etl.Config, error) {
	data, err := options.Prepare()
	if err != nil {
		return nil, etl.Config{}, err
	}
	config, err := rules.BuildETLConfig(data, options.Query)
	if err != nil {
		return nil, config, err
	}
	options.Query.TimeZone = ""
	hitStore, err := store.Open(options)
	if err != nil {
		return nil, config, err
	}
	config.Warehouse = hitStore.Warehouse
	return hitStore, config, nil
}
