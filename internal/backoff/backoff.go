// Package backoff computes exponential retry delays with jitter, so that clients
// that failed together do not retry together.
package backoff

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v6"

	"weir/internal/timing"
)

// jitterRatio is the largest random deviation from a nominal delay, in either direction.
const jitterRatio = 0.2

// Backoff is the sequence of delays between the retries of one operation. It is not
// safe for concurrent use.
type Backoff struct{ delays backoff.ExponentialBackOff }

// New returns a Backoff whose nominal delay doubles from initialDelay to maxDelay.
// Jitter shortens each delay by up to a third, and never lengthens it.
func New(initialDelay, maxDelay time.Duration) *Backoff {
	getMean := func(nominal time.Duration) time.Duration { return time.Duration(float64(nominal) / (1 + jitterRatio)) }
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval:     getMean(min(initialDelay, maxDelay)),
		MaxInterval:         getMean(maxDelay),
		Multiplier:          2,
		RandomizationFactor: jitterRatio,
	}}
}

// NextDelay returns the delay before the next retry, and advances the sequence.
func (b *Backoff) NextDelay() time.Duration { return b.delays.NextBackOff() }

// Wait sleeps for NextDelay. It returns ctx.Err() if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) error { return timing.Sleep(ctx, b.NextDelay()) }

// Reset restarts the sequence at the initial delay.
func (b *Backoff) Reset() { b.delays.Reset() }
