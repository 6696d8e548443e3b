package analytics

import (
	"embed"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"time"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// sqlTemplates holds the long statements, by file name. They use only SQL that DuckDB and Spark share.
var sqlTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"isServerError":     func() string { return isServerError },
	"isPageRequest":     func() string { return isPageRequestCondition },
	"outcomeExpression": func() string { return outcomeExpression },
	"outcomeOrder":      func() string { return outcomeOrder },
	"pvOutcome":         func() string { return pvOutcome },
	"matchesSearch":     renderSearchCondition,
}).ParseFS(sqlFiles, "sql/*.sql"))

var includePattern = regexp.MustCompile(`\{\{template "([^"]+)"`)

// listTemplateSources returns the source of the named template, without its comments,
// followed by the sources of the templates that it includes.
func listTemplateSources(name string) []string {
	source := sqlTemplates.Lookup(name).Root.String()
	sources := []string{source}
	for _, match := range includePattern.FindAllStringSubmatch(source, -1) {
		sources = append(sources, listTemplateSources(match[1])...)
	}
	return sources
}

// executeTemplate returns the SQL of the named template. It records an error in the planner.
func (st *statement) executeTemplate(name string, context any) string {
	var sql strings.Builder
	if err := sqlTemplates.ExecuteTemplate(&sql, name, context); err != nil {
		st.err = err
	}
	return strings.TrimSpace(sql.String())
}

// renderSearchCondition returns the test of column against the query's search text. Spark's
// lower differs from Go's and DuckDB's for two letters, so those are replaced first.
func renderSearchCondition(column string) string {
	return "($search = '' OR contains(lower(replace(replace(" + column + ", 'İ', 'i'), 'Σ', 'σ')), $search))"
}

// KeyNames returns the names of the keys.
func (a aggregation) KeyNames() []string { return listFieldNames(a.keys) }

// Keys returns the names of the keys as a SQL list.
func (a aggregation) Keys() string { return joinColumns(a.KeyNames()) }

// Where returns the condition.
func (a aggregation) Where() string { return a.where }

// metricContext is the data of a metric's template. Its table expressions have the rows in scope.
type metricContext struct {
	aggregation
	statement *statement
	scope     scope
}

// Summary returns the table expression of the named summary.
func (c metricContext) Summary(name string) string {
	return c.statement.readTable(tableReference{summaryName: name}, c.scope)
}

// VisitSources returns the table expression of the visits, counted by their source.
func (c metricContext) VisitSources() string { return c.statement.readTable(fromVisitSources, c.scope) }

// HasRollup reports whether the scope is whole days, and the first has a usable rollup of the named summary.
func (c metricContext) HasRollup(name string) bool {
	p := c.statement.planner
	rollup, _ := p.findRollup(p.getSummary(name), p.listDaysIn(c.scope.period)[0], c.scope.selection)
	return rollup != nil && c.scope.isWholeDays()
}

// Hits returns the table expression of the hits.
func (c metricContext) Hits() string { return c.statement.readHitsInScope(allHits, c.scope) }

// PageViews returns the table expression of the PVs.
func (c metricContext) PageViews() string {
	return c.statement.readPageViews(c.scope)
}

// MonthReturns returns the summary visitor_returns for the days that the scope's MAU covers.
func (c metricContext) MonthReturns() string {
	return c.statement.readSummary(c.statement.model.visitorReturns, scope{c.scope.extendByMAUWindow(), c.scope.selection})
}

// NewVisitors returns the table expression of the number of new visitors by day.
func (c metricContext) NewVisitors() string {
	st, s := c.statement, c.scope
	// Under such filters, a visitor's first matching day is their first day.
	if s.isSupportedBy(st.model.visitorReturns) && s.isWholeDays() && st.earliestDay <= st.days[0] {
		return "(SELECT day, n AS visitors FROM " + st.readSummary(st.model.visitorReturns, s) + " WHERE previous IS NULL)"
	}
	return st.readSummary(st.model.newVisitors, s)
}

// IsFirstInRange returns the condition for a subject's first day in the scope, in a returns summary.
func (c metricContext) IsFirstInRange() string { return c.scope.renderFirstInRange() }

// Grain returns the grain of the time series.
func (c metricContext) Grain() string { return string(c.statement.grain) }

// BucketKeys returns the columns that identify a bucket of the time series.
func (c metricContext) BucketKeys() string { return c.statement.grain.renderBucketKeys() }

// BucketStart returns the expression, over BucketKeys, for the start of a bucket.
func (c metricContext) BucketStart() string { return c.statement.grain.renderBucketStart() }

// MinuteStart returns the expression for the minute of a hit.
func (c metricContext) MinuteStart() string { return Minute.renderBucketStart() }

// LimitToPage returns the clause that selects the requested page.
func (c metricContext) LimitToPage() string {
	return fmt.Sprintf("LIMIT %d OFFSET %d", c.statement.limit, c.statement.offset)
}

// LimitThroughPage returns the clause that selects the requested page and all before it.
func (c metricContext) LimitThroughPage() string {
	return fmt.Sprint("LIMIT ", c.statement.offset+c.statement.limit)
}

// summaryContext is the data of a summary's template.
type summaryContext struct {
	*summary
	statement *statement
	scope     scope
	// historyStart is the start of the history for a summary that depends on earlier days.
	historyStart time.Time
}

// ExtraKeys returns the summary's extra keys, each preceded by a comma.
func (c summaryContext) ExtraKeys() string {
	return joinColumns(append([]string{""}, c.extraKeys...))
}

// Subject returns the column whose distinct values are counted.
func (c summaryContext) Subject() string { return c.subject }

// Visitors returns the table expression of the visitors in scope.
func (c summaryContext) Visitors() string { return c.statement.readVisitorHistory(c.scope) }

// EarlierVisitors returns the table expression of the matching visitors from historyStart to the scope.
func (c summaryContext) EarlierVisitors() string {
	earlier := period{c.historyStart, c.scope.start}
	if len(c.statement.listDaysIn(earlier)) == 0 {
		return "(SELECT * FROM " + c.Visitors() + " WHERE false)"
	}
	return c.statement.readVisitorHistory(scope{earlier, c.scope.selection})
}

// UnfilteredVisitors returns the table expression of all visitors up to the end of the scope.
func (c summaryContext) UnfilteredVisitors() string {
	st := c.statement
	return st.readSummary(st.model.visitors, scope{newDayPeriod(st.days[0], c.scope.lastDay()), noFilter})
}
