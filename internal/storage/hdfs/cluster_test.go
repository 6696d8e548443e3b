//go:build cluster && linux

package hdfs

import (
	"bytes"
	"io"
	"testing"
	"time"

	"weir/internal/kerberos"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func assertRoundTrip(t *testing.T, client *Client, path string) {
	t.Helper()
	expected := []byte("the content of " + path)
	w := must.Get(client.Create(path))
	must.Get(w.Write(expected))
	must.Succeed(t, w.Close())
	r := must.Get(client.Open(path))
	defer r.Close()
	if content := must.Get(io.ReadAll(r)); !bytes.Equal(content, expected) {
		t.Fatalf("got %q, expected %q", content, expected)
	}
}

func newSecureClient(t *testing.T, cluster *clustertest.SecureHDFSCluster) *Client {
	t.Setenv("KRB5_CONFIG", cluster.Krb5Conf)
	options := Options{Credentials: kerberos.Credentials{Principal: cluster.Principal, Keytab: cluster.Keytab}, Timeout: must.Timeout}
	client := must.Get(NewClient(must.Get(LoadConf(cluster.ConfDir)), cluster.URL[len("hdfs://"):], options))
	t.Cleanup(func() { client.Close() })
	return client
}

func TestClientWaitsWhileAllNamenodesAreStandby(t *testing.T) {
	cluster := clustertest.StartSecureHDFS(t)
	client, dir := newSecureClient(t, cluster), cluster.GenerateDirectoryPath()
	must.Succeed(t, client.MkdirAll(dir+"/source"))

	results := make(chan error, 2)
	cluster.RunWithoutActiveNamenode(func() {
		go func() { results <- client.MkdirAll(dir + "/created") }()
		go func() { results <- client.Rename(dir+"/source", dir+"/renamed") }()
		time.Sleep(time.Second)
	})
	must.Succeed(t, <-results)
	must.Succeed(t, <-results)
}

func TestClientSurvivesReloginAndFailover(t *testing.T) {
	cluster := clustertest.StartSecureHDFS(t)
	client := newSecureClient(t, cluster)
	dir := cluster.GenerateDirectoryPath()
	must.Succeed(t, client.MkdirAll(dir))

	// A file stays open across a new login and a failover.
	const fileBytes = 100_000
	w := must.Get(client.Create(dir + "/open"))
	must.Get(w.Write(make([]byte, fileBytes)))
	expiredSession := client.currentSession
	expiredSession.startedAt = expiredSession.startedAt.Add(-maxSessionAge)
	cluster.SwapNamenodes()
	assertRoundTrip(t, client, dir+"/after-failover")
	must.Succeed(t, w.Close())
	if size := must.Get(client.Stat(dir + "/open")).Size(); size != fileBytes {
		t.Errorf("got %d bytes, expected %d", size, fileBytes)
	}
	if client.currentSession == expiredSession {
		t.Error("the expired session is still in use")
	}

	cluster.KillActiveNamenode()
	must.Succeed(t, client.MkdirAll(dir+"/after-kill"))
	assertRoundTrip(t, client, dir+"/after-kill/file")
}
