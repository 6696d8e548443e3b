package etl

import (
	"slices"

	"weir/etl/warehouse"
)

const maxSampleBytes = 300

// Sample shows a rejected line to the operator. It is never stored or shared.
type Sample struct {
	warehouse.SourceLocation
	Reason string
	Text   string // escaped, and truncated to maxSampleBytes
}

func newSample(file string, number int64, line []byte, reason error) *Sample {
	text := escapeUnprintable(string(line[:min(len(line), maxSampleBytes)]), `\x`)
	if len(line) > maxSampleBytes {
		text += "..."
	}
	return &Sample{warehouse.SourceLocation{File: file, Line: number}, reason.Error(), text}
}

// selectFirstSamples returns the first sample of each reason, in order of location.
func selectFirstSamples(samples []Sample) []Sample {
	slices.SortFunc(samples, func(a, b Sample) int { return a.Compare(b.SourceLocation) })
	seen := map[string]bool{}
	return slices.DeleteFunc(samples, func(s Sample) bool {
		repeated := seen[s.Reason]
		seen[s.Reason] = true
		return repeated
	})
}

// Result counts the lines that were new to the warehouse.
type Result struct {
	warehouse.LineCounts
	Samples []Sample
}

// Add adds other to r.
func (r *Result) Add(other Result) {
	r.LineCounts.Add(other.LineCounts)
	r.Samples = selectFirstSamples(append(r.Samples, other.Samples...))
}
