// Package jobs runs the batch jobs on a store: maintenance, retention, daily reports and
// alerts. docs/jobs.md describes them.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"weir/analytics"
	"weir/analytics/alert"
	"weir/analytics/dailyreport"
	"weir/cmd/internal/store"
	"weir/etl/warehouse"
	"weir/internal/backoff"
	"weir/internal/health"
	"weir/internal/timing"
)

const (
	pollInterval = 5 * time.Second
	retryDelay   = time.Minute
)

// Runner runs the batch jobs on a store.
type Runner struct {
	store       *store.Store
	logger      *slog.Logger
	maintenance maintenance

	calendar dailyreport.Calendar
	reports  *dailyreport.Directory // nil if there is no schedule
	notifier *alert.Notifier        // nil if there is no webhook

	lastError atomic.Pointer[error] // the result of the last runIteration
}

// Status reports whether the last iteration of maintenance and daily reports failed.
func (r *Runner) Status() health.ComponentStatus {
	status := health.ComponentStatus{Kind: health.Jobs, Name: "warehouse"}
	if err := r.lastError.Load(); err != nil && *err != nil {
		status.ErrorMessage = (*err).Error()
	}
	return status
}

// Run runs each job when it is due, until ctx ends. It logs and retries a job that fails.
func (r *Runner) Run(ctx context.Context) {
	r.store.ScheduleForcedClose(ctx) // this also unblocks the store's other users
	var loops sync.WaitGroup
	// Reports run after rollups, which make them cheap. Alerts wait for neither.
	loops.Go(func() { r.runPeriodically(ctx, retryDelay, r.runIteration) })
	if r.notifier != nil {
		loops.Go(func() { r.runPeriodically(ctx, retryDelay, r.notifier.CheckAlerts) })
		loops.Go(func() { r.runPeriodically(ctx, pollInterval, r.notifier.DeliverEvents) }) // Deliver has its own backoff
	}
	loops.Wait()
}

// runPeriodically calls job every pollInterval, and after an error within failureDelay.
func (r *Runner) runPeriodically(ctx context.Context, failureDelay time.Duration, job func(context.Context) error) {
	retryBackoff := backoff.New(failureDelay, failureDelay)
	for ctx.Err() == nil {
		delay := pollInterval
		err := job(ctx)
		if err != nil && ctx.Err() == nil {
			delay = retryBackoff.NextDelay()
			r.logger.Warn("a batch job failed", "error", err, "retry_delay", delay.Round(time.Second))
		}
		_ = timing.Sleep(ctx, delay) // the loop condition handles cancellation
	}
}

// runIteration runs the maintenance, the next daily report and the digest that are due. A
// failed step does not prevent the later ones.
func (r *Runner) runIteration(ctx context.Context) (err error) {
	defer func() { r.lastError.Store(new(err)) }()
	snapshot, now, err := r.readSnapshotAndClock()
	if err != nil {
		return err
	}
	maintenanceErr := r.maintenance.runIfDue(ctx, snapshot, warehouse.TruncateToDay(now))
	if r.reports == nil {
		return maintenanceErr
	}
	dueDays, isReady := r.calendar.ListDueDays(snapshot, now)
	if !isReady {
		return maintenanceErr
	}
	// Writing one day per iteration leaves the engine to the dashboard most of the time.
	_, reportErr := r.reports.WriteNext(ctx, dueDays, warehouse.TruncateToDay(now))
	digestErr := r.sendLatestDigest(ctx, dueDays)
	return errors.Join(maintenanceErr, wrapJobError("daily reports", reportErr), digestErr)
}

// sendLatestDigest sends the digest of the last of days. Earlier digests would be outdated.
func (r *Runner) sendLatestDigest(ctx context.Context, days []dailyreport.Day) error {
	if r.notifier == nil || len(days) == 0 {
		return nil
	}
	return wrapJobError("digest", r.notifier.EnqueueDigest(ctx, days[len(days)-1].Date))
}

// RunOnce runs every job once, regardless of the schedule. If date is "", it processes the
// past days that need it. Otherwise it redoes that day.
func (r *Runner) RunOnce(ctx context.Context, date string) error {
	snapshot, now, err := r.readSnapshotAndClock()
	if err != nil {
		return err
	}
	today := warehouse.TruncateToDay(now)
	isSelected := func(day warehouse.Day) bool { return day < today }
	if date != "" {
		requestedDay, err := analytics.ParseDay(date, today)
		if err != nil {
			return fmt.Errorf("--day: %w", err)
		}
		isSelected = func(day warehouse.Day) bool { return day == requestedDay }
		if len(dailyreport.ListStoredDays(snapshot, isSelected)) == 0 {
			return fmt.Errorf("--day: %s has no hits: weir report shows which days are stored", requestedDay)
		}
	}
	garbageErr := r.maintenance.collectGarbage()
	rolledUpDays, optimizeErr := r.maintenance.optimizeFiles(ctx, snapshot, today, 0, isSelected)
	if garbageErr != nil || optimizeErr != nil {
		return errors.Join(garbageErr, optimizeErr)
	}
	r.logger.Info("rolled up", "days", len(rolledUpDays))
	if days := dailyreport.ListStoredDays(snapshot, isSelected); date == "" {
		err = r.writePendingReports(ctx, days, today)
	} else {
		err = r.rewriteReports(ctx, days[0])
	}
	if r.notifier == nil {
		return err
	}
	checkErr := r.notifier.CheckAlerts(ctx)
	deliverErr := r.notifier.DeliverEvents(ctx)
	return errors.Join(err, checkErr, deliverErr)
}

// writePendingReports writes the missing and outdated reports of days, and sends the latest digest.
func (r *Runner) writePendingReports(ctx context.Context, days []dailyreport.Day, today warehouse.Day) error {
	if r.reports == nil {
		return nil
	}
	var reportErr error
	for hasWritten := true; hasWritten && reportErr == nil; {
		hasWritten, reportErr = r.reports.WriteNext(ctx, days, today)
	}
	digestErr := r.sendLatestDigest(ctx, days)
	return errors.Join(wrapJobError("daily reports", reportErr), digestErr)
}

// rewriteReports writes the reports of day and sends its digest, even if that was done before.
func (r *Runner) rewriteReports(ctx context.Context, day dailyreport.Day) error {
	var reportErr, digestErr error
	if r.reports != nil {
		reportErr = r.reports.Write(ctx, day)
	}
	if r.notifier != nil {
		digestErr = r.notifier.ForceDigest(ctx, day.Date)
	}
	return errors.Join(wrapJobError("daily reports", reportErr), wrapJobError("digest", digestErr))
}

// readSnapshotAndClock returns the latest snapshot, and the current time on the warehouse's clock.
func (r *Runner) readSnapshotAndClock() (*warehouse.Snapshot, time.Time, error) {
	snapshot, err := r.store.Warehouse.Snapshot()
	if err != nil {
		return nil, time.Time{}, err
	}
	_, now, err := snapshot.ReadClock()
	return snapshot, now, err
}

// wrapJobError prefixes err with jobName. It returns nil if err is nil.
func wrapJobError(jobName string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", jobName, err)
}
