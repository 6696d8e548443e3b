package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"weir/analytics"
	"weir/analytics/export"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/store"
	"weir/dashboard"
)

// minHitsToFreeMemory is the import size above which the loader's buffers are returned to
// the operating system, for the queries to use.
const minHitsToFreeMemory = 200_000

// parsingFlagGroups are the help groups of reportCommand whose flags affect only the parsing of lines.
var parsingFlagGroups = []string{"Reading logs", "Rules"}

type reportCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"Log files, directories, nginx.conf, or - for standard input. With none, the data directory."`

	Output outputOptions     `embed:""`
	Store  store.Options     `embed:""`
	Query  reportOptions     `embed:"" group:"What to show"`
	Logs   cli.LogOptions    `embed:"" group:"Reading logs"`
	Rules  store.RuleOptions `embed:"" group:"Rules"`
}

type reportOptions struct {
	From    string   `name:"from" placeholder:"DATE" help:"The first day or minute: 2025-03-10, 2025-03-10T14:05, today, yesterday, or 7d for a week ago."`
	To      string   `name:"to" placeholder:"DATE" help:"The last day or minute."`
	Site    string   `name:"site" placeholder:"NAME" help:"Only this site."`
	Filter  []string `name:"filter" sep:"none" placeholder:"DIM=VALUE" help:"Only hits that match, such as status=5xx or 'country!=US'."`
	Table   []string `name:"table" placeholder:"NAME" help:"Only these tables, such as totals,pages or requests."`
	Search  string   `name:"search" placeholder:"TEXT" help:"Only the rows of rankings that contain this."`
	Limit   int      `name:"limit" placeholder:"N" help:"Rows in each ranking (default: 50, or 10 as text)."`
	Grain   string   `name:"grain" placeholder:"GRAIN" help:"The interval of time series: minute, hour or day (default: chosen from the range)."`
	Compare string   `name:"compare" placeholder:"week" help:"Compare with the same range a week earlier, instead of the preceding range."`
}

func (o reportOptions) buildQuery(format string) (analytics.Query, error) {
	q := analytics.Query{
		From: o.From, To: o.To, Site: o.Site, Tables: o.Table, Search: o.Search, Limit: o.Limit,
		Grain: analytics.Grain(o.Grain), Compare: analytics.Compare(o.Compare),
	}
	for _, expression := range o.Filter {
		filter, err := analytics.ParseFilter(expression)
		if err != nil {
			return q, err
		}
		q.Filters = append(q.Filters, filter)
	}
	switch format {
	case "text":
		q.Limit = cmp.Or(q.Limit, export.DefaultRows)
		if len(q.Tables) == 0 {
			q.Tables = export.DefaultTables
		}
	case "html":
		q.Tables = nil // the page has every panel
	}
	return q, q.Check()
}

func (c *reportCommand) Run(ctx context.Context, explicitFlags cli.ExplicitFlags) error {
	format, err := c.Output.resolveFormat("text", "html", "json", "csv")
	if err != nil {
		return err
	}
	query, err := c.Query.buildQuery(format)
	if err != nil {
		return err
	}
	hitStore, err := c.openSourceStore(ctx, query, explicitFlags)
	if err != nil {
		return err
	}
	report, err := hitStore.Queries.Report(ctx, query)
	// Close before any output, since SIGPIPE would terminate weir and leave a temporary store on disk.
	err = errors.Join(err, hitStore.Close())
	if err != nil {
		return err
	}
	if format != "text" || c.Output.Path != "" {
		printSummary(report, c.Output.Path != "" || format == "csv")
	}
	return c.Output.write(func(w io.Writer) error {
		switch format {
		case "html":
			return dashboard.WriteHTML(w, report)
		case "json":
			return writeJSON(w, report)
		case "csv":
			return export.WriteCSV(w, report)
		}
		return export.WriteReport(w, report, query.Limit)
	})
}

// openSourceStore returns a temporary store with the hits of the named files, or with no
// files the store of the data directory.
func (c *reportCommand) openSourceStore(ctx context.Context, query analytics.Query, explicitFlags cli.ExplicitFlags) (*store.Store, error) {
	// An nginx-conf key in the config file is meant for weir run.
	if len(c.Files) == 0 && !explicitFlags.Contains("nginx-conf") {
		for _, flag := range explicitFlags {
			if flag.Group != nil && slices.Contains(parsingFlagGroups, flag.Group.Key) {
				return nil, fmt.Errorf("--%s applies when lines are read, and these are already stored: name log files, or use --filter or weir rebuild", flag.Name)
			}
		}
		return openStoreForQuery(c.Store)
	}
	if explicitFlags.Contains("engine") && c.Store.Engine != "duckdb" || explicitFlags.Contains("warehouse") {
		return nil, errors.New("--engine and --warehouse are for stored hits, and a report on files runs locally: import the files first, or omit the option")
	}
	inputs, err := findInputs(ctx, c.Files, c.Logs, c.Store.Warehouse.Hadoop)
	if err != nil {
		return nil, err
	}
	inputs.files, err = c.Output.excludeFromInputs(inputs.files)
	if err != nil {
		return nil, err
	}
	data, _ := c.Store.Data.Resolve() // needed only for its geo data, which is optional
	etlConfig, err := c.Rules.BuildETLConfig(data, c.Store.Query)
	if err != nil {
		return nil, err
	}
	etlConfig.PreAggregations = analytics.ListPreAggregations(query, c.Store.Query.IncludeBots)
	hitStore, err := store.CreateTemporary(c.Store.Query)
	if err != nil {
		return nil, err
	}
	result, err := inputs.importInto(ctx, hitStore, etlConfig)
	if err != nil {
		hitStore.Close()
		return nil, err
	}
	if result.Counted > minHitsToFreeMemory {
		go debug.FreeOSMemory()
	}
	return hitStore, nil
}

// printSummary prints the line counts, if includeLineCounts is set, the reason for a PV of
// zero and any warning of proxies to standard error. It accompanies a report that is not shown as text.
func printSummary(report *analytics.Report, includeLineCounts bool) {
	if includeLineCounts {
		export.WriteLines(os.Stderr, report.Lines)
	}
	if len(report.NoPV) > 0 {
		fmt.Fprintln(os.Stderr, export.ExplainNoPV(report.NoPV))
	}
	if report.ProxyWarning != nil {
		fmt.Fprintln(os.Stderr, report.ProxyWarning)
	}
}
