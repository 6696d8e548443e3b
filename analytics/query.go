package analytics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/etl/warehouse/schema"
)

// The limits of one query.
const (
	DefaultLimit = 50
	MaxLimit     = 10_000
	MaxOffset    = 100_000
	maxFilters   = 50
	// maxBuckets lets a series show a week by the minute or a year by the hour.
	maxBuckets = 10_080
)

// Query selects the hits that a report covers and the tables that it contains. The zero value
// requests every table over all stored days.
type Query struct {
	// From and To are inclusive, and in the warehouse's zone: a date (2025-03-10), a minute
	// (2025-03-10T14:05), "today", "yesterday", or a number of days ago ("6d"). Empty means
	// the first or the last stored day.
	From, To string
	Site     string   // empty for all sites
	Filters  []Filter // included values of one dimension are alternatives; all other filters must match
	Grain    Grain    // empty selects it from the length of the range
	Compare  Compare
	// Tables has names from ListTableNames, and "totals" for Report.Totals and
	// Report.Previous. Empty means all of them except "requests".
	Tables []string
	Search string // keeps the rows of a ranking whose name contains it, in any case
	Limit  int    // rows in a ranking; 0 means DefaultLimit
	Offset int    // rows of a ranking to skip
}

// Grain is the width of one step of a time series.
type Grain string

// The grains.
const (
	Minute Grain = "minute"
	Hour   Grain = "hour"
	Day    Grain = "day"
)

// Compare selects the period that a report is compared with.
type Compare string

// The comparisons. The zero value is the period of equal length just before.
const (
	ComparePrevious Compare = ""
	CompareWeek     Compare = "week" // the same span seven days earlier
)

// Filter keeps, or with Exclude drops, the hits whose Dimension equals Value.
type Filter struct {
	Dimension string `json:"dimension"`
	Value     string `json:"value"`
	Exclude   bool   `json:"exclude"`
}

// ParseFilter parses DIMENSION=VALUE or DIMENSION!=VALUE.
func ParseFilter(text string) (Filter, error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return Filter{}, newQueryError("filter %q has no value: write it as status=404 or country!=US", text)
	}
	name, exclude := strings.CutSuffix(name, "!")
	f := Filter{Dimension: strings.ToLower(strings.TrimSpace(name)), Value: value, Exclude: exclude}
	return f, defaultModel.validateFilter(f)
}

// String returns the syntax that ParseFilter accepts.
func (f Filter) String() string {
	if f.Exclude {
		return f.Dimension + "!=" + f.Value
	}
	return f.Dimension + "=" + f.Value
}

func (m *model) validateFilter(f Filter) error {
	column, ok := m.findDimension(f.Dimension)
	switch {
	case !ok:
		return newQueryError("cannot filter by %q: use one of %s", f.Dimension, strings.Join(schema.ListNames(m.dimensions), ", "))
	case f.Dimension == "client" && strings.Contains(f.Value, "/"):
		return newQueryError("filter %q: give one address, not a range", f)
	case column.Filter == schema.MatchStatus:
		_, _, err := parseStatusRange(f.Value)
		return err
	}
	return nil
}

// parseStatusRange returns the lowest and the highest status code of a value such as "404" or
// "5xx".
func parseStatusRange(value string) (low, high int, err error) {
	digits, isClass := strings.CutSuffix(strings.ToLower(strings.TrimSpace(value)), "xx")
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 0 || n > 999 || isClass && n > 9:
		return 0, 0, newQueryError("status %q is neither a code such as 404 nor a class such as 5xx", value)
	case isClass:
		return n * 100, n*100 + 99, nil
	}
	return n, n, nil
}

// Check returns a QueryError for a fault in q that can be detected without any data.
func (q Query) Check() error { return defaultModel.validateQuery(q) }

func (m *model) validateQuery(q Query) error {
	for _, f := range q.Filters {
		if err := m.validateFilter(f); err != nil {
			return err
		}
	}
	for _, name := range q.Tables {
		if name != totalsName && !slices.Contains(m.listTableNames(), name) {
			return newQueryError("there is no table %q: use %s or one of %s", name, totalsName, strings.Join(m.listTableNames(), ", "))
		}
	}
	for _, bound := range []string{q.From, q.To} {
		if _, _, err := parseBound(bound, time.Time{}); bound != "" && err != nil {
			return err
		}
	}
	switch {
	case len(q.Filters) > maxFilters:
		return newQueryError("%d filters are more than the %d allowed", len(q.Filters), maxFilters)
	case !slices.Contains([]Grain{"", Minute, Hour, Day}, q.Grain):
		return newQueryError("grain %q is not minute, hour or day", q.Grain)
	case q.Compare != ComparePrevious && q.Compare != CompareWeek:
		return newQueryError("cannot compare with %q: use week, or nothing for the period just before", q.Compare)
	case q.Limit < 0 || q.Limit > MaxLimit:
		return newQueryError("limit %d is not between 1 and %d", q.Limit, MaxLimit)
	case q.Offset < 0 || q.Offset > MaxOffset:
		return newQueryError("offset %d is not between 0 and %d: narrow the range or add a filter", q.Offset, MaxOffset)
	}
	return nil
}

// QueryError is an invalid Query. Its message is for the query's author.
type QueryError string

func (e QueryError) Error() string { return string(e) }

func newQueryError(format string, args ...any) error {
	return QueryError(fmt.Sprintf(format, args...))
}
