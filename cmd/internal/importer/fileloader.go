package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/ingest"
	"weir/ingest/logfile"
	"weir/internal/position"
)

var errPartialLine = errors.New("the last line is incomplete")

// fileLoader reads one open file, or one member of an archive, in two phases: it searches for a
// hit, unless mode is loadAlways, and then it adds all batches to the transaction.
type fileLoader struct {
	*session
	// input has the path of the member, if the file is an archive, and the size of the file.
	input  accesslog.Input
	mode   loadMode
	reader *logfile.Reader
	// isSealed is set if no process writes to the file, so that a last line needs no newline.
	isSealed bool

	fileSearch hitSearch
	batchCount int
	addedBytes int64
}

// run loads the file, and notifies the user of a defect that does not fail the import.
// isComplete is set if the file was read to its end without error.
func (l *fileLoader) run(ctx context.Context) (isComplete bool, err error) {
	err = l.loadBatches(ctx)
	corruption, isCorrupt := errors.AsType[*logfile.CorruptArchiveError](err)
	switch name := l.input.Name(); {
	case isCorrupt && l.batchCount == 0:
		l.Notify("warning: %s: %v; no line was read from it", name, corruption)
	case isCorrupt:
		l.Notify("warning: %s: %v; its whole lines were read", name, corruption)
	case errors.Is(err, errPartialLine) || errors.Is(err, io.EOF) && l.reader.HasPartialLine():
		l.Notify("%s: the last line is unfinished, and is left for the next import", name)
	case !errors.Is(err, io.EOF):
		return false, err
	case l.mode == loadIfHasHit && l.fileSearch.hasOnlyRejections():
		rejection := l.fileSearch.firstRejection
		return false, fmt.Errorf("%w (line %d: %s)", errNoHit, rejection.Line, rejection.Reason)
	case l.Store.IsTemporary && l.fileSearch.hasHit && l.addedBytes == 0:
		l.Notify("%s repeats an earlier file, and counts once", name)
	default:
		return true, nil
	}
	return false, nil
}

// loadBatches runs both phases. It always returns an error, which is io.EOF at the end of the file.
func (l *fileLoader) loadBatches(ctx context.Context) error {
	if l.mode == loadIfHasHit {
		b, err := l.fileSearch.readToFirstHit(l.Catalog, func() (*ingest.Batch, error) { return l.readBatch(ctx) })
		if err != nil {
			return err
		}
		if l.batchCount > 1 { // the search discarded earlier batches
			b.Release()
			err = l.reader.RollbackMember()
		} else {
			err = l.addBatch(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	for {
		b, err := l.readBatch(ctx)
		if err != nil {
			return err
		}
		if err := l.addBatch(ctx, b); err != nil {
			return err
		}
	}
}

// readBatch returns the next batch, and reports progress. It continues in a file that was rewritten.
func (l *fileLoader) readBatch(ctx context.Context) (*ingest.Batch, error) {
	for ctx.Err() == nil {
		b, err := l.reader.Next(l.isSealed)
		if errors.Is(err, logfile.ErrRewritten) {
			continue
		}
		if err != nil {
			return nil, err
		}
		l.batchCount++
		l.progress.reportOffset(min(l.reader.FileOffset(), cmp.Or(l.input.Size, math.MaxInt64/2)))
		return b, nil
	}
	return nil, ctx.Err()
}

func (l *fileLoader) addBatch(ctx context.Context, b *ingest.Batch) error {
	batch := store.NewETLBatch(l.Catalog, b)
	l.fileSearch.scanBatch(&batch)
	if l.isPartialLine(b, &batch) {
		return errPartialLine
	}
	addedBytes, err := l.committer.loader.Add(ctx, batch)
	l.addedBytes += addedBytes
	if err != nil {
		return err
	}
	return l.committer.commitIfDue()
}

// isPartialLine reports whether b, the batch last read, is an unterminated line that does not parse.
// No writer has the file open now, but one may complete the line later. batch is b, converted.
func (l *fileLoader) isPartialLine(b *ingest.Batch, batch *etl.Batch) bool {
	if l.Store.IsTemporary || l.input.Size == 0 || !l.reader.IsBatchUnterminated() || !l.reader.MayGrow() || len(b.Data) > position.MaxLineBytes {
		return false
	}
	var search hitSearch
	search.scanBatch(batch)
	return search.hasOnlyRejections()
}
