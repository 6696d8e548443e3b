package kafka

import (
	"crypto/tls"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/internal/testutil/must"
)

func TestChannelRestartsAtOldestRecordWhenCommittedOffsetIsPastLogEnd(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	must.Succeed(t, f.produceValues(0, "a", "b"))
	must.Succeed(t, f.produceValues(1, "already read"))
	offsets := kadm.Offsets{}
	offsets.AddOffset(f.topic, 0, 100, -1)
	offsets.AddOffset(f.topic, 1, 1, -1) // The log end itself is a valid offset.
	must.Succeed(t, kadm.NewClient(f.client).CommitAllOffsets(t.Context(), f.topic, offsets))

	c := f.openChannel()
	assertEqual(t, listBodies(takeEvents(t, c, 2)...), []string{"a", "b"})
	if message := getBacklogError(c); !strings.Contains(message, "from offset 100 to 0") {
		t.Errorf("got the status %q, expected a report of the truncation", message)
	}
	c.Rollback()
	assertEqual(t, listBodies(takeEvents(t, c, 2)...), []string{"a", "b"})
	must.Succeed(t, c.Ack())
	must.WaitUntil(t, "the corrected offset", func() bool { return f.sumCommittedOffsets() == 3 })
}

// Every fetch in this test exceeds maxPollBytes once decompressed, which the client
// counts as a consecutive failure of the partition.
func TestChannelDoesNotBackOffWhenPollLimitIsReached(t *testing.T) {
	t.Parallel()
	const lineBytes, pollCount = 400_000, 8
	f := newFakeFixture(t, 1)
	lines := slices.Repeat([]string{strings.Repeat("x", lineBytes)}, pollCount*maxPollBytes/lineBytes)
	must.Succeed(t, runTransaction(t.Context(), f.openSink("kafka.producer.compression.type=zstd"), newTextBatch("o/s", lines)))

	c := f.openChannel()
	client := must.Get(kgo.NewClient(c.options...))
	getRetryDelay := client.OptValue(kgo.RetryBackoffFn).(func(int) time.Duration)
	client.Close()
	var totalDelayNanos atomic.Int64
	c.options = append(c.options, kgo.RetryBackoffFn(func(failureCount int) time.Duration {
		delay := getRetryDelay(failureCount)
		totalDelayNanos.Add(int64(delay))
		return delay
	}))
	takeEvents(t, c, len(lines))
	if totalDelay := time.Duration(totalDelayNanos.Load()); totalDelay > maxRetryDelay {
		t.Errorf("the client backed off for %s in total, expected at most %s", totalDelay, maxRetryDelay)
	}
}

func TestChannelReportsCorruptBatchAndSkipsNothing(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	must.Succeed(t, f.produceValues(0, "a", "b"))
	topicID := f.fakeCluster.TopicInfo(f.topic).TopicID
	batchWithWrongCRC := kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1, LastOffsetDelta: 1, NumRecords: 2}
	var isRepaired atomic.Bool
	f.fakeCluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if isRepaired.Load() {
			return nil, nil, false
		}
		f.fakeCluster.KeepControl()
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.RecordBatches = 2, batchWithWrongCRC.AppendTo(nil)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: f.topic, TopicID: topicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response, nil, true
	})

	c := f.openChannel()
	must.Succeed(t, c.start())
	must.WaitUntil(t, "the CRC error in the status", func() bool { return strings.Contains(getBacklogError(c), "crc") })
	isRepaired.Store(true)
	assertEqual(t, listBodies(takeEvents(t, c, 2)...), []string{"a", "b"})
}

func TestChannelReportsTLSErrorAndCloses(t *testing.T) {
	t.Parallel()
	certificate, key := generateSelfSignedCertificate(t)
	keyPair := must.Get(tls.X509KeyPair([]byte(certificate), []byte(key)))
	f := newFakeFixture(t, 1, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{keyPair}}))
	c := f.openChannel("kafka.consumer.security.protocol=SSL")
	must.Succeed(t, c.start())
	must.WaitUntil(t, "the TLS error in the status", func() bool { return strings.Contains(getBacklogError(c), "x509: ") })
	must.Succeed(t, c.Close())
}

func TestChannelReadsHealthyPartitionWhenAnotherHasNoLeader(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	must.Succeed(t, f.produceValues(0, "already read", "a"))
	must.Succeed(t, f.produceValues(1, "already read"))
	offsets := kadm.Offsets{}
	offsets.AddOffset(f.topic, 0, 1, -1)
	offsets.AddOffset(f.topic, 1, 1, -1)
	must.Succeed(t, kadm.NewClient(f.client).CommitAllOffsets(t.Context(), f.topic, offsets))

	metadata := must.Get(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), f.client))
	for i, partition := range metadata.Topics[0].Partitions {
		if partition.Partition == 1 {
			metadata.Topics[0].Partitions[i].Leader = -1
			metadata.Topics[0].Partitions[i].ErrorCode = kerr.LeaderNotAvailable.Code
		}
	}
	f.fakeCluster.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.fakeCluster.KeepControl()
		response := *metadata
		response.SetVersion(request.GetVersion())
		return &response, nil, true
	})
	assertEqual(t, listBodies(takeEvents(t, f.openChannel(), 1)...), []string{"a"})
}
