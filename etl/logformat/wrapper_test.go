package logformat

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// A wrapper embeds a line in another line, as syslog or Docker does.
type wrapper struct {
	name string
	wrap func(line string) string
	time string // the expected time of a wrapped line that has none
}

func newPrefixWrapper(name, text, time string) wrapper {
	return wrapper{name, func(line string) string { return text + line }, time}
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

var wrappers = []wrapper{
	newPrefixWrapper("syslog", "<190>Mar 11 00:00:01 web1.example.com nginx: ", "2025-03-11T00:00:01 wall"),
	newPrefixWrapper("syslog-nohostname", "<190>Mar  1 00:00:01 nginx: ", "2025-03-01T00:00:01 wall"),
	newPrefixWrapper("journal-short", "Dec 31 23:59:59 web1 nginx[812]: ", "2024-12-31T23:59:59 wall"),
	newPrefixWrapper("journal-iso", "2025-03-11T08:00:01+0800 web1 nginx[812]: ", "2025-03-11T08:00:01+08:00"),
	newPrefixWrapper("rsyslog", "2025-03-11T08:00:01.250000+08:00 web1 docker/3f2a[9]: ", "2025-03-11T08:00:01.25+08:00"),
	newPrefixWrapper("rfc5424", "<190>1 2025-03-11T00:00:01.5Z web1 nginx 812 - - ", "2025-03-11T00:00:01.5+00:00"),
	newPrefixWrapper("rfc5424-data", `<190>1 2025-03-11T00:00:01Z web1 nginx - - [a b="c \"] d"][e] `+"\ufeff", "2025-03-11T00:00:01+00:00"),
	newPrefixWrapper("docker-t", "2025-03-11T00:00:01.123456789Z ", "2025-03-11T00:00:01.123+00:00"),
	newPrefixWrapper("cri", "2025-03-11T00:00:01.123456789Z stdout F ", "2025-03-11T00:00:01.123+00:00"),
	newPrefixWrapper("compose", "web-1  | ", ""),
	newPrefixWrapper("compose-color", "\x1b[36mweb-1  | \x1b[0m", ""),
	newPrefixWrapper("compose-v1-color", "\x1b[33;1mweb_1 |\x1b[0m ", ""),
	newPrefixWrapper("kubectl", "[pod/web-7d4b9/nginx] ", ""),
	{"docker-json", func(line string) string {
		return `{"log":` + quoteJSON(line+"\r\n") + `,"stream":"stdout","time":"2025-03-11T00:00:01.5Z"}`
	}, "2025-03-11T00:00:01.5+00:00"},
	{"journal-json", func(line string) string {
		return `{"__CURSOR":"s=0a1b2c;i=4f2","PRIORITY":"6","_HOSTNAME":"web1","SYSLOG_IDENTIFIER":"nginx","MESSAGE":` +
			quoteJSON(line) + `,"_PID":"812","__REALTIME_TIMESTAMP":"1741651201500000"}`
	}, "2025-03-11T00:00:01.5 instant"},
}

func TestParseUnwrapsNestedWrappers(t *testing.T) {
	const isoFirst = `$time_iso8601 $host: $remote_addr | "$request" $status $body_bytes_sent` + headersFragment
	detectingParser := newTestParser()
	for _, c := range []struct {
		p              *Parser
		line, expected string
	}{
		{detectingParser, baseLine, ""},
		{detectingParser, replaceInBaseLine("192.0.2.1", "2001:db8::"), "peer=2001:db8::"},
		{detectingParser, "a.example:80 " + baseLine, "host=a.example:80"},
		{detectingParser, replaceInBaseLine("- -", "- a: | b"), ""},
		{detectingParser, npmStandard, "host=app.example.com|protocol="},
		{detectingParser, nginxJSON, ""},
		{newTestParser(mustCompilePreset(t, "combined")), baseLine, ""},
		{newTestParser(mustCompilePreset(t, "combined")), baseLine[:len(baseLine)-1], ""},
		{newTestParser(mustCompile(t, isoFirst, "")), `2025-03-10T12:00:00+00:00 a: 192.0.2.1 | "GET /a?b HTTP/1.1" 200 512` + baseHeaders, "host=a"},
	} {
		for _, inner := range wrappers {
			assertParsed(t, c.p, inner.wrap(c.line), c.expected)
			for _, outer := range wrappers {
				assertParsed(t, c.p, outer.wrap(inner.wrap(c.line)), c.expected)
			}
		}
	}
}

func TestParseUsesWrapperTimeForJSON(t *testing.T) {
	pasted := mustCompile(t, presets["btlogjson"].template, "json")
	for _, p := range []*Parser{newTestParser(), newTestParser(pasted)} {
		for _, w := range wrappers {
			if w.time == "" {
				assertRejected(t, p, w.wrap(btLine), ErrNoTime)
			} else {
				assertParsed(t, p, w.wrap(btLine), btHit+"|time="+w.time)
			}
		}
		assertParsed(t, p, "2023-03-10T12:00:00Z "+btPrefix+btLine, btHit+"|time=2023-03-10T12:00:00+00:00")
	}
}

func TestParseUsesWrapperTimeForText(t *testing.T) {
	const missingFields = "|bytes=0|referrer="
	for _, c := range [][3]string{
		{`$remote_addr "$request" $status`, `192.0.2.1 "GET /a?b HTTP/1.1" 200`, "|agent=absent"},
		{`$http_user_agent|$remote_addr|$request|$status`, `Agent/1 (x; y)|192.0.2.1|GET /a?b HTTP/1.1|200`, ""},
	} {
		p := newTestParser(mustCompile(t, c[0], ""))
		assertRejected(t, p, c[1], ErrNoTime)
		for _, w := range wrappers {
			if w.time == "" {
				assertRejected(t, p, w.wrap(c[1]), ErrNoTime)
			} else {
				assertParsed(t, p, w.wrap(c[1]), "time="+w.time+missingFields+c[2])
			}
		}
	}
	// The client cannot supply the wrapper.
	assertParsed(t, newTestParser(mustCompile(t, `$http_user_agent|$remote_addr|$request|$status`, "")),
		`Mar 10 12:00:00 nginx: 2000-01-01T00:00:00Z Agent/1 (x; y)|192.0.2.1|GET /a?b HTTP/1.1|200`, "time=2025-03-10T12:00:00 wall"+missingFields)
}

func TestParseRemovesGrepPrefix(t *testing.T) {
	detectingParser, combinedParser := newTestParser(), newTestParser(mustCompilePreset(t, "combined"))
	for _, peer := range []string{
		"192.0.2.1", "192.0.2.1:5678", "2001:db8::1", "2001::1", "2607:f8b0:1:2:3:4:5:6", "2a03:2880::1", "fe80::1", "::1",
		"::ffff:192.0.2.1", "[2001:db8::1]:443", "unix:", "client.example",
	} {
		for _, name := range []string{"", "access.log:", "access.log.1:12:", "/var/log/nginx/access_log:2345:", "./163.com.log.2.gz:7:"} {
			line := name + replaceInBaseLine("192.0.2.1", peer)
			assertParsed(t, combinedParser, line, "peer="+peer)
			if peer[0] != '[' {
				assertParsed(t, detectingParser, line, "peer="+peer)
			}
		}
	}
	for _, p := range []*Parser{detectingParser, combinedParser} {
		assertParsed(t, p, "12:"+baseLine, "")
		assertParsed(t, p, "march.txt:12:"+baseLine, "")
		assertParsed(t, p, "a.log:2001:"+baseLine, "")
		assertParsed(t, p, "a.log:2001:"+replaceInBaseLine("192.0.2.1", "2607:f8b0:1:2:3:4:5:6"), "peer=2607:f8b0:1:2:3:4:5:6")
		assertRejected(t, p, "error.log:3:2025/03/10 12:00:00 [error] 7#7: x", ErrErrorLog)
		for _, w := range wrappers {
			assertParsed(t, p, "0.log:"+w.wrap(baseLine), "")
		}
	}
	assertParsed(t, detectingParser, "access.json:3:"+nginxJSON, "")
	assertParsed(t, detectingParser, "access.log:a.example:80 "+baseLine, "host=a.example:80")
	assertParsed(t, newTestParser(mustCompile(t, `$host:$server_port `+combinedTemplate, "")), "access.log:a.example:80 "+baseLine, "host=a.example")
	// The start of these formats resembles grep's prefix.
	assertParsed(t, newTestParser(mustCompile(t, `$host:`+combinedTemplate, "")), "a.example:"+baseLine, "host=a.example")
	assertParsed(t, newTestParser(mustCompile(t, `$host:$server_port:`+combinedTemplate, "")), "a.example:80:"+baseLine, "host=a.example")
	assertParsed(t, newTestParser(mustCompile(t, `web.log:`+combinedTemplate, "")), "web.log:"+baseLine, "")
}

func TestParseInfersSyslogYear(t *testing.T) {
	p := NewParser()
	p.Now = func() time.Time { return time.Date(2025, 12, 31, 20, 0, 0, 0, time.UTC) }
	for logged, expected := range map[string]string{
		"Dec 31 19:00:00": "2025-12-31T19:00:00",
		"Jan  1 04:00:00": "2026-01-01T04:00:00", // the current time in UTC+8
		"Jan 02 04:00:00": "2025-01-02T04:00:00",
		"Feb 29 04:00:00": "2024-02-29T04:00:00",
	} {
		assertParsed(t, p, logged+" nginx: "+btLine, btHit+"|time="+expected+" wall")
	}
	assertRejected(t, p, "Feb 30 04:00:00 nginx: "+btLine, ErrBadTime)
}

func TestParseDecodesJournalByteArray(t *testing.T) {
	numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(replaceInBaseLine("(x; y)", "\xff"))), " ", ",")
	assertParsed(t, newTestParser(), `{"MESSAGE":`+numbers+`,"PRIORITY":"6"}`, "agent=Agent/1 \xff")
}

func TestParseMorePreservesEarlierRecords(t *testing.T) {
	p := NewParser()
	var records [50]Record
	for i := range records {
		line := fmt.Sprintf(`{"log":"192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] \"GET /%d\\x22 HTTP/1.1\" 200 1\n","stream":"stdout"}`, i)
		if err := p.ParseMore([]byte(line), &records[i]); err != nil {
			t.Fatal(err)
		}
	}
	for i, rec := range records {
		if expected := fmt.Sprintf(`/%d"`, i); string(rec.Target) != expected {
			t.Errorf("got target %q, expected %q", rec.Target, expected)
		}
	}
}
