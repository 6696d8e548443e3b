// Package collector wires collection together: it rotates a host's logs and moves
// their lines to each destination. It builds without cgo, for weir-agent.
package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/datadir"
	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/rotate"
)

// WarehouseName is the destination name of the warehouse.
const WarehouseName = "warehouse"

// Config describes the sources and the destinations of lines.
type Config struct {
	Data datadir.Dir
	// Logs are the files to follow. It may be empty.
	Logs           accesslog.Selection
	Catalog        *accesslog.Catalog
	SpoolDirectory string
	// RotationSchedule is nil if weir does not rotate the logs.
	RotationSchedule rotate.Schedule
	PIDFile          string
	// OpenSyslog opens a source of nginx's syslog messages. It may be nil.
	OpenSyslog func(env ingest.Env) (ingest.Source, error)
	// OpenTopic opens a Kafka topic for one destination to consume. It may be nil.
	// consumerID is the ID of the warehouse, or the name of any other destination.
	OpenTopic    func(destination, consumerID string, env ingest.Env) (ingest.Channel, error)
	Destinations []Destination
	Logger       *slog.Logger
}

// Destination is a receiver of lines. Each reads the logs independently, so an outage of
// one does not block the others.
type Destination struct {
	Name string
	Open func(env ingest.Env) (ingest.Sink, error)
	// MaxDescriptionBytes limits the log description that is sent with lines. 0 means no limit.
	MaxDescriptionBytes int
}

// Warehouse is the destination that records which lines it has stored.
type Warehouse struct {
	ID              string
	Open            func(env ingest.Env) (ingest.Sink, error)
	CommittedRanges map[position.Stream]position.Ranges
}

// Collector is a pipeline and a rotator, ready to run.
type Collector struct {
	config   Config
	ledger   *ledger.Ledger
	pipeline ingest.Pipeline
	rotator  *rotate.Rotator // nil without a rotation schedule
	// components are closed by Close.
	components []any
}

// Open opens all components that config describes. warehouse may be nil.
func Open(config Config, fileLedger *ledger.Ledger, warehouse *Warehouse) (*Collector, error) {
	c := &Collector{config: config, ledger: fileLedger}
	c.pipeline.Channels, c.pipeline.Logger = map[string]ingest.Channel{}, config.Logger
	if err := c.prepareLogFiles(); err != nil {
		return nil, err
	}
	if err := c.buildPipeline(warehouse); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	for _, path := range config.Logs.Paths {
		config.Logger.Info("following", "log", path)
	}
	return c, nil
}

// prepareLogFiles checks that the logs are readable, and sets up their spool and their rotation.
func (c *Collector) prepareLogFiles() (err error) {
	config := &c.config
	if config.Logs.IsEmpty() {
		return nil
	}
	for _, path := range config.Logs.Paths {
		if err := accesslog.CheckReadable(path); err != nil {
			return err
		}
	}
	if err := durable.MkdirAll(config.SpoolDirectory); err != nil {
		return fmt.Errorf("cannot create the spool: %w: choose another with --spool", err)
	}
	var destinationNames []string
	for _, destination := range config.Destinations {
		destinationNames = append(destinationNames, destination.Name)
	}
	if err := config.Data.WriteDestinations(destinationNames); err != nil {
		return err
	}
	if config.RotationSchedule != nil {
		c.rotator, err = rotate.New(config.Logs.BuildRotateConfig(config.SpoolDirectory, config.PIDFile, config.Logger))
	}
	return err
}

// Run rotates and ships until ctx ends.
func (c *Collector) Run(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return c.pipeline.Run(ctx) })
	if c.rotator != nil {
		tasks.Go(func() error { return c.rotator.Run(ctx, c.config.RotationSchedule) })
	}
	return tasks.Wait()
}

// Close closes the components.
func (c *Collector) Close() error { return ingest.Close(c.components...) }
