package local

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/ingest/contracttest"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

func runTransaction(t testing.TB, s ingest.Sink, batches ...*ingest.Batch) error {
	for _, b := range batches {
		if err := s.Write(t.Context(), b.View()); err != nil {
			return err
		}
	}
	return s.Commit(t.Context())
}

func newLineBatch(stream string, offset int64, text string) *ingest.Batch {
	return &ingest.Batch{Stream: position.Stream(stream), Range: position.Range{Start: offset, End: offset + int64(len(text)) + 1}, Data: []byte(text + "\n")}
}

func TestLoggerPrintsFlumeFormat(t *testing.T) {
	var out bytes.Buffer
	s, err := ingest.Open(&LoggerSettings{Output: &out}, ingest.Properties{"maxBytesToLog": "18"}, contracttest.NewEnv(t))
	must.Succeed(t, err)
	must.Succeed(t, runTransaction(t, s,
		&ingest.Batch{Headers: map[string]string{"timestamp": "1", "host": "h"}, Data: []byte("hello\n")},
		&ingest.Batch{Events: []ingest.Event{
			{}, {Body: []byte("0123456789abcd\n\x1b日志")}, {Headers: []ingest.Header{{Key: "k\r", Value: "日\nEvent: \x1b[2J\u202e\u2028\x9b"}}},
		}}))
	const expected = `Event: { headers:{host=h, timestamp=1} body: 68 65 6C 6C 6F                                  hello }
Event: { headers:{} body: }
Event: { headers:{} body: 30 31 32 33 34 35 36 37 38 39 61 62 63 64 0A 1B 0123456789abcd..
00000010 E6 97                                           .. }
Event: { headers:{k\r=日\nEvent: \x1b[2J\u202e\u2028\x9b} body: }
`
	if out.String() != expected {
		t.Errorf("got\n%sexpected\n%s", &out, expected)
	}
}

func TestLoggerSatisfiesSinkContract(t *testing.T) {
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		var out bytes.Buffer
		return contracttest.SinkFixture{
			MayDuplicate: true,
			Open: func() ingest.Sink {
				s, err := (&LoggerSettings{Output: &out, MaxBytes: position.MaxLineBytes}).Open(contracttest.NewEnv(t))
				must.Succeed(t, err)
				return s
			},
			GetDeliveredBodies: func() (bodies []string) {
				for _, event := range strings.Split(out.String(), "Event: { ")[1:] {
					_, dump, _ := strings.Cut(event, " body:")
					var body, rowBytes []byte
					for row := range strings.Lines("00000000" + dump) {
						_, err := fmt.Sscanf(strings.ReplaceAll(row[9:9+3*bytesPerRow], " ", ""), "%X", &rowBytes)
						must.Succeed(t, err)
						body = append(body, rowBytes...)
					}
					bodies = append(bodies, string(body))
				}
				return bodies
			},
		}
	})
}

func TestNullCountsCommittedEvents(t *testing.T) {
	var log bytes.Buffer
	s, err := ingest.Open(new(NullSettings), ingest.Properties{"logEveryNEvents": "10"}, ingest.Env{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	must.Succeed(t, err)
	must.Succeed(t, s.Write(t.Context(), contracttest.NewTextBatch(0, 50)))
	s.Abort()
	must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(0, 9)))
	must.Succeed(t, runTransaction(t, s, contracttest.NewEventBatch(9, 32)))
	must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(32, 33)))
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "total_count=32") {
		t.Errorf("the log is %q", &log)
	}
}

// fileRollFixture holds a file_roll sink's settings and directories.
type fileRollFixture struct {
	t          testing.TB
	dir        string
	properties ingest.Properties
	env        ingest.Env
}

func newFileRollFixture(t testing.TB, overrides ingest.Properties) *fileRollFixture {
	r := &fileRollFixture{t: t, dir: filepath.Join(t.TempDir(), "new", "directory"), env: contracttest.NewEnv(t)}
	r.properties = ingest.Properties{"sink.directory": r.dir}
	maps.Copy(r.properties, overrides)
	return r
}

func (r *fileRollFixture) openSink() ingest.Sink {
	r.t.Helper()
	s, err := ingest.Open(new(FileRollSettings), r.properties, r.env)
	must.Succeed(r.t, err)
	return s
}

func (r *fileRollFixture) readFiles() map[string]string {
	entries, err := os.ReadDir(r.dir)
	must.Succeed(r.t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(r.dir, entry.Name()))
		must.Succeed(r.t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func (r *fileRollFixture) expectFiles(expected map[string]string) {
	r.t.Helper()
	if got := r.readFiles(); !maps.Equal(got, expected) {
		r.t.Errorf("got %q, expected %q", got, expected)
	}
}

func (r *fileRollFixture) readBodies() (bodies []string) {
	for name, data := range r.readFiles() {
		previousCount := len(bodies)
		for body, err := range fileformat.ReadBodies(strings.NewReader(data), name) {
			must.Succeed(r.t, err)
			bodies = append(bodies, string(body))
		}
		if len(bodies) == previousCount {
			r.t.Errorf("%s has no events", name)
		}
	}
	slices.Sort(bodies)
	return bodies
}

func TestFileRollSatisfiesSinkContract(t *testing.T) {
	for _, serializer := range []string{"TEXT", "HEADER_AND_TEXT", "AVRO_EVENT"} {
		t.Run(serializer, func(t *testing.T) {
			contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
				r := newFileRollFixture(t, ingest.Properties{"sink.serializer": serializer})
				return contracttest.SinkFixture{Open: r.openSink, GetDeliveredBodies: r.readBodies, Deduplicates: true}
			})
		})
	}
}

func TestFileRollNamesAndRollsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFileRollFixture(t, ingest.Properties{"sink.pathManager.prefix": "web-", "sink.pathManager.extension": "log"})
		s := r.openSink()
		r.expectFiles(nil)
		for i, delaySeconds := range []time.Duration{0, 29, 2, 600} {
			time.Sleep(delaySeconds * time.Second)
			must.Succeed(t, runTransaction(t, s, newLineBatch("s", int64(2*i), fmt.Sprint(i))))
		}
		contracttest.Close(t, s)
		r.expectFiles(map[string]string{"web-946684800000-1.log": "0\n1\n", "web-946684800000-2.log": "2\n", "web-946684800000-3.log": "3\n"})

		r = newFileRollFixture(t, ingest.Properties{"sink.pathManager": "rolltime", "sink.rollInterval": "0"})
		s = r.openSink()
		time.Sleep(time.Minute)
		name := time.Now().Format("20060102150405") + "-1"
		must.Succeed(t, runTransaction(t, s, newLineBatch("s", 0, "a")))
		time.Sleep(time.Hour)
		must.Succeed(t, runTransaction(t, s, newLineBatch("s", 2, "b")))
		r.expectFiles(map[string]string{name: "a\nb\n"})
	})
}

func TestFileRollSharesDirectoryWithAnotherSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer syscall.Umask(syscall.Umask(0o022))
		r := newFileRollFixture(t, nil)
		first := r.openSink()
		r.env = contracttest.NewEnv(t)
		second := r.openSink()
		must.Succeed(t, runTransaction(t, first, newLineBatch("s", 0, "a")))
		must.Succeed(t, runTransaction(t, second, newLineBatch("s", 0, "b")))
		r.expectFiles(map[string]string{"946684800000-1": "a\n", "946684800000-2": "b\n"})
		for path, expected := range map[string]os.FileMode{r.dir: 0o755, r.dir + "/946684800000-1": 0o644} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != expected {
				t.Errorf("%s: got %v and %v, expected %v", path, info, err, expected)
			}
		}
		must.Succeed(t, os.RemoveAll(r.dir))
		must.Succeed(t, runTransaction(t, first, newLineBatch("s", 2, "c")))
		must.Succeed(t, runTransaction(t, second, newLineBatch("s", 2, "d")))
		r.expectFiles(map[string]string{"946684800000-2": "c\n", "946684800000-3": "d\n"})
	})
}

func TestFileRollRejectsUncreatableDirectory(t *testing.T) {
	_, err := ingest.Open(new(FileRollSettings), ingest.Properties{"sink.directory": os.DevNull + "/logs"}, contracttest.NewEnv(t))
	if settingErr, ok := errors.AsType[*ingest.SettingError](err); !ok || settingErr.Key != "sink.directory" {
		t.Errorf("got %v", err)
	}
}

// Each disk operation is made to fail: once, or permanently, which simulates a killed process.
func TestFileRollRecoversFromEachDiskFailure(t *testing.T) {
	for serializer, killed := range map[string]bool{"TEXT": true, "AVRO_EVENT": false} {
		for failureIndex, reached := 1, true; reached; failureIndex++ {
			synctest.Test(t, func(t *testing.T) { reached = runWithInjectedFailure(t, serializer, failureIndex, killed) })
		}
	}
}

func runWithInjectedFailure(t *testing.T, serializer string, failureIndex int, killed bool) (reached bool) {
	r := newFileRollFixture(t, ingest.Properties{"sink.serializer": serializer})
	s, operationCount := r.openSink(), 0
	stop := durable.InstallWatcher(func(durable.Op, string) error {
		operationCount++
		if operationCount == failureIndex || killed && operationCount > failureIndex {
			return syscall.ENOSPC
		}
		return nil
	})
	defer stop()
	for first := 0; first < 30; first += 10 {
		time.Sleep(20 * time.Second)
		if err := runTransaction(t, s, contracttest.NewTextBatch(first, first+4), contracttest.NewTextBatch(first+4, first+10)); err == nil {
			continue
		}
		stop()
		if killed {
			s = r.openSink()
		} else {
			s.Abort()
		}
		must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(max(first-3, 0), first+10)))
	}
	expected := contracttest.MakeBodies(0, 30)
	slices.Sort(expected)
	if !slices.Equal(r.readBodies(), expected) {
		t.Errorf("%s with a failure at change %d (killed: %v) leaves %d events", serializer, failureIndex, killed, len(r.readBodies()))
	}
	return operationCount >= failureIndex
}

func TestFileRollEvictsOnlyOldRanges(t *testing.T) {
	r := newFileRollFixture(t, nil)
	s := r.openSink()
	var batches []*ingest.Batch
	for i := range int64(maxStreams + 10) {
		batches = append(batches, newLineBatch(fmt.Sprint(i), 0, "a"), newLineBatch("gaps", 10*i, "b"))
	}
	must.Succeed(t, runTransaction(t, s, batches...))
	must.Succeed(t, runTransaction(t, r.openSink(), batches...))
	if got := len(r.readBodies()); got != len(batches) {
		t.Errorf("%d events became %d", len(batches), got)
	}
	s = r.openSink()
	must.Succeed(t, runTransaction(t, s, newLineBatch("gaps", 1<<40, "c")))
	state := s.(*fileRollSink).state
	if len(state.CommittedRanges) != maxStreams || len(state.CommittedRanges["gaps"]) != maxRanges || !state.CommittedRanges["gaps"].Contains(1<<40) {
		t.Errorf("got %d retained streams, and the ranges %v for the last", len(state.CommittedRanges), state.CommittedRanges["gaps"])
	}
}

func BenchmarkFileRoll(b *testing.B) {
	s := newFileRollFixture(b, nil).openSink()
	defer s.(io.Closer).Close()
	batch := newLineBatch("s", 0, strings.Repeat(strings.Repeat("x", 249)+"\n", 16_000))
	size := int64(len(batch.Data))
	b.SetBytes(16 * size)
	b.ReportAllocs()
	for b.Loop() {
		for range 16 {
			must.Succeed(b, s.Write(b.Context(), batch.View()))
			batch.Range = position.Range{Start: batch.Range.End, End: batch.Range.End + size}
		}
		must.Succeed(b, s.Commit(b.Context()))
	}
}
