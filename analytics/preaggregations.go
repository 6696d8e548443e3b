package analytics

import (
	"slices"

	"weir/etl/warehouse"
)

// isPV is a placeholder for the predicates of getPVRule. In SQL it is a column of the hits.
var isPV = warehouse.Predicate{Column: "is_pv"}

// isPageRequest selects the hits that are pages as far as their own lines show. The
// classification may have changed their kind since.
var isPageRequest = warehouse.Predicate{Column: "is_page_request"}

var isPage = warehouse.Predicate{Column: "kind", Text: "page"}

// getPVRule returns the predicates that make a hit a PV.
func getPVRule(includeBots bool) []warehouse.Predicate {
	rule := []warehouse.Predicate{isPage}
	if !includeBots {
		rule = append(rule, warehouse.Predicate{Column: "bot", Text: ""})
	}
	return rule
}

var (
	hitCount     = warehouse.Sum{Name: "hits"}
	pvCount      = warehouse.Sum{Name: "pv", Where: []warehouse.Predicate{isPV}}
	byteCount    = warehouse.Sum{Name: "bytes", Column: "bytes"}
	refusedCount = warehouse.Sum{Name: "refused", Where: []warehouse.Predicate{{Column: "status", Low: 400, High: 499}}}
)

// allHits selects every row and column, and is never stored as a pre-aggregation.
var allHits = new(warehouse.PreAggregation)

// definePreAggregation declares what a summary reads of the hits. On stored hits the
// declaration becomes SQL. For a report on files the loader executes it, and stores no hits.
func (m *model) definePreAggregation(definition warehouse.PreAggregation) *warehouse.PreAggregation {
	m.preAggregations = append(m.preAggregations, &definition)
	return &definition
}

// ListPreAggregations returns all that a warehouse must store to answer q, or nil if q
// needs the hits themselves.
func ListPreAggregations(q Query, includeBots bool) []warehouse.PreAggregation {
	return defaultModel.listPreAggregations(q, includeBots)
}

func (m *model) listPreAggregations(q Query, includeBots bool) (definitions []warehouse.PreAggregation) {
	if slices.Contains(q.Tables, requestsName) {
		return nil
	}
	var filteredColumns []string
	for _, f := range q.Filters {
		filteredColumns = append(filteredColumns, f.Dimension)
	}
	// A pre-aggregation's keys are fixed before its hits are classified.
	if m.table.HasClassifiedColumn(filteredColumns) || slices.Contains(filteredColumns, outcomeDimension.Name) {
		return nil
	}
	if q.From != "" || q.To != "" || q.Compare != ComparePrevious {
		// The range, or the one that it is compared with, may end within a day.
		filteredColumns = append(filteredColumns, "hour", "minute")
	}
	// expandPlaceholders returns predicates in terms of the columns that the loader has.
	expandPlaceholders := func(predicates []warehouse.Predicate) (expanded []warehouse.Predicate) {
		for _, predicate := range predicates {
			switch predicate {
			case isPV:
				expanded = append(expanded, getPVRule(includeBots)...)
			case isPageRequest:
				expanded = append(expanded, isPage)
			default:
				expanded = append(expanded, predicate)
			}
		}
		return expanded
	}
	for _, declared := range m.preAggregations {
		definition := *declared
		definition.Where = expandPlaceholders(declared.Where)
		definition.Columns, definition.Sums = slices.Concat(declared.Columns, filteredColumns), slices.Clone(declared.Sums)
		for i := range definition.Sums {
			definition.Sums[i].Where = expandPlaceholders(definition.Sums[i].Where)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}
