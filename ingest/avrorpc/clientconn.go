package avrorpc

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"weir/ingest/source/rpcserver"
)

const (
	// maxResponseBytes is large enough for a protocol definition or a stack trace.
	maxResponseBytes = 1 << 20
	// writeChunkBytes is the amount that must be written within one request timeout, and
	// the amount that is compressed at a time.
	writeChunkBytes = 256 << 10
	// readErrorTimeout is how long a failed write waits for the reader to report the cause.
	readErrorTimeout = time.Second
)

// clientConn is a sink's connection after the handshake.
type clientConn struct {
	tcpConn, conn  net.Conn
	openTime       time.Time
	requestTimeout time.Duration
	// peerMaxFrameBytes is the receiver's frame size limit if it is weir, and otherwise 0.
	peerMaxFrameBytes int
	// waitsWhileBusy disables all timeouts except that for a missing heartbeat.
	waitsWhileBusy bool

	writer                          *bufio.Writer
	lastSentSerial, handshakeSerial uint32

	responses chan error    // in call order; closed when the connection fails
	failed    chan struct{} // closed before responses
	readErr   error
}

// dial connects and performs the handshake. zlibOutside runs TLS over zlib, as Flume 1.11 does.
func (s *sink) dial(ctx context.Context, zlibOutside bool) (*clientConn, error) {
	connectCtx, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
	defer cancel()
	tcpConn, err := new(net.Dialer).DialContext(connectCtx, "tcp", s.config.Address)
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return nil, opErr.Err
	} else if err != nil {
		return nil, err
	}
	conn := &clientConn{
		tcpConn: tcpConn, conn: s.wrapConn(tcpConn, zlibOutside), openTime: time.Now(), requestTimeout: s.config.RequestTimeout,
		responses: make(chan error, rpcserver.MaxPipelinedCalls), failed: make(chan struct{}),
	}
	conn.writer = bufio.NewWriterSize(conn, 64<<10)
	reader := bufio.NewReader(conn.conn)
	cancelClose := context.AfterFunc(connectCtx, func() { tcpConn.Close() })
	err = conn.performHandshake(reader, s.sessionID)
	if !cancelClose() {
		err = fmt.Errorf("no handshake response within connect-timeout: %w", errNotAvro)
	}
	if err != nil {
		tcpConn.Close()
		return nil, handshakeError{err}
	}
	conn.waitsWhileBusy = conn.peerMaxFrameBytes > 0 && !s.failFast
	go conn.readResponses(reader)
	return conn, nil
}

// handshakeError is an error that occurred after the receiver accepted the TCP connection.
type handshakeError struct{ error }

func (e handshakeError) Unwrap() error { return e.error }

func (s *sink) wrapConn(c net.Conn, zlibOutside bool) net.Conn {
	if zlibOutside {
		return tls.Client(newZlibConn(c, 0), s.config.TLS) // Encrypted data does not compress.
	}
	if s.config.TLS != nil {
		c = tls.Client(c, s.config.TLS)
	}
	if s.config.Compression == CompressionDeflate {
		c = newZlibConn(c, s.config.CompressionLevel)
	}
	return c
}

// performHandshake sends the handshake with a ping, because the format of later calls depends on the response.
func (c *clientConn) performHandshake(reader io.Reader, sessionID string) error {
	heartbeatMillis := strconv.FormatInt(min(c.requestTimeout/4, time.Minute).Milliseconds(), 10)
	handshake := appendHandshakeRequest(nil, metaSession, sessionID, metaHeartbeat, heartbeatMillis)
	err := c.writeFrame(appendRequest(handshake, messagePing))
	var response responseBuffer
	if err == nil {
		c.handshakeSerial, err = readFrame(reader, &response, maxResponseBytes)
	}
	if isDisconnectError(err) {
		return errors.New("the receiver closed the connection during the handshake; check its log, its ipFilterRules, and that ssl and compression-type match")
	} else if err != nil {
		return err
	}
	meta, err := readHandshakeResponse(response)
	c.peerMaxFrameBytes, _ = strconv.Atoi(meta[metaFrameSize])
	return err
}

func isDisconnectError(err error) bool {
	_, isSyscallError := errors.AsType[*os.SyscallError](err)
	return isSyscallError || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// readResponses forwards responses to c.responses until the connection fails. Because it
// reads continuously, it also detects a disconnect while the sink is idle.
func (c *clientConn) readResponses(reader io.Reader) {
	defer close(c.responses)
	defer c.tcpConn.Close()
	defer close(c.failed)
	var response responseBuffer
	for expectedSerial := c.handshakeSerial + 1; ; {
		if c.peerMaxFrameBytes > 0 {
			_ = c.tcpConn.SetReadDeadline(time.Now().Add(c.requestTimeout)) // Read reports a closed connection.
		}
		response = response[:0]
		serial, err := readFrame(reader, &response, maxResponseBytes)
		switch {
		case err != nil:
			c.readErr = err
			return
		case len(response) == 0 && serial == heartbeatSerial:
		case serial != expectedSerial || len(c.responses) == cap(c.responses):
			c.readErr = errNotAvro
			return
		default:
			c.responses <- readStatus(response)
			expectedSerial++
		}
	}
}

func (c *clientConn) isAlive() bool {
	select {
	case <-c.failed:
		return false
	default:
		return true
	}
}

// sendRequest writes one call, and does not wait for the response.
func (c *clientConn) sendRequest(ctx context.Context, buffers ...[]byte) error {
	defer context.AfterFunc(ctx, func() { c.tcpConn.Close() })()
	err := c.writeFrame(buffers...)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !errors.Is(err, os.ErrDeadlineExceeded):
		// readResponses has the cause, and may still have to forward the receiver's last responses.
		select {
		case <-c.failed:
			err = c.readErr
		case <-time.After(readErrorTimeout):
		}
	}
	return c.translateError(err)
}

func (c *clientConn) writeFrame(buffers ...[]byte) error {
	size := 0
	for _, part := range buffers {
		size += len(part)
	}
	c.lastSentSerial++
	_, _ = c.writer.Write(appendFrameHeader(c.writer.AvailableBuffer(), c.lastSentSerial, size)) // Flush returns the first error.
	for _, part := range buffers {
		_, _ = c.writer.Write(part)
	}
	return c.writer.Flush()
}

// Write sets a new deadline for each chunk of p, so that a slow network does not cause a timeout.
func (c *clientConn) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, writeChunkBytes) {
		if !c.waitsWhileBusy {
			_ = c.tcpConn.SetWriteDeadline(time.Now().Add(c.requestTimeout)) // Write reports a closed connection.
		}
		n, err := c.conn.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// waitForResponse returns the status of the oldest outstanding call as response. err is a transport error.
func (c *clientConn) waitForResponse(ctx context.Context) (response, err error) {
	var expired <-chan time.Time
	if !c.waitsWhileBusy {
		expired = time.After(c.requestTimeout)
	}
	select {
	case response, ok := <-c.responses:
		if !ok {
			return nil, c.translateError(c.readErr)
		}
		return response, nil
	case <-expired:
		return nil, c.translateError(os.ErrDeadlineExceeded)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *clientConn) translateError(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no response within request-timeout (%s)", c.requestTimeout)
	case isDisconnectError(err):
		return errors.New("the receiver closed the connection")
	}
	return err
}

// responseBuffer is the frameBuffer of a sink.
type responseBuffer []byte

func (*responseBuffer) ReadFull(r io.Reader, part []byte) error {
	_, err := io.ReadFull(r, part)
	return err
}

func (b *responseBuffer) Read(r io.Reader, n uint32) error {
	start := len(*b)
	if n > uint32(maxResponseBytes-start) {
		return errNotAvro
	}
	*b = append(*b, make([]byte, n)...)
	return b.ReadFull(r, (*b)[start:])
}
