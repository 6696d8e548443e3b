package geoip

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"weir/internal/testutil/must"
)

type (
	record  = mmdbtype.Map
	records = map[string]record // by network
)

// Names in the embedded network table.
const (
	chinanet   = "AS4134 Chinanet"
	cloudflare = "AS13335 Cloudflare, Inc."
	google     = "AS15169 Google LLC"
)

var testBuildTime = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)

func buildDatabase(t *testing.T, databaseType string, content records) []byte {
	t.Helper()
	tree := must.Get(mmdbwriter.New(mmdbwriter.Options{DatabaseType: databaseType, BuildEpoch: testBuildTime.Unix(), IncludeReservedNetworks: true}))
	for cidr, r := range content {
		_, network, err := net.ParseCIDR(cidr)
		must.Succeed(t, err)
		must.Succeed(t, tree.Insert(network, r))
	}
	var file bytes.Buffer
	must.Get(tree.WriteTo(&file))
	return file.Bytes()
}

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "test.mmdb")
	must.Succeed(t, os.WriteFile(path, data, 0o600))
	return path
}

func newCodeRecord(code string) record { return record{"iso_code": mmdbtype.String(code)} }
func newNameRecord(name string) record { return record{"names": record{"en": mmdbtype.String(name)}} }

func newCityRecord(country, region, city string) record {
	return record{"country": newCodeRecord(country), "subdivisions": mmdbtype.Slice{newNameRecord(region), newNameRecord("a county")}, "city": newNameRecord(city)}
}

func newASNRecord(number int, name string) record {
	return record{"autonomous_system_number": mmdbtype.Uint32(number), "autonomous_system_organization": mmdbtype.String(name)}
}

func assertLocations(t *testing.T, paths []string, expected map[string]Location) {
	t.Helper()
	db := must.Get(Open(paths...))
	locator := db.NewLocator()
	for range 2 { // the first iteration decodes, the second uses the cache
		for addr, expected := range expected {
			if got := locator.LookUp(netip.MustParseAddr(addr)); got != expected {
				t.Errorf("%s: got %+v, expected %+v", addr, got, expected)
			}
		}
	}
	must.Succeed(t, db.Close())
}

func TestLocatorUsesEmbeddedDatabase(t *testing.T) {
	assertLocations(t, nil, map[string]Location{
		"8.8.8.8":               {Country: "US", Network: google},
		"2002:808:808::1":       {Country: "US", Network: google}, // 6to4
		"2003:c0::1%eth0":       {Country: "DE", Network: "AS3320 Deutsche Telekom AG"},
		"113.64.0.1":            {Country: "CN", Region: "Guangdong", Network: chinanet},
		"::ffff:113.64.0.1":     {Country: "CN", Region: "Guangdong", Network: chinanet},
		"2409:8d20::1":          {Country: "CN", Region: "Jiangsu", Network: "AS56046 China Mobile Communications Corporation"},
		"1.180.0.1":             {Country: "CN", Region: "Inner Mongolia", Network: chinanet},
		"10.0.0.1":              {},
		"2001:db8::1":           {},
		"255.255.255.255":       {},
		"::ffff:192.168.10.200": {},
	})
}

func TestLocatorFindsEmbeddedNetworksAtRangeBoundaries(t *testing.T) {
	locator := must.Get(Open()).NewLocator()
	for text, expected := range map[string]string{
		"1.0.0.0":                               cloudflare,
		"1.0.0.255":                             cloudflare,
		"1.0.1.0":                               "",
		"1.0.3.255":                             "",
		"1.0.4.0":                               "AS38803 Gtelecom Pty Ltd",
		"5.44.207.255":                          "AS29518 Bredband2 AB",
		"2001:200:1b9:ffff:ffff:ffff:ffff:ffff": "AS2500 WIDE Project",
		"2001:200:1ba::":                        "AS24047 Internet Systems Consortium, Inc.",
		"2001:200:1bb::":                        "AS2500 WIDE Project",
		"2a01:4f8::1":                           "AS24940 Hetzner Online GmbH",
		"2001::1":                               "", // Teredo, which the source assigns to a relay
		"2002:a00:1::1":                         "", // 6to4 of 10.0.0.1
	} {
		addr := netip.MustParseAddr(text)
		if got := locator.LookUp(addr).Network; got != expected {
			t.Errorf("%s: got %q, expected %q", addr, got, expected)
		}
		if n := testing.AllocsPerRun(10, func() { locator.LookUp(addr) }); n > 0 {
			t.Errorf("%s: got %v allocations, expected 0", addr, n)
		}
	}
}

func TestEmbeddedProvincesAreCanonical(t *testing.T) {
	d := must.Get(openDatabase(embeddedDatabase))
	found, seen := map[string]bool{}, map[uintptr]bool{}
	for network := range d.tree.Networks() {
		if !seen[network.Offset()] {
			seen[network.Offset()] = true
			found[d.decode(network.Prefix().Addr()).Region] = true
		}
	}
	for _, p := range provinces {
		if !found[p.name] {
			t.Errorf("no network is in %s", p.name)
		}
		delete(found, p.name)
	}
	delete(found, "")
	if len(found) > 0 {
		t.Errorf("regions missing from provinces: %v", found)
	}
}

func TestLocatorCombinesUserDatabases(t *testing.T) {
	cities := writeFile(t, buildDatabase(t, "GeoLite2-City", records{
		"1.0.0.0/24": newCityRecord("SE", "Östergötland", "Linköping"),
		"1.0.1.0/24": newCityRecord("CN", "Ningxia Hui Autonomous Region", "Yinchuan"),
		"1.0.2.0/24": {"registered_country": newCodeRecord("US")},
		"1.0.3.0/24": {"country": newCodeRecord("ZZ")},
		"1.0.4.0/24": {"country": mmdbtype.String("not a map")},
	}))
	countries := writeFile(t, buildDatabase(t, "DBIP-Country-Lite", records{
		"1.0.0.0/23":    {"country": newCodeRecord("NO"), "registered_country": newCodeRecord("US")},
		"9.0.0.0/8":     {"country": newCodeRecord("FI")},
		"8.8.8.0/24":    {"country": newCodeRecord("CN")},
		"113.64.0.0/16": {"country": newCodeRecord("CN")},
	}))
	networks := writeFile(t, buildDatabase(t, "DBIP-ASN-Lite (compat=GeoLite2-ASN)", records{
		"1.0.0.0/24": newASNRecord(64500, "Example\nAB"),
		"8.8.8.0/24": newASNRecord(64501, ""),
	}))

	assertLocations(t, []string{networks, cities}, map[string]Location{
		"1.0.0.1": {"SE", "Östergötland", "Linköping", "AS64500 Example AB"},
		"1.0.1.1": {"CN", "Ningxia", "Yinchuan", ""},
		"1.0.2.1": {},
		"1.0.3.1": {},
		"1.0.4.1": {},
		"8.8.8.8": {Network: "AS64501"},
	})
	assertLocations(t, []string{networks}, map[string]Location{
		"8.8.8.8": {Country: "US", Network: "AS64501"},
		"8.8.4.4": {Country: "US"}, // an ASN file replaces the embedded networks
	})
	assertLocations(t, []string{countries}, map[string]Location{
		"1.0.0.1":    {Country: "NO", Network: cloudflare},
		"8.8.4.4":    {Network: google},
		"8.8.8.8":    {Country: "CN", Network: google},
		"113.64.0.1": {Country: "CN", Region: "Guangdong", Network: chinanet},
	})
	assertLocations(t, []string{countries, cities}, map[string]Location{
		"1.0.0.1": {"SE", "Östergötland", "Linköping", cloudflare},
		"9.0.0.1": {Country: "FI"},
	})
	if got := must.Get(Open(networks, cities)).BuildTime(); !got.Equal(testBuildTime) {
		t.Errorf("got build time %v, expected %v", got, testBuildTime)
	}
}

func TestLocatorIgnoresReservedAddresses(t *testing.T) {
	us := record{"country": newCodeRecord("US")}
	path := writeFile(t, buildDatabase(t, "GeoLite2-Country", records{
		"0.0.0.0/1": us, "128.0.0.0/1": us, "8000::/1": us, "2001:db8::/32": us, "3000::/4": us, "100::/8": us,
	}))
	expected := map[string]Location{"100.128.0.1": {Country: "US", Network: "AS21928 T-Mobile USA, Inc."}, "3000::1": {Country: "US"}}
	for addr := range strings.FieldsSeq(`0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.2.1 192.168.0.1
		198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 250.0.0.1 ::1 100::1 2001::1 2001:db8::1 3fff::1 fd00::1 fe80::1%eth0 ff02::1`) {
		expected[addr] = Location{}
	}
	assertLocations(t, []string{path}, expected)
	if got := must.Get(Open(path)).NewLocator().LookUp(netip.Addr{}); got != (Location{}) {
		t.Errorf("the zero address: got %+v, expected no location", got)
	}
}

func TestNormalizeProvinceNameUsesCodeThenPrefix(t *testing.T) {
	for _, c := range [][3]string{
		{"Jilin Sheng", "", "Jilin"},
		{"Inner Mongolia Autonomous Region", "", "Inner Mongolia"},
		{"Nei Mongol Zizhiqu", "", "Inner Mongolia"},
		{"Xizang", "", "Tibet"},
		{"Shanxi Sheng", "SN", "Shaanxi"},
		{"Shanxi Sheng", "", "Shanxi"},
		{"", "45", "Guangxi"},
		{"Elsewhere", "", "Elsewhere"},
	} {
		if got := normalizeProvinceName(c[0], c[1]); got != c[2] {
			t.Errorf("%q with code %q: got %q, expected %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOpenErrorIncludesPathAndCause(t *testing.T) {
	validFile := buildDatabase(t, "GeoLite2-City", nil)
	for path, expected := range map[string]string{
		filepath.Join(t.TempDir(), "missing.mmdb"): "no such file",
		t.TempDir():       "not a regular file",
		writeFile(t, nil): "not in the MaxMind DB format",
		writeFile(t, validFile[:len(validFile)/2]):           "truncated",
		writeFile(t, compressGzip(t, validFile)):             "decompress it",
		writeFile(t, buildDatabase(t, "GeoIP2-Domain", nil)): `"GeoIP2-Domain"`,
		writeFile(t, buildDatabase(t, "odd\ntype", nil)):     `"odd\ntype"`,
	} {
		_, err := Open(path)
		if message := fmt.Sprint(err); !strings.Contains(message, expected) || !strings.Contains(message, path) || strings.Contains(message, "\n") {
			t.Errorf("got %q, expected one line with the path and %q", message, expected)
		}
	}
}

func TestLocatorBoundsItsRecordCache(t *testing.T) {
	const recordCount = maxCachedRecords + 100
	getAddress := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{1, 0, byte(i >> 8), byte(i)}) }
	content := records{}
	for i := range recordCount {
		content[getAddress(i).String()+"/32"] = newASNRecord(i+1, "")
	}
	locator := must.Get(Open(writeFile(t, buildDatabase(t, "GeoLite2-ASN", content)))).NewLocator()
	for i := range recordCount {
		if got, expected := locator.LookUp(getAddress(i)).Network, fmt.Sprint("AS", i+1); got != expected {
			t.Fatalf("got %s, expected %s", got, expected)
		}
	}
	if n := len(locator.networks[0].locationsByOffset); n > maxCachedRecords {
		t.Errorf("got %d cached records, expected at most %d", n, maxCachedRecords)
	}
	if n := testing.AllocsPerRun(10, func() { locator.LookUp(getAddress(recordCount - 1)) }); n > 0 {
		t.Errorf("got %v allocations for a cached record, expected 0", n)
	}
}

func BenchmarkOpen(b *testing.B) {
	for b.Loop() {
		must.Get(Open())
	}
}

func BenchmarkLookUp(b *testing.B) {
	locator, rng := must.Get(Open()).NewLocator(), rand.New(rand.NewPCG(1, 1))
	b.ReportAllocs()
	for b.Loop() {
		n := rng.Uint32()
		locator.LookUp(netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}))
	}
}

func TestLocatorCacheDoesNotAffectResults(t *testing.T) {
	cities := buildDatabase(t, "GeoLite2-City", records{
		"11.0.0.0/8": newCityRecord("US", "Ohio", "Dayton"), "12.1.128.0/17": newCityRecord("SE", "", ""), "192.0.0.0/8": newCityRecord("DE", "", ""),
	})
	networks := buildDatabase(t, "GeoLite2-ASN", records{"11.1.0.0/16": newASNRecord(1, "Whole"), "11.2.7.0/24": newASNRecord(2, "Part")})
	for _, db := range []*DB{must.Get(Open()), must.Get(Open(writeFile(t, cities), writeFile(t, networks)))} {
		random, l := rand.New(rand.NewPCG(3, 4)), db.NewLocator()
		for range 50_000 {
			first := []byte{10, 11, 12, 113, 185, 192, 203}[random.IntN(7)]
			addr := netip.AddrFrom4([4]byte{first, byte(random.IntN(4)), byte(random.Uint32()), 1})
			if got, expected := l.lookUpWithBlockCache(addr), l.lookUpInDatabases(addr); got != expected {
				t.Fatalf("%s: got %+v, expected %+v", addr, got, expected)
			}
		}
	}
}
