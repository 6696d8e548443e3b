package file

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
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/logfile/ledger"
	"weir/internal/testutil/must"
)

// The sources run on synctest's clock, over real files. That clock is decades
// behind the files' modification times, so a test that needs an old file sets its time.

func formatLines(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "request %d\n", n)
	}
	return text.String()
}

func compressGzip(text string) string {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, _ = w.Write([]byte(text)) // writing to a buffer cannot fail
	w.Close()
	return archive.String()
}

// fixture is a log directory, and the pipeline that sources emit into.
type fixture struct {
	*testing.T
	logDirectory   string
	stateDirectory string // for an agent's positionFile and trackerDir
	cursor         *ledger.Cursor
	source         ingest.Source

	mu          sync.Mutex
	emitBlocked chan struct{} // if not nil, emit blocks until it is closed
	lines       []string
	headers     map[string]string // of the last batch
	logOutput   strings.Builder
}

func runWithFixture(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(&fixture{T: t, logDirectory: t.TempDir(), stateDirectory: t.TempDir(), cursor: &ledger.Cursor{Ledger: ledger.NewInMemory()}})
	})
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.logDirectory, name) }

// openWriter opens a file for writing, as nginx does.
func (f *fixture) openWriter(name string) *os.File {
	f.Helper()
	file, err := os.OpenFile(f.getPath(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must.Succeed(f, err)
	f.Cleanup(func() { file.Close() })
	return file
}

func (f *fixture) writeText(file *os.File, text string) {
	f.Helper()
	_, err := file.WriteString(text)
	must.Succeed(f, err)
}

func (f *fixture) appendFile(name, text string) {
	f.Helper()
	file := f.openWriter(name)
	f.writeText(file, text)
	must.Succeed(f, file.Close())
}

func (f *fixture) renameFile(from, to string) {
	must.Succeed(f, os.Rename(f.getPath(from), f.getPath(to)))
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logOutput.Write(p)
}

func (f *fixture) emit(ctx context.Context, batches ...*ingest.Batch) error {
	batch := batches[0]
	defer batch.Release()
	f.mu.Lock()
	blocked := f.emitBlocked
	f.mu.Unlock()
	if blocked != nil {
		select {
		case <-blocked:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lines, f.headers = slices.AppendSeq(f.lines, strings.Lines(string(batch.Data))), batch.Headers
	for _, e := range batch.Events {
		f.lines = append(f.lines, string(e.Body))
		for _, h := range e.Headers {
			f.lines[len(f.lines)-1] += " " + h.Key + "=" + h.Value
		}
		f.lines[len(f.lines)-1] += "\n"
	}
	return nil
}

func (f *fixture) blockEmit() (resume func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	blocked := make(chan struct{})
	f.emitBlocked = blocked
	return func() { close(blocked) }
}

func (f *fixture) newLogger() *slog.Logger { return slog.New(slog.NewTextHandler(f, nil)) }

func (f *fixture) runSource(source ingest.Source) (stop func()) {
	f.source = source
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := source.Run(ctx, f.emit); !errors.Is(err, context.Canceled) {
			f.Error(err)
		}
		contracttest.Close(f, source)
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	f.Cleanup(stop)
	return stop
}

// newTaildirConfig returns a configuration that follows access.log in directory, with its rotations.
func newTaildirConfig(directory string) TaildirConfig {
	config := ingest.NewDefaultConfig[TaildirConfig]()
	config.Groups = []Group{{Directory: directory, Include: NewMatcher([]string{"access.log"}, nil)}}
	config.FollowRotated = true
	return config
}

func (f *fixture) startTaildir(options ...func(*TaildirConfig)) (stop func()) {
	config := newTaildirConfig(f.logDirectory)
	for _, applyOption := range options {
		applyOption(&config)
	}
	return f.runSource(must.Get(NewTaildir(config, f.cursor, f.newLogger())))
}

func (f *fixture) startSpooldir(options ...func(*SpooldirConfig)) (stop func()) {
	config := ingest.NewDefaultConfig[SpooldirConfig]()
	config.Directory = f.logDirectory
	for _, applyOption := range options {
		applyOption(&config)
	}
	return f.runSource(must.Get(NewSpooldir(config, f.cursor, f.newLogger())))
}

func withGlob(glob string) func(*TaildirConfig) {
	return func(c *TaildirConfig) { c.Groups[0].Include = NewMatcher(nil, []string{glob}) }
}

func withCompletionAction(action CompletionAction) func(*SpooldirConfig) {
	return func(c *SpooldirConfig) { c.OnCompletion = action }
}

func waitForIdle() {
	time.Sleep(2 * time.Second)
	synctest.Wait()
}

// expectLines waits for the source to become idle, and checks the lines emitted since the last call, in any order.
func (f *fixture) expectLines(expected string) {
	f.Helper()
	waitForIdle()
	f.mu.Lock()
	defer f.mu.Unlock()
	slices.Sort(f.lines)
	if !slices.Equal(f.lines, slices.Sorted(strings.Lines(expected))) {
		f.Fatalf("got %d lines %.300q, expected %.300q\n%s", len(f.lines), strings.Join(f.lines, ""), expected, &f.logOutput)
	}
	f.lines = nil
}

func (f *fixture) expectLogCount(expectedText string, expectedCount int) {
	f.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if strings.Count(f.logOutput.String(), expectedText) != expectedCount {
		f.Fatalf("expected %q %d times in:\n%s", expectedText, expectedCount, &f.logOutput)
	}
}

func (f *fixture) expectFiles(expected ...string) {
	f.Helper()
	entries, err := os.ReadDir(f.logDirectory)
	must.Succeed(f, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, expected) {
		f.Fatalf("got files %q, expected %q", names, expected)
	}
}

// expectOpenFileCount checks the length of openFiles. The source must have stopped.
func (f *fixture) expectOpenFileCount(expected int) {
	f.Helper()
	if openCount := len(f.source.(*tailer).openFiles); openCount != expected {
		f.Fatalf("got %d open files, expected %d", openCount, expected)
	}
}
