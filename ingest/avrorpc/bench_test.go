package avrorpc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"weir/ingest"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/internal/testutil/must"
)

// BenchmarkSinkToSource runs both ends in this process, on loopback.
func BenchmarkSinkToSource(b *testing.B) {
	store := keystoretest.WriteSelfSignedStore(b)
	for _, c := range []struct {
		name string
		p    properties
	}{
		{"weir", nil},
		{"weir listed", nil},
		{"weir TLS", properties{"ssl": "true", "keystore": store, "truststore": store}},
		{"weir deflate", properties{"compression-type": "deflate"}},
		{"Flume 100", nil},
		{"Flume 1000", properties{"batch-size": "1000"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := openSink(b, runSource(b, c.p, func(context.Context, ...*ingest.Batch) error { return nil }), c.p)
			if strings.HasPrefix(c.name, "Flume") {
				forceFlumeProtocol(b, s)
			}
			batch := generateAccessLog()
			b.SetBytes(int64(len(batch.Data)))
			if c.name == "weir listed" {
				batch.EditEvents(func(e *ingest.Event) bool { e.SetHeader("type", "page"); return true })
			}
			b.ReportAllocs()
			for b.Loop() {
				must.Succeed(b, s.Write(b.Context(), batch.View()))
			}
			must.Succeed(b, s.Commit(b.Context()))
			b.ReportMetric(float64(b.N*batch.Len())/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

func generateAccessLog() *ingest.Batch {
	b := &ingest.Batch{Stream: "origin/log", Headers: map[string]string{"timestamp": "1700000000000", "host": "web1"}}
	for random := rand.New(rand.NewPCG(1, 1)); len(b.Data) < ingest.MaxBatchBytes-300; {
		b.Data = fmt.Appendf(b.Data, `10.%d.%d.7 - - [10/Mar/2025:12:00:%02d +0000] "GET /articles/%d?from=%x HTTP/1.1" 200 %d "https://example.org/" `+
			`"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36"`+"\n",
			random.IntN(256), random.IntN(256), random.IntN(60), random.IntN(5000), random.Uint32(), random.IntN(90000), 100+random.IntN(30))
	}
	b.Range.End = int64(len(b.Data))
	return b
}
