package export

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// loadSampleLog returns a temporary warehouse with the lines of testdata/access.log.
func loadSampleLog(t *testing.T) *warehouse.Warehouse {
	w := must.Get(warehouse.CreateTemporary(t.TempDir()))
	loader := must.Get(etl.NewLoader(etl.Config{
		Warehouse: w, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: must.Get(geoip.Open()), Zone: &warehouse.Zone{Name: "UTC"},
	}))
	lines := bytes.Split(bytes.TrimSpace(must.Get(os.ReadFile("testdata/access.log"))), []byte("\n"))
	must.Get(loader.Add(t.Context(), etl.Batch{
		Stream: "test/1", Range: position.Range{End: int64(len(lines))}, File: "access.log", FirstLine: 1, Log: &logformat.Log{}, Release: func() {},
		Lines: func(yield func(int64, []byte) bool) {
			for i, line := range lines {
				if !yield(int64(i), line) {
					return
				}
			}
		},
	}))
	must.Get(loader.Commit())
	return w
}

// To regenerate the golden file, run this in testdata:
//
//	weir report --tz UTC --from 2025-03-10 --to 2025-03-10 access.log > report.golden
func TestWriteReportMatchesGoldenFile(t *testing.T) {
	engine := duckdb.Open(t.TempDir(), 256<<20)
	defer engine.Close()
	service := analytics.NewQueryService(analytics.Config{Warehouse: loadSampleLog(t), Engine: engine, TempDirectory: t.TempDir()})
	report := must.Get(service.Report(t.Context(), analytics.Query{From: "2025-03-10", To: "2025-03-10", Tables: DefaultTables, Limit: DefaultRows}))

	var got strings.Builder
	must.Succeed(t, WriteReport(&got, report, DefaultRows))
	expected := string(must.Get(os.ReadFile("testdata/report.golden")))
	if diff := cmp.Diff(expected, got.String()); diff != "" {
		t.Errorf("-expected +got:\n%s", diff)
	}
}
