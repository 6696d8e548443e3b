package avrorpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"weir/ingest"
	"weir/ingest/source/listener"
	"weir/ingest/source/rpcserver"
)

// SourceConfig configures an Avro RPC source. ingest.NewDefaultConfig returns its defaults.
type SourceConfig struct {
	// Host is the address or host name to listen on, or empty for all interfaces.
	Host string
	// Port is 0 for an ephemeral port.
	Port        int
	Compression Compression
	// IPFilterRules is empty to allow all peers.
	IPFilterRules IPFilterRules
	// TLS is nil for unencrypted connections.
	TLS    *tls.Config
	Limits rpcserver.Limits
}

// NewSource validates config and returns a source that is already listening.
func NewSource(config SourceConfig, env ingest.Env) (ingest.Source, error) {
	limits := config.Limits
	if limits.MaxFrameSize <= 0 || limits.MaxConnections <= 0 {
		return nil, fmt.Errorf("the frame size limit (%d) and the connection limit (%d) must be positive", limits.MaxFrameSize, limits.MaxConnections)
	}
	tcpListener, err := listener.Open(config.Host, config.Port, listener.Options{MaxConnections: limits.MaxConnections, Logger: env.Logger})
	if err != nil {
		return nil, err
	}
	return &source{Listener: tcpListener, config: config, memory: rpcserver.NewMemoryPool(limits), sequence: ingest.NewSequence()}, nil
}

type source struct {
	*listener.Listener
	config   SourceConfig
	memory   *rpcserver.MemoryPool
	sequence *ingest.Sequence
	sessions sessionTable
}

// Run implements ingest.Source.
func (s *source) Run(ctx context.Context, emit ingest.Emit) error {
	return s.Serve(ctx, func(ctx context.Context, c net.Conn) error {
		peerAddress := listener.GetPeerAddress(c)
		if !s.config.IPFilterRules.isAllowed(peerAddress, func() []string { return lookUpVerifiedNames(ctx, peerAddress) }) {
			return errors.New("the IP filter rules deny this peer")
		}
		c, err := s.wrapConn(ctx, c)
		if err != nil {
			return err
		}
		return s.serveConn(ctx, c, emit)
	})
}

// wrapConn layers TLS and zlib over c. If both are enabled, the peer's first byte selects
// the order: Flume 1.11 runs TLS over zlib, and Flume 1.9 runs zlib over TLS.
func (s *source) wrapConn(ctx context.Context, c net.Conn) (_ net.Conn, err error) {
	compressed := s.config.Compression == CompressionDeflate
	if s.config.TLS != nil && compressed {
		var firstByte byte
		c, firstByte, err = peekFirstByte(c)
		if err != nil {
			return nil, err
		}
		const tlsHandshake = 0x16
		if firstByte != tlsHandshake {
			c, compressed = newZlibConn(c, 0), false
		}
	}
	if s.config.TLS != nil {
		tlsConn := tls.Server(c, s.config.TLS)
		if err := listener.RunHandshake(ctx, tlsConn); err != nil {
			return nil, err
		}
		c = tlsConn
	}
	if compressed {
		c = newZlibConn(c, 0)
	}
	return c, nil
}

func peekFirstByte(c net.Conn) (net.Conn, byte, error) {
	first := make([]byte, 1)
	if err := c.SetReadDeadline(time.Now().Add(listener.HandshakeTimeout)); err != nil {
		return nil, 0, err
	}
	if _, err := io.ReadFull(c, first); err != nil {
		return nil, 0, err
	}
	return peekedConn{c, io.MultiReader(bytes.NewReader(first), c)}, first[0], nil
}
