package logformat

import "iter"

// A lookahead gives a parser the lines of its batch that follow the one being parsed.
type lookahead struct {
	batch iter.Seq2[int64, []byte] // nil if the lines are unknown or already in lines
	lines [][]byte
	// parsedCount is the number of lines that have been passed to the parser.
	parsedCount int
	unwrapper   *Parser
}

// maxSampledLineBytes bounds the time to sample a line.
const maxSampledLineBytes = 8 << 10

func (l *lookahead) reset(batch iter.Seq2[int64, []byte]) {
	clear(l.lines)
	l.batch, l.lines, l.parsedCount = batch, l.lines[:0], 0
}

// iterateText yields the payloads of the next lineCount lines, except JSON and comments. They
// are valid until the next call.
func (l *lookahead) iterateText(lineCount int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if l.batch != nil {
			for _, line := range l.batch {
				l.lines = append(l.lines, line)
			}
			l.batch = nil
		}
		if l.unwrapper == nil {
			l.unwrapper = new(Parser)
		}
		l.unwrapper.Release()
		for _, line := range l.lines[min(l.parsedCount, len(l.lines)):min(l.parsedCount+lineCount, len(l.lines))] {
			if len(line) > maxSampledLineBytes {
				continue
			}
			text, isText, _ := l.unwrapper.unwrapLine(unwrapGrep(line))
			if isText && rejectCommentOrErrorLog(text) == nil && !yield(text) {
				return
			}
		}
	}
}
