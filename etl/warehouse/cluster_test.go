//go:build cluster

package warehouse

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"weir/internal/storage"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func newHDFSLocation(t *testing.T, cluster *clustertest.HDFSCluster, url string) testLocation {
	return testLocation{t, cluster.GenerateDirectoryPath(), func() storage.FS {
		fsys, _, err := storage.Resolve(url, storage.Options{ConfDir: cluster.ConfDir})
		must.Succeed(t, err)
		return fsys
	}}
}

func runOnHDFS(t *testing.T, test func(*testing.T, testLocation)) {
	t.Run("hdfs", func(t *testing.T) {
		cluster := clustertest.StartHDFS(t)
		test(t, newHDFSLocation(t, cluster, cluster.URL))
	})
}

func TestCommitSurvivesBrokenConnection(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	proxy := clustertest.StartNamenodeProxy(t, cluster.Namenode)
	w := must.Get(newHDFSLocation(t, cluster, proxy.URL).createWarehouse())
	direct := newHDFSLocation(t, cluster, cluster.URL)
	direct.dir = w.Files.dir
	reader := must.Get(direct.createWarehouse())
	for i, c := range []struct {
		method              string
		delivered, succeeds bool
	}{
		{"complete", true, true}, {"complete", false, true},
		{"rename2", true, true}, {"rename2", false, false},
		{"create", true, false}, {"fsync", true, false},
		{"mkdirs", true, true}, {"setTimes", true, true},
	} {
		proxy.InjectFault(clustertest.RPCFault{Method: c.method, Delivered: c.delivered})
		err := w.Commit(newLineChange(int64(i), writeNewFile(w, Hits, 1)))
		if proxy.HasPendingFault() || (err == nil) != c.succeeds {
			t.Errorf("%+v: %v", c, err)
		}
		if err != nil {
			commitAll(t, w, newLineChange(int64(i), writeNewFile(w, Hits, 1)))
		}
		s := must.Get(reader.Snapshot())
		expectContent(t, reader, s.Files...)
		if len(s.Files) != i+1 {
			t.Fatalf("%+v: %d files, expected %d", c, len(s.Files), i+1)
		}
	}
}

// midWriteFaultFS calls injectFault after the first MiB of a file is written.
type midWriteFaultFS struct {
	storage.FS
	injectFault func()
}

func (f midWriteFaultFS) Create(path string) (storage.Writer, error) {
	w, err := f.FS.Create(path)
	return &midWriteFaultWriter{Writer: w, injectFault: f.injectFault}, err
}

type midWriteFaultWriter struct {
	storage.Writer
	injectFault  func()
	writtenBytes int
}

func (w *midWriteFaultWriter) Write(location []byte) (int, error) {
	w.writtenBytes += len(location)
	if w.writtenBytes > 1<<20 {
		w.injectFault()
	}
	return w.Writer.Write(location)
}

func TestUploadSurvivesDatanodeFailure(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	location := newHDFSLocation(t, cluster, cluster.URL)
	w := must.Get(location.createWarehouseOn(midWriteFaultFS{location.connect(), sync.OnceFunc(func() { cluster.KillDatanode(0) })}, t.TempDir(), 0))
	f, content := must.Get(w.Files.NewFile(Hits, 1)), must.Get(io.ReadAll(io.LimitReader(rand.Reader, 4<<20)))
	must.Succeed(t, os.WriteFile(w.Files.StagingPath(f), content, 0o600))
	commitAll(t, w, newLineChange(0, f), newLineChange(1, writeNewFile(w, Hits, 1)))

	if got := must.Get(storage.ReadFile(w.Files.fs, filepath.Join(w.Files.dir, f.Path))); !bytes.Equal(got, content) {
		t.Errorf("HDFS has %d bytes of unexpected content", len(got))
	}
	if files, log := listNames(w, filepath.Dir(f.Path)), listNames(w, logDirName); len(files) != 2 || len(log) != 3 {
		t.Errorf("the warehouse has the files %v and the commits %v", files, log)
	}
	if replicas := cluster.RunDFS("-stat", "%r", filepath.Join(w.Files.dir, f.Path)); replicas != "2\n" {
		t.Errorf("the replication factor is %q, expected 2", replicas)
	}
}
