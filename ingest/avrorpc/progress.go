package avrorpc

import (
	"weir/ingest"
	"weir/internal/position"
)

// maxStreams limits the state for aborted transactions that are never replayed to this
// sink, as in a sink group.
const maxStreams = 4096

// streamRange is a range of a stream.
type streamRange struct {
	stream position.Stream
	position.Range
}

// deliveryProgress records the ranges of aborted transactions until those ranges are
// committed. It deduplicates only such ranges, because a line may be resent deliberately.
type deliveryProgress struct {
	written, acknowledged               ingest.DeliveredRanges // in the last transaction, which may be open
	abortedWritten, abortedAcknowledged ingest.DeliveredRanges // in aborted transactions
}

func newDeliveryProgress() deliveryProgress {
	return deliveryProgress{ingest.DeliveredRanges{}, ingest.DeliveredRanges{}, ingest.DeliveredRanges{}, ingest.DeliveredRanges{}}
}

// beginTransaction discards the ranges of the previous, committed transaction. Commit cannot
// do that, because Abort follows it if the channel's Ack fails.
func (p *deliveryProgress) beginTransaction() {
	subtractRanges(p.abortedWritten, p.written)
	subtractRanges(p.abortedAcknowledged, p.written)
	clear(p.written)
	clear(p.acknowledged)
}

// addBatch adds b to the transaction, and returns the sub-batches that are not yet acknowledged.
func (p *deliveryProgress) addBatch(b *ingest.Batch) []*ingest.Batch {
	p.written.Add(b)
	if p.abortedAcknowledged[b.Stream].OverlapsRange(b.Range) {
		return p.abortedAcknowledged.SliceMissing(b)
	}
	return []*ingest.Batch{b}
}

func (p *deliveryProgress) isRetry(b *ingest.Batch) bool {
	return p.abortedWritten[b.Stream].OverlapsRange(b.Range)
}

func (p *deliveryProgress) markAcknowledged(s streamRange) {
	p.acknowledged[s.stream] = p.acknowledged[s.stream].Add(s.Range)
}

func (p *deliveryProgress) abortTransaction() {
	if len(p.abortedWritten) > maxStreams {
		clear(p.abortedWritten)
		clear(p.abortedAcknowledged)
	}
	moveRanges(p.abortedWritten, p.written)
	moveRanges(p.abortedAcknowledged, p.acknowledged)
}

func moveRanges(destination, source ingest.DeliveredRanges) {
	for stream, ranges := range source {
		for _, r := range ranges {
			destination[stream] = destination[stream].Add(r)
		}
	}
	clear(source)
}

func subtractRanges(target, subtrahend ingest.DeliveredRanges) {
	for stream, removed := range subtrahend {
		var remaining position.Ranges
		for _, r := range target[stream] {
			remaining = append(remaining, removed.FindMissing(r)...)
		}
		target[stream] = remaining
		if remaining == nil {
			delete(target, stream)
		}
	}
}
