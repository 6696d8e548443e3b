package hdfs

import (
	"fmt"

	"weir/internal/recordlog"
)

const (
	journalVersion = 1
	// journalSlackBytes is how far the journal may grow beyond twice the size of its
	// header before it is compacted.
	journalSlackBytes = 1 << 20
)

// journal persists the state. Its header is a snapshot, and each record is a change.
type journal struct {
	state
	log          *recordlog.Journal[journalRecord, journalRecord]
	maxSizeBytes int64
	isClosed     bool
}

func newJournal(path string) *journal {
	j := &journal{state: newState()}
	j.log = recordlog.NewJournal(path, j)
	return j
}

// Reset implements recordlog.State.
func (j *journal) Reset(header journalRecord) error {
	if header.Version > journalVersion {
		return fmt.Errorf("a later version of weir wrote it in format %d", header.Version)
	}
	j.state = newState()
	j.Apply(header)
	return nil
}

// commit makes record durable and applies it to the state.
func (j *journal) commit(record journalRecord) error {
	if j.log.Size() > j.maxSizeBytes {
		if err := j.compact(); err != nil {
			return err
		}
	}
	return j.log.Commit(record)
}

// compact replaces the file with a snapshot of the state.
func (j *journal) compact() error {
	if err := j.log.Rewrite(); err != nil {
		return err
	}
	j.maxSizeBytes = 2*j.log.Size() + journalSlackBytes
	return nil
}

func (j *journal) close() {
	j.isClosed = true
	j.log.Close()
}
