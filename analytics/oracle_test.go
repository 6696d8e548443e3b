package analytics_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/analytics"
	"weir/etl/enrich/geoip"
	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// The oracle is a reference implementation of docs/metrics.md that loops over all hits.
// It shares no code with the SQL or with the cutting of visits, and favors clarity over speed.

const (
	day          = 24 * time.Hour
	minuteLayout = "2006-01-02T15:04"

	assetExtensions = " css js mjs map png jpg jpeg gif webp avif svg ico bmp woff woff2 ttf otf eot mp3 mp4 webm ogg wav " +
		"m3u8 zip gz tgz tar rar 7z exe dmg apk deb rpm iso jar pdf txt xml json webmanifest wasm swf "
)

// hit is a request with its derived attributes.
type hit struct {
	traffic.Hit
	clock      time.Time // the warehouse's wall-clock time, represented as UTC
	date       string
	visitor    string
	dimensions map[string]string // by dimension
}

func newOracleHit(h traffic.Hit, locator *geoip.Locator) *hit {
	clock := must.Get(time.Parse(time.DateTime, h.Time.Format(time.DateTime)))
	target := must.Get(url.ParseRequestURI(h.Target))
	kind := "other"
	if extension := strings.ToLower(path.Ext(target.Path)); extension != "" && strings.Contains(assetExtensions, " "+extension[1:]+" ") {
		kind = "asset"
	} else if targetKind := hitkind.Classify(target.Path, target.RawQuery); targetKind != hitkind.Page {
		kind = targetKind.String()
	} else if h.Method == http.MethodGet && (h.Status == 200 || h.Status == 304) {
		kind = "page"
	}
	source := referrer.Classify(h.Referrer)
	if source.Host == strings.TrimPrefix(h.Host, "www.") {
		source.Kind = referrer.Internal
	}
	agent, location, campaign := useragent.Classify(h.Agent), locator.LookUp(netip.MustParseAddr(h.Client)), referrer.ParseCampaign(target.RawQuery)
	return &hit{Hit: h, clock: clock, date: clock.Format(time.DateOnly), visitor: h.Client + " " + h.Agent, dimensions: map[string]string{
		"site": h.Host, "origin": getOrigin(h), "path": target.Path, "kind": kind, "method": h.Method,
		"status": strconv.Itoa(h.Status), "client": h.Client, "bot": agent.Bot, "bot_category": agent.BotCategory,
		"country": location.Country, "region": location.Region, "city": location.City, "network": location.Network,
		"browser": agent.Browser, "system": agent.System, "device": agent.Device,
		"referrer_host": source.Host, "referrer_kind": referrer.ResolveKind(source.Kind, campaign.Kind),
		"utm_source": campaign.Source, "utm_medium": campaign.Medium, "utm_campaign": campaign.Name,
	}}
}

func (h *hit) hasFilterValue(f analytics.Filter, includeBots bool) bool {
	switch f.Dimension {
	case "outcome":
		return strings.EqualFold(f.Value, h.getOutcome(includeBots))
	case "status":
		return f.Value == h.dimensions["status"] || f.Value == fmt.Sprint(h.Status/100, "xx")
	case "site", "country", "client", "referrer_host", "bot_category":
		return strings.EqualFold(f.Value, h.dimensions[f.Dimension])
	}
	return f.Value == h.dimensions[f.Dimension]
}

func (h *hit) matchesQuery(q analytics.Query, includeBots bool) bool {
	if q.Site != "" && !strings.EqualFold(q.Site, h.Host) {
		return false
	}
	for _, f := range q.Filters {
		hasAlternative := func(g analytics.Filter) bool {
			return !g.Exclude && g.Dimension == f.Dimension && h.hasFilterValue(g, includeBots)
		}
		if f.Exclude && h.hasFilterValue(f, includeBots) || !f.Exclude && !slices.ContainsFunc(q.Filters, hasAlternative) {
			return false
		}
	}
	return true
}

// span is the half-open interval [start, end) of wall-clock times.
type span struct{ start, end time.Time }

func (s span) selectHits(hits []*hit) []*hit {
	return filterItems(hits, func(h *hit) bool { return !h.clock.Before(s.start) && h.clock.Before(s.end) })
}

func (s span) minutes() int64 { return (s.end.Unix() - s.start.Unix()) / 60 }

func (s span) toReportSpan() analytics.Span {
	layout := minuteLayout
	if s.start.Equal(s.start.Truncate(day)) && s.end.Equal(s.end.Truncate(day)) {
		layout = time.DateOnly
	}
	return analytics.Span{From: s.start.Format(layout), To: s.end.Add(-time.Minute).Format(layout)}
}

// parseRangeBound returns the day or minute that bound, the From or To of a query, denotes.
func parseRangeBound(bound string, today time.Time) span {
	if start, err := time.Parse(minuteLayout, bound); err == nil {
		return span{start, start.Add(time.Minute)}
	}
	start, err := time.Parse(time.DateOnly, bound)
	if err != nil {
		bound = strings.NewReplacer("today", "0", "yesterday", "1", "d", "").Replace(bound)
		start = today.AddDate(0, 0, -must.Get(strconv.Atoi(bound)))
	}
	return span{start, start.Add(day)}
}

// oracle computes the expected report for one query.
type oracle struct {
	query                 analytics.Query
	includeBots           bool
	allHits, matchingHits []*hit // not limited to the query's range
	current, previous     span
	grain                 analytics.Grain
	hits                  []*hit // the matchingHits in the current span
	visits                []visit
}

func newOracle(allHits []*hit, q analytics.Query, includeBots bool, now time.Time) *oracle {
	o := &oracle{query: q, includeBots: includeBots, allHits: allHits, matchingHits: filterItems(allHits, func(h *hit) bool { return h.matchesQuery(q, includeBots) })}
	today, first, last := now.Truncate(day), "today", "today"
	if len(allHits) > 0 {
		byDate := func(a, b *hit) int { return strings.Compare(a.date, b.date) }
		first, last = slices.MinFunc(allHits, byDate).date, slices.MaxFunc(allHits, byDate).date
	}
	o.current = span{parseRangeBound(cmp.Or(q.From, first), today).start, parseRangeBound(cmp.Or(q.To, last), today).end}

	shiftMinutes, end := o.current.minutes(), o.current.end
	if q.Compare == analytics.CompareWeek {
		shiftMinutes = 7 * 24 * 60
	}
	if elapsed := now.Truncate(time.Minute).Add(time.Minute); elapsed.After(o.current.start) && end.After(elapsed) && !end.After(today.Add(day)) {
		end = elapsed
	}
	o.previous = span{time.Unix(o.current.start.Unix()-60*shiftMinutes, 0).UTC(), time.Unix(end.Unix()-60*shiftMinutes, 0).UTC()}

	o.grain = analytics.Day
	if o.current.minutes() <= 6*60 {
		o.grain = analytics.Minute
	} else if o.current.minutes() <= 3*24*60 {
		o.grain = analytics.Hour
	}
	o.grain = cmp.Or(q.Grain, o.grain)
	o.hits = o.current.selectHits(o.matchingHits)
	o.visits = o.buildVisits(o.hits)
	return o
}

func (o *oracle) selectPageViews(hits []*hit) []*hit {
	return filterItems(hits, func(h *hit) bool {
		return h.dimensions["kind"] == "page" && (o.includeBots || h.dimensions["bot"] == "")
	})
}

func (o *oracle) countPV(hits []*hit) int64 { return countItems(o.selectPageViews(hits)) }

func (o *oracle) countUV(hits []*hit) int64 {
	return int64(len(groupBy(o.selectPageViews(hits), getVisitor)))
}

func getVisitor(h *hit) string { return h.visitor }

func countIPs(hits []*hit) int64 { return int64(len(groupBy(hits, newDimensionGetter("client")))) }

func newDimensionGetter(name string) func(*hit) string {
	return func(h *hit) string { return h.dimensions[name] }
}

func sumBytes(hits []*hit) (sum int64) {
	for _, h := range hits {
		sum += h.Bytes
	}
	return sum
}

func selectStatusClass(hits []*hit, class int) []*hit {
	return filterItems(hits, func(h *hit) bool { return h.Status/100 == class })
}

// visit holds the PVs of one visit, in time order.
type visit []*hit

func (v visit) entry() *hit    { return v[0] }
func (v visit) exit() *hit     { return v[len(v)-1] }
func (v visit) isBounce() bool { return len(v) == 1 }

// buildVisits groups all PVs into visits, and returns those with a PV in selected.
func (o *oracle) buildVisits(selected []*hit) (visits []visit) {
	getInternalSortKey := func(h *hit) string { return strconv.FormatBool(h.dimensions["referrer_kind"] == referrer.Internal) }
	for _, views := range groupBy(o.selectPageViews(o.allHits), func(h *hit) [3]string { return [3]string{h.visitor, h.Host, h.date} }) {
		slices.SortFunc(views, func(a, b *hit) int {
			order := cmp.Or(a.Time.Compare(b.Time), strings.Compare(getInternalSortKey(a), getInternalSortKey(b)))
			for _, name := range []string{"path", "referrer_host", "utm_campaign", "utm_source", "utm_medium"} {
				order = cmp.Or(order, strings.Compare(a.dimensions[name], b.dimensions[name]))
			}
			return order
		})
		for i, h := range views {
			if i == 0 || h.Time.Sub(views[i-1].Time) > 30*time.Minute {
				visits = append(visits, nil)
			}
			visits[len(visits)-1] = append(visits[len(visits)-1], h)
		}
	}
	isSelected := map[*hit]bool{}
	for _, h := range selected {
		isSelected[h] = true
	}
	return filterItems(visits, func(v visit) bool { return slices.ContainsFunc(v, func(h *hit) bool { return isSelected[h] }) })
}

func (o *oracle) computeTotals(hits []*hit) *analytics.Totals {
	visits := o.buildVisits(hits)
	t := &analytics.Totals{
		Hits: countItems(hits), Bytes: sumBytes(hits), PV: o.countPV(hits), UV: o.countUV(hits), IPs: countIPs(hits),
		Visits: countItems(visits), Errors: countItems(selectStatusClass(hits, 5)),
	}
	if len(hits) > 0 {
		t.ErrorRate = float64(t.Errors) / float64(t.Hits)
	}
	for _, v := range visits {
		t.VisitSeconds += v.exit().Time.Sub(v.entry().Time).Seconds() / float64(len(visits))
		if v.isBounce() {
			t.BounceRate += 1 / float64(len(visits))
		}
	}
	return t
}

// buildReport returns the expected report without its tables.
func (o *oracle) buildReport() *analytics.Report {
	r := &analytics.Report{Range: o.current.toReportSpan(), PreviousRange: o.previous.toReportSpan(), Grain: o.grain}
	sites := groupBy(o.allHits, newDimensionGetter("site"))
	for site := range sites {
		r.Sites = append(r.Sites, site)
	}
	slices.SortFunc(r.Sites, func(a, b string) int { return cmp.Or(len(sites[b])-len(sites[a]), strings.Compare(a, b)) })
	if len(o.query.Tables) > 0 && !slices.Contains(o.query.Tables, "totals") {
		return r
	}
	r.Totals = o.computeTotals(o.hits)
	if previousHits := o.previous.selectHits(o.matchingHits); len(previousHits) > 0 {
		r.Previous = o.computeTotals(previousHits)
	}
	if r.Totals.PV == 0 {
		for reason, hits := range groupBy(o.hits, getNoPVReason) {
			r.NoPV = append(r.NoPV, analytics.Cause{Reason: reason, Lines: countItems(hits)})
		}
		slices.SortFunc(r.NoPV, func(a, b analytics.Cause) int {
			return cmp.Or(cmp.Compare(b.Lines, a.Lines), strings.Compare(a.Reason, b.Reason))
		})
	}
	return r
}

func getNoPVReason(h *hit) string {
	switch {
	case h.Method != http.MethodGet:
		return "not a GET"
	case h.Status != 200 && h.Status != 304:
		return "not answered 200 or 304"
	}
	return map[string]string{
		"page": analytics.BotReason, "asset": "an asset", "api": "an API call", "feed": "a feed", "probe": "a probe", "background": "a background request",
	}[h.dimensions["kind"]]
}

func countItems[T any](items []T) int64 { return int64(len(items)) }

func filterItems[T any](items []T, predicate func(T) bool) (matches []T) {
	for _, item := range items {
		if predicate(item) {
			matches = append(matches, item)
		}
	}
	return matches
}

func groupBy[T any, K comparable](items []T, getKey func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		groups[getKey(item)] = append(groups[getKey(item)], item)
	}
	return groups
}
