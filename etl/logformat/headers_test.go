package logformat

import "testing"

func TestParseFetchMetadataAndContentType(t *testing.T) {
	const jsonStart = `{"time":"2025-03-10T12:00:00Z","status":200,`
	all := [3]string{"document", "prefetch;prerender", "text/html; charset=utf-8"}
	for _, c := range []struct {
		template, line string
		expected       [3]string
	}{
		{
			combinedTemplate + ` "$http_sec_fetch_dest" "$http_sec_purpose" "$sent_http_content_type"`,
			baseLine + ` "document" "prefetch;prerender" "text/html; charset=utf-8"`, all,
		},
		{
			`$msec|$status|$http_sec_purpose|$http_purpose|$sent_http_content_type|$upstream_http_content_type`,
			`1741608000.000|200|-|prefetch|-|text/css; charset=gbk`, [3]string{"", "prefetch", "text/css; charset=gbk"},
		},
		{"", baseLine + ` sec_fetch_dest="document" sec_purpose="prefetch;prerender" sent_content_type="text/html; charset=utf-8"`, all},
		{"", baseLine + ` sec_fetch_dest="-" sec_purpose="-" sent_content_type="-"`, [3]string{}},
		{"", jsonStart + `"uri":"/","http_sec_fetch_dest":"document","http_sec_purpose":"prefetch;prerender",` +
			`"sent_http_content_type":"text\/html; charset=utf-8"}`, all},
		{"", jsonStart + `"request":{"uri":"/","headers":{"Sec-Fetch-Dest":["document"],"Sec-Purpose":["prefetch;prerender"],` +
			`"Content-Type":["text/plain"]}},"resp_headers":{"Content-Type":["text/html; charset=utf-8"]}}`, all},
		{"", jsonStart + `"uri":"/","content_type":"text/plain"}`, [3]string{}},
	} {
		p := newTestParser()
		if c.template != "" {
			p = newTestParser(mustCompile(t, c.template, ""))
		}
		rec := Record{FetchDest: []byte("stale"), Purpose: []byte("stale"), ContentType: []byte("stale")}
		err := p.Parse([]byte(c.line), &rec)
		if got := [3]string{string(rec.FetchDest), string(rec.Purpose), string(rec.ContentType)}; err != nil || got != c.expected {
			t.Errorf("%s\ngot %q, %v; expected %q", c.line, got, err, c.expected)
		}
	}
}
