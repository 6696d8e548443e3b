package avrorpc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/ingest/contracttest"
	"weir/ingest/source/listener"
	"weir/internal/testutil/must"
)

type properties = ingest.Properties

func assertEqual(t testing.TB, got, expected []string) {
	t.Helper()
	if !slices.Equal(got, expected) {
		t.Fatalf("got %d events, expected %d:\n%.80q\n%.80q", len(got), len(expected), got[:min(len(got), 5)], expected[:min(len(expected), 5)])
	}
}

func extendProperties(p properties, pairs ...string) properties {
	extended := properties{}
	maps.Copy(extended, p)
	for pair := range slices.Chunk(pairs, 2) {
		extended[pair[0]] = pair[1]
	}
	return extended
}

func openSource(t testing.TB, p properties) ingest.Source {
	t.Helper()
	source, err := ingest.Open(&SourceSettings{}, extendProperties(p, "bind", "127.0.0.1", "port", "0"), contracttest.NewEnv(t))
	must.Succeed(t, err)
	return source
}

// runSource returns the address of a source that runs until the test ends.
func runSource(t testing.TB, p properties, emit ingest.Emit) string {
	t.Helper()
	source, ended := openSource(t, p), make(chan error)
	go func() { ended <- source.Run(t.Context(), emit) }()
	t.Cleanup(func() { must.Succeed(t, <-ended) })
	return listener.GetAddress(source)
}

func openSink(t testing.TB, address string, p properties) ingest.Sink {
	t.Helper()
	host, port, _ := net.SplitHostPort(address)
	sink, err := ingest.Open(&SinkSettings{}, extendProperties(p, "hostname", host, "port", port), contracttest.NewEnv(t))
	must.Succeed(t, err)
	t.Cleanup(func() { contracttest.Close(t, sink) })
	return sink
}

// runTransaction runs one transaction as the pipeline does.
func runTransaction(ctx context.Context, sink ingest.Sink, batches ...*ingest.Batch) (err error) {
	for i := 0; i < len(batches) && err == nil; i++ {
		err = sink.Write(ctx, batches[i].View())
	}
	if err == nil {
		err = sink.Commit(ctx)
	}
	if err != nil {
		sink.Abort()
	}
	return err
}

// batchRecorder records emitted batches.
type batchRecorder struct {
	mu      sync.Mutex
	batches []*ingest.Batch
}

func (in *batchRecorder) emit(_ context.Context, batches ...*ingest.Batch) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, b := range batches {
		in.batches = append(in.batches, b.Clone())
		b.Release()
	}
	return nil
}

func (in *batchRecorder) listBatches() []*ingest.Batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.batches)
}

func (in *batchRecorder) listBodies() (bodies []string) {
	for _, b := range in.listBatches() {
		for e := range b.All() {
			bodies = append(bodies, string(e.Body))
		}
	}
	return bodies
}

// formatEvents formats each event's headers and body, and its identity if includeIdentity is set.
func formatEvents(includeIdentity bool, batches ...*ingest.Batch) (events []string) {
	for _, b := range batches {
		for e := range b.All() {
			headers := b.AppendHeaders(nil, &e)
			slices.SortFunc(headers, func(a, b ingest.Header) int { return strings.Compare(a.Key, b.Key) })
			text := fmt.Sprintf("%q %q", headers, e.Body)
			if includeIdentity {
				text = fmt.Sprint(b.Stream, " ", e.Offset, " ", b.File, " ", b.Log, " ", text)
			}
			events = append(events, text)
		}
	}
	return events
}

func encodeFrame(serial uint32, payload []byte) []byte {
	return append(appendFrameHeader(nil, serial, len(payload)), payload...)
}

// startFakeFlume returns the address of a server without weir's protocol extension.
// handleCall returns the status for each call, or -1 to close the connection.
func startFakeFlume(t testing.TB, handleCall func(call *ingest.Batch) int64) string {
	l, err := listener.Open("127.0.0.1", 0, listener.Options{Logger: contracttest.NewEnv(t).Logger})
	must.Succeed(t, err)
	ended := make(chan error)
	go func() {
		ended <- l.Serve(t.Context(), func(_ context.Context, c net.Conn) error { return serveFakeFlume(c, handleCall) })
	}()
	t.Cleanup(func() { must.Succeed(t, <-ended) })
	return listener.GetAddress(l)
}

func serveFakeFlume(c net.Conn, handleCall func(*ingest.Batch) int64) error {
	var decoder avroevent.Decoder
	for in, response := bufio.NewReader(c), appendHandshakeResponse(); ; response = nil {
		var request responseBuffer
		serial, err := readFrame(in, &request, maxResponseBytes)
		if err != nil {
			return err
		}
		r := &avroevent.Reader{Unread: request}
		if response != nil {
			readHandshakeRequest(r)
		}
		skipMetadata(r)
		if string(r.ReadBytes()) == messageBatch {
			call := &ingest.Batch{}
			for range r.IterateItems {
				call.Events = append(call.Events, decoder.ReadEvent(r))
			}
			status := handleCall(call)
			if status < 0 {
				return nil
			}
			response = appendStatus(response, status)
		}
		if _, err := c.Write(encodeFrame(serial, response)); err != nil || r.Err != nil || len(r.Unread) > 0 {
			return fmt.Errorf("cannot decode or respond to a request of %d bytes", len(request))
		}
	}
}

// forceFlumeProtocol makes s use Flume's protocol with a weir source, on a plain TCP connection.
func forceFlumeProtocol(t testing.TB, s ingest.Sink) {
	c := dialTCP(t, s.(*sink).config.Address)
	l := &clientConn{tcpConn: c, conn: c, requestTimeout: time.Minute, responses: make(chan error, 1), failed: make(chan struct{}), writer: bufio.NewWriterSize(c, 64<<10)}
	must.Succeed(t, l.writeFrame(appendRequest(appendHandshakeRequest(nil), messagePing)))
	l.handshakeSerial, _ = readFrame(c, new(responseBuffer), maxResponseBytes)
	go l.readResponses(bufio.NewReader(c))
	s.(*sink).conn = l
}

func dialTCP(t testing.TB, address string) net.Conn {
	t.Helper()
	c, err := net.Dial("tcp", address)
	must.Succeed(t, err)
	must.Succeed(t, c.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { c.Close() })
	return c
}

func writeBytes(t testing.TB, c io.Writer, data []byte) {
	t.Helper()
	_, err := c.Write(data)
	must.Succeed(t, err)
}
