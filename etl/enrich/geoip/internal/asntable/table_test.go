package asntable

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func newRange(first, last, name string) Range {
	return Range{netip.MustParseAddr(first), netip.MustParseAddr(last), name}
}

// assertMatchesLinearSearch compares lookups at and next to both ends of each range
// with the name of the last range that contains the address.
func assertMatchesLinearSearch(t *testing.T, ranges []Range) {
	t.Helper()
	table := must.Get(Build(ranges))
	addresses := []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	for _, r := range ranges {
		addresses = append(addresses, r.First.Prev(), r.First, r.First.Next(), r.Last.Prev(), r.Last, r.Last.Next())
	}
	for _, addr := range addresses {
		if !addr.IsValid() {
			continue
		}
		expected := ""
		for _, r := range ranges {
			if !addr.Less(r.First) && !r.Last.Less(addr) {
				expected = r.Name
			}
		}
		if got := table.LookUp(addr); got != expected {
			t.Fatalf("%s: got %q, expected %q", addr, got, expected)
		}
	}
}

func TestLookUpHandlesEdgeCases(t *testing.T) {
	assertMatchesLinearSearch(t, nil)
	assertMatchesLinearSearch(t, []Range{
		newRange("0.0.0.0", "0.0.0.0", "lowest"),
		newRange("1.0.0.0", "2.0.255.255", "overlapped"),
		newRange("2.0.0.0", "2.1.3.255", "overlapping"),
		newRange("2.1.4.0", "2.1.4.6", strings.Repeat("x", 255)),
		newRange("255.0.0.0", "255.255.255.255", "highest"),
		newRange("::", "::5", "lowest"),
		newRange("2001:500::30", "2001:500::30", "single"),
		newRange("ffff::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "highest"),
	})
}

func TestLookUpHandlesEveryNodeSize(t *testing.T) {
	var ranges []Range
	for i := range fanOut {
		addr := netip.AddrFrom4([4]byte{1, 2, 3, byte(i)})
		ranges = append(ranges, Range{addr, addr, fmt.Sprint(i)})
		assertMatchesLinearSearch(t, ranges)
	}
}

func TestLookUpMatchesLinearSearchOnRandomRanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, addressBytes := range []int{4, 16} {
		var addresses []netip.Addr
		for range 1000 {
			octets := make([]byte, addressBytes)
			for i := range 1 + random.IntN(addressBytes) {
				octets[i] = []byte{0, 1, 2, 127, 254, 255}[random.IntN(6)]
			}
			addr, _ := netip.AddrFromSlice(octets)
			addresses = append(addresses, addr)
		}
		slices.SortFunc(addresses, netip.Addr.Compare)
		addresses = slices.Compact(addresses)
		var ranges []Range
		for i := range len(addresses) - 1 {
			if random.IntN(4) > 0 {
				ranges = append(ranges, Range{addresses[i], addresses[i+1].Prev(), fmt.Sprint(random.IntN(10))})
			}
		}
		assertMatchesLinearSearch(t, ranges)
	}
}

func TestBuildRejectsInvalidRanges(t *testing.T) {
	valid := newRange("2.0.0.0", "2.0.0.255", "valid")
	for _, invalid := range []Range{
		{},
		newRange("1.0.0.0", "1.0.0.255", "unsorted"),
		newRange("2.0.0.1", "2.0.0.2", "nested"),
		newRange("4.0.0.0", "3.0.0.0", "reversed"),
		newRange("3.0.0.0", "2001::", "mixed families"),
		newRange("3.0.0.0", "3.0.0.0", strings.Repeat("x", 256)),
	} {
		if _, err := Build([]Range{valid, invalid}); err == nil {
			t.Errorf("%v: got no error, expected one", invalid)
		}
	}
}

func TestFormatNameReturnsPrintableText(t *testing.T) {
	for organization, expected := range map[string]string{
		"Réseau, S.A.":             "AS1 Réseau, S.A.",
		"":                         "AS1",
		"AS1":                      "AS1",
		" A \u00ad  B\u00a0C ":     "AS1 A B C",
		"A\x1b[0m\r\nB\u202e\xffC": "AS1 A [0m B C",
	} {
		if got := FormatName(1, organization); got != expected {
			t.Errorf("%q: got %q, expected %q", organization, got, expected)
		}
	}
}
