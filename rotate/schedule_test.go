package rotate

import (
	"strings"
	"testing"
	"time"
)

func TestParseScheduleAcceptsOnlyValidSpecs(t *testing.T) {
	from := time.Date(2025, 3, 10, 10, 1, 30, 0, time.UTC).In(time.FixedZone("", -5*3600))
	for spec, expected := range map[string]string{
		"0 0 * * *":                    "03-11 00:00:00",
		" 0 0/3 * * * ? ":              "03-10 10:03:00",
		"0 0/3 * * *":                  "03-10 12:00:00",
		"* * * * * *":                  "03-10 10:01:31",
		"@daily":                       "03-11 00:00:00",
		"@every 3m":                    "03-10 10:04:30",
		"@every  1s":                   "03-10 10:01:31",
		"0 0 29 2 *":                   "02-29 00:00:00",
		"CRON_TZ=Asia/Shanghai @daily": "03-10 16:00:00",
	} {
		s, err := ParseSchedule(spec)
		if err != nil {
			t.Errorf("%q: %v", spec, err)
		} else if got := s.Next(from).UTC().Format("01-02 15:04:05"); got != expected {
			t.Errorf("%q: got next time %s, expected %s", spec, got, expected)
		}
	}
	for _, spec := range []string{
		"", "daily", "CRON_TZ=UTC", "TZ=UTC\t", "TZ=UTC TZ=UTC", "CRON_TZ=Mars/Base @daily", "0 0 30 2 *", ", * * * * *",
		"0 0 * , *", "@every 0s", "@every -1m", "@every 1500ms", "@every 1d", "@every", "* * * *", "0 0 0 * * * 2030", "60 * * * *",
	} {
		if _, err := ParseSchedule(spec); err == nil || !strings.Contains(err.Error(), "@daily") {
			t.Errorf("%q: got %v, expected an error with an example", spec, err)
		}
	}
}
