package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"weir/analytics"
	"weir/internal/proxy"
	"weir/internal/testutil/must"
)

// newWeirCommand returns a weir command that runs in UTC, with a temporary home directory
// and without the developer's configuration.
func newWeirCommand(t testing.TB, args ...string) *exec.Cmd {
	must.Succeed(t, registerSourcesWithTestCache())
	cmd := exec.Command(weirPath, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "TZ=UTC", "PATH=" + os.Getenv("PATH"), "WEIR_CONFIG=" + os.DevNull}
	return cmd
}

// newAgentCommand is newWeirCommand for weir-agent.
func newAgentCommand(t testing.TB, args ...string) *exec.Cmd {
	cmd := newWeirCommand(t, args...)
	cmd.Path, cmd.Args[0] = agentPath, agentPath
	return cmd
}

// commandResult is the output and the exit code of a finished command.
type commandResult struct {
	stdout, stderr string
	exitCode       int
}

// runCommand runs cmd, and kills it after must.Timeout.
func runCommand(t testing.TB, cmd *exec.Cmd) commandResult {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must.Succeed(t, cmd.Start())
	defer time.AfterFunc(must.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the exit code is read from ProcessState
	return commandResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// runWeir runs a command that must succeed.
func runWeir(t testing.TB, args ...string) commandResult {
	t.Helper()
	result := runCommand(t, newWeirCommand(t, args...))
	if result.exitCode != 0 {
		t.Fatalf("weir %s: exit code %d: %s", strings.Join(args, " "), result.exitCode, result.stderr)
	}
	return result
}

// report has the fields of the report JSON that the tests use.
type report struct {
	Timezone     string
	Lines        analytics.Lines
	Totals       analytics.Totals
	ProxyWarning proxy.Warning `json:"proxy_warning"`
	Sites        []struct {
		Site     string
		Hits, PV int64
	}
	Days []struct {
		Date         string
		Hits, PV, UV int64
	}
	Statuses  []struct{ Status, Hits int64 }
	Countries []struct {
		Code     string
		Hits, UV int64
	}
	Channels []struct {
		Kind   string `json:"referrer_kind"`
		Visits int64
	}
	BotCategories []struct {
		Category string `json:"bot_category"`
		Hits     int64
	} `json:"bot_categories"`
	Outcomes []struct {
		Outcome string
		Hits    int64
	}
	Pages []struct {
		Path string
		PV   int64
	}
}

func parseReport(t testing.TB, reportJSON string) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(reportJSON), &r); err != nil {
		t.Fatalf("%v in %.300q", err, reportJSON)
	}
	return r
}

// runReport runs weir report with args, and parses its JSON output.
func runReport(t testing.TB, args ...string) report {
	t.Helper()
	return parseReport(t, runWeir(t, append([]string{"report", "--format", "json"}, args...)...).stdout)
}

// process is a long-running command. URL is empty unless it serves a dashboard.
type process struct {
	URL string // without a trailing slash

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// startWeir runs weir with its dashboard on an ephemeral port, until the test ends.
func startWeir(t testing.TB, args ...string) *process {
	t.Helper()
	return startDashboard(t, newWeirCommand(t, slices.Concat(args, []string{"--listen", "127.0.0.1:0"})...))
}

var dashboardURLPattern = regexp.MustCompile(`Dashboard: (\S+?)/?\n`)

// startDashboard starts cmd, and waits until it prints the dashboard URL.
func startDashboard(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	s := startProcess(t, cmd)
	s.waitForOutput(dashboardURLPattern.String())
	s.URL = dashboardURLPattern.FindStringSubmatch(s.getOutput())[1]
	return s
}

// startProcess starts cmd without waiting for it to be ready, and kills it when the test ends.
func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	s := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = s, s
	must.Succeed(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the exit code is read from ProcessState
		close(s.exited)
	}()
	t.Cleanup(s.killAndWait)
	return s
}

// waitForOutput waits until the output matches the regular expression pattern.
func (s *process) waitForOutput(pattern string) {
	s.t.Helper()
	matches := regexp.MustCompile(pattern).MatchString
	s.waitUntil(pattern, func() bool { return matches(s.getOutput()) })
}

func (s *process) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

// getOutput returns the combined stdout and stderr so far.
func (s *process) getOutput() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// waitUntil polls condition until it is true. It fails the test if the process exits or must.Timeout elapses.
func (s *process) waitUntil(description string, condition func() bool) {
	s.t.Helper()
	for deadline := time.After(must.Timeout); !condition(); {
		select {
		case <-s.exited:
			s.t.Fatalf("the process exited while the test waited for %s:\n%s", description, s.getOutput())
		case <-deadline:
			s.t.Fatalf("timed out waiting for %s:\n%s", description, s.getOutput())
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// fetchBody returns the response body of a GET request that must succeed.
func (s *process) fetchBody(path string) string {
	s.t.Helper()
	response, err := http.Get(s.URL + path)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.getOutput())
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("GET %s: %s, %v: %s\n%s", path, response.Status, err, body, s.getOutput())
	}
	return string(body)
}

// fetchReport requests /api/v1/report with the query string query, which may be empty.
func (s *process) fetchReport(query string) report {
	s.t.Helper()
	return parseReport(s.t, s.fetchBody("/api/v1/report?"+query))
}

// waitForLines waits until weir has read at least lineCount lines.
func (s *process) waitForLines(lineCount int) {
	s.t.Helper()
	s.waitUntil(fmt.Sprint(lineCount, " lines"), func() bool { return s.fetchReport("tables=statuses").Lines.Read >= int64(lineCount) })
}

// stop sends SIGTERM, as a service manager does, and fails the test unless the exit code is 0.
func (s *process) stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-s.exited:
	case <-time.After(must.Timeout):
		s.t.Fatalf("weir did not stop:\n%s", s.getOutput())
	}
	if exitCode := s.cmd.ProcessState.ExitCode(); exitCode != 0 {
		s.t.Fatalf("weir stopped with exit code %d:\n%s", exitCode, s.getOutput())
	}
}

func (s *process) killAndWait() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

// writeFile creates a file in dir and returns its path.
func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
