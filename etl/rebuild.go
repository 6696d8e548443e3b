package etl

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

// rebuildUnit identifies files that are rebuilt together: one large file, or all small
// files of a day. A unit is redone if compaction replaces any of its files meanwhile, so
// the files that are compacted often are separated from those that take long to rebuild.
type rebuildUnit struct {
	day           warehouse.Day
	largeFilePath string
}

const minLargeFileRows = 20_000

func getRebuildUnit(file warehouse.File) rebuildUnit {
	if file.Rows >= minLargeFileRows {
		return rebuildUnit{file.Day, file.Path}
	}
	return rebuildUnit{day: file.Day}
}

// rebuildOutput is the uncommitted result of a rebuildUnit.
type rebuildOutput struct {
	sourcePaths []string
	files       []warehouse.File
	lineCounts  warehouse.LineCounts
}

// rebuilder is the state of one Rebuild call.
type rebuilder struct {
	*Loader
	outputs        map[rebuildUnit]*rebuildOutput
	reportProgress func(doneHits, totalHits int64)
}

// Rebuild derives every stored hit again under config, and replaces all of them in one
// commit. If config.Zone is nil, the hits stay in their days. Other writers may continue
// meanwhile. It calls reportProgress after each file.
func Rebuild(ctx context.Context, config Config, reportProgress func(doneHits, totalHits int64)) (warehouse.LineCounts, error) {
	w, zone := config.Warehouse, config.Zone
	config.Zone = nil
	loader, err := NewLoader(config)
	if err != nil {
		return warehouse.LineCounts{}, err
	}
	r := &rebuilder{loader, map[rebuildUnit]*rebuildOutput{}, reportProgress}
	for {
		base, err := w.Snapshot()
		if err != nil || base.Zone == nil {
			return warehouse.LineCounts{}, err
		}
		zone = cmp.Or(zone, base.Zone)
		if err := r.rebuildPendingFiles(ctx, base, zone); err != nil {
			w.Files.Discard(r.listOutputFiles())
			return warehouse.LineCounts{}, err
		}
		change := warehouse.Change{
			IsRebuild: true, Generation: base.Generation + 1, Zone: zone,
			Files: r.listOutputFiles(), Metadata: config.Rules.buildMetadata(base),
		}
		for _, output := range r.outputs {
			change.RemovedPaths = append(change.RemovedPaths, output.sourcePaths...)
			change.Lines.Add(output.lineCounts)
		}
		lineCounts := change.Lines
		change.Lines.Counted = -lineCounts.Excluded.Total() // All of the hits are already counted.
		if err := w.Commit(change); !errors.Is(err, warehouse.ErrConflict) {
			return lineCounts, err
		}
	}
}

func (r *rebuilder) listOutputFiles() (files []warehouse.File) {
	for _, output := range r.outputs {
		files = append(files, output.files...)
	}
	return files
}

// discardStaleOutputs drops each output that has a source which is no longer in base.
func (r *rebuilder) discardStaleOutputs(base *warehouse.Snapshot) {
	committedPaths := base.CollectFilePaths()
	for unit, output := range r.outputs {
		if slices.ContainsFunc(output.sourcePaths, func(path string) bool { return !committedPaths[path] }) {
			r.config.Warehouse.Files.Discard(output.files)
			delete(r.outputs, unit)
		}
	}
}

// rebuildPendingFiles rebuilds, into zone, those files of base that have no output yet.
func (r *rebuilder) rebuildPendingFiles(ctx context.Context, base *warehouse.Snapshot, zone *warehouse.Zone) error {
	storedLocation, err := base.Zone.Location()
	if err != nil {
		return err
	}
	if r.settings.location == nil {
		if err := r.setZone(zone); err != nil {
			return err
		}
	}
	r.discardStaleOutputs(base)
	filesByUnit := map[rebuildUnit][]warehouse.File{}
	var doneHits, totalHits int64
	for _, file := range base.ListTableFiles(warehouse.Hits) {
		filesByUnit[getRebuildUnit(file)] = append(filesByUnit[getRebuildUnit(file)], file)
		totalHits += file.Rows
	}

	// The units that change most often come last: the latest day, and its small files.
	units := slices.SortedFunc(maps.Keys(filesByUnit), func(a, b rebuildUnit) int {
		return cmp.Or(cmp.Compare(a.day, b.day), strings.Compare(b.largeFilePath, a.largeFilePath))
	})
	w := r.config.Warehouse
	inputColumns := w.Schema.Filter(isRebuildInput)
	for _, unit := range units {
		output := cmp.Or(r.outputs[unit], new(rebuildOutput))
		r.outputs[unit] = output
		tx := newTransaction(w, base, r.transformers)
		for _, file := range filesByUnit[unit] {
			doneHits += file.Rows
			if err != nil || slices.Contains(output.sourcePaths, file.Path) {
				continue
			}
			output.sourcePaths = append(output.sourcePaths, file.Path)
			err = tx.submitStoredHits(ctx, file, inputColumns, func(t *transformer, reader *storedRunReader) error {
				return t.rebuildBlock(reader, storedLocation)
			})
			r.reportProgress(doneHits, totalHits)
		}
		files, finishErr := tx.finishFiles()
		output.files = append(output.files, files...)
		output.lineCounts.Add(tx.result.LineCounts)
		if err := errors.Join(err, finishErr); err != nil {
			return err
		}
		if err := w.Files.Upload(files); err != nil {
			return err
		}
		r.touchFilesIfDue(r.listOutputFiles)
	}
	return nil
}

// submitStoredHits submits a job for each block of a file of hits. The job calls process
// with a reader of columns.
func (tx *transaction) submitStoredHits(ctx context.Context, file warehouse.File, columns []schema.Column, process func(*transformer, *storedRunReader) error) error {
	submitBlock := func(block *parquetwriter.Block) error {
		return tx.submitJob(ctx, 1, func(t *transformer) error {
			defer block.Release()
			reader, err := newStoredRunReader(block, columns, file.SchemaFormat())
			if err != nil {
				return err
			}
			return process(t, reader)
		})
	}
	files := tx.warehouse.Files
	return files.ReadParquet(ctx, file, func(content *parquet.File) error {
		return parquetwriter.ReadBlocks(content, files.LocalPath(file), listStoredNames(columns, file.SchemaFormat()), submitBlock)
	})
}

// rebuildBlock derives the hits of reader again, and buffers them.
func (t *transformer) rebuildBlock(reader *storedRunReader, storedLocation *time.Location) error {
	batch := t.newStoredHitContext()
	for remainingHits := reader.block.RowCount; remainingHits > 0; remainingHits -= hitsPerRun {
		if err := t.rederiveRun(reader, min(remainingHits, hitsPerRun), storedLocation, &batch); err != nil {
			return err
		}
		isReset, err := t.flushIfFull()
		if err != nil {
			return err
		}
		if isReset {
			batch = t.newStoredHitContext()
		}
	}
	return nil
}
