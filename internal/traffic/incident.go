package traffic

import (
	"net/http"
	"slices"
	"time"
)

// An incident is a period in which the backend fails on incidentPaths.
type incident struct {
	start, end     time.Duration
	retriesPlanned bool // whether planIncidentRetries has run
}

const incidentDuration = 18 * time.Minute

var incidentPaths = []string{cartPath, checkoutPath, cartAPIPath}

// newIncident returns an incident at 14:05 on the last full day of cfg.Span, or the zero
// value if there is no full day.
func newIncident(cfg Config) incident {
	zone := cfg.Start.Location()
	year, month, day := cfg.Start.Add(cfg.Span).Date()
	if time.Date(year, month, day-1, 0, 0, 0, 0, zone).Before(cfg.Start) {
		return incident{}
	}
	from := time.Date(year, month, day-1, 14, 5, 0, 0, zone).Sub(cfg.Start)
	return incident{start: from, end: from + incidentDuration}
}

// needsRetries reports whether the incident starts within ten minutes of now and its
// retries are not planned yet.
func (i incident) needsRetries(now time.Duration) bool {
	return !i.retriesPlanned && i.start-10*time.Minute <= now && now < i.start
}

func (i incident) isActive(now time.Duration) bool { return i.start <= now && now < i.end }

func (i incident) affectsPath(path string, now time.Duration) bool {
	return i.isActive(now) && slices.Contains(incidentPaths, path)
}

// planFailedCheckout plans a customer who reloads incidentPaths during the incident.
// These visits make the incident visible even in a small log.
func (v *visit) planFailedCheckout() {
	v.assignVisitor()
	for range 2 + v.rng.IntN(4) {
		kind, method, path := Page, http.MethodGet, pickUniform(v.rng, incidentPaths)
		if path == cartAPIPath {
			kind, method = API, http.MethodPost
		}
		v.planRequest(kind, method, path, v.formatURL("/products", ""), v.sampleAppResponse(resource{path, 9_000, 120}))
		v.now += minThinkTime
		v.advanceClock(13 * time.Second)
	}
}

// planIncidentRetries plans an open page that retries an API call from the start of the
// incident, which produces an error spike in the first minute.
func (v *visit) planIncidentRetries() {
	v.assignVisitor()
	v.incident.retriesPlanned = true
	v.planGet(Page, cartPath, "", v.sampleAppResponse(resource{cartPath, 9_000, 120}))
	retryCount := min(v.cfg.Hits/5000, 150)
	for n := range retryCount {
		// The offsets grow quadratically up to the end of the incident.
		v.now = v.incident.start + incidentDuration*time.Duration(n*n)/time.Duration(retryCount*retryCount)
		v.planRequest(API, http.MethodPost, cartAPIPath, v.formatURL(cartPath, ""), pickUniform(v.rng, gatewayFailures))
	}
}
