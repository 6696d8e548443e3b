package avrorpc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/ingest/source/rpcserver"
)

const (
	// maxBatchMetadataBytes limits the JSON line that starts a batch, which holds a few names.
	maxBatchMetadataBytes = 256 << 10
	minHeartbeatInterval  = 100 * time.Millisecond
)

// serverConn is a source's state for one connection.
type serverConn struct {
	*source
	conn *rpcserver.Conn
	emit ingest.Emit

	// Only the reading goroutine uses these fields.
	isHandshakeDone bool
	decoder         avroevent.Decoder
	lastEventCount  int // an estimate of the next call's event count

	session *session // nil unless the peer is weir
	writeMu sync.Mutex
	closed  chan struct{}
}

// rpcCall is a decoded request.
type rpcCall struct {
	serial uint32
	// handshakeResponse precedes the response to the first call. heartbeatInterval is the
	// period of the heartbeats that start after it.
	handshakeResponse []byte
	heartbeatInterval time.Duration
	isPing            bool
	requestErr        error

	events  []ingest.Event
	batch   *ingest.Batch
	isRetry bool
}

func (s *source) serveConn(ctx context.Context, c net.Conn, emit ingest.Emit) error {
	sc := &serverConn{source: s, conn: s.memory.NewConn(ctx, c), emit: emit, closed: make(chan struct{})}
	defer close(sc.closed)
	err := rpcserver.Serve(sc.conn, sc.readCall, sc.handleCalls)
	if sc.session != nil {
		s.sessions.detachConn(sc.session)
	}
	return err
}

func (sc *serverConn) readCall(reader *bufio.Reader, frame *rpcserver.Frame) (c *rpcCall, err error) {
	c = &rpcCall{}
	c.serial, err = readFrame(reader, frame, sc.config.Limits.MaxFrameSize)
	if err != nil {
		return nil, err
	}
	r := &avroevent.Reader{Unread: frame.Data}
	if !sc.isHandshakeDone {
		meta := readHandshakeRequest(r)
		if r.Err != nil {
			return nil, errNotAvro
		}
		sc.acceptHandshake(c, meta)
	}
	skipMetadata(r)
	// An invalid call in a complete frame fails only that call, and the connection stays open.
	switch message := r.ReadBytes(); {
	case string(message) == messagePing:
		c.isPing = true
	case string(message) == messageWeir && sc.session != nil:
		c.isRetry = r.ReadLong() != 0
		c.batch = readBatch(r, frame)
	case string(message) == messageAppend && sc.session == nil:
		c.events = sc.readEvent(nil, r, frame)
	case string(message) == messageBatch && sc.session == nil:
		c.events = make([]ingest.Event, 0, min(sc.lastEventCount, len(r.Unread)/64))
		for range r.IterateItems {
			c.events = sc.readEvent(c.events, r, frame)
		}
		sc.lastEventCount = len(c.events)
	default:
		r.SetError(fmt.Errorf("there is no message %.40q", message))
	}
	c.requestErr = r.Err
	return c, nil
}

func (sc *serverConn) acceptHandshake(c *rpcCall, meta map[string]string) {
	sc.isHandshakeDone = true
	sessionID, isWeir := meta[metaSession]
	if !isWeir {
		c.handshakeResponse = appendHandshakeResponse()
		return
	}
	heartbeatMillis, _ := strconv.ParseInt(meta[metaHeartbeat], 10, 32)
	sc.session, sc.conn.WaitsIndefinitely = sc.sessions.attachConn(sessionID, sc), true
	c.heartbeatInterval = max(time.Duration(heartbeatMillis)*time.Millisecond, minHeartbeatInterval)
	c.handshakeResponse = appendHandshakeResponse(metaFrameSize, strconv.Itoa(sc.config.Limits.MaxFrameSize))
}

func (sc *serverConn) readEvent(events []ingest.Event, r *avroevent.Reader, frame *rpcserver.Frame) []ingest.Event {
	e := sc.decoder.ReadEvent(r)
	if err := frame.ReserveItems(1 + len(e.Headers)); err != nil {
		r.SetError(err)
	}
	return append(events, e)
}

func readBatch(r *avroevent.Reader, frame *rpcserver.Frame) *ingest.Batch {
	b := &ingest.Batch{Replayable: true} // The sender retains the batch until it receives OK.
	if bytes.IndexByte(r.Unread[:min(len(r.Unread), maxBatchMetadataBytes)], '\n') < 0 {
		r.SetError(errors.New("the batch's metadata line is missing or too long"))
	} else if trailing, err := b.DecodeWithLimit(r.Unread, frame.ReserveItems); err != nil {
		r.SetError(err)
	} else if b.Stream == "" || len(trailing) > 0 {
		r.SetError(errors.New("a call must hold one batch, with a stream"))
	}
	return b
}

func (sc *serverConn) handleCalls(ctx context.Context, calls []*rpcCall) error {
	status := int64(statusOK)
	if err := sc.emitCalls(ctx, calls); err != nil {
		status = statusFailed
	}
	var responses, payload []byte
	for _, c := range calls {
		payload = append(payload[:0], c.handshakeResponse...)
		if c.requestErr != nil {
			sc.LogWarning("call refused", "peer", sc.conn.RemoteAddr(), "error", c.requestErr)
			payload = appendError(payload, c.requestErr)
		} else if !c.isPing {
			payload = appendStatus(payload, status)
		}
		responses = append(appendFrameHeader(responses, c.serial, len(payload)), payload...)
	}
	err := sc.writeFrames(responses)
	if interval := calls[0].heartbeatInterval; interval > 0 {
		go sc.sendHeartbeats(interval)
	}
	return err
}

// emitCalls emits the events of calls together, so that they share one sync or commit.
func (sc *serverConn) emitCalls(ctx context.Context, calls []*rpcCall) error {
	var batches []*ingest.Batch
	var weirCalls []*rpcCall
	for _, c := range calls {
		switch {
		case c.requestErr != nil:
		case c.batch != nil:
			weirCalls = append(weirCalls, c)
		case len(c.events) > 0:
			batches = append(batches, sc.sequence.NewBatch(c.events))
		}
	}
	if len(weirCalls) > 0 {
		return sc.sessions.emitDeduplicated(ctx, sc, weirCalls)
	} else if len(batches) > 0 {
		return sc.emit(ctx, batches...)
	}
	return nil
}

func (sc *serverConn) writeFrames(frames []byte) error {
	sc.writeMu.Lock()
	defer sc.writeMu.Unlock()
	return sc.conn.WriteReplies(frames)
}

func (sc *serverConn) sendHeartbeats(interval time.Duration) {
	for {
		select {
		case <-sc.closed:
			return
		case <-time.After(interval):
		}
		if err := sc.writeFrames(appendFrameHeader(nil, heartbeatSerial, 0)); err != nil {
			return
		}
	}
}
