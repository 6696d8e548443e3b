// Package health reports the status of the collection components, to users and to monitoring systems.
package health

import "time"

// The values of ComponentStatus.Kind.
const (
	Source   = "source"
	Channel  = "channel"
	Sink     = "sink"
	Rotation = "rotation"
	Disk     = "disk"
	Jobs     = "jobs"
)

// Status is the state of a running weir.
type Status struct {
	Components []ComponentStatus `json:"parts"`
	// Counted, Excluded and Rejected are line counts since the warehouse was created.
	Counted  int64 `json:"counted"`
	Excluded int64 `json:"excluded"`
	Rejected int64 `json:"rejected"`
	// NewestHit is the time of the latest stored request.
	NewestHit time.Time `json:"newest_hit,omitzero"`
}

// ComponentStatus is the state of one component of collection.
type ComponentStatus struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Lines is the number of lines processed since weir started, and LastActivity the
	// time of the latest one. For a rotation, LastActivity is the time of the rotation.
	Lines        int64     `json:"lines"`
	LastActivity time.Time `json:"last,omitzero"`
	// Batches counts the batches that contained those lines, and Failures the failed batches.
	Batches  int64 `json:"batches,omitempty"`
	Failures int64 `json:"failures,omitempty"`
	// InFlight is the number of lines in a channel, or that a source or a sink has not
	// delivered yet. LineCapacity is the limit of a channel that is bounded by line
	// count, and Taken the number of lines removed from a channel.
	InFlight     int64 `json:"in_hand,omitempty"`
	LineCapacity int64 `json:"room,omitempty"`
	Taken        int64 `json:"taken,omitempty"`
	// Dropped counts the events that a source's selector routed to no channel. Rejected counts
	// those that a sink's server rejected permanently, which are in the sink's reject file.
	Dropped  int64 `json:"dropped,omitempty"`
	Rejected int64 `json:"rejected,omitempty"`
	// Bytes is the unread size of a source's files, or the used size of a channel or a disk.
	Bytes    int64 `json:"bytes"`
	Capacity int64 `json:"capacity,omitempty"`
	// ErrorMessage describes why the component is unhealthy, and is empty if it is healthy.
	ErrorMessage string `json:"problem,omitempty"`
}

// ListUnhealthyComponents returns the components that have an ErrorMessage.
func (s Status) ListUnhealthyComponents() (components []ComponentStatus) {
	for _, component := range s.Components {
		if component.ErrorMessage != "" {
			components = append(components, component)
		}
	}
	return components
}
