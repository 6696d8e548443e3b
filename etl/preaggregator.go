package etl

import (
	"fmt"
	"slices"

	"weir/etl/classify"
	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/internal/spill"
)

// preAggregator encodes pre-aggregations of the buffered rows. It identifies columns only by
// name, and leaves their meaning to the reader of the pre-aggregations.
type preAggregator struct {
	*columnEncoder
	views columnViews

	allRows    []int32
	selections map[string]*selection // keyed by their predicates
	grouper    grouper
	totals     []int64

	classification *pendingClassification
	collector      *classify.Collector
	columns        bufferedColumns
	buffer         *flushedBuffer
	groupIndexes   []int32
}

// selection caches the rows that match some predicates. Its memory is reused after a reset.
type selection struct {
	rows      []int32
	isCurrent bool
}

func newPreAggregator(encoder *columnEncoder, classification *pendingClassification) *preAggregator {
	return &preAggregator{
		columnEncoder: encoder, selections: map[string]*selection{}, classification: classification, collector: classification.NewCollector(),
		columns: bufferedColumns{indexes: map[string][]int32{}, numbers: map[string][]int64{}},
	}
}

// startBuffer starts on a new buffer of rowCount rows, and adds them to the classification.
func (p *preAggregator) startBuffer(views columnViews, rowCount int) error {
	p.views, p.allRows = views, fillRowIndexes(p.allRows, rowCount)
	for _, s := range p.selections {
		s.isCurrent = false
	}
	for start := 0; start < rowCount; start += rowsPerWindow {
		p.columns.views, p.columns.start, p.columns.end = views, start, min(start+rowsPerWindow, rowCount)
		p.collector.Add(&p.columns)
	}
	firstLabelIndex, err := p.collector.Flush()
	p.buffer = p.classification.addBuffer(firstLabelIndex)
	return err
}

// encode fills the encoder's row group with the rows of definition.
func (p *preAggregator) encode(definition warehouse.PreAggregation) error {
	columns, err := p.views.selectColumns(definition.Columns...)
	if err != nil {
		return err
	}
	rows, err := p.selectMatchingRows(definition.Where)
	if err != nil {
		return err
	}
	if definition.Sums != nil {
		if index := slices.IndexFunc(columns, func(c columnView) bool { return c.ids == nil }); index >= 0 {
			return fmt.Errorf("cannot group by column %q: it is not dictionary-encoded", columns[index].Name)
		}
		rows = p.grouper.groupRows(rows, columns)
	}
	p.startRowGroup(rows)
	for _, column := range columns {
		p.encodeColumn(column)
	}
	p.group.AddDictionaryColumn(bufferIDColumn, parquetwriter.Int64, []int64{p.buffer.id}, nil)
	for _, sum := range definition.Sums {
		if err := p.encodeSum(definition, sum, len(rows)); err != nil {
			return err
		}
	}
	return nil
}

// encodeSum adds the column of sum for the current groups, which are those of definition.
func (p *preAggregator) encodeSum(definition warehouse.PreAggregation, sum warehouse.Sum, groupCount int) error {
	rows, err := p.selectMatchingRows(slices.Concat(definition.Where, sum.Where))
	if err != nil {
		return err
	}
	var operand columnView
	if sum.Column != "" {
		operand, err = p.views.lookup(sum.Column)
		if err != nil {
			return err
		}
		if operand.values == nil {
			return fmt.Errorf("cannot sum column %q: it is dictionary-encoded", sum.Column)
		}
	}
	p.totals = resizeSlice(p.totals, groupCount)
	if fits := p.grouper.sumByGroup(p.totals, rows, operand.values); !fits {
		return fmt.Errorf("the sum of column %q overflows a 64-bit integer", sum.Column)
	}
	p.group.AddInt64Column(sum.Name, p.totals)
	if countsPages(sum) {
		return p.saveGroupIndexes(sumKey{definition.Name, sum.Name}, rows)
	}
	return nil
}

// saveGroupIndexes records the current group of each page, if it is among countedRows.
func (p *preAggregator) saveGroupIndexes(key sumKey, countedRows []int32) error {
	pageRows, err := p.selectMatchingRows([]warehouse.Predicate{isPagePredicate})
	if err != nil {
		return err
	}
	p.groupIndexes = resizeSlice(p.groupIndexes, len(pageRows))
	for i, row := range pageRows {
		p.groupIndexes[i] = notCounted
		if len(countedRows) > 0 && countedRows[0] == row {
			p.groupIndexes[i], countedRows = p.grouper.groupByRow[row], countedRows[1:]
		}
	}
	p.buffer.groupIndexes[key], err = spill.Save(p.classification.Spill, p.groupIndexes)
	return err
}

// selectMatchingRows returns the rows that match all predicates.
func (p *preAggregator) selectMatchingRows(predicates []warehouse.Predicate) ([]int32, error) {
	if len(predicates) == 0 {
		return p.allRows, nil
	}
	key := fmt.Sprint(predicates)
	if p.selections[key] == nil {
		p.selections[key] = new(selection)
	}
	s := p.selections[key]
	if s.isCurrent {
		return s.rows, nil
	}
	last := len(predicates) - 1
	candidates, err := p.selectMatchingRows(predicates[:last])
	if err != nil {
		return nil, err
	}
	view, err := p.views.lookup(predicates[last].Column)
	if err != nil {
		return nil, err
	}
	s.rows, s.isCurrent = view.filterRows(s.rows, candidates, predicates[last]), true
	return s.rows, nil
}

// filterRows stores in dst those rows whose value matches predicate. It does not branch
// on the outcome, which the CPU could not predict.
func (c columnView) filterRows(dst, rows []int32, predicate warehouse.Predicate) []int32 {
	dst = resizeSlice(dst, len(rows))
	countIfInRange := func(n int64) int { return boolToInt(uint64(n-predicate.Low) <= uint64(predicate.High-predicate.Low)) }
	if c.values != nil {
		matchCount := 0
		for _, row := range rows {
			dst[matchCount] = row
			matchCount += countIfInRange(c.values[row])
		}
		return dst[:matchCount]
	}
	isMatch := make([]uint8, c.dictionarySize())
	for i, text := range c.texts {
		isMatch[i] = uint8(boolToInt(text == predicate.Text))
	}
	for i, n := range c.numbers {
		isMatch[i] = uint8(countIfInRange(n))
	}
	if c.attributeIDs != nil {
		isMatch = gatherValues(nil, isMatch, c.attributeIDs)
	}
	return appendMatchingRows(dst, rows, c.ids, isMatch)
}

// appendMatchingRows is the inner loop of filterRows. It is not inlined, so that its
// variables stay in registers.
//
//go:noinline
func appendMatchingRows(dst, rows []int32, ids *columnBuffer[int32], isMatch []uint8) []int32 {
	matchCount := 0
	for _, row := range rows {
		dst[matchCount] = row
		matchCount += int(isMatch[ids[row]])
	}
	return dst[:matchCount]
}

func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
