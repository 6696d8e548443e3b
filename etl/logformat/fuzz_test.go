package logformat

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	parsers := []*Parser{newTestParser(), newTestParser(mustCompile(f, combinedTemplate, ""))}
	var formats []*Format
	for _, s := range generateSampleLogs(f, 1) {
		f.Add(s.lines[0])
		if len(formats) < 20 {
			formats = append(formats, s.formats...)
		}
	}
	f.Add([]byte("a.log:2001:" + baseLine))
	parsers = append(parsers, newTestParser(formats...), newTestParser(mustCompile(f, `$remote_addr $uri $status $request_time`, "")))
	f.Fuzz(func(t *testing.T, line []byte) {
		original := string(line)
		for _, p := range parsers {
			if len(p.formats) > 0 { // an inferred format depends on earlier lines
				assertMatchesNewParser(t, p, slices.Clip(line))
			}
			assertValidRecord(t, p, slices.Clip(line))
		}
		if string(line) != original {
			t.Fatal("Parse modified the line")
		}
	})
}

func FuzzCompile(f *testing.F) {
	r := rand.New(rand.NewPCG(9, 10))
	q := generateRequest(r, generateTime(r))
	for i, s := range formatStyles {
		template := s.join(generateVariableNames(r))
		f.Add(template, uint8(i), q.render(template, "default"))
	}
	f.Add(combinedTemplate, uint8(0), baseLine)
	f.Add(`$msec$status$uri$is_args$args`, uint8(0), "1741608000.123200/a-")
	f.Fuzz(func(t *testing.T, template string, escape uint8, line string) {
		format, err := Compile(template, []string{"", "default", "json", "none"}[escape%4])
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error message contains a newline: %v", err)
			}
			return
		}
		p := newTestParser(format)
		assertValidRecord(t, p, []byte(line))
		assertValidRecord(t, p, []byte(q.render(template, "default")))
	})
}

func assertValidRecord(t *testing.T, p *Parser, line []byte) {
	t.Helper()
	const daySeconds = 24 * 3600
	var r Record
	if p.Parse(line, &r) != nil {
		return
	}
	if r.Status < 0 || r.Status > 999 || r.Bytes < 0 || r.RequestMillis < -1 || r.UpstreamMillis < -1 ||
		r.Time < -daySeconds*1000 || r.Offset <= -daySeconds || r.Offset >= daySeconds || r.HasOffset && r.WallClock {
		t.Fatalf("%q: got invalid record %+v", line, convertToHit(&r))
	}
}

// fuzzLog checks that the lines of text, in one batch and in several, yield valid records, and
// that each format that is described to the user compiles.
func fuzzLog(t *testing.T, text string) {
	lines := strings.Split(text, "\n")
	for _, batchSize := range []int{1, len(lines)} {
		log := new(Log)
		for i, h := range parseInBatches(log, lines, batchSize) {
			if h.Status < 0 || h.Status > 999 || h.Bytes < 0 || h.Request < -1 || h.Upstream < -1 {
				t.Fatalf("%q: got invalid record %+v", lines[i], h)
			}
		}
		for _, format := range log.DescribeFormats() {
			if format.Template != "" {
				mustCompile(t, format.Template, "")
			}
		}
	}
}

func FuzzInference(f *testing.F) {
	r := rand.New(rand.NewPCG(17, 18))
	for _, template := range publishedTemplates {
		randomTemplate, _ := generateTemplate(r)
		f.Add(strings.Join(renderLines(generateTraffic(r, 3), template), "\n"))
		f.Add(strings.Join(renderLines(generateTraffic(r, 2), randomTemplate), "\n"))
	}
	f.Fuzz(fuzzLog)
}

func FuzzLabelledAndFrontEndLines(f *testing.F) {
	for _, line := range []string{
		albLine, envoyLine, istioLine, haproxyLine, strings.Replace(haproxyLine, `0/0 "`, `0/0 {a.example||Agent/1} {} "`, 1),
		"time:" + baseTime + "\thost:192.0.2.1\treq:GET / HTTP/1.1\tstatus:200\tsize:\tua:Agent/1",
		`ts=1741608000.000 ip=192.0.2.1 path="/a" query=b status: 200 [Length 5] "ua":"Agent/1" duration=12ms`,
		`{"when":"2025-03-10T12:00:00Z","visitor":"192.0.2.1","resource":"\/a","final_status":200,"browser":"Agent/1"}`,
	} {
		f.Add(line + "\n" + line)
	}
	f.Fuzz(fuzzLog)
}

func FuzzW3C(f *testing.F) {
	f.Add("date time c-ip cs-method cs-uri-stem cs-uri-query cs(User-Agent) sc-status time-taken", "2025-03-10 12:00:00 192.0.2.1 GET /a - A+(b) 200 12")
	f.Add("c-ip date time sc-status", cloudFrontLine)
	f.Fuzz(func(t *testing.T, fieldNames, lines string) { fuzzLog(t, fieldsDirective+fieldNames+"\n"+lines) })
}
