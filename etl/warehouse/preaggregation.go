package warehouse

import "strings"

const preAggregationTablePrefix = "hits_"

// A PreAggregation is a selection of rows and columns of the hits table, optionally
// aggregated. A temporary warehouse stores the pre-aggregations that its report reads,
// each in files that span all days, and stores no hits.
//
// The aggregation is partial: hits with the same key may be spread over several rows.
type PreAggregation struct {
	Name    string
	Where   []Predicate
	Columns []string
	// If Sums is set, hits that agree on Columns are aggregated into one row.
	Sums []Sum
}

// TableName returns the table of the pre-aggregation's files.
func (p PreAggregation) TableName() string { return preAggregationTablePrefix + p.Name }

// IsPreAggregation reports whether the file belongs to a PreAggregation.
func (f File) IsPreAggregation() bool { return strings.HasPrefix(f.Table, preAggregationTablePrefix) }

// A Predicate is true if a text column equals Text, or a numeric one is in [Low, High].
type Predicate struct {
	Column    string
	Text      string
	Low, High int64 // High is positive for a numeric column.
}

// A Sum adds up Column over the hits that match Where. With no Column it counts them.
type Sum struct {
	Name, Column string
	Where        []Predicate
}
