package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/ingest/deadletter"
	"weir/ingest/sink/replay"
	"weir/internal/backoff"
)

const (
	maxRequestBytes     = 4 << 20
	defaultMaxDocuments = 10_000
	// A batch under smallBatchBytes is copied, so that it can share a request with other batches.
	smallBatchBytes = 256 << 10

	// When the server is overloaded, only the refused documents are retried, up to
	// maxBusyRetries times without progress. Resending the transaction would add to its load.
	initialRetryDelay = 50 * time.Millisecond
	maxRetryDelay     = 1600 * time.Millisecond
	maxBusyRetries    = 6
)

// document is a buffered event.
type document struct {
	batch      *ingest.Batch
	event      ingest.Event
	start, end int // in sink.lines
}

type sink struct {
	cluster     *cluster
	encoder     encoder
	deadLetters *deadletter.File
	clock       *replay.Clock
	// maxBytes is lowered when the server rejects a request as too large.
	maxDocuments, maxBytes int

	pending []document
	lines   []byte
}

func (s *sink) Write(ctx context.Context, b *ingest.Batch) error {
	defer b.Release()
	isSmall := b.Size() < smallBatchBytes
	if isSmall {
		b = b.Clone()
	}
	idPrefix := replay.NewIDPrefix(b.Stream)
	for e := range b.All() {
		millis, ok := escape.ParseTimestampHeader(b, &e)
		if !ok {
			millis = s.clock.GetFirstSeenMillis(b, e.Offset)
		}
		start := len(s.lines)
		s.lines = s.encoder.appendDocument(s.lines, b, idPrefix, &e, millis)
		s.pending = append(s.pending, document{b, e, start, len(s.lines)})
		// Flushing slightly below maxBytes avoids a separate request for the last document.
		if len(s.pending) >= s.maxDocuments || len(s.lines) >= s.maxBytes-s.maxBytes/16 {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	if isSmall {
		return nil
	}
	return s.flush(ctx)
}

// flush returns nil once each pending document is stored or rejected.
func (s *sink) flush(ctx context.Context) error {
	defer s.clearPending()
	if err := s.clock.Save(); err != nil {
		return err
	}
	limit, retryCount := s.maxBytes, 0
	retryBackoff := backoff.New(initialRetryDelay, maxRetryDelay)
	for queue := s.pending; len(queue) > 0; {
		documentCount, body := s.buildRequestBody(queue, limit)
		results, err := s.cluster.sendBulk(ctx, body, documentCount)
		previousLength := len(queue)
		switch {
		case err == nil:
			queue, err = s.applyResults(queue, results)
		case errors.Is(err, errTooLarge) && documentCount == 1:
			err = s.deadLetters.Add(queue[0].batch, &queue[0].event, err.Error())
			queue = queue[1:]
		case errors.Is(err, errTooLarge):
			limit, s.maxBytes, err = len(body)/2, min(s.maxBytes, len(body)/2), nil
		case errors.Is(err, errBusy):
			limit = len(body) / 2 // a circuit breaker may never admit a request of this size
		}
		if len(queue) < previousLength {
			retryCount = 0
			retryBackoff.Reset()
		}
		if errors.Is(err, errBusy) && retryCount < maxBusyRetries {
			retryCount++
			err = retryBackoff.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// buildRequestBody returns the lines of as many documents as fit in maxBytes, and of at least
// one.
func (s *sink) buildRequestBody(queue []document, maxBytes int) (documentCount int, body []byte) {
	size := 0
	for ; documentCount < len(queue) && (documentCount == 0 || size+queue[documentCount].end-queue[documentCount].start <= maxBytes); documentCount++ {
		size += queue[documentCount].end - queue[documentCount].start
	}
	// The body is a copy, because net/http may continue to read it after a failure.
	body = make([]byte, 0, size)
	for _, d := range queue[:documentCount] {
		body = append(body, s.lines[d.start:d.end]...)
	}
	return documentCount, body
}

// applyResults handles the results for the first documents of queue, and returns the documents
// that remain to be sent.
func (s *sink) applyResults(queue []document, results []result) (remaining []document, err error) {
	var busyErr error
	remaining = queue[:0]
	for i, r := range results {
		switch d := &queue[i]; {
		case r.isStored():
		case r.isBusy():
			remaining = append(remaining, *d)
			if busyErr == nil {
				busyErr = fmt.Errorf("%w: %v", errBusy, r)
			}
		case r.isPermanentFailure():
			if err := s.deadLetters.Add(d.batch, &d.event, r.String()); err != nil {
				return nil, err
			}
		case err == nil:
			err = fmt.Errorf("the server cannot accept a document now: %v", r)
		}
	}
	return append(remaining, queue[len(results):]...), cmp.Or(err, busyErr)
}

func (s *sink) clearPending() {
	clear(s.pending)
	s.pending, s.lines = s.pending[:0], s.lines[:0]
}

func (s *sink) Commit(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	if err := s.deadLetters.Sync(); err != nil {
		return err
	}
	s.clock.Commit()
	return nil
}

func (s *sink) Abort() {
	s.clearPending()
	s.clock.Abort()
}

// RejectedCount implements ingest.RejectionCounter.
func (s *sink) RejectedCount() int64 { return s.deadLetters.RejectedCount() }

func (s *sink) Close() error {
	s.cluster.transport.CloseIdleConnections()
	return nil
}
