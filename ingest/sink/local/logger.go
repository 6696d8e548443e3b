// Package local holds the sinks that need no server: logger, null and file_roll.
package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"unicode/utf8"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
)

const (
	bytesPerRow = 16
	// loggerFlushBytes is the buffer size at which the logger sink writes, always whole events.
	loggerFlushBytes = 32 << 10
)

// LoggerConfig configures a sink that prints each event in Flume's format.
type LoggerConfig struct {
	MaxBytes int `key:"maxBytesToLog" default:"16" help:"the number of bytes of each body to print"`
	// Output is standard error if nil. It is not the Env's logger, which would quote the lines.
	Output io.Writer
}

// NewLogger returns a sink that prints each event.
func NewLogger(config LoggerConfig) (ingest.Sink, error) {
	if config.MaxBytes < 0 {
		return nil, fmt.Errorf("the number of body bytes to print, %d, is negative", config.MaxBytes)
	}
	return &loggerSink{output: cmp.Or(config.Output, io.Writer(os.Stderr)), maxBytes: config.MaxBytes}, nil
}

// LoggerSettings holds the settings of Flume's logger sink.
type LoggerSettings struct{ LoggerConfig }

// Open implements ingest.Settings.
func (s *LoggerSettings) Open(ingest.Env) (ingest.Sink, error) { return NewLogger(s.LoggerConfig) }

type loggerSink struct {
	output             io.Writer
	maxBytes           int
	headers            fileformat.HeaderSorter
	buffer, headerText []byte
}

func (l *loggerSink) Write(ctx context.Context, b *ingest.Batch) error {
	defer b.Release()
	l.headers.Reset(b)
	for e := range b.All() {
		l.headerText = l.headers.AppendHeaders(l.headerText[:0], &e)
		l.buffer = appendPrintable(append(l.buffer, "Event: { headers:"...), l.headerText)
		l.buffer = appendHexDump(append(l.buffer, " body:"...), e.Body[:min(len(e.Body), l.maxBytes)])
		l.buffer = append(l.buffer, " }\n"...)
		if len(l.buffer) >= loggerFlushBytes {
			flushErr := l.flush()
			if err := cmp.Or(ctx.Err(), flushErr); err != nil {
				return err
			}
		}
	}
	return l.flush()
}

func (l *loggerSink) flush() error {
	_, err := l.output.Write(l.buffer)
	l.buffer = l.buffer[:0]
	return err
}

func (l *loggerSink) Commit(context.Context) error { return nil }
func (l *loggerSink) Abort()                       {}

// appendPrintable appends text, with Go escapes for invalid UTF-8 and for characters that
// could end a line or control a terminal.
func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if strconv.IsGraphic(r) && r != utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}

// appendHexDump appends body in rows of hexadecimal bytes followed by their ASCII text. Each
// row after the first starts a new line with its offset.
func appendHexDump(dst, body []byte) []byte {
	const digits = "0123456789ABCDEF"
	for offset := 0; offset < len(body); offset += bytesPerRow {
		if offset > 0 {
			dst = fmt.Appendf(dst, "\n%08X", offset)
		}
		row := body[offset:min(offset+bytesPerRow, len(body))]
		for _, c := range row {
			dst = append(dst, ' ', digits[c>>4], digits[c&15])
		}
		for range 3*(bytesPerRow-len(row)) + 1 {
			dst = append(dst, ' ')
		}
		for _, c := range row {
			if c < ' ' || c > '~' {
				c = '.'
			}
			dst = append(dst, c)
		}
	}
	return dst
}
