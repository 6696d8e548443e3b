package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// logFixture is a log file and the data directory that stores its hits. Tests use it to
// reproduce the conditions under which log collectors lose or duplicate lines.
type logFixture struct {
	t                *testing.T
	logPath, dataDir string
	account          *syscall.Credential // nil for the current user
}

func newLogFixture(t *testing.T) *logFixture {
	s := &logFixture{t: t, logPath: filepath.Join(makeSharedTempDir(t), "access.log"), dataDir: makeSharedTempDir(t)}
	s.appendLog("")
	return s
}

// makeSharedTempDir is t.TempDir, but other users may enter it.
func makeSharedTempDir(t *testing.T) string {
	dir := t.TempDir()
	must.Succeed(t, os.Chmod(filepath.Dir(dir), 0o755))
	must.Succeed(t, os.Chmod(dir, 0o755))
	return dir
}

// runConcurrently runs a subtest for each of cases concurrently, regardless of -parallel.
// It is for subtests that mostly wait.
func runConcurrently[T any](t *testing.T, cases map[string]T, test func(t *testing.T, c T)) {
	t.Parallel()
	var subtests sync.WaitGroup
	for name, c := range cases {
		subtests.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	subtests.Wait()
}

// listAccounts returns the current user (nil) and, when that is root, also the user nobody.
func listAccounts(t *testing.T) map[string]*syscall.Credential {
	credentials := map[string]*syscall.Credential{"current user": nil}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		must.Succeed(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		credentials["nobody"] = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return credentials
}

// setAccount makes weir run under account.
func (f *logFixture) setAccount(account *syscall.Credential) *logFixture {
	f.account = account
	if account != nil {
		must.Succeed(f.t, os.MkdirAll(f.getSpoolDir(), 0o700))
		for _, dir := range []string{f.dataDir, f.getSpoolDir()} {
			must.Succeed(f.t, os.Chown(dir, int(account.Uid), int(account.Gid)))
		}
	}
	return f
}

func (f *logFixture) getSpoolDir() string { return filepath.Join(f.dataDir, "spool") }

func (f *logFixture) newRunCommand(args ...string) *exec.Cmd {
	cmd := newWeirCommand(f.t, slices.Concat([]string{"run", f.logPath}, args, []string{"--data", f.dataDir, "--include-bots", "--listen", "127.0.0.1:0"})...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: f.account}
	return cmd
}

func (f *logFixture) startWeir(args ...string) *process {
	f.t.Helper()
	return startDashboard(f.t, f.newRunCommand(args...))
}

// collectRequests runs weir until it has stored the expected requests.
func (f *logFixture) collectRequests(expected ...[]int) {
	f.t.Helper()
	weirProcess := f.startWeir()
	weirProcess.waitForRequests(expected...)
	weirProcess.stop()
}

func (f *logFixture) appendLog(text string) { appendFile(f.t, f.logPath, text) }

// openWriter opens the log for writing, and keeps it open as nginx does.
func (f *logFixture) openWriter() (appendLog func(text string)) {
	file, err := os.OpenFile(f.logPath, os.O_WRONLY|os.O_APPEND, 0)
	must.Succeed(f.t, err)
	f.t.Cleanup(func() { file.Close() })
	return func(text string) {
		_, err := file.WriteString(text)
		must.Succeed(f.t, err)
	}
}

// rotateLog renames the log to path, and creates an empty log.
func (f *logFixture) rotateLog(path string) {
	must.Succeed(f.t, os.Rename(f.logPath, path))
	f.appendLog("")
}

// blockSink makes writes to an empty warehouse fail, by creating a file at the path of its hits directory.
func (f *logFixture) blockSink() (unblockSink func()) {
	blockingFile := writeFile(f.t, f.dataDir, "warehouse/hits", "")
	return func() { must.Succeed(f.t, os.Remove(blockingFile)) }
}

// sentinelRequest and the next number are the requests that drainAndCountPaths appends.
const sentinelRequest = 99_999_990

// drainAndCountPaths waits until weir has read lineCount lines and has scanned all its files,
// which it detects by giving each source a sentinel file that is newer than the others. It then stops
// weir, and returns the stored hit count of each path, without the sentinels.
func (f *logFixture) drainAndCountPaths(weirProcess *process, lineCount int) pathCounts {
	f.t.Helper()
	for i, path := range []string{f.logPath + ".999", filepath.Join(f.getSpoolDir(), "last")} {
		appendFile(f.t, path, formatRequestLine(sentinelRequest+i))
		must.Succeed(f.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	}
	// A timeout is not an error here: the caller's comparison lists the missing lines.
	for deadline := time.Now().Add(must.Timeout); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if r := weirProcess.fetchReport(fmt.Sprint("tables=pages&search=/n/", sentinelRequest/10)); len(r.Pages) == 2 && r.Lines.Read >= int64(lineCount+2) {
			break
		}
	}
	weirProcess.stop()
	counts := queryPathCounts(f.t, f.dataDir)
	for _, n := range makeRange(sentinelRequest, sentinelRequest+1) {
		if counts[formatRequestPath(n)] != 1 {
			f.t.Fatalf("a sentinel request was counted %d times:\n%s", counts[formatRequestPath(n)], weirProcess.getOutput())
		}
		delete(counts, formatRequestPath(n))
	}
	return counts
}

// assertFinalRequests stops weir, and fails unless it stored exactly the expected requests and rejected no line.
func (f *logFixture) assertFinalRequests(weirProcess *process, expected ...[]int) {
	f.t.Helper()
	f.assertFinalRequestsAndRejects(weirProcess, 0, expected...)
}

func (f *logFixture) assertFinalRequestsAndRejects(weirProcess *process, rejectCount int, expected ...[]int) {
	f.t.Helper()
	if lost, extra := f.drainAndCountPaths(weirProcess, len(slices.Concat(expected...))+rejectCount).diffRequests(expected...); len(lost)+len(extra) > 0 {
		f.t.Fatalf("%s\n%s", describeDifference(lost, extra), weirProcess.getOutput())
	}
	if got := runReport(f.t, "--data", f.dataDir).Lines.Rejected; got != int64(rejectCount) {
		f.t.Fatalf("%d lines were rejected, expected %d:\n%s", got, rejectCount, weirProcess.getOutput())
	}
}

// assertStartupFails fails unless weir run exits with code 1 and one stderr line that contains expectedText.
func (f *logFixture) assertStartupFails(expectedText string) {
	f.t.Helper()
	if result := runCommand(f.t, f.newRunCommand()); result.exitCode != 1 || !strings.Contains(result.stderr, expectedText) || strings.Count(result.stderr, "\n") != 1 {
		f.t.Fatalf("got exit code %d, expected 1 and an error with %q:\n%s", result.exitCode, expectedText, result.stderr)
	}
}

func getFileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(content)
}

// globFiles returns the paths that match the glob pattern, except hidden files.
func globFiles(pattern string) []string {
	paths, _ := filepath.Glob(pattern) // the patterns are well formed
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") })
}
