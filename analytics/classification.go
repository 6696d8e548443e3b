package analytics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"weir/etl/classify"
	"weir/etl/warehouse"
)

// maxHitsPerClassification bounds the hits of several days that are classified together.
const maxHitsPerClassification = 3_000_000

// temporaryClassification holds the classified hits of days for which the warehouse has none
// that are current, such as today. It is safe for concurrent use.
type temporaryClassification struct {
	mutex      sync.Mutex
	filesByDay map[warehouse.Day][]warehouse.File
	copies     jobOutput
	// stopTouching is nil until there are copies in the warehouse's directory.
	stopTouching context.CancelFunc
}

// computeClassificationFingerprint identifies the rules and the hits of day.
func (c *catalog) computeClassificationFingerprint(day warehouse.Day) string {
	return fmt.Sprintf("rules%d-%d-%d", classify.Version, c.dayCounts[day].hits, c.dayCounts[day].unmigratedHits)
}

func (c *catalog) isClassified(day warehouse.Day) bool {
	fingerprint := c.computeClassificationFingerprint(day)
	return !slices.ContainsFunc(c.hitFiles[day], func(file warehouse.File) bool { return file.Fingerprint != fingerprint })
}

// readClassifiedHits returns the table expression of the hits of days. It records an error in the planner.
func (st *statement) readClassifiedHits(days []warehouse.Day) string {
	if st.err != nil {
		return ""
	}
	if st.skipsClassification {
		var files []warehouse.File
		for _, day := range days {
			files = append(files, st.hitFiles[day]...)
		}
		return st.readHitFiles(files)
	}
	files, err := st.connection.classifyDays(days)
	if err != nil {
		st.err = err
		return ""
	}
	return st.readHitFiles(files)
}

// listClassifiedFiles returns the files of hits of days. It classifies those days that need
// it into temporary files.
func (c *catalog) listClassifiedFiles(ctx context.Context, days []warehouse.Day) (files []warehouse.File, err error) {
	temporary := c.temporary
	temporary.mutex.Lock()
	defer temporary.mutex.Unlock()
	var sources []warehouse.File
	for i, day := range days {
		if temporary.filesByDay[day] == nil && !c.isClassified(day) {
			sources = append(sources, c.hitFiles[day]...)
		}
		if len(sources) > 0 && (i == len(days)-1 || warehouse.SumRows(sources) >= maxHitsPerClassification) {
			if err := c.classifyTemporarily(ctx, sources); err != nil {
				return nil, err
			}
			sources = nil
		}
	}
	for _, day := range days {
		if classified := temporary.filesByDay[day]; classified != nil {
			files = append(files, classified...)
		} else {
			files = append(files, c.hitFiles[day]...)
		}
	}
	return files, nil
}

// classifyTemporarily adds the days of sources to c.temporary, whose mutex must be held. An
// engine on other machines reads the copies from the warehouse's directory, where they are
// never committed.
func (c *catalog) classifyTemporarily(ctx context.Context, sources []warehouse.File) error {
	temporary, store := c.temporary, c.warehouse.Files
	newFile := func(day warehouse.Day) (warehouse.File, error) { return store.NewTempFile(c.tempDirectory, day), nil }
	if c.engine.ReadsURLs() {
		newFile = c.newHitFile
		if temporary.stopTouching == nil {
			var touchContext context.Context
			touchContext, temporary.stopTouching = context.WithCancel(context.WithoutCancel(ctx))
			go temporary.copies.touchPeriodically(touchContext, store)
		}
	}
	outputs, err := classify.ProcessFiles(ctx, classify.FilesConfig{Warehouse: c.warehouse, Sources: sources, TempDirectory: c.tempDirectory, NewFile: newFile})
	if err != nil {
		return err
	}
	copies := classify.ListCopies(outputs)
	for _, file := range copies {
		temporary.copies.addFile(file)
	}
	if err := store.Upload(copies); err != nil {
		return err
	}
	if temporary.filesByDay == nil {
		temporary.filesByDay = map[warehouse.Day][]warehouse.File{}
	}
	for _, output := range outputs {
		temporary.filesByDay[output.Day] = append(temporary.filesByDay[output.Day], output.File)
	}
	return nil
}

func (c *catalog) newHitFile(day warehouse.Day) (warehouse.File, error) {
	return c.warehouse.Files.NewFile(warehouse.Hits, day)
}

// discardTemporaryFiles deletes what listClassifiedFiles has written. No statement may be running.
func (c *catalog) discardTemporaryFiles() {
	if c.temporary.stopTouching != nil {
		c.temporary.stopTouching()
	}
	c.warehouse.Files.Discard(c.temporary.copies.listFiles())
	c.temporary = new(temporaryClassification)
}

// storeClassification replaces those files of hits of day whose classified columns are
// outdated. It leaves a day that awaits a migration alone.
func (c *catalog) storeClassification(ctx context.Context, day warehouse.Day) error {
	sources := c.hitFiles[day]
	if c.isClassified(day) || slices.ContainsFunc(sources, c.needsMigration) {
		return nil
	}
	outputs, err := classify.ProcessFiles(ctx, classify.FilesConfig{Warehouse: c.warehouse, Sources: sources, TempDirectory: c.tempDirectory, NewFile: c.newHitFile})
	if err != nil {
		return err
	}
	change := warehouse.Change{Generation: c.generation, Fingerprints: map[string]string{}}
	classified := make([]warehouse.File, len(outputs))
	for i, output := range outputs {
		output.Fingerprint = c.computeClassificationFingerprint(day)
		classified[i] = output.File
		if output.IsCopy {
			change.Files, change.RemovedPaths = append(change.Files, output.File), append(change.RemovedPaths, sources[i].Path)
		} else {
			change.Fingerprints[output.Path] = output.Fingerprint
		}
	}
	switch err := c.warehouse.CommitOrDiscard(change); {
	case errors.Is(err, warehouse.ErrConflict): // Another writer has replaced a source.
	case err != nil:
		return err
	default:
		c.hitFiles[day] = classified
	}
	return nil
}
