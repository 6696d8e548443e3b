//go:build cluster

package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"weir/ingest"
	"weir/ingest/codec/archive"
	"weir/internal/storage"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// newClusterFixture returns a fixture whose sink writes through url, and that reads directly from cluster.
func newClusterFixture(t *testing.T, cluster *clustertest.HDFSCluster, url string) *fixture {
	f := newFixture(t)
	var err error
	f.fsys, f.outputDir, err = storage.Resolve(cluster.URL+cluster.GenerateDirectoryPath(), storage.Options{ConfDir: cluster.ConfDir})
	must.Succeed(t, err)
	t.Cleanup(func() {
		defer f.fsys.Close()
		must.Succeed(t, f.fsys.RemoveAll(f.outputDir))
	})
	f.outputURL, f.env.ConfDir = url+f.outputDir, cluster.ConfDir
	return f
}

func TestHadoopReadsSinkOutput(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	f := newClusterFixture(t, cluster, "")
	var batches []*ingest.Batch
	for i, settings := range []string{
		"", "fileType=CompressedStream codeC=gzip", "fileType=CompressedStream codeC=snappy", "fileType=SequenceFile writeFormat=Text codeC=bzip2",
	} {
		batches = append(batches, newNumberedBatch("s", 1000*i, 1000*i+1000))
		f.deliverBatches(append(strings.Fields(settings), "rollCount=400", "path=/%c"), batches[i]) // %c contains colons, which HDFS rejects unless escaped
	}
	f.assertArchived(batches...)
	f.assertNoTemporaryFiles()
	var got []string
	for line := range strings.Lines(cluster.RunDFS("-text", f.outputDir+"/*/Flume*")) {
		got = append(got, strings.TrimSpace(line[strings.IndexByte(line, '\t')+1:])) // skips a SequenceFile's key
	}
	f.assertEqual(got, collectBodies(batches...))
}

func TestSinkWritesFileOnceAfterLostCall(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	proxy := clustertest.StartNamenodeProxy(t, cluster.Namenode)
	f := newClusterFixture(t, cluster, proxy.URL)
	s := f.openSink("rollCount=10")
	sent := 0
	for _, call := range [][2]string{
		{"complete", ".tmp"}, {"complete", ".weir"}, {"rename2", ".tmp"}, {"create", ".tmp"}, {"create", ".weir"},
		{"addBlock", ""}, {"mkdirs", reservationsDir}, {"delete", reservationsDir},
	} {
		for _, delivered := range []bool{true, false} {
			proxy.InjectFault(clustertest.RPCFault{Method: call[0], Path: call[1], Delivered: delivered})
			must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", sent, sent+10)))
			f.waitForUploads(s)
			sent += 10
			if proxy.HasPendingFault() {
				t.Fatal("the proxy did not receive the expected call", call)
			}
			f.assertArchived(newNumberedBatch("s", 0, sent))
		}
	}
	must.Succeed(t, s.Close())
	f.assertNoTemporaryFiles()
}

// faultInjectingFS calls injectFault before a file grows beyond 1 MiB.
type faultInjectingFS struct {
	storage.FS
	injectFault func()
}

type faultInjectingWriter struct {
	storage.Writer
	injectFault  func()
	writtenBytes int
}

func (f faultInjectingFS) Create(path string) (storage.Writer, error) {
	w, err := f.FS.Create(path)
	return &faultInjectingWriter{Writer: w, injectFault: f.injectFault}, err
}

func (w *faultInjectingWriter) Write(p []byte) (int, error) {
	w.writtenBytes += len(p)
	if w.writtenBytes > 1<<20 {
		w.injectFault()
	}
	return w.Writer.Write(p)
}

func TestSinkRetriesAfterDatanodeFailure(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	f := newClusterFixture(t, cluster, cluster.URL)
	s := f.openSink("rollCount=300000")
	uploadPaused, killed := make(chan struct{}), make(chan struct{})
	connections := s.roots[f.outputURL+"/"].connections
	connections[0] = faultInjectingFS{connections[0], sync.OnceFunc(func() { close(uploadPaused); <-killed })}
	b := newNumberedBatch("s", 0, 300_000)
	must.Succeed(t, f.runTransaction(s, b))
	<-uploadPaused
	if files, inUse, err := archive.List(f.fsys, f.outputDir); len(files) != 0 || inUse != 1 || err != nil {
		t.Errorf("during the upload got finished files %v, %d in use and error %v, expected only 1 in use", files, inUse, err)
	}
	cluster.KillDatanode(0)
	close(killed)
	f.waitForUploads(s)
	must.Succeed(t, s.Close())
	f.assertArchived(b)
	f.assertNoTemporaryFiles()
}

func TestWriteFailsImmediatelyWithoutPermission(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	f := newClusterFixture(t, cluster, cluster.URL)
	must.Succeed(t, f.fsys.MkdirAll(f.outputDir))
	cluster.RunDFS("-chmod", "755", f.outputDir)
	t.Setenv("HADOOP_USER_NAME", "guest")
	s := f.openSink()
	must.Succeed(t, os.Unsetenv("HADOOP_USER_NAME"))
	b := newNumberedBatch("s", 0, 5)
	err := f.runTransaction(s, b)
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "write to "+f.outputURL) {
		t.Fatalf("got %v, expected a permission error with the URL", err)
	}
	cluster.RunDFS("-chown", "guest", f.outputDir)
	must.Succeed(t, f.runTransaction(s, b))
	must.Succeed(t, s.Close())
	f.assertArchived(b)
	f.assertNoTemporaryFiles()
}

func TestSinkSurvivesFailoverWithKerberos(t *testing.T) {
	cluster := clustertest.StartSecureHDFS(t)
	t.Setenv("KRB5_CONFIG", cluster.Krb5Conf)
	f := newFixture(t)
	var err error
	f.outputURL, f.env.ConfDir = cluster.URL+cluster.GenerateDirectoryPath(), cluster.ConfDir
	f.fsys, f.outputDir, err = storage.Resolve(f.outputURL, storage.Options{ConfDir: cluster.ConfDir, Principal: cluster.Principal, Keytab: cluster.Keytab})
	must.Succeed(t, err)
	defer f.fsys.Close()
	s := f.openSink("rollCount=5", "kerberosPrincipal="+cluster.Principal, "kerberosKeytab="+cluster.Keytab)
	must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", 0, 203)))
	cluster.SwapNamenodes()
	must.RetryUntilSuccess(t, func() error { return f.runTransaction(s, newNumberedBatch("s", 203, 220)) })
	f.waitForUploads(s)
	must.Succeed(t, s.Close())
	f.assertArchived(newNumberedBatch("s", 0, 220))
	f.assertNoTemporaryFiles()
}

func TestSinkOutputMatchesFlume(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	weirOutput, flumeOutput := newClusterFixture(t, cluster, cluster.URL), newClusterFixture(t, cluster, cluster.URL)
	sinkSettings := [][]string{
		{"path=/a/%Y%m%d/%H%M", "round=true", "roundValue=10", "roundUnit=minute", "rollCount=10", "fileType=SequenceFile"},
		{"path=/b/%{host}", "filePrefix=events-", "rollSize=50", "fileType=CompressedStream", "codeC=gzip"},
	}
	b := newNumberedBatch("s", 0, 25)
	b.Headers["timestamp"] = "1572725106789"
	dir := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "log"), b.Data, 0o600))
	conf := fmt.Sprintf("a.sources=r\na.channels=c0 c1\na.sinks=k0 k1\na.sources.r.channels=c0 c1\n"+
		"a.sources.r.type=TAILDIR\na.sources.r.filegroups=f\na.sources.r.filegroups.f=%[1]s/log\na.sources.r.positionFile=%[1]s/positions\n"+
		"a.sources.r.headers.f.host=web1\na.sources.r.headers.f.timestamp=%[2]s\n", dir, b.Headers["timestamp"])
	for i, settings := range sinkSettings {
		conf += fmt.Sprintf("a.channels.c%[1]d.type=memory\na.sinks.k%[1]d.channel=c%[1]d\na.sinks.k%[1]d.type=hdfs\n", i)
		for key, value := range flumeOutput.buildProperties(slices.Concat(settings, []string{"idleTimeout=2", "minBlockReplicas=1"})...) {
			conf += fmt.Sprintf("a.sinks.k%d.%s=%s\n", i, key, value)
		}
		weirOutput.env.StateDir = t.TempDir()
		weirOutput.deliverBatches(settings, b)
	}
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(conf), 0o600))
	flume := clustertest.StartFlume(t, filepath.Join(dir, "conf"), "a")
	must.WaitUntil(t, "Flume to close its files", func() bool {
		files, _, _ := archive.List(flumeOutput.fsys, flumeOutput.outputDir)
		return len(files) >= len(weirOutput.listFiles())
	})
	flume.Stop()
	weirOutput.assertEqual(weirOutput.describeFiles(), flumeOutput.describeFiles())
}
