package rotate

import (
	"context"
	"errors"
	"os"
	"time"

	"weir/internal/backoff"
	"weir/internal/logname"
	"weir/internal/timing"
)

const (
	// While a renamed log has a writer, a warning is logged and nginx is signaled again
	// at intervals that double between these bounds.
	initialResignalDelay = 10 * time.Second
	maxResignalDelay     = 10 * time.Minute
	// The delay after a failure to publish doubles between these bounds.
	initialRetryDelay = time.Second
	maxRetryDelay     = 10 * time.Minute
	// maxSleepDuration bounds each sleep, because timers use the monotonic clock and miss
	// wall clock steps and suspends.
	maxSleepDuration = time.Minute
)

// Run rotates on schedule until ctx ends, and then returns nil. It first completes
// interrupted rotations and rotates the overdue logs. Failures are logged and retried, and
// a file that still has a writer never delays the next rotation.
func (r *Rotator) Run(ctx context.Context, schedule Schedule) error {
	nextRotation := schedule.Next(r.now())
	for dueLogs := r.listOverdueLogs(schedule); !nextRotation.IsZero(); dueLogs = r.logPaths {
		_, err := r.beginRotation(ctx, dueLogs)
		r.logFailure(ctx, err)
		r.publishUntil(ctx, nextRotation)
		r.waitForRotation(ctx, schedule, nextRotation)
		if ctx.Err() != nil {
			return nil
		}
		nextRotation = schedule.Next(r.now())
	}
	return errors.New("the rotation schedule has no future time; set another with --rotate")
}

// waitForRotation sleeps until the wall clock reaches nextRotation or ctx ends. If the clock
// is set back, it waits only for the next time of schedule.
func (r *Rotator) waitForRotation(ctx context.Context, schedule Schedule, nextRotation time.Time) {
	for now := r.now(); now.Before(nextRotation); now = r.now() {
		if err := timing.Sleep(ctx, min(nextRotation.Sub(now), maxSleepDuration)); err != nil {
			return
		}
		if recomputed := schedule.Next(r.now()); recomputed.Before(nextRotation) {
			nextRotation = recomputed
		}
	}
}

// publishUntil publishes pending files as their writers close them, until no file has a
// known writer, deadline passes or ctx ends. It makes one last attempt after ctx ends.
func (r *Rotator) publishUntil(ctx context.Context, deadline time.Time) {
	pollBackoff := backoff.New(initialPollDelay, maxPollDelay)
	retryBackoff := backoff.New(initialRetryDelay, maxRetryDelay)
	resignalBackoff := backoff.New(initialResignalDelay, maxResignalDelay)
	resignalAt := time.Now().Add(resignalBackoff.NextDelay())
	for {
		_ = timing.Sleep(ctx, min(pollBackoff.NextDelay(), max(initialPollDelay, deadline.Sub(r.now())))) // ctx is checked below
		result, err := r.publishPending(ctx)
		for _, path := range result.Published {
			r.logger.Info("rotated", "file", path)
		}
		if err != nil { // a retry may copy a large file to a full disk, so back off
			r.logFailure(ctx, err)
			_ = timing.Sleep(ctx, min(retryBackoff.NextDelay(), deadline.Sub(r.now()))) // ctx is checked below
		}
		if ctx.Err() != nil || !r.now().Before(deadline) || len(result.OpenForWriting) == 0 && err == nil {
			r.logPendingFiles(result)
			return
		}
		if !time.Now().Before(resignalAt) {
			r.logPendingFiles(result)
			_, err = r.beginRotation(ctx, nil)
			r.logFailure(ctx, err)
			resignalAt = time.Now().Add(resignalBackoff.NextDelay())
		}
	}
}

// logPendingFiles warns about the renamed logs of result that could not be published.
func (r *Rotator) logPendingFiles(result Result) {
	if len(result.OpenForWriting) > 0 {
		r.logger.Warn("a rotated log is still being written to, so it stays in the log directory; "+
			"if this persists, check in nginx's error log that its workers can reopen their logs",
			"oldest", result.OpenForWriting[0], "files", len(result.OpenForWriting))
	}
	if len(result.Unverified) > 0 {
		r.logger.Warn("cannot detect whether a rotated log has a writer, so it stays in the log directory; "+
			"run weir as root, as the log's owner or with CAP_LEASE, and keep logs on a local disk",
			"oldest", result.Unverified[0], "files", len(result.Unverified))
	}
}

func (r *Rotator) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		r.logger.Error("rotation failed", "error", err)
	}
}

// listOverdueLogs returns the logs that were created before the latest past time of schedule.
func (r *Rotator) listOverdueLogs(schedule Schedule) []string {
	var overdue []string
	for _, logPath := range r.logPaths {
		if startedAt := r.getLogStartTime(logPath); !startedAt.IsZero() && !schedule.Next(startedAt).After(r.now()) {
			overdue = append(overdue, logPath)
		}
	}
	return overdue
}

// getLogStartTime returns the creation time of the live log, or else the time of its last
// rotation in the spool, or else the zero time.
func (r *Rotator) getLogStartTime(logPath string) time.Time {
	if birthTime, ok := getBirthTime(logPath); ok {
		// File timestamps lag the clock by up to one kernel tick, which could date a log
		// created exactly at midnight to the previous day.
		return birthTime.Add(50 * time.Millisecond)
	}
	var lastRotation time.Time
	entries, _ := os.ReadDir(r.spoolDirectory) // after an error, the log is not overdue
	for _, entry := range entries {
		if rotatedAt, ok := logname.ParseSpoolTimeForLog(entry.Name(), logPath); ok && rotatedAt.After(lastRotation) {
			lastRotation = rotatedAt
		}
	}
	return lastRotation
}
