package classify_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/internal/traffic"
)

func generateTraffic(hitCount int) []traffic.Hit {
	return slices.Collect(traffic.New(traffic.Config{Seed: 17, Hits: hitCount, Start: morning.Truncate(24 * time.Hour), Span: 24 * time.Hour}).All())
}

func TestGeneratedTrafficIsClassifiedAccurately(t *testing.T) {
	for name, test := range map[string]struct {
		// change edits a hit, and reports whether it is logged.
		change                    func(*traffic.Hit) bool
		maxLostRate, maxExtraRate float64
	}{
		"as generated":      {func(*traffic.Hit) bool { return true }, 0.01, 0.01},
		"assets on a CDN":   {func(hit *traffic.Hit) bool { return hit.Kind.String() != "asset" }, 0.01, 0.02},
		"no client address": {func(hit *traffic.Hit) bool { hit.Client = "10.0.0.1"; return true }, 0.01, 0.1},
		"origins as referrers": {func(hit *traffic.Hit) bool {
			if parts := strings.SplitAfterN(hit.Referrer, "/", 4); len(parts) == 4 {
				hit.Referrer = strings.Join(parts[:3], "")
			}
			return true
		}, 0.01, 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			type request struct {
				millis                          int64
				client, agent, target, referrer string
			}
			var logged []traffic.Hit
			missingViews, trueCount := map[request]int{}, 0
			for _, hit := range generateTraffic(15_000) {
				if !test.change(&hit) {
					continue
				}
				logged = append(logged, hit)
				if hit.IsPersonPageView() {
					missingViews[request{hit.Time.UnixMilli(), hit.Client, hit.Agent, hit.Target, hit.Referrer}]++
					trueCount++
				}
			}
			lostCount, extraCount := trueCount, 0
			for _, hit := range classifyHits(t, logged) {
				key := request{hit.Millis, hit.Client, hit.Agent, hit.Target, hit.Referrer}
				if hit.isPageView() && missingViews[key] > 0 {
					missingViews[key]--
					lostCount--
				} else if hit.isPageView() {
					extraCount++
				}
			}
			if float64(lostCount) > test.maxLostRate*float64(trueCount) || float64(extraCount) > test.maxExtraRate*float64(trueCount) {
				t.Errorf("of %d page views, %d are lost and %d are extra", trueCount, lostCount, extraCount)
			}
		})
	}
}

func TestClassificationIsIndependentOfOrderAndBatches(t *testing.T) {
	hits := generateTraffic(10_000)
	// Few addresses give each visitor many requests at the same time.
	for i := range hits[:len(hits)/2] {
		hits[i].Client, hits[i].Time = homeNetwork+"1", morning.Add(hits[i].Time.Sub(morning)/100).Truncate(time.Second)
	}
	expected := classifyHits(t, hits)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(hits), func(i, j int) { hits[i], hits[j] = hits[j], hits[i] })
	if actual := classifyHits(t, slices.Collect(slices.Chunk(hits, 3500))...); !slices.Equal(expected, actual) {
		t.Errorf("(-in order +shuffled):\n%s", cmp.Diff(expected, actual))
	}
}
