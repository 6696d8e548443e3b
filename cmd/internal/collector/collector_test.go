package collector

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/datadir"
	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/logname"
	"weir/internal/nginxconf"
	"weir/internal/testutil/must"
)

// recordingSink records the lines of committed transactions.
type recordingSink struct {
	mu                           sync.Mutex
	pendingLines, committedLines []string
	commitErr                    error
}

func (s *recordingSink) Write(_ context.Context, b *ingest.Batch) error {
	for event := range b.All() {
		s.pendingLines = append(s.pendingLines, string(event.Body))
	}
	return nil
}

func (s *recordingSink) Commit(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.commitErr == nil {
		s.committedLines = append(s.committedLines, s.pendingLines...)
	}
	s.pendingLines = nil
	return s.commitErr
}

func (s *recordingSink) Abort() { s.pendingLines = nil }

func (s *recordingSink) open(ingest.Env) (ingest.Sink, error) { return s, nil }

// waitForLines waits for as many lines as expected, and compares them in sorted order.
func (s *recordingSink) waitForLines(t *testing.T, expected ...string) {
	t.Helper()
	var actual []string
	must.WaitUntil(t, "the sink to commit the lines", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		actual = slices.Sorted(slices.Values(s.committedLines))
		return len(actual) >= len(expected)
	})
	if !slices.Equal(actual, expected) {
		t.Fatalf("got the lines %q, expected %q", actual, expected)
	}
}

func newTestConfig(t *testing.T, dataPath string, logs accesslog.Selection) Config {
	data := datadir.Dir(dataPath)
	return Config{
		Data: data, Logs: logs, Catalog: must.Get(accesslog.NewCatalog(accesslog.CatalogConfig{Nginx: logs.Nginx})),
		SpoolDirectory: data.SpoolDirectory(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

// startCollector runs a collector with warehouseSink as its warehouse until the test ends.
func startCollector(t *testing.T, config Config, warehouseSink *recordingSink) *Collector {
	fileLedger := must.Get(config.Data.OpenLedger())
	c := must.Get(Open(config, fileLedger, &Warehouse{ID: "test", Open: warehouseSink.open}))
	runErrors := make(chan error, 1)
	go func() { runErrors <- c.Run(t.Context()) }()
	t.Cleanup(func() {
		must.Succeed(t, <-runErrors)
		must.Succeed(t, c.Close())
		must.Succeed(t, fileLedger.Close())
	})
	return c
}

func writeLog(t *testing.T, path, content string) {
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestCollectorTakesPathsLiterally(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	logPath := filepath.Join(t.TempDir(), "logs (a|b), c", "access+1.log")
	writeLog(t, logPath, "one\n")
	config := newTestConfig(t, filepath.Join(parent, "data,old"), accesslog.Selection{Paths: []string{logPath}})
	sink := new(recordingSink)
	startCollector(t, config, sink)
	sink.waitForLines(t, "one")

	if entries := must.Get(os.ReadDir(parent)); len(entries) != 1 {
		t.Errorf("got %v, expected only the data directory", entries)
	}
	if len(must.Get(os.ReadDir(config.Data.JoinPath("channel")))) == 0 {
		t.Error("the channel is not in the data directory")
	}
}

func TestCollectorFollowsLogDirectoryCreatedLater(t *testing.T) {
	t.Parallel()
	for name, pattern := range map[string]string{
		"literal path":          "logs/a.example/access.log",
		"variable in file name": "logs/a.example/*.log",
		"variable in directory": "logs/*/access.log",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			conf := &nginxconf.Config{Logs: []nginxconf.Log{{Path: filepath.Join(root, pattern), Glob: strings.Contains(pattern, "*")}}}
			config := newTestConfig(t, filepath.Join(root, "data"), must.Get(accesslog.Select(nil, conf)))
			sink := new(recordingSink)
			c := startCollector(t, config, sink)
			writeLog(t, filepath.Join(config.SpoolDirectory, "sentinel"), "0 running\n")
			sink.waitForLines(t, "0 running")
			for _, status := range c.Status() {
				if status.ErrorMessage != "" && !strings.Contains(status.ErrorMessage, "nearly full") {
					t.Errorf("%s is unhealthy without the log directory: %s", status.Name, status.ErrorMessage)
				}
			}

			writeLog(t, filepath.Join(root, "logs/a.example/access.log"), "1 first\n")
			sink.waitForLines(t, "0 running", "1 first")
			if name == "variable in directory" {
				writeLog(t, filepath.Join(root, "logs/b.example/access.log"), "2 second\n")
				sink.waitForLines(t, "0 running", "1 first", "2 second")
			}
		})
	}
}

func TestCollectorDeliversWhileAnotherDestinationFails(t *testing.T) {
	t.Parallel()
	logPath := filepath.Join(t.TempDir(), "access.log")
	writeLog(t, logPath, "one\ntwo\n")
	config := newTestConfig(t, t.TempDir(), accesslog.Selection{Paths: []string{logPath}})
	warehouseSink, failingSink := new(recordingSink), &recordingSink{commitErr: errors.New("outage")}
	config.Destinations = []Destination{{Name: "kafka", Open: failingSink.open}}
	startCollector(t, config, warehouseSink)
	warehouseSink.waitForLines(t, "one", "two")

	failingSink.mu.Lock()
	failingSink.commitErr = nil
	failingSink.mu.Unlock()
	failingSink.waitForLines(t, "one", "two")
}

func TestSpoolCleanerWaitsForEveryDestination(t *testing.T) {
	t.Parallel()
	config := newTestConfig(t, t.TempDir(), accesslog.Selection{Paths: []string{filepath.Join(t.TempDir(), "access.log")}})
	shippingSink := new(recordingSink)
	config.Destinations = []Destination{{Name: "kafka", Open: shippingSink.open}}
	c := startCollector(t, config, new(recordingSink))
	rotationTime := time.Date(2025, 3, 10, 0, 0, 0, 0, time.UTC)
	spoolPath := filepath.Join(config.SpoolDirectory, logname.FormatSpoolName(config.Logs.Paths[0], rotationTime))
	writeLog(t, spoolPath, "one\n")
	must.WaitUntil(t, "the spool file to be shipped", func() bool {
		stream, length, isFinished := c.ledger.FindFinishedFile(must.Get(readSignature(spoolPath)))
		return isFinished && (&ledger.Cursor{Ledger: c.ledger, Name: "kafka"}).GetOffset(stream) == length
	})
	cleaner := SpoolCleaner{Directory: config.SpoolDirectory, Data: config.Data, Ledger: c.ledger, RetentionDays: 2, Logger: config.Logger}
	for _, step := range []struct {
		destinations []string
		ageDays      int
		expected     []string
	}{
		{[]string{"kafka", "hdfs"}, 3, []string{spoolPath}},
		{[]string{"kafka"}, 1, []string{spoolPath + ".gz"}},
		{[]string{"kafka"}, 3, nil},
	} {
		must.Succeed(t, config.Data.WriteDestinations(step.destinations))
		must.Succeed(t, cleaner.ApplyRetention(t.Context(), rotationTime.AddDate(0, 0, step.ageDays), time.Minute))
		if actual := must.Get(filepath.Glob(spoolPath + "*")); !slices.Equal(actual, step.expected) {
			t.Fatalf("with the destinations %v, after %d days: got %v, expected %v", step.destinations, step.ageDays, actual, step.expected)
		}
	}
}
