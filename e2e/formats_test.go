//go:build servers

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

const combinedFormat = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`

// formatCase is a log_format in real-world use, with flags for the fields that it lacks.
type formatCase struct {
	name, directive      string
	noAgent, noForwarded bool
}

var formatCases = []formatCase{
	{name: "main", directive: `'` + combinedFormat + ` "$http_x_forwarded_for"'`},
	{name: "plain", directive: `'` + combinedFormat + `'`, noForwarded: true},
	{name: "common", directive: `'$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent'`, noAgent: true, noForwarded: true},
	{name: "vhost", directive: `'$host:$server_port ` + combinedFormat + `'`, noForwarded: true},
	{name: "listfirst", directive: `'$http_x_forwarded_for ` + combinedFormat + `'`},
	{name: "extra", directive: `'` + combinedFormat + ` "$http_x_forwarded_for" rt=$request_time urt="$upstream_response_time" $request_id'`},
	{name: "ingress", noForwarded: true, directive: `'` + combinedFormat + ` $request_length $request_time [$upstream_name] [] $upstream_addr ` +
		`$upstream_response_length $upstream_response_time $upstream_status $request_id'`},
	{name: "oldingress", noForwarded: true, directive: `'$remote_addr - [$remote_addr] - $remote_user [$time_local] "$request" $status $body_bytes_sent ` +
		`"$http_referer" "$http_user_agent" $request_length $request_time [$upstream_name] $upstream_addr $upstream_response_length ` +
		`$upstream_response_time $upstream_status'`},
	{name: "npmproxy", noForwarded: true, directive: `'[$time_local] $upstream_cache_status $upstream_status $status - $request_method $scheme $host ` +
		`"$request_uri" [Client $remote_addr] [Length $body_bytes_sent] [Gzip $gzip_ratio] [Sent-to $upstream_name] "$http_user_agent" "$http_referer"'`},
	{name: "npmstandard", noForwarded: true, directive: `'[$time_local] $status - $request_method $scheme $host "$request_uri" [Client $remote_addr] ` +
		`[Length $body_bytes_sent] [Gzip $gzip_ratio] "$http_user_agent" "$http_referer"'`},
	{name: "json", directive: `escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","http_x_forwarded_for":"$http_x_forwarded_for",` +
		`"request":"$request","status":$status,"body_bytes_sent":$body_bytes_sent,"http_referer":"$http_referer","http_user_agent":"$http_user_agent"}'`},
	{name: "nested", noForwarded: true, directive: `escape=json '{"@timestamp":"$time_iso8601","client":{"ip":"$remote_addr"},"url":{"original":"$request_uri"},` +
		`"http":{"request":{"method":"$request_method"},"response":{"status_code":$status,"body":{"bytes":$body_bytes_sent}}},` +
		`"user_agent":{"original":"$http_user_agent"}}'`},
	{name: "tabs", directive: `'$msec\t$http_x_forwarded_for\t$remote_addr\t$request_method\t$request_uri\t$status\t$body_bytes_sent\t$http_user_agent'`},
	{name: "raw", directive: `escape=none '$time_iso8601 $status $body_bytes_sent $remote_addr [$http_x_forwarded_for] $request "$http_user_agent"'`},
}

// The BT panel's format has no time, and is sent by syslog.
const btDirective = `escape=json '{"server_addr": "$server_addr","server_port": $server_port,"host":"$http_host",` +
	`"x_forwarded_for":"$http_x_forwarded_for","remote_addr":"$remote_addr","remote_port":$remote_port,"protocol":"$server_protocol",` +
	`"req_length":$request_length,"method":"$request_method","uri":"$request_uri","status":$status,"sent_bytes":$body_bytes_sent,` +
	`"referer":"$http_referer","user_agent":"$http_user_agent","upstream_addr":"$upstream_addr","upstream_status":"$upstream_status",` +
	`"upstream_response_time":"$upstream_response_time","take_time":$request_time,"from_data":"$request_body"}'`

var formatRequests = []struct{ method, target, user, agent, forwarded string }{
	{"GET", "/", "", firefoxUserAgent, ""},
	{"GET", "/a?x=1&y=%22", "ann [01/Jan/2000:00:00:00 +0000] b", firefoxUserAgent, "8.8.8.8"},
	{"GET", "/%E4%B8%AD", "", firefoxUserAgent + ` "quoted" \ é`, "114.114.114.114, 10.0.0.1"},
	{"GET", "/app.js", "", firefoxUserAgent, "2001:4860:4860::8888"},
	{"GET", "/a", "", "", "unknown"},
	{"GET", "/a", "", "curl/8.5.0", "8.8.8.8"},
	{"POST", "/a", "", firefoxUserAgent, "8.8.8.8"},
	{"GET", "/missing", "", firefoxUserAgent, ""},
	{"GET", "/down", "", firefoxUserAgent, ""},
}

func TestAllNginxFormatsGiveSameReport(t *testing.T) {
	t.Parallel()
	syslog, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer syslog.Close()
	block := fmt.Sprintf("log_format bt %s;\naccess_log syslog:server=%s,nohostname,tag=nginx__shop__access bt;\n", btDirective, syslog.LocalAddr())
	for _, f := range formatCases {
		block += fmt.Sprintf("log_format %[1]s %[2]s;\naccess_log {{dir}}/logs/%[1]s.log %[1]s;\n", f.name, f.directive)
	}
	nginx := nginxtest.Start(t, block+`server { listen {{listen}}; set $upstream_name shop-web-80;
		location / { return 200 "hello"; } location /missing { return 404; } location /down { proxy_pass http://unix:{{dir}}/none; } }`)

	var received strings.Builder
	for _, r := range formatRequests {
		request, _ := http.NewRequestWithContext(t.Context(), r.method, nginx.URL+r.target, nil)
		request.Header.Set("User-Agent", r.agent)
		if r.user != "" {
			request.SetBasicAuth(strings.ReplaceAll(r.user, ":", "."), "secret")
		}
		if r.forwarded != "" {
			request.Header.Set("X-Forwarded-For", r.forwarded)
		}
		response, err := http.DefaultClient.Do(request)
		must.Succeed(t, err)
		response.Body.Close()
		packet := make([]byte, 4096)
		n, _, err := syslog.ReadFrom(packet)
		must.Succeed(t, err)
		fmt.Fprintf(&received, "%s\n", packet[:n])
	}
	http.DefaultClient.CloseIdleConnections()
	nginx.Stop()
	logs := filepath.Join(nginx.Dir, "logs")
	writeFile(t, logs, "bt.log", received.String())

	computeMetrics := func(f formatCase, file string, args ...string) map[string]int64 {
		if f.noAgent {
			args = append(args, "--include-bots")
		}
		if f.noForwarded {
			args = append(args, "--trusted-proxy", "none")
		}
		r := runReport(t, append(args, filepath.Join(logs, file+".log"))...)
		// A syslog time is in nginx's zone, which need not be the test's.
		r.Sites, r.Days = nil, nil
		if f.noAgent {
			r.Totals.UV, r.Totals.Visits, r.Channels, r.BotCategories = 0, 0, nil, nil
		}
		return r.getMetrics()
	}
	runReport(t, filepath.Join(logs, "main.log")).assertMetrics(t, map[string]int64{
		"hits": 9, "rejected": 0, "pv": 3, "uv": 3, "ips": 4, "status 200": 7, "status 404": 1, "status 502": 1, "country CN": 1, "page /中": 1,
	})
	for _, f := range append(formatCases, formatCase{name: "bt", directive: btDirective}) {
		t.Run(f.name, func(t *testing.T) {
			expected := computeMetrics(f, "main")
			for _, args := range [][]string{{"--log-format", "log_format x " + f.directive + ";"}, nil} {
				if diff := cmp.Diff(expected, computeMetrics(f, f.name, args...)); diff != "" {
					content, _ := os.ReadFile(filepath.Join(logs, f.name+".log"))
					t.Errorf("with %q:\n%s\n%s", args, diff, content)
				}
			}
		})
	}
	// All the logs contain the same requests, so weir must read only one of them.
	runReport(t, "--nginx-conf", nginx.Conf).assertMetrics(t, map[string]int64{"hits": 9, "pv": 3, "ips": 4})
}
