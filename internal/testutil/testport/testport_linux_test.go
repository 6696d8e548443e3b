package testport

import (
	"errors"
	"net"
	"syscall"
	"testing"

	"weir/internal/testutil/must"
)

func TestReservedPortIsNotAssignedAgain(t *testing.T) {
	reserved := map[int]bool{}
	for range 300 {
		port := ReservePort(t)
		if reserved[port] {
			t.Fatalf("port %d was reserved twice", port)
		}
		reserved[port] = true
	}
	for range 5000 {
		listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
		port := listener.Addr().(*net.TCPAddr).Port
		must.Succeed(t, listener.Close())
		if reserved[port] {
			t.Fatalf("reserved port %d was assigned to a listener", port)
		}
	}
}

func TestReservedPortAcceptsConnectionsOnlyWhileServerListens(t *testing.T) {
	address := ReserveAddress(t)
	for range 2 {
		_, err := net.Dial("tcp", address)
		if !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("got error %v without a listener, expected ECONNREFUSED", err)
		}
		listener := must.Get(net.Listen("tcp", address))
		conn := must.Get(net.Dial("tcp", address))
		must.Succeed(t, conn.Close())
		must.Succeed(t, listener.Close())
	}
}
