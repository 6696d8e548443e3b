package file

import (
	"bytes"
	"errors"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
)

// eventFormat describes how an agent converts lines to events. The zero value does not modify them.
type eventFormat struct {
	keepCR       bool
	maxLineChars int // 0 for no limit
	charset      charset.Charset
	offsetHeader bool
}

// applyTo converts batch.Data to batch.Events if the format modifies any line. resumesLine is
// set if the start of the first line was already emitted; a remainder that is only a line
// ending then produces no event.
func (f eventFormat) applyTo(batch *ingest.Batch, resumesLine bool) {
	firstLine, _, _ := bytes.Cut(batch.Data, []byte("\n"))
	dropFirst := resumesLine && (len(firstLine) == 0 || string(firstLine) == "\r" && !f.keepCR)
	if !dropFirst && !f.offsetHeader && f.charset.IsUTF8() && !f.changesLines(batch.Data) {
		return
	}
	events, offset := make([]ingest.Event, 0, batch.Len()), batch.Range.Start
	for line := range bytes.Lines(batch.Data) {
		body := bytes.TrimSuffix(line, []byte("\n"))
		if !f.keepCR {
			body = bytes.TrimSuffix(body, []byte("\r"))
		}
		for start, hasEvent := 0, !dropFirst || offset > batch.Range.Start; hasEvent; hasEvent = start < len(body) {
			end := start + f.measureEventLength(body[start:])
			events = append(events, ingest.Event{Offset: offset + int64(start), Body: body[start:end:end]})
			start = end
		}
		offset += int64(len(line))
	}
	if len(events) != batch.Len() {
		batch.FirstLine = 0
	}
	batch.Events, batch.Data = events, nil
	if f.offsetHeader {
		addOffsetHeaders(events)
	}
	if !f.charset.IsUTF8() {
		encodeBodies(events, f.charset.Encoder())
	}
}

// changesLines reports whether keepCR or maxLineChars may affect a line of data.
func (f eventFormat) changesLines(data []byte) bool {
	if f.keepCR && bytes.IndexByte(data, '\r') >= 0 {
		return true
	}
	if f.maxLineChars > 0 {
		for line := range bytes.Lines(data) {
			if len(line) > f.maxLineChars {
				return true
			}
		}
	}
	return false
}

// measureEventLength returns the length in bytes of the prefix of text that fits in one event.
func (f eventFormat) measureEventLength(text []byte) (n int) {
	if f.maxLineChars == 0 || len(text) <= f.maxLineChars {
		return len(text)
	}
	for range f.maxLineChars {
		_, size := utf8.DecodeRune(text[n:])
		n += size
	}
	return n
}

// addOffsetHeaders sets Flume's byteoffset header on each event. The values share one allocation.
func addOffsetHeaders(events []ingest.Event) {
	var digits []byte
	ends := make([]int, len(events)+1)
	for i, e := range events {
		digits = strconv.AppendInt(digits, e.Offset, 10)
		ends[i+1] = len(digits)
	}
	text, headers := string(digits), make([]ingest.Header, len(events))
	for i := range events {
		headers[i] = ingest.Header{Key: "byteoffset", Value: text[ends[i]:ends[i+1]]}
		events[i].Headers = headers[i : i+1 : i+1]
	}
}

func encodeBodies(events []ingest.Event, encoder transform.Transformer) {
	var bodies []byte
	for i := range events {
		start := len(bodies)
		bodies, _, _ = transform.Append(encoder, bodies, events[i].Body) // the encoder substitutes unmappable characters and never fails
		events[i].Body = bodies[start:len(bodies):len(bodies)]
	}
}

var errMalformed = errors.New("the file is not valid in inputCharset: fix the file, or set decodeErrorPolicy to REPLACE")

// strictDecoder is chained after a decoder, and fails at the first replacement character.
type strictDecoder struct{ transform.NopResetter }

func (strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	validPrefix, _, malformed := bytes.Cut(src, []byte(string(utf8.RuneError)))
	written, read, err = transform.Nop.Transform(dst, validPrefix, atEOF)
	if err == nil && malformed {
		err = errMalformed
	}
	return written, read, err
}
