package avrorpc

import (
	"context"
	"errors"
	"maps"
	"sync"

	"weir/ingest"
)

const (
	// maxSessionTableBytes approximately limits the memory of all sessions. At the limit their
	// ranges are cleared; a retry that is then emitted twice still has its identity.
	maxSessionTableBytes = 4 << 20
	entryBytes           = 128
	// maxRangesPerStream exceeds the number of calls that can be in flight.
	maxRangesPerStream = 512
)

// sessionTable records the ranges that each weir sink has delivered over all its
// connections, so that a batch whose OK response was lost is not emitted twice.
type sessionTable struct {
	mu        sync.Mutex
	byID      map[string]*session
	sizeBytes int
}

type session struct {
	// emitSemaphore is held during an Emit, which may outlast its connection.
	emitSemaphore chan struct{}
	latestConn    *serverConn
	connCount     int
	emitted       ingest.DeliveredRanges
}

var errSuperseded = errors.New("the sender has a newer connection")

func (t *sessionTable) attachConn(id string, conn *serverConn) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s == nil {
		t.addSize(2 * entryBytes)
		if t.byID == nil {
			t.byID = map[string]*session{}
		}
		s = &session{emitSemaphore: make(chan struct{}, 1), emitted: ingest.DeliveredRanges{}}
		t.byID[id] = s
	}
	s.latestConn, s.connCount = conn, s.connCount+1
	return s
}

func (t *sessionTable) detachConn(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.connCount--
	if s.connCount == 0 {
		s.latestConn = nil
	}
}

func (t *sessionTable) addSize(deltaBytes int) {
	t.sizeBytes += deltaBytes
	if t.sizeBytes > maxSessionTableBytes {
		t.sizeBytes = deltaBytes
		maps.DeleteFunc(t.byID, func(_ string, s *session) bool {
			clear(s.emitted)
			return s.connCount == 0
		})
	}
}

// emitDeduplicated emits the batches of calls, except for retried ranges that were already emitted.
func (t *sessionTable) emitDeduplicated(ctx context.Context, conn *serverConn, calls []*rpcCall) error {
	select {
	case conn.session.emitSemaphore <- struct{}{}:
		defer func() { <-conn.session.emitSemaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	batches, err := t.filterNewBatches(conn, calls)
	if err != nil || len(batches) == 0 {
		return err
	}
	if err := conn.emit(ctx, batches...); err != nil {
		return err
	}
	t.recordEmittedRanges(conn.session, calls)
	return nil
}

// filterNewBatches returns views, so that Emit does not modify the ranges in calls. It
// filters only calls marked as retries, because a line may be resent deliberately.
func (t *sessionTable) filterNewBatches(conn *serverConn, calls []*rpcCall) (batches []*ingest.Batch, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if conn.session.latestConn != conn {
		return nil, errSuperseded
	}
	for _, c := range calls {
		if c.isRetry {
			batches = append(batches, conn.session.emitted.SliceMissing(c.batch)...)
		} else {
			batches = append(batches, c.batch.View())
		}
	}
	return batches, nil
}

func (t *sessionTable) recordEmittedRanges(s *session, calls []*rpcCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range calls {
		stream := c.batch.Stream
		if len(s.emitted[stream]) == 0 {
			t.addSize(entryBytes + len(stream))
		}
		previousCount := len(s.emitted[stream])
		s.emitted.Add(c.batch)
		ranges := s.emitted[stream]
		s.emitted[stream] = ranges[max(len(ranges)-maxRangesPerStream, 0):]
		const rangeBytes = 16
		t.addSize(rangeBytes * (len(s.emitted[stream]) - previousCount))
	}
}
