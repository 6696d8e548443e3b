//go:build servers

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/durable"
	"weir/internal/testutil/must"
)

// mountTmpfs mounts a tmpfs of the given size until the test ends, and returns its path.
func mountTmpfs(t *testing.T, size string) string {
	t.Helper()
	dir := makeSharedTempDir(t)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755,size="+size); err != nil {
		t.Fatal("this test needs permission to mount a tmpfs: ", err)
	}
	t.Cleanup(func() { must.Succeed(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fillDisk uses all free blocks of the file system at dir, until freeSpace is called.
func fillDisk(t *testing.T, dir string) (freeSpace func()) {
	t.Helper()
	space, err := durable.MeasureSpace(dir)
	must.Succeed(t, err)
	filler := filepath.Join(dir, ".filler")
	if err := os.WriteFile(filler, make([]byte, space.Total+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill: ", err)
	}
	return func() { must.Succeed(t, os.Remove(filler)) }
}

func TestRotationSpoolsAcrossFileSystems(t *testing.T) {
	t.Parallel()
	fixture := newNginxFixture(t, makeSharedTempDir(t), "")
	fixture.dataDir = mountTmpfs(t, "64m")
	weirProcess := fixture.startWeir(fixture.getRotationArgs()...)
	stopLoad := fixture.startLoad(5 * time.Millisecond)
	fixture.waitForSpoolFiles(weirProcess, 3)
	stopLoad()
	weirProcess.waitUntil("the last rotation", func() bool { return getFileSize(fixture.logPath) == 0 && len(fixture.listRenamedLogs()) == 0 })
	fixture.assertAllRequestsStored(weirProcess)
}

func TestFullLogDiskLosesOnlyUnwrittenLines(t *testing.T) {
	t.Parallel()
	dir := mountTmpfs(t, "1m")
	fixture := newNginxFixture(t, dir, "")
	fixture.sendRequests(5)
	freeSpace := fillDisk(t, dir)
	weirProcess := fixture.startWeir()
	weirProcess.waitForOutput("the disk is nearly full")
	fixture.sendRequests(100) // the log's last page has space for a few lines and part of one more
	before := readFile(t, fixture.logPath)
	if strings.HasSuffix(before, "\n") {
		t.Fatal("no line was truncated")
	}
	freeSpace()
	fixture.nginx.WaitUntil("nginx to log again", func() bool {
		fixture.sendRequests(1)
		return getFileSize(fixture.logPath) > int64(len(before))
	})
	fixture.sendRequests(5)

	lineCount := strings.Count(readFile(t, fixture.logPath), "\n")
	completeLineCount, lastSent := strings.Count(before, "\n"), int(fixture.sentCount.Load())
	lost, concatenated := fixture.drainAndCountPaths(weirProcess, lineCount).diffRequests(makeRange(1, completeLineCount), makeRange(lastSent-4, lastSent))
	if readCount := runReport(t, "--data", fixture.dataDir).Lines.Read; len(lost) > 0 || len(concatenated) > 1 || readCount != int64(lineCount+2) {
		t.Fatalf("%d lines read of %d; %s", readCount-2, lineCount, describeDifference(lost, concatenated))
	}
}

// The log uses 15 MB of the 26 MB disk, and an unbounded channel would need another 15 MB.
func TestChannelReservesFreeSpaceOnLogDisk(t *testing.T) {
	t.Parallel()
	const lineCount = 100_000
	dir := mountTmpfs(t, "26m")
	fixture := &logFixture{t: t, logPath: writeFile(t, dir, "logs/access.log", ""), dataDir: filepath.Join(dir, "data")}
	weirProcess := fixture.startWeir()
	unblockSink := fixture.blockSink()
	fixture.appendLog(formatRequestLines(1, lineCount))
	weirProcess.waitForOutput("weir stops writing below")
	fixture.appendLog(formatRequestLines(lineCount+1, lineCount+10_000)) // would fail on a full disk
	unblockSink()
	fixture.assertFinalRequests(weirProcess, makeRange(1, lineCount+10_000))
}

func TestFullDataDiskLosesNoLines(t *testing.T) {
	runConcurrently(t, map[string]bool{"space is freed": false, "killed first": true}, func(t *testing.T, kill bool) {
		fixture := newLogFixture(t)
		fixture.dataDir = mountTmpfs(t, "32m")
		fixture.appendLog(formatRequestLines(1, 10))
		weirProcess := fixture.startWeir()
		weirProcess.waitForRequests(makeRange(1, 10))
		freeSpace := fillDisk(t, fixture.dataDir)
		fixture.appendLog(formatRequestLines(11, 2000))
		fixture.rotateLog(fixture.logPath + ".1")
		fixture.appendLog(formatRequestLines(2001, 3000))
		weirProcess.waitUntil("a disk space error", func() bool {
			return slices.ContainsFunc([]string{"free disk space", "no space left"}, func(message string) bool { return strings.Contains(weirProcess.getOutput(), message) })
		})
		weirProcess.waitForRequests(makeRange(1, 10))
		if kill {
			weirProcess.killAndWait()
		}
		freeSpace()
		if kill {
			weirProcess = fixture.startWeir()
		}
		fixture.assertFinalRequests(weirProcess, makeRange(1, 3000))
	})
}
