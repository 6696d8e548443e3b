package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

const shortDeliveryTimeout = "kafka.producer.delivery.timeout.ms=300"

// generateRandomLine returns an incompressible line of length bytes.
func generateRandomLine(length int) string {
	random, line := rand.New(rand.NewPCG(1, uint64(length))), make([]byte, length)
	for i := range line {
		line[i] = byte('!' + random.IntN(94))
	}
	return string(line)
}

// failProduceAfter lets requestCount produce requests succeed, and fails later ones with err.
func (f *fixture) failProduceAfter(requestCount int, err *kerr.Error) *kfake.FaultHandle {
	seen := map[kmsg.Request]bool{}
	return f.fakeCluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: err, Count: -1, When: func(request kmsg.Request) bool {
		seen[request] = true
		return len(seen) > requestCount
	}})
}

func TestSinkWritesPlainLineWithIdentityHeader(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 8)
	b := &ingest.Batch{
		Stream: "o/s", Range: position.Range{Start: 100, End: 120}, File: "/logs/a b%.log", FirstLine: 7, Log: "站",
		Data: []byte("one\r\n\nthree\n"),
	}
	must.Succeed(t, runTransaction(t.Context(), f.openSink(), b))
	var got []string
	for _, record := range f.readRecords(f.topic) {
		got = append(got, fmt.Sprintf("%t %t %s|%s", record.Key == nil, record.Value == nil, record.Value, record.Headers))
	}
	const origin = " o/s /logs/a%20b%25.log %E7%AB%99}]"
	assertEqual(t, got, []string{
		"true false one|[{weir 1 100 0 5 7" + origin, "true false |[{weir 1 105 0 1 8" + origin, "true false three|[{weir 1 106 0 14 9" + origin,
	})
}

func TestSinkSetsKeyPartitionAndTimestampFromHeaders(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 10)
	s := f.openSink("partitionIdHeader=p", "timestampHeader=at", "header.host=X-Host")
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a key=foobar", "b key=foobar p=3 at=1700000000000 host=web1")))
	var got []string
	for _, record := range f.readRecords(f.topic) {
		got = append(got, fmt.Sprintf("%s %s %d %t %s", record.Value, record.Key, record.Partition, record.Timestamp.UnixMilli() == 1700000000000, record.Headers[1:]))
	}
	// Java's murmur2 of "foobar" is -790332482, which without its sign bit is 1357151166.
	assertEqual(t, sortStrings(got), []string{"a foobar 6 false []", "b foobar 3 true [{X-Host web1}]"})

	must.FailWith(t, runTransaction(t.Context(), f.openSink("defaultPartitionId=10"), newEventBatch(2, "c")), "lower defaultPartitionId")
}

func TestSinkRoutesOtherTopicsAsContiguousBranches(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1, kfake.AllowAutoTopicCreation())
	s, store := f.openSink(), newStore()
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a", "b topic=other", "c"), newEventBatch(3, "d"), newEventBatch(4, "e topic=other")))
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(5, "f topic=other", "g topic=logs")))
	store.addBatches(takeEvents(t, f.openChannel(), 4)...)
	store.addBatches(takeEvents(t, f.openChannel("kafka.topic=other", "kafka.consumer.group.id=other"), 3)...)
	assertEqual(t, store.bodies, []string{"a", "c", "d", "g", "b", "e", "f"})
	if got := fmt.Sprint(store.ranges); got != "map[o/s:[{0 7}] o/s#other:[{0 7}]]" {
		t.Errorf("got the ranges %s, expected 0 to 7 in both streams", got)
	}

	must.Succeed(t, runTransaction(t.Context(), f.openSink("kafka.topic=%{site}-%Y"), newEventBatch(7, "h site=a timestamp=1720000000000", "i site=b timestamp=1720000000000")))
	assertEqual(t, f.readValues("b-2024"), []string{"i"})
	must.Succeed(t, runTransaction(t.Context(), f.openSink("allowTopicOverride=false"), newEventBatch(9, "j topic=other")))
	assertEqual(t, f.readValues(f.topic), []string{"a", "c", "d", "g", "j"})
}

func TestSinkWaitsForMissingTopic(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	s := f.openSink("kafka.topic=late")
	must.FailWith(t, runTransaction(t.Context(), s, newEventBatch(0, "a")), "topic late: it does not exist")
	must.Succeed(t, f.fakeCluster.CreateTopic("late", 1, nil))
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a")))
	assertEqual(t, f.readValues("late"), []string{"a"})

	must.Succeed(t, f.fakeCluster.DeleteTopic("late"))
	must.Succeed(t, f.fakeCluster.CreateTopic("late", 1, nil))
	retryTransaction(t, s, newEventBatch(1, "b"))
	assertEqual(t, f.readValues("late"), []string{"b"})
}

func TestSinkDeliversOnceAndInOrderAfterOutage(t *testing.T) {
	t.Parallel()
	dir := kfake.DataDir(t.TempDir())
	f := newFakeFixture(t, 3, dir)
	s, lines := f.openSink(shortDeliveryTimeout), generateLines(0, 5*maxProduceBatchRecords)
	chunks := slices.Collect(newTextBatch("o/s", lines).SplitIntoChunks(maxProduceBatchRecords))
	retryTransaction(t, s, chunks[0])
	must.Succeed(t, s.Write(t.Context(), chunks[1].View()))
	f.fakeCluster.Close()
	s.Abort()
	for range 3 {
		if runTransaction(t.Context(), s, chunks[1:]...) == nil {
			t.Fatal("a delivery succeeded with no broker")
		}
	}

	_, port, _ := net.SplitHostPort(f.brokers)
	number, _ := strconv.Atoi(port)
	f = newFakeFixture(t, 3, dir, kfake.Ports(number))
	retryTransaction(t, s, chunks[1:]...)
	assertEqual(t, f.readValues(f.topic), lines)
}

func TestSinkStoresUnacknowledgedRequestOnce(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	s, lines := f.openSink(shortDeliveryTimeout), generateLines(0, 100)
	fault := f.failProduceAfter(0, kerr.NotEnoughReplicasAfterAppend)
	must.WaitUntil(t, "a request", func() bool {
		must.FailWith(t, runTransaction(t.Context(), s, newTextBatch("o/s", lines)), "no response")
		return fault.Hits() > 0
	})
	shortCtx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	must.FailWith(t, runTransaction(shortCtx, s, newTextBatch("o/s", lines)), context.DeadlineExceeded.Error())
	fault.Remove()
	retryTransaction(t, s, newTextBatch("o/s", lines))
	assertEqual(t, f.readValues(f.topic), lines)
}

func TestSinkRepeatsNothingAfterAuthorizationErrorAndRestart(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	s, lines := f.openSink("kafka.producer.batch.size=0"), generateLines(0, 3*maxProduceBatchRecords)
	fault := f.failProduceAfter(5, kerr.TopicAuthorizationFailed)
	for range 2 {
		must.FailWith(t, runTransaction(t.Context(), s, newTextBatch("o/s", lines)), "access is denied")
	}
	if n := len(f.readValues(f.topic)); n == 0 || s.RejectedCount() != 0 {
		t.Fatalf("%d lines arrived before the fault, and %d were rejected", n, s.RejectedCount())
	}
	must.Succeed(t, s.Close())
	fault.Remove()

	s = f.openSink()
	for chunk := range newTextBatch("o/s", lines).SplitIntoChunks(200) { // The batch boundaries differ from the first attempt.
		must.Succeed(t, runTransaction(t.Context(), s, chunk))
	}
	assertEqual(t, f.readValues(f.topic), lines)

	// A committed range that is deliberately resent is delivered again.
	must.Succeed(t, s.Close())
	must.Succeed(t, runTransaction(t.Context(), f.openSink(), newTextBatch("o/s", lines[:1])))
	assertEqual(t, f.readValues(f.topic), append(lines, lines[0]))
}

func TestSinkRepeatsNothingAfterAbortFollowsCommit(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	s := f.openSink()
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a")))
	s.Abort()
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a", "b")))
	assertEqual(t, f.readValues(f.topic), []string{"a", "b"})
}

// sendOversizedLines sends lines, of which two exceed the topic's limit of 20,000 bytes, and returns the others.
func sendOversizedLines(t *testing.T, f *fixture, s *producer) (acceptedLines []string) {
	var lines []string
	for n := range 600 {
		lines = append(lines, generateRandomLine(300+n))
		if n == 250 {
			lines = append(lines, generateRandomLine(30_000), generateRandomLine(position.MaxLineBytes))
		}
	}
	must.Succeed(t, runTransaction(t.Context(), s, newTextBatch("o/large", lines)))
	entries := f.readDeadLetters()
	if s.RejectedCount() != 2 || len(entries) != 2 || entries[0].Body != lines[251] || entries[1].Body != lines[252] ||
		!strings.Contains(entries[0].Reason, "MESSAGE_TOO_LARGE") {
		t.Fatalf("%d rejected: %.200v", s.RejectedCount(), entries)
	}
	return slices.Delete(lines, 251, 253)
}

func TestSinkRejectsOnlyOversizedRecords(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	must.Succeed(t, f.fakeCluster.CreateTopic("small", 1, map[string]string{"max.message.bytes": "20000"}))
	expected := sendOversizedLines(t, f, f.openSink("kafka.topic=small"))
	assertEqual(t, f.readValues("small"), expected)

	longest := []string{"a", strings.Repeat("x", position.MaxLineBytes), "b"}
	must.Succeed(t, runTransaction(t.Context(), f.openSink(), newTextBatch("o/s", longest)))
	assertEqual(t, f.readValues(f.topic), longest)
}

func TestSinkRejectsEventsWithInvalidHeadersOnce(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 2)
	b := newEventBatch(0, "a p=1", "b topic=no/such", "c p=2", "d p=-1", "e p=1", "f big="+generateRandomLine(2000))
	for range 2 { // The second iteration simulates the replay after a crash.
		must.Succeed(t, runTransaction(t.Context(), f.openSink("partitionIdHeader=p", "header.big=big", "kafka.producer.max.request.size=1024"), b))
	}
	assertEqual(t, f.readValues(f.topic), []string{"a", "e", "a", "e"})
	var got []string
	for _, entry := range f.readDeadLetters() {
		got = append(got, fmt.Sprint(entry.Offset, " ", entry.Body, " ", entry.Headers["p"], " ", entry.Reason))
	}
	assertEqual(t, sortStrings(got), []string{
		`1 b  topic "no/such": no topic can have that name`,
		`2 c 2 topic "logs": there is no partition "2"`,
		`3 d -1 topic "logs": there is no partition "-1"`,
		`5 f  topic "logs": the record has about 2119 bytes, and max.request.size allows 1024`,
	})
}

func TestSinkDeliversWithEveryCodecAndAcksLevel(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	choices := []string{"compression.type=none", "compression.type=gzip", "compression.type=snappy", "compression.type=lz4", "compression.type=zstd", "acks=1", "acks=0"}
	c := f.openChannel()
	for i, choice := range choices {
		lines := generateLines(100*i, 100*i+100)
		must.Succeed(t, runTransaction(t.Context(), f.openSink(producerPrefix+choice), newTextBatch("o/s", lines)))
		assertEqual(t, listBodies(takeEvents(t, c, 100)...), lines)
	}
	for codec, record := range slices.Collect(slices.Chunk(f.readRecords(f.topic), 100))[:5] {
		if got := int(record[0].Attrs.CompressionType()); got != codec {
			t.Errorf("%s: got the codec %d, expected %d", choices[codec], got, codec)
		}
	}
}
