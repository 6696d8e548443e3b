package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weir/analytics"
	"weir/analytics/engine/duckdb"
	"weir/etl"
	"weir/etl/enrich/geoip"
	"weir/etl/logformat"
	"weir/etl/warehouse"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// fixture is a warehouse, a fake clock and a webhook server.
type fixture struct {
	*testing.T
	dir        string
	now        time.Time
	rules      Rules
	loader     *etl.Loader
	engine     countingEngine
	batchCount int

	server    *httptest.Server
	status    atomic.Int32 // the server's response status
	postCount atomic.Int32
	mu        sync.Mutex
	events    []Event // accepted by the server
}

type countingEngine struct {
	analytics.Engine
	sessionCount atomic.Int32
}

func (e *countingEngine) Connect(ctx context.Context, hits int64) (analytics.Session, error) {
	e.sessionCount.Add(1)
	return e.Engine.Connect(ctx, hits)
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	engine := duckdb.Open(filepath.Join(t.TempDir(), "spill"), 256<<20)
	t.Cleanup(func() { engine.Close() })
	f := &fixture{
		T: t, dir: t.TempDir(), engine: countingEngine{Engine: engine},
		now:   time.Date(2025, time.March, 10, 15, 58, 0, 0, time.UTC), // 23:58 in the warehouse's zone
		rules: Rules{ErrorRate: 0.1, MinHits: 20, Window: 5 * time.Minute, Silence: time.Hour},
	}
	f.loader = must.Get(etl.NewLoader(etl.Config{
		Warehouse: must.Get(warehouse.CreateTemporary(f.dir)), Rules: must.Get(etl.CompileRules(etl.RuleSettings{})),
		Geo: must.Get(geoip.Open()), Zone: &warehouse.Zone{Name: "Asia/Shanghai"},
	}))
	f.status.Store(http.StatusNoContent)
	f.server = httptest.NewServer(f)
	t.Cleanup(f.server.Close)
	return f
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var e Event
	if err := json.NewDecoder(request.Body).Decode(&e); err != nil || request.Header.Get("Content-Type") != "application/json" {
		f.Errorf("got %v with the headers %v", err, request.Header)
	}
	f.postCount.Add(1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.status.Load() == http.StatusNoContent {
		f.events = append(f.events, e)
	}
	w.WriteHeader(int(f.status.Load()))
}

// startNotifier returns a Notifier with its own warehouse handle, as a new process has.
func (f *fixture) startNotifier() *Notifier {
	w := must.Get(warehouse.Open(warehouse.Config{DataDir: f.dir}))
	return New(Config{
		Warehouse: w, QueryService: analytics.NewQueryService(analytics.Config{Warehouse: w, Engine: &f.engine, TempDirectory: f.TempDir()}),
		Webhook: must.Get(NewWebhook(f.server.URL, must.Get(ParseTemplate(DefaultTemplate)))),
		Rules:   f.rules, Host: "web1", Now: func() time.Time { return f.now }, Logger: slog.New(slog.DiscardHandler),
	})
}

func (f *fixture) addHits(hitCount, status int) { f.addHitsAt(f.now, hitCount, status, "/") }

func (f *fixture) addHitsAt(timestamp time.Time, hitCount, status int, target string) {
	line := fmt.Appendf(nil, `192.0.2.1 - - [%s] "GET %s HTTP/1.1" %d 5 "-" "Firefox/128"`, timestamp.Format("02/Jan/2006:15:04:05 -0700"), target, status)
	f.batchCount++
	must.Get(f.loader.Add(f.Context(), etl.Batch{
		Stream: position.Stream(fmt.Sprint("test/", f.batchCount)), Range: position.Range{End: int64(hitCount)}, Log: &logformat.Log{Site: "shop"}, Release: func() {},
		Lines: func(yield func(int64, []byte) bool) {
			for i := range int64(hitCount) {
				if !yield(i, line) {
					return
				}
			}
		},
	}))
	must.Get(f.loader.Commit())
}

// expectEventsAfter advances the clock by elapsed, runs the notifiers concurrently, and
// checks the received events against expected, a comma-separated list such as "errors firing".
func (f *fixture) expectEventsAfter(elapsed time.Duration, expected string, notifiers ...*Notifier) []Event {
	f.Helper()
	f.now = f.now.Add(elapsed)
	var group sync.WaitGroup
	for _, n := range notifiers {
		group.Go(func() {
			f.expectNoError(n.CheckAlerts(f.Context()))
			f.expectNoError(n.DeliverEvents(f.Context()))
		})
	}
	group.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	events, got := slices.Clone(f.events), []string{}
	for _, e := range events {
		got = append(got, e.Kind+" "+e.State+e.Day)
	}
	f.events = nil
	if strings.Join(got, ", ") != expected {
		f.Fatalf("got the events %q, expected %q", got, expected)
	}
	return events
}

// expectNoError, unlike must.Succeed, may be called from any goroutine.
func (f *fixture) expectNoError(err error) {
	f.Helper()
	if err != nil {
		f.Error(err)
	}
}

func (f *fixture) expectText(e Event, expected string) {
	f.Helper()
	if e.Text != expected {
		f.Errorf("got      %q\nexpected %q", e.Text, expected)
	}
}

func (f *fixture) getPastDay(daysAgo int) warehouse.Day {
	return warehouse.TruncateToDay(f.now.Add(8*time.Hour)) - warehouse.Day(daysAgo)
}
