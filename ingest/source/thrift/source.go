// Package thrift is Flume's thrift source: the service ThriftSourceProtocol
// over a framed transport.
package thrift

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"

	"weir/ingest"
	"weir/ingest/javacompat/keystore"
	"weir/ingest/source/listener"
	"weir/ingest/source/rpcserver"
)

// Config configures a Thrift source.
type Config struct {
	Host string `key:"bind" required:"" help:"the address or name to listen on"`
	Port int    `key:"port" required:"" max:"65535" help:"the port to listen on"`
	// UseBinaryProtocol selects Thrift's binary protocol instead of the compact protocol.
	UseBinaryProtocol bool
	// TLS is nil for plaintext.
	TLS *tls.Config
	rpcserver.Limits
}

// New binds the port and returns the source, which is also an io.Closer.
func New(config Config, env ingest.Env) (ingest.Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	l, err := listener.Open(config.Host, config.Port, listener.Options{TLS: config.TLS, MaxConnections: config.MaxConnections, Logger: env.Logger})
	if err != nil {
		return nil, err
	}
	return &source{l, !config.UseBinaryProtocol, rpcserver.NewMemoryPool(config.Limits), ingest.NewSequence()}, nil
}

// Settings holds the settings of Flume's thrift source.
type Settings struct {
	Config
	Protocol string `key:"protocol" default:"compact" oneof:"compact binary" help:"the Thrift protocol, which must match the senders'"`
	Kerberos bool   `key:"kerberos" default:"false" help:"must be false"`
	keystore.Server

	_ ingest.Ignored `key:"threads" help:"all connections are served concurrently"`
	_ ingest.Ignored `key:"agent-principal agent-keytab" help:"they apply only to kerberos = true"`
}

// Check implements ingest.Checker.
func (s *Settings) Check() error {
	if s.Kerberos {
		return ingest.NewSettingError("kerberos", "weir cannot authenticate Thrift peers; use the avro source with ssl and ipFilter, or Kafka with SASL")
	}
	return s.Server.Check()
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Source, error) {
	tlsConfig, err := s.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	config := s.Config
	config.TLS, config.UseBinaryProtocol = tlsConfig, s.Protocol == "binary"
	return New(config, env)
}

type source struct {
	*listener.Listener
	compact  bool
	pool     *rpcserver.MemoryPool
	sequence *ingest.Sequence
}

// Run implements ingest.Source.
func (s *source) Run(ctx context.Context, emit ingest.Emit) error {
	return s.Serve(ctx, func(ctx context.Context, c net.Conn) error { return s.serveConnection(ctx, c, emit) })
}

var errNotThrift = errors.New("the peer's data is not framed Thrift in this source's protocol; check that protocol and ssl match on both sides")

func (s *source) serveConnection(ctx context.Context, c net.Conn, emit ingest.Emit) error {
	conn, decoder, encoder := s.pool.NewConn(ctx, c), newCodec(s.compact), newCodec(s.compact)
	readCall := func(r *bufio.Reader, frame *rpcserver.Frame) (*call, error) {
		var length [4]byte
		if err := frame.ReadFull(r, length[:]); err != nil {
			return nil, err
		}
		if first, _ := r.Peek(1); !decoder.isValidPrefix(first) {
			return nil, errNotThrift
		}
		if err := frame.Read(r, binary.BigEndian.Uint32(length[:])); err != nil {
			return nil, err
		}
		return decoder.readCall(ctx, frame.Data, frame.ReserveItems)
	}
	return rpcserver.Serve(conn, readCall, func(ctx context.Context, calls []*call) error {
		var batches []*ingest.Batch
		for _, c := range calls {
			if c.exception != nil {
				s.LogWarning("call rejected", "peer", conn.RemoteAddr(), "error", c.exception)
			} else if len(c.events) > 0 {
				batches = append(batches, s.sequence.NewBatch(c.events))
			}
		}
		status := int32(statusOK)
		if len(batches) > 0 {
			if err := emit(ctx, batches...); err != nil {
				status = statusFailed
			}
		}
		var replies []byte
		for _, c := range calls {
			replies = encoder.appendReply(ctx, replies, c, status)
		}
		return conn.WriteReplies(replies)
	})
}
