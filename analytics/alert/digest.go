package alert

import (
	"context"
	"time"

	"weir/analytics"
	"weir/etl/warehouse"
)

// EnqueueDigest queues the digest of day, unless one was already queued for day or a later day.
func (n *Notifier) EnqueueDigest(ctx context.Context, day warehouse.Day) error {
	return n.updateState(func(tx transaction) (bool, error) {
		if day.String() <= tx.LastDigestDate {
			return false, nil
		}
		return true, n.buildAndEnqueueDigest(ctx, tx, day.String())
	})
}

// ForceDigest queues the digest of day even if it was sent before.
func (n *Notifier) ForceDigest(ctx context.Context, day warehouse.Day) error {
	return n.updateState(func(tx transaction) (bool, error) { return true, n.buildAndEnqueueDigest(ctx, tx, day.String()) })
}

func (n *Notifier) buildAndEnqueueDigest(ctx context.Context, tx transaction, date string) error {
	report, err := n.config.QueryService.Report(ctx, analytics.Query{
		From: date, To: date, Compare: analytics.CompareWeek, Tables: []string{"totals", "sites", "pages", "server_errors"},
	})
	if err != nil {
		return err
	}
	event := Event{
		Kind: Digest, Day: date, Totals: *report.Totals, Sites: selectTopRows(report.FindTable("sites"), "hits"),
		Pages: selectTopRows(report.FindTable("pages"), "pv"), Failures: selectTopRows(report.FindTable("server_errors"), "hits"),
	}
	if report.Previous != nil {
		event.Previous = *report.Previous
	}
	n.enqueueEvent(tx, event)
	// A digest of an incomplete day must not suppress the final one.
	if date < tx.now.Format(time.DateOnly) {
		tx.LastDigestDate = max(tx.LastDigestDate, date)
	}
	return nil
}
