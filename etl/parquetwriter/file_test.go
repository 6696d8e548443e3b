package parquetwriter

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
)

type row struct {
	Text     string `parquet:"text"`
	Same     string `parquet:"same"`
	Blob     []byte `parquet:"blob"`
	Day      int32  `parquet:"day,date"`
	Plain    int64  `parquet:"plain"`
	Deltas   int64  `parquet:"deltas"`
	Optional *int32 `parquet:"optional,optional"`
}

// fillRandomRows fills g, and returns the rows that it should read back as.
func fillRandomRows(g *RowGroup, random *rand.Rand, size, distinct int) []row {
	texts, days := make([]string, distinct), make([]int64, distinct)
	for i := range distinct {
		texts[i], days[i] = fmt.Sprint("é", i), int64(i-5)
	}
	rows, blobs, indexes := make([]row, size), make([][]byte, size), make([]int32, size)
	plain, deltas, optional := make([]int64, size), make([]int64, size), make([]int64, size)
	for i := range rows {
		indexes[i], blobs[i] = random.Int32N(int32(distinct)), []byte{0xFF, byte(i)}
		if i > 0 && random.IntN(size) > 4 && distinct%2 == 1 { // long runs
			indexes[i] = indexes[i-1]
		}
		plain[i], deltas[i], optional[i] = int64(random.Uint64()), int64(i)*1000-random.Int64N(5000), random.Int64N(4)-1
		if distinct > 2 {
			deltas[i] = random.Int64N(1 << (1 + (size+distinct+i/128)%60))
		}
		rows[i] = row{texts[indexes[i]], texts[indexes[i]], blobs[i], int32(days[indexes[i]]), plain[i], deltas[i], nil}
		if optional[i] >= 0 {
			rows[i].Optional = new(int32(optional[i]))
		}
	}
	g.Reset(size)
	g.AddTextColumn("text", texts, indexes)
	g.AddTextColumn("same", texts, indexes)
	g.AddBlobColumn("blob", blobs)
	g.AddDictionaryColumn("day", Date, days, indexes)
	g.AddInt64Column("plain", plain)
	g.AddInt64Column("deltas", deltas)
	g.AddNullableInt32Column("optional", optional)
	return rows
}

func TestFileRoundTripsThroughParquetGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, compress := range []bool{false, true} {
		g, err := NewRowGroup(compress)
		if err != nil {
			t.Fatal(err)
		}
		file := &File{Path: filepath.Join(t.TempDir(), "rows.parquet")}
		var expected []row
		for _, size := range []int{0, 1, 7, 8, 9, 129, 1000} {
			for _, distinct := range []int{1, 2, 3, 300, 301, 70_000, 70_001} {
				expected = append(expected, fillRandomRows(g, random, size, distinct)...)
				if err := file.Append(g); err != nil {
					t.Fatal(err)
				}
			}
		}
		if rows, err := file.Finish(); err != nil || rows != int64(len(expected)) {
			t.Fatal(rows, err)
		}
		got, err := parquet.ReadFile[row](file.Path)
		if diff := cmp.Diff(expected, got); err != nil || diff != "" {
			t.Errorf("compress %v: %v\n%s", compress, err, diff)
		}
	}
}
