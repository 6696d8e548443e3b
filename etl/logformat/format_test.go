package logformat

import (
	"strings"
	"testing"
)

func TestCompileRejectsInvalidTemplates(t *testing.T) {
	for _, c := range [][3]string{
		{`$time_local $upstream_status`, "", "no $status"},
		{combinedTemplate, "xml", "escape=xml"},
		{`%h %l %u %t "%r" %>s %b`, "", "Apache"},
		{`combinde`, "", "combined, common"},
		{``, "", "no variables"},
		{`$msec $status $ x`, "", "no variable name"},
		{`$msec $status ${host`, "", "no variable name"},
		{"$msec\n$status", "", "line break"},
		{`$msec $status` + strings.Repeat(" $a", 300), "", "more than 256"},
	} {
		if _, err := Compile(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("Compile(%q, %q): got %v, expected an error containing %q", c[0], c[1], err, c[2])
		}
	}
}

// baseValues renders a template with the values of the base request.
var baseValues = strings.NewReplacer(
	"$time_local", "10/Mar/2025:12:00:00 +0000", "$remote_addr", "192.0.2.1", "$request_method", "GET",
	"$request_uri", "/a?b", "$request_time", "0.012", "$request", "GET /a?b HTTP/1.1", "$server_protocol", "HTTP/1.1",
	"$status", "200", "$body_bytes_sent", "512", "$bytes_sent", "999", "$http_referer", "https://example.org/",
	"$http_user_agent", "Agent/1 (x; y)", "$remote_user", "a b", "$remote_port", "443", "$scheme", "https",
	"$host", "a.example", "$http_host", "b.example:80", "$server_name", "c.example", "$uri", "/a", "$is_args", "?", "$args", "b",
	"$http_x_forwarded_for", "1.1.1.1, 2.2.2.2", "$http_x_real_ip", "3.3.3.3", "$upstream_response_time", "0.010, 0.020 : -",
	"$upstream_status", "502, 404 : 200", "$upstream_addr", "10.0.0.5:80, 10.0.0.6:80 : unix:/a", "$custom", "two words",
)

func TestParseMatchesCustomTemplates(t *testing.T) {
	const suffix = ` $status $body_bytes_sent $http_referer $http_user_agent`
	const start = `$time_local $remote_addr `
	for template, expected := range map[string]string{
		start + `$request` + suffix:              "",
		start + `$remote_user $request` + suffix: "",
		start + `$custom $request` + suffix:      "",
		`$http_user_agent $http_referer $request $remote_addr:$remote_port $time_local $status $bytes_sent`:                         "bytes=999",
		`$remote_addr$time_local$request$status$body_bytes_sent$http_referer $http_user_agent`:                                      "",
		start + `$request_method $scheme://$host$request_uri $server_protocol` + suffix:                                             "host=a.example",
		start + `"$request_method $uri$is_args$args $server_protocol"` + suffix:                                                     "",
		start + `$request_method $uri?$args $server_protocol` + suffix:                                                              "",
		start + `$server_name $http_host $host $bytes_sent $request` + suffix:                                                       "host=a.example",
		start + `$server_name $http_host $request` + suffix:                                                                         "host=b.example:80",
		start + `$http_x_real_ip $request` + suffix + ` $http_x_forwarded_for`:                                                      "forwarded=1.1.1.1, 2.2.2.2",
		`$http_x_forwarded_for $time_local $request` + suffix:                                                                       "peer=|forwarded=1.1.1.1, 2.2.2.2",
		`$http_x_forwarded_for $remote_addr $time_local $request` + suffix:                                                          "forwarded=1.1.1.1, 2.2.2.2",
		start + `$request $upstream_addr $upstream_status $upstream_response_time $request_time` + suffix:                           "request=12|upstream=30",
		`$time_local,$remote_addr,$upstream_status,$upstream_response_time,$status,$request,$body_bytes_sent`:                       noHeaders + "|upstream=30",
		`$time_local $remote_addr $request_time$status $request $body_bytes_sent`:                                                   noHeaders + "|request=12",
		`{"t":"$time_local","c":{"a":"$remote_addr"},"u":$upstream_response_time, "s":$status,"r":"$request","b":$body_bytes_sent}`: noHeaders + "|upstream=30",
		`{"m":"$remote_addr [$time_local] \"$request\" $status $body_bytes_sent \"$http_referer\" \"$http_user_agent\""}`:           "",
	} {
		for _, escape := range []string{"", "default", "json", "none"} {
			p := newTestParser(mustCompile(t, template, escape))
			assertParsed(t, p, baseValues.Replace(template), expected)
			assertParsed(t, p, "  "+baseValues.Replace(template)+" \t", expected)
		}
	}
}

func TestParseHandlesUnsetVariables(t *testing.T) {
	const emptyFields = "peer=|method=absent|target=|protocol=|bytes=0|" + noHeaders
	const start = "10/Mar/2025:12:00:00 +0000 200 "
	for _, c := range [][4]string{
		{`${TIME_LOCAL} ${status} ${host}_x`, "", start + "a_x", emptyFields + "|host=a"},
		{`$time_local $status $uri$is_args$args`, "default", start + "/a-", emptyFields + "|target=/a"},
		{`$time_local $status $uri$is_args$args`, "json", start + "/a-", emptyFields + "|target=/a-"},
		{`$time_local $status "$uri $server_protocol"`, "", start + `"/a HTTP/1.1  "`, emptyFields + "|target=/a|protocol=HTTP/1.1"},
		{`$time_local $status $uri?$args`, "", start + "/a?-", emptyFields + "|target=/a"},
		{`$time_local $status $http_x_forwarded_for $http_cf_connecting_ip`, "", start + "- ::1", emptyFields + "|forwarded=::1"},
		{`$time_local $status $remote_addr_anon`, "", start + "192.0.2.0", emptyFields + "|peer=192.0.2.0"},
		{`$time_local $status $remote_addr $proxy_protocol_addr`, "", start + "::1 ::2", emptyFields + "|peer=::1|forwarded=::2"},
		{"$http_referer\t$time_local $status $host\t$http_user_agent", "json", "\t" + start + "\t", emptyFields + "|agent="},
		{`{"t":"$time_local","u":$upstream_response_time,"s":$status}`, "json", `{"t":"10/Mar/2025:12:00:00 +0000","u":,"s":000}`, emptyFields + "|status=0"},
		{`$time_local $status "$http_user_agent"`, "none", start + `"\x22\"`, emptyFields + `|agent=\x22\`},
	} {
		assertParsed(t, newTestParser(mustCompile(t, c[0], c[1])), c[2], c[3])
	}
}

func TestParseAcceptsConvertedLogs(t *testing.T) {
	const emptyFields = "time=2025-03-10T12:00:00 instant|peer=|method=absent|target=|protocol=|bytes=0|" + noHeaders
	for _, c := range [][3]string{
		{combinedTemplate + ` $request_time`, baseLine + " 0.25", "request=250"},
		{combinedTemplate + ` $request_time`, baseLine + " 0", "request=0"},
		{combinedTemplate + ` $request_time`, baseLine + " -", ""},
		{combinedTemplate + ` rt=$request_time`, replaceInBaseLine("- -", "- a b") + " rt=1.234567", "request=1235"},
		{`$msec $status`, "1741608000 200", emptyFields},
		{`$status "$msec"`, `200 "1741608000.5"`, emptyFields + "|time=2025-03-10T12:00:00.5 instant"},
		{`$status $msec`, "200 1741608000.123456", emptyFields + "|time=2025-03-10T12:00:00.123 instant"},
		{`$msec $status`, "1741608000250 200", emptyFields + "|time=2025-03-10T12:00:00.25 instant"},
		{`$msec $status`, "1741741608000.000 200", emptyFields}, // appended to a truncated line
		{`$msec $status "$http_user_agent"`, `1741608000 200 "cut`, emptyFields + "|agent=cut"},
		{`$msec $request_time$status`, "1741608000 -200", emptyFields},
		{`$msec $status $http_user_agent $remote_addr`, "1741608000.000 200 a b -", emptyFields + "|agent=a b"},
	} {
		assertParsed(t, newTestParser(mustCompile(t, c[0], "")), c[1], c[2])
	}
	assertRejected(t, newTestParser(mustCompile(t, `$msec$status`, "")), "1741608000.5200", ErrWrongFormat)
	piped := newTestParser(mustCompile(t, `$request_uri|$msec|$status|$http_user_agent`, ""))
	assertRejected(t, piped, "/a|1000000000|500|x|1741608000|200|y", ErrAmbiguous)
}

func TestParseAcceptsDashForOptionalVariables(t *testing.T) {
	var rec Record
	for name, v := range variables {
		if v.field == timeField || v.field == epochField || v.field == statusField || name == targetWithArgs {
			continue
		}
		for _, template := range []string{
			`@ $msec $status`, `$msec @ $status`, `$msec|$status|@`, `$msec $status "@"`, `$msec $status $http_user_agent @`,
		} {
			line := strings.NewReplacer("@", "-", "$msec", "1741608000.000", "$status", "200", "$http_user_agent", "a").Replace(template)
			template = strings.Replace(template, "@", "$"+name, 1)
			if err := newTestParser(mustCompile(t, template, "")).Parse([]byte(line), &rec); err != nil || rec.Status != 200 {
				t.Errorf("%q under %q: status %d, %v", line, template, rec.Status, err)
			}
		}
	}
}

func TestParseReencodesDecodedPath(t *testing.T) {
	const emptyFields = "peer=|method=absent|protocol=|bytes=0|" + noHeaders
	var rec Record
	for _, c := range [][3]string{
		{`$uri`, "/a?b.css", "/a%3Fb.css"},
		{`$document_uri`, `/100%41#\x22`, `/100%2541%23"`},
		{`$uri $args`, "/a?b c=%41", "/a%3Fb?c=%41"},
		{`$uri$is_args$args`, "/5%#?c=%41?", "/5%25%23?c=%41?"},
		{`$uri $request_uri`, "/a? /a%3F", "/a%3F"},
	} {
		p, line := newTestParser(mustCompile(t, `$time_local $status `+c[0], "")), []byte("10/Mar/2025:12:00:00 +0000 200 "+c[1])
		assertParsed(t, p, string(line), emptyFields+"|target="+c[2])
		if n := testing.AllocsPerRun(2, func() { _ = p.Parse(line, &rec) }); n > 0 {
			t.Errorf("%s: %v allocations", c[0], n)
		}
	}
	// A JSON key named uri often holds $request_uri, so it is not encoded again.
	assertParsed(t, newTestParser(), `{"time":"2025-03-10T12:00:00Z","status":200,"uri":"/%41?b"}`, emptyFields+"|target=/%41?b")
}

func TestParseRequiresExactFormatMatch(t *testing.T) {
	for _, escape := range []string{"", "default"} {
		p := newTestParser(mustCompile(t, combinedTemplate, escape))
		for _, line := range []string{baseLine + ` "1.1.1.1"`, baseLine + ` 0.012`, "a.example " + baseLine, nginxJSON, npmProxy} {
			assertRejected(t, p, line, ErrWrongFormat)
		}
	}
	// A complete line of one format must not match another format as a truncated line.
	p := newTestParser(mustCompile(t, combinedTemplate+` $http_x_forwarded_for`, ""), mustCompile(t, clientFragment+requestFragment+` "$http_user_agent" "$http_referer"`, ""))
	assertParsed(t, p, baseLine+" ::1", "forwarded=::1")
	assertParsed(t, p, commonLine+npmHeaders, "")
}

func TestParsePreventsFieldForgery(t *testing.T) {
	const refused = "status=400|referrer=|agent=|protocol=|target="
	raw := newTestParser(mustCompile(t, combinedTemplate, "none"))
	for _, agent := range []string{
		`x" 500 1 "-" "y`,
		`x HTTP/1.1" 500 1 "-" "y`,
		`6.6.6.6 - - [01/Jan/2000:00:00:00 +0000] "GET / HTTP/1.1" 500 1 "-" "y`,
	} {
		assertParsed(t, raw, replaceInBaseLine("Agent/1 (x; y)", agent), "agent="+agent)
	}
	assertParsed(t, raw, replaceInBaseLine("- -", `- a] "GET / HTTP/1.1" 500 1 "b`), "")
	assertParsed(t, raw, `192.0.2.1 - - `+baseTime+` "GET /" 200 1 "-" "x" 400 512 "" ""`, refused+`/" 200 1 "-" "x`)
	// A malformed request line and a crafted user agent can produce this identical line.
	assertRejected(t, raw, `192.0.2.1 - - `+baseTime+` "GET / HTTP/1.1" 200 1 "" "x" 400 512 "" ""`, ErrAmbiguous)

	const emptyFields = "time=2025-03-10T12:00:00 instant|method=absent|protocol=|referrer=|"
	piped := newTestParser(mustCompile(t, `$msec|$remote_addr|$request_uri|$status|$body_bytes_sent|$http_user_agent`, ""))
	assertParsed(t, piped, `1741608000.000|192.0.2.1|/a|b|200|512|x|y`, emptyFields+"target=/a¦b|agent=x¦y")
	assertRejected(t, piped, `1741608000.000|192.0.2.1|/a|500|1|x|200|512|y`, ErrAmbiguous)
	assertRejected(t, piped, `1741608000.000|192.0.2.1|/a|500|200|512|y`, ErrAmbiguous)

	// An empty first value is not padding.
	tabbed := newTestParser(mustCompile(t, "$upstream_addr\t$remote_addr\t$upstream_status\t$remote_user\t$msec\t$status\t$body_bytes_sent", "none"))
	assertParsed(t, tabbed, "\t192.0.2.1\t\t\tx\t1741608000.000\t200\t512", emptyFields+"target=|agent=absent")

	spaced := newTestParser(mustCompile(t, `$remote_user $msec $remote_addr $status $body_bytes_sent $http_user_agent`, ""))
	assertRejected(t, spaced, `a 1000000000.000 6.6.6.6 200 1 b 1741608000.000 192.0.2.1 200 512 y`, ErrAmbiguous)

	// A three-digit size is not a forged status.
	numbers := newTestParser(mustCompile(t, `$msec $remote_addr $http_x_real_ip $status $body_bytes_sent $upstream_status $http_referer $http_user_agent`, ""))
	assertParsed(t, numbers, `1741608000.000 192.0.2.1 - 200 512 200 - Agent/1 (x; y)`, emptyFields+"target=")
	list := newTestParser(mustCompile(t, `$msec $remote_addr $http_x_forwarded_for $upstream_status $status $body_bytes_sent $http_user_agent`, ""))
	assertParsed(t, list, `1741608000.000 192.0.2.1 1.1.1.1, 2.2.2.2 502 200 512 Agent/1 (x; y)`, emptyFields+"target=|forwarded=1.1.1.1, 2.2.2.2")
}

// A matcher that rescanned the line on backtracking would time out on these lines.
func TestParseTerminatesOnPathologicalLines(t *testing.T) {
	parsers := []*Parser{
		newTestParser(),
		newTestParser(mustCompile(t, combinedTemplate, "none")),
		newTestParser(mustCompile(t, `$a $b $remote_user $request $c $d$e $http_x_forwarded_for $upstream_addr $msec $status!`, "")),
	}
	var rec Record
	for _, fragment := range []string{" ", "a", "1, ", `\`, `"`, `" "`, " - ", " [", "GET ", `{"`, `{"log":"`, "\x1b[", " " + baseTime + ` "x`} {
		line := "192.0.2.1 - " + strings.Repeat(fragment, 100_000/len(fragment))
		for _, p := range parsers {
			for _, line := range []string{line, line[len("192.0.2.1 - "):]} {
				if p.Parse([]byte(line), &rec) == nil {
					t.Errorf("a line of repeated %q was accepted, expected a rejection", fragment)
				}
			}
			_ = p.Parse([]byte(baseLine+line), &rec)
		}
	}
}
