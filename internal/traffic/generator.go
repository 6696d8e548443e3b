// Package traffic generates synthetic web requests for the demo, tests and
// benchmarks. The same Config always gives the same hits. Each hit is labelled with its
// true Kind and ClientType, against which a classifier can be scored.
//
// Visits begin at a rate that varies with the hour and the weekday. All hits of a visit are
// planned when it begins, and a heap interleaves the active visits, so memory
// depends on the request rate and not on Config.Span.
package traffic

import (
	"container/heap"
	"iter"
	"math/rand/v2"
	"net/http"
	"time"
)

// Config describes a period of traffic. Two Configs that differ only in Start, Span and
// Hits share their pages and their regular visitors, so one can continue where
// the other ends.
type Config struct {
	Seed  uint64
	Start time.Time // truncated to a whole second; its zone is the site's time zone
	Span  time.Duration
	Hits  int
	Sites []string // host names, the busiest first; www.example.com if none

	// Scanner makes every path and every user agent unique, which is the worst case for
	// caches and dictionaries.
	Scanner bool
}

// A Generator produces the hits of one Config.
type Generator struct {
	cfg      Config
	rng      *rand.Rand
	schedule hitSchedule
	uptime   uptimeSchedule
	incident incident
	catalog  *catalog
	visitors *visitorPool

	plannedHitCount int       // the hits of all visits that have begun
	active          visitHeap // the visits that have hits left to yield
	freeList        []*visit  // finished visits, for reuse
}

// New returns a Generator for cfg.
func New(cfg Config) *Generator {
	cfg.Start = cfg.Start.Truncate(time.Second)
	cfg.Span = max(cfg.Span, time.Second)
	if len(cfg.Sites) == 0 {
		cfg.Sites = []string{"www.example.com"}
	}
	rng := rand.New(rand.NewPCG(cfg.Seed, uint64(cfg.Start.Unix())))
	return &Generator{
		cfg:      cfg,
		rng:      rng,
		schedule: newHitSchedule(cfg, rng),
		uptime:   newUptimeSchedule(cfg),
		incident: newIncident(cfg),
		catalog:  newCatalog(cfg.Seed),
		visitors: newVisitorPool(cfg, rng),
	}
}

// All yields the remaining hits. Over all calls there are exactly Config.Hits, within
// Config.Span. As in a real log, a hit may be one second earlier than its predecessor.
func (g *Generator) All() iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		for g.beginVisits(); len(g.active) > 0; g.beginVisits() {
			if !yield(g.popHit()) {
				return
			}
		}
	}
}

// beginVisits plans the visits that begin before the next hit is due.
func (g *Generator) beginVisits() {
	for g.plannedHitCount < g.cfg.Hits {
		begin := g.schedule.findOffset(float64(g.plannedHitCount) / float64(g.cfg.Hits))
		begin = min(begin, g.uptime.nextOffset)
		if len(g.active) > 0 && g.active[0].nextOffset < begin {
			return
		}
		v := &visit{}
		if last := len(g.freeList) - 1; last >= 0 {
			v, g.freeList = g.freeList[last], g.freeList[:last]
		}
		*v = visit{Generator: g, now: begin, nextOffset: begin, plannedHits: v.plannedHits[:0]}
		if begin == g.uptime.nextOffset {
			v.planUptimeCheck()
		} else {
			v.planHits()
		}
		heap.Push(&g.active, v)
	}
}

func (g *Generator) popHit() Hit {
	v := g.active[0]
	hit := v.plannedHits[v.nextIndex].hit
	v.nextIndex++
	if v.nextIndex < len(v.plannedHits) {
		v.nextOffset = v.plannedHits[v.nextIndex].offset
		heap.Fix(&g.active, 0)
	} else {
		g.freeList = append(g.freeList, heap.Pop(&g.active).(*visit))
	}
	return hit
}

// A visit is one client's sequence of requests. Its offsets are relative to Config.Start.
type visit struct {
	*Generator
	nextOffset  time.Duration // the offset of plannedHits[nextIndex]
	plannedHits []plannedHit
	nextIndex   int

	// These fields are used only during planning.
	now         time.Duration
	hitTemplate Hit // the fields that all its hits share
}

type plannedHit struct {
	offset time.Duration
	hit    Hit
}

// planRequest plans a hit at v.now, unless Config.Span or Config.Hits has been reached.
// The kind Page becomes Other if r shows no page.
func (v *visit) planRequest(kind Kind, method, target, referrer string, r response) {
	if v.now >= v.cfg.Span || v.plannedHitCount == v.cfg.Hits {
		return
	}
	if kind == Page && r.status != http.StatusOK {
		kind = Other
	}
	hit := v.hitTemplate
	// nginx workers write their lines up to 50 ms out of order.
	loggedOffset := max(v.now-time.Duration(v.rng.Int64N(int64(50*time.Millisecond))), 0)
	hit.Time = v.cfg.Start.Add(loggedOffset.Truncate(time.Second))
	hit.Kind, hit.Method, hit.Target, hit.Referrer = kind, method, target, referrer
	hit.Status, hit.Bytes, hit.RequestMillis = r.status, r.bytes, r.durationMillis
	v.plannedHits = append(v.plannedHits, plannedHit{v.now, hit})
	v.plannedHitCount++
}

func (v *visit) planGet(kind Kind, target, referrer string, r response) {
	v.planRequest(kind, http.MethodGet, target, referrer, r)
}

// advanceClock adds an exponentially distributed delay with the given mean to v.now.
func (v *visit) advanceClock(mean time.Duration) {
	v.now += time.Duration(v.rng.ExpFloat64() * float64(mean))
}

// sampleBool returns true with the given probability.
func (v *visit) sampleBool(probability float64) bool { return v.rng.Float64() < probability }

// visitHeap is a min-heap ordered by nextOffset.
type visitHeap []*visit

func (h visitHeap) Len() int           { return len(h) }
func (h visitHeap) Less(i, j int) bool { return h[i].nextOffset < h[j].nextOffset }
func (h visitHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *visitHeap) Push(v any)        { *h = append(*h, v.(*visit)) }

func (h *visitHeap) Pop() any {
	last := len(*h) - 1
	v := (*h)[last]
	*h = (*h)[:last]
	return v
}
