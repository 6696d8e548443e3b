package file

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
	"weir/internal/position"
)

// missingFileRetention is how long the stream of a missing log is retained, in case the
// log or a copy of it appears.
const missingFileRetention = 7 * 24 * time.Hour

// bindingTracker is an agent's streamTracker. An agent's files have arbitrary content, so
// equal content does not imply a copy: each stream is bound to one file, until that file
// is truncated or removed.
type bindingTracker struct {
	ledger *ledger.Ledger
	cursor *ledger.Cursor
	logger *slog.Logger
	// tracksRotation is set if files are rotated. Otherwise a stream is removed from the
	// ledger as soon as its file is missing.
	tracksRotation bool
	newDecoder     func() transform.Transformer // nil for UTF-8
	format         eventFormat

	entriesByInode map[uint64][]scanEntry // of the last scan
}

func getFileID(file *tailedFile) ledger.FileID {
	id := ledger.FileID{Inode: logfile.GetInode(file.info), BirthTime: logfile.GetBirthTime(file.file)}
	if id.BirthTime == 0 {
		id.Directory = filepath.Dir(file.path)
	}
	return id
}

func (t *bindingTracker) recordScan(entries []scanEntry, openFiles []*tailedFile, complete bool) error {
	t.entriesByInode = map[uint64][]scanEntry{}
	for _, entry := range entries {
		inode := logfile.GetInode(entry.info)
		t.entriesByInode[inode] = append(t.entriesByInode[inode], entry)
	}
	if !complete {
		return nil
	}
	openStreams := map[position.Stream]bool{}
	for _, file := range openFiles {
		openStreams[file.stream] = true
	}
	for _, binding := range t.ledger.ListBindings() {
		if err := t.updateBinding(binding, openStreams[binding.Stream]); err != nil {
			return err
		}
	}
	return nil
}

// updateBinding records that the last scan found the file of binding renamed, restored or
// missing. It removes the stream of a missing file once that need not be retained.
func (t *bindingTracker) updateBinding(binding ledger.FileBinding, isOpen bool) error {
	var currentPath string
	for _, entry := range t.entriesByInode[binding.File.Inode] {
		// Under another path, the inode number may belong to another file or file system.
		if !binding.Ended && currentPath != binding.Path && (entry.path == binding.Path || t.isBoundTo(binding, entry.selectedFile)) {
			currentPath = entry.path
		}
	}
	wasMissing := !binding.MissingSince.IsZero()
	switch {
	case currentPath != "" && (currentPath != binding.Path || wasMissing):
		binding.Path, binding.MissingSince = currentPath, time.Time{}
	case currentPath != "" || isOpen:
		return nil
	case !t.tracksRotation || wasMissing && time.Since(binding.MissingSince) > missingFileRetention:
		return t.ledger.RemoveStream(binding.Stream)
	case !wasMissing:
		// Without a birth time, a new file that reuses the inode would have the same FileID.
		binding.MissingSince, binding.Ended = time.Now(), binding.File.BirthTime == 0
	default:
		return nil
	}
	return t.ledger.SetBinding(binding)
}

// isBoundTo reports whether selected has the FileID of binding.
func (t *bindingTracker) isBoundTo(binding ledger.FileBinding, selected selectedFile) bool {
	file, err := openSelectedFile(selected)
	if err != nil {
		return false
	}
	defer file.file.Close()
	return getFileID(file) == binding.File
}

func (t *bindingTracker) attachReader(file *tailedFile) error {
	file.id = getFileID(file)
	file.reader = t.newReader(file, t.ledger, func(prefix ledger.FilePrefix) (position.Stream, error) {
		err := t.resolveStream(file, prefix)
		return file.stream, err
	})
	binding, ok := t.ledger.FindBinding(file.id)
	if ok && file.info.Size() < binding.Size {
		return t.endBinding(binding)
	}
	file.stream = binding.Stream
	return nil
}

func (t *bindingTracker) newReader(file *tailedFile, l *ledger.Ledger, resolver ledger.StreamResolver) *logfile.Reader {
	return logfile.Verbatim{ResolveStream: resolver, NewDecoder: t.newDecoder}.NewReader(file.file, file.path, l)
}

// resolveStream sets file.stream from prefix, the file's first batch: to the bound stream
// if that still matches, or else to the stream of a log that file is a copy of, or else
// to a new stream.
func (t *bindingTracker) resolveStream(file *tailedFile, prefix ledger.FilePrefix) error {
	file.midLine = false
	if file.stream != "" {
		info, err := file.file.Stat()
		if err != nil {
			return err
		}
		binding, _ := t.findBinding(file)
		if info.Size() >= binding.Size && prefix.MatchesStream(file.stream) {
			return nil
		}
		if err := t.recordTruncation(file); err != nil {
			return err
		}
	}
	if t.tracksRotation {
		if err := t.inheritStream(file, prefix); err != nil || file.stream != "" {
			return err
		}
	}
	return t.bindNewStream(file, 0)
}

// bindNewStream binds file to a new stream, whose first shippedBytes count as shipped.
func (t *bindingTracker) bindNewStream(file *tailedFile, shippedBytes int64) error {
	binding := ledger.FileBinding{Stream: t.ledger.NewStreamID(), File: file.id, Path: file.path, FirstPath: file.path}
	if err := t.ledger.SetBinding(binding); err != nil {
		return err
	}
	file.stream = binding.Stream
	if shippedBytes == 0 {
		return nil
	}
	return t.cursor.Advance(binding.Stream, shippedBytes)
}

// skipPrefix binds file to a new stream, and counts the file's first prefixBytes as
// shipped. An archive is skipped only if prefixBytes covers all of it.
func (t *bindingTracker) skipPrefix(file *tailedFile, prefixBytes int64) error {
	if previous, ok := t.ledger.FindBinding(file.id); ok {
		if err := t.ledger.RemoveStream(previous.Stream); err != nil {
			return err
		}
	}
	shippedBytes, compressed, err := t.measureDecodedLength(file, prefixBytes)
	if err != nil {
		return err
	}
	if err := t.bindNewStream(file, shippedBytes); err != nil {
		return err
	}
	binding, ok := t.findBinding(file)
	if !ok {
		return nil
	}
	binding.Size, binding.Compressed = prefixBytes, compressed
	return t.ledger.SetBinding(binding)
}

// measureDecodedLength returns the length of the file's first prefixBytes after
// decompression and decoding. For an incomplete prefix of an archive it returns 0.
func (t *bindingTracker) measureDecodedLength(file *tailedFile, prefixBytes int64) (length int64, compressed bool, err error) {
	scratch := ledger.NewInMemory()
	reader := t.newReader(file, scratch, func(ledger.FilePrefix) (position.Stream, error) {
		return "text", scratch.SetBinding(ledger.FileBinding{Stream: "text"})
	})
	// A read error is reported later, when the tailer polls the file.
	for batch, err := reader.Next(true); err == nil; batch, err = reader.Next(true) {
		batch.Release()
		if reader.MayGrow() || prefixBytes < file.info.Size() {
			break
		}
		_, length = reader.Position()
	}
	switch {
	case !reader.MayGrow():
		return length, true, nil
	case t.newDecoder == nil:
		return prefixBytes, false, nil
	}
	length, err = io.Copy(io.Discard, transform.NewReader(io.NewSectionReader(file.file, 0, prefixBytes), t.newDecoder()))
	return length, false, err
}

// findBinding returns the binding of file.stream, unless a copy has inherited that stream.
func (t *bindingTracker) findBinding(file *tailedFile) (ledger.FileBinding, bool) {
	if binding, ok := t.ledger.FindBinding(file.id); ok && binding.Stream == file.stream {
		return binding, true
	}
	return ledger.FileBinding{}, false
}

func (t *bindingTracker) isFullyShipped(file *tailedFile) bool {
	stream, length, ok := t.ledger.FindFinishedFile(logfile.ComputeSignature(file.file, file.info))
	return ok && stream == file.stream && t.cursor.GetOffset(stream) >= length
}

func (t *bindingTracker) shipBatch(ctx context.Context, file *tailedFile, batch *ingest.Batch, emit ingest.Emit) error {
	if binding, ok := t.findBinding(file); ok && file.reader.FileOffset() > binding.Size {
		binding.Size, binding.Compressed = file.reader.FileOffset(), !file.reader.MayGrow()
		if err := t.ledger.SetBinding(binding); err != nil {
			return err
		}
	}
	resumesLine := file.midLine
	file.midLine = batch.Data[len(batch.Data)-1] != '\n'
	splitsLongLine := file.midLine && len(batch.Data) == ingest.MaxBatchBytes
	// The cursor is inside a line if the start of that line was emitted as an event.
	if offset := t.cursor.GetOffset(batch.Stream); batch.Range.Start < offset && offset < batch.Range.End {
		batch.DropBefore(offset)
		resumesLine = batch.Range.Start < offset
		batch.Data, batch.Range.Start = batch.Data[offset-batch.Range.Start:], offset
	}
	return t.cursor.ShipBatch(ctx, batch, func(ctx context.Context, _ ...*ingest.Batch) error {
		if splitsLongLine && !resumesLine {
			t.logger.Warn("a line of more than 4 MiB is sent as several events", "file", batch.File, "offset", batch.Range.Start)
		}
		t.format.applyTo(batch, resumesLine)
		return emit(ctx, batch)
	})
}

func (t *bindingTracker) recordTruncation(file *tailedFile) error {
	binding, ok := t.findBinding(file)
	file.stream = ""
	if !ok {
		return nil
	}
	return t.endBinding(binding)
}

func (t *bindingTracker) endBinding(binding ledger.FileBinding) error {
	binding.MissingSince, binding.Ended = time.Now(), true
	return t.ledger.SetBinding(binding)
}

func (t *bindingTracker) recordEndOfFile(file *tailedFile) error {
	if stream, _ := file.reader.Position(); !t.tracksRotation || stream == "" {
		return nil
	}
	return contentTracker{t.cursor}.recordEndOfFile(file)
}

// recordDisposal removes the file's stream, so that the file is shipped again if it is
// moved back into the spool.
func (t *bindingTracker) recordDisposal(file *tailedFile) error {
	if file.stream == "" {
		return nil
	}
	if err := durable.Sync(filepath.Dir(file.path)); err != nil {
		return err
	}
	return t.ledger.RemoveStream(file.stream)
}
