package parquetwriter

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"weir/internal/durable"
)

const magic = "PAR1"

// File writes a Parquet file. It holds no descriptor open, since a log may span thousands of
// days. It is safe for concurrent use.
type File struct {
	Path string

	mu     sync.Mutex
	size   int64
	footer format.FileMetaData
}

// Reopen makes f continue a finished file of that size, whose row groups the new ones replace.
func (f *File) Reopen(size int64) { f.size = size }

// Append adds a row group, which must have the same columns as the earlier ones. An empty
// first group only sets the schema.
func (f *File) Append(g *RowGroup) error {
	if g.err != nil {
		return g.err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.footer.Schema == nil {
		root := format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(g.schema)))}
		f.footer = format.FileMetaData{Version: 1, CreatedBy: "weir", Schema: slices.Insert(g.schema, 0, root)}
	}
	if f.size == 0 {
		if err := f.appendBytes([]byte(magic)); err != nil {
			return err
		}
	}
	if g.rowCount == 0 {
		return nil
	}
	group := format.RowGroup{
		Columns: g.chunks, NumRows: int64(g.rowCount), Ordinal: int16(len(f.footer.RowGroups)),
		FileOffset: f.size, TotalCompressedSize: int64(len(g.data)),
	}
	for i := range group.Columns {
		column := &group.Columns[i].MetaData
		group.TotalByteSize += column.TotalUncompressedSize
		if slices.Contains(g.keptIndexes, i) {
			continue
		}
		column.DataPageOffset += f.size
		if column.DictionaryPageOffset == noDictionaryPage {
			column.DictionaryPageOffset = 0
		} else {
			column.DictionaryPageOffset += f.size
		}
	}
	f.footer.RowGroups = append(f.footer.RowGroups, group)
	f.footer.NumRows += group.NumRows
	return f.appendBytes(g.data)
}

// Finish writes the footer, and returns the file's row count.
func (f *File) Finish() (rows int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	if err != nil {
		return 0, err
	}
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	return f.footer.NumRows, f.appendBytes(append(footer, magic...))
}

func (f *File) appendBytes(data []byte) error {
	flags := os.O_WRONLY | os.O_APPEND
	if f.size == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := durable.OpenFile(f.Path, flags)
	if err != nil {
		return err
	}
	n, err := file.Write(data)
	f.size += int64(n)
	return errors.Join(err, file.Close())
}
