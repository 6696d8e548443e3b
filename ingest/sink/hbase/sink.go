package hbase

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/ingest/sink/replay"
)

const (
	maxRequestBytes = 2 << 20
	// defaultMaxRows is the request size above which a region server logs a warning.
	defaultMaxRows = 5000
)

type sink struct {
	table       *table
	serializer  serializer
	counter     *counter // nil if the serializer has none
	clock       *replay.Clock
	deadLetters *deadletter.File
	maxRows     int
	// maxCellBytes is the servers' cell size limit, or 0 until an exception has reported it.
	maxCellBytes int

	buffer rowBuffer
}

func (s *sink) Write(ctx context.Context, b *ingest.Batch) (err error) {
	defer b.Release()
	var counted replay.SeenRanges
	if s.counter != nil {
		counted, err = s.counter.recordBatch(ctx, b)
		if err != nil {
			return err
		}
	}
	idPrefix := replay.NewIDPrefix(b.Stream)
	var e ingest.Event // declared once, because it escapes to the heap
	for e = range b.All() {
		rejection := s.addEvent(b, idPrefix, &e)
		if rejection != nil {
			err = s.deadLetters.Add(b, &e, rejection.Error())
		} else if _, isCounted := counted.Find(e.Offset); s.counter != nil && !isCounted {
			s.counter.pendingCount++
		}
		if err == nil && (len(s.buffer.rows) >= s.maxRows || len(s.buffer.cells) >= maxRequestBytes) {
			err = s.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEvent buffers e as a row, or returns the reason to reject it permanently.
func (s *sink) addEvent(b *ingest.Batch, idPrefix replay.IDPrefix, e *ingest.Event) error {
	rowIndex := len(s.buffer.rows)
	if err := s.serializer.serializeEvent(&s.buffer, b, idPrefix, e); err != nil {
		return err
	}
	if size := s.buffer.rows[rowIndex].maxCellBytes; s.maxCellBytes > 0 && size > s.maxCellBytes {
		s.buffer.truncate(rowIndex)
		return fmt.Errorf("the event produces a cell of %d bytes, and hbase.server.keyvalue.maxsize is %d", size, s.maxCellBytes)
	}
	return nil
}

var cellLimitPattern = regexp.MustCompile(`(?s)^DoNotRetryIOException: Cell.* exceeds limit of (\d+) bytes$`)

func (s *sink) flush(ctx context.Context) error {
	if err := s.clock.Save(); err != nil {
		return err
	}
	err := s.table.putRows(ctx, &s.buffer)
	s.buffer.truncate(0)
	// An oversized cell fails its whole request. Recording the limit makes the retry reject that
	// event.
	if e, ok := errors.AsType[*serverException](err); ok {
		if limit := cellLimitPattern.FindStringSubmatch(e.message); limit != nil {
			s.maxCellBytes, _ = strconv.Atoi(limit[1])
		}
	}
	return err
}

func (s *sink) Commit(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	if err := s.deadLetters.Sync(); err != nil {
		return err
	}
	if s.counter != nil {
		if err := s.counter.commit(ctx); err != nil {
			return err
		}
	}
	s.clock.Commit()
	return nil
}

// Abort also clears the region cache, because a moved region is the usual cause of a failure.
func (s *sink) Abort() {
	s.table.closeConnections()
	s.buffer.truncate(0)
	s.clock.Abort()
	if s.counter != nil {
		s.counter.abort()
	}
}

// RejectedCount implements ingest.RejectionCounter.
func (s *sink) RejectedCount() int64 { return s.deadLetters.RejectedCount() }

func (s *sink) Close() error {
	s.table.closeConnections()
	return nil
}
