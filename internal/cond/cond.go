// Package cond provides a condition variable whose wait a context can cancel.
package cond

import (
	"context"
	"sync"
)

// Mutex is a mutex with a condition variable.
type Mutex struct {
	sync.Mutex
	changed chan struct{} // nil while there are no waiters
}

// NotifyAll wakes all waiters. The caller must hold the lock.
func (m *Mutex) NotifyAll() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Wait blocks until ready returns true or ctx ends. It returns nil if ready is true, even
// if ctx has ended. The caller must hold the lock, which Wait releases while it blocks.
func (m *Mutex) Wait(ctx context.Context, ready func() bool) error {
	for !ready() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.Lock()
	}
	return nil
}

// LockAndWait is Wait for a caller that does not hold the lock.
func (m *Mutex) LockAndWait(ctx context.Context, ready func() bool) error {
	m.Lock()
	defer m.Unlock()
	return m.Wait(ctx, ready)
}

// Update calls change with the lock held, and then wakes all waiters.
func (m *Mutex) Update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	m.NotifyAll()
}
