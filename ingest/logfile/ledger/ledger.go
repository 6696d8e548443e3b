// Package ledger records the streams that were read from files, so that a file is
// identified by its content under any name, and the offset up to which each stream was
// shipped. Where files with equal content are different data, a FileBinding ties each
// stream to one file.
//
// Several processes may share a ledger. Before each update, a process takes a file lock
// and replays the records that the others have appended.
package ledger

import (
	"crypto/rand"
	"maps"
	"slices"
	"sync"

	"weir/internal/position"
)

// Ledger is the record of streams, cursors and bindings. It is safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	journal *journal // nil for an in-memory ledger
	origin  string

	streams            map[position.Stream]*streamState
	streamsByFirstLine map[uint64][]*streamState // by FirstLineHash
	finishedFiles      map[string]finishedFile   // by Signature
	bindings           map[position.Stream]FileBinding
	streamIDsByFile    map[FileID]position.Stream // of the bindings that have not ended
}

// streamState is the hashes of one stream's content, and its cursor offsets.
type streamState struct {
	ID            position.Stream `json:"id"`
	FirstLineHash uint64          `json:"head,omitempty"`
	// ContentHash is the hash of the Length bytes read so far. PrefixHashes has
	// prefixHashBytes of the hash of each prefix that prefixHasher selects.
	Length       int64            `json:"length,omitempty"`
	ContentHash  uint64           `json:"sum,omitempty"`
	PrefixHashes []byte           `json:"marks,omitempty"`
	Cursors      map[string]int64 `json:"cursors,omitempty"`
}

// finishedFile is a file that was read to its end.
type finishedFile struct {
	Signature string          `json:"signature"`
	Stream    position.Stream `json:"stream"`
	Length    int64           `json:"length"`
}

// journalRecord is one change to the ledger. Stream.PrefixHashes is appended to the
// stream's existing prefix hashes.
type journalRecord struct {
	Stream        *streamState    `json:"stream,omitempty"`
	Finished      *finishedFile   `json:"finished,omitempty"`
	Binding       *FileBinding    `json:"claim,omitempty"`
	RemovedStream position.Stream `json:"forgotten,omitempty"`
}

// NewInMemory returns a ledger that is not persisted.
func NewInMemory() *Ledger {
	l := new(Ledger)
	l.resetState(newOrigin())
	return l
}

// Open opens the ledger in directory, or creates one.
func Open(directory string) (*Ledger, error) {
	l := new(Ledger)
	var err error
	l.journal, err = openJournal(directory, l)
	if err != nil {
		return nil, err
	}
	// The first update loads the journal.
	if err := l.withLatestState(func() error { return nil }); err != nil {
		l.journal.file.Close()
		return nil, err
	}
	return l, nil
}

func newOrigin() string { return rand.Text()[:13] }

// Sync makes every record durable. Call it before lines are stored under the stream IDs
// that StreamMatcher.Advance returned.
func (l *Ledger) Sync() error {
	if !l.IsPersistent() {
		return nil
	}
	return l.withLatestState(l.journal.file.Sync)
}

// IsPersistent reports whether the ledger is stored on disk.
func (l *Ledger) IsPersistent() bool { return l.journal != nil }

// Close syncs the ledger and closes its files.
func (l *Ledger) Close() error {
	err := l.Sync()
	if l.journal != nil {
		l.journal.file.Close()
	}
	return err
}

// RecordFinishedFile records that the file with this signature is the first length bytes
// of stream id, so that it need not be read again.
func (l *Ledger) RecordFinishedFile(signature string, id position.Stream, length int64) error {
	return l.withLatestState(func() error {
		file := finishedFile{signature, id, length}
		if l.finishedFiles[signature] == file {
			return nil
		}
		return l.appendRecord(journalRecord{Finished: &file})
	})
}

// FindFinishedFile returns what RecordFinishedFile recorded for signature.
func (l *Ledger) FindFinishedFile(signature string) (id position.Stream, length int64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, ok := l.finishedFiles[signature]
	return file.Stream, file.Length, ok
}

// withLatestState calls operation on the latest state, while it excludes other goroutines
// and processes.
func (l *Ledger) withLatestState(operation func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.journal == nil {
		return operation()
	}
	return l.journal.withLock(operation)
}

// appendRecord writes record to the journal, if there is one, and applies it.
func (l *Ledger) appendRecord(record journalRecord) error {
	if l.journal != nil {
		return l.journal.file.Append(record) // which calls applyRecord
	}
	l.applyRecord(record)
	return nil
}

func (l *Ledger) applyRecord(record journalRecord) {
	if record.Finished != nil {
		l.finishedFiles[record.Finished.Signature] = *record.Finished
	}
	if record.Binding != nil {
		l.applyBinding(*record.Binding)
	}
	if stream := l.streams[record.RemovedStream]; stream != nil {
		l.deleteStream(stream)
	}
	if record.Stream != nil {
		l.applyStreamUpdate(record.Stream)
	}
}

// applyStreamUpdate creates or extends a stream. Its length and cursors never decrease.
func (l *Ledger) applyStreamUpdate(update *streamState) {
	stream := l.streams[update.ID]
	if stream == nil {
		stream = &streamState{ID: update.ID, Cursors: map[string]int64{}}
		l.streams[stream.ID] = stream
	}
	if stream.Length == 0 && update.Length > 0 {
		stream.FirstLineHash = update.FirstLineHash
		l.streamsByFirstLine[stream.FirstLineHash] = append(l.streamsByFirstLine[stream.FirstLineHash], stream)
	}
	if update.Length > stream.Length {
		stream.Length, stream.ContentHash = update.Length, update.ContentHash
		stream.PrefixHashes = append(stream.PrefixHashes, update.PrefixHashes...)
	}
	for name, offset := range update.Cursors {
		stream.Cursors[name] = max(stream.Cursors[name], offset)
	}
}

func (l *Ledger) deleteStream(stream *streamState) {
	l.deleteBinding(stream.ID)
	delete(l.streams, stream.ID)
	remaining := slices.DeleteFunc(l.streamsByFirstLine[stream.FirstLineHash], func(s *streamState) bool { return s == stream })
	if len(remaining) == 0 {
		delete(l.streamsByFirstLine, stream.FirstLineHash)
	} else {
		l.streamsByFirstLine[stream.FirstLineHash] = remaining
	}
	maps.DeleteFunc(l.finishedFiles, func(_ string, file finishedFile) bool { return file.Stream == stream.ID })
}

// resetState empties the ledger and sets its origin.
func (l *Ledger) resetState(origin string) {
	l.origin = origin
	l.streams = map[position.Stream]*streamState{}
	l.streamsByFirstLine = map[uint64][]*streamState{}
	l.finishedFiles = map[string]finishedFile{}
	l.bindings = map[position.Stream]FileBinding{}
	l.streamIDsByFile = map[FileID]position.Stream{}
}

// listSnapshotRecords returns the fewest records that reproduce the current state.
func (l *Ledger) listSnapshotRecords() []journalRecord {
	var records []journalRecord
	for _, streams := range l.streamsByFirstLine {
		for _, stream := range streams {
			records = append(records, journalRecord{Stream: stream})
		}
	}
	for _, stream := range l.streams {
		if stream.Length == 0 { // bound to a file, but not read yet
			records = append(records, journalRecord{Stream: stream})
		}
	}
	for _, binding := range l.bindings {
		records = append(records, journalRecord{Binding: &binding})
	}
	for _, file := range l.finishedFiles {
		records = append(records, journalRecord{Finished: &file})
	}
	return records
}
