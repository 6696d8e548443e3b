// Package warehousesink connects a pipeline to a warehouse: its sink parses batches and
// stores their hits.
package warehousesink

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/ingest"
)

// warningInterval keeps a persistent fault from flooding weir's log.
const warningInterval = time.Minute

type sink struct {
	store   *store.Store
	loader  *etl.Loader
	catalog *accesslog.Catalog
	rules   *etl.Rules
	logger  *slog.Logger

	// unreportedResult sums the commits since the last warning about rejected lines.
	unreportedResult  etl.Result
	rejectionWarnings rate.Sometimes

	// initialRulesChange describes how the stored rules differed from rules at startup, which
	// is not caused by a concurrent writer. It is cleared when this sink first commits lines.
	initialRulesChange string
	rulesWarnings      rate.Sometimes
}

// New returns a sink that stores hits in s. config.Warehouse is taken from s.
func New(s *store.Store, config etl.Config, catalog *accesslog.Catalog, logger *slog.Logger) (ingest.Sink, error) {
	config.Warehouse = s.Warehouse
	loader, err := etl.NewLoader(config)
	if err != nil {
		return nil, err
	}
	return &sink{
		store: s, loader: loader, catalog: catalog, rules: config.Rules, logger: logger,
		rejectionWarnings:  rate.Sometimes{Interval: warningInterval},
		initialRulesChange: config.Rules.DescribeChange(s.Warehouse.LastSnapshot()),
		rulesWarnings:      rate.Sometimes{Interval: warningInterval},
	}, nil
}

func (s *sink) Write(ctx context.Context, b *ingest.Batch) error {
	cancelForcedClose := s.store.ScheduleForcedClose(ctx)
	defer cancelForcedClose()
	_, err := s.loader.Add(ctx, store.NewETLBatch(s.catalog, b))
	if errors.Is(err, warehouse.ErrZoneMismatch) {
		return ingest.PermanentError{Err: err}
	}
	return err
}

func (s *sink) Commit(ctx context.Context) error {
	cancelForcedClose := s.store.ScheduleForcedClose(ctx)
	defer cancelForcedClose()
	s.warnAboutConflictingRules()
	result, err := s.loader.Commit()
	if result.Total() > 0 {
		s.initialRulesChange = ""
	}
	s.logInferredFormats()
	s.unreportedResult.Add(result)
	if len(s.unreportedResult.Samples) > 0 {
		s.rejectionWarnings.Do(s.logRejections)
	}
	return err
}

func (s *sink) Abort() { s.loader.Abort() }

func (s *sink) logInferredFormats() {
	for _, notice := range s.catalog.TakeFormatNotices() {
		log := s.logger.Info
		if len(notice.Ambiguities) > 0 {
			log = s.logger.Warn
		}
		attributes := []any{"log", notice.Path}
		if directive := notice.FormatDirective(); directive != "" {
			attributes = append(attributes, "format", directive)
		}
		log(notice.Summarize(), attributes...)
	}
}

func (s *sink) logRejections() {
	for _, sample := range s.unreportedResult.Samples {
		s.logger.Warn("lines rejected", "lines", s.unreportedResult.Rejected[sample.Reason].Lines,
			"reason", sample.Reason, "first", sample.String())
	}
	s.unreportedResult = etl.Result{}
}

// warnAboutConflictingRules warns if another writer has stored hits under different rules.
func (s *sink) warnAboutConflictingRules() {
	snapshot := s.store.Warehouse.LastSnapshot()
	if change := s.rules.DescribeChange(snapshot); change != "" && change != s.initialRulesChange {
		s.rulesWarnings.Do(func() {
			s.logger.Warn("another writer of this warehouse has other rules: give all writers the same rules, and then run weir rebuild",
				"its_rules", etl.GetStoredRules(snapshot))
		})
	}
}
