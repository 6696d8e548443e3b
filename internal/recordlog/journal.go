package recordlog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"weir/internal/durable"
)

// ErrUnreadableHeader wraps the cause when a journal cannot be opened or its header
// cannot be decoded. The cause is fs.ErrNotExist if the file is missing.
var ErrUnreadableHeader = errors.New("cannot read the journal header")

// State is the in-memory state that a Journal persists.
type State[Header, Record any] interface {
	// Reset replaces the state with the one that header describes. It returns an
	// error to reject the journal, such as one with an unknown format version.
	Reset(header Header) error
	// Apply adds one record to the state.
	Apply(record Record)
	// Snapshot returns a header and records that reproduce the state.
	Snapshot() (Header, []Record)
}

// Journal persists a State as a file of JSON frames: a header and then records. The
// header is only written by Rewrite, which is atomic, so it is never a torn frame.
//
// A Journal is not safe for concurrent use. Processes may share the file if each
// holds an exclusive lock around its calls, and calls CatchUp after acquiring it.
type Journal[Header, Record any] struct {
	path  string
	state State[Header, Record]

	file        durable.File
	fileInfo    fs.FileInfo // identifies file, to detect a rewrite by another process
	size        int64
	recordCount int

	fileUnsynced      bool
	directoryUnsynced bool
	needsRewrite      bool
	closed            bool
}

// NewJournal returns the journal at path without accessing the file. Call Load to
// read an existing file, or Rewrite to create one.
func NewJournal[Header, Record any](path string, state State[Header, Record]) *Journal[Header, Record] {
	return &Journal[Header, Record]{path: path, state: state}
}

// Size returns the length of the file in bytes.
func (j *Journal[Header, Record]) Size() int64 { return j.size }

// RecordCount returns the number of records after the header.
func (j *Journal[Header, Record]) RecordCount() int { return j.recordCount }

// NeedsRewrite reports whether an I/O error may have left the file different from the
// state. If so, the next Append, Commit or Sync rewrites the file first: the kernel
// may drop the pages of a failed sync, and then report success for the next sync.
func (j *Journal[Header, Record]) NeedsRewrite() bool { return j.needsRewrite }

// Load opens the file, resets the state from its header and replays its records. It
// truncates a torn last record. Corruption before the last record is ErrCorrupt.
func (j *Journal[Header, Record]) Load() error {
	j.closeFile()
	j.closed = false
	durable.RemoveTempFiles(j.path)
	header, headerSize, err := j.readHeader()
	if err != nil {
		j.closeFile()
		return fmt.Errorf("%w: %w", ErrUnreadableHeader, err)
	}
	if err := j.state.Reset(header); err != nil {
		j.closeFile()
		return err
	}
	j.size, j.recordCount = headerSize, 0
	// The process that renamed the file may have crashed before it synced the directory.
	j.directoryUnsynced = true
	return j.replayRecords()
}

// readHeader opens the file and returns its header and the size of the header's frame.
func (j *Journal[Header, Record]) readHeader() (header Header, frameSize int64, err error) {
	if err := j.openFile(); err != nil {
		return header, 0, err
	}
	payload, err := ReadFrame(j.file, 0, nil)
	if err != nil {
		return header, 0, err
	}
	err = json.Unmarshal(payload, &header)
	return header, ComputeFrameSize(len(payload)), err
}

// CatchUp replays the records that other processes have appended. It calls Load if
// the file is not open, or has been replaced or truncated.
func (j *Journal[Header, Record]) CatchUp() error {
	info, err := os.Stat(j.path)
	switch {
	case j.file.File == nil || err != nil || !os.SameFile(info, j.fileInfo) || info.Size() < j.size:
		return j.Load()
	case info.Size() == j.size:
		return nil
	}
	return j.replayRecords()
}

// replayRecords applies the records from offset j.size to the end of the file.
func (j *Journal[Header, Record]) replayRecords() (err error) {
	j.fileUnsynced = true // the caller may depend on a record that its writer never synced
	j.size, err = RecoverFrames(j.file, j.size, func(payload []byte) error {
		var record Record
		if err := json.Unmarshal(payload, &record); err != nil {
			return err
		}
		j.state.Apply(record)
		j.recordCount++
		return nil
	})
	return err
}

// Append writes record and applies it to the state. The record is durable after the
// next Sync. If Append fails, the state is unchanged.
func (j *Journal[Header, Record]) Append(record Record) error { return j.appendRecord(record, false) }

// Commit writes and syncs record, and then applies it to the state. If Commit fails,
// the state is unchanged, but a crash before the next rewrite may restore the record.
func (j *Journal[Header, Record]) Commit(record Record) error { return j.appendRecord(record, true) }

func (j *Journal[Header, Record]) appendRecord(record Record, sync bool) error {
	if err := j.prepareWrite(); err != nil {
		return err
	}
	payload, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if sync {
		if err := j.syncDirectory(); err != nil {
			return err
		}
	}
	frameSize, err := AppendFrame(j.file, j.size, sync, payload)
	if err != nil {
		// A failed unsynced write that was truncated needs no rewrite, which would
		// fail too on a full disk.
		info, statErr := j.file.Stat()
		j.needsRewrite = sync || statErr != nil || info.Size() != j.size
		return err
	}
	j.size += frameSize
	j.recordCount++
	j.fileUnsynced = !sync
	j.state.Apply(record)
	return nil
}

// Sync makes every record that was appended or replayed durable.
func (j *Journal[Header, Record]) Sync() error {
	if err := j.prepareWrite(); err != nil {
		return err
	}
	if err := j.syncDirectory(); err != nil {
		return err
	}
	if !j.fileUnsynced {
		return nil
	}
	err := j.file.Sync()
	j.fileUnsynced, j.needsRewrite = false, err != nil
	return err
}

func (j *Journal[Header, Record]) syncDirectory() error {
	if !j.directoryUnsynced {
		return nil
	}
	err := durable.Sync(filepath.Dir(j.path))
	j.directoryUnsynced, j.needsRewrite = false, err != nil
	return err
}

// prepareWrite rewrites the file if that is needed, and fails if the file is not open.
func (j *Journal[Header, Record]) prepareWrite() error {
	switch {
	case j.needsRewrite:
		return j.Rewrite()
	case j.file.File == nil:
		return fs.ErrClosed
	}
	return nil
}

// Rewrite atomically and durably replaces the file with a snapshot of the state.
func (j *Journal[Header, Record]) Rewrite() error {
	if j.closed {
		return fs.ErrClosed
	}
	j.needsRewrite = true // an error after the rename leaves j.file unlinked
	header, records := j.state.Snapshot()
	err := durable.Write(j.path, func(file io.Writer) error { return writeSnapshot(file, header, records) })
	if err != nil {
		return fmt.Errorf("writing %s: %w", j.path, err)
	}
	j.closeFile()
	if err := j.openFile(); err != nil {
		return err
	}
	j.size, j.recordCount = j.fileInfo.Size(), len(records)
	j.fileUnsynced, j.directoryUnsynced, j.needsRewrite = false, false, false
	return nil
}

func writeSnapshot[Record any](file io.Writer, header any, records []Record) error {
	buffer := bufio.NewWriter(file)
	if err := writeJSONFrame(buffer, header); err != nil {
		return err
	}
	for _, record := range records {
		if err := writeJSONFrame(buffer, record); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func writeJSONFrame(w io.Writer, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = WriteFrame(w, payload)
	return err
}

// Close closes the file without syncing it. Writes then fail with fs.ErrClosed until
// Load or CatchUp opens the file again.
func (j *Journal[Header, Record]) Close() {
	j.closeFile()
	j.closed = true
}

func (j *Journal[Header, Record]) openFile() error {
	file, err := durable.OpenFile(j.path, os.O_RDWR)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	j.file, j.fileInfo = file, info
	return nil
}

func (j *Journal[Header, Record]) closeFile() {
	j.file.Close() // Sync and Commit report write errors
	j.file = durable.File{}
}
