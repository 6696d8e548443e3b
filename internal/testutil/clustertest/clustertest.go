//go:build linux

// Package clustertest runs real Kafka, HDFS, Spark, Flume, HBase and OpenSearch servers
// on loopback for tests, through the script "servers" in this directory.
//
// Tests share one cluster, so each test uses its own topics and directories. A server
// is downloaded and started on first use, and runs until the last process that uses
// the cluster has exited. The environment variable CLUSTER_DIR selects another cluster.
package clustertest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// serverTimeout bounds an HBase scan and the shutdown of a Flume agent.
const serverTimeout = 2 * time.Minute

// cluster is one test's handle to the servers under one CLUSTER_DIR.
type cluster struct {
	t                     testing.TB
	scriptPath, directory string
}

func newCluster(t testing.TB) cluster {
	_, sourcePath, _, _ := runtime.Caller(0)
	packageDirectory := filepath.Dir(sourcePath)
	directory := cmp.Or(os.Getenv("CLUSTER_DIR"), filepath.Join(packageDirectory, "../../../.cache/servers/cluster"))
	return cluster{t, filepath.Join(packageDirectory, "servers"), directory}
}

// startService starts service unless it is running, and returns the cluster and its settings.
func startService(t testing.TB, service string) (cluster, map[string]string) {
	t.Helper()
	servers := newCluster(t)
	servers.acquireUsageLock()
	servers.runScript("start", service)
	settings := map[string]string{}
	for line := range strings.Lines(servers.runScript("env")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[name] = value
	}
	return servers, settings
}

// acquireUsageLock keeps the cluster running until this process exits, so that later tests
// need not restart it. The file descriptor is deliberately never closed.
func (c cluster) acquireUsageLock() {
	c.t.Helper()
	must.Succeed(c.t, os.MkdirAll(c.directory, 0o755))
	fd, err := syscall.Open(filepath.Join(c.directory, "users"), syscall.O_CREAT|syscall.O_RDONLY|syscall.O_CLOEXEC, 0o644)
	must.Succeed(c.t, err)
	must.Succeed(c.t, syscall.Flock(fd, syscall.LOCK_SH))
}

func (c cluster) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(c.scriptPath, args...)
	cmd.Env = append(os.Environ(), "CLUSTER_DIR="+c.directory, "CLUSTER_LOCK_HELD=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// runScript returns the standard output of the script, and fails the test if the script fails.
func (c cluster) runScript(args ...string) string {
	c.t.Helper()
	var stderr bytes.Buffer
	cmd := c.newCommand(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("servers %s: %v\n%s%.2000s", strings.Join(args, " "), err, &stderr, output)
	}
	return string(output)
}

func (c cluster) runTool(name string, args ...string) string {
	c.t.Helper()
	return c.runScript(append([]string{"run", name}, args...)...)
}

// killProcess sends SIGKILL to process, which is restarted when the test ends at the latest.
func (c cluster) killProcess(process string) {
	c.t.Helper()
	c.t.Cleanup(func() { c.runScript("start", process) })
	c.runScript("kill", process)
}

// generateUniqueName returns a topic or directory name that no other test or run uses.
func generateUniqueName(t testing.TB) string {
	name := regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(t.Name(), "-")
	return name[:min(len(name), 80)] + "-" + rand.Text()[:6]
}
