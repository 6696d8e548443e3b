// Package enrich_test checks the traffic generator against the enrichment packages.
package enrich_test

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"weir/etl/enrich/geoip"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

const day = 24 * time.Hour

var monday = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.FixedZone("", 8*3600))

func newLocator(t *testing.T) *geoip.Locator {
	t.Helper()
	db, err := geoip.Open()
	must.Succeed(t, err)
	return db.NewLocator()
}

func TestGeneratedTrafficHasRealisticSourcesAndLocations(t *testing.T) {
	const hitCount = 200_000
	config := traffic.Config{Seed: 1, Start: monday, Span: 7 * day, Hits: hitCount, Sites: []string{"a.example", "b.example"}}
	locator := newLocator(t)
	campaigns, referrerKinds, countries, regions := map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}
	for hit := range traffic.New(config).All() {
		path, _, _ := strings.Cut(hit.Target, "?")
		campaign := referrer.ParseCampaign(hit.Target[len(path):])
		campaigns[campaign.Name]++
		referrerKinds[referrer.ResolveKind(referrer.Classify(hit.Referrer).Kind, campaign.Kind)]++
		location := locator.LookUp(netip.MustParseAddr(hit.Client))
		countries[location.Country]++
		regions[location.Region]++
	}
	assertInRange := func(description string, got, low, high int) {
		t.Helper()
		if got < low || got > high {
			t.Errorf("%s: got %d, expected %d to %d", description, got, low, high)
		}
	}
	assertInRange("campaigns", len(campaigns), 5, 10)
	assertInRange("referrer kinds", len(referrerKinds), 7, 7)
	for _, kind := range []string{referrer.AI, referrer.Email, referrer.Paid} {
		assertInRange("hits of the channel "+kind, referrerKinds[kind], 150, 1000)
	}
	assertInRange("countries", len(countries), 80, 250)
	assertInRange("hits from China", countries["CN"], hitCount*15/100, hitCount*25/100)
	assertInRange("provinces, including the empty one", len(regions), 32, 32)
}

func TestGeneratedAddressesGeolocateToTheirRegion(t *testing.T) {
	locator, rng := newLocator(t), rand.New(rand.NewPCG(1, 1))
	for _, region := range traffic.ListRegions() {
		matchCount := 0
		for range 200 {
			location := locator.LookUp(netip.MustParseAddr(region.GenerateAddress(rng)))
			if location.Country == region.Name || location.Region == region.Name {
				matchCount++
			}
		}
		if matchCount < 160 {
			t.Errorf("got %d of 200 addresses in %s, expected at least 160", matchCount, region.Name)
		}
	}
}

func TestGeneratedBotFlagMatchesUserAgentClassification(t *testing.T) {
	for _, scanner := range []bool{false, true} {
		for hit := range traffic.New(traffic.Config{Start: monday, Span: day, Hits: 40_000, Scanner: scanner}).All() {
			if got := useragent.Classify(hit.Agent); (got.Bot != "") != hit.Bot {
				t.Fatalf("Bot is %v for %q, which is classified as %+v", hit.Bot, hit.Agent, got)
			}
		}
	}
}

func TestGeneratedTrafficHasEveryBotCategory(t *testing.T) {
	hitsByCategory := map[string]int{}
	for hit := range traffic.New(traffic.Config{Start: monday, Span: day, Hits: 40_000}).All() {
		hitsByCategory[useragent.Classify(hit.Agent).BotCategory]++
	}
	for _, category := range []string{
		useragent.SearchCategory, useragent.AICategory, useragent.SEOCategory, useragent.PreviewCategory, useragent.FeedCategory,
		useragent.MonitorCategory, useragent.ScannerCategory, useragent.LibraryCategory, useragent.OtherCategory,
	} {
		if hitsByCategory[category] == 0 {
			t.Errorf("no hit has the bot category %q", category)
		}
	}
}

func TestGeneratedScrapersUseHostingNetworksAndFewPeopleDo(t *testing.T) {
	locator := newLocator(t)
	pageViewCount, hostedCount := 0, 0
	for hit := range traffic.New(traffic.Config{Start: monday, Span: day, Hits: 200_000}).All() {
		network := locator.LookUp(netip.MustParseAddr(hit.Client)).Network
		isHosted := geoip.IsHostingNetwork(network)
		if hit.ClientType == traffic.Scraper && !isHosted {
			t.Fatalf("the scraper %s is in %q, which is not a hosting network", hit.Client, network)
		}
		if hit.IsPersonPageView() {
			pageViewCount++
			if isHosted {
				hostedCount++
			}
		}
	}
	if hostedCount < pageViewCount/100 || hostedCount > pageViewCount*3/100 {
		t.Errorf("%d of %d page views are from hosting networks, expected 1%% to 3%%", hostedCount, pageViewCount)
	}
}
