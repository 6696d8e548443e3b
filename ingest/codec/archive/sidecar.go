package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"path"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/position"
	"weir/internal/recordlog"
)

// A sidecar is one recordlog frame in a gzip envelope. The payload is a sidecarHeader
// as one line of JSON, followed by the file's events as runs of varints. A run consists
// of the index of its source, the start and length of its range, its first line number,
// its event groups, a zero, and the checksum of its text. An event group consists of the
// three fields of eventGroup.
const sidecarVersion = 1

// GetSidecarPath returns the path of the sidecar of the file at filePath.
func GetSidecarPath(filePath string) string {
	return path.Join(path.Dir(filePath), "."+path.Base(filePath)+".weir")
}

type sidecarHeader struct {
	Version int               `json:"version"`
	Format  fileformat.Format `json:"format"`
	// FileBytes and FirstLineChecksum distinguish a truncated file from a different file.
	FileBytes         int64         `json:"size"`
	FirstLineChecksum uint32        `json:"first"`
	Sources           []eventSource `json:"sources"`
}

type eventSource struct {
	Stream position.Stream `json:"stream"`
	File   string          `json:"file,omitempty"`
	Log    string          `json:"log,omitempty"`
	Host   string          `json:"host,omitempty"`
}

// eventGroup is the run-length encoding of consecutive events with the same offsetDelta
// and linesPerEvent. Usually one group covers all events of a run but the first.
type eventGroup struct {
	eventCount int64
	// offsetDelta is the distance from the previous event's offset, or from the start of
	// the run. -1 and -2 mean the previous line's length plus a terminator of 1 or 2 bytes.
	offsetDelta int64
	// linesPerEvent is the number of lines that a reader sees for each event.
	linesPerEvent int64
}

// isLineBased reports whether format turns a body that contains a newline into two lines.
func isLineBased(format fileformat.Format) bool {
	return format.SequenceValueClass == "" && format.Serializer.Name != fileformat.AvroEvent
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// truncateLine returns the prefix of line that is guaranteed to be read back unchanged.
func truncateLine(line []byte) []byte { return line[:min(len(line), position.MaxLineBytes)] }

// SidecarBuilder accumulates the content of a sidecar.
type SidecarBuilder struct {
	header        sidecarHeader
	sourceIndexes map[eventSource]int
	encodedRuns   []byte
	hasFirstLine  bool
}

// NewSidecarBuilder returns a builder for the sidecar of a file in format. It returns nil for
// text without newlines, in which event boundaries cannot be recovered.
func NewSidecarBuilder(format fileformat.Format) *SidecarBuilder {
	if isLineBased(format) && format.Serializer.AppendNewline == "false" {
		return nil
	}
	return &SidecarBuilder{header: sidecarHeader{Version: sidecarVersion, Format: format}, sourceIndexes: map[eventSource]int{}}
}

// Write implements io.Writer. It must receive the bytes of the file, which it counts.
func (s *SidecarBuilder) Write(p []byte) (int, error) {
	s.header.FileBytes += int64(len(p))
	return len(p), nil
}

// AddBatch records b, the file's next events, as one run. A reader buffers a whole run to
// verify its checksum, so b should be small.
func (s *SidecarBuilder) AddBatch(b *ingest.Batch) {
	source := eventSource{b.Stream, b.File, b.Log, b.Headers["host"]}
	if _, exists := s.sourceIndexes[source]; !exists {
		s.sourceIndexes[source] = len(s.header.Sources)
		s.header.Sources = append(s.header.Sources, source)
	}
	s.appendVarints(int64(s.sourceIndexes[source]), b.Range.Start, b.Range.End-b.Range.Start, b.FirstLine)
	splitsBodies := b.Events != nil && isLineBased(s.header.Format)
	var group eventGroup
	var checksum uint32
	previousOffset, lineLength := b.Range.Start, int64(0)
	for e := range b.All() {
		next := eventGroup{eventCount: group.eventCount, offsetDelta: e.Offset - previousOffset}
		if terminatorBytes := next.offsetDelta - lineLength; terminatorBytes == 1 || terminatorBytes == 2 {
			next.offsetDelta = -terminatorBytes
		}
		for unread, hasMore := e.Body, true; hasMore; next.linesPerEvent++ {
			line := unread
			hasMore = false
			if splitsBodies {
				line, unread, hasMore = bytes.Cut(unread, []byte("\n"))
			}
			line = truncateLine(line)
			checksum, lineLength = crc32.Update(checksum, castagnoli, line), int64(len(line))
			if !s.hasFirstLine {
				s.header.FirstLineChecksum, s.hasFirstLine = checksum, true
			}
		}
		if next != group {
			s.appendGroup(group)
			next.eventCount = 0
		}
		next.eventCount++
		group, previousOffset = next, e.Offset
	}
	s.appendGroup(group)
	s.appendVarints(0, int64(checksum))
}

func (s *SidecarBuilder) appendGroup(group eventGroup) {
	if group.eventCount > 0 {
		s.appendVarints(group.eventCount, group.offsetDelta, group.linesPerEvent)
	}
}

func (s *SidecarBuilder) appendVarints(values ...int64) {
	for _, value := range values {
		s.encodedRuns = binary.AppendVarint(s.encodedRuns, value)
	}
}

// Bytes returns the encoded sidecar.
func (s *SidecarBuilder) Bytes() []byte {
	header, _ := json.Marshal(s.header) // cannot fail for strings and numbers
	var frame bytes.Buffer
	_, _ = recordlog.WriteFrame(&frame, header, []byte("\n"), s.encodedRuns) // cannot fail for a bytes.Buffer
	return encodeEnvelope(frame.Bytes())
}

// errSidecarCorrupt is a predicate: readWithSidecar prepends the sidecar's name.
var errSidecarCorrupt = errors.New("is corrupt")

// sidecarReader decodes the runs of a sidecar.
type sidecarReader struct {
	sidecarHeader
	unread    []byte
	isCorrupt bool
}

// eventRun describes consecutive events of a file that came from one range of one source.
type eventRun struct {
	eventSource
	position.Range
	firstLine int64
	groups    []eventGroup
	checksum  uint32
}

func parseSidecar(envelope []byte) (*sidecarReader, error) {
	frame, err := decodeEnvelope(envelope)
	if err != nil {
		return nil, errSidecarCorrupt
	}
	payload, err := recordlog.ReadFrame(bytes.NewReader(frame), 0, nil)
	if err != nil {
		return nil, errSidecarCorrupt
	}
	header, encodedRuns, _ := bytes.Cut(payload, []byte("\n"))
	r := &sidecarReader{unread: encodedRuns}
	if err := json.Unmarshal(header, &r.sidecarHeader); err != nil {
		return nil, errSidecarCorrupt
	}
	if r.Version != sidecarVersion {
		return nil, errors.New("is from a later version of weir")
	}
	return r, nil
}

func (r *sidecarReader) readRun() (eventRun, error) {
	var run eventRun
	sourceIndex := r.readVarint(0)
	run.Start = r.readVarint(0)
	run.End = run.Start + r.readVarint(0)
	run.firstLine = r.readVarint(0)
	for eventCount := r.readVarint(0); eventCount > 0 && !r.isCorrupt; eventCount = r.readVarint(0) {
		offsetDelta := r.readVarint(-2)
		linesPerEvent := r.readVarint(1)
		run.groups = append(run.groups, eventGroup{eventCount, offsetDelta, linesPerEvent})
	}
	run.checksum = uint32(r.readVarint(0))
	if r.isCorrupt || sourceIndex >= int64(len(r.Sources)) || len(run.groups) == 0 {
		return run, errSidecarCorrupt
	}
	run.eventSource = r.Sources[sourceIndex]
	return run, nil
}

// readVarint returns the next varint. It sets isCorrupt if that is malformed or below minValue.
func (r *sidecarReader) readVarint(minValue int64) int64 {
	value, size := binary.Varint(r.unread)
	r.unread = r.unread[max(size, 0):]
	r.isCorrupt = r.isCorrupt || size <= 0 || value < minValue
	return value
}
