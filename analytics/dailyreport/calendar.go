// Package dailyreport writes a report for each site and day into a directory, and keeps
// those files up to date.
package dailyreport

import (
	"fmt"
	"time"

	"weir/etl/warehouse"
)

const (
	// quietPeriod is the time without late lines after which the backlog counts as loaded.
	quietPeriod = 15 * time.Second
	// maxQuietPeriodWait keeps a server with a wrong clock from delaying reports indefinitely.
	maxQuietPeriodWait = time.Hour
)

// Day is a day that has hits.
type Day struct {
	Date warehouse.Day
	// Hits are only appended, or rebuilt in a new generation, so Hits and Generation
	// together identify the day's content.
	Hits       int64
	Generation int
}

func (d Day) formatFingerprint() string { return fmt.Sprint(d.Generation, "-", d.Hits) }

// ListStoredDays returns the days that have hits and satisfy include, in ascending order.
// It omits days past retention, whose existing reports cover hits that have been deleted.
func ListStoredDays(s *warehouse.Snapshot, include func(warehouse.Day) bool) (days []Day) {
	for _, f := range s.Files {
		if f.Table != warehouse.Hits || !include(f.Day) || f.Day.String() < s.Metadata[warehouse.RetentionStartKey] {
			continue
		}
		if len(days) == 0 || days[len(days)-1].Date != f.Day {
			days = append(days, Day{Date: f.Day, Generation: s.Generation})
		}
		days[len(days)-1].Hits += f.Rows
	}
	return days
}

// Schedule gives the times at which days are reported. Its times are the warehouse's
// wall-clock times represented as UTC, so daylight saving neither skips nor repeats one.
type Schedule interface {
	Next(after time.Time) time.Time
}

// Calendar determines which days are due. It needs no record of past runs, so none
// can be missed: a day is due from the first scheduled time after its end.
type Calendar struct {
	Schedule Schedule

	pastHitCount            int64     // the hits of all days before today
	changedAt, waitingSince time.Time // waitingSince is zero once pastHitCount is stable
}

// ListDueDays returns the days that are due at now, a wall-clock time of the warehouse.
// ready is false while lines of past days are still arriving. Callers poll it.
func (c *Calendar) ListDueDays(s *warehouse.Snapshot, now time.Time) (days []Day, ready bool) {
	today := warehouse.TruncateToDay(now)
	days = ListStoredDays(s, func(day warehouse.Day) bool { return day < today })
	if !c.updateReadiness(days, now) {
		return nil, false
	}
	for len(days) > 0 && c.Schedule.Next((days[len(days)-1].Date + 1).Time().Add(-time.Second)).After(now) {
		days = days[:len(days)-1]
	}
	return days, true
}

// updateReadiness records the hit count of days, and reports whether it has been
// constant for quietPeriod or the wait has reached maxQuietPeriodWait.
func (c *Calendar) updateReadiness(days []Day, now time.Time) bool {
	var hitCount int64
	for _, day := range days {
		hitCount += day.Hits
	}
	if hitCount != c.pastHitCount || c.changedAt.IsZero() {
		c.pastHitCount, c.changedAt = hitCount, now
		if c.waitingSince.IsZero() {
			c.waitingSince = now
		}
	}
	if now.Sub(c.changedAt) >= quietPeriod || now.Sub(c.waitingSince) >= maxQuietPeriodWait {
		c.waitingSince = time.Time{}
	}
	return c.waitingSince.IsZero()
}
