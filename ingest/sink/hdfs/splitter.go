package hdfs

import (
	"weir/ingest"
)

// batchSplitter splits one batch into runs, and stages them grouped by output file.
type batchSplitter struct {
	sink          *sink
	batch         *ingest.Batch
	eventCount    int          // the number of events visited
	currentDelta  *fileDelta   // receives currentRun
	currentRun    eventRun     // its end is not set yet
	pendingDeltas []*fileDelta // may have runs that are not staged yet
}

// splitAt ends the current run at the event with the given stream offset, and starts a
// run for nextDelta. nextDelta is nil at the end of the batch.
func (s *batchSplitter) splitAt(offset int64, nextDelta *fileDelta) (err error) {
	b, index := s.batch, s.eventCount
	if b.Events == nil {
		index = int(offset - b.Range.Start)
		if nextDelta == nil {
			index = len(b.Data)
		}
	}
	if delta := s.currentDelta; delta == nil {
		offset = b.Range.Start
	} else {
		s.currentRun.End, s.currentRun.endIndex = offset, index
		delta.pendingRuns = append(delta.pendingRuns, s.currentRun)
		if len(delta.pendingRuns) == 1 {
			s.pendingDeltas = append(s.pendingDeltas, delta)
		}
		if delta.isFull || delta.pendingBytes >= maxChunkBytes {
			err = s.stagePendingRuns(delta)
		}
	}
	s.currentDelta, s.currentRun = nextDelta, eventRun{Start: offset, startIndex: index}
	if b.FirstLine > 0 {
		s.currentRun.firstLine = b.FirstLine + int64(s.eventCount)
	}
	return err
}

// finishBatch ends the last run and stages all pending runs.
func (s *batchSplitter) finishBatch() error {
	if err := s.splitAt(s.batch.Range.End, nil); err != nil {
		return err
	}
	for _, delta := range s.pendingDeltas {
		if len(delta.pendingRuns) == 0 {
			continue
		}
		if err := s.stagePendingRuns(delta); err != nil {
			return err
		}
	}
	return nil
}

// stagePendingRuns writes the pending runs of delta to the stage as one chunk.
func (s *batchSplitter) stagePendingRuns(delta *fileDelta) error {
	chunkExtent, err := s.sink.stage.appendFrame(encodeChunk(s.batch, delta.pendingRuns))
	delta.Extents = appendExtents(delta.Extents, chunkExtent)
	delta.pendingRuns, delta.pendingBytes = nil, 0
	s.sink.tx.stagedBytes += chunkExtent.End - chunkExtent.Start
	return err
}
