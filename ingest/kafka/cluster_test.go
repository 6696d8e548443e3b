//go:build cluster && linux

package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"weir/internal/position"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func newClusterFixture(t testing.TB, partitions int) (*fixture, *clustertest.KafkaServer) {
	server := clustertest.StartKafka(t)
	return newFixture(t, server.Broker, server.CreateTopic(partitions)), server
}

func buildSecurityPairs(server *clustertest.KafkaServer, prefix, mechanism, password string) []string {
	return []string{
		prefix + "security.protocol=SASL_SSL", prefix + "sasl.mechanism=" + mechanism, prefix + "ssl.truststore.location=" + server.CAFile,
		fmt.Sprintf("%ssasl.jaas.config=Module required username=%q password=%q;", prefix, server.User, password),
	}
}

func TestSinkOutputIsReadableByConsoleConsumer(t *testing.T) {
	f, server := newClusterFixture(t, 3)
	var lines []string
	for i, codec := range []string{"", "none", "gzip", "snappy", "lz4", "zstd"} {
		codecLines := append(generateLines(1000*i, 1000*i+1000), "", "访问")
		must.Succeed(t, runTransaction(t.Context(), f.openSink("kafka.producer.compression.type="+codec), newTextBatch("o/s", codecLines)))
		lines = append(lines, codecLines...)
	}
	longest := []string{"before", strings.Repeat("GET /a ", position.MaxLineBytes/7), "after"}
	must.Succeed(t, runTransaction(t.Context(), f.openSink(), newTextBatch("o/s", longest)))
	lines = append(lines, longest...)
	assertEqual(t, strings.Split(server.ConsumeRecords(f.topic, len(lines)), "\n"), append(lines, ""))
}

func TestClientAuthenticatesWithTLSAndSASL(t *testing.T) {
	f, server := newClusterFixture(t, 1)
	parseClient := func(mechanism, password string) ClientConfig {
		client, _, err := ParseClientProperties(parsePairs(buildSecurityPairs(server, "", mechanism, password)...), server.SecureBroker)
		must.Succeed(t, err)
		return client
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		must.Succeed(t, runRoundTrip(t, parseClient(mechanism, server.Password), f.topic, f.topic+mechanism))
		err := runRoundTrip(t, parseClient(mechanism, "SECRET"), f.topic, f.topic+mechanism)
		must.FailWith(t, err, "authentication failed")
		if strings.Contains(err.Error(), "SECRET") {
			t.Errorf("the error has the password: %v", err)
		}
	}
}

func TestSinkAndChannelResumeAfterAccessIsRestored(t *testing.T) {
	f, server := newClusterFixture(t, 1)
	keys := slices.Concat(buildSecurityPairs(server, producerPrefix, "PLAIN", server.Password), buildSecurityPairs(server, consumerPrefix, "PLAIN", server.Password), []string{brokersKey + "=" + server.SecureBroker})
	s, c, lines := f.openSink(keys...), f.openChannel(keys...), generateLines(0, 30_000)
	chunks := slices.Collect(newTextBatch("o/s", lines).SplitIntoChunks(10_000))
	must.Succeed(t, runTransaction(t.Context(), s, chunks[0]))
	got := listBodies(takeEvents(t, c, 10_000)...)

	server.DenyAccess(f.topic)
	must.WaitUntil(t, "the denial in the status", func() bool { return strings.Contains(getBacklogError(c), "access is denied") })
	for range 2 {
		must.FailWith(t, runTransaction(t.Context(), s, chunks[1:]...), "access is denied")
	}
	server.AllowAccess(f.topic)
	retryTransaction(t, s, chunks[1:]...)
	assertEqual(t, append(got, listBodies(takeEvents(t, c, 20_000)...)...), lines)
	assertEqual(t, f.readValues(f.topic), lines)
}

func TestSinkRejectsRecordsAfterSizeLimitIsLowered(t *testing.T) {
	f, _ := newClusterFixture(t, 1)
	s, first := f.openSink("timestampHeader=at"), generateRandomLine(50_000)
	must.Succeed(t, runTransaction(t.Context(), s, newTextBatch("o/large", []string{first})))
	changes, err := kadm.NewClient(f.client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("20000")}}, f.topic)
	must.Succeed(t, errors.Join(err, changes[0].Err))
	var probes []string
	must.WaitUntil(t, "the new limit", func() bool {
		if f.produceValues(0, first) != nil {
			return true
		}
		probes = append(probes, first)
		return false
	})
	expected := slices.Concat([]string{first}, probes, sendOversizedLines(t, f, s))

	// The broker also rejects a timestamp that is far in the future.
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a", "b at=7000000000000", "c")))
	assertEqual(t, f.readValues(f.topic), append(expected, "a", "c"))
	if s.RejectedCount() != 3 {
		t.Errorf("got %d rejected records, expected 3", s.RejectedCount())
	}
}

func TestChannelCountsStayExactAfterRealBrokerRebalance(t *testing.T) {
	f, _ := newClusterFixture(t, 2)
	checkRebalanceMidBatch(t, f)
}

func TestSinkAndChannelResumeAfterTopicIsRecreated(t *testing.T) {
	f, _ := newClusterFixture(t, 1)
	admin, s, c, got := kadm.NewClient(f.client), f.openSink(), f.openChannel("kafka.consumer.allow.auto.create.topics=false"), newStore()
	must.Succeed(t, runTransaction(t.Context(), s, newEventBatch(0, "a", "b", "c")))
	got.drainChannels(t, 3, c)
	_, err := admin.DeleteTopic(t.Context(), f.topic)
	must.Succeed(t, err)
	must.WaitUntil(t, "the new topic", func() bool {
		_, err := admin.CreateTopic(t.Context(), 1, 1, nil, f.topic)
		return err == nil
	})
	retryTransaction(t, s, newEventBatch(3, "d"))
	got.drainChannels(t, 4, c)
	assertEqual(t, got.bodies, []string{"a", "b", "c", "d"})
}

func TestSinkAndChannelResumeAfterBrokerIsKilled(t *testing.T) {
	f, server := newClusterFixture(t, 2)
	s, c, lines := f.openSink("kafka.producer.delivery.timeout.ms=2000"), f.openChannel(), generateLines(0, 400_000)
	chunks, got := slices.Collect(newTextBatch("o/s", lines).SplitIntoChunks(100_000)), newStore()
	retryTransaction(t, s, chunks[0])
	got.drainChannels(t, 100_000, c)

	must.Succeed(t, s.Write(t.Context(), chunks[1].View()))
	server.Kill() // A send is in flight.
	if s.Commit(t.Context()) == nil {
		t.Fatal("a commit succeeded with no broker")
	}
	s.Abort()
	must.WaitUntil(t, "the outage in the status", func() bool { return getBacklogError(c) != "" })
	server.Restart()

	retryTransaction(t, s, chunks[1:]...)
	assertEqual(t, f.readValues(f.topic), lines)
	got.drainChannels(t, len(lines), c)
	assertEqual(t, got.bodies, lines)
	must.WaitUntil(t, "the consumer to recover", func() bool { return getBacklogError(c) == "" && f.sumCommittedOffsets() == int64(len(lines)) })
}
