package kafka

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"weir/ingest"
	"weir/ingest/codec/escape"
)

const (
	brokersKey     = "kafka.bootstrap.servers"
	producerPrefix = "kafka.producer."
	consumerPrefix = "kafka.consumer."
)

// clusterSettings are the Flume settings that locate the Kafka cluster.
type clusterSettings struct {
	Brokers   []string `key:"kafka.bootstrap.servers" old:"brokerList" sep:"," help:"a comma-separated list of brokers, as HOST:PORT; required"`
	ZooKeeper string   `key:"zookeeperConnect" help:"not used for discovery: set the brokers too"`

	_ ingest.Ignored `key:"migrateZookeeperOffsets" help:"offsets are stored only in Kafka"`
}

func (s *clusterSettings) parseBrokers() error {
	if len(s.Brokers) == 0 && s.ZooKeeper != "" {
		return ingest.NewSettingError("zookeeperConnect", "weir does not look brokers up in ZooKeeper; set %s = HOST:9092,...", brokersKey)
	}
	var err error
	s.Brokers, err = normalizeBrokers(s.Brokers)
	return wrapWithKey(brokersKey, err)
}

// wrapWithKey returns err as an *ingest.SettingError for key, or nil if err is nil.
func wrapWithKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return &ingest.SettingError{Key: key, Err: err}
}

// producerSettings are the Flume settings that the sink and the channel share.
type producerSettings struct {
	PartitionID     string            `key:"defaultPartitionId" help:"the partition for all events; by default, a hash of the key header, or else of the stream"`
	PartitionHeader string            `key:"partitionIdHeader" help:"the header with an event's partition number"`
	Producer        ingest.Properties `key:"kafka.producer." help:"properties of Java's producer, such as acks (all), compression.type and security.protocol"`

	producer     ProducerConfig
	partitioning Partitioning
}

func (s *producerSettings) parseProducer() error {
	s.partitioning = Partitioning{Header: s.PartitionHeader}
	if s.PartitionID != "" {
		partition, ok := parsePartition(s.PartitionID)
		if !ok {
			return ingest.NewSettingError("defaultPartitionId", "%q is not a non-negative integer", s.PartitionID)
		}
		s.partitioning.FixedPartition = &partition
	}
	s.producer.errorKeyPrefix = producerPrefix
	return decodeClientProperties(s.Producer, producerPrefix, &s.producer)
}

func (s *producerSettings) listProducerWarnings() (warnings []error) {
	if s.producer.Acks != AcksAll {
		warnings = append(warnings, ingest.NewSettingError(producerPrefix+"acks", "with %s, a broker failure can lose lines; use all", s.producer.Acks))
	}
	return append(warnings, listUnknownKeyWarnings(s.Producer, producerPrefix, &s.producer)...)
}

// consumerSettings are the Flume settings that the source and the channel share.
type consumerSettings struct {
	Group    string            `key:"kafka.consumer.group.id" old:"groupId" default:"flume" help:"the consumer group, whose members share the partitions"`
	Consumer ingest.Properties `key:"kafka.consumer." help:"properties of Java's consumer, such as auto.offset.reset and security.protocol"`

	consumer ConsumerConfig
}

func (s *consumerSettings) parseConsumer() error {
	err := decodeClientProperties(s.Consumer, consumerPrefix, &s.consumer)
	s.consumer.GroupID, s.consumer.errorKeyPrefix = s.Group, consumerPrefix
	return err
}

// SinkSettings are the settings of Flume's Kafka sink.
type SinkSettings struct {
	clusterSettings
	Topic           string            `key:"kafka.topic" old:"topic" default:"default-flume-topic" help:"the topic, which may have %-escapes if allowTopicOverride is true"`
	TopicOverride   bool              `key:"allowTopicOverride" default:"true" help:"whether a header can override the topic"`
	TopicHeader     string            `key:"topicHeader" default:"topic" help:"the header that overrides the topic"`
	AvroEvents      bool              `key:"useFlumeEventFormat" default:"false" help:"whether a record's value is Flume's Avro event, with its headers, or only the body"`
	TimestampHeader string            `key:"timestampHeader" help:"the header with a record's timestamp; by default, the current time"`
	Headers         ingest.Properties `key:"header." help:"header.NAME = OTHER copies the event header NAME to the record header OTHER"`
	RequiredAcks    Acks              `key:"requiredAcks" oneof:"all -1 1 0" help:"the old name of kafka.producer.acks"`
	producerSettings

	_ ingest.Ignored `key:"flumeBatchSize kafka.flumeBatchSize batchSize" help:"records are sent a few megabytes at a time, or as soon as the channel is empty"`

	topicTemplate *escape.Template
}

// Check implements ingest.Checker.
func (s *SinkSettings) Check() error {
	err := errors.Join(s.parseBrokers(), s.parseProducer(), wrapWithKey("kafka.topic", s.parseTopic()))
	if s.Producer["acks"] == "" && s.RequiredAcks != "" {
		s.producer.Acks = s.RequiredAcks
	}
	for _, eventKey := range slices.Sorted(maps.Keys(s.Headers)) {
		err = errors.Join(err, wrapWithKey("header."+eventKey, validateRecordHeaderName(s.Headers[eventKey])))
	}
	return err
}

func (s *SinkSettings) parseTopic() (err error) {
	if s.TopicOverride && strings.Contains(s.Topic, "%") {
		s.topicTemplate, err = escape.Compile(s.Topic, escape.Options{})
		if err != nil {
			return err
		}
	}
	config := SinkConfig{Topic: s.Topic, TopicTemplate: s.topicTemplate}
	return config.validateTopic()
}

// Warnings implements ingest.Warner.
func (s *SinkSettings) Warnings() []error { return s.listProducerWarnings() }

// Open implements ingest.Settings.
func (s *SinkSettings) Open(env ingest.Env) (ingest.Sink, error) { return NewSink(s.toConfig(), env) }

func (s *SinkSettings) toConfig() SinkConfig {
	config := SinkConfig{
		Brokers: s.Brokers, Topic: s.Topic, TopicTemplate: s.topicTemplate, AvroEvents: s.AvroEvents,
		TimestampHeader: s.TimestampHeader, HeaderMapping: s.Headers, Partitioning: s.partitioning, Producer: s.producer,
	}
	if s.TopicOverride {
		config.TopicHeader = s.TopicHeader
	}
	return config
}

// SourceSettings are the settings of Flume's Kafka source.
type SourceSettings struct {
	clusterSettings
	Topics         []string          `key:"kafka.topics" old:"topic" sep:"," help:"a comma-separated list of topics"`
	Pattern        string            `key:"kafka.topics.regex" help:"a pattern that matches whole topic names; it replaces kafka.topics"`
	BatchSize      int               `key:"batchSize" default:"100000" min:"1" help:"the maximum number of events in a batch; all the batches of a poll go to the channel together"`
	AvroEvents     bool              `key:"useFlumeEventFormat" default:"false" help:"whether a record's value is Flume's Avro event, with its headers, or only the body"`
	SetTopicHeader bool              `key:"setTopicHeader" default:"true" help:"whether to add a header with the topic's name"`
	TopicHeader    string            `key:"topicHeader" default:"topic" help:"the name of the topic header"`
	Headers        ingest.Properties `key:"header." help:"header.NAME = OTHER copies the record header OTHER to the event header NAME"`
	consumerSettings

	_ ingest.Ignored `key:"batchDurationMillis backoffSleepIncrement maxBackoffSleep" help:"records go to the channel as soon as they arrive"`

	topicPattern *regexp.Regexp
}

// Check implements ingest.Checker.
func (s *SourceSettings) Check() error {
	return errors.Join(s.parseBrokers(), s.parseConsumer(), s.parseTopics())
}

func (s *SourceSettings) parseTopics() (err error) {
	if s.Pattern != "" {
		s.topicPattern, err = regexp.Compile(s.Pattern)
		if err != nil {
			return ingest.NewSettingError("kafka.topics.regex", "%v; as in Kafka 4, lookaround and backreferences are not supported", err)
		}
		return nil
	}
	if len(s.Topics) == 0 {
		return ingest.NewSettingError("kafka.topics", "it is not set (a comma-separated list of topics), nor is kafka.topics.regex")
	}
	for _, topic := range s.Topics {
		err = errors.Join(err, wrapWithKey("kafka.topics", ValidateTopicName(topic)))
	}
	return err
}

// Warnings implements ingest.Warner.
func (s *SourceSettings) Warnings() []error {
	warnings := listUnknownKeyWarnings(s.Consumer, consumerPrefix, &s.consumer)
	if s.Pattern != "" && len(s.Topics) > 0 {
		warnings = append(warnings, ingest.NewSettingError("kafka.topics", "kafka.topics.regex replaces it"))
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *SourceSettings) Open(env ingest.Env) (ingest.Source, error) {
	return NewSource(s.toConfig(), env)
}

func (s *SourceSettings) toConfig() SourceConfig {
	config := SourceConfig{
		Brokers: s.Brokers, Topics: s.Topics, TopicPattern: s.topicPattern, MaxBatchEvents: s.BatchSize,
		AvroEvents: s.AvroEvents, HeaderMapping: s.Headers, Consumer: s.consumer,
	}
	if s.SetTopicHeader {
		config.TopicHeader = s.TopicHeader
	}
	return config
}

// ChannelSettings are the settings of Flume's Kafka channel.
type ChannelSettings struct {
	clusterSettings
	Topic        string `key:"kafka.topic" old:"topic" default:"flume-channel" help:"the topic"`
	AvroEvents   bool   `key:"parseAsFlumeEvent" default:"true" help:"whether a record's value is Flume's Avro event, with its headers, or only the body"`
	FromEarliest bool   `key:"readSmallestOffset" default:"true" help:"the old way to set kafka.consumer.auto.offset.reset to earliest or latest"`
	producerSettings
	consumerSettings

	_ ingest.Ignored `key:"kafka.pollTimeout" help:"a sink gets records as soon as they arrive"`
	_ ingest.Ignored `key:"capacity transactionCapacity keep-alive" help:"the topic's retention is the only limit, as in Flume"`
}

// Check implements ingest.Checker.
func (s *ChannelSettings) Check() error {
	err := errors.Join(s.parseBrokers(), wrapWithKey("kafka.topic", ValidateTopicName(s.Topic)), s.parseProducer(), s.parseConsumer())
	defaultReset := ResetToLatest
	if s.FromEarliest {
		defaultReset = ResetToEarliest
	}
	s.consumer.OffsetReset = cmp.Or(s.consumer.OffsetReset, defaultReset)
	return err
}

// Warnings implements ingest.Warner.
func (s *ChannelSettings) Warnings() []error {
	warnings := slices.Concat(s.listProducerWarnings(), listUnknownKeyWarnings(s.Consumer, consumerPrefix, &s.consumer))
	if s.producer.Protocol != s.consumer.Protocol {
		warnings = append(warnings, ingest.NewSettingError(consumerPrefix+"security.protocol",
			"the consumer uses %s but the producer uses %s; each has its own properties", s.consumer.Protocol, s.producer.Protocol))
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *ChannelSettings) Open(env ingest.Env) (ingest.Channel, error) {
	return NewChannel(s.toConfig(), env)
}

func (s *ChannelSettings) toConfig() ChannelConfig {
	return ChannelConfig{
		Brokers: s.Brokers, Topic: s.Topic, AvroEvents: s.AvroEvents,
		Partitioning: s.partitioning, Producer: s.producer, Consumer: s.consumer,
	}
}
