package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weir/ingest/codec/fileformat"
	"weir/internal/testutil/must"
	"weir/internal/testutil/testport"
)

// agentFixture is a directory for Flume configuration files and their agents' input and output. In
// a configuration, {{dir}} expands to that directory and {{portN}} to a reserved port.
type agentFixture struct {
	t     *testing.T
	dir   string
	ports map[string]string
}

func newAgentFixture(t *testing.T) *agentFixture {
	return &agentFixture{t: t, dir: t.TempDir(), ports: map[string]string{}}
}

func (f *agentFixture) getPath(name string) string { return filepath.Join(f.dir, name) }

func (f *agentFixture) getPort(name string) string {
	if f.ports[name] == "" {
		f.ports[name] = fmt.Sprint(testport.ReservePort(f.t))
	}
	return f.ports[name]
}

var portPlaceholderPattern = regexp.MustCompile(`\{\{port\d\}\}`)

// writeConfig writes settings to the file name, with the agent name a1 prepended to each key.
func (f *agentFixture) writeConfig(name, settings string) string {
	var config strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(settings, "{{dir}}", f.dir)) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(&config, "a1."+portPlaceholderPattern.ReplaceAllStringFunc(line, func(v string) string { return f.getPort(v[2:7]) }))
		}
	}
	return writeFile(f.t, f.dir, name, config.String())
}

func (f *agentFixture) startAgent(file string, args ...string) *process {
	f.t.Helper()
	s := startProcess(f.t, newAgentCommand(f.t, append([]string{"agent", "-n", "a1", "-f", file, "--data", f.getPath("data")}, args...)...))
	s.waitForOutput("msg=started")
	return s
}

// sendLines sends lines to port1, and waits until each is acknowledged.
func (f *agentFixture) sendLines(lines ...string) {
	f.t.Helper()
	conn, err := net.Dial("tcp", "127.0.0.1:"+f.getPort("port1"))
	must.Succeed(f.t, err)
	defer conn.Close()
	fmt.Fprint(conn, strings.Join(lines, "\n")+"\n")
	replies := bufio.NewScanner(conn)
	for range lines {
		replies.Scan()
		if replies.Text() != "OK" {
			f.t.Fatalf("got the reply %q and error %v, expected OK", replies.Text(), replies.Err())
		}
	}
}

// readBodies returns the sorted event bodies in the closed files that match pattern.
func (f *agentFixture) readBodies(pattern string) (bodies []string) {
	for _, path := range globFiles(f.getPath(pattern)) {
		if strings.HasPrefix(filepath.Base(path), ".") || strings.HasSuffix(path, ".tmp") {
			continue
		}
		for body, err := range fileformat.ReadBodies(strings.NewReader(readFile(f.t, path)), path) {
			if err == nil {
				bodies = append(bodies, string(body))
			}
		}
	}
	slices.Sort(bodies)
	return bodies
}

// waitForEvents waits until the files that match pattern have len(expected) events, and compares them with expected.
func (f *agentFixture) waitForEvents(agent *process, pattern string, expected ...string) {
	f.t.Helper()
	agent.waitUntil(fmt.Sprint(len(expected), " events in ", pattern), func() bool { return len(f.readBodies(pattern)) >= len(expected) })
	if got := f.readBodies(pattern); !slices.Equal(got, slices.Sorted(slices.Values(expected))) {
		f.t.Fatalf("%s has %d events, %.300q, expected %d, %.300q\n%s", pattern, len(got), fmt.Sprint(got), len(expected), fmt.Sprint(expected), agent.getOutput())
	}
}

// makeEventBodies returns prefix followed by each number from first to last.
func makeEventBodies(prefix string, first, last int) (lines []string) {
	for _, n := range makeRange(first, last) {
		lines = append(lines, fmt.Sprint(prefix, n))
	}
	return lines
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }

// netcatToFilesConfig configures a netcat source r1, a memory channel c1, and a sink k1 that writes to the directory out.
const netcatToFilesConfig = `
	sources = r1
	channels = c1
	sinks = k1
	sources.r1.type = netcat
	sources.r1.bind = 127.0.0.1
	sources.r1.port = {{port1}}
	sources.r1.channels = c1
	channels.c1.type = memory
	channels.c1.capacity = 100
	sinks.k1.type = file_roll
	sinks.k1.channel = c1
	sinks.k1.sink.directory = {{dir}}/out
`

func TestCheckReportsLineNumberAndWritesNoFiles(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	validConfig := fixture.writeConfig("good.conf", netcatToFilesConfig+"sinks.k1.rollInterval = 5")
	if result := runWeir(t, "check", "-f", validConfig); !strings.Contains(result.stdout, validConfig+":13: warning") || len(globFiles(fixture.dir+"/*")) != 1 {
		t.Errorf("unexpected result: %+v", result)
	}
	invalidConfig := fixture.writeConfig("bad.conf", strings.Replace(netcatToFilesConfig, "r1.port", "r2.port", 1))
	for _, args := range [][]string{{"check", "-f", invalidConfig}, {"agent", "-n", "a1", "-f", invalidConfig}, {"agent", "--dryrun", "-f", invalidConfig}} {
		if result := runCommand(t, newAgentCommand(t, args...)); result.exitCode != 1 || !strings.Contains(result.stdout+result.stderr, invalidConfig+":6:") {
			t.Errorf("%q: %+v", args, result)
		}
	}
	if result := runCommand(t, newAgentCommand(t, "agent", "-n", "a2", "-f", validConfig)); result.exitCode != 1 || !strings.Contains(result.stderr, "the file has a1") {
		t.Errorf("unexpected result: %+v", result)
	}
}

func TestAgentExitsWhenComponentFailsToStart(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	file := fixture.writeConfig("first.conf", netcatToFilesConfig)
	fixture.startAgent(file)
	for configPath, expectedError := range map[string]string{file: "is running already", fixture.writeConfig("second.conf", strings.ReplaceAll(netcatToFilesConfig, "/out", "/other")): "second.conf:4: source r1"} {
		if result := runCommand(t, newAgentCommand(t, "agent", "-f", configPath, "--data", fixture.getPath("data"))); result.exitCode != 1 || !strings.Contains(result.stderr, expectedError) {
			t.Errorf("%+v, expected %q", result, expectedError)
		}
	}
}

func TestAgentAsFlumeNgReadsEnvironmentAndServesCounters(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	must.Succeed(t, os.Symlink(agentPath, fixture.getPath("flume-ng")))
	writeFile(t, fixture.dir, "conf/flume-env.sh", "export WHERE=elsewhere\nJAVA_OPTS='-Xmx1g -Dflume.monitoring.type=http -Dflume.monitoring.port=1'\n")
	file := fixture.writeConfig("agent.conf", strings.ReplaceAll(netcatToFilesConfig, "/out", "/${env:WHERE}"))
	cmd := newAgentCommand(t, "agent", "--conf", fixture.getPath("conf"), "-conf-file", file, "--n", "a1",
		"-Dflume.root.logger=INFO,console", "-Dflume.monitoring.port="+fixture.getPort("port2"), "-Dflume.monitoring.bind=127.0.0.1")
	cmd.Path, cmd.Args[0] = fixture.getPath("flume-ng"), "flume-ng"
	agent := startProcess(t, cmd)
	agent.waitForOutput("msg=started")
	fixture.sendLines(makeEventBodies("line ", 1, 250)...)
	fixture.waitForEvents(agent, "elsewhere/*", makeEventBodies("line ", 1, 250)...)

	agent.URL = "http://127.0.0.1:" + fixture.getPort("port2")
	var counters map[string]map[string]string
	agent.waitUntil("the sink's counter", func() bool {
		must.Succeed(t, json.Unmarshal([]byte(agent.fetchBody("/metrics")), &counters))
		return counters["CHANNEL.c1"]["EventTakeSuccessCount"] == "250"
	})
	source, channel, sink := counters["SOURCE.r1"], counters["CHANNEL.c1"], counters["SINK.k1"]
	got := []string{source["Type"], source["EventAcceptedCount"], channel["ChannelSize"], channel["ChannelCapacity"], channel["EventPutSuccessCount"], sink["EventDrainSuccessCount"], sink["BatchEmptyCount"]}
	if !slices.Equal(got, []string{"SOURCE", "250", "0", "100", "250", "250", "0"}) {
		t.Errorf("%v", counters)
	}
	agent.stop()
}

func TestReloadAppliesValidConfigAndRejectsInvalidConfig(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	agent := fixture.startAgent(fixture.writeConfig("agent.conf", netcatToFilesConfig))
	fixture.writeConfig("agent.conf", strings.Replace(netcatToFilesConfig, "file_roll", "fileroll", 1))
	agent.waitForOutput("has errors.*agent.conf:10")
	fixture.sendLines("after an invalid edit")

	conflictingListener, err := net.Listen("tcp", "127.0.0.1:"+fixture.getPort("port2"))
	must.Succeed(t, err)
	defer conflictingListener.Close()
	fixture.writeConfig("agent.conf", strings.Replace(netcatToFilesConfig, "port1", "port2", 1))
	agent.waitForOutput("(?s)cannot start.*msg=started")
	fixture.sendLines("after a port conflict")

	fixture.writeConfig("agent.conf", netcatToFilesConfig+"sources.r1.type = exec\nsources.r1.shell = /bin/sh -c\nsources.r1.command = no-such-command")
	agent.waitForOutput("(?s)cannot start.*status 127.*msg=started")
	fixture.sendLines("after a missing command")

	fixture.writeConfig("agent.conf", strings.Replace(netcatToFilesConfig, "/out", "/new", 1))
	agent.waitForOutput("(?s)(msg=started.*){5}")
	fixture.sendLines("after a valid edit")
	fixture.waitForEvents(agent, "new/*", "after a valid edit")
	fixture.waitForEvents(agent, "out/*", "after an invalid edit", "after a port conflict", "after a missing command")
}

func TestAgentWarehouseSinkStoresHits(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	file := fixture.writeConfig("agent.conf", strings.Replace(netcatToFilesConfig, "file_roll", "weir", 1)+"sinks.k1.excludePath = "+formatRequestPath(20))
	agent := startProcess(t, newWeirCommand(t, "agent", "-f", file, "--data", fixture.getPath("data")))
	agent.waitForOutput("msg=started")
	fixture.sendLines(strings.Split(strings.TrimSpace(formatRequestLines(1, 20)+formatRequestLine(1)), "\n")...)
	agent.stop()
	assertStoredRequests(t, fixture.getPath("data"), makeRange(1, 19), makeRange(1, 1))
}

// unreachableSinkConfig replaces the sink of netcatToFilesConfig with an Avro sink whose receiver is down.
const unreachableSinkConfig = `
	sinks.k1.type = avro
	sinks.k1.hostname = 127.0.0.1
	sinks.k1.port = {{port9}}
`

func TestStopPersistsEventsBeyondChannelCapacity(t *testing.T) {
	t.Parallel()
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			fixture := newAgentFixture(t)
			settings := strings.Replace(netcatToFilesConfig, "memory", channel, 1) + "channels.c1.byteCapacity = 1\nchannels.c1.capacity = 1\n"
			agent := fixture.startAgent(fixture.writeConfig("agent.conf", settings+unreachableSinkConfig+`
				sources.r1.type = exec
				sources.r1.shell = /bin/sh -c
				sources.r1.command = for n in 1 2 3; do echo line $n; sleep 0.3; done`))
			agent.waitForOutput("the command has ended")
			agent.stop()
			fixture.waitForEvents(fixture.startAgent(fixture.writeConfig("agent.conf", settings)), "out/*", makeEventBodies("line ", 1, 3)...)
		})
	}
}

func TestReloadMigratesOrReportsPendingEvents(t *testing.T) {
	t.Parallel()
	fileChannelConfig := strings.Replace(netcatToFilesConfig, "memory", "file", 1)
	dataDirsConfig := fileChannelConfig + "channels.c1.dataDirs = {{dir}}/queue"
	for name, c := range map[string]struct{ before, after, expectedLog string }{
		"memory to file":   {netcatToFilesConfig, fileChannelConfig, ""},
		"file to memory":   {fileChannelConfig, netcatToFilesConfig, ""},
		"dataDirs added":   {fileChannelConfig, dataDirsConfig, ""},
		"renamed":          {netcatToFilesConfig, strings.ReplaceAll(netcatToFilesConfig, "c1", "c2"), "no longer configured.*channel=c1 events=3"},
		"dataDirs removed": {dataDirsConfig, fileChannelConfig, "no longer configured.*channel=c1 events=3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixture := newAgentFixture(t)
			agent := fixture.startAgent(fixture.writeConfig("agent.conf", c.before+unreachableSinkConfig))
			fixture.sendLines(makeEventBodies("line ", 1, 3)...)
			fixture.writeConfig("agent.conf", c.after)
			if c.expectedLog != "" {
				agent.waitForOutput(c.expectedLog)
				fixture.writeConfig("agent.conf", c.before)
			}
			fixture.waitForEvents(agent, "out/*", makeEventBodies("line ", 1, 3)...)
		})
	}
}

func TestAgentReportsStageOfRenamedSink(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	settings := netcatToFilesConfig + "sinks.k1.type = hdfs\nsinks.k1.hdfs.path = file://{{dir}}/out\nsinks.k1.hdfs.rollInterval = 3600"
	agent := fixture.startAgent(fixture.writeConfig("agent.conf", settings))
	fixture.sendLines("line")
	agent.waitUntil("the stage", func() bool { return len(globFiles(fixture.getPath("data/agents/*/sink-k1/*.staged"))) > 0 })
	agent.killAndWait()
	fixture.startAgent(fixture.writeConfig("agent.conf", strings.ReplaceAll(settings, "k1", "k2"))).waitForOutput("no longer configured.*sink=k1")
}

func TestAgentUsesJavaHomeAndTimeZoneProperties(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	file := fixture.writeConfig("agent.conf", netcatToFilesConfig+"sinks.k1.type = hdfs\nsinks.k1.hdfs.rollCount = 1\nsinks.k1.hdfs.path = file://${sys:user.home}/out/%z")
	agent := fixture.startAgent(file, "-Duser.timezone=GMT+5:45", "-Duser.home="+fixture.dir)
	fixture.sendLines("line")
	fixture.waitForEvents(agent, "out/+0545/*", "line")
}

func TestAvroClientFailsOverToAnotherHost(t *testing.T) {
	t.Parallel()
	fixture := newAgentFixture(t)
	agent := fixture.startAgent(fixture.writeConfig("agent.conf", strings.Replace(netcatToFilesConfig, "netcat", "avro", 1)))
	hosts := fmt.Sprintf("hosts = down up\nhosts.down = 127.0.0.1:%s\nhosts.up = 127.0.0.1:%s\n", fixture.getPort("port9"), fixture.getPort("port1"))
	for clientType, expectedExitCode := range map[string]int{"default": 1, "thrift": 1, "default_failover": 0, "DEFAULT_LOADBALANCE": 0} {
		properties, lines := writeFile(t, fixture.dir, "rpc", hosts+"client.type = "+clientType), writeFile(t, fixture.dir, "lines", clientType+"\n")
		if result := runCommand(t, newAgentCommand(t, "avro-client", "-P", properties, "-F", lines)); result.exitCode != expectedExitCode {
			t.Errorf("%s: %+v", clientType, result)
		}
	}
	fixture.waitForEvents(agent, "out/*", "default_failover", "DEFAULT_LOADBALANCE")
}
