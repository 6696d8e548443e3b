package traffic

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	uptimeCheckRatio  = 0.004 // the maximum ratio of hits that are uptime checks
	maxUptimeCheckers = 6
)

var uptimeIntervals = []time.Duration{time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour}

// uptimeSchedule generates the checks of clients that send a browser's user agent. They
// have one interval, and their phases are evenly spaced within it.
type uptimeSchedule struct {
	checkers   []Hit // the template of each client's hits
	step       time.Duration
	nextIndex  int           // the index in checkers of the next check
	nextOffset time.Duration // math.MaxInt64 if there are no checkers
}

// newUptimeSchedule selects the shortest interval and then the most checkers that
// uptimeCheckRatio allows. Under 6,000 hits per day there are none.
func newUptimeSchedule(cfg Config) uptimeSchedule {
	for _, interval := range uptimeIntervals {
		checkerCount := min(int(uptimeCheckRatio*float64(cfg.Hits)*interval.Seconds()/cfg.Span.Seconds()+0.01), maxUptimeCheckers)
		if checkerCount == 0 || cfg.Scanner {
			continue
		}
		s := uptimeSchedule{step: interval / time.Duration(checkerCount)}
		rng := rand.New(rand.NewPCG(cfg.Seed, 2))
		for i := range checkerCount {
			checker := Hit{Host: cfg.Sites[i%len(cfg.Sites)], Agent: pickUniform(rng, copiedAgents), Protocol: "HTTP/1.1", ClientType: UptimeCheck}
			if i%3 == 2 { // a script on an office network
				checker.Client = pickUniform(rng, countries).GenerateAddress(rng)
			} else {
				checker.Client = pickAddressInNetwork(rng, pickUniform(rng, hostingNetworks))
			}
			s.checkers = append(s.checkers, checker)
		}
		// The phase depends on the absolute time, so that the checks continue in a later Config.
		const phase = 7500 * time.Millisecond
		elapsed := cfg.Start.Add(-phase).Sub(cfg.Start.Add(-phase).Truncate(interval))
		s.nextIndex, s.nextOffset = int(elapsed/s.step+1)%checkerCount, s.step-elapsed%s.step
		return s
	}
	return uptimeSchedule{nextOffset: math.MaxInt64}
}

// planUptimeCheck plans the check that is due at v.now, and schedules the next.
func (v *visit) planUptimeCheck() {
	s := &v.uptime
	v.hitTemplate = s.checkers[s.nextIndex]
	v.planGet(Page, "/", "", v.sampleAppResponse(v.catalog.pages[0].resource))
	s.nextIndex, s.nextOffset = (s.nextIndex+1)%len(s.checkers), s.nextOffset+s.step
}
