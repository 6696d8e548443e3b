package hdfs

import (
	"encoding/binary"
	"errors"
	"iter"

	"weir/ingest"
	"weir/internal/position"
)

// maxChunkBytes is the size at which a chunk ends. It bounds the memory of an upload.
const maxChunkBytes = 256 << 10

// eventRun is a sequence of consecutive events of a batch that go to one file.
type eventRun struct {
	position.Range
	firstLine int64
	// startIndex and endIndex are indexes into the batch's Events, or into its Data if Events is nil.
	startIndex, endIndex int
}

// encodeChunk returns the payload of one stage frame: the number of runs, four varints
// for each run, and one batch with the events of all runs.
func encodeChunk(b *ingest.Batch, runs []eventRun) [][]byte {
	header := binary.AppendUvarint(nil, uint64(len(runs)))
	for _, run := range runs {
		for _, field := range [...]int64{run.Start, run.End - run.Start, run.firstLine, int64(run.endIndex - run.startIndex)} {
			header = binary.AppendUvarint(header, uint64(field))
		}
	}
	merged := b.View()
	if b.Events != nil {
		merged.Events = concatRuns(b.Events, runs)
	} else {
		merged.Data = concatRuns(b.Data, runs)
	}
	buffers, _ := ingest.Encode(merged)
	return append([][]byte{header}, buffers...)
}

// concatRuns returns the elements that runs select. It does not copy a single run.
func concatRuns[T any](elements []T, runs []eventRun) []T {
	selected := elements[runs[0].startIndex:runs[0].endIndex:runs[0].endIndex]
	for _, run := range runs[1:] {
		selected = append(selected, elements[run.startIndex:run.endIndex]...)
	}
	return selected
}

// stagedChunk is a decoded stage frame.
type stagedChunk struct {
	merged ingest.Batch // the events of all runs; its offsets are not valid
	runs   []eventRun
}

// decodeFrame replaces the chunk with the one in frame, which encodeChunk produced.
func (c *stagedChunk) decodeFrame(frame []byte) (err error) {
	readVarint := func() int64 {
		value, size := binary.Uvarint(frame)
		if size <= 0 {
			err = errors.New("the run list of a staged chunk is truncated")
		}
		frame = frame[max(size, 0):]
		return int64(value)
	}
	c.merged, c.runs = ingest.Batch{}, c.runs[:0]
	index := 0
	for remainingRuns := readVarint(); remainingRuns > 0 && err == nil; remainingRuns-- {
		start := readVarint()
		length := readVarint()
		firstLine := readVarint()
		elementCount := int(readVarint())
		c.runs = append(c.runs, eventRun{position.Range{Start: start, End: start + length}, firstLine, index, index + elementCount})
		index += elementCount
	}
	if err != nil {
		return err
	}
	_, err = c.merged.Decode(frame)
	return err
}

// iterateRuns yields each run as a batch with its original range and line number. A
// batch is valid until the next iteration.
func (c *stagedChunk) iterateRuns() iter.Seq[*ingest.Batch] {
	return func(yield func(*ingest.Batch) bool) {
		b := c.merged.View()
		for _, run := range c.runs {
			b.Range, b.FirstLine = run.Range, run.firstLine
			if b.Events != nil {
				b.Events = c.merged.Events[run.startIndex:run.endIndex]
			} else {
				b.Data = c.merged.Data[run.startIndex:run.endIndex]
			}
			if !yield(b) {
				return
			}
		}
	}
}
