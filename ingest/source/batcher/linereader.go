package batcher

import (
	"bytes"
	"io"

	"weir/ingest"
	"weir/internal/position"
)

const (
	// StreamCapacity is the Batcher capacity, in bytes, for senders that support backpressure.
	StreamCapacity = 2 << 20
	// The buffer grows from initialBufferBytes to maxSteadyBufferBytes while reads fill it, and
	// beyond that only for a long line.
	initialBufferBytes, maxSteadyBufferBytes = 4 << 10, 256 << 10
	// maxLengthPrefixBytes is the length of the longest octet count, including its space.
	maxLengthPrefixBytes = 10
)

// ReasonLineTooLong is the RecordDrop reason for a line that LineReader rejected.
const ReasonLineTooLong = "a line exceeds the maximum length"

// LineReader splits a stream into events at each LF. The last line needs no terminator.
type LineReader struct {
	Input io.Reader
	// MaxLineBytes raises the maximum line length from 1 MiB, up to 4 MiB.
	MaxLineBytes int
	// SplitAtCR makes CR and CRLF line terminators too.
	SplitAtCR bool
	// OctetCounting accepts length-prefixed syslog messages, as in RFC 6587.
	OctetCounting bool

	buffer []byte // read, and not yet returned
	err    error
	// mayHaveLines is true if buffer may contain complete lines. Otherwise its first scannedBytes
	// are known to contain no terminator.
	mayHaveLines bool
	scannedBytes int
	afterCR      bool
	// The unread remainder of a rejected line: up to its terminator, or skipBytes bytes.
	skipLine  bool
	skipBytes int
	spans     [][2]int
}

// Next returns the lines received so far, possibly none, and whether the line after them was
// rejected as too long. A read error is returned together with the last lines. The caller owns
// the events' memory.
func (l *LineReader) Next() (events []ingest.Event, rejected bool, err error) {
	if !l.mayHaveLines && l.err == nil {
		l.fillBuffer()
	}
	l.spans = l.spans[:0]
	consumedBytes, rejected := l.splitLines()
	if len(l.spans) > 0 {
		lineData := bytes.Clone(l.buffer[:consumedBytes])
		events = make([]ingest.Event, len(l.spans))
		for i, span := range l.spans {
			events[i].Body = lineData[span[0]:span[1]:span[1]]
		}
	}
	if consumedBytes > 0 {
		l.buffer = l.buffer[:copy(l.buffer, l.buffer[consumedBytes:])]
		if cap(l.buffer) > maxSteadyBufferBytes && len(l.buffer) < initialBufferBytes {
			l.resizeBuffer(initialBufferBytes)
		}
	}
	l.mayHaveLines = rejected
	if rejected {
		return events, true, nil
	}
	return events, false, l.err
}

func (l *LineReader) resizeBuffer(size int) { l.buffer = append(make([]byte, 0, size), l.buffer...) }

func (l *LineReader) fillBuffer() {
	if len(l.buffer) == cap(l.buffer) {
		l.resizeBuffer(max(2*cap(l.buffer), initialBufferBytes))
	}
	var n int
	n, l.err = l.Input.Read(l.buffer[len(l.buffer):cap(l.buffer)])
	l.buffer = l.buffer[:len(l.buffer)+n]
	if len(l.buffer) == cap(l.buffer) && cap(l.buffer) < maxSteadyBufferBytes {
		l.resizeBuffer(2 * cap(l.buffer))
	}
}

// splitLines appends the bounds of the buffer's lines to spans, up to the first rejected line.
// offset is the number of bytes consumed.
func (l *LineReader) splitLines() (offset int, rejected bool) {
	limit, nextLF := min(max(l.MaxLineBytes, position.MaxLineBytes), ingest.MaxBatchBytes), -1
	for offset < len(l.buffer) {
		skipCount := l.consumeRemainder(l.buffer[offset:])
		if skipCount > 0 {
			offset += skipCount
			continue
		}
		if prefixLength, length := l.parseLengthPrefix(l.buffer[offset:]); length > limit {
			l.skipBytes, l.scannedBytes = prefixLength+length, 0
			return offset, true
		} else if length > 0 {
			end := min(offset+prefixLength+length, len(l.buffer))
			if end < offset+prefixLength+length && l.err == nil {
				break
			}
			l.spans, offset, l.scannedBytes = append(l.spans, [2]int{offset + prefixLength, end}), end, 0
			continue
		}
		end := l.findLineEnd(offset+l.scannedBytes, &nextLF)
		if end-offset > limit && !l.skipLine {
			l.skipLine, l.scannedBytes = true, 0
			return end, true
		}
		isTerminated := end < len(l.buffer)
		if !l.skipLine && !isTerminated && l.err == nil {
			l.scannedBytes = end - offset
			break
		}
		if !l.skipLine {
			l.spans = append(l.spans, [2]int{offset, end})
		}
		l.skipLine, l.afterCR = l.skipLine && !isTerminated, isTerminated && l.buffer[end] == '\r'
		offset, l.scannedBytes = min(end+1, len(l.buffer)), 0
	}
	return offset, false
}

// consumeRemainder returns the number of leading bytes of data that belong to the previous
// line.
func (l *LineReader) consumeRemainder(data []byte) (skipCount int) {
	if l.afterCR && data[0] == '\n' {
		l.skipBytes = 1
	}
	skipCount = min(l.skipBytes, len(data))
	l.afterCR, l.skipBytes = false, l.skipBytes-skipCount
	return skipCount
}

// findLineEnd returns the index of the first terminator at or after start, or the buffer's
// length. nextLF caches the next LF's index, so that many CRs do not cause repeated scans.
func (l *LineReader) findLineEnd(start int, nextLF *int) int {
	if *nextLF < start {
		*nextLF = len(l.buffer)
		if i := bytes.IndexByte(l.buffer[start:], '\n'); i >= 0 {
			*nextLF = start + i
		}
	}
	if l.SplitAtCR {
		if i := bytes.IndexByte(l.buffer[start:*nextLF], '\r'); i >= 0 {
			return start + i
		}
	}
	return *nextLF
}

// parseLengthPrefix parses the octet count before a syslog message. It returns zeros if there
// is none.
func (l *LineReader) parseLengthPrefix(data []byte) (prefixLength, length int) {
	if !l.OctetCounting || l.skipLine {
		return 0, 0
	}
	for i, c := range data[:min(len(data), maxLengthPrefixBytes)] {
		if c < '0' || c > '9' {
			if bytes.HasPrefix(data[i:], []byte(" <")) {
				return i + 1, length
			}
			break
		}
		length = 10*length + int(c-'0')
	}
	return 0, 0
}
