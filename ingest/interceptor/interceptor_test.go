package interceptor

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/deadletter"
	"weir/ingest/javacompat/javaregex"
	"weir/internal/machine"
	"weir/internal/testutil/must"
)

type (
	settings = ingest.Settings[ingest.Interceptor]
	keys     = ingest.Properties
)

func openInterceptor(t testing.TB, s settings, p keys, env ingest.Env) ingest.Interceptor {
	t.Helper()
	i, err := ingest.Open(s, p, env)
	if err != nil {
		t.Fatal(err)
	}
	return i
}

func newTextBatch(lines ...string) *ingest.Batch {
	return &ingest.Batch{Data: []byte(strings.Join(lines, "\n") + "\n")}
}

// newMixedHeaderBatch returns a batch with a batch header, and an event that overrides it.
func newMixedHeaderBatch() *ingest.Batch {
	return &ingest.Batch{Headers: map[string]string{"a": "shared"}, Events: []ingest.Event{
		{Body: []byte("x")}, {Offset: 1, Body: []byte("y"), Headers: []ingest.Header{{Key: "a", Value: "own"}, {Key: "b", Value: "own"}}},
	}}
}

// formatEvents returns each event as its body followed by its sorted headers.
func formatEvents(b *ingest.Batch) (events []string) {
	for e := range b.All() {
		var headers []string
		for _, h := range b.AppendHeaders(nil, &e) {
			headers = append(headers, " "+h.Key+"="+h.Value)
		}
		slices.Sort(headers)
		events = append(events, string(e.Body)+strings.Join(headers, ""))
	}
	return events
}

// assertIntercepted intercepts clones of b concurrently, and compares each with expected.
func assertIntercepted(t *testing.T, s settings, p keys, b *ingest.Batch, expected ...string) {
	t.Helper()
	i := openInterceptor(t, s, p, contracttest.NewEnv(t))
	var callers sync.WaitGroup
	batches := []*ingest.Batch{b.Clone(), b.Clone(), b.Clone()}
	for _, b := range batches {
		callers.Go(func() { i.Intercept(b) })
	}
	callers.Wait()
	for _, b := range batches {
		if got := formatEvents(b); !slices.Equal(got, expected) {
			t.Errorf("%T with %v: got %q, expected %q", s, p, got, expected)
			return
		}
	}
}

func TestTimestampSetsHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // synctest's clock starts on 2000-01-01
		assertIntercepted(t, new(TimestampSettings), nil, newTextBatch("x"), "x timestamp=946684800000")
		assertIntercepted(t, new(TimestampSettings), keys{"headerName": "a"}, newMixedHeaderBatch(), "x a=946684800000", "y a=946684800000 b=own")
		assertIntercepted(t, new(TimestampSettings), keys{"headerName": "b", "preserveExisting": "true"}, newMixedHeaderBatch(), "x a=shared b=946684800000", "y a=own b=own")
	})
}

func TestHostSetsHeader(t *testing.T) {
	assertIntercepted(t, new(HostSettings), keys{"useIP": "false", "hostHeader": "from"}, newTextBatch("x"), "x from="+machine.LookupFQDN())
	assertIntercepted(t, new(HostSettings), keys{"useIP": "false"}, newTextBatch("x"), "x host="+machine.LookupFQDN())
	b := newTextBatch("x")
	openInterceptor(t, new(HostSettings), nil, contracttest.NewEnv(t)).Intercept(b)
	if _, err := netip.ParseAddr(b.Headers["host"]); err != nil || b.Events != nil {
		t.Errorf("got %v, and %d listed events", err, len(b.Events))
	}
}

func TestNewHostDefaultsToHostname(t *testing.T) {
	b := newTextBatch("x")
	must.Get(NewHost(ingest.NewDefaultConfig[HostConfig]())).Intercept(b)
	if got := b.Headers["host"]; got != machine.GetHostname() {
		t.Errorf("got host %q, expected %q", got, machine.GetHostname())
	}
}

func TestConstructorsRejectIncompleteConfig(t *testing.T) {
	env, pattern := contracttest.NewEnv(t), must.Get(javaregex.Compile("(a)"))
	getError := func(_ ingest.Interceptor, err error) error { return err }
	must.FailWith(t, getError(NewTimestamp(TimestampConfig{})), "header name is not set")
	must.FailWith(t, getError(NewHost(HostConfig{})), "header name is not set")
	must.FailWith(t, getError(NewUUID(UUIDConfig{})), "header name is not set")
	must.FailWith(t, getError(NewJSONHeader(JSONHeaderConfig{})), "field path is not set")
	must.FailWith(t, getError(NewRegexFilter(RegexFilterConfig{}, env)), "pattern is not set")
	must.FailWith(t, getError(NewRegexExtractor(RegexExtractorConfig{Pattern: pattern, Groups: []GroupConfig{{}}}, env)), "group 1")
	must.FailWith(t, getError(NewSearchReplace(SearchReplaceConfig{Pattern: pattern, Replacement: "$2"}, env)), `replacement "$2"`)
}

func TestStaticSetsHeader(t *testing.T) {
	assertIntercepted(t, new(StaticSettings), nil, newTextBatch("x"), "x key=value")
	assertIntercepted(t, new(StaticSettings), keys{"key": "a", "value": "1"}, newMixedHeaderBatch(), "x a=shared", "y a=own b=own")
	assertIntercepted(t, new(StaticSettings), keys{"key": "a", "value": "1", "preserveExisting": "false"}, newMixedHeaderBatch(), "x a=1", "y a=1 b=own")
}

func TestUUIDSetsUniqueHeader(t *testing.T) {
	i, seen := openInterceptor(t, new(UUIDSettings), keys{"headerName": "b", "prefix": "p-"}, contracttest.NewEnv(t)), map[string]bool{}
	expectedPattern := regexp.MustCompile(`^x a=shared b=p-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	for range 20 {
		b := newMixedHeaderBatch()
		b.Events = append(b.Events, ingest.Event{Offset: 2, Body: []byte("x")})
		i.Intercept(b)
		got := formatEvents(b)
		seen[got[0]], seen[got[2]] = true, true
		if !expectedPattern.MatchString(got[0]) || !expectedPattern.MatchString(got[2]) || got[1] != "y a=own b=own" {
			t.Fatalf("got %q", got)
		}
	}
	if len(seen) != 40 {
		t.Errorf("40 events have %d ids", len(seen))
	}
}

func TestRemoveHeaderRemovesSelectedHeaders(t *testing.T) {
	assertIntercepted(t, new(RemoveHeaderSettings), keys{"withName": "a"}, newMixedHeaderBatch(), "x", "y b=own")
	assertIntercepted(t, new(RemoveHeaderSettings), keys{"fromList": "c , b,a"}, newMixedHeaderBatch(), "x", "y")
	assertIntercepted(t, new(RemoveHeaderSettings), keys{"fromList": "c;b", "fromListSeparator": "[;:]"}, newMixedHeaderBatch(), "x a=shared", "y a=own")
	assertIntercepted(t, new(RemoveHeaderSettings), keys{"matching": "a?|xb"}, newMixedHeaderBatch(), "x", "y b=own")
}

func TestRegexFilterIncludesOrExcludesMatches(t *testing.T) {
	b := newTextBatch("INFO a", "", "b INFO", "WARN c")
	assertIntercepted(t, new(RegexFilterSettings), nil, b, "INFO a", "", "b INFO", "WARN c")
	assertIntercepted(t, new(RegexFilterSettings), keys{"regex": "INFO"}, b, "INFO a", "b INFO")
	assertIntercepted(t, new(RegexFilterSettings), keys{"regex": "^(?!WARN).", "excludeEvents": "true"}, b, "", "WARN c")
	assertIntercepted(t, new(RegexFilterSettings), keys{"regex": "none"}, b)
}

func TestRegexExtractorCopiesGroups(t *testing.T) {
	assertIntercepted(t, new(RegexExtractorSettings), keys{
		"regex": `(\d):(\d)?:(\d):(\d)`, "serializers": "s1 s2 s3", "serializers.s1.name": "one",
		"serializers.s2.name": "two", "serializers.s2.type": passThroughClass, "serializers.s3.name": "one2", "serializers.s3.type": "default",
	}, newTextBatch("1:2:3:4 5:6:7:8", "1::3:4", "none"), "1:2:3:4 5:6:7:8 one2=3 one=1 two=2", "1::3:4 one2=3 one=1", "none")
	assertIntercepted(t, new(RegexExtractorSettings), keys{"regex": "(y)", "serializers": "s t", "serializers.s.name": "a", "serializers.t.name": "c"},
		newMixedHeaderBatch(), "x a=shared", "y a=y b=own")
	assertIntercepted(t, new(RegexExtractorSettings), keys{
		"regex": `\[(.*?)]`, "serializers": "s", "serializers.s.name": "timestamp", "serializers.s.type": millisClass, "serializers.s.pattern": "dd/MMM/yyyy:HH:mm:ss Z",
	}, newTextBatch("[junk]", "[03/Nov/2019:04:05:06 +0800]"), "[junk]", "[03/Nov/2019:04:05:06 +0800] timestamp=1572725106000")
}

func TestTimePatternParsesJodaSyntax(t *testing.T) {
	for _, c := range [][3]string{
		{"yyyy-MM-dd HH:mm", "2012-10-18 18:47", "2012-10-18T18:47:00+08:00"},
		{"yyyy-MM-dd H:m:s,SSS", "2012-1-8 08:7:6,5", "2012-01-08T08:07:06.5+08:00"},
		{"yyyyMMddHHmmssSSS", "20191103040506789", "2019-11-03T04:05:06.789+08:00"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSSSSZZ", "2019-11-03T04:05:06.789999-03:30", "2019-11-03T04:05:06.789-03:30"},
		{"yyyy-MM-dd'T'HHZ", "2019-11-03T04Z", "2019-11-03T04:00:00Z"},
		{"EEE, d MMMM yy hh 'o''clock' a z", "Sunday, 3 NOV 19 12 o'clock am EDT", "2019-11-03T00:00:00-04:00"},
		{"yyyy年DDD K a", "2020年366 3 PM", "2020-12-31T15:00:00+08:00"},
		{"MMM dd kk", "Feb 29 24", "2000-02-29T00:00:00+08:00"},
		{"HH:mm", "09:00", "1970-01-01T09:00:00+08:00"},
		{"yyyy-MM-dd", "2019-02-29"}, {"yyyy-MM-dd", "2019-13-01"}, {"yyyy-MM-dd", "2019-01-01 "}, {"yyyy-MM-dd", "2019-01"},
		{"yyyy DDD", "2019 366"}, {"HH Z", "09 0800"}, {"MMM", "Foo"}, {"HH.SSS", "24."},
	} {
		pattern, err := ParseTimePattern(c[0])
		if err != nil {
			t.Fatal(err)
		}
		got, err := pattern.parse([]byte(c[1]), time.FixedZone("", 8*3600))
		if expected, expectedErr := time.Parse(time.RFC3339, c[2]); (err != nil) != (expectedErr != nil) || err == nil && got != expected.UnixMilli() {
			t.Errorf("%q: got %v and %v", c, time.UnixMilli(got), err)
		}
	}
}

func TestSearchReplaceReplacesEveryMatch(t *testing.T) {
	for _, c := range [][4]string{
		{`^[A-Z]+\s`, ``, "INFO a b", "a b"},
		{`\d`, `#`, "a1\xffb22", "a#\xffb##"},
		{`(a)(x)?`, `$1x$2$12[$0]`, "bab", "baxa2[a]b"},
		{`(?<user>\w+)@`, `\$${user}\\`, "to me@", `to $me\`},
		{`x*`, `-`, "axb", "-a--b-"},
		{`.`, `$0$0$0$0$0`, "ab", "aaaaabbbbb"},
		{`z`, `y`, "same", "same"},
	} {
		assertIntercepted(t, new(SearchReplaceSettings), keys{"searchPattern": c[0], "replaceString": c[1]}, newTextBatch(c[2], c[2], c[2]), c[3], c[3], c[3])
	}
	assertIntercepted(t, new(SearchReplaceSettings), keys{"searchPattern": "中", "replaceString": "英", "charset": "GBK"}, newTextBatch("\xd6\xd0\xce\xc4"), "\xd3\xa2\xce\xc4")
}

func TestMatchTimeoutNeitherLosesNorLeaksEvent(t *testing.T) {
	const pattern = `^(a+)+\1(?<!x)b`
	pathological := strings.Repeat("a", 80) + "!b"
	var log bytes.Buffer
	env := ingest.Env{StateDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, nil))}
	b := newTextBatch(pathological, "aab")
	openInterceptor(t, new(RegexFilterSettings), keys{"regex": pattern}, env).Intercept(b)
	if b.Len() != 2 || !strings.Contains(log.String(), "regex_filter kept") {
		t.Fatalf("got events %q and log %q", formatEvents(b), &log)
	}
	openInterceptor(t, new(SearchReplaceSettings), keys{"searchPattern": pattern, "replaceString": "hidden"}, env).Intercept(b)
	rejected, err := os.ReadFile(filepath.Join(env.StateDir, deadletter.FileName))
	if got := formatEvents(b); !slices.Equal(got, []string{"hidden"}) || !bytes.Contains(rejected, []byte(pathological)) {
		t.Errorf("got %q, with %q in the dead-letter file (%v)", got, rejected, err)
	}
}

func TestJSONFilterDropsInvalidJSON(t *testing.T) {
	valid := []string{`{}`, ` {"a":[1,{"b":null}],"a":2} `, `1572725106789|{"a":"x|y"}`, `[1]`, "{\"raw\":\"\xff\"}"}
	invalid := []string{``, `404`, `{"a":1`, `{a:1}`, `{} {}`, `|{}`, `12x|{}`, `1|2|{}`, `1572725106789|`, strings.Repeat("[", 100_000)}
	assertIntercepted(t, new(JSONFilterSettings), nil, newTextBatch(slices.Concat(invalid, valid)...), valid...)
}

func TestJSONHeaderCopiesField(t *testing.T) {
	const body = `15|{"skip":{"ts":0},"ts":1572725106789,"c":{"n":null,"s":"a\"\u4e2d","list":[0,{"ok":true}]},"log.level":"warn","\u0061":""}`
	for field, expected := range map[string]string{
		"ts": "1572725106789", "c.s": `a"中`, "c.list.1.ok": "true", "c.list.1": `{"ok":true}`, "log.level": "warn", "a": "",
		"c.n": "none", "c.list.2": "none", "ts.x": "none", "t": "none", "c.s.0": "none",
	} {
		assertIntercepted(t, new(JSONHeaderSettings), keys{"field": field, "headerName": "h", "default": "none"}, newTextBatch(`{"x`, body), `{"x h=none`, body+" h="+expected)
	}
	assertIntercepted(t, new(JSONHeaderSettings), keys{"field": "a"}, newTextBatch(`{"a":1}`, "text", ""), `{"a":1} a=1`, "text", "")
}

func TestPatternHeaderExpandsValue(t *testing.T) {
	b := newTextBatch("GET 404", "other")
	assertIntercepted(t, new(PatternHeaderSettings), keys{"headerName": "h", "regex": `\d+`}, b, "GET 404 h=404", "other")
	assertIntercepted(t, new(PatternHeaderSettings), keys{"headerName": "h", "regex": `(\d)\d\d`, "value": "$1xx", "default": "none"}, b, "GET 404 h=4xx", "other h=none")
}

func TestJavaClassSubstitutesFilterAndTagEvents(t *testing.T) {
	b := newTextBatch(`{"en":"start"}`, `1572725106789|{"et":[]}`, "junk")
	assertIntercepted(t, new(LogETLSettings), nil, b, `{"en":"start"}`, `1572725106789|{"et":[]}`)
	assertIntercepted(t, new(LogTypeSettings), nil, b, `{"en":"start"} topic=topic_start`, `1572725106789|{"et":[]} topic=topic_event`, "junk topic=topic_event")
}

func TestSettingErrorsNameKey(t *testing.T) {
	newExtractorKeys := func(class, pattern string) keys {
		return keys{"regex": "(a)", "serializers": "s", "serializers.s.name": "h", "serializers.s.type": class, "serializers.s.pattern": pattern}
	}
	for _, c := range []struct {
		settings settings
		keys     keys
		expected string
	}{
		{new(RegexFilterSettings), keys{"regex": "("}, "regex"},
		{new(RegexExtractorSettings), keys{"regex": "(a)", "serializers": "s"}, "serializers.s.name"},
		{new(RegexExtractorSettings), newExtractorKeys("com.example.Mine", ""), "serializers.s.type"},
		{new(RegexExtractorSettings), newExtractorKeys(millisClass, ""), "serializers.s.pattern"},
		{new(RegexExtractorSettings), newExtractorKeys(millisClass, "yyyy-MM-ddTHH"), "serializers.s.pattern"},
		{new(RegexExtractorSettings), newExtractorKeys("", "yyyy"), "serializers.s.pattern"},
		{new(SearchReplaceSettings), keys{"searchPattern": "(a)", "replaceString": "$2"}, "replaceString"},
		{new(SearchReplaceSettings), keys{"searchPattern": "(a)", "replaceString": "${}"}, "replaceString"},
		{new(SearchReplaceSettings), keys{"searchPattern": "(a)", "replaceString": "5$"}, "replaceString"},
		{new(PatternHeaderSettings), keys{"headerName": "h", "regex": "a", "value": `a\`}, "value"},
		{new(RemoveHeaderSettings), nil, "withName"},
	} {
		err := c.keys.Decode(c.settings)
		if warner, ok := c.settings.(ingest.Warner); ok && err == nil {
			err = errors.Join(warner.Warnings()...)
		}
		if settingErr, ok := errors.AsType[*ingest.SettingError](err); !ok || settingErr.Key != c.expected {
			t.Errorf("%T with %v got %v, expected an error for key %s", c.settings, c.keys, err, c.expected)
		}
	}
}

func BenchmarkInterceptors(b *testing.B) {
	const events = 10_000
	var text []byte
	for i := range events {
		text = fmt.Appendf(text, `{"time":"03/Nov/2019:04:05:%02d +0800","request":"GET /page/%d HTTP/1.1","agent":"Mozilla/5.0 (X11; Linux x86_64)","status":200}`+"\n", i/200, i)
	}
	for _, c := range []struct {
		settings settings
		keys     keys
	}{
		{new(UUIDSettings), nil},
		{new(RegexFilterSettings), keys{"regex": "GET"}},
		{new(RegexExtractorSettings), keys{"regex": `"time":"([^"]*)"`, "serializers": "s", "serializers.s.name": "t", "serializers.s.type": millisClass, "serializers.s.pattern": "dd/MMM/yyyy:HH:mm:ss Z"}},
		{new(SearchReplaceSettings), keys{"searchPattern": `/page/\d+`, "replaceString": "/page/N"}},
		{new(JSONFilterSettings), nil},
		{new(JSONHeaderSettings), keys{"field": "status"}},
		{new(LogTypeSettings), nil},
	} {
		b.Run(fmt.Sprintf("%T", c.settings), func(b *testing.B) {
			i := openInterceptor(b, c.settings, c.keys, contracttest.NewEnv(b))
			b.ReportAllocs()
			for b.Loop() {
				i.Intercept(&ingest.Batch{Data: text})
			}
			b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
