package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"weir/internal/traffic"
)

const (
	commonFormat       = `$remote_addr - - [$time_local] "$request" $status $body_bytes_sent`
	combinedFormat     = commonFormat + ` "$http_referer" "$http_user_agent"`
	ingressSuffix      = ` 80 $request_time [shop-web-80] [] 10.0.0.5:80 $body_bytes_sent $request_time $status 00112233445566778899aabbccddeeff`
	proxyManagerFields = `$status - $request_method https $host "$request_uri" [Client $remote_addr] [Length $body_bytes_sent] [Gzip -]`
)

const flatJSON = `{"time":"$time_iso8601","remote_addr":"$remote_addr","request":"$request","status":$status,` +
	`"body_bytes_sent":$body_bytes_sent,"request_time":$request_time,"http_referer":"$http_referer","http_user_agent":"$http_user_agent"}`

// logFormats are line templates. One with explicit set is passed as --log-format, and
// weir detects the others.
var logFormats = []struct {
	name, template string
	explicit       bool
}{
	{name: "combined", template: combinedFormat},
	{name: "common", template: commonFormat},
	{name: "main", template: combinedFormat + ` "-"`},
	{name: "virtual host first", template: `$host:443 ` + combinedFormat},
	{name: "forwarded list first", template: `$remote_addr, 10.0.0.1 ` + strings.Replace(combinedFormat, "$remote_addr", "10.0.0.2", 1)},
	{name: "extra fields", template: combinedFormat + ` "-" rt=$request_time urt="$request_time" host=$host`},
	{name: "ingress-nginx", template: combinedFormat + ingressSuffix},
	{name: "Nginx Proxy Manager, proxy", template: `[$time_local] - $status ` + proxyManagerFields + ` [Sent-to 10.0.0.5] "$http_user_agent" "$http_referer"`},
	{name: "Nginx Proxy Manager, standard", template: `[$time_local] ` + proxyManagerFields + ` "$http_user_agent" "$http_referer"`},
	{name: "JSON, flat", template: flatJSON},
	{name: "JSON, nested", template: `{"@timestamp":"$time_iso8601","client":{"ip":"$remote_addr"},"url":{"original":"$request_uri"},` +
		`"http":{"request":{"method":"$request_method","referrer":"$http_referer"},"response":{"status_code":$status,"body":{"bytes":$body_bytes_sent}}},` +
		`"user_agent":{"original":"$http_user_agent"}}`},
	{name: "BT panel by syslog", template: `<190>Mar  3 12:00:00 nginx__shop__access: {"server_addr": "10.0.0.1","server_port": 443,"host":"$host",` +
		`"x_forwarded_for":"","remote_addr":"$remote_addr","remote_port":50123,"protocol":"HTTP/1.1","req_length":80,"method":"$request_method",` +
		`"uri":"$request_uri","status":$status,"sent_bytes":$body_bytes_sent,"referer":"$http_referer","user_agent":"$http_user_agent",` +
		`"upstream_addr":"","upstream_status":"","upstream_response_time":"","take_time":$request_time,"from_data":""}`},
	{name: "syslog", template: `<190>Mar  3 12:00:00 web1 nginx: ` + combinedFormat},
	{name: "journalctl", template: `2025-03-03T12:00:00+0000 web1 nginx[7]: ` + combinedFormat},
	{name: "Docker json-file", template: `{"log":"` + strings.ReplaceAll(combinedFormat, `"`, `\"`) + `\n","stream":"stdout","time":"$time_iso8601"}`},
	{name: "Compose, colored", template: "\x1b[36mweb-1  |\x1b[0m " + combinedFormat},
	{name: "CRI", template: `2025-03-03T12:00:00.123456789Z stdout F ` + combinedFormat},
	{name: "given with `--log-format`", explicit: true,
		template: `$time_iso8601|$host|$remote_addr|$request_method|$request_uri|$status|$body_bytes_sent|$request_time|$http_referer|$http_user_agent`},
}

type formatsBench struct {
	Bytes int64 `default:"250000000" help:"Size of each log. It is fixed, so that startup time affects all formats equally."`
}

func (f *formatsBench) Run(b *harness) error {
	fmt.Println("| Format | Bytes a line | MB/s | Time per byte against combined |\n|---|---:|---:|---:|")
	var baselineRate float64
	for _, format := range logFormats {
		render := newRenderer(format.template)
		const sampleLineCount = 20_000
		size, err := b.writeLog(b.newTrafficConfig(sampleLineCount, 7), render)
		if err != nil {
			return err
		}
		lines := int(f.Bytes * sampleLineCount / size)
		size, err = b.writeLog(b.newTrafficConfig(lines, 7), render)
		if err != nil {
			return err
		}
		// With one small table, reading the log takes nearly all of the time.
		command := []string{b.Weir, "report", "access.log", "--table", "statuses", "-o", "r.json"}
		if format.explicit {
			command = append(command, "--log-format", format.template)
		}
		candidates := []candidate{b.newCandidate(format.name, command...)}
		if err := b.measureInterleaved(candidates, b.Runs); err != nil {
			return err
		}
		if err := checkCounted(filepath.Join(b.dir, "r.json"), lines); err != nil {
			return fmt.Errorf("%s: %w", format.name, err)
		}
		rate := float64(size) / 1e6 / findMedian(candidates[0].measurements).wall.Seconds()
		if baselineRate == 0 {
			baselineRate = rate
		}
		fmt.Printf("| %s | %d | %.0f | %.2f |\n", format.name, size/int64(lines), rate, baselineRate/rate)
	}
	return nil
}

func newRenderer(template string) func(traffic.Hit, []byte) []byte {
	return func(h traffic.Hit, dst []byte) []byte {
		return append(append(dst, os.Expand(template, func(name string) string { return formatVariable(h, name) })...), '\n')
	}
}

func checkCounted(path string, lines int) error {
	var report struct{ Lines struct{ Counted int } }
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	if err == nil && report.Lines.Counted != lines {
		err = fmt.Errorf("only %d of %d lines were counted", report.Lines.Counted, lines)
	}
	return err
}

func formatVariable(h traffic.Hit, name string) string {
	switch name {
	case "remote_addr":
		return h.Client
	case "host":
		return h.Host
	case "time_local":
		return h.Time.Format("02/Jan/2006:15:04:05 -0700")
	case "time_iso8601":
		return h.Time.Format("2006-01-02T15:04:05-07:00")
	case "request":
		return h.Method + " " + h.Target + " " + h.Protocol
	case "request_method":
		return h.Method
	case "request_uri":
		return h.Target
	case "status":
		return strconv.Itoa(h.Status)
	case "body_bytes_sent":
		return strconv.FormatInt(h.Bytes, 10)
	case "request_time":
		return strconv.FormatFloat((time.Duration(h.RequestMillis) * time.Millisecond).Seconds(), 'f', 3, 64)
	case "http_referer":
		return cmp.Or(h.Referrer, "-")
	}
	return cmp.Or(h.Agent, "-")
}
