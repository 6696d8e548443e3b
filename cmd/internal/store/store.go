// Package store opens a data directory's warehouse, ledger and query engine together.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/analytics/engine/spark"
	"weir/cmd/internal/datadir"
	"weir/etl/warehouse"
	"weir/ingest/logfile/ledger"
)

// forcedCloseDelay is longer than the pipeline's timeout for draining its sinks.
const forcedCloseDelay = 7 * time.Second

// Store is an open data directory.
type Store struct {
	Data      datadir.Dir
	Warehouse *warehouse.Warehouse
	Queries   *analytics.QueryService
	// Ledger is nil in a store from Open, to which no lines are added.
	Ledger *ledger.Ledger
	// IsTemporary is set in a store from CreateTemporary.
	IsTemporary bool
	// TempDirectory is for this process's temporary files.
	TempDirectory string

	closers []func() error
}

// Open opens an existing warehouse, without the ledger.
func Open(options Options) (*Store, error) {
	data, err := options.Data.Resolve()
	if err != nil {
		return nil, err
	}
	w, err := openWarehouse(data, options.Warehouse)
	if err != nil {
		return nil, err
	}
	return newStore(data, w, options)
}

// OpenWithLedger opens an existing warehouse and the ledger.
func OpenWithLedger(options Options) (*Store, error) {
	data, err := options.Data.Resolve()
	if err != nil {
		return nil, err
	}
	w, err := openWarehouse(data, options.Warehouse)
	if err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return Create(options)
}

// Create opens the warehouse and the ledger, and creates them if necessary.
func Create(options Options) (_ *Store, err error) {
	data, err := options.Data.Resolve()
	if err != nil {
		return nil, err
	}
	config, err := options.Warehouse.buildConfig(data)
	if err != nil {
		return nil, err
	}
	fileLedger, err := data.OpenLedger()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, fileLedger.Close())
		}
	}()
	if config.URL != "" {
		if err := data.RecordExport(); err != nil {
			return nil, err
		}
	}
	w, err := warehouse.Create(config)
	if err != nil {
		return nil, err
	}
	s, err := newStore(data, w, options)
	if err != nil {
		return nil, err
	}
	s.Ledger = fileLedger
	s.closers = append(s.closers, fileLedger.Close)
	return s, nil
}

// CreateTemporary creates a local store for one report. Close deletes it.
func CreateTemporary(query QueryOptions) (*Store, error) {
	directory, err := createSystemTempDirectory()
	if err != nil {
		return nil, err
	}
	removeDirectory := func() error { return os.RemoveAll(directory) }
	w, err := warehouse.CreateTemporary(directory)
	if err != nil {
		return nil, errors.Join(err, removeDirectory())
	}
	s, err := newStore(datadir.Dir(directory), w, Options{Query: query})
	if err != nil {
		return nil, errors.Join(err, removeDirectory())
	}
	s.Ledger, s.IsTemporary = ledger.NewInMemory(), true
	s.closers = append(s.closers, removeDirectory)
	return s, nil
}

func openWarehouse(data datadir.Dir, options WarehouseOptions) (*warehouse.Warehouse, error) {
	config, err := options.buildConfig(data)
	if err != nil {
		return nil, err
	}
	w, err := warehouse.Open(config)
	switch isMissing := errors.Is(err, warehouse.ErrNoWarehouse); {
	case isMissing && config.URL != "":
		return nil, fmt.Errorf("%s holds no warehouse yet: check --warehouse, or fill it with weir import or weir run", config.URL)
	case isMissing:
		return nil, fmt.Errorf("%s holds no data yet: name a log file (- for standard input), fill it with weir import or weir run, or choose another with --data", data)
	case config.URL != "":
		return w, err
	}
	return w, data.WrapWithHint(err)
}

// newStore takes ownership of w, and closes it on error.
func newStore(data datadir.Dir, w *warehouse.Warehouse, options Options) (*Store, error) {
	if err := validateZone(w, options.Query); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	tempDirectory, removeTempDirectory, err := createTempDirectory(data)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	closeFiles := func() error {
		removeErr := removeTempDirectory()
		return errors.Join(removeErr, w.Close())
	}
	engine, err := openEngine(options, tempDirectory)
	if err != nil {
		return nil, errors.Join(err, closeFiles())
	}
	closeEngineAndFiles := func() error {
		engineErr := engine.Close()
		return errors.Join(engineErr, closeFiles())
	}
	queries := analytics.NewQueryService(analytics.Config{Warehouse: w, Engine: engine, IncludeBots: options.Query.IncludeBots, TempDirectory: tempDirectory})
	return &Store{Data: data, Warehouse: w, Queries: queries, TempDirectory: tempDirectory, closers: []func() error{closeEngineAndFiles}}, nil
}

// validateZone returns an error if query requests a time zone other than that of w.
func validateZone(w *warehouse.Warehouse, query QueryOptions) error {
	zone, err := query.ParseZone()
	if err != nil {
		return err
	}
	snapshot, err := w.Snapshot()
	if err != nil {
		return err
	}
	return snapshot.ValidateZone(zone)
}

type closableEngine interface {
	analytics.Engine
	io.Closer
}

func openEngine(options Options, tempDirectory string) (closableEngine, error) {
	if options.UsesSpark() {
		return spark.Open(options.Engine, options.Warehouse.Hadoop.ToStorageOptions())
	}
	memoryBytes, err := options.Query.parseMemoryBytes()
	if err != nil {
		return nil, err
	}
	return duckdb.Open(filepath.Join(tempDirectory, "queries"), memoryBytes), nil
}

// ScheduleForcedClose closes the warehouse forcedCloseDelay after ctx ends, so that an
// unresponsive namenode cannot block shutdown. Calling cancel before ctx ends prevents that.
func (s *Store) ScheduleForcedClose(ctx context.Context) (cancel func() bool) {
	return context.AfterFunc(ctx, func() { time.AfterFunc(forcedCloseDelay, func() { s.Warehouse.Close() }) })
}

// Close releases the store.
func (s *Store) Close() error {
	// The closers run concurrently, since freeing the engine's memory and deleting a
	// temporary store's files are both slow.
	var tasks errgroup.Group
	for _, closer := range s.closers {
		tasks.Go(closer)
	}
	return tasks.Wait()
}
