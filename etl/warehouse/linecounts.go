package warehouse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MaxLocationsPerReason is the number of lines per reason whose location is recorded.
const MaxLocationsPerReason = 3

// LineCounts counts lines by outcome. It contains none of their text.
type LineCounts struct {
	Counted  int64        `json:"counted,omitempty"`
	Excluded ReasonCounts `json:"excluded,omitempty"`
	Rejected ReasonCounts `json:"rejected,omitempty"`
	// NewestMillis is the Unix time of the latest hit that is not dated in the future.
	// NewestOffset is that hit's UTC offset in seconds.
	NewestMillis int64 `json:"newest,omitempty"`
	NewestOffset int32 `json:"newest_offset,omitempty"`
}

// ReasonCounts counts lines by the reason why they are not hits.
type ReasonCounts map[string]ReasonCount

// ReasonCount is a number of lines, and the locations of the first of them.
type ReasonCount struct {
	Lines          int64            `json:"lines"`
	FirstLocations []SourceLocation `json:"first"`
}

// SourceLocation is the file and line number of a log line.
type SourceLocation struct {
	File string `json:"file"`
	Line int64  `json:"line"`
}

func (l SourceLocation) String() string {
	if l.Line == 0 { // Syslog messages and other producers' records have no line number.
		return cmp.Or(l.File, "(no file)")
	}
	return fmt.Sprint(l.File, ":", l.Line)
}

// Compare orders locations by file, and then by line.
func (l SourceLocation) Compare(other SourceLocation) int {
	return cmp.Or(strings.Compare(l.File, other.File), cmp.Compare(l.Line, other.Line))
}

// Total returns the number of lines that were read.
func (c *LineCounts) Total() int64 { return c.Counted + c.Excluded.Total() + c.Rejected.Total() }

// Add adds other to c. The two share no memory afterwards.
func (c *LineCounts) Add(other LineCounts) {
	c.Counted += other.Counted
	for reason, count := range other.Excluded {
		c.Excluded.add(reason, count)
	}
	for reason, count := range other.Rejected {
		c.Rejected.add(reason, count)
	}
	if other.NewestMillis > c.NewestMillis {
		c.NewestMillis, c.NewestOffset = other.NewestMillis, other.NewestOffset
	}
}

// Total returns the number of lines over all reasons.
func (r ReasonCounts) Total() (lineCount int64) {
	for _, count := range r {
		lineCount += count.Lines
	}
	return lineCount
}

// AddLine counts the line at location, and reports whether that location was recorded.
func (r *ReasonCounts) AddLine(reason string, location SourceLocation) (isRecorded bool) {
	count := (*r)[reason]
	if len(count.FirstLocations) == MaxLocationsPerReason && location.Compare(count.FirstLocations[MaxLocationsPerReason-1]) >= 0 {
		count.Lines++
		(*r)[reason] = count
		return false
	}
	r.add(reason, ReasonCount{1, []SourceLocation{location}})
	return true
}

// AddUnlocatedLine counts one line whose location is unknown.
func (r *ReasonCounts) AddUnlocatedLine(reason string) { r.add(reason, ReasonCount{Lines: 1}) }

// subtractLines decrements each reason by its entry in lineCounts, and drops its locations.
func (r ReasonCounts) subtractLines(lineCounts map[string]int64) {
	for reason, lineCount := range lineCounts {
		if remaining := r[reason].Lines - lineCount; remaining > 0 {
			r[reason] = ReasonCount{Lines: remaining}
		} else {
			delete(r, reason)
		}
	}
}

func (r *ReasonCounts) add(reason string, addition ReasonCount) {
	if *r == nil {
		*r = ReasonCounts{}
	}
	count := (*r)[reason]
	locations := slices.Concat(count.FirstLocations, addition.FirstLocations)
	slices.SortFunc(locations, SourceLocation.Compare)
	(*r)[reason] = ReasonCount{count.Lines + addition.Lines, locations[:min(len(locations), MaxLocationsPerReason)]}
}
