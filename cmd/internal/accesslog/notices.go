package accesslog

import (
	"cmp"
	"maps"
	"slices"

	"weir/etl/logformat"
)

// A FormatNotice describes a format that was inferred for a log.
type FormatNotice struct {
	Path string // of the first log in that format
	logformat.FormatDescription
}

// TakeFormatNotices returns a notice for each inferred format that no earlier call returned. It omits
// a format that equals a preset and has no ambiguity.
func (c *Catalog) TakeFormatNotices() (notices []FormatNotice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.notified == nil || len(c.notified) >= maxCachedLogs {
		c.notified = map[string]bool{}
	}
	for _, log := range slices.SortedFunc(maps.Values(c.cache), func(x, y *Log) int { return cmp.Compare(x.path, y.path) }) {
		for _, format := range log.DescribeFormats() {
			key := format.Template + format.Summarize()
			if (format.Preset == "" || len(format.Ambiguities) > 0) && !c.notified[key] {
				c.notified[key] = true
				notices = append(notices, FormatNotice{cmp.Or(log.path, "standard input"), format})
			}
		}
	}
	return notices
}
