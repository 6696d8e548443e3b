// Package group combines several sinks that share a channel into one sink, for failover
// and load balancing.
package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"weir/ingest"
	"weir/internal/health"
)

// initialPenalty is how long a member is skipped after its first failure. The penalty
// doubles with each consecutive failure. As in Flume, it has no jitter.
const initialPenalty = 2 * time.Second

// Member is a sink in a group.
type Member struct {
	Name string
	Sink ingest.Sink
}

// Group implements ingest.Sink. It splits its own transaction into member transactions,
// so that only the events of a failed member transaction are sent to another member.
type Group struct {
	members []*member
	// orderMembers returns the members in the order in which the next transaction tries them.
	orderMembers func(members []*member) []*member
	// getTransactionSize returns the number of events per member transaction for a batch of eventCount.
	getTransactionSize func(eventCount int) int
	maxPenalty         time.Duration
	// hasStandbys is true if a member is used only while all preceding members fail.
	hasStandbys bool
	logger      *slog.Logger

	pending           []*ingest.Batch // views that form the next member transaction
	pendingEventCount int
	owned             []*ingest.Batch        // the batches whose memory pending references
	delivered         ingest.DeliveredRanges // since the last Commit
}

type member struct {
	Member
	penalty   time.Duration
	retryTime time.Time

	mu     sync.Mutex
	status health.ComponentStatus
}

func newGroup(members []Member, maxPenalty time.Duration, logger *slog.Logger) *Group {
	g := &Group{maxPenalty: maxPenalty, logger: logger, delivered: ingest.DeliveredRanges{}}
	for _, m := range members {
		if failFastSink, ok := m.Sink.(ingest.FailFastSink); ok && len(members) > 1 {
			failFastSink.EnableFailFast()
		}
		g.members = append(g.members, &member{Member: m, status: health.ComponentStatus{Kind: health.Sink, Name: m.Name}})
	}
	return g
}

// Write implements ingest.Sink.
func (g *Group) Write(ctx context.Context, b *ingest.Batch) error {
	transactionSize := g.getTransactionSize(b.Len())
	for _, undelivered := range g.delivered.SliceMissing(b) {
		for chunk := range undelivered.SplitIntoChunks(transactionSize) {
			g.pending = append(g.pending, chunk)
			g.pendingEventCount += chunk.Len()
			if g.pendingEventCount < transactionSize {
				continue
			}
			if err := g.deliverPending(ctx); err != nil {
				return err
			}
		}
	}
	g.owned = append(g.owned, b)
	if len(g.pending) == 0 {
		g.releaseBatches()
	}
	return nil
}

// Commit implements ingest.Sink.
func (g *Group) Commit(ctx context.Context) error {
	if len(g.pending) > 0 {
		if err := g.deliverPending(ctx); err != nil {
			return err
		}
	}
	clear(g.delivered)
	return nil
}

// Abort implements ingest.Sink.
func (g *Group) Abort() { g.releaseBatches() }

func (g *Group) releaseBatches() {
	for _, b := range g.owned {
		b.Release()
	}
	g.pending, g.owned, g.pendingEventCount = nil, nil, 0
}

// deliverPending commits the pending batches to the first member that accepts them.
// Penalized members are tried only if all members are penalized.
func (g *Group) deliverPending(ctx context.Context) (memberErrors error) {
	candidates := g.orderMembers(g.members)
	available := slices.DeleteFunc(slices.Clone(candidates), func(m *member) bool { return time.Now().Before(m.retryTime) })
	if len(available) > 0 {
		candidates = available
	}
	for _, m := range candidates {
		err := m.runTransaction(ctx, g.pending)
		if err == nil {
			g.recordSuccess(m)
			g.clearStandbyErrors(m)
			for _, b := range g.pending {
				g.delivered.Add(b)
			}
			g.releaseBatches()
			return nil
		}
		if ctx.Err() != nil {
			return err
		}
		g.recordFailure(m, err)
		memberErrors = errors.Join(memberErrors, fmt.Errorf("%s: %w", m.Name, err))
	}
	return memberErrors
}

func (m *member) runTransaction(ctx context.Context, batches []*ingest.Batch) (err error) {
	for i := 0; i < len(batches) && err == nil; i++ {
		err = m.Sink.Write(ctx, batches[i].View())
	}
	if err == nil {
		err = m.Sink.Commit(ctx)
	}
	if err != nil {
		m.Sink.Abort()
	}
	return err
}

func (g *Group) recordFailure(m *member, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.status.ErrorMessage == "" {
		g.logger.Warn("sink group member failed; sending its events to the other members", "sink", m.Name, "error", err)
	}
	m.status.Failures++
	m.status.ErrorMessage = err.Error()
	m.penalty = min(max(2*m.penalty, initialPenalty), g.maxPenalty)
	m.retryTime = time.Now().Add(m.penalty)
}

func (g *Group) recordSuccess(m *member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.status.ErrorMessage != "" {
		g.logger.Info("sink group member recovered", "sink", m.Name)
	}
	m.penalty = 0
	m.status.ErrorMessage = ""
	m.status.Batches++
	m.status.Lines += int64(g.pendingEventCount)
	m.status.LastActivity = time.Now()
}

// clearStandbyErrors clears the last error of each member after active. Those members
// are not retried until active fails, so their errors would otherwise persist.
func (g *Group) clearStandbyErrors(active *member) {
	if !g.hasStandbys {
		return
	}
	for _, standby := range g.members[slices.Index(g.members, active)+1:] {
		standby.mu.Lock()
		standby.status.ErrorMessage = ""
		standby.mu.Unlock()
	}
}

// MemberStatuses implements ingest.SinkGroup.
func (g *Group) MemberStatuses() (statuses []health.ComponentStatus) {
	for _, m := range g.members {
		m.mu.Lock()
		status := m.status
		m.mu.Unlock()
		statuses = append(statuses, ingest.AddComponentStatus(status, m.Sink))
		if nestedGroup, ok := m.Sink.(ingest.SinkGroup); ok {
			statuses = append(statuses, nestedGroup.MemberStatuses()...)
		}
	}
	return statuses
}
