//go:build cluster

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
	"weir/internal/traffic"
)

// pipeSeparatedFormat cannot be detected, so the collectors must receive it from the agent.
const pipeSeparatedFormat = `$time_iso8601|$status|$host|$remote_addr|$http_x_forwarded_for|$request_time|$body_bytes_sent|"$request"|"$http_referer"|"$http_user_agent"`

// replayTraffic sends generated requests to nginx until stop is called, which returns the request count.
func replayTraffic(t *testing.T, nginx *nginxtest.Server) (stop func() int) {
	var stopped atomic.Bool
	sent := make(chan int)
	go func() {
		requestCount := 0
		config := traffic.Config{Seed: 6, Start: time.Now(), Span: time.Hour, Hits: 200_000, Sites: []string{"a.example.com", "b.example.com"}}
		for hit := range traffic.New(config).All() {
			request, err := http.NewRequest(hit.Method, nginx.URL+hit.Target, nil)
			if stopped.Load() {
				break
			} else if err != nil || !strings.HasPrefix(hit.Target, "/") {
				continue
			}
			request.Host, request.Header = hit.Host, http.Header{"User-Agent": {hit.Agent}, "Referer": {hit.Referrer}, "X-Forwarded-For": {hit.Client}}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Error(err)
				break
			}
			response.Body.Close()
			requestCount++
			time.Sleep(2 * time.Millisecond)
		}
		sent <- requestCount
	}()
	return func() int {
		stopped.Store(true)
		return <-sent
	}
}

// decodeComparableReport decodes reportJSON without the keys that vary between runs: the commit count, and
// the previous range, which ends at the current minute of yesterday.
func decodeComparableReport(t *testing.T, reportJSON string) (tables map[string]any) {
	t.Helper()
	must.Succeed(t, json.Unmarshal([]byte(reportJSON), &tables))
	delete(tables, "version")
	delete(tables, "previous_range")
	return tables
}

func TestClusterMatchesSingleReportAfterKills(t *testing.T) {
	kafka, hdfs, spark := clustertest.StartKafka(t), clustertest.StartHDFS(t), "spark://"+clustertest.StartSpark(t)
	nginx := nginxtest.Start(t, `log_format piped '`+pipeSeparatedFormat+`'; access_log {{dir}}/logs/access.log piped;
		server { listen {{listen}}; location / { return 200 ok; } location ~ \.php$ { return 404; } location ~ 7 { return 502; } }`)
	topic, spool, dir := kafka.CreateTopic(4), t.TempDir(), t.TempDir()
	clusterArgs := []string{"--hadoop-conf", hdfs.ConfDir, "--warehouse", hdfs.URL + hdfs.GenerateDirectoryPath()}
	clientConfig := writeFile(t, dir, "client.properties", "session.timeout.ms=4000\nheartbeat.interval.ms=500\n")

	startAgent := func() *process {
		return startProcess(t, newAgentCommand(t, "run", "--nginx-conf", nginx.Conf, "--rotate", "@every 1s", "--spool", spool,
			"--data", filepath.Join(dir, "agent"), "--kafka", kafka.Broker, "--kafka-topic", topic))
	}
	startCollector := func(name string) *process {
		return startWeir(t, slices.Concat([]string{"run", "--data", filepath.Join(dir, name), "--from-kafka", kafka.Broker,
			"--kafka-topic", topic, "--kafka-group", topic, "--kafka-config", clientConfig}, clusterArgs)...)
	}
	agent, firstCollector, secondCollector := startAgent(), startCollector("first"), startCollector("second")
	stopLoad := replayTraffic(t, nginx)
	waitForProgress := func(s *process) {
		t.Helper()
		before := s.fetchStatus().Counted
		s.waitUntil("more lines in the warehouse", func() bool { return s.fetchStatus().Counted > before+300 })
	}
	for _, s := range []*process{firstCollector, secondCollector} {
		s.waitUntil("each collector to receive lines", func() bool { return s.fetchStatus().findComponent("sink", "kafka-to-warehouse").Lines > 0 })
	}

	agent.killAndWait()
	agent = startAgent()
	waitForProgress(firstCollector)

	secondCollector.killAndWait()
	waitForProgress(firstCollector)
	secondCollector = startCollector("second")

	kafka.Kill()
	time.Sleep(time.Second)
	agent.killAndWait() // with lines that it could not send
	agent = startAgent()
	kafka.Restart()
	waitForProgress(firstCollector)

	hdfs.KillDatanode(0)
	waitForProgress(secondCollector)
	hdfs.RestartDatanode(0)

	// The first collector resumes with in-flight lines that the second has stored meanwhile.
	must.Succeed(t, firstCollector.cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(6 * time.Second)
	waitForProgress(secondCollector)
	must.Succeed(t, firstCollector.cmd.Process.Signal(syscall.SIGCONT))
	waitForProgress(firstCollector)

	sentCount := stopLoad()
	firstCollector.waitUntil(fmt.Sprint(sentCount, " lines"), func() bool { return firstCollector.fetchStatus().Counted >= int64(sentCount) })
	firstCollector.waitUntil("the last rotation", func() bool {
		logs := globFiles(nginx.Dir + "/logs/*")
		return len(logs) == 1 && readFile(t, logs[0]) == ""
	})
	agent.stop()
	secondCollector.stop()

	expected := decodeComparableReport(t, runWeir(t, "report", "--format", "json", "--log-format", pipeSeparatedFormat, spool).stdout)
	if hits := expected["totals"].(map[string]any)["hits"]; hits != float64(sentCount) {
		t.Fatalf("nginx was sent %d requests and logged %v", sentCount, hits)
	}
	if diff := cmp.Diff(expected, decodeComparableReport(t, firstCollector.fetchBody("/api/v1/report"))); diff != "" {
		t.Errorf("a collector's dashboard differs (-files +cluster):\n%s", diff)
	}
	firstCollector.stop()
	onSpark := runWeir(t, slices.Concat([]string{"report", "--format", "json", "--engine", spark}, clusterArgs)...)
	if diff := cmp.Diff(expected, decodeComparableReport(t, onSpark.stdout)); diff != "" {
		t.Errorf("Spark's report differs (-files +cluster):\n%s", diff)
	}
	t.Logf("%d requests in %d files", sentCount, len(globFiles(spool+"/*")))
}

func TestRunShipsToSecuredKafkaAndHDFS(t *testing.T) {
	kafka, hdfs, fixture := clustertest.StartKafka(t), clustertest.StartSecureHDFS(t), newLogFixture(t)
	topic, archive := kafka.CreateTopic(1), hdfs.URL+hdfs.GenerateDirectoryPath()
	clientConfig := writeFile(t, t.TempDir(), "client.properties", fmt.Sprintf(`security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="%s" password="%s";
ssl.truststore.type=PEM
ssl.truststore.location=%s
`, kafka.User, kafka.Password, kafka.CAFile))
	appendKerberosArgs := func(args ...string) []string {
		return append(args, "--hadoop-conf", hdfs.ConfDir, "--kerberos-principal", hdfs.Principal, "--kerberos-keytab", hdfs.Keytab)
	}
	fixture.appendLog(formatRequestLines(1, 500))
	cmd := fixture.newRunCommand(appendKerberosArgs("--kafka", kafka.SecureBroker, "--kafka-topic", topic, "--kafka-config", clientConfig, "--hdfs", archive)...)
	cmd.Env = append(cmd.Env, "KRB5_CONFIG="+hdfs.Krb5Conf)
	weirProcess := startDashboard(t, cmd)
	weirProcess.waitForDelivery(500, "warehouse", "kafka", "hdfs")
	weirProcess.stop()
	if strings.Contains(weirProcess.getOutput(), kafka.Password) {
		t.Error("the password is in the log")
	}

	if got := kafka.ConsumeRecords(topic, 500); got != formatRequestLines(1, 500) {
		t.Errorf("Kafka's console consumer printed %.300q", got)
	}
	if got := hdfs.RunDFS("-text", archive+"/2025-03-10/12/*"); got != formatRequestLines(1, 500) {
		t.Errorf("Hadoop's fs -text printed %.300q", got)
	}
	for _, dataDir := range []string{fixture.dataDir, t.TempDir()} {
		cmd = newWeirCommand(t, appendKerberosArgs("import", "--data", dataDir, archive)...)
		cmd.Env = append(cmd.Env, "KRB5_CONFIG="+hdfs.Krb5Conf)
		if result := runCommand(t, cmd); result.exitCode != 0 {
			t.Fatal(result.stderr)
		}
		assertStoredRequests(t, dataDir, makeRange(1, 500))
	}
}

func TestHungNamenodeBlocksNeitherStatusNorShutdown(t *testing.T) {
	hdfs, fixture := clustertest.StartHDFS(t), newLogFixture(t)
	proxy, dir := clustertest.StartNamenodeProxy(t, hdfs.Namenode), hdfs.GenerateDirectoryPath()
	fixture.appendLog(formatRequestLines(1, 10))
	weirProcess := fixture.startWeir("--warehouse", proxy.URL+dir)
	weirProcess.waitForRequests(makeRange(1, 10))
	proxy.DiscardRequests()
	fixture.appendLog(formatRequestLines(11, 20))
	if status := weirProcess.fetchStatus(); status.Counted != 10 || !strings.Contains(status.findComponent("jobs", "warehouse").ErrorMessage, "has not answered") {
		t.Errorf("the status is %+v", status)
	}
	weirProcess.stop()
	fixture.startWeir("--warehouse", hdfs.URL+dir).waitForRequests(makeRange(1, 20))
}
