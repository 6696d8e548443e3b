// Package timing provides sleeps and periodic loops that end with a context.
package timing

import (
	"context"
	"iter"
	"time"
)

// Sleep blocks for duration. It returns ctx.Err() if ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// IterateTicks yields the current time after initialDelay, and again interval after the end
// of each iteration, until ctx ends. Iterations therefore never run back to back.
func IterateTicks(ctx context.Context, initialDelay, interval time.Duration) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for delay := initialDelay; ctx.Err() == nil; delay = interval {
			if err := Sleep(ctx, delay); err != nil {
				return
			}
			if !yield(time.Now()) {
				return
			}
		}
	}
}
