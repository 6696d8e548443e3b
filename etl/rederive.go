package etl

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/logformat"
	"weir/etl/parquetwriter"
	"weir/etl/warehouse/schema"
)

func isRebuildInput(column schema.Column) bool { return !column.IsDerived || column.IsRebuildInput }

// listStoredNames returns the names of those columns that files of the given format have.
func listStoredNames(columns []schema.Column, format int) []string {
	return schema.ListNames(slices.DeleteFunc(slices.Clone(columns), func(c schema.Column) bool { return !c.IsInFormat(format) }))
}

type valueRun = [hitsPerRun]parquet.Value

// storedRunReader reads stored hits from a block, a run at a time.
type storedRunReader struct {
	block *parquetwriter.Block
	// runByName has the current run of each column. A column that the file lacks has its default.
	runByName map[string]*valueRun
	blockRuns []*valueRun // in the order of the block's columns

	millis, loggedOffset, origin, site, peer, forwarded      *valueRun
	method, target, protocol, status, bytes, referrer, agent *valueRun
	requestMillis, upstreamMillis                            *valueRun
	fetchDest, purpose, contentType                          *valueRun
	client, visitor, kind, referrerKind, isReferrerInferred  *valueRun
}

// newStoredRunReader reads columns, which must include all rebuild inputs, from a block
// that has listStoredNames(columns, format).
func newStoredRunReader(block *parquetwriter.Block, columns []schema.Column, format int) (*storedRunReader, error) {
	r := &storedRunReader{block: block, runByName: map[string]*valueRun{}}
	inputFields := map[string]**valueRun{
		"millis": &r.millis, "logged_offset": &r.loggedOffset, "origin": &r.origin, "site": &r.site,
		"peer": &r.peer, "forwarded": &r.forwarded, "method": &r.method, "target": &r.target, "protocol": &r.protocol,
		"status": &r.status, "bytes": &r.bytes, "referrer": &r.referrer, "agent": &r.agent,
		"request_ms": &r.requestMillis, "upstream_ms": &r.upstreamMillis,
		"fetch_dest": &r.fetchDest, "purpose": &r.purpose, "content_type": &r.contentType,
		"client": &r.client, "visitor": &r.visitor, "kind": &r.kind, "referrer_kind": &r.referrerKind, "is_referrer_inferred": &r.isReferrerInferred,
	}
	for _, column := range columns {
		run := new(valueRun)
		r.runByName[column.Name] = run
		if column.IsInFormat(format) {
			r.blockRuns = append(r.blockRuns, run)
		} else {
			copy(run[:], slices.Repeat([]parquet.Value{parquet.ValueOf(column.DefaultValue())}, hitsPerRun))
		}
		if field := inputFields[column.Name]; field != nil {
			*field = run
		} else if isRebuildInput(column) {
			return nil, fmt.Errorf("column %q would be lost: the schema declares it as a rebuild input, but the rebuild does not restore it", column.Name)
		}
	}
	return r, nil
}

// readRun reads the next hitCount hits.
func (r *storedRunReader) readRun(hitCount int) error {
	for columnIndex, run := range r.blockRuns {
		if err := r.block.Read(columnIndex, run[:hitCount]); err != nil {
			return err
		}
	}
	return nil
}

// fillRecord sets record to hit i of the current run, as it was logged. storedLocation
// is the zone in which a time with no offset was interpreted.
func (r *storedRunReader) fillRecord(record *logformat.Record, i int, storedLocation *time.Location) {
	record.Time, record.Offset = r.millis[i].Int64(), r.loggedOffset[i].Int32()
	record.HasOffset, record.WallClock = record.Offset < absoluteTimeOffset, record.Offset == wallClockOffset
	if record.WallClock {
		_, offset := time.UnixMilli(record.Time).In(storedLocation).Zone()
		record.Time += int64(offset) * 1000
	}
	record.Host, record.Peer, record.Forwarded = nil, r.peer[i].ByteArray(), r.forwarded[i].ByteArray()
	record.Method, record.Target, record.Protocol = r.method[i].ByteArray(), r.target[i].ByteArray(), r.protocol[i].ByteArray()
	record.Referrer, record.Agent = r.referrer[i].ByteArray(), r.agent[i].ByteArray()
	record.FetchDest, record.Purpose, record.ContentType = r.fetchDest[i].ByteArray(), r.purpose[i].ByteArray(), r.contentType[i].ByteArray()
	record.HasMethod = len(record.Method) > 0 || string(r.kind[i].ByteArray()) == hitkind.Other.String()
	record.HasAgent = len(record.Agent) > 0
	record.Status, record.Bytes = int(r.status[i].Int32()), r.bytes[i].Int64()
	record.RequestMillis, record.UpstreamMillis = decodeNullable(r.requestMillis[i]), decodeNullable(r.upstreamMillis[i])
}

// decodeNullable returns value, or -1 if it is NULL.
func decodeNullable(value parquet.Value) int32 {
	if value.IsNull() {
		return -1
	}
	return value.Int32()
}

// newStoredHitContext returns the batch context of stored hits, which belong to no log.
func (t *transformer) newStoredHitContext() batchContext {
	return t.newBatchContext(&Batch{Log: new(logformat.Log)})
}

// rederiveRun reads the next hitCount hits from reader, and buffers those that no rule excludes.
func (t *transformer) rederiveRun(reader *storedRunReader, hitCount int, storedLocation *time.Location, batch *batchContext) error {
	if err := reader.readRun(hitCount); err != nil {
		return err
	}
	run := t.run[:hitCount]
	var lastOrigin, lastSite lastValueCache
	internSite := func(name []byte) int32 {
		return t.dictionaries.internNamedSite(cmp.Or(t.settings.siteRenames[string(name)], string(name)))
	}
	for i := range run {
		reader.fillRecord(&run[i].Record, i, storedLocation)
		if uint(run[i].Status) >= statusCodeCount {
			return fmt.Errorf("%s is corrupt: a hit has the status %d", reader.block.Path, run[i].Status)
		}
		run[i].origin = lastOrigin.getID(reader.origin[i].ByteArray(), t.dictionaries.internToken)
		run[i].site = lastSite.getID(reader.site[i].ByteArray(), internSite)
	}
	t.bufferHits(run, batch)
	for i := range run {
		if ruleNumber := run[i].exclusionNumber; ruleNumber > 0 {
			t.lineCounts.Excluded.AddUnlocatedLine(t.settings.rules.exclusionReasons[ruleNumber-1])
		} else {
			t.restoreUnderivableColumns(run[i].row, reader, i)
		}
	}
	return nil
}

// restoreUnderivableColumns copies to the buffered row those values of the reader's hit i
// that cannot be derived from the logged columns.
func (t *transformer) restoreUnderivableColumns(row int, reader *storedRunReader, i int) {
	dicts, rows := t.dictionaries, t.rows
	// The server names from nginx.conf, which make a referrer internal, are not stored.
	if string(reader.referrerKind[i].ByteArray()) == referrer.Internal && reader.isReferrerInferred[i].Int64() == 0 {
		rows.referrerKind[row] = dicts.referrers.internalKindID
	}
	// If the stored client does not reproduce the stored hash, it was anonymized, and the hash is final.
	storedHash := reader.visitor[i].Int64()
	if storedHash != dicts.visitors.hashes[rows.visitor[row]] &&
		storedHash != dicts.hashVisitor(dicts.hashBytes(reader.client[i].ByteArray()), rows.agent[row]) {
		rows.visitor[row] = dicts.internStoredVisitor(storedHash)
	}
}
