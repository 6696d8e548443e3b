package machine

import (
	"net"
	"testing"
)

func TestResolveAddressFallsBackToLocalInterface(t *testing.T) {
	address := resolveAddress("no name") // an invalid name, which fails before any DNS query is sent
	l, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		t.Fatalf("%s is not a local address: %v", address, err)
	}
	l.Close()
}
