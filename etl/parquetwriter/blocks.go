package parquetwriter

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// maxBlockRows bounds a block's memory, however large the file's row groups are.
const maxBlockRows = 60 << 10

// Block holds consecutive rows of selected columns. It does not reference its file, and is not
// safe for concurrent use.
type Block struct {
	RowCount int
	Path     string // of its file
	columns  [][]parquet.ValueReader
	pages    []parquet.Page
}

// Release returns the block's pages to their pool.
func (b *Block) Release() {
	for _, page := range b.pages {
		parquet.Release(page)
	}
}

// Read fills values with the next rows of the column with that index. Byte arrays stay valid
// until Release.
func (b *Block) Read(column int, values []parquet.Value) (err error) {
	defer annotateError(b.Path, &err)
	for pages := &b.columns[column]; len(values) > 0; {
		if len(*pages) == 0 {
			return io.ErrUnexpectedEOF
		}
		n, err := (*pages)[0].ReadValues(values)
		values = values[n:]
		if errors.Is(err, io.EOF) {
			*pages = (*pages)[1:]
		} else if err != nil {
			return err
		}
	}
	return nil
}

// annotateError adds the path of a file to *err. It also recovers, since parquet-go panics on
// some corrupt input.
func annotateError(path string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s is corrupt: %v", path, cause)
	} else if *err != nil {
		*err = fmt.Errorf("%s: %w", path, *err)
	}
}

// ReadBlocks passes the named columns of file to consume, in blocks that consume may retain.
func ReadBlocks(file *parquet.File, path string, names []string, consume func(*Block) error) error {
	columns := make([]int, len(names))
	for i, name := range names {
		column := file.Root().Column(name)
		if column == nil || !column.Leaf() {
			return fmt.Errorf("%s has no column %s", path, name)
		}
		columns[i] = column.Index()
	}
	// Read one row group at a time, since a reader of whole columns would retain every
	// dictionary.
	for _, group := range file.RowGroups() {
		if err := readRowGroup(group, path, columns, consume); err != nil {
			return err
		}
	}
	return nil
}

func readRowGroup(group parquet.RowGroup, path string, columns []int, consume func(*Block) error) error {
	cursors := make([]columnCursor, len(columns))
	for i, column := range columns {
		cursors[i].pages = group.ColumnChunks()[column].Pages()
		defer cursors[i].pages.Close()
	}
	for remainingRows := group.NumRows(); remainingRows > 0; remainingRows -= maxBlockRows {
		block := &Block{Path: path, RowCount: int(min(remainingRows, maxBlockRows))}
		for i := range cursors {
			if err := cursors[i].appendToBlock(block); err != nil {
				return err
			}
		}
		if err := consume(block); err != nil {
			return err
		}
	}
	return nil
}

// columnCursor is a read position in a column chunk.
type columnCursor struct {
	pages parquet.Pages
	page  parquet.Page // nil between pages
	row   int64        // within page
}

// appendToBlock adds the cursor's next b.RowCount rows to b as a new column.
func (c *columnCursor) appendToBlock(b *Block) (err error) {
	defer annotateError(b.Path, &err)
	var readers []parquet.ValueReader
	for rows := int64(b.RowCount); rows > 0; {
		if c.page == nil {
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
		}
		n := min(rows, c.page.NumRows()-c.row)
		slice := c.page.Slice(c.row, c.row+n)
		b.pages, readers = append(b.pages, slice), append(readers, slice.Values())
		rows -= n
		c.row += n
		if c.row == c.page.NumRows() {
			parquet.Release(c.page)
			c.page, c.row = nil, 0
		}
	}
	b.columns = append(b.columns, readers)
	return nil
}
