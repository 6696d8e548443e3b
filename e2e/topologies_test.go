package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/testport"
)

// secondBranchConfig adds a channel c2 and a sink k2, which writes to the directory other.
const secondBranchConfig = `
	channels = c1 c2
	sinks = k1 k2
	sources.r1.channels = c1 c2
	channels.c2.type = file
	channels.c2.minimumRequiredSpace = 0
	sinks.k2.type = file_roll
	sinks.k2.channel = c2
	sinks.k2.sink.directory = {{dir}}/other
`

// avroCollectorConfig receives Avro events, and writes them to the directory that their header app names.
const avroCollectorConfig = `
	sources = r1
	channels = c1
	sinks = k1
	sources.r1.type = avro
	sources.r1.bind = 127.0.0.1
	sources.r1.port = {{port2}}
	sources.r1.channels = c1
	channels.c1.type = memory
	sinks.k1.type = hdfs
	sinks.k1.channel = c1
	sinks.k1.hdfs.path = file://{{dir}}/archive/%{app}/%Y
	sinks.k1.hdfs.rollInterval = 1
	sinks.k1.hdfs.rollCount = 0
	sinks.k1.hdfs.rollSize = 0
`

const avroSinkConfig = `
	sinks.k1.type = avro
	sinks.k1.hostname = 127.0.0.1
	sinks.k1.port = {{port2}}
`

func TestSelectorsReplicateAndMultiplex(t *testing.T) {
	t.Parallel()
	errorEvents, infoEvents := makeEventBodies("ERROR ", 1, 150), makeEventBodies("INFO ", 1, 150)
	fixture := newAgentFixture(t)
	agent := fixture.startAgent(fixture.writeConfig("agent.conf", netcatToFilesConfig+secondBranchConfig))
	fixture.sendLines(infoEvents...)
	fixture.waitForEvents(agent, "out/*", infoEvents...)
	fixture.waitForEvents(agent, "other/*", infoEvents...)

	fixture = newAgentFixture(t)
	agent = fixture.startAgent(fixture.writeConfig("agent.conf", netcatToFilesConfig+secondBranchConfig+`
		sources.r1.interceptors = level
		sources.r1.interceptors.level.type = regex_extractor
		sources.r1.interceptors.level.regex = ^(\\w++)(?= )
		sources.r1.interceptors.level.serializers = s
		sources.r1.interceptors.level.serializers.s.name = level
		sources.r1.selector.type = multiplexing
		sources.r1.selector.header = level
		sources.r1.selector.mapping.ERROR = c1 c2
		sources.r1.selector.mapping.INFO = c2`))
	fixture.sendLines(slices.Concat(errorEvents, []string{"DEBUG 1"}, infoEvents)...)
	fixture.waitForEvents(agent, "out/*", errorEvents...)
	fixture.waitForEvents(agent, "other/*", slices.Concat(errorEvents, infoEvents)...)
	agent.waitForOutput("events dropped.*total_count=1")
}

func TestSinkGroupsBalanceLoadAndFailOver(t *testing.T) {
	t.Parallel()
	const group = `
		sinks = k1 k2
		sinks.k2.type = file_roll
		sinks.k2.channel = c1
		sinks.k2.sink.directory = {{dir}}/other
		sinkgroups = g
		sinkgroups.g.sinks = k1 k2
	`
	fixture := newAgentFixture(t)
	agent := fixture.startAgent(fixture.writeConfig("agent.conf", netcatToFilesConfig+group+"sinkgroups.g.processor.type = load_balance"))
	fixture.sendLines(makeEventBodies("line ", 1, 1000)...)
	fixture.waitForEvents(agent, "o*/*", makeEventBodies("line ", 1, 1000)...)
	if len(fixture.readBodies("out/*")) == 0 || len(fixture.readBodies("other/*")) == 0 {
		t.Error("one sink received every event")
	}

	fixture = newAgentFixture(t)
	agent = fixture.startAgent(fixture.writeConfig("agent.conf", netcatToFilesConfig+group+avroSinkConfig+`
		sinkgroups.g.processor.type = failover
		sinkgroups.g.processor.priority.k1 = 2
		sinkgroups.g.processor.priority.k2 = 1
		sinkgroups.g.processor.maxpenalty = 0`))
	fixture.sendLines("while the collector is down")
	fixture.waitForEvents(agent, "other/*", "while the collector is down")
	collector := fixture.startAgent(fixture.writeConfig("collector.conf", avroCollectorConfig))
	fixture.sendLines("once it is up")
	fixture.waitForEvents(collector, "archive/*/*", "once it is up")
}

func TestTwoTiersDeliverExactlyOnceDespiteKills(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	writeTierConfig := func(app, source string) string {
		return fixture.writeConfig(app+".conf", netcatToFilesConfig+avroSinkConfig+source+`
			sources.r1.interceptors = app
			sources.r1.interceptors.app.type = static
			sources.r1.interceptors.app.key = app
			sources.r1.interceptors.app.value = `+app)
	}
	writeFile(t, fixture.dir, "spool/done.log", joinLines(makeEventBodies("spooled ", 1, 300)))
	log := writeFile(t, fixture.dir, "logs/web.log", "")
	collectorFile, tailFile := fixture.writeConfig("collector.conf", avroCollectorConfig), writeTierConfig("web", `
		sources.r1.type = TAILDIR
		sources.r1.positionFile = {{dir}}/position.json
		sources.r1.filegroups = g
		sources.r1.filegroups.g = {{dir}}/logs/.*`)

	// A clean stop with the collector down persists the events of the memory channel.
	execFile := writeTierConfig("counted", "sources.r1.type = exec\nsources.r1.shell = /bin/sh -c\nsources.r1.command = mkdir {{dir}}/once && seq 50 && touch {{dir}}/printed")
	execAgent := fixture.startAgent(execFile)
	execAgent.waitUntil("the command", func() bool { return len(globFiles(fixture.getPath("printed"))) > 0 })
	execAgent.stop()
	fixture.startAgent(execFile)
	fixture.startAgent(writeTierConfig("batch", "sources.r1.type = spooldir\nsources.r1.spoolDir = {{dir}}/spool"))

	collector, tail := fixture.startAgent(collectorFile), fixture.startAgent(tailFile)
	fixture.waitForEvents(collector, "archive/counted/*/*", makeEventBodies("", 1, 50)...)
	for iteration := range 6 {
		appendFile(t, log, joinLines(makeEventBodies("tailed ", 5000*iteration+1, 5000*iteration+5000)))
		if iteration%2 == 0 {
			collector.killAndWait()
			collector = fixture.startAgent(collectorFile)
		} else {
			collector.waitUntil("some progress", func() bool { return len(fixture.readBodies("archive/web/*/*")) > 5000*(iteration-1) })
			tail.killAndWait()
			tail = fixture.startAgent(tailFile)
		}
	}
	fixture.waitForEvents(collector, "archive/web/*/*", makeEventBodies("tailed ", 1, 30_000)...)
	fixture.waitForEvents(collector, "archive/batch/*/*", makeEventBodies("spooled ", 1, 300)...)

	headers := writeFile(t, fixture.dir, "headers", "app = ../../by hand\n")
	runWeir(t, "avro-client", "-H", "127.0.0.1", "-p", fixture.getPort("port2"), "-R", headers, "-F", writeFile(t, fixture.dir, "lines", "one\r\ntwo"))
	collector.stop()
	if got := slices.Concat(fixture.readBodies("archive/*/*/*hand/*/*"), fixture.readBodies("archive/*hand/*/*")); !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("the client's lines are %q, among %q", got, globFiles(fixture.getPath("archive/*")))
	}
	if result := runCommand(t, newAgentCommand(t, "avro-client", "-H", "127.0.0.1", "-p", fixture.getPort("port2"), "-F", headers)); result.exitCode != 1 {
		t.Errorf("with no source: %+v", result)
	}
}

func TestKafkaChannelsFeedAnAgentThatWritesLzop(t *testing.T) {
	t.Parallel()
	fixture, broker := newAgentFixture(t), startFakeKafka(t, testport.ReservePort(t))
	starts, clicks := makeEventBodies(`{"en":"start","n":"`, 1, 200), makeEventBodies(`1741608000000|{"en":"click","n":"`, 1, 200)
	for i := range starts {
		starts[i], clicks[i] = starts[i]+`"}`, clicks[i]+`"}`
	}
	writeFile(t, fixture.dir, "logs/app.log", joinLines(slices.Concat(starts, []string{`{"cut":`}, clicks)))
	producerConfig := `
		sources = r1
		channels = start event
		sources.r1.type = TAILDIR
		sources.r1.positionFile = {{dir}}/position.json
		sources.r1.filegroups = g
		sources.r1.filegroups.g = {{dir}}/logs/app.+
		sources.r1.channels = start event
		sources.r1.interceptors = valid kind
		sources.r1.interceptors.valid.type = org.example.LogETLInterceptor$Builder
		sources.r1.interceptors.kind.type = org.example.LogTypeInterceptor$Builder
		sources.r1.selector.type = multiplexing
		sources.r1.selector.header = topic`
	consumerConfig := "sources = start event\nchannels = start event\nsinks = start event"
	for _, kind := range []string{"start", "event"} {
		expandTemplate := strings.NewReplacer("KIND", kind, "BROKER", broker).Replace
		producerConfig += expandTemplate(`
			sources.r1.selector.mapping.topic_KIND = KIND
			channels.KIND.type = org.apache.flume.channel.kafka.KafkaChannel
			channels.KIND.kafka.bootstrap.servers = BROKER
			channels.KIND.kafka.topic = KIND
			channels.KIND.parseAsFlumeEvent = false`)
		consumerConfig += expandTemplate(`
			sources.KIND.type = org.apache.flume.source.kafka.KafkaSource
			sources.KIND.kafka.bootstrap.servers = BROKER
			sources.KIND.kafka.topics = KIND
			sources.KIND.kafka.consumer.auto.offset.reset = earliest
			sources.KIND.channels = KIND
			channels.KIND.type = file
			channels.KIND.dataDirs = {{dir}}/channels/KIND
			channels.KIND.minimumRequiredSpace = 0
			sinks.KIND.type = hdfs
			sinks.KIND.channel = KIND
			sinks.KIND.hdfs.path = {{dir}}/archive/%{topic}/%Y-%m-%d
			sinks.KIND.hdfs.fileType = CompressedStream
			sinks.KIND.hdfs.codeC = lzop
			sinks.KIND.hdfs.rollInterval = 1`)
	}
	producerAgent := fixture.startAgent(fixture.writeConfig("producer.conf", producerConfig), "-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", "-Dflume.monitoring.port="+fixture.getPort("port1"))
	producerAgent.URL = fmt.Sprint("http://127.0.0.1:", fixture.getPort("port1"))
	producerAgent.waitUntil("the lines to be in Kafka", func() bool { return strings.Contains(producerAgent.fetchBody("/"), `"EventAcceptedCount":"401"`) })
	consumerAgent := fixture.startAgent(fixture.writeConfig("consumer.conf", consumerConfig))
	fixture.waitForEvents(consumerAgent, "archive/start/*/*.lzo", starts...)
	fixture.waitForEvents(consumerAgent, "archive/event/*/*.lzo", clicks...)
}
