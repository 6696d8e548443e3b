//go:build linux

package main

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"weir/internal/testutil/must"
)

func TestFindListenerSelectsSocketByIP(t *testing.T) {
	for _, ip := range []string{sourceIP, monitorIP} {
		if got := must.Get(findListener(os.Getpid(), netip.MustParseAddr(ip))); got.IsValid() {
			t.Errorf("got %s before listening, expected no address", got)
		}
		listener := must.Get(net.Listen("tcp", ip+":0"))
		t.Cleanup(func() { listener.Close() })
		if got := must.Get(findListener(os.Getpid(), netip.MustParseAddr(ip))); got.String() != listener.Addr().String() {
			t.Errorf("got %s, expected %s", got, listener.Addr())
		}
	}
}
