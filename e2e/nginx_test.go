//go:build servers

package e2e

import (
	"compress/gzip"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

// nginxFixture is a logFixture that a real nginx writes. It has received the requests 1 to sentCount.
type nginxFixture struct {
	*logFixture
	nginx     *nginxtest.Server
	sentCount atomic.Int64
}

// newNginxFixture starts nginx with a log in dir. options are appended to the access_log directive.
func newNginxFixture(t *testing.T, dir, options string) *nginxFixture {
	log := filepath.Join(dir, "access.log")
	return &nginxFixture{logFixture: &logFixture{t: t, logPath: log, dataDir: makeSharedTempDir(t)}, nginx: nginxtest.Start(t, "access_log "+log+" combined "+options+";")}
}

func (f *nginxFixture) getRotationArgs() []string {
	return []string{"--rotate", "@every 1s", "--pid-file", f.nginx.PIDFile}
}

func (f *nginxFixture) getSentNumbers() []int { return makeRange(1, int(f.sentCount.Load())) }

func (f *nginxFixture) sendRequests(requestCount int) {
	for range requestCount {
		if err := f.nginx.Get("", formatRequestPath(int(f.sentCount.Add(1)))); err != nil {
			f.t.Error(err)
		}
	}
}

// startLoad starts three clients that each send a request every interval, until stop is called.
func (f *nginxFixture) startLoad(interval time.Duration) (stop func()) {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() {
			for !stopped.Load() && !f.t.Failed() {
				f.sendRequests(1)
				time.Sleep(interval)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		clients.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func (f *nginxFixture) waitForSpoolFiles(weirProcess *process, fileCount int) {
	f.t.Helper()
	weirProcess.waitUntil("rotations", func() bool { return len(globFiles(f.getSpoolDir()+"/*")) >= fileCount })
}

// listRenamedLogs lists the logs that weir has renamed and not yet spooled.
func (f *nginxFixture) listRenamedLogs() []string { return globFiles(f.logPath + ".weir-*") }

var loggedPathPattern = regexp.MustCompile(`(?m)^127\.0\.0\.1 - - \[[^]]+\] "GET (/n/\d+) HTTP/1\.1" 200 2 "-" "Go-http-client/1\.1"$`)

// assertAllRequestsStored fails unless each request occurs exactly once in the warehouse, and
// exactly once, unmodified, in the log and spool files.
func (f *nginxFixture) assertAllRequestsStored(weirProcess *process) {
	f.t.Helper()
	f.assertFinalRequests(weirProcess, f.getSentNumbers())
	fileCounts := pathCounts{}
	for _, path := range append(globFiles(f.logPath+"*"), globFiles(f.getSpoolDir()+"/*")...) {
		if len(globFiles(path+".gz")) > 0 {
			continue // weir was stopped between compressing a file and removing it
		}
		content := readFile(f.t, path)
		if archive, err := gzip.NewReader(strings.NewReader(content)); err == nil {
			plain, err := io.ReadAll(archive)
			must.Succeed(f.t, err)
			content = string(plain)
		}
		for _, line := range loggedPathPattern.FindAllStringSubmatch(content, -1) {
			fileCounts[line[1]]++
		}
	}
	if lost, extra := fileCounts.diffRequests(f.getSentNumbers()); len(lost)+len(extra) > 0 {
		f.t.Fatal("in the files: ", describeDifference(lost, extra))
	}
}

func TestNginxRequestsCountOnceAcrossRotations(t *testing.T) {
	runConcurrently(t, map[string]func(s *nginxFixture) []string{
		"a named log": func(s *nginxFixture) []string { return []string{s.logPath, "--pid-file", s.nginx.PIDFile} },
		"nginx.conf":  func(s *nginxFixture) []string { return []string{"--nginx-conf", s.nginx.Conf} },
	}, func(t *testing.T, getArgs func(*nginxFixture) []string) {
		s := newNginxFixture(t, makeSharedTempDir(t), "")
		s.sendRequests(20) // before weir starts
		weirProcess := startWeir(t, append([]string{"run", "--data", s.dataDir, "--include-bots", "--rotate", "@every 1s"}, getArgs(s)...)...)
		// The API lists at most 10,000 paths.
		for len(globFiles(s.getSpoolDir()+"/*")) < 4 && s.sentCount.Load() < 9000 {
			s.sendRequests(3)
			time.Sleep(10 * time.Millisecond)
		}
		s.waitForSpoolFiles(weirProcess, 4)
		weirProcess.waitForRequests(s.getSentNumbers())
		s.assertAllRequestsStored(weirProcess)
	})
}
