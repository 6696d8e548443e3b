// Package etl parses lines into hits and stores them in the warehouse. Each line is stored
// once, however often it is added.
package etl

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"runtime"
	"time"

	"weir/etl/classify"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
	"weir/internal/position"
)

// maxWorkers bounds memory on large machines. One reader cannot saturate more workers.
const maxWorkers = 6

// Config configures a Loader.
type Config struct {
	Warehouse *warehouse.Warehouse
	Rules     *Rules
	Geo       *geoip.DB
	// Attributes defaults to NewDefaultAttributes().
	Attributes *Attributes
	// Zone is the zone that the user requested. If it is nil, the first hit determines the
	// zone.
	Zone *warehouse.Zone
	// SiteRenames maps the names of stored sites to those that Rebuild gives them.
	SiteRenames map[string]string
	// PreAggregations, if set, are stored uncompressed instead of hits and rejected lines.
	// They are meant for a temporary warehouse, and need a call of ClassifyPreAggregations.
	PreAggregations []warehouse.PreAggregation
	// TempDirectory is where their classification spills.
	TempDirectory string
}

// Batch is a sequence of consecutive lines from one stream.
type Batch struct {
	Stream position.Stream
	Range  position.Range
	// Lines yields each line's offset in the stream and its text.
	Lines iter.Seq2[int64, []byte]
	// Release is called when the lines are no longer needed.
	Release func()

	Log    *logformat.Log
	Origin string // the label of the host that wrote the log
	File   string
	// HasNoNUL is true if the lines are known to contain no NUL byte, which spares a search of each.
	HasNoNUL  bool
	FirstLine int64
}

// Loader stores batches in transactions, and distributes the work over the cores. It is not
// safe for concurrent use.
type Loader struct {
	config        Config
	settings      *settings
	transformers  []*transformer
	tx            *transaction // nil between transactions
	lastTouchTime time.Time    // when uncommitted files were last touched
	forbiddenDays map[warehouse.Day]bool
}

// settings is the immutable configuration that the transformers share.
type settings struct {
	siteRenames     map[string]string
	table           *schema.Table
	attributes      *Attributes
	rules           *Rules
	geo             *geoip.DB
	visitorKey      [2]uint64
	preAggregations []warehouse.PreAggregation
	workerCount     int
	classification  *pendingClassification // nil unless there are pre-aggregations
	flushRowCount   int
	jobsPerDispatch int // the number of consecutive batches that go to one worker
	// location is nil until the first hit.
	zone     warehouse.Zone
	location *time.Location
}

// NewLoader returns a loader. It fails if config.Zone differs from the warehouse's zone.
func NewLoader(config Config) (*Loader, error) {
	l := &Loader{config: config}
	snapshot, err := config.Warehouse.Snapshot()
	if err != nil {
		return nil, err
	}
	key, table := snapshot.VisitorKey, config.Warehouse.Schema
	l.settings = &settings{
		rules: config.Rules, siteRenames: config.SiteRenames, geo: config.Geo, preAggregations: config.PreAggregations,
		table: table, attributes: cmp.Or(config.Attributes, NewDefaultAttributes()),
		workerCount: min(runtime.GOMAXPROCS(0), maxWorkers),
		visitorKey:  [2]uint64{binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[8:])},
	}
	l.settings.flushRowCount, l.settings.jobsPerDispatch = rowGroupSize, 1
	if config.PreAggregations != nil {
		// Hits are aggregated only within one worker's buffer, so the buffers are as large as
		// the shared memory budget allows.
		l.settings.flushRowCount = max(rowGroupSize, preAggregationBufferRows/max(l.settings.workerCount-1, 1))
		l.settings.jobsPerDispatch = min(4, 8/l.settings.workerCount)
		l.settings.classification = &pendingClassification{Classifier: classify.New(config.TempDirectory)}
	}
	return l, snapshot.ValidateZone(config.Zone)
}

// ForbiddenDayError means that a hit is on a day that was passed to ForbidDays.
type ForbiddenDayError struct{ Day warehouse.Day }

func (e ForbiddenDayError) Error() string { return "a hit falls on " + e.Day.String() }

// ForbidDays makes each later transaction fail if it has a hit on one of days.
func (l *Loader) ForbidDays(days map[warehouse.Day]bool) { l.forbiddenDays = days }

// Add takes ownership of b, and adds to the transaction those of its lines that are not yet
// stored. It returns their size in bytes. After an error, call Abort.
func (l *Loader) Add(ctx context.Context, b Batch) (addedBytes int64, err error) {
	if l.tx == nil {
		if l.tx, err = l.beginTransaction(); err != nil {
			return 0, err
		}
	}
	l.touchFilesIfDue(l.tx.listOpenFiles)
	missingRanges := l.tx.reserveMissingRanges(b.Stream, b.Range)
	if len(missingRanges) == 0 {
		b.Release()
		return 0, nil
	}
	for _, r := range missingRanges {
		addedBytes += r.End - r.Start
	}
	return addedBytes, l.submitBatch(ctx, b, missingRanges)
}

// touchFilesIfDue protects uncommitted files from garbage collection, once per
// warehouse.TouchInterval.
func (l *Loader) touchFilesIfDue(listFiles func() []warehouse.File) {
	if time.Since(l.lastTouchTime) > warehouse.TouchInterval {
		l.lastTouchTime = time.Now()
		_ = l.config.Warehouse.Files.Touch(listFiles()) // The commit reports a missing file.
	}
}

func (l *Loader) submitBatch(ctx context.Context, b Batch, missingRanges position.Ranges) error {
	if l.settings.location == nil {
		if err := l.initializeZone(&b); err != nil {
			return err
		}
	}
	return l.tx.submitJob(ctx, l.settings.jobsPerDispatch, func(t *transformer) error {
		defer b.Release()
		return t.transformBatch(&b, missingRanges)
	})
}

// Commit ends the open transaction, if any, and returns what it stored. After an error, add
// its batches again: lines that were stored nevertheless are skipped.
func (l *Loader) Commit() (Result, error) {
	tx := l.tx
	if tx == nil {
		return Result{}, nil
	}
	l.tx = nil
	var zone *warehouse.Zone
	if l.settings.location != nil {
		zone = &l.settings.zone
	}
	return tx.commit(zone, l.config.Rules.buildMetadata(tx.base))
}

// Abort discards the open transaction, if any.
func (l *Loader) Abort() {
	if l.tx != nil {
		l.tx.abort()
		l.tx = nil
	}
}

func (l *Loader) beginTransaction() (*transaction, error) {
	snapshot, err := l.config.Warehouse.Snapshot()
	if err != nil {
		return nil, err
	}
	if err := snapshot.ValidateZone(l.config.Zone); err != nil {
		return nil, err
	}
	if err := l.syncZone(snapshot); err != nil {
		return nil, err
	}
	tx := newTransaction(l.config.Warehouse, snapshot, l.transformers)
	tx.forbiddenDays = l.forbiddenDays
	return tx, nil
}

// syncZone makes the transformers use the zone of snapshot. Another writer may have set
// it, or the transaction in which this loader chose one may have been aborted.
func (l *Loader) syncZone(snapshot *warehouse.Snapshot) error {
	if snapshot.Zone != nil && l.settings.location != nil && *snapshot.Zone == l.settings.zone {
		return nil
	}
	return l.setZone(snapshot.Zone)
}

// initializeZone chooses the zone if b has a hit. No earlier batch had one, so no transformer
// has used the zone yet.
func (l *Loader) initializeZone(b *Batch) error {
	hit, _ := b.FindFirstHit()
	if hit == nil {
		return nil
	}
	zone := l.config.Zone
	if zone == nil {
		zone = new(warehouse.ChooseDefaultZone(time.UnixMilli(hit.Time), hit.Offset, hit.HasOffset))
	}
	if err := l.tx.drainWorkers(); err != nil {
		return err
	}
	err := l.setZone(zone)
	l.tx.startWorkers(l.transformers)
	return err
}

// setZone replaces the transformers with ones for zone, which may be nil.
func (l *Loader) setZone(zone *warehouse.Zone) (err error) {
	next := *l.settings
	next.location = nil
	if zone != nil {
		next.zone = *zone
		if next.location, err = zone.Location(); err != nil {
			return fmt.Errorf("the warehouse's time zone: %w", err)
		}
	}
	transformers := make([]*transformer, next.workerCount)
	for i := range transformers {
		if transformers[i], err = newTransformer(&next); err != nil {
			return err
		}
	}
	l.settings, l.transformers = &next, transformers
	return nil
}
