//go:build cluster

package analytics_test

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"

	"weir/analytics"
	"weir/analytics/engine/spark"
	"weir/etl/warehouse"
	"weir/internal/storage"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

var (
	runAllQueries = flag.Bool("all-queries", false, "run every query of the DuckDB suite on Spark, which takes many minutes")
	allOnHDFS     = flag.Bool("all-on-hdfs", false, "store every warehouse on HDFS, not only that of the files subtest")
)

func TestReportsMatchOracleOnSpark(t *testing.T) {
	runSuite(t, func(t *testing.T) *oracleFixture {
		if !*allOnHDFS && !strings.HasSuffix(t.Name(), "/files") {
			return newOracleFixture(t).useEngine(openSpark(t, storage.Options{}))
		}
		cluster := clustertest.StartHDFS(t)
		options := storage.Options{ConfDir: cluster.ConfDir}
		w := must.Get(warehouse.Create(warehouse.Config{
			URL: cluster.URL + cluster.GenerateDirectoryPath() + "/" + metacharacterDirName, Hadoop: options, DataDir: t.TempDir(), CacheBytes: 1 << 30,
		}))
		t.Cleanup(func() { w.Close() })
		s := newOracleFixtureWithWarehouse(t, w, openGeoDB(t)).useEngine(openSpark(t, options))
		s.hadoopOptions = options
		return s
	})
}

// The suite's warehouses are so small that their Spark sessions disable code generation and
// use one shuffle partition. This test covers the settings for large warehouses.
func TestReportMatchesOracleOnSparkWithLargeSettings(t *testing.T) {
	s := newOracleFixture(t).useEngine(largeWarehouseEngine{openSpark(t, storage.Options{})}).loadHits(generateThreeDays())
	s.checkQuery(t, parseTestQuery("range:2025-11-04..2025-11-05&path!=/&tables:totals slow_paths not_found requests"))
}

type largeWarehouseEngine struct{ analytics.Engine }

func (e largeWarehouseEngine) Connect(ctx context.Context, _ int64) (analytics.Session, error) {
	return e.Engine.Connect(ctx, 2_000_000)
}

func openSpark(t *testing.T, hdfs storage.Options) *spark.Engine {
	engine := must.Get(spark.Open("spark://"+clustertest.StartSpark(t), hdfs))
	t.Cleanup(func() { engine.Close() })
	return engine
}

func (s *oracleFixture) useEngine(engine analytics.Engine) *oracleFixture {
	s.engine = engine
	if !*runAllQueries {
		s.selectQueries = sampleQueries
	}
	return s
}

// sampleQueries returns the first of querySpecs unchanged, and of the others the core queries,
// those with non-ASCII text, and every twelfth. Unless they name tables, these request only
// pages and the next three tables in round-robin order.
func sampleQueries(querySpecs []string) []string {
	chosen := []string{querySpecs[0]}
	tables := append([]string{"totals"}, analytics.ListTableNames()...)
	for i, q := range querySpecs[1:] {
		if !slices.Contains(coreQueries, q) && !strings.ContainsFunc(q, func(r rune) bool { return r > '~' }) && i%12 > 0 {
			continue
		}
		if !strings.Contains(q, "tables:") {
			q += "&tables:pages " + strings.Join(tables[:3], " ")
			tables = slices.Concat(tables[3:], tables[:3])
		}
		chosen = append(chosen, q)
	}
	return chosen
}
