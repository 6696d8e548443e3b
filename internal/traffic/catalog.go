package traffic

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	cartPath       = "/cart"
	checkoutPath   = "/checkout"
	cartAPIPath    = "/api/cart"
	searchPath     = "/search"
	pricingPath    = "/pricing"
	contactPath    = "/contact"
	stylesheetPath = "/assets/app.5f3c9a1e.css"
)

// A resource is a path that the site serves, with its size and median response time.
type resource struct {
	path         string
	bytes        int64
	medianMillis float64
}

// A section is a group of pages with one template.
type section uint8

const (
	mainSection section = iota
	productSection
	blogSection
	docsSection
	sectionCount
)

type page struct {
	resource
	id      int // firstPageID plus the index in catalog.pages
	section section
	image   resource // the page's main image; its path is empty if there is none
}

// catalog lists the pages of the site: a shop with a blog and documentation.
type catalog struct {
	pages []page // the most popular first
}

const (
	pageCount   = 30_000
	firstPageID = 1000
	authorCount = 40
)

var (
	mainPages = []string{"/", "/products", pricingPath, "/blog", "/docs", searchPath, cartPath, "/login", "/about", checkoutPath, contactPath}

	// sharedAssets are on every page, so a browser fetches them once per visit.
	sharedAssets = []resource{
		{stylesheetPath, 48_211, 1},
		{"/assets/app.b72d04c8.js", 182_940, 2},
		{"/assets/vendor.91e6f2ab.js", 311_502, 3},
		{"/assets/logo.svg", 3_120, 0.5},
		{"/favicon.ico", 5_430, 0.5},
	}
	font = resource{"/assets/fonts/inter-latin.woff2", 47_016, 1}
	// sectionAssets are on every page of a section.
	sectionAssets = [sectionCount][]resource{
		mainSection:    {{"/images/banner.avif", 71_480, 2}},
		productSection: {{"/assets/gallery.0c41d7e9.js", 38_604, 1}},
		docsSection:    {{"/assets/docs.e83a15b6.css", 9_377, 1}},
	}

	// Pages request these by themselves. No path has an extension.
	recommendations = resource{"/recommendations", 2_900, 60}
	notifications   = resource{"/notifications/unread", 48, 12}
	priceChart      = resource{"/charts/plans", 21_700, 25}
	paymentFrame    = resource{"/checkout/card-form", 5_200, 40}
	mapFrame        = resource{"/embed/map", 3_800, 20}
	searchFacets    = resource{"/api/v1/facets", 1_700, 55}
	shippingRates   = resource{"/api/v1/shipping-rates", 620, 80}

	frameScript  = resource{"/assets/frame.7d20c6f4.js", 24_155, 1}
	apiEndpoints = []resource{{"/api/v1/products", 8_400, 50}, searchFacets, {"/api/v1/orders", 2_300, 65}, shippingRates, {"/api/v1/account", 510, 20}}

	downloads = []resource{
		{"/downloads/catalogue.pdf", 4_812_339, 900},
		{"/downloads/size-guide.pdf", 640_118, 150},
		{"/media/showroom.mp4", 18_230_771, 3200},
	}
	brokenLinks = []string{
		"/blog/spring-sale", "/products/discontinued", "/docs/v1/install", "/careers", "/old-shop/index.html",
	}

	adjectives = strings.Fields(`alpine amber classic coastal compact copper everyday folding granite heavy linen midnight
		modular nordic oak organic pocket quiet recycled rugged slim solar steel summer urban vintage walnut winter wireless woven`)
	nouns = strings.Fields(`backpack basket bench blanket bottle camera chair clock desk grinder hammock headphones jacket kettle
		keyboard lamp lantern mirror mug notebook planter rug shelf skillet speaker stool teapot tent tripod umbrella`)
	blogTopics = strings.Fields(`choosing caring-for why-we-love designing repairing a-year-with testing`)
	docTopics  = strings.Fields(`setup care warranty assembly troubleshooting`)
)

func newCatalog(seed uint64) *catalog {
	rng := rand.New(rand.NewPCG(seed, 0))
	c := &catalog{pages: make([]page, pageCount)}
	for i := range c.pages {
		p := &c.pages[i]
		p.id = firstPageID + i
		p.bytes, p.medianMillis = int64(sampleLogNormal(rng, 14_000, 0.5)), sampleLogNormal(rng, 45, 0.4)
		name := pickUniform(rng, adjectives) + "-" + pickUniform(rng, nouns)
		switch kind := rng.IntN(20); {
		case i < len(mainPages):
			p.path = mainPages[i]
			if p.path == searchPath || p.path == checkoutPath {
				p.medianMillis *= 6
			}
		case kind < 11:
			p.section, p.path = productSection, fmt.Sprintf("/products/%s-%d", name, p.id)
			p.image.path = fmt.Sprintf("/images/products/%d-large.webp", p.id)
		case kind < 15:
			p.section, p.path = blogSection, fmt.Sprintf("/blog/%d/%s-the-%s", 2019+rng.IntN(6), pickUniform(rng, blogTopics), name)
			p.image.path = fmt.Sprintf("/images/blog/%s.jpg", name)
		case kind < 19:
			p.section, p.path = docsSection, fmt.Sprintf("/docs/%s/%s", name, pickUniform(rng, docTopics))
		default:
			p.section, p.path = productSection, fmt.Sprintf("/zh/%%E4%%BA%%A7%%E5%%93%%81/%d", p.id) // 产品, "products"
		}
		p.image.bytes, p.image.medianMillis = int64(sampleLogNormal(rng, 60_000, 0.7)), 3
	}
	return c
}

// findNextPage returns the page that follows p in its section, or the section's first after its last.
func (c *catalog) findNextPage(p *page) *page {
	for index := p.id - firstPageID + 1; ; index++ {
		if next := &c.pages[index%pageCount]; next.section == p.section {
			return next
		}
	}
}
