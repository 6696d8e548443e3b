package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// writeConfDir returns a new directory with a core-site.xml that has the key=value settings.
func writeConfDir(t *testing.T, settings ...string) string {
	dir, properties := t.TempDir(), new(strings.Builder)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		fmt.Fprintf(properties, "<property><name>%s</name><value>\n %s\n</value></property>", key, value)
	}
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte("<configuration>"+properties.String()+"</configuration>"), 0o600))
	return dir
}

func TestResolveSelectsFileSystemAndPath(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "flume")
	t.Setenv("SECOND", "nn2.example")
	emptyConf, clusterConf := writeConfDir(t), writeConfDir(t, "fs.defaultFS=hdfs://${dfs.nameservices}", "dfs.nameservices=${env.UNSET:-prod}",
		"dfs.ha.namenodes.prod=a, b", "dfs.namenode.rpc-address.prod.a=nn1.example:9000", "dfs.namenode.rpc-address.prod.b=${env.SECOND}")
	const prodNamenodes = " [nn1.example:9000 nn2.example:8020]"
	for _, test := range []struct{ confDir, location, expected string }{
		{emptyConf, "hdfs://nn.example:9000/logs/%Y/%{host}?a#b", "hdfs://nn.example:9000/logs/%Y/%{host}?a#b [nn.example:9000]"},
		{emptyConf, "HDFS://nn.example", "hdfs://nn.example/ [nn.example:8020]"},
		{emptyConf, "hdfs://[::1]/p", "hdfs://[::1]/p [[::1]:8020]"},
		{emptyConf, "/logs/a://b", "file:///logs/a:/b"},
		{emptyConf, "file:/logs/%20", "file:///logs/%20"},
		{emptyConf, "hdfs:///p", "no namenode is specified"},
		{emptyConf, "hdfs://nn.example:port/p", "not a namenode address"},
		{emptyConf, "s3a://key:sec/secret@bucket/p", "does not support s3a"},
		{emptyConf, "hdfs://flume:secret@nn.example/p", "no user or password"},
		{emptyConf, "file://var/log", "write file:///var/log"},
		{clusterConf, "hdfs://prod/p", "hdfs://prod/p" + prodNamenodes},
		{clusterConf, "hdfs:///p", "hdfs://prod/p" + prodNamenodes},
		{clusterConf, "/p", "hdfs://prod/p" + prodNamenodes},
		{clusterConf, "p/%H:%M", "hdfs://prod/user/flume/p/%H:%M" + prodNamenodes},
		{clusterConf, "file:///p", "file:///p"},
		{writeConfDir(t, "fs.defaultFS=viewfs://all"), "/p", "does not support viewfs"},
		{writeConfDir(t, "dfs.blocksize=large"), "hdfs://nn.example/p", "dfs.blocksize"},
		{t.TempDir(), "/p", "neither core-site.xml"},
	} {
		fsys, path, err := Resolve(test.location, Options{ConfDir: test.confDir})
		got := fmt.Sprint(err)
		if err == nil {
			got = fsys.URL(path)
		}
		if h, ok := fsys.(hdfsFS); ok {
			got += fmt.Sprint(" ", h.Namenodes())
		}
		if got != test.expected && (err == nil || !strings.Contains(got, test.expected)) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, expected %s", test.location, got, test.expected)
		}
	}
}

func TestHDFSTimesOutOnUnresponsiveNamenode(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer listener.Close()
	fsys, path, err := Resolve("hdfs://"+listener.Addr().String()+"/p", Options{ConfDir: writeConfDir(t), Timeout: 50 * time.Millisecond})
	must.Succeed(t, err)
	_, err = fsys.Stat(path)
	assertErrorIs(t, err, os.ErrDeadlineExceeded)

	// The backlog has every connection that the client made. A second would double the timeout.
	must.Get(listener.Accept()).Close()
	must.Succeed(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(100*time.Millisecond)))
	_, err = listener.Accept()
	assertErrorIs(t, err, os.ErrDeadlineExceeded)

	must.Succeed(t, fsys.Close())
	must.Succeed(t, fsys.Close())
	_, err = fsys.Stat(path)
	assertErrorIs(t, err, fs.ErrClosed)
}

func TestHDFSReportsCauseOfLoginFailure(t *testing.T) {
	dir := writeConfDir(t, "hadoop.security.authentication=kerberos")
	emptyPath, corruptPath := filepath.Join(dir, "empty"), filepath.Join(dir, "corrupt")
	must.Succeed(t, os.WriteFile(emptyPath, nil, 0o600))
	must.Succeed(t, os.WriteFile(corruptPath, []byte("\x05\x02\x00\x00\x00\x7fsecret"), 0o600))
	t.Setenv("KRB5_CONFIG", emptyPath)
	t.Setenv("KRB5CCNAME", "FILE:"+emptyPath)
	for expected, options := range map[string]Options{
		"run kinit":              {},
		"cannot read the keytab": {Principal: "weir", Keytab: dir + "/none"},
		"is not a keytab":        {Principal: "weir", Keytab: corruptPath},
		"give both":              {Principal: "weir"},
	} {
		options.ConfDir = dir
		fsys, path, err := Resolve("hdfs://127.0.0.1/p", options)
		if err == nil {
			_, err = fsys.Stat(path)
		}
		if message := fmt.Sprint(err); !strings.Contains(message, expected) || strings.Contains(message, "secret") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestHDFSCloseInterruptsPendingCall(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer listener.Close()
	fsys, path, err := Resolve("hdfs://"+listener.Addr().String()+"/p", Options{ConfDir: writeConfDir(t), Timeout: time.Hour})
	must.Succeed(t, err)
	statResult := make(chan error)
	go func() {
		_, err := fsys.Stat(path)
		statResult <- err
	}()
	conn, err := listener.Accept()
	must.Succeed(t, err)
	defer conn.Close()
	must.Succeed(t, fsys.Close())
	if err := <-statResult; err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, expected a connection error", err)
	}
}
