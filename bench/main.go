// Bench compares the built weir with alternatives on generated logs, and
// prints Markdown tables. docs/performance.md has the method and the figures.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"weir/internal/traffic"
)

// harness holds the flags and the temporary directory that all benchmarks share.
type harness struct {
	Weir    string `default:"./weir" type:"path" help:"The binary to time."`
	Agent   string `default:"./weir-agent" type:"path" help:"The agent to time."`
	Servers string `default:"internal/testutil/clustertest/servers" type:"path" help:"The script that runs the servers and their tools."`
	Seed    uint64 `default:"2027" help:"The seed of the generated traffic."`
	Runs    int    `default:"3" help:"Number of runs of each command; the median is reported."`

	Report     reportBench     `cmd:"" default:"withargs" help:"weir report and weir import, compared with GoAccess and DuckDB."`
	Formats    formatsBench    `cmd:"" help:"weir report on each log format."`
	Dashboard  dashboardBench  `cmd:"" help:"The dashboard's queries on a large warehouse."`
	Live       liveBench       `cmd:"" help:"weir run: latency and idle resource usage."`
	Relay      agentBench      `cmd:"" name:"agent" help:"weir-agent compared with rsyslog and Flume."`
	Components componentsBench `cmd:"" help:"Each source, interceptor, channel and local sink."`
	Cluster    clusterBench    `cmd:"" help:"Into and out of Kafka, HDFS and Spark; make bench-cluster starts them."`
	Scale      scaleBench      `cmd:"" help:"Ten times the size, and a scanner's log."`
	Stores     storesBench     `cmd:"" help:"weir-agent into HBase and OpenSearch; make bench-stores starts them."`
	Script     scriptCommand   `cmd:"" hidden:""`

	dir string // the temporary directory
}

func main() {
	b := new(harness)
	command := kong.Parse(b)
	dir, err := os.MkdirTemp("", "weir-bench-")
	command.FatalIfErrorf(err)
	b.dir = dir
	runErr := command.Run(b)
	cleanupErr := os.RemoveAll(dir)
	command.FatalIfErrorf(errors.Join(runErr, cleanupErr))
}

func (h *harness) newTrafficConfig(hits, days int) traffic.Config {
	start := time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)
	return traffic.Config{Seed: h.Seed, Start: start, Span: time.Duration(days) * 24 * time.Hour, Hits: hits}
}

// writeLog writes access.log, and returns its size.
func (h *harness) writeLog(config traffic.Config, format func(traffic.Hit, []byte) []byte) (int64, error) {
	file, err := os.Create(filepath.Join(h.dir, "access.log"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := traffic.Write(file, config, format); err != nil {
		return 0, err
	}
	// Syncing prevents writeback of the log from affecting the first measurement.
	if err := file.Sync(); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// resourceUsage is the time and memory that one run of a command used.
type resourceUsage struct {
	wall, cpu time.Duration
	peakMB    int64
}

func (h *harness) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = h.dir, append(os.Environ(), "TZ=UTC", "WEIR_CONFIG="+os.DevNull, "WEIR_DATA="+filepath.Join(h.dir, "data"))
	return cmd
}

func (h *harness) measureCommand(args ...string) (resourceUsage, error) {
	cmd := h.newCommand(args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return resourceUsage{}, fmt.Errorf("%v: %w: %s", args, err, &stderr)
	}
	return getResourceUsage(cmd.ProcessState, time.Since(start)), nil
}

func getResourceUsage(state *os.ProcessState, wall time.Duration) resourceUsage {
	return resourceUsage{wall, state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss * 1024 / 1e6}
}

func findMedian(measurements []resourceUsage) resourceUsage {
	slices.SortFunc(measurements, func(a, b resourceUsage) int { return int(a.wall - b.wall) })
	return measurements[len(measurements)/2]
}
