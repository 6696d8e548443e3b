//go:build linux

package clustertest

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"weir/internal/testutil/must"
)

// NamenodeProxy forwards RPCs to a namenode, and can inject connection failures.
type NamenodeProxy struct {
	URL          string // hdfs://HOST:PORT
	pendingFault atomic.Pointer[RPCFault]
	isDiscarding atomic.Bool
}

// RPCFault selects the RPC at which the proxy closes the connection.
type RPCFault struct {
	// Method is the RPC's name, such as rename2. Path is a substring of its request; "" matches any.
	Method, Path string
	// Delivered is true if the namenode executes the RPC and only the response is dropped.
	Delivered bool
}

// StartNamenodeProxy runs a proxy for the address namenode until the test ends.
func StartNamenodeProxy(t testing.TB, namenode string) *NamenodeProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &NamenodeProxy{URL: "hdfs://" + listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serveConnection(client, namenode)
		}
	}()
	return p
}

// InjectFault makes the next RPC that matches fault fail.
func (p *NamenodeProxy) InjectFault(fault RPCFault) { p.pendingFault.Store(&fault) }

// HasPendingFault reports whether the fault given to InjectFault has not been triggered yet.
func (p *NamenodeProxy) HasPendingFault() bool { return p.pendingFault.Load() != nil }

// DiscardRequests makes the proxy discard all later requests without responding.
func (p *NamenodeProxy) DiscardRequests() { p.isDiscarding.Store(true) }

func (p *NamenodeProxy) serveConnection(client net.Conn, namenode string) {
	server, err := net.Dial("tcp", namenode)
	if err != nil {
		client.Close()
		return
	}
	var isDroppingResponses atomic.Bool
	go relayTraffic(client, server, func([]byte) bool { return !isDroppingResponses.Load() })
	relayTraffic(server, client, func(request []byte) bool {
		if p.isDiscarding.Load() {
			_, _ = io.Copy(io.Discard, client) // until the client disconnects
			return false
		}
		fault := p.pendingFault.Load()
		if fault == nil || !bytes.Contains(request, []byte(fault.Method)) || !bytes.Contains(request, []byte(fault.Path)) {
			return true
		}
		isClaimed := p.pendingFault.CompareAndSwap(fault, nil) // another connection may match concurrently
		if !isClaimed {
			return true
		}
		isDroppingResponses.Store(true)
		return fault.Delivered
	})
}

// relayTraffic copies from source to destination until a read fails or shouldForward
// returns false, and then closes both connections.
func relayTraffic(destination, source io.ReadWriteCloser, shouldForward func([]byte) bool) {
	defer destination.Close()
	defer source.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := source.Read(buffer)
		if err != nil || !shouldForward(buffer[:n]) {
			return
		}
		_, _ = destination.Write(buffer[:n]) // the relay in the opposite direction detects a failure
	}
}
