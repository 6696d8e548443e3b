package traffic

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
)

const chinaPercent = 22

// A Region is a country or a Chinese province, represented by some of its ISPs' networks.
type Region struct {
	// Name is the ISO code of a country or the English name of a province.
	Name   string
	v4, v6 []netip.Prefix
}

// ListRegions returns every Region from which visitor addresses are drawn.
func ListRegions() []*Region { return slices.Compact(slices.Concat(countries, provinces)) }

func newRegion(name, networks string) *Region {
	r := &Region{Name: name}
	for _, p := range parseNetworks(networks) {
		if p.Addr().Is4() {
			r.v4 = append(r.v4, p)
		} else {
			r.v6 = append(r.v6, p)
		}
	}
	return r
}

// GenerateAddress returns an IPv4 or IPv6 address in one of r's networks.
func (r *Region) GenerateAddress(rng *rand.Rand) string {
	if len(r.v6) > 0 && rng.IntN(100) < 17 {
		return pickAddressInNetwork(rng, pickUniform(rng, r.v6))
	}
	return pickAddressInNetwork(rng, pickUniform(rng, r.v4))
}

// pickPersonAddress returns the address of a person outside China. A few use a VPN or a CDN's relay.
func pickPersonAddress(rng *rand.Rand) string {
	switch n := rng.IntN(1000); {
	case n < 15:
		return pickAddressInNetwork(rng, pickUniform(rng, vpnNetworks))
	case n < 25:
		return pickAddressInNetwork(rng, relayNetwork)
	}
	return pickWorldAddress(rng)
}

var (
	hostingNetworks = parseNetworks("3.80.0.0/12 34.64.0.0/12 20.48.0.0/12 159.89.128.0/17 65.108.0.0/15 51.68.0.0/16 47.76.0.0/16 43.153.0.0/17")
	// vpnNetworks are hosting networks too. People and automation share the last.
	vpnNetworks  = parseNetworks("146.70.0.0/16 149.102.224.0/19 138.199.0.0/18 159.89.128.0/17")
	relayNetwork = netip.MustParsePrefix("104.28.0.0/16")
)

func parseNetworks(list string) (networks []netip.Prefix) {
	for network := range strings.FieldsSeq(list) {
		networks = append(networks, netip.MustParsePrefix(network))
	}
	return networks
}

// pickWorldAddress draws 15% of its addresses from multinational /8 networks. That produces
// a long tail of countries, and keeps a geolocation benchmark from fitting in the CPU cache.
func pickWorldAddress(rng *rand.Rand) string {
	if rng.IntN(100) < 15 {
		return pickAddressInNetwork(rng, netip.PrefixFrom(netip.AddrFrom4([4]byte{pickUniform(rng, sharedOctets)}), 8))
	}
	return pickUniform(rng, countries).GenerateAddress(rng)
}

// sharedOctets are the first octets of /8 networks that are divided among many countries.
var sharedOctets = []byte{
	5, 31, 37, 41, 45, 46, 62, 77, 78, 80, 82, 85, 89, 91, 94, 102, 103, 109, 154, 176, 178, 181, 185, 186, 188, 190, 193, 195, 197, 200, 202, 212,
}

func pickAddressInNetwork(rng *rand.Rand, network netip.Prefix) string {
	b := network.Addr().AsSlice()
	for i := network.Bits() / 8; i < len(b); i++ {
		b[i] |= byte(rng.Uint32()) >> max(network.Bits()-8*i, 0)
	}
	addr, _ := netip.AddrFromSlice(b)
	return addr.String()
}

var countries = newWeightedTable([]weightedValue[*Region]{
	{250, newRegion("US", "73.0.0.0/8 98.192.0.0/10 71.0.0.0/8 108.192.0.0/10 174.192.0.0/10 2601::/20")},
	{75, newRegion("DE", "79.192.0.0/10 84.128.0.0/10 87.128.0.0/10 2003:c0::/26")},
	{70, newRegion("IN", "117.192.0.0/10 106.192.0.0/11 49.32.0.0/12 2409:4000::/22")},
	{62, newRegion("GB", "86.128.0.0/10 81.128.0.0/11 86.0.0.0/11 2a00:23c4::/30")},
	{48, newRegion("JP", "60.64.0.0/10 126.64.0.0/10 133.192.0.0/10 2400:2000::/20")},
	{42, newRegion("FR", "86.192.0.0/10 176.128.0.0/10 82.224.0.0/11 2a01:cb00::/24")},
	{38, newRegion("BR", "179.128.0.0/11 191.160.0.0/11 152.240.0.0/12 2804:d40::/27")},
	{34, newRegion("CA", "99.224.0.0/11 70.48.0.0/13 174.88.0.0/13 2607:fea8::/32")},
	{24, newRegion("RU", "5.136.0.0/13 95.24.0.0/13 176.208.0.0/13")},
	{22, newRegion("KR", "121.128.0.0/10 175.192.0.0/10 1.224.0.0/11")},
	{22, newRegion("AU", "1.128.0.0/11 49.176.0.0/12 58.160.0.0/12 2001:8003::/32")},
	{20, newRegion("NL", "145.96.0.0/11 77.160.0.0/12 86.80.0.0/12 2a02:a440::/26")},
	{19, newRegion("ES", "83.32.0.0/11 88.0.0.0/11 79.144.0.0/12 2a02:9000::/23")},
	{18, newRegion("IT", "79.0.0.0/10 87.0.0.0/11 88.32.0.0/11 2a01:2000::/20")},
	{17, newRegion("ID", "39.192.0.0/10 120.160.0.0/11 114.0.0.0/12")},
	{14, newRegion("SG", "116.14.0.0/15 116.86.0.0/15 42.60.0.0/15")},
	{14, newRegion("HK", "113.252.0.0/14 219.76.0.0/14 221.124.0.0/14")},
	{13, newRegion("TW", "120.96.0.0/11 1.160.0.0/12 36.224.0.0/12 2001:b000::/21")},
	{13, newRegion("PL", "83.0.0.0/11 89.64.0.0/12 79.184.0.0/13")},
	{12, newRegion("MX", "189.128.0.0/10 187.128.0.0/11 187.192.0.0/11 2806:1000::/24")},
	{10, newRegion("SE", "78.64.0.0/12 81.224.0.0/12 90.224.0.0/12")},
	{10, newRegion("TR", "78.160.0.0/12 88.224.0.0/12 85.96.0.0/13")},
	{10, newRegion("VN", "14.160.0.0/11 14.224.0.0/11 113.160.0.0/11 2001:ee0::/30")},
	{7, newRegion("CH", "85.0.0.0/13 178.192.0.0/13 83.76.0.0/14")},
	{7, newRegion("ZA", "41.0.0.0/11 41.112.0.0/12 105.0.0.0/12")},
	{6, newRegion("UA", "37.52.0.0/14 176.36.0.0/14 46.118.0.0/15")},
	{6, newRegion("AR", "186.128.0.0/12 181.24.0.0/13 186.56.0.0/13")},
	{5, newRegion("TH", "171.96.0.0/13")},
	{5, newRegion("NG", "105.112.0.0/12 102.88.0.0/13 41.58.0.0/16")},
	{4, newRegion("EG", "156.160.0.0/11 196.128.0.0/11 197.32.0.0/11")},
})

var provinces = newWeightedTable([]weightedValue[*Region]{
	{30, newRegion("Guangdong", "113.64.0.0/11 183.0.0.0/11 2409:2400::/22")},
	{22, newRegion("Beijing", "114.240.0.0/12 123.112.0.0/12 2408:8206::/31")},
	{19, newRegion("Shanghai", "101.88.0.0/13 101.224.0.0/13")},
	{19, newRegion("Zhejiang", "115.192.0.0/11 36.16.0.0/12 2409:6000::/20")},
	{18, newRegion("Jiangsu", "49.64.0.0/12 114.224.0.0/12 2409:8d20::/29")},
	{13, newRegion("Shandong", "27.192.0.0/11 39.64.0.0/11")},
	{11, newRegion("Sichuan", "171.208.0.0/12 182.128.0.0/12 240e:16::/31")},
	{9, newRegion("Henan", "42.224.0.0/12 115.48.0.0/12 2409:8044::/30")},
	{9, newRegion("Hubei", "27.16.0.0/12 58.48.0.0/13")},
	{8, newRegion("Fujian", "27.152.0.0/13 110.80.0.0/13")},
	{7, newRegion("Hunan", "106.16.0.0/12 118.248.0.0/13 2409:8750::/30")},
	{7, newRegion("Hebei", "110.240.0.0/12 120.0.0.0/12")},
	{6, newRegion("Anhui", "36.56.0.0/13 60.168.0.0/13")},
	{6, newRegion("Shaanxi", "1.80.0.0/14 113.132.0.0/14")},
	{5, newRegion("Liaoning", "113.224.0.0/12 175.160.0.0/12 2409:8714::/30")},
	{5, newRegion("Chongqing", "106.80.0.0/12 14.104.0.0/13")},
	{4, newRegion("Tianjin", "117.8.0.0/13 60.24.0.0/14 2409:8902::/31")},
	{4, newRegion("Jiangxi", "106.224.0.0/12 182.104.0.0/13")},
	{4, newRegion("Guangxi", "171.104.0.0/13 180.136.0.0/13")},
	{3, newRegion("Yunnan", "182.240.0.0/13 106.56.0.0/14")},
	{3, newRegion("Shanxi", "110.176.0.0/13 118.72.0.0/13 2409:870c::/30")},
	{3, newRegion("Heilongjiang", "1.56.0.0/13 1.188.0.0/14 2409:871a::/31")},
	{2, newRegion("Jilin", "175.16.0.0/13 119.52.0.0/14 2409:8718::/31")},
	{2, newRegion("Guizhou", "1.204.0.0/14 111.120.0.0/14")},
	{2, newRegion("Xinjiang", "49.112.0.0/13 110.152.0.0/14")},
	{2, newRegion("Gansu", "42.88.0.0/13 27.224.0.0/14")},
	{2, newRegion("Inner Mongolia", "1.180.0.0/14 111.126.0.0/15")},
	{1, newRegion("Hainan", "112.66.0.0/15 223.198.0.0/15")},
	{1, newRegion("Ningxia", "14.134.0.0/15 111.112.0.0/15")},
	{1, newRegion("Qinghai", "110.166.0.0/15 223.220.0.0/15")},
	{1, newRegion("Tibet", "101.248.0.0/15 113.62.0.0/15")},
})
