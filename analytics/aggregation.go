package analytics

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weir/etl/warehouse"
)

// field is an output column of a query. An empty expression selects the column name.
type field struct{ name, expression string }

func newFields(columnNames ...string) []field {
	fields := make([]field, len(columnNames))
	for i, name := range columnNames {
		fields[i].name = name
	}
	return fields
}

func listFieldNames(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// aggregation groups the rows that match where by keys, and computes measures for each
// group. With no measures it only selects keys.
type aggregation struct {
	keys     []field
	measures []field
	where    string
}

func (a aggregation) listColumnNames() []string {
	return listFieldNames(slices.Concat(a.keys, a.measures))
}

// renderSQL returns the query over the table expression from.
func (a aggregation) renderSQL(from string) string {
	var selectList, keyPositions []string
	for _, f := range slices.Concat(a.keys, a.measures) {
		if f.expression == "" {
			selectList = append(selectList, f.name)
		} else {
			selectList = append(selectList, f.expression+" AS "+f.name)
		}
	}
	sql := "SELECT " + joinColumns(selectList) + " FROM " + from
	if a.where != "" {
		sql += " WHERE " + a.where
	}
	if len(a.measures) == 0 {
		return sql
	}
	// Positions are unambiguous where a key has the name of a column in its own expression.
	for i := range a.keys {
		keyPositions = append(keyPositions, strconv.Itoa(i+1))
	}
	return sql + " GROUP BY " + joinColumns(keyPositions)
}

func joinColumns(columns []string) string { return strings.Join(columns, ", ") }

// newSumMeasures returns the measures that compute sums over a group of hits.
func newSumMeasures(sums ...warehouse.Sum) []field {
	measures := make([]field, len(sums))
	for i, sum := range sums {
		total := "count(*)"
		if sum.Column != "" {
			total = "sum(" + sum.Column + ")"
		}
		if len(sum.Where) > 0 {
			total += " FILTER (WHERE " + renderPredicates(sum.Where) + ")"
		}
		measures[i] = field{sum.Name, "CAST(" + total + " AS BIGINT)"}
	}
	return measures
}

// renderPredicates returns the SQL conjunction of predicates. Their texts are constants of
// this package, and need no escaping.
func renderPredicates(predicates []warehouse.Predicate) string {
	var terms []string
	for _, p := range predicates {
		switch {
		case p == isPV:
			terms = append(terms, p.Column)
		case p == isPageRequest:
			terms = append(terms, isPageRequestCondition)
		case p.High > 0:
			terms = append(terms, fmt.Sprintf("%s BETWEEN %d AND %d", p.Column, p.Low, p.High))
		default:
			terms = append(terms, p.Column+" = '"+p.Text+"'")
		}
	}
	return cmp.Or(strings.Join(terms, " AND "), "true")
}
