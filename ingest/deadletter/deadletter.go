// Package deadletter stores the events that a sink's server permanently rejects, so that
// the sink can continue without losing them.
package deadletter

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/position"
)

// FileName is the name of the dead-letter file in a component's state directory.
const FileName = "rejected.jsonl"

const (
	// maxUnsyncedBytes is the buffer size above which Add calls Sync.
	maxUnsyncedBytes = 1 << 20
	// dedupWindowEntries is the minimum number of recent entries whose duplicates are detected.
	dedupWindowEntries = 1 << 16
	// warningInterval is the minimum time between warnings about rejected events.
	warningInterval = time.Minute
)

// Entry is one line of the file, as JSON.
type Entry struct {
	Position
	Time    time.Time         `json:"time"`
	Reason  string            `json:"reason"`
	File    string            `json:"file,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Binary replaces Body if the body is not valid UTF-8.
	Body   string `json:"body"`
	Binary []byte `json:"body_base64,omitempty"`
}

// Position identifies an event.
type Position struct {
	Stream position.Stream `json:"stream"`
	Offset int64           `json:"offset"`
}

// File is one component's dead-letter file. It is open only during Sync, so an operator may
// move it at any time. Only RejectedCount is safe for concurrent use.
type File struct {
	path        string
	logger      *slog.Logger
	syncedCount atomic.Int64

	recent, older map[Position]bool // nil until the file has been read
	unsynced      bytes.Buffer
	unsyncedCount int64 // the number of entries in unsynced
	lastReason    string
	warning       rate.Sometimes
}

// New returns the dead-letter file in env.StateDir. The first Sync of an entry creates it.
func New(env ingest.Env) *File {
	return &File{path: filepath.Join(env.StateDir, FileName), logger: env.Logger, warning: rate.Sometimes{Interval: warningInterval}}
}

// Add buffers an entry for e, an event of b, unless it is a duplicate. It retains no memory
// of b or e. The entry is durable only after Sync, which a sink calls in Commit.
func (f *File) Add(b *ingest.Batch, e *ingest.Event, reason string) error {
	if f.recent == nil {
		if err := f.loadPositions(); err != nil {
			f.recent = nil
			return fmt.Errorf("cannot read the rejected events: %w", err)
		}
	}
	if f.unsynced.Len() > maxUnsyncedBytes {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	eventPosition := Position{b.Stream, e.Offset}
	if f.recent[eventPosition] || f.older[eventPosition] {
		return nil
	}
	entry := Entry{Position: eventPosition, Time: time.Now().UTC(), Reason: reason, File: b.File, Headers: map[string]string{}}
	for _, h := range b.AppendHeaders(nil, e) {
		entry.Headers[h.Key] = h.Value
	}
	if utf8.Valid(e.Body) {
		entry.Body = string(e.Body)
	} else {
		entry.Binary = e.Body
	}
	encoder := json.NewEncoder(&f.unsynced)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(entry); err != nil {
		return err
	}
	f.recordPosition(eventPosition)
	f.unsyncedCount++
	f.lastReason = reason
	return nil
}

func (f *File) recordPosition(eventPosition Position) {
	if len(f.recent) >= dedupWindowEntries {
		f.recent, f.older = map[Position]bool{}, f.recent
	}
	f.recent[eventPosition] = true
}

// loadPositions reads the positions that earlier runs rejected, and truncates a torn last line.
func (f *File) loadPositions() error {
	f.recent = map[Position]bool{}
	file, err := durable.OpenFile(f.path, os.O_RDWR)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for end := int64(0); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if err := file.Truncate(end); err != nil {
				return err
			}
			// The previous run may have crashed between its write and its sync.
			return f.syncFileAndDirectory(file)
		} else if err != nil {
			return err
		}
		end += int64(len(line))
		var eventPosition Position
		if err := json.Unmarshal(line, &eventPosition); err == nil {
			f.recordPosition(eventPosition)
		}
	}
}

// Sync makes the added entries durable. After an error they remain buffered for the next call.
func (f *File) Sync() error {
	if f.unsyncedCount == 0 {
		return nil
	}
	if err := f.appendUnsynced(); err != nil {
		return fmt.Errorf("cannot write the rejected events: %w", err)
	}
	total := f.syncedCount.Add(f.unsyncedCount)
	f.unsynced, f.unsyncedCount = bytes.Buffer{}, 0
	f.warning.Do(func() {
		f.logger.Warn("events rejected and written to the reject file", "reason", f.lastReason, "total_count", total, "file", f.path)
	})
	return nil
}

func (f *File) appendUnsynced() error {
	dir := filepath.Dir(f.path)
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	if err := durable.RequireFreeSpace(dir, durable.FullReserve, 0); err != nil {
		return err
	}
	file, err := durable.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = file.Write(f.unsynced.Bytes())
	if err == nil {
		err = f.syncFileAndDirectory(file)
	}
	if err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	return nil
}

func (f *File) syncFileAndDirectory(file durable.File) error {
	if err := file.Sync(); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(f.path))
}

// RejectedCount implements ingest.RejectionCounter. It counts the entries that f has synced.
func (f *File) RejectedCount() int64 { return f.syncedCount.Load() }
