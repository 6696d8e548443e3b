package etl

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/internal/position"
)

// transaction holds the batches between two commits, and the files that store them.
type transaction struct {
	warehouse      *warehouse.Warehouse
	base           *warehouse.Snapshot
	reservedRanges map[position.Stream]*position.Set
	forbiddenDays  map[warehouse.Day]bool
	// Set when rejects are retried: their files, and their line counts by reason.
	replacedPaths     []string
	retriedLineCounts map[string]int64

	pendingJobs   []job // not yet dispatched to a worker
	jobs          chan []job
	workers       *errgroup.Group
	workerContext context.Context // ends when a worker fails

	mu     sync.Mutex
	files  map[fileKey]*dayFile
	result Result
}

// job is a unit of work for any idle transformer.
type job func(*transformer) error

type fileKey struct {
	table string
	day   warehouse.Day
}

type dayFile struct {
	warehouse.File
	parquet parquetwriter.File
}

func newTransaction(w *warehouse.Warehouse, base *warehouse.Snapshot, transformers []*transformer) *transaction {
	tx := &transaction{
		warehouse: w, base: base, retriedLineCounts: map[string]int64{},
		reservedRanges: map[position.Stream]*position.Set{}, files: map[fileKey]*dayFile{},
	}
	tx.startWorkers(transformers)
	return tx
}

// startWorkers starts a worker for each transformer.
func (tx *transaction) startWorkers(transformers []*transformer) {
	jobs := make(chan []job, 1)
	tx.jobs = jobs
	tx.workers, tx.workerContext = errgroup.WithContext(context.Background())
	for _, t := range transformers {
		tx.workers.Go(func() error { return tx.runWorker(t, jobs) })
	}
}

// drainWorkers waits until the workers have finished all submitted jobs, and stops them.
func (tx *transaction) drainWorkers() error {
	if tx.jobs != nil {
		_ = tx.dispatchPendingJobs(context.Background()) // Wait returns the same error.
		close(tx.jobs)
		tx.jobs = nil
	}
	return tx.workers.Wait()
}

func (tx *transaction) runWorker(t *transformer, jobs <-chan []job) error {
	t.tx, t.lineCounts, t.samples, t.rejects, t.rejectBytes = tx, warehouse.LineCounts{}, nil, nil, 0
	t.rows.reset()
	for jobBatch := range jobs {
		for _, j := range jobBatch {
			if err := j(t); err != nil {
				return err
			}
		}
	}
	tx.mu.Lock()
	tx.result.Add(Result{t.lineCounts, t.samples})
	tx.mu.Unlock()
	if err := t.flush(); err != nil {
		return err
	}
	return t.flushRejects()
}

// reserveMissingRanges returns the subranges of r that are neither committed nor reserved by
// tx, and reserves them.
func (tx *transaction) reserveMissingRanges(stream position.Stream, r position.Range) (missingRanges position.Ranges) {
	for _, missingRange := range tx.base.CommittedRanges[stream].FindMissing(r) {
		if tx.reservedRanges[stream] == nil {
			tx.reservedRanges[stream] = new(position.Set)
		}
		missingRanges = append(missingRanges, tx.reservedRanges[stream].Add(missingRange)...)
	}
	return missingRanges
}

// submitJob appends j to pendingJobs, and dispatches them to one worker when there are
// jobsPerDispatch.
func (tx *transaction) submitJob(ctx context.Context, jobsPerDispatch int, j job) error {
	tx.pendingJobs = append(tx.pendingJobs, j)
	if len(tx.pendingJobs) < jobsPerDispatch {
		return nil
	}
	return tx.dispatchPendingJobs(ctx)
}

func (tx *transaction) dispatchPendingJobs(ctx context.Context) error {
	jobBatch := tx.pendingJobs
	tx.pendingJobs = nil
	select {
	case tx.jobs <- jobBatch:
		return nil
	case <-tx.workerContext.Done():
		return context.Cause(tx.workerContext)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// writeRowGroup adds a row group to the file of a table and day.
func (tx *transaction) writeRowGroup(table string, day warehouse.Day, group *parquetwriter.RowGroup) error {
	if table == warehouse.Hits && tx.forbiddenDays[day] {
		return ForbiddenDayError{day}
	}
	tx.mu.Lock()
	file := tx.files[fileKey{table, day}]
	if file == nil {
		newFile, err := tx.warehouse.Files.NewFile(table, day)
		if err != nil {
			tx.mu.Unlock()
			return err
		}
		file = &dayFile{File: newFile, parquet: parquetwriter.File{Path: tx.warehouse.Files.StagingPath(newFile)}}
		tx.files[fileKey{table, day}] = file
	}
	tx.mu.Unlock()
	return file.parquet.Append(group)
}

// listOpenFiles returns the files that are being written.
func (tx *transaction) listOpenFiles() (files []warehouse.File) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	for _, file := range tx.files {
		files = append(files, file.File)
	}
	return files
}

// finishFiles writes the footers of the files. It returns the files even with an error, so
// that the caller can discard them.
func (tx *transaction) finishFiles() (files []warehouse.File, err error) {
	err = tx.drainWorkers()
	for _, file := range tx.files {
		if err == nil {
			file.Rows, err = file.parquet.Finish()
		}
		files = append(files, file.File)
	}
	return files, err
}

func (tx *transaction) commit(zone *warehouse.Zone, metadata map[string]string) (Result, error) {
	files, err := tx.finishFiles()
	if err != nil {
		tx.warehouse.Files.Discard(files)
		return Result{}, err
	}
	if len(tx.reservedRanges)+len(tx.replacedPaths) == 0 {
		return Result{}, tx.warehouse.Sync() // The caller will rely on earlier commits being durable.
	}
	committedRanges := map[position.Stream]position.Ranges{}
	for stream, reserved := range tx.reservedRanges {
		committedRanges[stream] = reserved.Ranges()
	}
	err = tx.warehouse.CommitOrDiscard(warehouse.Change{
		Generation: tx.base.Generation, Zone: zone, Files: files, RemovedPaths: tx.replacedPaths,
		CommittedRanges: committedRanges, Lines: tx.result.LineCounts, RetriedLineCounts: tx.retriedLineCounts, Metadata: metadata,
	})
	if err != nil {
		return Result{}, err
	}
	return tx.result, nil
}

func (tx *transaction) abort() {
	files, _ := tx.finishFiles() // The files are discarded in any case.
	tx.warehouse.Files.Discard(files)
}
