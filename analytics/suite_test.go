package analytics_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/internal/testutil/must"
)

func TestReportsMatchOracleOnDuckDB(t *testing.T) {
	t.Parallel()
	runSuite(t, newOracleFixture)
}

// runSuite runs the cases that every engine must pass. newFixture returns an empty fixture on that engine.
func runSuite(t *testing.T, newFixture func(*testing.T) *oracleFixture) {
	for name, test := range map[string]func(*testing.T, *oracleFixture){
		"without rollups": testWithoutRollups, "rolled up": testWithRollups, "files": testWrittenFiles,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t))
		})
	}
}

// coreQueries cover each path through the planner, and run in every state of the warehouse.
var coreQueries = []string{
	"page:0+10000",
	"range:2025-11-01..2025-11-07",
	"range:2025-10-19..2025-11-06&site:" + shop,
	"range:2025-11-01T13:30..2025-11-04T23:59&country!=CN",
	"range:2025-11-03..2025-11-05&path=/&compare:week",
	"range:2025-11-04T23:15..2025-11-05T00:05",
	"range:2025-11-02T09:00..2025-11-05&status=5xx",
}

// extendedQueries cover the remaining query options.
var extendedQueries = []string{
	"tables:",
	"bots&range:2025-11-02..2025-11-08",
	"bots&on:2025-11-04&bot!=",

	"on:2025-11-02&grain:minute",
	"on:2025-11-04&grain:day&compare:week",
	"range:2025-10-30..2025-11-08&grain:hour&compare:week",
	"range:..2025-10-07",
	"range:2025-11-07T12:00..",
	"on:2025-11-04T14:05",
	"range:2025-11-02T01:10..2025-11-02T01:20",
	"range:2025-11-03..2025-11-04T14:05&grain:day",
	"range:2025-11-04T14:06..2025-11-06&grain:day&site:" + www,
	"range:2025-10-19T22:00..2025-10-21T09:00",
	"range:2025-10-20T12:00..2025-10-22",
	"on:2025-10-21",
	"on:2025-10-20",
	"range:2024-01-01..2024-01-31",
	"range:2025-11-09..2025-11-12",

	"on:2025-11-04&site:WWW.example.com&site!=" + shop + "&country=us&country=cn&device!=Phone",
	"on:2025-11-04&site=" + www + "&site=" + docs + "&status=2xx&status=404&status!=206",
	"on:2025-11-04&site:" + www + "&site=" + shop,
	"range:2025-11-04..2025-11-05&path=/step/1&path=/step/5",
	"on:2025-11-04&kind!=page&bot=",
	"on:2025-11-04&status=5xx&status=404",
	"on:2025-11-04&status=500&status=502&status!=404",
	"on:2025-11-04&status!=5xx",
	"on:2025-11-04&city=",
	"on:2025-11-04&outcome=Suspected&outcome=embedded&outcome=status",
	"bots&on:2025-11-04&outcome=pv&bot_reason!=",
	"range:2025-11-03..2025-11-05&status=5xx&outcome=status",

	"on:2025-11-04&search:O&page:2+3",
	"on:2025-11-04&page:100000+1",
	"on:2025-11-04&search:" + metacharacterText,
	"on:2025-11-04&search:%&tables:pages requests",
	"on:2025-11-04&path=/" + metacharacterText + "&utm_campaign=" + metacharacterText,
	"on:2025-11-04&path!=" + metacharacterText + `&bot!=\&city!='`,
	"on:2025-11-04&site:" + metacharacterText,
	"on:2025-11-04&search:ΟΔΟΣ/İZ",
	"on:2025-11-04&" + strings.Join(filterItems(analytics.Dimensions, func(d string) bool { return d != "status" }), "!="+metacharacterText+"&") + "!=" + metacharacterText,
}

// buildDimensionQueries returns queries that include and exclude the most frequent value of each dimension.
func buildDimensionQueries(hits []*hit) (querySpecs []string) {
	for _, name := range analytics.Dimensions {
		groups := groupBy(selectNonEmpty(filterItems(hits, func(h *hit) bool { return h.date == "2025-10-07" }), name), newDimensionGetter(name))
		var mostFrequent string
		for value, group := range groups {
			if maxCount := len(groups[mostFrequent]); len(group) > maxCount || len(group) == maxCount && value < mostFrequent {
				mostFrequent = value
			}
		}
		// Early days have little history to scan, which keeps these queries fast.
		querySpecs = append(querySpecs, "on:2025-10-07&"+name+"="+mostFrequent, "range:2025-10-06..2025-10-07&grain:day&"+name+"!="+mostFrequent)
	}
	return querySpecs
}

func testWithoutRollups(t *testing.T, s *oracleFixture) {
	s.loadHits(generateMonth())
	for _, table := range s.checkQuery(t, parseTestQuery("on:2025-11-04")).Tables {
		if len(table.Rows) == 0 {
			t.Errorf("table %s is empty, so its comparison proves nothing", table.Name)
		}
	}
	s.checkQueries(t, coreQueries...)
	must.Succeed(t, s.storeClassification())
	s.checkQueries(t, slices.Concat(coreQueries[1:2], extendedQueries)...)
}

func testWithRollups(t *testing.T, s *oracleFixture) {
	s.loadHits(generateMonth())
	s.rollUp(func(day warehouse.Day) bool { return day%3 != 0 })
	s.checkQueries(t, coreQueries...)

	s.rollUp(includeEveryDay)
	if repeatedDates := s.rollUp(includeEveryDay); len(repeatedDates) > 0 {
		t.Errorf("rolled up %v twice", repeatedDates)
	}
	must.Get(s.newQueryServiceOnEngine(s.duckDB, true).RollUp(t.Context(), func(day warehouse.Day) bool { return day.String() >= "2025-11-03" }))
	s.checkQueries(t, slices.Concat(coreQueries, extendedQueries, buildDimensionQueries(s.getHits()))...)

	// Request each table separately, since the plan depends on the requested tables.
	var singleTableQueries []string
	for _, name := range append(analytics.ListTableNames(), "totals") {
		singleTableQueries = append(singleTableQueries, "range:2025-10-09..2025-10-12&country=US&tables:"+name)
	}
	s.checkQueries(t, singleTableQueries...)
}

// testWrittenFiles has the engine compact and roll up, and checks that every reader accepts its files.
func testWrittenFiles(t *testing.T, s *oracleFixture) {
	hits := generateThreeDays()
	// Compaction merges a file that has a stored classification with one that has none.
	must.Succeed(t, s.loadHits(hits[:600]).storeClassification())
	s.loadHits(hits[600:])
	typesByTable := map[string]string{}
	s.checkColumnTypes(t, typesByTable)
	if savedFileCount := must.Get(s.newQueryService().Compact(t.Context(), warehouse.TruncateToDay(s.now()))); savedFileCount == 0 {
		t.Error("nothing was compacted")
	}
	s.checkTemporaryCopiesAreDeleted(t)
	s.rollUp(includeEveryDay)
	s.checkColumnTypes(t, typesByTable)
	s.checkQueries(t, "search:o&path!=/", "")

	last := slices.MaxFunc(s.loadedHits, func(a, b *hit) int { return a.Time.Compare(b.Time) })
	expected := []row{{countItems(hits), last.Time.UTC().Format(analytics.TimeLayout), last.date}}
	got := must.Get(s.newQueryService().ExecuteSQL(t.Context(), "SELECT count(*), max(time), max(day) FROM hits;"))
	if diff := cmp.Diff(expected, got.Rows); diff != "" {
		t.Errorf("the hits view: -expected +got:\n%s", diff)
	}

	must.Get(etl.Rebuild(t.Context(), s.newETLConfig(), func(int64, int64) {}))
	s.checkQueryOnEngine(t, s.duckDB, parseTestQuery(""))
}

// checkColumnTypes checks that each file has the columns in typesByTable, and records those of a new table.
func (s *oracleFixture) checkColumnTypes(t *testing.T, typesByTable map[string]string) {
	for _, f := range must.Get(s.warehouse.Snapshot()).Files {
		got := s.describeColumns(f)
		if expected, ok := typesByTable[f.Table]; ok && got != expected {
			t.Errorf("%s has the columns %s, expected %s", f.Path, got, expected)
		}
		typesByTable[f.Table] = got
	}
}

func (s *oracleFixture) describeColumns(f warehouse.File) string {
	defer must.Get(s.warehouse.Files.Pin(s.t.Context(), []warehouse.File{f}))()
	session := must.Get(s.duckDB.Connect(s.t.Context(), 0))
	defer session.Close()
	describe := "SELECT column_name, column_type FROM (DESCRIBE FROM " + session.ReadFiles([]string{s.warehouse.Files.LocalPath(f)}, f.SchemaFormat()) + ")"
	return fmt.Sprint(must.Get(session.Query(s.t.Context(), describe, nil)).Rows)
}
