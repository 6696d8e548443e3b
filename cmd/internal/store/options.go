package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/etl/warehouse"
)

const (
	minQueryMemoryBytes = 64 << 20
	defaultCacheBytes   = 10 << 30
)

// Options locate a store and configure its queries. They are the only declaration of these
// settings: the name tags are the flags, and the key tags are the keys of the weir sink in
// a Flume file. A command that takes only some of them embeds that field's type. The values
// are parsed on use, so that weir doctor can report an invalid one and continue.
type Options struct {
	Data      cli.DataOption   `embed:""`
	Query     QueryOptions     `embed:""`
	Warehouse WarehouseOptions `embed:"" group:"Cluster"`
	// Engine may also be "", which means DuckDB.
	Engine string `name:"engine" group:"Cluster" default:"duckdb" placeholder:"URL" help:"The SQL engine: duckdb, or Spark Connect at spark://HOST:PORT (default: ${default})."`
}

// QueryOptions are the Options of every command that runs queries.
type QueryOptions struct {
	TimeZone    string `name:"tz" key:"tz" placeholder:"ZONE" help:"The time zone of days, such as Europe/Berlin or +08:00 (default: this machine's if the log's offset matches it, or else the log's)."`
	IncludeBots bool   `name:"include-bots" help:"Count the page views of bots as PV."`
	Memory      string `name:"query-memory" default:"512MiB" placeholder:"SIZE" help:"The memory that queries may use before they spill to disk (default: ${default})."`
}

// WarehouseOptions are the Options that locate a warehouse outside the data directory.
type WarehouseOptions struct {
	URL       string            `name:"warehouse" key:"warehouse" placeholder:"URL" help:"Store the hits at this URL, such as hdfs://namenode/weir, to which several collectors can write (default: in the data directory)."`
	CacheSize string            `name:"cache-size" placeholder:"SIZE" help:"The size of the local cache of a warehouse on HDFS, for DuckDB (default: 10GiB)."`
	Hadoop    cli.HadoopOptions `embed:""`
}

// Check returns an error that names the flag of the first invalid option. It does no I/O.
func (o Options) Check() error {
	if _, err := o.Query.parseMemoryBytes(); err != nil {
		return err
	}
	if _, err := o.Query.ParseZone(); err != nil {
		return err
	}
	if o.Engine != "" && !o.UsesSpark() && !strings.EqualFold(o.Engine, "duckdb") {
		return errors.New("--engine is duckdb, or the address of Spark Connect as spark://HOST:PORT")
	}
	_, err := o.Warehouse.buildConfig("")
	return err
}

// Prepare checks the options and returns the data directory. A command must call it before
// any side effect, since it may re-execute the process as the directory's owner.
func (o Options) Prepare() (datadir.Dir, error) {
	if err := o.Check(); err != nil {
		return "", err
	}
	return o.Data.ResolveAsOwner()
}

// UsesSpark reports whether Engine is the URL of a Spark Connect server.
func (o Options) UsesSpark() bool { return strings.Contains(o.Engine, "://") }

// ParseZone returns the requested time zone, or nil if there is none.
func (o QueryOptions) ParseZone() (*warehouse.Zone, error) {
	if o.TimeZone == "" {
		return nil, nil
	}
	zone, err := warehouse.ParseZone(o.TimeZone)
	if err != nil {
		return nil, err
	}
	return &zone, nil
}

func (o QueryOptions) parseMemoryBytes() (int64, error) {
	size, err := humanize.ParseBytes(o.Memory)
	if err != nil || int64(size) < minQueryMemoryBytes {
		return 0, fmt.Errorf("--query-memory %s: give a size of 64MiB or more", o.Memory)
	}
	return int64(size), nil
}

func (o WarehouseOptions) buildConfig(data datadir.Dir) (warehouse.Config, error) {
	if err := warehouse.ValidateURL(o.URL); err != nil {
		return warehouse.Config{}, fmt.Errorf("--warehouse: %w", err)
	}
	config := warehouse.Config{DataDir: string(data), URL: o.URL, Hadoop: o.Hadoop.ToStorageOptions(), CacheBytes: defaultCacheBytes}
	if o.CacheSize != "" {
		size, err := humanize.ParseBytes(o.CacheSize)
		if err != nil || int64(size) <= 0 {
			return warehouse.Config{}, fmt.Errorf("--cache-size %s: give a size, such as 50GiB", o.CacheSize)
		}
		config.CacheBytes = int64(size)
	}
	return config, nil
}
