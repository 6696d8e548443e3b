package logformat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// Most tests use variations of one base line, which is built from these fragments.
const (
	baseTime    = `[10/Mar/2025:12:00:00 +0000]`
	commonLine  = `192.0.2.1 - - ` + baseTime + ` "GET /a?b HTTP/1.1" 200 512`
	baseHeaders = ` "https://example.org/" "Agent/1 (x; y)"`
	baseLine    = commonLine + baseHeaders
)

// A hit is a comparable and printable form of a Record. A field that the line
// lacks has the value "absent".
type hit struct {
	Time                                                             string
	Host, Peer, Forwarded, Method, Target, Protocol, Referrer, Agent string
	Status                                                           int
	Bytes                                                            int64
	Request, Upstream                                                int32
}

var baseHit = hit{
	Time: "2025-03-10T12:00:00+00:00", Peer: "192.0.2.1", Method: "GET", Target: "/a?b", Protocol: "HTTP/1.1",
	Referrer: "https://example.org/", Agent: "Agent/1 (x; y)", Status: 200, Bytes: 512, Request: -1, Upstream: -1,
}

func convertToHit(r *Record) hit {
	recordTime := time.UnixMilli(r.Time).In(time.FixedZone("", int(r.Offset)))
	h := hit{
		recordTime.Format("2006-01-02T15:04:05.999"), string(r.Host), string(r.Peer), string(r.Forwarded), string(r.Method),
		string(r.Target), string(r.Protocol), string(r.Referrer), string(r.Agent), r.Status, r.Bytes, r.RequestMillis, r.UpstreamMillis,
	}
	switch {
	case r.HasOffset:
		h.Time += recordTime.Format("-07:00")
	case r.WallClock:
		h.Time += " wall"
	default:
		h.Time += " instant"
	}
	if !r.HasMethod {
		h.Method += "absent"
	}
	if !r.HasAgent {
		h.Agent += "absent"
	}
	return h
}

// applyOverrides returns h with the fields in overrides replaced. overrides has the form
// "name=value|name=value", and "¦" in a value represents "|".
func (h hit) applyOverrides(overrides string) hit {
	fields := map[string]any{
		"time": &h.Time, "host": &h.Host, "peer": &h.Peer, "forwarded": &h.Forwarded, "method": &h.Method,
		"target": &h.Target, "protocol": &h.Protocol, "referrer": &h.Referrer, "agent": &h.Agent,
		"status": &h.Status, "bytes": &h.Bytes, "request": &h.Request, "upstream": &h.Upstream,
	}
	for override := range strings.FieldsFuncSeq(overrides, func(r rune) bool { return r == '|' }) {
		name, value, _ := strings.Cut(override, "=")
		if text, ok := fields[name].(*string); ok {
			*text = strings.ReplaceAll(value, "¦", "|")
		} else if _, err := fmt.Sscan(value, fields[name]); err != nil {
			panic(override + ": " + err.Error())
		}
	}
	return h
}

func newTestParser(formats ...*Format) *Parser {
	p := NewParser(formats...)
	p.Now = func() time.Time { return time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC) }
	return p
}

func mustCompile(t testing.TB, template, escape string) *Format {
	t.Helper()
	f, err := Compile(template, escape)
	if err != nil {
		t.Fatalf("Compile(%q, %q): %v", template, escape, err)
	}
	return f
}

func mustCompilePreset(t testing.TB, name string) *Format {
	t.Helper()
	f, ok := CompilePreset(name)
	if !ok {
		t.Fatalf("no preset %q", name)
	}
	return f
}

// assertParsed checks that p parses line to baseHit with overrides applied.
func assertParsed(t *testing.T, p *Parser, line, overrides string) {
	t.Helper()
	var rec Record
	if err := p.Parse([]byte(line), &rec); err != nil {
		t.Errorf("%q\nwas rejected: %v", line, err)
	} else if got, expected := convertToHit(&rec), baseHit.applyOverrides(overrides); got != expected {
		t.Errorf("%q\n     got %+v\nexpected %+v", line, got, expected)
	}
}

func assertRejected(t *testing.T, p *Parser, line string, expected error) {
	t.Helper()
	var rec Record
	if err := p.Parse([]byte(line), &rec); !errors.Is(err, expected) {
		t.Errorf("%q\n     got %v, %+v\nexpected %v", line, err, convertToHit(&rec), expected)
	}
}

// replaceInBaseLine returns baseLine with the first occurrence of old replaced.
func replaceInBaseLine(old, replacement string) string {
	return strings.Replace(baseLine, old, replacement, 1)
}

// parseInBatches parses lines as the loader does, alternating between two parsers of log. The hit
// for a rejected line has only the reason, in Time.
func parseInBatches(log *Log, lines []string, batchSize int) (hits []hit) {
	parsers := [...]*LogParser{log.NewParser(), log.NewParser()}
	for batch := range slices.Chunk(lines, batchSize) {
		p := parsers[len(hits)/batchSize%len(parsers)]
		p.StartBatch(func(yield func(int64, []byte) bool) {
			for _, line := range batch {
				if !yield(0, []byte(line)) {
					return
				}
			}
		})
		for _, line := range batch {
			var rec Record
			if err := p.ParseMore([]byte(line), &rec); err != nil {
				hits = append(hits, hit{Time: err.Error()})
			} else {
				hits = append(hits, convertToHit(&rec))
			}
			p.Release()
		}
	}
	return hits
}
