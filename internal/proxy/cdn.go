package proxy

import (
	_ "embed"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

//go:generate go run ./gen

// rangesText has a prefix and the name of its CDN on each line, sorted and disjoint. These are the
// ranges from which each CDN connects to origins, not its whole network, which also has VPN exits.
//
//go:embed data/ranges.txt
var rangesText string

type proxyRange struct {
	prefix netip.Prefix
	name   string
}

var getRanges = sync.OnceValue(func() (ranges []proxyRange) {
	for line := range strings.Lines(rangesText) {
		prefix, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		ranges = append(ranges, proxyRange{netip.MustParsePrefix(prefix), name})
	}
	return ranges
})

// getUsedBlocks returns whether each /16 block of IPv4 overlaps a range. It spares most addresses a search.
var getUsedBlocks = sync.OnceValue(func() *[1 << 16]bool {
	isUsed := new([1 << 16]bool)
	for _, r := range getRanges() {
		for i := 0; r.prefix.Addr().Is4() && i < 1<<max(16-r.prefix.Bits(), 0); i++ {
			isUsed[getBlock(r.prefix.Addr())+i] = true
		}
	}
	return isUsed
})

func getBlock(addr netip.Addr) int {
	octets := addr.As4()
	return int(octets[0])<<8 | int(octets[1])
}

// findCDN returns the name of the CDN that proxies from addr, or "".
func findCDN(addr netip.Addr) string {
	if addr.Is4() && !getUsedBlocks()[getBlock(addr)] {
		return ""
	}
	ranges := getRanges()
	i, found := slices.BinarySearchFunc(ranges, addr, func(r proxyRange, addr netip.Addr) int {
		if r.prefix.Contains(addr) {
			return 0
		}
		return r.prefix.Addr().Compare(addr)
	})
	if !found {
		return ""
	}
	return ranges[i].name
}
