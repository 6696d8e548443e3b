package ingest

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"weir/internal/health"
)

// A component is unhealthy once it has been failing, or busy with one operation, for this long.
const (
	maxFailingDuration = 3 * time.Second
	maxBusyDuration    = 30 * time.Second
)

// BacklogReporter is a source or a channel that reports its pending data.
type BacklogReporter interface {
	// Backlog returns the pending bytes, the capacity in bytes or 0 for no limit, and the
	// error that blocks progress or "". It is safe for concurrent use.
	Backlog() (bytes, capacity int64, errorMessage string)
}

// RejectionCounter is a sink that writes the events that its server permanently rejects
// to a dead-letter file.
type RejectionCounter interface {
	// RejectedCount returns their number since startup. It is safe for concurrent use.
	RejectedCount() int64
}

// DropCounter is a source that drops events when it cannot buffer them, such as a UDP source.
type DropCounter interface {
	// DroppedCount returns their number since startup. It is safe for concurrent use.
	DroppedCount() int64
}

// SinkGroup is a sink that delegates to member sinks.
type SinkGroup interface {
	// MemberStatuses returns the status of each member. It is safe for concurrent use.
	MemberStatuses() []health.ComponentStatus
}

// EventCounter is a channel that counts its events.
type EventCounter interface {
	// CountEvents returns the number of queued events, and the capacity in events or 0 for
	// no limit. It is safe for concurrent use.
	CountEvents() (events, capacity int64)
}

// monitor tracks the status of one component.
type monitor struct {
	mu                      sync.Mutex
	status                  health.ComponentStatus
	busySince, failingSince time.Time
	lastError               error
}

// recordStart adds lines to the in-flight count.
func (m *monitor) recordStart(lines int64) {
	m.update(func() {
		m.status.InFlight += lines
		if m.busySince.IsZero() {
			m.busySince = time.Now()
		}
	})
}

// recordSuccess moves lines from the in-flight count to the total, and clears lastError.
func (m *monitor) recordSuccess(lines int64) {
	m.update(func() {
		m.status.Lines += lines
		m.status.InFlight -= lines
		m.status.Batches++
		m.status.LastActivity = time.Now()
		m.busySince, m.lastError = time.Time{}, nil
	})
}

// recordRollback removes lines that were not delivered from the in-flight count.
func (m *monitor) recordRollback(lines int64) {
	m.update(func() {
		m.status.InFlight -= lines
		m.busySince = time.Time{}
	})
}

func (m *monitor) recordFailure(err error) {
	m.update(func() {
		m.status.Failures++
		if m.lastError == nil {
			m.failingSince = time.Now()
		}
		m.lastError = err
	})
}

func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *monitor) getStatus(waitReason string) (status health.ComponentStatus) {
	m.update(func() {
		status = m.status
		if m.lastError != nil && time.Since(m.failingSince) > maxFailingDuration {
			status.ErrorMessage = m.lastError.Error()
		} else if waited := time.Since(m.busySince); !m.busySince.IsZero() && waited > maxBusyDuration {
			status.ErrorMessage = fmt.Sprintf("has waited %s for %s", waited.Round(time.Second), waitReason)
		}
	})
	return status
}

// getMonitor returns the monitor for kind and name, creating it if necessary.
func (p *Pipeline) getMonitor(kind, name string) *monitor {
	m, _ := p.monitors.LoadOrStore([2]string{kind, name}, &monitor{status: health.ComponentStatus{Kind: kind, Name: name}})
	return m.(*monitor)
}

// updateChannelStatus applies change to the status of channel.
func (p *Pipeline) updateChannelStatus(channel Channel, change func(*health.ComponentStatus)) {
	m := p.getMonitor(health.Channel, p.getChannelName(channel))
	m.update(func() { change(&m.status) })
}

func (p *Pipeline) getChannelName(channel Channel) string {
	for name, candidate := range p.Channels {
		if candidate == channel {
			return name
		}
	}
	return ""
}

// AddComponentStatus returns status with the values that component reports through the
// optional interfaces in this file.
func AddComponentStatus(status health.ComponentStatus, component any) health.ComponentStatus {
	if backlog, ok := component.(BacklogReporter); ok {
		var errorMessage string
		status.Bytes, status.Capacity, errorMessage = backlog.Backlog()
		if status.ErrorMessage == "" {
			status.ErrorMessage = errorMessage
		}
	}
	if counter, ok := component.(EventCounter); ok {
		status.InFlight, status.LineCapacity = counter.CountEvents()
	}
	if dropper, ok := component.(DropCounter); ok {
		status.Dropped += dropper.DroppedCount()
	}
	if rejecter, ok := component.(RejectionCounter); ok {
		status.Rejected = rejecter.RejectedCount()
	}
	return status
}

// Status returns the status of each source, channel and sink. It may be called while p runs.
func (p *Pipeline) Status() (statuses []health.ComponentStatus) {
	for _, in := range p.Inputs {
		statuses = append(statuses, AddComponentStatus(p.getMonitor(health.Source, in.Name).getStatus("channel capacity"), in.Source))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Channels)) {
		statuses = append(statuses, AddComponentStatus(p.getMonitor(health.Channel, name).getStatus(""), p.Channels[name]))
	}
	for _, out := range p.Outputs {
		statuses = append(statuses, AddComponentStatus(p.getMonitor(health.Sink, out.Name).getStatus("a delivery to finish"), out.Sink))
		if group, ok := out.Sink.(SinkGroup); ok {
			statuses = append(statuses, group.MemberStatuses()...)
		}
	}
	return statuses
}
