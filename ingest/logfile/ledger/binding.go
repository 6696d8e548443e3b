package ledger

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"weir/internal/position"
)

// FileID identifies a file independently of its name.
type FileID struct {
	Inode uint64 `json:"inode"`
	// BirthTime, in Unix nanoseconds, distinguishes files that reuse an inode. If the file
	// system does not record it, Directory is set, which at least distinguishes file systems.
	BirthTime int64  `json:"born,omitempty"`
	Directory string `json:"dir,omitempty"`
}

// FileBinding ties a stream to one file, for a source that treats files with equal
// content as different data.
type FileBinding struct {
	Stream position.Stream `json:"stream"`
	File   FileID          `json:"file"`
	// Path is the file's latest path, and FirstPath is the path at which the stream started.
	Path      string `json:"path"`
	FirstPath string `json:"first_path"`
	// Size is the number of bytes read from the file, before any decompression.
	Size       int64 `json:"size,omitempty"`
	Compressed bool  `json:"packed,omitempty"`
	// MissingSince is when the file was found to be missing or overwritten. Ended is set
	// if File no longer identifies the stream's file.
	MissingSince time.Time `json:"lost,omitzero"`
	Ended        bool      `json:"ended,omitempty"`
}

// NewStreamID returns a random ID for a stream that is not identified by its content.
func (l *Ledger) NewStreamID() position.Stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	return position.Stream(l.origin + "/" + rand.Text()[:16])
}

// SetBinding records binding, which replaces any earlier binding of its stream.
func (l *Ledger) SetBinding(binding FileBinding) error {
	return l.withLatestState(func() error { return l.appendRecord(journalRecord{Binding: &binding}) })
}

// FindBinding returns the binding of file, unless that has ended.
func (l *Ledger) FindBinding(file FileID) (binding FileBinding, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	binding, ok = l.bindings[l.streamIDsByFile[file]]
	return binding, ok
}

// ListBindings returns all bindings, in no particular order.
func (l *Ledger) ListBindings() []FileBinding {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.bindings))
}

// GetStreamLength returns the number of bytes read from stream id, or 0 if it is unknown.
func (l *Ledger) GetStreamLength(id position.Stream) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stream := l.streams[id]; stream != nil {
		return stream.Length
	}
	return 0
}

// RemoveStream deletes stream id with its cursor offsets, binding and finished files.
func (l *Ledger) RemoveStream(id position.Stream) error {
	return l.withLatestState(func() error { return l.appendRecord(journalRecord{RemovedStream: id}) })
}

func (l *Ledger) applyBinding(binding FileBinding) {
	l.deleteBinding(binding.Stream)
	l.applyStreamUpdate(&streamState{ID: binding.Stream})
	l.bindings[binding.Stream] = binding
	if !binding.Ended {
		l.streamIDsByFile[binding.File] = binding.Stream
	}
}

func (l *Ledger) deleteBinding(id position.Stream) {
	if file := l.bindings[id].File; l.streamIDsByFile[file] == id {
		delete(l.streamIDsByFile, file)
	}
	delete(l.bindings, id)
}

// FilePrefix describes the first batch of a file.
type FilePrefix struct {
	Length int64

	ledger        *Ledger
	firstLineHash uint64
	matchesPrefix func(*streamState) bool
}

// MatchesStream reports whether the prefix is consistent with the hashes of stream id.
func (p FilePrefix) MatchesStream(id position.Stream) bool {
	p.ledger.mu.Lock()
	defer p.ledger.mu.Unlock()
	stream := p.ledger.streams[id]
	return stream != nil && p.matchesPrefix(stream)
}

// FindMatchingBindings returns the bindings of the streams that match the prefix.
func (p FilePrefix) FindMatchingBindings() (bindings []FileBinding) {
	p.ledger.mu.Lock()
	defer p.ledger.mu.Unlock()
	for _, stream := range p.ledger.streamsByFirstLine[p.firstLineHash] {
		if binding, ok := p.ledger.bindings[stream.ID]; ok && p.matchesPrefix(stream) {
			bindings = append(bindings, binding)
		}
	}
	return bindings
}

// StreamResolver returns the stream of a file. That stream must have a binding, and must
// match the prefix.
type StreamResolver func(FilePrefix) (position.Stream, error)

// NewMatcherWithResolver returns a StreamMatcher that takes the file's stream from
// resolver instead of selecting it by content.
func (l *Ledger) NewMatcherWithResolver(resolver StreamResolver) *StreamMatcher {
	return &StreamMatcher{ledger: l, resolver: resolver}
}

// callResolver sets streamID from the resolver, if there is one and streamID is not set.
func (m *StreamMatcher) callResolver(firstLine []byte, matchesPrefix func(*streamState) bool) (err error) {
	if m.streamID == "" && m.resolver != nil {
		m.streamID, err = m.resolver(FilePrefix{m.hasher.length, m.ledger, xxh3.Hash(firstLine), matchesPrefix})
	}
	return err
}
