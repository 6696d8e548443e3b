package flume

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"weir/internal/health"
)

// alwaysZeroCounters are the counters, by component kind, that Flume always reports and weir
// does not track. They are reported as 0 because monitoring scripts may require them.
var alwaysZeroCounters = map[string]string{
	health.Source: "AppendReceivedCount AppendAcceptedCount OpenConnectionCount EventReadFail GenericProcessingFail",
	health.Sink:   "BatchEmptyCount BatchUnderflowCount ConnectionCreatedCount ConnectionClosedCount ChannelReadFail",
}

// ServeCounters responds in the format of Flume's JSON reporting, in which every value is a string.
func (r *Runner) ServeCounters(w http.ResponseWriter, _ *http.Request) {
	countersByComponent := map[string]map[string]string{}
	if a := r.running.Load(); a != nil {
		for _, status := range a.pipeline.Status() {
			isGroup := status.Kind == health.Sink && !slices.ContainsFunc(a.plan.sinks, func(s sinkPlan) bool { return s.name == status.Name })
			if isGroup {
				continue
			}
			kind := strings.ToUpper(status.Kind)
			values := map[string]string{"Type": kind, "StartTime": fmt.Sprint(a.started.UnixMilli()), "StopTime": "0"}
			for name := range strings.FieldsSeq(alwaysZeroCounters[status.Kind]) {
				values[name] = "0"
			}
			for name, value := range getCounters(status) {
				values[name] = fmt.Sprint(value)
			}
			countersByComponent[kind+"."+status.Name] = values
		}
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_ = json.NewEncoder(w).Encode(countersByComponent) // fails only if the client has disconnected
}

func getCounters(status health.ComponentStatus) map[string]any {
	switch status.Kind {
	case health.Source:
		return map[string]any{
			"EventReceivedCount": status.Lines + status.InFlight, "EventAcceptedCount": status.Lines,
			"AppendBatchReceivedCount": status.Batches + min(status.InFlight, 1), "AppendBatchAcceptedCount": status.Batches,
			"ChannelWriteFail": status.Failures, "EventDroppedCount": status.Dropped,
		}
	case health.Channel:
		var fillRatio float64
		if status.Capacity > 0 {
			fillRatio = float64(status.Bytes) / float64(status.Capacity)
		}
		if status.LineCapacity > 0 {
			fillRatio = max(fillRatio, float64(status.InFlight)/float64(status.LineCapacity))
		}
		return map[string]any{
			"ChannelSize": status.InFlight, "ChannelCapacity": status.LineCapacity, "ChannelFillPercentage": fmt.Sprintf("%.4f", 100*min(fillRatio, 1)),
			"EventPutAttemptCount": status.Lines, "EventPutSuccessCount": status.Lines,
			"EventTakeAttemptCount": status.Taken, "EventTakeSuccessCount": status.Taken,
		}
	default:
		return map[string]any{
			"EventDrainAttemptCount": status.Lines + status.InFlight, "EventDrainSuccessCount": status.Lines,
			"BatchCompleteCount": status.Batches, "EventWriteFail": status.Failures, "ConnectionFailedCount": status.Failures,
			"EventRejectedCount": status.Rejected,
		}
	}
}
