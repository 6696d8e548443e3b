package logformat

import (
	"strings"
	"testing"
)

const (
	nginxJSON = `{"time_iso8601":"2025-03-10T12:00:00+00:00","remote_addr":"192.0.2.1","request":"GET /a?b HTTP/1.1",` +
		`"status":200,"body_bytes_sent":"512","http_referer":"https://example.org/","http_user_agent":"Agent/1 (x; y)"}`

	btPrefix = `<190>Mar 10 12:00:00 nginx__shop__access: `
	btLine   = `{"server_addr": "10.0.0.9","server_port": 443,"host":"a.example","x_forwarded_for":"",` +
		`"remote_addr":"192.0.2.1","remote_port":50123,"protocol":"HTTP/1.1","req_length":80,"method":"GET",` +
		`"uri":"/a?b","status":200,"sent_bytes":512,"referer":"https://example.org/","user_agent":"Agent/1 (x; y)",` +
		`"upstream_addr":"","upstream_status":"","upstream_response_time":"","take_time":0.012,` +
		`"from_data":"{\"status\":500,\"time\":\"2000-01-01T00:00:00Z\"}"}`
	btHit = "time=2025-03-10T12:00:00 wall|host=a.example|request=12"
)

func TestParseDetectsJSONDialects(t *testing.T) {
	p := newTestParser()
	for line, expected := range map[string]string{
		nginxJSON:         "",
		btPrefix + btLine: btHit,
		// The format of ELK tutorials, where "host" is the server's address.
		`{"@timestamp":"2025-03-10T12:00:00+00:00","host":"10.0.0.9","clientip":"192.0.2.1","size":512,"responsetime":0.012,` +
			`"upstreamtime":"0.010","upstreamhost":"10.0.0.5:80","http_host":"a.example","url":"/a","xff":"1.1.1.1",` +
			`"referer":"https://example.org/","agent":"Agent/1 (x; y)","status":"200"}`: "host=a.example|forwarded=1.1.1.1|method=absent|target=/a|protocol=|request=12|upstream=10",
		// The format for alp, where "host" is the client's address.
		`{"time":"10/Mar/2025:12:00:00 +0000","host":"192.0.2.1","method":"GET","uri":"/a","args":"b","status":"200",` +
			`"body_bytes":"512","referer":"https://example.org/","ua":"Agent/1 (x; y)"}`: "protocol=",
		// Elastic Common Schema, nested and dotted.
		`{"@timestamp":"2025-03-10T12:00:00Z","host":{"name":"web1","ip":"10.0.0.9"},"agent":{"type":"filebeat"},` +
			`"source":{"ip":"192.0.2.1","bytes":80,"geo":{"ip":"6.6.6.6"}},"event":{"duration":12000000},` +
			`"http":{"request":{"method":"GET","referrer":"https://example.org/","body":{"bytes":7},"bytes":80},` +
			`"response":{"status_code":200,"body":{"bytes":512}}},"url":{"original":"/a?b","domain":"a.example"},` +
			`"user_agent":{"original":"Agent/1 (x; y)","name":"Other"}}`: "host=a.example|protocol=|request=12",
		`{"@timestamp":1741608000123,"client.ip":"192.0.2.1","http.request.method":"GET","url.path":"/a","url.query":"b",` +
			`"http.response.status_code":200,"http.response.body.bytes":512,"event.duration":0.012}`: noHeaders + "|time=2025-03-10T12:00:00.123 instant|protocol=|request=12",
		// Datadog, nested and dotted.
		`{"date_access":"2025-03-10T12:00:00Z","status":"ok","network":{"bytes_read":80,"bytes_written":512,` +
			`"destination":{"ip":"10.0.0.9"},"client":{"ip":"192.0.2.1","port":5}},"http":{"url_details":{"queryString":{"status":"500"}},` +
			`"url":"/a?b","method":"GET","status_code":200,"version":"HTTP/1.1","referer":"https://example.org/","useragent":"Agent/1 (x; y)"}}`: "",
		`{"timestamp":"2025-03-10T12:00:00Z","network.bytes_written":512,"network.client.ip":"192.0.2.1","http.method":"GET",` +
			`"http.url":"/a?b","http.status_code":200,"http.useragent":"Agent/1 (x; y)"}`: "protocol=|referrer=",
		// Splunk.
		`{"time_local":"10/Mar/2025:12:00:00 +0000","dest":"a.example","dest_ip":"10.0.0.9","dest_port":"443","src_ip":"10.0.0.2",` +
			`"src":"192.0.2.1","user":"-","protocol":"HTTP/1.1","status":"200","bytes_in":"80","bytes_out":"512",` +
			`"http_referer":"https://example.org/","http_user_agent":"Agent/1 (x; y)","nginx_version":"1.26.0","http_x_forwarded_for":"-",` +
			`"uri_query":"b","uri_path":"/a","http_method":"GET","response_time":"0.010","cookie":"-","request_time":"0.012"}`: "host=a.example|request=12",
		// The json_analytics format of Grafana's Loki dashboards.
		`{"msec": "1741608000.123", "connection": "7", "connection_requests": "1", "pid": "812", "request_id": "9f86d081", ` +
			`"request_length": "80", "remote_addr": "192.0.2.1", "remote_user": "", "remote_port": "50123", ` +
			`"time_local": "10/Mar/2025:12:00:00 +0000", "time_iso8601": "2025-03-10T12:00:00+00:00", "request": "GET /a?b HTTP/1.1", ` +
			`"request_uri": "/a?b", "args": "b", "status": "200", "body_bytes_sent": "512", "bytes_sent": "999", ` +
			`"http_referer": "https://example.org/", "http_user_agent": "Agent/1 (x; y)", "http_x_forwarded_for": "1.1.1.1", ` +
			`"http_host": "a.example", "server_name": "_", "request_time": "0.012", "upstream": "10.0.0.5:80", ` +
			`"upstream_connect_time": "0.001", "upstream_header_time": "0.009", "upstream_response_time": "0.010", ` +
			`"upstream_response_length": "700", "upstream_cache_status": "MISS", "ssl_protocol": "TLSv1.3", "ssl_cipher": "X", ` +
			`"scheme": "https", "request_method": "GET", "server_protocol": "HTTP/1.1", "pipe": ".", "gzip_ratio": "", ` +
			`"http_cf_ray": "", "geoip_country_code": "DE"}`: "time=2025-03-10T12:00:00.123+00:00|host=a.example|forwarded=1.1.1.1|request=12|upstream=10",
		// Caddy.
		`{"level":"info","ts":1741608000.5239,"msg":"handled request","request":{"remote_ip":"192.0.2.1","client_ip":"192.0.2.1",` +
			`"proto":"HTTP/1.1","method":"GET","host":"a.example","uri":"/a?b","headers":{"Status":["500"],"Remote-Addr":["6.6.6.6"],` +
			`"User-Agent":["Agent/1 (x; y)","second"],"Referer":["https://example.org/"]},"tls":{"proto":"h2","server_name":"b"}},` +
			`"duration":4.5e-03,"size":512,"status":200,"resp_headers":{"Date":["Mon, 01 Jan 2001 00:00:00 GMT"]}}`: "time=2025-03-10T12:00:00.523 instant|host=a.example|request=5",
		`{"ts":1741608000,"request":{"remote_ip":"192.0.2.1","proto":"HTTP/1.1","method":"GET","uri":"/a?b","headers":{}},` +
			`"size":512,"status":0}`: "time=2025-03-10T12:00:00 instant|status=0|referrer=|agent=",
		// Traefik.
		`{"ClientAddr":"192.0.2.1","ClientHost":"192.0.2.1","DownstreamContentSize":512,"DownstreamStatus":200,"Duration":12400000,` +
			`"OriginStatus":502,"RequestHost":"a.example","RequestMethod":"GET","RequestPath":"/a?b","RequestProtocol":"HTTP/1.1",` +
			`"StartLocal":"2025-03-10T13:00:00.25+01:00","msg":"","request_User-Agent":"Agent/1 (x; y)","time":"2025-03-10T12:00:05Z"}`: "time=2025-03-10T13:00:00.25+01:00|host=a.example|referrer=|request=12",
		// Google Cloud's names.
		`{ "timestamp" : "2025-03-10 12:00:00", "httpRequest": { "requestMethod": "GET", "requestUrl": "/a?b", "requestSize": 80, ` +
			`"status": 200, "responseSize": "512", "userAgent": "Agent/1 (x; y)", "remoteIp": "192.0.2.1", ` +
			`"referer": "https://example.org/", "latency": "0.012s", "protocol": "HTTP/1.1" } }`: "time=2025-03-10T12:00:00 wall|request=12",
		`{"upstream":{"status":"502","addr":"10.0.0.5:80","response_time":"0.010"},"nginx":` + nginxJSON + `}`: "upstream=10",
	} {
		assertParsed(t, p, line, expected)
	}
}

func TestParseAcceptsMalformedNginxJSON(t *testing.T) {
	p := newTestParser()
	for _, c := range [][3]string{
		{`200`, `000`, "status=0"},
		{`"status"`, `"gzip_ratio":,"cache":-,"x":null,"status"`, ""},
		{`"status"`, `"upstream_status":502, 200,"upstream_response_time":0.010, 0.020 : 0.001, "status"`, "upstream=31"},
		{`"status"`, `"upstream_response_time":,"request_time":"","status"`, ""},
		{`"status"`, `"tags":["status",{"status":500},[1]],"status"`, ""},
		{`"status"`, `"msec":1741608000.123,"status"`, "time=2025-03-10T12:00:00.123+00:00"},
		{`"status"`, `"time":0.012,"bytes_sent":999,"uri":"/index.php","protocol":"https","status"`, ""},
		{`"status"`, `"http_x_forwarded_for":"-","http_x_real_ip":"1.1.1.1","status"`, "forwarded=1.1.1.1"},
		{`"status"`, `"client_ip":"1.1.1.1","host":"203.0.113.5","status"`, "forwarded=1.1.1.1|host=203.0.113.5"},
		{`"192.0.2.1"`, `"1.1.1.1, 2.2.2.2"`, "peer=|forwarded=1.1.1.1, 2.2.2.2"},
		{`"GET /a?b HTTP/1.1"`, `"/a?b"`, "method=absent|protocol="},
		{`"2025-03-10T12:00:00+00:00"`, `"10\/Mar\/2025:12:00:00 +0000"`, ""},
		{`(x; y)`, `\x22 \" \u0026 \ud83d\ude00 \ud83d \\x22 ` + "\xff", `agent=Agent/1 " " & 😀 � \x22 ` + "\xff"},
		{`(x; y)`, `8" z`, `agent=Agent/1 8" z`},
		{`"Agent/1 (x; y)"`, `""`, "agent="},
		{`"}`, `",}`, ""},
		{` y)"}`, ``, "agent=Agent/1 (x;"},
	} {
		assertParsed(t, p, strings.Replace(nginxJSON, c[0], c[1], 1), c[2])
	}
}

func TestParseRejectsJSONWithoutRequiredFields(t *testing.T) {
	for line, expected := range map[string]error{
		btLine: ErrNoTime,
		`{`:    ErrNotAccessLog,
		strings.Replace(nginxJSON, "200", `"ok"`, 1):                                                  ErrNoStatus,
		strings.Replace(nginxJSON, "03-10", "13-10", 1):                                               ErrBadTime,
		nginxJSON[:strings.Index(nginxJSON, "200")+2]:                                                 ErrNoStatus,
		`{"time":"2025-03-10T12:00:00Z","level":"info","status":200}`:                                 ErrNotAccessLog,
		`{"time":"2025-03-10T12:00:00Z","remote_addr":"192.0.2.1","status":200,"protocol":"TCP"}`:     ErrStreamLog,
		`{"time":"2025-03-10T12:00:00Z","remote_addr":"192.0.2.1","status":200,"session_time":0.001}`: ErrStreamLog,
	} {
		assertRejected(t, newTestParser(), line, expected)
	}
}

func TestDescribeFormatsListsJSONKeys(t *testing.T) {
	log := new(Log)
	parseInBatches(log, []string{`{"ts":1741608000.5,"who":"192.0.2.1","url":"/a","code":200,"referer":"-","pid":7,"headers":{"X-Secret":["a"]}}`}, 1)
	const expected = `the format is JSON, with time from "ts", peer from "who", path from "url", status from "code", referrer from "referer"; ` +
		`its unused keys are "pid"`
	if formats := log.DescribeFormats(); len(formats) != 1 || formats[0].Summarize() != expected || formats[0].FormatDirective() != "" {
		t.Errorf("got %+v, expected %q without a directive", formats, expected)
	}
}
