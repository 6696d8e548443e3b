// Package avroevent writes and reads Flume's event as a bare Avro datum: a map of
// headers, then the body. Avro RPC, Kafka records and Avro files all use it.
package avroevent

import (
	"encoding/binary"
	"errors"
	"slices"

	"weir/ingest"
)

// MaxHeaders is the maximum number of headers of one event.
const MaxHeaders = 1000

// ErrMalformed is the error for data that is truncated or is not Avro.
var ErrMalformed = errors.New("the Avro data is truncated or malformed")

// ErrTooManyHeaders is the error for an event with more than MaxHeaders.
var ErrTooManyHeaders = errors.New("an event has more than 1000 headers")

// Append appends the datum of an event with headers and body to dst.
func Append(dst []byte, headers []ingest.Header, body []byte) []byte {
	if len(headers) > 0 {
		dst = binary.AppendVarint(dst, int64(len(headers)))
		for _, h := range headers {
			dst = AppendBytes(AppendBytes(dst, h.Key), h.Value)
		}
	}
	return AppendBytes(append(dst, 0), body)
}

// AppendBytes appends value to dst as an Avro string or bytes. For an Avro long, use
// binary.AppendVarint.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// Decoder decodes events. It reuses the previous event's header strings when they are
// equal, which is the common case. The zero Decoder is ready for use.
type Decoder struct {
	previousHeaders []ingest.Header // a copy, since the owner of an event may modify its headers
	headerCount     int             // the number of headers added to the current event
	headerArena     []ingest.Header // preallocated storage for the events' header slices
}

// Decode decodes the event at the start of datum, and returns the unread bytes. The body aliases datum.
func (d *Decoder) Decode(datum []byte) (e ingest.Event, unread []byte, err error) {
	r := Reader{Unread: datum}
	e = d.ReadEvent(&r)
	return e, r.Unread, r.Err
}

// ReadEvent decodes the next event from r, which records any error.
func (d *Decoder) ReadEvent(r *Reader) ingest.Event {
	for range r.IterateItems {
		key := r.ReadBytes()
		value := r.ReadBytes()
		if err := d.AddHeader(key, value); err != nil {
			r.SetError(err)
		}
	}
	return ingest.Event{Headers: d.TakeHeaders(), Body: r.ReadBytes()}
}

// AddHeader copies key and value as a header of the next event. Decoders for other
// encodings of Flume's event use it together with TakeHeaders.
func (d *Decoder) AddHeader(key, value []byte) error {
	if d.headerCount == MaxHeaders {
		return ErrTooManyHeaders
	}
	if d.headerCount == len(d.previousHeaders) {
		d.previousHeaders = append(d.previousHeaders, ingest.Header{})
	}
	h := &d.previousHeaders[d.headerCount]
	if string(key) != h.Key {
		h.Key = string(key)
	}
	if string(value) != h.Value {
		h.Value = string(value)
	}
	d.headerCount++
	return nil
}

// TakeHeaders returns the headers added since its previous call, and starts a new event.
func (d *Decoder) TakeHeaders() (headers []ingest.Header) {
	n := d.headerCount
	if n == 0 {
		return nil
	}
	if len(d.headerArena) < n {
		d.headerArena = make([]ingest.Header, max(n, 128))
	}
	headers, d.headerArena, d.headerCount = slices.Clip(d.headerArena[:n]), d.headerArena[n:], 0
	copy(headers, d.previousHeaders)
	return headers
}
