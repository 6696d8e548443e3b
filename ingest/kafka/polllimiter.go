package kafka

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxPollBytes approximately limits the memory of one poll's records. Up to three polls
	// exist at once: one being taken, one waiting to be taken, and one in the client.
	maxPollBytes = 8 << 20
	// recordMemoryOverheadBytes estimates the memory of a record apart from its data.
	recordMemoryOverheadBytes = 256
	// maxDecompressedBatchBytes limits the decompressed size of one record batch, unless
	// max.partition.fetch.bytes is larger.
	maxDecompressedBatchBytes = maxRecordBytes + batchOverheadBytes
)

var errPollLimitReached = errors.New("the poll reached its size limit")

// pollLimiter limits the decompressed size of a poll, which Kafka's fetch limits do not.
// At the limit, the client keeps the batches already decoded and fetches the others again.
type pollLimiter struct {
	decompressor kgo.Decompressor
	usedBytes    atomic.Int64
	// hasDeferredBatch is set from the return of errPollLimitReached until the next retry.
	hasDeferredBatch atomic.Bool
}

func newPollLimiter(maxBatchBytes int) (*pollLimiter, error) {
	// The library exposes a size-limited decompressor only through a client.
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxBatchBytes))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return &pollLimiter{decompressor: client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

// Decompress implements kgo.Decompressor.
func (l *pollLimiter) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if l.usedBytes.Load() >= maxPollBytes {
		l.hasDeferredBatch.Store(true)
		return nil, errPollLimitReached
	}
	return l.decompressor.Decompress(compressed, codec)
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (l *pollLimiter) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	l.usedBytes.Add(int64(batch.UncompressedBytes + batch.NumRecords*recordMemoryOverheadBytes))
}

// computeRetryDelay returns the client's retry delay. The client counts errPollLimitReached
// as a failed fetch, so a backoff would throttle a consumer that lags to one poll per
// maxRetryDelay. The immediate retry cannot spin: the next fetch waits for the next poll.
func (l *pollLimiter) computeRetryDelay(failureCount int) time.Duration {
	if l.hasDeferredBatch.Swap(false) {
		return 0
	}
	return computeRetryDelay(failureCount)
}

// reset starts the accounting for the next poll.
func (l *pollLimiter) reset() { l.usedBytes.Store(0) }
