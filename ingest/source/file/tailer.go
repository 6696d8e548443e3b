// Package file implements the sources that read files: TAILDIR and spooldir. They differ
// in which files they select, and share one tailer. weir run identifies a file by its
// content (contentTracker), and an agent by a binding to its inode (bindingTracker).
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"weir/ingest"
	"weir/ingest/logfile"
	"weir/internal/timing"
	"weir/internal/writers"
)

const (
	// defaultBatchesPerPoll prevents the backlog of one file from starving the others.
	defaultBatchesPerPoll = 8
	// probeInterval is the interval between checks for writers of a file that is at its end.
	probeInterval = 500 * time.Millisecond
	// The delay before a file is read again after an error doubles between these bounds.
	initialRetryDelay, maxRetryDelay = 100 * time.Millisecond, 15 * time.Second
	// reopenGracePeriod is how long a writer may append to a rotated file without a warning.
	reopenGracePeriod = 5 * time.Second
)

// tailer reads each file that a source selects until the file is sealed, that is, until
// nothing more can be appended. It keeps the files open, so it continues to read one that
// is renamed or deleted.
type tailer struct {
	tracker      streamTracker
	pollInterval time.Duration
	// batchesPerPoll limits the batches read from one file before the next file is polled.
	batchesPerPoll int
	scanner
	*statusReporter

	// isSealed reports whether a file that is not live is complete, given its writer state.
	isSealed func(writers.State) bool
	// idleTimeout is the idle time after which a file that is neither watched nor known to
	// be sealed is closed. It is reopened if it changes under a selected name.
	idleTimeout time.Duration
	// flushIdleLine is set to also emit a last line with no newline after idleTimeout.
	flushIdleLine bool
	// scanDuringEmit is set to open new files while Emit blocks, since they may be deleted
	// before it returns.
	scanDuringEmit bool
	// onComplete, if set, is called for each sealed file that is fully shipped.
	onComplete func(path string, info fs.FileInfo) error

	openFiles []*tailedFile
}

// Run implements ingest.Source.
func (t *tailer) Run(ctx context.Context, emit ingest.Emit) error {
	defer func() {
		for _, file := range t.openFiles {
			file.file.Close()
		}
	}()
	for ctx.Err() == nil {
		t.scanDirectories()
		hasQueuedFiles := t.openQueuedFiles()
		hasUnreadData, err := t.pollOpenFiles(ctx, emit)
		if err != nil {
			return err
		}
		t.updateBacklog()
		if hasQueuedFiles || hasUnreadData {
			continue
		}
		if err := timing.Sleep(ctx, t.pollInterval); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// pollOpenFiles polls each open file once, and reports whether any has unread data. It
// returns only a permanent error or ctx.Err(); after any other error, the file is retried.
func (t *tailer) pollOpenFiles(ctx context.Context, emit ingest.Emit) (hasUnreadData bool, err error) {
	for _, file := range slices.Clone(t.openFiles) {
		hasMore, err := t.pollFile(ctx, file, emit)
		_, permanent := errors.AsType[ingest.PermanentError](err)
		switch {
		case permanent:
			return false, err
		case ctx.Err() != nil:
			return false, ctx.Err()
		case errors.Is(err, errPossibleCopy):
			file.reader.Rollback()
			file.eofFingerprint, file.notBefore = "", time.Now().Add(probeInterval)
		case err != nil:
			t.scheduleRetry(file, err)
		}
		hasUnreadData = hasUnreadData || hasMore
	}
	return hasUnreadData, nil
}

// updateBacklog publishes the number of unread bytes in the open and queued files.
func (t *tailer) updateBacklog() {
	var unreadBytes int64
	for _, file := range t.openFiles {
		unreadBytes += max(file.info.Size()-file.reader.FileOffset(), 0)
	}
	t.setUnreadBytes(unreadBytes + t.queuedBytes)
}

// scheduleRetry reports err, and rewinds file so that it is read again after a backoff delay.
func (t *tailer) scheduleRetry(file *tailedFile, err error) {
	t.reportError(fmt.Errorf("%s: %w", file.path, err))
	if _, unsupported := errors.AsType[logfile.UnsupportedArchiveError](err); unsupported || errors.Is(err, errMalformed) && !file.listed {
		t.reportError(t.closeFile(file)) // each scan reopens the file, until it is removed
		return
	}
	file.reader.Rollback()
	file.eofFingerprint, file.archiveErr = "", nil
	file.notBefore = time.Now().Add(file.retryBackoff.NextDelay())
}

// pollFile ships up to batchesPerPoll batches of file, and retires the file if it is at
// its end and sealed or idle. It reports whether more data can be read immediately.
func (t *tailer) pollFile(ctx context.Context, file *tailedFile, emit ingest.Emit) (hasMore bool, err error) {
	now := time.Now()
	if now.Before(file.notBefore) {
		return false, nil
	}
	// Probe before reading: only a read after the result writers.None reaches the final end.
	writerState := writers.Present
	if !file.watched && !now.Before(file.nextProbeAt) {
		writerState = writers.Probe(file.file)
	}
	sealed := !file.live && t.isSealed(writerState)
	info, err := file.file.Stat()
	if err != nil {
		return false, err
	}
	fingerprint := logfile.ComputeFingerprint(info)
	if fingerprint != logfile.ComputeFingerprint(file.info) {
		file.changedAt = now
	}
	file.info = info
	t.warnOnLateWrite(file)
	if sealed || fingerprint != file.eofFingerprint {
		if file.eofFingerprint != "" && fingerprint != file.eofFingerprint && file.reader.NeedsRewind() {
			file.reader.Rollback() // the file was incomplete at the last read
			file.archiveErr = nil
		}
		hasMore, err := t.shipBatches(ctx, file, sealed, t.batchesPerPoll, emit)
		if hasMore || err != nil {
			return hasMore, err
		}
		file.eofFingerprint = fingerprint
	}
	if !now.Before(file.nextProbeAt) {
		file.nextProbeAt = now.Add(probeInterval)
	}
	idle := !sealed && writerState != writers.Present && now.Sub(info.ModTime()) > t.idleTimeout
	if t.flushIdleLine && file.reader.HasPartialLine() && file.reader.MayGrow() && (idle || now.Sub(file.changedAt) > t.idleTimeout) {
		// Ship only one batch: if the file has just grown, its new last line is not idle.
		return t.shipBatches(ctx, file, true, 1, emit)
	}
	if sealed || idle {
		return false, t.retireFile(file, sealed)
	}
	file.retryBackoff.Reset()
	return false, nil
}

// warnOnLateWrite logs one warning if file is modified more than reopenGracePeriod after its rotation.
func (t *tailer) warnOnLateWrite(file *tailedFile) {
	if file.live {
		file.lastLiveAt = time.Now()
	}
	changed := file.eofFingerprint != "" && logfile.ComputeFingerprint(file.info) != file.eofFingerprint
	// Use the modification time, since a full channel may have delayed this poll.
	late := !file.live && file.info.ModTime().Sub(file.lastLiveAt) > reopenGracePeriod
	if late && changed && file.reader.MayGrow() && !file.warnedLateWrite {
		file.warnedLateWrite = true
		t.logger.Warn("a rotated log is still being written to, and is still followed; "+
			"if it is nginx's, check in its error log that its workers can reopen their logs", "file", file.path)
	}
}

// shipBatches reads and ships up to maxBatches batches of file. It reports whether more
// data may be available.
func (t *tailer) shipBatches(ctx context.Context, file *tailedFile, sealed bool, maxBatches int, emit ingest.Emit) (hasMore bool, err error) {
	for batchCount := 0; batchCount < maxBatches && ctx.Err() == nil; batchCount++ {
		batch, err := file.readBatch(sealed)
		switch {
		case errors.Is(err, io.EOF) && file.archiveErr != nil:
			file.notBefore = time.Now().Add(probeInterval)
			return false, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case errors.Is(err, logfile.ErrRewritten):
			t.logger.Warn("the log was truncated; if it was copied first, lines written between the copy and the truncation may be in neither file", "file", file.path)
			if err := t.tracker.recordTruncation(file); err != nil {
				return false, err
			}
			// The new content must be in the ledger before a copy of it is polled.
			_, err = t.shipBatches(ctx, file, false, 1, emit)
			return true, err
		case err != nil:
			return false, err
		}
		batch.Headers, batch.Replayable = maps.Clone(file.headers), true
		t.updateBacklog() // before shipBatch, which may block for a long time
		if err := t.tracker.shipBatch(ctx, file, batch, t.wrapEmitWithScan(emit)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// wrapEmitWithScan returns an Emit that scans for and opens new files while emit blocks,
// or emit itself if scanDuringEmit is not set.
func (t *tailer) wrapEmitWithScan(emit ingest.Emit) ingest.Emit {
	if !t.scanDuringEmit {
		return emit
	}
	return func(ctx context.Context, batches ...*ingest.Batch) error {
		emitResult := make(chan error)
		go func() { emitResult <- emit(ctx, batches...) }()
		for {
			select {
			case err := <-emitResult:
				return err
			case <-time.After(t.pollInterval):
				t.scanDirectories()
				t.openQueuedFiles()
				t.updateBacklog()
			}
		}
	}
}

// retireFile closes a file that was read to its end. If the file is sealed and fully
// shipped, it disposes of the file first.
func (t *tailer) retireFile(file *tailedFile, sealed bool) error {
	disposed := false
	if file.archiveErr != nil {
		t.logger.Warn("the archive is cut off or corrupt, or has an unsupported member; its complete lines were read",
			"file", file.path, "error", file.archiveErr)
	} else if !file.reader.HasPartialLine() {
		if err := t.tracker.recordEndOfFile(file); err != nil {
			return err
		}
		if sealed {
			disposed = t.disposeFile(file)
		}
	}
	if !disposed {
		t.skippedFingerprints[file.eofFingerprint] = true
	}
	return t.closeFile(file)
}

func (t *tailer) closeFile(file *tailedFile) error {
	t.openFiles = slices.DeleteFunc(t.openFiles, func(openFile *tailedFile) bool { return openFile == file })
	return file.file.Close()
}

// disposeFile calls onComplete for a fully shipped file, unless the file has changed or
// its path now refers to another file. It reports whether the call was made and succeeded.
func (t *tailer) disposeFile(file *tailedFile) (disposed bool) {
	info, err := os.Stat(file.path)
	if t.onComplete == nil || err != nil || logfile.ComputeFingerprint(info) != logfile.ComputeFingerprint(file.info) {
		return false
	}
	err = t.onComplete(file.path, info)
	if err == nil {
		err = t.tracker.recordDisposal(file)
	}
	t.reportError(err)
	return err == nil
}
