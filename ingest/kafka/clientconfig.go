package kafka

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/internal/backoff"
)

const (
	minBatchBytes = 16 << 10
	// maxRecordBytes keeps a request below the 100 MiB at which a broker closes the connection.
	maxRecordBytes = 64 << 20

	initialRetryDelay = 100 * time.Millisecond
	maxRetryDelay     = time.Second
)

// ConnectionConfig holds the options that producers and consumers share. Its tags, and
// those of the structs that embed it, are the property names of Kafka's Java client.
type ConnectionConfig struct {
	ClientID       string        `key:"client.id" default:"weir"`
	MetadataMaxAge time.Duration `key:"metadata.max.age.ms" default:"30000" min:"1000" max:"3600000"`
	SecurityConfig

	_ ingest.Ignored `key:"bootstrap.servers"`

	// errorKeyPrefix is prepended to the property names in errors.
	errorKeyPrefix string
}

// buildOptions validates brokers and the security options, and reads the key and trust stores.
func (c *ConnectionConfig) buildOptions(brokers []string, monitor *connectionMonitor) ([]kgo.Opt, error) {
	addresses, err := normalizeBrokers(brokers)
	if err != nil {
		return nil, fmt.Errorf("invalid broker list: %w", err)
	}
	securityOptions, err := c.SecurityConfig.buildOptions()
	if err != nil {
		return nil, mapErrorKeys(err, func(key string) string { return c.errorKeyPrefix + key })
	}
	return append(securityOptions,
		kgo.SeedBrokers(addresses...), kgo.ClientID(c.ClientID), kgo.WithHooks(monitor), kgo.DisableClientMetrics(),
		kgo.MetadataMaxAge(c.MetadataMaxAge), kgo.MetadataMinAge(250*time.Millisecond), kgo.RetryBackoffFn(computeRetryDelay),
	), nil
}

// computeRetryDelay returns the client's delay after failureCount consecutive failures.
func computeRetryDelay(failureCount int) time.Duration {
	const failuresToReachMaxDelay = 5
	delays := backoff.New(initialRetryDelay, maxRetryDelay)
	for range min(failureCount, failuresToReachMaxDelay) - 1 {
		delays.NextDelay()
	}
	return delays.NextDelay()
}

// Acks selects the replicas that must store a record before the broker acknowledges it.
type Acks string

// The values of Acks.
const (
	AcksAll    Acks = "all"
	AcksLeader Acks = "1"
	AcksNone   Acks = "0"
)

// UnmarshalText implements encoding.TextUnmarshaler. "-1" is a synonym of "all".
func (a *Acks) UnmarshalText(text []byte) error {
	*a = Acks(text)
	if *a == "-1" {
		*a = AcksAll
	}
	return nil
}

// Compression is the codec of record batches.
type Compression string

// The values of Compression.
const (
	CompressionNone   Compression = "none"
	CompressionGzip   Compression = "gzip"
	CompressionSnappy Compression = "snappy"
	CompressionLZ4    Compression = "lz4"
	CompressionZstd   Compression = "zstd"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Compression) UnmarshalText(text []byte) error {
	*c = Compression(text)
	return nil
}

// ProducerConfig holds the supported options of Java's producer. ingest.NewDefaultConfig
// returns its defaults.
type ProducerConfig struct {
	ConnectionConfig
	Acks            Acks          `key:"acks" default:"all" oneof:"all -1 1 0"`
	Idempotent      bool          `key:"enable.idempotence" default:"true"`
	Compression     Compression   `key:"compression.type" default:"snappy" oneof:"none gzip snappy lz4 zstd"`
	BatchBytes      int           `key:"batch.size" default:"1000000"`
	MaxRecordBytes  int           `key:"max.request.size" default:"67108864" min:"1024"`
	DeliveryTimeout time.Duration `key:"delivery.timeout.ms" default:"10000" min:"100"`

	// The pipeline batches events and retries without limit, and values are always bytes.
	_ ingest.Ignored `key:"linger.ms retries key.serializer value.serializer"`
}

func (c *ProducerConfig) buildOptions(brokers []string, monitor *connectionMonitor) ([]kgo.Opt, error) {
	codec, isKnownCodec := map[Compression]kgo.CompressionCodec{
		CompressionNone: kgo.NoCompression(), CompressionGzip: kgo.GzipCompression(), CompressionSnappy: kgo.SnappyCompression(),
		CompressionLZ4: kgo.Lz4Compression(), CompressionZstd: kgo.ZstdCompression().WithLevel(1),
	}[c.Compression]
	acks, isKnownAcks := map[Acks]kgo.Acks{AcksAll: kgo.AllISRAcks(), AcksLeader: kgo.LeaderAck(), AcksNone: kgo.NoAck()}[c.Acks]
	switch {
	case !isKnownCodec:
		return nil, fmt.Errorf("unknown compression codec %q", c.Compression)
	case !isKnownAcks:
		return nil, fmt.Errorf("unknown acknowledgment level %q", c.Acks)
	case c.DeliveryTimeout <= 0 || c.MaxRecordBytes <= 0:
		return nil, fmt.Errorf("the delivery timeout (%s) and the record size limit (%d) must be positive", c.DeliveryTimeout, c.MaxRecordBytes)
	}
	options, err := c.ConnectionConfig.buildOptions(brokers, monitor)
	if err != nil {
		return nil, err
	}
	options = append(options,
		kgo.ProducerBatchCompression(codec), kgo.RequiredAcks(acks), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing())
	if !c.Idempotent || c.Acks != AcksAll {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	return options, nil
}

// OffsetReset selects the start of a partition for which the group has no committed
// offset. The zero value selects the component's default.
type OffsetReset string

// The values of OffsetReset.
const (
	ResetToEarliest OffsetReset = "earliest"
	ResetToLatest   OffsetReset = "latest"
	ResetNever      OffsetReset = "none"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *OffsetReset) UnmarshalText(text []byte) error {
	*r = OffsetReset(text)
	return nil
}

// IsolationLevel selects whether a consumer reads open and aborted transactions.
type IsolationLevel string

// The values of IsolationLevel.
const (
	ReadCommitted   IsolationLevel = "read_committed"
	ReadUncommitted IsolationLevel = "read_uncommitted"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *IsolationLevel) UnmarshalText(text []byte) error {
	*l = IsolationLevel(text)
	return nil
}

// ConsumerConfig holds the supported options of Java's consumer. ingest.NewDefaultConfig
// returns its defaults. GroupID is required.
type ConsumerConfig struct {
	ConnectionConfig
	GroupID                string         `key:"group.id"`
	GroupInstanceID        string         `key:"group.instance.id"`
	OffsetReset            OffsetReset    `key:"auto.offset.reset" oneof:"earliest latest none"`
	IsolationLevel         IsolationLevel `key:"isolation.level" default:"read_committed" oneof:"read_committed read_uncommitted"`
	Rack                   string         `key:"client.rack"`
	AutoCreateTopics       bool           `key:"allow.auto.create.topics" default:"true"`
	SessionTimeout         time.Duration  `key:"session.timeout.ms" default:"45000" min:"100" max:"2147483647"`
	HeartbeatInterval      time.Duration  `key:"heartbeat.interval.ms" default:"3000" min:"10"`
	RebalanceTimeout       time.Duration  `key:"max.poll.interval.ms" default:"60000" min:"100" max:"2147483647"`
	MaxFetchWait           time.Duration  `key:"fetch.max.wait.ms" default:"500" min:"10" max:"2147483647"`
	MinFetchBytes          int            `key:"fetch.min.bytes" default:"1" max:"2147483647"`
	MaxFetchBytes          int            `key:"fetch.max.bytes" default:"1048576" min:"1"`
	MaxPartitionFetchBytes int            `key:"max.partition.fetch.bytes" default:"1048576" min:"1" max:"1073741824"`

	// Offsets are committed once their records are durable, and values are always bytes.
	_ ingest.Ignored `key:"enable.auto.commit auto.commit.interval.ms key.deserializer value.deserializer"`
}

func (c *ConsumerConfig) buildOptions(brokers []string, monitor *connectionMonitor) ([]kgo.Opt, error) {
	isolationLevel, isKnownLevel := map[IsolationLevel]kgo.IsolationLevel{
		ReadCommitted: kgo.ReadCommitted(), ReadUncommitted: kgo.ReadUncommitted(),
	}[c.IsolationLevel]
	switch {
	case c.GroupID == "":
		return nil, errors.New("the consumer group ID is empty")
	case !isKnownLevel:
		return nil, fmt.Errorf("unknown isolation level %q", c.IsolationLevel)
	case c.OffsetReset != ResetToEarliest && c.OffsetReset != ResetToLatest && c.OffsetReset != ResetNever:
		return nil, fmt.Errorf("unknown offset reset policy %q", c.OffsetReset)
	}
	options, err := c.ConnectionConfig.buildOptions(brokers, monitor)
	if err != nil {
		return nil, err
	}
	options = append(options,
		kgo.ConsumerGroup(c.GroupID), kgo.SessionTimeout(c.SessionTimeout), kgo.RebalanceTimeout(c.RebalanceTimeout),
		kgo.HeartbeatInterval(min(c.HeartbeatInterval, c.SessionTimeout/3)), kgo.FetchIsolationLevel(isolationLevel),
		kgo.FetchMaxWait(c.MaxFetchWait), kgo.FetchMinBytes(int32(c.MinFetchBytes)), kgo.Rack(c.Rack),
		kgo.FetchMaxBytes(int32(min(c.MaxFetchBytes, maxPollBytes))), kgo.FetchMaxPartitionBytes(int32(c.MaxPartitionFetchBytes)),
	)
	if c.GroupInstanceID != "" {
		options = append(options, kgo.InstanceID(c.GroupInstanceID))
	}
	if c.AutoCreateTopics {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	if c.OffsetReset == ResetNever {
		options = append(options, kgo.ConsumeStartOffset(kgo.NewOffset().AtCommitted()))
	}
	return options, nil
}
