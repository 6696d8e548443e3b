package backoff

import (
	"testing"
	"time"
)

func TestNextDelayDoublesUpToMaxDelayUntilReset(t *testing.T) {
	delays := New(time.Second, 5*time.Second)
	for range 100 {
		for attempt, nominalSeconds := range []time.Duration{1, 2, 4, 5, 5} {
			maxDelay := nominalSeconds * time.Second
			minDelay := maxDelay*2/3 - time.Microsecond
			if delay := delays.NextDelay(); delay < minDelay || delay > maxDelay {
				t.Fatalf("attempt %d: delay %s is outside [%s, %s]", attempt, delay, minDelay, maxDelay)
			}
		}
		delays.Reset()
	}
}

func TestNextDelayHasJitter(t *testing.T) {
	delays := New(time.Second, time.Second)
	distinctDelays := map[time.Duration]bool{}
	for range 20 {
		distinctDelays[delays.NextDelay()] = true
	}
	if len(distinctDelays) < 2 {
		t.Errorf("20 delays have %d distinct values, expected several", len(distinctDelays))
	}
}
