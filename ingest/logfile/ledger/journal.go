package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"weir/internal/durable"
	"weir/internal/recordlog"
)

const (
	formatVersion = 1
	// compactionSlackRecords is added to twice the number of live records to give the
	// record count above which the journal is rewritten.
	compactionSlackRecords = 20_000
)

// journalHeader is the first frame of the journal file.
type journalHeader struct {
	Version int    `json:"version"`
	Origin  string `json:"origin"`
}

// journal persists a Ledger in a recordlog.Journal that several processes may share.
// It is the recordlog.State of that journal.
type journal struct {
	ledger *Ledger
	file   *recordlog.Journal[journalHeader, journalRecord]
	lock   *flock.Flock
	path   string
	// originPath is a file with a copy of the origin. Its existence distinguishes a lost
	// journal from a first start.
	originPath string
}

func openJournal(directory string, l *Ledger) (*journal, error) {
	if err := durable.MkdirAll(directory); err != nil {
		return nil, err
	}
	j := &journal{
		ledger:     l,
		lock:       flock.New(filepath.Join(directory, "lock")),
		path:       filepath.Join(directory, "journal"),
		originPath: filepath.Join(directory, "origin"),
	}
	j.file = recordlog.NewJournal(j.path, j)
	return j, nil
}

// withLock takes the lock between processes, brings the ledger up to date, rewrites the
// file if that is due, and calls operation.
func (j *journal) withLock(operation func() error) (err error) {
	if err := j.lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.lock.Unlock()) }()
	if err := j.catchUp(); err != nil {
		return fmt.Errorf("ledger: %w", err)
	}
	liveRecordCount := len(j.ledger.streams) + len(j.ledger.finishedFiles) + len(j.ledger.bindings)
	if j.file.NeedsRewrite() || j.file.RecordCount() > 2*liveRecordCount+compactionSlackRecords {
		if err := j.file.Rewrite(); err != nil {
			return err
		}
	}
	return operation()
}

// catchUp applies the changes of other processes. At the first start it creates the file.
func (j *journal) catchUp() error {
	err := j.file.CatchUp()
	if errors.Is(err, recordlog.ErrUnreadableHeader) && isMissing(j.originPath) && isMissing(j.path) {
		err = j.createFile()
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return err
	case errors.Is(err, recordlog.ErrUnreadableHeader):
		return fmt.Errorf("%s is missing or corrupt, and without it lines would count twice: restore the data directory from a backup (%w)", j.path, err)
	case errors.Is(err, recordlog.ErrCorrupt):
		return fmt.Errorf("%w: restore the data directory from a backup", err)
	}
	return err
}

// createFile writes an empty journal with a new origin, and loads it.
func (j *journal) createFile() error {
	j.ledger.resetState(newOrigin())
	if err := j.file.Rewrite(); err != nil {
		return err
	}
	return j.file.Load()
}

// Reset implements recordlog.State. It also writes the origin file if that is missing,
// which must follow the creation of the journal file.
func (j *journal) Reset(header journalHeader) error {
	if header.Version > formatVersion {
		return fmt.Errorf("%s has format %d, and this weir reads up to %d: upgrade weir", j.path, header.Version, formatVersion)
	}
	if isMissing(j.originPath) {
		if err := durable.WriteFile(j.originPath, []byte(header.Origin+"\n")); err != nil {
			return err
		}
	}
	j.ledger.resetState(header.Origin)
	return nil
}

// Apply implements recordlog.State.
func (j *journal) Apply(record journalRecord) { j.ledger.applyRecord(record) }

// Snapshot implements recordlog.State.
func (j *journal) Snapshot() (journalHeader, []journalRecord) {
	return journalHeader{Version: formatVersion, Origin: j.ledger.origin}, j.ledger.listSnapshotRecords()
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
