package hdfs

import (
	"cmp"
	"context"
	"maps"
	"path"
	"strconv"
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/internal/durable"
)

const (
	// maxPendingFiles is the number of rolled files in the stage at which Write blocks.
	maxPendingFiles = 1000
	// eventOverheadBytes approximates the size of a staged event without its body.
	eventOverheadBytes = 16
)

// transaction describes the data staged since the last commit.
type transaction struct {
	ranges       ingest.DeliveredRanges
	deltas       []*fileDelta
	latestDeltas map[string]*fileDelta // by expanded path
	stagedBytes  int64
}

// fileDelta is the data that a transaction adds to one file.
type fileDelta struct {
	outputFile   // has only the new extents, but cumulative rollCounters
	expandedPath string
	isFull       bool // the file has reached RollCount or RollBytes

	// The runs of the current batch that are not staged yet, and their size.
	pendingRuns  []eventRun
	pendingBytes int
}

// Write implements ingest.Sink. It skips events that are already committed or in the transaction.
func (s *sink) Write(ctx context.Context, b *ingest.Batch) error {
	defer b.Release()
	err := s.stageNewEvents(ctx, b)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastWriteErr = err
	return err
}

func (s *sink) stageNewEvents(ctx context.Context, b *ingest.Batch) error {
	if s.tx == nil {
		s.tx = &transaction{ranges: ingest.DeliveredRanges{}, latestDeltas: map[string]*fileDelta{}}
	}
	var newBatches []*ingest.Batch
	s.mu.Lock()
	for _, uncommitted := range s.journal.committed.SliceMissing(b) {
		newBatches = append(newBatches, s.tx.ranges.SliceMissing(uncommitted)...)
	}
	s.mu.Unlock()
	for _, newBatch := range newBatches {
		if err := s.waitForCapacity(ctx, int64(newBatch.Size())); err != nil {
			return err
		}
		if err := s.stageBatch(ctx, newBatch); err != nil {
			return err
		}
	}
	if b.Range.Start < b.Range.End {
		s.tx.ranges.Add(b)
	}
	return nil
}

// waitForCapacity blocks until the stage has capacity. It returns an error while uploads
// are failing, and aborts the transaction if the disk has no space for batchBytes.
func (s *sink) waitForCapacity(ctx context.Context, batchBytes int64) error {
	waitCtx := ctx
	if len(s.tx.deltas) > 0 {
		// This transaction may itself fill the stage, so limit the wait to let the caller commit.
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	var uploadErr error
	_ = s.mu.LockAndWait(waitCtx, func() bool {
		uploadErr = s.findUploadError(s.journal.targets[s.targetIndex].Root)
		return uploadErr != nil || s.hasCapacity()
	})
	if err := cmp.Or(ctx.Err(), uploadErr); err != nil {
		return err
	}
	err := durable.RequireFreeSpace(s.stageDir, durable.FullReserve, batchBytes)
	if err != nil {
		s.Abort()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inTransaction = err == nil
	if err != nil {
		s.rollAllFiles() // uploading them frees disk space
	}
	return err
}

// hasCapacity reports whether the stage is below StageBytes and maxPendingFiles. The caller must hold s.mu.
func (s *sink) hasCapacity() bool {
	if len(s.tx.deltas) == 0 && s.isUploadIdleOrFailing() {
		return true // waiting would free nothing
	}
	usedBytes := s.tx.stagedBytes
	for _, size := range s.segmentSizes {
		usedBytes += size
	}
	pendingFileCount := len(s.journal.files) + len(s.tx.deltas) - len(s.openFiles) - len(s.tx.latestDeltas)
	return usedBytes < s.config.StageBytes && pendingFileCount < maxPendingFiles
}

// stageBatch routes each event of b to its file, and writes the runs to the stage.
func (s *sink) stageBatch(ctx context.Context, b *ingest.Batch) (err error) {
	s.router.startBatch(b)
	defer s.router.finishBatch()
	splitter := batchSplitter{sink: s, batch: s.addTimestampHeader(b)}
	for e := range b.All() {
		delta := splitter.currentDelta
		expandedPath, changed := s.router.routeEvent(e)
		if changed && (delta == nil || delta.expandedPath != string(expandedPath)) {
			delta = s.tx.latestDeltas[string(expandedPath)]
			if delta == nil {
				delta, err = s.startFileDelta(ctx, string(expandedPath))
			}
		}
		if err == nil && delta.isFull {
			delta, err = s.startFileDelta(ctx, delta.expandedPath)
		}
		if err == nil && (delta != splitter.currentDelta || delta.pendingBytes >= maxChunkBytes) {
			err = splitter.splitAt(e.Offset, delta)
		}
		if err != nil {
			return err
		}
		splitter.eventCount++
		delta.eventCount++
		delta.bodyBytes += int64(len(e.Body))
		delta.pendingBytes += len(e.Body) + eventOverheadBytes
		delta.isFull = hasReachedLimit(delta.eventCount, s.config.RollCount) || hasReachedLimit(delta.bodyBytes, s.config.RollBytes)
	}
	return splitter.finishBatch()
}

// addTimestampHeader returns a view of b with a timestamp header if the format is a
// SequenceFile, so that its keys default to the staging time instead of the upload time.
func (s *sink) addTimestampHeader(b *ingest.Batch) *ingest.Batch {
	if s.config.Format.SequenceValueClass == "" {
		return b
	}
	view := b.View()
	view.Headers = map[string]string{}
	maps.Copy(view.Headers, b.Headers)
	view.Headers["timestamp"] = strconv.FormatInt(escape.GetEventTime(b, new(ingest.Event)), 10)
	return view
}

// startFileDelta adds a delta to the transaction, for the open file of expandedPath or for a new file.
func (s *sink) startFileDelta(ctx context.Context, expandedPath string) (*fileDelta, error) {
	requestedDir, prefix := path.Split(expandedPath)
	dir, err := s.directories.prepareDirectory(ctx, requestedDir)
	if err != nil {
		return nil, err
	}
	delta := &fileDelta{expandedPath: expandedPath}
	s.mu.Lock()
	defer s.mu.Unlock()
	if openFile := s.openFiles[expandedPath]; openFile != nil && s.tx.latestDeltas[expandedPath] == nil {
		delta.ID, delta.rollCounters = openFile.ID, openFile.rollCounters
	} else {
		s.lastFileID++
		prefix = cmp.Or(prefix, "FlumeData") // with an empty prefix the name would start with a dot and be hidden
		delta.outputFile = outputFile{ID: s.lastFileID, TargetIndex: s.targetIndex, Dir: dir, Prefix: prefix, OpenedMillis: time.Now().UnixMilli()}
	}
	s.tx.latestDeltas[expandedPath] = delta
	s.tx.deltas = append(s.tx.deltas, delta)
	return delta, nil
}

// Commit implements ingest.Sink. It makes two syncs, of the stage and then of the
// journal, regardless of the number of open files.
func (s *sink) Commit(context.Context) error {
	tx := s.tx
	if tx == nil || len(tx.deltas) == 0 {
		s.tx = nil
		return nil
	}
	if err := s.stage.syncSegment(); err != nil {
		return err
	}
	var record journalRecord
	for stream, ranges := range tx.ranges {
		record.Committed = append(record.Committed, streamRanges{stream, ranges})
	}
	for _, delta := range tx.deltas {
		record.Files = append(record.Files, &delta.outputFile)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.journal.commit(record); err != nil {
		return err
	}
	now := time.Now()
	for _, delta := range tx.deltas {
		f := s.journal.files[delta.ID]
		f.rollCounters, f.lastWriteAt = delta.rollCounters, now
		s.openFiles[delta.expandedPath] = f
		if delta.isFull {
			delete(s.openFiles, delta.expandedPath)
			s.enqueueUpload(f)
		}
	}
	s.endTransaction()
	s.rollDueFiles()
	s.dispatchUploads()
	return nil
}

// Abort implements ingest.Sink.
func (s *sink) Abort() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage.closeSegment()
	s.endTransaction()
}

// endTransaction records the new segment sizes and discards s.tx. The caller must hold s.mu.
func (s *sink) endTransaction() {
	maps.Copy(s.segmentSizes, s.stage.modifiedSizes)
	clear(s.stage.modifiedSizes)
	s.tx, s.inTransaction, s.activeSegment = nil, false, s.stage.segment
	s.deleteUnusedSegments()
}
