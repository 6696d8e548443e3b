package file

import (
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// errorLogInterval is the minimum interval between log entries for the same error.
	errorLogInterval = 10 * time.Minute
	// errorExpiry is how long Backlog reports an error that does not recur.
	errorExpiry = maxRetryDelay + rescanInterval
)

// statusReporter publishes a tailer's backlog and last error, and rate-limits the log
// entries for errors that recur at every poll.
type statusReporter struct {
	logger *slog.Logger

	mu           sync.Mutex
	lastLoggedAt map[string]time.Time // by error message
	unreadBytes  int64
	lastError    string
	lastErrorAt  time.Time
}

// reportError records err, unless it is nil, and logs it once per errorLogInterval.
func (r *statusReporter) reportError(err error) {
	if err == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	message := err.Error()
	r.lastError, r.lastErrorAt = message, time.Now()
	if time.Since(r.lastLoggedAt[message]) < errorLogInterval {
		return
	}
	if r.lastLoggedAt == nil {
		r.lastLoggedAt = map[string]time.Time{}
	}
	maps.DeleteFunc(r.lastLoggedAt, func(_ string, loggedAt time.Time) bool { return time.Since(loggedAt) >= errorLogInterval })
	r.lastLoggedAt[message] = time.Now()
	r.logger.Error("cannot collect an input file; retrying", "error", err)
}

func (r *statusReporter) setUnreadBytes(byteCount int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unreadBytes = byteCount
}

// Backlog implements ingest.BacklogReporter. The backlog is the unread bytes of the selected files.
func (r *statusReporter) Backlog() (bytes, capacity int64, lastError string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.lastErrorAt) < errorExpiry {
		lastError = r.lastError
	}
	return r.unreadBytes, 0, lastError
}
