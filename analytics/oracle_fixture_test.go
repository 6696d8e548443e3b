package analytics_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/storage"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// oracleFixture is a warehouse, and a copy of its hits for the oracle.
type oracleFixture struct {
	t         *testing.T
	warehouse *warehouse.Warehouse
	// engine is the engine under test. If it is not DuckDB, DuckDB writes some of the rollups
	// and executes the same queries, so each engine reads the other's files.
	engine, duckDB analytics.Engine
	// selectQueries returns the subset of querySpecs to run, which is smaller for a slow engine.
	selectQueries   func(querySpecs []string) []string
	geoDB           *geoip.DB
	streamCount     int
	preAggregations []warehouse.PreAggregation
	tempDirectory   string
	hadoopOptions   storage.Options // of a warehouse on HDFS

	// loadedHits have only the attributes that follow from their own lines.
	loadedHits []*hit
	// getHits returns loadedHits with the columns of the reference classification.
	getHits func() []*hit
}

// metacharacterDirName contains characters that are special in SQL, globs, URLs and lists.
const metacharacterDirName = `it's "a" {hits} $search ${java.home} [x]*? a,b #c day=1 %41`

func newOracleFixture(t *testing.T) *oracleFixture { return newOracleFixtureWithGeoDB(t, openGeoDB(t)) }

func newOracleFixtureWithGeoDB(t *testing.T, geoDB *geoip.DB) *oracleFixture {
	return newOracleFixtureWithWarehouse(t, must.Get(warehouse.CreateTemporary(filepath.Join(t.TempDir(), metacharacterDirName))), geoDB)
}

func newOracleFixtureWithWarehouse(t *testing.T, w *warehouse.Warehouse, geoDB *geoip.DB) *oracleFixture {
	engine := duckdb.Open(filepath.Join(t.TempDir(), "spill"), 512<<20)
	t.Cleanup(func() { engine.Close() })
	tempDirectory := filepath.Join(t.TempDir(), metacharacterDirName)
	must.Succeed(t, os.Mkdir(tempDirectory, 0o700))
	return &oracleFixture{
		t: t, warehouse: w, engine: engine, duckDB: engine, selectQueries: slices.Clone[[]string], geoDB: geoDB,
		tempDirectory: tempDirectory, getHits: func() []*hit { return nil },
	}
}

func (s *oracleFixture) listEngines() []analytics.Engine {
	return slices.Compact([]analytics.Engine{s.duckDB, s.engine})
}

func (s *oracleFixture) newQueryService() *analytics.QueryService {
	return s.newQueryServiceOnEngine(s.engine, false)
}

func (s *oracleFixture) newQueryServiceOnEngine(engine analytics.Engine, includeBots bool) *analytics.QueryService {
	return analytics.NewQueryService(analytics.Config{Warehouse: s.warehouse, Engine: engine, IncludeBots: includeBots, TempDirectory: s.tempDirectory})
}

func (s *oracleFixture) newETLConfig() etl.Config {
	return etl.Config{
		Warehouse: s.warehouse, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: s.geoDB, Zone: &warehouse.Zone{Name: zoneName},
		PreAggregations: s.preAggregations, TempDirectory: s.tempDirectory,
	}
}

// linesPerBatch is small enough that the batches of a commit go to several workers, and so to several buffers.
const linesPerBatch = 250

// loadHits stores each of commits in one commit, and passes its hits to the oracle.
func (s *oracleFixture) loadHits(commits ...[]traffic.Hit) *oracleFixture {
	s.importHits(commits...)
	locator := s.geoDB.NewLocator()
	for _, h := range slices.Concat(commits...) {
		s.loadedHits = append(s.loadedHits, newOracleHit(h, locator))
	}
	s.getHits = sync.OnceValue(func() []*hit {
		hits := applyClassification(s.loadedHits, s.getReferenceClassification())
		for i, h := range hits {
			if !isValidClassification(s.loadedHits[i].dimensions, h.dimensions) {
				s.t.Errorf("the classification changed %v to %v", s.loadedHits[i].dimensions, h.dimensions)
				break
			}
		}
		return hits
	})
	return s
}

// importHits stores each of commits in one commit.
func (s *oracleFixture) importHits(commits ...[]traffic.Hit) {
	loader := must.Get(etl.NewLoader(s.newETLConfig()))
	untimedFormat, _, _ := strings.Cut(traffic.DetailedFormat, " rt=")
	log := &logformat.Log{Formats: []*logformat.Format{must.Get(logformat.Compile(traffic.DetailedFormat, "")), must.Get(logformat.Compile(untimedFormat, ""))}}
	for _, hits := range commits {
		for origin, group := range groupBy(hits, getOrigin) {
			for batch := range slices.Chunk(group, linesPerBatch) {
				s.streamCount++
				must.Get(loader.Add(s.t.Context(), etl.Batch{
					Stream: position.Stream(fmt.Sprint("test/", s.streamCount)), Range: position.Range{End: int64(len(batch))},
					Log: log, Origin: origin, Release: func() {},
					Lines: func(yield func(int64, []byte) bool) {
						for i, h := range batch {
							if !yield(int64(i), formatLogLine(h)) {
								return
							}
						}
					},
				}))
			}
		}
		if result := must.Get(loader.Commit()); result.Counted != int64(len(hits)) {
			s.t.Fatalf("got the commit result %+v, expected %d counted hits", result, len(hits))
		}
	}
	must.Succeed(s.t, loader.ClassifyPreAggregations(s.t.Context()))
}

// formatLogLine formats h in UTC, which is not the warehouse's zone.
func formatLogLine(h traffic.Hit) []byte {
	h.Time = h.Time.UTC()
	logLine := strings.TrimSuffix(string(h.AppendDetailed(nil)), "\n")
	if h.RequestMillis == noRequestTime {
		logLine, _, _ = strings.Cut(logLine, " rt=")
	}
	return []byte(logLine)
}

func includeEveryDay(warehouse.Day) bool { return true }

// rollUp rolls up the days that satisfy includeDay, and returns the dates that it wrote. The
// engine under test always rolls up the day of the edge cases.
func (s *oracleFixture) rollUp(includeDay func(warehouse.Day) bool) (dates []string) {
	for _, engine := range s.listEngines() {
		isAssignedToEngine := func(day warehouse.Day) bool {
			return includeDay(day) && (engine == s.engine || day.String() != "2025-11-04")
		}
		for _, day := range must.Get(s.newQueryServiceOnEngine(engine, false).RollUp(s.t.Context(), isAssignedToEngine)) {
			dates = append(dates, day.String())
		}
	}
	slices.Sort(dates)
	return dates
}
