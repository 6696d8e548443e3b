package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/must"
)

// fakeSink records committed events, and fails each Commit once remainingCommits is 0.
type fakeSink struct {
	uncommitted, committed []string
	remainingCommits       int
	commitAttempts         int
}

func (s *fakeSink) Write(_ context.Context, b *ingest.Batch) error {
	for e := range b.All() {
		s.uncommitted = append(s.uncommitted, string(e.Body))
	}
	b.Release()
	return nil
}

func (s *fakeSink) Commit(context.Context) error {
	s.commitAttempts++
	if s.remainingCommits == 0 {
		return errors.New("down")
	}
	s.committed, s.uncommitted, s.remainingCommits = append(s.committed, s.uncommitted...), nil, s.remainingCommits-1
	return nil
}

func (s *fakeSink) Abort() { s.uncommitted = nil }

const unlimitedCommits = -1

func newTwoMemberGroup(t *testing.T, s Settings, p ingest.Properties) (g *Group, k1, k2 *fakeSink) {
	must.Succeed(t, p.Decode(s))
	k1, k2 = &fakeSink{remainingCommits: unlimitedCommits}, &fakeSink{remainingCommits: unlimitedCommits}
	return s.New([]Member{{"k1", k1}, {"k2", k2}}, slog.New(slog.DiscardHandler)), k1, k2
}

func runTransaction(t *testing.T, g *Group, first, end int) error {
	err := g.Write(t.Context(), contracttest.NewTextBatch(first, end))
	if err == nil {
		err = g.Commit(t.Context())
	}
	if err != nil {
		g.Abort()
	}
	return err
}

func TestGroupSatisfiesSinkContract(t *testing.T) {
	for _, s := range []Settings{new(Default), new(Failover), new(LoadBalance)} {
		contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
			g, k1, k2 := newTwoMemberGroup(t, s, nil)
			return contracttest.SinkFixture{Open: func() ingest.Sink { return g }, GetDeliveredBodies: func() []string { return slices.Concat(k1.committed, k2.committed) }}
		})
	}
}

func TestFailoverSwitchesToStandbyAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, standby, preferred := newTwoMemberGroup(t, new(Failover), ingest.Properties{"priority.k2": "-5", "maxpenalty": "8000"})
		preferred.remainingCommits = 3
		for n := range 40 {
			if n == 26 {
				preferred.remainingCommits = unlimitedCommits
			}
			must.Succeed(t, runTransaction(t, g, n, n+1))
			time.Sleep(time.Second)
		}
		// The preferred sink fails at 3 s, and again after penalties of 2, 4, 8 and 8 s. The next
		// attempt is at 33 s.
		if !slices.Equal(standby.committed, contracttest.MakeBodies(3, 33)) || preferred.commitAttempts != 3+5+7 {
			t.Fatalf("the standby has %d events, and the preferred sink was tried %d times", len(standby.committed), preferred.commitAttempts)
		}
		if got := g.MemberStatuses()[0]; got.Name != "k2" || got.Lines != 10 || got.Failures != 5 || got.ErrorMessage != "" {
			t.Fatalf("%+v", got)
		}
	})
}

func TestConstructorsRejectInvalidConfig(t *testing.T) {
	members, logger := []Member{{"k1", new(fakeSink)}}, slog.New(slog.DiscardHandler)
	_, err := NewFailover(FailoverConfig{}, nil, logger)
	must.FailWith(t, err, "at least one member")
	_, err = NewLoadBalancer(LoadBalanceConfig{MaxPenalty: -time.Second}, members, logger)
	must.FailWith(t, err, "negative")
	_, err = NewLoadBalancer(LoadBalanceConfig{Strategy: Random + 1}, members, logger)
	must.FailWith(t, err, "unknown load-balancing strategy")
}

func TestLoadBalancerDistributesOneBatch(t *testing.T) {
	g, k1, k2 := newTwoMemberGroup(t, new(LoadBalance), nil)
	err := runTransaction(t, g, 0, 1000)
	if err != nil || len(k1.committed) != 500 || len(k2.committed) != 500 {
		t.Fatalf("%d and %d events, %v", len(k1.committed), len(k2.committed), err)
	}
}

func TestLoadBalancerAvoidsDuplicatesAfterTotalOutage(t *testing.T) {
	for _, selector := range []string{"round_robin", "random"} {
		for _, backoff := range []bool{true, false} {
			g, k1, k2 := newTwoMemberGroup(t, new(LoadBalance), ingest.Properties{"selector": selector, "backoff": fmt.Sprint(backoff)})
			k1.remainingCommits, k2.remainingCommits = 1, 0
			err := runTransaction(t, g, 0, 1000)
			if err == nil || len(k1.committed) != 500 {
				t.Fatalf("%d events, %v", len(k1.committed), err)
			}
			k2.remainingCommits = unlimitedCommits
			must.Succeed(t, runTransaction(t, g, 0, 1000))
			if got := slices.Concat(k1.committed, k2.committed); !slices.Equal(got, contracttest.MakeBodies(0, 1000)) {
				t.Fatalf("%s: got %d events", selector, len(got))
			}
		}
	}
}

func TestFailoverClearsStandbyErrorAfterRecovery(t *testing.T) {
	g, preferred, standby := newTwoMemberGroup(t, new(Failover), nil)
	preferred.remainingCommits, standby.remainingCommits = 0, 0
	err := runTransaction(t, g, 0, 1)
	if err == nil || g.MemberStatuses()[1].ErrorMessage == "" {
		t.Fatalf("%+v", g.MemberStatuses())
	}
	preferred.remainingCommits = unlimitedCommits
	err = runTransaction(t, g, 0, 1)
	if err != nil || g.MemberStatuses()[1].ErrorMessage != "" {
		t.Fatalf("%+v, %v", g.MemberStatuses(), err)
	}
}
