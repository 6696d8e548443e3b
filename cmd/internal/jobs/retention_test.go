package jobs

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/analytics"
	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/importer"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/warehouse"
	"weir/internal/logname"
	"weir/internal/testutil/must"
)

// storeFixture simulates daily rotation and retention in a data directory.
type storeFixture struct {
	testing.TB
	data     datadir.Dir
	cleaner  Cleaner
	firstDay time.Time
	rules    etl.RuleSettings
}

func newStoreFixture(t testing.TB, retention Retention) *storeFixture {
	f := &storeFixture{TB: t, data: datadir.Dir(t.TempDir()), firstDay: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)}
	must.Succeed(f, os.Mkdir(f.data.SpoolDirectory(), 0o700))
	f.cleaner = Cleaner{Store: f.openStore(), SpoolDirectory: f.data.SpoolDirectory(), Retention: retention, Logger: slog.New(slog.DiscardHandler)}
	return f
}

func (f *storeFixture) newStoreOptions() store.Options {
	return store.Options{Data: cli.DataOption{Path: string(f.data)}, Query: store.QueryOptions{Memory: "256MiB"}}
}

func (f *storeFixture) openStore() *store.Store {
	hitStore, err := store.Create(f.newStoreOptions())
	must.Succeed(f, err)
	f.Cleanup(func() { hitStore.Close() })
	return hitStore
}

// writeSpoolFile adds the file that was rotated at the end of a day, with a line for each time.
func (f *storeFixture) writeSpoolFile(day int, times ...time.Time) string {
	var text strings.Builder
	for _, requestTime := range times {
		fmt.Fprintf(&text, "192.0.2.1 - - [%s] \"GET /%d HTTP/1.1\" 200 1\n", requestTime.Format("02/Jan/2006:15:04:05 -0700"), day)
	}
	path := filepath.Join(f.data.SpoolDirectory(), logname.FormatSpoolName("/logs/access.log", f.getDayStart(day+1)))
	must.Succeed(f, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func (f *storeFixture) getDayStart(dayIndex int) time.Time {
	return f.firstDay.AddDate(0, 0, dayIndex)
}

// importPath imports a file or a directory, and returns how many lines were new.
func (f *storeFixture) importPath(path string) int64 {
	catalog, err := accesslog.NewCatalog(accesslog.CatalogConfig{})
	must.Succeed(f, err)
	rules, err := etl.CompileRules(f.rules)
	must.Succeed(f, err)
	geoDatabase, err := geoip.Open()
	must.Succeed(f, err)
	inputs, err := accesslog.FindInputs([]string{path})
	must.Succeed(f, err)
	config := importer.Config{
		Store: f.cleaner.Store, Catalog: catalog, ETL: etl.Config{Rules: rules, Geo: geoDatabase, Zone: &warehouse.Zone{Name: "UTC"}},
		Files: inputs, Notify: f.Errorf, SetProgress: func(int64, int64) {},
	}
	result, err := importer.Run(f.Context(), config)
	must.Succeed(f, err)
	return result.Total()
}

// simulateDay stores a day, with a late line of the day before, and runs the nightly jobs.
func (f *storeFixture) simulateDay(day int) {
	f.importPath(f.writeSpoolFile(day, f.getDayStart(day).Add(-time.Second), f.getDayStart(day).Add(time.Hour)))
	must.Succeed(f, f.cleaner.ApplyRetention(f.Context(), f.getDayStart(day+1), 0))
	_, err := f.cleaner.Store.Queries.Compact(f.Context(), warehouse.TruncateToDay(f.getDayStart(day+1)))
	must.Succeed(f, err)
}

func (f *storeFixture) collectGarbage() {
	must.Succeed(f, f.cleaner.Store.Warehouse.CollectGarbage(time.Now().Add(time.Minute)))
}

func (f *storeFixture) listFiles(directory string) (names []string) {
	must.Succeed(f, filepath.WalkDir(f.data.JoinPath(directory), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}

func (f *storeFixture) listDates() (dates []string) {
	report, err := f.cleaner.Store.Queries.Report(f.Context(), analytics.Query{Tables: []string{"days"}})
	must.Succeed(f, err)
	for row := range report.FindTable("days").Rows {
		dates = append(dates, report.FindTable("days").GetText(row, "date"))
	}
	return dates
}

func TestRetentionUsesClockAndKeepsUnstoredFiles(t *testing.T) {
	f := newStoreFixture(t, Retention{HitDays: 3, SpoolDays: 5})
	for day := range 8 {
		f.importPath(f.writeSpoolFile(day, f.getDayStart(day), f.getDayStart(365*975)))
	}
	unreadPath := f.writeSpoolFile(-30, f.getDayStart(-30))
	unrelatedPath := filepath.Join(f.data.SpoolDirectory(), "notes.log")
	must.Succeed(f, os.WriteFile(unrelatedPath, nil, 0o600))
	must.Succeed(f, f.cleaner.ApplyRetention(t.Context(), f.getDayStart(8).Add(time.Hour), 0))
	f.collectGarbage()

	if got, expected := f.listDates(), []string{"2024-01-06", "2024-01-07", "2024-01-08", "2998-05-09"}; !slices.Equal(got, expected) {
		t.Errorf("got days %v, expected %v", got, expected)
	}
	expected := []string{filepath.Base(unreadPath)}
	for day := 3; day < 8; day++ {
		expected = append(expected, logname.FormatSpoolName("/logs/access.log", f.getDayStart(day+1))+".gz")
	}
	if got := f.listFiles("spool"); !slices.Equal(got, append(expected, "notes.log")) {
		t.Errorf("got spool files %v, expected %v", got, expected)
	}
	addedLines := f.importPath(f.data.SpoolDirectory())
	if addedLines != 1 {
		t.Errorf("importing the spool added %d lines, expected the one that was never read", addedLines)
	}
}

func TestRetentionBoundsFileCountOverOneYear(t *testing.T) {
	t.Parallel()
	const dayCount, retentionDays = 365, 30
	f := newStoreFixture(t, Retention{HitDays: retentionDays, SpoolDays: retentionDays})
	for day := range dayCount {
		f.simulateDay(day)
	}
	f.collectGarbage()
	for directory, maxFiles := range map[string]int{"spool": retentionDays + 1, "warehouse/hits": retentionDays, "warehouse/log": 520, "ledger": 3} {
		if got := len(f.listFiles(directory)); got > maxFiles {
			t.Errorf("%d files in %s, expected at most %d", got, directory, maxFiles)
		}
	}
	f.cleaner.Store = f.openStore()
	if got := f.listDates(); len(got) != retentionDays {
		t.Errorf("%d days, expected %d: %v", len(got), retentionDays, got)
	}
	addedLines := f.importPath(f.writeSpoolFile(0, f.getDayStart(0).Add(-time.Second), f.getDayStart(0).Add(time.Hour)))
	if addedLines != 0 {
		t.Errorf("a file from a year ago added %d lines, expected 0", addedLines)
	}
}

// BenchmarkStart opens a data directory that has kept every day.
func BenchmarkStart(b *testing.B) {
	for _, days := range []int{30, 365, 3 * 365} {
		b.Run(fmt.Sprint(days, " days"), func(b *testing.B) {
			f := newStoreFixture(b, Retention{})
			for day := range days {
				f.simulateDay(day)
			}
			f.collectGarbage()
			for b.Loop() {
				hitStore, err := store.Create(f.newStoreOptions())
				must.Succeed(f, err)
				must.Succeed(f, hitStore.Close())
			}
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			hitStore := f.openStore()
			runtime.GC()
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(hitStore)
			b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/1e3, "kB-held")
			b.ReportMetric(float64(len(f.listFiles("."))), "files")
		})
	}
}
