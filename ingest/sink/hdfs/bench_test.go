package hdfs

import (
	"bytes"
	"cmp"
	"os"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/storage"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// BenchmarkSink measures batches of log lines from Write to the end of their upload.
// The output is on the local disk, or below the URL in WEIR_BENCH_HDFS.
func BenchmarkSink(b *testing.B) {
	var log bytes.Buffer
	if err := traffic.Write(&log, traffic.Config{Start: time.Unix(1e9, 0), Span: time.Hour, Hits: 20_000}, traffic.Hit.AppendCombined); err != nil {
		b.Fatal(err)
	}
	data := log.Bytes()[:min(log.Len(), ingest.MaxBatchBytes)]
	batch := newTextBatch("s", 0, string(data[:bytes.LastIndexByte(data, '\n')+1]))
	const largeFileSettings = "rollSize=134217728 fileType=CompressedStream codeC="
	for _, c := range [][2]string{
		{"text", "rollSize=134217728"}, {"gzip", largeFileSettings + "gzip"}, {"zstd", largeFileSettings + "zstd"}, {"snappy", largeFileSettings + "snappy"}, {"lz4", largeFileSettings + "lz4"},
		{"ten-events", "rollCount=10 fileType=SequenceFile"},
	} {
		b.Run(c[0], func(b *testing.B) {
			f := newFixture(b)
			var err error
			f.outputURL = cmp.Or(os.Getenv("WEIR_BENCH_HDFS"), f.outputURL) + "/" + c[0]
			f.fsys, f.outputDir, err = storage.Resolve(f.outputURL, storage.Options{})
			must.Succeed(b, err)
			defer f.fsys.Close()
			s := f.openSink(append(strings.Fields(c[1]), "path=/%Y-%m-%d")...)
			b.SetBytes(int64(len(batch.Data)))
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N { // not b.Loop, which would stop the clock before the uploads
				batch.Range = position.Range{Start: batch.Range.End, End: batch.Range.End + int64(len(batch.Data))}
				must.Succeed(b, s.Write(b.Context(), batch.View()))
				if i%8 == 7 || i == b.N-1 {
					must.Succeed(b, s.Commit(b.Context()))
				}
			}
			s.mu.Lock()
			s.rollAllFiles()
			s.mu.Unlock()
			f.waitForUploads(s)
			must.Succeed(b, s.Close())
			b.StopTimer()
			var stored int64
			for _, file := range f.listFiles() {
				stored += file.Size
			}
			b.ReportMetric(float64(b.N*batch.Len())/b.Elapsed().Seconds(), "lines/s")
			b.ReportMetric(float64(b.N*len(batch.Data))/float64(stored), "ratio")
			must.Succeed(b, f.fsys.RemoveAll(f.outputDir))
		})
	}
}
