package proxy

import (
	"net/netip"
	"testing"
)

func TestFindCDNMatchesOnlyProxyRanges(t *testing.T) {
	for address, expected := range map[string]string{
		"162.158.0.0": "Cloudflare", "162.159.255.255": "Cloudflare", "2a06:98c0:3600::103": "Cloudflare",
		"130.176.1.1": "CloudFront", "15.158.1.1": "CloudFront", "167.82.1.1": "Fastly", "2a04:4e42::1": "Fastly",
		"104.28.1.1":   "", // an exit of Cloudflare's VPN
		"2a09:bac0::1": "", "162.160.0.0": "", "0.0.0.0": "", "2001:db8::1": "",
	} {
		if got := findCDN(netip.MustParseAddr(address)); got != expected {
			t.Errorf("%s: got %q, expected %q", address, got, expected)
		}
	}
	if got := findCDN(netip.Addr{}); got != "" {
		t.Errorf("got %q for the zero address", got)
	}
}

func TestRangesAreSortedAndDisjoint(t *testing.T) {
	ranges := getRanges()
	for i, r := range ranges[1:] {
		if previous := ranges[i].prefix; previous.Overlaps(r.prefix) || !previous.Addr().Less(r.prefix.Addr()) {
			t.Errorf("%s follows %s", r.prefix, previous)
		}
	}
}
