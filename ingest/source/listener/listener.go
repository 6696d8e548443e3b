// Package listener provides the TCP listener of the sources, with TLS, a connection limit and
// graceful shutdown.
package listener

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"weir/internal/backoff"
)

const (
	// HandshakeTimeout bounds a peer's TLS handshake.
	HandshakeTimeout = 10 * time.Second
	// The retry delays after an accept error, such as running out of file descriptors.
	initialAcceptDelay, maxAcceptDelay = 25 * time.Millisecond, 100 * time.Millisecond
	// After initialWarningCount warnings, one per warningInterval is logged, so that peers
	// cannot flood the log.
	initialWarningCount = 10
	warningInterval     = 6 * time.Second
)

// Limit is the setting for Options.MaxConnections.
type Limit struct {
	MaxConnections int `key:"maxConnections" default:"4096" min:"1" help:"the maximum number of concurrent connections; further ones are refused"`
}

// Options configures a Listener.
type Options struct {
	// TLS may be nil.
	TLS *tls.Config
	// MaxConnections is 0 for no limit.
	MaxConnections int
	Logger         *slog.Logger
}

// Listener is a net.Listener that applies its Options.
type Listener struct {
	tcp       *net.TCPListener
	options   Options
	openCount atomic.Int64
	warnings  rate.Sometimes
}

// Open listens on host and port. An empty host means all local addresses.
func Open(host string, port int, options Options) (*Listener, error) {
	address := net.JoinHostPort(host, strconv.Itoa(port))
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return nil, WrapListenError(address, err)
	}
	return &Listener{tcp: tcp.(*net.TCPListener), options: options, warnings: rate.Sometimes{First: initialWarningCount, Interval: warningInterval}}, nil
}

// WrapListenError adds address and a hint to an error from binding a TCP or UDP socket.
func WrapListenError(address string, err error) error {
	var hint string
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		hint = "; stop the process that uses the port, or choose another"
	case errors.Is(err, syscall.EACCES):
		hint = "; a port below 1024 needs root or CAP_NET_BIND_SERVICE"
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		hint = "; use an address of this machine, or 0.0.0.0 for all"
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	return fmt.Errorf("cannot listen on %s: %w%s", address, err, hint)
}

// GetAddress returns the HOST:PORT of a source that has an Addr method, such as one that
// embeds a Listener. For port 0 it shows the assigned port.
func GetAddress(source any) string { return source.(interface{ Addr() net.Addr }).Addr().String() }

// GetPeerAddress returns the remote IP address of a TCP connection.
func GetPeerAddress(c net.Conn) netip.Addr {
	return c.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return l.tcp.Addr() }

// Close closes the socket, unless Serve has already closed it.
func (l *Listener) Close() error {
	if err := l.tcp.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Accept implements net.Listener. It fails only once the listener is closed.
func (l *Listener) Accept() (net.Conn, error) {
	c, err := l.acceptWithinLimit()
	if err != nil {
		return nil, err
	}
	if l.options.TLS == nil {
		return c, nil
	}
	tlsConn := tls.Server(c, l.options.TLS)
	go RunHandshake(context.Background(), tlsConn) //nolint:errcheck // the first Read has the same error
	return tlsConn, nil
}

// RunHandshake performs the TLS handshake within HandshakeTimeout.
func RunHandshake(ctx context.Context, c *tls.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	if err := c.HandshakeContext(ctx); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return nil
}

func (l *Listener) acceptWithinLimit() (*trackedConn, error) {
	var retryBackoff *backoff.Backoff
	for {
		tcp, err := l.tcp.AcceptTCP()
		switch limit := l.options.MaxConnections; {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil:
			l.LogWarning("cannot accept a connection", "error", err)
			if retryBackoff == nil {
				retryBackoff = backoff.New(initialAcceptDelay, maxAcceptDelay)
			}
			time.Sleep(retryBackoff.NextDelay())
		case limit > 0 && l.openCount.Load() >= int64(limit):
			l.LogWarning("connection refused: too many open connections; raise maxConnections", "peer", tcp.RemoteAddr(), "limit", limit)
			_ = tcp.SetLinger(0) // a TCP reset tells the peer that no data was accepted
			tcp.Close()
		default:
			l.openCount.Add(1)
			return &trackedConn{Conn: tcp, releaseSlot: sync.OnceFunc(func() { l.openCount.Add(-1) })}, nil
		}
	}
}

// LogWarning logs a warning that a peer caused, subject to a rate limit.
func (l *Listener) LogWarning(message string, args ...any) {
	l.warnings.Do(func() { l.options.Logger.Warn(message, append(args, "listening", l.Addr())...) })
}
