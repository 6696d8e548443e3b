package group

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"
)

// The minimum number of events in one member transaction, unless the group commits with
// fewer. Each transaction costs a commit. Load balancing uses Flume's default batch size,
// so that a burst is also distributed over the members.
const (
	minFailoverEvents    = 10_000
	minLoadBalanceEvents = 100
)

// FailoverConfig configures a group that sends all events to the first healthy member.
type FailoverConfig struct {
	MaxPenalty time.Duration `key:"maxpenalty" default:"30000" help:"the maximum time for which a failed sink is skipped"`
}

// NewFailover returns a failover group. members are in descending order of priority.
func NewFailover(config FailoverConfig, members []Member, logger *slog.Logger) (*Group, error) {
	if err := validateGroup(members, config.MaxPenalty); err != nil {
		return nil, err
	}
	return newFailover(config, members, logger), nil
}

func newFailover(config FailoverConfig, members []Member, logger *slog.Logger) *Group {
	g := newGroup(members, config.MaxPenalty, logger)
	g.hasStandbys = true
	g.orderMembers = func(members []*member) []*member { return members }
	g.getTransactionSize = func(eventCount int) int { return max(eventCount, minFailoverEvents) }
	return g
}

// Strategy selects the member that receives the next transaction of a load-balancing group.
type Strategy int

// The load-balancing strategies.
const (
	RoundRobin Strategy = iota
	Random
)

// LoadBalanceConfig configures a group that distributes events over its healthy members.
type LoadBalanceConfig struct {
	Strategy Strategy
	// MaxPenalty is the maximum time for which a failed member is skipped. 0 disables skipping.
	MaxPenalty time.Duration
}

// NewLoadBalancer returns a load-balancing group.
func NewLoadBalancer(config LoadBalanceConfig, members []Member, logger *slog.Logger) (*Group, error) {
	if err := validateGroup(members, config.MaxPenalty); err != nil {
		return nil, err
	}
	if config.Strategy != RoundRobin && config.Strategy != Random {
		return nil, fmt.Errorf("unknown load-balancing strategy %d", config.Strategy)
	}
	return newLoadBalancer(config, members, logger), nil
}

func newLoadBalancer(config LoadBalanceConfig, members []Member, logger *slog.Logger) *Group {
	g := newGroup(members, config.MaxPenalty, logger)
	firstIndex := -1
	g.orderMembers = func(members []*member) []*member {
		if config.Strategy == Random {
			firstIndex = rand.IntN(len(members))
		} else {
			firstIndex = (firstIndex + 1) % len(members)
		}
		return slices.Concat(members[firstIndex:], members[:firstIndex])
	}
	g.getTransactionSize = func(eventCount int) int {
		return max((eventCount+len(members)-1)/len(members), minLoadBalanceEvents)
	}
	return g
}

func validateGroup(members []Member, maxPenalty time.Duration) error {
	if len(members) == 0 {
		return errors.New("a sink group needs at least one member")
	}
	if maxPenalty < 0 {
		return fmt.Errorf("the maximum penalty %s is negative", maxPenalty)
	}
	return nil
}
