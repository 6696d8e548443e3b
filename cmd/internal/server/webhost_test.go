package server_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/collector"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/importer"
	"weir/cmd/internal/server"
	"weir/cmd/internal/store"
	"weir/dashboard"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/warehouse"
	"weir/internal/testutil/must"
)

const (
	// The jobs neither compact nor roll up a day until it is over.
	futureDay = "10/Mar/2099"
	pastDay   = "10/Mar/2025"
)

func formatRequests(day string, numbers ...int) string {
	var text strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&text, "203.0.113.9 - - [%s:12:00:00 +0000] \"GET /%06d HTTP/1.1\" 200 5 \"-\" \"curl/8\"\n", day, n)
	}
	return text.String()
}

func listRange(first, last int) (numbers []int) {
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func compressGzip(content []byte) []byte {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, _ = w.Write(content) // writing to a buffer cannot fail
	w.Close()
	return archive.Bytes()
}

// runSubtests runs count subtests, eight at a time regardless of the number of cores, since they mostly wait.
func runSubtests(t *testing.T, count int, getName func(i int) string, test func(t *testing.T, i int)) {
	var subtests sync.WaitGroup
	semaphore := make(chan struct{}, 8)
	for i := 0; i < count && !t.Failed(); i++ {
		semaphore <- struct{}{}
		subtests.Go(func() {
			defer func() { <-semaphore }()
			t.Run(getName(i), func(t *testing.T) { test(t, i) })
		})
	}
	subtests.Wait()
}

// webHost is a directory with logs, a spool and a data directory.
type webHost struct {
	t    *testing.T
	root string
}

func newWebHost(t *testing.T) webHost {
	h := webHost{t, t.TempDir()}
	must.Succeed(h.t, os.Mkdir(h.joinPath("logs"), 0o755))
	must.Succeed(h.t, os.Mkdir(h.joinPath("spool"), 0o755))
	return h
}

func (h webHost) joinPath(name string) string { return filepath.Join(h.root, name) }
func (h webHost) logPath() string             { return h.joinPath("logs/access.log") }

func (h webHost) appendToFile(path, text string) {
	h.t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must.Succeed(h.t, err)
	_, err = file.WriteString(text)
	must.Succeed(h.t, errors.Join(err, file.Close()))
}

var getDefaultETLConfig = sync.OnceValues(func() (etl.Config, error) {
	rules, rulesErr := etl.CompileRules(etl.RuleSettings{})
	geoDatabase, geoErr := geoip.Open()
	return etl.Config{Rules: rules, Geo: geoDatabase}, errors.Join(rulesErr, geoErr)
})

func (h webHost) newConfig() server.Config {
	etlConfig, err := getDefaultETLConfig()
	must.Succeed(h.t, err)
	logs := accesslog.Selection{Paths: []string{h.logPath()}}
	catalog, err := accesslog.NewCatalog(accesslog.CatalogConfig{Origin: "web", FollowedPaths: logs.Paths})
	must.Succeed(h.t, err)
	logger := slog.New(slog.NewTextHandler(h.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return server.Config{
		Collector: collector.Config{Data: datadir.Dir(h.joinPath("data")), Logs: logs, Catalog: catalog, SpoolDirectory: h.joinPath("spool"), Logger: logger},
		Store:     store.Options{Data: cli.DataOption{Path: h.joinPath("data")}, Query: store.QueryOptions{Memory: "256MiB"}},
		ETL:       etlConfig,
		Dashboard: dashboard.Config{Listen: "127.0.0.1:0"}, OnReady: func(string) {},
	}
}

func (h webHost) importFiles(paths ...string) error {
	config := h.newConfig()
	inputs, err := accesslog.FindInputs(paths)
	must.Succeed(h.t, err)
	hitStore, err := store.Create(config.Store)
	if err != nil {
		return err
	}
	_, err = importer.Run(h.t.Context(), importer.Config{
		Store: hitStore, Catalog: config.Collector.Catalog, ETL: config.ETL, Files: inputs, Notify: h.t.Logf, SetProgress: func(_, _ int64) {},
	})
	return errors.Join(err, hitStore.Close())
}

type runningServer struct {
	webHost
	cancel func()
	done   chan struct{}
	err    error
}

func (h webHost) startServer() *runningServer {
	ctx, cancel := context.WithCancel(h.t.Context())
	r, config := &runningServer{webHost: h, cancel: cancel, done: make(chan struct{})}, h.newConfig()
	go func() {
		defer close(r.done)
		r.err = server.Run(ctx, config)
	}()
	h.t.Cleanup(func() { <-r.done })
	return r
}

func (r *runningServer) stop() error {
	r.cancel()
	<-r.done
	return r.err
}

// waitUntilStored returns when the expected requests are stored, or with the error that ended the server.
func (r *runningServer) waitUntilStored(expected []int) error {
	r.t.Helper()
	for deadline := time.After(time.Minute); len(findMissing(r.readStoredRequests(), expected)) > 0; {
		select {
		case <-r.done:
			return fmt.Errorf("the server ended: %w", r.err)
		case <-deadline:
			r.expectStored(expected)
		case <-time.After(30 * time.Millisecond):
		}
	}
	return nil
}

// collectUntilStored runs the server until the expected requests are stored.
func (h webHost) collectUntilStored(expected []int) error {
	h.t.Helper()
	r := h.startServer()
	if err := r.waitUntilStored(expected); err != nil {
		return err
	}
	return r.stop()
}

// expectAfterCollecting runs the server, and checks that exactly the expected requests are stored.
// It adds a sentinel file for each source, which the source reads after all its other files.
func (h webHost) expectAfterCollecting(expected []int) {
	h.t.Helper()
	for i, path := range []string{h.logPath() + ".999", h.joinPath("spool/last")} {
		h.appendToFile(path, formatRequests(futureDay, 999_000+i))
		must.Succeed(h.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		expected = append(slices.Clone(expected), 999_000+i)
	}
	must.Succeed(h.t, h.collectUntilStored(expected))
	h.expectStored(expected)
}

// readStoredRequests returns the requests in the warehouse.
func (h webHost) readStoredRequests() (numbers []int) {
	h.t.Helper()
	w, err := warehouse.Open(warehouse.Config{DataDir: h.joinPath("data")})
	if errors.Is(err, warehouse.ErrNoWarehouse) {
		return nil
	}
	must.Succeed(h.t, err)
	snapshot, err := w.Snapshot()
	must.Succeed(h.t, err)
	if rejected := snapshot.Lines.Rejected; rejected.Total() > 0 {
		h.t.Fatalf("lines were rejected: %+v", rejected)
	}
	type hit struct {
		Path string `parquet:"path"`
	}
	for _, f := range snapshot.ListTableFiles(warehouse.Hits) {
		hits, err := parquet.ReadFile[hit](w.Files.LocalPath(f))
		must.Succeed(h.t, err)
		for _, hit := range hits {
			n, err := strconv.Atoi(strings.TrimPrefix(hit.Path, "/"))
			must.Succeed(h.t, err)
			numbers = append(numbers, n)
		}
	}
	if int64(len(numbers)) != snapshot.Lines.Counted {
		h.t.Fatalf("the files have %d hits, and the commit log records %d", len(numbers), snapshot.Lines.Counted)
	}
	return numbers
}

func (h webHost) expectStored(expected []int) {
	h.t.Helper()
	got := h.readStoredRequests()
	if missing, extra := findMissing(got, expected), findMissing(expected, got); len(missing)+len(extra) > 0 {
		h.t.Fatalf("%d requests are missing: %v; %d are unexpected: %v", len(missing), missing[:min(len(missing), 20)], len(extra), extra[:min(len(extra), 20)])
	}
}

// findMissing returns the multiset difference expected minus actual.
func findMissing(actual, expected []int) (missing []int) {
	counts := map[int]int{}
	for _, n := range actual {
		counts[n]++
	}
	for _, n := range expected {
		counts[n]--
		if counts[n] < 0 {
			missing = append(missing, n)
		}
	}
	return missing
}
