package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"weir/cmd/internal/collector"
	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/ingest/codec/fileformat"
	"weir/ingest/kafka"
	"weir/ingest/sink/hdfs"
	"weir/ingest/source/network"
	"weir/internal/storage"
)

// maxArchiveFileBytes limits the uncompressed size of one file of --hdfs.
const maxArchiveFileBytes = 256 << 20

// ShipOptions select the destinations other than the warehouse, and the sources other than files.
type ShipOptions struct {
	Kafka       string `name:"kafka" placeholder:"BROKERS" help:"Ship the lines to Kafka: HOST:PORT, or several separated by commas."`
	FromKafka   string `name:"from-kafka" placeholder:"BROKERS" help:"Run as a collector: consume the lines that other hosts ship to Kafka."`
	KafkaTopic  string `name:"kafka-topic" default:"weir" placeholder:"TOPIC" help:"The topic of --kafka or --from-kafka (default: ${default})."`
	KafkaGroup  string `name:"kafka-group" placeholder:"GROUP" help:"The consumer group, among whose collectors the topic is divided (default: one for each warehouse)."`
	KafkaConfig string `name:"kafka-config" type:"path" placeholder:"FILE" help:"Kafka client properties, such as those for TLS and SASL."`

	HDFS      string        `name:"hdfs" placeholder:"URL" help:"Archive the lines in this directory, such as hdfs://namenode/logs, by the UTC day and hour of each request."`
	HDFSCodec string        `name:"hdfs-codec" default:"gzip" placeholder:"CODEC" help:"The compression of archive files: gzip, zstd, snappy, lz4, lzop, bzip2, deflate or none (default: ${default})."`
	HDFSRoll  time.Duration `name:"hdfs-roll" default:"10m" placeholder:"TIME" help:"The maximum time before an archive file is closed and uploaded (default: ${default})."`

	Syslog string `name:"syslog" placeholder:"ADDR" help:"Also receive the lines of nginx's access_log syslog:server=ADDR, such as 127.0.0.1:5514 or unix:/run/weir/log."`
}

// applyTo validates the options, and adds their sources and destinations to config, whose
// Catalog must be set. It reports the errors of all options together.
func (o ShipOptions) applyTo(config *collector.Config, hadoop HadoopOptions) error {
	if o.Kafka != "" && o.FromKafka != "" {
		return errors.New("--kafka with --from-kafka would read what it ships: give one of them")
	}
	kafkaErr := o.addKafka(config)
	hdfsErr := o.addHDFS(config, hadoop)
	syslogErr := o.addSyslog(config)
	return errors.Join(kafkaErr, hdfsErr, syslogErr)
}

func (o ShipOptions) usesKafka() bool { return o.Kafka != "" || o.FromKafka != "" }

// buildKafkaClientConfig validates the Kafka options. warnings name the unused keys of --kafka-config.
func (o ShipOptions) buildKafkaClientConfig() (client kafka.ClientConfig, warnings []error, err error) {
	properties, err := ReadProperties(o.KafkaConfig)
	if err != nil {
		return client, nil, fmt.Errorf("--kafka-config: %w", err)
	}
	if err := kafka.ValidateTopicName(o.KafkaTopic); err != nil {
		return client, nil, fmt.Errorf("--kafka-topic: %w", err)
	}
	client, warnings, err = kafka.ParseClientProperties(properties, cmp.Or(o.Kafka, o.FromKafka))
	if err != nil {
		return client, nil, fmt.Errorf("the Kafka options: %w", err)
	}
	return client, warnings, nil
}

func (o ShipOptions) addKafka(config *collector.Config) error {
	if !o.usesKafka() {
		return nil
	}
	client, warnings, err := o.buildKafkaClientConfig()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		config.Logger.Warn(o.KafkaConfig + ": " + warning.Error())
	}
	if o.Kafka != "" {
		openSink := func(env ingest.Env) (ingest.Sink, error) {
			return kafka.NewSink(client.NewSinkConfig(o.KafkaTopic), env)
		}
		config.Destinations = append(config.Destinations, collector.Destination{Name: "kafka", Open: openSink, MaxDescriptionBytes: kafka.MaxLogBytes})
		return nil
	}
	config.OpenTopic = func(destination, consumerID string, env ingest.Env) (ingest.Channel, error) {
		groupID := getConsumerGroupID(cmp.Or(o.KafkaGroup, client.Consumer.GroupID), destination, consumerID)
		env.Logger.Info("reading", "topic", o.KafkaTopic, "group", groupID)
		return kafka.NewChannel(client.NewChannelConfig(o.KafkaTopic, groupID), env)
	}
	return nil
}

// getConsumerGroupID returns a separate group for each destination, since each needs all
// lines. Only the warehouse uses configuredGroupID unchanged.
func getConsumerGroupID(configuredGroupID, destination, consumerID string) string {
	if configuredGroupID != "" && destination == collector.WarehouseName {
		return configuredGroupID
	}
	return cmp.Or(configuredGroupID, "weir") + "-" + consumerID
}

func (o ShipOptions) addHDFS(config *collector.Config, hadoop HadoopOptions) error {
	if o.HDFS == "" {
		warnAboutStagedEvents(config)
		return nil
	}
	sinkConfig, err := o.buildHDFSConfig(hadoop.ToStorageOptions())
	if err != nil {
		return err
	}
	catalog := config.Catalog
	config.Destinations = append(config.Destinations, collector.Destination{Name: "hdfs", Open: func(env ingest.Env) (ingest.Sink, error) {
		sinkConfig := sinkConfig
		sinkConfig.NewTimeParser = catalog.NewTimeParserFactory() // each sink needs its own
		return hdfs.New(sinkConfig, env)
	}})
	return nil
}

func (o ShipOptions) buildHDFSConfig(access storage.Options) (hdfs.Config, error) {
	config := ingest.NewDefaultConfig[hdfs.Config]()
	if !storage.IsURL(o.HDFS) {
		return config, errors.New("--hdfs: give a URL, such as hdfs://namenode:8020/logs or file:///srv/archive")
	}
	if err := access.Credentials().Validate(); err != nil {
		return config, fmt.Errorf("--kerberos-principal and --kerberos-keytab: %w", err)
	}
	fsys, _, err := storage.Resolve(o.HDFS, access)
	if err != nil {
		return config, fmt.Errorf("--hdfs: %w", err)
	}
	fsys.Close()
	if o.HDFSRoll < time.Second {
		return config, fmt.Errorf("--hdfs-roll %s: give a second or more", o.HDFSRoll)
	}
	config.Access = access
	config.RollInterval, config.RollBytes, config.RollCount = o.HDFSRoll, maxArchiveFileBytes, 0

	directoryTemplate := o.HDFS
	if !strings.Contains(directoryTemplate, "%") {
		directoryTemplate = strings.TrimSuffix(directoryTemplate, "/") + "/%Y-%m-%d/%H"
	}
	config.Template, err = hdfs.ParsePathTemplate(directoryTemplate, "access", escape.Options{Zone: time.UTC})
	if err != nil {
		return config, fmt.Errorf("--hdfs: %w", err)
	}
	if o.HDFSCodec == "none" {
		config.FileSuffix = ".log"
		return config, nil
	}
	config.Format.Codec, err = fileformat.ParseCodec(o.HDFSCodec)
	if err != nil {
		return config, fmt.Errorf("--hdfs-codec: %w", err)
	}
	return config, nil
}

// warnAboutStagedEvents logs each stage that holds lines that an earlier run did not upload to HDFS.
func warnAboutStagedEvents(config *collector.Config) {
	entries, _ := os.ReadDir(config.Data.JoinPath("ship")) // it does not exist until lines are shipped
	for _, entry := range entries {
		if stateDirectory := config.Data.JoinPath("ship/" + entry.Name()); hdfs.HasStagedEvents(stateDirectory) {
			config.Logger.Warn("lines wait for HDFS, and are uploaded once --hdfs is given again; to discard them, delete the stage", "stage", stateDirectory)
		}
	}
}

func (o ShipOptions) addSyslog(config *collector.Config) error {
	if o.Syslog == "" {
		return nil
	}
	if !isSyslogAddress(o.Syslog) {
		return fmt.Errorf("--syslog %s: give an address and a port, such as 127.0.0.1:5514", o.Syslog)
	}
	sourceConfig := network.SyslogUDPConfig{Address: o.Syslog}
	sourceConfig.KeepFields.All = true
	config.OpenSyslog = func(env ingest.Env) (ingest.Source, error) {
		source, err := network.NewSyslogUDP(sourceConfig, env)
		if err != nil {
			return nil, fmt.Errorf("--syslog: %w", err)
		}
		return source, nil
	}
	return nil
}

// isSyslogAddress reports whether address is unix:PATH, or HOST:PORT with a numeric port.
func isSyslogAddress(address string) bool {
	if strings.HasPrefix(address, "unix:") {
		return true
	}
	_, port, splitErr := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return splitErr == nil && portErr == nil
}
