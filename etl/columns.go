package etl

import (
	"fmt"
	"slices"

	"weir/etl/enrich/hitkind"
	"weir/etl/warehouse/schema"
)

// statusCodeCount is the number of three-digit status codes.
const statusCodeCount = 1000

// identityDictionary is the dictionary of statuses, hours and minutes: each is its own ID.
var identityDictionary = func() (numbers []int64) {
	for n := range int64(statusCodeCount) {
		numbers = append(numbers, n)
	}
	return numbers
}()

// columnBuffer has capacity for the largest flushRowCount and one more run. Its size must
// not be a multiple of the page size, or all fields of a row would map to one CPU cache set.
type columnBuffer[T any] = [preAggregationBufferRows + hitsPerRun]T

// rowBuffer buffers hits by column. Its 32-bit columns hold dictionary IDs.
type rowBuffer struct {
	count int
	// hasHeaders is false while fetchDest, purpose and contentType are all zeros, and need not be written.
	hasHeaders bool

	millis, bytes, requestMillis, upstreamMillis columnBuffer[int64]

	minute, origin, site, peer, forwarded, client, visitor columnBuffer[int32]
	method, target, protocol, status, kind                 columnBuffer[int32]
	referrer, referrerKind, agent                          columnBuffer[int32]
	fetchDest, purpose, contentType, kindSource            columnBuffer[int32]
}

// zeroIDs is the buffer of a column whose dictionary has one entry.
var zeroIDs columnBuffer[int32]

func (r *rowBuffer) reset() { r.count = 0 }

// columnView locates the buffered values of a column. A plain column has values[row], where
// a negative value is NULL if the column is nullable. A dictionary column has the entry
// ids[row], or attributeIDs[ids[row]], of texts or numbers.
type columnView struct {
	schema.Column

	values *columnBuffer[int64]

	ids          *columnBuffer[int32]
	attributeIDs []int32
	texts        []string
	numbers      []int64
}

func (c columnView) dictionarySize() int { return len(c.texts) + len(c.numbers) }

// columnViews has a view of each column, in schema order.
type columnViews []columnView

// lookup returns the view of the named column.
func (views columnViews) lookup(name string) (columnView, error) {
	index := slices.IndexFunc(views, func(c columnView) bool { return c.Name == name })
	if index < 0 {
		return columnView{}, fmt.Errorf("the hits table has no column %q", name)
	}
	return views[index], nil
}

// selectColumns returns the views of the named columns once each, in schema order.
func (views columnViews) selectColumns(names ...string) (columnViews, error) {
	for _, name := range names {
		if _, err := views.lookup(name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(views), func(c columnView) bool { return !slices.Contains(names, c.Name) }), nil
}

// bindColumns returns a view of each column of table. The views are valid until the next
// entry is added to dicts. It fails for a column that the loader does not compute.
func (r *rowBuffer) bindColumns(table *schema.Table, dicts *dictionaries) (columnViews, error) {
	dicts.locateClients()
	times := &dicts.times
	byName := map[string]columnView{
		"millis":        {values: &r.millis},
		"bytes":         {values: &r.bytes},
		"request_ms":    {values: &r.requestMillis},
		"upstream_ms":   {values: &r.upstreamMillis},
		"day":           {ids: &r.minute, attributeIDs: times.day, numbers: times.days},
		"hour":          {ids: &r.minute, attributeIDs: times.hour, numbers: identityDictionary},
		"minute":        {ids: &r.minute, attributeIDs: times.minute, numbers: identityDictionary},
		"logged_offset": {ids: &r.minute, attributeIDs: times.offset, numbers: times.offsets},
		"status":        {ids: &r.status, numbers: identityDictionary},
		"visitor":       {ids: &r.visitor, numbers: dicts.visitors.hashes},
		"origin":        {ids: &r.origin, texts: dicts.tokens.values},
		"method":        {ids: &r.method, texts: dicts.tokens.values},
		"protocol":      {ids: &r.protocol, texts: dicts.tokens.values},
		"site":          {ids: &r.site, texts: dicts.sites.values},
		"fetch_dest":    {ids: &r.fetchDest, texts: dicts.headers.values},
		"purpose":       {ids: &r.purpose, texts: dicts.headers.values},
		"content_type":  {ids: &r.contentType, texts: dicts.headers.values},
		"kind_source":   {ids: &r.kindSource, texts: kindSourceNames},
		"kind":          {ids: &r.kind, texts: hitkind.Names},
		"peer":          {ids: &r.peer, texts: dicts.peers.values},
		"forwarded":     {ids: &r.forwarded, texts: dicts.forwarded.values},
		"client":        {ids: &r.client, texts: dicts.clients.values},
		"agent":         {ids: &r.agent, texts: dicts.agents.values},
		"target":        {ids: &r.target, texts: dicts.targets.values},
		"referrer":      {ids: &r.referrer, texts: dicts.referrers.values},
		"referrer_host": dicts.referrers.host.newView(&r.referrer),
		"referrer_kind": {ids: &r.referrerKind, texts: dicts.referrers.kind.values},
	}
	dicts.clients.attributes.addViews(byName, &r.client)
	dicts.agents.attributes.addViews(byName, &r.agent)
	dicts.targets.attributes.addViews(byName, &r.target)
	dicts.referrers.attributes.addViews(byName, &r.referrer)

	views := make(columnViews, len(table.Columns))
	for i, column := range table.Columns {
		view, ok := byName[column.Name]
		if column.Classification == schema.Assigned {
			view = newDefaultView(column)
		} else if !ok {
			return nil, fmt.Errorf("the schema declares column %q, but the loader does not compute it", column.Name)
		}
		view.Column = column
		views[i] = view
	}
	return views, nil
}

// newDefaultView returns a view in which every row has the default of column, which is not nullable.
func newDefaultView(column schema.Column) columnView {
	if text, isText := column.DefaultValue().(string); isText {
		return columnView{ids: &zeroIDs, texts: []string{text}}
	}
	return columnView{ids: &zeroIDs, numbers: []int64{column.DefaultValue().(int64)}}
}
