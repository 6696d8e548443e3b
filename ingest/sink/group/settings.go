package group

import (
	"cmp"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"time"

	"weir/ingest"
)

// Settings is implemented by the settings of each Flume sink processor.
type Settings interface {
	// New returns the group of members, which must not be empty.
	New(members []Member, logger *slog.Logger) *Group
}

// Failover holds the settings of Flume's failover processor.
type Failover struct {
	Priority ingest.Properties `key:"priority." help:"an integer for each sink; the healthy sink with the highest is used, and sinks without one come last"`
	FailoverConfig
}

// Check implements ingest.Checker.
func (f *Failover) Check() error {
	for name, priority := range f.Priority {
		if _, err := strconv.Atoi(priority); err != nil {
			return ingest.NewSettingError("priority."+name, "%q is not an integer", priority)
		}
	}
	return nil
}

// New implements Settings.
func (f *Failover) New(members []Member, logger *slog.Logger) *Group {
	getPriority := func(m Member) int {
		if priority, err := strconv.Atoi(f.Priority[m.Name]); err == nil {
			return priority
		}
		return math.MinInt
	}
	comparePriorities := func(a, b Member) int { return cmp.Compare(getPriority(b), getPriority(a)) }
	return newFailover(f.FailoverConfig, slices.SortedStableFunc(slices.Values(members), comparePriorities), logger)
}

// LoadBalance holds the settings of Flume's load_balance processor.
type LoadBalance struct {
	Selector   string        `key:"selector" default:"round_robin" oneof:"round_robin random" help:"how the next sink is selected"`
	Backoff    bool          `key:"backoff" default:"true" help:"skip a failed sink for a backoff period, instead of retrying it in every rotation"`
	MaxBackoff time.Duration `key:"selector.maxTimeOut" default:"30000" help:"the maximum backoff period"`
}

// New implements Settings.
func (b *LoadBalance) New(members []Member, logger *slog.Logger) *Group {
	var config LoadBalanceConfig
	if b.Selector == "random" {
		config.Strategy = Random
	}
	if b.Backoff {
		config.MaxPenalty = b.MaxBackoff
	}
	return newLoadBalancer(config, members, logger)
}

// Default is Flume's default processor, which uses the sinks in round-robin order.
type Default struct{}

// New implements Settings.
func (Default) New(members []Member, logger *slog.Logger) *Group {
	return newLoadBalancer(LoadBalanceConfig{MaxPenalty: 4 * initialPenalty}, members, logger)
}
