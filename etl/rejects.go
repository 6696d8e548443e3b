package etl

import (
	"bytes"
	"time"

	"weir/etl/warehouse"
)

// maxRejectBytes bounds the rejected lines that a transformer buffers.
const maxRejectBytes = 8 << 20

// rejectLine counts a line that failed to parse, and buffers it for the table Rejects.
func (t *transformer) rejectLine(b *Batch, lineNumber int64, line []byte, reason error) error {
	if t.lineCounts.Rejected.AddLine(reason.Error(), warehouse.SourceLocation{File: b.File, Line: lineNumber}) {
		t.samples = selectFirstSamples(append(t.samples, *newSample(b.File, lineNumber, line, reason)))
	}
	if t.settings.preAggregations != nil {
		return nil
	}
	t.rejects = append(t.rejects, warehouse.Reject{File: b.File, Line: lineNumber, Origin: b.Origin, Reason: reason.Error(), Text: bytes.Clone(line)})
	t.rejectBytes += len(line) + 2*entryOverheadBytes
	if t.rejectBytes < maxRejectBytes {
		return nil
	}
	return t.flushRejects()
}

// flushRejects writes the buffered rejects to the file of the current UTC day.
func (t *transformer) flushRejects() error {
	rejects := t.rejects
	t.rejects, t.rejectBytes = nil, 0
	if len(rejects) == 0 {
		return nil
	}
	group := t.encoder.group
	group.Reset(len(rejects))
	addTextColumn := func(name string, getField func(*warehouse.Reject) string) {
		dictionary, indexes := newStringDictionary(new(int)), make([]int32, len(rejects))
		for i := range rejects {
			indexes[i] = dictionary.intern(escapeUnprintable(getField(&rejects[i]), `\x`))
		}
		group.AddTextColumn(name, dictionary.values, indexes)
	}
	numbers, lines := make([]int64, len(rejects)), make([][]byte, len(rejects))
	for i, r := range rejects {
		numbers[i], lines[i] = r.Line, r.Text
	}
	addTextColumn("file", func(r *warehouse.Reject) string { return r.File })
	group.AddInt64Column("line", numbers)
	addTextColumn("origin", func(r *warehouse.Reject) string { return r.Origin })
	addTextColumn("reason", func(r *warehouse.Reject) string { return r.Reason })
	group.AddBlobColumn("text", lines)
	return t.tx.writeRowGroup(warehouse.Rejects, warehouse.TruncateToDay(time.Now().UTC()), group)
}
