package logformat

import (
	"strings"
	"testing"
)

const (
	albLine = `h2 2025-03-10T12:00:00.250000Z app/web/0123 192.0.2.1:50123 10.0.0.5:80 0.001 0.010 0.001 200 200 80 512 ` +
		`"GET https://a.example:443/a?b HTTP/1.1" "Agent/1 (x; y)" TLS_AES_128_GCM_SHA256 TLSv1.3`
	albHit = "time=2025-03-10T12:00:00.25+00:00|peer=192.0.2.1:50123|host=a.example:443|referrer=|request=12"

	envoyStart = `[2025-03-10T12:00:00.000Z] "GET /a?b HTTP/1.1" 200 - `
	envoyEnd   = `80 512 12 10 "1.1.1.1" "Agent/1 (x; y)" "5f0c2b1e-0000-4000-8000-000000000001" "a.example" "10.0.0.5:80"`
	envoyLine  = envoyStart + envoyEnd
	istioLine  = envoyStart + `via_upstream - "-" ` + envoyEnd + ` outbound|80||web.shop.svc 10.0.0.9:41000 10.0.0.9:8080 192.0.2.1:50123 - default`
	envoyHit   = "peer=|forwarded=1.1.1.1|host=a.example|referrer=|request=12|upstream=10"

	cloudFrontLine = "2025-03-10\t12:00:00\tAMS1-C1\t512\t192.0.2.1\tGET\td1.cloudfront.net\t/a\t200\thttps://example.org/\t" +
		"Agent/1%20(x;%20y)\tb\t-\tHit\tAbC==\ta.example\thttps\t80\t0.012\t-\tTLSv1.3\tTLS_AES_128_GCM_SHA256\tHit\tHTTP/1.1\t-"
	cloudFrontHit = "time=2025-03-10T12:00:00 instant|host=a.example|request=12"

	haproxyLine = `Mar 10 12:00:01 lb1 haproxy[7]: 192.0.2.1:50123 [10/Mar/2025:12:00:00.250] web~ shop/s1 0/0/1/10/12 200 512 - - ---- ` +
		`3/3/1/1/0 0/0 "GET /a?b HTTP/1.1"`
	haproxyHit = "time=2025-03-10T12:00:00.25 wall|peer=192.0.2.1:50123|request=12"
)

func TestParseReadsFrontEnds(t *testing.T) {
	for line, expected := range map[string]string{
		albLine: albHit,
		strings.Replace(albLine, "10.0.0.5:80 0.001 0.010 0.001 200 200", "- -1 -1 -1 503 -", 1): albHit + "|status=503|request=-1",
		envoyLine: envoyHit,
		strings.Replace(envoyLine, "200 - 80 512 12 10", "0 DC,UF 80 0 12 -", 1): envoyHit + "|status=0|bytes=0|upstream=-1",
		istioLine:      envoyHit + "|peer=192.0.2.1:50123",
		cloudFrontLine: cloudFrontHit,
		strings.ReplaceAll(cloudFrontLine, "%20", "%2520"): cloudFrontHit,
		haproxyLine: haproxyHit + "|" + noHeaders,
		strings.Replace(haproxyLine, "shop/s1 0/0/1/10/12 200", "web/<NOSRV> -1/-1/-1/-1/12 -1", 1):       haproxyHit + "|status=0|" + noHeaders,
		strings.Replace(haproxyLine, `0/0 "`, `0/0 {a.example|https://example.org/|Agent/1 (x; y)} "`, 1): haproxyHit + "|host=a.example",
		baseLine + ` 7 "web@docker" "http://10.0.0.5:80" 12ms`:                                            "request=12",
		`{"ClientIP":"192.0.2.1","ClientRequestHost":"a.example","ClientRequestMethod":"GET","ClientRequestURI":"/a?b",` +
			`"ClientRequestBytes":80,"ClientRequestProtocol":"HTTP/1.1","ClientRequestReferer":"https://example.org/",` +
			`"ClientRequestUserAgent":"Agent/1 (x; y)","EdgeEndTimestamp":1741608009000000000,"EdgeResponseBytes":512,` +
			`"OriginResponseStatus":0,"EdgeResponseStatus":200,"EdgeStartTimestamp":1741608000000000000,"EdgeTimeToFirstByteMs":12,` +
			`"OriginResponseDurationMs":10}`: "time=2025-03-10T12:00:00 instant|host=a.example|request=12|upstream=10",
		`{":authority":"a.example","bytes_received":80,"bytes_sent":512,"downstream_remote_address":"192.0.2.1","duration":12,` +
			`"method":"GET","protocol":"HTTP/1.1","response_code":200,"start_time":"2025-03-10T12:00:00.000Z","user-agent":"Agent/1 (x; y)",` +
			`"x-envoy-origin-path":"/a?b","x-envoy-upstream-service-time":"10"}`: "host=a.example|referrer=|request=12|upstream=10",
	} {
		assertParsed(t, newTestParser(), line, expected)
	}
}

func TestParseFollowsFieldsDirectives(t *testing.T) {
	p := newTestParser()
	const utc = "time=2025-03-10T12:00:00 instant|protocol=|"
	assertRejected(t, p, "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port c-ip cs(User-Agent) sc-status sc-substatus time-taken", ErrComment)
	assertParsed(t, p, "2025-03-10 12:00:00 10.0.0.9 GET /a b 443 192.0.2.1 Agent/1+(x;++y) 200 0 12", utc+"agent=Agent/1 (x; +y)|referrer=|bytes=0|request=12")
	assertRejected(t, p, "#Fields: c-ip date time cs-method cs-uri-stem sc-bytes sc-status cs(Referer)", ErrComment)
	assertParsed(t, p, "192.0.2.1\t2025-03-10\t12:00:00\tGET\t/%E4%B8%AD\t512\t200\thttps://example.org/", utc+"agent=absent|target=/%E4%B8%AD")
}

func TestScanDirectivesInformsEveryParser(t *testing.T) {
	log := new(Log)
	log.ScanDirectives([]byte("\ufeff#Software: IIS\r\n#Fields: date time c-ip cs-uri sc-status\r\n"))
	log.ScanDirectives([]byte("2025-03-10 12:00:00 192.0.2.1 /a 200\r\n#Fields: date time c-ip cs-uri cs-bytes sc-status sc-bytes\r\n"))
	var rec Record
	if err := log.NewParser().ParseMore([]byte("2025-03-10 12:00:00 192.0.2.1 /a 404 200 301"), &rec); err != nil || rec.Status != 200 || rec.Bytes != 301 {
		t.Errorf("got %+v, %v; expected status 200 and 301 bytes", convertToHit(&rec), err)
	}
}

func TestParseReadsLabelledValues(t *testing.T) {
	for line, expected := range map[string]string{
		"time:" + baseTime + "\thost:192.0.2.1\tforwardedfor:1.1.1.1, 10.0.0.1\treq:GET /a?b HTTP/1.1\tstatus:200\tsize:512\t" +
			"referer:https://example.org/\tua:Agent/1 (x; y)\treqtime:0.012\tcache:-\tapptime:0.010\tvhost:a.example": "forwarded=1.1.1.1, 10.0.0.1|request=12|upstream=10|host=a.example",
		"ua:Agent/1 (x; y)\treqsize:200\tsize:512\tstatus:200\tmethod:GET\turi:/a?b\thost:192.0.2.1\treqtime_microsec:12000\ttime:2025-03-10T12:00:00Z": "protocol=|referrer=|request=12",
		`time="10/Mar/2025:12:00:00 +0000" client=192.0.2.1 method=GET request="GET /a?b HTTP/1.1" request_length=404 status=200 ` +
			`bytes_sent=700 body_bytes_sent=512 referer=https://example.org/ user_agent="Agent/1 (x; y)" upstream_addr=10.0.0.5:80 ` +
			`upstream_status=502 request_time=0.012 upstream_connect_time=0.001 upstream_response_time=0.010`: "request=12|upstream=10",
		`ts=1741608000.000, src="192.0.2.1", site="a.example", status="200", bytes_in="80", bytes_out="512", uri_path="/a", uri_query="b", ` +
			`http_method="GET", duration=12ms`: noHeaders + "|time=2025-03-10T12:00:00 instant|protocol=|host=a.example|request=12",
		`t=2025-03-10T12:00:00Z|a=192.0.2.1|r=GET /a?b HTTP/1.1|s=200|b=512|f=https://example.org/|u=Agent/1 (x; y)`: "",
		baseTime + ` status: 200 size: 512 ip: 192.0.2.1 request: "GET /a?b HTTP/1.1" agent: "Agent/1 (x; y)"`:       "referrer=",
	} {
		assertParsed(t, newTestParser(), line, expected)
	}
}

func TestParseIdentifiesUnknownJSONKeysByValue(t *testing.T) {
	const line = `{"when":"2025-03-10T12:00:00Z","server_addr":"10.0.0.9","visitor":"192.0.2.1","document_root":"/srv/www","action":"GET",` +
		`"resource":"\/a?b","upstream_status":502,"final_status":200,"size":512,"browser":"Agent/1 (x; y)"}`
	assertParsed(t, newTestParser(), line, "protocol=|referrer=")
	assertRejected(t, newTestParser(), strings.Replace(line, `\/a?b`, "a", 1), ErrNoPath)
}

func TestParseReadsExponentNotation(t *testing.T) {
	for duration, expected := range map[string]string{"1.5E-02": "15", "1.5e-2": "15", "1.5E+00": "1500", "2E1": "20000"} {
		assertParsed(t, newTestParser(), strings.Replace(nginxJSON, `"status"`, `"request_time":`+duration+`,"status"`, 1), "request="+expected)
	}
}
