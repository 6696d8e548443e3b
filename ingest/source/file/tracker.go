package file

import (
	"context"

	"weir/ingest"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
)

// streamTracker maps each of a tailer's files to a stream, and tracks the offset up to
// which each stream is shipped.
type streamTracker interface {
	// recordScan receives the entries of a scan. complete is false if the scan had an error.
	recordScan(entries []scanEntry, openFiles []*tailedFile, complete bool) error
	// attachReader sets file.reader for a newly opened file.
	attachReader(file *tailedFile) error
	// isFullyShipped reports whether the ledger shows that all of file is shipped, without
	// reading its lines.
	isFullyShipped(file *tailedFile) bool
	// shipBatch takes ownership of batch, and emits its lines that are not shipped yet.
	shipBatch(ctx context.Context, file *tailedFile, batch *ingest.Batch, emit ingest.Emit) error
	// recordTruncation is called after file was truncated or overwritten.
	recordTruncation(file *tailedFile) error
	// recordEndOfFile is called before a file that was read to its end is closed.
	recordEndOfFile(file *tailedFile) error
	// recordDisposal is called after file was renamed, deleted or marked as completed.
	recordDisposal(file *tailedFile) error
}

// contentTracker treats files with a common prefix as copies of one log. That is valid
// for access logs, in which every line has a time and a client address.
type contentTracker struct{ cursor *ledger.Cursor }

func (t contentTracker) attachReader(file *tailedFile) error {
	file.reader = logfile.NewReader(file.file, file.path, t.cursor.Ledger)
	return nil
}

func (t contentTracker) isFullyShipped(file *tailedFile) bool {
	stream, length, ok := t.cursor.Ledger.FindFinishedFile(logfile.ComputeSignature(file.file, file.info))
	return ok && t.cursor.GetOffset(stream) >= length
}

func (t contentTracker) shipBatch(ctx context.Context, _ *tailedFile, batch *ingest.Batch, emit ingest.Emit) error {
	return t.cursor.ShipBatch(ctx, batch, emit)
}

func (t contentTracker) recordEndOfFile(file *tailedFile) error {
	if !file.reader.IsSingleStream() {
		return nil // the file is read again at the next start
	}
	stream, length := file.reader.Position()
	return t.cursor.Ledger.RecordFinishedFile(logfile.ComputeSignature(file.file, file.info), stream, length)
}

func (contentTracker) recordScan([]scanEntry, []*tailedFile, bool) error { return nil }
func (contentTracker) recordTruncation(*tailedFile) error                { return nil }
func (contentTracker) recordDisposal(*tailedFile) error                  { return nil }
