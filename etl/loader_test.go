package etl

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

func newTestConfig(t testing.TB) Config {
	return Config{
		Warehouse: must.Get(warehouse.CreateTemporary(t.TempDir())),
		Rules:     must.Get(CompileRules(RuleSettings{})), Geo: must.Get(geoip.Open()), Zone: &warehouse.Zone{Name: "UTC"},
	}
}

var anyLog = new(logformat.Log)

func newBatch(start int64, text []byte) Batch {
	return Batch{
		Stream: "s", Range: position.Range{Start: start, End: start + int64(len(text))}, Log: anyLog, Release: func() {}, FirstLine: 1,
		Lines: func(yield func(int64, []byte) bool) {
			offset := start
			for line := range bytes.Lines(text) {
				if !yield(offset, bytes.TrimSuffix(line, []byte("\n"))) {
					return
				}
				offset += int64(len(line))
			}
		},
	}
}

// newNumberedBatch returns the lines with numbers in [first, end), all of one length.
func newNumberedBatch(first, end int) Batch {
	const format = `192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] "GET /%07d HTTP/1.1" 200 1` + "\n"
	var text []byte
	for n := first; n < end; n++ {
		text = fmt.Appendf(text, format, n)
	}
	return newBatch(int64(first*len(text)/(end-first)), text)
}

func loadBatches(t testing.TB, l *Loader, batches ...Batch) (Result, error) {
	for _, b := range batches {
		must.Get(l.Add(t.Context(), b))
	}
	return l.Commit()
}

type storedHit struct {
	Origin   string `parquet:"origin"`
	Site     string `parquet:"site"`
	Peer     string `parquet:"peer"`
	Client   string `parquet:"client"`
	Visitor  int64  `parquet:"visitor"`
	Target   string `parquet:"target"`
	Protocol string `parquet:"protocol"`
	Bytes    int64  `parquet:"bytes"`
}

func readStoredHits(t *testing.T, w *warehouse.Warehouse) (hits []storedHit) {
	t.Helper()
	for _, f := range must.Get(w.Snapshot()).ListTableFiles(warehouse.Hits) {
		hits = append(hits, must.Get(parquet.ReadFile[storedHit](w.Files.LocalPath(f)))...)
	}
	slices.SortFunc(hits, func(a, b storedHit) int { return strings.Compare(a.Target, b.Target) })
	return hits
}

func expectNumbers(t *testing.T, w *warehouse.Warehouse, end int) {
	t.Helper()
	var got, expected []string
	for _, hit := range readStoredHits(t, w) {
		got = append(got, hit.Target)
	}
	for n := range end {
		expected = append(expected, fmt.Sprintf("/%07d", n))
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverlappingBatchesAddOnlyWhatIsMissing(t *testing.T) {
	config := newTestConfig(t)
	l := must.Get(NewLoader(config))
	must.Get(loadBatches(t, l, newNumberedBatch(2, 4), newNumberedBatch(6, 7)))
	if added := must.Get(loadBatches(t, l, newNumberedBatch(0, 9), newNumberedBatch(8, 10), newNumberedBatch(3, 5))).Counted; added != 7 {
		t.Errorf("%d added, expected 7", added)
	}
	expectNumbers(t, config.Warehouse, 10)
}

func TestLoaderAddsMissingLinesAfterConflict(t *testing.T) {
	config := newTestConfig(t)
	slow, fast := must.Get(NewLoader(config)), must.Get(NewLoader(config))
	must.Get(slow.Add(t.Context(), newNumberedBatch(0, 10)))
	must.Get(loadBatches(t, fast, newNumberedBatch(0, 4)))
	if _, err := slow.Commit(); !errors.Is(err, warehouse.ErrConflict) {
		t.Fatal(err)
	}
	must.Get(loadBatches(t, slow, newNumberedBatch(0, 10)))
	expectNumbers(t, config.Warehouse, 10)
}

func TestAbortStoresNothing(t *testing.T) {
	config := newTestConfig(t)
	l := must.Get(NewLoader(config))
	must.Get(l.Add(t.Context(), newNumberedBatch(0, 10)))
	l.Abort()
	must.Get(loadBatches(t, l, newNumberedBatch(0, 3)))
	expectNumbers(t, config.Warehouse, 3)
}

// Long, distinct targets fill the dictionaries, which are then reset within a batch.
func TestHitsSurviveDictionaryReset(t *testing.T) {
	config := newTestConfig(t)
	padding := strings.Repeat("x", 200_000)
	var text []byte
	const lines = maxDictionaryBytes/200_000 + 2*hitsPerRun
	for n := range lines {
		text = fmt.Appendf(text, `192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] "GET /%07d%s HTTP/1.1" 200 1 "-" "-"`+"\n", n, padding)
	}
	b := newBatch(0, text)
	b.Origin = "web1"
	must.Get(loadBatches(t, must.Get(NewLoader(config)), b))
	hits := readStoredHits(t, config.Warehouse)
	for n, hit := range hits {
		if hit.Target != fmt.Sprintf("/%07d%s", n, padding) || hit.Origin != "web1" || hit.Site != defaultSite || hit.Protocol != "HTTP/1.1" || hit.Visitor != hits[0].Visitor {
			t.Fatalf("hit %d: %.20s of %s, %s", n, hit.Target, hit.Origin, hit.Site)
		}
	}
	if len(hits) != lines {
		t.Errorf("%d hits, expected %d", len(hits), lines)
	}
}

// Clients are evicted after a row group, and one that returns is the same visitor.
func TestHitsSurviveClientEviction(t *testing.T) {
	const lines, clients = rowGroupSize + 3*maxRetainedClients, maxRetainedClients + 1001
	formatClient := func(n int) string { return fmt.Sprintf("8.8.%d.%d", n%clients/256, n%clients%256) }
	var text []byte
	for n := range lines {
		peer, forwarded := formatClient(n), "-"
		if n%3 == 0 {
			peer, forwarded = "10.0.0.1", peer
		}
		text = fmt.Appendf(text, `%s - - [1%d/Mar/2025:12:00:00 +0000] "GET /%07d HTTP/1.1" 200 %d "-" "a%d" "%s"`+"\n", peer, n/1000%2, n, n*n, n%2, forwarded)
	}
	config := newTestConfig(t)
	must.Get(loadBatches(t, must.Get(NewLoader(config)), newBatch(0, text)))
	hits, visitors := readStoredHits(t, config.Warehouse), map[int64]bool{}
	for n, hit := range hits {
		if hit.Client != formatClient(n) || (hit.Peer == hit.Client) == (n%3 == 0) || hit.Bytes != int64(n*n) || hit.Visitor != hits[n%(2*clients)].Visitor {
			t.Fatalf("hit %d: %+v", n, hit)
		}
		visitors[hit.Visitor] = true
	}
	if len(hits) != lines || len(visitors) != 2*clients {
		t.Errorf("%d hits of %d visitors, expected %d of %d", len(hits), len(visitors), lines, 2*clients)
	}
	// A rebuild reads these hits in several blocks, which span page boundaries.
	must.Get(Rebuild(t.Context(), config, func(int64, int64) {}))
	if !slices.Equal(readStoredHits(t, config.Warehouse), hits) {
		t.Error("a rebuild changed the hits")
	}
}

func TestRebuildIncludesConcurrentCommits(t *testing.T) {
	config := newTestConfig(t)
	writer := must.Get(NewLoader(config))
	must.Get(loadBatches(t, writer, newNumberedBatch(0, 5)))
	added := 5
	must.Get(Rebuild(t.Context(), config, func(int64, int64) {
		if added < 8 {
			must.Get(loadBatches(t, writer, newNumberedBatch(added, added+1)))
			added++
		}
	}))
	must.Get(loadBatches(t, writer, newNumberedBatch(8, 10)))
	expectNumbers(t, config.Warehouse, 10)
	if s := must.Get(config.Warehouse.Snapshot()); s.Generation != 1 || s.Lines.Counted != 10 {
		t.Errorf("generation %d, %d counted", s.Generation, s.Lines.Counted)
	}
}

func TestRebuildRejectsCorruptPages(t *testing.T) {
	config := newTestConfig(t)
	must.Get(loadBatches(t, must.Get(NewLoader(config)), newNumberedBatch(0, 2000)))
	path := config.Warehouse.Files.LocalPath(must.Get(config.Warehouse.Snapshot()).ListTableFiles(warehouse.Hits)[0])
	content := must.Get(os.ReadFile(path))
	file := must.Get(parquet.OpenFile(bytes.NewReader(content), int64(len(content))))
	target := file.Metadata().RowGroups[0].Columns[file.Root().Column("target").Index()].MetaData
	for at := target.DictionaryPageOffset + 40; at < target.DataPageOffset; at += (target.DataPageOffset - target.DictionaryPageOffset) / 10 {
		corrupt := bytes.Clone(content)
		corrupt[at] ^= 2
		must.Succeed(t, os.WriteFile(path, corrupt, 0o600))
		if _, err := Rebuild(t.Context(), config, func(int64, int64) {}); err == nil || !strings.Contains(err.Error(), path) {
			t.Fatalf("with byte %d changed: %v", at, err)
		}
	}
}

func TestResolveClient(t *testing.T) {
	for _, c := range []struct{ peer, forwarded, expected string }{
		{"[2001:DB8::1]:443", "", "2001:db8::1"},
		{"::ffff:10.0.0.1", "8.8.8.8:1234", "8.8.8.8"},
		{"127.0.0.1", "1.1.1.1,8.8.8.8 , unknown, fd00::1", "8.8.8.8"},
		{"10.0.0.1", "192.168.0.5, 10.0.0.2", "192.168.0.5"},
		{"unix:", "8.8.8.8", "8.8.8.8"},
		{"", "8.8.8.8", "8.8.8.8"},
		{"9.9.9.9", "8.8.8.8", "9.9.9.9"},
		{"Pool.Example.com:80", "8.8.8.8", "pool.example.com"},
	} {
		dicts := newDictionaries(&settings{attributes: NewDefaultAttributes(), rules: must.Get(CompileRules(RuleSettings{}))}, must.Get(geoip.Open()).NewLocator())
		peer := []byte(c.peer)
		if _, _, id := dicts.resolveClient(dicts.peers.hashKey(peer), peer, []byte(c.forwarded)); dicts.clients.values[id] != c.expected {
			t.Errorf("%+v: got %s", c, dicts.clients.values[id])
		}
	}
}

func TestPathAndSiteParsing(t *testing.T) {
	for target, expected := range map[string]string{
		"/a#b?c": "/a", "https://example.com": "/", "https://example.com?x=/y": "/", "//example.com/a": "//example.com/a",
		"/go/https://example.com/a": "/go/https://example.com/a", "/a%20b+c": "/a b+c", "/a%0Ab": "/a%0Ab", "/%E2%80%AE": "/%E2%80%AE", "*": "*",
		"/cart;jsessionid=1A2B?x=1": "/cart", "/a%3BJSESSIONID=1": "/a", "/a;v=1": "/a;v=1",
	} {
		if got, _ := splitTarget(target); got != expected {
			t.Errorf("path of %q = %q, expected %q", target, got, expected)
		}
	}
	for host, expected := range map[string]string{
		"Shop.Example.com.:443": "shop.example.com", "[::1]:80": "[::1]", "_": "", "../etc": "", "a b": "", "<b>": "",
	} {
		if got := parseSiteName(host); got != expected {
			t.Errorf("site of %q = %q, expected %q", host, got, expected)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	var text bytes.Buffer
	if err := traffic.Write(&text, traffic.Config{Seed: 1, Span: 24 * time.Hour, Start: time.Unix(1741564800, 0), Hits: 500_000}, traffic.Hit.AppendCombined); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		must.Get(loadBatches(b, must.Get(NewLoader(newTestConfig(b))), newBatch(0, text.Bytes())))
	}
}
