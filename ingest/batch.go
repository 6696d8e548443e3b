package ingest

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"sync"

	"weir/internal/position"
)

// MaxBatchBytes is the maximum size of the text that a source puts in one batch. It is
// large so that a backlog needs few syncs.
const MaxBatchBytes = 4 << 20

// Batch is a sequence of events from one stream. The events are the lines of Data,
// which has no per-event cost, until an operation materializes them in Events.
type Batch struct {
	Stream position.Stream `json:"stream"`
	// Range is the range of the stream that the batch covers, including events that a
	// filter dropped and the truncated bytes of an overlong line.
	Range position.Range `json:"range"`
	// File is the path that the lines were read from. FirstLine is the 1-based number of
	// the first line, or 0 if it is unknown. Log is the collecting host's metadata about
	// File, for the warehouse sink. None of them is part of an event's identity.
	File      string `json:"file,omitempty"`
	FirstLine int64  `json:"first_line,omitempty"`
	Log       string `json:"log,omitempty"`
	// Headers are shared by all the events.
	Headers map[string]string `json:"headers,omitempty"`
	// Data contains the lines verbatim. Only the last may lack its newline.
	Data []byte `json:"-"`
	// Events, if not nil, replace Data. They are sorted by offset.
	Events []Event `json:"-"`
	// Replayable means that the source can read the batch again after a crash. A volatile
	// channel then blocks Emit until the sink has committed the batch.
	Replayable bool `json:"-"`

	buffer *[MaxBatchBytes + metadataReserveBytes]byte
}

// metadataReserveBytes lets a channel read a full batch and its metadata into one buffer.
const metadataReserveBytes = 16 << 10

var bufferPool = sync.Pool{New: func() any { return new([MaxBatchBytes + metadataReserveBytes]byte) }}

// NewBatch returns an empty batch whose Data has a capacity of at least MaxBatchBytes.
func NewBatch() *Batch {
	buffer := bufferPool.Get().(*[MaxBatchBytes + metadataReserveBytes]byte)
	return &Batch{Data: buffer[:0], buffer: buffer}
}

// Release returns the batch's buffer to the pool, which also invalidates its views.
// The batch's last owner may call it.
func (b *Batch) Release() {
	if b.buffer != nil {
		bufferPool.Put(b.buffer)
	}
	b.Data, b.Events, b.buffer = nil, nil, nil
}

// View returns a batch that aliases b's memory. Releasing the view does not affect b.
func (b *Batch) View() *Batch {
	view := *b
	view.buffer = nil
	return &view
}

// Clone returns a deep copy of b.
func (b *Batch) Clone() *Batch {
	clone := b.View()
	clone.Headers, clone.Data, clone.Events = maps.Clone(b.Headers), bytes.Clone(b.Data), slices.Clone(b.Events)
	if b.Events != nil {
		bodies := make([]byte, 0, b.Size())
		for i, e := range b.Events {
			bodies = append(bodies, e.Body...)
			clone.Events[i].Body = bodies[len(bodies)-len(e.Body) : len(bodies) : len(bodies)]
			clone.Events[i].Headers = slices.Clone(e.Headers)
		}
	}
	return clone
}

// Len returns the number of events.
func (b *Batch) Len() int {
	if b.Events != nil {
		return len(b.Events)
	}
	lines := bytes.Count(b.Data, []byte("\n"))
	if len(b.Data) > 0 && b.Data[len(b.Data)-1] != '\n' {
		lines++
	}
	return lines
}

// CountEvents returns the total number of events in batches.
func CountEvents(batches []*Batch) (events int64) {
	for _, b := range batches {
		events += int64(b.Len())
	}
	return events
}

// Size returns the approximate size of the events in bytes.
func (b *Batch) Size() int {
	size := len(b.Data)
	for _, e := range b.Events {
		size += len(e.Body) + 1
		for _, h := range e.Headers {
			size += len(h.Key) + len(h.Value)
		}
	}
	return size
}

// Lines yields each line's offset in the stream, and its text without LF or CRLF.
// All lines of a multi-line event have that event's offset.
func (b *Batch) Lines() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		offset := b.Range.Start
		for line := range bytes.Lines(b.Data) {
			if !yield(offset, trimLineEnding(line)) {
				return
			}
			offset += int64(len(line))
		}
		for _, e := range b.Events {
			if len(e.Body) == 0 && !yield(e.Offset, nil) {
				return
			}
			for line := range bytes.Lines(e.Body) {
				if !yield(e.Offset, trimLineEnding(line)) {
					return
				}
			}
		}
	}
}

func trimLineEnding(line []byte) []byte { return trimLastByte(trimLastByte(line, '\n'), '\r') }

// trimLastByte is bytes.TrimSuffix for a one-byte suffix. It runs for each line, and is much faster.
func trimLastByte(line []byte, suffix byte) []byte {
	if n := len(line) - 1; n >= 0 && line[n] == suffix {
		return line[:n]
	}
	return line
}

// DropBefore removes the lines of Data that end at or before offset, which must be
// less than b.Range.End. A line that contains offset is retained whole.
func (b *Batch) DropBefore(offset int64) {
	dataOffset := max(min(offset-b.Range.Start, int64(len(b.Data))-1), 0)
	lineStart := bytes.LastIndexByte(b.Data[:dataOffset], '\n') + 1
	b.FirstLine += int64(bytes.Count(b.Data[:lineStart], []byte("\n")))
	b.Range.Start += int64(lineStart)
	b.Data = b.Data[lineStart:]
}
