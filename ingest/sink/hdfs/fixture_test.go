package hdfs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/ingest"
	"weir/ingest/codec/archive"
	"weir/ingest/contracttest"
	"weir/internal/position"
	"weir/internal/storage"
	"weir/internal/testutil/must"
)

var fileNumberPattern = regexp.MustCompile(`\.\d{13}`)

// fixture is the state directory and the output directory of a sink under test.
type fixture struct {
	testing.TB
	env       ingest.Env
	outputURL string
	fsys      storage.FS
	outputDir string
}

func newFixture(t testing.TB) *fixture { return newFixtureAt(t, t.TempDir()) }

func newFixtureAt(t testing.TB, root string) *fixture {
	f := &fixture{TB: t, env: contracttest.NewEnv(t), fsys: storage.Local{}, outputDir: filepath.Join(root, "out")}
	f.env.StateDir, f.outputURL = filepath.Join(root, "state"), "file://"+f.outputDir
	return f
}

// buildProperties returns properties for text files that never roll, overridden by
// settings of the form key=value. The path setting is relative to the output directory.
func (f *fixture) buildProperties(settings ...string) ingest.Properties {
	p := ingest.Properties{}
	for _, setting := range append([]string{"path=", "fileType=DataStream", "rollInterval=0", "rollSize=0", "rollCount=0", "timeZone=UTC"}, settings...) {
		key, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(key, "serializer") {
			key = "hdfs." + key
		}
		p[key] = value
	}
	p["hdfs.path"] = f.outputURL + p["hdfs.path"]
	return p
}

func (f *fixture) openSink(settings ...string) *sink {
	f.Helper()
	s, err := ingest.Open(&Settings{}, f.buildProperties(settings...), f.env)
	must.Succeed(f, err)
	return s.(*sink)
}

// runTransaction writes and commits batches, and aborts after an error.
func (f *fixture) runTransaction(s ingest.Sink, batches ...*ingest.Batch) (err error) {
	for _, b := range batches {
		if err == nil {
			err = s.Write(f.Context(), b.View())
		}
	}
	if err == nil {
		err = s.Commit(f.Context())
	}
	if err != nil {
		s.Abort()
	}
	return err
}

// deliverBatches opens a sink with settings, commits batches, and closes the sink.
func (f *fixture) deliverBatches(settings []string, batches ...*ingest.Batch) {
	f.Helper()
	s := f.openSink(settings...)
	must.Succeed(f, f.runTransaction(s, batches...))
	must.Succeed(f, s.Close())
}

func (f *fixture) waitForUploads(s *sink) {
	f.Helper()
	must.WaitUntil(f, "all files to be uploaded", func() bool {
		bytes, _, _ := s.Backlog()
		return bytes == 0
	})
}

func (f *fixture) listFiles() []archive.File {
	f.Helper()
	files, _, err := archive.List(f.fsys, f.outputDir)
	must.Succeed(f, err)
	return files
}

func (f *fixture) readFile(file archive.File) (batches []*ingest.Batch) {
	f.Helper()
	for b, err := range archive.Read(f.fsys, file) {
		must.Succeed(f, err)
		batches = append(batches, b)
	}
	return batches
}

func (f *fixture) readAllFiles() (batches []*ingest.Batch) {
	f.Helper()
	for _, file := range f.listFiles() {
		batches = append(batches, f.readFile(file)...)
	}
	return batches
}

// describeFiles returns one line per output file: its name with N for the number, and its event bodies.
func (f *fixture) describeFiles() (lines []string) {
	f.Helper()
	for _, file := range f.listFiles() {
		name := fileNumberPattern.ReplaceAllString(strings.TrimPrefix(file.Path, f.outputDir+"/"), ".N")
		lines = append(lines, name+": "+strings.Join(collectBodies(f.readFile(file)...), " "))
	}
	return lines
}

// assertArchived checks that the output has each event of batches exactly once, with its
// identity, and covers the same stream ranges.
func (f *fixture) assertArchived(batches ...*ingest.Batch) {
	f.Helper()
	got := f.readAllFiles()
	f.assertEqual(formatIdentities(got), formatIdentities(batches))
	f.assertEqual(collectRanges(got), collectRanges(batches))
}

// assertNoTemporaryFiles checks that the output has only finished files and their
// sidecars, and that the stage has no segments.
func (f *fixture) assertNoTemporaryFiles() {
	f.Helper()
	expected := map[string]bool{}
	for _, file := range f.listFiles() {
		expected[file.Path], expected[archive.GetSidecarPath(file.Path)] = true, true
	}
	got := map[string]bool{}
	var walkDirectory func(dir string)
	walkDirectory = func(dir string) {
		entries, err := f.fsys.ReadDir(dir)
		must.Succeed(f, err)
		for _, entry := range entries {
			if name := filepath.Join(dir, entry.Name()); entry.IsDir() && entry.Name() != reservationsDir {
				walkDirectory(name)
			} else {
				got[name] = true
			}
		}
	}
	walkDirectory(f.outputDir)
	f.assertEqual(got, expected)
	stateFiles, err := fs.Glob(os.DirFS(f.env.StateDir), "*")
	must.Succeed(f, err)
	f.assertEqual(stateFiles, []string{"journal", "lock"})
}

func (f *fixture) assertEqual(got, expected any) {
	f.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		f.Fatalf("(-expected +got):\n%.3000s", diff)
	}
}

func collectBodies(batches ...*ingest.Batch) (eventBodies []string) {
	for _, b := range batches {
		for e := range b.All() {
			eventBodies = append(eventBodies, string(e.Body))
		}
	}
	return eventBodies
}

func formatIdentities(batches []*ingest.Batch) (descriptions []string) {
	for _, b := range batches {
		line := b.FirstLine
		for e := range b.All() {
			descriptions = append(descriptions, fmt.Sprintf("%s@%d %s:%d %s %s %q", b.Stream, e.Offset, b.File, line, b.Log, b.Headers["host"], e.Body))
			line += min(line, 1)
		}
	}
	slices.Sort(descriptions)
	return descriptions
}

func collectRanges(batches []*ingest.Batch) ingest.DeliveredRanges {
	covered := ingest.DeliveredRanges{}
	for _, b := range batches {
		covered.Add(b)
	}
	return covered
}

// newTextBatch returns a batch with data at offset start of a log file.
func newTextBatch(stream string, start int, data string) *ingest.Batch {
	return &ingest.Batch{
		Stream: position.Stream(stream), Range: position.Range{Start: int64(start), End: int64(start + len(data))},
		File: "/var/log/" + stream, FirstLine: int64(start + 1), Log: "combined", Headers: map[string]string{"host": "web1"}, Data: []byte(data),
	}
}

// newNumberedBatch returns a batch of 8-byte lines numbered from first to end-1.
func newNumberedBatch(stream string, first, end int) *ingest.Batch {
	var data strings.Builder
	for i := first; i < end; i++ {
		fmt.Fprintf(&data, "%.1s%06d\n", stream, i)
	}
	b := newTextBatch(stream, 8*first, data.String())
	b.FirstLine = int64(first + 1)
	return b
}

// newHeaderBatch returns a batch with one event per value of the header key. Each body is the event's index.
func newHeaderBatch(key string, values ...string) *ingest.Batch {
	events := make([]ingest.Event, len(values))
	for i, value := range values {
		events[i] = ingest.Event{Body: fmt.Append(nil, i), Headers: []ingest.Header{{Key: key, Value: value}}}
	}
	return ingest.NewSequence().NewBatch(events)
}
