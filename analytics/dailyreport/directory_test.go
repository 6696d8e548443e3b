package dailyreport

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// getMarchDay returns the given day of March 2025.
func getMarchDay(day int) warehouse.Day {
	return warehouse.TruncateToDay(time.Date(2025, time.March, day, 0, 0, 0, 0, time.UTC))
}

type fixture struct {
	*testing.T
	warehouse  *warehouse.Warehouse
	loader     *etl.Loader
	config     Config
	batchCount int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	w := must.Get(warehouse.CreateTemporary(t.TempDir()))
	engine := duckdb.Open(filepath.Join(t.TempDir(), "spill"), 256<<20)
	t.Cleanup(func() { engine.Close() })
	return &fixture{
		T: t, warehouse: w,
		loader: must.Get(etl.NewLoader(etl.Config{
			Warehouse: w, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: must.Get(geoip.Open()), Zone: &warehouse.Zone{Name: "UTC"},
		})),
		config: Config{
			Dir: filepath.Join(t.TempDir(), "reports"), QueryService: analytics.NewQueryService(analytics.Config{Warehouse: w, Engine: engine}),
			HistoryDays: 2, MaxSites: 3, Logger: slog.New(slog.DiscardHandler),
			Formats: map[string]func(io.Writer, *analytics.Report) error{
				".json": func(w io.Writer, r *analytics.Report) error { return json.NewEncoder(w).Encode(r) },
			},
		},
	}
}

// addHits stores hitCount hits of site on the given day of March.
func (f *fixture) addHits(site string, day, status, hitCount int) {
	line := fmt.Appendf(nil, `192.0.2.1 - - [%02d/Mar/2025:12:00:00 +0000] "GET /?token=SECRET HTTP/1.1" %d 5 "https://a.example/?k=SECRET" "Firefox/128"`, day, status)
	f.batchCount++
	must.Get(f.loader.Add(f.Context(), etl.Batch{
		Stream: position.Stream(fmt.Sprint("test/", f.batchCount)), Range: position.Range{End: int64(hitCount)}, File: site + ".log", Log: &logformat.Log{Site: site}, Release: func() {},
		Lines: func(yield func(int64, []byte) bool) {
			for i := range int64(hitCount) {
				if !yield(i, line) {
					return
				}
			}
		},
	}))
	must.Get(f.loader.Commit())
}

func (f *fixture) listDueDays(today int) []Day {
	return ListStoredDays(must.Get(f.warehouse.Snapshot()), func(day warehouse.Day) bool { return day < getMarchDay(today) })
}

// expectWrites reopens the directory, as a restart does, and checks how many days it writes.
func (f *fixture) expectWrites(today, expected int) {
	f.Helper()
	directory, got := must.Get(Open(f.config)), 0
	for got <= expected && must.Get(directory.WriteNext(f.Context(), f.listDueDays(today), getMarchDay(today))) {
		got++
	}
	if got != expected {
		f.Fatalf("on %s wrote %d days, expected %d", getMarchDay(today), got, expected)
	}
}

func (f *fixture) expectFiles(expected ...string) {
	f.Helper()
	got := must.Get(fs.Glob(os.DirFS(f.config.Dir), "*/[^.]*"))
	slices.Sort(expected)
	if !slices.Equal(got, expected) {
		f.Errorf("got the files %q, expected %q", got, expected)
	}
}

func (f *fixture) readReport(name string) string {
	return string(must.Get(os.ReadFile(filepath.Join(f.config.Dir, name))))
}

func (f *fixture) readHitCount(name string) int64 {
	var report struct{ Totals analytics.Totals }
	must.Succeed(f, json.Unmarshal([]byte(f.readReport(name)), &report))
	return report.Totals.Hits
}

func TestDirectoryWritesHistoryAndMissedDays(t *testing.T) {
	f := newFixture(t)
	for _, day := range []int{1, 2, 3, 5, 8} {
		f.addHits("a", day, 200, 1)
	}
	f.expectWrites(8, 2)
	f.expectFiles("2025-03-03/a.json", "2025-03-05/a.json")
	f.expectWrites(8, 0)

	for _, day := range []int{4, 9, 10} {
		f.addHits("a", day, 200, 1)
	}
	f.expectWrites(12, 3)
	f.expectFiles("2025-03-03/a.json", "2025-03-05/a.json", "2025-03-08/a.json", "2025-03-09/a.json", "2025-03-10/a.json")

	must.Succeed(t, os.RemoveAll(filepath.Join(f.config.Dir, "2025-03-08")))
	f.expectWrites(12, 0)
}

func TestDirectoryWritesHistoryImportedAfterFirstStart(t *testing.T) {
	f := newFixture(t)
	f.expectWrites(20, 0)
	for day := 1; day < 6; day++ {
		f.addHits("a", day, 200, 1)
	}
	f.expectWrites(20, 2)
}

func TestDirectoryRewritesDayAfterLateLines(t *testing.T) {
	f := newFixture(t)
	f.config.HistoryDays = 1
	f.addHits("a", 1, 200, 1)
	directory := must.Get(Open(f.config))
	for _, expected := range []bool{true, false, false} {
		if must.Get(directory.WriteNext(t.Context(), f.listDueDays(2), getMarchDay(2))) != expected {
			t.Fatalf("WriteNext returned %t, expected %t", !expected, expected)
		}
	}
	f.addHits("a", 1, 200, 2)
	if !must.Get(directory.WriteNext(t.Context(), f.listDueDays(2), getMarchDay(2))) || f.readHitCount("2025-03-01/a.json") != 3 {
		t.Error("the late lines are not in the report")
	}

	must.Get(f.config.QueryService.Compact(t.Context(), getMarchDay(2)))
	f.addHits("a", 2, 200, 1)
	f.expectWrites(3, 1)
	f.addHits("a", 1, 200, 1) // no longer among the newest
	f.expectWrites(3, 1)
	if got := f.readHitCount("2025-03-01/a.json"); got != 4 {
		t.Errorf("got %d hits, expected 4", got)
	}
}

func TestDirectorySelectsBusiestSites(t *testing.T) {
	f := newFixture(t)
	f.addHits("big", 1, 200, 300)
	f.addHits("api", 1, 204, 10)
	f.addHits("made-up", 1, 404, 2)
	f.addHits("small", 1, 200, 1)
	f.addHits("big", 99, 200, 1) // which is rejected
	f.expectWrites(2, 1)
	f.expectFiles("2025-03-01/_all.json", "2025-03-01/api.json", "2025-03-01/big.json", "2025-03-01/small.json")
	if total, api := f.readHitCount("2025-03-01/_all.json"), f.readHitCount("2025-03-01/api.json"); total != 313 || api != 10 {
		t.Errorf("got %d hits in all and %d of api", total, api)
	}
	if strings.Contains(f.readReport("2025-03-01/api.json"), "big") {
		t.Error("the report of site api names site big")
	}
	if total := f.readReport("2025-03-01/_all.json"); strings.Contains(total, "SECRET") || !strings.Contains(total, "https://a.example/") {
		t.Errorf("expected the referrer, and no query strings, in %s", total)
	}

	f.addHits("../../up", 1, 200, 5)
	f.expectWrites(2, 1)
	f.expectFiles("2025-03-01/_all.json", "2025-03-01/api.json", "2025-03-01/big.json", "2025-03-01/"+encodeFileName("../../up")+".json")
}

func TestEncodeFileNameIsSafeAndUnique(t *testing.T) {
	long := strings.Repeat("é.a", 200)
	seen := map[string]string{}
	for _, site := range []string{
		allSites, "_all", "a.b", "A.b", "a_b", "a/b", `a\b`, encodeFileName("a/b"), ".", "..", "../a", stampFile, "-rf", "[::1]", "a\x00", long, long + "b",
	} {
		name := encodeFileName(site)
		if !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\:\x00") || strings.IndexAny(name, ".-") == 0 || len(name) > 100 {
			t.Errorf("%q is named %q", site, name)
		}
		if collidingSite, exists := seen[strings.ToLower(name)]; exists {
			t.Errorf("%q and %q are both named %q", site, collidingSite, name)
		}
		seen[strings.ToLower(name)] = site
	}
}

func TestDirectoryRetriesFailedDay(t *testing.T) {
	f := newFixture(t)
	f.addHits("a", 1, 200, 1)
	f.expectWrites(2, 1)
	f.addHits("a", 1, 200, 1)

	failingConfig, errDiskFull := f.config, errors.New("disk full")
	failingConfig.Formats = map[string]func(io.Writer, *analytics.Report) error{".json": func(w io.Writer, _ *analytics.Report) error {
		fmt.Fprint(w, "{")
		return errDiskFull
	}}
	if _, err := must.Get(Open(failingConfig)).WriteNext(t.Context(), f.listDueDays(2), getMarchDay(2)); !errors.Is(err, errDiskFull) {
		t.Errorf("got %v", err)
	}
	if f.readHitCount("2025-03-01/a.json") != 1 {
		t.Error("the failed write replaced the previous report")
	}
	f.expectWrites(2, 1)
}

func TestReportFilesInheritDirectoryMode(t *testing.T) {
	f := newFixture(t)
	f.addHits("a", 1, 200, 1)
	directory := must.Get(Open(f.config))
	for root, expected := range map[fs.FileMode][2]fs.FileMode{0o700: {0o700, 0o600}, 0o750: {0o750, 0o640}, 0o777: {0o755, 0o644}} {
		must.Succeed(t, os.Chmod(f.config.Dir, root))
		must.Succeed(t, directory.Write(t.Context(), f.listDueDays(2)[0]))
		for i, name := range []string{"2025-03-01", "2025-03-01/a.json"} {
			if got := must.Get(os.Stat(filepath.Join(f.config.Dir, name))).Mode().Perm(); got != expected[i] {
				t.Errorf("under %v, %s is %v", root, name, got)
			}
		}
	}
}
