package warehouse

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/internal/position"
)

// ErrConflict means that another writer has committed an overlapping change. Nothing of
// the commit took effect, so the caller can retry from a new snapshot.
var ErrConflict = errors.New("another writer committed a conflicting change to the warehouse")

// Snapshot is the immutable state after the commit Version, expressed as the one Change
// that would build it from an empty warehouse. Its Files are sorted by day.
type Snapshot struct {
	Version int64
	Change

	modTime time.Time // of the commit Version
}

// ID is the same for all writers of a warehouse, and differs for any other, including its backups.
func (s *Snapshot) ID() string {
	return fmt.Sprintf("%.4x", sha256.Sum256(append([]byte(s.Metadata[backupIDKey]), s.VisitorKey...)))
}

// ListTableFiles returns the files of table.
func (s *Snapshot) ListTableFiles(table string) []File {
	return slices.DeleteFunc(slices.Clone(s.Files), func(f File) bool { return f.Table != table })
}

// checkConflicts returns ErrConflict unless c can follow s.
func (s *Snapshot) checkConflicts(c *Change) error {
	hasConflict := c.VisitorKey != nil && s.VisitorKey != nil
	if c.IsRebuild {
		// Hits that were committed during the rebuild would keep their old derived values.
		hasConflict = c.Generation != s.Generation+1 || len(c.RemovedPaths) != len(s.ListTableFiles(Hits))
	} else if len(c.Files) > 0 {
		hasConflict = hasConflict || c.Generation != s.Generation || c.Zone != nil && s.Zone != nil && *c.Zone != *s.Zone
	}
	for stream, ranges := range c.CommittedRanges {
		hasConflict = hasConflict || slices.ContainsFunc(ranges, s.CommittedRanges[stream].OverlapsRange)
	}
	for key, expectedValue := range c.ExpectedMetadata {
		hasConflict = hasConflict || s.Metadata[key] != expectedValue
	}
	if len(c.RemovedPaths) > 0 && !hasConflict {
		committedPaths := s.CollectFilePaths()
		hasConflict = slices.ContainsFunc(c.RemovedPaths, func(path string) bool { return !committedPaths[path] })
	}
	if hasConflict {
		return ErrConflict
	}
	return nil
}

// CollectFilePaths returns the set of the paths of all files.
func (s *Snapshot) CollectFilePaths() map[string]bool {
	paths := make(map[string]bool, len(s.Files))
	for _, f := range s.Files {
		paths[f.Path] = true
	}
	return paths
}

// listReplacedPaths returns the set of the paths that c removes from s.
func (s *Snapshot) listReplacedPaths(c *Change) map[string]bool {
	replacedPaths := map[string]bool{}
	for _, path := range c.RemovedPaths {
		replacedPaths[path] = true
	}
	type partition struct {
		table string
		day   Day
	}
	recomputed := map[partition]bool{}
	for _, f := range c.Files {
		if f.IsDerived() {
			recomputed[partition{f.Table, f.Day}] = true
		}
	}
	if len(recomputed) == 0 && !c.IsRebuild {
		return replacedPaths
	}
	for _, f := range s.Files {
		if f.IsDerived() && (c.IsRebuild || recomputed[partition{f.Table, f.Day}]) {
			replacedPaths[f.Path] = true
		}
	}
	return replacedPaths
}

// applyCommits returns the snapshot after commits. It does not modify s.
func (s *Snapshot) applyCommits(commits ...*commit) *Snapshot {
	next := *s
	next.Files = slices.Clone(s.Files)
	next.CommittedRanges, next.Metadata = mergeCommittedRanges(s.CommittedRanges, commits), cloneMap(s.Metadata)
	next.Lines = LineCounts{}
	next.Lines.Add(s.Lines)
	for _, c := range commits {
		next.Version, next.modTime = c.Version, c.modTime
		if c.VisitorKey != nil {
			next.VisitorKey = c.VisitorKey
		}
		next.Generation = max(next.Generation, c.Generation)
		if next.Zone == nil || c.IsRebuild {
			next.Zone = c.Zone
		}
		if replacedPaths := next.listReplacedPaths(&c.Change); len(replacedPaths) > 0 {
			next.Files = slices.DeleteFunc(next.Files, func(f File) bool { return replacedPaths[f.Path] })
		}
		next.setFingerprints(c.Fingerprints)
		next.Files = append(next.Files, c.Files...)
		next.Lines.Rejected.subtractLines(c.RetriedLineCounts)
		next.Lines.Add(c.Lines)
		maps.Copy(next.Metadata, c.Metadata)
	}
	slices.SortStableFunc(next.Files, func(a, b File) int { return cmp.Compare(a.Day, b.Day) })
	return &next
}

func (s *Snapshot) setFingerprints(fingerprintByPath map[string]string) {
	if len(fingerprintByPath) == 0 {
		return
	}
	for i, file := range s.Files {
		s.Files[i].Fingerprint = cmp.Or(fingerprintByPath[file.Path], file.Fingerprint)
	}
}

// mergeCommittedRanges returns the union of committed and the ranges of commits. It does
// not modify committed, and makes one pass over each stream however many ranges it gains.
func mergeCommittedRanges(committed map[position.Stream]position.Ranges, commits []*commit) map[position.Stream]position.Ranges {
	added := map[position.Stream]position.Ranges{}
	for _, c := range commits {
		for stream, ranges := range c.CommittedRanges {
			added[stream] = append(added[stream], ranges...)
		}
	}
	if len(added) > 0 {
		committed = cloneMap(committed)
	}
	for stream, ranges := range added {
		ranges = append(ranges, committed[stream]...)
		slices.SortFunc(ranges, func(a, b position.Range) int { return cmp.Compare(a.Start, b.Start) })
		merged := ranges[:0]
		for _, r := range ranges {
			if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End {
				merged[last].End = max(merged[last].End, r.End)
			} else if r.Start < r.End {
				merged = append(merged, r)
			}
		}
		committed[stream] = slices.Clone(merged)
	}
	return committed
}

// cloneMap is maps.Clone, but never returns nil.
func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}
