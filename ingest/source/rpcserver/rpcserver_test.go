package rpcserver

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Each frame is several times the memory limit, and all frames are read concurrently.
func TestMemoryPoolIsBoundedAndNeverDeadlocks(t *testing.T) {
	const limit, chunkCount, chunkBytes, peerCount = 100 << 10, 50, 8 << 10, 12
	m := NewMemoryPool(Limits{MaxFrameSize: chunkCount * chunkBytes, MaxBufferedBytes: limit})
	var answered atomic.Int64
	readCall := func(r *bufio.Reader, f *Frame) (size int, err error) {
		for i := 0; i < chunkCount && err == nil; i++ {
			err = f.Read(r, chunkBytes)
			m.mu.Lock()
			if m.reservedBytes > limit+2*chunkCount*chunkBytes {
				t.Errorf("%d bytes are in use", m.reservedBytes)
			}
			m.mu.Unlock()
		}
		return len(f.Data), err
	}
	var goroutines sync.WaitGroup
	for range peerCount {
		serverConn, clientConn := net.Pipe()
		goroutines.Go(func() {
			defer clientConn.Close()
			for range 3 * chunkCount {
				_, _ = clientConn.Write(make([]byte, chunkBytes))
			}
			_, _ = io.ReadFull(clientConn, make([]byte, 3))
		})
		goroutines.Go(func() {
			c := m.NewConn(t.Context(), serverConn)
			c.WaitsIndefinitely = true
			_ = Serve(c, readCall, func(_ context.Context, sizes []int) error {
				for _, size := range sizes {
					answered.Add(int64(size))
				}
				// Write asynchronously, because net.Pipe has no buffer.
				go c.Write(make([]byte, len(sizes))) //nolint:errcheck // the peer counts
				return nil
			})
		})
	}
	goroutines.Wait()
	if answered.Load() != peerCount*3*chunkCount*chunkBytes || m.reservedBytes != 0 || m.overLimitFrame != nil {
		t.Errorf("%d bytes were answered, and %d are still in use", answered.Load(), m.reservedBytes)
	}
}

func TestFrameLimitsReservationForDeclaredLength(t *testing.T) {
	m := NewMemoryPool(Limits{MaxFrameSize: 1 << 30})
	serverConn, clientConn := net.Pipe()
	defer clientConn.Close()
	f := &Frame{conn: m.NewConn(t.Context(), serverConn)}
	if err := f.Read(io.MultiReader(), 1<<30); !errors.Is(err, io.ErrUnexpectedEOF) || m.reservedBytes > initialBufferBytes {
		t.Errorf("got %v, with %d bytes in use", err, m.reservedBytes)
	}
	if first, second := f.ReserveItems(MaxItems), f.ReserveItems(1); first != nil || !errors.Is(second, ErrTooManyItems) {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestServeSkipsStaleCallAfterDisconnect(t *testing.T) {
	canceledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	for callAge, expected := range map[time.Duration]bool{0: true, time.Minute: false} {
		answered := false
		queuedCalls := []queuedCall[int]{{frame: &Frame{startTime: time.Now().Add(-callAge)}}}
		_ = handleQueuedCalls(canceledCtx, queuedCalls, func(context.Context, []int) error { answered = true; return nil })
		if answered != expected {
			t.Errorf("after %s: answered is %v", callAge, answered)
		}
	}
}
