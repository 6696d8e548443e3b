//go:build cluster

package file

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// Flume follows a log, and blocks within a spooled file because its channel is full. weir
// resumes both files, and then Flume resumes the log.
func TestAgentSourcesAlternateWithFlume(t *testing.T) {
	tail, spool, out := &fixture{T: t, logDirectory: t.TempDir(), stateDirectory: t.TempDir()}, &fixture{T: t, logDirectory: t.TempDir(), stateDirectory: t.TempDir()}, t.TempDir()
	conf := filepath.Join(t.TempDir(), "flume.conf")
	must.Succeed(t, os.WriteFile(conf, fmt.Appendf(nil, `
a.sources = tail spool
a.channels = open full
a.sinks = files
a.channels.open.type = memory
a.channels.full.type = memory
a.channels.full.capacity = 10
a.channels.full.transactionCapacity = 10
a.channels.full.keep-alive = 0
a.sources.tail.type = TAILDIR
a.sources.tail.channels = open
a.sources.tail.filegroups = g
a.sources.tail.filegroups.g = %s/.*
a.sources.tail.positionFile = %s
a.sources.spool.type = spooldir
a.sources.spool.channels = full
a.sources.spool.batchSize = 5
a.sources.spool.spoolDir = %s
a.sources.spool.trackerDir = %s
a.sinks.files.type = file_roll
a.sinks.files.channel = open
a.sinks.files.sink.directory = %s
`, tail.logDirectory, tail.getPositionFilePath(), spool.logDirectory, spool.stateDirectory, out), 0o644))
	waitForOutput := func(expected string, getOutput func() string) {
		t.Helper()
		must.RetryUntilSuccess(t, func() error {
			if got := getOutput(); got != expected {
				return fmt.Errorf("got %q, expected %q", got, expected)
			}
			return nil
		})
	}
	readFlumeOutput := func() (text string) {
		paths, _ := filepath.Glob(out + "/*")
		for _, path := range slices.Sorted(slices.Values(paths)) {
			text += tail.readFile(path)
		}
		return text
	}
	newOutputGetter := func(f *fixture) func() string {
		return func() string {
			f.mu.Lock()
			defer f.mu.Unlock()
			return strings.Join(f.lines, "")
		}
	}

	tail.appendFile("a.log", formatLines(1, 3))
	spool.appendFile("a", formatLines(1, 30))
	flume := clustertest.StartFlume(t, conf, "a")
	flume.WaitForLog("The channel is full")
	waitForOutput(formatLines(1, 3), readFlumeOutput)
	flume.Stop()

	tail.appendFile("a.log", formatLines(4, 6))
	stopTail, stopSpool := tail.startAgentTaildir(".*", nil), spool.startAgentSpooldir(nil)
	waitForOutput(formatLines(4, 6), newOutputGetter(tail))
	waitForOutput(formatLines(11, 30), newOutputGetter(spool))
	stopTail()
	stopSpool()

	tail.appendFile("a.log", formatLines(7, 9))
	clustertest.StartFlume(t, conf, "a")
	waitForOutput(formatLines(1, 3)+formatLines(7, 9), readFlumeOutput)
}
