package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"weir/internal/health"
	"weir/internal/logname"
	"weir/internal/testutil/must"
	"weir/internal/testutil/testport"
)

type statusResponse struct{ health.Status }

func (s *process) fetchStatus() (response statusResponse) {
	s.t.Helper()
	must.Succeed(s.t, json.Unmarshal([]byte(s.fetchBody("/api/v1/status")), &response))
	return response
}

func (s statusResponse) findComponent(kind, name string) health.ComponentStatus {
	for _, component := range s.Components {
		if component.Kind == kind && component.Name == name {
			return component
		}
	}
	return health.ComponentStatus{}
}

// waitForDelivery waits until each of sinks has accepted lineCount lines since the process started.
func (s *process) waitForDelivery(lineCount int64, sinks ...string) {
	s.t.Helper()
	for _, sink := range sinks {
		s.waitUntil(fmt.Sprint(lineCount, " lines in ", sink), func() bool { return s.fetchStatus().findComponent(health.Sink, sink).Lines >= lineCount })
	}
}

// startFakeKafka starts an in-process broker on port that creates topics on demand, and returns its address.
func startFakeKafka(t *testing.T, port int) string {
	cluster, err := kfake.NewCluster(kfake.Ports(port), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(3))
	must.Succeed(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// The outage spans the spool retention period, a rotation and a restart.
func TestKafkaOutageBlocksNoOtherSinkAndDeletesNoSpoolFile(t *testing.T) {
	t.Parallel()
	fixture, port := newLogFixture(t), testport.ReservePort(t)
	broker := fmt.Sprint("127.0.0.1:", port)
	expiredFile := writeFile(t, fixture.getSpoolDir(), logname.FormatSpoolName(fixture.logPath, time.Now().AddDate(0, 0, -9)), formatRequestLines(1, 100))
	fixture.appendLog(formatRequestLines(101, 200))
	args := []string{"--kafka", broker, "--retain-spool", "2d"}

	weirProcess := fixture.startWeir(args...)
	weirProcess.waitForRequests(makeRange(1, 200))
	weirProcess.waitUntil("the status to report the outage", func() bool { return weirProcess.fetchStatus().findComponent(health.Sink, "kafka").ErrorMessage != "" })
	weirProcess.killAndWait()
	runWeir(t, "jobs", "--data", fixture.dataDir, "--retain-spool", "2d")
	if _, err := os.Stat(expiredFile); err != nil {
		t.Fatalf("an unshipped spool file was deleted or compressed: %v", err)
	}

	must.Succeed(t, os.Rename(fixture.logPath, fixture.logPath+".1"))
	fixture.appendLog(formatRequestLines(201, 300))
	weirProcess = fixture.startWeir(args...)
	startFakeKafka(t, port)
	collector := startWeir(t, "run", "--from-kafka", broker)
	collector.waitForRequests(makeRange(1, 300))
	weirProcess.stop()
	runWeir(t, "jobs", "--data", fixture.dataDir, "--retain-spool", "2d")
	if remainingFiles := globFiles(fixture.getSpoolDir() + "/*"); len(remainingFiles) > 0 {
		t.Errorf("shipped and expired spool files were not deleted: %q", remainingFiles)
	}

	fixture.appendLog(formatRequestLines(301, 301))
	weirProcess = fixture.startWeir(args...)
	collector.waitForRequests(makeRange(1, 301))
	if got := collector.fetchStatus().findComponent(health.Sink, "kafka-to-warehouse").Lines; got > 301 {
		t.Errorf("a clean restart sent lines again: the topic has %d", got)
	}
}

func TestCollectorUsesAgentLogFormatAndSite(t *testing.T) {
	t.Parallel()
	broker, dir := startFakeKafka(t, testport.ReservePort(t)), t.TempDir()
	log := writeFile(t, dir, "web.log", "200 /own 1741608000.000 https://www.shop.example/\nnonsense\n")
	conf := writeFile(t, dir, "nginx.conf", `http { log_format odd '$status $request_uri $msec $http_referer';
		server { server_name shop.example www.shop.example; access_log `+log+` odd; } }`)
	startProcess(t, newAgentCommand(t, "run", "--nginx-conf", conf, "--origin", "web7", "--kafka", broker))
	collector := startWeir(t, "run", "--from-kafka", broker, "--data", dir+"/data")
	collector.waitForLines(2)
	if got := collector.fetchReport("").Lines.Rejections; len(got) != 1 || !slices.Equal(got[0].FirstLocations, []string{log + ":2"}) {
		t.Errorf("the rejections are %+v", got)
	}
	got := runWeir(t, "sql", "--data", dir+"/data", "--format", "csv", "SELECT origin, site, path, referrer_kind FROM hits").stdout
	if !strings.Contains(got, "web7,shop.example,/own,internal") {
		t.Errorf("stored: %s", got)
	}
}

func TestLogFormatIsShippedDespiteManyServerNames(t *testing.T) {
	t.Parallel()
	broker, dir := startFakeKafka(t, testport.ReservePort(t)), t.TempDir()
	var servers strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&servers, "server { server_name site%d.example.com; }", i)
	}
	log := writeFile(t, dir, "web.log", "200 / 1741608000.000\n")
	conf := writeFile(t, dir, "nginx.conf", `http { log_format odd '$status $request_uri $msec'; access_log `+log+` odd; `+servers.String()+`}`)
	startProcess(t, newAgentCommand(t, "run", "--nginx-conf", conf, "--kafka", broker)).waitForOutput("--own-host")
	collector := startWeir(t, "run", "--from-kafka", broker)
	collector.waitForLines(1)
	if got := collector.fetchReport("").Lines; got.Counted != 1 {
		t.Errorf("the lines are %+v", got)
	}
	if idle := collector.fetchStatus().findComponent(health.Sink, "warehouse"); idle.Name != "" {
		t.Errorf("a collector has a sink without a source: %+v", idle)
	}
}

func TestWritersWarnAboutMismatchedRules(t *testing.T) {
	t.Parallel()
	anonymizingFixture, defaultFixture, warehouseDir := newLogFixture(t), newLogFixture(t), t.TempDir()
	anonymizingFixture.appendLog("")
	defaultFixture.appendLog("")
	anonymizingWriter, defaultWriter := anonymizingFixture.startWeir("--warehouse", warehouseDir, "--anonymize"), defaultFixture.startWeir("--warehouse", warehouseDir)
	const warning = "has other rules"
	for n := 1; n <= 2; n++ {
		anonymizingFixture.appendLog(formatRequestLine(n))
		anonymizingWriter.waitForDelivery(int64(n), "warehouse")
	}
	if strings.Contains(anonymizingWriter.getOutput(), warning) {
		t.Errorf("got a warning before the second writer wrote: %s", anonymizingWriter.getOutput())
	}
	defaultFixture.appendLog(formatRequestLine(3))
	defaultWriter.waitForOutput(warning + ".*anonymize")
	defaultWriter.waitForDelivery(1, "warehouse")
	anonymizingFixture.appendLog(formatRequestLine(4))
	anonymizingWriter.waitForOutput(warning)
}

func TestArchiveInterpretsZonelessTimeAsLocal(t *testing.T) {
	t.Parallel()
	archive := t.TempDir()
	log := writeFile(t, t.TempDir(), "access.log", "2025-03-30T01:30:00 200 /\n") // just before daylight saving time starts
	cmd := newWeirCommand(t, "run", log, "--log-format", "$time_iso8601 $status $request_uri", "--hdfs", "file://"+archive, "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "TZ=Europe/Berlin")
	weirProcess := startDashboard(t, cmd)
	weirProcess.waitForDelivery(1, "hdfs")
	weirProcess.stop()
	if got := globFiles(archive + "/*/*"); !slices.Equal(got, []string{archive + "/2025-03-30/00"}) {
		t.Errorf("got the archive directories %q", got)
	}
}

func TestArchiveIsPartitionedByRequestTimeAndCountsOnce(t *testing.T) {
	t.Parallel()
	fixture, archive := newLogFixture(t), t.TempDir()
	shiftTime := func(lines string) string { return strings.ReplaceAll(lines, "12:00:00 +0000", "23:30:00 -0200") }
	fixture.appendLog(formatRequestLines(1, 50) + shiftTime(formatRequestLines(51, 60)) + formatRequestLines(61, 100))
	weirProcess := fixture.startWeir("--hdfs", "file://"+archive)
	weirProcess.waitForDelivery(100, "hdfs")
	weirProcess.killAndWait()
	fixture.appendLog(formatRequestLines(101, 110))
	weirProcess = fixture.startWeir("--hdfs", "file://"+archive)
	weirProcess.waitForDelivery(10, "hdfs")
	weirProcess.waitForRequests(makeRange(1, 110))
	weirProcess.stop()

	for hour, lines := range map[string]int64{"2025-03-10/12": 100, "2025-03-11/01": 10} {
		if got := runReport(t, globFiles(archive+"/"+hour+"/access.*.gz")...).Lines.Read; got != lines {
			t.Errorf("%s has %d lines, expected %d", hour, got, lines)
		}
	}
	if tempFiles := globFiles(archive + "/*/*/*.tmp"); len(tempFiles) > 0 {
		t.Errorf("got the temporary files %q, expected none", tempFiles)
	}
	for _, dataDir := range []string{fixture.dataDir, t.TempDir()} {
		for _, source := range []string{"file://" + archive, archive} {
			runWeir(t, "import", "--data", dataDir, source)
			assertStoredRequests(t, dataDir, makeRange(1, 110))
		}
	}
}

func TestOverlappingArchiveWithoutSidecarsRequiresForce(t *testing.T) {
	t.Parallel()
	dataDir, archive := t.TempDir(), t.TempDir()
	nextDay := strings.ReplaceAll(formatRequestLines(21, 30), "10/Mar", "11/Mar")
	writeFile(t, archive, "10/events-.1741608000000", formatRequestLines(1, 10))
	writeFile(t, archive, "10/events-.1741608000002.tmp", formatRequestLines(98, 99))
	for range 2 {
		runWeir(t, "import", "--data", dataDir, "file://"+archive)
		assertStoredRequests(t, dataDir, makeRange(1, 10))
	}
	if sites := runReport(t, "--data", dataDir).Sites; len(sites) != 1 || sites[0].Site != "default" {
		t.Errorf("the sites are %v", sites)
	}

	writeFile(t, archive, "10/events-.1741608000001", formatRequestLines(11, 20))
	writeFile(t, archive, "09/events-.1741694400000", nextDay)
	if result := runCommand(t, newWeirCommand(t, "import", "--data", dataDir, "file://"+archive)); result.exitCode == 0 || !strings.Contains(result.stderr, "2025-03-10") || !strings.Contains(result.stderr, "--force") {
		t.Fatalf("unexpected result: %+v", result)
	}
	assertStoredRequests(t, dataDir, makeRange(1, 10))
	runWeir(t, "import", "--data", dataDir, "file://"+filepath.Join(archive, "09"))
	runWeir(t, "import", "--data", dataDir, "--force", "file://"+archive)
	assertStoredRequests(t, dataDir, makeRange(1, 30))
}

func TestUnparsableArchiveCountsAsRejectedWithOtherInput(t *testing.T) {
	t.Parallel()
	dataDir, archive := t.TempDir(), t.TempDir()
	writeFile(t, archive, "events-.1741608000000", "one\ntwo\nthree\n")
	if result := runCommand(t, newWeirCommand(t, "import", "--data", dataDir, "file://"+archive)); result.exitCode == 0 {
		t.Fatalf("importing only the archive: got %+v, expected an error", result)
	}
	runWeir(t, "import", "--data", dataDir, "file://"+archive, writeFile(t, t.TempDir(), "access.log", formatRequestLines(1, 10)))
	if lines := runReport(t, "--data", dataDir).Lines; lines.Counted != 10 || lines.Rejected != 3 {
		t.Errorf("got %+v", lines)
	}
}

func TestSyslogIsCountedAndShipped(t *testing.T) {
	t.Parallel()
	address, archive := testport.ReserveAddress(t), t.TempDir()
	weirProcess := startWeir(t, "run", "--syslog", address, "--hdfs", "file://"+archive)
	conn, err := net.Dial("udp", address)
	must.Succeed(t, err)
	defer conn.Close()
	for _, n := range []int{1, 2, 2, 3} {
		fmt.Fprint(conn, "<190>Mar 10 12:00:00 web7 nginx: ", strings.TrimSpace(formatRequestLine(n)))
	}
	weirProcess.waitForRequests(makeRange(1, 2), makeRange(2, 3))
	weirProcess.stop()
	if got := runReport(t, archive).Lines.Counted; got != 4 {
		t.Errorf("the archive has %d hits", got)
	}
}

func TestShippingOptionsAreValidated(t *testing.T) {
	t.Parallel()
	log := writeFile(t, t.TempDir(), "access.log", "")
	for expectedError, args := range map[string][]string{
		"no destination is configured": {},
		"give a URL":                   {"--hdfs", "/logs"},
		"s3a":                          {"--hdfs", "s3a://bucket/logs"},
		"--hdfs-codec":                 {"--hdfs", "file://" + t.TempDir(), "--hdfs-codec", "rar"},
		"would read what it":           {"--kafka", "127.0.0.1:1", "--from-kafka", "127.0.0.1:1"},
		"--kafka-config":               {"--kafka", "127.0.0.1:1", "--kafka-config", log + ".missing"},
		"a b":                          {"--kafka", "127.0.0.1:1", "--kafka-topic", "a b"},
		"an address and a port":        {"--hdfs", "file://" + t.TempDir(), "--syslog", "514"},
		"give a second or more":        {"--hdfs", "file://" + t.TempDir(), "--hdfs-roll", "1ms"},
		"--retain-spool soon: g":       {"--hdfs", "file://" + t.TempDir(), "--retain-spool", "soon"},
	} {
		if result := runCommand(t, newAgentCommand(t, append([]string{"run", log}, args...)...)); result.exitCode != 1 || !strings.Contains(result.stderr, expectedError) {
			t.Errorf("%q: %+v, expected %q", args, result, expectedError)
		}
	}
}

func TestEachWarehouseConsumesEntireTopic(t *testing.T) {
	t.Parallel()
	fixture, broker, dir := newLogFixture(t), startFakeKafka(t, testport.ReservePort(t)), t.TempDir()
	fixture.appendLog(formatRequestLines(1, 10))
	startProcess(t, newAgentCommand(t, "run", fixture.logPath, "--kafka", broker))
	runCollector := func(last int, args ...string) {
		collector := startWeir(t, append([]string{"run", "--from-kafka", broker}, args...)...)
		collector.waitForRequests(makeRange(1, last))
		collector.stop()
	}
	runCollector(10, "--data", dir+"/first")
	runWeir(t, "backup", dir+"/restored", "--data", dir+"/first")
	fixture.appendLog(formatRequestLines(11, 20))
	runCollector(20, "--data", dir+"/first")
	runCollector(20, "--data", dir+"/restored")
	runCollector(20, "--data", dir+"/first", "--warehouse", dir+"/shared")
}

func TestMissingLedgerIsDetectedWithSharedWarehouse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := []string{"import", writeFile(t, dir, "access.log", formatRequestLines(1, 10)), "--data", dir + "/data", "--warehouse", dir + "/shared"}
	runWeir(t, args...)
	must.Succeed(t, os.RemoveAll(dir+"/data/ledger"))
	if result := runCommand(t, newWeirCommand(t, args...)); result.exitCode == 0 || !strings.Contains(result.stderr, "ledger is missing") {
		t.Errorf("unexpected result: %+v", result)
	}
}

func TestStagedLinesPersistAcrossRunWithoutHDFS(t *testing.T) {
	t.Parallel()
	fixture, archive := newLogFixture(t), t.TempDir()
	fixture.appendLog(formatRequestLines(1, 10))
	weirProcess := fixture.startWeir("--hdfs", "file://"+archive)
	weirProcess.waitForDelivery(10, "hdfs")
	weirProcess.killAndWait()
	backupDir := filepath.Join(t.TempDir(), "copy")
	runWeir(t, "backup", backupDir, "--data", fixture.dataDir)
	if got := readFile(t, backupDir+"/destinations"); got != "hdfs\n" {
		t.Errorf("got the destinations %q in the backup, expected hdfs", got)
	}

	const warning = "lines wait for HDFS"
	weirProcess = fixture.startWeir()
	weirProcess.waitForOutput(warning)
	weirProcess.stop()
	fixture.startWeir("--hdfs", "file://"+archive).stop()
	if got := runReport(t, archive).Lines.Counted; got != 10 {
		t.Errorf("the archive has %d hits", got)
	}
	if output := fixture.startWeir().getOutput(); strings.Contains(output, warning) {
		t.Errorf("got a warning although the stage is empty: %s", output)
	}
}

func TestClusterOptionsAreValidated(t *testing.T) {
	t.Parallel()
	log := writeFile(t, t.TempDir(), "access.log", formatRequestLines(1, 1))
	for expectedError, args := range map[string][]string{
		"--warehouse: the":    {"--warehouse", "127.0.0.1:1/weir"},
		"no user or password": {"--warehouse", "hdfs://me:hunter2@127.0.0.1:1/weir"},
		"--hdfs: the URL":     {"--hdfs", "hdfs://me:hunter2@127.0.0.1:1/logs"},
		"neither core-site":   {"--hdfs", "hdfs://127.0.0.1:1/logs", "--hadoop-conf", t.TempDir()},
		"--engine is duckdb":  {"--engine", "127.0.0.1:1/;token=hunter2"},
	} {
		result := runCommand(t, newWeirCommand(t, append([]string{"run", log, "--listen", "127.0.0.1:0"}, args...)...))
		if result.exitCode != 1 || !strings.Contains(result.stderr, expectedError) || strings.Contains(result.stderr, "hunter2") {
			t.Errorf("%q: %+v, expected %q", args, result, expectedError)
		}
	}
}
