package listener

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// At shutdown, a connection stays readable for readGracePeriod, to drain received data, and
// writable for writeGracePeriod, to acknowledge that data after it is emitted.
const (
	readGracePeriod  = 200 * time.Millisecond
	writeGracePeriod = 4 * time.Second
)

// Serve calls handle for each connection in a goroutine of its own, after the TLS
// handshake, and then closes it. An error other than io.EOF is logged.
//
// When ctx ends, the listener is closed. Reads fail after readGracePeriod and writes after
// writeGracePeriod, and Serve returns nil once all handlers have returned.
func (l *Listener) Serve(ctx context.Context, handle func(ctx context.Context, c net.Conn) error) error {
	defer context.AfterFunc(ctx, func() { l.Close() })()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		c, err := l.acceptWithinLimit()
		if err != nil && ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		handlers.Go(func() {
			err := l.serveConnection(ctx, c, handle)
			if err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
				l.LogWarning("connection closed", "peer", c.RemoteAddr(), "error", err)
			}
		})
	}
}

func (l *Listener) serveConnection(ctx context.Context, c *trackedConn, handle func(context.Context, net.Conn) error) error {
	defer c.Close()
	defer context.AfterFunc(ctx, c.beginShutdown)()
	if l.options.TLS == nil {
		return handle(ctx, c)
	}
	tlsConn := tls.Server(c, l.options.TLS)
	defer tlsConn.Close()
	if err := RunHandshake(ctx, tlsConn); err != nil {
		return err
	}
	return handle(ctx, tlsConn)
}

// trackedConn counts toward MaxConnections until it is closed. After beginShutdown, its
// handler cannot change the deadlines.
type trackedConn struct {
	net.Conn
	releaseSlot func()

	mu      sync.Mutex
	stopped bool
}

func (c *trackedConn) Close() error {
	c.releaseSlot()
	return c.Conn.Close()
}

func (c *trackedConn) beginShutdown() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	// These fail only if the connection is closed.
	_ = c.Conn.SetReadDeadline(time.Now().Add(readGracePeriod))
	_ = c.Conn.SetWriteDeadline(time.Now().Add(writeGracePeriod))
}

func (c *trackedConn) SetDeadline(t time.Time) error {
	return c.setDeadlineUnlessStopped(c.Conn.SetDeadline, t)
}
func (c *trackedConn) SetReadDeadline(t time.Time) error {
	return c.setDeadlineUnlessStopped(c.Conn.SetReadDeadline, t)
}
func (c *trackedConn) SetWriteDeadline(t time.Time) error {
	return c.setDeadlineUnlessStopped(c.Conn.SetWriteDeadline, t)
}

func (c *trackedConn) setDeadlineUnlessStopped(setDeadline func(time.Time) error, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	return setDeadline(t)
}
