package listener

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"weir/ingest/javacompat/keystore"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/internal/testutil/must"
)

func openListener(t *testing.T, options Options) *Listener {
	options.Logger = slog.New(slog.DiscardHandler)
	l, err := Open("127.0.0.1", 0, options)
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, l.Close()) })
	return l
}

func startServer(t *testing.T, l *Listener, handle func(context.Context, net.Conn) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	serveResult := make(chan error)
	go func() { serveResult <- l.Serve(ctx, handle) }()
	return func() { cancel(); must.Succeed(t, <-serveResult) }
}

func handleEcho(_ context.Context, c net.Conn) error {
	_, err := io.Copy(c, c)
	return err
}

// dialAndEcho returns a connection that has echoed a line, or nil.
func dialAndEcho(t *testing.T, dial func(network, address string) (net.Conn, error), l *Listener) net.Conn {
	c, err := dial("tcp", GetAddress(l))
	if err != nil {
		return nil
	}
	t.Cleanup(func() { c.Close() })
	_, _ = io.WriteString(c, "hello, there\n")
	line, _ := bufio.NewReader(c).ReadString('\n')
	if line != "hello, there\n" {
		return nil
	}
	return c
}

func TestOpenAddsHintWhenPortIsInUse(t *testing.T) {
	l := openListener(t, Options{})
	_, err := Open("127.0.0.1", l.Addr().(*net.TCPAddr).Port, Options{})
	expected := "cannot listen on " + GetAddress(l) + ": bind: address already in use; stop the process"
	if err == nil || !strings.HasPrefix(err.Error(), expected) {
		t.Errorf("got %v", err)
	}
}

func TestListenerRefusesConnectionsOverLimit(t *testing.T) {
	l := openListener(t, Options{MaxConnections: 1})
	defer startServer(t, l, handleEcho)()
	first := dialAndEcho(t, net.Dial, l)
	if first == nil || dialAndEcho(t, net.Dial, l) != nil {
		t.Fatal("expected one connection served")
	}
	first.Close()
	must.WaitUntil(t, "a free connection slot", func() bool { return dialAndEcho(t, net.Dial, l) != nil })
}

func TestServeLetsHandlerFinishAtShutdown(t *testing.T) {
	l := openListener(t, Options{})
	reading := make(chan struct{})
	stop := startServer(t, l, func(_ context.Context, c net.Conn) error {
		first := make([]byte, 1)
		_, _ = c.Read(first)
		close(reading)
		remaining, _ := io.ReadAll(c)
		_ = c.SetDeadline(time.Time{}) // must not override the shutdown deadline
		_, _ = c.Read(make([]byte, 1))
		_, err := c.Write(append(first, remaining...))
		return err
	})
	c, err := net.Dial("tcp", GetAddress(l))
	must.Succeed(t, err)
	defer c.Close()
	_, err = io.WriteString(c, "buffered")
	must.Succeed(t, err)
	<-reading
	stop()
	got, err := io.ReadAll(c)
	if string(got) != "buffered" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestListenerServesOnlyTLSWhenConfigured(t *testing.T) {
	store := keystoretest.WriteSelfSignedStore(t)
	server, err := (&keystore.Server{SSL: true, Keystore: store}).LoadTLSConfig()
	must.Succeed(t, err)
	client, err := (&keystore.Client{SSL: true, Truststore: store}).LoadTLSConfig("localhost")
	must.Succeed(t, err)

	l := openListener(t, Options{TLS: server})
	defer startServer(t, l, handleEcho)()
	idleConn, err := net.Dial("tcp", GetAddress(l))
	must.Succeed(t, err)
	defer idleConn.Close()
	if dialAndEcho(t, net.Dial, l) != nil || dialAndEcho(t, (&tls.Dialer{Config: client}).Dial, l) == nil {
		t.Error("expected only TLS served")
	}

	l = openListener(t, Options{TLS: server})
	go http.Serve(l, http.NotFoundHandler()) //nolint:errcheck // it ends when l is closed
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: client, DisableKeepAlives: true}}).Get("https://" + GetAddress(l))
	must.Succeed(t, err)
	response.Body.Close()
	if response.StatusCode != http.StatusNotFound {
		t.Errorf("got %s", response.Status)
	}
}
