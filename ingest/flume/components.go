package flume

import (
	"weir/ingest/avrorpc"
	"weir/ingest/channel/disk"
	"weir/ingest/channel/memory"
	"weir/ingest/channel/selector"
	"weir/ingest/interceptor"
	"weir/ingest/kafka"
	"weir/ingest/sink/elasticsearch"
	"weir/ingest/sink/group"
	"weir/ingest/sink/hbase"
	"weir/ingest/sink/hdfs"
	"weir/ingest/sink/local"
	"weir/ingest/source/exec"
	"weir/ingest/source/file"
	"weir/ingest/source/network"
	"weir/ingest/source/thrift"
)

// ListTypes returns every component type except the warehouse sink, which needs cgo.
func ListTypes() []Type {
	return []Type{
		DeclareType[file.TaildirSettings](Source, "TAILDIR ~.source.taildir.TaildirSource", "Tails files as they grow."),
		DeclareType[file.SpooldirSettings](Source, "spooldir ~.source.SpoolDirectorySource", "Reads the completed files that appear in a directory."),
		DeclareType[exec.Settings](Source, "exec ~.source.ExecSource", "Reads the lines that a command prints."),
		DeclareType[network.NetcatSettings](Source, "netcat ~.source.NetcatSource", "Receives lines over TCP."),
		DeclareType[network.NetcatUDPSettings](Source, "netcatudp ~.source.NetcatUdpSource", "Receives lines over UDP."),
		DeclareType[network.SyslogTCPSettings](Source, "syslogtcp ~.source.SyslogTcpSource", "Receives syslog messages over TCP."),
		DeclareType[network.MultiportSyslogSettings](Source, "multiport_syslogtcp ~.source.MultiportSyslogTCPSource", "Receives syslog messages on several TCP ports."),
		DeclareType[network.SyslogUDPSettings](Source, "syslogudp ~.source.SyslogUDPSource", "Receives syslog messages over UDP."),
		DeclareType[network.HTTPSettings](Source, "http ~.source.http.HTTPSource", "Receives events in HTTP POST requests."),
		DeclareType[avrorpc.SourceSettings](Source, "avro ~.source.AvroSource", "Receives events from the avro sink or client of Flume or weir."),
		DeclareType[thrift.Settings](Source, "thrift ~.source.ThriftSource", "Receives events from Flume's thrift sink and clients."),
		DeclareType[kafka.SourceSettings](Source, "kafka ~.source.kafka.KafkaSource", "Reads [Kafka](kafka.md) topics as a member of a consumer group."),
		DeclareType[exec.SeqSettings](Source, "seq ~.source.SequenceGeneratorSource", "Counts up from 0."),

		DeclareType[interceptor.TimestampSettings](Interceptor, "timestamp ~.interceptor.TimestampInterceptor", "Sets a header to the time of collection."),
		DeclareType[interceptor.HostSettings](Interceptor, "host ~.interceptor.HostInterceptor", "Sets a header to this machine's address or name."),
		DeclareType[interceptor.StaticSettings](Interceptor, "static ~.interceptor.StaticInterceptor", "Sets a header to a fixed value."),
		DeclareType[interceptor.RegexFilterSettings](Interceptor, "regex_filter ~.interceptor.RegexFilteringInterceptor", "Keeps or drops the events that match."),
		DeclareType[interceptor.RegexExtractorSettings](Interceptor, "regex_extractor ~.interceptor.RegexExtractorInterceptor", "Copies groups of a match to headers."),
		DeclareType[interceptor.SearchReplaceSettings](Interceptor, "search_replace ~.interceptor.SearchAndReplaceInterceptor", "Replaces each match in the body."),
		DeclareType[interceptor.RemoveHeaderSettings](Interceptor, "remove_header ~.interceptor.RemoveHeaderInterceptor", "Removes headers."),
		DeclareType[interceptor.UUIDSettings](Interceptor, "uuid ~.sink.solr.morphline.UUIDInterceptor", "Sets a header to a random UUID."),
		DeclareType[interceptor.JSONFilterSettings](Interceptor, "json_filter", "Keeps only valid JSON."),
		DeclareType[interceptor.JSONHeaderSettings](Interceptor, "json_header", "Copies a JSON field to a header."),
		DeclareType[interceptor.PatternHeaderSettings](Interceptor, "pattern_header", "Sets a header by whether the body matches."),
		DeclareType[interceptor.LogETLSettings](Interceptor, "LogETLInterceptor *.LogETLInterceptor", "Substitutes for a common custom class, as a `json_filter`."),
		DeclareType[interceptor.LogTypeSettings](Interceptor, "LogTypeInterceptor *.LogTypeInterceptor", "Substitutes for a common custom class: `topic` is `topic_start` if the body contains `start`, and otherwise `topic_event`."),

		DeclareType[selector.ReplicatingSettings](Selector, "replicating ~.channel.ReplicatingChannelSelector", "Routes every event to every channel. It is the default."),
		DeclareType[selector.MultiplexingSettings](Selector, "multiplexing ~.channel.MultiplexingChannelSelector", "Routes each event by a header."),
		DeclareType[selector.LoadBalancingSettings](Selector, "load_balancing ~.channel.LoadBalancingChannelSelector", "Routes each event to one channel."),

		DeclareType[memory.Settings](Channel, "memory ~.channel.MemoryChannel", "Queues events in memory. A source that can read them again blocks until the sink has committed them, and a clean shutdown saves the undelivered events."),
		DeclareType[disk.Settings](Channel, "file ~.channel.file.FileChannel", "Queues events on disk, checksummed and synced."),
		DeclareType[disk.JDBCSettings](Channel, "jdbc ~.channel.jdbc.JdbcChannel", "The file channel."),
		DeclareType[disk.SpillableSettings](Channel, "spillablememory ~.channel.SpillableMemoryChannel", "The file channel."),
		DeclareType[kafka.ChannelSettings](Channel, "kafka ~.channel.kafka.KafkaChannel", "Queues events in a [Kafka](kafka.md) topic. It needs only a source or only a sink."),

		DeclareType[hdfs.Settings](Sink, "hdfs ~.sink.hdfs.HDFSEventSink", "Writes files on [HDFS](hdfs.md) or a local disk."),
		DeclareType[kafka.SinkSettings](Sink, "kafka ~.sink.kafka.KafkaSink", "Sends events to [Kafka](kafka.md)."),
		DeclareType[hbase.Settings](Sink, "hbase hbase2 asynchbase ~.sink.hbase.HBaseSink ~.sink.hbase2.HBase2Sink ~.sink.hbase.AsyncHBaseSink", "Writes a row for each event to [HBase](stores.md#hbase)."),
		DeclareType[elasticsearch.Settings](Sink, "elasticsearch ~.sink.elasticsearch.ElasticSearchSink", "Writes a document for each event to [Elasticsearch or OpenSearch](stores.md#elasticsearch-and-opensearch)."),
		DeclareType[avrorpc.SinkSettings](Sink, "avro ~.sink.AvroSink", "Sends events to the avro source of Flume or weir."),
		DeclareType[local.FileRollSettings](Sink, "file_roll ~.sink.RollingFileSink", "Writes local files."),
		DeclareType[local.LoggerSettings](Sink, "logger ~.sink.LoggerSink", "Prints each event."),
		DeclareType[local.NullSettings](Sink, "null ~.sink.NullSink", "Discards events."),

		DeclareType[group.Default](Processor, "default ~.sink.DefaultSinkProcessor", "Uses the sinks round-robin, like sinks that share a channel and are in no group."),
		DeclareType[group.Failover](Processor, "failover ~.sink.FailoverSinkProcessor", "Uses the healthy sink with the highest priority."),
		DeclareType[group.LoadBalance](Processor, "load_balance ~.sink.LoadBalancingSinkProcessor", "Distributes the events among the healthy sinks."),
	}
}

// isExternalChannel reports whether another process may produce to or consume from channel.
func isExternalChannel(channel any) bool {
	_, ok := channel.(*kafka.ChannelSettings)
	return ok
}
