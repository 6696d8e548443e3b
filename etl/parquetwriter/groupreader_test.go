package parquetwriter

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"weir/internal/testutil/must"
)

const sourcePath = "source.parquet"

// encodeOwnFile returns a file of this package's writer, with three row groups.
func encodeOwnFile(t *testing.T, compress bool) (content []byte, rows []row) {
	random, group := rand.New(rand.NewPCG(3, 4)), must.Get(NewRowGroup(compress))
	file := &File{Path: filepath.Join(t.TempDir(), sourcePath)}
	for _, distinctCount := range []int{301, 1, 2} {
		rows = append(rows, fillRandomRows(group, random, 200, distinctCount)...)
		must.Succeed(t, file.Append(group))
	}
	must.Get(file.Finish())
	return must.Get(os.ReadFile(file.Path)), rows
}

// encodeForeignFile returns rows as another writer stores them, with several pages in each column chunk.
func encodeForeignFile(t *testing.T, rows []row, options ...parquet.WriterOption) []byte {
	var content bytes.Buffer
	writer := parquet.NewGenericWriter[row](&content, append(options, parquet.PageBufferSize(128), parquet.MaxRowsPerRowGroup(250))...)
	for chunk := range slices.Chunk(rows, 20) {
		must.Get(writer.Write(chunk))
	}
	must.Succeed(t, writer.Close())
	return content.Bytes()
}

// encodeInEachLayout returns the same rows as files with different encodings, by description.
func encodeInEachLayout(t *testing.T) (contents map[string][]byte, rows []row) {
	compressed, rows := encodeOwnFile(t, true)
	uncompressed, _ := encodeOwnFile(t, false)
	textDictionary := parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary)
	return map[string][]byte{
		"compressed": compressed, "uncompressed": uncompressed,
		"no dictionaries":     encodeForeignFile(t, rows, parquet.Compression(&parquet.Snappy), parquet.BloomFilters(parquet.SplitBlockFilter(10, "text"))),
		"dictionaries":        encodeForeignFile(t, rows, parquet.DefaultEncoding(&parquet.RLEDictionary), parquet.DataPageVersion(1)),
		"dictionary overflow": encodeForeignFile(t, rows, textDictionary, parquet.DictionaryMaxBytes(100)),
	}, rows
}

func openReaders(content []byte) (readers []*GroupReader) {
	file := must.Get(parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)))
	for index := range file.RowGroups() {
		readers = append(readers, NewGroupReader(file, sourcePath, index))
	}
	return readers
}

func listTexts(column TextColumn) (texts []string) {
	for _, index := range column.Indexes {
		texts = append(texts, column.Values[index])
	}
	return texts
}

func TestGroupReaderReadsEachEncoding(t *testing.T) {
	contents, rows := encodeInEachLayout(t)
	var expected []string
	for _, r := range rows {
		expected = append(expected, fmt.Sprintln(r.Text, r.Day, r.Plain, r.Deltas))
	}
	for layout, content := range contents {
		var actual []string
		for _, reader := range openReaders(content) {
			texts, days, plain, deltas := listTexts(reader.ReadText("text")), reader.ReadNumbers("day"), reader.ReadNumbers("plain"), reader.ReadNumbers("deltas")
			must.Succeed(t, reader.Err())
			for i := range reader.RowCount() {
				actual = append(actual, fmt.Sprintln(texts[i], days[i], plain[i], deltas[i]))
			}
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", layout, diff)
		}
	}
}

func assertReadsDefaults(t *testing.T, reader *GroupReader, textName, numberName string) {
	t.Helper()
	texts, numbers := listTexts(reader.ReadText(textName)), reader.ReadNumbers(numberName)
	if !slices.Equal(texts, make([]string, reader.RowCount())) || !slices.Equal(numbers, make([]int64, reader.RowCount())) {
		t.Errorf("got %q and %v, expected %d empty texts and zeros", texts, numbers, reader.RowCount())
	}
}

func TestGroupReaderReadsMissingColumnAsDefault(t *testing.T) {
	content, _ := encodeOwnFile(t, true)
	reader := openReaders(content)[0]
	assertReadsDefaults(t, reader, "missing", "missing")
	must.Succeed(t, reader.Err())
}

func TestGroupReaderRejectsNulls(t *testing.T) {
	content, _ := encodeOwnFile(t, true)
	reader := openReaders(content)[0]
	reader.ReadNumbers("optional")
	must.FailWith(t, reader.Err(), sourcePath+": column optional has")
	assertReadsDefaults(t, reader, "text", "plain")
}

// Without compression there is no checksum, so a corrupt page may decode. Every index must then be valid.
func TestGroupReaderReportsOrToleratesEachCorruptByte(t *testing.T) {
	content, _ := encodeOwnFile(t, false)
	columns := openReaders(content)[2].file.Metadata().RowGroups[2].Columns
	errorCount := 0
	for _, column := range []int{0, 3} { // text and day
		metadata := columns[column].MetaData
		for offset := range metadata.TotalCompressedSize {
			corrupt := slices.Clone(content)
			corrupt[metadata.DictionaryPageOffset+offset] ^= 0x55
			reader := openReaders(corrupt)[2]
			if textCount, numberCount := len(listTexts(reader.ReadText("text"))), len(reader.ReadNumbers("day")); textCount != reader.RowCount() || numberCount != textCount {
				t.Fatalf("column %d, offset %d: got %d texts and %d numbers for %d rows", column, offset, textCount, numberCount, reader.RowCount())
			}
			if reader.Err() != nil {
				must.FailWith(t, reader.Err(), sourcePath)
				errorCount++
			}
		}
	}
	if errorCount == 0 {
		t.Error("no corruption was reported")
	}
}

func TestCopyColumnPreservesValuesBesideEncodedColumns(t *testing.T) {
	contents, expected := encodeInEachLayout(t)
	for i := range expected {
		expected[i].Same = "replaced"
	}
	for layout, content := range contents {
		group, output := must.Get(NewRowGroup(true)), &File{Path: filepath.Join(t.TempDir(), "copy.parquet")}
		for _, reader := range openReaders(content) {
			group.Reset(reader.RowCount())
			for _, name := range reader.ListColumnNames() {
				if name == "same" {
					group.AddTextColumn(name, []string{"replaced"}, nil)
				} else {
					group.CopyColumn(reader, name)
				}
			}
			must.Succeed(t, output.Append(group))
		}
		must.Get(output.Finish())
		if diff := cmp.Diff(expected, must.Get(parquet.ReadFile[row](output.Path))); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", layout, diff)
		}
	}
}

func TestCopyColumnRejectsChunkOutsideFile(t *testing.T) {
	content, _ := encodeOwnFile(t, true)
	for _, size := range []int64{-1, int64(len(content)), 1<<63 - 1} {
		reader, group := openReaders(content)[0], must.Get(NewRowGroup(true))
		reader.file.Metadata().RowGroups[0].Columns[0].MetaData.TotalCompressedSize = size
		group.Reset(reader.RowCount())
		group.CopyColumn(reader, "text")
		must.FailWith(t, (&File{Path: filepath.Join(t.TempDir(), "copy.parquet")}).Append(group), sourcePath+" is corrupt")
	}
}
