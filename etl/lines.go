package etl

import (
	"bytes"
	"errors"
	"iter"

	"weir/etl/logformat"
	"weir/internal/position"
)

var (
	errTooLong = errors.New("longer than 1 MiB")

	byteOrderMark = []byte("\xef\xbb\xbf")
	// nulRun is the NUL padding that a crash, or a truncation under a writer, leaves between
	// lines.
	nulRun = make([]byte, 16)
)

// iterateLines yields each non-blank line of b that starts in missingRanges, with its line
// number, or 0 if that is unknown.
func (b *Batch) iterateLines(missingRanges position.Ranges) iter.Seq2[int64, []byte] {
	isWholeBatch := len(missingRanges) == 1 && missingRanges[0] == b.Range
	return func(yield func(int64, []byte) bool) {
		lineNumber, step := b.FirstLine-1, int64(1)
		if b.FirstLine == 0 {
			lineNumber, step = 0, 0
		}
		for offset, remainder := range b.Lines {
			lineNumber += step
			if !isWholeBatch && !missingRanges.Contains(offset) {
				continue
			}
			for len(remainder) > 0 {
				line := remainder
				if remainder = nil; !b.HasNoNUL {
					line, remainder = cutAtNULRun(line)
				}
				if len(line) > 0 && line[0] == byteOrderMark[0] {
					line = bytes.TrimPrefix(line, byteOrderMark)
				}
				if !isBlank(line) && !yield(lineNumber, line) {
					return
				}
			}
		}
	}
}

func cutAtNULRun(text []byte) (line, remainder []byte) {
	if bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	line, remainder, _ = bytes.Cut(bytes.Trim(text, "\x00"), nulRun)
	return bytes.TrimSuffix(line, []byte("\r")), remainder
}

func isBlank(line []byte) bool {
	for _, c := range line {
		// DOS tools end a file with 0x1A.
		if c != ' ' && c != '\t' && c != '\r' && c != 0x1A {
			return false
		}
	}
	return true
}

// parseLine parses line into rec. The records of earlier lines stay valid until parser is
// released.
func parseLine(parser *logformat.LogParser, line []byte, rec *logformat.Record) error {
	if len(line) > position.MaxLineBytes {
		return errTooLong
	}
	return parser.ParseMore(line, rec)
}

// FindFirstHit parses b up to its first hit. If there is none, it returns a sample of the
// first rejected line, if any.
func (b *Batch) FindFirstHit() (hit *logformat.Record, rejected *Sample) {
	parser := b.Log.NewParser()
	var rec logformat.Record
	lines := b.iterateLines(position.Ranges{b.Range})
	parser.StartBatch(lines)
	for lineNumber, line := range lines {
		err := parseLine(parser, line, &rec)
		if err == nil {
			return &rec, nil
		}
		parser.Release()
		if rejected == nil {
			rejected = newSample(b.File, lineNumber, line, err)
		}
	}
	return nil, rejected
}
