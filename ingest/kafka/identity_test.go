package kafka

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

var startCursor = partitionCursor{epoch: -1}

// encodeRecords returns batches as the records of one partition.
func encodeRecords(batches ...*ingest.Batch) (records []*kgo.Record) {
	var r produceBatch
	for _, b := range batches {
		origin := encodeOrigin(b)
		for e, location := range locateEvents(b) {
			record := r.addEvent(&encodingOptions{}, b, origin, e, location).Record
			record.Offset = int64(len(records))
			records = append(records, &record)
		}
	}
	return records
}

func formatEvents(batches ...*ingest.Batch) (events []string) {
	ranges := ingest.DeliveredRanges{}
	for _, b := range batches {
		if b.Len() > 0 {
			ranges.Add(b)
		}
		for e, location := range locateEvents(b) {
			events = append(events, fmt.Sprint(b.Stream, b.File, b.Log, location.offset, location.lineNumber, string(e.Body)))
		}
	}
	return append(events, fmt.Sprint(ranges))
}

func TestDecoderPreservesLocationsAcrossPollBoundaries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var sent []*ingest.Batch
		for first := 0; first < 100; first += 10 {
			b := contracttest.NewTextBatch(first, first+10)
			if random.IntN(2) == 0 {
				b.EditEvents(func(*ingest.Event) bool { return random.IntN(3) > 0 })
			}
			sent = append(sent, b)
			if random.IntN(3) == 0 {
				sent = append(sent, contracttest.NewEventBatch(first, first+10))
			}
		}
		var decoder recordDecoder
		var got []*ingest.Batch
		for records := encodeRecords(sent...); len(records) > 0; {
			n := 1 + random.IntN(len(records))
			for _, p := range decoder.decodeRecords(nil, records[:n], "foreign", startCursor) {
				got = append(got, p.batch)
			}
			records = records[n:]
		}
		assertEqual(t, formatEvents(got...), formatEvents(sent...))
	}
	if batches := new(recordDecoder).decodeRecords(nil, encodeRecords(contracttest.NewTextBatch(0, 5), contracttest.NewTextBatch(5, 9)), "foreign", startCursor); len(batches) != 1 {
		t.Errorf("got %d batches from adjacent records, expected 1", len(batches))
	}
}

func newRecordsWithIdentity(values ...string) (records []*kgo.Record) {
	for i, value := range values {
		records = append(records, &kgo.Record{Offset: int64(i), Headers: []kgo.RecordHeader{{Key: identityHeader, Value: []byte(value)}}})
	}
	return records
}

func TestDecoderTreatsInvalidIdentityAsForeign(t *testing.T) {
	invalidHeaders := []string{
		"", "1", "1 ", "2 5 0 1 0 o/s  ", "1 5 0 1 0", "1 5 0 1 0 ", "1 5 0 1 0 o/s", "1 5 0 1 0   ", "1 5 0 1 0 o/s f l more",
		"1 -5 0 1 0 o/s  ", "1 5 6 1 0 o/s  ", "1 5 0 0 0 o/s  ", "1 5 0 9999999999999 0 o/s  ", "1 9223372036854775807 0 1 0 o/s  ",
		"1 5 0 1 0 o/%zz  ", "1 5 0 1 0 o/%FF  ", "1 5 0 1 0 " + strings.Repeat("s", maxStreamBytes+1) + "  ", "1 5 0 1 0 o/s  " + strings.Repeat("l", maxOriginBytes),
	}
	batches := new(recordDecoder).decodeRecords(nil, newRecordsWithIdentity(invalidHeaders...), "foreign", startCursor)
	if b := batches[0].batch; b.Stream != "foreign" || b.Range != (position.Range{End: int64(len(invalidHeaders))}) {
		t.Errorf("got the range %v of %s, expected all records in the foreign stream", b.Range, b.Stream)
	}
}

func TestEncodeOriginPreservesStreamWhenLogIsTooLong(t *testing.T) {
	b := newEventBatch(0, "a")
	b.Log = strings.Repeat("l", maxOriginBytes)
	if got := new(recordDecoder).decodeRecords(nil, encodeRecords(b), "foreign", startCursor)[0].batch; got.Stream != b.Stream {
		t.Errorf("got the stream %s, expected %s", got.Stream, b.Stream)
	}
}

// FuzzIdentity checks that any header values decode to batches that a channel can store.
func FuzzIdentity(f *testing.F) {
	f.Add("1 5 2 3 7 o/s f l", "1 9 1 1 8 o/s f l")
	f.Add("1 999999999999999999 0 1 999999999999999999 o/s  ", "1 0 0 1 0 %41  ")
	f.Fuzz(func(t *testing.T, first, second string) {
		events := 0
		for _, p := range new(recordDecoder).decodeRecords(nil, newRecordsWithIdentity(first, second, first), "foreign", startCursor) {
			buffers, _ := ingest.Encode(p.batch)
			var stored ingest.Batch
			_, err := stored.Decode(append(buffers[0], buffers[1]...))
			must.Succeed(t, err)
			events += stored.Len()
			if stored.Stream != p.batch.Stream {
				t.Errorf("the stream %q is stored as %q", p.batch.Stream, stored.Stream)
			}
		}
		if events != 3 {
			t.Errorf("got %d events, expected 3", events)
		}
	})
}
