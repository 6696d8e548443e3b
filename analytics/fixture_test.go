package analytics_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"weir/etl/enrich/geoip"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

const (
	// The month of traffic includes 2 November, when this zone repeats an hour.
	zoneName = "America/New_York"

	www  = "www.example.com"
	shop = "shop.example.com"
	docs = "docs.example.com"

	firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
	// metacharacterText contains characters that are special in SQL or in the planner's templates.
	metacharacterText = `'); $search $value0 {hits} {page} ${java.home} kept1 \' "-- É_*`
	// noRequestTime is the RequestMillis of a hit that is logged without one.
	noRequestTime = -1
)

func loadTestZone() *time.Location { return must.Get(time.LoadLocation(zoneName)) }

func parseLocalTime(dateTime string) time.Time {
	return must.Get(time.ParseInLocation(time.DateTime, dateTime, loadTestZone()))
}

func generateTraffic(start time.Time, duration time.Duration, hitCount int) []traffic.Hit {
	return slices.Collect(traffic.New(traffic.Config{Seed: 4, Start: start, Span: duration, Hits: hitCount, Sites: []string{www, shop, docs}}).All())
}

// newPageView returns a hit that counts as a PV.
func newPageView(dateTime, client, target string) traffic.Hit {
	return traffic.Hit{
		Time: parseLocalTime(dateTime), Host: www, Client: client, Method: "GET", Target: target, Protocol: "HTTP/1.1",
		Agent: firefox, Status: 200, Bytes: 1000, RequestMillis: 20,
	}
}

// generateMonth returns 35 days of traffic, with no hits on 20 October.
func generateMonth() []traffic.Hit {
	hits := append(generateTraffic(parseLocalTime("2025-10-05 00:00:00"), 35*24*time.Hour, 14_000), generateEdgeCases()...)
	return slices.DeleteFunc(hits, func(h traffic.Hit) bool { return h.Time.Format(time.DateOnly) == "2025-10-20" })
}

// generateEdgeCases returns hits at the boundaries of the definitions, which random traffic rarely has.
func generateEdgeCases() (hits []traffic.Hit) {
	addHit := func(h traffic.Hit, modify func(*traffic.Hit)) {
		modify(&h)
		hits = append(hits, h)
	}
	// A gap of 30 minutes, then of a second more, then midnight.
	for i, clock := range []string{"04 22:59:00", "04 23:29:00", "04 23:59:01", "04 23:59:59", "05 00:00:00", "05 00:10:00"} {
		hits = append(hits, newPageView("2025-11-"+clock, "11.0.0.1", fmt.Sprint("/step/", i)))
	}
	// Visitors who return on the last day of the WAU or MAU window, and on the day after.
	for i, gap := range []int{6, 7, 29, 30} {
		first := newPageView("2025-10-07 12:00:00", fmt.Sprint("12.0.0.", i+1), "/")
		hits = append(hits, first)
		addHit(first, func(h *traffic.Hit) { h.Time, h.Host = h.Time.AddDate(0, 0, gap), shop })
	}
	// One visit through the repeated hour.
	for i := range 6 {
		addHit(newPageView("2025-11-02 00:50:00", "13.0.0.1", fmt.Sprint("/night/", i)), func(h *traffic.Hit) {
			h.Time = h.Time.Add(time.Duration(i) * 25 * time.Minute)
		})
	}
	// PVs with the same timestamp, on two sites.
	for _, host := range []string{www, shop} {
		for path, from := range map[string]string{"/a": "https://" + host + "/", "/m": "https://duckduckgo.com/", "/z": "https://t.co/x", "/b": "https://" + host + "/a"} {
			addHit(newPageView("2025-11-04 14:05:00", "14.0.0.1", path), func(h *traffic.Hit) { h.Host, h.Referrer = host, from })
		}
	}
	// Requests that differ only in columns that are not sort keys.
	for i := range 12 {
		addHit(newPageView("2025-11-04 14:05:30", "15.0.0.1", "/same"), func(h *traffic.Hit) { h.Bytes, h.RequestMillis = int64(i), i })
	}
	escaped := strings.NewReplacer(" ", "%20", "É", "%C3%89", ";", "%3B", `\`, "%5C", `"`, "%22").Replace(metacharacterText)
	for _, modify := range []func(*traffic.Hit){
		func(h *traffic.Hit) { h.Method = "POST" },
		func(h *traffic.Hit) { h.Method = "HEAD" },
		func(h *traffic.Hit) { h.Status = 101 },
		func(h *traffic.Hit) { h.Status = 206 },
		func(h *traffic.Hit) { h.Status = 599 },
		func(h *traffic.Hit) { h.Status = 600 },
		func(h *traffic.Hit) { h.Status, h.Referrer = 404, "https://b.example/x?token=1" },
		func(h *traffic.Hit) { h.Status, h.Referrer = 404, "https://b.example/x#part" },
		func(h *traffic.Hit) { h.Status, h.Referrer = 404, "https://b.example/x;jsessionid=1A" },
		func(h *traffic.Hit) { h.Status, h.Referrer = 404, "https://a.example/" },
		func(h *traffic.Hit) { h.Target, h.Bytes = "/big.ISO?v=1", 5<<32 },
		func(h *traffic.Hit) { h.Target, h.RequestMillis = "/untimed", noRequestTime },
		func(h *traffic.Hit) { h.Target = "/" + escaped + "?utm_campaign=" + escaped },
		func(h *traffic.Hit) { h.Target = "/" + url.PathEscape("ΟΔΟΣ/İZMİR") },
		func(h *traffic.Hit) { h.Agent = "curl/8.5.0" },
		func(h *traffic.Hit) { h.Client = "10.0.0.1" },
	} {
		addHit(newPageView("2025-11-04 14:06:00", "16.0.0.1", "/odd"), modify)
	}
	return hits
}

// openGeoDB writes and opens City and ASN databases that cover most of IPv4.
func openGeoDB(t *testing.T) *geoip.DB {
	type record = mmdbtype.Map
	newNameRecord := func(name string) record { return record{"names": record{"en": mmdbtype.String(name)}} }
	locations := [][3]string{
		{"CN", "Guangdong", "Shenzhen"}, {"CN", "Zhejiang", "Hangzhou"}, {"CN", "", ""}, {"US", "Georgia", "Athens"},
		{"GR", "Attica", "Athens"}, {"DE", "Bavaria", "Munich"}, {"US", "Texas", ""},
	}
	writeDatabase := func(databaseType string, newRecord func(octet int) record) string {
		tree := must.Get(mmdbwriter.New(mmdbwriter.Options{DatabaseType: databaseType, IncludeReservedNetworks: true}))
		for octet := 11; octet < 200; octet++ {
			must.Succeed(t, tree.Insert(&net.IPNet{IP: net.IP{byte(octet), 0, 0, 0}, Mask: net.CIDRMask(8, 32)}, newRecord(octet)))
		}
		file := must.Get(os.Create(filepath.Join(t.TempDir(), databaseType+".mmdb")))
		defer file.Close()
		must.Get(tree.WriteTo(file))
		return file.Name()
	}
	db := must.Get(geoip.Open(
		writeDatabase("GeoLite2-City", func(octet int) record {
			p := locations[octet%len(locations)]
			return record{"country": record{"iso_code": mmdbtype.String(p[0])}, "subdivisions": mmdbtype.Slice{newNameRecord(p[1])}, "city": newNameRecord(p[2])}
		}),
		writeDatabase("GeoLite2-ASN", func(octet int) record {
			return record{"autonomous_system_number": mmdbtype.Uint32(1 + octet%5), "autonomous_system_organization": mmdbtype.String("Carrier")}
		}),
	))
	t.Cleanup(func() { db.Close() })
	return db
}

// getOrigin assigns h to one of two web servers.
func getOrigin(h traffic.Hit) string { return fmt.Sprint("web", h.Time.Second()%2) }
