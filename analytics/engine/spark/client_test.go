package spark

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"weir/internal/storage"
	"weir/internal/testutil/must"
)

func openListener(t *testing.T, hostPort string) net.Listener {
	l := must.Get(net.Listen("tcp", hostPort))
	t.Cleanup(func() { l.Close() })
	return l
}

func TestCheckDiagnosesWrongServers(t *testing.T) {
	closed := openListener(t, "127.0.0.1:0")
	// A Spark master closes a connection that does not use its protocol.
	master := openListener(t, "127.0.0.1:0")
	go func() {
		for conn, err := master.Accept(); err == nil; conn, err = master.Accept() {
			_, _ = io.CopyN(io.Discard, conn, 8)
			conn.Close()
		}
	}()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	startGRPCServer := func(options ...grpc.ServerOption) string {
		l, server := openListener(t, "127.0.0.1:0"), grpc.NewServer(options...)
		t.Cleanup(server.Stop)
		go func() { _ = server.Serve(l) }()
		return l.Addr().String()
	}
	otherService := startGRPCServer()
	authService := startGRPCServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return status.Error(codes.Unauthenticated, "not "+metadata.ValueFromIncomingContext(stream.Context(), "authorization")[0])
	}))
	closed.Close()

	for endpoint, expected := range map[string]string{
		closed.Addr().String():          "cannot connect to",
		master.Addr().String():          "not a Spark master's",
		web.Listener.Addr().String():    "not a Spark Connect server",
		otherService:                    "not a Spark Connect server",
		otherService + "/;use_ssl=true": "no TLS connection",
		authService:                     "denied access (not Bearer TOKEN)",
	} {
		err := must.Get(Open("spark://"+endpoint+";token=secret", storage.Options{})).Check(t.Context())
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
