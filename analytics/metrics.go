package analytics

import "slices"

const (
	totalsName   = "totals"
	requestsName = "requests"
)

// metric is one table of a report.
type metric struct {
	name string
	from tableReference
	aggregation
	// template names a file in sql/ that computes the metric instead of aggregation. It is
	// executed on a metricContext, and may use the aggregation's keys and where.
	template string
	columns  []string // the output columns of template
	orderBy  string
	// isRanking is true if the table is searched by its first column, and paginated.
	isRanking bool
	// coversPreviousPeriod is true if the table covers the period of comparison.
	coversPreviousPeriod bool
}

// tableReference selects the rows of a summary within a query's range and filters.
type tableReference struct {
	summaryName string
	// isFirstInRange selects, of a returns summary, each subject's first day in the range.
	isFirstInRange bool
	// groupBy counts the rows of the summary visits by those columns, in one table that all metrics with them share.
	groupBy string
}

func (m *metric) listOutputColumns() []string {
	if m.template != "" {
		return slices.Clone(m.columns)
	}
	return m.listColumnNames()
}

// newRanking returns a metric that ranks the groups of a by its first measure.
func newRanking(name string, from tableReference, a aggregation) *metric {
	return &metric{name: name, from: from, aggregation: a, isRanking: true, orderBy: a.measures[0].name + " DESC, " + joinColumns(listFieldNames(a.keys))}
}

// The measures that several metrics share.
var (
	totalHits   = field{"hits", "sum(hits)"}
	totalBytes  = field{"bytes", "sum(bytes)"}
	totalPV     = field{"pv", "sum(pv)"}
	visitCount  = field{"visits", "sum(visits)"}
	distinctUV  = field{"uv", "count(DISTINCT visitor) FILTER (WHERE pv > 0)"} // over the summary visitors
	countryCode = field{"code", "country"}
)

var (
	fromTraffic      = tableReference{summaryName: "traffic"}
	fromVisitors     = tableReference{summaryName: "visitors"}
	fromVisitEdges   = tableReference{summaryName: "visits", groupBy: "path"}
	fromVisitSources = tableReference{summaryName: "visits", groupBy: joinColumns(visitSourceColumns)}
)

func (m *model) defineMetrics() {
	m.totalsMetric = &metric{name: totalsName, template: "totals.sql"}
	m.outcomesMetric = &metric{name: "outcomes", template: "outcomes.sql", orderBy: outcomeOrder, columns: []string{"outcome", "hits", "remaining"}}
	// The list is capped, because a client can send any Host header.
	m.siteNamesMetric = &metric{
		name: "site_names", from: tableReference{summaryName: "site_hits"}, orderBy: "hits DESC, site LIMIT 1000",
		keys: newFields("site"), measures: []field{totalHits},
	}
	m.metrics = slices.Concat(newTimeMetrics(), newHealthMetrics(), newLocationMetrics(), newContentMetrics(), m.newDimensionRankings(), []*metric{m.outcomesMetric}, newClientMetrics())
}

func newTimeMetrics() []*metric {
	seriesColumns := []string{"time", "hits", "pv", "uv", "http_2xx", "http_3xx", "http_4xx", "http_5xx"}
	// The engines number weekdays differently. 2024-01-01 was a Monday.
	isoWeekday := field{"weekday", "(weekday(day) - weekday(DATE '2024-01-01') + 7) % 7 + 1"}
	return []*metric{
		{name: "days", template: "days.sql", orderBy: "date", columns: []string{"date", "hits", "pv", "uv", "bytes", "errors", "wau", "mau", "new"}},
		{name: "series", template: "series.sql", orderBy: "time", columns: seriesColumns},
		{name: "previous_series", template: "series.sql", orderBy: "time", columns: seriesColumns, coversPreviousPeriod: true},
		{
			name: "heatmap", from: fromTraffic, orderBy: "weekday, hour",
			keys: []field{isoWeekday, {name: "hour"}}, measures: []field{totalPV, totalHits},
		},
	}
}

func newHealthMetrics() []*metric {
	return []*metric{
		{
			name: "statuses", from: fromTraffic, orderBy: "hits DESC, status",
			keys: newFields("status"), measures: []field{totalHits},
		},
		{
			name: "server_errors", template: "failed_requests.sql", isRanking: true, orderBy: "hits DESC, path, status",
			keys: newFields("path", "status"), where: isServerError, columns: []string{"path", "status", "hits", "referrer"},
		},
		{
			name: "not_found", template: "failed_requests.sql", isRanking: true, orderBy: "hits DESC, path",
			keys: newFields("path"), where: "status = 404", columns: []string{"path", "hits", "referrer"},
		},
		newRanking("error_referrers", tableReference{summaryName: "failures"},
			aggregation{keys: newFields("referrer"), measures: []field{totalHits}, where: "referrer <> ''"}),
		{name: "latency", template: "latency.sql", orderBy: "time", columns: []string{"time", "p50", "p95", "p99"}},
		{
			name: "slow_paths", template: "slow_paths.sql", isRanking: true, orderBy: "total_ms DESC, path",
			columns: []string{"path", "hits", "p50", "p95", "p99", "total_ms"},
		},
	}
}

func newLocationMetrics() []*metric {
	hitsAndUV := []field{totalHits, distinctUV}
	return []*metric{
		{name: "countries", template: "countries.sql", orderBy: "hits DESC, code", columns: []string{"code", "hits", "uv"}},
		{
			name: "provinces", from: fromVisitors, orderBy: "hits DESC, region",
			keys: newFields("region"), measures: hitsAndUV, where: "country = 'CN' AND region <> ''",
		},
		newRanking("regions", fromVisitors, aggregation{keys: []field{{name: "region"}, countryCode}, measures: hitsAndUV, where: "region <> ''"}),
		newRanking("cities", fromVisitors, aggregation{keys: []field{{name: "city"}, countryCode}, measures: hitsAndUV, where: "city <> ''"}),
		newRanking("networks", fromVisitors,
			aggregation{keys: newFields("network"), measures: []field{totalHits, {"ips", "count(DISTINCT client)"}}, where: "network <> ''"}),
	}
}

func newContentMetrics() []*metric {
	visits := []field{visitCount}
	return []*metric{
		newRanking("pages", tableReference{summaryName: "pages"}, aggregation{keys: newFields("path"), measures: []field{totalPV}}),
		newRanking("entries", fromVisitEdges,
			aggregation{keys: newFields("path"), measures: []field{visitCount, {"bounces", "coalesce(sum(visits) FILTER (WHERE is_exit), 0)"}}, where: "is_entry"}),
		newRanking("exits", fromVisitEdges, aggregation{keys: newFields("path"), measures: visits, where: "is_exit"}),
		{
			name: "assets", from: tableReference{summaryName: "assets"}, isRanking: true, orderBy: "bytes DESC, path",
			keys: newFields("path"), measures: []field{totalHits, totalBytes},
		},
		newRanking("referrers", fromVisitSources,
			aggregation{keys: newFields("referrer_host"), measures: visits, where: "is_entry AND referrer_host <> '' AND referrer_kind <> 'internal'"}),
		newRanking("channels", fromVisitSources, aggregation{keys: newFields("referrer_kind"), measures: visits, where: "is_entry"}),
		newRanking("campaigns", fromVisitSources, aggregation{
			keys: newFields("utm_campaign", "utm_source", "utm_medium"), measures: visits,
			where: "is_entry AND (utm_campaign <> '' OR utm_source <> '' OR utm_medium <> '')",
		}),
	}
}

// newDimensionRankings returns the rankings that the schema declares: by UV for a rollup
// dimension, and by hits for any other.
func (m *model) newDimensionRankings() (rankings []*metric) {
	for _, column := range m.dimensions {
		if column.Ranking == "" {
			continue
		}
		from, measure := tableReference{summaryName: column.Ranking}, totalHits
		if slices.Contains(m.rollupDimensions, column.Name) {
			from, measure = tableReference{summaryName: m.visitorReturns.name, isFirstInRange: true}, field{"uv", "sum(n)"}
		}
		rankings = append(rankings, newRanking(column.Ranking, from, aggregation{keys: newFields(column.Name), measures: []field{measure}}))
	}
	return rankings
}

func newClientMetrics() []*metric {
	return []*metric{
		newRanking("bots", fromVisitors, aggregation{keys: newFields("bot"), measures: []field{totalHits}, where: "bot <> ''"}),
		newRanking("bot_categories", fromVisitors,
			aggregation{keys: newFields("bot_category"), measures: []field{totalHits, totalBytes}, where: "bot_category <> ''"}),
		newRanking("bot_reasons", fromVisitors,
			aggregation{keys: newFields("bot_reason", "bot"), measures: []field{totalHits, {"ips", "count(DISTINCT client)"}}, where: "bot_reason <> ''"}),
		{
			name: "clients", template: "clients.sql", isRanking: true, orderBy: "hits DESC, client",
			columns: []string{"client", "code", "bot", "hits", "refused", "bytes"},
		},
		newRanking("sites", fromTraffic, aggregation{keys: newFields("site"), measures: []field{totalHits, totalPV}}),
		{
			name: requestsName, template: "requests.sql",
			columns: []string{"time", "site", "client", "code", "method", "target", "status", "bytes", "request_ms", "referrer", "agent"},
		},
	}
}
