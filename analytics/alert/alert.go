// Package alert posts daily digests to a webhook, and an event whenever the error-rate
// or silence alert fires or recovers. Events are queued in the warehouse until they are
// delivered, so neither a restart nor a second process duplicates or loses one.
package alert

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"weir/analytics"
	"weir/etl/warehouse"
	"weir/internal/backoff"
)

// measureInterval is the minimum time between error-rate queries.
const measureInterval = 15 * time.Second

// Rules holds the thresholds of the alerts.
type Rules struct {
	// ErrorRate is the ratio of 5xx responses at which the error alert fires, provided
	// that the last Window has at least MinHits hits. Zero disables the alert.
	ErrorRate float64
	MinHits   int64
	Window    time.Duration // in whole minutes
	// Silence is the time without new hits at which the silence alert fires. Zero disables the alert.
	Silence time.Duration
}

// Config configures a Notifier.
type Config struct {
	Warehouse    *warehouse.Warehouse
	QueryService *analytics.QueryService
	Webhook      *Webhook
	Rules        Rules
	Host         string // the value of Event.Host
	Now          func() time.Time
	Logger       *slog.Logger
}

// Notifier queues events and delivers them. CheckAlerts, DeliverEvents and the digest methods may
// run concurrently with each other, each in one goroutine.
type Notifier struct {
	config Config

	// Used only by CheckAlerts: the hit count when it last changed, and at the last query.
	lastArrival, lastMeasurement hitCountSample

	// Used only by DeliverEvents.
	retryAt      time.Time
	retryBackoff *backoff.Backoff
}

type hitCountSample struct {
	hitCount int64
	time     time.Time
}

// New returns a Notifier for config.
func New(config Config) *Notifier {
	return &Notifier{config: config, retryBackoff: backoff.New(initialRetryDelay, maxRetryDelay)}
}

// CheckAlerts queues an event for each alert that has fired or recovered. It is cheap to
// poll: it runs no query unless new hits have arrived.
func (n *Notifier) CheckAlerts(ctx context.Context) error {
	silenceErr := n.updateState(n.checkSilence)
	errorRateErr := n.checkErrors(ctx)
	return errors.Join(silenceErr, errorRateErr)
}

// checkSilence uses the arrival time of hits, not their timestamps, which are old while
// weir reads a backlog. The timeout starts at the first call, since earlier arrival
// times are unknown.
func (n *Notifier) checkSilence(tx transaction) (changed bool, _ error) {
	lines, timeout := tx.snapshot.Lines, n.config.Rules.Silence
	if n.lastArrival.time.IsZero() || lines.Counted != n.lastArrival.hitCount {
		n.lastArrival = hitCountSample{lines.Counted, tx.now}
	}
	switch firing := !tx.SilentSince.IsZero(); {
	case timeout == 0:
		return false, nil
	case !firing && tx.now.Sub(n.lastArrival.time) >= timeout:
		tx.SilentSince, tx.SilentAfterMillis = n.lastArrival.time.Truncate(time.Second), lines.NewestMillis
		if newest := time.UnixMilli(lines.NewestMillis).In(tx.now.Location()); lines.NewestMillis > 0 && newest.Before(tx.SilentSince) {
			tx.SilentSince = newest
		}
		n.enqueueEvent(tx, Event{Kind: Silence, State: Firing, Since: tx.SilentSince})
	case firing && lines.NewestMillis > tx.SilentAfterMillis: // importing history is no recovery
		n.enqueueEvent(tx, Event{Kind: Silence, State: Recovered, Since: tx.SilentSince})
		tx.SilentSince, tx.SilentAfterMillis = time.Time{}, 0
	default:
		return false, nil
	}
	return true, nil
}

func (n *Notifier) checkErrors(ctx context.Context) error {
	rules, last := n.config.Rules, n.lastMeasurement
	return n.updateState(func(tx transaction) (bool, error) {
		hitCount := tx.snapshot.Lines.Counted
		if rules.ErrorRate == 0 || hitCount == last.hitCount || tx.now.Sub(last.time).Abs() < measureInterval {
			return false, nil
		}
		window, err := n.measureWindow(ctx, tx.now)
		if err != nil {
			return false, err
		}
		switch firing := !tx.ErrorsSince.IsZero(); {
		case !firing && window.Hits >= rules.MinHits && window.ErrorRate >= rules.ErrorRate:
			failures, err := n.queryWindow(ctx, tx.now, "server_errors")
			if err != nil {
				return false, err
			}
			tx.ErrorsSince = tx.now.Truncate(time.Second)
			n.enqueueEvent(tx, Event{Kind: Errors, State: Firing, Since: tx.ErrorsSince, Window: window, Failures: selectTopRows(failures, "hits")})
			return true, nil
		// Recovery needs half the threshold, to avoid flapping, and a window that is not empty.
		case firing && window.Hits > 0 && window.ErrorRate < rules.ErrorRate/2:
			n.enqueueEvent(tx, Event{Kind: Errors, State: Recovered, Since: tx.ErrorsSince, Window: window})
			tx.ErrorsSince = time.Time{}
			return true, nil
		}
		n.lastMeasurement = hitCountSample{hitCount, tx.now}
		return false, nil
	})
}

func (n *Notifier) measureWindow(ctx context.Context, now time.Time) (Window, error) {
	w := Window{Minutes: int(n.config.Rules.Window.Minutes())}
	statuses, err := n.queryWindow(ctx, now, "statuses")
	if err != nil {
		return w, err
	}
	for row := range statuses.Rows {
		w.Hits += statuses.GetInt(row, "hits")
		if statuses.GetInt(row, "status")/100 == 5 {
			w.Errors += statuses.GetInt(row, "hits")
		}
	}
	w.ErrorRate = float64(w.Errors) / float64(max(w.Hits, 1))
	return w, nil
}

// queryWindow returns the named table for the whole minutes of Rules.Window and the current minute.
func (n *Notifier) queryWindow(ctx context.Context, now time.Time, table string) (*analytics.Table, error) {
	const minuteLayout = "2006-01-02T15:04"
	// A fixed offset keeps the start before the end when daylight saving time ends.
	now = now.In(time.FixedZone(now.Zone()))
	report, err := n.config.QueryService.Report(ctx, analytics.Query{
		From: now.Add(-n.config.Rules.Window).Format(minuteLayout), To: now.Format(minuteLayout), Tables: []string{table},
	})
	if err != nil {
		return nil, err
	}
	return report.FindTable(table), nil
}
