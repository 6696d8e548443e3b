package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"weir/internal/testutil/clustertest/hbasetest"
	"weir/internal/traffic"
)

type storesBench struct {
	Lines int `default:"1000000" help:"Lines for each store."`
}

func (s *storesBench) Run(b *harness) error {
	servers, err := b.readServerEnvironment()
	if err != nil {
		return err
	}
	if _, err := b.writeLog(b.newTrafficConfig(s.Lines, 1), traffic.Hit.AppendCombined); err != nil {
		return err
	}
	quorum := servers["HBASE_ZOOKEEPER"]
	fmt.Println("| Sink | Lines/s | First fifth | Last fifth | Agent's CPU for a line | Memory, first fifth | Last fifth |\n|---|---:|---:|---:|---:|---:|---:|")
	for _, store := range []struct {
		name string
		sink func(target string) ([]string, error)
	}{
		{"HBase", func(table string) ([]string, error) {
			return []string{"type = hbase", "zookeeperQuorum = " + quorum, "table = " + table, "columnFamily = " + hbasetest.Family},
				hbasetest.CreateTable(context.Background(), quorum, table)
		}},
		{"OpenSearch", func(index string) ([]string, error) {
			return []string{"type = elasticsearch", "hostNames = " + servers["OPENSEARCH_HTTP"], "indexName = " + index}, nil
		}},
	} {
		var samples []progressSample
		for _, lines := range []int{s.Lines / 5, s.Lines} { // the first run warms up the server's JVM
			sink, err := store.sink(fmt.Sprint("bench", time.Now().UnixNano()))
			if err == nil {
				samples, _, err = b.runAgent(variant{settings: "a.sinks.k." + strings.Join(sink, "\na.sinks.k.")}, lines, "SINK.k", "EventDrainSuccessCount")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", store.name, err)
			}
		}
		end := samples[len(samples)-1]
		firstRate, firstMB := summarizeLineRange(samples, 0, end.lines/5)
		lastRate, lastMB := summarizeLineRange(samples, end.lines*4/5, end.lines)
		fmt.Printf("| %s | %s | %s | %s | %.1f µs | %d MB | %d MB |\n",
			store.name, formatThousands(end.lines/end.seconds), formatThousands(firstRate), formatThousands(lastRate), 1e6*end.cpu/end.lines, firstMB, lastMB)
	}
	return nil
}

// summarizeLineRange returns the line rate and the peak memory between the line counts from and to.
func summarizeLineRange(samples []progressSample, from, to float64) (rate float64, peakMB int) {
	var seconds float64
	for i, after := range samples[1:] {
		before := samples[i]
		if overlap := min(after.lines, to) - max(before.lines, from); overlap > 0 {
			seconds += (after.seconds - before.seconds) * overlap / (after.lines - before.lines)
			peakMB = max(peakMB, after.residentMB)
		}
	}
	return (to - from) / seconds, peakMB
}
