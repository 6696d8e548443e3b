package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"weir/internal/traffic"
)

type agentBench struct {
	Lines int `default:"3000000" help:"Lines in the log."`
}

// In these configurations {logs} is the log's directory, {dir} the run's temporary directory,
// {name} the agent's name, and {port} the port of the receiving agent. Sources bind port 0.
const (
	agentTopology = `
a.sources = r
a.channels = c
a.sinks = k
a.sources.r.channels = c
a.sinks.k.channel = c
a.channels.c.type = file
a.channels.c.dataDirs = {dir}/{name}/data
a.channels.c.checkpointDir = {dir}/{name}/checkpoint
`
	taildirSource = `
a.sources.r.type = TAILDIR
a.sources.r.filegroups = f
a.sources.r.filegroups.f = {logs}/access.log
a.sources.r.positionFile = {dir}/position.json
`
	avroSource = `
a.sources.r.type = avro
a.sources.r.bind = 127.0.0.1
a.sources.r.port = 0
`
	fileRollSink = `
a.sinks.k.type = file_roll
a.sinks.k.sink.directory = {dir}/out
`
	avroSink = `
a.sinks.k.type = avro
a.sinks.k.hostname = 127.0.0.1
a.sinks.k.port = {port}
`
	// flumeTuning sets batches to a hundred times the default size, and shortens the backoff.
	flumeTuning = `
a.sources.r.batchSize = 10000
a.sources.r.maxBackoffSleep = 100
a.sinks.k.sink.batchSize = 10000
a.sinks.k.batch-size = 10000
a.channels.c.capacity = 10000000
`
	rsyslogConf = `
global(workDirectory="{dir}" maxMessageSize="64k")
module(load="imfile")
template(name="line" type="string" string="%rawmsg%\n")
input(type="imfile" File="{logs}/access.log" Tag="log")
action(type="omfile" file="{dir}/out/log" template="line" ioBufferSize="256k" flushOnTXEnd="on")
`
)

// relaySetup is a chain of programs that copies the log into {dir}/out. There is one
// process for each of configs, and the last one reads the log.
type relaySetup struct {
	route, name string
	command     []string // the path of a configuration file is appended to it
	configs     []string
}

func (a *agentBench) Run(b *harness) error {
	size, err := b.writeLog(b.newTrafficConfig(a.Lines, 7), traffic.Hit.AppendCombined)
	if err != nil {
		return err
	}
	const direct, hop = "TAILDIR, file channel, file_roll", "The same over an Avro hop"
	weir, flume := []string{b.Agent, "agent", "-f"}, []string{b.Servers, "run", "flume-agent", "-n", "a", "--no-reload-conf", "-f"}
	singleAgent, twoAgents := []string{agentTopology + taildirSource + fileRollSink}, []string{agentTopology + avroSource + fileRollSink, agentTopology + taildirSource + avroSink}
	relays := []relaySetup{
		{route: direct, name: "`weir-agent`", command: weir, configs: singleAgent},
		{route: direct, name: "rsyslog", command: []string{"rsyslogd", "-n", "-iNONE", "-f"}, configs: []string{rsyslogConf}},
		{route: direct, name: "Flume", command: flume, configs: []string{singleAgent[0] + flumeTuning}},
		{route: hop, name: "`weir-agent`", command: weir, configs: twoAgents},
		{route: hop, name: "Flume", command: flume, configs: []string{twoAgents[0] + flumeTuning, twoAgents[1] + flumeTuning}},
	}
	candidates := make([]candidate, len(relays))
	for i, r := range relays {
		candidates[i] = candidate{name: r.name, measure: func() (resourceUsage, error) { return b.measureRelay(r, size) }}
	}
	if err := b.measureInterleaved(candidates, b.Runs); err != nil {
		return err
	}
	fmt.Printf("| %s lines | Program | Lines/s | CPU seconds | Peak MB | weir's speed-up |\n|---|---|---:|---:|---:|---:|\n", humanize.Comma(int64(a.Lines)))
	var weirUsage resourceUsage
	for i, r := range relays {
		usage, route, speedUp := findMedian(candidates[i].measurements), "", ""
		if i == 0 || r.route != relays[i-1].route {
			weirUsage, route = usage, r.route
		} else {
			speedUp = fmt.Sprintf("%.1fx", usage.wall.Seconds()/weirUsage.wall.Seconds())
		}
		fmt.Printf("| %s | %s | %s | %.1f | %d | %s |\n", route, r.name, formatLineRate(a.Lines, usage.wall), usage.cpu.Seconds(), usage.peakMB, speedUp)
	}
	return nil
}

func formatLineRate(lineCount int, elapsed time.Duration) string {
	return formatThousands(float64(lineCount) / elapsed.Seconds())
}

func formatThousands(rate float64) string { return humanize.Comma(int64(rate/1000) * 1000) }

// measureRelay times r from its first byte of output to its last, which excludes JVM
// startup. The peak memory is that of its largest process.
func (h *harness) measureRelay(r relaySetup, size int64) (total resourceUsage, err error) {
	dir, err := os.MkdirTemp(h.dir, "")
	if err != nil {
		return total, err
	}
	defer os.RemoveAll(dir)
	if err := os.Mkdir(filepath.Join(dir, "out"), 0o700); err != nil {
		return total, err
	}
	var reader *backgroundProcess
	var receiverPort uint16
	for i, text := range r.configs {
		file, err := h.writeAgentFile(dir, fmt.Sprint(i), strings.ReplaceAll(text, "{port}", fmt.Sprint(receiverPort)))
		if err != nil {
			return total, err
		}
		p, err := h.startProcess(slices.Concat(r.command, []string{file})...)
		if err != nil {
			return total, err
		}
		defer func() {
			usage := p.stop()
			total.cpu, total.peakMB = total.cpu+usage.cpu, max(total.peakMB, usage.peakMB)
		}()
		reader = p
		if i < len(r.configs)-1 {
			address, err := p.waitForListener(sourceIP)
			if err != nil {
				return total, err
			}
			receiverPort = address.Port()
		}
	}
	var first time.Time
	var before int64
	err = reader.waitUntil(func() bool {
		written, _ := getDirectorySize(filepath.Join(dir, "out")) // fails if a file is renamed concurrently
		if written > 0 && first.IsZero() {
			first, before = time.Now(), written
		}
		return written >= size
	})
	total.wall = time.Duration(float64(time.Since(first)) * float64(size) / float64(max(size-before, 1)))
	return total, err
}

func (h *harness) writeAgentFile(dir, name, text string) (string, error) {
	file := filepath.Join(dir, name+".conf")
	text = strings.NewReplacer("{logs}", h.dir, "{dir}", dir, "{name}", name).Replace(text)
	return file, os.WriteFile(file, []byte(text), 0o600)
}
