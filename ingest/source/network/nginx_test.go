//go:build servers

package network

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"weir/ingest"
	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

func TestSyslogUDPReceivesNginxLogsWhileEmitBlocks(t *testing.T) {
	dir, err := os.MkdirTemp("", "syslog") //nolint:usetesting // nginx's workers must be able to enter it
	must.Succeed(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must.Succeed(t, os.Chmod(dir, 0o755))
	var sources []*sourceFixture
	var logs strings.Builder
	for host, prefix := range map[string]string{"127.0.0.1": "", "::1": "", "unix:" + dir + "/s": "unix:"} {
		r := startSource(t, new(SyslogUDPSettings), ingest.Properties{"host": host, "keepFields": "all"})
		sources = append(sources, r)
		fmt.Fprintf(&logs, "access_log syslog:server=%s%s;\n", prefix, r.address)
	}
	nginx := nginxtest.Start(t, logs.String())
	const requests = 2000
	// Linux may queue only this many datagrams for a Unix socket. Beyond that, nginx drops lines
	// whenever weir is not scheduled.
	const minQueueLength = 10
	for n := range requests {
		must.Succeed(t, nginx.Get("", fmt.Sprint("/", n)))
	}
	line := regexp.MustCompile(`^<190>\w{3} [ \d]\d \d\d:\d\d:\d\d \S+ nginx: 127\.0\.0\.1 - - \[.+\] "GET /(\d+) HTTP/1.\d" 200 `)
	for _, r := range sources {
		for n := range requests {
			if n == minQueueLength && strings.HasPrefix(r.address, "/") {
				break
			}
			e := r.receiveEvent()
			if m := line.FindSubmatch(e.Body); m == nil || string(m[1]) != fmt.Sprint(n) || !strings.Contains(formatEvent(e), "timestamp=") {
				t.Fatalf("%s: request %d produced the event %s", r.address, n, formatEvent(e))
			}
		}
	}
}
