package classify_test

import (
	"fmt"
	"testing"
)

// A scenario adds requests to a site that has ten readers, and returns the client in question.
type scenario func(s *site) *client

func crawlPages(c *client, pageCount int, getGapSeconds func(page int) int) *client {
	for page := range pageCount {
		c.waitSeconds(getGapSeconds(page)).fetchURLs(fmt.Sprint("/page/", page))
	}
	return c
}

func getIrregularGap(page int) int { return 4 + page*page*7%90 }

func checkHomePage(c *client, count, intervalSeconds int) *client {
	for i := range count {
		c.waitSeconds(intervalSeconds + i%2).fetchURLs("/")
	}
	return c
}

func TestAutomationIsSuspected(t *testing.T) {
	for name, test := range map[string]struct {
		scenario
		hasLocalAssets              bool
		expectedBot, expectedReason string
	}{
		"a scanner": {
			func(s *site) *client {
				return s.newClient(homeNetwork).fetchURLs("/").receiveResponse("/.env", 404, 9).receiveResponse("/admin.php", 404, 9)
			},
			false, "Suspected scanner", "probes",
		},
		"a scanner of ordinary paths": {
			func(s *site) *client {
				return s.newClient(homeNetwork).fetchURLs("/shoes").receiveResponse("/admin", 404, 9).receiveResponse("/backup", 404, 9).receiveResponse("/old", 403, 9)
			},
			true, "Suspected scanner", "refusals,no_assets",
		},
		"an uptime check": {
			func(s *site) *client { return checkHomePage(s.newClient(homeNetwork), 40, 300) },
			false, "Suspected monitor", "schedule",
		},
		"a short uptime check": {
			func(s *site) *client { return checkHomePage(s.newClient(hostingNetwork), 3, 60) },
			false, "Suspected monitor", "interval,hosting",
		},
		"a fast scraper": {
			func(s *site) *client { return crawlPages(s.newClient(homeNetwork), 12, func(int) int { return 1 }) },
			false, "Suspected scraper", "burst,unlinked",
		},
		"a polite scraper": {
			func(s *site) *client { return crawlPages(s.newClient(homeNetwork), 30, getIrregularGap) },
			false, "Suspected scraper", "crawl,unlinked",
		},
		"a scraper that follows links": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				for page := range 14 {
					c.waitSeconds(15 + page%4).openPage(fmt.Sprint("/page/", page))
				}
				return c
			},
			true, "Suspected scraper", "steady_pace,no_assets",
		},
		"a scraper that also fetches linked images": {
			func(s *site) *client {
				return crawlPages(s.newClient(homeNetwork), 30, getIrregularGap).waitSeconds(9).fetchURLs("/photo.jpg")
			},
			true, "Suspected scraper", "crawl,unlinked,no_assets",
		},
		"a scraper that fetches one script": {
			func(s *site) *client {
				return crawlPages(s.newClient(hostingNetwork).openPage("/", "/app.js"), 200, func(int) int { return 2 })
			},
			true, "Suspected scraper", "burst,crawl,unlinked,hosting",
		},
		"an uptime check in a real browser": {
			func(s *site) *client {
				c := s.newClient(hostingNetwork)
				for range 20 {
					c.waitSeconds(600).setReferrer("").openPage("/", "/site.css")
				}
				return c
			},
			true, "Suspected monitor", "schedule,hosting",
		},
		"one page from a hosting network": {
			func(s *site) *client { return s.newClient(hostingNetwork).fetchURLs("/shoes") },
			true, "Suspected bot", "no_assets,hosting",
		},
		"HTTP/1.0": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				c.protocol = "HTTP/1.0"
				return c.fetchURLs("/shoes")
			},
			true, "Suspected bot", "no_assets,http10",
		},
		"an obsolete browser": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				c.agent = "Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1; SV1)"
				return c.fetchURLs("/shoes")
			},
			true, "Suspected bot", "no_assets,old_browser",
		},
		"many agents on one address": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				for i := range 8 {
					c.agent = fmt.Sprint(chrome, " Edg/134.0.", i)
					c.waitSeconds(40).fetchURLs("/shoes")
				}
				return c
			},
			true, "Suspected bot", "no_assets,agent_rotation",
		},
		"one agent on many addresses": {
			func(s *site) (c *client) {
				for range 6 {
					c = s.newClient(homeNetwork)
					c.agent += " OPR/117.0"
					c.fetchURLs("/shoes")
				}
				return c
			},
			true, "Suspected bot", "no_assets,agent_cohort",
		},
		"a page that is its own referrer": {
			func(s *site) *client {
				return s.newClient(homeNetwork).setReferrer(origin + "/shoes").fetchURLs("/shoes")
			},
			true, "Suspected bot", "no_assets,forged_referrer",
		},
		"a reader of robots.txt": {
			func(s *site) *client { return s.newClient(homeNetwork).fetchURLs("/robots.txt", "/shoes") },
			true, "Suspected bot", "no_assets,robots_txt",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSiteWithReaders(test.hasLocalAssets)
			c := test.scenario(s)
			for _, hit := range classifyHits(t, s.hits) {
				if hit.Client == c.address && (hit.Bot != test.expectedBot || hit.BotReason != test.expectedReason) {
					t.Fatalf("%s is from %q by %q, expected %q by %q", hit.Target, hit.Bot, hit.BotReason, test.expectedBot, test.expectedReason)
				}
			}
		})
	}
}

func newSiteWithReaders(hasLocalAssets bool) *site {
	s := new(site)
	if hasLocalAssets {
		s.addReaders(10, "/site.css")
	} else {
		s.addReaders(10)
	}
	return s
}

func TestNoWeakSignalDecidesAlone(t *testing.T) {
	for name, test := range map[string]struct {
		scenario
		hasLocalAssets bool
	}{
		"cached assets":               {func(s *site) *client { return s.newClient(homeNetwork).openPage("/") }, true},
		"a tab from the previous day": {func(s *site) *client { return s.newClient(homeNetwork).setReferrer(origin + "/").openPage("/shoes") }, true},
		"a VPN":                       {func(s *site) *client { return s.newClient(hostingNetwork).openPage("/", "/site.css") }, true},
		"a VPN, and assets elsewhere": {func(s *site) *client { return s.newClient(hostingNetwork).openPage("/") }, false},
		"a VPN, cached assets and a search": {
			func(s *site) *client { return s.newClient(hostingNetwork).setReferrer(searchEngine).openPage("/shoes") }, true,
		},
		"a relay":   {func(s *site) *client { return s.newClient("104.28.50.").openPage("/shoes") }, true},
		"a refresh": {func(s *site) *client { return checkHomePage(s.newClient(homeNetwork), 5, 600) }, false},
		"an owner who checks that secrets are hidden": {
			func(s *site) *client {
				return s.newClient(homeNetwork).openPage("/", "/site.css").setReferrer("").receiveResponse("/.env", 404, 9).receiveResponse("/.git/config", 404, 9)
			}, true,
		},
		"a long read with cached assets": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				for page := range 40 {
					c.waitSeconds(getIrregularGap(page)).openPage(fmt.Sprint("/page/", page))
				}
				return c
			}, true,
		},
		"an office with cached assets": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				for i := range 5 {
					c.agent = fmt.Sprint(chrome, " Edg/134.0.", i)
					c.waitSeconds(1200).fetchURLs("/shoes")
				}
				return c
			}, true,
		},
		"a forum's reader who returns to its index": {
			func(s *site) *client {
				return crawlPages(s.newClient(homeNetwork).openPage("/forum"), 30, func(page int) int { return 15 + getIrregularGap(page) })
			}, true,
		},
		"a kiosk": {
			func(s *site) *client {
				c := s.newClient(homeNetwork)
				for range 20 {
					c.waitSeconds(600).setReferrer("").openPage("/", "/site.css")
				}
				return c
			}, true,
		},
		"many tabs from one page": {
			func(s *site) *client {
				return crawlPages(s.newClient(homeNetwork).openPage("/shoes").waitSeconds(20), 9, func(int) int { return 2 })
			}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSiteWithReaders(test.hasLocalAssets)
			c := test.scenario(s)
			hits := classifyHits(t, s.hits)
			for _, hit := range hits {
				if hit.Bot != "" || hit.PageRule != "" {
					t.Fatalf("%s %s has the bot %q, the reason %q and the rule %q", hit.Client, hit.Target, hit.Bot, hit.BotReason, hit.PageRule)
				}
			}
			if len(c.listPageViews(hits)) == 0 {
				t.Error("the client has no PV")
			}
		})
	}
}

func TestProxyInFrontOfNginxIsNoSignal(t *testing.T) {
	for name, getAddress := range map[string]func(index int) string{
		"one hosted address":       func(int) string { return hostingNetwork + "1" },
		"a pool of load balancers": func(index int) string { return fmt.Sprint(hostingNetwork, index) },
	} {
		for _, subresources := range [][]string{nil, {"/site.css"}} {
			s := new(site)
			for i := range 12 {
				c := s.newClient(homeNetwork)
				c.address, c.agent, c.protocol = getAddress(i), fmt.Sprint(chrome, " Edg/134.0.", i), "HTTP/1.0"
				if i%2 == 0 {
					c.setReferrer(searchEngine).openPage("/shoes", subresources...)
				} else {
					c.openPage("/shoes")
				}
			}
			for _, hit := range classifyHits(t, s.hits) {
				if hit.Bot != "" {
					t.Fatalf("behind %s, with the subresources %q, a visitor is suspected by %q", name, subresources, hit.BotReason)
				}
			}
		}
	}
}

func TestAutomationThatOutnumbersReadersIsNoProxy(t *testing.T) {
	s := new(site)
	s.addReaders(3, "/site.css")
	rotator := s.newClient(homeNetwork)
	for i := range 50 {
		rotator.agent = fmt.Sprint(chrome, " Edg/134.0.", i)
		rotator.waitSeconds(40).fetchURLs("/shoes")
		oldClient := s.newClient(homeNetwork)
		oldClient.agent, oldClient.protocol = rotator.agent, "HTTP/1.0"
		oldClient.fetchURLs("/shoes")
	}
	pageViewCount := 0
	for _, hit := range classifyHits(t, s.hits) {
		if hit.isPageView() {
			pageViewCount++
		}
	}
	if pageViewCount != 9 {
		t.Errorf("got %d PVs, expected the 9 of the readers", pageViewCount)
	}
}
