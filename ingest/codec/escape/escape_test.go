package escape

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"weir/ingest"
	"weir/internal/machine"
)

// sundayMillis is 2019-11-03 04:05:06.789 +0800.
const sundayMillis = 1572725106789

func compileTemplate(t *testing.T, text, zone string, o Options) *Template {
	t.Helper()
	var err error
	if o.Zone, err = LoadZone(zone); err != nil {
		t.Fatal(err)
	}
	template, err := Compile(text, o)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func expandTemplate(t *Template, millis int64, headers map[string]string) string {
	return string(t.Append(nil, millis, func(key string) string { return headers[key] }))
}

func TestTemplateExpandsEscapes(t *testing.T) {
	for text, expected := range map[string]string{
		"%Y %y %m %n %d %e %j":     "2019 19 11 11 03 3 307",
		"%H %k %I %l %M %S %p %z":  "04 4 04 4 05 06 AM +0800",
		"%a %A %b %B|%c|%D":        "Sun Sunday Nov November|Sun Nov 3 04:05:06 2019|11/03/19",
		"%s %t":                    "1572725106 1572725106789",
		"%%Y %q%1%_ %- %{a b} 50%": "%Y  %- %{a b} 50%",
		"/a/%{x.y-z}/%{absent}.":   "/a/../:%Y/.",
		"%[LocalHost]":             machine.GetHostname(),
		"":                         "",
	} {
		if got := expandTemplate(compileTemplate(t, text, "CTT", Options{}), sundayMillis, map[string]string{"x.y-z": "../:%Y"}); got != expected {
			t.Errorf("%q gives %q, expected %q", text, got, expected)
		}
	}
	template := compileTemplate(t, "/a/b-%{y}/%{x}%{y}", "", Options{})
	if template.Dir() != "/a/" || !slices.Equal(template.Headers(), []string{"x", "y"}) {
		t.Errorf("got the directory %q and the headers %q", template.Dir(), template.Headers())
	}
}

func TestCompileAndLoadZoneRejectInvalidInput(t *testing.T) {
	for text, o := range map[string]Options{
		"%[mac]": {}, "%H": {RoundUnit: time.Hour, RoundValue: 25}, "%M": {RoundUnit: time.Minute}, "%d": {RoundUnit: 24 * time.Hour, RoundValue: 1},
	} {
		if _, err := Compile(text, o); err == nil {
			t.Errorf("%q with %+v compiles", text, o)
		}
	}
	for _, name := range []string{"UTC+8", "GMT+24", "Beijing", "../etc/passwd"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q is a zone", name)
		}
	}
}

func TestLoadZoneAcceptsJavaIDs(t *testing.T) {
	for name, expected := range map[string]string{
		"GMT+8": "+0800", "GMT+08:00": "+0800", "GMT-0:30": "-0030", "GMT+530": "+0530", "GMT-1130": "-1130", "GMT+12": "+1200",
		"GMT": "+0000", "PRC": "+0800", "PST": "-0700", "Etc/GMT+8": "-0800",
	} {
		if got := expandTemplate(compileTemplate(t, "%z", name, Options{}), sundayMillis, nil); got != expected {
			t.Errorf("%s is %s, expected %s", name, got, expected)
		}
	}
	for name := range javaZoneAliases {
		compileTemplate(t, "", name, Options{})
	}
}

func TestTemplateRoundsWallClockTime(t *testing.T) {
	for _, c := range []struct {
		zone, eventTime string
		unit            time.Duration
		value           int
		expected        string
		span            time.Duration
	}{
		{"UTC", "2019-11-03T04:05:16Z", time.Second, 10, "04:05:10", 10 * time.Second},
		{"UTC", "2019-11-03T04:59:16Z", time.Minute, 7, "04:56:00", 4 * time.Minute},
		{"UTC", "1969-12-31T23:59:16Z", time.Minute, 10, "23:50:00", 10 * time.Minute},
		{"Asia/Kathmandu", "2019-11-03T04:05:16+05:45", time.Hour, 3, "03:00:00", 3 * time.Hour},
		{"Europe/Berlin", "2024-03-31T05:30:00+02:00", time.Hour, 6, "00:00:00", 3 * time.Hour},
		{"Europe/Berlin", "2024-03-31T03:30:00+02:00", time.Hour, 2, "03:00:00", time.Hour},
		{"Europe/Berlin", "2024-10-27T05:30:00+01:00", time.Hour, 24, "00:00:00", 22 * time.Hour},
	} {
		eventTime, _ := time.Parse(time.RFC3339, c.eventTime)
		template := compileTemplate(t, "%H:%M:%S", c.zone, Options{RoundUnit: c.unit, RoundValue: c.value})
		from, until := template.GetStableInterval(eventTime.UnixMilli())
		if got := expandTemplate(template, eventTime.UnixMilli(), nil); got != c.expected || until-from != c.span.Milliseconds() {
			t.Errorf("%+v: got %s for %d ms", c, got, until-from)
		}
	}
}

func pickRandom[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestExpansionIsConstantOverSpan(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := pickRandom(r, "x", "%t", "%s", "%S", "%M", "%H%M", "%H", "%p", "%j", "%z%d", "%Y")
		o := Options{RoundUnit: pickRandom(r, 0, time.Second, time.Minute, time.Hour), RoundValue: 1 + r.IntN(24)}
		template := compileTemplate(t, text, pickRandom(r, "Europe/Berlin", "Australia/Lord_Howe", "America/Havana", "GMT+5:45"), o)
		eventTime := time.UnixMilli(r.Int64N(70 * 365 * dayMillis)).In(template.zone)
		if _, transition := eventTime.ZoneBounds(); !transition.IsZero() {
			eventTime = transition
		}
		millis := eventTime.UnixMilli() + r.Int64N(12*hourMillis) - 6*hourMillis
		from, until := template.GetStableInterval(millis)
		expected := expandTemplate(template, millis, nil)
		if millis < from || millis >= until || expandTemplate(template, from, nil) != expected || expandTemplate(template, until-1, nil) != expected {
			t.Fatalf("%q with %+v in %v at %d: the span is %d to %d", text, o, template.zone, millis, from, until)
		}
	}
}

func TestTemplateSanitizesPaths(t *testing.T) {
	for _, c := range []struct{ text, value, expected string }{
		{"/logs/%{v}/f", "/var/log/nginx/access.log", "/logs/var/log/nginx/access.log/f"},
		{"/logs/%{v}/f", "", "/logs/f"},
		{"/logs/%{v}/f", "../../etc", "/logs/%2E./%2E./etc/f"},
		{"/logs/.%{v}/f", ".", "/logs/%2E./f"},
		{"/logs/%{v}/../../f", "", "/logs/%2E./%2E./f"},
		{"%{v}/f", "/etc", "etc/f"},
		{"../a:b/%{v}", "::1\x00\n\xff日志", "../a:b/%3A%3A1%00%0A%FF日志"},
		{"/logs/%H:%M/%{v}", ".side", "/logs/20%3A05/%2Eside"},
	} {
		if got := expandTemplate(compileTemplate(t, c.text, "UTC", Options{Path: true}), sundayMillis, map[string]string{"v": c.value}); got != c.expected {
			t.Errorf("%q with %q gives %q, expected %q", c.text, c.value, got, c.expected)
		}
	}
	template, long := compileTemplate(t, "/%{v}", "UTC", Options{Path: true}), strings.Repeat("x", 9000)
	if expandTemplate(template, 0, map[string]string{"v": long + "a"}) == expandTemplate(template, 0, map[string]string{"v": long + "b"}) {
		t.Error("two long values give one name")
	}
}

func TestRandomHeadersProduceValidPathsUnderDir(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	joinRandom := func(choices ...string) (text string) {
		for range r.IntN(6) {
			text += pickRandom(r, choices...)
		}
		return text
	}
	for range 3000 {
		text, headers := "/logs/%{a}"+joinRandom("%{a}", "%{b}", "/", ".", "%D", "%c", "x")+"/f", map[string]string{}
		for _, key := range []string{"a", "b"} {
			headers[key] = joinRandom(".", "..", "/", ":", "\x00", "\xe6", "\x97\xa5", "snapshot", strings.Repeat("日", 90), strings.Repeat("a/", 1200))
		}
		got := expandTemplate(compileTemplate(t, text, "UTC", Options{Path: true}), sundayMillis, headers)
		names := strings.Split(got, "/")
		if path.Clean(got) != got || !strings.HasPrefix(got, "/logs/") || !utf8.ValidString(got) || strings.ContainsAny(got, ":\x00") ||
			len(got) > 2000 || len(names) > 1000 || slices.ContainsFunc(names, func(n string) bool { return len(n) > maxNameBytes || n == ".snapshot" }) {
			t.Fatalf("%q with %q gives %q", text, headers, got)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	template := compileTemplate(t, "/logs/%{v}/../%c/%t", "Europe/Berlin", Options{Path: true, RoundUnit: time.Minute, RoundValue: 10})
	dst, value := make([]byte, 0, 4096), "/a:b/"+strings.Repeat("x", 300)
	if n := testing.AllocsPerRun(10, func() { template.Append(dst, sundayMillis, func(string) string { return value }) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestGetEventTimeFallsBackToCurrentTime(t *testing.T) {
	b := &ingest.Batch{Headers: map[string]string{"timestamp": "5"}}
	if got := GetEventTime(b, &ingest.Event{}); got != 5 {
		t.Errorf("got %d, expected 5", got)
	}
	for _, invalidValue := range []string{"", "today", "1.5", "9223372036854775807"} {
		got := GetEventTime(b, &ingest.Event{Headers: []ingest.Header{{Key: "timestamp", Value: invalidValue}}})
		if time.Since(time.UnixMilli(got)).Abs() > time.Hour {
			t.Errorf("%q gives %d, expected the current time", invalidValue, got)
		}
	}
}
