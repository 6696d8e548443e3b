package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"weir/internal/traffic"
)

// overviewTables lists the tables that the dashboard's first view requests.
const overviewTables = "totals,series,previous_series,statuses,countries,days,heatmap,pages,referrers,channels"

var views = []struct{ name, query string }{
	{"Overview, 30 days", "tables=" + overviewTables},
	{"Overview, 7 days", "from=2025-03-26&tables=" + overviewTables},
	{"Overview, 1 day by the hour", "from=2025-04-01&tables=" + overviewTables},
	{"Overview, one site", "site=shop.example.com&tables=" + overviewTables},
	{"Overview, `country=DE`", "filter=country=DE&tables=" + overviewTables},
	{"Overview, `browser=Chrome`", "filter=browser=Chrome&tables=" + overviewTables},
	{"Overview, `path=/pricing`", "filter=path=/pricing&tables=" + overviewTables},
	{"Overview, `status=5xx`", "filter=status=5xx&tables=" + overviewTables},
	{"Overview, `path=/pricing`, 1 day", "from=2025-04-01&filter=path=/pricing&tables=" + overviewTables},
	{"Health", "tables=totals,series,statuses,days,server_errors,not_found,error_referrers,latency,slow_paths"},
	{"Geography", "tables=countries,provinces,regions,cities,networks"},
	{"Content", "tables=totals,pages,entries,exits,assets,referrers,channels,campaigns,sites"},
	{"Audience", "tables=clients,bots,browsers,systems,devices"},
	{"Requests, `status=5xx`", "filter=status=5xx&tables=requests"},
}

type dashboardBench struct {
	Hits int    `default:"100000000" help:"Number of hits to generate over 30 days."`
	Data string `type:"path" help:"Data directory to keep after the run. An existing one is reused."`
}

func (d *dashboardBench) Run(b *harness) error {
	if d.Data == "" {
		d.Data = filepath.Join(b.dir, "data")
	}
	if _, err := os.Stat(d.Data); err != nil {
		if err := d.populateWarehouse(b); err != nil {
			return err
		}
	}
	// --include-bots needs separate rollups, which this benchmark never builds, so it reads raw hits.
	raw, err := b.measureCommand(b.Weir, "report", "--data", d.Data, "--include-bots", "--table", overviewTables, "--format", "json")
	if err != nil {
		return err
	}
	jobs, err := b.measureCommand(b.Weir, "jobs", "--data", d.Data, "--report-schedule", "off")
	if err != nil {
		return err
	}
	fmt.Printf("| %s hits | Seconds |\n|---|---:|\n", humanize.Comma(int64(d.Hits)))
	fmt.Printf("| Overview, 30 days, from raw hits | %.2f |\n| Rolling up all days | %.2f |\n", raw.wall.Seconds(), jobs.wall.Seconds())

	server, err := b.runWithServer(func(url string, _ int) error { return measureViews(b, url) }, "serve", "--data", d.Data)
	fmt.Printf("\nThe server's peak was %d MB.\n", server.peakMB)
	return err
}

// populateWarehouse imports the hits in chunks, so that the whole log never has to fit on disk.
func (d *dashboardBench) populateWarehouse(b *harness) error {
	config := b.newTrafficConfig(d.Hits, 30)
	config.Sites = []string{"www.example.com", "shop.example.com", "docs.example.com"}
	const hitsPerImport = 4_000_000
	hits := traffic.New(config)
	for range (d.Hits + hitsPerImport - 1) / hitsPerImport {
		// The chunk is not buffered in memory, because a child's peak RSS starts from its parent's.
		file, err := os.Create(filepath.Join(b.dir, "access.log"))
		if err != nil {
			return err
		}
		out, lineCount := bufio.NewWriterSize(file, 1<<20), 0
		for hit := range hits.All() {
			_, _ = out.Write(hit.AppendDetailed(out.AvailableBuffer())) // Flush returns the error
			lineCount++
			if lineCount == hitsPerImport {
				break
			}
		}
		flushErr := out.Flush()
		closeErr := file.Close()
		if err := errors.Join(flushErr, closeErr); err != nil {
			return err
		}
		if _, err := b.measureCommand(b.Weir, "import", "access.log", "--data", d.Data); err != nil {
			return err
		}
	}
	return nil
}

func measureViews(b *harness, url string) error {
	for _, view := range views {
		var measurements []resourceUsage
		for run := range b.Runs {
			start := time.Now()
			// A different limit in each run bypasses the response cache.
			if _, err := fetchURL(fmt.Sprintf("%sapi/v1/report?%s&limit=%d", url, view.query, 13+run)); err != nil {
				return err
			}
			measurements = append(measurements, resourceUsage{wall: time.Since(start)})
		}
		fmt.Printf("| %s | %.2f |\n", view.name, findMedian(measurements).wall.Seconds())
	}
	return nil
}
