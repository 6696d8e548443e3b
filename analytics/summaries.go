package analytics

import (
	"cmp"
	"math"
	"slices"

	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

const isServerError = "status BETWEEN 500 AND 599"

// visitSourceColumns identify the traffic source of a visit.
var visitSourceColumns = []string{"referrer_host", "referrer_kind", "utm_source", "utm_medium", "utm_campaign"}

// summary reduces a day's hits to what some metrics need. Its rows are additive, so a day
// may have several with the same keys.
type summary struct {
	name string
	// input selects the hits and columns that the summary reads. If it has Sums, then its
	// stored rows are valid rows of the summary.
	input *warehouse.PreAggregation
	aggregation
	// template names a file in sql/ that computes the summary instead of aggregation. It
	// is executed on a summaryContext, and may use the aggregation's keys and where.
	template string
	subject  string   // the column that returns.sql counts
	columns  []string // the output columns; by default those of aggregation

	// filterableDimensions are the dimensions that its rows retain. Under a filter on any
	// other, it is computed from the matching hits.
	filterableDimensions []string
	// skipsClassification is true if it reads no classified column, so that a day need not be classified for it.
	skipsClassification bool
	// dependsOnEarlierDays is true if it reads the summary visitors of all earlier days, and no input.
	dependsOnEarlierDays bool

	// A rollup may be a wider form of a base summary, with extraKeys as additional columns.
	base      *summary
	extraKeys []string
	// requiresSingleSite is true if its rows are not additive across sites.
	requiresSingleSite bool
}

// defineSummary registers s under its name.
func (m *model) defineSummary(s summary) *summary {
	if s.columns == nil {
		s.columns = s.listColumnNames()
	}
	m.summaries[s.name] = &s
	return &s
}

// addKeys returns a wider form of s, named with nameSuffix, that also groups by keys.
func (s *summary) addKeys(nameSuffix string, keys ...string) *summary {
	wider := *s
	wider.name, wider.base = s.name+nameSuffix, cmp.Or(s.base, s)
	wider.extraKeys, wider.columns = slices.Concat(s.extraKeys, keys), slices.Concat(s.columns, keys)
	wider.filterableDimensions = slices.Concat(s.filterableDimensions, keys)
	return &wider
}

// groupByDay returns the stored form of a summary that aggregates across days and sites.
func (s *summary) groupByDay() *summary { return s.addKeys("", "day", "site") }

// groupBySite returns the form of s that counts distinct subjects within each site.
func (s *summary) groupBySite() *summary {
	wider := s.addKeys("_by_site", "site")
	wider.requiresSingleSite = true
	return wider
}

// groupByRollupDimensions returns the form of s that supports filters on m.rollupDimensions.
func (m *model) groupByRollupDimensions(s *summary) *summary {
	return s.addKeys("_with_traits", m.rollupDimensions...)
}

func (s *summary) hasDayColumn() bool { return slices.Contains(s.columns, "day") }

func (m *model) defineSummaries() {
	m.defineTrafficSummaries()
	m.defineVisitorSummaries()
	m.definePathSummaries()
	m.defineLatencySummaries()
	m.defineDimensionSummaries()
	m.defineReturnSummaries()
}

func (m *model) defineTrafficSummaries() {
	input := m.definePreAggregation(warehouse.PreAggregation{
		Name: "by_minute", Columns: []string{"day", "site", "hour", "minute", "status", "kind", "method", "page_rule"},
		Sums: []warehouse.Sum{hitCount, pvCount, byteCount},
	})
	defineTraffic := func(name string, keys ...string) *summary {
		return m.defineSummary(summary{
			name: name, input: input, filterableDimensions: []string{"site", "status"},
			keys: newFields(keys...), measures: newSumMeasures(input.Sums...),
		})
	}
	traffic := defineTraffic("traffic", "day", "site", "hour", "status")
	defineTraffic("minute_traffic", "day", "site", "hour", "minute", "status")
	// Every report lists the sites of all days, whatever its range.
	siteHits := m.defineSummary(summary{
		name: "site_hits", input: input, skipsClassification: true, keys: newFields("day", "site"), measures: newSumMeasures(hitCount),
	})
	requestKinds := m.defineSummary(summary{
		name: "request_kinds", input: input, filterableDimensions: []string{"site"},
		keys: newFields("kind", "method", "status", "page_rule"), measures: newSumMeasures(hitCount),
	})
	// Server errors are rare and often filtered on. Storing them apart avoids a scan of all hits.
	m.errorHits = m.defineSummary(summary{
		name: "error_hits", input: allHits,
		keys: newFields(append(schema.ListNames(m.table.Columns), isPV.Column, outcomeDimension.Name)...), where: isServerError,
	})
	m.rollups = append(m.rollups, siteHits, traffic, m.groupByRollupDimensions(traffic), m.groupByRollupDimensions(requestKinds.groupByDay()), m.errorHits)
}

func (m *model) defineVisitorSummaries() {
	visitorKeys := []string{"day", "site", "visitor"}
	byVisitor := m.definePreAggregation(warehouse.PreAggregation{
		Name: "by_visitor", Columns: slices.Concat(visitorKeys, m.visitorDimensions),
		Sums: []warehouse.Sum{hitCount, pvCount, byteCount, refusedCount},
	})
	m.visitors = m.defineSummary(summary{
		name: "visitors", input: byVisitor, filterableDimensions: append([]string{"site"}, m.visitorDimensions...),
		keys: newFields(byVisitor.Columns...), measures: newSumMeasures(byVisitor.Sums...),
	})

	m.pageRequests = m.definePreAggregation(warehouse.PreAggregation{
		Name: "page_requests", Where: []warehouse.Predicate{isPageRequest},
		Columns: slices.Concat(visitorKeys, visitSourceColumns, []string{
			"hour", "minute", "millis", "path", "kind", "page_rule", "bot", "bot_reason", "visit_edge", "visit_ms",
		}),
	})
	pageKinds := m.defineSummary(summary{
		name: "page_kinds", input: m.pageRequests, filterableDimensions: []string{"site"},
		keys: newFields("kind", "page_rule", isPV.Column, "bot_reason"), measures: []field{{"hits", "count(*)"}},
	})
	// pageViewers has the visitors with a PV. Its dimensions are empty, so it reads few columns.
	pageViewerMeasures := []field{{"pv", "count(*)"}}
	for _, name := range m.rollupDimensions {
		pageViewerMeasures = append(pageViewerMeasures, field{name, "''"})
	}
	m.pageViewers = m.defineSummary(summary{
		name: "page_viewers", input: m.pageRequests, keys: newFields(visitorKeys...), measures: pageViewerMeasures, where: isPV.Column,
	})

	// visits has a row for the first PV of each visit and one for its last, which may be the same.
	m.visits = m.defineSummary(summary{
		name: "visits", input: m.pageRequests, filterableDimensions: []string{"site"}, where: "is_pv AND visit_edge > 0",
		keys: slices.Concat(newFields(visitorKeys...), []field{
			{"first_millis", "CASE WHEN visit_edge = 2 THEN millis - visit_ms ELSE millis END"}, {"length_millis", "visit_ms"},
			{"is_entry", "visit_edge <> 2"}, {"is_exit", "visit_edge <> 1"}, {name: "path"},
		}, newFields(visitSourceColumns...)),
	})
	m.rollups = append(m.rollups, m.visitors, m.groupByRollupDimensions(m.visits), m.groupByRollupDimensions(pageKinds.groupByDay()))
}

func (m *model) definePathSummaries() {
	pages := m.defineSummary(summary{
		name: "pages", input: m.pageRequests, filterableDimensions: []string{"site", "path"}, where: isPV.Column,
		keys: newFields("path"), measures: []field{{"pv", "count(*)"}},
	})

	byAsset := m.definePreAggregation(warehouse.PreAggregation{
		Name: "by_asset", Where: []warehouse.Predicate{{Column: "kind", Text: "asset"}}, Columns: []string{"day", "site", "path"},
		Sums: []warehouse.Sum{hitCount, byteCount},
	})
	assets := m.defineSummary(summary{
		name: "assets", input: byAsset, filterableDimensions: []string{"site", "path"},
		keys: newFields("path"), measures: newSumMeasures(byAsset.Sums...),
	})

	failedHits := m.definePreAggregation(warehouse.PreAggregation{
		Name: "failed", Where: []warehouse.Predicate{{Column: "status", Low: 404, High: 599}},
		Columns: []string{"day", "site", "path", "status", "referrer"},
	})
	// Reports are shared, so a referrer loses its query, fragment and parameters here.
	redactedReferrer := field{"referrer", "split_part(split_part(split_part(referrer, '?', 1), '#', 1), ';', 1)"}
	failures := m.defineSummary(summary{
		name: "failures", input: failedHits, filterableDimensions: []string{"site", "path", "status"},
		keys: append(newFields("path", "status"), redactedReferrer), measures: []field{{"hits", "count(*)"}},
		where: "status = 404 OR " + isServerError,
	})
	m.rollups = append(m.rollups, pages.groupByDay(), m.groupByRollupDimensions(pages.groupByDay()), assets.groupByDay(), failures.groupByDay())
}

// defineLatencySummaries counts hits by request time, from which percentiles follow exactly.
func (m *model) defineLatencySummaries() {
	input := m.definePreAggregation(warehouse.PreAggregation{
		Name: "timed", Where: []warehouse.Predicate{{Column: "request_ms", High: math.MaxInt32}},
		Columns: []string{"day", "site", "hour", "minute", "path", "request_ms"},
	})
	defineLatency := func(name string, keys []string, filterableDimensions ...string) *summary {
		return m.defineSummary(summary{
			name: name, input: input, filterableDimensions: filterableDimensions,
			keys: newFields(append(keys, "request_ms")...), measures: []field{{"hits", "count(*)"}},
		})
	}
	byHour := defineLatency("hour_latency", []string{"day", "site", "hour"}, "site")
	defineLatency("minute_latency", []string{"day", "site", "hour", "minute"}, "site")
	byPath := defineLatency("path_latency", []string{"path"}, "site", "path")
	m.rollups = append(m.rollups, byHour, byPath.groupByDay())
}

// defineDimensionSummaries counts hits by each column that has a Ranking, unless that ranks by UV.
func (m *model) defineDimensionSummaries() {
	for _, column := range m.dimensions {
		if column.Ranking == "" || slices.Contains(m.rollupDimensions, column.Name) {
			continue
		}
		input := m.definePreAggregation(warehouse.PreAggregation{
			Name: "by_" + column.Name, Columns: []string{"day", "site", column.Name}, Sums: []warehouse.Sum{hitCount},
		})
		counts := m.defineSummary(summary{
			name: column.Ranking, input: input, filterableDimensions: []string{"site", column.Name},
			keys: newFields(column.Name), measures: newSumMeasures(hitCount),
		})
		m.rollups = append(m.rollups, counts.groupByDay())
	}
}

func (m *model) defineReturnSummaries() {
	defineReturns := func(subject, where string, dimensions []string) *summary {
		return m.defineSummary(summary{
			name: subject + "_returns", template: "returns.sql", subject: subject, dependsOnEarlierDays: true,
			keys: newFields(dimensions...), where: where, filterableDimensions: dimensions,
			columns: slices.Concat([]string{"day", "previous"}, dimensions, []string{"n"}),
		})
	}
	clientDimensions := m.table.Filter(func(c schema.Column) bool {
		return c.AttributeOf == schema.Client && slices.Contains(m.rollupDimensions, c.Name)
	})
	m.visitorReturns = defineReturns("visitor", "pv > 0", m.rollupDimensions)
	// A visitor may be suspected on one day and not on the next, so their previous day depends on a filter on bot.
	m.visitorReturns.filterableDimensions = slices.DeleteFunc(slices.Clone(m.rollupDimensions), func(name string) bool {
		return m.table.HasClassifiedColumn([]string{name})
	})
	clientReturns := defineReturns("client", "client <> ''", schema.ListNames(clientDimensions))
	m.newVisitors = m.defineSummary(summary{
		name: "newcomers", template: "new_visitors.sql", dependsOnEarlierDays: true, columns: []string{"day", "visitors"},
	})
	m.rollups = append(m.rollups, m.visitorReturns, m.visitorReturns.groupBySite(), clientReturns, clientReturns.groupBySite(),
		m.groupByRollupDimensions(m.newVisitors), m.newVisitors.groupBySite())
}
