package analytics

import (
	"cmp"
	"slices"
	"time"

	"weir/etl/warehouse"
)

// maxHitsPerStatement is approximately how many hits one statement summarizes. Fewer would
// leave cores idle between statements, and more would use memory and save no time.
const maxHitsPerStatement = 3_000_000

// readTable returns the table expression of the rows of reference in s.
func (st *statement) readTable(reference tableReference, s scope) string {
	sum := st.getSummary(reference.summaryName)
	switch {
	case sum == st.model.visits:
		return st.readTempTable(st.planTempTable(func(inner *statement) string {
			keys := reference.groupBy + ", is_entry, is_exit"
			return "SELECT " + keys + ", count(*) AS visits, CAST(sum(length_millis) AS BIGINT) AS length_millis FROM " + inner.readMatchingVisits(s) + " GROUP BY " + keys
		}))
	case reference.isFirstInRange:
		return "(SELECT * FROM " + st.readSummary(sum, s) + " WHERE " + s.renderFirstInRange() + ")"
	}
	return st.readSummary(sum, s)
}

// readSummary returns the table expression of sum over the hits in s. It combines
// rollups, temporary tables that are already planned, and new ones for the other days.
func (st *statement) readSummary(sum *summary, s scope) string {
	selectFrom := "SELECT " + joinColumns(sum.columns) + " FROM "
	if st.isPreAggregated() && sum.input != nil && sum.input.Sums != nil {
		return "(" + selectFrom + st.readHits(sum.input, nil, s) + ")"
	}
	if st.isPreAggregated() && sum.input != nil && len(sum.measures) == 0 { // A selection is cheaper to repeat than to store.
		return "(" + sum.renderSQL(st.readHits(sum.input, nil, s)) + ")"
	}
	// A history of earlier days would include the hits of the first day that precede the start.
	if sum.dependsOnEarlierDays && s.start != s.firstDay().Time() {
		return st.readTempTable(st.planSummary(sum, nil, s, s.start))
	}

	rollupFiles := map[*summary][]warehouse.File{}
	var wholeDayTables []*tempTable
	var queries []string
	var wholeDays, missingDays []warehouse.Day
	for _, day := range st.listDaysIn(s.period) {
		if overlap := s.intersect(newDayPeriod(day, day)); !overlap.isWholeDays() {
			table := st.planSummary(sum, []warehouse.Day{day}, scope{overlap, s.selection}, st.earliestDay.Time())
			queries = append(queries, selectFrom+st.readTempTable(table))
			continue
		}
		wholeDays = append(wholeDays, day)
		if rollup, file := st.findRollup(sum, day, s.selection); rollup != nil {
			rollupFiles[rollup] = append(rollupFiles[rollup], file)
		} else if table, ok := st.tempTablesByDay[summaryDay{sum, s.selection, day}]; ok {
			wholeDayTables = append(wholeDayTables, table)
		} else {
			missingDays = append(missingDays, day)
		}
	}
	for _, days := range st.partitionDays(sum, missingDays) {
		table := st.planSummary(sum, days, scope{newDayPeriod(days[0], days[len(days)-1]), s.selection}, st.earliestDay.Time())
		if !sum.hasDayColumn() {
			queries = append(queries, selectFrom+st.readTempTable(table))
			continue
		}
		for _, day := range days {
			st.tempTablesByDay[summaryDay{sum, s.selection, day}] = table
		}
		wholeDayTables = append(wholeDayTables, table)
	}
	slices.SortFunc(wholeDayTables, func(a, b *tempTable) int { return cmp.Compare(a.name, b.name) })
	for _, table := range slices.Compact(wholeDayTables) {
		condition := newDayPeriod(wholeDays[0], wholeDays[len(wholeDays)-1]).renderCondition()
		queries = append(queries, selectFrom+st.readTempTable(table)+" WHERE "+condition)
	}
	for _, rollup := range st.model.rollups {
		if files := rollupFiles[rollup]; len(files) > 0 {
			queries = append(queries, selectFrom+st.readFiles(files)+" WHERE "+s.condition)
		}
	}
	return renderUnion(queries)
}

// findRollup returns the narrowest form of sum that has a current file for day and
// supports the filters of s. It returns nil if there is none.
func (p *planner) findRollup(sum *summary, day warehouse.Day, s *selection) (*summary, warehouse.File) {
	for _, rollup := range p.model.rollups {
		if (rollup == sum || rollup.base == sum) && s.isSupportedBy(rollup) {
			if file, ok := p.getCurrentRollup(rollup, day); ok {
				return rollup, file
			}
		}
	}
	return nil, warehouse.File{}
}

// partitionDays splits days into groups that one statement computes. A summary that
// depends on earlier days is computed by period, so its groups are consecutive days. For
// any other, a group has few enough hits for its work to fit in memory.
func (p *planner) partitionDays(sum *summary, days []warehouse.Day) (groups [][]warehouse.Day) {
	var groupHits int64
	for i, day := range days {
		startsGroup := i == 0
		if !startsGroup && sum.dependsOnEarlierDays {
			startsGroup = len(p.listDaysIn(newDayPeriod(days[i-1], day))) > 2
		} else if !startsGroup {
			startsGroup = groupHits > maxHitsPerStatement
		}
		if startsGroup {
			groups, groupHits = append(groups, nil), 0
		}
		groupHits += p.dayCounts[day].hits
		groups[len(groups)-1] = append(groups[len(groups)-1], day)
	}
	return groups
}

// planSummary returns a temporary table of sum over the hits in s, which are on days. If
// sum depends on earlier days, it considers those from historyStart.
func (p *planner) planSummary(sum *summary, days []warehouse.Day, s scope, historyStart time.Time) *tempTable {
	return p.planTempTable(func(st *statement) string {
		st.skipsClassification = sum.skipsClassification
		if sum.template != "" {
			return st.executeTemplate(sum.template, summaryContext{sum, st, s, historyStart})
		}
		widened := sum.aggregation
		widened.keys = slices.Concat(sum.keys, newFields(sum.extraKeys...))
		return widened.renderSQL(st.readHits(sum.input, days, s))
	})
}

// readVisitorHistory returns the visitors in s, for a summary that depends on earlier days.
// If the filters need the hits, it reads few of their columns on days that are not reported.
func (st *statement) readVisitorHistory(s scope) string {
	visitors, pageViewers := st.model.visitors, st.model.pageViewers
	unreported := s.intersect(period{s.start, st.firstReportedDay.Time()})
	reported := s.intersect(period{st.firstReportedDay.Time(), s.end})
	if s.isSupportedBy(visitors) || len(st.listDaysIn(unreported)) == 0 {
		return st.readSummary(visitors, s)
	}
	queries := []string{"SELECT * FROM " + st.readSummary(pageViewers, scope{unreported, s.selection})}
	if len(st.listDaysIn(reported)) > 0 {
		queries = append(queries, "SELECT "+joinColumns(pageViewers.columns)+" FROM "+st.readSummary(visitors, scope{reported, s.selection}))
	}
	return renderUnion(queries)
}

// readMatchingVisits returns the edges of the visits that have a PV in s. They are cut from all PVs
// of their site and day, regardless of the filters.
func (st *statement) readMatchingVisits(s scope) string {
	m := st.model
	if s.isSupportedBy(m.groupByRollupDimensions(m.visits)) && s.isWholeDays() {
		return st.readSummary(m.visits, s)
	}
	// A filter on the visitor matches all of a visitor's PVs or none.
	matchesWholeVisitors := s.isSupportedBy(m.visitors) && s.isWholeDays()
	// The matches are materialized, so that the engine knows their cardinality when it plans the join.
	matches := st.planTempTable(func(inner *statement) string {
		if matchesWholeVisitors {
			return "SELECT day, site, visitor FROM " + inner.readSummary(m.visitors, s) + " WHERE pv > 0"
		}
		return "SELECT day, site, visitor, millis FROM " + inner.readPageViews(s)
	})
	joinCondition := "m.visitor = v.visitor AND m.day = v.day AND m.site = v.site"
	if !matchesWholeVisitors {
		joinCondition += " AND m.millis BETWEEN v.first_millis AND v.first_millis + v.length_millis"
	}
	wholeDays := scope{newDayPeriod(s.firstDay(), s.lastDay()), cmp.Or(s.siteSelection, s.selection)}
	return st.readTempTable(st.planTempTable(func(inner *statement) string {
		return "SELECT v.* FROM " + inner.readSummary(m.visits, wholeDays) + " v SEMI JOIN " + inner.readTempTable(matches) + " m ON " + joinCondition
	}))
}
