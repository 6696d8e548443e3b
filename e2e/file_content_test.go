package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

func TestLogCompressedBeforeOrAfterReadingCountsOnce(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLines(1, 50))
	fixture.collectRequests(makeRange(1, 50))
	fixture.appendLog(formatRequestLines(51, 100))
	archive := compressText(t, ".gz", readFile(t, fixture.logPath))
	fixture.rotateLog(fixture.logPath + ".1")
	appendFile(t, fixture.logPath+".1.gz", archive)
	must.Succeed(t, os.Remove(fixture.logPath+".1"))
	fixture.collectRequests(makeRange(1, 100))
	runWeir(t, "import", "--data", fixture.dataDir, writeFile(t, t.TempDir(), "another name", archive))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 100))
}

// waitForFileSize waits until the first file that matches pattern has minBytes. It polls every
// millisecond, so that the caller can kill weir before it finishes.
func waitForFileSize(t *testing.T, pattern string, minBytes int64) {
	t.Helper()
	for deadline := time.Now().Add(must.Timeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if paths := globFiles(pattern); len(paths) > 0 && getFileSize(paths[0]) >= minBytes {
			return
		}
	}
	t.Fatalf("%s did not reach %d bytes", pattern, minBytes)
}

func TestGzipFileResumesAfterKill(t *testing.T) {
	const lineCount = 90_000 // four batches
	archive := compressText(t, ".gz", formatRequestLines(1, lineCount))
	runConcurrently(t, map[string]func(fixture *logFixture){
		"run": func(fixture *logFixture) {
			weirProcess := fixture.startWeir()
			waitForFileSize(fixture.t, fixture.dataDir+"/channel/*.batches", 5<<20)
			weirProcess.killAndWait()
		},
		"import": func(fixture *logFixture) {
			cmd := newWeirCommand(fixture.t, "import", "--data", fixture.dataDir, fixture.logPath+".1.gz")
			must.Succeed(fixture.t, cmd.Start())
			waitForFileSize(fixture.t, fixture.dataDir+"/ledger/journal", 1000)
			_ = cmd.Process.Kill()
			_ = cmd.Wait() // it was killed
			runWeir(fixture.t, "import", "--data", fixture.dataDir, fixture.logPath+".1.gz")
			assertStoredRequests(fixture.t, fixture.dataDir, makeRange(1, lineCount))
		},
	}, func(t *testing.T, interrupt func(*logFixture)) {
		fixture := newLogFixture(t)
		appendFile(t, fixture.logPath+".1.gz", archive)
		interrupt(fixture)
		fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, lineCount))
	})
}

func TestTruncatedGzipFileIsNotMarkedComplete(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	firstMember, secondMember := compressText(t, ".gz", formatRequestLines(1, 10)), compressText(t, ".gz", formatRequestLines(11, 20))
	appendFile(t, fixture.logPath+".1.gz", firstMember[:len(firstMember)-3])
	weirProcess := fixture.startWeir()
	weirProcess.waitForOutput("cut off")
	weirProcess.waitForRequests(makeRange(1, 10))
	weirProcess.stop()
	appendFile(t, fixture.logPath+".1.gz", firstMember[len(firstMember)-3:]+secondMember)
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 20))
}

func TestRunTailsGrowingGzipLog(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	write := fixture.openWriter()
	secondMember := compressText(t, ".gz", formatRequestLines(11, 20))
	write(compressText(t, ".gz", formatRequestLines(1, 10)) + secondMember[:15])
	weirProcess := fixture.startWeir()
	weirProcess.waitForRequests(makeRange(1, 10))
	write(secondMember[15:] + compressText(t, ".gz", formatRequestLines(21, 30)))
	fixture.assertFinalRequests(weirProcess, makeRange(1, 30))
}

func TestLateLinesUpdateRolledUpDay(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	nextDay := strings.NewReplacer("10/Mar/2025:12:00:00", "11/Mar/2025:00:00:01")
	fixture.appendLog(formatRequestLines(1, 2) + nextDay.Replace(formatRequestLines(3, 5)))
	fixture.collectRequests(makeRange(1, 5))
	runWeir(t, "jobs", "--data", fixture.dataDir) // builds the rollups of both days
	fixture.appendLog(formatRequestLines(6, 9))
	weirProcess := fixture.startWeir()
	weirProcess.waitForRequests(makeRange(1, 9))
	if days := fmt.Sprint(weirProcess.fetchReport("tables=days").Days); days != "[{2025-03-10 6 6 1} {2025-03-11 3 3 1}]" {
		t.Fatal(days)
	}
}

func TestUnterminatedLineWaitsForNewlineOrRotation(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	line := formatRequestLine(123)
	splitIndex := strings.Index(line, "/n/12") + len("/n/12")
	fixture.appendLog(formatRequestLines(1, 2) + line[:splitIndex])
	fixture.collectRequests(makeRange(1, 2))
	fixture.appendLog(line[splitIndex:] + strings.TrimSuffix(formatRequestLine(3), "\n"))
	weirProcess := fixture.startWeir()
	weirProcess.waitForRequests(makeRange(1, 2), makeRange(123, 123))
	fixture.rotateLog(fixture.logPath + ".1") // rotation makes the unterminated last line final
	fixture.assertFinalRequests(weirProcess, makeRange(1, 3), makeRange(123, 123))
}

func TestRunParsesLongLineAndRejectsOversizedLine(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	escapedBytes := strings.Repeat(`\xE4`, 8000)
	longLine := strings.NewReplacer(" HTTP", "?"+escapedBytes+" HTTP", `"-"`, `"http://example.com/`+escapedBytes+`"`, "Firefox", escapedBytes+" Firefox").Replace(formatRequestLine(2))
	oversizedLine := strings.Replace(formatRequestLine(0), "Firefox", strings.Repeat("x", 10<<20), 1)
	fixture.appendLog(formatRequestLine(1) + longLine + formatRequestLine(3) + oversizedLine[:6<<20])
	fixture.collectRequests(makeRange(1, 3))
	fixture.appendLog(oversizedLine[6<<20:] + formatRequestLine(4))
	fixture.collectRequests(makeRange(1, 4))
	fixture.assertFinalRequestsAndRejects(fixture.startWeir(), 1, makeRange(1, 4))
}

func TestRunReadsInvalidUTF8AndSparseFile(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLine(1) + `{"time_iso8601":"2025-03-10T12:00:00+00:00","remote_addr":"203.0.113.9","request":"GET /n/2 HTTP/1.1",` +
		`"status":200,"http_user_agent":"odd ` + "\xff" + ` byte"}` + "\n")
	for n, holeBytes := range []int64{4096, 20 << 20} {
		must.Succeed(t, os.Truncate(fixture.logPath, getFileSize(fixture.logPath)+holeBytes))
		fixture.appendLog(formatRequestLine(3 + n))
	}
	fixture.appendLog(formatRequestLine(5))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 5))
	if result := runWeir(t, "sql", "--data", fixture.dataDir, "SELECT agent FROM hits WHERE path = '/n/2'").stdout; !strings.Contains(result, `odd \xFF byte`) {
		t.Error(result)
	}
}

func TestRunReadsLogWithPunctuationInPath(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.logPath = writeFile(t, filepath.Dir(fixture.logPath), "my logs (old)/a+b [1].log", formatRequestLines(1, 2))
	appendFile(t, fixture.logPath+".1", formatRequestLines(3, 4))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 4))
}
