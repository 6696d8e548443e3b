package logformat

import (
	"strings"
	"testing"
)

const (
	ingressExtras = ` 80 0.031 [shop-web-80] [] 10.0.0.5:80, 10.0.0.6:80 0, 100 0.010, 0.020 502, 200 00112233445566778899aabbccddeeff`
	npmMiddle     = ` - GET https app.example.com "/a?b" [Client 192.0.2.1] [Length 512] [Gzip -]`
	npmHeaders    = ` "Agent/1 (x; y)" "https://example.org/"`
	npmProxy      = baseTime + ` - 502, 200 200` + npmMiddle + ` [Sent-to 10.0.0.5]` + npmHeaders
	npmStandard   = baseTime + ` 200` + npmMiddle + npmHeaders
	noHeaders     = "referrer=|agent=absent"
)

func TestParseDetectsFieldsBeforeTime(t *testing.T) {
	for head, expected := range map[string]string{
		`192.0.2.1 - -`:                              "",
		" \t192.0.2.1 - -":                           "",
		`192.0.2.1:50123 - -`:                        "peer=192.0.2.1:50123",
		`2001:db8::9%eth0 - -`:                       "peer=2001:db8::9%eth0",
		`[2001:db8::9]:443 - -`:                      "peer=[2001:db8::9]:443",
		`pool-44.example.com - -`:                    "peer=pool-44.example.com",
		`unix: - -`:                                  "peer=unix:",
		`192.0.2.1 - test user 2`:                    "",
		`192.0.2.1 - a [b] - [c`:                     "",
		`192.0.2.1 - 1.1.1.1 - -`:                    "forwarded=1.1.1.1",
		`192.0.2.1 - x [01/Jan/2000:00:00:00 +0000]`: "",
		`192.0.2.1 - x [2000-01-01T00:00:00Z] y`:     "",
		`192.0.2.1 - ""`:                             "",
		`192.0.2.1 ident bob`:                        "",
		`192.0.2.1 -`:                                "",
		`192.0.2.1`:                                  "",
		`192.0.2.1 a.example -`:                      "host=a.example",
		`a.example 192.0.2.1 - -`:                    "host=a.example",
		`a.example:443 192.0.2.1 - -`:                "host=a.example:443",
		`a.example 443 192.0.2.1 - -`:                "host=a.example",
		`_ 192.0.2.1 - -`:                            "host=_",
		`203.0.113.5:80 192.0.2.1 - -`:               "host=203.0.113.5:80",
		`a.example pool.example.net - -`:             "host=a.example|peer=pool.example.net",
		`203.0.113.5 192.0.2.1 - -`:                  "forwarded=203.0.113.5",
		`- 192.0.2.1 - -`:                            "",
		`unknown 192.0.2.1 - -`:                      "",
		`2001:218::1, 81.2.69.142 192.0.2.1 - -`:     "forwarded=2001:218::1, 81.2.69.142",
		`unknown,81.2.69.142 192.0.2.1 - -`:          "forwarded=unknown,81.2.69.142",
		`"81.2.69.142, 10.0.0.1" 192.0.2.1 - -`:      "forwarded=81.2.69.142, 10.0.0.1",
		`192.0.2.1 81.2.69.142, 10.0.0.1 - -`:        "forwarded=81.2.69.142, 10.0.0.1",
		`a.example 1.1.1.1, 2.2.2.2 192.0.2.1 - -`:   "host=a.example|forwarded=1.1.1.1, 2.2.2.2",
		`81.2.69.142, 10.0.0.1 - -`:                  "peer=|forwarded=81.2.69.142, 10.0.0.1",
		`- - -`:                                      "peer=",
		`[192.0.2.1] - -`:                            "",
		`pod container 192.0.2.1 - -`:                "",
	} {
		assertParsed(t, newTestParser(), replaceInBaseLine(`192.0.2.1 - -`, head), expected)
	}
}

func TestParseDetectsExtraFields(t *testing.T) {
	for extras, expected := range map[string]string{
		" \t":                             "",
		` "-"`:                            "",
		` "unknown"`:                      "",
		` "1.1.1.1"`:                      "forwarded=1.1.1.1",
		` "unknown, 2001:db8::1"`:         "forwarded=unknown, 2001:db8::1",
		` "1.1.1.1:5678"`:                 "forwarded=1.1.1.1:5678",
		` 1.1.1.1, 2.2.2.2 0.012`:         "forwarded=1.1.1.1, 2.2.2.2|request=12",
		` "a.example" "1.1.1.1"`:          "host=a.example|forwarded=1.1.1.1",
		` "-" "203.0.113.5"`:              "",
		` "127.0.0.1:9000"`:               "",
		` "-" 10.0.0.5:80, 10.0.0.6:80`:   "",
		` "2.75"`:                         "",
		` 1741608000.123`:                 "time=2025-03-10T12:00:00.123+00:00",
		` TLSv1.3 0.012`:                  "request=12",
		` {"a":"b"} [c d] k:"v w"`:        "",
		` 0.012`:                          "request=12",
		` 0.012 - .`:                      "request=12",
		` 1.012 0.010 p`:                  "request=1012|upstream=10",
		` 0.012 "1.1.1.1"`:                "request=12|forwarded=1.1.1.1",
		` "-" "0.012" "0.010"`:            "request=12|upstream=10",
		` "-" 0.012 0.010, 0.020 : 0.030`: "request=12|upstream=60",
		` "1.1.1.1" 0.012 -, 0.020`:       "forwarded=1.1.1.1|request=12|upstream=20",
		`rt=0.012 uct="0.001" uht="0.002" urt="0.003, 0.004"`:       "request=12|upstream=7",
		` request_time=0.012 upstream_response_time=0.003, 0.004 x`: "request=12|upstream=7",
		` "-" host=a.example, rt=0.012, status=500`:                 "host=a.example|request=12",
		` xff="1.1.1.1" ua="10.0.0.5:80" urt=-`:                     "forwarded=1.1.1.1",
		` "-" x=`:                                                   "",
		ingressExtras:                                               "request=31|upstream=30",
		` 80 0.000 [shop-web-80] [canary] - - - - 1011`:             "request=0",
		` 80 0.031 [] [] 10.0.0.5:80 : unix:/run/a 0 : 1 0.010 : 0.020 404 : 200 1011 "extra"`: "request=31|upstream=30",
	} {
		assertParsed(t, newTestParser(), baseLine+extras, expected)
	}
}

func TestParseDetectsKnownLayouts(t *testing.T) {
	oldIngress := replaceInBaseLine(`- -`, `- [1.1.1.1] - -`) + ` 80 0.031 [web] 10.0.0.5:80 100 0.010 200`
	for line, expected := range map[string]string{
		commonLine:            noHeaders,
		commonLine + ` 0.012`: noHeaders + "|request=12",
		replaceInBaseLine(baseTime, `[2025-03-10T20:00:00+08:00]`): "time=2025-03-10T20:00:00+08:00",
		replaceInBaseLine(`] `, `]  `):                             "",
		replaceInBaseLine(`] `, `] a.example `):                    "host=a.example",
		replaceInBaseLine(`] `, `] "a.example" `):                  "host=a.example",
		replaceInBaseLine(` 512`, ` -`):                            "bytes=0",
		commonLine + ` "-" ""`:                                     "referrer=|agent=",
		oldIngress:                                                 "forwarded=1.1.1.1|request=31|upstream=10",
		oldIngress + " 0011":                                       "forwarded=1.1.1.1|request=31|upstream=10",
		npmProxy:                                                   "host=app.example.com|protocol=",
		npmStandard:                                                "host=app.example.com|protocol=",
		baseTime + ` - - 400 - - http localhost "-" [Client 192.0.2.1] [Length 512] [Gzip -] [Sent-to ] "-" "-"`: "host=localhost|method=|target=|protocol=|status=400|referrer=|agent=",
	} {
		assertParsed(t, newTestParser(), line, expected)
	}
}

func TestPresetsParseTheirFormats(t *testing.T) {
	lines := map[string][2]string{
		"common":            {commonLine, noHeaders},
		"combined":          {baseLine, ""},
		"main":              {baseLine + ` "unknown"`, "forwarded=unknown"},
		"vhost":             {"a.example:443 " + baseLine, "host=a.example:443"},
		"ingress-nginx":     {baseLine + ingressExtras, "request=31|upstream=30"},
		"ingress-nginx-old": {replaceInBaseLine(`- -`, `- [192.0.2.1] - -`) + ` 80 0.031 [web] - - - -`, "request=31"},
		"npm-proxy":         {npmProxy, "host=app.example.com|protocol="},
		"npm-standard":      {npmStandard, "host=app.example.com|protocol="},
		"alb":               {albLine, albHit},
		"elb":               {strings.Replace(albLine[len("h2 "):], "app/web/0123", "web", 1), albHit},
		"envoy":             {envoyLine, envoyHit},
		"istio":             {istioLine, envoyHit + "|peer=192.0.2.1:50123"},
		"cloudfront":        {cloudFrontLine, cloudFrontHit},
		"btlogjson":         {btPrefix + btLine, btHit},
	}
	for _, name := range ListPresetNames() {
		p := newTestParser(mustCompilePreset(t, name))
		assertParsed(t, p, lines[name][0], lines[name][1])
		assertParsed(t, p, lines[name][0]+"\textra \"field\"", lines[name][1])
	}
	if _, ok := CompilePreset("nonesuch"); ok {
		t.Error("CompilePreset accepted an unknown name")
	}
}

// newCombinedParsers returns a parser for each configuration that accepts the combined format.
func newCombinedParsers(t *testing.T) []*Parser {
	return []*Parser{
		newTestParser(), newTestParser(mustCompilePreset(t, "combined")),
		newTestParser(mustCompile(t, combinedTemplate, "")), newTestParser(mustCompile(t, combinedTemplate, "default")),
	}
}

func TestParseAcceptsAtypicalValues(t *testing.T) {
	const request, noRequest = `GET /a?b HTTP/1.1`, "method=|protocol=|target="
	for _, p := range newCombinedParsers(t) {
		for line, expected := range map[string]string{
			replaceInBaseLine(request, `-`):                              noRequest,
			replaceInBaseLine(request, ``):                               noRequest,
			replaceInBaseLine(request, `HELLO`):                          noRequest + "HELLO",
			replaceInBaseLine(request, `\x16\x03\x01 \xA5`):              noRequest + "\x16\x03\x01 \xA5",
			replaceInBaseLine(request, `GET /old`):                       "target=/old|protocol=",
			replaceInBaseLine(request, `GET  /a?b  HTTP/1.1 `):           "",
			replaceInBaseLine(request, `GET /a b HTTP/1.1`):              "target=/a b",
			replaceInBaseLine(request, `OPTIONS * HTTP/2`):               "method=OPTIONS|target=*|protocol=HTTP/2",
			replaceInBaseLine(request, `GET http://a.example/ HTTP/1.1`): "target=http://a.example/",
			replaceInBaseLine(request, `GET /\xE4\xb8\xAD\x5C HTTP/1.1`): `target=/中\`,
			replaceInBaseLine(` 200 `, ` 000 `):                          "status=0",
			replaceInBaseLine(` 200 `, ` 009 `):                          "status=9",
			replaceInBaseLine(` 200 `, ` 499 `):                          "status=499",
			replaceInBaseLine(` 512`, ` 5000000000`):                     "bytes=5000000000",
			replaceInBaseLine(` 512`, ` 99999999999999999999`):           "bytes=0",
			replaceInBaseLine(`(x; y)`, `8\x22 z`):                       `agent=Agent/1 8" z`,
			replaceInBaseLine(`(x; y)`, `8\" z`):                         `agent=Agent/1 8" z`,
			replaceInBaseLine(`(x; y)`, `\\`):                            `agent=Agent/1 \`,
			replaceInBaseLine(`(x; y)`, `\q\x2`):                         `agent=Agent/1 \q\x2`,
			replaceInBaseLine(`(x; y)`, "\xD6\xD0"):                      "agent=Agent/1 \xD6\xD0",
			replaceInBaseLine(`/a?b`, "/"+strings.Repeat("b", 200_000)):  "target=/" + strings.Repeat("b", 200_000),
		} {
			assertParsed(t, p, line, expected)
		}
	}
}

func TestParseAcceptsUnescapedQuotes(t *testing.T) {
	for _, p := range []*Parser{newTestParser(), newTestParser(mustCompile(t, combinedTemplate, "")), newTestParser(mustCompile(t, combinedTemplate, "none"))} {
		assertParsed(t, p, replaceInBaseLine(`(x; y)`, `8" z`), `agent=Agent/1 8" z`)
		assertParsed(t, p, replaceInBaseLine(`(x; y)`, `"a" z`), `agent=Agent/1 "a" z`)
		assertParsed(t, p, replaceInBaseLine(`/a?b`, `/"a"`), `target=/"a"`)
	}
}

func TestParseAcceptsTruncatedLines(t *testing.T) {
	afterStatus := strings.Index(baseLine, " 512")
	for _, p := range newCombinedParsers(t) {
		assertParsed(t, p, baseLine[:afterStatus], noHeaders+"|bytes=0")
		assertParsed(t, p, commonLine+` "https://exa`, "referrer=https://exa|agent=absent")
		assertParsed(t, p, commonLine+` "-" "`, noHeaders)
		assertParsed(t, p, commonLine+` "-" "Agent/1 (x`, "referrer=|agent=Agent/1 (x")
		var rec Record
		for n := range len(baseLine) {
			err := p.Parse([]byte(baseLine[:n]), &rec)
			if (err == nil) != (n >= afterStatus) || err == nil && rec.Status != 200 {
				t.Errorf("%q: status %d, error %v", baseLine[:n], rec.Status, err)
			}
		}
	}
}

func TestParseRecoversConcatenatedLines(t *testing.T) {
	second := strings.NewReplacer("192.0.2.1", "198.51.100.7", "12:00:00", "12:00:09", "200", "404", "/a?b", "/c").Replace(baseLine)
	for _, p := range newCombinedParsers(t) {
		assertParsed(t, p, strings.TrimSuffix(commonLine, ` HTTP/1.1" 200 512`)+second,
			"time=2025-03-10T12:00:09+00:00|peer=198.51.100.7|target=/c|status=404")
	}
	for _, c := range []struct {
		first, second string
		formatLists   [][]*Format
	}{
		{baseLine, second, [][]*Format{nil, {mustCompilePreset(t, "combined")}, {mustCompile(t, combinedTemplate, "")}, {mustCompile(t, combinedTemplate, "default")}}},
		{npmProxy, strings.Replace(npmProxy, " 200 -", " 404 -", 1), [][]*Format{nil, {mustCompilePreset(t, "npm-proxy")}}},
		{nginxJSON, strings.Replace(nginxJSON, "200", "404", 1), [][]*Format{nil}},
	} {
		for n := range len(c.first) + 1 {
			lines := []string{c.first, c.first[:n] + c.second, c.second, c.first}
			for _, formats := range c.formatLists {
				if cut := c.first[:n]; formats != nil && (cut == "192.0.2.1 " || cut == "192.0.2.1 -") {
					continue // indistinguishable from a line of another format
				}
				if h := parseInBatches(&Log{Formats: formats}, lines, len(lines))[1]; h.Status != 200 && h.Status != 404 {
					t.Errorf("%q: got %+v", lines[1], h)
				}
			}
		}
	}
}

func TestParseReturnsRejectionReasons(t *testing.T) {
	const errorLine = `2025/03/10 12:00:00 [error] 7#7: *1 user ` + baseLine
	combinedParser := newTestParser(mustCompilePreset(t, "combined"))
	for line, expected := range map[string]error{
		"":                                   ErrNotAccessLog,
		"hello world":                        ErrNotAccessLog,
		"\x00\xff\x1b[":                      ErrNotAccessLog,
		replaceInBaseLine(" 200 ", " 2000 "): ErrNotAccessLog,
		replaceInBaseLine(" 200 ", " OK "):   ErrNotAccessLog,
		"# exported access log":              ErrComment,
		"#" + baseLine:                       ErrComment,
		errorLine:                            ErrErrorLog,
		"web-1  | " + errorLine:              ErrErrorLog,
		`nginx: [warn] duplicate`:            ErrErrorLog,
		`192.0.2.1 ` + baseTime + ` TCP 200 1 2 0.003 "10.0.0.5:80" "1" "2" "0.000"`: ErrStreamLog,
		baseTime + ` [Client 192.0.2.1:5] UDP 200 1 2 0.003 [Sent-to 10.0.0.5:53]`:   ErrStreamLog,
		replaceInBaseLine("10/Mar", "30/Feb"):                                        ErrBadTime,
	} {
		assertRejected(t, newTestParser(), line, expected)
		if expected == ErrNotAccessLog { //nolint:errorlint // the table contains unwrapped sentinel errors
			expected = ErrWrongFormat
		}
		assertRejected(t, combinedParser, line, expected)
	}
}
