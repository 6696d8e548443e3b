package analytics

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"weir/etl/warehouse"
)

// catalog indexes the files of a snapshot by table and day.
type catalog struct {
	model         *model
	warehouse     *warehouse.Warehouse
	engine        Engine
	includeBots   bool
	generation    int
	tempDirectory string
	temporary     *temporaryClassification

	days        []warehouse.Day // the days that have hits, in ascending order
	hitFiles    map[warehouse.Day][]warehouse.File
	rejectFiles map[warehouse.Day][]warehouse.File
	rollupFiles map[rollupKey]warehouse.File
	// preAggregationFiles, by table, replace the hits if there are any.
	preAggregationFiles map[string][]warehouse.File

	dayCounts                      map[warehouse.Day]dayCounts
	totalHits, totalUnmigratedHits int64
	// definitionHash invalidates the rollups of another generation, PV rule or version of weir.
	definitionHash uint32
}

type rollupKey struct {
	table string
	day   warehouse.Day
}

// dayCounts detects a change to a day: its hits only grow in number until all are deleted,
// and its unmigrated hits only shrink. The cumulative counts include all earlier days.
type dayCounts struct {
	hits, cumulativeHits                     int64
	unmigratedHits, cumulativeUnmigratedHits int64
}

// loadCatalog returns the catalog of the latest snapshot.
func (s *QueryService) loadCatalog() (*catalog, error) {
	snapshot, err := s.config.Warehouse.Snapshot()
	if err != nil {
		return nil, err
	}
	return s.newCatalog(snapshot), nil
}

func (s *QueryService) newCatalog(snapshot *warehouse.Snapshot) *catalog {
	c := &catalog{
		model: s.model, warehouse: s.config.Warehouse, engine: s.config.Engine, includeBots: s.config.IncludeBots, generation: snapshot.Generation,
		hitFiles: map[warehouse.Day][]warehouse.File{}, rejectFiles: map[warehouse.Day][]warehouse.File{},
		rollupFiles: map[rollupKey]warehouse.File{}, preAggregationFiles: map[string][]warehouse.File{},
		tempDirectory: s.config.TempDirectory, temporary: new(temporaryClassification),
		dayCounts: map[warehouse.Day]dayCounts{},
	}
	for _, file := range snapshot.Files {
		switch {
		case file.IsDerived():
			c.rollupFiles[rollupKey{file.Table, file.Day}] = file
		case file.IsPreAggregation():
			c.preAggregationFiles[file.Table] = append(c.preAggregationFiles[file.Table], file)
		case file.Table == warehouse.Rejects:
			c.rejectFiles[file.Day] = append(c.rejectFiles[file.Day], file)
		default:
			c.hitFiles[file.Day] = append(c.hitFiles[file.Day], file)
			c.countHits(file.Day, file.Rows, c.needsMigration(file))
		}
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, snapshot.Generation, c.renderPVRule(), c.model.definitionHash)
	c.definitionHash = hash.Sum32()
	return c
}

func (c *catalog) needsMigration(file warehouse.File) bool {
	return file.Table == warehouse.Hits && file.SchemaFormat() < c.model.table.Format && c.model.table.NeedsMigration(file.SchemaFormat())
}

// countHits adds hitCount hits to day. It must be called in ascending order of days.
func (c *catalog) countHits(day warehouse.Day, hitCount int64, needsMigration bool) {
	counts, isKnown := c.dayCounts[day]
	if !isKnown {
		c.days = append(c.days, day)
	}
	counts.hits += hitCount
	c.totalHits += hitCount
	if needsMigration {
		counts.unmigratedHits += hitCount
		c.totalUnmigratedHits += hitCount
	}
	counts.cumulativeHits, counts.cumulativeUnmigratedHits = c.totalHits, c.totalUnmigratedHits
	c.dayCounts[day] = counts
}

func (c *catalog) isPreAggregated() bool { return len(c.preAggregationFiles) > 0 }

// countPreAggregatedHits finds the days of a warehouse of pre-aggregations, whose files span all days.
func (c *catalog) countPreAggregatedHits(ctx context.Context) error {
	files := c.preAggregationFiles[c.model.summaries[fromTraffic.summaryName].input.TableName()]
	if len(files) == 0 {
		return nil
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	days, err := conn.runQuery(ctx, newPlanner(conn).newStatement(func(st *statement) string {
		return "SELECT day - DATE '1970-01-01' AS day, sum(hits) AS hits FROM " + st.readFiles(files) + " GROUP BY 1 ORDER BY 1"
	}))
	if err != nil {
		return err
	}
	for row := range days.Rows {
		c.countHits(warehouse.Day(days.GetInt(row, "day")), days.GetInt(row, "hits"), false)
	}
	return nil
}

// parallelism returns how many statements may run at once.
func (c *catalog) parallelism() int {
	if c.readsCachedFiles() {
		return 1 // The cache may have capacity for the files of only one statement.
	}
	if !c.isPreAggregated() {
		return c.engine.Parallelism(c.totalHits)
	}
	var maxRows int64
	for _, files := range c.preAggregationFiles {
		maxRows = max(maxRows, warehouse.SumRows(files))
	}
	return c.engine.Parallelism(maxRows)
}

// renderPVRule returns the SQL condition under which a hit is a PV.
func (c *catalog) renderPVRule() string { return renderPredicates(getPVRule(c.includeBots)) }

// listDaysIn returns the days with hits that overlap p.
func (c *catalog) listDaysIn(p period) []warehouse.Day {
	if p.minuteCount() <= 0 {
		return nil
	}
	start, _ := slices.BinarySearch(c.days, p.firstDay())
	end, _ := slices.BinarySearch(c.days, p.lastDay()+1)
	return c.days[start:end]
}

// storedPeriod returns the period from the first to the last day with hits. There must be one.
func (c *catalog) storedPeriod() period { return newDayPeriod(c.days[0], c.days[len(c.days)-1]) }

// getRollupTable returns the warehouse table of rollup. Counting bots gives other rollups.
func (c *catalog) getRollupTable(rollup *summary) string {
	if c.includeBots {
		return rollup.name + "_with_bots"
	}
	return rollup.name
}

// computeFingerprint identifies the definition and the inputs of one day of rollup.
func (c *catalog) computeFingerprint(rollup *summary, day warehouse.Day) string {
	counts := c.dayCounts[day]
	if rollup.dependsOnEarlierDays {
		return fmt.Sprintf("%08x-%d-%d-since-%d", c.definitionHash, counts.cumulativeHits, counts.cumulativeUnmigratedHits, c.days[0])
	}
	return fmt.Sprintf("%08x-%d-%d", c.definitionHash, counts.hits, counts.unmigratedHits)
}

// getCurrentRollup returns the file of rollup for day, and whether that exists and is current.
func (c *catalog) getCurrentRollup(rollup *summary, day warehouse.Day) (warehouse.File, bool) {
	file, ok := c.rollupFiles[rollupKey{c.getRollupTable(rollup), day}]
	return file, ok && file.Fingerprint == c.computeFingerprint(rollup, day)
}

// commitJobOutput commits change. A conflict is not an error: another writer has done the work.
func (c *catalog) commitJobOutput(change warehouse.Change) error {
	change.Generation = c.generation
	if err := c.warehouse.CommitOrDiscard(change); !errors.Is(err, warehouse.ErrConflict) {
		return err
	}
	return nil
}
