package health

import (
	"context"
	"log/slog"
	"time"

	"weir/internal/timing"
)

const pollInterval = 15 * time.Second

// LogTransitions polls getStatus until ctx ends, and logs each component that becomes
// unhealthy or recovers.
func LogTransitions(ctx context.Context, getStatus func() Status, logger *slog.Logger) {
	type componentID struct{ kind, name string }
	var previouslyUnhealthy map[componentID]bool
	for range timing.IterateTicks(ctx, 0, pollInterval) {
		unhealthy := map[componentID]bool{}
		for _, component := range getStatus().ListUnhealthyComponents() {
			id := componentID{component.Kind, component.Name}
			unhealthy[id] = true
			if !previouslyUnhealthy[id] {
				logger.Warn("component is unhealthy", id.kind, id.name, "error", component.ErrorMessage)
			}
			delete(previouslyUnhealthy, id)
		}
		for id := range previouslyUnhealthy {
			logger.Info("component recovered", id.kind, id.name)
		}
		previouslyUnhealthy = unhealthy
	}
}
