package analytics_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"weir/analytics"
	"weir/etl/enrich/referrer"
)

type row = []any

// expectedTable is the oracle's result for one table, before sorting and pagination.
type expectedTable struct {
	columns string
	// order names the columns to sort by, with a minus prefix for descending order.
	order string
	// isRanking is set if the table is searched by its first column, and paginated.
	isRanking bool
	rows      []row
}

// aggregateRows groups items by getKey, and returns for each group its key followed by its measures.
func aggregateRows[T any](items []T, getKey func(T) row, computeMeasures func([]T) row) (rows []row) {
	getComparableKey := func(item T) (cells [3]any) {
		copy(cells[:], getKey(item))
		return cells
	}
	for _, group := range groupBy(items, getComparableKey) {
		rows = append(rows, append(getKey(group[0]), computeMeasures(group)...))
	}
	return rows
}

func newHitKey(dimensions ...string) func(*hit) row {
	return func(h *hit) (key row) {
		for _, name := range dimensions {
			key = append(key, h.dimensions[name])
		}
		return key
	}
}

func newEntryKey(dimensions ...string) func(visit) row {
	return func(v visit) row { return newHitKey(dimensions...)(v.entry()) }
}

func computeCountCell[T any](items []T) row { return row{countItems(items)} }

func (o *oracle) selectByDimension(name, value string) []*hit {
	return filterItems(o.hits, func(h *hit) bool { return h.dimensions[name] == value })
}

func selectNonEmpty(hits []*hit, name string) []*hit {
	return filterItems(hits, func(h *hit) bool { return h.dimensions[name] != "" })
}

// buildTable returns the expected table with the given name, or nil if the oracle does not implement it.
func (o *oracle) buildTable(name string) *analytics.Table {
	for _, buildInCategory := range []func(string) *expectedTable{o.buildOverviewTable, o.buildHealthTable, o.buildGeographyTable, o.buildContentTable, o.buildAudienceTable} {
		if e := buildInCategory(name); e != nil {
			return o.sortAndPaginate(name, e)
		}
	}
	return nil
}

func (o *oracle) sortAndPaginate(name string, e *expectedTable) *analytics.Table {
	columns, rows := strings.Fields(e.columns), e.rows
	slices.SortStableFunc(rows, func(a, b row) (order int) {
		for key := range strings.FieldsSeq(e.order) {
			column, descending := strings.CutPrefix(key, "-")
			x, y := a[slices.Index(columns, column)], b[slices.Index(columns, column)]
			if descending {
				x, y = y, x
			}
			if text, ok := x.(string); ok {
				order = cmp.Or(order, cmp.Compare(text, y.(string)))
			} else {
				order = cmp.Or(order, cmp.Compare(x.(int64), y.(int64)))
			}
		}
		return order
	})
	if e.isRanking {
		rows = o.paginateRows(filterItems(rows, func(r row) bool { return o.matchesSearch(r[0].(string)) }))
	}
	return &analytics.Table{Name: name, Columns: columns, Rows: rows}
}

func (o *oracle) matchesSearch(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(o.query.Search))
}

func (o *oracle) paginateRows(rows []row) []row {
	rows = rows[min(o.query.Offset, len(rows)):]
	return rows[:min(cmp.Or(o.query.Limit, 50), len(rows))]
}

func (o *oracle) getTimeBucket(h *hit) row {
	layouts := map[analytics.Grain]string{analytics.Day: time.DateOnly, analytics.Hour: "2006-01-02T15:00", analytics.Minute: minuteLayout}
	return row{h.clock.Format(layouts[o.grain])}
}

func (o *oracle) buildOverviewTable(name string) *expectedTable {
	buildSeries := func(hits []*hit) *expectedTable {
		return &expectedTable{"time hits pv uv http_2xx http_3xx http_4xx http_5xx", "time", false, aggregateRows(hits, o.getTimeBucket, func(g []*hit) row {
			return row{countItems(g), o.countPV(g), o.countUV(g), countItems(selectStatusClass(g, 2)), countItems(selectStatusClass(g, 3)), countItems(selectStatusClass(g, 4)), countItems(selectStatusClass(g, 5))}
		})}
	}
	switch name {
	case "days":
		return &expectedTable{"date hits pv uv bytes errors wau mau new", "date", false, o.listDayRows()}
	case "series":
		return buildSeries(o.hits)
	case "previous_series":
		return buildSeries(o.previous.selectHits(o.matchingHits))
	case "heatmap":
		return &expectedTable{"weekday hour pv hits", "weekday hour", false, aggregateRows(o.hits,
			func(h *hit) row { return row{int64(cmp.Or(h.clock.Weekday(), 7)), int64(h.clock.Hour())} },
			func(g []*hit) row { return row{o.countPV(g), countItems(g)} })}
	case "outcomes":
		return &expectedTable{"outcome hits remaining", "", false, o.listOutcomeRows()}
	case "sites":
		return &expectedTable{"site hits pv", "-hits site", true, aggregateRows(o.hits, newHitKey("site"), func(g []*hit) row { return row{countItems(g), o.countPV(g)} })}
	}
	return nil
}

func (o *oracle) listOutcomeRows() (rows []row) {
	groups, remaining := groupBy(o.hits, func(h *hit) string { return h.getOutcome(o.includeBots) }), countItems(o.hits)
	for _, name := range outcomeNames {
		if name != "pv" {
			remaining -= countItems(groups[name])
		}
		if len(groups[name]) > 0 {
			rows = append(rows, row{name, countItems(groups[name]), remaining})
		}
	}
	return rows
}

func (o *oracle) listDayRows() []row {
	viewsByVisitor, matchingViews := groupBy(o.selectPageViews(o.allHits), getVisitor), o.selectPageViews(o.matchingHits)
	isNew := func(h *hit) bool {
		return !slices.ContainsFunc(viewsByVisitor[h.visitor], func(other *hit) bool { return other.date < h.date })
	}
	return aggregateRows(o.hits, func(h *hit) row { return row{h.date} }, func(g []*hit) row {
		end := g[0].clock.Truncate(day).Add(day)
		countActiveVisitors := func(days int) int64 { return o.countUV(span{end.AddDate(0, 0, -days), end}.selectHits(matchingViews)) }
		return row{countItems(g), o.countPV(g), o.countUV(g), sumBytes(g), countItems(selectStatusClass(g, 5)), countActiveVisitors(7), countActiveVisitors(30), o.countUV(filterItems(g, isNew))}
	})
}

func (o *oracle) buildHealthTable(name string) *expectedTable {
	timed := filterItems(o.hits, func(h *hit) bool { return h.RequestMillis != noRequestTime })
	computeCountAndReferrer := func(g []*hit) row { return row{countItems(g), findMostFrequentReferrer(g)} }
	switch name {
	case "statuses":
		return &expectedTable{"status hits", "-hits status", false, aggregateRows(o.hits, func(h *hit) row { return row{int64(h.Status)} }, computeCountCell)}
	case "server_errors":
		return &expectedTable{"path status hits referrer", "-hits path status", true,
			aggregateRows(selectStatusClass(o.hits, 5), func(h *hit) row { return row{h.dimensions["path"], int64(h.Status)} }, computeCountAndReferrer)}
	case "not_found":
		return &expectedTable{"path hits referrer", "-hits path", true, aggregateRows(o.selectByDimension("status", "404"), newHitKey("path"), computeCountAndReferrer)}
	case "error_referrers":
		failed := filterItems(append(selectStatusClass(o.hits, 5), o.selectByDimension("status", "404")...), func(h *hit) bool { return h.Referrer != "" })
		return &expectedTable{"referrer hits", "-hits referrer", true, aggregateRows(failed, func(h *hit) row { return row{trimReferrer(h)} }, computeCountCell)}
	case "latency":
		return &expectedTable{"time p50 p95 p99", "time", false, aggregateRows(timed, o.getTimeBucket, computePercentiles)}
	case "slow_paths":
		return &expectedTable{"path hits p50 p95 p99 total_ms", "-total_ms path", true, aggregateRows(timed, newHitKey("path"), func(g []*hit) row {
			var total int64
			for _, h := range g {
				total += int64(h.RequestMillis)
			}
			return slices.Concat(computeCountCell(g), computePercentiles(g), row{total})
		})}
	}
	return nil
}

func trimReferrer(h *hit) string { return h.Referrer[:strings.IndexAny(h.Referrer+"?", "?#;")] }

func findMostFrequentReferrer(hits []*hit) (best string) {
	groups := groupBy(hits, trimReferrer)
	delete(groups, "")
	for name, group := range groups {
		if len(group) > len(groups[best]) || len(group) == len(groups[best]) && name < best {
			best = name
		}
	}
	return best
}

func computePercentiles(hits []*hit) (cells row) {
	hits = slices.SortedFunc(slices.Values(hits), func(a, b *hit) int { return a.RequestMillis - b.RequestMillis })
	for _, percent := range []int{50, 95, 99} {
		rank := int(math.Ceil(float64(percent*len(hits)) / 100))
		cells = append(cells, int64(hits[rank-1].RequestMillis))
	}
	return cells
}

func (o *oracle) buildGeographyTable(name string) *expectedTable {
	countHitsAndUV := func(g []*hit) row { return row{countItems(g), o.countUV(g)} }
	switch name {
	case "countries":
		return &expectedTable{"code hits uv", "-hits code", false, aggregateRows(o.hits, newHitKey("country"), countHitsAndUV)}
	case "provinces":
		return &expectedTable{"region hits uv", "-hits region", false, aggregateRows(selectNonEmpty(o.selectByDimension("country", "CN"), "region"), newHitKey("region"), countHitsAndUV)}
	case "regions":
		return &expectedTable{"region code hits uv", "-hits region code", true, aggregateRows(selectNonEmpty(o.hits, "region"), newHitKey("region", "country"), countHitsAndUV)}
	case "cities":
		return &expectedTable{"city code hits uv", "-hits city code", true, aggregateRows(selectNonEmpty(o.hits, "city"), newHitKey("city", "country"), countHitsAndUV)}
	case "networks":
		return &expectedTable{"network hits ips", "-hits network", true,
			aggregateRows(selectNonEmpty(o.hits, "network"), newHitKey("network"), func(g []*hit) row { return row{countItems(g), countIPs(g)} })}
	}
	return nil
}

func (o *oracle) buildContentTable(name string) *expectedTable {
	switch name {
	case "pages":
		return &expectedTable{"path pv", "-pv path", true, aggregateRows(o.selectPageViews(o.hits), newHitKey("path"), computeCountCell)}
	case "entries":
		return &expectedTable{"path visits bounces", "-visits path", true,
			aggregateRows(o.visits, newEntryKey("path"), func(g []visit) row { return row{countItems(g), countItems(filterItems(g, visit.isBounce))} })}
	case "exits":
		return &expectedTable{"path visits", "-visits path", true, aggregateRows(o.visits, func(v visit) row { return row{v.exit().dimensions["path"]} }, computeCountCell)}
	case "assets":
		return &expectedTable{"path hits bytes", "-bytes path", true,
			aggregateRows(o.selectByDimension("kind", "asset"), newHitKey("path"), func(g []*hit) row { return row{countItems(g), sumBytes(g)} })}
	case "referrers":
		referred := filterItems(o.visits, func(v visit) bool {
			return v.entry().dimensions["referrer_host"] != "" && v.entry().dimensions["referrer_kind"] != referrer.Internal
		})
		return &expectedTable{"referrer_host visits", "-visits referrer_host", true, aggregateRows(referred, newEntryKey("referrer_host"), computeCountCell)}
	case "channels":
		return &expectedTable{"referrer_kind visits", "-visits referrer_kind", true, aggregateRows(o.visits, newEntryKey("referrer_kind"), computeCountCell)}
	case "campaigns":
		tags := newEntryKey("utm_campaign", "utm_source", "utm_medium")
		tagged := filterItems(o.visits, func(v visit) bool { return fmt.Sprint(tags(v)...) != "" })
		return &expectedTable{"utm_campaign utm_source utm_medium visits", "-visits utm_campaign utm_source utm_medium", true, aggregateRows(tagged, tags, computeCountCell)}
	}
	return nil
}

func (o *oracle) buildAudienceTable(name string) *expectedTable {
	switch name {
	case "browsers", "systems", "devices":
		column := strings.TrimSuffix(name, "s")
		return &expectedTable{column + " uv", "-uv " + column, true, aggregateRows(o.selectPageViews(o.hits), newHitKey(column), func(g []*hit) row { return row{o.countUV(g)} })}
	case "bots":
		return &expectedTable{"bot hits", "-hits bot", true, aggregateRows(selectNonEmpty(o.hits, "bot"), newHitKey("bot"), computeCountCell)}
	case "bot_categories":
		return &expectedTable{"bot_category hits bytes", "-hits bot_category", true, aggregateRows(selectNonEmpty(o.hits, "bot_category"), newHitKey("bot_category"), func(g []*hit) row {
			return row{countItems(g), sumBytes(g)}
		})}
	case "bot_reasons":
		return &expectedTable{"bot_reason bot hits ips", "-hits bot_reason bot", true,
			aggregateRows(selectNonEmpty(o.hits, "bot_reason"), newHitKey("bot_reason", "bot"), func(g []*hit) row { return row{countItems(g), countIPs(g)} })}
	case "clients":
		return &expectedTable{"client code bot hits refused bytes", "-hits client", true, aggregateRows(o.hits, newHitKey("client", "country"), func(g []*hit) row {
			bot := ""
			if botHits := filterItems(g, func(h *hit) bool { return h.dimensions["bot"] != "" }); 2*len(botHits) > len(g) {
				hitCounts := map[string]int{}
				for _, h := range botHits {
					hitCounts[h.dimensions["bot"]]++
				}
				for _, name := range slices.Sorted(maps.Keys(hitCounts)) {
					if hitCounts[name] > hitCounts[bot] {
						bot = name
					}
				}
			}
			return row{bot, countItems(g), countItems(selectStatusClass(g, 4)), sumBytes(g)}
		})}
	case "requests":
		return &expectedTable{"time site client code method target status bytes request_ms referrer agent", "", false, o.listRequestRows()}
	}
	return nil
}

// listRequestRows returns the unpaginated requests, newest first. The order of equal timestamps is unspecified.
func (o *oracle) listRequestRows() (rows []row) {
	hits := filterItems(o.hits, func(h *hit) bool { return o.matchesSearch(h.Target) })
	slices.SortFunc(hits, func(a, b *hit) int { return b.Time.Compare(a.Time) })
	for _, h := range hits {
		var millis any
		if h.RequestMillis != noRequestTime {
			millis = int64(h.RequestMillis)
		}
		rows = append(rows, row{
			h.clock.Format("2006-01-02T15:04:05"), h.Host, h.Client, h.dimensions["country"], h.Method, h.Target,
			int64(h.Status), h.Bytes, millis, h.Referrer, cmp.Or(h.Agent, "-"),
		})
	}
	return rows
}
