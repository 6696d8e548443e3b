package main

import (
	"database/sql"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // the driver
	"github.com/dustin/go-humanize"

	"weir/internal/traffic"
)

//go:embed report.sql import.sql
var scripts embed.FS

// A command that runs longer than maxRepeatedDuration is measured once, because its
// relative noise is small.
const maxRepeatedDuration = 30 * time.Second

type reportBench struct {
	Small  int `default:"10000" help:"Lines for the first comparison with GoAccess."`
	Medium int `default:"3000000" help:"Lines for the second, for the gzipped set and for the backlog."`
	Large  int `default:"10000000" help:"Lines for the comparisons with DuckDB."`
}

type candidate struct {
	name         string
	measure      func() (resourceUsage, error)
	measurements []resourceUsage
}

func (h *harness) newCandidate(name string, args ...string) candidate {
	return candidate{name: name, measure: func() (resourceUsage, error) { return h.measureCommand(args...) }}
}

// gzipSetScript creates the files that Debian's logrotate retains: fifteen, all but the newest two compressed.
const gzipSetScript = `mkdir set && split -n l/15 access.log set/ && n=0 && for part in set/??; do
	mv $part set/access.log.$n && if [ $n -gt 1 ]; then gzip set/access.log.$n; fi; n=$((n + 1))
done && mv set/access.log.0 set/access.log`

func (r *reportBench) Run(b *harness) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	report := b.newCandidate("`weir report -o r.html`", b.Weir, "report", "access.log", "-o", "r.html")
	goAccess := b.newCandidate("GoAccess", "goaccess", "access.log", "--log-format=COMBINED", "--no-progress", "-o", "g.html")
	importCommand := b.newCandidate("`weir import`", b.Weir, "import", "access.log")
	zcat := b.newCandidate("`zcat -f` to /dev/null", "sh", "-c", "zcat -f set/* >/dev/null")
	comparisons := []struct {
		lines int
		pair  []candidate // weir and its baseline
	}{
		{r.Small, []candidate{report, goAccess}},
		{r.Medium, []candidate{report, goAccess}},
		{r.Medium, []candidate{b.newCandidate("`weir report -o r.html` on a gzipped set", b.Weir, "report", "set", "-o", "r.html"), zcat}},
		{r.Medium, []candidate{b.newCandidate("`weir import` of a gzipped set", b.Weir, "import", "set"), zcat}},
		{r.Medium, []candidate{{name: "`weir run` on a backlog", measure: func() (resourceUsage, error) { return b.measureBacklog(r.Medium, "access.log") }}, importCommand}},
		{r.Large, []candidate{report, b.newCandidate("DuckDB, `report.sql`", self, "script", "report.sql")}},
		{r.Large, []candidate{importCommand, b.newCandidate("DuckDB, `import.sql`", self, "script", "import.sql")}},
	}
	fmt.Println("| Lines | Command | Seconds | CPU seconds | Peak MB | weir's speed-up |\n|---:|---|---:|---:|---:|---:|")
	var size int64
	for i, comparison := range comparisons {
		if i == 0 || comparison.lines != comparisons[i-1].lines {
			size, err = b.writeLog(b.newTrafficConfig(comparison.lines, 7), traffic.Hit.AppendCombined)
			if err == nil && comparison.lines == r.Medium {
				_, err = b.measureCommand("sh", "-c", gzipSetScript)
			}
			if err != nil {
				return err
			}
		}
		if err := b.measureInterleaved(comparison.pair, b.Runs); err != nil {
			return err
		}
		weirUsage, baselineUsage := findMedian(comparison.pair[0].measurements), findMedian(comparison.pair[1].measurements)
		const row = "| %s | %s | %.2f | %.2f | %d | %s |\n"
		fmt.Printf(row, humanize.Comma(int64(comparison.lines)), comparison.pair[0].name, weirUsage.wall.Seconds(), weirUsage.cpu.Seconds(), weirUsage.peakMB, "")
		fmt.Printf(row, "", comparison.pair[1].name, baselineUsage.wall.Seconds(), baselineUsage.cpu.Seconds(), baselineUsage.peakMB, fmt.Sprintf("%.2fx", baselineUsage.wall.Seconds()/weirUsage.wall.Seconds()))
	}
	if _, err := importCommand.measure(); err != nil {
		return err
	}
	stored, err := getDirectorySize(filepath.Join(b.dir, "data"))
	fmt.Printf("\n%s lines are %s as text and %s stored.\n\n", humanize.Comma(int64(r.Large)), humanize.Bytes(uint64(size)), humanize.Bytes(uint64(stored)))
	return err
}

// measureInterleaved runs the candidates round-robin, so that a temporary slowdown of the
// machine affects them equally. Each run starts with no data directory.
func (h *harness) measureInterleaved(candidates []candidate, runs int) error {
	for range runs {
		for i := range candidates {
			c := &candidates[i]
			if len(c.measurements) > 0 && c.measurements[0].wall > maxRepeatedDuration {
				continue
			}
			if err := os.RemoveAll(filepath.Join(h.dir, "data")); err != nil {
				return err
			}
			if err := h.warmCache(); err != nil {
				return err
			}
			usage, err := c.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			c.measurements = append(c.measurements, usage)
		}
	}
	return nil
}

// warmCache reads the log into the page cache, so that no candidate waits for the disk.
func (h *harness) warmCache() error {
	file, err := os.Open(filepath.Join(h.dir, "access.log"))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

func getDirectorySize(dir string) (size int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// scriptCommand runs a baseline on the DuckDB that weir embeds, with its default
// settings, in a separate process.
type scriptCommand struct {
	Name string `arg:""`
}

func (c *scriptCommand) Run() error {
	script, err := scripts.ReadFile(c.Name)
	if err != nil {
		return err
	}
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(string(script))
	return err
}
