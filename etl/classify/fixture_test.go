package classify_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/etl"
	"weir/etl/classify"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

const (
	origin       = "https://shop.example"
	searchEngine = "https://www.google.com/"
	chrome       = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/134.0.0.0 Safari/537.36"

	// The first three octets of addresses in an access network and in a hosting network.
	homeNetwork, hostingNetwork = "73.10.20.", "52.1.2."
)

var (
	morning = time.Date(2025, time.March, 10, 8, 0, 0, 0, time.UTC)
	openGeo = sync.OnceValues(func() (*geoip.DB, error) { return geoip.Open() })
)

// classifiedHit has the columns that the tests read.
type classifiedHit struct {
	Millis       int64  `parquet:"millis"`
	Client       string `parquet:"client"`
	Agent        string `parquet:"agent"`
	Target       string `parquet:"target"`
	Referrer     string `parquet:"referrer"`
	Bytes        int64  `parquet:"bytes"`
	Status       int32  `parquet:"status"`
	Kind         string `parquet:"kind"`
	PageRule     string `parquet:"page_rule"`
	Bot          string `parquet:"bot"`
	BotReason    string `parquet:"bot_reason"`
	ReferrerKind string `parquet:"referrer_kind"`
	VisitEdge    int32  `parquet:"visit_edge"`
	VisitMillis  int32  `parquet:"visit_ms"`
}

func (h classifiedHit) isPageView() bool { return h.Kind == "page" && h.Bot == "" }

// classifyHits stores each of commits as combined lines, and returns the classified hits in a fixed order.
func classifyHits(t testing.TB, commits ...[]traffic.Hit) (classified []classifiedHit) {
	w := must.Get(warehouse.CreateTemporary(t.TempDir()))
	loader := must.Get(etl.NewLoader(etl.Config{
		Warehouse: w, Rules: must.Get(etl.CompileRules(etl.RuleSettings{})), Geo: must.Get(openGeo()), Zone: &warehouse.Zone{Name: "UTC"},
	}))
	for i, hits := range commits {
		var text []byte
		for _, hit := range hits {
			text = hit.AppendCombined(text)
		}
		must.Get(loader.Add(t.Context(), etl.Batch{
			Stream: position.Stream(fmt.Sprint(i)), Range: position.Range{End: int64(len(text))}, Log: new(logformat.Log), Release: func() {},
			Lines: func(yield func(int64, []byte) bool) {
				for line := range bytes.Lines(text) {
					if !yield(0, line[:len(line)-1]) {
						return
					}
				}
			},
		}))
		must.Get(loader.Commit())
	}
	outputs := must.Get(classify.ProcessFiles(t.Context(), classify.FilesConfig{
		Warehouse: w, Sources: must.Get(w.Snapshot()).ListTableFiles(warehouse.Hits), TempDirectory: t.TempDir(),
		NewFile: func(day warehouse.Day) (warehouse.File, error) { return w.Files.NewFile(warehouse.Hits, day) },
	}))
	for _, output := range outputs {
		classified = append(classified, must.Get(parquet.ReadFile[classifiedHit](w.Files.LocalPath(output.File)))...)
	}
	slices.SortFunc(classified, func(a, b classifiedHit) int {
		if a.Millis != b.Millis {
			return cmp.Compare(a.Millis, b.Millis)
		}
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	return classified
}

// site accumulates the requests of a scenario.
type site struct {
	hits        []traffic.Hit
	clientCount int
}

// client makes requests to a site. Its clock advances only in waitSeconds.
type client struct {
	site                     *site
	address, agent, protocol string
	now                      time.Time
	pageURL                  string // the referrer of its next request
}

func (s *site) newClient(network string) *client {
	s.clientCount++
	return &client{site: s, address: fmt.Sprint(network, s.clientCount), agent: chrome, protocol: "HTTP/1.1", now: morning.Add(time.Duration(s.clientCount) * time.Minute)}
}

func (c *client) waitSeconds(seconds int) *client {
	c.now = c.now.Add(time.Duration(seconds) * time.Second)
	return c
}

// setReferrer sets the referrer of the next request.
func (c *client) setReferrer(referrer string) *client {
	c.pageURL = referrer
	return c
}

func (c *client) receiveResponse(target string, status int, byteCount int64) *client {
	c.site.hits = append(c.site.hits, traffic.Hit{
		Time: c.now, Client: c.address, Method: "GET", Target: target, Protocol: c.protocol, Referrer: c.pageURL, Agent: c.agent, Status: status, Bytes: byteCount,
	})
	return c
}

// fetchURLs requests targets, and stays on the current page.
func (c *client) fetchURLs(targets ...string) *client {
	for _, target := range targets {
		c.receiveResponse(target, 200, 9000)
	}
	return c
}

// openPage navigates to target, which then requests subresources.
func (c *client) openPage(target string, subresources ...string) *client {
	return c.fetchURLs(target).setReferrer(origin + target).fetchURLs(subresources...)
}

// addReaders adds people who read three pages, each of which requests subresources.
func (s *site) addReaders(count int, subresources ...string) {
	for i := range count {
		s.newClient(homeNetwork).setReferrer(searchEngine).openPage("/", subresources...).
			waitSeconds(9+i).openPage("/shoes", subresources...).waitSeconds(70).openPage(fmt.Sprint("/item/", i), subresources...)
	}
}

// listPageViews returns the targets that count as PVs of c.
func (c *client) listPageViews(hits []classifiedHit) (targets []string) {
	for _, hit := range hits {
		if hit.Client == c.address && hit.isPageView() {
			targets = append(targets, hit.Target)
		}
	}
	return targets
}

// findHit returns the first hit of c for target.
func (c *client) findHit(t *testing.T, hits []classifiedHit, target string) classifiedHit {
	t.Helper()
	index := slices.IndexFunc(hits, func(hit classifiedHit) bool { return hit.Client == c.address && hit.Target == target })
	if index < 0 {
		t.Fatalf("%s has no hit for %s", c.address, target)
	}
	return hits[index]
}
