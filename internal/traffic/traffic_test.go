package traffic

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

// monday is a midnight in UTC+8, so that a schedule computed in UTC fails the tests.
var monday = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.FixedZone("", 8*3600))

func generateHits(cfg Config) []Hit { return slices.Collect(New(cfg).All()) }

func countBy[K comparable](hits []Hit, key func(Hit) K) map[K]int {
	counts := map[K]int{}
	for _, h := range hits {
		counts[key(h)]++
	}
	return counts
}

func getPath(h Hit) string {
	path, _, _ := strings.Cut(h.Target, "?")
	return path
}

func TestGeneratorYieldsHitCountInOrderWithinSpan(t *testing.T) {
	for _, cfg := range []Config{
		{Hits: 0, Span: day},
		{Hits: 1, Span: day},
		{Hits: 500},
		{Hits: 5000, Span: 3 * time.Second},
		{Hits: 5000, Span: 25 * time.Minute},
		{Hits: 300, Span: 400 * day},
		{Hits: 20_000, Span: 7 * day},
		{Hits: 5000, Span: time.Hour, Scanner: true},
	} {
		cfg.Start = monday
		hits := generateHits(cfg)
		if len(hits) != cfg.Hits {
			t.Errorf("%+v generated %d hits", cfg, len(hits))
		}
		latest, end := monday, monday.Add(max(cfg.Span, time.Second))
		for _, h := range hits {
			if h.Time.Before(monday) || !h.Time.Before(end) || latest.Sub(h.Time) > time.Second {
				t.Fatalf("%+v: a hit at %v follows one at %v", cfg, h.Time, latest)
			}
			if h.Time.After(latest) {
				latest = h.Time
			}
		}
		if cfg.Hits > 1 && end.Sub(latest) > cfg.Span/10+time.Second {
			t.Errorf("%+v ends early, at %v", cfg, latest)
		}
	}
}

func TestGeneratorIsDeterministicForSeed(t *testing.T) {
	cfg := Config{Seed: 7, Start: monday, Span: day, Hits: 3000}
	expected := generateHits(cfg)

	g := New(cfg)
	var got []Hit
	for h := range g.All() {
		got = append(got, h)
		if len(got) == 1000 {
			break
		}
	}
	if !slices.Equal(slices.AppendSeq(got, g.All()), expected) {
		t.Error("the same Config, read with two calls to All, generated different hits")
	}
	cfg.Seed++
	if slices.Equal(generateHits(cfg), expected) {
		t.Error("another seed generated the same hits")
	}
}

func TestGeneratorReusesSomeVisitorsInLaterSpan(t *testing.T) {
	countHitsByVisitor := func(start time.Time) map[string]int {
		hits := generateHits(Config{Start: start, Span: day, Hits: 10_000})
		return countBy(slices.DeleteFunc(hits, func(h Hit) bool { return h.Bot }), func(h Hit) string { return h.Client + h.Agent })
	}
	before, after := countHitsByVisitor(monday), countHitsByVisitor(monday.Add(day))
	returning := 0
	for visitor := range after {
		if before[visitor] > 0 {
			returning++
		}
	}
	if returning < 20 || returning > len(after)/2 {
		t.Errorf("%d of %d visitors had come before", returning, len(after))
	}
}

func TestGeneratorHasRealisticDistributions(t *testing.T) {
	const n = 200_000
	hits := generateHits(Config{Seed: 1, Start: monday, Span: 7 * day, Hits: n, Sites: []string{"a.example", "b.example"}})
	assertInRange := func(description string, got, low, high int) {
		t.Helper()
		if got < low || got > high {
			t.Errorf("%s: got %d, expected %d to %d", description, got, low, high)
		}
	}
	size := 0
	for _, h := range hits {
		size += len(h.AppendCombined(nil))
	}
	assertInRange("bytes per line", size/n, 230, 270)
	assertInRange("addresses", len(countBy(hits, func(h Hit) string { return h.Client })), n/25, n/10)
	assertInRange("paths", len(countBy(hits, getPath)), 20_000, 40_000)
	assertInRange("agents", len(countBy(hits, func(h Hit) string { return h.Agent })), 1000, 5000)
	assertInRange("IPv6 hits", countBy(hits, func(h Hit) bool { return strings.Contains(h.Client, ":") })[true], n*7/100, n*13/100)
	assertInRange("bots' hits", countBy(hits, func(h Hit) bool { return h.Bot })[true], n/20, n/4)
	assertInRange("second site's hits", countBy(hits, func(h Hit) string { return h.Host })["b.example"], n/5, n/2)
	assertInRange("slow hits", countBy(hits, func(h Hit) bool { return h.RequestMillis > 1000 })[true], n/1000, n/50)

	statuses := countBy(hits, func(h Hit) int { return h.Status })
	for _, status := range []int{301, 304, 403, 404, 499, 500, 502, 503, 504} {
		assertInRange("hits with a status other than 200", statuses[status], 5, n/8)
	}
	hours := countBy(hits, func(h Hit) int { return h.Time.Hour() })
	assertInRange("hits at 4 o'clock", hours[4], hours[15]/10, hours[15]/3)
	days := countBy(hits, func(h Hit) time.Weekday { return h.Time.Weekday() })
	assertInRange("hits on Saturday", days[time.Saturday], days[time.Tuesday]/2, days[time.Tuesday]*4/5)
}

func TestIncidentOccursOnLastFullDay(t *testing.T) {
	hits := generateHits(Config{Start: monday.Add(9 * time.Hour), Span: 7 * day, Hits: 20_000})
	from := monday.Add(6*day + 14*time.Hour + 5*time.Minute)
	type category struct{ failed, during bool }
	counts := countBy(hits, func(h Hit) category {
		during := !h.Time.Before(from) && h.Time.Before(from.Add(incidentDuration))
		return category{h.Status >= 500 && slices.Contains(incidentPaths, getPath(h)), during}
	})
	if failed := counts[category{true, true}]; failed < 3 || failed < counts[category{false, true}]/10 || counts[category{true, false}] > 10 {
		t.Errorf("hits by failure and time: %+v", counts)
	}
	if got := newIncident(Config{Start: monday.Add(time.Hour), Span: day}); got != (incident{}) {
		t.Errorf("a span with no full day has the incident %v", got)
	}
}

func TestScannerModeNeverRepeatsPathOrAgent(t *testing.T) {
	hits := generateHits(Config{Start: monday, Span: day, Hits: 20_000, Scanner: true})
	paths, agents := countBy(hits, getPath), countBy(hits, func(h Hit) string { return h.Agent })
	if len(paths) != len(hits) || len(agents) != len(hits) {
		t.Errorf("%d hits have %d paths and %d agents", len(hits), len(paths), len(agents))
	}
}

func TestHitAppendsCombinedAndDetailedLines(t *testing.T) {
	h := Hit{
		Time: monday, Host: "a.example", Client: "192.0.2.1", Method: "GET", Target: "/a?b=c", Protocol: "HTTP/1.1",
		Agent: "curl/8.5.0", Status: 200, Bytes: 12, RequestMillis: 30_007,
	}
	const combined = `192.0.2.1 - - [03/Mar/2025:00:00:00 +0800] "GET /a?b=c HTTP/1.1" 200 12 "-" "curl/8.5.0"`
	expected := combined + "\na.example " + combined + " rt=30.007\n"
	if got := string(h.AppendDetailed(h.AppendCombined(nil))); got != expected {
		t.Errorf("got\n%sexpected\n%s", got, expected)
	}
}

func TestWriteProducesValidLinesAndReportsErrors(t *testing.T) {
	cfg := Config{Start: monday, Span: day, Hits: 5000}
	var log bytes.Buffer
	if err := Write(&log, cfg, Hit.AppendCombined); err != nil {
		t.Fatal(err)
	}
	const plain = `[ !#-\[\]-~]+` // what nginx does not escape
	line := regexp.MustCompile(`(?m)^[0-9a-f.:]+ - - \[[^]]{26}\] "(GET|POST) /\S* HTTP/\d\.\d" \d{3} \d+ "` + plain + `" "` + plain + `"$`)
	if got := len(line.FindAllIndex(log.Bytes(), -1)); got != cfg.Hits {
		t.Errorf("%d of %d lines are well formed", got, cfg.Hits)
	}

	r, w := io.Pipe()
	r.CloseWithError(os.ErrClosed)
	if err := Write(w, cfg, Hit.AppendCombined); !errors.Is(err, os.ErrClosed) {
		t.Errorf("writing to a closed pipe returned %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	cfg := Config{Start: monday, Span: 7 * day, Hits: 1_000_000}
	for b.Loop() {
		if err := Write(io.Discard, cfg, Hit.AppendCombined); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*cfg.Hits)/b.Elapsed().Seconds(), "lines/s")
}
