// Package network holds the sources that listen for text: netcat, syslog and http.
package network

import (
	"context"
	"errors"
	"net"

	"golang.org/x/sync/errgroup"

	"weir/ingest"
	"weir/ingest/source/batcher"
	"weir/ingest/source/listener"
)

// tcpSource batches the events of all connections to its ports.
type tcpSource struct {
	*batcher.Batcher
	ports     []tcpPort
	listeners []*listener.Listener // one for each of ports
}

// tcpPort is a port number and the handler of its connections.
type tcpPort struct {
	number           int
	handleConnection func(output *batcher.Batcher, conn net.Conn) error
}

func openTCPSource(host string, ports []tcpPort, options listener.Options) (ingest.Source, error) {
	s := &tcpSource{Batcher: batcher.New(batcher.StreamCapacity, options.Logger), ports: ports}
	for _, port := range ports {
		l, err := listener.Open(host, port.number, options)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.listeners = append(s.listeners, l)
	}
	return s, nil
}

// Run implements ingest.Source.
func (s *tcpSource) Run(ctx context.Context, emit ingest.Emit) error {
	return s.RunProducer(ctx, emit, func(ctx context.Context) error {
		servers, ctx := errgroup.WithContext(ctx)
		for i, l := range s.listeners {
			servers.Go(func() error {
				return l.Serve(ctx, func(_ context.Context, conn net.Conn) error { return s.ports[i].handleConnection(s.Batcher, conn) })
			})
		}
		return servers.Wait()
	})
}

// Addr returns the address of the first port.
func (s *tcpSource) Addr() net.Addr { return s.listeners[0].Addr() }

// Close implements io.Closer.
func (s *tcpSource) Close() (err error) {
	for _, l := range s.listeners {
		err = errors.Join(err, l.Close())
	}
	return err
}
