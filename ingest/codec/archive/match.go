package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/storage"
)

// maxRunBytes bounds the memory for one run. It is far above any run that the sink writes.
const maxRunBytes = 256 << 20

// errSidecarMismatch is a predicate: readWithSidecar prepends the sidecar's name.
var errSidecarMismatch = errors.New("does not match the file, which is corrupt or has been replaced")

// lineMatcher assigns each line of a file the identity that the sidecar has for it. It
// emits a run only after verifying its checksum.
type lineMatcher struct {
	sidecar *sidecarReader
	emit    func(*ingest.Batch) error

	run            eventRun // the current run, with only its unconsumed groups
	runEvents      []ingest.Event
	runBytes       int
	checksum       uint32
	bodies         arena
	eventOffset    int64 // of the latest event
	remainingLines int64 // of the latest event
	lineLength     int64 // of the latest line

	// batch accumulates verified runs that are contiguous in batchSource.
	batch       *ingest.Batch
	batchSource eventSource
	batchBytes  int
}

// readWithSidecar emits the events of f, the open file at filePath, with the identities in its sidecar.
func readWithSidecar(fsys storage.FS, filePath string, f storage.File, emit func(*ingest.Batch) error) error {
	content, err := storage.ReadFile(fsys, GetSidecarPath(filePath))
	if err != nil {
		return err
	}
	wrapSidecarError := func(err error) error {
		return fmt.Errorf("its sidecar %s %w: delete the sidecar to read the file without it", path.Base(GetSidecarPath(filePath)), err)
	}
	sidecar, err := parseSidecar(content)
	if err != nil {
		return wrapSidecarError(err)
	}
	m := &lineMatcher{sidecar: sidecar, emit: emit}
	err = m.matchFile(f)
	if !errors.Is(err, errIterationStopped) {
		emitErr := emit(m.batch)
		err = cmp.Or(emitErr, err)
	}
	if errors.Is(err, errSidecarMismatch) || errors.Is(err, errSidecarCorrupt) {
		return wrapSidecarError(err)
	}
	return err
}

// matchFile matches every complete line of f. If f is truncated it keeps the complete
// events of the last run, and returns io.ErrUnexpectedEOF.
func (m *lineMatcher) matchFile(f storage.File) error {
	var readErr error
	for record, recordErr := range fileformat.ReadRecords(f, m.sidecar.Format.Codec.Extension()) {
		line, isComplete := record.Body, record.Line == nil || bytes.HasSuffix(record.Line, []byte("\n"))
		if record.Line != nil && m.sidecar.Format.Serializer.Name != fileformat.HeaderAndText {
			line = bytes.TrimSuffix(record.Line, []byte("\n")) // keeps a prefix that only resembles headers
		}
		if errors.Is(recordErr, fileformat.ErrLongLine) || recordErr == nil && isComplete {
			if err := m.matchLine(line); err != nil {
				return err
			}
		} else {
			readErr = cmp.Or(recordErr, io.ErrUnexpectedEOF)
		}
	}
	if readErr == nil && len(m.runEvents) == 0 && len(m.sidecar.unread) == 0 {
		return nil
	}
	switch endedEarly := readErr == nil || errors.Is(readErr, io.ErrUnexpectedEOF); {
	case !endedEarly:
		return readErr
	case f.Size() >= m.sidecar.FileBytes:
		return errSidecarMismatch
	case m.remainingLines > 0:
		m.runEvents, m.run.End = m.runEvents[:len(m.runEvents)-1], m.eventOffset
	case len(m.runEvents) > 0:
		m.run.End = m.computeNextOffset()
	}
	// The partial run has no checksum. It is accepted because the file's first line matched.
	if err := m.flushRun(); err != nil {
		return err
	}
	return io.ErrUnexpectedEOF
}

// matchLine adds line to the current run, and verifies and flushes the run at its last line.
func (m *lineMatcher) matchLine(line []byte) (err error) {
	isFirstLine := m.run.End == 0
	if len(m.runEvents) == 0 {
		if len(m.sidecar.unread) == 0 {
			return errSidecarMismatch
		}
		m.run, err = m.sidecar.readRun()
		if err != nil {
			return err
		}
		m.eventOffset, m.lineLength, m.checksum = m.run.Start, 0, 0
	}
	if m.remainingLines > 0 {
		e := &m.runEvents[len(m.runEvents)-1]
		e.Body = append(append(e.Body, '\n'), line...)
	} else {
		group := &m.run.groups[0]
		m.eventOffset, m.remainingLines = m.computeNextOffset(), group.linesPerEvent
		m.runEvents = append(m.runEvents, ingest.Event{Offset: m.eventOffset, Body: m.bodies.copyBytes(line)})
		group.eventCount--
		if group.eventCount == 0 {
			m.run.groups = m.run.groups[1:]
		}
	}
	m.remainingLines--
	m.runBytes += len(line) + eventOverheadBytes
	line = truncateLine(line)
	m.checksum, m.lineLength = crc32.Update(m.checksum, castagnoli, line), int64(len(line))
	isRunComplete := m.remainingLines == 0 && len(m.run.groups) == 0
	switch {
	case isFirstLine && m.checksum != m.sidecar.FirstLineChecksum,
		m.eventOffset >= m.run.End,
		m.runBytes > maxRunBytes,
		isRunComplete && m.checksum != m.run.checksum:
		return errSidecarMismatch
	case isRunComplete:
		return m.flushRun()
	}
	return nil
}

// computeNextOffset returns the stream offset of the run's next event.
func (m *lineMatcher) computeNextOffset() int64 {
	offsetDelta := m.run.groups[0].offsetDelta
	if offsetDelta < 0 {
		offsetDelta = m.lineLength - offsetDelta
	}
	return m.eventOffset + offsetDelta
}

// flushRun moves runEvents to the batch. If they cannot extend it, it first emits the
// batch and starts a new one.
func (m *lineMatcher) flushRun() error {
	if len(m.runEvents) == 0 {
		return nil
	}
	if !m.canExtendBatch() {
		if err := m.emit(m.batch); err != nil {
			return err
		}
		m.batch = &ingest.Batch{Stream: m.run.Stream, Range: m.run.Range, File: m.run.File, FirstLine: m.run.firstLine, Log: m.run.Log}
		m.batchSource, m.batchBytes = m.run.eventSource, 0
		if m.batchSource.Host != "" {
			m.batch.Headers = map[string]string{"host": m.batchSource.Host}
		}
	}
	m.batch.Events = append(m.batch.Events, m.runEvents...)
	m.batch.Range.End = m.run.End
	m.batchBytes += m.runBytes
	m.runEvents, m.runBytes = m.runEvents[:0], 0
	return nil
}

// canExtendBatch reports whether the run directly follows the batch in the same source, and fits in it.
func (m *lineMatcher) canExtendBatch() bool {
	b := m.batch
	if b == nil || m.batchSource != m.run.eventSource || b.Range.End != m.run.Start || m.batchBytes+m.runBytes > ingest.MaxBatchBytes {
		return false
	}
	return b.FirstLine == 0 && m.run.firstLine == 0 || b.FirstLine > 0 && m.run.firstLine == b.FirstLine+int64(len(b.Events))
}
