package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/testutil/must"
	"weir/internal/testutil/testport"
)

// releasedFixtureDir has the state that the binaries of commit 819fdd9 wrote, and in
// expected/ their output for it. Its script "generate" describes each part.
const releasedFixtureDir = "testdata/released/819fdd9"

// releasedArchiveURL is the destination that the fixture's stage records: archive/ in the
// working directory of the process.
const releasedArchiveURL = "file:///proc/self/cwd/archive"

// releasedFixture is a temporary copy of releasedFixtureDir.
type releasedFixture struct {
	t   *testing.T
	dir string
}

func newReleasedFixture(t *testing.T) *releasedFixture {
	f := &releasedFixture{t: t, dir: t.TempDir()}
	must.Succeed(t, os.CopyFS(f.dir, os.DirFS(releasedFixtureDir)))
	for name := range strings.FieldsSeq(f.readFile("empty-directories.txt")) {
		must.Succeed(t, os.MkdirAll(f.getPath(name), 0o700))
	}
	return f
}

func (f *releasedFixture) getPath(name string) string { return filepath.Join(f.dir, name) }

func (f *releasedFixture) readFile(name string) string { return readFile(f.t, f.getPath(name)) }

// newAgentCommand returns a weir-agent command whose working directory is the fixture's.
func (f *releasedFixture) newAgentCommand(args ...string) *exec.Cmd {
	cmd := newAgentCommand(f.t, args...)
	cmd.Dir = f.dir
	return cmd
}

// assertContent fails unless the report, hits and rejects of dataDir equal expected/NAME.*,
// as the current rules classify them. These differ from the release's in one respect: the
// requests with utm_source=newsletter are of the channel email.
func (f *releasedFixture) assertContent(dataDir, name string) {
	f.t.Helper()
	actual, expected := f.loadReports(dataDir, name)
	actualVisits, releasedVisits := getVisitsByChannel(actual), getVisitsByChannel(expected)
	taggedVisits := expected["campaigns"].([]any)[0].(map[string]any)["visits"].(float64)
	if actualVisits["email"] != taggedVisits || sumValues(actualVisits) != sumValues(releasedVisits) {
		f.t.Errorf("got the channels %v, expected %v with %v visits moved to email", actualVisits, releasedVisits, taggedVisits)
	}
	delete(expected, "channels")
	assertJSONSubset(f.t, "report", actual, expected)
	f.assertRows(dataDir, "hits ORDER BY millis", "expected/"+name+".hits.csv", func(header, row []string) {
		if row[slices.Index(header, "utm_source")] == "newsletter" {
			row[slices.Index(header, "referrer_kind")] = "email"
		}
	})
	f.assertRows(dataDir, "rejects ORDER BY line", "expected/"+name+".rejects.csv", func(_, _ []string) {})
}

// assertUnmigratedContent is assertContent for hits that still have the release's classification.
func (f *releasedFixture) assertUnmigratedContent(dataDir, name string) {
	f.t.Helper()
	actual, expected := f.loadReports(dataDir, name)
	assertJSONSubset(f.t, "report", actual, expected)
	f.assertRows(dataDir, "hits ORDER BY millis", "expected/"+name+".hits.csv", func(_, _ []string) {})
	f.assertRows(dataDir, "rejects ORDER BY line", "expected/"+name+".rejects.csv", func(_, _ []string) {})
}

// loadReports returns the report of dataDir, and expected/NAME.report.json without the
// keys that vary between runs.
func (f *releasedFixture) loadReports(dataDir, name string) (actual, expected map[string]any) {
	f.t.Helper()
	reportJSON := runWeir(f.t, "report", "--data", dataDir, "--format", "json", "--limit", "1000").stdout
	must.Succeed(f.t, json.Unmarshal([]byte(reportJSON), &actual))
	must.Succeed(f.t, json.Unmarshal([]byte(f.readFile("expected/"+name+".report.json")), &expected))
	delete(expected, "today")
	delete(expected, "version") // the commit count depends on batching
	return actual, expected
}

func getVisitsByChannel(report map[string]any) map[string]float64 {
	visits := map[string]float64{}
	for _, channel := range report["channels"].([]any) {
		row := channel.(map[string]any)
		visits[row["referrer_kind"].(string)] = row["visits"].(float64)
	}
	return visits
}

func sumValues(counts map[string]float64) (sum float64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

// assertRows selects the columns in the header of expectedFile from fromClause, and compares
// the result with the file's rows after updateExpected.
func (f *releasedFixture) assertRows(dataDir, fromClause, expectedFile string, updateExpected func(header, row []string)) {
	f.t.Helper()
	expected := must.Get(csv.NewReader(strings.NewReader(f.readFile(expectedFile))).ReadAll())
	for _, row := range expected[1:] {
		updateExpected(expected[0], row)
	}
	query := `SELECT "` + strings.Join(expected[0], `", "`) + `" FROM ` + fromClause
	output := runWeir(f.t, "sql", "--data", dataDir, "--format", "csv", query).stdout
	actual := must.Get(csv.NewReader(strings.NewReader(output)).ReadAll())
	if len(actual) != len(expected) {
		f.t.Fatalf("%s: got %d rows, expected %d", expectedFile, len(actual)-1, len(expected)-1)
	}
	for i := range expected {
		if !slices.Equal(actual[i], expected[i]) {
			f.t.Fatalf("%s, row %d: got %q, expected %q", expectedFile, i, actual[i], expected[i])
		}
	}
}

// assertJSONSubset compares two decoded JSON values. Objects in actual may have additional keys.
func assertJSONSubset(t *testing.T, path string, actual, expected any) {
	t.Helper()
	switch expected := expected.(type) {
	case map[string]any:
		actualObject, _ := actual.(map[string]any)
		for key, expectedValue := range expected {
			actualValue, found := actualObject[key]
			if !found {
				t.Errorf("%s.%s is missing", path, key)
				continue
			}
			assertJSONSubset(t, path+"."+key, actualValue, expectedValue)
		}
	case []any:
		actualArray, isArray := actual.([]any)
		if !isArray || len(actualArray) != len(expected) {
			t.Errorf("%s: got %v, expected %v", path, actual, expected)
			return
		}
		for i := range expected {
			assertJSONSubset(t, fmt.Sprintf("%s[%d]", path, i), actualArray[i], expected[i])
		}
	default:
		if actual != expected {
			t.Errorf("%s: got %v, expected %v", path, actual, expected)
		}
	}
}

func TestReleasedWarehouseKeepsItsContent(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	dataDir := f.getPath("warehouse")
	f.assertUnmigratedContent(dataDir, "warehouse")
	for _, args := range [][]string{{"jobs", "--report-schedule", "off"}, {"rebuild"}} {
		t.Log("after weir", args[0])
		runWeir(t, append(args, "--data", dataDir)...)
		f.assertContent(dataDir, "warehouse")
	}
}

func TestReleasedLedgerDeduplicatesImportedLog(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	dataDir, logPath := f.getPath("warehouse"), f.getPath("logs/warehouse.log")
	runWeir(t, "import", "--data", dataDir, logPath)
	f.assertUnmigratedContent(dataDir, "warehouse")

	// The appended request has the client and user agent of request 12, so an unchanged
	// visitor hash adds no visitor.
	request12 := strings.SplitAfter(f.readFile("logs/warehouse.log"), "\n")[11]
	appendFile(t, logPath, strings.Replace(request12, formatRequestPath(12), formatRequestPath(100), 1))
	runWeir(t, "import", "--data", dataDir, logPath)
	assertStoredRequests(t, dataDir, makeRange(1, 90), makeRange(100, 100))
	expected := parseReport(t, f.readFile("expected/warehouse.report.json")).Totals
	actual := runReport(t, "--data", dataDir).Totals
	if actual.PV != expected.PV+1 || actual.UV != expected.UV {
		t.Errorf("got %d PV and %d UV, expected %d and %d", actual.PV, actual.UV, expected.PV+1, expected.UV)
	}
}

func TestReleasedChannelDeliversPendingBatchesOnce(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	dataDir := f.getPath("channel")
	assertStoredRequests(t, dataDir, makeRange(1, 30))

	// The log is empty, so requests 31 to 50 can come only from the channel.
	weirProcess := startWeir(t, "run", writeFile(t, t.TempDir(), "empty.log", ""), "--data", dataDir, "--report-schedule", "off")
	weirProcess.waitForLines(50)
	weirProcess.waitForOutput("migrated stored hits")
	weirProcess.stop()
	f.assertContent(dataDir, "channel")

	runWeir(t, "import", "--data", dataDir, f.getPath("logs/channel.log"))
	f.assertContent(dataDir, "channel")
}

func TestReleasedArchiveImportsWithoutDuplicates(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	dataDir := t.TempDir()
	for range 2 {
		runWeir(t, "import", "--data", dataDir, "file://"+f.getPath("archive"))
		f.assertContent(dataDir, "archive")
	}

	// stage/ has the ledger that shipped the archive. The sidecars identify its 40 lines as
	// the first 40 of the log.
	runWeir(t, "import", "--data", f.getPath("stage"), "file://"+f.getPath("archive"))
	runWeir(t, "import", "--data", f.getPath("stage"), f.getPath("logs/shipped.log"))
	assertStoredRequests(t, f.getPath("stage"), makeRange(1, 70))
}

func TestReleasedStageUploadsPendingLinesOnce(t *testing.T) {
	t.Parallel()
	for name, logExists := range map[string]bool{"log exists": true, "log is truncated": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newReleasedFixture(t)
			expectedLines := slices.Sorted(strings.SplitSeq(strings.TrimSpace(f.readFile("logs/shipped.log")), "\n"))
			if !logExists {
				must.Succeed(t, os.Truncate(f.getPath("logs/shipped.log"), 0))
			}
			agent := startProcess(t, f.newAgentCommand("run", "logs/shipped.log", "--data", "stage", "--hdfs", releasedArchiveURL))
			agentFiles := &agentFixture{t: t, dir: f.dir}
			agentFiles.waitForEvents(agent, "archive/*/*/*", expectedLines...)
			agent.stop()
			agentFiles.waitForEvents(agent, "archive/*/*/*", expectedLines...) // the stop uploads any line that was staged again

			dataDir := t.TempDir()
			runWeir(t, "import", "--data", dataDir, "file://"+f.getPath("archive"))
			f.assertContent(dataDir, "stage")
		})
	}
}

func TestReleasedKafkaRecordsAreCountedOnce(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	var captured []struct {
		Value   string
		Headers map[string]string
	}
	must.Succeed(t, json.Unmarshal([]byte(f.readFile("kafka-records.json")), &captured))

	// The first half is produced twice, before the second half.
	var records []*kgo.Record
	for _, capturedRecord := range slices.Concat(captured[:len(captured)/2], captured) {
		record := &kgo.Record{Topic: "weir", Value: []byte(capturedRecord.Value)}
		for key, value := range capturedRecord.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		records = append(records, record)
	}
	broker := startFakeKafka(t, testport.ReservePort(t))
	producer := must.Get(kgo.NewClient(kgo.SeedBrokers(broker), kgo.AllowAutoTopicCreation(), kgo.RecordPartitioner(kgo.ManualPartitioner())))
	defer producer.Close()
	must.Succeed(t, producer.ProduceSync(t.Context(), records...).FirstErr())

	dataDir := t.TempDir()
	collector := startWeir(t, "run", "--from-kafka", broker, "--data", dataDir, "--report-schedule", "off")
	collector.waitForLines(len(captured))
	collector.stop()
	f.assertContent(dataDir, "kafka")
}

func TestReleasedFileChannelDeliversEventsWithHeadersOnce(t *testing.T) {
	t.Parallel()
	f := newReleasedFixture(t)
	appendFile(t, f.getPath("flume.conf"), `
		a1.sinks = k1
		a1.sinks.k1.type = hdfs
		a1.sinks.k1.channel = c1
		a1.sinks.k1.hdfs.path = file://`+f.dir+`/out/%{tier}
		a1.sinks.k1.hdfs.fileType = DataStream
		a1.sinks.k1.hdfs.rollCount = 1
	`)
	// TAILDIR identifies a file by its inode, which a checkout does not preserve. The log is
	// therefore replaced by a new one, and requests 1 to 20 can come only from the channel.
	expectedLines := strings.Split(strings.TrimSpace(f.readFile("logs/flume.log")+formatRequestLine(21)), "\n")
	writeFile(t, f.dir, "logs/flume.log", formatRequestLine(21))

	// The name of the source's state directory is a hash of these two paths.
	agent := startProcess(t, f.newAgentCommand("agent", "-f", "/proc/self/cwd/flume.conf", "--data", "/proc/self/cwd/flume/data"))
	agentFiles := &agentFixture{t: t, dir: f.dir}
	agentFiles.waitForEvents(agent, "out/web/*", expectedLines...)
	agent.stop()
	agentFiles.waitForEvents(agent, "out/web/*", expectedLines...)
}
