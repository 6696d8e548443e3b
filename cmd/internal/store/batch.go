package store

import (
	"bytes"
	"cmp"

	"weir/cmd/internal/accesslog"
	"weir/etl"
	"weir/ingest"
)

// NewETLBatch converts a collected batch for the loader, with the format and the site that
// catalog has for it. The result shares the buffer of b.
func NewETLBatch(catalog *accesslog.Catalog, b *ingest.Batch) etl.Batch {
	log := catalog.DescribeBatch(b)
	log.ScanDirectives(b.Data)
	origin := log.Origin
	if b.Log == "" {
		origin = cmp.Or(b.Headers["host"], origin)
	}
	return etl.Batch{
		Stream: b.Stream, Range: b.Range, Lines: b.Lines(), Release: b.Release,
		Log: &log.Log, Origin: origin, File: b.File, FirstLine: b.FirstLine,
		HasNoNUL: len(b.Events) == 0 && bytes.IndexByte(b.Data, 0) < 0,
	}
}
