package kafka

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/internal/position"
)

// decodingOptions control the conversion of a record to an event.
type decodingOptions struct {
	avro           bool
	maxBatchEvents int // 0 for no limit
	// addMetadataHeaders adds the timestamp, partition and offset headers, and topicHeader if set.
	addMetadataHeaders bool
	topicHeader        string
	headerMapping      map[string]string // from event header name to record header name
}

// partitionCursor is a position in a partition.
type partitionCursor struct {
	offset int64 // of the next record, or -1 if unknown
	epoch  int32 // the leader epoch of the previous record, or -1
	// foreignRangeStart is the start of the range of the next foreign record. No foreign
	// record lies between it and offset.
	foreignRangeStart int64
}

// fetchedBatch is a batch with the cursor that follows its last record.
type fetchedBatch struct {
	batch      *ingest.Batch // nil if all the records were transaction markers
	assignment *partitionAssignment
	endCursor  partitionCursor
}

// recordDecoder converts runs of adjacent records to batches.
type recordDecoder struct {
	decodingOptions
	avroDecoder  avroevent.Decoder
	nonAvroCount int // values that failed Avro decoding and were used as bodies

	// The last origin, and the result of parseOrigin for it.
	origin   []byte
	template *ingest.Batch

	// The headers of many events share this storage.
	headerArena     []ingest.Header
	digitArena      strings.Builder
	timestampMillis int64
	timestamp       string
}

// decodeRecords appends to batches the records of one partition, which follow cursor.
func (d *recordDecoder) decodeRecords(batches []fetchedBatch, records []*kgo.Record, foreignStream position.Stream, cursor partitionCursor) []fetchedBatch {
	foreignTemplate := &ingest.Batch{Stream: foreignStream}
	events := make([]ingest.Event, 0, len(records))
	var b, currentTemplate *ingest.Batch // the open batch, and its template
	var sizeBytes int
	for _, r := range records {
		if !r.Attrs.IsControl() {
			template, location := d.readIdentity(r)
			if template == nil {
				template, location = foreignTemplate, eventLocation{offset: r.Offset, streamRange: position.Range{Start: min(cursor.foreignRangeStart, r.Offset), End: r.Offset + 1}}
			}
			sizeBytes += len(r.Value) + len(r.Key) + recordOverheadBytes
			if template != currentTemplate || sizeBytes > ingest.MaxBatchBytes/2 || !d.canAppend(b, location) {
				if b != nil {
					batches = append(batches, fetchedBatch{batch: b, endCursor: cursor})
				}
				b, currentTemplate, sizeBytes = d.startBatch(template, r, location), template, len(r.Value)
				events = events[len(events):]
			}
			events = append(events, d.decodeEvent(r, location.offset))
			b.Events, b.Range.End = slices.Clip(events), location.streamRange.End
			if template == foreignTemplate {
				cursor.foreignRangeStart = location.streamRange.End
			}
		}
		cursor.offset, cursor.epoch = r.Offset+1, r.LeaderEpoch
	}
	return append(batches, fetchedBatch{batch: b, endCursor: cursor})
}

// readIdentity parses the identity header of r. template is nil for a foreign record.
func (d *recordDecoder) readIdentity(r *kgo.Record) (template *ingest.Batch, location eventLocation) {
	value, _ := findRecordHeader(r, identityHeader)
	location, origin, ok := parseIdentity(value)
	if !ok {
		return nil, location
	}
	if !bytes.Equal(origin, d.origin) {
		d.origin, d.template = append(d.origin[:0], origin...), parseOrigin(origin)
	}
	return d.template, location
}

func (d *recordDecoder) canAppend(b *ingest.Batch, next eventLocation) bool {
	expectedLine := b.FirstLine
	if expectedLine > 0 {
		expectedLine += int64(len(b.Events))
	}
	return next.streamRange.Start == b.Range.End && next.lineNumber == expectedLine && len(b.Events) != d.maxBatchEvents
}

func (d *recordDecoder) startBatch(template *ingest.Batch, r *kgo.Record, first eventLocation) *ingest.Batch {
	b := template.View()
	b.Range, b.FirstLine, b.Replayable = first.streamRange, first.lineNumber, true
	if d.addMetadataHeaders {
		b.Headers = map[string]string{"partition": strconv.Itoa(int(r.Partition))}
		if d.topicHeader != "" {
			b.Headers[d.topicHeader] = r.Topic
		}
	}
	return b
}

func (d *recordDecoder) decodeEvent(r *kgo.Record, offset int64) ingest.Event {
	e := ingest.Event{Body: slices.Clip(r.Value)}
	if d.avro {
		if decoded, trailing, err := d.avroDecoder.Decode(r.Value); err == nil && len(trailing) == 0 {
			e = decoded
		} else {
			d.nonAvroCount++
		}
	}
	e.Offset = offset
	if d.addMetadataHeaders || r.Key != nil {
		d.addHeaders(&e, r)
	}
	return e
}

// addHeaders follows Flume 1.11: the key and the mapped headers replace existing headers of
// e, and the metadata headers do not.
func (d *recordDecoder) addHeaders(e *ingest.Event, r *kgo.Record) {
	if maxHeaderCount := len(e.Headers) + len(d.headerMapping) + 3; cap(d.headerArena)-len(d.headerArena) < maxHeaderCount {
		d.headerArena = make([]ingest.Header, 0, max(maxHeaderCount, 1024))
	}
	headers := d.headerArena[len(d.headerArena):]
	headers = append(headers, e.Headers...)
	setHeader := func(key, value string, replace bool) {
		if i := slices.IndexFunc(headers, func(h ingest.Header) bool { return h.Key == key }); i < 0 {
			headers = append(headers, ingest.Header{Key: key, Value: value})
		} else if replace {
			headers[i].Value = value
		}
	}
	if d.addMetadataHeaders {
		if millis := r.Timestamp.UnixMilli(); millis != d.timestampMillis || d.timestamp == "" {
			d.timestampMillis, d.timestamp = millis, d.formatInt(millis)
		}
		setHeader("timestamp", d.timestamp, false)
		setHeader("offset", d.formatInt(r.Offset), false)
	}
	if len(d.headerMapping) > 0 {
		for eventKey, recordKey := range d.headerMapping {
			if value, ok := findRecordHeader(r, recordKey); ok {
				setHeader(eventKey, string(value), true)
			}
		}
	}
	if r.Key != nil {
		setHeader(keyHeader, string(r.Key), true)
	}
	e.Headers, d.headerArena = slices.Clip(headers), d.headerArena[:len(d.headerArena)+len(headers)]
}

// formatInt is strconv.FormatInt with one allocation for hundreds of calls.
func (d *recordDecoder) formatInt(n int64) string {
	var scratch [20]byte
	if d.digitArena.Cap()-d.digitArena.Len() < len(scratch) {
		d.digitArena.Reset()
		d.digitArena.Grow(4 << 10)
	}
	start := d.digitArena.Len()
	d.digitArena.Write(strconv.AppendInt(scratch[:0], n, 10))
	return d.digitArena.String()[start:]
}

// findRecordHeader returns the last header named key, as Java's client does.
func findRecordHeader(r *kgo.Record, key string) ([]byte, bool) {
	for _, h := range slices.Backward(r.Headers) {
		if h.Key == key {
			return h.Value, true
		}
	}
	return nil, false
}
