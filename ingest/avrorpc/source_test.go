package avrorpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/ingest/contracttest"
	"weir/ingest/source/listener"
	"weir/ingest/source/rpcserver"
	"weir/internal/testutil/must"
)

// The handshake of Java's client, and one event with the header k=v and the body "hi".
const (
	javaHandshake = flumeHash + "\x00" + flumeHash + "\x00"
	encodedEvent  = "\x02\x02k\x02v\x00\x04hi"
)

func TestSourceContract(t *testing.T) {
	contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
		var source ingest.Source
		return contracttest.SourceFixture{
			Open: func() ingest.Source { source = openSource(t, nil); return source },
			Send: func(bodies []string) error {
				request := binary.AppendVarint(appendRequest([]byte(javaHandshake), messageBatch), int64(len(bodies)))
				for _, body := range bodies {
					request = avroevent.Append(request, nil, []byte(body))
				}
				c, err := net.Dial("tcp", listener.GetAddress(source))
				if err != nil {
					return err
				}
				defer c.Close()
				var response responseBuffer
				_, err = c.Write(encodeFrame(1, append(request, 0)))
				if err == nil {
					_, err = readFrame(c, &response, maxResponseBytes)
				}
				if err != nil {
					return err
				}
				return readStatus(response[4:])
			},
		}
	})
}

func TestSourceMatchesFlumeWireFormat(t *testing.T) {
	var in batchRecorder
	c := dialTCP(t, runSource(t, nil, in.emit))
	// One write has all frames. The second frame has several buffers, one of them empty.
	writeBytes(t, c, slices.Concat(
		[]byte("\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x3a"+javaHandshake+"\x00\x16appendBatch\x02"+encodedEvent+"\x00"),
		[]byte("\x00\x00\x00\x09\x00\x00\x00\x03\x00\x00\x00\x03\x00\x0ca\x00\x00\x00\x00\x00\x00\x00\x0eppend"+encodedEvent),
		encodeFrame(3, []byte("\x00\x00")),
		encodeFrame(4, []byte("\x00\x06eat")),
		encodeFrame(5, []byte("\x00\x16appendBatch\x04"+encodedEvent)),
		encodeFrame(6, []byte("\x00\x16appendBatch\x00")),
	))
	expected := slices.Concat(
		[]byte("\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00"),
		encodeFrame(9, []byte("\x00\x00\x00")),
		encodeFrame(3, nil),
		encodeFrame(4, []byte("\x00\x01\x00\x32there is no message \"eat\"")),
		encodeFrame(5, appendError(nil, avroevent.ErrMalformed)),
		encodeFrame(6, []byte("\x00\x00\x00")),
	)
	got := make([]byte, len(expected))
	if _, err := io.ReadFull(c, got); err != nil || !bytes.Equal(got, expected) {
		t.Fatalf("got  %q, %v\nexpected %q", got, err, expected)
	}
	assertEqual(t, formatEvents(false, in.listBatches()...), []string{`[{"k" "v"}] "hi"`, `[{"k" "v"}] "hi"`})
}

func TestSourceCancelsEmitOnDisconnect(t *testing.T) {
	emitting, ended := make(chan struct{}), make(chan struct{})
	c := dialTCP(t, runSource(t, nil, func(ctx context.Context, _ ...*ingest.Batch) error {
		close(emitting)
		<-ctx.Done()
		close(ended)
		return ctx.Err()
	}))
	writeBytes(t, c, encodeFrame(1, []byte(javaHandshake+"\x00\x0cappend"+encodedEvent)))
	<-emitting
	must.Succeed(t, c.(*net.TCPConn).CloseWrite())
	<-ended
	if got, _ := io.ReadAll(c); !bytes.Equal(got, encodeFrame(1, []byte("\x00\x00\x00\x00\x00\x00\x02"))) {
		t.Errorf("got %q, expected FAILED", got)
	}
}

func TestSourceRejectsMalformedAndOversizedRequests(t *testing.T) {
	var in batchRecorder
	plain := runSource(t, nil, in.emit)
	compressed := runSource(t, properties{"compression-type": "deflate", "maxFrameSize": "100000"}, in.emit)
	assertRejected := func(name string, c net.Conn, data []byte) {
		writeBytes(t, c, data)
		if n, err := c.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: got %d, %v", name, n, err)
		}
	}
	assertRejected("HTTP", dialTCP(t, plain), []byte("GET / HTTP/1.1\r\n"))
	assertRejected("TLS", dialTCP(t, plain), []byte("\x16\x03\x01\x02\x00\x01\x00\x01"))
	assertRejected("a long buffer", dialTCP(t, plain), appendFrameHeader(nil, 1, 33<<20))
	assertRejected("a negative length", dialTCP(t, plain), appendFrameHeader(nil, 1, -1))
	assertRejected("no handshake", dialTCP(t, plain), encodeFrame(1, []byte("\x00\x00")))
	assertRejected("no zlib", dialTCP(t, compressed), encodeFrame(1, []byte(javaHandshake)))
	buffer := append([]byte("\x00\x00\x20\x00"), make([]byte, 8192)...)
	assertRejected("long once inflated", newZlibConn(dialTCP(t, compressed), 9), append([]byte("\x00\x00\x00\x01\x00\x00\x00\x20"), bytes.Repeat(buffer, 13)...))

	c := dialTCP(t, plain)
	oversizedRequest := binary.AppendVarint([]byte(javaHandshake+"\x00\x16appendBatch"), rpcserver.MaxItems+1)
	writeBytes(t, c, encodeFrame(1, append(oversizedRequest, make([]byte, 2*(rpcserver.MaxItems+1)+1)...)))
	var response responseBuffer
	_, err := readFrame(c, &response, maxResponseBytes)
	must.Succeed(t, err)
	must.FailWith(t, readStatus(response[4:]), "lower the sender's batch-size")
	assertEqual(t, in.listBodies(), nil)
}

func TestIPFilterAppliesFirstMatchingRule(t *testing.T) {
	var rules IPFilterRules
	must.Succeed(t, rules.UnmarshalText([]byte("deny:ip:10.0.0.?, ALLOW:ip:10.*,allow:name:*.Example.org, allow:ip:0:0:0:0:0:0:0:1,allow:ip:fd00::*,deny:ip:*,")))
	for peer, expected := range map[string]bool{
		"10.0.0.1": false, "10.0.0.11": true, "110.0.0.1": false, "100.0.0.1": false, "::1": true, "fd00::7": true,
		"192.0.2.1 a.example.org": true, "192.0.2.1 a.example.org.example.net": false, "192.0.2.1 aexample.org": false,
	} {
		names := strings.Fields(peer)
		if got := rules.isAllowed(netip.MustParseAddr(names[0]), func() []string { return names[1:] }); got != expected {
			t.Errorf("%s: got %v", peer, got)
		}
	}
	for _, invalidRule := range []string{"permit:ip:*", "allow:host:*", "allow:ip", "deny:ip:10.0.0.0/8", "allow:ip:1.* deny:ip:*"} {
		must.FailWith(t, rules.UnmarshalText([]byte(invalidRule)), "is not a rule")
	}
	must.FailWith(t, properties{"bind": "localhost", "port": "1", "ipFilter": "true"}.Decode(&SourceSettings{}), "needs ipFilterRules")

	var in batchRecorder
	sendWithRules := func(rules string) error {
		address := runSource(t, properties{"ipFilter": "true", "ipFilterRules": rules}, in.emit)
		return runTransaction(t.Context(), openSink(t, address, nil), contracttest.NewTextBatch(0, 1))
	}
	must.Succeed(t, sendWithRules("allow:name:localhost,deny:ip:*"))
	must.FailWith(t, sendWithRules("deny:ip:127.*"), "ipFilterRules")
	assertEqual(t, in.listBodies(), contracttest.MakeBodies(0, 1))
}

// scriptedConn is a connection that reads fixed bytes and discards writes.
type scriptedConn struct {
	net.Conn
	io.Reader
}

func (s scriptedConn) Read(p []byte) (int, error)     { return s.Reader.Read(p) }
func (scriptedConn) Write(p []byte) (int, error)      { return len(p), nil }
func (scriptedConn) Close() error                     { return nil }
func (scriptedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (scriptedConn) SetWriteDeadline(time.Time) error { return nil }

func FuzzSource(f *testing.F) {
	flumeFrames := slices.Concat(encodeFrame(1, []byte(javaHandshake+"\x00\x16appendBatch\x02"+encodedEvent+"\x00")), encodeFrame(2, []byte("\x00\x0cappend"+encodedEvent)))
	weirFrames := encodeFrame(1, appendRequest(appendHandshakeRequest(nil, metaSession, "s", metaHeartbeat, "5000"), messagePing))
	for retryFlag, b := range []*ingest.Batch{contracttest.NewEventBatch(0, 2), contracttest.NewEventBatch(1, 3), contracttest.NewTextBatch(0, 2)} {
		buffers, _ := ingest.Encode(b)
		weirFrames = append(weirFrames, encodeFrame(2, slices.Concat(appendRequest(nil, messageWeir), []byte{byte(retryFlag)}, buffers[0], buffers[1]))...)
	}
	compressor := newZlibConn(scriptedConn{}, 1).(*zlibConn)
	must.Succeed(f, compressor.compress(flumeFrames))
	f.Add(false, flumeFrames)
	f.Add(false, weirFrames)
	f.Add(true, compressor.outputBuffer.Bytes())

	opened, err := ingest.Open(&SourceSettings{}, properties{"bind": "127.0.0.1", "port": "0"}, ingest.Env{Logger: slog.New(slog.DiscardHandler)})
	must.Succeed(f, err)
	defer contracttest.Close(f, opened)
	f.Fuzz(func(t *testing.T, compressed bool, data []byte) {
		var c net.Conn = scriptedConn{Reader: bytes.NewReader(data)}
		if compressed {
			c = newZlibConn(c, 0)
		}
		_ = opened.(*source).serveConn(t.Context(), c, func(_ context.Context, batches ...*ingest.Batch) error {
			for _, b := range batches {
				for e := range b.All() {
					if b.Stream == "" || e.Offset < b.Range.Start || e.Offset >= b.Range.End {
						t.Errorf("an event is at %d, in %v of %q", e.Offset, b.Range, b.Stream)
					}
				}
			}
			return nil
		})
	})
}

func FuzzResponses(f *testing.F) {
	f.Add(encodeFrame(1, appendHandshakeResponse(metaFrameSize, "1024")))
	f.Add(encodeFrame(2, appendError(nil, io.EOF)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var response responseBuffer
		if _, err := readFrame(bytes.NewReader(data), &response, maxResponseBytes); len(response) > maxResponseBytes || err == nil && len(response) > len(data) {
			t.Fatalf("%d bytes became %d", len(data), len(response))
		}
		_, _ = readHandshakeResponse(response)
		if err := readStatus(response); err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("the error has several lines: %v", err)
		}
	})
}
