package hdfs

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/position"
)

// A snapshot retains up to maxCommittedRanges ranges for deduplication, starting with
// the most recently committed streams.
const (
	maxCommittedRanges = 20_000
	maxRangesPerStream = maxCommittedRanges / 4
)

// target is the part of Config that is persisted with a staged file, so that a later
// configuration change does not affect that file.
type target struct {
	// Root is the URL of the directory that contains all files of the target.
	Root         string            `json:"root"`
	Suffix       string            `json:"suffix,omitempty"`
	InUsePrefix  string            `json:"in_use_prefix,omitempty"`
	InUseSuffix  string            `json:"in_use_suffix,omitempty"`
	Format       fileformat.Format `json:"format"`
	WriteSidecar bool              `json:"side_file,omitempty"`
}

// buildPaths returns the final and the in-use path in dir of the file with prefix and number.
func (t target) buildPaths(dir, prefix string, number int64) (finalPath, inUsePath string) {
	name := prefix + "." + strconv.FormatInt(number, 10) + t.Suffix
	return path.Join(dir, name), path.Join(dir, t.InUsePrefix+name+t.InUseSuffix)
}

// outputFile is a staged file that is open or awaiting upload.
type outputFile struct {
	ID int64 `json:"id"`
	// TargetIndex is an index into state.targets. Dir is relative to that target's Root.
	TargetIndex  int      `json:"target,omitempty"`
	Dir          string   `json:"dir,omitempty"`
	Prefix       string   `json:"prefix,omitempty"`
	OpenedMillis int64    `json:"opened,omitempty"`
	Extents      []extent `json:"extents,omitempty"`
	// Number is the number in the file name, or 0 until an unused one is reserved.
	Number int64 `json:"number,omitempty"`

	// These fields are not persisted, since a restart rolls all files.
	rollCounters
	lastWriteAt time.Time
}

// rollCounters are compared with Config.RollCount and Config.RollBytes.
type rollCounters struct{ eventCount, bodyBytes int64 }

// journalRecord is a change to the state. The journal's header has the same type, and
// contains the whole state.
type journalRecord struct {
	Version    int      `json:"version,omitempty"`
	OwnerID    string   `json:"owner,omitempty"`
	Targets    []target `json:"targets,omitempty"`
	LastNumber int64    `json:"last,omitempty"`

	Committed []streamRanges `json:"held,omitempty"`
	// Each of Files is a new file, or adds extents or a number to the file with its ID.
	Files       []*outputFile `json:"files,omitempty"`
	UploadedIDs []int64       `json:"uploaded,omitempty"`
}

type streamRanges struct {
	Stream position.Stream `json:"stream"`
	Ranges position.Ranges `json:"ranges"`
}

// state is the result of applying all journal records.
type state struct {
	ownerID      string // identifies this sink's reservations
	targets      []target
	lastNumber   int64
	files        map[int64]*outputFile // by ID
	liveBytes    map[int64]int64       // by segment: the bytes that files reference
	committed    ingest.DeliveredRanges
	lastCommitAt map[position.Stream]int64 // values of logicalClock
	logicalClock int64
}

func newState() state {
	return state{files: map[int64]*outputFile{}, liveBytes: map[int64]int64{}, committed: ingest.DeliveredRanges{}, lastCommitAt: map[position.Stream]int64{}}
}

// Apply implements recordlog.State.
func (s *state) Apply(record journalRecord) {
	if record.Version != 0 {
		s.ownerID, s.targets, s.lastNumber = record.OwnerID, record.Targets, record.LastNumber
	}
	for _, entry := range record.Committed {
		s.logicalClock++
		s.lastCommitAt[entry.Stream] = s.logicalClock
		if s.committed[entry.Stream] == nil {
			s.committed[entry.Stream] = entry.Ranges
			continue
		}
		for _, r := range entry.Ranges {
			s.committed[entry.Stream] = s.committed[entry.Stream].Add(r)
		}
	}
	for _, f := range record.Files {
		s.adjustLiveBytes(f.Extents, +1)
		s.lastNumber = max(s.lastNumber, f.Number)
		if existing := s.files[f.ID]; existing != nil {
			existing.Extents = appendExtents(existing.Extents, f.Extents...)
			existing.Number = f.Number
		} else {
			s.files[f.ID] = f
		}
	}
	for _, id := range record.UploadedIDs {
		s.adjustLiveBytes(s.files[id].Extents, -1)
		delete(s.files, id)
	}
}

// adjustLiveBytes adds the sizes of extents to liveBytes if sign is +1, and subtracts them if it is -1.
func (s *state) adjustLiveBytes(extents []extent, sign int64) {
	for _, e := range extents {
		s.liveBytes[e.Segment] += sign * (e.End - e.Start)
		if s.liveBytes[e.Segment] == 0 {
			delete(s.liveBytes, e.Segment)
		}
	}
}

// listFilesByID returns the files, oldest first.
func (s *state) listFilesByID() []*outputFile {
	return slices.SortedFunc(maps.Values(s.files), func(a, b *outputFile) int { return cmp.Compare(a.ID, b.ID) })
}

// Snapshot implements recordlog.State. It first evicts the committed ranges beyond
// maxCommittedRanges, which are too old to be redelivered.
func (s *state) Snapshot() (journalRecord, []journalRecord) {
	header := journalRecord{Version: journalVersion, OwnerID: s.ownerID, Targets: s.targets, LastNumber: s.lastNumber, Files: s.listFilesByID()}
	compareNewestFirst := func(a, b position.Stream) int { return cmp.Compare(s.lastCommitAt[b], s.lastCommitAt[a]) }
	retainedCount := 0
	for _, stream := range slices.SortedFunc(maps.Keys(s.committed), compareNewestFirst) {
		if retainedCount >= maxCommittedRanges {
			delete(s.committed, stream)
			delete(s.lastCommitAt, stream)
			continue
		}
		ranges := s.committed[stream]
		ranges = ranges[max(len(ranges)-maxRangesPerStream, 0):]
		s.committed[stream] = ranges
		header.Committed = append(header.Committed, streamRanges{stream, ranges})
		retainedCount += len(ranges)
	}
	slices.Reverse(header.Committed)
	return header, nil
}
