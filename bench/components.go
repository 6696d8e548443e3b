package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"weir/internal/traffic"
)

type componentsBench struct {
	Lines int    `default:"1000000" help:"Lines for each component."`
	Only  string `help:"Measure only the rows whose name contains this text."`
}

// baseAgentConfig is TAILDIR, a memory channel and the null sink. Later keys override these.
const baseAgentConfig = agentTopology + taildirSource + `
a.channels.c.type = memory
a.sinks.k.type = null
`

// variant is an agent that differs from baseAgentConfig in one component.
type variant struct {
	name, settings string
	// feed sends the log to a network source at address. It is nil for other sources.
	feed func(log io.Reader, address string) error
}

func listVariants() (variants []variant) {
	addVariant := func(name, prefix, settings string, feed func(io.Reader, string) error) {
		variants = append(variants, variant{name, prefix + strings.ReplaceAll(settings, "; ", "\n"+prefix), feed})
	}
	const listenSettings = "; bind = " + sourceIP + "; host = " + sourceIP + "; port = 0"
	addVariant("TAILDIR", "a.sources.r.", "type = TAILDIR", nil)
	addVariant("spooldir", "a.sources.r.", "type = spooldir; spoolDir = {logs}; includePattern = access.log; trackingPolicy = tracker_dir; trackerDir = {dir}/tracker", nil)
	addVariant("exec", "a.sources.r.", "type = exec; command = cat {logs}/access.log", nil)
	addVariant("netcat", "a.sources.r.", "type = netcat; ack-every-event = false"+listenSettings, newLineSender(""))
	addVariant("syslogtcp", "a.sources.r.", "type = syslogtcp"+listenSettings, newLineSender("<190>Mar 10 12:00:00 web1 nginx: "))
	addVariant("http", "a.sources.r.", "type = http"+listenSettings, postLines)
	addVariant("thrift", "a.sources.r.", "type = thrift"+listenSettings, sendThriftBatches)
	addVariant("file channel", "a.channels.c.", "type = file", nil)
	for _, interceptor := range []string{
		"timestamp", "host", "static", "remove_header; withName = file", "uuid", `regex_filter; regex = " 5\\d\\d ; excludeEvents = true`,
		`regex_extractor; regex = " (\\d{3}) ; serializers = s; serializers.s.name = status`,
		`search_replace; searchPattern = ^(\\d+\\.\\d+)\\.\\d+\\.\\d+; replaceString = $1.0.0`,
		`pattern_header; regex = (?<=GET )/\\w+; headerName = section`,
		"json_filter", "json_header; field = status",
	} {
		name, _, _ := strings.Cut(interceptor, ";")
		addVariant(name+" interceptor", "a.sources.r.interceptors.i.", "type = "+interceptor, nil)
		variants[len(variants)-1].settings += "\na.sources.r.interceptors = i"
	}
	const secondPath = `
a.channels = c d
a.sinks = k l
a.sources.r.channels = c d
a.channels.d.type = memory
a.sinks.l.type = null
a.sinks.l.channel = d`
	for _, selector := range []string{"replicating", "multiplexing; header = status; mapping.404 = d; default = c", "load_balancing"} {
		name, _, _ := strings.Cut(selector, ";")
		addVariant(name+" selector", "a.sources.r.selector.", "type = "+selector, nil)
		variants[len(variants)-1].settings += secondPath
	}
	for _, processor := range []string{"failover", "load_balance"} {
		addVariant(processor+" processor", "a.", "sinks = k l; sinks.l.type = null; sinks.l.channel = c; sinkgroups = g; sinkgroups.g.sinks = k l; sinkgroups.g.processor.type = "+processor, nil)
	}
	for _, serializer := range []string{"TEXT", "HEADER_AND_TEXT", "AVRO_EVENT"} {
		addVariant("file_roll, "+serializer, "a.sinks.k.", "type = file_roll; sink.directory = {dir}/out; sink.serializer = "+serializer, nil)
	}
	const hdfs = "type = hdfs; hdfs.path = file://{dir}/out; hdfs.rollCount = 0; hdfs.rollSize = 32000000; hdfs.fileType = "
	addVariant("hdfs, DataStream", "a.sinks.k.", hdfs+"DataStream", nil)
	addVariant("hdfs, SequenceFile", "a.sinks.k.", hdfs+"SequenceFile", nil)
	for _, codec := range []string{"gzip", "deflate", "zstd", "snappy", "lz4", "lzop", "bzip2"} {
		addVariant("hdfs, "+codec, "a.sinks.k.", hdfs+"CompressedStream; hdfs.codeC = "+codec, nil)
	}
	return variants
}

func (c *componentsBench) Run(b *harness) error {
	var currentLogKind string
	fmt.Printf("| %s lines | Lines/s | CPU µs a line | Peak MB |\n|---|---:|---:|---:|\n", humanize.Comma(int64(c.Lines)))
	for _, v := range listVariants() {
		if !strings.Contains(v.name, c.Only) {
			continue
		}
		kind, render := "combined", traffic.Hit.AppendCombined
		if strings.HasPrefix(v.name, "json") {
			kind, render = "json", newRenderer(flatJSON)
		}
		if kind != currentLogKind {
			currentLogKind = kind
			if _, err := b.writeLog(b.newTrafficConfig(c.Lines, 1), render); err != nil {
				return err
			}
		}
		_, usage, err := b.runAgent(v, c.Lines, `SOURCE.r`, "EventAcceptedCount")
		if err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
		fmt.Printf("| %s | %s | %.2f | %d |\n", v.name, formatLineRate(c.Lines, usage.wall), 1e6*usage.cpu.Seconds()/float64(c.Lines), usage.peakMB)
	}
	return nil
}

// progressSample is an agent's cumulative line count and resource usage at one time.
type progressSample struct {
	lines, seconds, cpu float64
	residentMB          int
}

// runAgent runs a new agent until counter of component reaches lines, and then stops it,
// which drains its channel. It returns a sample for each observed change of the counter.
func (h *harness) runAgent(v variant, lines int, component, counter string) (samples []progressSample, usage resourceUsage, err error) {
	dir, err := os.MkdirTemp(h.dir, "")
	if err != nil {
		return nil, usage, err
	}
	defer os.RemoveAll(dir)
	file, err := h.writeAgentFile(dir, "agent", baseAgentConfig+v.settings)
	if err != nil {
		return nil, usage, err
	}
	if err := h.warmCache(); err != nil {
		return nil, usage, err
	}
	start := time.Now()
	agent, err := h.startProcess(h.Agent, "agent", "-f", file, "--data", dir,
		"-Dflume.monitoring.type=http", "-Dflume.monitoring.bind="+monitorIP, "-Dflume.monitoring.port=0")
	if err != nil {
		return nil, usage, err
	}
	defer func() {
		usage = agent.stop()
		usage.wall = time.Since(start)
	}()
	process, err := procfs.NewProc(agent.cmd.Process.Pid)
	if err == nil && v.feed != nil {
		err = h.feedSource(agent, v)
	}
	if err != nil {
		return nil, usage, err
	}
	monitor, err := agent.waitForListener(monitorIP)
	if err != nil {
		return nil, usage, err
	}
	samples, peakMB := []progressSample{{}}, 0
	err = agent.waitUntil(func() bool {
		time.Sleep(10 * time.Millisecond) // limits the CPU time that polling costs the agent
		stat, _ := process.Stat()         // waitUntil reports an exit
		peakMB = max(peakMB, stat.ResidentMemory()/1e6)
		var counters map[string]map[string]json.RawMessage
		body, _ := fetchURL("http://" + monitor.String() + "/metrics")
		_ = json.Unmarshal(body, &counters) // a failed request is retried by the next poll
		now, _ := json.Number(bytes.Trim(counters[component][counter], `"`)).Float64()
		if now > samples[len(samples)-1].lines {
			samples = append(samples, progressSample{now, time.Since(start).Seconds(), stat.CPUTime(), peakMB})
			peakMB = 0
		}
		return now >= float64(lines)
	})
	return samples, usage, err
}
