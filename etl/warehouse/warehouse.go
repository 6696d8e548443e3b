// Package warehouse stores hits as Parquet files by day, under a numbered commit log.
// A commit lists files together with the byte ranges of the lines in them, so a line is
// either stored and recorded as stored, or neither.
//
// Any number of processes may read and write one warehouse. On HDFS they may run on
// different hosts.
package warehouse

import (
	"errors"
	"io/fs"

	"weir/etl/warehouse/schema"
	"weir/internal/position"
)

// Warehouse is a commit log and the files that it lists. It is safe for concurrent use.
type Warehouse struct {
	Files *FileStore
	// Schema is the hits table that this process reads and writes.
	Schema *schema.Table

	log *commitLog
}

// Close closes the connection to a remote warehouse, which ends the calls that wait on it.
func (w *Warehouse) Close() error { return w.log.fs.Close() }

// Snapshot reads the commit log and returns the latest state.
func (w *Warehouse) Snapshot() (*Snapshot, error) { return w.log.readSnapshot() }

// LastSnapshot returns the result of the last successful Snapshot. It never blocks.
func (w *Warehouse) LastSnapshot() *Snapshot { return w.log.lastSnapshot.Load() }

// Sync makes every commit in LastSnapshot durable. The writer of a commit may have
// failed between publishing and syncing it.
func (w *Warehouse) Sync() error { return w.log.sync() }

// ContainsStream reports whether the first length bytes of stream are durably stored.
func (w *Warehouse) ContainsStream(stream position.Stream, length int64) (bool, error) {
	snapshot, err := w.Snapshot()
	if err != nil {
		return false, err
	}
	if missingRanges := snapshot.CommittedRanges[stream].FindMissing(position.Range{End: length}); len(missingRanges) > 0 {
		return false, nil
	}
	err = w.Sync()
	return err == nil, err
}

// Commit makes change durable and visible atomically. After an error other than
// ErrConflict the change may have taken effect, so the caller must not discard its
// files. A new snapshot shows the outcome.
func (w *Warehouse) Commit(change Change) error {
	if err := w.Files.Upload(change.Files); err != nil {
		w.Files.Discard(change.Files)
		return err
	}
	if err := w.Files.syncLocalFiles(change.Files); err != nil {
		return err
	}
	for {
		base, err := w.Snapshot()
		if err != nil {
			return err
		}
		if err := base.checkConflicts(&change); err != nil {
			return err
		}
		if err := w.Files.protectFromGC(change.Files, base.listReplacedPaths(&change)); err != nil {
			return err
		}
		err = w.log.append(base, change)
		if !errors.Is(err, fs.ErrExist) {
			w.Files.deleteTouchTimes(change.Files)
			return err
		}
	}
}

// CommitOrDiscard is Commit, except that it discards the change's files after ErrConflict.
func (w *Warehouse) CommitOrDiscard(change Change) error {
	err := w.Commit(change)
	if errors.Is(err, ErrConflict) {
		w.Files.Discard(change.Files)
	}
	return err
}
