package analytics

import (
	"context"
	"fmt"

	"weir/etl/warehouse"
)

// scope is the set of hits that a statement covers. Its period includes a day with hits.
type scope struct {
	period
	*selection
}

// planner builds the statements of one session. It computes each summary of each day at
// most once, in a temporary table.
type planner struct {
	*catalog
	connection    *connection
	args          map[string]string
	grain         Grain
	limit, offset int
	// earliestDay is the first day of any scope of the plan.
	earliestDay warehouse.Day
	// For the days before firstReportedDay, only the visitors with a PV matter.
	firstReportedDay warehouse.Day

	tempTablesBySQL   map[string]*tempTable
	tempTablesByDay   map[summaryDay]*tempTable // each has that whole day of the summary
	tempTableCount    int
	pendingTempTables []*tempTable // each after those that it reads
	err               error        // an invalid definition of a metric or a summary, or a failed classification
}

// statement is one SQL statement and its dependencies. Each of its read methods returns a
// table expression, and records what that expression reads.
type statement struct {
	*planner
	sql                 string
	tempTables          []*tempTable
	files               []warehouse.File
	skipsClassification bool // as in summary
}

type tempTable struct {
	name    string
	query   *statement
	created chan struct{} // closed when the table exists
}

type summaryDay struct {
	summary   *summary
	selection *selection
	day       warehouse.Day
}

func newPlanner(conn *connection) *planner {
	p := &planner{
		catalog: conn.catalog, connection: conn, args: map[string]string{},
		tempTablesBySQL: map[string]*tempTable{}, tempTablesByDay: map[summaryDay]*tempTable{},
	}
	if len(p.days) > 0 {
		p.earliestDay, p.firstReportedDay = p.days[0], p.days[0]
	}
	return p
}

// newStatement returns the statement whose SQL render returns.
func (p *planner) newStatement(render func(*statement) string) *statement {
	st := &statement{planner: p}
	st.sql = render(st)
	return st
}

// planMetric returns the statement of m over s, which can run after createTempTables.
func (p *planner) planMetric(m *metric, s scope) *statement {
	return p.newStatement(func(st *statement) string {
		context := metricContext{m.aggregation, st, s}
		var sql string
		if m.template != "" {
			sql = st.executeTemplate(m.template, context)
		} else {
			sql = m.renderSQL(st.readTable(m.from, s))
		}
		switch {
		case m.isRanking:
			return fmt.Sprintf("SELECT * FROM (%s) WHERE %s ORDER BY %s %s", sql, renderSearchCondition(m.listOutputColumns()[0]), m.orderBy, context.LimitToPage())
		case m.orderBy != "":
			return sql + " ORDER BY " + m.orderBy
		}
		return sql
	})
}

// getSummary returns the named summary. For an unknown name it records an error, and
// returns another summary so that planning can finish.
func (p *planner) getSummary(name string) *summary {
	s, ok := p.model.summaries[name]
	if !ok {
		p.err = fmt.Errorf("no summary is named %q", name)
		return p.model.visitors
	}
	return s
}

// planTempTable returns a temporary table with the rows of the query that render returns.
// Equal queries share one table.
func (p *planner) planTempTable(render func(*statement) string) *tempTable {
	query := p.newStatement(render)
	table, ok := p.tempTablesBySQL[query.sql]
	if !ok {
		p.tempTableCount++
		table = &tempTable{fmt.Sprintf("temp%03d", p.tempTableCount), query, make(chan struct{})}
		p.tempTablesBySQL[query.sql] = table
		p.pendingTempTables = append(p.pendingTempTables, table)
	}
	return table
}

func (st *statement) readTempTable(table *tempTable) string {
	st.tempTables = append(st.tempTables, table)
	return table.name
}

// createTempTables creates the tables that the statements planned so far read.
func (p *planner) createTempTables(ctx context.Context) error {
	if p.err != nil {
		return p.err
	}
	tables := p.pendingTempTables
	p.pendingTempTables = nil
	return runInParallel(ctx, p.parallelism(), len(tables), func(ctx context.Context, i int) error {
		for _, dependency := range tables[i].query.tempTables {
			select {
			case <-dependency.created:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := p.connection.createTempTable(ctx, tables[i].name, tables[i].query); err != nil {
			return err
		}
		close(tables[i].created)
		return nil
	})
}

// discardTempTables makes later statements use new tables. After an error some may not exist.
func (p *planner) discardTempTables() {
	clear(p.tempTablesBySQL)
	clear(p.tempTablesByDay)
}
