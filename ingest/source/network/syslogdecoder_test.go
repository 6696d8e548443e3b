package network

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/source/batcher"
	"weir/internal/testutil/must"
)

func TestSyslogDecoderParsesHeadersAndBody(t *testing.T) {
	const invalid = "Facility=0 Severity=0 flume.syslog.status=Invalid "
	synctest.Test(t, func(t *testing.T) { // at the start of the year 2000
		for _, c := range [][3]string{
			{"none", "<34>Jan 11 22:14:15 my-host.example su: failed", "Facility=4 Severity=2 host=my-host.example priority=34 timestamp=947625255000 su: failed"},
			{"none", "<34>Dec  1 00:00:00 h a", "Facility=4 Severity=2 host=h priority=34 timestamp=944002800000 a"},
			{"none", "<34>Dec 1 00:00:00 h a", "Facility=4 Severity=2 host=h priority=34 timestamp=944002800000 a"},
			{"none", "<34>Abc  1 00:00:00 h a", "Facility=4 Severity=2 host=h priority=34 a"},
			{"none", `<165>1 2003-10-11T22:14:15.003-07:00 h app - ID [a b="c"] text`, `Facility=20 Severity=5 host=h priority=165 timestamp=1065935655003 version=1 app - ID [a b="c"] text`},
			{"none", "<13>2003-10-11T22:14:15Z h a", "Facility=1 Severity=5 host=h priority=13 timestamp=1065910455000 a"},
			{"none", "<13>1 2003-10-11T22:14:15 h a", "Facility=1 Severity=5 host=h priority=13 timestamp=1065906855000 version=1 a"},
			{"none", "<13>1 - - a", "Facility=1 Severity=5 priority=13 version=1 a"},
			{"none", "<190>Jan  1 00:00:00 nginx: a", "Facility=23 Severity=6 <190>Jan  1 00:00:00 nginx: a"},
			{"none", "<13>- ../x a", "Facility=1 Severity=5 <13>- ../x a"},
			{"none", "<13>hello", "Facility=1 Severity=5 <13>hello"},
			{"none", "hello", invalid + "hello"},
			{"none", "<>a", invalid + "<>a"},
			{"none", "<1x>a", invalid + "<1x>a"},
			{"none", "<13", invalid + "<13"},
			{"all", "<13>1 - h a", "Facility=1 Severity=5 host=h priority=13 version=1 <13>1 - h a"},
			{"priority hostname", "<13>1 - h a", "Facility=1 Severity=5 host=h priority=13 version=1 <13>h a"},
			{"version timestamp", "<13>1 2003-10-11T22:14:15Z h a", "Facility=1 Severity=5 host=h priority=13 timestamp=1065910455000 version=1 1 2003-10-11T22:14:15Z a"},
		} {
			d := syslogDecoder{defaultZone: time.FixedZone("", 3600)}
			must.Succeed(t, d.keepFields.UnmarshalText([]byte(c[0])))
			if got := formatEvent(d.decodeMessage([]byte(c[1]), false, nil)); got != c[2] {
				t.Errorf("%s, keepFields %s:\ngot      %s\nexpected %s", c[1], c[0], got, c[2])
			}
		}
	})
}

// FuzzSyslog checks that framing is independent of read sizes, and that decoding removes only
// a prefix of a message.
func FuzzSyslog(f *testing.F) {
	f.Add([]byte("<34>Jan 11 22:14:15 host su: failed\n34 <165>1 2003-10-11T22:14:15Z h a\nb<1>1- - c"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		splitMessages := func(input io.Reader) (bodies [][]byte) {
			for lines, err := (batcher.LineReader{Input: input, OctetCounting: true}), error(nil); err == nil; {
				var events []ingest.Event
				events, _, err = lines.Next()
				for _, e := range events {
					bodies = append(bodies, e.Body)
				}
			}
			return bodies
		}
		messages := splitMessages(bytes.NewReader(stream))
		if bytewiseMessages := splitMessages(iotest.OneByteReader(bytes.NewReader(stream))); !bytes.Equal(bytes.Join(bytewiseMessages, []byte("|")), bytes.Join(messages, []byte("|"))) {
			t.Fatalf("got %q in one read, and %q byte by byte", messages, bytewiseMessages)
		}
		strippingDecoder, preservingDecoder := syslogDecoder{defaultZone: time.UTC}, syslogDecoder{defaultZone: time.UTC, keepFields: SyslogFieldSet{false, true, true, true, true}}
		for _, message := range messages {
			e := strippingDecoder.decodeMessage(bytes.Clone(message), false, nil)
			if preservedEvent := preservingDecoder.decodeMessage(bytes.Clone(message), true, nil); !bytes.HasSuffix(message, e.Body) || !bytes.HasSuffix(preservedEvent.Body, e.Body) || len(preservedEvent.Headers) > maxMessageHeaders {
				t.Fatalf("%q was decoded as %q and %q", message, formatEvent(e), formatEvent(preservedEvent))
			}
		}
	})
}
