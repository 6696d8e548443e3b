package network

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/source/listener"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

type settings = ingest.Settings[ingest.Source]

func openSource(t testing.TB, s settings, overrides ingest.Properties) ingest.Source {
	t.Helper()
	p := ingest.Properties{"bind": "127.0.0.1", "host": "127.0.0.1", "port": "0", "ports": "0 0"}
	maps.Copy(p, overrides)
	source, err := ingest.Open(s, p, contracttest.NewEnv(t))
	must.Succeed(t, err)
	return source
}

// formatEvent returns an event's sorted headers followed by its body.
func formatEvent(e ingest.Event) string {
	var headers []string
	for _, h := range e.Headers {
		headers = append(headers, h.Key+"="+h.Value+" ")
	}
	slices.Sort(headers)
	return strings.Join(headers, "") + string(e.Body)
}

// sourceFixture is a running source whose Emit blocks until the test has received each event.
type sourceFixture struct {
	t       *testing.T
	source  ingest.Source
	address string
	events  chan ingest.Event
	cancel  context.CancelFunc
}

func startSource(t *testing.T, s settings, overrides ingest.Properties) *sourceFixture {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	r := &sourceFixture{t: t, source: openSource(t, s, overrides), events: make(chan ingest.Event), cancel: cancel}
	r.address = listener.GetAddress(r.source)
	var run sync.WaitGroup
	run.Go(func() {
		_ = r.source.Run(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
			for _, b := range batches {
				for e := range b.All() {
					select {
					case r.events <- e:
					case <-t.Context().Done():
						return context.Canceled
					}
				}
			}
			return nil
		})
		contracttest.Close(t, r.source)
	})
	t.Cleanup(run.Wait)
	return r
}

func (f *sourceFixture) receiveEvent() ingest.Event {
	f.t.Helper()
	select {
	case e := <-f.events:
		return e
	case <-time.After(must.Timeout):
		f.t.Fatal("timed out waiting for an event")
		return ingest.Event{}
	}
}

func (f *sourceFixture) expectEvents(expected ...string) {
	f.t.Helper()
	for _, event := range expected {
		if got := formatEvent(f.receiveEvent()); got != event {
			f.t.Fatalf("got %.200q, expected %.200q", got, event)
		}
	}
}

func (f *sourceFixture) dialAndSend(network string, payloads ...string) net.Conn {
	f.t.Helper()
	c, err := net.Dial(network, f.address)
	must.Succeed(f.t, err)
	f.t.Cleanup(func() { c.Close() })
	for _, text := range payloads {
		_, err := io.WriteString(c, text)
		must.Succeed(f.t, err)
	}
	return c
}

func (f *sourceFixture) getDroppedCount() int64 { return f.source.(ingest.DropCounter).DroppedCount() }

func postRequest(address, target, contentType, body string) (status int, err error) {
	response, err := http.Post("http://"+address+target, contentType, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestSourcesSatisfyContract(t *testing.T) {
	newSender := func(network, format string) func(*testing.T, string, []string) error {
		var connections sync.Map // one per test, which preserves the order
		return func(t *testing.T, address string, bodies []string) error {
			if _, ok := connections.Load(t); !ok {
				c, err := net.Dial(network, address)
				if err != nil {
					return err
				}
				connections.Store(t, c)
				t.Cleanup(func() { c.Close() })
			}
			c, _ := connections.Load(t)
			for _, body := range bodies {
				if _, err := fmt.Fprintf(c.(net.Conn), format, body); err != nil {
					return err
				}
			}
			return nil
		}
	}
	const message = "<13>Mar 10 12:00:00 web %s\n"
	for name, c := range map[string]struct {
		settings settings
		send     func(t *testing.T, address string, bodies []string) error
	}{
		"netcat":    {new(NetcatSettings), newSender("tcp", "%s\n")},
		"netcatudp": {new(NetcatUDPSettings), newSender("udp", "%s\n")},
		"syslogtcp": {new(SyslogTCPSettings), newSender("tcp", message)},
		"multiport": {new(MultiportSyslogSettings), newSender("tcp", message)},
		"syslogudp": {new(SyslogUDPSettings), newSender("udp", message)},
		"http": {new(HTTPSettings), func(_ *testing.T, address string, bodies []string) error {
			var events []map[string]string
			for _, body := range bodies {
				events = append(events, map[string]string{"body": body})
			}
			text, _ := json.Marshal(events)
			if status, err := postRequest(address, "/", "application/json", string(text)); status != http.StatusOK {
				return fmt.Errorf("status %d: %w", status, err)
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
				var source ingest.Source
				return contracttest.SourceFixture{
					Open: func() ingest.Source { source = openSource(t, c.settings, nil); return source },
					Send: func(bodies []string) error { return c.send(t, listener.GetAddress(source), bodies) },
				}
			})
		})
	}
}

func TestNetcatRepliesAfterEmit(t *testing.T) {
	r := startSource(t, new(NetcatSettings), ingest.Properties{"max-line-length": "4", "encoding": "GBK"})
	c := r.dialAndSend("tcp", "\xd6\xd0a\r\nlong\nlast")
	must.Succeed(t, c.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if n, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("got a reply before Emit returned", n, err)
	}
	r.expectEvents("中a\r")
	_, err := io.WriteString(c, "\nend")
	must.Succeed(t, err)
	must.Succeed(t, c.(*net.TCPConn).CloseWrite())
	must.Succeed(t, c.SetReadDeadline(time.Time{}))
	r.expectEvents("end")
	const failed = "FAILED: Event exceeds the maximum length (4 chars, including newline)\n"
	replies, err := io.ReadAll(c)
	if string(replies) != "OK\n"+failed+failed+"OK\n" || r.getDroppedCount() != 2 {
		t.Fatalf("%q, %v, %d dropped", replies, err, r.getDroppedCount())
	}
}

func TestNetcatRejectsOnlyLineOverLimit(t *testing.T) {
	r := startSource(t, new(NetcatSettings), ingest.Properties{"ack-every-event": "false"})
	longest := strings.Repeat("x", position.MaxLineBytes)
	c := r.dialAndSend("tcp", longest+"\n"+longest+"x\nnext\n")
	r.expectEvents(longest, "next")
	if reply, err := bufio.NewReader(c).ReadString('\n'); !strings.HasPrefix(reply, "FAILED") {
		t.Fatal(reply, err)
	}
}

func TestNetcatEmitsLinesAfterClientDisconnects(t *testing.T) {
	r := startSource(t, new(NetcatSettings), nil)
	bodies := contracttest.MakeBodies(0, 300)
	must.Succeed(t, r.dialAndSend("tcp", strings.Join(bodies, "\n")).Close())
	r.expectEvents(bodies...)
}

func TestNetcatEmitsPartialLineAtShutdown(t *testing.T) {
	r := startSource(t, new(NetcatSettings), nil)
	r.dialAndSend("tcp", "one\nhalf")
	r.expectEvents("one")
	r.cancel()
	r.expectEvents("half")
}

func TestNetcatUDPSplitsLinesAndAddsPeerHeader(t *testing.T) {
	r := startSource(t, new(NetcatUDPSettings), ingest.Properties{"remoteAddress": "from"})
	from := "from=/" + r.dialAndSend("udp", "a\nb").LocalAddr().String()
	r.expectEvents(from+" a", from+" b")
}

func TestSyslogTCPFramesMessages(t *testing.T) {
	r := startSource(t, new(SyslogTCPSettings), ingest.Properties{"eventSize": "16", "clientIPHeader": "ip"})
	c := r.dialAndSend("tcp", "<9>a\n\n7 <9>b\nc\n<9>- - 123456789over\n<9>last")
	must.Succeed(t, c.Close())
	const priorityHeaders = "Facility=1 Severity=1 "
	r.expectEvents(priorityHeaders+"ip=127.0.0.1 <9>a", priorityHeaders+"ip=127.0.0.1 <9>b\nc", priorityHeaders+"flume.syslog.status=Incomplete ip=127.0.0.1 priority=9 123456789",
		"Facility=0 Severity=0 flume.syslog.status=Invalid ip=127.0.0.1 over", priorityHeaders+"ip=127.0.0.1 <9>last")
}

func TestMultiportSyslogAddsPortHeaderAndDecodesCharset(t *testing.T) {
	r := startSource(t, new(MultiportSyslogSettings), ingest.Properties{"portHeader": "port", "charset.default": "GBK"})
	for _, l := range r.source.(*tcpSource).listeners {
		r.address = l.Addr().String()
		r.dialAndSend("tcp", "<9>1 - ::1 \xd6\xd0\n<9>hello\n")
		port := fmt.Sprint("port=", l.Addr().(*net.TCPAddr).Port)
		r.expectEvents("Facility=1 Priority=9 Severity=1 Version=1 host=::1 "+port+" 中", "flume.syslog.status=Invalid "+port+" <9>hello")
	}
}

func TestSyslogUDPEmitsOrCountsEveryDatagram(t *testing.T) {
	r := startSource(t, new(SyslogUDPSettings), ingest.Properties{"keepFields": "all"})
	message, sent := "<1>"+strings.Repeat("x", 50_000), int64(3*datagramQueueBytes/50_000)
	c := r.dialAndSend("udp")
	for range sent {
		_, err := io.WriteString(c, message)
		must.Succeed(t, err)
	}
	for got, deadline := int64(0), time.Now().Add(time.Minute); got+r.getDroppedCount() != sent; {
		select {
		case <-r.events:
			got++
		case <-time.After(10 * time.Millisecond):
			if time.Now().After(deadline) {
				t.Fatalf("sent %d datagrams, received %d, dropped %d", sent, got, r.getDroppedCount())
			}
		}
	}
	if _, _, errorMessage := r.source.(ingest.BacklogReporter).Backlog(); !strings.Contains(errorMessage, "dropped") {
		t.Fatalf("got the status message %q", errorMessage)
	}
}

func TestSyslogUDPReplacesOnlyStaleUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenPacket("unixgram", path)
	must.Succeed(t, err)
	p := ingest.Properties{"host": "unix:" + path, "port": "", "clientIPHeader": "ip"}
	if _, err := ingest.Open(new(SyslogUDPSettings), p, contracttest.NewEnv(t)); err == nil {
		t.Fatal("a socket in use was replaced")
	}
	must.Succeed(t, stale.Close())
	r := startSource(t, new(SyslogUDPSettings), p)
	r.dialAndSend("unixgram", "<0>a\nb\n")
	r.expectEvents("Facility=0 Severity=0 <0>a\nb")
}

func TestHTTPDecodesOrRejectsRequests(t *testing.T) {
	const jsonType = "application/json"
	large := strings.Repeat("x", ingest.MaxBatchBytes)
	jsonSource, blobSource := startSource(t, new(HTTPSettings), nil), startSource(t, new(HTTPSettings), ingest.Properties{"handler": blobHandler, "handler.mandatoryParameters": "a, b"})
	for _, c := range []struct {
		r                         *sourceFixture
		target, contentType, body string
		status                    int
		events                    []string
	}{
		{jsonSource, "/any", jsonType, `[{"headers":{"a":"1","n":1.50,"t":true},"body":"é\n"},{},{"body":7}]`, 200, []string{"a=1 n=1.50 t=true é\n", "", "7"}},
		{jsonSource, "/", jsonType + "; charset=UTF-16", "\xff\xfe[\x00{\x00}\x00]\x00", 200, []string{""}},
		{jsonSource, "/", "", `[]`, 200, nil},
		{jsonSource, "/", "", `[null,{"Body":"a","_body":[1],"headers":null},{"body":null},{"body":"b","body":"` + "\xff" + `"}]`, 200, []string{"", "a", "", "\ufffd"}},
		{jsonSource, "/", "", `[{"body":"a"},]`, 400, nil},
		{jsonSource, "/", jsonType, `[{"body":"` + large + `"},{"body":"b"}]`, 200, []string{large, "b"}},
		{jsonSource, "/", jsonType, `[{"body":"` + large + `x"}]`, 413, nil},
		{jsonSource, "/", jsonType, "[" + strings.Repeat("{},", maxEventsPerRequest) + "{}]", 413, nil},
		{jsonSource, "/", jsonType, `{"body":"a"}`, 400, nil},
		{jsonSource, "/", jsonType, `[{"body":"a"},{"body":{}}]`, 400, nil},
		{jsonSource, "/", jsonType, `[{"body":"a"}`, 400, nil},
		{jsonSource, "/", jsonType, `[{"body":"a"}] []`, 400, nil},
		{jsonSource, "/", jsonType + "; charset=GBK", `[]`, 400, nil},
		{blobSource, "/?a=1&b=%20", "application/x-www-form-urlencoded", "c=\xff\n", 200, []string{"a=1 b=  c=\xff\n"}},
		{blobSource, "/?a=1", "", "x", 400, nil},
	} {
		responses := make(chan string)
		go func() { responses <- fmt.Sprint(postRequest(c.r.address, c.target, c.contentType, c.body)) }()
		c.r.expectEvents(c.events...)
		got := <-responses
		if got != fmt.Sprint(c.status, nil) {
			t.Errorf("%.50s: got %s, expected %d", c.body, got, c.status)
		}
	}
	c := jsonSource.dialAndSend("tcp", fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", maxRequestBytes+1))
	if status, err := bufio.NewReader(c).ReadString('\n'); !strings.Contains(status, "413") {
		t.Fatal(status, err)
	}
}

func TestSettingsErrorsNameInvalidKey(t *testing.T) {
	for _, c := range []struct {
		settings   settings
		key, value string
	}{
		{new(SyslogUDPSettings), "port", ""},
		{new(SyslogTCPSettings), "keepFields", "host"},
		{new(MultiportSyslogSettings), "ports", "1,2"},
		{new(MultiportSyslogSettings), "charset.port.1", "none"},
		{new(HTTPSettings), "handler", "com.example.Handler"},
		{new(HTTPSettings), "SslContextFactory.needClientAuth", "true"},
	} {
		p := ingest.Properties{"port": "1", "ports": "1"}
		p[c.key] = c.value
		if settingErr, ok := errors.AsType[*ingest.SettingError](p.Decode(c.settings)); !ok || settingErr.Key != c.key {
			t.Errorf("%s = %s: %v", c.key, c.value, settingErr)
		}
	}
}

func TestNewSyslogUDPRejectsInvalidAddress(t *testing.T) {
	for _, address := range []string{"", "5514", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:syslog", "unix:"} {
		_, err := NewSyslogUDP(SyslogUDPConfig{Address: address}, contracttest.NewEnv(t))
		must.FailWith(t, err, "expected HOST:PORT")
	}
}

func BenchmarkStreams(b *testing.B) {
	const line = `<190>Mar 10 12:00:00 web nginx: 192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] "GET /index.html HTTP/1.1" 200 612 "-" "Mozilla/5.0 (X11; Linux x86_64)"` + "\n"
	for name, s := range map[string]settings{"netcat": new(NetcatSettings), "syslogtcp": new(SyslogTCPSettings)} {
		b.Run(name, func(b *testing.B) {
			source := openSource(b, s, ingest.Properties{"ack-every-event": "false"})
			c, err := net.Dial("tcp", listener.GetAddress(source))
			must.Succeed(b, err)
			defer c.Close()
			go func() {
				for text, err := []byte(strings.Repeat(line, 1000)), error(nil); err == nil; {
					_, err = c.Write(text)
				}
			}()
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			b.SetBytes(int64(len(line)))
			b.ReportAllocs()
			remainingCount := b.N
			_ = source.Run(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
				remainingCount -= batches[0].Len()
				if remainingCount <= 0 {
					b.StopTimer()
					stop()
				}
				return nil
			})
		})
	}
}
