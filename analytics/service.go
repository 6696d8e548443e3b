package analytics

import (
	"cmp"
	"context"
	"fmt"

	"weir/etl/warehouse"
)

const maxCachedReports = 64

// Config configures a QueryService.
type Config struct {
	Warehouse *warehouse.Warehouse
	Engine    Engine
	// IncludeBots counts the page views of bots as PVs.
	IncludeBots bool
	// TempDirectory is an absolute path. It holds the classified hits of days whose classification
	// is not stored, while a query reads them.
	TempDirectory string
}

// QueryService answers queries, and runs compaction and rollups. It is safe for concurrent use.
type QueryService struct {
	config Config
	model  *model
	// semaphore admits one report at a time, since each can use every core and all of the
	// engine's memory. It also guards the cache.
	semaphore    chan struct{}
	cache        map[string]*Report
	cacheVersion int64
}

// NewQueryService returns a service for config.Warehouse.
func NewQueryService(config Config) *QueryService {
	return &QueryService{
		config: config, model: getModel(config.Warehouse.Schema),
		semaphore: make(chan struct{}, 1), cache: map[string]*Report{},
	}
}

// Report answers q. The caller must not modify the report, which is cached.
func (s *QueryService) Report(ctx context.Context, q Query) (*Report, error) {
	if err := s.model.validateQuery(q); err != nil {
		return nil, err
	}
	select {
	case s.semaphore <- struct{}{}:
		defer func() { <-s.semaphore }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	snapshot, err := s.config.Warehouse.Snapshot()
	if err != nil {
		return nil, err
	}
	c := s.newCatalog(snapshot)
	defer c.discardTemporaryFiles()
	builder, err := newReportBuilder(ctx, c, snapshot, q)
	if err != nil {
		return nil, err
	}
	if snapshot.Version != s.cacheVersion || len(s.cache) >= maxCachedReports {
		s.cache, s.cacheVersion = map[string]*Report{}, snapshot.Version
	}
	key := fmt.Sprintf("%#v %q %q", q, builder.report.Today, builder.report.PreviousRange)
	if s.cache[key] == nil {
		if err := builder.build(ctx); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		s.cache[key] = builder.report
	}
	return s.cache[key], nil
}
