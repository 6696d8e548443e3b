package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// Rewriting a file in place simulates inode reuse on any file system.
func TestReusedInodeIsReadAsNewFile(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLines(10, 19))
	rotatedLog := writeFile(t, filepath.Dir(fixture.logPath), "access.log.1", formatRequestLines(50, 59))
	must.Succeed(t, os.Chtimes(rotatedLog, time.Time{}, time.Unix(1e9, 0)))
	fixture.collectRequests(makeRange(10, 19), makeRange(50, 59))
	must.Succeed(t, os.WriteFile(fixture.logPath, []byte(formatRequestLines(20, 49)), 0o644))
	must.Succeed(t, os.WriteFile(rotatedLog, []byte(formatRequestLines(60, 69)), 0o644))
	must.Succeed(t, os.Chtimes(rotatedLog, time.Time{}, time.Unix(1e9, 0)))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(10, 69))
}

func TestFilesWithSameFirstLineCountSeparately(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	secondLog := writeFile(t, t.TempDir(), "other.log", formatRequestLine(0))
	fixture.appendLog(formatRequestLine(0))
	weirProcess := fixture.startWeir(secondLog)
	weirProcess.waitForLines(1) // the two files are still identical
	fixture.appendLog(formatRequestLines(1, 3) + strings.Repeat(formatRequestLine(4), 5))
	appendFile(t, secondLog, formatRequestLines(5, 6))
	weirProcess.waitForRequests([]int{0, 4, 4, 4, 4}, makeRange(0, 6))
	weirProcess.stop()
	fixture.rotateLog(fixture.logPath + ".1")
	fixture.appendLog(formatRequestLine(0) + formatRequestLine(7))
	fixture.assertFinalRequests(fixture.startWeir(secondLog), []int{0, 0, 4, 4, 4, 4}, makeRange(0, 7))
}

func TestEmptyAndSingleLineRotationsCountOnce(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	weirProcess := fixture.startWeir()
	fixture.appendLog(formatRequestLine(1))
	fixture.rotateLog(fixture.logPath + ".2")
	fixture.rotateLog(fixture.logPath + ".1")
	fixture.assertFinalRequests(weirProcess, makeRange(1, 1))
	if output := weirProcess.getOutput(); strings.Contains(output, "access.log.") {
		t.Errorf("got a log message about a rotated file, expected none:\n%s", output)
	}
}

func TestChangedInodesCauseNoDuplicates(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	dir := filepath.Dir(fixture.logPath)
	writeFile(t, dir, "access.log.2.gz", compressText(t, ".gz", formatRequestLines(1, 10)))
	writeFile(t, dir, "access.log.1", formatRequestLines(11, 20))
	fixture.appendLog(formatRequestLines(21, 30))
	fixture.collectRequests(makeRange(1, 30))
	for _, dir := range []string{dir, fixture.dataDir} {
		must.Succeed(t, os.Rename(dir, dir+".old"))
		must.Succeed(t, exec.Command("cp", "-a", dir+".old", dir).Run())
	}
	fixture.appendLog(formatRequestLine(31))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 31))
}

func TestFileRenamedIntoSpoolCountsOnce(t *testing.T) {
	runConcurrently(t, map[string]bool{"while running": false, "while down": true}, func(t *testing.T, stopFirst bool) {
		fixture := newLogFixture(t)
		fixture.appendLog(formatRequestLines(1, 50))
		weirProcess := fixture.startWeir()
		weirProcess.waitForRequests(makeRange(1, 50))
		if stopFirst {
			weirProcess.stop()
		}
		fixture.appendLog(formatRequestLines(51, 100))
		fixture.rotateLog(filepath.Join(fixture.getSpoolDir(), "any name"))
		if stopFirst {
			weirProcess = fixture.startWeir()
		}
		fixture.assertFinalRequests(weirProcess, makeRange(1, 100))
	})
}

func TestRotationsDuringDowntimeLoseNoLines(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLines(1, 10))
	fixture.collectRequests(makeRange(1, 10))
	for i, suffix := range []string{".3", "-20250310", ".1"} {
		fixture.appendLog(formatRequestLines(11+10*i, 20+10*i))
		fixture.rotateLog(fixture.logPath + suffix)
	}
	fixture.appendLog(formatRequestLines(41, 50))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 50))
}

func TestTruncationBetweenPollsLosesNoLines(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	write := fixture.openWriter()
	write(formatRequestLines(1, 10))
	weirProcess := fixture.startWeir()
	weirProcess.waitForRequests(makeRange(1, 10))
	must.Succeed(t, weirProcess.cmd.Process.Signal(syscall.SIGSTOP))
	write(formatRequestLines(11, 20))
	appendFile(t, fixture.logPath+".1", readFile(t, fixture.logPath))
	must.Succeed(t, os.Truncate(fixture.logPath, 0))
	write(formatRequestLines(21, 60))
	must.Succeed(t, weirProcess.cmd.Process.Signal(syscall.SIGCONT))
	weirProcess.waitForOutput("between the copy and the truncation")
	fixture.assertFinalRequests(weirProcess, makeRange(1, 60))
}

func TestRapidRotationLosesNoLines(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	weirProcess := fixture.startWeir()
	const rotations = 300
	for i := range rotations {
		fixture.appendLog(formatRequestLines(3*i, 3*i+1))
		time.Sleep(time.Duration(i%7) * time.Millisecond) // spreads the renames over several polls
		fixture.appendLog(formatRequestLine(3*i + 2))
		fixture.rotateLog(fmt.Sprint(fixture.logPath, ".", i+1))
	}
	fixture.assertFinalRequests(weirProcess, makeRange(0, 3*rotations-1))
}

// The sink's backoff measures the elapsed time: when the delay reaches 3.2 s, the next retry
// occurs more than six seconds after the rotation.
func TestDeletedRotatedFileStaysOpenWhileSinkFails(t *testing.T) {
	runConcurrently(t, listAccounts(t), func(t *testing.T, account *syscall.Credential) {
		fixture := newLogFixture(t).setAccount(account)
		write := fixture.openWriter()
		weirProcess := fixture.startWeir()
		unblockSink := fixture.blockSink()
		write(formatRequestLines(1, 1000))
		weirProcess.waitForOutput("delivery failed")
		write(formatRequestLines(1001, 2000))
		fixture.rotateLog(fixture.logPath + ".1")
		must.Succeed(t, os.Remove(fixture.logPath+".1"))
		weirProcess.waitForOutput("retry_delay=[23][.s]")
		unblockSink()
		weirProcess.waitForRequests(makeRange(1, 2000))
		write(formatRequestLines(2001, 2010))
		fixture.assertFinalRequests(weirProcess, makeRange(1, 2010))
	})
}

func TestRenamedFileWithWriterIsTailedAfterRestart(t *testing.T) {
	runConcurrently(t, listAccounts(t), func(t *testing.T, account *syscall.Credential) {
		fixture := newLogFixture(t).setAccount(account)
		write := fixture.openWriter()
		line := formatRequestLine(11)
		write(formatRequestLines(1, 10) + line[:30])
		fixture.rotateLog(fixture.logPath + ".1")
		fixture.appendLog(formatRequestLines(21, 30))
		fixture.collectRequests(makeRange(1, 10), makeRange(21, 30))
		weirProcess := fixture.startWeir()
		write(line[30:] + formatRequestLines(12, 20))
		fixture.assertFinalRequests(weirProcess, makeRange(1, 30))
	})
}

// With no writer there is no nginx to signal, and the pid file may be missing.
func TestRotationAvoidsNameCollisions(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	pidFile := filepath.Join(t.TempDir(), "nginx.pid")
	weirProcess := fixture.startWeir("--rotate", "@every 1s", "--pid-file", pidFile)
	const rotations = 10
	for n := range rotations {
		fixture.appendLog(formatRequestLine(n))
		runWeir(t, "rotate", fixture.logPath, "--data", fixture.dataDir, "--pid-file", pidFile)
	}
	weirProcess.waitUntil("one spool file per line", func() bool { return len(globFiles(fixture.getSpoolDir()+"/*")) == rotations })
	fixture.assertFinalRequests(weirProcess, makeRange(0, rotations-1))
}

func TestMissedRotationRunsAtStartup(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLines(1, 5))
	scheduledTime := time.Now().UTC().Add(1100 * time.Millisecond).Truncate(time.Second)
	time.Sleep(time.Until(scheduledTime))
	weirProcess := fixture.startWeir("--rotate", scheduledTime.Format("5 4 15 * * *"), "--pid-file", filepath.Join(t.TempDir(), "nginx.pid"))
	weirProcess.waitForOutput("msg=rotated")
	fixture.assertFinalRequests(weirProcess, makeRange(1, 5))
}
