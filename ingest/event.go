package ingest

import (
	"crypto/rand"
	"iter"
	"maps"
	"slices"
	"sync/atomic"

	"weir/internal/position"
)

// Event is a Flume event: headers and a body, which is usually a line without its
// line ending.
type Event struct {
	// Offset is the position in the batch's stream, and identifies the event. The event
	// covers the stream up to the next event's Offset.
	Offset int64
	Body   []byte
	// Headers are specific to this event, and override the batch's.
	Headers []Header
}

// Header is one header of an event.
type Header struct{ Key, Value string }

// SetHeader sets a header of this event only.
func (e *Event) SetHeader(key, value string) {
	if i := e.findHeader(key); i >= 0 {
		e.Headers[i].Value = value
	} else {
		e.Headers = append(slices.Clip(e.Headers), Header{key, value}) // spare capacity may belong to another event
	}
}

func (e *Event) findHeader(key string) int {
	return slices.IndexFunc(e.Headers, func(h Header) bool { return h.Key == key })
}

// All yields the events.
func (b *Batch) All() iter.Seq[Event] {
	if b.Events != nil {
		return slices.Values(b.Events)
	}
	return func(yield func(Event) bool) {
		for offset, line := range b.Lines() {
			if !yield(Event{Offset: offset, Body: slices.Clip(line)}) {
				return
			}
		}
	}
}

// EditEvents calls editEvent for each event. editEvent may modify the body and the
// headers, and returns false to drop the event.
func (b *Batch) EditEvents(editEvent func(e *Event) (keep bool)) {
	b.materializeEvents()
	retained := b.Events[:0]
	for i := range b.Events {
		if editEvent(&b.Events[i]) {
			retained = append(retained, b.Events[i])
		}
	}
	if len(retained) < len(b.Events) {
		b.FirstLine = 0
	}
	b.Events = retained
}

// materializeEvents converts Data into Events.
func (b *Batch) materializeEvents() {
	if b.Events == nil {
		b.Events, b.Data = slices.AppendSeq(make([]Event, 0, b.Len()), b.All()), nil
	}
}

// GetHeader returns the value of the header key for e, which is an event of b.
func (b *Batch) GetHeader(e *Event, key string) (value string, ok bool) {
	if i := e.findHeader(key); i >= 0 {
		return e.Headers[i].Value, true
	}
	value, ok = b.Headers[key]
	return value, ok
}

// AppendHeaders appends the headers of e and those that it inherits from b to dst, in
// unspecified order.
func (b *Batch) AppendHeaders(dst []Header, e *Event) []Header {
	for key, value := range b.Headers {
		if e.findHeader(key) < 0 {
			dst = append(dst, Header{key, value})
		}
	}
	return append(dst, e.Headers...)
}

// SetHeader sets a header of every event. If preserve is true, existing values are retained.
func (b *Batch) SetHeader(key, value string, preserve bool) {
	if !preserve {
		b.RemoveHeaders(func(name string) bool { return name == key })
	} else if _, exists := b.Headers[key]; exists {
		return
	}
	if b.Headers == nil {
		b.Headers = map[string]string{}
	}
	b.Headers[key] = value
}

// RemoveHeaders removes from every event the headers for whose key match returns true.
func (b *Batch) RemoveHeaders(match func(key string) bool) {
	maps.DeleteFunc(b.Headers, func(key, _ string) bool { return match(key) })
	for i := range b.Events {
		e := &b.Events[i]
		e.Headers = slices.DeleteFunc(e.Headers, func(h Header) bool { return match(h.Key) })
	}
}

// Sequence assigns positions to the events of a source that has no file, by numbering
// them in a stream with a random ID. It is safe for concurrent use.
type Sequence struct {
	stream     position.Stream
	nextOffset atomic.Int64
}

// NewSequence starts a stream.
func NewSequence() *Sequence {
	return &Sequence{stream: position.Stream("events/" + rand.Text())}
}

// NewBatch takes ownership of events, and assigns them the next offsets of the stream.
func (s *Sequence) NewBatch(events []Event) *Batch {
	end := s.nextOffset.Add(int64(len(events)))
	start := end - int64(len(events))
	for i := range events {
		events[i].Offset = start + int64(i)
	}
	return &Batch{Stream: s.stream, Range: position.Range{Start: start, End: end}, Events: events}
}
