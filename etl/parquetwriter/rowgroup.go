// Package parquetwriter writes Parquet from columns that are already dictionary-encoded, and
// reads them back in blocks. parquet-go's writer would look up every value again, which costs
// more than parsing the log. Its encodings and file structures are used here.
package parquetwriter

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"
)

// Type is the type of a column of numbers.
type Type int

// The types. A Date counts days since 1970.
const (
	Int32 Type = iota
	Int64
	Date
)

// noDictionaryPage is the DictionaryPageOffset of a column with none, until it is appended to a file.
const noDictionaryPage = -1

// RowGroup encodes one row group in memory, a column at a time. It is reusable after Reset.
type RowGroup struct {
	compressor *zstd.Encoder // nil for none

	rowCount    int
	data        []byte
	schema      []format.SchemaElement
	chunks      []format.ColumnChunk // with offsets into data
	keptIndexes []int                // of those chunks that have offsets into the file instead
	err         error

	page, levels []byte
	// The compressed pages of the row group, also indexed by the hash of their uncompressed
	// bytes.
	compressed       []byte
	compressedByHash map[xxh3.Uint128][]byte
	seed             uint64
}

// NewRowGroup returns an empty row group. If compress is true, its pages are compressed with
// zstd.
func NewRowGroup(compress bool) (*RowGroup, error) {
	g := &RowGroup{compressedByHash: map[xxh3.Uint128][]byte{}, seed: rand.Uint64()}
	if compress {
		// Every zstd reader verifies the frame checksum, but not every Parquet reader verifies
		// page checksums.
		g.compressor, g.err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(true))
	}
	return g, g.err
}

// Reset starts a new row group with the given number of rows.
func (g *RowGroup) Reset(rows int) {
	g.rowCount, g.data, g.schema, g.chunks, g.err = rows, g.data[:0], nil, nil, nil
	g.compressed, g.keptIndexes = g.compressed[:0], g.keptIndexes[:0]
	clear(g.compressedByHash)
}

// AddTextColumn adds a column whose row i is dictionary[indexes[i]], in valid UTF-8. A
// dictionary of one entry needs no indexes.
func (g *RowGroup) AddTextColumn(name string, dictionary []string, indexes []int32) {
	element := newSchemaElement(name, format.ByteArray)
	element.ConvertedType.Set(deprecated.UTF8)
	column := g.beginColumn(element)
	g.page = g.page[:0]
	for _, text := range dictionary {
		g.page = append(binary.LittleEndian.AppendUint32(g.page, uint32(len(text))), text...)
	}
	g.addDictionaryPages(column, len(dictionary), indexes)
}

// AddBlobColumn adds a column of arbitrary bytes.
func (g *RowGroup) AddBlobColumn(name string, values [][]byte) {
	column := g.beginColumn(newSchemaElement(name, format.ByteArray))
	g.page = g.page[:0]
	for _, value := range values {
		g.page = append(binary.LittleEndian.AppendUint32(g.page, uint32(len(value))), value...)
	}
	g.addDataPage(column, format.Plain)
}

// AddDictionaryColumn is AddTextColumn for numbers of the type t.
func (g *RowGroup) AddDictionaryColumn(name string, t Type, dictionary []int64, indexes []int32) {
	column := g.beginNumericColumn(name, t, dictionary)
	g.page = t.appendPlain(g.page[:0], dictionary...)
	g.addDictionaryPages(column, len(dictionary), indexes)
}

// AddInt64Column adds a column of 64-bit numbers.
func (g *RowGroup) AddInt64Column(name string, values []int64) {
	column := g.beginNumericColumn(name, Int64, values)
	if g.compressor == nil {
		g.page = Int64.appendPlain(g.page[:0], values...)
		g.addDataPage(column, format.Plain)
		return
	}
	// zstd is slow to compress the zero bytes of plain integers.
	g.setPage(new(delta.BinaryPackedEncoding).EncodeInt64(g.page[:0], values))
	g.addDataPage(column, format.DeltaBinaryPacked)
}

// AddNullableInt32Column adds a column of 32-bit numbers in which a negative one means null.
func (g *RowGroup) AddNullableInt32Column(name string, values []int64) {
	element := newSchemaElement(name, format.Int32)
	element.RepetitionType.Set(format.Optional)
	column := g.beginColumn(element)
	g.levels = g.levels[:0]
	for _, v := range values {
		if v < 0 {
			g.levels = append(g.levels, 0)
			column.Statistics.NullCount++
		} else {
			g.levels = append(g.levels, 1)
		}
	}
	g.setPage((&rle.Encoding{BitWidth: 1}).EncodeLevels(g.page[:0], g.levels))
	g.page = slices.Insert(g.page, 0, Int32.appendPlain(nil, int64(len(g.page)))...)
	for _, v := range values {
		if v >= 0 {
			g.page = binary.LittleEndian.AppendUint32(g.page, uint32(v))
		}
	}
	g.addDataPage(column, format.Plain)
}

func (t Type) appendPlain(dst []byte, values ...int64) []byte {
	for _, v := range values {
		if t == Int64 {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
		} else {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(v))
		}
	}
	return dst
}

func newSchemaElement(name string, physical format.Type) format.SchemaElement {
	return format.SchemaElement{Name: name, Type: thrift.New(physical), RepetitionType: thrift.New(format.Required)}
}

// beginNumericColumn starts a column and records the minimum and maximum of values, which lets
// queries skip the row group.
func (g *RowGroup) beginNumericColumn(name string, t Type, values []int64) *format.ColumnMetaData {
	element := newSchemaElement(name, format.Int32)
	switch t {
	case Int64:
		element.Type.Set(format.Int64)
	case Date:
		element.ConvertedType.Set(deprecated.Date)
	}
	column := g.beginColumn(element)
	if len(values) > 0 {
		column.Statistics.Min = t.appendPlain(nil, slices.Min(values))
		column.Statistics.Max = t.appendPlain(nil, slices.Max(values))
	}
	return column
}

func (g *RowGroup) beginColumn(element format.SchemaElement) *format.ColumnMetaData {
	physical, _ := element.Type.Get()
	column := format.ColumnMetaData{
		Type: physical, PathInSchema: []string{element.Name}, NumValues: int64(g.rowCount),
		Encoding: []format.Encoding{format.RLE}, DictionaryPageOffset: noDictionaryPage,
	}
	if g.compressor != nil {
		column.Codec = format.Zstd
	}
	g.schema = append(g.schema, element)
	g.chunks = append(g.chunks, format.ColumnChunk{MetaData: column})
	return &g.chunks[len(g.chunks)-1].MetaData
}

func (g *RowGroup) setPage(page []byte, err error) {
	g.page, g.err = page, errors.Join(g.err, err)
}

// addDictionaryPages writes g.page as a dictionary, and then the indexes into it.
func (g *RowGroup) addDictionaryPages(column *format.ColumnMetaData, size int, indexes []int32) {
	column.DictionaryPageOffset = int64(len(g.data))
	column.Encoding = append(column.Encoding, format.Plain)
	g.addPage(column, &format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(size), Encoding: format.Plain}),
	})
	width := bits.Len(uint(size - 1))
	g.page = append(g.page[:0], byte(width))
	if size == 1 {
		g.page = appendRun(g.page, 0, g.rowCount, width)
	} else {
		g.page = appendIndexes(g.page, indexes, width)
	}
	g.addDataPage(column, format.RLEDictionary)
}

// addDataPage writes g.page as the column's one data page.
func (g *RowGroup) addDataPage(column *format.ColumnMetaData, encoding format.Encoding) {
	column.DataPageOffset = int64(len(g.data))
	column.Encoding = append(column.Encoding, encoding)
	g.addPage(column, &format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(g.rowCount), Encoding: encoding,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		}),
	})
}

func (g *RowGroup) addPage(column *format.ColumnMetaData, header *format.PageHeader) {
	body := g.page
	if g.compressor != nil {
		body = g.compressPage(g.page)
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(g.page)), int32(len(body))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	g.err = errors.Join(g.err, err)
	g.data = append(append(g.data, encoded...), body...)
	column.TotalUncompressedSize += int64(len(encoded) + len(g.page))
	column.TotalCompressedSize += int64(len(encoded) + len(body))
}

// compressPage compresses each distinct page of the row group once. Whole columns are often
// equal, such as peer and client where there is no proxy.
func (g *RowGroup) compressPage(page []byte) []byte {
	key := xxh3.Hash128Seed(page, g.seed)
	body, ok := g.compressedByHash[key]
	if !ok {
		start := len(g.compressed)
		g.compressed = g.compressor.EncodeAll(page, g.compressed)
		body = g.compressed[start:]
		g.compressedByHash[key] = body
	}
	return body
}
