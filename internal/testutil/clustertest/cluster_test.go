//go:build cluster && linux

package clustertest

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"weir/internal/testutil/must"
)

func writeTempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func TestKafkaEnforcesAuthenticationAndACLs(t *testing.T) {
	k := StartKafka(t)
	topic := k.CreateTopic(1)
	caPEM, err := os.ReadFile(k.CAFile)
	must.Succeed(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	produceRecord := func(mechanism sasl.Mechanism) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(k.SecureBroker), kgo.SASL(mechanism), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
		must.Succeed(t, err)
		defer client.Close()
		if err := client.Ping(t.Context()); err != nil {
			return err
		}
		return client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(mechanism.Name())}).FirstErr()
	}
	credentials := scram.Auth{User: k.User, Pass: k.Password}

	must.Succeed(t, produceRecord(plain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
	must.Succeed(t, produceRecord(credentials.AsSha256Mechanism()))
	if err := produceRecord(plain.Auth{User: k.User, Pass: "wrong"}.AsMechanism()); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("with a wrong password: got %v, expected %v", err, kerr.SaslAuthenticationFailed)
	}
	k.DenyAccess(topic)
	if err := produceRecord(credentials.AsSha512Mechanism()); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("with access denied: got %v, expected %v", err, kerr.TopicAuthorizationFailed)
	}
	k.AllowAccess(topic)
	must.Succeed(t, produceRecord(credentials.AsSha512Mechanism()))
	if got := k.ConsumeRecords(topic, 3); got != "PLAIN\nSCRAM-SHA-256\nSCRAM-SHA-512\n" {
		t.Errorf("got records %q, expected one for each SASL mechanism", got)
	}
}

func TestFlumeWritesToHDFS(t *testing.T) {
	hdfs := StartHDFS(t)
	directory := hdfs.GenerateDirectoryPath()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	must.Succeed(t, listener.Close())
	flume := StartFlume(t, writeTempFile(t, `
a.sources = r
a.channels = c
a.sinks = k
a.sources.r.type = avro
a.sources.r.bind = 127.0.0.1
a.sources.r.port = `+port+`
a.sources.r.channels = c
a.channels.c.type = file
a.sinks.k.type = hdfs
a.sinks.k.channel = c
a.sinks.k.hdfs.path = `+hdfs.URL+directory+`
a.sinks.k.hdfs.fileType = DataStream
a.sinks.k.hdfs.rollCount = 1
`), "a")
	flume.WaitForLog("Avro source r started")
	RunFlumeAvroClient(t, "-H", "127.0.0.1", "-p", port, "-F", writeTempFile(t, "one\ntwo\n"))
	flume.WaitForLog("Renaming")
	flume.Stop()
	// Flume may stop before it has written the second line.
	if got := hdfs.RunDFS("-text", directory+"/*"); !strings.HasPrefix(got, "one\n") {
		t.Errorf("got HDFS content %q, expected prefix %q", got, "one\n")
	}
}

func TestServersStopWhenLastUserIsKilled(t *testing.T) {
	t.Setenv("CLUSTER_DIR", t.TempDir())
	servers := newCluster(t)
	// The KDC has the shortest startup time. cat runs until Wait closes its standard input.
	userProcess := servers.newCommand("with", "sh", "-c", `"$0" start kdc && "$0" env && exec cat`, servers.scriptPath)
	userProcess.Stderr = os.Stderr
	_, err := userProcess.StdinPipe()
	must.Succeed(t, err)
	stdout, err := userProcess.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, userProcess.Start())
	scanner := bufio.NewScanner(stdout)
	for !strings.HasPrefix(scanner.Text(), "KDC=") {
		if !scanner.Scan() {
			t.Fatalf("the KDC did not start: %v", userProcess.Wait())
		}
	}
	kdcAddress := strings.TrimPrefix(scanner.Text(), "KDC=")
	conn, err := net.Dial("tcp", kdcAddress)
	must.Succeed(t, err)
	must.Succeed(t, conn.Close())

	must.Succeed(t, userProcess.Process.Kill())
	_ = userProcess.Wait() // the error only reports SIGKILL
	must.RetryUntilSuccess(t, func() error {
		if _, err := os.Stat(filepath.Join(servers.directory, "data")); err == nil {
			return errors.New("the cluster's data directory still exists")
		}
		return nil
	})
	listener, err := net.Listen("tcp", kdcAddress)
	must.Succeed(t, err)
	must.Succeed(t, listener.Close())
}
