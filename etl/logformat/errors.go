package logformat

import (
	"bytes"
	"errors"
)

// The rejection reasons that Parse returns. Their messages are shown to users and
// stored as keys in the commit log, so they must not change.
var (
	ErrNotAccessLog     = errors.New("not an access-log line")
	ErrWrongFormat      = errors.New("does not match the log format")
	ErrErrorLog         = errors.New("nginx error-log line")
	ErrStreamLog        = errors.New("nginx stream-log line")
	ErrComment          = errors.New("comment")
	ErrNoTime           = errors.New("no time")
	ErrBadTime          = errors.New("impossible time")
	ErrNoStatus         = errors.New("no status")
	ErrAmbiguous        = errors.New("client text imitates the log format")
	ErrAmbiguousColumns = errors.New("ambiguous columns")
	ErrNoPath           = errors.New("no path")
)

// rejectCommentOrErrorLog returns ErrComment or ErrErrorLog for a line of that
// type, else nil. Such a line may quote a request, but must not be parsed as one.
func rejectCommentOrErrorLog(line []byte) error {
	const errorLogTimeLength = len("2025/03/10 12:00:00")
	switch {
	case len(line) > 0 && line[0] == '#':
		return ErrComment
	case len(line) > errorLogTimeLength && line[4] == '/' && line[7] == '/' && hasPrefix(line[errorLogTimeLength:], " ["),
		hasPrefix(line, "nginx: ["):
		return ErrErrorLog
	}
	return nil
}

// isStreamLine reports whether a rejected line logs a TCP or UDP session.
func isStreamLine(line []byte) bool {
	return bytes.Contains(line, []byte("] TCP ")) || bytes.Contains(line, []byte("] UDP "))
}
