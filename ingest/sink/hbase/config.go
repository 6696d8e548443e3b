// Package hbase is the sink for HBase. A row key contains its event's ID, so a
// redelivered event overwrites its own row.
package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tsuna/gohbase/pb"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/ingest/sink/replay"
)

// startupProbeTimeout bounds New's check that the table and the column family exist.
const startupProbeTimeout = 3 * time.Second

// Config configures an HBase sink.
type Config struct {
	Table       string        `key:"table" required:"" help:"the table, which must exist, as NAME or NAMESPACE:NAME"`
	Family      string        `key:"columnFamily" required:"" help:"the column family, which must exist"`
	Quorum      []string      `key:"zookeeperQuorum" sep:"," help:"ZooKeeper's hosts, each HOST or HOST:PORT; by default those of hbase-site.xml"`
	ZnodeParent string        `key:"znodeParent" help:"HBase's path in ZooKeeper; by default that of hbase-site.xml, or /hbase"`
	BatchSize   int           `key:"batchSize" min:"1" help:"the maximum number of rows in a request, which is also limited to 2 MiB"`
	WAL         bool          `key:"enableWal" default:"true" help:"whether HBase writes each row to its write-ahead log before it responds"`
	Timeout     time.Duration `key:"timeout" default:"60000" min:"1" help:"the timeout of a request"`

	// Simple applies unless Regex is set.
	Simple SimpleConfig `prefix:"serializer."`
	Regex  *RegexConfig
}

var tableNamePattern = regexp.MustCompile(`^([\pL\pN_]+:)?[\pL\pN_][\pL\pN_.-]*$`)

func (c *Config) validateTable() error {
	if !tableNamePattern.MatchString(c.Table) {
		return fmt.Errorf("%q is not NAME or NAMESPACE:NAME; a table name takes no escapes", c.Table)
	}
	return nil
}

func (c *Config) validateFamily() error {
	if c.Family == "" || len(c.Family) > maxFamilyBytes || strings.Contains(c.Family, ":") {
		return fmt.Errorf("%q is not the name of one family", c.Family)
	}
	return nil
}

func (c *Config) validateZnodeParent() error {
	if c.ZnodeParent != "" && c.ZnodeParent[0] != '/' {
		return fmt.Errorf("the ZooKeeper path %q must start with a slash", c.ZnodeParent)
	}
	return nil
}

func (c *Config) validateQuorum() error {
	_, err := addDefaultPorts(c.Quorum, defaultPort)
	return err
}

func (c *Config) validate() error {
	switch err := cmp.Or(c.validateTable(), c.validateFamily(), c.validateZnodeParent(), c.validateQuorum()); {
	case err != nil:
		return err
	case c.Timeout <= 0:
		return fmt.Errorf("the timeout %s is not positive", c.Timeout)
	case c.BatchSize < 0:
		return fmt.Errorf("the batch size %d is negative", c.BatchSize)
	case c.Regex != nil:
		return c.Regex.validate()
	}
	return nil
}

// New returns the sink, which is also an io.Closer. It fails if HBase reports that the
// table or the column family is missing, but not if HBase is unreachable.
func New(config Config, env ingest.Env) (ingest.Sink, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	logrus.SetOutput(io.Discard) // gohbase's global logger; its errors are also returned to the pipeline
	ensemble, err := config.resolveEnsemble(env.ConfDir)
	if err != nil {
		return nil, err
	}
	clock, err := replay.OpenClock(env)
	if err != nil {
		return nil, err
	}
	t := &table{
		name: strings.TrimPrefix(config.Table, "default:"), family: config.Family, durability: pb.MutationProto_SYNC_WAL,
		zookeeper: ensemble, pool: newConnectionPool(config.Timeout),
	}
	if !config.WAL {
		t.durability = pb.MutationProto_SKIP_WAL
	}
	s := &sink{table: t, buffer: rowBuffer{family: config.Family}, clock: clock, deadLetters: deadletter.New(env), maxRows: cmp.Or(config.BatchSize, defaultMaxRows)}
	if config.Regex != nil {
		s.serializer = newRegexSerializer(*config.Regex)
	} else {
		s.serializer = &simpleSerializer{SimpleConfig: config.Simple, clock: clock}
		s.counter, err = newCounter(t, config.Simple.CounterRow, config.Simple.CounterColumn, env.StateDir)
		if err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), startupProbeTimeout)
	defer cancel()
	_, err = t.getColumns(ctx, "weir", "weir")
	t.closeConnections()
	if errors.Is(err, errNotFound) {
		return nil, err
	}
	return s, nil
}
