package warehouse

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/storage"
	"weir/internal/testutil/must"
)

// testLocation is the location of one test's warehouse.
type testLocation struct {
	t   *testing.T
	dir string
	// connect is nil for a private warehouse, whose data directory is dir.
	connect func() storage.FS
}

// fakeRemoteFS is the local disk, under a type that the warehouse treats as remote.
type fakeRemoteFS struct{ storage.Local }

func newFakeRemoteLocation(t *testing.T) testLocation {
	return testLocation{t, t.TempDir(), func() storage.FS { return fakeRemoteFS{} }}
}

// runOnRemoteBackends runs test on a fake remote file system and, with the build tag cluster, on HDFS.
func runOnRemoteBackends(t *testing.T, test func(*testing.T, testLocation)) {
	t.Run("fake-remote", func(t *testing.T) { test(t, newFakeRemoteLocation(t)) })
	runOnHDFS(t, test)
}

// runOnAllBackends runs test on the local disk and on each remote file system.
func runOnAllBackends(t *testing.T, test func(*testing.T, testLocation)) {
	t.Run("disk", func(t *testing.T) { test(t, testLocation{t: t, dir: t.TempDir()}) })
	runOnRemoteBackends(t, test)
}

// createWarehouse opens the warehouse as another process would, with its own data directory if it is remote.
func (location testLocation) createWarehouse() (*Warehouse, error) {
	if location.connect == nil {
		return Create(Config{DataDir: location.dir})
	}
	return location.createWarehouseOn(location.connect(), location.t.TempDir(), 1<<30)
}

func (location testLocation) createWarehouseOn(fsys storage.FS, dataDir string, cacheBytes int64) (*Warehouse, error) {
	location.t.Cleanup(func() { fsys.Close() })
	return connectShared(fsys, location.dir, Config{DataDir: dataDir, CacheBytes: cacheBytes}, (*Warehouse).initializeIfMissing)
}

// fileSize is the size in bytes of a file from writeNewFile.
const fileSize = 24 * 1000

func getExpectedContent(f File) string { return strings.Repeat(filepath.Base(f.Path), 1000) }

func writeNewFile(w *Warehouse, table string, day Day) File {
	f := must.Get(w.Files.NewFile(table, day))
	if err := os.WriteFile(w.Files.StagingPath(f), []byte(getExpectedContent(f)), 0o600); err != nil {
		panic(err)
	}
	return f
}

func expectContent(t *testing.T, w *Warehouse, files ...File) {
	t.Helper()
	release, err := w.Files.Pin(t.Context(), files)
	if err != nil {
		t.Error(err)
		return
	}
	defer release()
	for _, f := range files {
		if content, err := os.ReadFile(w.Files.LocalPath(f)); string(content) != getExpectedContent(f) {
			t.Errorf("%s has %d bytes of unexpected content: %v", f.Path, len(content), err)
		}
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func listNames(w *Warehouse, dir string) (names []string) {
	for _, entry := range must.Get(w.Files.fs.ReadDir(filepath.Join(w.Files.dir, dir))) {
		names = append(names, entry.Name())
	}
	return names
}
