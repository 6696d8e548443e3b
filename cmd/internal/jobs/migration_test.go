package jobs

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"weir/etl"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
	"weir/internal/testutil/must"
)

// newMigrationFixture stores one hit under a rule that groups its path, and then adds the
// derived column grouped_path to the schema. The returned Config derives that column.
func newMigrationFixture(t *testing.T) (*storeFixture, Config) {
	f := newStoreFixture(t, Retention{})
	f.rules.GroupPaths = []string{"/:day"}
	f.importPath(f.writeSpoolFile(0, f.getDayStart(0)))

	format := schema.Hits.Format + 1
	column := schema.Column{Name: "grouped_path", AddedInFormat: format, IsDerived: true, AttributeOf: schema.Target}
	table := &schema.Table{Format: format, Columns: append(slices.Clone(schema.Hits.Columns), column)}
	upgraded := must.Get(warehouse.Open(warehouse.Config{DataDir: string(f.data), Schema: table}))
	t.Cleanup(func() { upgraded.Close() })
	f.cleaner.Store.Warehouse = upgraded
	attributes := etl.NewDefaultAttributes()
	attributes.Target[column.Name] = func(target *etl.Target) string { return target.Path }
	return f, Config{ETL: etl.Config{Attributes: attributes}}
}

func TestMigrationUsesStoredRulesUnlessConfigured(t *testing.T) {
	for expected, rules := range map[string]*etl.Rules{"/:day": nil, "/0": must.Get(etl.CompileRules(etl.RuleSettings{}))} {
		f, config := newMigrationFixture(t)
		config.ETL.Rules = rules
		var log strings.Builder
		runner := must.Get(NewRunner(f.cleaner.Store, config, slog.New(slog.NewTextHandler(&log, nil))))
		w := f.cleaner.Store.Warehouse
		for range 2 {
			must.Succeed(t, runner.maintenance.migration.runIfNeeded(t.Context(), must.Get(w.Snapshot()), 0))
		}

		type hit struct {
			GroupedPath string `parquet:"grouped_path"`
		}
		hits := must.Get(parquet.ReadFile[hit](w.Files.LocalPath(must.Get(w.Snapshot()).ListTableFiles(warehouse.Hits)[0])))
		if !slices.Equal(hits, []hit{{expected}}) {
			t.Errorf("got %v, expected one hit with %q", hits, expected)
		}
		if strings.Count(log.String(), "migrated stored hits") != 1 {
			t.Errorf("got the log %q, expected one migration", &log)
		}
	}
}

func TestJobsReportFailedMigration(t *testing.T) {
	f, config := newMigrationFixture(t)
	geoPath := f.data.GetGeoPath("city")
	must.Succeed(t, os.MkdirAll(filepath.Dir(geoPath), 0o700))
	must.Succeed(t, os.WriteFile(geoPath, []byte("corrupt"), 0o600))
	runner := must.Get(NewRunner(f.cleaner.Store, config, f.cleaner.Logger))
	const expected = "migration: GeoIP database"
	must.FailWith(t, runner.RunOnce(t.Context(), ""), expected)
	must.FailWith(t, runner.runIteration(t.Context()), expected)
	if actual := runner.Status().ErrorMessage; !strings.Contains(actual, expected) {
		t.Errorf("got the status %q, expected %q", actual, expected)
	}
}

func TestMigrationOfCurrentFilesDoesNotAllocate(t *testing.T) {
	f := newStoreFixture(t, Retention{})
	f.importPath(f.writeSpoolFile(0, f.getDayStart(0)))
	m := migration{store: f.cleaner.Store}
	ctx, snapshot := t.Context(), must.Get(m.store.Warehouse.Snapshot())
	var err error
	allocations := testing.AllocsPerRun(100, func() { err = m.runIfNeeded(ctx, snapshot, 0) })
	must.Succeed(t, err)
	if allocations != 0 || m.config.Geo != nil {
		t.Errorf("got %v allocations and the geo data %v, expected none", allocations, m.config.Geo)
	}
}
