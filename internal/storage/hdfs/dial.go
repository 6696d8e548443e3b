package hdfs

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialDatanode connects to a datanode.
func (c *Client) dialDatanode(_ context.Context, network, address string) (net.Conn, error) {
	return c.dialWithDeadlines(network, address, func(error) {})
}

// newNamenodeDialer returns the dial function of one session. It refuses an address at
// which a read or write has timed out. The library takes a timeout for a dropped idle
// connection and redials, which would double the time to detect a hung namenode.
func (c *Client) newNamenodeDialer() dialFunc {
	var timeoutErrors sync.Map // by address
	return func(_ context.Context, network, address string) (net.Conn, error) {
		if err, hasTimedOut := timeoutErrors.Load(address); hasTimedOut {
			return nil, err.(error)
		}
		return c.dialWithDeadlines(network, address, func(err error) { timeoutErrors.Store(address, err) })
	}
}

// dialWithDeadlines connects to address. The library sets no deadline on the datanode
// handshake, so the connection sets one for every read and write, and calls onTimeout if it expires.
func (c *Client) dialWithDeadlines(network, address string, onTimeout func(error)) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: c.timeout / 3}).DialContext(c.lifetime, network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, c.timeout, onTimeout, context.AfterFunc(c.lifetime, func() { conn.Close() })}, nil
}

// deadlineConn applies timeout to each Read and Write.
type deadlineConn struct {
	net.Conn
	timeout   time.Duration
	onTimeout func(error)
	// stopAutoClose unregisters the callback that closes Conn when the client is closed.
	stopAutoClose func() bool
}

func (c deadlineConn) Close() error {
	c.stopAutoClose()
	return c.Conn.Close()
}

func (c deadlineConn) Read(p []byte) (int, error) {
	return c.transferWithDeadline(c.SetReadDeadline, c.Conn.Read, p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	return c.transferWithDeadline(c.SetWriteDeadline, c.Conn.Write, p)
}

func (c deadlineConn) transferWithDeadline(setDeadline func(time.Time) error, transfer func([]byte) (int, error), p []byte) (int, error) {
	if err := setDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	n, err := transfer(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.onTimeout(err)
	}
	return n, err
}
