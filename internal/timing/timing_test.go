package timing

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepReturnsWhenContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		err := Sleep(ctx, time.Hour)
		if elapsed := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || elapsed != time.Second {
			t.Errorf("Sleep returned %v after %s, expected context.DeadlineExceeded after 1s", err, elapsed)
		}
	})
}

func TestTicksMeasuresIntervalFromEndOfIteration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		start := time.Now()
		var offsets []time.Duration
		for now := range IterateTicks(ctx, time.Second, 10*time.Second) {
			offsets = append(offsets, now.Sub(start))
			time.Sleep(2 * time.Second)
		}
		if expected := []time.Duration{time.Second, 13 * time.Second, 25 * time.Second}; !slices.Equal(offsets, expected) {
			t.Errorf("ticks at %v, expected %v", offsets, expected)
		}
	})
}
