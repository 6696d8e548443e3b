package analytics_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

const (
	releasedDataDir  = "../e2e/testdata/released/819fdd9/warehouse"
	releasedHitCount = 90
)

var (
	// agentLength is a rollup dimension, and pathLength is a dimension of single hits.
	agentLength = schema.Column{
		Name: "agent_length", IsDerived: true, Default: "unknown", AttributeOf: schema.Agent,
		Filter: schema.MatchExact, IsLowCardinality: true, Ranking: "agent_lengths",
	}
	pathLength = schema.Column{Name: "path_length", IsDerived: true, AttributeOf: schema.Target, Filter: schema.MatchExact, Ranking: "path_lengths"}
)

// columnFixture is a copy of the released warehouse, opened with additional columns.
type columnFixture struct {
	t       *testing.T
	dataDir string
	engine  analytics.Engine
	config  etl.Config
}

func copyReleasedDataDir(t *testing.T) string {
	dataDir := t.TempDir()
	must.Succeed(t, os.CopyFS(dataDir, os.DirFS(releasedDataDir)))
	return dataDir
}

func openTestDuckDB(t *testing.T) analytics.Engine {
	engine := duckdb.Open(t.TempDir(), 256<<20)
	t.Cleanup(func() { engine.Close() })
	return engine
}

// newColumnFixture opens dataDir in the next format, which adds columns. With none it uses the current format.
func newColumnFixture(t *testing.T, dataDir string, engine analytics.Engine, columns ...schema.Column) *columnFixture {
	table := &schema.Table{Format: schema.Hits.Format + min(len(columns), 1), Columns: slices.Clone(schema.Hits.Columns)}
	for _, column := range columns {
		column.AddedInFormat = table.Format
		table.Columns = append(table.Columns, column)
	}
	attributes := etl.NewDefaultAttributes()
	attributes.Agent[agentLength.Name] = func(agent *etl.Agent) string { return fmt.Sprint(len(agent.Text)) }
	attributes.Target[pathLength.Name] = func(target *etl.Target) string { return fmt.Sprint(len(target.Path)) }
	return &columnFixture{t: t, dataDir: dataDir, engine: engine, config: etl.Config{
		Warehouse:  must.Get(warehouse.Open(warehouse.Config{DataDir: dataDir, Schema: table})),
		Attributes: attributes, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: must.Get(geoip.Open()),
	}}
}

func (f *columnFixture) newService() *analytics.QueryService {
	return analytics.NewQueryService(analytics.Config{Warehouse: f.config.Warehouse, Engine: f.engine, TempDirectory: f.t.TempDir()})
}

func (f *columnFixture) queryRows(sql string) string {
	return fmt.Sprint(must.Get(f.newService().ExecuteSQL(f.t.Context(), sql)).Rows)
}

func (f *columnFixture) assertRows(sql, expected string) {
	f.t.Helper()
	if actual := f.queryRows(sql); actual != expected {
		f.t.Errorf("%s: got %s, expected %s", sql, actual, expected)
	}
}

// assertTable compares a table of the report on q with the result of expectedSQL.
func (f *columnFixture) assertTable(q analytics.Query, expectedSQL string) {
	f.t.Helper()
	actual := fmt.Sprint(must.Get(f.newService().Report(f.t.Context(), q)).Tables[0].Rows)
	if expected := f.queryRows(expectedSQL); actual != expected || actual == "[]" {
		f.t.Errorf("%+v: got %s, expected %s", q, actual, expected)
	}
}

// selectReleasedColumns returns every hit, in those columns of format 1 that no later format redefines.
func (f *columnFixture) selectReleasedColumns() string {
	names := schema.ListNames(schema.Hits.Filter(func(c schema.Column) bool { return c.IsInFormat(1) && !c.NeedsMigration(1) }))
	return f.queryRows("SELECT " + strings.Join(names, ", ") + " FROM hits ORDER BY millis, target")
}

// addHit commits one hit on the first day of the released warehouse.
func (f *columnFixture) addHit() {
	const line = `192.0.2.9 - - [10/Mar/2025:23:00:00 +0000] "GET /added HTTP/1.1" 200 1 "-" "Mozilla/5.0 Firefox/140.0" "8.8.8.8"`
	loader := must.Get(etl.NewLoader(f.config))
	must.Get(loader.Add(f.t.Context(), etl.Batch{
		Stream: position.Stream(fmt.Sprint("added/", f.config.Warehouse.LastSnapshot().Version)), Range: position.Range{End: 1},
		Log: new(logformat.Log), Release: func() {}, Lines: func(yield func(int64, []byte) bool) { yield(0, []byte(line)) },
	}))
	must.Get(loader.Commit())
}

const countDerivedHits = `SELECT count(*) FROM hits
	WHERE agent_length = CAST(length(agent) AS STRING) AND path_length = CAST(length(path) AS STRING)`

func TestSchemaChangeOnDuckDB(t *testing.T) {
	t.Parallel()
	testSchemaChange(t, openTestDuckDB(t))
}

// testSchemaChange runs the cases that each engine must pass on files of an earlier format.
func testSchemaChange(t *testing.T, engine analytics.Engine) {
	t.Run("logged columns", func(t *testing.T) { testAddingLoggedColumns(t, engine) })
	t.Run("derived columns", func(t *testing.T) { testAddingDerivedColumns(t, engine) })
}

func testAddingLoggedColumns(t *testing.T, engine analytics.Engine) {
	current := newColumnFixture(t, copyReleasedDataDir(t), engine)
	must.Get(etl.Migrate(t.Context(), current.config, 0))
	current.addHit()
	expectedHits := current.selectReleasedColumns()

	f := newColumnFixture(t, current.dataDir, engine,
		schema.Column{Name: "tls", Default: "none", Filter: schema.MatchExact},
		schema.Column{Name: "request_bytes", Type: schema.Int64},
		schema.Column{Name: "handshake_ms", Type: schema.Int32, IsNullable: true})
	const countDefaults = "SELECT count(*) FROM hits WHERE tls = 'none' AND request_bytes = 0 AND handshake_ms IS NULL"
	f.assertRows(countDefaults, fmt.Sprintf("[[%d]]", releasedHitCount+1))

	// Compaction writes the first day in the new format, and leaves the others in the old one.
	if removedFileCount := must.Get(f.newService().Compact(t.Context(), 1<<20)); removedFileCount != 1 {
		t.Errorf("compaction removed %d files, expected 1", removedFileCount)
	}
	f.assertRows(countDefaults, fmt.Sprintf("[[%d]]", releasedHitCount+1))
	f.assertTable(analytics.Query{Tables: []string{"statuses"}, Filters: []analytics.Filter{{Dimension: "tls", Value: "none"}}},
		"SELECT status, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1")
	if diff := cmp.Diff(expectedHits, f.selectReleasedColumns()); diff != "" {
		t.Errorf("compaction changed the hits (-expected +actual):\n%s", diff)
	}
	_, err := warehouse.Open(warehouse.Config{DataDir: f.dataDir})
	must.FailWith(t, err, "upgrade weir")
}

func testAddingDerivedColumns(t *testing.T, engine analytics.Engine) {
	f := newColumnFixture(t, copyReleasedDataDir(t), engine, agentLength, pathLength)
	f.addHit()
	expectedHits := f.selectReleasedColumns()
	f.assertRows("SELECT count(*) FROM hits WHERE agent_length = 'unknown' AND path_length = ''", fmt.Sprintf("[[%d]]", releasedHitCount))
	f.assertRows(countDerivedHits, "[[1]]")
	if removedFileCount := must.Get(f.newService().Compact(t.Context(), 1<<20)); removedFileCount != 0 {
		t.Errorf("compaction removed %d files that the migration has yet to rewrite", removedFileCount)
	}
	// These rollups have the defaults, so the migration must invalidate them.
	rollUpEveryDay := func() {
		onDuckDB := analytics.NewQueryService(analytics.Config{Warehouse: f.config.Warehouse, Engine: openTestDuckDB(t), TempDirectory: t.TempDir()})
		must.Get(onDuckDB.RollUp(t.Context(), func(warehouse.Day) bool { return true }))
	}
	rollUpEveryDay()

	// Rules that would drop or alter stored hits must have no effect on the stored columns.
	migration := f.config
	migration.Rules = must.Get(etl.CompileRules(etl.RuleSettings{ExcludePaths: []string{"/n/1*"}, ExcludeIPs: []string{"203.0.113.3"}, Anonymize: true}))
	for _, expectedCount := range []int64{releasedHitCount, 0} {
		if migratedCount := must.Get(etl.Migrate(t.Context(), migration, 0)); migratedCount != expectedCount {
			t.Errorf("migrated %d hits, expected %d", migratedCount, expectedCount)
		}
	}
	f.assertRows(countDerivedHits, fmt.Sprintf("[[%d]]", releasedHitCount+1))
	if diff := cmp.Diff(expectedHits, f.selectReleasedColumns()); diff != "" {
		t.Errorf("the migration changed stored columns (-expected +actual):\n%s", diff)
	}

	assertNewDimensions := func() {
		t.Helper()
		f.assertTable(analytics.Query{Tables: []string{agentLength.Ranking}},
			"SELECT agent_length, count(DISTINCT visitor) FROM hits WHERE is_pv GROUP BY 1 ORDER BY 2 DESC, 1")
		f.assertTable(analytics.Query{Tables: []string{pathLength.Ranking}, Filters: []analytics.Filter{{Dimension: agentLength.Name, Value: "25", Exclude: true}}},
			"SELECT path_length, count(*) FROM hits WHERE agent_length <> '25' GROUP BY 1 ORDER BY 2 DESC, 1")
		f.assertTable(analytics.Query{Tables: []string{pathLength.Ranking}}, "SELECT path_length, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1")
	}
	assertNewDimensions()
	rollUpEveryDay()
	assertNewDimensions()
}

func TestRebuildDerivesAddedColumns(t *testing.T) {
	t.Parallel()
	f := newColumnFixture(t, copyReleasedDataDir(t), openTestDuckDB(t), agentLength, pathLength)
	getReport := func() *analytics.Report {
		return must.Get(f.newService().Report(t.Context(), analytics.Query{Tables: []string{"totals", "days", "pages", "statuses"}}))
	}
	expected := getReport()
	must.Get(etl.Rebuild(t.Context(), f.config, func(int64, int64) {}))
	f.assertRows(countDerivedHits, fmt.Sprintf("[[%d]]", releasedHitCount))
	if diff := cmp.Diff(expected, getReport(), cmpopts.IgnoreFields(analytics.Report{}, "Version")); diff != "" {
		t.Errorf("the rebuild changed the report (-expected +actual):\n%s", diff)
	}
}

// The test captures the disk as each kind of crash would leave it before each write, sync
// and rename. Every such state must have all hits, and must migrate to completion.
func TestMigrationResumesAfterCrashAtEachDiskOperation(t *testing.T) {
	engine := openTestDuckDB(t)
	f := newColumnFixture(t, copyReleasedDataDir(t), engine, agentLength, pathLength)
	expectedHits := f.selectReleasedColumns()
	var images []powercut.Image
	powercut.New(t).Watch(t, f.dataDir, func(_ durable.Op, _ string, captureImage func(powercut.Crash) powercut.Image) error {
		for _, crash := range []powercut.Crash{powercut.Kill, powercut.PowerCut} {
			if image := captureImage(crash); !slices.ContainsFunc(images, image.Equal) {
				images = append(images, image)
			}
		}
		return nil
	})
	must.Get(etl.Migrate(t.Context(), f.config, 0))

	remainingCounts := map[int64]bool{}
	for i, image := range slices.Clone(images) {
		restored := newColumnFixture(t, image.Restore(t), engine, agentLength, pathLength)
		hitsAfterCrash := restored.selectReleasedColumns()
		remainingCounts[must.Get(etl.Migrate(t.Context(), restored.config, 0))] = true
		if hitsAfterCrash != expectedHits || restored.selectReleasedColumns() != expectedHits {
			t.Fatalf("crash state %d: the hits differ from the released ones", i)
		}
		restored.assertRows(countDerivedHits, fmt.Sprintf("[[%d]]", releasedHitCount))
	}
	if len(remainingCounts) < 3 {
		t.Errorf("the crash states left %v hits to migrate, expected a state before each of the 3 days", remainingCounts)
	}
}

func TestMigrationResumesAfterFailureOfEachDiskOperation(t *testing.T) {
	engine, simulator := openTestDuckDB(t), powercut.New(t)
	for failingIndex, hasFailed := 0, true; hasFailed; failingIndex++ {
		f := newColumnFixture(t, copyReleasedDataDir(t), engine, agentLength, pathLength)
		operationCount := 0
		simulator.Watch(t, f.dataDir, func(durable.Op, string, func(powercut.Crash) powercut.Image) error {
			operationCount++
			if operationCount == failingIndex+1 {
				return errInjected
			}
			return nil
		})
		if _, err := etl.Migrate(t.Context(), f.config, 0); err != nil && !errors.Is(err, errInjected) {
			t.Fatalf("operation %d: got %v, expected the injected failure", failingIndex, err)
		}
		hasFailed = operationCount > failingIndex
		must.Get(etl.Migrate(t.Context(), f.config, 0))
		f.assertRows("SELECT count(*), ("+countDerivedHits+") FROM hits", fmt.Sprintf("[[%d %[1]d]]", releasedHitCount))
	}
}

func TestMigrationStopsAtTimeBudgetAndSkipsCorruptDay(t *testing.T) {
	t.Parallel()
	f := newColumnFixture(t, copyReleasedDataDir(t), openTestDuckDB(t), agentLength, pathLength)
	w := f.config.Warehouse
	files := must.Get(w.Snapshot()).ListTableFiles(warehouse.Hits)
	must.Succeed(t, os.Truncate(w.Files.LocalPath(files[2]), 100))
	for _, expectedCount := range []int64{files[1].Rows, files[0].Rows, 0} {
		migratedCount, err := etl.Migrate(t.Context(), f.config, time.Nanosecond)
		must.FailWith(t, err, files[2].Day.String())
		if migratedCount != expectedCount {
			t.Errorf("migrated %d hits, expected %d", migratedCount, expectedCount)
		}
	}
}

func TestMigrationDerivesClientAttributesFromStoredClient(t *testing.T) {
	t.Parallel()
	dataDir, engine := copyReleasedDataDir(t), openTestDuckDB(t)
	current := newColumnFixture(t, dataDir, engine)
	current.config.Rules = must.Get(etl.CompileRules(etl.RuleSettings{TrustedProxies: []string{"192.0.2.9"}}))
	current.addHit()

	// The proxy is not trusted under the migration's rules.
	f := newColumnFixture(t, dataDir, engine, schema.Column{Name: "country_copy", IsDerived: true, AttributeOf: schema.Client})
	f.config.Attributes.Client["country_copy"] = f.config.Attributes.Client["country"]
	must.Get(etl.Migrate(t.Context(), f.config, 0))
	f.assertRows("SELECT client, country, country_copy FROM hits WHERE path = '/added'", "[[8.8.8.8 US US]]")
}

func TestMigrationRederivesRedefinedColumnsOfReleasedFormat(t *testing.T) {
	t.Parallel()
	// Every hit of the released warehouse is reclassified, since this attribute differs from the stored values.
	f := newColumnFixture(t, copyReleasedDataDir(t), openTestDuckDB(t))
	f.config.Attributes.Agent["bot"] = func(*etl.Agent) string { return "Reclassified" }
	f.config.Attributes.Agent["bot_category"] = func(*etl.Agent) string { return "other" }
	f.config.Attributes.Target["path"] = func(*etl.Target) string { return "/not-redefined" }
	getPV := func() int64 {
		must.Get(f.newService().RollUp(t.Context(), func(warehouse.Day) bool { return true }))
		return must.Get(f.newService().Report(t.Context(), analytics.Query{Tables: []string{"totals"}})).Totals.PV
	}
	if getPV() == 0 {
		t.Fatal("the released warehouse has no PV")
	}
	must.Get(etl.Migrate(t.Context(), f.config, 0))
	f.assertRows("SELECT count(*) FROM hits WHERE bot = 'Reclassified' AND bot_category = 'other' AND path <> '/not-redefined'", fmt.Sprintf("[[%d]]", releasedHitCount))
	if pv := getPV(); pv != 0 {
		t.Errorf("got %d PVs after the migration, expected 0", pv)
	}
}
