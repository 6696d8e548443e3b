package parquetwriter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// TextColumn is a column whose row i is Values[Indexes[i]]. Values may repeat.
type TextColumn struct {
	Values  []string
	Indexes []int32
}

// GroupReader reads whole columns, which have no nulls, of one row group. A column that
// the file lacks reads as empty text or as zeros, and so does any column after an error.
// It is not safe for concurrent use.
type GroupReader struct {
	file  *parquet.File
	path  string
	index int
	err   error
}

// NewGroupReader returns a reader of the row group with that index. path is for errors.
func NewGroupReader(file *parquet.File, path string, index int) *GroupReader {
	return &GroupReader{file: file, path: path, index: index}
}

// Err returns the first error of any read.
func (r *GroupReader) Err() error { return r.err }

// RowCount returns the number of rows.
func (r *GroupReader) RowCount() int { return int(r.file.RowGroups()[r.index].NumRows()) }

// ListColumnNames returns the names of the file's columns, in order.
func (r *GroupReader) ListColumnNames() (names []string) {
	for _, column := range r.file.Root().Columns() {
		names = append(names, column.Name())
	}
	return names
}

// ReadText returns the named column of text.
func (r *GroupReader) ReadText(name string) TextColumn {
	column := TextColumn{Indexes: make([]int32, 0, r.RowCount())}
	appendValues := func(page parquet.Page) {
		values := page.Data()
		data, offsets := values.ByteArray()
		text := string(data)
		column.Values = slices.Grow(column.Values, len(offsets))
		for i := 1; i < len(offsets); i++ {
			column.Values = append(column.Values, text[offsets[i-1]:offsets[i]])
		}
	}
	isComplete := r.readPages(name, func(page parquet.Page) {
		if dictionary := page.Dictionary(); dictionary != nil {
			if len(column.Values) == 0 { // The pages that use the dictionary come first.
				appendValues(dictionary.Page())
			}
			indexes := page.Data()
			_ = column.Values[slices.Max(indexes.Int32())] // This panics if the page is corrupt.
			column.Indexes = append(column.Indexes, indexes.Int32()...)
			return
		}
		firstIndex := len(column.Values)
		appendValues(page)
		for index := firstIndex; index < len(column.Values); index++ {
			column.Indexes = append(column.Indexes, int32(index))
		}
	})
	if !isComplete {
		return TextColumn{Values: []string{""}, Indexes: make([]int32, r.RowCount())}
	}
	return column
}

// ReadNumbers returns the named column of numbers or dates.
func (r *GroupReader) ReadNumbers(name string) []int64 {
	numbers := make([]int64, 0, r.RowCount())
	var dictionaryNumbers []int64
	isComplete := r.readPages(name, func(page parquet.Page) {
		dictionary := page.Dictionary()
		if dictionary == nil {
			numbers = appendNumbers(numbers, page)
			return
		}
		if dictionaryNumbers == nil {
			dictionaryNumbers = appendNumbers(nil, dictionary.Page())
		}
		indexes := page.Data()
		for _, index := range indexes.Int32() {
			numbers = append(numbers, dictionaryNumbers[index])
		}
	})
	if !isComplete {
		return make([]int64, r.RowCount())
	}
	return numbers
}

func appendNumbers(dst []int64, page parquet.Page) []int64 {
	values := page.Data()
	if page.Type().Kind() == parquet.Int64 {
		return append(dst, values.Int64()...)
	}
	for _, number := range values.Int32() {
		dst = append(dst, int64(number))
	}
	return dst
}

// readPages passes each page of the named column to consume, and reports whether those
// had a value for every row.
func (r *GroupReader) readPages(name string, consume func(parquet.Page)) (isComplete bool) {
	column := r.file.Root().Column(name)
	if column == nil || r.err != nil {
		return false
	}
	defer annotateError(r.path, &r.err)
	pages := r.file.RowGroups()[r.index].ColumnChunks()[column.Index()].Pages()
	defer pages.Close()
	valueCount := int64(0)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.err = err
			return false
		}
		valueCount += page.NumValues() - page.NumNulls()
		consume(page)
		parquet.Release(page)
	}
	if valueCount != int64(r.RowCount()) {
		r.err = fmt.Errorf("column %s has %d values in a row group of %d rows", name, valueCount, r.RowCount())
	}
	return r.err == nil
}

// KeepColumn adds the named column of source by reference. The row group must be appended to the
// source's own file, after File.Reopen.
func (g *RowGroup) KeepColumn(source *GroupReader, name string) {
	element, column := source.describeColumn(name)
	g.keptIndexes = append(g.keptIndexes, len(g.chunks))
	g.schema, g.chunks = append(g.schema, element), append(g.chunks, format.ColumnChunk{MetaData: column})
}

func (r *GroupReader) describeColumn(name string) (format.SchemaElement, format.ColumnMetaData) {
	index, metadata := r.file.Root().Column(name).Index(), r.file.Metadata()
	return metadata.Schema[1+index], metadata.RowGroups[r.index].Columns[index].MetaData
}

// CopyColumn adds the named column of source, which must have it, without decoding it.
func (g *RowGroup) CopyColumn(source *GroupReader, name string) {
	element, column := source.describeColumn(name)
	sourceOffset, offset := cmp.Or(column.DictionaryPageOffset, column.DataPageOffset), len(g.data)
	if column.TotalCompressedSize < 0 || sourceOffset < 0 || column.TotalCompressedSize > source.file.Size()-sourceOffset {
		g.err = errors.Join(g.err, fmt.Errorf("%s is corrupt: column %s ends after the file", source.path, name))
		return
	}
	g.data = slices.Grow(g.data, int(column.TotalCompressedSize))[:offset+int(column.TotalCompressedSize)]
	if _, err := source.file.ReadAt(g.data[offset:], sourceOffset); err != nil {
		g.err = errors.Join(g.err, fmt.Errorf("%s: %w", source.path, err))
	}
	column.DataPageOffset += int64(offset) - sourceOffset
	if column.DictionaryPageOffset == 0 {
		column.DictionaryPageOffset = noDictionaryPage
	} else {
		column.DictionaryPageOffset = int64(offset)
	}
	column.IndexPageOffset, column.BloomFilterOffset, column.BloomFilterLength = 0, 0, 0 // Those are outside of the column chunk.
	g.schema = append(g.schema, element)
	g.chunks = append(g.chunks, format.ColumnChunk{MetaData: column})
}
