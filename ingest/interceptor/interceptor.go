// Package interceptor implements the components that modify batches between a source
// and its channels. Each has a constructor, most of which take a Config, and a Settings
// type that converts Flume's properties to that Config.
package interceptor

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"weir/ingest"
)

var (
	errNoHeader  = errors.New("the header name is not set")
	errNoPattern = errors.New("the pattern is not set")
)

// interceptorFunc adapts a function to ingest.Interceptor.
type interceptorFunc func(b *ingest.Batch)

func (f interceptorFunc) Intercept(b *ingest.Batch) { f(b) }

// warningInterval is the minimum time between two warnings of an errorReporter.
const warningInterval = time.Minute

// errorReporter counts and logs the errors of an interceptor, which continues after them.
type errorReporter struct {
	logger     *slog.Logger
	message    string
	errorCount atomic.Int64
	warning    rate.Sometimes
}

func newErrorReporter(env ingest.Env, message string) *errorReporter {
	return &errorReporter{logger: env.Logger, message: message, warning: rate.Sometimes{Interval: warningInterval}}
}

// reportError counts err and logs it at most once per warningInterval. It ignores nil.
func (r *errorReporter) reportError(err error) {
	if err == nil {
		return
	}
	total := r.errorCount.Add(1)
	r.warning.Do(func() { r.logger.Warn(r.message, "error", err, "total_count", total) })
}

// headerSetter sets per-event headers within one batch, with few allocations.
type headerSetter struct {
	slab           []ingest.Header // preallocated memory for the events' header slices
	internedValues map[string]string
}

// maxInternedValues bounds the header values that are cached for reuse by later events.
const maxInternedValues = 256

func (s *headerSetter) set(e *ingest.Event, key, value string) {
	if slices.ContainsFunc(e.Headers, func(h ingest.Header) bool { return h.Key == key }) {
		e.SetHeader(key, value)
		return
	}
	headerCount := len(e.Headers) + 1
	if len(s.slab) < headerCount {
		s.slab = make([]ingest.Header, max(headerCount, 64))
	}
	copy(s.slab, e.Headers)
	s.slab[headerCount-1] = ingest.Header{Key: key, Value: value}
	e.Headers, s.slab = s.slab[:headerCount:headerCount], s.slab[headerCount:]
}

func (s *headerSetter) setBytes(e *ingest.Event, key string, valueBytes []byte) {
	value, isInterned := s.internedValues[string(valueBytes)]
	if !isInterned {
		value = string(valueBytes)
		if s.internedValues == nil {
			s.internedValues = map[string]string{}
		}
		if len(s.internedValues) < maxInternedValues {
			s.internedValues[value] = value
		}
	}
	s.set(e, key, value)
}
