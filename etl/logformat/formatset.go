package logformat

import (
	"slices"
	"sync"
	"sync/atomic"
)

// maxFormats bounds the formats of one log, each of which an unknown line is tried against.
const maxFormats = 24

// A formatSet holds the inferred formats of a log, the newest first. It is safe for concurrent use.
type formatSet struct {
	mu      sync.Mutex // serializes writers
	formats atomic.Pointer[[]*inferredFormat]
	// jsonDescription describes the first JSON line that was a hit.
	jsonDescription atomic.Pointer[FormatDescription]
}

// listFormats returns the formats. The caller must not modify the slice.
func (s *formatSet) listFormats() []*inferredFormat {
	if formats := s.formats.Load(); formats != nil {
		return *formats
	}
	return nil
}

// add inserts f. It removes the formats with the same template, and those that satisfy
// isSuperseded, which may be nil.
func (s *formatSet) add(f *inferredFormat, isSuperseded func(*inferredFormat) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	formats := []*inferredFormat{f}
	for _, old := range s.listFormats() {
		if old.description.Template != f.description.Template && (isSuperseded == nil || !isSuperseded(old)) {
			formats = append(formats, old)
		} else if old.isUsed.Load() {
			f.markUsed()
		}
	}
	if len(formats) > maxFormats {
		// Evict the oldest provisional format, which describes few lines, or else the oldest.
		evicted := len(formats) - 1
		for i, old := range formats[1:] {
			if old.isProvisional() {
				evicted = i + 1
			}
		}
		formats = slices.Delete(formats, evicted, evicted+1)
	}
	s.formats.Store(&formats)
}

func (f *inferredFormat) markUsed() {
	if !f.isUsed.Load() { // a store would invalidate the cache line that other parsers read
		f.isUsed.Store(true)
	}
}
