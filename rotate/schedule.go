package rotate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule determines the rotation times.
type Schedule interface {
	// Next returns the first rotation after t.
	Next(t time.Time) time.Time
}

// ParseSchedule parses five cron fields, six with seconds first, a name such as
// @daily, or @every and a duration. Times are UTC, in which daylight saving
// never skips or repeats a time, unless spec starts with CRON_TZ=Zone.
func ParseSchedule(spec string) (Schedule, error) {
	schedule, err := parseSchedule(strings.Fields(spec))
	if err != nil {
		return nil, fmt.Errorf(`bad schedule %q: %w; use five or six cron fields such as "0 0 * * *", or @daily, or "@every 3m"`, spec, err)
	}
	return schedule, nil
}

func parseSchedule(fields []string) (Schedule, error) {
	zone := "CRON_TZ=UTC"
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "CRON_TZ=") || strings.HasPrefix(fields[0], "TZ=")) {
		zone, fields = fields[0], fields[1:]
	}
	if len(fields) == 0 { // the parser panics on a zone alone
		return nil, errors.New("it has no time fields")
	}
	if len(fields) == 2 && fields[0] == "@every" { // the parser would silently round
		if interval, err := time.ParseDuration(fields[1]); err == nil && (interval < time.Second || interval%time.Second != 0) {
			return nil, errors.New("the interval must be a whole number of seconds, at least one")
		}
	}
	parser := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	schedule, err := parser.Parse(zone + " " + strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	// A field such as "," is empty, and Next would step through five years.
	if s, ok := schedule.(*cron.SpecSchedule); ok && slices.Contains([]uint64{s.Second, s.Minute, s.Hour}, 0) ||
		schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("it matches no future time")
	}
	return schedule, nil
}
