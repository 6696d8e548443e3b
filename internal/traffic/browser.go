package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	minThinkTime    = 2 * time.Second
	medianThinkTime = 25 * time.Second
	pollInterval    = 30 * time.Second
)

// planBrowserVisit plans a landing page and the pages that p clicks through to.
func (v *visit) planBrowserVisit(p visitor) {
	referrer, query := v.sampleTrafficSource(p)
	cache := v.sampleBrowserCache(p)
	for isLanding, continues := true, true; continues; isLanding = false {
		page := &v.catalog.pages[sampleZipf(v.rng, pageCount)]
		if query == "" {
			query = v.samplePageQuery(page)
		}
		if isLanding && page.path != "/" && v.sampleBool(0.06) {
			v.planGet(Page, page.path+"/"+query, referrer, response{http.StatusMovedPermanently, 169, 0})
			v.advanceClock(80 * time.Millisecond)
		}
		// A same-origin Referer includes the query.
		pageURL := v.formatURL(page.path, query)
		r := v.sampleAppResponse(page.resource)
		v.planGet(Page, pageURL[len(pageURL)-len(page.path)-len(query):], referrer, r)
		if r.status != http.StatusOK {
			return
		}
		v.planAssetRequests(page, pageURL, &cache)
		v.planBackgroundRequests(page, pageURL, &cache)

		continues = v.sampleBool(0.42) || !isLanding && v.sampleBool(0.27)
		v.planOpenPage(pageURL, p.isSignedIn, continues)
		referrer, query = pageURL, ""
	}
}

// planOpenPage plans the requests of a loaded page, and advances v.now to the time at which
// the visitor leaves it. Without a next click, the tab stays open for longer.
func (v *visit) planOpenPage(pageURL string, isSignedIn, hasNextClick bool) {
	loadOffset := v.now
	v.now += minThinkTime
	v.planInteraction(pageURL)
	openDuration := time.Duration(sampleLogNormal(v.rng, float64(medianThinkTime), 1))
	if !hasNextClick {
		openDuration *= 3
	}
	leaveOffset := v.now + openDuration
	for pollOffset := loadOffset + pollInterval; isSignedIn && pollOffset < leaveOffset; pollOffset += pollInterval {
		v.now = max(v.now, pollOffset)
		v.planGet(Background, notifications.path, pageURL, v.sampleAppResponse(notifications))
	}
	v.now = leaveOffset
}

// planInteraction sometimes plans a click that loads no page.
func (v *visit) planInteraction(pageURL string) {
	n := v.rng.IntN(1000)
	if n >= 110 {
		return
	}
	v.advanceClock(8 * time.Second)
	switch {
	case n < 70:
		v.planRequest(API, http.MethodPost, cartAPIPath, pageURL, v.sampleAppResponse(resource{cartAPIPath, 410, 70}))
	case n < 100:
		v.planGet(Page, pickZipf(v.rng, brokenLinks), pageURL, v.sampleNotFoundResponse())
	case n < 106:
		file := pickZipf(v.rng, downloads)
		v.planGet(Asset, file.path, pageURL, v.sampleFileResponse(file))
	default:
		v.planGet(Page, "/account/orders", pageURL, response{http.StatusForbidden, 153, 4})
	}
}

func (v *visit) samplePageQuery(p *page) string {
	switch {
	case p.path == searchPath:
		return "?q=" + pickUniform(v.rng, adjectives) + "+" + pickZipf(v.rng, nouns)
	case p.path == "/products" && v.sampleBool(0.5):
		return fmt.Sprintf("?page=%d&sort=price", 2+sampleZipf(v.rng, 40))
	case p.section == productSection && v.sampleBool(0.1):
		return fmt.Sprintf("?variant=%d", 1+v.rng.IntN(6))
	}
	return ""
}

func (v *visit) formatURL(path, query string) string {
	return "https://" + v.hitTemplate.Host + path + query
}

func (p visitor) usesMobileApp() bool { return strings.HasPrefix(p.agent, mobileAppName) }

// planMobileAppVisit plans a session of the shop's native app, which loads no pages.
func (v *visit) planMobileAppVisit() {
	for continues := true; continues; continues = v.sampleBool(0.85) {
		endpoint := pickZipf(v.rng, apiEndpoints)
		v.planGet(API, endpoint.path, "", v.sampleAppResponse(endpoint))
		v.advanceClock(12 * time.Second)
	}
}
