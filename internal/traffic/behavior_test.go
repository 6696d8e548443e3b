package traffic

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var getLabelledHits = sync.OnceValue(func() []Hit {
	return generateHits(Config{Seed: 2, Start: monday, Span: 2 * day, Hits: 200_000})
})

func groupByClient(hits []Hit, clientType ClientType) map[string][]Hit {
	groups := map[string][]Hit{}
	for _, h := range hits {
		if h.ClientType == clientType {
			groups[h.Client] = append(groups[h.Client], h)
		}
	}
	return groups
}

func assertPercent(t *testing.T, description any, count, total int, low, high float64) {
	t.Helper()
	if percent := 100 * float64(count) / float64(total); total == 0 || percent < low || percent > high {
		t.Errorf("%v: got %d of %d (%.2f%%), expected %v%% to %v%%", description, count, total, percent, low, high)
	}
}

func TestLabelsHaveRealisticProportions(t *testing.T) {
	hits := getLabelledHits()
	kinds := countBy(hits, func(h Hit) Kind { return h.Kind })
	for kind, limits := range map[Kind][2]float64{
		Page: {20, 27}, Asset: {60, 66}, API: {1, 3}, Feed: {0.1, 0.5}, Probe: {1, 3}, Background: {6, 11}, Other: {1, 2},
	} {
		assertPercent(t, kind, kinds[kind], len(hits), limits[0], limits[1])
	}
	clientTypes := countBy(hits, func(h Hit) ClientType { return h.ClientType })
	for clientType, limits := range map[ClientType][2]float64{
		Person: {85, 92}, NamedBot: {6, 11}, Scanner: {0.4, 1}, Scraper: {1, 2}, UptimeCheck: {0.2, 0.4}, AgentRotator: {0.3, 1},
	} {
		assertPercent(t, clientType, clientTypes[clientType], len(hits), limits[0], limits[1])
	}
	assertPercent(t, "page views", countBy(hits, Hit.IsPersonPageView)[true], len(hits), 13, 17)
}

func TestLabelsAreConsistentWithLoggedFields(t *testing.T) {
	for _, h := range getLabelledHits() {
		hasExtension := path.Ext(getPath(h)) != ""
		switch {
		case h.Bot != (h.ClientType == NamedBot),
			h.Kind == Page && (h.Method != http.MethodGet || h.Status != http.StatusOK || hasExtension),
			h.Kind == Asset && !hasExtension,
			h.Kind == Background && (hasExtension || h.Referrer == ""),
			h.Kind != Probe && (h.Kind == API) != strings.HasPrefix(h.Target, "/api/"),
			h.Kind == Asset && h.ClientType != Person && h.Target != "/robots.txt":
			t.Fatalf("inconsistent labels: %+v", h)
		}
	}
}

func TestPeopleLoadSubresourcesAtOnceAndClickLater(t *testing.T) {
	var subresourceCount, immediateCount, orphanCount, clickCount, immediateClickCount, visitorCount, assetlessCount int
	for _, hits := range groupByClient(getLabelledHits(), Person) {
		loadTimes := map[string]time.Time{} // by URL
		for _, h := range hits {
			loadTime, isLoaded := loadTimes[h.Referrer]
			delay := h.Time.Sub(loadTime)
			switch {
			case h.Kind == Page && isLoaded:
				clickCount++
				if delay < minThinkTime {
					immediateClickCount++
				}
			case (h.Kind == Asset || h.Kind == Background) && h.Target != notifications.path && h.Target != font.path:
				subresourceCount++
				if !isLoaded {
					orphanCount++
				} else if delay <= 2*time.Second {
					immediateCount++
				}
			}
			if h.Kind == Page || h.Target == paymentFrame.path || h.Target == mapFrame.path {
				loadTimes["https://"+h.Host+h.Target] = h.Time
			}
		}
		if len(loadTimes) > 0 {
			visitorCount++
			if !slices.ContainsFunc(hits, func(h Hit) bool { return h.Kind == Asset }) {
				assetlessCount++
			}
		}
	}
	assertPercent(t, "subresources whose Referer was not loaded", orphanCount, subresourceCount, 0, 0)
	assertPercent(t, "subresources within 2 s of their page", immediateCount, subresourceCount, 99, 100)
	assertPercent(t, "clicks before minThinkTime", immediateClickCount, clickCount, 0, 0.5)
	assertPercent(t, "people who request no assets", assetlessCount, visitorCount, 0.1, 5)
}

func TestAgentRotatorsSendManyAgentsFromOneAddress(t *testing.T) {
	for client, hits := range groupByClient(getLabelledHits(), AgentRotator) {
		if agents := countBy(hits, func(h Hit) string { return h.Agent }); len(agents) < len(hits)/2 {
			t.Errorf("%s sent %d agents in %d hits", client, len(agents), len(hits))
		}
	}
}

func TestUptimeChecksKeepTheirIntervalAcrossConfigs(t *testing.T) {
	for hitsPerDay, expectedInterval := range map[int]time.Duration{12_000: 30 * time.Minute, 70_000: 10 * time.Minute, 200_000: 5 * time.Minute} {
		const span = 3*time.Hour + 7*time.Minute
		cfg := Config{Start: monday, Span: span, Hits: hitsPerDay * 13 / 100}
		hits := generateHits(cfg)
		cfg.Start = cfg.Start.Add(span)
		checksByClient := groupByClient(append(hits, generateHits(cfg)...), UptimeCheck)
		if len(checksByClient) == 0 {
			t.Errorf("%d hits per day have no uptime checks", hitsPerDay)
		}
		for client, checks := range checksByClient {
			for i := 1; i < len(checks); i++ {
				if interval := checks[i].Time.Sub(checks[i-1].Time); interval != expectedInterval {
					t.Errorf("%d hits per day: %s checked after %v, expected %v", hitsPerDay, client, interval, expectedInterval)
				}
			}
		}
	}
}
