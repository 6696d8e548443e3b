package etl

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/parquetwriter"
	"weir/etl/warehouse"
	"weir/internal/position"
)

const (
	// rowGroupSize is the number of rows in a row group, about the size of DuckDB's scan unit.
	rowGroupSize = 120 << 10
	// preAggregationBufferRows is the largest buffer for pre-aggregations. A larger buffer
	// aggregates more hits into each row.
	preAggregationBufferRows = 2 * rowGroupSize
	// maxDictionaryBytes bounds the dictionaries of all transformers together, for input in
	// which every string is new.
	maxDictionaryBytes = 96 << 20

	// maxParsers bounds a transformer's memory when a collector receives an unbounded number
	// of logs.
	maxParsers = 1024

	defaultSite = "default"
)

// transformer turns batches into row groups. Each worker has one.
type transformer struct {
	settings      *settings
	locator       *geoip.Locator
	parsers       map[*logformat.Log]*logformat.LogParser
	dictionaries  *dictionaries
	rows          *rowBuffer
	run           [hitsPerRun]parsedHit
	encoder       columnEncoder
	preAggregator *preAggregator // nil unless the settings have pre-aggregations

	// The fields below belong to the open transaction.
	tx          *transaction
	lineCounts  warehouse.LineCounts
	samples     []Sample
	rejects     []warehouse.Reject
	rejectBytes int
}

// batchContext holds the values that all lines of a batch share, mostly as dictionary IDs.
type batchContext struct {
	origin, site       int32
	ownHosts           []int32
	ownDomains         []string // each with a leading dot
	maxPlausibleMillis int64    // A later time comes from a wrong clock.
}

// isOwnHost reports whether the referrer host with the ID host belongs to the log's site.
func (b *batchContext) isOwnHost(host int32, dicts *dictionaries) bool {
	return slices.Contains(b.ownHosts, host) ||
		slices.ContainsFunc(b.ownDomains, func(domain string) bool { return strings.HasSuffix(dicts.referrers.host.values[host], domain) })
}

func newTransformer(s *settings) (*transformer, error) {
	group, err := parquetwriter.NewRowGroup(s.preAggregations == nil)
	t := &transformer{settings: s, locator: s.geo.NewLocator(), parsers: map[*logformat.Log]*logformat.LogParser{}}
	t.rows, t.encoder.group = new(rowBuffer), group
	t.dictionaries = newDictionaries(s, t.locator)
	if s.preAggregations != nil {
		t.preAggregator = newPreAggregator(&t.encoder, s.classification)
	}
	return t, err
}

// transformBatch buffers or rejects each line of b that starts in missingRanges.
func (t *transformer) transformBatch(b *Batch, missingRanges position.Ranges) error {
	parser := t.parsers[b.Log]
	if parser == nil {
		if len(t.parsers) == maxParsers {
			clear(t.parsers)
		}
		parser = b.Log.NewParser()
		t.parsers[b.Log] = parser
	}
	batch := t.newBatchContext(b)
	run := &t.run
	parsedCount, rejectedCount := 0, 0
	lines := b.iterateLines(missingRanges)
	parser.StartBatch(lines)
	for lineNumber, line := range lines {
		if err := parseLine(parser, line, &run[parsedCount].Record); err == nil {
			run[parsedCount].line, run[parsedCount].origin, run[parsedCount].site = lineNumber, batch.origin, batch.site
			parsedCount++
		} else if err := t.rejectLine(b, lineNumber, line, err); err != nil {
			return err
		} else {
			rejectedCount++
		}
		if parsedCount+rejectedCount == hitsPerRun {
			if err := t.bufferRun(run[:parsedCount], b, &batch); err != nil {
				return err
			}
			parsedCount, rejectedCount = 0, 0
			parser.Release()
		}
	}
	defer parser.Release()
	return t.bufferRun(run[:parsedCount], b, &batch)
}

func (t *transformer) bufferRun(run []parsedHit, b *Batch, batch *batchContext) error {
	t.bufferHits(run, batch)
	for i := range run {
		if ruleNumber := run[i].exclusionNumber; ruleNumber > 0 {
			t.lineCounts.Excluded.AddLine(t.settings.rules.exclusionReasons[ruleNumber-1], warehouse.SourceLocation{File: b.File, Line: run[i].line})
		}
	}
	isReset, err := t.flushIfFull()
	if isReset {
		*batch = t.newBatchContext(b)
	}
	return err
}

// flushIfFull writes the buffered rows if the buffer or the dictionaries are full. In the
// latter case it also resets the dictionaries, which invalidates all IDs.
func (t *transformer) flushIfFull() (isReset bool, err error) {
	isReset = t.dictionaries.estimateBytes() > maxDictionaryBytes/t.settings.workerCount
	if isReset || t.rows.count >= t.settings.flushRowCount {
		err = t.flush()
	}
	if isReset {
		t.dictionaries = newDictionaries(t.settings, t.locator)
		if t.preAggregator != nil {
			t.preAggregator.collector.ResetDictionaries()
		}
	}
	return isReset, err
}

func (t *transformer) newBatchContext(b *Batch) batchContext {
	batch := batchContext{
		origin:             t.dictionaries.internToken([]byte(b.Origin)),
		site:               t.dictionaries.internNamedSite(cmp.Or(b.Log.Site, defaultSite)),
		maxPlausibleMillis: time.Now().Add(time.Hour).UnixMilli(),
	}
	for _, host := range slices.Concat(b.Log.Hosts, t.settings.rules.ownHosts) {
		if domain, isWildcard := strings.CutPrefix(host, "*."); isWildcard {
			batch.ownDomains, host = append(batch.ownDomains, "."+strings.ToLower(domain)), domain
		}
		batch.ownHosts = append(batch.ownHosts, t.dictionaries.internReferrerHost(host))
	}
	return batch
}

// flush writes the buffered rows.
func (t *transformer) flush() (err error) {
	if t.rows.count == 0 {
		return nil
	}
	columns, err := t.rows.bindColumns(t.settings.table, t.dictionaries)
	if err != nil {
		return err
	}
	if t.preAggregator != nil {
		err = t.writePreAggregations(columns)
	} else {
		err = t.writeHits(columns)
	}
	t.rows.reset()
	t.dictionaries.evictClients()
	return err
}

// writeHits writes a row group for each day.
func (t *transformer) writeHits(columns columnViews) error {
	for day, rows := range t.partitionRowsByDay() {
		if len(rows) == 0 {
			continue
		}
		t.encoder.startRowGroup(rows)
		for _, c := range columns {
			t.encoder.encodeColumn(c)
		}
		if err := t.tx.writeRowGroup(warehouse.Hits, warehouse.Day(t.dictionaries.times.days[day]), t.encoder.group); err != nil {
			return err
		}
	}
	return nil
}

func (t *transformer) writePreAggregations(columns columnViews) error {
	if err := t.preAggregator.startBuffer(columns, t.rows.count); err != nil {
		return err
	}
	for _, definition := range t.settings.preAggregations {
		if err := t.preAggregator.encode(definition); err != nil {
			return err
		}
		if err := t.tx.writeRowGroup(definition.TableName(), 0, t.encoder.group); err != nil {
			return err
		}
	}
	return nil
}

// partitionRowsByDay returns the ascending indexes of the buffered rows, for each day ID.
func (t *transformer) partitionRowsByDay() [][]int32 {
	times, minuteIDs := &t.dictionaries.times, t.rows.minute[:t.rows.count]
	byDay := make([][]int32, len(times.days))
	for start, end := 0, 0; start < len(minuteIDs); start = end {
		day := times.day[minuteIDs[start]]
		for end < len(minuteIDs) && times.day[minuteIDs[end]] == day {
			end++
		}
		selection := slices.Grow(byDay[day], end-start)
		for row := start; row < end; row++ {
			selection = append(selection, int32(row))
		}
		byDay[day] = selection
	}
	return byDay
}
