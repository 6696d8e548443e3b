package etl

import (
	"slices"

	"weir/etl/classify"
	"weir/etl/parquetwriter"
	"weir/etl/warehouse/schema"
)

// columnEncoder encodes columns for a selection of the buffered rows.
type columnEncoder struct {
	group        *parquetwriter.RowGroup
	rows         []int32 // the selected row indexes
	isContiguous bool    // whether rows is an ascending range with no gaps

	// Several columns are attributes of one dictionary. Its IDs are compacted once into
	// source, and each attribute then visits only the distinct IDs.
	sourceIDs         *columnBuffer[int32]
	source, attribute compactedIDs

	indexByID []int32 // index plus one; all zeros outside compactIDs
	indexes   []int32
	texts     []string
	numbers   []int64
}

// compactedIDs represents a list of IDs as indexes into its distinct IDs.
type compactedIDs struct{ distinctIDs, indexes []int32 }

// startRowGroup starts a row group with the given rows.
func (e *columnEncoder) startRowGroup(rows []int32) {
	e.group.Reset(len(rows))
	e.rows, e.sourceIDs = rows, nil
	e.isContiguous = len(rows) > 0
	for i := 1; i < len(rows) && e.isContiguous; i++ {
		e.isContiguous = rows[i] == rows[i-1]+1
	}
}

// encodeColumn adds the selected rows of view to the row group.
func (e *columnEncoder) encodeColumn(view columnView) {
	switch {
	case view.values != nil:
		addPlainColumn(e.group, view.Column, getSelectedValues(e, &e.numbers, view.values))
	case view.Type == schema.Text:
		distinctIDs, indexes := e.buildDictionary(view)
		e.texts = gatherValues(e.texts, view.texts, distinctIDs)
		e.group.AddTextColumn(view.Name, e.texts, indexes)
	default:
		distinctIDs, indexes := e.buildDictionary(view)
		e.numbers = gatherValues(e.numbers, view.numbers, distinctIDs)
		e.group.AddDictionaryColumn(view.Name, classify.ParquetTypes[view.Type], e.numbers, indexes)
	}
}

// addPlainColumn adds values to group with no dictionary. column is an Int64, or a nullable Int32.
func addPlainColumn(group *parquetwriter.RowGroup, column schema.Column, values []int64) {
	if column.IsNullable {
		group.AddNullableInt32Column(column.Name, values)
	} else {
		group.AddInt64Column(column.Name, values)
	}
}

// buildDictionary returns the distinct dictionary entries of the selected rows and, if there
// are several, each row's index into them.
func (e *columnEncoder) buildDictionary(c columnView) (distinctIDs, indexes []int32) {
	ids, attributeIDs, dictionarySize := c.ids, c.attributeIDs, c.dictionarySize()
	if dictionarySize == 1 {
		return []int32{0}, nil
	}
	if e.sourceIDs != ids {
		e.sourceIDs = ids
		e.compactIDs(&e.source, getSelectedValues(e, &e.indexes, ids), max(len(attributeIDs), dictionarySize))
	}
	if attributeIDs == nil {
		return e.source.distinctIDs, e.source.indexes
	}
	e.indexes = gatherValues(e.indexes, attributeIDs, e.source.distinctIDs)
	e.compactIDs(&e.attribute, e.indexes, dictionarySize)
	if len(e.attribute.distinctIDs) > 1 {
		e.indexes = gatherValues(e.indexes, e.attribute.indexes, e.source.indexes)
	}
	return e.attribute.distinctIDs, e.indexes
}

// compactIDs stores in compacted the compacted form of ids, which are less than dictionarySize.
func (e *columnEncoder) compactIDs(compacted *compactedIDs, ids []int32, dictionarySize int) {
	if len(e.indexByID) < dictionarySize {
		e.indexByID = make([]int32, 2*dictionarySize)
	}
	compacted.indexes, compacted.distinctIDs = resizeSlice(compacted.indexes, len(ids)), resizeSlice(compacted.distinctIDs, len(ids))
	compacted.distinctIDs = compacted.distinctIDs[:assignIndexes(compacted.indexes, compacted.distinctIDs, ids, e.indexByID)]
	for _, id := range compacted.distinctIDs {
		e.indexByID[id] = 0
	}
}

// assignIndexes is the inner loop of compactIDs. It is not inlined, so that its variables stay
// in registers.
//
//go:noinline
func assignIndexes(indexes, distinctIDs, ids, indexByID []int32) (count int32) {
	indexes = indexes[:len(ids)]
	for i, id := range ids {
		index := indexByID[id]
		if index == 0 {
			distinctIDs[count] = id
			count++
			indexByID[id], index = count, count
		}
		indexes[i] = index - 1
	}
	return count
}

// getSelectedValues returns the selected rows of a column. It copies them to scratch unless
// they are contiguous.
func getSelectedValues[T any](e *columnEncoder, scratch *[]T, buffer *columnBuffer[T]) []T {
	if e.isContiguous {
		return buffer[e.rows[0]:][:len(e.rows)]
	}
	*scratch = gatherValues(*scratch, buffer[:], e.rows)
	return *scratch
}

func gatherValues[T any](dst, source []T, indexes []int32) []T {
	dst = resizeSlice(dst, len(indexes))
	for i, index := range indexes {
		dst[i] = source[index]
	}
	return dst
}

func resizeSlice[T any](slice []T, length int) []T { return slices.Grow(slice[:0], length)[:length] }

// fillRowIndexes returns the indexes 0 to rowCount-1, in the memory of dst if it is large enough.
func fillRowIndexes(dst []int32, rowCount int) []int32 {
	dst = resizeSlice(dst, rowCount)
	for i := range dst {
		dst[i] = int32(i)
	}
	return dst
}
