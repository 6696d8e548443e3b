package etl

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"weir/etl/warehouse"
	"weir/internal/testutil/must"
)

func TestGroupRowsGroupsEqualKeys(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 2)), new(grouper)
	// Seven columns of 17 bits overflow a key twice.
	for _, width := range []int{1, 2, 7} {
		const dictionarySize = 1 << 17
		keyColumns, rows := make([]columnView, width), make([]int32, 3000)
		for c := range keyColumns {
			keyColumns[c] = columnView{ids: new(columnBuffer[int32]), numbers: make([]int64, dictionarySize)}
			for i := range rows {
				rows[i] = int32(2 * i)
				keyColumns[c].ids[rows[i]] = random.Int32N(2) * (dictionarySize - 1)
			}
		}
		first, groupByValues := m.groupRows(rows, keyColumns), map[string]int32{}
		for _, row := range rows {
			var values string
			for _, c := range keyColumns {
				values += fmt.Sprint(c.ids[row], " ")
			}
			if _, seen := groupByValues[values]; !seen {
				groupByValues[values] = int32(len(groupByValues))
			}
			if m.groupByRow[row] != groupByValues[values] {
				t.Fatalf("by %d columns, row %d is in set %d, expected %d", width, row, m.groupByRow[row], groupByValues[values])
			}
		}
		if len(first) != len(groupByValues) {
			t.Errorf("by %d columns: %d sets, expected %d", width, len(first), len(groupByValues))
		}
	}
}

func TestPreAggregationRejectsSumOverflow(t *testing.T) {
	config := newTestConfig(t)
	config.PreAggregations = []warehouse.PreAggregation{{Name: "sizes", Columns: []string{"day"}, Sums: []warehouse.Sum{{Name: "bytes", Column: "bytes"}}}}
	text := strings.Repeat(`192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] "GET / HTTP/1.1" 200 999999999999999999`+"\n", 20)
	if _, err := loadBatches(t, must.Get(NewLoader(config)), newBatch(0, []byte(text))); err == nil || !strings.Contains(err.Error(), "overflows") {
		t.Errorf("got %v", err)
	}
}
