package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"weir/internal/position"
)

// A prefix hash is stored at the end of each of a stream's first densePrefixLines lines,
// and then at the first line end after each growth by 1/prefixGrowthDivisor. A shorter
// copy is verified up to its last prefix hash. Stored ledgers depend on these values.
const (
	densePrefixLines    = 256
	prefixGrowthDivisor = 64
	prefixHashBytes     = 4
)

// ErrDiverged means that a file matched a prefix of a known stream and then differed from
// it. Read the file again from offset 0, with the same StreamMatcher.
var ErrDiverged = errors.New("the file diverges from a stream with the same prefix")

// StreamMatcher consumes one file from offset 0 and determines its stream.
//
// It selects the longest known stream that matches the bytes consumed so far. That is
// safe before the end of the file, since the matching bytes belong to that stream too.
type StreamMatcher struct {
	ledger          *Ledger
	hasher          prefixHasher
	streamID        position.Stream
	rejectedStreams []position.Stream
	resolver        StreamResolver // nil if the stream is selected by content
}

// NewMatcher returns a StreamMatcher that selects the file's stream by content.
func (l *Ledger) NewMatcher() *StreamMatcher { return &StreamMatcher{ledger: l} }

// Reset makes m consume from offset 0 again. The streams from which the file diverged stay rejected.
func (m *StreamMatcher) Reset() { m.streamID, m.hasher = "", prefixHasher{} }

// HashFirstLine returns the hash by which the ledger indexes a stream that starts with data.
func HashFirstLine(data []byte) uint64 {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	return xxh3.Hash(bytes.TrimSuffix(line, []byte("\r")))
}

// FindStreamStart returns the index of the first line in data that is the first line of another
// known stream, or len(data). data is the next bytes of a stream whose first line has firstLineHash.
// Bytes that are already recorded in that stream are not searched, so their identity never changes.
func (m *StreamMatcher) FindStreamStart(firstLineHash uint64, data []byte) (index int) {
	hasher := m.hasher
	hasher.prefixHashes = slices.Clone(hasher.prefixHashes)
	matchesPrefix := hasher.consumeData(data)
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	var recordedBytes int64
	for _, stream := range m.ledger.streamsByFirstLine[firstLineHash] {
		// A stream may be longer than its copy, by the lines that were written before its truncation.
		if matchesPrefix(stream) {
			recordedBytes = max(recordedBytes, stream.Length)
		}
	}
	for line := range bytes.Lines(data) {
		if m.hasher.length+int64(index) >= recordedBytes {
			if hash := HashFirstLine(line); hash != firstLineHash && len(m.ledger.streamsByFirstLine[hash]) > 0 {
				break
			}
		}
		index += len(line)
	}
	return index
}

// Skip hashes and verifies data, the next bytes of a line that is too long for a batch,
// without recording them.
func (m *StreamMatcher) Skip(data []byte) error {
	matchesPrefix := m.hasher.consumeData(data)
	if m.streamID == "" {
		return nil
	}
	return m.ledger.withLatestState(func() error {
		_, err := m.verifyStream(matchesPrefix)
		return err
	})
}

// Advance consumes data, the next bytes of the file, and returns their stream. firstLine
// is the file's first line, and is used only in the first call.
func (m *StreamMatcher) Advance(firstLine, data []byte) (position.Stream, error) {
	matchesPrefix := m.hasher.consumeData(data)
	if err := m.callResolver(firstLine, matchesPrefix); err != nil {
		return "", err
	}
	err := m.ledger.withLatestState(func() (err error) {
		var stream *streamState
		if m.streamID == "" {
			stream = m.selectStream(xxh3.Hash(firstLine), matchesPrefix)
		} else {
			stream, err = m.verifyStream(matchesPrefix)
		}
		if err != nil {
			return err
		}
		m.streamID = stream.ID
		return m.extendStream(stream, firstLine)
	})
	return m.streamID, err
}

// extendStream records the hashes of the consumed bytes beyond stream.Length, if there are any.
func (m *StreamMatcher) extendStream(stream *streamState, firstLine []byte) error {
	if m.hasher.length <= stream.Length {
		return nil
	}
	firstLineHash := stream.FirstLineHash
	if stream.Length == 0 {
		firstLineHash = xxh3.Hash(firstLine)
	}
	return m.ledger.appendRecord(journalRecord{Stream: &streamState{
		ID:            stream.ID,
		FirstLineHash: firstLineHash,
		Length:        m.hasher.length,
		ContentHash:   m.hasher.hash.Sum64(),
		PrefixHashes:  m.hasher.prefixHashes[min(len(stream.PrefixHashes), len(m.hasher.prefixHashes)):],
	}})
}

// verifyStream returns the selected stream if it still exists and matches. Otherwise it
// resets the matcher and returns ErrDiverged.
func (m *StreamMatcher) verifyStream(matchesPrefix func(*streamState) bool) (*streamState, error) {
	stream := m.ledger.streams[m.streamID]
	if stream != nil && matchesPrefix(stream) {
		return stream, nil
	}
	if stream != nil {
		m.rejectedStreams = append(m.rejectedStreams, stream.ID)
	}
	m.Reset()
	return nil, ErrDiverged
}

// selectStream returns the longest matching stream that was not rejected, or a new stream.
func (m *StreamMatcher) selectStream(firstLineHash uint64, matchesPrefix func(*streamState) bool) *streamState {
	var longest *streamState
	candidates := m.ledger.streamsByFirstLine[firstLineHash]
	for _, stream := range candidates {
		if (longest == nil || stream.Length > longest.Length) && !slices.Contains(m.rejectedStreams, stream.ID) && matchesPrefix(stream) {
			longest = stream
		}
	}
	if longest != nil {
		return longest
	}
	// The ID is derived from the content, so it is the same again if a crash loses its record.
	return &streamState{ID: position.Stream(fmt.Sprintf("%s/%016x.%d", m.ledger.origin, firstLineHash, len(candidates)))}
}

// prefixHasher computes the content hash and the prefix hashes of a stream.
type prefixHasher struct {
	hash           xxh3.Hasher
	length         int64
	prefixHashes   []byte
	nextHashOffset int64 // the next prefix ends at the first newline at or after this offset
}

// consumeData hashes data. It returns a predicate that reports whether a stream that
// matched the preceding bytes also matches data.
func (h *prefixHasher) consumeData(data []byte) (matchesPrefix func(*streamState) bool) {
	previous := *h
	h.hashData(data)
	return func(stream *streamState) bool {
		commonLength := min(len(stream.PrefixHashes), len(h.prefixHashes))
		if !bytes.Equal(stream.PrefixHashes[:commonLength], h.prefixHashes[:commonLength]) {
			return false
		}
		if stream.Length <= previous.length || stream.Length > h.length {
			return true
		}
		// The stream ends within data, so its ContentHash can be verified.
		hash := previous.hash
		_, _ = hash.Write(data[:stream.Length-previous.length])
		return hash.Sum64() == stream.ContentHash
	}
}

func (h *prefixHasher) hashData(data []byte) {
	for len(data) > 0 {
		chunkLength, endsPrefix := len(data), false
		if searchStart := max(h.nextHashOffset-h.length, 0); searchStart < int64(chunkLength) {
			if i := bytes.IndexByte(data[searchStart:], '\n'); i >= 0 {
				chunkLength, endsPrefix = int(searchStart)+i+1, true
			}
		}
		_, _ = h.hash.Write(data[:chunkLength]) // writing to a hash never fails
		h.length += int64(chunkLength)
		data = data[chunkLength:]
		if endsPrefix {
			h.prefixHashes = binary.LittleEndian.AppendUint32(h.prefixHashes, uint32(h.hash.Sum64()))
			if len(h.prefixHashes) >= densePrefixLines*prefixHashBytes {
				h.nextHashOffset = h.length + h.length/prefixGrowthDivisor
			}
		}
	}
}
