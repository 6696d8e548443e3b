//go:build cluster

package avrorpc

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/source/listener"
	"weir/ingest/source/thrift"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// generateKeyStores creates a key store, and a trust store with its certificate.
func generateKeyStores(t *testing.T, kind, algorithm string) properties {
	keys, cert, trust := filepath.Join(t.TempDir(), "keys"), filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "trust")
	for _, args := range [][]string{
		{"-genkeypair", "-keystore", keys, "-keyalg", algorithm, "-dname", "CN=collector", "-keypass", "secret"},
		{"-exportcert", "-keystore", keys, "-file", cert},
		{"-importcert", "-keystore", trust, "-file", cert, "-noprompt"},
	} {
		if out, err := exec.CommandContext(t.Context(), "keytool", append(args, "-storetype", kind, "-storepass", "secret")...).CombinedOutput(); err != nil {
			t.Fatalf("keytool: %v: %s", err, out)
		}
	}
	return properties{
		"ssl": "true", "keystore": keys, "keystore-password": "secret", "keystore-type": kind,
		"truststore": trust, "truststore-password": "secret", "truststore-type": kind,
	}
}

// relay is a chain of weir's sink, Flume's avro source, a memory channel with the default
// transactionCapacity, a Flume sink, and weir's source.
type relay struct {
	name, sinkType string
	properties     properties
	flumeAddress   string
	recorder       *batchRecorder
}

// start runs weir's source, and returns the relay's lines for the Flume configuration file.
func (r *relay) start(t *testing.T) string {
	var weirAddress string
	r.recorder = new(batchRecorder)
	if r.sinkType == "avro" {
		weirAddress = runSource(t, r.properties, r.recorder.emit)
	} else {
		source, err := ingest.Open(&thrift.Settings{}, extendProperties(r.properties, "bind", "127.0.0.1", "port", "0"), contracttest.NewEnv(t))
		must.Succeed(t, err)
		ended := make(chan error)
		go func() { ended <- source.Run(t.Context(), r.recorder.emit) }()
		t.Cleanup(func() { must.Succeed(t, <-ended) })
		weirAddress = listener.GetAddress(source)
	}
	portProbe, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	r.flumeAddress = portProbe.Addr().String()
	must.Succeed(t, portProbe.Close())
	_, flumePort, _ := net.SplitHostPort(r.flumeAddress)
	_, weirPort, _ := net.SplitHostPort(weirAddress)

	var file strings.Builder
	for kind, p := range map[string]properties{
		"sources":  extendProperties(r.properties, "type", "avro", "bind", "127.0.0.1", "port", flumePort, "channels", r.name),
		"channels": {"type": "memory", "capacity": "10000"},
		"sinks":    extendProperties(r.properties, "type", r.sinkType, "hostname", "127.0.0.1", "port", weirPort, "channel", r.name),
	} {
		for key, value := range p {
			fmt.Fprintf(&file, "a1.%s.%s.%s = %s\n", kind, r.name, key, value)
		}
	}
	return file.String()
}

func (r *relay) waitForEvents(t *testing.T, eventCount int) {
	must.WaitUntil(t, "the relayed events", func() bool { return len(r.recorder.listBodies()) >= eventCount })
}

func TestRelayThroughRealFlumePreservesEvents(t *testing.T) {
	jks, pkcs12 := generateKeyStores(t, "JKS", "RSA"), generateKeyStores(t, "PKCS12", "EC")
	relays := []*relay{
		{name: "plain", sinkType: "avro"},
		{name: "deflate", sinkType: "avro", properties: properties{"compression-type": "deflate"}},
		{name: "jks", sinkType: "avro", properties: jks},
		{name: "pkcs12", sinkType: "avro", properties: extendProperties(pkcs12, "include-protocols", "TLSv1.2")},
		{name: "both", sinkType: "avro", properties: extendProperties(jks, "compression-type", "deflate")},
		{name: "compact", sinkType: "thrift"},
		{name: "binary", sinkType: "thrift", properties: properties{"protocol": "binary"}},
		{name: "thrifttls", sinkType: "thrift", properties: jks},
	}
	var file, names string
	for _, r := range relays {
		file, names = file+r.start(t), names+" "+r.name
	}
	path := filepath.Join(t.TempDir(), "flume.conf")
	must.Succeed(t, os.WriteFile(path, fmt.Appendf([]byte(file), "a1.sources =%s\na1.channels =%[1]s\na1.sinks =%[1]s\n", names), 0o600))
	flume := clustertest.StartFlume(t, path, "a1")

	sent := newMixedBatches()
	sent[1].Events[3].Body = generateAccessLog().Data[:300_000]
	// Each call ends with a large, highly compressible body.
	for i := 49; i < len(sent[1].Events); i += 100 {
		sent[1].Events[i].Body = []byte(strings.Repeat("\x00\x01\xfe\xff", 100_000))
	}
	for _, r := range relays {
		flume.WaitForLog("Avro source " + r.name + " started")
		t.Run(r.name, func(t *testing.T) {
			s := openSink(t, r.flumeAddress, extendProperties(r.properties, "batch-size", "1000"))
			must.Succeed(t, runTransaction(t.Context(), s, sent...))
			if s := s.(*sink); s.zlibOutside != (r.name == "both") || s.conn.peerMaxFrameBytes != 0 {
				t.Errorf("got zlibOutside=%v and a peer frame limit of %d", s.zlibOutside, s.conn.peerMaxFrameBytes)
			}
		})
	}
	for _, r := range relays {
		t.Run(r.name+" and back", func(t *testing.T) {
			expected := formatEvents(false, sent...)
			r.waitForEvents(t, len(expected))
			assertEqual(t, formatEvents(false, r.recorder.listBatches()...), expected)
		})
	}
}
