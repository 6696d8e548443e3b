//go:build cluster

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// comparisonConfig reads files with TAILDIR and spooldir, transforms and routes their lines, and writes
// them with two sinks. It also sends events by Avro, and receives the other agent's.
const comparisonConfig = `
	sources = tail spool peer
	channels = failed rest sent received
	sinks = failed rest sent received
	sources.tail.type = TAILDIR
	sources.tail.positionFile = {{dir}}/AGENT/position.json
	sources.tail.filegroups = g
	sources.tail.filegroups.g = {{dir}}/logs/.*log
	sources.tail.headers.g.team = web
	sources.tail.byteOffsetHeader = true
	sources.tail.fileHeader = true
	sources.tail.channels = failed rest
	sources.tail.interceptors = quiet mask fields gone
	sources.tail.interceptors.quiet.type = regex_filter
	sources.tail.interceptors.quiet.regex = (?i)\\bdebug\\b
	sources.tail.interceptors.quiet.excludeEvents = true
	sources.tail.interceptors.mask.type = search_replace
	sources.tail.interceptors.mask.searchPattern = (?<=card=)\\d+(?<end>\\d{2})
	sources.tail.interceptors.mask.replaceString = \\$x${end}
	sources.tail.interceptors.fields.type = regex_extractor
	sources.tail.interceptors.fields.regex = ^(\\S+) (\\p{Upper}+)
	sources.tail.interceptors.fields.serializers = at level
	sources.tail.interceptors.fields.serializers.at.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
	sources.tail.interceptors.fields.serializers.at.pattern = yyyy-MM-dd'T'HH:mm:ssZ
	sources.tail.interceptors.fields.serializers.at.name = timestamp
	sources.tail.interceptors.fields.serializers.level.name = level
	sources.tail.interceptors.gone.type = remove_header
	sources.tail.interceptors.gone.matching = te.m
	sources.tail.selector.type = multiplexing
	sources.tail.selector.header = level
	sources.tail.selector.mapping.ERROR = failed
	sources.tail.selector.default = rest
	sources.spool.type = spooldir
	sources.spool.spoolDir = {{dir}}/AGENT/spool
	sources.spool.basenameHeader = true
	sources.spool.channels = sent
	sources.peer.type = avro
	sources.peer.bind = 127.0.0.1
	sources.peer.port = LISTEN_PORT
	sources.peer.channels = received
	channels.failed.type = memory
	channels.failed.keep-alive = 0
	channels.rest.type = memory
	channels.rest.keep-alive = 0
	channels.sent.type = memory
	channels.sent.capacity = 1000
	channels.sent.keep-alive = 0
	channels.received.type = memory
	channels.received.capacity = 1000
	channels.received.keep-alive = 0
	sinks.failed.type = hdfs
	sinks.failed.channel = failed
	sinks.failed.hdfs.path = file://{{dir}}/AGENT/failed/%y-%m-%d/%H%M-%{level}
	sinks.failed.hdfs.timeZone = GMT+8
	sinks.failed.hdfs.round = true
	sinks.failed.hdfs.roundValue = 10
	sinks.failed.hdfs.roundUnit = minute
	sinks.failed.hdfs.filePrefix = event-
	sinks.failed.hdfs.fileType = CompressedStream
	sinks.failed.hdfs.codeC = gzip
	sinks.failed.hdfs.rollCount = 2
	sinks.failed.hdfs.rollInterval = 1
	sinks.rest.type = file_roll
	sinks.rest.channel = rest
	sinks.rest.sink.directory = {{dir}}/AGENT/rest
	sinks.rest.sink.serializer = HEADER_AND_TEXT
	sinks.sent.type = avro
	sinks.sent.channel = sent
	sinks.sent.hostname = 127.0.0.1
	sinks.sent.port = PEER_PORT
	sinks.received.type = file_roll
	sinks.received.channel = received
	sinks.received.sink.directory = {{dir}}/AGENT/received
	sinks.received.sink.serializer = HEADER_AND_TEXT
`

const appLog = `2025-03-10T15:59:59+0000 ERROR card=41111111 was refused
2025-03-10T16:00:00+0000 INFO 日志 card=12
2025-03-10T16:00:01+0000 INFO a Debug line
2025-03-10T16:09:00+0000 ERROR one

a line with no time
2025-03-10T18:09:01+0200 ERROR two
2025-03-10T16:09:02+0000 ERROR three
`

func TestAgentOutputMatchesFlume(t *testing.T) {
	fixture := newAgentFixture(t)
	writeFile(t, fixture.dir, "logs/app.log", appLog)
	prepareAgent := func(agentName, listenPort, peerPort string) string {
		writeFile(t, fixture.dir, agentName+"/spool/orders.txt", joinLines(makeEventBodies("order ", 1, 250)))
		for _, dir := range []string{"rest", "received"} {
			must.Succeed(t, os.Mkdir(fixture.getPath(agentName+"/"+dir), 0o755))
		}
		return fixture.writeConfig(agentName+".conf", strings.NewReplacer("AGENT", agentName, "LISTEN_PORT", listenPort, "PEER_PORT", peerPort).Replace(comparisonConfig))
	}
	agent := fixture.startAgent(prepareAgent("weir", "{{port1}}", "{{port2}}"))
	flume := clustertest.StartFlume(t, prepareAgent("flume", "{{port2}}", "{{port1}}"), "a1")

	outputs := map[string]map[string][]string{}
	for _, agentName := range []string{"weir", "flume"} {
		agent.waitUntil("the output of "+agentName, func() bool {
			return len(fixture.readBodies(agentName+"/failed/*/*/*")) >= 4 && len(fixture.readBodies(agentName+"/rest/*")) >= 3 && len(fixture.readBodies(agentName+"/received/*")) >= 250
		})
	}
	flume.Stop()
	agent.stop()
	for _, agentName := range []string{"weir", "flume"} {
		outputs[agentName] = map[string][]string{}
		for _, path := range slices.Concat(globFiles(fixture.getPath(agentName+"/failed/*/*/[^.]*")), globFiles(fixture.getPath(agentName+"/re*/*")), globFiles(fixture.getPath(agentName+"/spool/[^.]*"))) {
			relativePath, _ := filepath.Rel(fixture.getPath(agentName), path)
			name := regexp.MustCompile(`\d{13}(-\d+)?`).ReplaceAllString(relativePath, "N")
			if bodies := fixture.readBodies(agentName + "/" + relativePath); len(bodies) > 0 {
				outputs[agentName][name] = append(outputs[agentName][name], strings.Join(bodies, "\n"))
			}
		}
	}
	if diff := cmp.Diff(outputs["flume"], outputs["weir"]); diff != "" || len(outputs["weir"]) != 5 {
		t.Errorf("%d output file patterns (-Flume +weir):\n%s", len(outputs["weir"]), diff)
	}
}
