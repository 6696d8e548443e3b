// Package rpcserver is the server side shared by the Avro and Thrift sources, whose peers send
// events in framed calls and wait for an acknowledgement. It bounds the memory of those calls,
// and combines pipelined calls into one Emit.
package rpcserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"weir/ingest/source/listener"
)

const (
	// MaxItems is the maximum total of events and headers in one call.
	MaxItems = 1_000_000
	// maxFrameBytes fits in the largest size class.
	maxFrameBytes = 1 << 30
	// itemBytes estimates the memory of a decoded item. Up to itemReservationStep items are
	// reserved in advance.
	itemBytes, itemReservationStep = 64, 256

	// Within a frame, a peer must send each readChunkBytes within stallTimeout.
	readChunkBytes = 256 << 10
	stallTimeout   = time.Minute
	// A declared length is untrusted, so a buffer grows to at most initialBufferBytes, or
	// maxGrowthFactor times the bytes received.
	initialBufferBytes, maxGrowthFactor = 65 << 10, 64

	// reservationTimeout bounds a call's wait for memory, unless Conn.WaitsIndefinitely is set.
	// Flume's client times out after 20 s, and each timeout would leave another connection open.
	reservationTimeout = 15 * time.Second
)

// ErrTooManyItems is the error for a call with more than MaxItems.
var ErrTooManyItems = errors.New("a call has over a million events and headers; lower the sender's batch-size")

// Limits holds the resource limits of an RPC source.
type Limits struct {
	listener.Limit
	MaxFrameSize     int `key:"maxFrameSize" default:"33554432" min:"1024" max:"1073741824" help:"the maximum bytes in one call, after decompression"`
	MaxBufferedBytes int `key:"maxBufferedBytes" default:"33554432" help:"the memory for the calls of all connections, beyond which only one call at a time is read"`
}

// Validate returns an error if a limit is out of range.
func (l Limits) Validate() error {
	if l.MaxFrameSize <= 0 || l.MaxFrameSize > maxFrameBytes {
		return fmt.Errorf("the maximum frame size %d is not from 1 to %d bytes", l.MaxFrameSize, maxFrameBytes)
	}
	if l.MaxBufferedBytes < 0 {
		return fmt.Errorf("the buffer limit %d is negative", l.MaxBufferedBytes)
	}
	return nil
}

// MemoryPool allocates and accounts for the frames of one source.
type MemoryPool struct {
	limits  Limits
	buffers [20]sync.Pool // by size class

	mu            sync.Mutex
	reservedBytes int
	// overLimitFrame is the one frame that may exceed MaxBufferedBytes. Without it, partially
	// read frames could deadlock waiting for each other's memory.
	overLimitFrame *Frame
	freed          chan struct{} // nil unless a frame waits
}

// NewMemoryPool returns the pool for one source.
func NewMemoryPool(limits Limits) *MemoryPool { return &MemoryPool{limits: limits} }

// getClassSize returns a size slightly above a power of two, so that a full batch fits with
// its metadata.
func getClassSize(class int) int { return (1<<11 + 1<<5) << class }

// Frame holds the bytes of one call, and their reservation in the source's MemoryPool.
type Frame struct {
	Data []byte

	conn                         *Conn
	startTime                    time.Time
	isFirst                      bool // on its connection
	buffer                       *[]byte
	sizeClass                    int
	reservedBytes                int
	itemCount, reservedItemCount int
}

// Read adds the next n bytes of r to the frame.
func (f *Frame) Read(r io.Reader, n uint32) error {
	if limit := f.conn.pool.limits.MaxFrameSize; int64(len(f.Data))+int64(n) > int64(limit) {
		return fmt.Errorf("a call has more than %d bytes; raise maxFrameSize, or lower the sender's batch-size", limit)
	}
	for end := len(f.Data) + int(n); len(f.Data) < end; {
		if len(f.Data) == cap(f.Data) {
			if err := f.growBuffer(min(end, max(initialBufferBytes, maxGrowthFactor*len(f.Data)))); err != nil {
				return err
			}
		}
		chunk := f.Data[len(f.Data):min(end, cap(f.Data), len(f.Data)+readChunkBytes)]
		if err := f.ReadFull(r, chunk); err != nil {
			return err
		}
		f.Data = f.Data[:len(f.Data)+len(chunk)]
	}
	return nil
}

// ReadFull fills buffer with bytes of the frame that are not stored in Data, such as a length
// prefix.
func (f *Frame) ReadFull(r io.Reader, buffer []byte) error {
	if err := f.conn.extendReadDeadline(); err != nil {
		return err
	}
	_, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("a call is truncated: %w", err)
	}
	return nil
}

func (f *Frame) growBuffer(size int) error {
	class, m := f.sizeClass, f.conn.pool
	for getClassSize(class) < size {
		class++
	}
	// A small first frame needs no reservation, so that a handshake, which can set
	// WaitsIndefinitely, succeeds even when the pool is full.
	if class > 0 || !f.isFirst {
		if err := f.reserveBytes(getClassSize(class) - cap(f.Data)); err != nil {
			return err
		}
	}
	buffer, _ := m.buffers[class].Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, 0, getClassSize(class)))
	}
	f.Data = append(*buffer, f.Data...)
	if f.buffer != nil {
		m.buffers[f.sizeClass].Put(f.buffer)
	}
	f.buffer, f.sizeClass = buffer, class
	return nil
}

// ReserveItems reserves memory for itemCount events and headers that are decoded from the
// frame.
func (f *Frame) ReserveItems(itemCount int) error {
	if itemCount > MaxItems-f.itemCount {
		return ErrTooManyItems
	}
	f.itemCount += itemCount
	if f.itemCount <= f.reservedItemCount {
		return nil
	}
	additionalItems := f.itemCount - f.reservedItemCount + min(f.itemCount, itemReservationStep)
	f.reservedItemCount += additionalItems
	return f.reserveBytes(additionalItems * itemBytes)
}

func (f *Frame) reserveBytes(byteCount int) error {
	freed := f.tryReserve(byteCount)
	if freed == nil {
		return nil
	}
	ctx := f.conn.ctx
	if !f.conn.WaitsIndefinitely {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, reservationTimeout)
		defer cancel()
	}
	for ; freed != nil; freed = f.tryReserve(byteCount) {
		select {
		case <-freed:
		case <-ctx.Done():
			return errPoolFull
		}
	}
	return nil
}

var errPoolFull = errors.New("calls that wait for a channel fill maxBufferedBytes; the peer must send again")

// tryReserve returns nil if it reserved byteCount, and otherwise a channel that is closed when
// memory is released.
func (f *Frame) tryReserve(byteCount int) <-chan struct{} {
	m := f.conn.pool
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reservedBytes+byteCount > m.limits.MaxBufferedBytes {
		if m.overLimitFrame != nil && m.overLimitFrame != f {
			if m.freed == nil {
				m.freed = make(chan struct{})
			}
			return m.freed
		}
		m.overLimitFrame = f
	}
	m.reservedBytes, f.reservedBytes = m.reservedBytes+byteCount, f.reservedBytes+byteCount
	return nil
}

func (f *Frame) release() {
	m := f.conn.pool
	if f.buffer != nil {
		m.buffers[f.sizeClass].Put(f.buffer)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reservedBytes -= f.reservedBytes
	if m.overLimitFrame == f {
		m.overLimitFrame = nil
	}
	if m.freed != nil {
		close(m.freed)
		m.freed = nil
	}
}
