package analytics_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/etl/warehouse"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

func TestLateLinesInvalidateOnlyTheirRollups(t *testing.T) {
	t.Parallel()
	// The late lines move first-seen dates earlier, merge visits, and populate an empty day.
	lateDates := []string{"2025-10-07", "2025-10-25", "2025-11-04"}
	batches := groupBy(generateMonth(), func(h traffic.Hit) bool {
		date := h.Time.Format(time.DateOnly)
		return date == lateDates[1] || slices.Contains(lateDates, date) && h.Time.Minute()%29 < 10
	})
	s := newOracleFixture(t).loadHits(batches[false])
	s.rollUp(includeEveryDay)
	s.loadHits(batches[true])
	s.checkQueries(t, coreQueries...)

	if rolledUpDates := s.rollUp(includeEveryDay); !slices.Equal(rolledUpDates, lateDates) {
		t.Errorf("rolled up %v again, expected %v", rolledUpDates, lateDates)
	}
	s.checkQueries(t, coreQueries...)

	if savedFileCount := must.Get(s.newQueryService().Compact(t.Context(), warehouse.TruncateToDay(s.now()))); savedFileCount != 2 {
		t.Errorf("compaction saved %d files, expected 2", savedFileCount)
	}
	if rolledUpDates := s.rollUp(includeEveryDay); len(rolledUpDates) > 0 {
		t.Errorf("compaction invalidated the rollups of %v", rolledUpDates)
	}
	s.checkQueries(t, coreQueries...)
}

// generateThreeDays returns 3 to 5 November of generateMonth, which has most of the edge cases.
func generateThreeDays() []traffic.Hit {
	return filterItems(generateMonth(), func(h traffic.Hit) bool {
		return h.Time.Month() == time.November && h.Time.Day() >= 3 && h.Time.Day() <= 5
	})
}

// shuffleHits permutes hits in place, and returns them.
func shuffleHits(hits []traffic.Hit) []traffic.Hit {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(hits), func(i, j int) { hits[i], hits[j] = hits[j], hits[i] })
	return hits
}

func TestQueryServiceSeesNewCommits(t *testing.T) {
	t.Parallel()
	s := newOracleFixture(t)
	service, storedHitCount := s.newQueryService(), int64(0)
	for batch := range slices.Chunk(generateThreeDays(), 500) {
		s.loadHits(batch)
		storedHitCount += countItems(batch)
		if got := must.Get(service.Report(t.Context(), parseTestQuery("tables:totals").Query)).Totals.Hits; got != storedHitCount {
			t.Errorf("got %d hits, expected %d", got, storedHitCount)
		}
	}
}

func TestReportIsIndependentOfLineOrderAndBatching(t *testing.T) {
	t.Parallel()
	hits, q := generateThreeDays(), parseTestQuery("tables:&page:0+10000")
	expected := newOracleFixture(t).loadHits(hits).checkQuery(t, q)

	s := newOracleFixture(t)
	for batch := range slices.Chunk(shuffleHits(hits), len(hits)/14) {
		s.loadHits(batch)
	}
	if diff := cmp.Diff(expected.Tables, s.checkQuery(t, q).Tables); diff != "" {
		t.Errorf("-in order +shuffled:\n%s", diff)
	}
	// The last day counts as today, which is still receiving hits.
	if must.Get(s.newQueryService().Compact(t.Context(), warehouse.TruncateToDay(parseRangeBound("2025-11-05", time.Time{}).start))) == 0 {
		t.Error("nothing was compacted")
	}
	if diff := cmp.Diff(expected.Tables, s.checkQuery(t, q).Tables); diff != "" {
		t.Errorf("-in order +compacted:\n%s", diff)
	}
	s.rollUp(includeEveryDay)
	if diff := cmp.Diff(expected.Tables, s.checkQuery(t, q).Tables); diff != "" {
		t.Errorf("-in order +rolled up:\n%s", diff)
	}
}

func TestRequestPagesConcatenateToFullTable(t *testing.T) {
	t.Parallel()
	s := newOracleFixture(t).loadHits(generateThreeDays())
	q := parseTestQuery("on:2025-11-04T14:05&tables:requests")
	expected := s.checkQuery(t, q).Tables[0].Rows
	var got []row
	for q.Limit = 3; q.Offset < len(expected); q.Offset += q.Limit {
		got = append(got, s.checkQuery(t, q).Tables[0].Rows...)
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("-at once +by pages:\n%s", diff)
	}
}

func TestReportHandlesOutlierDates(t *testing.T) {
	t.Parallel()
	// The first outlier is in 1969 in the warehouse's zone.
	s := newOracleFixture(t).loadHits(append(generateThreeDays(), newPageView("1969-12-31 19:00:07", "11.0.0.1", "/"), newPageView("2999-06-01 12:00:00", "11.0.0.1", "/")))
	querySpecs := []string{"", "country=GR", "range:2025-11-04..", "on:1969-12-31", "on:2999-06-01T12:00"}
	s.checkQueries(t, querySpecs...)
	s.rollUp(includeEveryDay)
	s.checkQueries(t, querySpecs...)
}

func TestQueryServiceHandlesEmptyWarehouse(t *testing.T) {
	t.Parallel()
	s := newOracleFixture(t)
	if rolledUpDates, savedFileCount := s.rollUp(includeEveryDay), must.Get(s.newQueryService().Compact(t.Context(), 0)); len(rolledUpDates) > 0 || savedFileCount > 0 {
		t.Errorf("rolled up %v and saved %d files", rolledUpDates, savedFileCount)
	}
	s.checkQueries(t, "", "range:2025-11-01..2025-11-07&status=5xx&search:x")
}

func TestReportHandlesRangeEndingToday(t *testing.T) {
	t.Parallel()
	s := newOracleFixture(t).loadHits(generateTraffic(time.Now().In(loadTestZone()).Add(-8*day), 8*day, 3000))
	s.rollUp(func(day warehouse.Day) bool { return day < warehouse.TruncateToDay(s.now()) })
	s.checkQueries(t, "on:today", "on:today&compare:week", "on:yesterday", "range:2d..today&device=Phone")
}
