package etl

import "weir/etl/parquetwriter"

// rowsPerWindow is small enough for the gathered columns to stay in the CPU cache.
const rowsPerWindow = 8 << 10

// bufferedColumns presents a window of the buffered rows to a classify.Collector. A column
// is valid until it is read again.
type bufferedColumns struct {
	views      columnViews
	start, end int
	indexes    map[string][]int32
	numbers    map[string][]int64
}

func (c *bufferedColumns) RowCount() int { return c.end - c.start }

func (c *bufferedColumns) ReadText(name string) parquetwriter.TextColumn {
	view, _ := c.views.lookup(name) // The collector reads only columns of the schema.
	return parquetwriter.TextColumn{Values: view.texts, Indexes: c.readIndexes(view)}
}

func (c *bufferedColumns) ReadNumbers(name string) []int64 {
	view, _ := c.views.lookup(name)
	if view.values != nil {
		return view.values[c.start:c.end]
	}
	c.numbers[name] = gatherValues(c.numbers[name], view.numbers, c.readIndexes(view))
	return c.numbers[name]
}

func (c *bufferedColumns) readIndexes(view columnView) []int32 {
	if view.attributeIDs == nil {
		return view.ids[c.start:c.end]
	}
	c.indexes[view.Name] = gatherValues(c.indexes[view.Name], view.attributeIDs, view.ids[c.start:c.end])
	return c.indexes[view.Name]
}
