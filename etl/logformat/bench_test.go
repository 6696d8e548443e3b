package logformat

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// A sampleLog is a log of typical traffic in one format.
type sampleLog struct {
	name      string
	formats   []*Format
	lines     [][]byte
	byteCount int
}

// generateSampleLogs returns a log of lineCount lines for every format and wrapper, both
// with format detection and with an explicit format.
func generateSampleLogs(t testing.TB, lineCount int) (logs []sampleLog) {
	r := rand.New(rand.NewPCG(1, 1))
	requestTime := time.Date(2025, 3, 10, 12, 0, 0, 0, time.FixedZone("", 8*3600))
	requests := make([]request, lineCount)
	for i := range requests {
		requestTime = requestTime.Add(time.Duration(r.IntN(400)) * time.Millisecond)
		requests[i] = generateRequest(r, requestTime)
	}
	addLog := func(name, template, escape string, wrap func(string) string, formats ...*Format) {
		s := sampleLog{name: name, formats: formats}
		var log []byte
		for _, q := range requests {
			log = append(log, wrap(q.render(template, escape))...)
			s.lines = append(s.lines, log[s.byteCount:len(log):len(log)])
			s.byteCount = len(log)
		}
		logs = append(logs, s)
	}
	identity := func(line string) string { return line }
	for _, name := range ListPresetNames() {
		if strings.Contains(presets[name].template, "$weir_") {
			continue // nginx cannot write it
		}
		wrap := identity
		if name == "btlogjson" {
			wrap = func(line string) string { return btPrefix + line }
		}
		addLog("detected/"+name, presets[name].template, presets[name].escape, wrap)
		addLog("explicit/"+name, presets[name].template, presets[name].escape, wrap, mustCompilePreset(t, name))
	}
	for _, c := range [][3]string{
		{"forwarded-first", `$http_x_forwarded_for ` + combinedTemplate, "default"},
		{"timed", combinedTemplate + forwardedFragment + ` $request_time $upstream_response_time`, "default"},
		{"pairs", combinedTemplate + ` rt=$request_time urt="$upstream_response_time" host=$host`, "default"},
		{"iso-time", clientFragment + ` [$time_iso8601] ` + responseFragment + headersFragment, "default"},
		{"escape-none", combinedTemplate, "none"},
		{"json", `{"time_iso8601":"$time_iso8601","remote_addr":"$remote_addr","host":"$host","request":"$request",` +
			`"status":$status,"body_bytes_sent":$body_bytes_sent,"request_time":$request_time,` +
			`"http_referer":"$http_referer","http_user_agent":"$http_user_agent"}`, "json"},
		{"json-nested", `{"@timestamp":"$time_iso8601","source":{"ip":"$remote_addr"},"url":{"original":"$request_uri"},` +
			`"http":{"request":{"method":"$request_method","referrer":"$http_referer"},"response":{"status_code":$status,` +
			`"body":{"bytes":$body_bytes_sent}}},"user_agent":{"original":"$http_user_agent"}}`, "json"},
	} {
		addLog("detected/"+c[0], c[1], c[2], identity)
		addLog("explicit/"+c[0], c[1], c[2], identity, mustCompile(t, c[1], c[2]))
	}
	for _, c := range [][2]string{
		{"pipes", "$msec|$host|$remote_addr|$request_method|$request_uri|$status|$body_bytes_sent|$request_time|$http_referer|$http_user_agent"},
		{"tabs", "$time_iso8601\t$remote_addr\t$request\t$status\t$body_bytes_sent\t$http_referer\t$http_user_agent"},
		{"spaces", "$remote_addr $time_local $request $status $body_bytes_sent $http_referer $http_user_agent"},
	} {
		addLog("detected/"+c[0], c[1], "default", identity)
		addLog("explicit/"+c[0], c[1], "default", identity, mustCompile(t, c[1], "default"))
	}
	for _, w := range wrappers {
		addLog("detected/"+w.name, combinedTemplate, "default", w.wrap)
		addLog("explicit/"+w.name, combinedTemplate, "default", w.wrap, mustCompilePreset(t, "combined"))
	}
	return logs
}

func BenchmarkParse(b *testing.B) {
	const lineCount = 1 << 12
	for _, s := range generateSampleLogs(b, lineCount) {
		b.Run(s.name, func(b *testing.B) {
			p := (&Log{Formats: s.formats}).NewParser()
			lines := func(yield func(int64, []byte) bool) {
				for _, line := range s.lines {
					if !yield(0, line) {
						return
					}
				}
			}
			var rec Record
			b.SetBytes(int64(s.byteCount / lineCount))
			for i := 0; b.Loop(); i++ {
				if i%lineCount == 0 {
					p.StartBatch(lines)
				}
				p.Release()
				if err := p.ParseMore(s.lines[i%lineCount], &rec); err != nil {
					b.Fatalf("%s: %v", s.lines[i%lineCount], err)
				}
			}
		})
	}
}

func TestParseDoesNotAllocate(t *testing.T) {
	logs := generateSampleLogs(t, 100)
	atypicalLog := sampleLog{name: "atypical lines"}
	for _, line := range []string{
		replaceInBaseLine("(x; y)", `\x22\"`), replaceInBaseLine("(x; y)", `8" z`), baseLine[:90], baseLine[:50] + baseLine, "junk", "# comment",
		replaceInBaseLine("10/Mar", "30/Feb"), btLine, `{"MESSAGE":[49,50]}`, `{"ts":1741608000,"uri":"/a","args":"b","status":200}`,
	} {
		atypicalLog.lines = append(atypicalLog.lines, []byte(line))
	}
	logs = append(logs, sampleLog{name: "atypical lines, explicit format", lines: atypicalLog.lines, formats: []*Format{mustCompile(t, combinedTemplate, "")}})
	for _, s := range logs {
		p := NewParser(s.formats...)
		var rec Record
		allocations := testing.AllocsPerRun(2, func() {
			for _, line := range s.lines {
				if err := p.Parse(line, &rec); err != nil && s.byteCount > 0 {
					t.Fatalf("%s: %s: %v", s.name, line, err)
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", s.name, allocations)
		}
	}
}
