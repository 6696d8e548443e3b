package logformat

import (
	"math"
	"testing"
	"time"
)

func TestParseTimeRoundTripsEveryDate(t *testing.T) {
	zone := time.FixedZone("", -(9*3600 + 30*60))
	for date := time.Date(1970, 1, 1, 0, 0, 0, 0, zone); date.Year() < 2402; date = date.Add(24*time.Hour - 7*time.Second) {
		for _, layout := range []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339} {
			text := date.Format(layout)
			expected := timestamp{date.UnixMilli(), -(9*3600 + 30*60), offsetZone}
			if got, ok := parseTime([]byte(text)); !ok || got != expected {
				t.Fatalf("%s: got %v, %v, expected %v", text, got, ok, expected)
			}
		}
	}
}

func TestParseRejectsInvalidTimes(t *testing.T) {
	for _, text := range []string{
		"29/Feb/2025:12:00:00 +0000", "29/Feb/2100:12:00:00 +0000", "31/Apr/2025:12:00:00 +0000",
		"00/Mar/2025:12:00:00 +0000", "10/Mai/2025:12:00:00 +0000", "10/Mar/0000:12:00:00 +0000",
		"10/Mar/2025:24:00:00 +0000", "10/Mar/2025:12:60:00 +0000", "10/Mar/2025:12:00:61 +0000",
		"10/Mar/2025:12:00:00 +2400", "10/Mar/2025:12:00:00 +0060", "1x/Mar/2025:12:00:00 +0000",
		"2025-00-10T12:00:00Z", "2025-03-32T12:00:00Z", "2x25-03-10T12:00:00Z",
	} {
		assertRejected(t, newTestParser(), replaceInBaseLine(baseTime, "["+text+"]"), ErrBadTime)
	}
}

func TestParseSupportsTimeVariables(t *testing.T) {
	for _, c := range [][3]string{
		{"$time_local", "11/Mar/2025:05:15:00 +0545", "2025-03-11T05:15:00+05:45"},
		{"$time_iso8601", "2025-03-10T04:00:00-08:00", "2025-03-10T04:00:00-08:00"},
		{"$msec", "1741608000.123", "2025-03-10T12:00:00.123 instant"},
		{"$msec $time_local", "1741608000.123 10/Mar/2025:20:00:00 +0800", "2025-03-10T20:00:00.123+08:00"},
		{"$date_gmt", "Monday, 10-Mar-2025 12:00:00 GMT", "2025-03-10T12:00:00 instant"},
		{"$date_local", "Monday, 10-Mar-2025 20:00:00 CST", "2025-03-10T20:00:00 wall"},
		{"$date_local", "Wednesday, 12-Mar-2025 20:00:00 +0545", "2025-03-12T20:00:00 wall"},
		{"$date_local $msec", "Monday, 10-Mar-2025 20:00:00 CST 1741608000.123", "2025-03-10T12:00:00.123 instant"},
		{"$time_iso8601_ms", "2025-03-10T12:00:00.123+00:00", "2025-03-10T12:00:00.123+00:00"},
		{"$log_time", "2025-03-10 12:00:00", "2025-03-10T12:00:00 wall"},
		{"$timestamp $time_local", "x 10/Mar/2025:12:00:00 +0000", "2025-03-10T12:00:00+00:00"},
	} {
		p := newTestParser(mustCompile(t, c[0]+` $remote_addr `+responseFragment+headersFragment, ""))
		assertParsed(t, p, c[1]+` 192.0.2.1 "GET /a?b HTTP/1.1" 200 512`+baseHeaders, "time="+c[2])
	}
}

func TestSumMillisParsesDurationLists(t *testing.T) {
	for text, expected := range map[string]int32{
		"0.000": 0, "12.345": 12345, "1.005, 2.010 : -": 3015, "-, -": -1, "-1": -1, "2": 2000, "0.0125": 13, "0.5s": 500,
		"12ms": 12, "4.5e-05": 0, "99999999999999999999999.000": math.MaxInt32,
	} {
		if got := sumMillis([]byte(text), secondsExponent); got != expected {
			t.Errorf("%s: got %d ms, expected %d", text, got, expected)
		}
	}
}
