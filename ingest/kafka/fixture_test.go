package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/deadletter"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// fixture is a topic on a fake or real broker.
type fixture struct {
	t           testing.TB
	brokers     string
	topic       string
	env         ingest.Env
	client      *kgo.Client
	fakeCluster *kfake.Cluster
}

func newFixture(t testing.TB, brokers, topic string) *fixture {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must.Succeed(t, err)
	t.Cleanup(client.Close)
	return &fixture{t: t, brokers: brokers, topic: topic, env: contracttest.NewEnv(t), client: client}
}

func newFakeFixture(t testing.TB, partitions int32, options ...kfake.Opt) *fixture {
	fake, err := kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(1), kfake.SeedTopics(partitions, "logs"), kfake.GroupMinSessionTimeout(100 * time.Millisecond),
	}, options...)...)
	must.Succeed(t, err)
	t.Cleanup(fake.Close)
	f := newFixture(t, strings.Join(fake.ListenAddrs(), ","), "logs")
	f.fakeCluster = fake
	return f
}

func assertEqual[T comparable](t testing.TB, got, expected []T) {
	t.Helper()
	i := 0
	for i < min(len(got), len(expected)) && got[i] == expected[i] {
		i++
	}
	if i < max(len(got), len(expected)) {
		t.Fatalf("got %d items, expected %d; from index %d, got %.300s, expected %.300s", len(got), len(expected), i, fmt.Sprint(got[i:]), fmt.Sprint(expected[i:]))
	}
}

// parsePairs parses "key=value" pairs.
func parsePairs(pairs ...string) ingest.Properties {
	p := ingest.Properties{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		p[key] = value
	}
	return p
}

func (f *fixture) buildProperties(pairs []string) ingest.Properties {
	p := parsePairs(brokersKey+"="+f.brokers, "kafka.topic="+f.topic, "kafka.topics="+f.topic, "kafka.consumer.group.id="+f.topic,
		"kafka.consumer.heartbeat.interval.ms=50", "kafka.consumer.fetch.max.wait.ms=50")
	maps.Copy(p, parsePairs(pairs...))
	return p
}

func (f *fixture) openSink(pairs ...string) *producer {
	f.t.Helper()
	s, err := ingest.Open(&SinkSettings{}, f.buildProperties(pairs), f.env)
	must.Succeed(f.t, err)
	f.t.Cleanup(func() { contracttest.Close(f.t, s) })
	return s.(*producer)
}

func (f *fixture) openChannel(pairs ...string) *channel {
	f.t.Helper()
	c, err := ingest.Open(&ChannelSettings{}, f.buildProperties(append([]string{"parseAsFlumeEvent=false"}, pairs...)), f.env)
	must.Succeed(f.t, err)
	f.t.Cleanup(func() { contracttest.Close(f.t, c) })
	return c.(*channel)
}

func (f *fixture) openSource(pairs ...string) source {
	f.t.Helper()
	s, err := ingest.Open(&SourceSettings{}, f.buildProperties(pairs), f.env)
	must.Succeed(f.t, err)
	return s.(source)
}

// runTransaction writes and commits batches, and aborts on an error, as the pipeline does.
func runTransaction(ctx context.Context, s ingest.Sink, batches ...*ingest.Batch) (err error) {
	for _, b := range batches {
		err = s.Write(ctx, b.View())
		if err != nil {
			break
		}
	}
	if err == nil {
		err = s.Commit(ctx)
	}
	if err != nil {
		s.Abort()
	}
	return err
}

// retryTransaction repeats a transaction until it succeeds.
func retryTransaction(t testing.TB, s ingest.Sink, batches ...*ingest.Batch) {
	t.Helper()
	must.RetryUntilSuccess(t, func() error { return runTransaction(t.Context(), s, batches...) })
}

// produceValues writes foreign records, which have no identity header.
func (f *fixture) produceValues(partition int32, values ...string) error {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Value: []byte(value), Partition: partition})
	}
	return f.client.ProduceSync(f.t.Context(), records...).FirstErr()
}

// readRecords returns all records of topic.
func (f *fixture) readRecords(topic string) (records []*kgo.Record) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), must.Timeout)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(f.brokers, ",")...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))
	must.Succeed(f.t, err)
	defer client.Close()
	endOffsets, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	must.Succeed(f.t, errors.Join(err, endOffsets.Error()))
	total := 0
	endOffsets.Each(func(o kadm.ListedOffset) { total += int(o.Offset) })
	for len(records) < total {
		fetches := client.PollFetches(ctx)
		must.Succeed(f.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func (f *fixture) readValues(topic string) (values []string) {
	f.t.Helper()
	for _, record := range f.readRecords(topic) {
		values = append(values, string(record.Value))
	}
	return values
}

// sumCommittedOffsets returns the sum of the group's committed offsets.
func (f *fixture) sumCommittedOffsets() (sum int64) {
	f.t.Helper()
	offsets, err := kadm.NewClient(f.client).FetchOffsets(f.t.Context(), f.topic)
	must.Succeed(f.t, err)
	offsets.Each(func(o kadm.OffsetResponse) { sum += o.At })
	return sum
}

func (f *fixture) readDeadLetters() (entries []deadletter.Entry) {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.env.StateDir, deadletter.FileName))
	must.Succeed(f.t, err)
	for line := range bytes.Lines(data) {
		var entry deadletter.Entry
		must.Succeed(f.t, json.Unmarshal(line, &entry))
		entries = append(entries, entry)
	}
	return entries
}

// takeEvents takes batches from c until they contain at least eventCount events.
func takeEvents(t testing.TB, c ingest.Channel, eventCount int) (batches []*ingest.Batch) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	for eventCount > 0 {
		b, err := c.Take(ctx)
		must.Succeed(t, err)
		batches, eventCount = append(batches, b), eventCount-b.Len()
	}
	return batches
}

func listBodies(batches ...*ingest.Batch) (bodies []string) {
	for _, b := range batches {
		for e := range b.All() {
			bodies = append(bodies, string(e.Body))
		}
	}
	return bodies
}

func generateLines(first, end int) (lines []string) {
	for n := first; n < end; n++ {
		lines = append(lines, fmt.Sprintf("line %07d", n))
	}
	return lines
}

// newTextBatch returns a batch with lines at the start of stream.
func newTextBatch(stream position.Stream, lines []string) *ingest.Batch {
	data := []byte(strings.Join(lines, "\n") + "\n")
	return &ingest.Batch{Stream: stream, Range: position.Range{End: int64(len(data))}, FirstLine: 1, Data: data}
}

// newEventBatch returns a batch of events, each given as "BODY KEY=VALUE ...".
func newEventBatch(start int64, events ...string) *ingest.Batch {
	b := &ingest.Batch{Stream: "o/s", Range: position.Range{Start: start, End: start + int64(len(events))}}
	for i, event := range events {
		fields := strings.Split(event, " ")
		e := ingest.Event{Offset: start + int64(i), Body: []byte(fields[0])}
		for key, value := range parsePairs(fields[1:]...) {
			e.SetHeader(key, value)
		}
		b.Events = append(b.Events, e)
	}
	return b
}

// deduplicatingStore drops events whose range it already contains, as the warehouse does.
type deduplicatingStore struct {
	ranges ingest.DeliveredRanges
	bodies []string
}

func newStore() *deduplicatingStore { return &deduplicatingStore{ranges: ingest.DeliveredRanges{}} }

func (s *deduplicatingStore) addBatches(batches ...*ingest.Batch) {
	for _, b := range batches {
		s.bodies = append(s.bodies, listBodies(s.ranges.SliceMissing(b)...)...)
		s.ranges.Add(b)
	}
}

// drainChannels takes from each channel repeatedly until the store has eventCount events.
func (s *deduplicatingStore) drainChannels(t testing.TB, eventCount int, channels ...ingest.Channel) {
	t.Helper()
	must.WaitUntil(t, "all the events", func() bool {
		for _, c := range channels {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			for b, err := c.Take(ctx); err == nil; b, err = c.Take(ctx) {
				s.addBatches(b)
			}
			cancel()
			must.Succeed(t, c.Ack())
		}
		return len(s.bodies) >= eventCount
	})
}

func sortStrings(values []string) []string { return slices.Sorted(slices.Values(values)) }

func getBacklogError(b ingest.BacklogReporter) string {
	_, _, errorMessage := b.Backlog()
	return errorMessage
}

// checkRebalanceMidBatch adds a member while the first has unacknowledged batches from two partitions.
func checkRebalanceMidBatch(t *testing.T, f *fixture) {
	lines := generateLines(0, 400)
	for partition := range 2 {
		partitionLines := lines[200*partition:]
		must.Succeed(t, runTransaction(t.Context(), f.openSink(fmt.Sprint("defaultPartitionId=", partition)), newTextBatch(position.Stream(fmt.Sprint("o/", partition)), partitionLines[:100])))
		must.Succeed(t, f.produceValues(int32(partition), partitionLines[100:200]...))
	}
	const shortRebalanceTimeout = "kafka.consumer.max.poll.interval.ms=2000"
	first, second, s := f.openChannel(shortRebalanceTimeout), f.openChannel(shortRebalanceTimeout), newStore()
	unacknowledged := takeEvents(t, first, 400)
	if n := f.sumCommittedOffsets(); n != 0 {
		t.Fatalf("got %d committed offsets before any Ack, expected 0", n)
	}
	s.addBatches(takeEvents(t, second, 200)...)
	must.Succeed(t, second.Ack())
	must.WaitUntil(t, "the second member's commit", func() bool { return f.sumCommittedOffsets() == 200 })

	s.addBatches(unacknowledged...)
	must.Succeed(t, first.Ack())
	laterLines := generateLines(400, 420)
	must.Succeed(t, f.produceValues(0, laterLines[:10]...))
	must.Succeed(t, f.produceValues(1, laterLines[10:]...))
	s.drainChannels(t, 420, first, second)
	assertEqual(t, sortStrings(s.bodies), generateLines(0, 420))
	must.WaitUntil(t, "all commits", func() bool { return f.sumCommittedOffsets() == 420 })
	for stream, ranges := range s.ranges {
		if len(ranges) != 1 {
			t.Errorf("got the ranges %v for %s, expected one", ranges, stream)
		}
	}
	if p := getBacklogError(first) + getBacklogError(second); p != "" {
		t.Errorf("got the status %q after a rebalance, expected none", p)
	}
}
