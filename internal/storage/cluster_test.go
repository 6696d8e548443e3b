//go:build cluster

package storage

import (
	"io/fs"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func openFS(t *testing.T, url string, options Options) FS {
	fsys, _, err := Resolve(url, options)
	must.Succeed(t, err)
	t.Cleanup(func() { fsys.Close() })
	return fsys
}

func statFile(t *testing.T, fsys FS, path string) *hdfs.FileInfo {
	info, err := fsys.Stat(path)
	must.Succeed(t, err)
	return info.(*hdfs.FileInfo)
}

func TestHDFSSatisfiesContract(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	runContractTests(t, openFS(t, cluster.URL, Options{ConfDir: cluster.ConfDir}), cluster.GenerateDirectoryPath())
}

func TestHDFSWritesMultiBlockFiles(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	fsys, dir := openFS(t, cluster.URL, Options{ConfDir: writeConfDir(t, "dfs.blocksize=1m")}), cluster.GenerateDirectoryPath()
	must.Succeed(t, fsys.MkdirAll(dir))
	assertRoundTrip(t, fsys, dir+"/aligned", generateRandomBytes(2<<20))
	assertRoundTrip(t, fsys, dir+"/unaligned", generateRandomBytes(2<<20+1))
	if size := statFile(t, fsys, dir+"/aligned").BlockSize(); size != 1<<20 {
		t.Errorf("got a block size of %d bytes, expected 1 MiB", size)
	}
}

func TestHDFSSetsAndEnforcesPermissions(t *testing.T) {
	cluster := clustertest.StartHDFS(t)
	fsys, dir := openFS(t, cluster.URL, Options{ConfDir: cluster.ConfDir}), cluster.GenerateDirectoryPath()
	must.Succeed(t, fsys.MkdirAll(dir))
	cluster.RunDFS("-chmod", "770", dir)
	must.Succeed(t, fsys.MkdirAll(dir+"/a/b"))
	assertRoundTrip(t, fsys, dir+"/a/file", nil)
	for path, expected := range map[string]fs.FileMode{"/a": 0o770, "/a/b": 0o770, "/a/file": 0o640} {
		if got := statFile(t, fsys, dir+path).Mode().Perm(); got != expected {
			t.Errorf("%s: got mode %v, expected %v", path, got, expected)
		}
	}
	t.Setenv("HADOOP_USER_NAME", "unauthorized")
	_, err := openFS(t, cluster.URL, Options{ConfDir: cluster.ConfDir}).Open(dir + "/a/file")
	assertErrorIs(t, err, fs.ErrPermission)
	must.FailWith(t, err, "unauthorized")
}

func TestHDFSAuthenticatesWithKerberos(t *testing.T) {
	cluster := clustertest.StartSecureHDFS(t)
	t.Setenv("KRB5_CONFIG", cluster.Krb5Conf)
	t.Setenv("KRB5CCNAME", "FILE:"+cluster.CCache)
	t.Setenv("HADOOP_CONF_DIR", cluster.ConfDir)
	keytabOptions := Options{Principal: cluster.Principal, Keytab: cluster.Keytab}
	fsys, ticketCacheFS, dir := openFS(t, cluster.URL, keytabOptions), openFS(t, "/", Options{}), cluster.GenerateDirectoryPath()
	runContractTests(t, fsys, dir)
	must.Succeed(t, fsys.MkdirAll(dir))
	assertRoundTrip(t, ticketCacheFS, dir+"/by-ticket", generateRandomBytes(200_000))

	cluster.RunDFS("-chmod", "777", dir)
	keytabOptions.ProxyUser = "alice"
	assertRoundTrip(t, openFS(t, cluster.URL, keytabOptions), dir+"/by-proxy", generateRandomBytes(100))
	if owner := statFile(t, fsys, dir+"/by-proxy").Owner(); owner != "alice" {
		t.Errorf("got owner %s, expected alice", owner)
	}
}
