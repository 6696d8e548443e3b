package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"weir/ingest"
	"weir/ingest/source/batcher"
	"weir/ingest/source/listener"
	"weir/internal/timing"
)

const (
	// datagramQueueBytes is how much weir queues while Emit blocks. receiveBufferBytes is the
	// requested socket buffer, which holds datagrams while weir is not scheduled.
	datagramQueueBytes = 32 << 20
	receiveBufferBytes = 16 << 20
	// maxDatagramBytes exceeds UDP's limit, and the default limit of a Unix socket.
	maxDatagramBytes = 256 << 10
	// chunkBytes is the size of one allocation for event bodies.
	chunkBytes = 64 << 10
	// drainTimeout is how long received datagrams are still read at shutdown.
	drainTimeout = 200 * time.Millisecond

	unixPrefix = "unix:"
)

// datagramSocket is a *net.UDPConn or a *net.UnixConn.
type datagramSocket interface {
	net.Conn
	syscall.Conn
	SetReadBuffer(bytes int) error
}

// datagramSource reads without backpressure, because the kernel would drop unread datagrams.
type datagramSource struct {
	*batcher.Batcher
	socket datagramSocket
	decode datagramDecoder
}

// datagramDecoder takes ownership of datagram, and appends its events to events.
type datagramDecoder func(events []ingest.Event, datagram []byte, peer netip.AddrPort) []ingest.Event

// joinDatagramAddress returns HOST:PORT, or host unchanged if it is unix:PATH.
func joinDatagramAddress(host string, port int) string {
	if strings.HasPrefix(host, unixPrefix) {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

func validateDatagramAddress(address string) error {
	if path, ok := strings.CutPrefix(address, unixPrefix); ok && path != "" {
		return nil
	}
	_, port, splitErr := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil {
		return fmt.Errorf("invalid address %q: expected HOST:PORT with a port up to 65535, such as 127.0.0.1:5514, or unix:PATH", address)
	}
	return nil
}

func openDatagramSource(address string, env ingest.Env, decode datagramDecoder) (ingest.Source, error) {
	err := validateDatagramAddress(address)
	if err != nil {
		return nil, err
	}
	var socket net.PacketConn
	if path, ok := strings.CutPrefix(address, unixPrefix); ok {
		socket, err = listenUnix(path)
	} else {
		socket, err = net.ListenPacket("udp", address)
	}
	if err != nil {
		return nil, listener.WrapListenError(address, err)
	}
	s := &datagramSource{batcher.New(datagramQueueBytes, env.Logger), socket.(datagramSocket), decode}
	growReceiveBuffer(s.socket)
	return s, nil
}

// listenUnix creates a socket that every user may write to, like a UDP port, because nginx's
// workers run as another user. The directory's permissions can restrict access.
func listenUnix(path string) (net.PacketConn, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if c, err := net.Dial("unixgram", path); err == nil {
			c.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // stale after a crash; if this fails, ListenPacket reports the error
		}
	}
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// Addr returns the socket's address.
func (s *datagramSource) Addr() net.Addr { return s.socket.LocalAddr() }

// Close implements io.Closer.
func (s *datagramSource) Close() error {
	if address, ok := s.Addr().(*net.UnixAddr); ok {
		_ = os.Remove(address.Name) // if this fails, the next start removes it
	}
	return s.socket.Close()
}

// Run implements ingest.Source.
func (s *datagramSource) Run(ctx context.Context, emit ingest.Emit) error {
	return s.RunProducer(ctx, emit, func(ctx context.Context) error {
		var watcher sync.WaitGroup
		defer watcher.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		watcher.Go(func() {
			s.monitorOverflows(ctx)
			_ = s.socket.SetReadDeadline(time.Now().Add(drainTimeout)) // fails only if it is closed
		})
		return s.receiveDatagrams()
	})
}

func (s *datagramSource) receiveDatagrams() error {
	buffer := make([]byte, maxDatagramBytes+1)
	var chunk []byte
	var events []ingest.Event
	for {
		n, peer, err := s.readDatagram(buffer)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil
		case err != nil:
			return err
		case n > maxDatagramBytes:
			s.RecordDrop(1, "a datagram is over 256 KiB")
			continue
		}
		if n > cap(chunk) {
			chunk = make([]byte, max(n, chunkBytes))
		}
		datagram := chunk[:n:n]
		chunk = chunk[copy(datagram, buffer):]
		events = s.decode(events[:0], datagram, peer)
		if len(events) > 0 {
			s.TryAdd(events...)
		}
	}
}

func (s *datagramSource) readDatagram(buffer []byte) (n int, peer netip.AddrPort, err error) {
	if udp, ok := s.socket.(*net.UDPConn); ok {
		n, peer, err = udp.ReadFromUDPAddrPort(buffer)
		return n, netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port()), err
	}
	n, err = s.socket.Read(buffer)
	return n, peer, err
}

// monitorOverflows records the datagrams that the kernel drops, every second and when ctx ends.
func (s *datagramSource) monitorOverflows(ctx context.Context) {
	var recordedCount uint32
	recordOverflows := func() {
		if totalCount, ok := getOverflowCount(s.socket); ok && totalCount != recordedCount {
			s.RecordDrop(int(totalCount-recordedCount), "the socket's buffer overflowed; raise the sysctl net.core.rmem_max to "+strconv.Itoa(receiveBufferBytes))
			recordedCount = totalCount
		}
	}
	for range timing.IterateTicks(ctx, time.Second, time.Second) {
		recordOverflows()
	}
	recordOverflows()
}
