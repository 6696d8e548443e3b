package rpcserver

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"weir/internal/timing"
)

const (
	// MaxPipelinedCalls is the number of unanswered calls at which a connection is no longer read.
	MaxPipelinedCalls = 256
	// A call older than staleCallAge may have timed out at the peer, which will resend it. The
	// reader therefore gets disconnectCheckDelay to detect a closed connection.
	staleCallAge, disconnectCheckDelay = time.Second, 20 * time.Millisecond
)

// Conn is a connection that receives calls.
type Conn struct {
	net.Conn
	// WaitsIndefinitely is true if the peer has no timeout for a response.
	WaitsIndefinitely bool

	pool              *MemoryPool
	ctx               context.Context
	cancel            context.CancelFunc
	lastExtensionTime time.Time // when the read deadline was last extended
}

// NewConn wraps c so that its frames are allocated from m. The connection's context derives
// from ctx.
func (m *MemoryPool) NewConn(ctx context.Context, c net.Conn) *Conn {
	connCtx, cancel := context.WithCancel(ctx)
	return &Conn{Conn: c, pool: m, ctx: connCtx, cancel: cancel}
}

func (c *Conn) extendReadDeadline() error {
	if time.Since(c.lastExtensionTime) < time.Second {
		return nil
	}
	c.lastExtensionTime = time.Now()
	return c.SetReadDeadline(c.lastExtensionTime.Add(stallTimeout))
}

// WriteReplies sends replies. After an error the connection is closed.
func (c *Conn) WriteReplies(replies []byte) error {
	err := c.SetWriteDeadline(time.Now().Add(stallTimeout))
	if err == nil {
		_, err = c.Write(replies)
	}
	if err != nil {
		c.cancelAndClose()
	}
	return err
}

func (c *Conn) cancelAndClose() {
	c.cancel()
	c.Close()
}

type queuedCall[C any] struct {
	call  C
	frame *Frame
}

// Serve handles c until it is closed. One goroutine calls readCall for each frame, and so
// detects a disconnect. Another passes all queued calls to handleCalls, in order, with a
// context that ends at a disconnect. Their frames are valid until handleCalls returns.
func Serve[C any](c *Conn, readCall func(*bufio.Reader, *Frame) (C, error), handleCalls func(context.Context, []C) error) error {
	queue := make(chan queuedCall[C], MaxPipelinedCalls)
	var readErr error
	go func() {
		defer close(queue)
		defer c.cancel()
		readErr = readCalls(c, readCall, queue)
	}()
	var err error
	for first := range queue {
		queuedCalls := []queuedCall[C]{first}
		for range len(queue) {
			queuedCalls = append(queuedCalls, <-queue)
		}
		if err == nil {
			err = handleQueuedCalls(c.ctx, queuedCalls, handleCalls)
			if err != nil {
				c.cancelAndClose()
			}
		}
		for _, queued := range queuedCalls {
			queued.frame.release()
		}
	}
	return cmp.Or(err, readErr)
}

func readCalls[C any](c *Conn, readCall func(*bufio.Reader, *Frame) (C, error), queue chan<- queuedCall[C]) error {
	r := bufio.NewReaderSize(c, 16<<10)
	for first := true; ; first = false {
		// There is no idle timeout between calls.
		c.lastExtensionTime = time.Time{}
		if err := c.SetReadDeadline(time.Time{}); err != nil {
			return err
		}
		if _, err := r.Peek(1); errors.Is(err, io.ErrUnexpectedEOF) {
			return io.EOF // an unterminated zlib or TLS stream
		} else if err != nil {
			return err
		}
		frame := &Frame{conn: c, startTime: time.Now(), isFirst: first}
		call, err := readCall(r, frame)
		if err != nil {
			frame.release()
			return err
		}
		queue <- queuedCall[C]{call, frame}
	}
}

func handleQueuedCalls[C any](connCtx context.Context, queuedCalls []queuedCall[C], handleCalls func(context.Context, []C) error) error {
	if time.Since(queuedCalls[0].frame.startTime) > staleCallAge {
		if err := timing.Sleep(connCtx, disconnectCheckDelay); err != nil {
			return io.EOF
		}
	}
	calls := make([]C, len(queuedCalls))
	for i, queued := range queuedCalls {
		calls[i] = queued.call
	}
	return handleCalls(connCtx, calls)
}
