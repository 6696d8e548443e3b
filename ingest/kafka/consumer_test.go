package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// collectEvents runs s until it has emitted eventCount events. It calls afterStart once s has started.
func collectEvents(t *testing.T, s source, eventCount int, afterStart func()) (collected []*ingest.Batch) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	must.Succeed(t, s.start())
	afterStart()
	err := s.Run(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
		collected = append(collected, batches...)
		if len(listBodies(collected...)) >= eventCount {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the source ended with %v after %q", err, listBodies(collected...))
	}
	return collected
}

func formatEventHeaders(batches []*ingest.Batch) (events []string) {
	for _, b := range batches {
		for e := range b.All() {
			events = append(events, fmt.Sprintf("%s %s", e.Body, sortStrings(strings.Fields(strings.NewReplacer("} {", " ", " ", "=", "[{", "", "}]", "").Replace(fmt.Sprint(b.AppendHeaders(nil, &e)))))))
		}
	}
	return events
}

func TestSourceAddsFlumeHeaders(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	timestamp := time.UnixMilli(1700000000000)
	must.Succeed(t, f.client.ProduceSync(t.Context(),
		&kgo.Record{Partition: 1, Timestamp: timestamp, Value: []byte("plain"), Key: []byte("k"), Headers: []kgo.RecordHeader{{Key: "X-Host", Value: []byte("web1")}}},
		&kgo.Record{Partition: 1, Timestamp: timestamp, Value: []byte("\x04\x12timestamp\x025\x02t\x06own\x00\x04hi")},
		&kgo.Record{Partition: 1, Timestamp: timestamp},
	).FirstErr())
	s := f.openSource("kafka.consumer.auto.offset.reset=earliest", "useFlumeEventFormat=true", "topicHeader=t", "header.host=X-Host", "batchSize=2")
	batches := collectEvents(t, s, 3, func() {})
	assertEqual(t, formatEventHeaders(batches), []string{
		"plain [host=web1 key=k offset=0 partition=1 t=logs timestamp=1700000000000]",
		"hi [offset=1 partition=1 t=own timestamp=5]",
		" [offset=2 partition=1 t=logs timestamp=1700000000000]",
	})
	if len(batches) != 2 || f.sumCommittedOffsets() != 3 {
		t.Errorf("got %d batches and %d committed offsets, expected 2 and 3", len(batches), f.sumCommittedOffsets())
	}
}

func TestSourceWithLatestResetSkipsOnlyRecordsBeforeFirstStart(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	must.Succeed(t, f.client.ProduceSync(t.Context(), &kgo.Record{Value: []byte("old"), Timestamp: time.Now().Add(-time.Minute)}).FirstErr())
	pattern := []string{"kafka.topics.regex=lo.s|later", "kafka.consumer.metadata.max.age.ms=1000"}
	must.Succeed(t, f.fakeCluster.CreateTopic("blogs", 1, nil))
	got := collectEvents(t, f.openSource(pattern...), 2, func() {
		must.Succeed(t, f.produceValues(0, "new"))
		must.Succeed(t, f.fakeCluster.CreateTopic("later", 1, nil))
		must.Succeed(t, f.client.ProduceSync(t.Context(), &kgo.Record{Topic: "blogs"}, &kgo.Record{Topic: "later", Value: []byte("in a new topic")}).FirstErr())
	})
	assertEqual(t, sortStrings(listBodies(got...)), []string{"in a new topic", "new"})

	must.Succeed(t, f.client.ProduceSync(t.Context(), &kgo.Record{Partition: 1, Value: []byte("meanwhile"), Timestamp: time.Now().Add(-time.Second)}).FirstErr())
	assertEqual(t, listBodies(collectEvents(t, f.openSource(pattern...), 1, func() {})...), []string{"meanwhile"})
}

func TestChannelKeepsForeignRangesContiguousAcrossRestarts(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	transactionalClient, err := kgo.NewClient(kgo.SeedBrokers(f.brokers), kgo.TransactionalID("other"), kgo.DefaultProduceTopic(f.topic))
	must.Succeed(t, err)
	defer transactionalClient.Close()
	produceInTransaction := func(value string, end kgo.TransactionEndTry) {
		must.Succeed(t, transactionalClient.BeginTransaction())
		must.Succeed(t, transactionalClient.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must.Succeed(t, transactionalClient.EndTransaction(t.Context(), end))
	}
	s := newStore()
	for i := range int64(3) {
		produceInTransaction("aborted", kgo.TryAbort)
		produceInTransaction("foreign", kgo.TryCommit)
		must.Succeed(t, runTransaction(t.Context(), f.openSink(), newEventBatch(i, "own")))
		c := f.openChannel()
		s.drainChannels(t, 2*int(i+1), c)
		must.Succeed(t, c.Close())
	}
	assertEqual(t, s.bodies, slices.Repeat([]string{"foreign", "own"}, 3))
	foreign := formatForeignStream(f.topic, f.fakeCluster.TopicInfo(f.topic).TopicID, 0)
	assertEqual(t, s.ranges[foreign], position.Ranges{{Start: 0, End: 13}})

	// A second group, which reads everything in one pass, produces only duplicates.
	s.addBatches(takeEvents(t, f.openChannel("kafka.consumer.group.id=again"), 6)...)
	if len(s.bodies) != 6 {
		t.Errorf("got %q after the second read, expected 6 events", s.bodies)
	}
}

func TestChannelReadsRecreatedTopicAsNewStream(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	c, s := f.openChannel(), newStore()
	must.Succeed(t, f.produceValues(0, "a", "b"))
	s.drainChannels(t, 2, c)
	must.Succeed(t, f.fakeCluster.DeleteTopic(f.topic))
	must.Succeed(t, f.fakeCluster.CreateTopic(f.topic, 1, nil))
	must.Succeed(t, newFixture(t, f.brokers, f.topic).produceValues(0, "c", "d", "e"))
	s.drainChannels(t, 5, c)
	assertEqual(t, s.bodies, []string{"a", "b", "c", "d", "e"})
}

func TestChannelCountsStayExactAfterRebalance(t *testing.T) {
	t.Parallel()
	checkRebalanceMidBatch(t, newFakeFixture(t, 2))
}

func TestChannelCommitsOnlyAcknowledgedOffsets(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	s := f.openSink()
	for _, name := range []string{"a", "b", "c"} {
		must.Succeed(t, runTransaction(t.Context(), s, newTextBatch(position.Stream(name), []string{name})))
	}
	c := f.openChannel()
	assertEqual(t, listBodies(takeEvents(t, c, 1)...), []string{"a"})
	must.Succeed(t, c.Ack())
	for range 3 {
		assertEqual(t, listBodies(takeEvents(t, c, 2)...), []string{"b", "c"})
		c.Rollback()
		must.Succeed(t, c.Ack())
	}
	must.Succeed(t, c.Close())
	if n := f.sumCommittedOffsets(); n != 1 {
		t.Fatalf("got %d committed offsets, expected 1", n)
	}
}

func TestChannelIgnoresAckAfterSessionExpires(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	must.Succeed(t, f.produceValues(0, generateLines(0, 100)...))
	pausedMember, s := f.openChannel("kafka.consumer.session.timeout.ms=500"), newStore()
	staleBatches := takeEvents(t, pausedMember, 100)
	// Block the member's heartbeats, as if its process were paused.
	memberID, _ := pausedMember.client.GroupMetadata()
	resume := make(chan struct{})
	f.fakeCluster.ControlKey(int16(kmsg.Heartbeat), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.HeartbeatRequest).MemberID == memberID {
			f.fakeCluster.SleepControl(func() { <-resume })
		}
		return nil, nil, false
	})
	must.Succeed(t, f.produceValues(0, generateLines(100, 200)...))
	next := f.openChannel()
	s.drainChannels(t, 200, next)
	must.Succeed(t, next.Close())

	s.addBatches(staleBatches...)
	must.Succeed(t, pausedMember.Ack())
	close(resume)
	must.Succeed(t, f.produceValues(0, generateLines(200, 210)...))
	s.drainChannels(t, 210, pausedMember)
	assertEqual(t, s.bodies, generateLines(0, 210))
	must.WaitUntil(t, "the last commit", func() bool { return f.sumCommittedOffsets() == 210 })
	if status := getBacklogError(pausedMember); status != "" {
		t.Errorf("got the status %q after the partition was lost, expected none", status)
	}
}

func TestChannelRepeatsNothingAfterGracefulRebalance(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	must.Succeed(t, f.produceValues(0, "a"))
	must.Succeed(t, f.produceValues(1, "b"))
	first, second := f.openChannel(), f.openChannel()
	takeEvents(t, first, 2)
	must.Succeed(t, second.start())
	must.WaitUntil(t, "the rebalance", func() (isRevoked bool) {
		first.forEachAssignment(map[string][]int32{f.topic: {0, 1}}, func(_ partitionID, assignment *partitionAssignment) { isRevoked = isRevoked || assignment.isRevoked })
		return isRevoked
	})
	must.Succeed(t, first.Ack())
	must.Succeed(t, f.produceValues(0, "new"))
	must.Succeed(t, f.produceValues(1, "new"))
	assertEqual(t, listBodies(takeEvents(t, second, 1)...), []string{"new"})
}

func TestBacklogReportsLagDataLossAndOutage(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	must.Succeed(t, f.produceValues(0, generateLines(0, 10)...))
	c := f.openChannel()
	takeEvents(t, c, 10)
	must.Succeed(t, f.produceValues(0, generateLines(10, 100)...))
	must.WaitUntil(t, "the lag", func() bool { bytes, _, _ := c.Backlog(); return bytes == 100*int64(len("line 0000000\n")) })
	must.Succeed(t, c.Ack())
	must.Succeed(t, c.Close())
	must.Succeed(t, f.fakeCluster.DeleteRecords(f.topic, 0, 60))

	c = f.openChannel()
	batches := takeEvents(t, c, 40)
	assertEqual(t, listBodies(batches...), generateLines(60, 100))
	if status := getBacklogError(c); batches[0].Range.Start != 60 || !strings.Contains(status, "deleted up to 50 records of topic logs, partition 0") {
		t.Errorf("got the range %v and the status %q, expected a start of 60 and a deletion report", batches[0].Range, status)
	}
	f.fakeCluster.Close()
	must.WaitUntil(t, "the outage in the status", func() bool { return strings.Contains(getBacklogError(c), "refused") })
}

func TestChannelWaitsForTopicAndAuthorization(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	c := f.openChannel("kafka.topic=late")
	must.Succeed(t, c.start())
	must.WaitUntil(t, "the missing topic in the status", func() bool { return strings.Contains(getBacklogError(c), "topic late: it does not exist") })
	fault := f.fakeCluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	must.Succeed(t, f.fakeCluster.CreateTopic("late", 1, nil))
	must.Succeed(t, newFixture(t, f.brokers, "late").produceValues(0, "a"))
	must.WaitUntil(t, "the denial in the status", func() bool { return strings.Contains(getBacklogError(c), "access is denied") })
	fault.Remove()
	assertEqual(t, listBodies(takeEvents(t, c, 1)...), []string{"a"})
}

func TestSourceLimitsDecompressedPollSize(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 3)
	const linesPerPartition = 60
	lines := slices.Repeat([]string{strings.Repeat("x", 400_000)}, linesPerPartition)
	for partition := range 3 {
		must.Succeed(t, runTransaction(t.Context(), f.openSink("kafka.producer.compression.type=zstd", fmt.Sprint("defaultPartitionId=", partition)), newTextBatch("o/s", lines)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	events := 0
	err := f.openSource("kafka.consumer.auto.offset.reset=earliest").Run(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
		size := 0
		for _, b := range batches {
			size, events = size+b.Size(), events+b.Len()
		}
		if size > 2*maxPollBytes {
			t.Errorf("got a poll of %d bytes, expected at most %d", size, 2*maxPollBytes)
		}
		if events == 3*linesPerPartition {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the source ended with %v after %d events", err, events)
	}
}
