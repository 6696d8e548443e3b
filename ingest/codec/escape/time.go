package escape

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"weir/ingest"
)

const (
	secondMillis = 1000
	minuteMillis = 60 * secondMillis
	hourMillis   = 60 * minuteMillis
	dayMillis    = 24 * hourMillis

	// The years 1 to 9999.
	minMillis, maxMillis = -62135596800000, 253402300799999
)

// GetEventTime returns an event's timestamp header, or the current time if the header is
// absent or invalid.
func GetEventTime(b *ingest.Batch, e *ingest.Event) int64 {
	if millis, ok := ParseTimestampHeader(b, e); ok {
		return millis
	}
	return time.Now().UnixMilli()
}

// ParseTimestampHeader returns an event's timestamp header, and whether it is present and
// valid.
func ParseTimestampHeader(b *ingest.Batch, e *ingest.Event) (millis int64, ok bool) {
	if text, ok := b.GetHeader(e, "timestamp"); ok {
		millis, err := strconv.ParseInt(text, 10, 64)
		return millis, err == nil && minMillis <= millis && millis <= maxMillis
	}
	return 0, false
}

// timeRounder holds a template's time zone and rounding, in milliseconds.
type timeRounder struct {
	zone *time.Location
	// Time is rounded down to a multiple of step, counted from the start of each cycle.
	step, cycle int64
	// finestUnit is the smallest time unit in the template, or 0 if it has no time escape.
	finestUnit int64
}

func newTimeRounder(options Options) (timeRounder, error) {
	c := timeRounder{zone: cmp.Or(options.Zone, time.Local), step: 1, cycle: 1}
	if options.RoundUnit == 0 {
		return c, nil
	}
	unit := options.RoundUnit.Milliseconds()
	c.cycle = map[int64]int64{secondMillis: minuteMillis, minuteMillis: hourMillis, hourMillis: dayMillis}[unit]
	if c.cycle == 0 {
		return c, fmt.Errorf("time is rounded to seconds, minutes or hours, not to %v", options.RoundUnit)
	}
	if maxRoundValue := int(c.cycle / unit); options.RoundValue < 1 || options.RoundValue > maxRoundValue {
		return c, fmt.Errorf("the value to round to must be from 1 to %d, not %d", maxRoundValue, options.RoundValue)
	}
	c.step = unit * int64(options.RoundValue)
	return c, nil
}

func (r timeRounder) toLocalTime(millis int64) (t time.Time, offset int64) {
	t = time.UnixMilli(millis).In(r.zone)
	_, seconds := t.Zone()
	return t, int64(seconds) * secondMillis
}

// getCycleOffset returns wallMillis modulo cycle, which is never negative.
func getCycleOffset(wallMillis, cycle int64) int64 { return (wallMillis%cycle + cycle) % cycle }

func (r timeRounder) roundDown(millis int64) time.Time {
	t, offset := r.toLocalTime(millis)
	excess := getCycleOffset(millis+offset, r.cycle) % r.step
	if excess == 0 {
		return t
	}
	// Rounding applies to wall-clock time, and the zone offset may differ at the rounded time.
	_, roundedOffset := r.toLocalTime(millis - excess)
	t, _ = r.toLocalTime(millis - excess + offset - roundedOffset)
	return t
}

// GetStableInterval returns an interval, start <= millis < end, within which the expansion depends only on
// the headers.
func (t *Template) GetStableInterval(millis int64) (start, end int64) {
	step, cycle := t.step, t.cycle
	switch {
	case t.finestUnit == 0:
		return math.MinInt64, math.MaxInt64
	case t.finestUnit == 1 || t.finestUnit >= cycle:
		step, cycle = t.finestUnit, t.finestUnit
	}
	localTime, offset := t.toLocalTime(millis)
	cycleOffset := getCycleOffset(millis+offset, cycle)
	start = millis - cycleOffset%step
	end = min(start+step, millis-cycleOffset+cycle)
	zoneStart, zoneEnd := localTime.ZoneBounds()
	if !zoneStart.IsZero() {
		start = max(start, zoneStart.UnixMilli())
	}
	if zoneEnd.After(localTime) {
		end = min(end, zoneEnd.UnixMilli())
	}
	return start, end
}

// getEscapeUnit returns the resolution of a time escape in milliseconds, or 0 if letter is not
// a time escape.
func getEscapeUnit(letter byte) int64 {
	switch letter {
	case 't':
		return 1
	case 's', 'S', 'z':
		return secondMillis
	case 'M':
		return minuteMillis
	case 'H', 'k', 'I', 'l', 'p':
		return hourMillis
	case 'Y', 'y', 'm', 'n', 'b', 'B', 'd', 'e', 'j', 'a', 'A':
		return dayMillis
	}
	return 0
}

var layouts = [...]string{
	'Y': "2006", 'y': "06", 'm': "01", 'n': "1", 'b': "Jan", 'B': "January",
	'd': "02", 'e': "2", 'j': "002", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "03", 'l': "3", 'p': "PM", 'M': "04", 'S': "05", 'z': "-0700",
}

func appendTime(dst []byte, letter byte, rounded time.Time, exactMillis int64) []byte {
	switch letter {
	case 't':
		return strconv.AppendInt(dst, exactMillis, 10)
	case 's':
		return strconv.AppendInt(dst, rounded.Unix(), 10)
	case 'k':
		return strconv.AppendInt(dst, int64(rounded.Hour()), 10)
	}
	return rounded.AppendFormat(dst, layouts[letter])
}
