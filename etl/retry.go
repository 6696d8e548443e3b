package etl

import (
	"context"
	"errors"

	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
)

// RetryRejects parses each rejected line that this host stores again, with the Log that getLog
// returns for its file. It replaces the rejects and their line counts in one commit.
func (l *Loader) RetryRejects(ctx context.Context, getLog func(file string) *logformat.Log) (_ Result, err error) {
	defer l.Abort()
	for {
		if l.tx, err = l.beginTransaction(); err != nil {
			return Result{}, err
		}
		tx := l.tx
		for _, file := range tx.warehouse.Files.FilterAvailable(tx.base.ListTableFiles(warehouse.Rejects)) {
			tx.replacedPaths = append(tx.replacedPaths, file.Path)
			err := tx.warehouse.Files.ReadRejects(ctx, file, func(rejects []warehouse.Reject) error {
				return l.retryRejectedLines(ctx, rejects, getLog)
			})
			if err != nil {
				return Result{}, err
			}
		}
		result, err := l.Commit()
		if !errors.Is(err, warehouse.ErrConflict) {
			return result, err
		}
	}
}

func (l *Loader) retryRejectedLines(ctx context.Context, rejects []warehouse.Reject, getLog func(file string) *logformat.Log) error {
	var log *logformat.Log
	for i, r := range rejects {
		if i == 0 || r.File != rejects[i-1].File {
			log = getLog(r.File)
		}
		l.tx.retriedLineCounts[r.Reason]++
		b := Batch{
			Range: position.Range{End: 1}, Lines: func(yield func(int64, []byte) bool) { yield(0, r.Text) }, Release: func() {},
			Log: log, Origin: r.Origin, File: r.File, FirstLine: r.Line,
		}
		if err := l.submitBatch(ctx, b, position.Ranges{b.Range}); err != nil {
			return err
		}
	}
	return nil
}
