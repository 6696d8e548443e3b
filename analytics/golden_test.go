package analytics

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/etl/warehouse"
	"weir/internal/testutil/must"
)

var updateGoldenFiles = flag.Bool("update", false, "rewrite the expanded SQL in testdata")

// firstGoldenDay is 2025-03-10.
const firstGoldenDay = warehouse.Day(20157)

// recordingEngine is an Engine and its Session. It records each statement, and runs none.
type recordingEngine struct{ statements []string }

func (e *recordingEngine) Connect(context.Context, int64) (Session, error) { return e, nil }
func (e *recordingEngine) Parallelism(int64) int                           { return 1 }
func (e *recordingEngine) ReadsURLs() bool                                 { return false }
func (e *recordingEngine) Close() error                                    { return nil }

// ReadFiles names the table and the days of paths, and omits the random file names.
func (e *recordingEngine) ReadFiles(paths []string, _ int) string {
	var days []string
	for _, path := range paths {
		days = append(days, filepath.Base(filepath.Dir(path)))
	}
	return fmt.Sprintf("files('%s', '%s')", filepath.Base(filepath.Dir(filepath.Dir(paths[0]))), strings.Join(days, " "))
}

func (e *recordingEngine) Materialize(_ context.Context, name, query string, _ map[string]string) error {
	e.statements = append(e.statements, "CREATE TABLE "+name+" AS "+query)
	return nil
}

// Query returns no rows, except for the query that lists the days of pre-aggregations.
func (e *recordingEngine) Query(_ context.Context, query string, _ map[string]string) (*Table, error) {
	e.statements = append(e.statements, query)
	if strings.HasPrefix(query, "SELECT day - DATE") {
		return &Table{Columns: []string{"day", "hits"}, Rows: [][]any{{int64(firstGoldenDay), int64(1)}}}, nil
	}
	return new(Table), nil
}

func (e *recordingEngine) Export(_ context.Context, query, path string) (int64, error) {
	e.statements = append(e.statements, fmt.Sprintf("COPY (%s) TO '%s'", query, filepath.Base(filepath.Dir(filepath.Dir(path)))))
	return 0, os.WriteFile(path, nil, 0o600)
}

// newRecordingService returns a service on a warehouse with an empty file for each of tables
// and days. The files of hits count as classified, so only the engine would read them.
func newRecordingService(t *testing.T, tables []string, days ...warehouse.Day) (*QueryService, *recordingEngine) {
	w := must.Get(warehouse.CreateTemporary(t.TempDir()))
	change := warehouse.Change{Zone: &warehouse.Zone{Name: "UTC"}}
	for _, table := range tables {
		for _, day := range days {
			file := must.Get(w.Files.NewFile(table, day))
			file.Rows = 1
			if table == warehouse.Hits {
				file.Fingerprint = (&catalog{dayCounts: map[warehouse.Day]dayCounts{day: {hits: 1}}}).computeClassificationFingerprint(day)
			}
			must.Succeed(t, os.WriteFile(w.Files.StagingPath(file), nil, 0o600))
			change.Files = append(change.Files, file)
		}
	}
	must.Succeed(t, w.Commit(change))
	engine := new(recordingEngine)
	return NewQueryService(Config{Warehouse: w, Engine: engine}), engine
}

// assertMatchesGolden compares the recorded statements with testdata/NAME.sql, and clears them.
func (e *recordingEngine) assertMatchesGolden(t *testing.T, name string) {
	t.Helper()
	path, actual := filepath.Join("testdata", name+".sql"), strings.Join(e.statements, ";\n\n")+";\n"
	e.statements = nil
	if *updateGoldenFiles {
		must.Succeed(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	if diff := cmp.Diff(string(must.Get(os.ReadFile(path))), actual); diff != "" {
		t.Errorf("%s differs; if that is intended, run go test ./analytics -run Golden -update (-expected +actual):\n%s", path, diff)
	}
}

func TestSQLOnStoredHitsMatchesGolden(t *testing.T) {
	service, engine := newRecordingService(t, []string{warehouse.Hits}, firstGoldenDay, firstGoldenDay+1)
	allTables := append(ListTableNames(), totalsName)
	must.Get(service.Report(t.Context(), Query{From: "2025-03-11", To: "2025-03-11", Tables: allTables}))
	engine.assertMatchesGolden(t, "report_on_hits")

	must.Get(service.RollUp(t.Context(), func(day warehouse.Day) bool { return day == firstGoldenDay }))
	engine.assertMatchesGolden(t, "rollups")

	must.Get(service.Report(t.Context(), Query{From: "2025-03-10", To: "2025-03-10", Grain: Day, Site: "example.com", Tables: allTables}))
	engine.assertMatchesGolden(t, "report_on_rollups")

	must.Get(service.Report(t.Context(), Query{
		From: "2025-03-11T09:00", To: "2025-03-11T09:30", Tables: []string{totalsName, "series", "latency", "entries"},
		Filters: []Filter{{Dimension: "path", Value: "/"}, {Dimension: "status", Value: "4xx", Exclude: true}},
	}))
	engine.assertMatchesGolden(t, "filtered_report")
}

func TestSQLOnPreAggregationsMatchesGolden(t *testing.T) {
	var tables []string
	for _, definition := range ListPreAggregations(Query{}, false) {
		tables = append(tables, definition.TableName())
	}
	service, engine := newRecordingService(t, tables, 0)
	must.Get(service.Report(t.Context(), Query{}))
	engine.assertMatchesGolden(t, "report_on_preaggregations")
}

func TestPlannerRejectsUnknownSummary(t *testing.T) {
	service, _ := newRecordingService(t, []string{warehouse.Hits}, firstGoldenDay)
	service.model = newModel(defaultModel.table)
	service.model.metrics = append(slices.Clone(service.model.metrics),
		newRanking("typo", tableReference{summaryName: "visitor"}, aggregation{keys: newFields("bot"), measures: []field{totalHits}}))
	_, err := service.Report(t.Context(), Query{Tables: []string{"typo"}})
	must.FailWith(t, err, `no summary is named "visitor"`)
}
