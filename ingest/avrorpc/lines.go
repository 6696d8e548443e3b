package avrorpc

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"weir/ingest"
	"weir/internal/position"
)

// SendLines delivers each line of r to sink as an event with headers, as soon as the line
// is read. It stops at the first error.
func SendLines(ctx context.Context, sink ingest.Sink, r io.Reader, headers map[string]string) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, ingest.MaxBatchBytes), ingest.MaxBatchBytes)
	scanner.Split(scanCompleteLines)
	stream := position.Stream("lines/" + rand.Text())
	var offset, lineCount int64
	for scanned := make(chan bool, 1); ; {
		go func() { scanned <- scanner.Scan() }() // A read from a terminal cannot be interrupted.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case hasData := <-scanned:
			if !hasData && errors.Is(scanner.Err(), bufio.ErrTooLong) {
				return fmt.Errorf("line %d is longer than %d bytes; the preceding lines were sent", lineCount+1, ingest.MaxBatchBytes)
			} else if !hasData {
				return scanner.Err()
			}
		}
		data := scanner.Bytes()
		b := &ingest.Batch{Stream: stream, Range: position.Range{Start: offset, End: offset + int64(len(data))}, Headers: headers, Data: data}
		err := sink.Write(ctx, b.View())
		if err == nil {
			err = sink.Commit(ctx)
		}
		if err != nil {
			sink.Abort()
			return fmt.Errorf("line %d and later lines may not have been delivered: %w", lineCount+1, err)
		}
		offset, lineCount = b.Range.End, lineCount+int64(b.Len())
	}
}

// scanCompleteLines is a bufio.SplitFunc that returns all complete lines in data as one token.
func scanCompleteLines(data []byte, atEOF bool) (advance int, lines []byte, err error) {
	advance = bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		advance = len(data)
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}
