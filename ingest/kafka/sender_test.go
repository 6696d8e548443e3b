package kafka

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/testutil/must"
)

// The client fails a record with a canceled context asynchronously, so the test repeats
// the flush to cover the possible interleavings.
func TestFlushWithCanceledContextAcknowledgesOnlyStoredRecords(t *testing.T) {
	const flushCount, recordsPerFlush = 50, 500
	broker := newFakeFixture(t, 1)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.brokers), kgo.ManualFlushing())
	must.Succeed(t, err)
	defer client.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	var acknowledgedCount int64
	for range flushCount {
		records := make([]outgoingRecord, recordsPerFlush)
		for i := range records {
			records[i].Record = kgo.Record{Topic: broker.topic, Value: []byte("line")}
		}
		_, err := flushRecords(ctx, client, records)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("flushRecords returned %v, expected context.Canceled", err)
		}
		for i := range records {
			if records[i].acknowledged {
				acknowledgedCount++
			}
		}
	}

	endOffsets, err := kadm.NewClient(broker.client).ListEndOffsets(t.Context(), broker.topic)
	must.Succeed(t, err)
	if storedCount := endOffsets[broker.topic][0].Offset; acknowledgedCount != storedCount {
		t.Errorf("%d records are marked as acknowledged, but the broker stored %d", acknowledgedCount, storedCount)
	}
}
