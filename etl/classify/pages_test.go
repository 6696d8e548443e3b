package classify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPageRules(t *testing.T) {
	const style, logo = "/site.css", "/logo.png"
	for name, test := range map[string]struct {
		// browse makes the requests of each of four people.
		browse            func(c *client)
		expectedPageViews string
		// expectedRules has the rule of the first request for some targets.
		expectedRules map[string]string
	}{
		"images and data with no extension": {
			func(c *client) {
				c.openPage("/", style, "/brand/logo", "/cart/summary").waitSeconds(20).openPage("/shoes", "/i/4f2a", "/cart/summary")
			},
			"/ /shoes", map[string]string{"/brand/logo": "embedded", "/i/4f2a": "embedded", "/cart/summary": "embedded"},
		},
		"the same with assets on another host": {
			func(c *client) {
				c.openPage("/", "/brand/logo", "/cart/summary").waitSeconds(20).openPage("/shoes", "/i/4f2a", "/cart/summary")
			},
			"/ /shoes", map[string]string{"/i/4f2a": "embedded"},
		},
		"images that scroll into view": {
			func(c *client) { c.openPage("/shoes", style).waitSeconds(30).fetchURLs("/photo/red", "/photo/blue") },
			"/shoes", map[string]string{"/photo/red": "embedded"},
		},
		"polling": {
			func(c *client) {
				c.openPage("/queue", style)
				for range 5 {
					c.waitSeconds(30).fetchURLs("/queue/length")
				}
			},
			"/queue", map[string]string{"/queue/length": "embedded"},
		},
		"polling of the page's own URL": {
			func(c *client) {
				c.openPage("/queue", style).waitSeconds(30).fetchURLs("/queue").waitSeconds(30).fetchURLs("/queue").waitSeconds(30).fetchURLs("/queue")
			},
			"/queue", nil,
		},
		"a small response to a click": {
			func(c *client) {
				c.receiveResponse("/form", 200, 20000).setReferrer(origin+"/form").fetchURLs(style).waitSeconds(15).receiveResponse("/suggest?q=a", 200, 300)
			},
			"/form", map[string]string{"/suggest?q=a": "embedded"},
		},
		"a call after a route change in a single-page app": {
			func(c *client) {
				c.openPage("/", "/app.js").waitSeconds(20).setReferrer(origin+"/team/7").fetchURLs("/api/v1/team/7", "/avatar/7")
			},
			"/", map[string]string{"/avatar/7": "embedded"},
		},
		"a frame": {
			func(c *client) {
				c.openPage("/item", style).openPage("/reviews", "/reviews.css").setReferrer(origin+"/item").waitSeconds(40).openPage("/cart", logo)
			},
			"/item /cart", map[string]string{"/reviews": "frame"},
		},
		"a prefetch, and then the page": {
			func(c *client) { c.openPage("/cart", style, "/checkout").waitSeconds(12).openPage("/checkout", logo) },
			"/cart /checkout", map[string]string{"/checkout": "prefetch"},
		},
		"a prefetch that is displayed later": {
			func(c *client) {
				c.openPage("/cart", style, "/checkout").waitSeconds(12).setReferrer(origin + "/checkout").fetchURLs(logo)
			},
			"/cart /checkout", nil,
		},
		"an unversioned API, and documentation under its path": {
			func(c *client) { c.openPage("/api/reference", style).waitSeconds(25).fetchURLs("/api/search") },
			"/api/reference", map[string]string{"/api/search": "api"},
		},
		"a last page with cached assets": {
			func(c *client) {
				c.openPage("/", style).waitSeconds(9).openPage("/cart").waitSeconds(31).openPage("/thanks")
			},
			"/ /cart /thanks", nil,
		},
		"a referrer that is only the origin": {
			func(c *client) {
				c.openPage("/", style).waitSeconds(9).fetchURLs("/about", logo).waitSeconds(31).fetchURLs("/contact", logo)
			},
			"/ /about /contact", nil,
		},
		"no referrers": {
			func(c *client) {
				c.fetchURLs("/", style).receiveResponse("/session", 200, 40).waitSeconds(9).fetchURLs("/about").receiveResponse("/session", 200, 40)
			},
			"/ /about", map[string]string{"/session": "embedded"},
		},
		"images with no referrers": {
			func(c *client) {
				c.fetchURLs("/", style).waitSeconds(9).fetchURLs("/mira", "/avatars/4f2a").waitSeconds(20).fetchURLs("/", "/badge")
			},
			"/ /mira /", map[string]string{"/avatars/4f2a": "embedded", "/badge": "embedded"},
		},
		"subrequests of server-side includes": {
			func(c *client) {
				c.receiveResponse("/news", 200, 4215).receiveResponse("/news", 200, 16390).waitSeconds(1).receiveResponse("/news", 200, 20309)
			},
			"/news", map[string]string{"/news": "subrequest"},
		},
		"a subrequest for authorization before a slow page": {
			func(c *client) {
				c.receiveResponse("/report", 200, 0).waitSeconds(4).receiveResponse("/report", 200, 5000)
			},
			"/report", map[string]string{"/report": "subrequest"},
		},
		"topics that differ only in their query": {
			func(c *client) {
				c.openPage("/forum", style).waitSeconds(20).fetchURLs("/topic?id=1").waitSeconds(75).fetchURLs("/topic?id=2").waitSeconds(165).fetchURLs("/topic?id=3")
			},
			"/forum /topic?id=1 /topic?id=2 /topic?id=3", nil,
		},
		"pagination with no referrers": {
			func(c *client) {
				c.fetchURLs("/", style)
				for page := range 9 {
					c.waitSeconds(30).fetchURLs(fmt.Sprint("/?p=", page))
				}
			},
			"/ /?p=0 /?p=1 /?p=2 /?p=3 /?p=4 /?p=5 /?p=6 /?p=7 /?p=8", nil,
		},
		"pages that a script fetches for excerpts": {
			func(c *client) {
				c.openPage("/first", style).waitSeconds(30).openPage("/search", logo).waitSeconds(5).fetchURLs("/first", "/second")
			},
			"/first /search", map[string]string{"/second": "embedded"},
		},
		"links that are opened in tabs": {
			func(c *client) {
				c.openPage("/list", style).waitSeconds(20).fetchURLs("/first").waitSeconds(1).fetchURLs("/second")
			},
			"/list /first /second", nil,
		},
		"a page that redirects by a script": {
			func(c *client) { c.receiveResponse("/", 200, 300).setReferrer(origin+"/").openPage("/en/", style) },
			"/ /en/", nil,
		},
		"a link to a dotfile in a code browser": {
			func(c *client) {
				c.openPage("/repo", style).waitSeconds(9).fetchURLs("/repo/.env.example").waitSeconds(20).fetchURLs("/repo/.npmrc")
			},
			"/repo", nil,
		},
		"reloads": {
			func(c *client) {
				c.receiveResponse("/news", 200, 5000).waitSeconds(3).receiveResponse("/news", 200, 5100).waitSeconds(50).receiveResponse("/news", 304, 0)
			},
			"/news /news /news", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := new(site)
			var last *client
			for range 4 {
				last = s.newClient(homeNetwork)
				test.browse(last)
			}
			hits := classifyHits(t, s.hits)
			if actual := strings.Join(last.listPageViews(hits), " "); actual != test.expectedPageViews {
				t.Errorf("got the PVs %q, expected %q", actual, test.expectedPageViews)
			}
			for target, expectedRule := range test.expectedRules {
				if hit := last.findHit(t, hits, target); hit.PageRule != expectedRule || hit.Kind == "page" {
					t.Errorf("%s has the kind %q by the rule %q, expected the rule %q", target, hit.Kind, hit.PageRule, expectedRule)
				}
			}
		})
	}
}

func TestEmbeddedRouteAppliesToRequestsWithNoReferrer(t *testing.T) {
	s := new(site)
	s.addReaders(3, "/site.css", "/image/12/small")
	var app *client
	for i := range 20 {
		app = s.newClient(homeNetwork).fetchURLs(fmt.Sprintf("/image/%d/small", 100+i))
	}
	if pageViews := app.listPageViews(classifyHits(t, s.hits)); len(pageViews) > 0 {
		t.Errorf("got the PVs %q", pageViews)
	}
}

func TestRouteWithNoSubresourcesIsPageUnlessVisitorsStayOnItsParent(t *testing.T) {
	s := new(site)
	s.addReaders(8, "/counter.gif")
	var last *client
	for range 4 {
		last = s.newClient(homeNetwork).openPage("/shoes", "/counter.gif").waitSeconds(20).fetchURLs("/zoom").waitSeconds(45).openPage("/contact")
	}
	if actual := last.listPageViews(classifyHits(t, s.hits)); !slices.Equal(actual, []string{"/shoes", "/contact"}) {
		t.Errorf("got the PVs %q, expected /shoes and /contact", actual)
	}
}

func TestOwnHostsAreInferred(t *testing.T) {
	s := new(site)
	s.addReaders(3, "/site.css")
	reader := s.newClient(homeNetwork).setReferrer(origin + "/shoes").openPage("/cart")
	// Another site links to the home page from its own, and embeds an image.
	guest := s.newClient(homeNetwork).setReferrer("https://forum.example/").fetchURLs("/logo.png").waitSeconds(5).openPage("/", "/site.css")
	// A partner's site has a page with the same path, and embeds a script.
	partner := s.newClient(homeNetwork).setReferrer("https://partner.example/about").fetchURLs("/widget.js").waitSeconds(30).openPage("/cart").waitSeconds(300).openPage("/about")
	hits := classifyHits(t, s.hits)
	if kind := partner.findHit(t, hits, "/cart").ReferrerKind; kind != "other" {
		t.Errorf("the partner is %q, expected other", kind)
	}
	if kind := reader.findHit(t, hits, "/cart").ReferrerKind; kind != "internal" {
		t.Errorf("the site's own host is %q, expected internal", kind)
	}
	if kind := guest.findHit(t, hits, "/").ReferrerKind; kind != "other" {
		t.Errorf("the forum is %q, expected other", kind)
	}
}

func TestVisitsEndAfterTimeoutAndIgnoreBackgroundRequests(t *testing.T) {
	s := new(site)
	c := s.newClient(homeNetwork).openPage("/a", "/site.css").waitSeconds(1800).openPage("/b", "/logo.png").waitSeconds(10).openPage("/c", "/logo.png")
	for range 10 {
		c.waitSeconds(200).fetchURLs("/poll")
	}
	c.setReferrer("").openPage("/d", "/logo.png")
	hits := classifyHits(t, s.hits)
	for target, expected := range map[string][2]int32{"/a": {1, 1810_000}, "/b": {0, 0}, "/c": {2, 1810_000}, "/poll": {0, 0}, "/d": {3, 0}} {
		if hit := c.findHit(t, hits, target); [2]int32{hit.VisitEdge, hit.VisitMillis} != expected {
			t.Errorf("%s has visit_edge %d and visit_ms %d, expected %d", target, hit.VisitEdge, hit.VisitMillis, expected)
		}
	}
}

func TestLoadTestWithFixedReferrerKeepsItsPages(t *testing.T) {
	s := new(site)
	var last *client
	for range 4 {
		last = s.newClient(homeNetwork).setReferrer(origin+"/start").fetchURLs("/p1", "/p2", "/p3")
		last.site.hits[len(last.site.hits)-1].Referrer = ""
	}
	if actual := last.listPageViews(classifyHits(t, s.hits)); len(actual) != 3 {
		t.Errorf("got the PVs %q, expected all three", actual)
	}
}
