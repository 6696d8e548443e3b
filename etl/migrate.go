package etl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/etl/classify"
	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

// Migrate rewrites the files of hits that lack a derived column of the current schema, or have
// an earlier definition of one. It derives those columns under config, copies all others
// unchanged, and excludes no hit. It returns the number of hits that it rewrote.
//
// It migrates the latest day first, and returns after the day in which timeBudget runs out;
// 0 means no limit. A day that fails does not stop the others.
//
// Each day is one commit, and a file's format is the only record of progress. A migration
// that is interrupted at any point therefore resumes with the remaining days, and other
// processes may read and write meanwhile.
func Migrate(ctx context.Context, config Config, timeBudget time.Duration) (migratedHits int64, err error) {
	start := time.Now()
	config.Rules, config.Zone = config.Rules.removeExclusions(), nil
	loader, err := NewLoader(config)
	if err != nil {
		return 0, err
	}
	failedDays := map[warehouse.Day]bool{}
	for ctx.Err() == nil {
		base, snapshotErr := config.Warehouse.Snapshot()
		if snapshotErr != nil {
			return migratedHits, snapshotErr
		}
		sources := findNextFilesToMigrate(base, config.Warehouse.Schema, failedDays)
		if len(sources) == 0 {
			return migratedHits, err
		}
		switch dayErr := loader.migrateDay(ctx, base, sources); {
		case dayErr == nil:
			migratedHits += warehouse.SumRows(sources)
			if timeBudget > 0 && time.Since(start) >= timeBudget {
				return migratedHits, err
			}
		case !errors.Is(dayErr, warehouse.ErrConflict):
			failedDays[sources[0].Day] = true
			err = cmp.Or(err, fmt.Errorf("migrating the hits of %s to format %d: %w", sources[0].Day, config.Warehouse.Schema.Format, dayErr))
		}
	}
	return migratedHits, ctx.Err()
}

// ListOutdatedFiles returns the files of hits in snapshot that need a migration to table.
func ListOutdatedFiles(snapshot *warehouse.Snapshot, table *schema.Table) (outdated []warehouse.File) {
	for _, file := range snapshot.Files {
		if file.Table == warehouse.Hits && file.SchemaFormat() < table.Format && table.NeedsMigration(file.SchemaFormat()) {
			outdated = append(outdated, file)
		}
	}
	return outdated
}

// findNextFilesToMigrate returns the outdated files of the latest day that has any, except for skippedDays.
func findNextFilesToMigrate(snapshot *warehouse.Snapshot, table *schema.Table, skippedDays map[warehouse.Day]bool) []warehouse.File {
	outdated := slices.DeleteFunc(ListOutdatedFiles(snapshot, table), func(f warehouse.File) bool { return skippedDays[f.Day] })
	if len(outdated) == 0 {
		return nil
	}
	latestDay := outdated[len(outdated)-1].Day
	return slices.DeleteFunc(outdated, func(f warehouse.File) bool { return f.Day != latestDay })
}

// migrateDay replaces sources, which are files of one day in base, in one commit.
func (l *Loader) migrateDay(ctx context.Context, base *warehouse.Snapshot, sources []warehouse.File) (err error) {
	if err := l.syncZone(base); err != nil {
		return err
	}
	w := l.config.Warehouse
	tx := newTransaction(w, base, l.transformers)
	change := warehouse.Change{Generation: base.Generation}
	for _, source := range sources {
		change.RemovedPaths = append(change.RemovedPaths, source.Path)
		err = tx.submitStoredHits(ctx, source, w.Schema.Columns, func(t *transformer, reader *storedRunReader) error {
			return t.migrateBlock(reader, source, l.settings.location)
		})
		if err != nil {
			tx.abort()
			return err
		}
		l.touchFilesIfDue(tx.listOpenFiles)
	}
	change.Files, err = tx.finishFiles()
	if err == nil && warehouse.SumRows(change.Files) != warehouse.SumRows(sources) {
		err = fmt.Errorf("the files have %d rows, but the commit log lists %d", warehouse.SumRows(change.Files), warehouse.SumRows(sources))
	}
	if err != nil {
		w.Files.Discard(change.Files)
		return err
	}
	return w.CommitOrDiscard(change)
}

// migrateBlock writes the hits of reader, a block of source, as one row group of the current schema.
func (t *transformer) migrateBlock(reader *storedRunReader, source warehouse.File, location *time.Location) error {
	// The block is buffered whole, so that the derived rows line up with the copied ones.
	t.dictionaries = newDictionaries(t.settings, t.locator)
	defer t.rows.reset()
	copies := map[string]*columnCopy{}
	for _, column := range t.settings.table.Columns {
		if !column.NeedsMigration(source.SchemaFormat()) {
			copies[column.Name] = newColumnCopy()
		}
	}
	// The client's attributes must describe the stored client, whichever proxies are trusted now.
	reader.peer, reader.forwarded = reader.client, new(valueRun)
	batch := t.newStoredHitContext()
	for remainingHits := reader.block.RowCount; remainingHits > 0; remainingHits -= hitsPerRun {
		hitCount := min(remainingHits, hitsPerRun)
		if err := t.rederiveRun(reader, hitCount, location, &batch); err != nil {
			return err
		}
		for name, copied := range copies {
			copied.appendValues(reader.runByName[name][:hitCount])
		}
	}
	views, err := t.rows.bindColumns(t.settings.table, t.dictionaries)
	if err != nil {
		return err
	}
	t.encoder.startRowGroup(fillRowIndexes(nil, t.rows.count))
	for _, view := range views {
		if copied := copies[view.Name]; copied != nil {
			copied.encode(t.encoder.group, view)
		} else {
			t.encoder.encodeColumn(view)
		}
	}
	return t.tx.writeRowGroup(warehouse.Hits, source.Day, t.encoder.group)
}

// columnCopy accumulates the stored values of a column: text as IDs, and numbers as they
// are, with -1 for NULL.
type columnCopy struct {
	texts   stringDictionary
	textIDs []int32
	numbers []int64
}

func newColumnCopy() *columnCopy { return &columnCopy{texts: newStringDictionary(new(int))} }

func (c *columnCopy) appendValues(values []parquet.Value) {
	for _, value := range values {
		switch {
		case value.IsNull():
			c.numbers = append(c.numbers, -1)
		case value.Kind() == parquet.ByteArray:
			id, key, ok := c.texts.findBytes(value.ByteArray())
			if !ok {
				id = c.texts.add(key, string(value.ByteArray()))
			}
			c.textIDs = append(c.textIDs, id)
		case value.Kind() == parquet.Int32:
			c.numbers = append(c.numbers, int64(value.Int32()))
		default:
			c.numbers = append(c.numbers, value.Int64())
		}
	}
}

// encode adds the column to group, in the encoding that the loader uses for view.
func (c *columnCopy) encode(group *parquetwriter.RowGroup, view columnView) {
	switch {
	case view.Type == schema.Text:
		group.AddTextColumn(view.Name, c.texts.values, c.textIDs)
	case view.values != nil:
		addPlainColumn(group, view.Column, c.numbers)
	default:
		dictionary := slices.Compact(slices.Sorted(slices.Values(c.numbers)))
		indexes := make([]int32, len(c.numbers))
		for i, number := range c.numbers {
			index, _ := slices.BinarySearch(dictionary, number)
			indexes[i] = int32(index)
		}
		group.AddDictionaryColumn(view.Name, classify.ParquetTypes[view.Type], dictionary, indexes)
	}
}
