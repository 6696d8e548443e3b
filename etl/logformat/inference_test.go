package logformat

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

const swappedTemplate = commonTemplate + ` "$http_user_agent" "$http_referer"`

// publishedTemplates have one kind of departure from the combined format each.
var publishedTemplates = []string{
	combinedTemplate,
	commonTemplate,
	swappedTemplate,
	commonTemplate + ` "$http_user_agent"`,
	commonTemplate + ` $http_referer $http_user_agent`,
	commonTemplate + ` $request_time` + headersFragment + ` $upstream_addr $upstream_status $upstream_response_time "$scheme://$server"`,
	clientFragment + ` [$time_local] "$request" $status $upstream_status $body_bytes_sent` + headersFragment + forwardedFragment,
	`$remote_addr $upstream_response_time $upstream_cache_status [$time_local] $host ` + responseFragment + headersFragment,
	`[$time_local] $host $remote_addr $request_time "$request" $status $body_bytes_sent $http_referer $http_user_agent`,
	combinedTemplate + ` $req_id $http_x_forwarded_for $ssl_protocol`,
	combinedTemplate + forwardedFragment + ` $host $request_time $upstream_response_time`,
	`$time_iso8601 $remote_addr $request_method $request_uri $server_protocol $status $body_bytes_sent "$http_user_agent"`,
	`$remote_addr | $time_local | $request | $status | $body_bytes_sent | $http_referer | $http_user_agent`,
	"time:$time_local\thost:$remote_addr\treq:$request\tstatus:$status\tsize:$body_bytes_sent\tua:$http_user_agent\tvhost:$host",
	presets["ingress-nginx"].template,
	`[$time_local] $remote_addr "$request" $status ${body_bytes_sent}B "$http_user_agent"`,
	`$host - ` + combinedTemplate,
	combinedTemplate + `$request_time $upstream_response_time`,
	clientFragment + ` [$time_local]"$request"$status $body_bytes_sent"$http_referer""$http_user_agent"`,
	combinedTemplate + ` ($request_time/$request_length)`,
	`$remote_addr^A$msec^A$host^A$request^A$status^A$body_bytes_sent^A$http_user_agent`,
}

func listVariableNames(template string) (names []string) {
	os.Expand(template, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// A testLog has lines, and the hit that each must yield.
type testLog struct {
	lines []string
	hits  []hit
}

func (l *testLog) appendRequests(template string, requests ...request) {
	for _, q := range requests {
		l.lines, l.hits = append(l.lines, q.render(template, "default")), append(l.hits, q.buildExpectedHit(listVariableNames(template)))
	}
}

// assertRead checks the hits of l in batches of each of batchSizes, and returns the last Log.
func (l *testLog) assertRead(t *testing.T, batchSizes ...int) (log *Log) {
	t.Helper()
	for _, batchSize := range batchSizes {
		log = new(Log)
		for i, got := range parseInBatches(log, l.lines, batchSize) {
			if got != l.hits[i] {
				t.Errorf("line %d in batches of %d: %q\n     got %+v\nexpected %+v\n%+v", i+1, batchSize, l.lines[i], got, l.hits[i], log.DescribeFormats())
				break
			}
		}
	}
	return log
}

func TestInferenceIsIndependentOfBatchSize(t *testing.T) {
	r := rand.New(rand.NewPCG(*inferenceSeed, 12))
	for _, template := range publishedTemplates {
		for _, lineCount := range []int{5, 150} {
			var l testLog
			l.appendRequests(template, generateTraffic(r, lineCount)...)
			l.assertRead(t, 1, 2, 5, 1000)
		}
	}
}

func TestInferenceFollowsChangeOfFormat(t *testing.T) {
	r := rand.New(rand.NewPCG(*inferenceSeed, 13))
	for _, before := range publishedTemplates {
		for _, after := range publishedTemplates {
			var l testLog
			l.appendRequests(before, generateTraffic(r, chooseRandom(r, 5, 80))...)
			l.appendRequests(after, generateTraffic(r, 10)...)
			l.assertRead(t, 1000)
		}
	}
}

func TestInferenceResistsClientText(t *testing.T) {
	r := rand.New(rand.NewPCG(*inferenceSeed, 14))
	for _, template := range []string{combinedTemplate, swappedTemplate, combinedTemplate + forwardedFragment, `$host ` + combinedTemplate + ingressFragment} {
		for _, values := range []map[string]string{
			{"http_referer": "Mozilla/5.0 (X11)", "http_user_agent": "https://forged.example/"},
			{"http_referer": "0.500", "http_user_agent": "GET /forged HTTP/1.1"},
			{"http_x_forwarded_for": "forged.example"},
			{"http_x_forwarded_for": "9.999"},
			{"remote_user": "forged.example"},
			{"remote_user": "- 6.6.6.6 forged.example"},
			{"remote_user": "6.6.6.6 - -"},
			{"remote_user": "[6.6.6.6] - x"},
		} {
			for _, start := range []int{0, 20} {
				requests := generateTraffic(r, 70)
				for _, q := range requests[start : start+30] {
					q.values["remote_addr"] = "198.51.100.66"
					maps.Copy(q.values, values)
				}
				var l testLog
				l.appendRequests(template, requests...)
				l.assertRead(t, 1000)
				if start > 0 { // a live log has no other evidence about its first lines
					l.assertRead(t, 1)
				}
			}
		}
	}
}

func TestInferenceReadsColumnThatIsRarelySet(t *testing.T) {
	requests := generateTraffic(rand.New(rand.NewPCG(1, 15)), 700)
	for _, q := range requests[:650] {
		delete(q.values, "http_x_forwarded_for")
		delete(q.values, "http_referer")
	}
	var l testLog
	l.appendRequests(`$msec $http_x_forwarded_for $remote_addr $http_referer "$request" $status $body_bytes_sent`, requests...)
	if formats := l.assertRead(t, 1, 1000).DescribeFormats(); len(formats) != 1 || len(formats[0].UnusedColumns) > 0 {
		t.Errorf("got the formats %+v, expected one without unused columns", formats)
	}
}

func TestInferenceReadsFetchMetadataAfterCombined(t *testing.T) {
	p := new(Log).NewParser()
	for _, values := range [][4]string{
		{"-", "-", "-", "text/html"}, {"document", "navigate", "-", "text/html; charset=UTF-8"}, {"image", "no-cors", "-", "-"},
		{"empty", "cors", "prefetch", "application/json"},
	} {
		var rec Record
		err := p.ParseMore([]byte(baseLine+` "`+strings.Join(values[:], `" "`)+`"`), &rec)
		got := strings.Join([]string{string(rec.FetchDest), string(rec.Purpose), string(rec.ContentType), string(rec.Forwarded)}, " ")
		if expected := strings.ReplaceAll(values[0]+" "+values[2]+" "+values[3]+" ", "-"+" ", " "); err != nil || got != expected {
			t.Errorf("%q: got %q, %v; expected %q", values, got, err, expected)
		}
	}
}

func TestInferenceNamesAmbiguities(t *testing.T) {
	for line, expected := range map[string]struct{ ambiguity, outcome string }{
		`2025-03-10T12:00:00Z 192.0.2.1 700 900 "GET / HTTP/1.1" 200 "Agent/1"`: {"columns 3 and 4 are not read", "2025-03-10T12:00:00+00:00"},
		`2025-03-10T12:00:00Z 192.0.2.1 "GET / HTTP/1.1" 200 0 0.100 "Agent/1"`: {"could be the upstream's", "2025-03-10T12:00:00+00:00"},
		strings.Replace(baseLine, "512", "0", 1) + ` web1.example.net`:          {"could be the name of a machine", "2025-03-10T12:00:00+00:00"},
		`2025-03-10T12:00:00Z 404 192.0.2.1 502 "GET / HTTP/1.1" "Agent/1"`:     {"either could be the status, so the lines are rejected", "ambiguous columns"},
	} {
		log := new(Log)
		got, formats := parseInBatches(log, []string{line}, 1)[0], log.DescribeFormats()
		if got.Time != expected.outcome || got.Bytes != 0 || len(formats) != 1 || !strings.Contains(formats[0].Summarize(), expected.ambiguity) {
			t.Errorf("%q: got %+v and %+v, expected %+v", line, got, formats, expected)
		}
	}
}

func TestDescribedTemplateGivesSameHits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 16))
	for _, template := range publishedTemplates {
		var l testLog
		l.appendRequests(template, generateTraffic(r, 100)...)
		formats := l.assertRead(t, 1000).DescribeFormats()
		if len(formats) != 1 {
			t.Fatalf("%q: got the formats %+v, expected one", template, formats)
		}
		if hits := parseInBatches(&Log{Formats: []*Format{mustCompile(t, formats[0].Template, "")}}, l.lines, 1000); !slices.Equal(hits, l.hits) {
			t.Errorf("%q reads other hits than %q", formats[0].Template, template)
		}
	}
}

func TestInferenceRejectsOtherProgramsLines(t *testing.T) {
	for _, stray := range []string{
		`127.0.0.1 -  10/Mar/2025:12:00:00 +0000 "GET /index.php" 200`,
		`[10/Mar/2025 12:00:00] "GET /a HTTP/1.1" 200 512`,
		`2025-03-10T12:00:00Z INFO loaded /etc/app.conf with 200 entries`,
		`2025-03-10 12:00:00 WARN upstream 10.0.0.5 returned 502 for /api after 3 attempts`,
		`2025-03-10T12:00:00Z stdout F GET /health 200 12ms`,
	} {
		for _, lines := range [][]string{{stray, baseLine}, {baseLine, stray}} {
			if got := parseInBatches(new(Log), lines, 2)[slices.Index(lines, stray)]; got.Time != ErrNotAccessLog.Error() {
				t.Errorf("%q: got %+v, expected a rejection", lines, got)
			}
		}
	}
}

func TestInferenceIgnoresTextOfBadRequests(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 17))
	for _, template := range []string{commonTemplate, combinedTemplate, combinedTemplate + forwardedFragment + ` $request_time $upstream_response_time`} {
		specified := &Log{Formats: []*Format{mustCompile(t, template, "")}}
		for _, text := range []string{"", "-", "/etc/passwd", "https://forged.example/", "forged.example/a", "0.500", "6.6.6.6", "10/Mar/2025:12:00:00 +0000"} {
			for _, start := range []int{0, 20} {
				requests := generateTraffic(r, 30)
				for _, q := range requests[start : start+3] {
					q.values["request"], q.values["status"] = text, "400"
				}
				l := testLog{lines: renderLines(requests, template)}
				l.hits = parseInBatches(specified, l.lines, len(l.lines))
				l.assertRead(t, 1, 1000)
			}
		}
	}
}

func TestInferenceReadsAtypicalHeadersInFirstLine(t *testing.T) {
	for _, text := range []string{
		"/bin/sh", "GET /x HTTP/1.1", "a=b", "text/html", "document", "12ms", "HIT", "unknown", "0123456789abcdef0123",
		"forged.example", "https://forged.example/", "6.6.6.6", "0.500", "200",
	} {
		assertParsed(t, newTestParser(), replaceInBaseLine("Agent/1 (x; y)", text), "agent="+text)
		assertParsed(t, newTestParser(), replaceInBaseLine("https://example.org/", text), "referrer="+text)
	}
}

func TestInferenceDoesNotSampleForLinesWithoutRequestOrStatus(t *testing.T) {
	p := newTestParser()
	assertParsed(t, p, baseLine, "")
	for i := range 20 {
		assertRejected(t, p, "2025-03-10 12:00:00 INFO job 200"+strings.Repeat(" done", i), ErrNotAccessLog)
		assertRejected(t, p, "2025-03-10 12:00:00 INFO job 7 /tmp/a"+strings.Repeat(" done", i), ErrNotAccessLog)
	}
	if count := p.inference.inferenceCount; count != 1 {
		t.Errorf("got %d inferences, expected 1", count)
	}
}

func TestInferenceReadsOtherVariablesAfterCombined(t *testing.T) {
	hits := parseInBatches(new(Log), []string{baseLine + ` "3.21"`, baseLine + ` "-"`}, 2)
	if hits[0] != baseHit {
		t.Errorf("got %+v, expected no forwarded list for $gzip_ratio", hits[0])
	}
	assertParsed(t, newTestParser(), baseLine+" res_body_bytes=7 upstream_taken_time=0.250", "bytes=7|upstream=250")
}

func TestInferenceReadsListBeforeColon(t *testing.T) {
	var l testLog
	l.appendRequests(`[$time_local] $remote_addr - $remote_user - $host to: $upstream_addr: $request $status `+
		`upstream_response_time $upstream_response_time request_time $request_time`, generateTraffic(rand.New(rand.NewPCG(1, 2)), 100)...)
	l.assertRead(t, 1, 1000)
}
