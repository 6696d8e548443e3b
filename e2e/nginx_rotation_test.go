//go:build servers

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

	"weir/internal/logname"
	"weir/internal/testutil/must"
)

func (f *nginxFixture) signalWorkers(signal syscall.Signal) {
	for _, pid := range f.nginx.ListWorkers() {
		must.Succeed(f.t, syscall.Kill(pid, signal))
	}
}

// startCollectorAndRotator starts the weir processes that collect and rotate. They are one
// process, unless the collector's account has no permission to signal nginx.
func (f *nginxFixture) startCollectorAndRotator() (collector, rotator *process) {
	if f.account == nil {
		collector = f.startWeir(f.getRotationArgs()...)
		return collector, collector
	}
	rotatorFixture := logFixture{t: f.t, logPath: f.logPath, dataDir: f.t.TempDir()}
	return f.startWeir(), rotatorFixture.startWeir(append(f.getRotationArgs(), "--spool", f.getSpoolDir())...)
}

func (f *nginxFixture) assertSpoolingDeferred(rotator *process) {
	f.t.Helper()
	rotator.waitForOutput("still being written to, so it stays in the log directory")
	if renamed, spooled := f.listRenamedLogs(), globFiles(f.getSpoolDir()+"/*"); len(renamed) != 1 || len(spooled) != 0 {
		f.t.Fatalf("got the renamed files %q and the spooled files %q, expected 1 and 0", renamed, spooled)
	}
}

// With a small buffer, the workers have flushed some lines and still buffer others.
func TestRotationWaitsForWorkersToCloseRenamedFile(t *testing.T) {
	runConcurrently(t, listAccounts(t), func(t *testing.T, account *syscall.Credential) {
		s := newNginxFixture(t, makeSharedTempDir(t), "buffer=1k")
		s.setAccount(account)
		s.sendRequests(100)
		s.signalWorkers(syscall.SIGSTOP)
		collector, rotator := s.startCollectorAndRotator()
		s.assertSpoolingDeferred(rotator)
		if written := strings.Count(readFile(t, s.listRenamedLogs()[0]), "\n"); written == 100 {
			t.Fatal("the workers buffered no line")
		}
		s.signalWorkers(syscall.SIGCONT)
		s.waitForSpoolFiles(collector, 1)
		s.assertAllRequestsStored(collector)
	})
}

func requireRoot(t *testing.T, reason string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("this test needs root, ", reason)
	}
}

func TestRenamedFileIsTailedWhileWorkersCannotReopen(t *testing.T) {
	requireRoot(t, "so that nginx's workers run under a separate account")
	runConcurrently(t, listAccounts(t), func(t *testing.T, account *syscall.Credential) {
		const readerGroupID = 4242 // a group that weir is in and the workers are not
		dir := makeSharedTempDir(t)
		must.Succeed(t, os.Chown(dir, 0, readerGroupID))
		must.Succeed(t, os.Chmod(dir, 0o750))
		if account != nil {
			account.Groups = []uint32{readerGroupID}
		}
		s := newNginxFixture(t, dir, "")
		s.setAccount(account)
		s.sendRequests(20)
		collector, rotator := s.startCollectorAndRotator()
		s.assertSpoolingDeferred(rotator)
		collector.waitUntil("a warning", func() bool {
			s.sendRequests(1)
			return strings.Contains(collector.getOutput(), "still being written to, and is still followed")
		})
		collector.waitForRequests(s.getSentNumbers())
		s.assertSpoolingDeferred(rotator)
		must.Succeed(t, os.Chmod(dir, 0o755))
		s.waitForSpoolFiles(collector, 1)
		s.sendRequests(20)
		collector.waitForRequests(s.getSentNumbers())
		if rotator != collector {
			rotator.stop()
		}
		s.assertAllRequestsStored(collector)
	})
}

func TestRotationFailsSafelyWithInvalidPIDFile(t *testing.T) {
	unrelatedProcess := exec.Command("sleep", "600") // USR1 would terminate it
	must.Succeed(t, unrelatedProcess.Start())
	defer func() {
		_ = unrelatedProcess.Process.Kill()
		_ = unrelatedProcess.Wait()
		if unrelatedProcess.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			t.Error("the unrelated process was signaled:", unrelatedProcess.ProcessState)
		}
	}()
	dir := t.TempDir()
	runConcurrently(t, map[string]string{
		"stale":   writeFile(t, dir, "stale.pid", fmt.Sprintln(unrelatedProcess.Process.Pid)),
		"empty":   writeFile(t, dir, "empty.pid", ""),
		"missing": filepath.Join(dir, "missing.pid"),
	}, func(t *testing.T, pidFile string) {
		s := newNginxFixture(t, makeSharedTempDir(t), "")
		s.sendRequests(20)
		weirProcess := s.startWeir("--rotate", "@every 1s", "--pid-file", pidFile)
		weirProcess.waitForOutput("rotation failed")
		s.sendRequests(20)
		weirProcess.waitForRequests(s.getSentNumbers())
		if moved := append(s.listRenamedLogs(), globFiles(s.getSpoolDir()+"/*")...); len(moved) > 0 {
			t.Fatalf("moved %q", moved)
		}
		writeFile(t, dir, filepath.Base(pidFile), readFile(t, s.nginx.PIDFile))
		s.waitForSpoolFiles(weirProcess, 1)
		s.assertAllRequestsStored(weirProcess)
	})
}

func TestRotationResumesAfterCrashBetweenRenameAndSignal(t *testing.T) {
	t.Parallel()
	s := newNginxFixture(t, makeSharedTempDir(t), "")
	s.sendRequests(20)
	s.rotateLog(logname.FormatRenamedPath(s.logPath, time.Now()))
	s.sendRequests(20)
	weirProcess := s.startWeir("--rotate", "@yearly", "--pid-file", s.nginx.PIDFile)
	s.waitForSpoolFiles(weirProcess, 1)
	s.sendRequests(20)
	if getFileSize(s.logPath) == 0 {
		t.Error("nginx does not write to the new log")
	}
	s.assertAllRequestsStored(weirProcess)
}

func TestBufferedOrCompressedNginxLogCountsOnce(t *testing.T) {
	runConcurrently(t, map[string]string{"buffer": "buffer=4k", "gzip": "gzip flush=100ms"}, func(t *testing.T, options string) {
		s := newNginxFixture(t, makeSharedTempDir(t), options)
		weirProcess := s.startWeir(s.getRotationArgs()...)
		stopLoad := s.startLoad(10 * time.Millisecond)
		s.waitForSpoolFiles(weirProcess, 3)
		stopLoad()
		s.nginx.Stop() // flushes the log buffers
		s.assertAllRequestsStored(weirProcess)
	})
}

func TestKilledWorkerLosesOnlyBufferedLines(t *testing.T) {
	t.Parallel()
	s := newNginxFixture(t, makeSharedTempDir(t), "buffer=64k")
	weirProcess := s.startWeir()
	s.sendRequests(5)
	workerCount := len(s.nginx.ListWorkers())
	s.signalWorkers(syscall.SIGKILL)
	s.nginx.WaitUntil("new workers", func() bool { return strings.Count(s.nginx.ErrorLog(), "exited on signal 9") == workerCount })
	s.sendRequests(5)
	s.nginx.Stop()
	s.assertFinalRequests(weirProcess, makeRange(6, 10))
}

func TestRotationByLogrotateCountsOnce(t *testing.T) {
	runConcurrently(t, map[string]string{
		"create":                "create",
		"compress":              "create\ncompress",
		"delaycompress":         "create\ncompress\ndelaycompress",
		"copytruncate":          "copytruncate",
		"copytruncate compress": "copytruncate\ncompress",
	}, func(t *testing.T, directives string) {
		s := newNginxFixture(t, makeSharedTempDir(t), "")
		isCopyTruncate := strings.Contains(directives, "copytruncate")
		// Logrotate itself loses what is written while it copies, or once it has begun
		// to compress. With those directives, requests are sent only between rotations.
		isLossy := isCopyTruncate || strings.HasSuffix(directives, "\ncompress")
		if !isCopyTruncate {
			directives += fmt.Sprintf("\npostrotate\nkill -USR1 %d\nendscript", s.nginx.PID)
		}
		dir := t.TempDir()
		rule := writeFile(t, dir, "rule", fmt.Sprintf("%s {\nrotate 20\n%s\n}\n", s.logPath, directives))
		weirProcess, stopLoad := s.startWeir(), func() {}
		if !isLossy {
			stopLoad = s.startLoad(10 * time.Millisecond)
		}
		for rotation := 1; rotation <= 8; rotation++ {
			switch rotation { // weir misses three rotations
			case 3:
				weirProcess.killAndWait()
			case 6:
				weirProcess = s.startWeir()
			}
			s.sendRequests(30)
			time.Sleep(time.Duration(rotation%3) * 150 * time.Millisecond) // varies the timing relative to the poll interval
			s.sendRequests(30)
			if output, err := exec.Command("/usr/sbin/logrotate", "--force", "--state", dir+"/state", rule).CombinedOutput(); err != nil {
				t.Fatalf("logrotate: %v\n%s", err, output)
			}
			s.nginx.WaitUntil("every process to reopen", func() bool {
				return isCopyTruncate || strings.Count(s.nginx.ErrorLog(), "reopening logs") >= rotation*(1+len(s.nginx.ListWorkers()))
			})
		}
		stopLoad()
		s.assertAllRequestsStored(weirProcess)
	})
}
