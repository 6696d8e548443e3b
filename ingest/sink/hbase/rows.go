package hbase

import (
	"encoding/binary"
	"math"
)

// HBase's limits. A key must also fit, with the table's name, in a row key of hbase:meta.
const (
	maxFamilyBytes = math.MaxInt8
	maxKeyBytes    = math.MaxInt16 - 512
)

// row is one put. Its cells are rowBuffer.cells[start:end].
type row struct {
	key          []byte
	start, end   int
	cellCount    int32
	maxCellBytes int
}

// rowBuffer collects puts, with their cells in the RPC cell block encoding.
type rowBuffer struct {
	family string
	rows   []row
	cells  []byte
}

// appendCell adds a cell to the last row, or to a new row if startsRow is true.
func appendCell[Value string | []byte](r *rowBuffer, startsRow bool, key []byte, column string, value Value) {
	const (
		serverTime = math.MaxInt64
		typePut    = 4
	)
	be, start := binary.BigEndian, len(r.cells)
	nameSize := 2 + len(key) + 1 + len(r.family) + len(column) + 8 + 1
	c := be.AppendUint32(r.cells, uint32(8+nameSize+len(value)))
	c = be.AppendUint32(be.AppendUint32(c, uint32(nameSize)), uint32(len(value)))
	c = append(be.AppendUint16(c, uint16(len(key))), key...)
	if startsRow {
		r.rows = append(r.rows, row{key: c[len(c)-len(key):], start: start})
	}
	c = append(append(append(c, byte(len(r.family))), r.family...), column...)
	r.cells = append(append(be.AppendUint64(c, serverTime), typePut), value...)
	lastRow := &r.rows[len(r.rows)-1]
	lastRow.end, lastRow.cellCount, lastRow.maxCellBytes = len(r.cells), lastRow.cellCount+1, max(lastRow.maxCellBytes, len(r.cells)-start)
}

// truncate keeps the first n rows.
func (r *rowBuffer) truncate(n int) {
	if n < len(r.rows) {
		r.cells = r.cells[:r.rows[n].start]
		clear(r.rows[n:])
		r.rows = r.rows[:n]
	}
}
