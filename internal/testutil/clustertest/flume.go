//go:build linux

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// FlumeAgent is a running agent of Apache Flume 1.11.
type FlumeAgent struct {
	t       testing.TB
	process *os.Process
	exited  chan struct{}
	logFile string
}

// StartFlume runs the agent agentName of the properties file configPath until the test
// ends. It does not wait for startup: use WaitForLog, or poll the agent's port or output.
func StartFlume(t testing.TB, configPath, agentName string) *FlumeAgent {
	t.Helper()
	servers, homeDirectory := newCluster(t), t.TempDir()
	servers.runScript("fetch", "flume")
	log, err := os.Create(filepath.Join(homeDirectory, "flume.log"))
	must.Succeed(t, err)
	defer log.Close()
	cmd := servers.newCommand("run", "flume-agent", "--conf-file", configPath, "--name", agentName, "--no-reload-conf")
	// By default the file channel and TAILDIR store their state in the user's home directory.
	cmd.Env = append(cmd.Env, "JDK_JAVA_OPTIONS='-Duser.home="+homeDirectory+"'")
	cmd.Stdout, cmd.Stderr = log, log
	must.Succeed(t, cmd.Start())

	f := &FlumeAgent{t: t, process: cmd.Process, exited: make(chan struct{}), logFile: log.Name()}
	go func() {
		_ = cmd.Wait() // the agent exits only on a signal, which Wait reports as an error
		close(f.exited)
	}()
	t.Cleanup(func() {
		f.signalAndWait(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("Flume's log:\n%s", f.Log())
		}
	})
	return f
}

// Log returns the agent's standard output and standard error so far.
func (f *FlumeAgent) Log() string {
	f.t.Helper()
	content, err := os.ReadFile(f.logFile)
	must.Succeed(f.t, err)
	return string(content)
}

// WaitForLog waits until the log contains expectedText, such as "Avro source r1 started".
func (f *FlumeAgent) WaitForLog(expectedText string) {
	f.t.Helper()
	must.RetryUntilSuccess(f.t, func() error {
		if strings.Contains(f.Log(), expectedText) {
			return nil
		}
		select {
		case <-f.exited:
			f.t.Fatalf("Flume exited without logging %q", expectedText)
		default:
		}
		return fmt.Errorf("the Flume log does not contain %q", expectedText)
	})
}

// Stop shuts the agent down with SIGTERM, so that its sinks close their files.
func (f *FlumeAgent) Stop() {
	f.t.Helper()
	f.signalAndWait(syscall.SIGTERM)
}

func (f *FlumeAgent) signalAndWait(signal syscall.Signal) {
	f.t.Helper()
	_ = f.process.Signal(signal) // fails if the process has already exited
	select {
	case <-f.exited:
	case <-time.After(serverTimeout):
		f.t.Fatalf("Flume is still running %v after signal %q", serverTimeout, signal)
	}
}

// RunFlumeAvroClient runs "flume-ng avro-client" and waits for it to exit.
func RunFlumeAvroClient(t testing.TB, args ...string) {
	t.Helper()
	newCluster(t).runTool("flume-avro-client", args...)
}
