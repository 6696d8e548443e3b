//go:build stores

package hbase

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/sink/replay"
	"weir/internal/position"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// tableFixture is a table on a real HBase server.
type tableFixture struct {
	*clustertest.HBaseServer
	t     *testing.T
	table string
}

func newTableFixture(t *testing.T, splits ...string) tableFixture {
	server := clustertest.StartHBase(t)
	return tableFixture{server, t, server.CreateTable(splits...)}
}

func (f tableFixture) openSink(env ingest.Env, pairs string) ingest.Sink {
	f.t.Helper()
	env.ConfDir = f.ConfDir
	sink, err := ingest.Open(&Settings{}, parseProperties("table="+f.table+" "+pairs), env)
	must.Succeed(f.t, err)
	f.t.Cleanup(func() { _ = ingest.Close(sink) })
	return sink
}

// readColumn returns the values of the column name, in row order.
func (f tableFixture) readColumn(name string) (values []string) {
	for _, row := range f.ScanRows(f.table) {
		if value, ok := row.Columns[name]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (f tableFixture) expectCount(name string, expected int) {
	f.t.Helper()
	if got := f.readColumn(name); !slices.Equal(got, []string{string(binary.BigEndian.AppendUint64(nil, uint64(expected)))}) {
		f.t.Errorf("the counter is %x, expected %x", got, expected)
	}
}

// runTransaction writes and commits b, or aborts, as the pipeline does.
func runTransaction(t *testing.T, s ingest.Sink, b *ingest.Batch) error {
	err := s.Write(t.Context(), b.View())
	if err == nil {
		err = s.Commit(t.Context())
	}
	if err != nil {
		s.Abort()
	}
	return err
}

func TestSinkSatisfiesContractOnHBase(t *testing.T) {
	// The second region starts in the middle of a batch.
	s, n := newTableFixture(t, "default"+string(replay.NewIDPrefix("origin/events").AppendID(nil, 222))), 0
	for _, pairs := range []string{"s.payloadColumn=%s s.incrementColumn=%[1]s.count", "s.suffix=timestamp s.payloadColumn=%s s.incrementColumn=%[1]s.count", regexSerializerProperty + "s.colNames=%s"} {
		contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
			n++
			s, env, column := tableFixture{s.HBaseServer, t, s.table}, contracttest.NewEnv(t), fmt.Sprint("c", n)
			return contracttest.SinkFixture{
				Open: func() ingest.Sink { return s.openSink(env, "batchSize=100 "+fmt.Sprintf(pairs, column)) },
				GetDeliveredBodies: func() []string {
					bodies := s.readColumn(column)
					if strings.Contains(pairs, "count") {
						s.expectCount(column+".count", len(bodies))
					}
					return bodies
				},
				Deduplicates: true,
			}
		})
	}
}

func TestHBaseCounterIsExactWithConcurrentSinks(t *testing.T) {
	s := newTableFixture(t)
	var writers sync.WaitGroup
	for i := range 4 {
		sink := s.openSink(contracttest.NewEnv(t), "s.rowPrefix=web s.suffix=nano")
		writers.Go(func() {
			for n := range 20 {
				b := contracttest.NewEventBatch(n*5, n*5+10) // each overlaps the last
				b.Stream += position.Stream(rune('a' + i))
				if err := runTransaction(t, sink, b); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	s.expectCount("iCol", 4*105)
	rows := s.ScanRows(s.table)
	if key := rows[1].Key; len(rows) != 4*105+1 || !regexp.MustCompile(`^web\d{19}-[0-9a-f]{20}-[0-9a-f]{16}$`).MatchString(key) {
		t.Errorf("there are %d rows, with keys such as %s", len(rows), key)
	}
}

func TestHBaseSinkUsesRowKeyGroupAndRejectsInvalidEvents(t *testing.T) {
	s := newTableFixture(t, "b", "m,")
	sink := s.openSink(contracttest.NewEnv(t), regexSerializerProperty+`s.regex=(.*?)=(.*) s.colNames=ROW_KEY,v s.rowKeyIndex=0`)
	var events []ingest.Event
	for _, body := range []string{
		"z=1", "a=lost", "no match", "m,,\xff=2", "=no key", "b=3", "a=4", "big=" + strings.Repeat("x", 11<<20),
		strings.Repeat("k", maxKeyBytes) + "=5", strings.Repeat("k", maxKeyBytes+1) + "=6",
	} {
		events = append(events, ingest.Event{Body: []byte(body)})
	}
	b := ingest.NewSequence().NewBatch(events)
	expectOneLineError(t, runTransaction(t, sink, b), "exceeds limit")
	must.Succeed(t, runTransaction(t, sink, b))
	if got, rejected := s.readColumn("v"), sink.(ingest.RejectionCounter).RejectedCount(); !slices.Equal(got, []string{"4", "3", "5", "2", "1"}) || rejected != 4 {
		t.Errorf("got the values %.20q, and %d are rejected", got, rejected)
	}
}

func TestHBaseSinkReportsMissingTableOrFamily(t *testing.T) {
	s := newTableFixture(t)
	for pairs, expected := range map[string]string{
		"table=" + s.table + "x":                           "HBase has no table " + s.table + "x: create it",
		"table=" + s.table[:len(s.table)-1]:                "HBase has no table",
		"table=default:" + s.table + " columnFamily=other": "has no column family other: create it",
	} {
		_, err := ingest.Open(&Settings{}, parseProperties(pairs+" zookeeperQuorum="+s.Quorum), contracttest.NewEnv(t))
		expectOneLineError(t, err, expected)
	}
	expectOneLineError(t, runTransaction(t, s.openSink(contracttest.NewEnv(t), "znodeParent=/other"), contracttest.NewTextBatch(0, 1)), "correct znodeParent")

	sink, admin := s.openSink(contracttest.NewEnv(t), regexSerializerProperty), gohbase.NewAdminClient(s.Quorum)
	must.Succeed(t, runTransaction(t, sink, contracttest.NewTextBatch(0, 5)))
	must.Succeed(t, admin.DisableTable(hrpc.NewDisableTable(t.Context(), []byte(s.table))))
	expectOneLineError(t, runTransaction(t, sink, contracttest.NewTextBatch(5, 10)), "is disabled")
	must.Succeed(t, admin.EnableTable(hrpc.NewEnableTable(t.Context(), []byte(s.table))))
	must.Succeed(t, runTransaction(t, sink, contracttest.NewTextBatch(5, 10)))
	if got := s.readColumn("payload"); !slices.Equal(got, contracttest.MakeBodies(0, 10)) {
		t.Errorf("got the values %.30q", got)
	}
}
