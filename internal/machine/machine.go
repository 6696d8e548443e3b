// Package machine looks up the name and the IP address of this host.
package machine

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// lookupTimeout prevents an unresponsive name server from delaying startup.
const lookupTimeout = 2 * time.Second

// GetHostname returns the host name, or "localhost" if it is unavailable.
func GetHostname() string {
	name, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	return name
}

// LookupFQDN returns the fully qualified host name, or the host name if the lookup fails.
func LookupFQDN() string {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	canonicalName, err := net.DefaultResolver.LookupCNAME(ctx, GetHostname())
	if err != nil {
		return GetHostname()
	}
	return strings.TrimSuffix(canonicalName, ".")
}

// LookupAddress returns the IP address that the host name resolves to. If it does not
// resolve, as in many containers, the result is the address of a network interface.
func LookupAddress() string { return resolveAddress(GetHostname()) }

func resolveAddress(name string) string {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	if len(addresses) == 0 {
		addresses = listInterfaceAddresses()
	}
	if len(addresses) == 0 {
		return "127.0.0.1"
	}
	// IPv4 is preferred, as in Java.
	ipv4Index := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Unmap().Is4() })
	return addresses[max(ipv4Index, 0)].Unmap().String()
}

func listInterfaceAddresses() (addresses []netip.Addr) {
	networks, _ := net.InterfaceAddrs()
	for _, a := range networks {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}
