//go:build cluster

package warehouse_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/storage"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// collector is a collector with its own data directory.
type collector struct {
	*analytics.QueryService
	t      *testing.T
	config etl.Config
}

func newCollector(t *testing.T, w *warehouse.Warehouse) collector {
	engine := duckdb.Open(filepath.Join(t.TempDir(), "spill"), 256<<20)
	t.Cleanup(func() { engine.Close(); w.Close() })
	return collector{analytics.NewQueryService(analytics.Config{Warehouse: w, Engine: engine, TempDirectory: t.TempDir()}), t, etl.Config{
		Warehouse: w, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: must.Get(geoip.Open()), Zone: &warehouse.Zone{Name: "UTC"},
	}}
}

// loadLog stores log number n, which has 900 hits over three days and one unparsable line.
func (c collector) loadLog(n int) {
	loader := must.Get(etl.NewLoader(c.config))
	must.Get(loader.Add(c.t.Context(), etl.Batch{
		Stream: position.Stream(fmt.Sprint("log/", n)), Range: position.Range{End: 901}, Log: new(logformat.Log), Release: func() {}, FirstLine: 1,
		Lines: func(yield func(int64, []byte) bool) {
			for i := range 900 {
				if !yield(int64(i), fmt.Appendf(nil, `192.0.2.%d - - [1%d/Mar/2025:12:%02d:00 +0000] "GET /%d HTTP/1.1" 200 1`, i%200, i%3, i%60, i*n)) {
					return
				}
			}
			yield(900, fmt.Append(nil, "junk ", n))
		},
	}))
	must.Get(loader.Commit())
}

func (c collector) expectReport(stage string, expected *analytics.Report) {
	got := must.Get(c.Report(c.t.Context(), analytics.Query{}))
	if diff := cmp.Diff(expected, got, cmpopts.IgnoreFields(analytics.Report{}, "Version"), cmpopts.IgnoreFields(analytics.Cause{}, "FirstLocations")); diff != "" {
		c.t.Error(stage, diff)
	}
}

func (c collector) expectRow(statement, expected string) {
	if got := fmt.Sprint(must.Get(c.ExecuteSQL(c.t.Context(), statement)).Rows); got != expected {
		c.t.Errorf("%s returned %s, expected %s", statement, got, expected)
	}
}

func TestCollectorsOnHDFSMatchLocalWarehouse(t *testing.T) {
	cluster, ctx := clustertest.StartHDFS(t), t.Context()
	url := cluster.URL + cluster.GenerateDirectoryPath()
	connectCollector := func(cacheBytes int64) collector {
		return newCollector(t, must.Get(warehouse.Create(warehouse.Config{URL: url, Hadoop: storage.Options{ConfDir: cluster.ConfDir}, DataDir: t.TempDir(), CacheBytes: cacheBytes})))
	}
	local, a, b := newCollector(t, must.Get(warehouse.CreateTemporary(t.TempDir()))), connectCollector(1<<30), connectCollector(1<<30)
	for n, h := range []collector{a, b, a, b, b} {
		local.loadLog(n)
		h.loadLog(n)
		a.loadLog(n) // a resend
	}
	expected := must.Get(local.Report(ctx, analytics.Query{}))
	a.expectReport("at first", expected)

	smallCache := connectCollector(1 << 10)
	if _, err := smallCache.Report(ctx, analytics.Query{}); err == nil || !strings.Contains(err.Error(), "--cache-size") {
		t.Errorf("a cache that is too small returned %v", err)
	}
	smallCache.expectRow("SELECT count(*) FROM rejects", "[[0]]")

	if removedFileCount := must.Get(a.Compact(ctx, 1<<20)); removedFileCount != 3*4+1 {
		t.Errorf("compaction saved %d files", removedFileCount)
	}
	must.Get(b.RollUp(ctx, func(warehouse.Day) bool { return true }))
	a.expectReport("after the jobs", expected)
	a.expectRow("SELECT decode(text), (SELECT count(*) FROM hits) FROM rejects ORDER BY 1", "[[junk 0 4500] [junk 2 4500]]")

	retried := must.Get(must.Get(etl.NewLoader(b.config)).RetryRejects(ctx, func(string) *logformat.Log { return new(logformat.Log) }))
	if retried.Total() != 3 {
		t.Errorf("%d lines were retried", retried.Total())
	}
	must.Get(etl.Rebuild(ctx, b.config, func(_, _ int64) {}))
	a.expectReport("after a retry and a rebuild", expected)
}
