package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"weir/analytics"
	"weir/analytics/export"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/store"
	"weir/etl"
)

type importCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"Log files, directories, nginx.conf, an archive's hdfs:// or file:// URL, or - for standard input."`

	Force bool              `name:"force" env:"-" help:"Import an archive that has no sidecar files even into days that have hits."`
	Site  string            `name:"site" env:"-" placeholder:"NAME" help:"Store every hit under this site, whatever its file and its host."`
	Store store.Options     `embed:""`
	Logs  cli.LogOptions    `embed:"" group:"Reading logs"`
	Rules store.RuleOptions `embed:"" group:"Rules"`
}

func (c *importCommand) Run(ctx context.Context, explicitFlags cli.ExplicitFlags) error {
	// A site key in the config file is the filter of weir report.
	if explicitFlags.Contains("site") {
		if err := etl.ValidateSiteName(c.Site); err != nil {
			return fmt.Errorf("--site: %w", err)
		}
		c.Logs.Site = strings.ToLower(c.Site)
	}
	data, err := c.Store.Prepare()
	if err != nil {
		return err
	}
	inputs, err := findInputs(ctx, c.Files, c.Logs, c.Store.Warehouse.Hadoop)
	if err != nil {
		return err
	}
	if inputs == nil {
		return errors.New("nothing to import: name log files, a directory or nginx.conf, or - for standard input")
	}
	etlConfig, err := c.Rules.BuildETLConfig(data, c.Store.Query)
	if err != nil {
		return err
	}
	hitStore, err := store.Create(c.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	inputs.force = c.Force
	result, err := inputs.importInto(ctx, hitStore, etlConfig)
	if err != nil {
		return err
	}
	export.WriteLines(os.Stdout, analytics.SummarizeLineCounts(result.LineCounts))
	if result.Total() == 0 {
		fmt.Println("No line was new to", cmp.Or(c.Store.Warehouse.URL, string(data)))
	} else if len(result.Rejected) > 0 {
		fmt.Println("Rejected lines are kept: weir retry --log-format FORMAT reads them again.")
	}
	return nil
}
