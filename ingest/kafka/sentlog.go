package kafka

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/position"
)

// sentLog records the ranges that the brokers acknowledged in failed transactions, whose
// batches will be replayed. A clean shutdown saves it. A range is removed once it is
// committed, so a log that is deliberately resent is delivered again.
type sentLog struct {
	path         string
	acknowledged ingest.DeliveredRanges
	written      ingest.DeliveredRanges // in the last transaction
	// committed is the last transaction's state. Abort can still follow, if the channel's Ack fails.
	committed bool
}

func openSentLog(stateDirectory string) (*sentLog, error) {
	l := &sentLog{path: filepath.Join(stateDirectory, "sent.json"), acknowledged: ingest.DeliveredRanges{}, written: ingest.DeliveredRanges{}}
	data, err := os.ReadFile(l.path)
	if errors.Is(err, os.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &l.acknowledged); err != nil || l.acknowledged == nil {
		return nil, fmt.Errorf("%s is corrupt; delete it, which may cause a few lines to be sent twice", l.path)
	}
	return l, nil
}

// addBatch adds b to the transaction, and returns the sub-batches that are not yet acknowledged.
func (l *sentLog) addBatch(b *ingest.Batch) []*ingest.Batch {
	l.pruneCommitted()
	l.written.Add(b)
	return l.acknowledged.SliceMissing(b)
}

// addRecords adds the ranges of the acknowledged and rejected records, which must not be resent.
func (l *sentLog) addRecords(records []outgoingRecord) {
	var run ingest.Batch
	for i := range records {
		r := &records[i]
		if !r.acknowledged && r.rejectionErr == nil {
			continue
		}
		if r.streamRange.Start != run.Range.End || r.metadata.Stream != run.Stream {
			l.addAcknowledgedRange(&run)
			run.Stream, run.Range.Start = r.metadata.Stream, r.streamRange.Start
		}
		run.Range.End = r.streamRange.End
	}
	l.addAcknowledgedRange(&run)
}

func (l *sentLog) addAcknowledgedRange(b *ingest.Batch) {
	if b.Range.Start < b.Range.End {
		l.acknowledged.Add(b)
	}
}

func (l *sentLog) resetTransaction() {
	l.committed = false
	clear(l.written)
}

// pruneCommitted removes the ranges of the last transaction, if it was committed.
func (l *sentLog) pruneCommitted() {
	if !l.committed {
		return
	}
	for stream, written := range l.written {
		var remaining position.Ranges
		for _, r := range l.acknowledged[stream] {
			remaining = append(remaining, written.FindMissing(r)...)
		}
		l.acknowledged[stream] = remaining
		if remaining == nil {
			delete(l.acknowledged, stream)
		}
	}
	l.resetTransaction()
}

func (l *sentLog) save() error {
	l.pruneCommitted()
	if len(l.acknowledged) == 0 {
		if err := os.Remove(l.path); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	}
	data, _ := json.Marshal(l.acknowledged) // Encoding strings and numbers cannot fail.
	if err := durable.MkdirAll(filepath.Dir(l.path)); err != nil {
		return err
	}
	return durable.WriteFile(l.path, data)
}
