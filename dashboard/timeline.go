package dashboard

import (
	"slices"
	"strings"
	"time"

	"weir/analytics"
)

const (
	minuteLayout = "2006-01-02T15:04"
	// breakLabel is the label of an axis break, which replaces a collapsed gap of empty buckets.
	breakLabel = ""
	// maxUncollapsedGapDays is the length of the longest gap that is never collapsed.
	maxUncollapsedGapDays = 7
	// maxUncollapsedRangeDays is the length of the longest range in which no gap is collapsed. Without
	// collapsing, one outlier dated 1970 would compress the real traffic into one pixel.
	maxUncollapsedRangeDays = 400
)

// bucketScale converts between timestamps and the indexes of fixed-width buckets. Timestamps are local
// times in the warehouse's zone, and are treated as UTC so that no offset is applied.
type bucketScale struct {
	widthSeconds int64
	layout       string
}

func newBucketScale(grain analytics.Grain) bucketScale {
	switch grain {
	case analytics.Minute:
		return bucketScale{60, minuteLayout}
	case analytics.Hour:
		return bucketScale{3600, minuteLayout}
	}
	return bucketScale{86400, time.DateOnly}
}

// parseBucket returns the index of the bucket that contains timestamp, which is a minute or a date
// (meaning 00:00). ok is false if timestamp is invalid.
func (s bucketScale) parseBucket(timestamp string) (bucket int64, ok bool) {
	t, err := time.Parse(minuteLayout, addDefaultTime(timestamp, "00:00"))
	return t.Truncate(time.Duration(s.widthSeconds)*time.Second).Unix() / s.widthSeconds, err == nil
}

func (s bucketScale) formatBucket(bucket int64) string {
	return time.Unix(bucket*s.widthSeconds, 0).UTC().Format(s.layout)
}

// addDefaultTime appends timeOfDay to timestamp if it is a date without a time.
func addDefaultTime(timestamp, timeOfDay string) string {
	if len(timestamp) == len(time.DateOnly) {
		return timestamp + "T" + timeOfDay
	}
	return timestamp
}

// timeline maps a sparse table, which has rows only for buckets with hits, to an x-axis with a label
// for every bucket.
type timeline struct {
	scale      bucketScale
	table      *analytics.Table
	rowIndexes map[string]int // by label
	labels     []string
	// lastStartedLabel is the label of the latest bucket that is known not to be in the future.
	lastStartedLabel string
}

// newTimeline returns the timeline of table over report.Range. The first column of table must contain
// the bucket times in ascending order.
func newTimeline(report *analytics.Report, table *analytics.Table, grain analytics.Grain) timeline {
	result := timeline{scale: newBucketScale(grain), table: table, rowIndexes: indexRowsByTime(table)}
	firstBucket, _ := result.scale.parseBucket(report.Range.From)
	lastBucket, _ := result.scale.parseBucket(addDefaultTime(report.Range.To, "23:59"))
	currentBucket, _ := result.scale.parseBucket(report.Today)
	if strings.HasPrefix(report.Range.To, report.Today) {
		// For a range that ends today, the previous period has the length of the elapsed part of the range.
		previousFirstBucket, _ := result.scale.parseBucket(report.PreviousRange.From)
		previousLastBucket, _ := result.scale.parseBucket(addDefaultTime(report.PreviousRange.To, "23:59"))
		currentBucket = max(currentBucket, firstBucket+previousLastBucket-previousFirstBucket)
	}
	result.lastStartedLabel = result.scale.formatBucket(currentBucket)

	var nonemptyBuckets []int64
	for label := range result.rowIndexes {
		if bucket, ok := result.scale.parseBucket(label); ok {
			nonemptyBuckets = append(nonemptyBuckets, bucket)
			result.lastStartedLabel = max(result.lastStartedLabel, label)
		}
	}
	slices.Sort(nonemptyBuckets)

	shouldCollapseGaps := grain == analytics.Day && lastBucket-firstBucket >= maxUncollapsedRangeDays
	nextBucket := firstBucket
	for _, bucket := range append(nonemptyBuckets, lastBucket+1) {
		if shouldCollapseGaps && bucket-nextBucket > maxUncollapsedGapDays {
			result.labels = append(result.labels, breakLabel)
			nextBucket = bucket
		}
		for ; nextBucket <= min(bucket, lastBucket); nextBucket++ {
			result.labels = append(result.labels, result.scale.formatBucket(nextBucket))
		}
	}
	return result
}

func indexRowsByTime(table *analytics.Table) map[string]int {
	rowIndexes := make(map[string]int, len(table.Rows))
	for i := range table.Rows {
		rowIndexes[table.GetText(i, table.Columns[0])] = i
	}
	return rowIndexes
}

// alignPreviousPeriod returns the timeline of table, the previous period's series, with one label for
// each label of l.
func (l timeline) alignPreviousPeriod(report *analytics.Report, table *analytics.Table) timeline {
	start, _ := l.scale.parseBucket(report.Range.From)
	previousStart, _ := l.scale.parseBucket(report.PreviousRange.From)
	labels := make([]string, len(l.labels))
	for i, label := range l.labels {
		if bucket, ok := l.scale.parseBucket(label); ok {
			labels[i] = l.scale.formatBucket(bucket - start + previousStart)
		}
	}
	// The previous period may be shorter than the current one, and future buckets have no values.
	lastStartedLabel := min(addDefaultTime(report.PreviousRange.To, "23:59"), addDefaultTime(report.Today, "23:59"))
	return timeline{scale: l.scale, table: table, rowIndexes: indexRowsByTime(table), labels: labels, lastStartedLabel: lastStartedLabel}
}

// computeValues returns one value per label: getRowValue(row) if the bucket has a row, nil for an axis
// break or a future bucket, and otherwise emptyValue.
func (l timeline) computeValues(emptyValue any, getRowValue func(row int) any) []any {
	values := make([]any, len(l.labels))
	for i, label := range l.labels {
		if row, ok := l.rowIndexes[label]; ok {
			values[i] = getRowValue(row)
		} else if label != breakLabel && label <= l.lastStartedLabel {
			values[i] = emptyValue
		}
	}
	return values
}

// getCounts returns the values of column, with zero for buckets without hits.
func (l timeline) getCounts(column string) []any {
	return l.computeValues(int64(0), func(row int) any { return l.table.GetInt(row, column) })
}

// getNullableValues returns the values of column, with nil for buckets without hits.
func (l timeline) getNullableValues(column string) []any {
	columnIndex := slices.Index(l.table.Columns, column)
	return l.computeValues(nil, func(row int) any { return l.table.Rows[row][columnIndex] })
}
