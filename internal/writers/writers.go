// Package writers detects whether any process still has a file open for writing.
// nginx never acknowledges a reopen, so nothing else proves a rotated log
// complete.
package writers

// State is the result of a probe.
type State int

const (
	// Unknown means that a writer may remain. The file must not be treated as sealed.
	Unknown State = iota
	// Present means that a process has the file open for writing.
	Present
	// None means that no process had the file open for writing.
	None
)

func (s State) String() string {
	switch s {
	case Present:
		return "present"
	case None:
		return "none"
	default:
		return "unknown"
	}
}
