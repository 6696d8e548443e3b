package logformat

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// A request holds the values of nginx's variables. A variable missing from values is unset.
type request struct {
	time           time.Time
	values         map[string]string
	upstreamMillis int32
}

func chooseRandom[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func generateAddress(r *rand.Rand) string {
	if r.IntN(8) == 0 {
		return fmt.Sprintf("2001:db8:%x::%x", r.IntN(1<<16), r.IntN(1<<16))
	}
	return fmt.Sprintf("%d.%d.%d.%d", 1+r.IntN(223), r.IntN(256), r.IntN(256), r.IntN(256))
}

func formatSeconds(millis int64) string { return fmt.Sprintf("%d.%03d", millis/1000, millis%1000) }

var userAgentTemplates = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.%d Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.6367.82 Mobile Safari/537.36",
	"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/%d.0",
	"Mozilla/5.0 (compatible; Googlebot/2.%d; +http://www.google.com/bot.html)",
}

// generateRequest returns a random request with typical values.
func generateRequest(r *rand.Rand, requestTime time.Time) request {
	q := request{time: requestTime, upstreamMillis: -1, values: map[string]string{
		"time_local": requestTime.Format("02/Jan/2006:15:04:05 -0700"), "time_iso8601": requestTime.Format("2006-01-02T15:04:05-07:00"),
		"msec": formatSeconds(requestTime.UnixMilli()), "date_gmt": requestTime.UTC().Format("Monday, 02-Jan-2006 15:04:05 GMT"),
		"remote_addr": generateAddress(r), "remote_port": strconv.Itoa(1024 + r.IntN(60000)),
		"server_addr": "10.0.0.9", "server_port": "443", "server": "10.0.0.5", "scheme": "https",
		"host":            chooseRandom(r, "www.example.com", "shop.example.org"),
		"request_method":  chooseRandom(r, "GET", "GET", "GET", "GET", "GET", "GET", "POST", "HEAD"),
		"server_protocol": chooseRandom(r, "HTTP/1.1", "HTTP/2.0"),
		"status":          chooseRandom(r, "200", "200", "200", "200", "304", "404", "499", "502"),
		"body_bytes_sent": strconv.Itoa(r.IntN(1 << r.IntN(22))), "request_length": strconv.Itoa(80 + r.IntN(900)),
		"request_time": formatSeconds(r.Int64N(1 << r.IntN(15))), "req_id": fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()),
		"http_user_agent":     fmt.Sprintf(chooseRandom(r, userAgentTemplates...), r.IntN(140)),
		"proxy_upstream_name": "shop-web-80", "proxy_alternative_upstream_name": "",
	}}
	v := q.values
	v["http_host"], v["the_real_ip"] = v["host"], v["remote_addr"]
	q.setTarget(fmt.Sprintf(chooseRandom(r, "/item/%d", "/static/js/app.%x.js", "/search?q=boots&page=%d", "/blog/2025/how-to-read-logs-%d/"), r.IntN(99999)))
	if r.IntN(4) > 0 {
		v["http_referer"] = chooseRandom(r, "https://www.example.com/", "https://www.google.com/", "https://shop.example.org/category/shoes?page=2")
	}
	if r.IntN(2) == 0 {
		v["http_x_forwarded_for"] = generateAddress(r) + chooseRandom(r, "", "", ", 10.0.0.1")
	}
	if attemptCount := chooseRandom(r, 0, 1, 1, 1, 1, 1, 1, 2); attemptCount > 0 {
		q.upstreamMillis = 0
		for _, separator := range []string{"", chooseRandom(r, ", ", " : ")}[:attemptCount] {
			millis := r.Int32N(2000)
			q.upstreamMillis += millis
			v["upstream_response_time"] += separator + formatSeconds(int64(millis))
			v["upstream_addr"] += separator + "10.0.0.5:8080"
			v["upstream_status"] += separator + v["status"]
			v["upstream_response_length"] += separator + v["body_bytes_sent"]
		}
		v["request_time"] = formatSeconds(int64(q.upstreamMillis + r.Int32N(20)))
	}
	return q
}

func (q request) setTarget(target string) {
	q.values["request_uri"] = target
	q.values["request"] = q.values["request_method"] + " " + target + " " + q.values["server_protocol"]
}

// render formats q with template and escape, as nginx's log module does.
func (q request) render(template, escape string) string {
	return os.Expand(template, func(name string) string {
		value, ok := q.values[name]
		if !ok && escape == "default" {
			return "-"
		}
		var out strings.Builder
		for _, b := range []byte(value) {
			switch {
			case escape == "default" && (b == '"' || b == '\\' || b < ' ' || b >= 0x7f):
				fmt.Fprintf(&out, `\x%02X`, b)
			case escape == "json" && (b == '"' || b == '\\'):
				out.Write([]byte{'\\', b})
			case escape == "json" && b < ' ':
				fmt.Fprintf(&out, `\u%04X`, b)
			default:
				out.WriteByte(b)
			}
		}
		return out.String()
	})
}
