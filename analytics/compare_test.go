package analytics_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weir/analytics"
	"weir/internal/testutil/must"
)

// testQuery is a query, and the IncludeBots setting of the service that executes it.
type testQuery struct {
	analytics.Query
	includeBots bool
}

// parseTestQuery parses spec, a list of terms joined by "&". A term without a known prefix
// is a filter. Without a "tables:" term, the query requests every table.
func parseTestQuery(spec string) testQuery {
	q := testQuery{Tables: append(analytics.ListTableNames(), "totals")}
	for term := range strings.FieldsFuncSeq(spec, func(r rune) bool { return r == '&' }) {
		switch name, value, _ := strings.Cut(term, ":"); name {
		case "range":
			q.From, q.To, _ = strings.Cut(value, "..")
		case "on":
			q.From, q.To = value, value
		case "site":
			q.Site = value
		case "grain":
			q.Grain = analytics.Grain(value)
		case "compare":
			q.Compare = analytics.Compare(value)
		case "tables":
			q.Tables = strings.Fields(value)
		case "search":
			q.Search = value
		case "page":
			must.Get(fmt.Sscanf(value, "%d+%d", &q.Offset, &q.Limit))
		case "bots":
			q.includeBots = true
		default:
			q.Filters = append(q.Filters, must.Get(analytics.ParseFilter(term)))
		}
	}
	return q
}

// now returns the warehouse's wall-clock time, truncated to the minute. An empty
// warehouse uses the local time zone.
func (s *oracleFixture) now() time.Time {
	now := time.Now()
	if len(s.loadedHits) > 0 {
		now = now.In(loadTestZone())
	}
	return must.Get(time.Parse(minuteLayout, now.Format(minuteLayout)))
}

// checkQueries compares the report for each of querySpecs with the oracle's.
func (s *oracleFixture) checkQueries(t *testing.T, querySpecs ...string) {
	t.Helper()
	t.Run("query", func(t *testing.T) {
		for _, spec := range s.selectQueries(querySpecs) {
			t.Run(spec, func(t *testing.T) {
				t.Parallel()
				s.checkQuery(t, parseTestQuery(spec))
			})
		}
	})
}

// checkQuery compares each engine's report with the oracle's, and returns that of the engine under test.
func (s *oracleFixture) checkQuery(t *testing.T, q testQuery) (got *analytics.Report) {
	for _, engine := range s.listEngines() {
		got = s.checkQueryOnEngine(t, engine, q)
		if t.Failed() {
			t.Fatalf("the report of %T differs from the oracle's", engine)
		}
	}
	return got
}

func (s *oracleFixture) checkQueryOnEngine(t *testing.T, engine analytics.Engine, q testQuery) *analytics.Report {
	now := s.now()
	got, err := s.newQueryServiceOnEngine(engine, q.includeBots).Report(t.Context(), q.Query)
	if err != nil {
		t.Fatal(err)
	}
	if !s.now().Equal(now) {
		return s.checkQueryOnEngine(t, engine, q) // a range that ends today depends on the minute
	}
	o := newOracle(s.getHits(), q.Query, q.includeBots, now)
	gotWithoutTables := &analytics.Report{
		Range: got.Range, PreviousRange: got.PreviousRange, Grain: got.Grain, Sites: got.Sites,
		Totals: got.Totals, Previous: got.Previous, NoPV: got.NoPV,
	}
	if diff := cmp.Diff(o.buildReport(), gotWithoutTables, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("-oracle +weir:\n%s", diff)
	}
	for _, name := range analytics.ListTableNames() {
		table := got.FindTable(name)
		if isRequested := slices.Contains(q.Tables, name) || len(q.Tables) == 0 && name != "requests"; isRequested != (table != nil) {
			t.Errorf("table %s: got present=%t, expected %t", name, table != nil, isRequested)
		} else if isRequested {
			o.compareTable(t, table)
		}
	}
	return got
}

func (o *oracle) compareTable(t *testing.T, got *analytics.Table) {
	expected := o.buildTable(got.Name)
	if expected == nil {
		t.Fatalf("%s has no oracle", got.Name)
	}
	if !slices.Equal(got.Columns, expected.Columns) {
		t.Fatalf("%s has the columns %q, expected %q", got.Name, got.Columns, expected.Columns)
	}
	if got.Name == "requests" {
		expected.Rows = o.paginateRequests(expected.Rows, got.Rows)
	}
	if len(got.Rows) != len(expected.Rows) {
		t.Errorf("%s has %d rows, expected %d", got.Name, len(got.Rows), len(expected.Rows))
	}
	for i := range min(len(got.Rows), len(expected.Rows)) {
		if !reflect.DeepEqual(got.Rows[i], expected.Rows[i]) {
			t.Errorf("%s %q, row %d:\n     got %#v\nexpected %#v", got.Name, got.Columns, i, got.Rows[i], expected.Rows[i])
			return
		}
	}
}

// paginateRequests returns the requested page of allRows, with rows of the same second
// in the order that they have in got.
func (o *oracle) paginateRequests(allRows, got []row) (page []row) {
	unused := groupBy(allRows, func(r row) any { return r[0] })
	for i, expected := range o.paginateRows(allRows) {
		peers := unused[expected[0]]
		if j := slices.IndexFunc(peers, func(r row) bool { return i < len(got) && slices.Equal(r, got[i]) }); j >= 0 {
			expected = peers[j]
			unused[expected[0]] = slices.Delete(peers, j, j+1)
		}
		page = append(page, expected)
	}
	return page
}
