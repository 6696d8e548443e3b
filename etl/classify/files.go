package classify

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

// maxWorkers bounds memory on large machines.
const maxWorkers = 6

// Output is the classified form of a file of hits.
type Output struct {
	warehouse.File
	// IsCopy is false if the source's classified columns were correct already. File is then the source.
	IsCopy bool
}

// ListCopies returns the files of those outputs that are copies.
func ListCopies(outputs []Output) (copies []warehouse.File) {
	for _, output := range outputs {
		if output.IsCopy {
			copies = append(copies, output.File)
		}
	}
	return copies
}

// FilesConfig describes a call of ProcessFiles.
type FilesConfig struct {
	Warehouse *warehouse.Warehouse
	// Sources must be all files of hits of their days.
	Sources       []warehouse.File
	TempDirectory string
	// NewFile allocates the copy of a source.
	NewFile func(day warehouse.Day) (warehouse.File, error)
}

// ProcessFiles classifies the sources, and returns the output for each. A copy is in the current format, and
// is written at its staging path. Only its classified columns are encoded again.
func ProcessFiles(ctx context.Context, config FilesConfig) (outputs []Output, err error) {
	classifier, store := New(config.TempDirectory), config.Warehouse.Files
	defer classifier.Close()
	firstLabelIndexes := make([][]int, len(config.Sources))
	collectors := sync.Pool{New: func() any { return classifier.NewCollector() }}
	for i, source := range config.Sources {
		err := store.ReadParquet(ctx, source, func(content *parquet.File) error {
			if content.NumRows() != source.Rows {
				return fmt.Errorf("%s has %d rows, but the commit log lists %d", store.LocalPath(source), content.NumRows(), source.Rows)
			}
			firstLabelIndexes[i] = make([]int, len(content.RowGroups()))
			return processRowGroups(ctx, content, store.LocalPath(source), func(index int, reader *parquetwriter.GroupReader) (err error) {
				collector := collectors.Get().(*Collector)
				defer collectors.Put(collector)
				collector.ResetDictionaries()
				collector.Add(reader)
				firstLabelIndexes[i][index], err = collector.Flush()
				return err
			})
		})
		if err != nil {
			return nil, wrapReadError(err)
		}
	}
	if err := classifier.Classify(ctx); err != nil {
		return nil, err
	}
	rewriter := NewRewriter(store, true)
	for i, source := range config.Sources {
		output, err := classifier.copyHits(ctx, config, rewriter, source, firstLabelIndexes[i])
		if err != nil {
			store.Discard(ListCopies(outputs))
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

func wrapReadError(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: if that file is corrupt or missing, restore the data directory from a backup", err)
}

func (c *Classifier) copyHits(ctx context.Context, config FilesConfig, rewriter *Rewriter, source warehouse.File, firstLabelIndexes []int) (Output, error) {
	destination, err := config.NewFile(source.Day)
	if err != nil {
		return Output{}, err
	}
	var isChanged atomic.Bool
	destination.Rows, err = rewriter.RewriteFile(ctx, source, destination, func(index int, reader *parquetwriter.GroupReader, group *parquetwriter.RowGroup) error {
		update, storedNames := c.NewUpdate(reader, firstLabelIndexes[index]), reader.ListColumnNames()
		for _, column := range config.Warehouse.Schema.Columns {
			switch {
			case update.AddColumn(group, column.Name):
			case slices.Contains(storedNames, column.Name):
				group.CopyColumn(reader, column.Name)
			default:
				addDefaultColumn(group, column, reader.RowCount())
			}
		}
		if update.IsChanged {
			isChanged.Store(true)
		}
		return nil
	})
	if err != nil || !isChanged.Load() {
		config.Warehouse.Files.Discard([]warehouse.File{destination})
		return Output{File: source}, err
	}
	return Output{destination, true}, nil
}

// ParquetTypes maps the numeric column types to the writer's.
var ParquetTypes = map[schema.Type]parquetwriter.Type{schema.Int32: parquetwriter.Int32, schema.Int64: parquetwriter.Int64, schema.Date: parquetwriter.Date}

func addDefaultColumn(group *parquetwriter.RowGroup, column schema.Column, rowCount int) {
	switch value := column.DefaultValue().(type) {
	case string:
		group.AddTextColumn(column.Name, []string{value}, nil)
	case int64:
		group.AddDictionaryColumn(column.Name, ParquetTypes[column.Type], []int64{value}, nil)
	default:
		group.AddNullableInt32Column(column.Name, slices.Repeat([]int64{-1}, rowCount))
	}
}

// Rewriter copies files of a warehouse with changes to their columns.
type Rewriter struct {
	store *warehouse.FileStore
	// groups has one slot for each worker, which is nil until it is first used.
	groups   chan *parquetwriter.RowGroup
	compress bool
}

// NewRewriter returns a Rewriter that compresses the columns that it encodes if compress is true.
func NewRewriter(store *warehouse.FileStore, compress bool) *Rewriter {
	r := &Rewriter{store, make(chan *parquetwriter.RowGroup, getWorkerCount()), compress}
	for range cap(r.groups) {
		r.groups <- nil
	}
	return r
}

// RewriteFile writes destination at its staging path. It calls addColumns concurrently, for
// each row group of source. destination may be source, if no other process reads that: the
// columns that addColumns keeps are then not copied.
func (r *Rewriter) RewriteFile(
	ctx context.Context, source, destination warehouse.File, addColumns func(index int, reader *parquetwriter.GroupReader, group *parquetwriter.RowGroup) error,
) (rowCount int64, err error) {
	output := parquetwriter.File{Path: r.store.StagingPath(destination)}
	err = r.store.ReadParquet(ctx, source, func(content *parquet.File) error {
		if destination == source {
			output.Reopen(content.Size())
		}
		return processRowGroups(ctx, content, r.store.LocalPath(source), func(index int, reader *parquetwriter.GroupReader) (err error) {
			group := <-r.groups
			defer func() { r.groups <- group }()
			if group == nil {
				if group, err = parquetwriter.NewRowGroup(r.compress); err != nil {
					return err
				}
			}
			group.Reset(reader.RowCount())
			if err := addColumns(index, reader, group); err != nil {
				return err
			}
			return output.Append(group)
		})
	})
	if err != nil {
		return 0, err
	}
	return output.Finish()
}

func getWorkerCount() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// processRowGroups calls process concurrently, for each row group of content.
func processRowGroups(ctx context.Context, content *parquet.File, path string, process func(index int, reader *parquetwriter.GroupReader) error) error {
	tasks, tasksContext := errgroup.WithContext(ctx)
	tasks.SetLimit(getWorkerCount())
	for index := range content.RowGroups() {
		tasks.Go(func() error {
			if err := tasksContext.Err(); err != nil {
				return err
			}
			reader := parquetwriter.NewGroupReader(content, path, index)
			err := process(index, reader)
			return errors.Join(reader.Err(), err)
		})
	}
	return tasks.Wait()
}
