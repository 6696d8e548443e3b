package traffic

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// browserCache is the state of a browser's HTTP cache during one visit.
type browserCache struct {
	freshness      cacheFreshness // of the files from earlier visits
	hasSharedFiles bool           // whether this visit has loaded sharedAssets
	hasSection     [sectionCount]bool
}

type cacheFreshness uint8

const (
	emptyCache cacheFreshness = iota // every file is downloaded
	staleCache                       // most files are revalidated
	freshCache                       // stylesheets, scripts and fonts cause no request
)

func (v *visit) sampleBrowserCache(p visitor) browserCache {
	switch {
	case !p.returning:
		return browserCache{freshness: emptyCache}
	case v.sampleBool(0.6):
		return browserCache{freshness: staleCache}
	}
	return browserCache{freshness: freshCache}
}

// planAssetRequests plans the requests for the files of p that cache does not satisfy.
func (v *visit) planAssetRequests(p *page, pageURL string, cache *browserCache) {
	if !cache.hasSharedFiles {
		cache.hasSharedFiles = true
		for _, asset := range sharedAssets {
			v.planCacheableRequest(asset, pageURL, cache)
		}
		// A file that a stylesheet references has that stylesheet as its Referer.
		v.planCacheableRequest(font, v.formatURL(stylesheetPath, ""), cache)
		if cache.freshness == emptyCache && v.sampleBool(0.02) {
			v.planGet(Asset, "/apple-touch-icon.png", pageURL, v.sampleNotFoundResponse())
		}
	}
	if !cache.hasSection[p.section] {
		cache.hasSection[p.section] = true
		for _, asset := range sectionAssets[p.section] {
			v.planCacheableRequest(asset, pageURL, cache)
		}
	}
	if cache.freshness == freshCache && v.sampleBool(0.5) {
		return // The images are cached too.
	}
	v.planImageRequest(p, pageURL)
	for v.sampleBool(0.55) {
		v.planImageRequest(&v.catalog.pages[sampleZipf(v.rng, pageCount)], pageURL) // a related page's image
	}
}

func (v *visit) planCacheableRequest(asset resource, referrer string, cache *browserCache) {
	v.advanceClock(40 * time.Millisecond)
	if cache.freshness == emptyCache {
		v.planGet(Asset, asset.path, referrer, v.sampleFileResponse(asset))
	} else if cache.freshness == staleCache && v.sampleBool(0.8) {
		v.planGet(Asset, asset.path, referrer, response{status: http.StatusNotModified})
	}
}

// planImageRequest plans a request for the main image of p, if it has one.
func (v *visit) planImageRequest(p *page, pageURL string) {
	if p.image.path != "" {
		v.advanceClock(60 * time.Millisecond)
		v.planGet(Asset, p.image.path, pageURL, v.sampleFileResponse(p.image))
	}
}

// planBackgroundRequests plans the requests that p makes by itself, for paths without an asset's extension.
func (v *visit) planBackgroundRequests(p *page, pageURL string, cache *browserCache) {
	switch {
	case p.section == productSection && p.id%2 == 0:
		v.planXHR(Background, recommendations, "?product="+strconv.Itoa(p.id), pageURL)
	case p.section == blogSection:
		if cache.freshness != freshCache {
			v.advanceClock(60 * time.Millisecond)
			v.planGet(Background, "/avatars/"+strconv.Itoa(1+p.id%authorCount), pageURL, v.sampleFileResponse(resource{bytes: 4_200, medianMillis: 6}))
		}
		// Safari ignores <link rel="prefetch">. Only the timing distinguishes this request from a click.
		if p.id%4 == 0 && strings.Contains(v.hitTemplate.Agent, "Chrome/") {
			v.planXHR(Background, v.catalog.findNextPage(p).resource, "", pageURL)
		}
	case p.section == docsSection && p.id%2 == 0:
		// The documentation's router prefetches the next page's data, as that of Next.js does.
		next := v.catalog.findNextPage(p)
		v.planXHR(Background, resource{next.path, next.bytes / 4, next.medianMillis}, fmt.Sprintf("?_rsc=%05x", p.id*31), pageURL)
	case p.path == searchPath:
		v.planXHR(API, searchFacets, "", pageURL)
	case p.path == cartPath:
		v.planXHR(API, shippingRates, "", pageURL)
	case p.path == pricingPath && cache.freshness != freshCache:
		v.advanceClock(60 * time.Millisecond)
		v.planGet(Background, priceChart.path, pageURL, v.sampleFileResponse(priceChart))
	case p.path == checkoutPath:
		v.planFrame(paymentFrame, pageURL, cache)
	case p.path == contactPath:
		v.planFrame(mapFrame, pageURL, cache)
	}
}

// planXHR plans a request that starts when the page's scripts have run.
func (v *visit) planXHR(kind Kind, r resource, query, pageURL string) {
	v.advanceClock(250 * time.Millisecond)
	v.planGet(kind, r.path+query, pageURL, v.sampleAppResponse(r))
}

// planFrame plans an iframe's document, and a script whose Referer is that document.
func (v *visit) planFrame(frame resource, pageURL string, cache *browserCache) {
	v.advanceClock(100 * time.Millisecond)
	r := v.sampleAppResponse(frame)
	v.planGet(Background, frame.path, pageURL, r)
	if r.status == http.StatusOK {
		v.planCacheableRequest(frameScript, v.formatURL(frame.path, ""), cache)
	}
}
