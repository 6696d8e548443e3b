package avrorpc

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"weir/ingest"
)

// SinkConfig configures an Avro RPC sink. ingest.NewDefaultConfig returns its defaults.
type SinkConfig struct {
	// Address is the receiver's HOST:PORT.
	Address string
	// TLS is nil for an unencrypted connection.
	TLS *tls.Config

	MaxCallEvents     int           `key:"batch-size" default:"100" min:"1" help:"the maximum number of events in a call to Flume, reduced if Flume fails such calls; weir receives whole batches"`
	ConnectTimeout    time.Duration `key:"connect-timeout" default:"20000" help:"the timeout in milliseconds for connecting, including the handshakes"`
	RequestTimeout    time.Duration `key:"request-timeout" default:"20000" help:"the timeout in milliseconds for a response; outside a sink group, it does not apply to a busy weir receiver that sends heartbeats"`
	ReconnectInterval time.Duration `key:"reset-connection-interval" clamp:"" default:"0" unit:"s" help:"the seconds after which to reconnect, as for a load balancer; 0 for never"`
	Compression       Compression   `key:"compression-type" default:"none" oneof:"none deflate" help:"must match the receiver's setting"`
	CompressionLevel  int           `key:"compression-level" default:"6" max:"9" help:"from 1 for the fastest to 9 for the smallest"`
}

func (c *SinkConfig) validate() error {
	host, portText, splitErr := net.SplitHostPort(c.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	switch {
	case splitErr != nil || portErr != nil || host == "" || port == 0:
		return fmt.Errorf("invalid receiver address %q: expected HOST:PORT with a port from 1 to 65535", c.Address)
	case c.MaxCallEvents < 1:
		return fmt.Errorf("the maximum number of events per call is %d, expected at least 1", c.MaxCallEvents)
	case c.ConnectTimeout <= 0 || c.RequestTimeout <= 0:
		return fmt.Errorf("the connect timeout (%s) and the request timeout (%s) must be positive", c.ConnectTimeout, c.RequestTimeout)
	case c.CompressionLevel < 0 || c.CompressionLevel > 9:
		return fmt.Errorf("the compression level is %d, expected 0 to 9", c.CompressionLevel)
	}
	return nil
}

// NewSink validates config and returns a sink, which connects on its first Write.
func NewSink(config SinkConfig) (ingest.Sink, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &sink{config: config, sessionID: rand.Text(), progress: newDeliveryProgress(), callSizer: newCallSizer(config.MaxCallEvents)}, nil
}

type sink struct {
	config      SinkConfig
	sessionID   string
	failFast    bool
	zlibOutside bool // the layer order to try first

	conn        *clientConn
	sender      sender // nil between transactions
	progress    deliveryProgress
	callSizer   callSizer
	flumeSender flumeSender // reused for its buffers
}

// sender sends the calls of one transaction.
type sender interface {
	addBatch(ctx context.Context, b *ingest.Batch) error
	// flush returns nil once the receiver has acknowledged all added batches.
	flush(ctx context.Context) error
}

// EnableFailFast implements ingest.FailFastSink.
func (s *sink) EnableFailFast() { s.failFast = true }

// Write implements ingest.Sink.
func (s *sink) Write(ctx context.Context, b *ingest.Batch) error {
	defer b.Release()
	if s.sender == nil {
		if err := s.beginTransaction(ctx); err != nil {
			return fmt.Errorf("cannot connect to %s: %w", s.config.Address, err)
		}
	}
	for _, unsent := range s.progress.addBatch(b) {
		if err := s.sender.addBatch(ctx, unsent); err != nil {
			return fmt.Errorf("%s: %w", s.config.Address, err)
		}
	}
	return nil
}

func (s *sink) beginTransaction(ctx context.Context) error {
	if l, reset := s.conn, s.config.ReconnectInterval; l == nil || !l.isAlive() || reset > 0 && time.Since(l.openTime) > reset {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	s.progress.beginTransaction()
	if s.conn.peerMaxFrameBytes > 0 {
		s.sender = &weirSender{conn: s.conn, progress: &s.progress}
	} else {
		s.flumeSender.reset(s.conn, &s.progress, &s.callSizer)
		s.sender = &s.flumeSender
	}
	return nil
}

// connect tries both layer orders if TLS and zlib are both enabled, because the receiver's
// Flume version is unknown. It starts with zlib over TLS, in which compression is effective.
func (s *sink) connect(ctx context.Context) (err error) {
	s.disconnect()
	s.conn, err = s.dial(ctx, s.zlibOutside)
	_, isHandshakeError := errors.AsType[handshakeError](err)
	if isHandshakeError && s.config.TLS != nil && s.config.Compression == CompressionDeflate && !isCertificateError(err) && ctx.Err() == nil {
		s.zlibOutside = !s.zlibOutside
		s.conn, err = s.dial(ctx, s.zlibOutside)
	}
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	return err
}

func isCertificateError(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// Commit implements ingest.Sink.
func (s *sink) Commit(ctx context.Context) error {
	if s.sender == nil {
		return nil
	}
	if err := s.sender.flush(ctx); err != nil {
		return fmt.Errorf("%s: %w", s.config.Address, err)
	}
	s.sender = nil
	return nil
}

// Abort implements ingest.Sink. Closing the connection makes a weir receiver cancel its
// pending calls.
func (s *sink) Abort() {
	pipelined, _ := s.sender.(*weirSender)
	s.disconnect()
	if pipelined != nil {
		pipelined.drainResponses()
	}
	s.progress.abortTransaction()
}

// Close implements io.Closer.
func (s *sink) Close() error {
	s.disconnect()
	return nil
}

func (s *sink) disconnect() {
	if s.conn != nil {
		s.conn.tcpConn.Close()
	}
	s.conn, s.sender = nil, nil
}
