package etl

import (
	"context"
	"slices"
	"sync"

	"weir/etl/classify"
	"weir/etl/enrich/hitkind"
	"weir/etl/parquetwriter"
	"weir/etl/sessionize"
	"weir/etl/warehouse"
	"weir/internal/spill"
)

// bufferIDColumn identifies the buffer from which a row group of a pre-aggregation was encoded.
const bufferIDColumn = "buffer_id"

// notCounted is the group index of a page that a sum has not counted.
const notCounted = -1

// isPagePredicate selects the hits that a classification may find not to be pages.
var isPagePredicate = warehouse.Predicate{Column: "kind", Text: hitkind.Page.String()}

// pendingClassification holds what is needed to classify pre-aggregations, which are
// written before all hits of their days are known. It is safe for concurrent use.
type pendingClassification struct {
	*classify.Classifier

	mutex   sync.Mutex
	buffers []*flushedBuffer // by ID
}

// flushedBuffer describes the pages of one buffer of hits.
type flushedBuffer struct {
	id              int64
	firstLabelIndex int
	// groupIndexes has, for each sum that counts pages, the row in which it counted each page.
	groupIndexes map[sumKey]spill.Slice[int32]
}

type sumKey struct{ table, name string }

func (p *pendingClassification) addBuffer(firstLabelIndex int) *flushedBuffer {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	buffer := &flushedBuffer{int64(len(p.buffers)), firstLabelIndex, map[sumKey]spill.Slice[int32]{}}
	p.buffers = append(p.buffers, buffer)
	return buffer
}

func countsPages(sum warehouse.Sum) bool { return slices.Contains(sum.Where, isPagePredicate) }

// ClassifyPreAggregations completes the pre-aggregations, after the last Commit. It changes the
// files of those that have a classified column, or that count pages. With no pre-aggregations it does nothing.
func (l *Loader) ClassifyPreAggregations(ctx context.Context) error {
	pending, w := l.settings.classification, l.config.Warehouse
	if pending == nil {
		return nil
	}
	defer pending.Close()
	if err := l.syncZone(new(warehouse.Snapshot)); err != nil { // This frees the transformers' buffers.
		return err
	}
	snapshot, err := w.Snapshot()
	if err != nil {
		return err
	}
	if err := pending.Classify(ctx); err != nil {
		return err
	}
	rewriter := classify.NewRewriter(w.Files, false)
	for _, definition := range l.config.PreAggregations {
		for _, file := range snapshot.ListTableFiles(definition.TableName()) {
			if file.Rows == 0 || !w.Schema.HasClassifiedColumn(definition.Columns) && !slices.ContainsFunc(definition.Sums, countsPages) {
				continue
			}
			_, err = rewriter.RewriteFile(ctx, file, file, func(_ int, reader *parquetwriter.GroupReader, group *parquetwriter.RowGroup) error {
				return pending.addColumns(definition, reader, group)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addColumns adds the classified columns of a row group of definition to group.
func (p *pendingClassification) addColumns(definition warehouse.PreAggregation, reader *parquetwriter.GroupReader, group *parquetwriter.RowGroup) error {
	buffer, firstLabelIndex := p.buffers[reader.ReadNumbers(bufferIDColumn)[0]], classify.NoLabels
	if definition.Sums == nil && slices.Equal(definition.Where, []warehouse.Predicate{isPagePredicate}) {
		firstLabelIndex = buffer.firstLabelIndex
	}
	update := p.NewUpdate(reader, firstLabelIndex)
	update.IsChanged = true // This skips the comparison.
	for _, name := range reader.ListColumnNames() {
		sumIndex := slices.IndexFunc(definition.Sums, func(sum warehouse.Sum) bool { return sum.Name == name && countsPages(sum) })
		if sumIndex >= 0 {
			counts, err := p.recountPages(buffer, definition, definition.Sums[sumIndex], reader.RowCount())
			if err != nil {
				return err
			}
			group.AddInt64Column(name, counts)
		} else if !update.AddColumn(group, name) {
			group.KeepColumn(reader, name)
		}
	}
	return nil
}

// recountPages returns the values of sum for the rowCount rows that definition has in buffer.
func (p *pendingClassification) recountPages(buffer *flushedBuffer, definition warehouse.PreAggregation, sum warehouse.Sum, rowCount int) ([]int64, error) {
	groupIndexes, err := buffer.groupIndexes[sumKey{definition.Name, sum.Name}].Load(nil)
	if err != nil {
		return nil, err
	}
	excludesBots := slices.Contains(sum.Where, warehouse.Predicate{Column: "bot"})
	counts := make([]int64, rowCount)
	for i, label := range p.GetLabels(buffer.firstLabelIndex, len(groupIndexes)) {
		if groupIndexes[i] != notCounted && label.Rule() == sessionize.NoRule && (!excludesBots || !label.IsSuspected()) {
			counts[groupIndexes[i]]++
		}
	}
	return counts, nil
}
