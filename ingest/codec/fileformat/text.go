package fileformat

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"weir/ingest"
)

type textWriter struct {
	dst                         io.Writer
	appendsNewline, withHeaders bool
	headers                     HeaderSorter
}

func newTextWriter(dst io.Writer, s Serializer) *textWriter {
	return &textWriter{dst: dst, appendsNewline: s.AppendNewline != "false", withHeaders: s.Name == HeaderAndText}
}

func (w *textWriter) writeBatch(b *ingest.Batch) error {
	if w.appendsNewline && !w.withHeaders && bytes.HasSuffix(b.Data, []byte("\n")) && bytes.IndexByte(b.Data, '\r') < 0 {
		_, err := w.dst.Write(b.Data)
		return err
	}
	w.headers.Reset(b)
	return writeBuffered(w.dst, func(out *bufio.Writer) {
		for e := range b.All() {
			line := out.AvailableBuffer()
			if w.withHeaders {
				line = append(w.headers.AppendHeaders(line, &e), ' ')
			}
			line = append(line, e.Body...)
			if w.appendsNewline {
				line = append(line, '\n')
			}
			_, _ = out.Write(line)
		}
	})
}

func (w *textWriter) flush() error { return nil }

// maxLineBytes is far above the longest event that a source produces from a log line.
const maxLineBytes = 16 << 20

// ErrLongLine is yielded with the truncated prefix of a line that exceeds maxLineBytes.
var ErrLongLine = fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)

// printedHeadersPattern matches the start of a HEADER_AND_TEXT line, and never that of a JSON line.
var printedHeadersPattern = regexp.MustCompile(`^\{(?:[^\s"{}=]+=.*?)?\} `)

func readText(r *bufio.Reader, yield func(Record, error) bool) error {
	var longLine []byte
	for isFirstLine, withHeaders := true, false; ; isFirstLine = false {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for longLine = append(longLine[:0], line...); errors.Is(err, bufio.ErrBufferFull); {
				line, err = r.ReadSlice('\n')
				longLine = append(longLine, line[:min(len(line), maxLineBytes+2-len(longLine))]...)
			}
			line = longLine
		}
		isLastLine := err != nil
		if isLastLine && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return ignoreEOF(err)
		}
		body := bytes.TrimSuffix(line, []byte("\n"))
		var lineErr error
		if len(body) > maxLineBytes {
			body, line, lineErr = body[:maxLineBytes], line[:maxLineBytes], ErrLongLine
		}
		withHeaders = withHeaders || isFirstLine && printedHeadersPattern.Match(body)
		if withHeaders {
			body = stripHeaders(body)
		}
		if !yield(Record{Body: body, Line: line}, lineErr) || isLastLine {
			return nil
		}
	}
}

func stripHeaders(line []byte) []byte {
	if _, body, ok := bytes.Cut(line, []byte("} ")); ok && line[0] == '{' {
		return body
	}
	return line // a continuation line of the previous event's body
}
