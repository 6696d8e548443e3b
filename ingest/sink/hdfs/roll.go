package hdfs

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// rollDueFiles rolls the files that have reached RollInterval, IdleTimeout or half of
// StageBytes, and then the least recently used beyond MaxOpenFiles. The caller must hold s.mu.
func (s *sink) rollDueFiles() {
	now, stageOffset := time.Now(), s.activeSegment+s.segmentSizes[s.activeSegment]
	s.rollFiles(func(f *outputFile) bool {
		// An open file prevents the deletion of its segments, which also contain other files' data.
		firstExtent := f.Extents[0]
		return stageOffset-firstExtent.Segment-firstExtent.Start >= s.config.StageBytes/2 ||
			hasReachedLimit(now.Sub(time.UnixMilli(f.OpenedMillis)), s.config.RollInterval) ||
			hasReachedLimit(now.Sub(f.lastWriteAt), s.config.IdleTimeout)
	})
	if excessCount := len(s.openFiles) - s.config.MaxOpenFiles; excessCount > 0 {
		lastEvicted := slices.SortedFunc(maps.Values(s.openFiles), compareLastWrite)[excessCount-1]
		s.rollFiles(func(f *outputFile) bool { return compareLastWrite(f, lastEvicted) <= 0 })
	}
}

func compareLastWrite(a, b *outputFile) int {
	return cmp.Or(a.lastWriteAt.Compare(b.lastWriteAt), cmp.Compare(a.ID, b.ID))
}

// hasReachedLimit reports whether value is at least limit. A limit of 0 means no limit.
func hasReachedLimit[T int64 | time.Duration](value, limit T) bool {
	return limit > 0 && value >= limit
}

// rollFiles closes the open files for which shouldRoll is true, and enqueues them for
// upload. The caller must hold s.mu.
func (s *sink) rollFiles(shouldRoll func(*outputFile) bool) {
	for expandedPath, f := range s.openFiles {
		if shouldRoll(f) {
			delete(s.openFiles, expandedPath)
			s.enqueueUpload(f)
		}
	}
}

// rollAllFiles rolls every open file. The caller must hold s.mu.
func (s *sink) rollAllFiles() { s.rollFiles(func(*outputFile) bool { return true }) }
