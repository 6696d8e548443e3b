package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/position"
)

const (
	stateFileName = "roll.json"

	// Only recent batches are redelivered, so the state retains the most recent streams, and the
	// most recent ranges of each. The last transaction's ranges are always retained.
	maxStreams = 1024
	maxRanges  = 64
)

// rollState is the committed state of a file_roll sink.
type rollState struct {
	// File is the path of the current file, if any, and Length is its committed length.
	File   string `json:"file,omitempty"`
	Length int64  `json:"length,omitempty"`
	// Owned is true once the sink has created File, and false while it only intends to.
	Owned           bool                   `json:"owned,omitempty"`
	CommittedRanges ingest.DeliveredRanges `json:"held,omitempty"`
	// LastCommits maps each stream to the number of the last commit that added to it.
	LastCommits map[position.Stream]int64 `json:"used,omitempty"`
	Commits     int64                     `json:"commits"`
}

// recoverState loads the state at path, rolls its file back to the committed length, and
// clears the reference to that file.
func recoverState(path string) (*rollState, error) {
	s := &rollState{CommittedRanges: ingest.DeliveredRanges{}, LastCommits: map[position.Stream]int64{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, fmt.Errorf("%s is corrupt; delete it to continue, which may repeat the last lines: %w", path, err)
	}
	if s.File == "" {
		return s, nil
	}
	err = s.rollBackFile()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot roll back an uncommitted write: %w", err)
	}
	s.File, s.Length, s.Owned = "", 0, false
	if err := s.save(path); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *rollState) rollBackFile() error {
	info, err := os.Stat(s.File)
	switch {
	case err != nil:
		return err
	case s.Length == 0 && (s.Owned || info.Size() == 0):
		if err := os.Remove(s.File); err != nil {
			return err
		}
		return durable.Sync(filepath.Dir(s.File))
	case s.Owned && info.Size() > s.Length:
		if err := os.Truncate(s.File, s.Length); err != nil {
			return err
		}
		return durable.Sync(s.File)
	}
	return nil
}

func (s *rollState) save(path string) error {
	data, _ := json.Marshal(s) // strings and numbers cannot fail
	return durable.WriteFile(path, data)
}

// recordCommit counts a commit, and evicts the oldest streams and ranges, except those in
// written.
func (s *rollState) recordCommit(written ingest.DeliveredRanges) {
	s.Commits++
	for stream, writtenRanges := range written {
		ranges := s.CommittedRanges[stream]
		firstWrittenIndex := slices.IndexFunc(ranges, writtenRanges.OverlapsRange)
		s.CommittedRanges[stream], s.LastCommits[stream] = ranges[max(min(firstWrittenIndex, len(ranges)-maxRanges), 0):], s.Commits
	}
	if excess := len(s.LastCommits) - max(maxStreams, len(written)); excess > 0 {
		byAge := slices.SortedFunc(maps.Keys(s.LastCommits), func(a, b position.Stream) int { return cmp.Compare(s.LastCommits[a], s.LastCommits[b]) })
		for _, stream := range byAge[:excess] {
			delete(s.CommittedRanges, stream)
			delete(s.LastCommits, stream)
		}
	}
}
