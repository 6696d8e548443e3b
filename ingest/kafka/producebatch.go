package kafka

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/internal/position"
)

// keyHeader is the event header that holds a record's key.
const keyHeader = "key"

// A produceBatch is sent when it reaches either limit. One is filled while another is in flight.
const (
	maxProduceBatchRecords = 8192
	maxProduceBatchBytes   = 2 << 20
)

// encodingOptions control the conversion of an event to a record.
type encodingOptions struct {
	avro            bool
	timestampHeader string
	headerMapping   map[string]string // from event header name to record header name
}

// produceBatch is a group of records that are sent together. It owns a copy of their
// data, because the client may still reference them after their transaction is aborted.
type produceBatch struct {
	records   []outgoingRecord
	buffer    []byte
	headers   []kgo.RecordHeader
	sizeBytes int
	startTime time.Time

	scratchHeaders []ingest.Header
}

// outgoingRecord is a record with its source event and its delivery state.
type outgoingRecord struct {
	kgo.Record
	metadata    *ingest.Batch // the stream, file and headers of the event's batch
	event       ingest.Event
	streamRange position.Range
	sizeBytes   int

	acknowledged bool
	rejectionErr error // why the record can never be delivered
}

// recordOverheadBytes is an upper bound on the framing of a record, and of each header.
const recordOverheadBytes = 32

func (b *produceBatch) isFull() bool {
	return len(b.records) >= maxProduceBatchRecords || b.sizeBytes >= maxProduceBatchBytes
}

func (b *produceBatch) reset() {
	clear(b.records)
	b.records, b.buffer, b.headers, b.sizeBytes = b.records[:0], b.buffer[:0], b.headers[:0], 0
	if cap(b.buffer) > 2*maxProduceBatchBytes {
		b.buffer = nil
	}
}

// addEvent appends and returns the record for e. The caller sets its topic and partition.
func (b *produceBatch) addEvent(encoding *encodingOptions, metadata *ingest.Batch, origin []byte, e *ingest.Event, location eventLocation) *outgoingRecord {
	if len(b.records) == 0 {
		b.startTime = time.Now()
	}
	b.records = append(b.records, outgoingRecord{})
	record := &b.records[len(b.records)-1]
	record.metadata, record.event, record.streamRange, record.Timestamp = metadata, *e, location.streamRange, b.startTime
	start, firstHeader := len(b.buffer), len(b.headers)

	if encoding.avro {
		b.scratchHeaders = metadata.AppendHeaders(b.scratchHeaders[:0], e)
		record.Value = b.replaceBuffer(avroevent.Append(b.buffer, b.scratchHeaders, e.Body))
	} else {
		record.Value = b.replaceBuffer(append(b.buffer, e.Body...))
	}
	record.event.Body = record.Value[len(record.Value)-len(e.Body):]
	b.headers = append(b.headers, kgo.RecordHeader{Key: identityHeader, Value: b.replaceBuffer(appendIdentity(b.buffer, location, origin))})
	if len(e.Headers)+len(metadata.Headers) > 0 {
		b.addHeaders(encoding, record)
	}
	record.Headers = b.headers[firstHeader:]

	record.sizeBytes = len(b.buffer) - start + recordOverheadBytes
	for _, h := range record.Headers {
		record.sizeBytes += len(h.Key) + recordOverheadBytes
	}
	b.sizeBytes += record.sizeBytes
	return record
}

func (b *produceBatch) addHeaders(encoding *encodingOptions, record *outgoingRecord) {
	if key, ok := record.metadata.GetHeader(&record.event, keyHeader); ok {
		record.Key = b.replaceBuffer(append(b.buffer, key...))
	}
	if encoding.timestampHeader != "" {
		timestamp, _ := record.metadata.GetHeader(&record.event, encoding.timestampHeader)
		if millis, err := strconv.ParseUint(timestamp, 10, 43); err == nil { // Larger values overflow in the client.
			record.Timestamp = time.UnixMilli(int64(millis))
		}
	}
	for eventKey, recordKey := range encoding.headerMapping {
		if value, ok := record.metadata.GetHeader(&record.event, eventKey); ok {
			b.headers = append(b.headers, kgo.RecordHeader{Key: recordKey, Value: b.replaceBuffer(append(b.buffer, value...))})
		}
	}
}

// replaceBuffer replaces the buffer with extendedBuffer, and returns the appended bytes. The
// result is never nil, because Kafka distinguishes null from empty.
func (b *produceBatch) replaceBuffer(extendedBuffer []byte) []byte {
	if len(extendedBuffer) == len(b.buffer) {
		return []byte{}
	}
	added := extendedBuffer[len(b.buffer):len(extendedBuffer):len(extendedBuffer)]
	b.buffer = extendedBuffer
	return added
}
