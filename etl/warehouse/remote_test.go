package warehouse

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"weir/internal/storage"
	"weir/internal/testutil/must"
)

// faultyFS lets a test intercept the next rename and skew the clock, and records the opened files.
type faultyFS struct {
	storage.FS
	interceptRename func(rename func() error) error
	clockSkew       time.Duration
	openedNames     sync.Map
}

func (f *faultyFS) Rename(from, to string) error {
	rename := func() error { return f.FS.Rename(from, to) }
	if intercept := f.interceptRename; intercept != nil {
		f.interceptRename = nil
		return intercept(rename)
	}
	return rename()
}

func (f *faultyFS) Open(path string) (storage.File, error) {
	f.openedNames.Store(filepath.Base(path), true)
	return f.FS.Open(path)
}

func (f *faultyFS) MkdirAll(path string) error {
	if err := f.FS.MkdirAll(path); err != nil || f.clockSkew == 0 {
		return err
	}
	return f.Chtimes(path, time.Now().Add(f.clockSkew))
}

func (location testLocation) createWithFaults() (*Warehouse, *faultyFS) {
	m := &faultyFS{FS: location.connect()}
	return must.Get(location.createWarehouseOn(m, location.t.TempDir(), 1<<30)), m
}

func TestCommitResolvesRenameWithLostReply(t *testing.T) {
	runOnRemoteBackends(t, func(t *testing.T, location testLocation) {
		w, faults := location.createWithFaults()
		other := must.Get(location.createWarehouse())
		faults.interceptRename = func(rename func() error) error { return errors.Join(rename(), io.EOF) }
		must.Succeed(t, w.Commit(newLineChange(0)))

		faults.interceptRename = func(func() error) error { return errors.Join(other.Commit(newLineChange(1)), io.EOF) }
		must.Succeed(t, w.Commit(newLineChange(2)))

		var delayedRename func() error
		faults.interceptRename = func(rename func() error) error { delayedRename = rename; return io.EOF }
		if err := w.Commit(newLineChange(3)); !errors.Is(err, io.EOF) || delayedRename() == nil {
			t.Errorf("a delayed rename returned %v, or took effect after the failure", err)
		}
		if s := must.Get(other.Snapshot()); s.Lines.Counted != 3 || len(listNames(w, logDirName)) != 4 {
			t.Errorf("%d lines, and the log has %v", s.Lines.Counted, listNames(w, logDirName))
		}
	})
}

func TestCommitOfResumedWriterConflicts(t *testing.T) {
	runOnRemoteBackends(t, func(t *testing.T, location testLocation) {
		paused, faults := location.createWithFaults()
		other := must.Get(location.createWarehouse())
		faults.interceptRename = func(rename func() error) error {
			commitAll(t, other, newLineChange(0, writeNewFile(other, Hits, 1)))
			must.Succeed(t, other.CollectGarbage(time.Now().Add(time.Minute)))
			return rename()
		}
		if err := paused.Commit(newLineChange(0, writeNewFile(paused, Hits, 1))); !errors.Is(err, ErrConflict) {
			t.Errorf("got %v", err)
		}
		s := must.Get(paused.Snapshot())
		expectContent(t, paused, s.Files...)
		if s.Lines.Counted != 1 || len(listNames(paused, "hits/1970-01-02")) != 1 {
			t.Errorf("%d lines in %v", s.Lines.Counted, listNames(paused, "hits/1970-01-02"))
		}
	})
}

func TestClockSkewPreventsCommitAndGC(t *testing.T) {
	location := newFakeRemoteLocation(t)
	w, m := location.createWithFaults()
	m.clockSkew = -time.Minute
	commitAll(t, w, newLineChange(0))
	other := must.Get(location.createWarehouse())
	pending := []File{writeNewFile(other, Hits, 1)}
	must.Succeed(t, other.Files.Upload(pending))
	for _, m.clockSkew = range []time.Duration{-time.Hour, time.Hour} {
		for _, err := range []error{w.Commit(newLineChange(1)), w.CollectGarbage(time.Now().Add(time.Hour))} {
			if err == nil || !strings.Contains(err.Error(), "1h0m") && !strings.Contains(err.Error(), "59m") {
				t.Errorf("got %v", err)
			}
		}
	}
	commitAll(t, other, newLineChange(1, pending...))
}

func TestSharedWarehouseValidatesLocation(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.Mkdir(filepath.Join(dir, "orders"), 0o700))
	if _, err := Create(Config{URL: dir, DataDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "is not empty") {
		t.Errorf("got %v", err)
	}
	if _, err := Open(Config{URL: "namenode:8020/weir"}); !errors.Is(err, errInvalidURL) {
		t.Errorf("with no scheme: %v", err)
	}
	if _, err := Open(Config{URL: "file://" + dir + "/new"}); !errors.Is(err, ErrNoWarehouse) {
		t.Errorf("got %v", err)
	}
}

func TestRejectsAreStoredOnWritingHost(t *testing.T) {
	runOnRemoteBackends(t, func(t *testing.T, location testLocation) {
		dataDir := t.TempDir()
		w, other := must.Get(location.createWarehouseOn(location.connect(), dataDir, 0)), must.Get(location.createWarehouse())
		rows := []Reject{{"a.log", 1, "web", "junk", []byte("password=\xff")}, {"a.log", 2, "web", "junk", []byte("more")}}
		var ownFiles []File
		for i := range rows {
			ownFiles = append(ownFiles, must.Get(w.Files.NewFile(Rejects, 1)))
			must.Succeed(t, parquet.WriteFile(w.Files.StagingPath(ownFiles[i]), rows[i:i+1]))
		}
		commitAll(t, w, newLineChange(0, ownFiles...))
		if names := listNames(w, "."); !slices.Equal(names, []string{logDirName}) || !strings.HasPrefix(w.Files.LocalPath(ownFiles[0]), dataDir) {
			t.Errorf("the warehouse has %v, and the rejects are in %s", names, w.Files.LocalPath(ownFiles[0]))
		}
		// Neither another host nor another warehouse of this host deletes them.
		must.Succeed(t, other.CollectGarbage(time.Now().Add(time.Minute)))
		must.Succeed(t, other.CopyTo(t.Context(), filepath.Join(t.TempDir(), "copy"), func() error { return nil }))
		must.Succeed(t, must.Get(Create(Config{URL: t.TempDir(), DataDir: dataDir})).CollectGarbage(time.Now().Add(time.Minute)))
		if len(other.Files.FilterAvailable(ownFiles)) != 0 || len(w.Files.FilterAvailable(ownFiles)) != 2 {
			t.Fatalf("the writer has %v available, and the other host %v", w.Files.FilterAvailable(ownFiles), other.Files.FilterAvailable(ownFiles))
		}

		merged := must.Get(w.Files.NewFile(Rejects, 1))
		merged.Rows = must.Get(w.Files.MergeRejects(t.Context(), ownFiles, merged))
		commitAll(t, w, Change{Files: []File{merged}, RemovedPaths: []string{ownFiles[0].Path, ownFiles[1].Path}})
		if diff := cmp.Diff(rows, must.Get(parquet.ReadFile[Reject](w.Files.LocalPath(merged)))); diff != "" || merged.Rows != 2 {
			t.Error(merged.Rows, diff)
		}

		commitAll(t, other, Change{RemovedPaths: []string{merged.Path}}) // as retention on that host does
		must.Succeed(t, w.CollectGarbage(time.Now().Add(time.Minute)))
		if remaining := w.Files.FilterAvailable(append(ownFiles, merged)); len(remaining) > 0 {
			t.Errorf("%v were not deleted", remaining)
		}
	})
}

func getCachedBytes(w *Warehouse) int64 { return must.Get(w.Files.remote.cache.MeasureUsedBytes()) }

func storeFiles(t *testing.T, w *Warehouse, n int) (files []File) {
	for range n {
		files = append(files, writeNewFile(w, Hits, 1))
	}
	commitAll(t, w, Change{Files: files})
	return files
}

func TestCacheRetainsPinnedAndRecentFiles(t *testing.T) {
	runOnRemoteBackends(t, func(t *testing.T, location testLocation) {
		f := storeFiles(t, must.Get(location.createWarehouse()), 5)
		m := &faultyFS{FS: location.connect()}
		w := must.Get(location.createWarehouseOn(m, t.TempDir(), 3*fileSize))
		expectCached := func(expected ...File) {
			t.Helper()
			got := slices.DeleteFunc(slices.Clone(f), func(f File) bool { return !fileExists(w.Files.LocalPath(f)) })
			if diff := cmp.Diff(expected, got); diff != "" || getCachedBytes(w) != int64(len(expected))*fileSize {
				t.Error(getCachedBytes(w), "bytes", diff)
			}
		}
		release := must.Get(w.Files.Pin(t.Context(), f[:1]))
		// A killed process left a partial download.
		must.Succeed(t, os.WriteFile(w.Files.remote.cache.GetPath("x.part"), []byte("torn"), 0o600))
		for _, i := range []int{1, 2, 1, 3} {
			expectContent(t, w, f[i])
		}
		expectCached(f[0], f[1], f[3])

		shortContext, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		for _, tooMany := range [][]File{f[1:], f[2:]} {
			if _, err := w.Files.Pin(shortContext, tooMany); err == nil || !strings.Contains(err.Error(), "--cache-size") {
				t.Errorf("pinning %d files returned %v", len(tooMany), err)
			}
		}
		release()
		expectContent(t, w, f[2:]...)
		expectCached(f[2:]...)

		uploaded := storeFiles(t, w, 1)[0]
		expectContent(t, w, uploaded)
		if _, fetched := m.openedNames.Load(filepath.Base(uploaded.Path)); fetched || fileExists(w.Files.StagingPath(uploaded)) || getCachedBytes(w) != 3*fileSize {
			t.Errorf("an uploaded file was downloaded (%v) or is still staged, or the cache has %d bytes", fetched, getCachedBytes(w))
		}
	})
}

func TestCacheIsSharedBetweenProcesses(t *testing.T) {
	runOnRemoteBackends(t, func(t *testing.T, location testLocation) {
		files, dataDir := storeFiles(t, must.Get(location.createWarehouse()), 8), t.TempDir()
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			w := must.Get(location.createWarehouseOn(location.connect(), dataDir, 4*fileSize))
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for range 15 {
					expectContent(t, w, files[random.IntN(8)], files[random.IntN(8)])
					if used := getCachedBytes(w); used > 4*fileSize {
						t.Errorf("the cache has %d bytes", used)
					}
				}
			})
		}
		readers.Wait()
	})
}
