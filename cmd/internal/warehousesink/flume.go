package warehousesink

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/jobs"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/ingest"
	"weir/ingest/flume"
)

// maintenanceQueryMemory limits the compactions and rollups of a sink in a Flume agent.
const maintenanceQueryMemory = "256MiB"

// ListFlumeTypes declares the sink with which a Flume agent writes to a warehouse. agentData
// is the sink's default data directory.
func ListFlumeTypes(agentData datadir.Dir) []flume.Type {
	return []flume.Type{{
		Kind: flume.Sink, Names: []string{"weir"},
		Help: "Stores access-log lines as hits, each once, for `weir serve` and `weir report`. The keys correspond to the [options](commands.md) of `weir run`. It is not in `weir-agent`.",
		New:  func() any { return &flumeSettings{agentData: agentData} },
	}}
}

// flumeSettings are the settings of the weir sink in a Flume file.
type flumeSettings struct {
	Data      string `key:"data" help:"The data directory (default: the agent's)."`
	Store     store.Options
	LogFormat string `key:"logFormat" help:"An nginx log_format, or a preset's name (default: infer the format from the lines)."`
	Origin    string `key:"origin" help:"The label of events with no host header (default: this machine's name)."`
	Rules     store.RuleOptions

	agentData datadir.Dir
	catalog   *accesslog.Catalog
}

// Check implements ingest.Checker.
func (s *flumeSettings) Check() (err error) {
	logOptions := cli.LogOptions{Origin: s.Origin}
	if s.LogFormat != "" {
		logOptions.Formats = []string{s.LogFormat}
	}
	s.catalog, err = logOptions.NewCatalog(nil)
	if err != nil {
		return &ingest.SettingError{Key: "logFormat", Err: err}
	}
	if _, err := s.Store.Query.ParseZone(); err != nil {
		return &ingest.SettingError{Key: "tz", Err: err}
	}
	if err := warehouse.ValidateURL(s.Store.Warehouse.URL); err != nil {
		return &ingest.SettingError{Key: "warehouse", Err: err}
	}
	_, err = etl.CompileRules(s.Rules.Settings())
	return err
}

// Open implements ingest.Settings.
func (s *flumeSettings) Open(env ingest.Env) (ingest.Sink, error) {
	data, options := cmp.Or(datadir.Dir(s.Data), s.agentData), s.Store
	options.Data.Path = string(data)
	options.Query.Memory = maintenanceQueryMemory
	options.Warehouse.Hadoop.ConfDir = env.ConfDir
	etlConfig, err := s.Rules.BuildETLConfig(data, options.Query)
	if err != nil {
		return nil, err
	}
	hitStore, err := store.Create(options)
	if err != nil {
		return nil, err
	}
	hitSink, err := New(hitStore, etlConfig, s.catalog, env.Logger)
	if err != nil {
		return nil, errors.Join(err, hitStore.Close())
	}
	// The sink runs the maintenance jobs, since no other process may compact its small files.
	runner, err := jobs.NewRunner(hitStore, jobs.Config{ETL: etlConfig}, env.Logger)
	if err != nil {
		return nil, errors.Join(err, hitStore.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	standalone := &standaloneSink{Sink: hitSink, store: hitStore, cancelJobs: cancel}
	standalone.jobs.Go(func() { runner.Run(ctx) })
	return standalone, nil
}

// standaloneSink is a sink that owns its store and runs the store's jobs.
type standaloneSink struct {
	ingest.Sink
	store      *store.Store
	cancelJobs context.CancelFunc
	jobs       sync.WaitGroup
}

func (s *standaloneSink) Close() error {
	s.cancelJobs()
	s.jobs.Wait()
	return s.store.Close()
}
