package traffic

import (
	"math/rand/v2"
	"time"
)

// The relative request rate by hour, and by weekday starting with Sunday.
var (
	hourWeights    = [24]float64{42, 30, 22, 18, 17, 21, 33, 52, 74, 92, 100, 98, 88, 92, 99, 101, 96, 88, 82, 86, 94, 92, 78, 58}
	weekdayWeights = [7]float64{70, 100, 106, 104, 101, 91, 66}
)

const slotDuration = 10 * time.Minute

// hitSchedule distributes hits over Config.Span.
type hitSchedule struct {
	span             time.Duration
	cumulativeRatios []float64 // the ratio of hits before each slot, followed by 1
	slotIndex        int       // the slot of the last call to findOffset
}

func newHitSchedule(cfg Config, rng *rand.Rand) hitSchedule {
	r := hitSchedule{span: cfg.Span, cumulativeRatios: []float64{0}}
	var total, dailyFactor float64
	day := -1
	for offset := time.Duration(0); offset < cfg.Span; offset += slotDuration {
		t := cfg.Start.Add(offset)
		if t.YearDay() != day {
			day, dailyFactor = t.YearDay(), 0.92+0.16*rng.Float64()
		}
		hourFraction := float64(t.Minute()) / 60
		hourly := hourWeights[t.Hour()]*(1-hourFraction) + hourWeights[(t.Hour()+1)%24]*hourFraction
		noise := 0.9 + 0.2*rng.Float64()
		total += hourly * weekdayWeights[t.Weekday()] * dailyFactor * noise * min(slotDuration, cfg.Span-offset).Seconds()
		r.cumulativeRatios = append(r.cumulativeRatios, total)
	}
	for i := range r.cumulativeRatios {
		r.cumulativeRatios[i] /= total
	}
	return r
}

// findOffset returns the offset by which ratio of the hits have occurred. ratio must be
// below 1 and must not decrease between calls.
func (s *hitSchedule) findOffset(ratio float64) time.Duration {
	for ratio >= s.cumulativeRatios[s.slotIndex+1] {
		s.slotIndex++
	}
	start := time.Duration(s.slotIndex) * slotDuration
	slotFraction := (ratio - s.cumulativeRatios[s.slotIndex]) / (s.cumulativeRatios[s.slotIndex+1] - s.cumulativeRatios[s.slotIndex])
	return min(start+time.Duration(slotFraction*float64(min(slotDuration, s.span-start))), s.span-1)
}
