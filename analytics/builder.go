package analytics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/etl/warehouse"
)

// reportBuilder computes one report.
type reportBuilder struct {
	catalog           *catalog
	query             Query
	current, previous period
	report            *Report
	planner           *planner // nil if there are no hits
}

// newReportBuilder fills the fields of the report that need no metric.
func newReportBuilder(ctx context.Context, c *catalog, snapshot *warehouse.Snapshot, q Query) (*reportBuilder, error) {
	zone, now, err := snapshot.ReadClock()
	if err != nil {
		return nil, err
	}
	if err := c.countPreAggregatedHits(ctx); err != nil {
		return nil, err
	}
	today := warehouse.TruncateToDay(now)
	b := &reportBuilder{catalog: c, query: q, report: &Report{
		Timezone: zone.String(), Today: today.String(), Version: snapshot.Version, IncludeBots: c.includeBots,
		Site: q.Site, Filters: append([]Filter{}, q.Filters...), Sites: []string{}, Lines: SummarizeLineCounts(snapshot.Lines),
	}}
	stored := newDayPeriod(today, today)
	if len(c.days) > 0 {
		stored = c.storedPeriod()
		b.report.Stored = stored.toSpan()
	}
	b.current, b.previous, err = q.resolvePeriods(stored, now)
	if err != nil {
		return nil, err
	}
	b.report.Range, b.report.PreviousRange = b.current.toSpan(), b.previous.toSpan()
	b.report.Grain, err = q.resolveGrain(b.current)
	return b, err
}

func (b *reportBuilder) isRequested(tableName string) bool {
	return slices.Contains(b.query.Tables, tableName) || len(b.query.Tables) == 0 && tableName != requestsName
}

func (b *reportBuilder) build(ctx context.Context) error {
	if len(b.catalog.days) == 0 {
		return b.addTables(ctx, noFilter)
	}
	conn, err := b.catalog.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	b.initializePlanner(conn)
	if err := b.addTables(ctx, b.catalog.model.newSelection(b.query.Site, b.query.Filters, b.planner.args)); err != nil {
		return err
	}
	return b.addSiteNames(ctx)
}

// addTables fills the totals and the tables, for the hits that match filters.
func (b *reportBuilder) addTables(ctx context.Context, filters *selection) error {
	m := b.catalog.model
	current, previous := scope{b.current, filters}, scope{b.previous, filters}
	var requests []metricRequest
	if b.isRequested(totalsName) {
		requests = []metricRequest{{m.totalsMetric, current}, {m.totalsMetric, previous}, {proxiesMetric, current}}
	}
	for _, metric := range m.metrics {
		if b.isRequested(metric.name) && metric.coversPreviousPeriod {
			requests = append(requests, metricRequest{metric, previous})
		} else if b.isRequested(metric.name) {
			requests = append(requests, metricRequest{metric, current})
		}
	}
	tables, err := b.computeTables(ctx, requests)
	if err != nil || !b.isRequested(totalsName) {
		b.report.Tables = tables
		return err
	}
	b.report.Totals, b.report.Tables = newTotals(tables[0]), tables[3:]
	if len(b.query.Filters) == 0 { // a filter may select just the hits of a proxy
		b.report.ProxyWarning = findProxyWarning(tables[2], b.report.Totals.Hits)
	}
	if previousTotals := newTotals(tables[1]); previousTotals.Hits > 0 {
		b.report.Previous = previousTotals
	}
	return b.addNoPVCauses(ctx, current)
}

func (b *reportBuilder) initializePlanner(conn *connection) {
	p := newPlanner(conn)
	p.grain = b.report.Grain
	p.limit, p.offset = cmp.Or(b.query.Limit, DefaultLimit), b.query.Offset
	p.args["search"] = strings.ToLower(strings.ToValidUTF8(b.query.Search, "\uFFFD"))
	p.firstReportedDay = b.current.firstDay()
	if b.isRequested(totalsName) || b.isRequested("previous_series") {
		p.firstReportedDay = min(p.firstReportedDay, b.previous.firstDay())
	}
	p.earliestDay = p.firstReportedDay
	if b.isRequested("days") {
		p.earliestDay = min(p.earliestDay, b.current.extendByMAUWindow().firstDay())
	}
	b.planner = p
}

func (b *reportBuilder) addSiteNames(ctx context.Context) error {
	metric := b.catalog.model.siteNamesMetric
	sites, err := b.computeTable(ctx, metric, scope{b.catalog.storedPeriod(), noFilter})
	if err != nil {
		// A corrupt file outside the range must not fail this report.
		b.planner.discardTempTables()
		sites, err = b.computeTable(ctx, metric, scope{b.current, noFilter})
	}
	if err != nil {
		return err
	}
	for row := range sites.Rows {
		b.report.Sites = append(b.report.Sites, sites.GetText(row, "site"))
	}
	return nil
}

// metricRequest is a metric and the hits that it covers.
type metricRequest struct {
	metric *metric
	scope  scope
}

// computeTables plans requests in order, and then runs them in parallel.
func (b *reportBuilder) computeTables(ctx context.Context, requests []metricRequest) ([]*Table, error) {
	tables := make([]*Table, len(requests))
	statements := make([]*statement, len(requests))
	for i, request := range requests {
		if len(b.catalog.listDaysIn(request.scope.period)) == 0 {
			tables[i] = &Table{Name: request.metric.name, Columns: request.metric.listOutputColumns()}
		} else {
			statements[i] = b.planner.planMetric(request.metric, request.scope)
		}
	}
	if b.planner == nil {
		return tables, nil
	}
	if err := b.planner.createTempTables(ctx); err != nil {
		return nil, err
	}
	return tables, runInParallel(ctx, b.catalog.parallelism(), len(requests), func(ctx context.Context, i int) error {
		if statements[i] == nil {
			return nil
		}
		table, err := b.planner.connection.runQuery(ctx, statements[i])
		if err != nil {
			return fmt.Errorf("%s: %w", requests[i].metric.name, err)
		}
		table.Name = requests[i].metric.name
		tables[i] = table
		return nil
	})
}

func (b *reportBuilder) computeTable(ctx context.Context, m *metric, s scope) (*Table, error) {
	tables, err := b.computeTables(ctx, []metricRequest{{m, s}})
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// addNoPVCauses fills Report.NoPV if lines were read but none is a PV.
func (b *reportBuilder) addNoPVCauses(ctx context.Context, current scope) error {
	r := b.report
	if r.Totals.PV > 0 || r.Totals.Hits == 0 && r.Lines.Counted > 0 {
		return nil
	}
	for _, exclusion := range r.Lines.Exclusions {
		r.NoPV = append(r.NoPV, Cause{Reason: "excluded by " + exclusion.Reason, Lines: exclusion.Lines})
	}
	table, err := b.computeTable(ctx, b.catalog.model.outcomesMetric, current)
	if err != nil {
		return err
	}
	r.NoPV = append(r.NoPV, listNoPVCauses(table)...)
	return nil
}

// SummarizeLineCounts converts counts to their form in a report.
func SummarizeLineCounts(counts warehouse.LineCounts) Lines {
	return Lines{
		Read: counts.Total(), Counted: counts.Counted, Excluded: counts.Excluded.Total(), Rejected: counts.Rejected.Total(),
		Exclusions: listCauses(counts.Excluded), Rejections: listCauses(counts.Rejected),
	}
}

// listCauses returns the entries of counts, most lines first.
func listCauses(counts warehouse.ReasonCounts) []Cause {
	causes := []Cause{}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		cause := Cause{Reason: reason, Lines: counts[reason].Lines}
		for _, location := range counts[reason].FirstLocations {
			cause.FirstLocations = append(cause.FirstLocations, location.String())
		}
		causes = append(causes, cause)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Lines, a.Lines) })
	return causes
}
