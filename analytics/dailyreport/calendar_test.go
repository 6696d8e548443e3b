package dailyreport

import (
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"weir/etl/warehouse"
	"weir/internal/testutil/must"
)

func newSnapshot(days ...int) *warehouse.Snapshot {
	s := new(warehouse.Snapshot)
	for _, day := range days {
		s.Files = append(s.Files, warehouse.File{Table: warehouse.Hits, Day: getMarchDay(day), Rows: 1})
	}
	return s
}

func newCalendar(spec string) *Calendar {
	return &Calendar{Schedule: must.Get(cron.ParseStandard("CRON_TZ=UTC " + spec))}
}

func TestCalendarFollowsSchedule(t *testing.T) {
	for _, c := range []struct {
		spec, now string
		newest    int
	}{
		{"10 0 * * *", "2025-03-12 00:09:59", 10},
		{"10 0 * * *", "2025-03-12 00:10:00", 11},
		{"10 0 * * *", "2025-03-12 23:59:59", 11},
		{"10 0 * * *", "2026-01-01 00:01:00", 13},
		{"@daily", "2025-03-12 00:01:00", 11},
		{"@every 1h", "2025-03-12 00:30:00", 10},
		{"@every 1h", "2025-03-12 01:00:00", 11},
		{"0 6 * * mon", "2025-03-16 12:00:00", 9},
		{"0 6 * * mon", "2025-03-17 06:00:00", 13},
	} {
		calendar, now, s := newCalendar(c.spec), must.Get(time.Parse(time.DateTime, c.now)), newSnapshot(9, 10, 11, 12, 13)
		calendar.ListDueDays(s, now.Add(-quietPeriod))
		if days, ready := calendar.ListDueDays(s, now); !ready || days[len(days)-1].Date != getMarchDay(c.newest) {
			t.Errorf("%q at %s: got %v, expected up to %s", c.spec, c.now, days, getMarchDay(c.newest))
		}
	}
}

func TestCalendarWaitsForLateLines(t *testing.T) {
	calendar, now, s := newCalendar("@daily"), getMarchDay(12).Time().Add(time.Hour), newSnapshot(11, 12)
	const pastFile, todayFile = 0, 1
	isReadyAfterLine := func(fileIndex int) bool {
		s.Files[fileIndex].Rows++
		now = now.Add(quietPeriod)
		_, ready := calendar.ListDueDays(s, now)
		return ready
	}
	if isReadyAfterLine(todayFile) || isReadyAfterLine(pastFile) {
		t.Error("got ready before the quiet period elapsed")
	}
	if !isReadyAfterLine(todayFile) {
		t.Error("today's lines delay the reports of past days")
	}
	start := now
	for !isReadyAfterLine(pastFile) && now.Sub(start) < 2*maxQuietPeriodWait {
		continue
	}
	if waited := now.Sub(start); waited != maxQuietPeriodWait+quietPeriod {
		t.Errorf("continuous late lines delayed the reports by %v, expected %v", waited, maxQuietPeriodWait+quietPeriod)
	}
}
