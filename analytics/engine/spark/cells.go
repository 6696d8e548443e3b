package spark

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/spark-connect-go/spark/sql/types"

	"weir/analytics"
)

// appendBatch adds the rows of an Arrow batch to a table.
func appendBatch(table *analytics.Table, data []byte) error {
	batch, err := types.ReadArrowBatchToRecord(data, nil)
	if err != nil {
		return err
	}
	defer batch.Release()
	if table.Columns == nil {
		for _, column := range batch.Schema().Fields() {
			table.Columns = append(table.Columns, column.Name)
		}
	}
	for i := range int(batch.NumRows()) {
		row := make([]any, batch.NumCols())
		for j, column := range batch.Columns() {
			row[j] = convertCell(column, i)
		}
		table.Rows = append(table.Rows, row)
	}
	return nil
}

// convertCell converts column[rowIndex] to one of the cell types of analytics.Table.
func convertCell(column arrow.Array, rowIndex int) any {
	if column.IsNull(rowIndex) || column.DataType().ID() == arrow.NULL {
		return nil
	}
	switch c := column.(type) {
	case *array.Int8:
		return int64(c.Value(rowIndex))
	case *array.Int16:
		return int64(c.Value(rowIndex))
	case *array.Int32:
		return int64(c.Value(rowIndex))
	case *array.Int64:
		return c.Value(rowIndex)
	case *array.Float32:
		return float64(c.Value(rowIndex))
	case *array.Float64:
		return c.Value(rowIndex)
	case *array.Decimal128:
		return c.Value(rowIndex).ToFloat64(c.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Binary:
		return string(c.Value(rowIndex))
	case *array.Date32:
		return c.Value(rowIndex).ToTime().Format(time.DateOnly)
	case *array.Timestamp:
		return c.Value(rowIndex).ToTime(c.DataType().(*arrow.TimestampType).Unit).Format(analytics.TimeLayout)
	}
	return strings.Clone(column.ValueStr(rowIndex)) // otherwise a cached report would retain the whole batch
}
