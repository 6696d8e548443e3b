package analytics

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"weir/etl/warehouse"
	"weir/internal/timing"
)

// maxDaysPerCommit bounds the days whose history-dependent rollups are computed together.
const maxDaysPerCommit = 32

// RollUp stores the classification and the rollups that are missing or outdated, for each day
// that includesDay accepts. It returns the days for which it stored any rollup.
func (s *QueryService) RollUp(ctx context.Context, includesDay func(warehouse.Day) bool) (updatedDays []warehouse.Day, err error) {
	c, err := s.loadCatalog()
	if err != nil {
		return nil, err
	}
	days := slices.DeleteFunc(slices.Clone(c.days), func(day warehouse.Day) bool { return !includesDay(day) })
	// One day at a time bounds memory. The latest days go first, since they are queried most.
	for _, day := range slices.Backward(days) {
		isStored, dayErr := c.rollUpDay(ctx, day)
		if dayErr != nil {
			err = cmp.Or(err, dayErr) // The other days are still rolled up.
		} else if isStored {
			updatedDays = append(updatedDays, day)
		}
	}
	slices.Reverse(updatedDays)
	if err == nil && len(updatedDays) > 0 {
		c, err = s.loadCatalog()
	}
	if err != nil {
		return updatedDays, err
	}
	for chunk := range slices.Chunk(days, maxDaysPerCommit) {
		if _, err := c.storeRollups(ctx, chunk, true); err != nil {
			return updatedDays, err
		}
	}
	return updatedDays, nil
}

// rollUpDay stores the classification of day, and the rollups that depend on no other day.
func (c *catalog) rollUpDay(ctx context.Context, day warehouse.Day) (isStored bool, err error) {
	if err := c.storeClassification(ctx, day); err != nil {
		return false, err
	}
	return c.storeRollups(ctx, []warehouse.Day{day}, false)
}

// storeRollups commits, for days, the outdated rollups that have the given dependsOnEarlierDays.
func (c *catalog) storeRollups(ctx context.Context, days []warehouse.Day, dependsOnEarlierDays bool) (isStored bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.discardTemporaryFiles()
	output := new(jobOutput)
	go output.touchPeriodically(ctx, c.warehouse.Files)

	rollups := c.model.rollups
	err = runInParallel(ctx, c.parallelism(), len(rollups), func(ctx context.Context, i int) error {
		outdatedDays := slices.DeleteFunc(slices.Clone(days), func(day warehouse.Day) bool {
			_, isCurrent := c.getCurrentRollup(rollups[i], day)
			return isCurrent
		})
		if rollups[i].dependsOnEarlierDays != dependsOnEarlierDays || len(outdatedDays) == 0 {
			return nil
		}
		return c.exportRollup(ctx, rollups[i], outdatedDays, output)
	})
	files := output.listFiles()
	if err != nil || len(files) == 0 {
		c.warehouse.Files.Discard(files)
		return false, err
	}
	return true, c.commitJobOutput(warehouse.Change{Files: files})
}

// exportRollup writes a file of rollup for each of days, and adds it to output even if it is incomplete.
func (c *catalog) exportRollup(ctx context.Context, rollup *summary, days []warehouse.Day, output *jobOutput) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	p := newPlanner(conn)
	allDays := p.newStatement(func(st *statement) string {
		return "SELECT * FROM " + st.readSummary(rollup, scope{newDayPeriod(days[0], days[len(days)-1]), noFilter})
	})
	if err := p.createTempTables(ctx); err != nil {
		return err
	}
	var orderBy string
	if slices.Contains(rollup.filterableDimensions, "path") {
		orderBy = " ORDER BY path" // This halves the file size and the time to read it.
	}
	for _, day := range days {
		file, err := c.warehouse.Files.NewFile(c.getRollupTable(rollup), day)
		if err != nil {
			return err
		}
		file.Fingerprint = c.computeFingerprint(rollup, day)
		oneDay := *allDays
		oneDay.sql += " WHERE day = " + renderDate(day) + orderBy
		file.Rows, err = conn.exportFile(ctx, &oneDay, file)
		output.addFile(file)
		if err != nil {
			return err
		}
	}
	return nil
}

// jobOutput collects the uncommitted files of a job. It is safe for concurrent use.
type jobOutput struct {
	mutex sync.Mutex
	files []warehouse.File
}

func (o *jobOutput) addFile(file warehouse.File) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.files = append(o.files, file)
}

func (o *jobOutput) listFiles() []warehouse.File {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.Clone(o.files)
}

// touchPeriodically protects the files of a long job from garbage collection until ctx ends.
func (o *jobOutput) touchPeriodically(ctx context.Context, store *warehouse.FileStore) {
	for range timing.IterateTicks(ctx, warehouse.TouchInterval, warehouse.TouchInterval) {
		_ = store.Touch(o.listFiles()) // The commit reports a missing file.
	}
}
