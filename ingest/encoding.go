package ingest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
)

// batchMetadata is the line of JSON that starts an encoded batch. It is followed by the
// batch's Data or, if Listed is true, by its events. An event is its offset relative to
// Range.Start, its header count, the keys and values, and its body. Numbers are
// uvarints, and strings are length-prefixed.
type batchMetadata struct {
	*Batch
	Listed bool `json:"listed,omitempty"`
	// Length is the size of the content in bytes. It is set only if another batch follows.
	Length *int `json:"length,omitempty"`
}

var errMalformedEvents = errors.New("the events of a batch are truncated or out of order")

// Encode returns buffers whose concatenation is the format in which batches are stored
// and sent between weir agents, and their total size. A buffer may alias a batch's Data.
func Encode(batches ...*Batch) (buffers [][]byte, size int) {
	for i, b := range batches {
		metadata, content := batchMetadata{Batch: b, Listed: b.Events != nil}, b.encodeContent()
		if i < len(batches)-1 {
			metadata.Length = new(len(content))
		}
		metadataJSON, _ := json.Marshal(metadata) // strings and numbers cannot fail
		buffers = append(buffers, append(metadataJSON, '\n'), content)
		size += len(metadataJSON) + 1 + len(content)
	}
	return buffers, size
}

func (b *Batch) encodeContent() []byte {
	if b.Events == nil {
		return b.Data
	}
	content := make([]byte, 0, b.Size()+8*len(b.Events))
	for _, e := range b.Events {
		content = binary.AppendUvarint(content, uint64(e.Offset-b.Range.Start))
		content = binary.AppendUvarint(content, uint64(len(e.Headers)))
		for _, h := range e.Headers {
			content = appendLengthPrefixed(appendLengthPrefixed(content, h.Key), h.Value)
		}
		content = appendLengthPrefixed(content, e.Body)
	}
	return content
}

func appendLengthPrefixed[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// Decode sets b to the first batch in encoded, and returns the remaining bytes.
// b aliases encoded.
func (b *Batch) Decode(encoded []byte) (remaining []byte, err error) {
	return b.DecodeWithLimit(encoded, func(int) error { return nil })
}

// DecodeWithLimit is Decode for untrusted input. Before it allocates events and their
// headers, it calls reserveItems with their count, and stops if that returns an error.
func (b *Batch) DecodeWithLimit(encoded []byte, reserveItems func(items int) error) (remaining []byte, err error) {
	metadataJSON, content, _ := bytes.Cut(encoded, []byte("\n"))
	metadata := batchMetadata{Batch: b}
	if err := json.Unmarshal(metadataJSON, &metadata); err != nil {
		return nil, fmt.Errorf("invalid batch metadata: %w", err)
	}
	if b.Range.Start < 0 || b.Range.End < b.Range.Start {
		return nil, fmt.Errorf("invalid batch range %d to %d", b.Range.Start, b.Range.End)
	}
	if metadata.Length != nil {
		if *metadata.Length < 0 || *metadata.Length > len(content) {
			return nil, errMalformedEvents
		}
		content, remaining = content[:*metadata.Length], content[*metadata.Length:]
	}
	if !metadata.Listed {
		b.Data, b.Events = content, nil
		return remaining, nil
	}
	b.Data, b.Events = nil, []Event{}
	r := eventReader{input: content, reserveItems: reserveItems}
	for previous := (Event{Offset: -1}); len(r.input) > 0; {
		e := r.readEvent(b.Range.Start, previous.Headers)
		if r.reserveErr != nil {
			return nil, r.reserveErr
		}
		if r.failed || e.Offset <= previous.Offset || e.Offset < b.Range.Start || e.Offset >= b.Range.End {
			return nil, errMalformedEvents
		}
		b.Events = append(b.Events, e)
		previous = e
	}
	return remaining, nil
}

type eventReader struct {
	input        []byte
	failed       bool
	reserveItems func(items int) error
	reserveErr   error
	headerSlab   []Header // preallocated memory for the events' header slices
}

// readEvent reads one event. It reuses the strings of previousHeaders where they are
// equal, which is the common case.
func (r *eventReader) readEvent(rangeStart int64, previousHeaders []Header) Event {
	e := Event{Offset: rangeStart + int64(r.readUvarint())}
	headerCount := int(min(r.readUvarint(), uint64(len(r.input)))) // a larger count cannot be valid
	r.reserveErr = r.reserveItems(1 + headerCount)
	if r.reserveErr != nil {
		return e
	}
	if headerCount > 0 {
		if len(r.headerSlab) < headerCount {
			r.headerSlab = make([]Header, max(headerCount, min(len(r.input)/16, 256)))
		}
		e.Headers, r.headerSlab = r.headerSlab[:0:headerCount], r.headerSlab[headerCount:]
	}
	for i := 0; i < headerCount && !r.failed; i++ {
		var h Header
		if i < len(previousHeaders) {
			h = previousHeaders[i]
		}
		if key := r.readLengthPrefixed(); string(key) != h.Key {
			h.Key = string(key)
		}
		if value := r.readLengthPrefixed(); string(value) != h.Value {
			h.Value = string(value)
		}
		e.Headers = append(e.Headers, h)
	}
	e.Body = r.readLengthPrefixed()
	return e
}

func (r *eventReader) readUvarint() uint64 {
	n, size := binary.Uvarint(r.input)
	r.input, r.failed = r.input[max(size, 0):], r.failed || size <= 0
	return n
}

func (r *eventReader) readLengthPrefixed() []byte {
	length := r.readUvarint()
	if length > uint64(len(r.input)) {
		r.failed = true
		return nil
	}
	value := r.input[:length:length]
	r.input = r.input[length:]
	return value
}
