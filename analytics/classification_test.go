package analytics_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
	"weir/internal/durable"
	"weir/internal/storage"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
	"weir/internal/traffic"
)

var errInjected = errors.New("injected failure")

// classificationQueries read every classified column, from the rollups where there are any, and from the hits.
var classificationQueries = []string{"page:0+10000", "bots&path!=/&tables:totals outcomes channels exits bot_reasons"}

// unavailableEngine fails every statement.
type unavailableEngine struct{ analytics.Engine }

func (unavailableEngine) Connect(context.Context, int64) (analytics.Session, error) {
	return nil, errEngineUnavailable
}

var errEngineUnavailable = errors.New("the engine is unavailable")

// storeClassification stores the classification of every day, and no rollup.
func (s *oracleFixture) storeClassification() error {
	_, err := s.newQueryServiceOnEngine(unavailableEngine{s.duckDB}, false).RollUp(s.t.Context(), includeEveryDay)
	if errors.Is(err, errEngineUnavailable) {
		return nil
	}
	return err
}

func (s *oracleFixture) listHitFiles() []warehouse.File {
	return must.Get(s.warehouse.Snapshot()).ListTableFiles(warehouse.Hits)
}

func listPaths(files []warehouse.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

// generateReversals returns the hits of two visitors on 4 November. The early hits alone show
// a scraper and a person; with the late ones they show a person and a scanner.
func generateReversals() (early, late []traffic.Hit) {
	page := newPageView("2025-11-04 09:00:00", "18.0.0.1", "")
	for i := range 60 {
		page.Time, page.Target = page.Time.Add(time.Duration(20+i*i%47)*time.Second), fmt.Sprint("/manual/chapter-", i)
		early = append(early, page)
		for _, target := range []string{"/site.css", "/site.js", fmt.Sprint("/figure-", i, ".png")} {
			asset := page
			asset.Target, asset.Referrer = target, "https://"+www+page.Target
			late = append(late, asset)
		}
	}
	home := newPageView("2025-11-04 10:00:00", "18.0.0.2", "/")
	style := home
	style.Target, style.Referrer = "/site.css", "https://"+www+"/"
	for i := range 15 {
		for _, name := range []string{"/.env", "/setup.php"} {
			probe := newPageView("2025-11-04 10:00:05", home.Client, fmt.Sprint("/app", i, name))
			probe.Status = 404
			late = append(late, probe)
		}
	}
	return append(early, home, style), append(late, newPageView("2025-11-04 10:00:04", home.Client, "/robots.txt"))
}

// countChanges returns how many of the hits of before have gained, and how many have lost, a value of the dimension in after.
func countChanges(before, after []*hit, dimension string) (gainedCount, lostCount int) {
	for i, h := range before {
		if old, current := h.dimensions[dimension], after[i].dimensions[dimension]; old == "" && current != "" {
			gainedCount++
		} else if old != "" && current == "" {
			lostCount++
		}
	}
	return gainedCount, lostCount
}

func TestLateLinesReverseStoredClassification(t *testing.T) {
	t.Parallel()
	for name, rewrite := range map[string]func(*oracleFixture){
		"no rewrite": func(*oracleFixture) {},
		"compaction": func(s *oracleFixture) {
			if must.Get(s.newQueryService().Compact(s.t.Context(), warehouse.TruncateToDay(s.now()))) == 0 {
				s.t.Error("nothing was compacted")
			}
		},
		"rebuild": func(s *oracleFixture) { must.Get(etl.Rebuild(s.t.Context(), s.newETLConfig(), func(int64, int64) {})) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The late lines include half of the generated ones, on which the page rules depend.
			early, late := generateReversals()
			generated := shuffleHits(filterItems(generateThreeDays(), func(h traffic.Hit) bool { return h.Time.Day() == 4 }))
			s := newOracleFixture(t).loadHits(append(early, generated[:len(generated)/2]...))
			s.rollUp(includeEveryDay)
			before := s.getHits()
			s.loadHits(append(late, generated[len(generated)/2:]...))
			if gainedCount, lostCount := countChanges(before, s.getHits(), "bot_reason"); gainedCount == 0 || lostCount == 0 {
				t.Errorf("the late lines made %d hits suspected and cleared %d, expected both to be positive", gainedCount, lostCount)
			}
			rewrite(s)
			s.checkQueries(t, classificationQueries...)
			s.rollUp(includeEveryDay)
			s.checkQueries(t, classificationQueries...)
		})
	}
}

func TestLateLineReplacesOnlyFilesWhoseClassificationChanges(t *testing.T) {
	t.Parallel()
	s := newOracleFixture(t)
	// Each commit is one file. The late line extends the visit in the first.
	for _, h := range []traffic.Hit{
		newPageView("2025-11-04 09:00:00", "19.0.0.1", "/first"), newPageView("2025-11-04 15:00:00", "20.0.0.1", "/other"),
		newPageView("2025-11-05 09:00:00", "19.0.0.1", "/next-day"),
	} {
		s.loadHits([]traffic.Hit{h})
	}
	listPathsByPage := func() map[string]string {
		paths, session := map[string]string{}, must.Get(s.duckDB.Connect(t.Context(), 0))
		defer session.Close()
		for _, file := range s.listHitFiles() {
			table := session.ReadFiles([]string{s.warehouse.Files.LocalPath(file)}, file.SchemaFormat())
			paths[must.Get(session.Query(t.Context(), "SELECT path FROM "+table, nil)).GetText(0, "path")] = file.Path
		}
		return paths
	}
	must.Succeed(t, s.storeClassification())
	for _, test := range []struct {
		late             traffic.Hit
		expectedReplaced []string
	}{
		{newPageView("2025-11-04 09:10:00", "19.0.0.1", "/second"), []string{"/first", "/second"}},
		{newPageView("2025-11-04 09:05:00", "19.0.0.1", "/logo.png"), nil},
	} {
		s.loadHits([]traffic.Hit{test.late})
		before := listPathsByPage()
		must.Succeed(t, s.storeClassification())
		after := listPathsByPage()
		replaced := filterItems(slices.Sorted(maps.Keys(before)), func(page string) bool { return before[page] != after[page] })
		if !slices.Equal(replaced, test.expectedReplaced) {
			t.Errorf("after %s: replaced the files of %v, expected %v", test.late.Target, replaced, test.expectedReplaced)
		}
	}

	// The files that stayed count as classified, also for another process.
	reopened := s.reopenWarehouse(filepath.Dir(s.getWarehouseDirectory()))
	version := must.Get(reopened.warehouse.Snapshot()).Version
	must.Succeed(t, reopened.storeClassification())
	if actual := must.Get(reopened.warehouse.Snapshot()).Version; actual != version {
		t.Errorf("a repeated classification advanced the version from %d to %d", version, actual)
	}
	must.Succeed(t, os.Remove(s.tempDirectory)) // A query that classifies again fails.
	reopened.checkQuery(t, parseTestQuery(""))
}

func (s *oracleFixture) getWarehouseDirectory() string {
	return filepath.Dir(s.warehouse.Files.LocalPath(warehouse.File{Path: "any"}))
}

// reopenWarehouse returns a fixture with the hits of s, on the warehouse in dataDir.
func (s *oracleFixture) reopenWarehouse(dataDir string) *oracleFixture {
	reopened := *s
	reopened.warehouse = must.Get(warehouse.Open(warehouse.Config{DataDir: dataDir}))
	return &reopened
}

// observingEngine records the files that statements read, and calls beforeStatement before each.
type observingEngine struct {
	analytics.Engine
	beforeStatement func() error
	locations       sync.Map
}

type observingSession struct {
	analytics.Session
	engine *observingEngine
}

func (e *observingEngine) Connect(ctx context.Context, hitCount int64) (analytics.Session, error) {
	session, err := e.Engine.Connect(ctx, hitCount)
	return observingSession{session, e}, err
}

func (s observingSession) ReadFiles(locations []string, schemaFormat int) string {
	for _, location := range locations {
		s.engine.locations.Store(location, nil)
	}
	return s.Session.ReadFiles(locations, schemaFormat)
}

func (s observingSession) Materialize(ctx context.Context, name, query string, args map[string]string) error {
	if err := s.engine.beforeStatement(); err != nil {
		return err
	}
	return s.Session.Materialize(ctx, name, query, args)
}

func (s observingSession) Query(ctx context.Context, query string, args map[string]string) (*analytics.Table, error) {
	if err := s.engine.beforeStatement(); err != nil {
		return nil, err
	}
	return s.Session.Query(ctx, query, args)
}

// listUncommittedFiles returns the locations that engine has read, and that exist without being committed.
func (s *oracleFixture) listUncommittedFiles(engine *observingEngine) (locations []string) {
	committedFiles := must.Get(s.warehouse.Snapshot()).Files
	for key := range engine.locations.Range {
		location := key.(string)
		if slices.ContainsFunc(committedFiles, func(f warehouse.File) bool { return strings.HasSuffix(location, filepath.Base(f.Path)) }) {
			continue
		}
		fsys, path := storage.FS(storage.Local{}), location
		if engine.ReadsURLs() {
			var err error
			if fsys, path, err = storage.Resolve(location, s.hadoopOptions); err != nil {
				panic(err)
			}
		}
		if _, err := fsys.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			locations = append(locations, location)
		}
		fsys.Close()
	}
	return locations
}

// checkTemporaryCopiesAreDeleted needs a warehouse whose latest day has no stored classification.
func (s *oracleFixture) checkTemporaryCopiesAreDeleted(t *testing.T) {
	operations := map[string]func(context.Context, *analytics.QueryService) error{
		"report": func(ctx context.Context, service *analytics.QueryService) error {
			_, err := service.Report(ctx, analytics.Query{Tables: []string{"statuses"}})
			return err
		},
		"SQL": func(ctx context.Context, service *analytics.QueryService) error {
			_, err := service.ExecuteSQL(ctx, "SELECT count(*) FROM hits")
			return err
		},
	}
	for _, engine := range s.listEngines() {
		for name, runOperation := range operations {
			for _, expectedErr := range []error{nil, errInjected, context.Canceled} {
				ctx, cancel := context.WithCancel(t.Context())
				observer := &observingEngine{Engine: engine}
				requireCopies := sync.OnceFunc(func() {
					if len(s.listUncommittedFiles(observer)) == 0 {
						t.Errorf("%s on %T reads no temporary copy", name, engine)
					}
				})
				observer.beforeStatement = func() error {
					requireCopies()
					if errors.Is(expectedErr, context.Canceled) {
						cancel()
					}
					return expectedErr
				}
				if err := runOperation(ctx, s.newQueryServiceOnEngine(observer, false)); !errors.Is(err, expectedErr) {
					t.Errorf("%s on %T: got the error %v, expected %v", name, engine, err, expectedErr)
				}
				cancel()
				if remaining, entries := s.listUncommittedFiles(observer), must.Get(os.ReadDir(s.tempDirectory)); len(remaining)+len(entries) > 0 {
					t.Errorf("%s on %T with the error %v left %v and %v", name, engine, expectedErr, remaining, entries)
				}
			}
		}
	}
}

// loadReversals loads two files into a day, of which only the first has a stored classification.
func (s *oracleFixture) loadReversals() *oracleFixture {
	early, late := generateReversals()
	must.Succeed(s.t, s.loadHits(early).storeClassification())
	return s.loadHits(append(late, newPageView("2025-11-04 11:00:00", "18.0.0.3", "/")))
}

func TestInterruptionAtEachDiskOperationLeavesNoTemporaryCopy(t *testing.T) {
	s, q := newOracleFixture(t).loadReversals(), parseTestQuery("tables:totals outcomes")
	var interrupt func() error
	powercut.New(t).Watch(t, s.tempDirectory, func(durable.Op, string, func(powercut.Crash) powercut.Image) error { return interrupt() })
	for _, cause := range []error{errInjected, context.Canceled} {
		for failingIndex, isInterrupted := 0, true; isInterrupted; failingIndex++ {
			ctx, cancel := context.WithCancel(t.Context())
			operationCount := 0
			interrupt = func() error {
				if operationCount++; operationCount <= failingIndex {
					return nil
				} else if errors.Is(cause, context.Canceled) {
					cancel()
					return nil
				}
				return cause
			}
			_, err := s.newQueryService().Report(ctx, q.Query)
			cancel()
			isInterrupted = operationCount > failingIndex
			if isInterrupted != errors.Is(err, cause) || !isInterrupted && (err != nil || failingIndex == 0) {
				t.Fatalf("%v at operation %d of %d: got the error %v", cause, failingIndex, operationCount, err)
			}
			if entries := must.Get(os.ReadDir(s.tempDirectory)); len(entries) > 0 {
				t.Fatalf("%v at operation %d left %v", cause, failingIndex, entries)
			}
		}
	}
}

func TestClassificationSurvivesCrashAtEachDiskOperation(t *testing.T) {
	dataDir, q := t.TempDir(), parseTestQuery("tables:totals outcomes")
	s := newOracleFixtureWithWarehouse(t, must.Get(warehouse.Create(warehouse.Config{DataDir: dataDir})), openGeoDB(t)).loadReversals()
	oldPaths := listPaths(s.listHitFiles())
	var images []powercut.Image
	powercut.New(t).Watch(t, dataDir, func(_ durable.Op, _ string, captureImage func(powercut.Crash) powercut.Image) error {
		for _, crash := range []powercut.Crash{powercut.Kill, powercut.PowerCut} {
			if image := captureImage(crash); !slices.ContainsFunc(images, image.Equal) {
				images = append(images, image)
			}
		}
		return nil
	})
	must.Succeed(t, s.storeClassification())
	newPaths, committedCount := listPaths(s.listHitFiles()), 0
	for i, image := range slices.Clone(images) {
		restored := s.reopenWarehouse(image.Restore(t))
		if paths := listPaths(restored.listHitFiles()); slices.Equal(paths, newPaths) {
			committedCount++
		} else if !slices.Equal(paths, oldPaths) {
			t.Fatalf("crash state %d has the files %v, expected %v or %v", i, paths, oldPaths, newPaths)
		}
		must.Succeed(t, restored.storeClassification())
		restored.checkQuery(t, q)
	}
	if committedCount == 0 || committedCount == len(images) {
		t.Errorf("%d of %d crash states have the commit, expected some on each side of it", committedCount, len(images))
	}
}

func TestCorruptFileFailsOnlyQueriesOfItsDay(t *testing.T) {
	t.Parallel()
	for name, corruptFile := range map[string]func(path string) error{
		"missing":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 100) },
		"corrupt page": func(path string) error {
			content := must.Get(os.ReadFile(path))
			clear(content[4:64])
			return os.WriteFile(path, content, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newOracleFixture(t).loadHits([]traffic.Hit{
				newPageView("2025-11-03 09:00:00", "19.0.0.1", "/"), newPageView("2025-11-04 09:00:00", "19.0.0.1", "/"), newPageView("2025-11-05 09:00:00", "19.0.0.1", "/"),
			})
			path := s.warehouse.Files.LocalPath(s.listHitFiles()[2])
			must.Succeed(t, corruptFile(path))
			_, err := s.newQueryService().Report(t.Context(), analytics.Query{})
			must.FailWith(t, err, path)
			_, err = s.newQueryService().ExecuteSQL(t.Context(), "SELECT count(*) FROM hits")
			must.FailWith(t, err, path)
			s.checkQuery(t, parseTestQuery("on:2025-11-04"))

			updatedDays, err := s.newQueryService().RollUp(t.Context(), includeEveryDay)
			must.FailWith(t, err, path)
			if fmt.Sprint(updatedDays) != "[2025-11-03 2025-11-04]" {
				t.Errorf("rolled up %v, expected the two intact days", updatedDays)
			}
			if entries := must.Get(os.ReadDir(s.tempDirectory)); len(entries) > 0 {
				t.Errorf("the failures left %v", entries)
			}
		})
	}
}

func TestMigratedReportsMatchOracle(t *testing.T) {
	t.Parallel()
	for format := 1; format < schema.Hits.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			t.Parallel()
			dataDir, hits := t.TempDir(), shuffleHits(generateThreeDays())
			table := &schema.Table{Format: format, Columns: schema.Hits.Filter(func(c schema.Column) bool { return c.IsInFormat(format) })}
			old := newOracleFixtureWithWarehouse(t, must.Get(warehouse.Create(warehouse.Config{DataDir: dataDir, Schema: table})), openGeoDB(t))
			old.loadHits(hits[100:])
			// Each day gets a file in the current format beside its old one.
			s := old.reopenWarehouse(dataDir).loadHits(hits[:100])

			// Old files lack inputs of the rules, so the reference does not apply yet. The tables must agree with the hits view.
			if migratedCount := must.Get(etl.Migrate(t.Context(), s.newETLConfig(), time.Nanosecond)); migratedCount == 0 || migratedCount >= countItems(hits[100:]) {
				t.Fatalf("migrated %d hits, expected those of one day", migratedCount)
			}
			halfMigrated := *s
			halfMigrated.getHits = sync.OnceValue(func() []*hit { return applyClassification(s.loadedHits, s.readClassification()) })
			halfMigrated.checkQueries(t, classificationQueries...)
			s.rollUp(includeEveryDay)
			halfMigrated.checkQueries(t, classificationQueries...)

			must.Get(etl.Migrate(t.Context(), s.newETLConfig(), 0))
			s.checkQueries(t, classificationQueries...)
			if diff := cmp.Diff([]string{"2025-11-03", "2025-11-04"}, s.rollUp(includeEveryDay)); diff != "" {
				t.Errorf("the days that were rolled up again (-expected +actual):\n%s", diff)
			}
			s.checkQueries(t, classificationQueries...)
		})
	}
}
