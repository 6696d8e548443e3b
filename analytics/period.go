package analytics

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"weir/etl/warehouse"
)

const (
	oneDay       = 24 * time.Hour
	minuteLayout = "2006-01-02T15:04"
)

// period is the half-open interval [start, end) of wall-clock minutes in the warehouse's zone.
// Both bounds are represented in UTC, so every day has 24 hours and queries involve no time
// zone.
type period struct{ start, end time.Time }

// parseBound returns the start and the duration of the day or minute that text names.
func parseBound(text string, today time.Time) (time.Time, time.Duration, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "today":
		return today, oneDay, nil
	case "yesterday":
		return today.Add(-oneDay), oneDay, nil
	}
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(digits, 10, 15); err == nil {
			return today.AddDate(0, 0, -int(n)), oneDay, nil
		}
	}
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return t, oneDay, nil
	}
	if t, err := time.Parse(minuteLayout, strings.Replace(text, " ", "T", 1)); err == nil {
		return t, time.Minute, nil
	}
	return time.Time{}, 0, newQueryError("%q is not a date: write 2025-03-10, 2025-03-10T14:05, today, yesterday, or 7d for a week ago", text)
}

// ParseDay parses a date in the syntax of Query.From.
func ParseDay(text string, today warehouse.Day) (warehouse.Day, error) {
	start, _, err := parseBound(text, today.Time())
	return warehouse.TruncateToDay(start), err
}

func newDayPeriod(first, last warehouse.Day) period { return period{first.Time(), (last + 1).Time()} }

func (p period) firstDay() warehouse.Day { return warehouse.TruncateToDay(p.start) }
func (p period) lastDay() warehouse.Day  { return warehouse.TruncateToDay(p.end.Add(-time.Minute)) }

// minuteCount avoids time.Duration, which overflows when a misdated line makes the period
// centuries long.
func (p period) minuteCount() int64 { return (p.end.Unix() - p.start.Unix()) / 60 }

func (p period) isWholeDays() bool { return p == newDayPeriod(p.firstDay(), p.lastDay()) }

// intersect returns the overlap of p and q.
func (p period) intersect(q period) period {
	if q.start.After(p.start) {
		p.start = q.start
	}
	if q.end.Before(p.end) {
		p.end = q.end
	}
	return p
}

// shiftBack returns p moved earlier by minutes.
func (p period) shiftBack(minutes int64) period {
	return period{time.Unix(p.start.Unix()-60*minutes, 0).UTC(), time.Unix(p.end.Unix()-60*minutes, 0).UTC()}
}

func (p period) toSpan() Span {
	if p.isWholeDays() {
		return Span{p.firstDay().String(), p.lastDay().String()}
	}
	return Span{p.start.Format(minuteLayout), p.end.Add(-time.Minute).Format(minuteLayout)}
}

// renderCondition returns the SQL condition for a row in p. It tests the hour and minute only
// if p needs them.
func (p period) renderCondition() string {
	first, last := renderDate(p.firstDay()), renderDate(p.lastDay())
	condition := "day BETWEEN " + first + " AND " + last
	if minute := p.start.Hour()*60 + p.start.Minute(); minute > 0 {
		condition += fmt.Sprintf(" AND (day > %s OR hour * 60 + minute >= %d)", first, minute)
	}
	if minute := p.end.Hour()*60 + p.end.Minute(); minute > 0 {
		condition += fmt.Sprintf(" AND (day < %s OR hour * 60 + minute < %d)", last, minute)
	}
	return condition
}

// renderFirstInRange returns the SQL condition for a subject's first day in p, in a returns summary.
func (p period) renderFirstInRange() string {
	return "(previous IS NULL OR previous < " + renderDate(p.firstDay()) + ")"
}

// extendByMAUWindow returns the whole days that the MAU of the days of p covers.
func (p period) extendByMAUWindow() period { return newDayPeriod(p.firstDay()-29, p.lastDay()) }

func renderDate(day warehouse.Day) string { return "DATE '" + day.String() + "'" }

// resolvePeriods returns the range of q, and the range that it is compared with.
func (q Query) resolvePeriods(stored period, now time.Time) (current, previous period, err error) {
	current = stored
	today := now.Truncate(oneDay)
	if q.From != "" {
		current.start, _, _ = parseBound(q.From, today)
	}
	if q.To != "" {
		start, width, _ := parseBound(q.To, today)
		current.end = start.Add(width)
	}
	switch {
	case current.minuteCount() > 0:
	case q.To == "":
		current.end = current.start.Truncate(oneDay).Add(oneDay)
	case q.From == "":
		current.start = current.lastDay().Time()
	default:
		return current, previous, newQueryError("the range starts at %s, after it ends at %s", q.From, q.To)
	}

	shiftMinutes := current.minuteCount()
	if q.Compare == CompareWeek {
		shiftMinutes = 7 * 24 * 60
	}
	previous = current
	// A range that is still in progress is compared with an equally long part of the earlier
	// one.
	if elapsed := now.Truncate(time.Minute).Add(time.Minute); elapsed.After(current.start) && current.lastDay() == warehouse.TruncateToDay(now) {
		previous = current.intersect(period{current.start, elapsed})
	}
	return current, previous.shiftBack(shiftMinutes), nil
}

// resolveGrain returns the grain of q's series over p.
func (q Query) resolveGrain(p period) (Grain, error) {
	switch minutes := p.minuteCount(); {
	case q.Grain == Minute && minutes > maxBuckets, q.Grain == Hour && minutes > 60*maxBuckets:
		return "", newQueryError("the range has more than %d %ss: shorten it, or use a coarser grain", maxBuckets, q.Grain)
	case q.Grain != "":
		return q.Grain, nil
	case minutes <= 6*60:
		return Minute, nil
	case minutes <= 3*24*60:
		return Hour, nil
	}
	return Day, nil
}

// renderBucketKeys returns the columns that identify a bucket of the grain.
func (g Grain) renderBucketKeys() string {
	switch g {
	case Minute:
		return "day, hour, minute"
	case Hour:
		return "day, hour"
	}
	return "day"
}

// renderBucketStart returns the SQL expression, over renderBucketKeys, for the start of a bucket as text.
func (g Grain) renderBucketStart() string {
	const date, hour, minute = `CAST(day AS STRING)`, `lpad(CAST(hour AS STRING), 2, '0')`, `lpad(CAST(minute AS STRING), 2, '0')`
	switch g {
	case Minute:
		return "concat(" + date + ", 'T', " + hour + ", ':', " + minute + ")"
	case Hour:
		return "concat(" + date + ", 'T', " + hour + ", ':00')"
	}
	return date
}
