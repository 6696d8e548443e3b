// Package proxy finds the client of a request that passed through proxies, and diagnoses a log
// whose addresses are those of proxies.
package proxy

import (
	"net/netip"
	"slices"
	"strings"
)

// sharedAddressSpace is RFC 6598's range, which cloud load balancers and overlay networks use.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// Trust is the set of proxies whose forwarded lists are believed. The zero value has only the
// defaults: local addresses and the proxy ranges of CDNs.
type Trust struct {
	Ranges          []netip.Prefix
	ExcludeDefaults bool
}

// Contains reports whether addr is a trusted proxy.
func (t Trust) Contains(addr netip.Addr) bool {
	return !t.ExcludeDefaults && (isLocal(addr) || findCDN(addr) != "") ||
		slices.ContainsFunc(t.Ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// FindClient returns the rightmost of hops that is not trusted, or the leftmost if all are.
// hops must not be empty.
func (t Trust) FindClient(hops []netip.Addr) netip.Addr {
	for _, addr := range slices.Backward(hops) {
		if !t.Contains(addr) {
			return addr
		}
	}
	return hops[0]
}

func isLocal(addr netip.Addr) bool {
	return addr.IsLoopback() || addr.IsPrivate() || sharedAddressSpace.Contains(addr)
}

// ParseAddress parses an IP address, with or without brackets and a port.
func ParseAddress(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(strings.Trim(text, `[]"`))
	if err != nil {
		withPort, err := netip.ParseAddrPort(text)
		if err != nil {
			return netip.Addr{}, false
		}
		addr = withPort.Addr()
	}
	return addr.WithZone("").Unmap(), true
}

// ParseList returns the entries of a forwarded list that are addresses.
func ParseList(list string) (hops []netip.Addr) {
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if addr, ok := ParseAddress(entry); ok {
			hops = append(hops, addr)
		}
	}
	return hops
}
