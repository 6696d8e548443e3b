package analytics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"weir/etl/warehouse"
)

const (
	// A file with targetFileRows or more is not compacted.
	targetFileRows = 1 << 20
	// minOpenDayFiles is how many small files a day that still receives lines must have to be compacted.
	minOpenDayFiles  = 12
	maxFilesPerMerge = 500
)

// Compact merges the small files of hits and rejects, of which each commit adds one. Days
// from today on still receive lines, so only files of similar size are merged there, which
// rewrites each hit only a few times. removedFileCount is the net decrease in files.
func (s *QueryService) Compact(ctx context.Context, today warehouse.Day) (removedFileCount int, err error) {
	c, err := s.loadCatalog()
	if err != nil {
		return 0, err
	}
	for _, dayFiles := range slices.Concat(slices.Collect(maps.Values(c.hitFiles)), slices.Collect(maps.Values(c.rejectFiles))) {
		// Rejects are partitioned by the UTC day, which may be the day before.
		isOpenDay := dayFiles[0].Day >= today || dayFiles[0].Table == warehouse.Rejects && dayFiles[0].Day == today-1
		// Merging an unmigrated file would store the default of a column that is yet to be derived.
		candidates := slices.DeleteFunc(c.warehouse.Files.FilterAvailable(dayFiles), c.needsMigration)
		for files := range slices.Chunk(selectFilesToMerge(candidates, isOpenDay), maxFilesPerMerge) {
			if mergeErr := c.mergeFiles(ctx, files); mergeErr != nil {
				err = cmp.Or(err, mergeErr) // The other days are still compacted.
			} else {
				removedFileCount += len(files) - 1
			}
		}
	}
	return removedFileCount, err
}

func selectFilesToMerge(files []warehouse.File, isOpenDay bool) []warehouse.File {
	smallFiles := slices.DeleteFunc(slices.Clone(files), func(f warehouse.File) bool { return f.Rows >= targetFileRows })
	minFileCount := 2
	if isOpenDay {
		minFileCount = minOpenDayFiles
		slices.SortStableFunc(smallFiles, func(a, b warehouse.File) int { return cmp.Compare(b.Rows, a.Rows) })
		for len(smallFiles) > 0 && 2*smallFiles[0].Rows > warehouse.SumRows(smallFiles) {
			smallFiles = smallFiles[1:]
		}
	}
	if len(smallFiles) < minFileCount {
		return nil
	}
	return smallFiles
}

// mergeFiles replaces sources, which have the same table and day, with one file.
func (c *catalog) mergeFiles(ctx context.Context, sources []warehouse.File) error {
	merged, err := c.warehouse.Files.NewFile(sources[0].Table, sources[0].Day)
	if err != nil {
		return err
	}
	merged.Rows, err = c.concatenateFiles(ctx, sources, merged)
	if err == nil && merged.Rows != warehouse.SumRows(sources) {
		err = fmt.Errorf("the files of %s have %d rows, but the commit log lists %d", merged.Day, merged.Rows, warehouse.SumRows(sources))
	}
	change := warehouse.Change{Files: []warehouse.File{merged}}
	if err != nil {
		c.warehouse.Files.Discard(change.Files)
		return err
	}
	for _, source := range sources {
		change.RemovedPaths = append(change.RemovedPaths, source.Path)
	}
	return c.commitJobOutput(change)
}

func (c *catalog) concatenateFiles(ctx context.Context, sources []warehouse.File, merged warehouse.File) (rowCount int64, err error) {
	if merged.Table == warehouse.Rejects {
		return c.warehouse.Files.MergeRejects(ctx, sources, merged)
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.close()
	query := newPlanner(conn).newStatement(func(st *statement) string { return "SELECT * FROM " + st.readHitFiles(sources) })
	return conn.exportFile(ctx, query, merged)
}
