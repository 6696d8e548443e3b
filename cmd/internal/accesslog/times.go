package accesslog

import (
	"time"

	"weir/etl/logformat"
	"weir/ingest"
	"weir/internal/position"
)

// NewTimeParserFactory returns a function that gives, for a batch, a parser of the request
// time of its lines, in Unix milliseconds. A time without a zone is taken as local time. The
// function and its parsers are not safe for concurrent use.
func (c *Catalog) NewTimeParserFactory() func(b *ingest.Batch) func(line []byte) (millis int64, ok bool) {
	var currentLog *Log
	var parser *logformat.LogParser
	var rec logformat.Record
	parseTime := func(line []byte) (int64, bool) {
		defer parser.Release()
		if len(line) > position.MaxLineBytes || parser.ParseMore(line, &rec) != nil {
			return 0, false
		}
		if rec.WallClock {
			t := time.UnixMilli(rec.Time).UTC()
			return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local).UnixMilli(), true
		}
		return rec.Time, true
	}
	return func(b *ingest.Batch) func([]byte) (int64, bool) {
		if log := c.DescribeBatch(b); log != currentLog {
			currentLog, parser = log, log.NewParser()
		}
		return parseTime
	}
}
