//go:build cluster && linux

package kafka

import (
	"bytes"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// generateAccessLog returns a full batch of generated traffic.
func generateAccessLog(b *testing.B) *ingest.Batch {
	var log bytes.Buffer
	must.Succeed(b, traffic.Write(&log, traffic.Config{Seed: 1, Start: time.Unix(1740960000, 0).UTC(), Span: time.Hour, Hits: 25_000}, traffic.Hit.AppendCombined))
	data := log.Bytes()[:ingest.MaxBatchBytes]
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	return &ingest.Batch{
		Stream: "0123456789abcdef/0123456789abcdef.0", Range: position.Range{End: int64(len(data))},
		File: "/var/log/nginx/access.log", FirstLine: 1, Log: `{"origin":"web1","site":"example.org"}`, Data: data,
	}
}

// sendRepeatedly sends log repeatCount times as one growing file, and returns the number of lines.
func sendRepeatedly(b *testing.B, s ingest.Sink, log *ingest.Batch, repeatCount int) int {
	next, lineCount := log.View(), log.Len()
	for i := range repeatCount {
		must.Succeed(b, s.Write(b.Context(), next.View()))
		if i%16 == 15 {
			must.Succeed(b, s.Commit(b.Context()))
		}
		next.Range = position.Range{Start: next.Range.End, End: next.Range.End + log.Range.End}
		next.FirstLine += int64(lineCount)
	}
	must.Succeed(b, s.Commit(b.Context()))
	return repeatCount * lineCount
}

// measureThroughput reports the line rate of run, and this process's CPU time per line.
func measureThroughput(b *testing.B, run func() (lines int)) {
	getCPUNanos := func() int64 {
		var usage syscall.Rusage
		must.Succeed(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	before := getCPUNanos()
	lines := float64(run())
	b.ReportMetric(float64(getCPUNanos()-before)/lines, "cpu-ns/line")
	b.ReportMetric(lines/b.Elapsed().Seconds(), "lines/s")
}

func BenchmarkSink(b *testing.B) {
	log := generateAccessLog(b)
	for _, key := range []string{
		"compression.type=none", "compression.type=snappy", "compression.type=lz4", "compression.type=zstd",
		"batch.size=131072", "batch.size=524288",
	} {
		b.Run(key, func(b *testing.B) {
			f, _ := newClusterFixture(b, 1)
			s := f.openSink(producerPrefix + key)
			measureThroughput(b, func() int { return sendRepeatedly(b, s, log, b.N) })
			b.StopTimer()
			b.ReportMetric(float64(f.getStoredBytes())/float64(b.N*log.Len()), "stored-B/line")
		})
	}
}

// getStoredBytes returns the topic's size on the broker.
func (f *fixture) getStoredBytes() (size int64) {
	admin := kadm.NewClient(f.client)
	dirs, err := admin.DescribeAllLogDirs(f.t.Context(), kadm.TopicsSet{f.topic: {0: {}}})
	must.Succeed(f.t, err)
	dirs.Each(func(dir kadm.DescribedLogDir) { size += dir.Size() })
	return size
}

func BenchmarkConsumer(b *testing.B) {
	log := generateAccessLog(b)
	for _, codec := range []string{"none", "snappy", "lz4", "zstd"} {
		for _, addHeaders := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/headers=%t", codec, addHeaders), func(b *testing.B) {
				f, _ := newClusterFixture(b, 1)
				lines := sendRepeatedly(b, f.openSink(producerPrefix+"compression.type="+codec), log, b.N)
				c := f.openChannel("kafka.consumer.heartbeat.interval.ms=")
				c.decoder.addMetadataHeaders = addHeaders
				measureThroughput(b, func() int {
					for remaining := lines; remaining > 0; c.acknowledgeTakenBatches() {
						remaining -= takeEvents(b, c, 1)[0].Len()
					}
					return lines
				})
			})
		}
	}
}
