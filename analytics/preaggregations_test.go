package analytics_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/analytics"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// checkPreAggregations executes each query on a warehouse that has only the pre-aggregations
// that the query needs. Each batch is one commit.
func checkPreAggregations(t *testing.T, querySpecs []string, batches ...[]traffic.Hit) {
	geoDB := openGeoDB(t)
	for _, spec := range querySpecs {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			s, q := newOracleFixtureWithGeoDB(t, geoDB), parseTestQuery(spec)
			q.Tables = filterItems(q.Tables, func(name string) bool { return name != "requests" })
			s.preAggregations = analytics.ListPreAggregations(q.Query, q.includeBots)
			s.loadHits(batches...)
			for _, f := range must.Get(s.warehouse.Snapshot()).Files {
				if !f.IsPreAggregation() {
					t.Fatalf("%s is not a pre-aggregation", f.Path)
				}
			}
			s.checkQuery(t, q)
		})
	}
}

// classifiedDimensions are unknown until all hits of a day have been read.
var classifiedDimensions = []string{"kind", "bot", "bot_category", "bot_reason", "referrer_kind", "outcome"}

func TestFilterOnClassifiedDimensionNeedsHits(t *testing.T) {
	for _, name := range analytics.Dimensions {
		needsHits := analytics.ListPreAggregations(analytics.Query{Filters: []analytics.Filter{{Dimension: name, Value: "200"}}}, false) == nil
		if expected := slices.Contains(classifiedDimensions, name); needsHits != expected {
			t.Errorf("a filter on %s: got needsHits=%t, expected %t", name, needsHits, expected)
		}
	}
}

func TestPreAggregationsMatchOracle(t *testing.T) {
	t.Parallel()
	checkPreAggregations(t, slices.Concat(coreQueries, []string{"bots", "range:2025-11-04T14:06..2025-11-06&site:" + www}), generateMonth())
	everyFilter := "on:2025-11-04&" + strings.Join(filterItems(analytics.Dimensions, func(d string) bool {
		return d != "status" && !slices.Contains(classifiedDimensions, d)
	}), "!=x&") + "!=x"
	checkPreAggregations(t, []string{everyFilter, "method=GET", "device=Phone", "referrer_host=", "compare:week", "on:2025-11-04&grain:minute"}, generateThreeDays())
	// Each visitor's hits are spread over the buffers of five commits.
	shuffled := shuffleHits(generateThreeDays())
	checkPreAggregations(t, []string{"page:0+10000", "bots&page:0+10000", "path!=/"}, slices.Collect(slices.Chunk(shuffled, len(shuffled)/5+1))...)
}

// Few visitors and few distinct timestamps produce ties at both ends of a visit,
// visits that span buffers, and gaps on both sides of the visit timeout.
func TestPreAggregationsMergeOverlappingVisits(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	pickRandom := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	hits := make([]traffic.Hit, 4000)
	for i := range hits {
		h := newPageView("2025-11-04 22:00:00", "17.0."+pickRandom("1", "2", "3", "4")+"."+string(rune('1'+random.IntN(9))), pickRandom("/a", "/b", "/c?utm_source=x"))
		h.Agent += strings.Repeat("x", i%(1+i/250))
		h.Time = h.Time.Add(time.Duration(random.IntN(24))*10*time.Minute + time.Duration(random.IntN(2))*2*time.Second)
		h.Host = pickRandom(www, www, www, shop)
		h.Referrer = pickRandom("", "https://t.co/", "https://"+h.Host+"/")
		hits[i] = h
	}
	querySpecs := []string{"", "bots&path=/b"}
	checkPreAggregations(t, querySpecs, hits)
	sorted := slices.SortedStableFunc(slices.Values(hits), func(a, b traffic.Hit) int { return a.Time.Compare(b.Time) })
	checkPreAggregations(t, querySpecs, sorted)
	checkPreAggregations(t, querySpecs, sorted[:1700], sorted[1700:])
	newOracleFixture(t).loadHits(hits).checkQueries(t, querySpecs...)
}

func TestPreAggregationsSupportRangeEndingToday(t *testing.T) {
	t.Parallel()
	checkPreAggregations(t, []string{"", "range:today..", "compare:week"}, generateTraffic(time.Now().In(loadTestZone()).Add(-8*day), 8*day, 3000))
}

func TestPreAggregationsMayBeEmpty(t *testing.T) {
	t.Parallel()
	h := newPageView("2025-11-04 14:06:00", "16.0.0.1", "/")
	h.Method, h.RequestMillis = "POST", noRequestTime
	checkPreAggregations(t, []string{""}, []traffic.Hit{h})
}
