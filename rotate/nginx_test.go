//go:build servers

package rotate

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"weir/internal/logname"
	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

// nginxFixture is an nginx that logs only the number of each request.
type nginxFixture struct {
	*nginxtest.Server
	t            *testing.T
	log, spool   string
	requestCount atomic.Int64
}

func startNginx(t *testing.T, logOptions string) *nginxFixture {
	t.Helper()
	s := nginxtest.Start(t, "log_format n $arg_n; access_log {{dir}}/logs/access.log n "+logOptions+";")
	return &nginxFixture{Server: s, t: t, log: s.Dir + "/logs/access.log", spool: t.TempDir()}
}

func (f *nginxFixture) newRotator(pidFile string) *Rotator {
	f.t.Helper()
	r, err := New(Config{LogPaths: []string{f.log}, SpoolDirectory: f.spool, PIDFile: pidFile})
	must.Succeed(f.t, err)
	return r
}

func (f *nginxFixture) sendRequests(count int) {
	for range count {
		if err := f.Get("", fmt.Sprint("/?n=", f.requestCount.Add(1))); err != nil {
			f.t.Error(err)
		}
	}
}

// startLoad sends requests from several clients until stop is called.
func (f *nginxFixture) startLoad() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for ctx.Err() == nil && !f.t.Failed() {
				f.sendRequests(1)
				time.Sleep(time.Millisecond)
			}
		})
	}
	stop = func() { cancel(); clients.Wait() }
	f.t.Cleanup(stop)
	return stop
}

// startRotator starts r.Run, and returns functions that read its log output and stop it.
func (f *nginxFixture) startRotator(r *Rotator, spec string) (getLogOutput func() string, stop func()) {
	schedule, err := ParseSchedule(spec)
	must.Succeed(f.t, err)
	out, err := os.Create(filepath.Join(f.t.TempDir(), "messages"))
	must.Succeed(f.t, err)
	r.logger = slog.New(slog.NewTextHandler(out, nil))
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer out.Close()
		if err := r.Run(ctx, schedule); err != nil {
			f.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return func() string { return readFile(f.t, out.Name()) }, stop
}

// suspendWorker stops a worker with SIGSTOP until resume is called.
func (f *nginxFixture) suspendWorker(pid int) (resume func()) {
	must.Succeed(f.t, syscall.Kill(pid, syscall.SIGSTOP))
	f.WaitUntil("the worker to stop", func() bool {
		return strings.Contains(readFile(f.t, fmt.Sprintf("/proc/%d/status", pid)), "(stopped)")
	})
	return func() { must.Succeed(f.t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// expectAllSpooled checks that the spool contains each request once, and that only
// an empty log is left outside it.
func (f *nginxFixture) expectAllSpooled() {
	f.t.Helper()
	counts := map[string]int{}
	for line := range strings.Lines(strings.Join(readDirectoryContents(f.t, f.spool), "")) {
		counts[line]++
	}
	for n := range f.requestCount.Load() {
		if got := counts[fmt.Sprintln(n+1)]; got != 1 {
			f.t.Fatalf("request %d of %d is in the spool %d times", n+1, f.requestCount.Load(), got)
		}
	}
	if len(counts) != int(f.requestCount.Load()) {
		f.t.Errorf("the spool has %d distinct lines for %d requests", len(counts), f.requestCount.Load())
	}
	expectContents(f.t, filepath.Dir(f.log), "")
}

func rotateWithShortTimeout(t *testing.T, r *Rotator) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	result, err := r.Rotate(ctx)
	must.Succeed(t, err)
	return result
}

// A worker that is slow to reopen flushes its buffer into the renamed file.
func TestRotateWaitsForSlowWorker(t *testing.T) {
	s := startNginx(t, "buffer=64k")
	r := s.newRotator(s.PIDFile)
	writeFile(t, s.log, fmt.Sprintln(s.requestCount.Add(1)))
	workers := s.ListWorkers()
	resumeOthers := []func(){s.suspendWorker(workers[1]), s.suspendWorker(workers[2])}
	s.sendRequests(20) // all into the buffer of the first worker
	resume := s.suspendWorker(workers[0])
	for _, resume := range resumeOthers {
		resume()
	}
	result := rotateWithShortTimeout(t, r)
	if len(result.OpenForWriting) != 1 || len(listDirectory(t, s.spool)) != 0 || readFile(t, result.OpenForWriting[0]) != "1\n" {
		t.Fatalf("with a worker stopped: %+v", result)
	}
	resume()
	rotateLogs(t, r)
	s.expectAllSpooled()
}

func TestRunContinuesWhileRenamedLogHasWriter(t *testing.T) {
	s := startNginx(t, "")
	resume := s.suspendWorker(s.ListWorkers()[0])
	stopLoad := s.startLoad()
	getLogOutput, _ := s.startRotator(s.newRotator(""), "@every 1s")
	s.WaitUntil("later files to be spooled", func() bool { return len(listDirectory(t, s.spool)) >= 2 })
	if !strings.Contains(getLogOutput(), "still being written") {
		t.Errorf("expected a warning in:\n%s", getLogOutput())
	}
	stopLoad()
	resume()
	s.WaitUntil("the remaining files to be spooled", func() bool {
		info, err := os.Stat(s.log)
		return err == nil && info.Size() == 0 && len(listDirectory(t, filepath.Dir(s.log))) == 1
	})
	s.expectAllSpooled()
}

func TestRotateKeepsFileWhenWorkersCannotReopen(t *testing.T) {
	s := startNginx(t, "")
	r := s.newRotator(s.PIDFile)
	s.sendRequests(10)
	// Root's workers cannot enter the directory. Other workers run as the test's
	// user, so the directory is made inaccessible only while they reopen.
	dir := filepath.Dir(s.log)
	var resumeFuncs []func()
	for _, pid := range s.ListWorkers() {
		resumeFuncs = append(resumeFuncs, s.suspendWorker(pid))
	}
	rotateWithShortTimeout(t, r)
	s.WaitUntil("the master to reopen", func() bool { return strings.Contains(s.ErrorLog(), "reopening logs") })
	must.Succeed(t, os.Chmod(dir, 0o600))
	for _, resume := range resumeFuncs {
		resume()
	}
	s.WaitUntil("the workers to fail", func() bool { return strings.Count(s.ErrorLog(), "Permission denied") >= len(resumeFuncs) })
	must.Succeed(t, os.Chmod(dir, 0o700))
	s.sendRequests(10)
	result, err := r.publishPending(t.Context())
	if err != nil || len(result.OpenForWriting) != 1 || strings.Count(readFile(t, result.OpenForWriting[0]), "\n") != 20 {
		t.Fatalf("with the workers on the old file: %+v, %v", result, err)
	}
	must.Succeed(t, os.Chmod(dir, 0o755))
	rotateLogs(t, r)
	s.sendRequests(10)
	rotateLogs(t, r)
	s.expectAllSpooled()
}

func TestRotateRenamesNothingWithInvalidPIDFile(t *testing.T) {
	s, other := startNginx(t, ""), startNginx(t, "")
	s.sendRequests(5)
	for text, expectedText := range map[string]string{
		"":                               "missing or empty",
		strconv.Itoa(s.ListWorkers()[0]): "not an nginx master",
		strconv.Itoa(other.PID):          "does not have it open",
	} {
		pidFile := filepath.Join(t.TempDir(), "nginx.pid")
		writeFile(t, pidFile, text)
		_, err := s.newRotator(pidFile).Rotate(t.Context())
		expectError(t, err, expectedText)
		expectContents(t, filepath.Dir(s.log), "1\n2\n3\n4\n5\n")
	}
	rotateLogs(t, s.newRotator(""))
	s.expectAllSpooled()
	if strings.Contains(other.ErrorLog(), "SIGUSR1") {
		t.Error("another nginx was signaled")
	}
}

func TestRunContinuesAfterFailure(t *testing.T) {
	s := startNginx(t, "")
	s.sendRequests(5)
	pidFile := filepath.Join(t.TempDir(), "nginx.pid")
	getLogOutput, stop := s.startRotator(s.newRotator(pidFile), "@every 1s")
	s.WaitUntil("a failure", func() bool { return strings.Contains(getLogOutput(), "missing or empty") })
	writeFile(t, pidFile, strconv.Itoa(s.PID))
	s.WaitUntil("a rotation", func() bool { return len(listDirectory(t, s.spool)) == 1 })
	stop()
	s.expectAllSpooled()
}

func TestRunResumesAfterCrashBeforeSignal(t *testing.T) {
	s := startNginx(t, "")
	s.sendRequests(5)
	must.Succeed(t, os.Rename(s.log, logname.FormatRenamedPath(s.log, time.Now())))
	s.sendRequests(5)
	_, stop := s.startRotator(s.newRotator(s.PIDFile), "@every 24h")
	s.WaitUntil("the rotation to be finished", func() bool { return len(listDirectory(t, s.spool)) == 1 })
	stop()
	s.expectAllSpooled()
}

func TestConcurrentRotatorsLoseNoLinesUnderLoad(t *testing.T) {
	for _, name := range []string{"one file system", "two file systems", "stopped clock"} {
		t.Run(name, func(t *testing.T) {
			s := startNginx(t, "")
			if name == "two file systems" {
				s.spool = createDirectoryOnOtherFileSystem(t, s.Dir)
			}
			must.Succeed(t, os.Chmod(s.log, 0o640))
			stopLoad := s.startLoad()
			getLogOutput, stopRun := s.startRotator(s.newRotator(s.PIDFile), "@every 1s")
			var rotators sync.WaitGroup
			for _, r := range []*Rotator{s.newRotator(s.PIDFile), s.newRotator("")} {
				if name == "stopped clock" {
					r.now = func() time.Time { return time.Unix(1741564800, 0) }
				}
				rotators.Go(func() {
					for range 30 {
						if _, err := r.Rotate(t.Context()); err != nil {
							t.Error(err)
						}
					}
				})
			}
			rotators.Wait()
			stopLoad()
			stopRun()
			rotateLogs(t, s.newRotator(s.PIDFile))
			s.expectAllSpooled()
			if n := len(listDirectory(t, s.spool)); n < 10 || strings.Contains(getLogOutput(), "ERROR") {
				t.Errorf("%d rotations; Run logged:\n%s", n, getLogOutput())
			}
			if mode := statFile(t, s.log).Mode & 0o777; mode != 0o640 {
				t.Errorf("the log's mode became %o", mode)
			}
			t.Logf("%d requests in %d files", s.requestCount.Load(), len(listDirectory(t, s.spool)))
		})
	}
}

func TestRotateSendsOneSignalForSeveralLogs(t *testing.T) {
	s := nginxtest.Start(t, "access_log {{dir}}/a.log; access_log {{dir}}/b.log;")
	must.Succeed(t, s.Get("", "/"))
	r, err := New(Config{LogPaths: []string{s.Dir + "/a.log", s.Dir + "/b.log"}, SpoolDirectory: t.TempDir()})
	must.Succeed(t, err)
	result := rotateLogs(t, r)
	if len(result.Published) != 2 || strings.Count(s.ErrorLog(), "SIGUSR1") != 1 {
		t.Errorf("%+v; nginx logged:\n%s", result, s.ErrorLog())
	}
}

// A binary upgrade leaves two masters on one log. nginx in the foreground
// refuses USR2, so the test starts the second one itself.
func TestRotateSignalsBothMastersDuringUpgrade(t *testing.T) {
	s := startNginx(t, "")
	old := nginxtest.Start(t, "log_format n $arg_n; access_log "+s.log+" n;")
	must.Succeed(t, os.Rename(old.PIDFile, s.PIDFile+".oldbin"))
	for _, pidFile := range []string{s.PIDFile, ""} {
		s.sendRequests(10)
		must.Succeed(t, old.Get("", fmt.Sprint("/?n=", s.requestCount.Add(1))))
		rotateLogs(t, s.newRotator(pidFile))
		s.expectAllSpooled()
	}
}

func TestRotatePublishesLogOfStoppedNginx(t *testing.T) {
	s := startNginx(t, "buffer=64k")
	s.sendRequests(10)
	s.Stop()
	rotateLogs(t, s.newRotator(s.PIDFile))
	s.expectAllSpooled()
}
