package etl

import (
	"slices"
	"testing"

	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
	"weir/internal/testutil/must"
)

func TestPreAggregationRejectsInvalidColumns(t *testing.T) {
	const unknownColumn = `no column "size"`
	day, hitCount := []string{"day"}, []warehouse.Sum{{Name: "hits"}}
	for name, test := range map[string]struct {
		definition    warehouse.PreAggregation
		expectedError string
	}{
		"unknown key":       {warehouse.PreAggregation{Columns: []string{"size"}, Sums: hitCount}, unknownColumn},
		"unknown output":    {warehouse.PreAggregation{Columns: []string{"size"}}, unknownColumn},
		"unknown operand":   {warehouse.PreAggregation{Columns: day, Sums: []warehouse.Sum{{Name: "total", Column: "size"}}}, unknownColumn},
		"unknown predicate": {warehouse.PreAggregation{Columns: day, Where: []warehouse.Predicate{{Column: "size", High: 1}}}, unknownColumn},
		"text operand":      {warehouse.PreAggregation{Columns: day, Sums: []warehouse.Sum{{Name: "total", Column: "path"}}}, `cannot sum column "path"`},
		"plain key":         {warehouse.PreAggregation{Columns: []string{"bytes"}, Sums: hitCount}, `cannot group by column "bytes"`},
	} {
		t.Run(name, func(t *testing.T) {
			config := newTestConfig(t)
			config.PreAggregations = []warehouse.PreAggregation{test.definition}
			_, err := loadBatches(t, must.Get(NewLoader(config)), newNumberedBatch(0, 3))
			must.FailWith(t, err, test.expectedError)
		})
	}
}

func TestLoaderRejectsColumnThatItDoesNotCompute(t *testing.T) {
	config := newTestConfig(t)
	table := &schema.Table{Format: 2, Columns: append(slices.Clone(schema.Hits.Columns), schema.Column{Name: "tls", AddedInFormat: 2})}
	config.Warehouse = must.Get(warehouse.Create(warehouse.Config{DataDir: t.TempDir(), Schema: table}))
	_, err := loadBatches(t, must.Get(NewLoader(config)), newNumberedBatch(0, 3))
	must.FailWith(t, err, `column "tls"`)
}
