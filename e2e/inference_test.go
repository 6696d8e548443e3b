package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// renderVisits returns the lines of five requests in template: two page views by two people, an
// asset, a robot's request and an error.
func renderVisits(template string) (lines []string) {
	for i, r := range []struct {
		client, method, target, status, referrer, agent string
		size, millis                                    int
	}{
		{"81.2.69.160", "GET", "/docs", "200", "https://duckduckgo.com/", firefoxUserAgent, 7300, 40},
		{"81.2.69.160", "GET", "/site.css", "200", "https://shop.example/docs", firefoxUserAgent, 610, 1},
		{"61.144.56.20", "GET", "/cart?step=1", "200", "-", firefoxUserAgent, 2450, 300},
		{"157.55.39.1", "GET", "/docs", "200", "-", "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)", 7300, 30},
		{"61.144.56.20", "POST", "/pay", "503", "https://shop.example/cart", firefoxUserAgent, 190, 2000},
	} {
		values := map[string]string{
			"remote_addr": r.client, "request_method": r.method, "request_uri": r.target, "status": r.status, "http_referer": r.referrer,
			"http_user_agent": r.agent, "request": r.method + " " + r.target + " HTTP/1.1", "host": "shop.example",
			"time_local": fmt.Sprintf("02/Apr/2025:09:30:0%d +0000", i), "time_iso8601": fmt.Sprintf("2025-04-02T09:30:0%dZ", i),
			"body_bytes_sent": fmt.Sprint(r.size), "bytes_sent": fmt.Sprint(r.size + 210), "request_length": fmt.Sprint(520 + 70*i),
			"header_length": fmt.Sprint(900 - 60*i),
			"request_time":  fmt.Sprintf("%.3f", float64(r.millis)/1000), "millis": fmt.Sprint(r.millis),
		}
		lines = append(lines, os.Expand(template, func(name string) string { return values[name] })+"\n")
	}
	return lines
}

const (
	commonStart   = `$remote_addr - - [$time_local] "$request" $status `
	quotedHeaders = ` "$http_referer" "$http_user_agent"`
	// reorderedTemplate is misread by any parser that assumes the combined format.
	reorderedTemplate = commonStart + `$status $body_bytes_sent $request_time "$http_user_agent" "$http_referer" TLSv1.3`
)

var visitMetrics = map[string]int64{"rejected": 0, "hits": 5, "pv": 2, "uv": 2, "ips": 3, "bytes": 17850, "country CN": 2, "page /cart": 1, "site shop.example": 5}

func TestReportInfersFormat(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{
		"agent alone":              commonStart + `$body_bytes_sent "$http_user_agent"`,
		"agent before referrer":    commonStart + `$body_bytes_sent "$http_user_agent" "$http_referer"`,
		"duration before referrer": commonStart + `$body_bytes_sent $request_time` + quotedHeaders + ` 10.1.0.4:9080 $status "http://$host"`,
		"number before size":       commonStart + `$status $body_bytes_sent` + quotedHeaders,
		"client late in the line":  `10.1.0.2 - - [$time_local] "$request" $status $body_bytes_sent` + quotedHeaders + ` 91aa02bc33dd44ee-FRA $remote_addr - DE`,
		"duration after peer":      `$remote_addr $request_time MISS [$time_local] $host "$request" $status $body_bytes_sent` + quotedHeaders,
		"unquoted headers":         `[$time_local] $host $remote_addr $request_time "$request" $status $body_bytes_sent $bytes_sent $http_referer $http_user_agent`,
		"LTSV":                     "host:$remote_addr\ttime:[$time_local]\treq:$request\tstatus:$status\tsize:$body_bytes_sent\tua:$http_user_agent",
		"Traefik":                  commonStart + `$body_bytes_sent` + quotedHeaders + ` 12 "shop@file" "http://10.1.0.4:80" ${millis}ms`,
		"load balancer": `https $time_iso8601 app/shop/77aa $remote_addr:41000 10.1.0.4:80 0.000 $request_time 0.000 $status $status $request_length ` +
			`$body_bytes_sent "$request_method https://$host:443$request_uri HTTP/1.1" "$http_user_agent" - -`,
		"Envoy JSON": `{"start_time":"$time_iso8601","method":"$request_method","x-envoy-origin-path":"$request_uri","response_code":$status,` +
			`"bytes_sent":$body_bytes_sent,"duration":$millis,"user-agent":"$http_user_agent","downstream_remote_address":"$remote_addr:41000"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runReport(t, writeFile(t, t.TempDir(), "shop.example.log", strings.Join(renderVisits(template), ""))).assertMetrics(t, visitMetrics)
		})
	}
}

func TestCommandsShowInferredFormat(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "shop.example.log", strings.Join(renderVisits(reorderedTemplate), ""))
	result := runWeir(t, "report", log, "--format", "json")
	directive := regexp.MustCompile(`log_format .*`).FindString(result.stderr)
	if !strings.Contains(result.stderr, "unused columns are $unused_integer_7, $unused_12") {
		t.Errorf("the unused columns are not named: %s", result.stderr)
	}
	if got, expected := runReport(t, log, "--log-format", directive).getMetrics(), parseReport(t, result.stdout).getMetrics(); !maps.Equal(got, expected) {
		t.Errorf("with %q: got %v, expected %v", directive, got, expected)
	}

	ambiguous := writeFile(t, dir, "other.log", strings.Join(renderVisits(`$request_length $header_length $remote_addr [$time_local] "$request" $status`), ""))
	assertFindings(t, runDoctor(t, log, ambiguous, "--data", filepath.Join(dir, "data")), 0,
		`ok +format .*shop.example.log: the format is inferred`, ` +`+regexp.QuoteMeta(directive), `warn +format .*other.log: .* ambiguous: column`)
}

func TestRunInfersFormatOfLogThatStartsEmpty(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "shop.example.log", "")
	weirProcess := startWeir(t, "run", log, "--data", filepath.Join(dir, "data"))
	for i, line := range renderVisits(reorderedTemplate) {
		appendFile(t, log, line)
		weirProcess.waitForLines(i + 1)
	}
	weirProcess.fetchReport("").assertMetrics(t, visitMetrics)
	weirProcess.waitForOutput("log_format inferred")
}

func TestReportNamesAmbiguousSeparator(t *testing.T) {
	t.Parallel()
	const template = `$time_local-$status-$body_bytes_sent-$request_time-$http_x_forwarded_for-$remote_addr-$request_method-$request_uri-$http_user_agent`
	log := writeFile(t, t.TempDir(), "access.log", strings.Join(renderVisits(strings.Replace(template, "$http_x_forwarded_for", "-", 1)), ""))
	if result := runCommand(t, newWeirCommand(t, "report", log, "--log-format", template)); !strings.Contains(result.stderr, "separator is ambiguous") {
		t.Errorf("got %+v, expected an error about the separator", result)
	}
}
