package network

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/ingest"
)

const (
	// maxMessageHeaders is the maximum number of headers parsed from one message.
	maxMessageHeaders = 7
	// headerChunkLength is the number of headers in one allocation.
	headerChunkLength = 256
)

// SyslogFieldSet selects the header fields of a message that remain in the event body.
// All leaves the message unchanged.
type SyslogFieldSet struct{ All, Priority, Version, Timestamp, Hostname bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *SyslogFieldSet) UnmarshalText(text []byte) error {
	*s = SyslogFieldSet{}
	fields := map[string]*bool{
		"all": &s.All, "true": &s.All, "none": new(bool), "false": new(bool),
		"priority": &s.Priority, "version": &s.Version, "timestamp": &s.Timestamp, "hostname": &s.Hostname,
	}
	for name := range strings.FieldsSeq(strings.ToLower(string(text))) {
		if fields[name] == nil {
			return fmt.Errorf("%q is none of all, none, priority, version, timestamp, hostname", name)
		}
		*fields[name] = true
	}
	return nil
}

// syslogDecoder converts a message to an event with the same headers and body as Flume.
type syslogDecoder struct {
	keepFields  SyslogFieldSet
	defaultZone *time.Location // for a timestamp without a zone
	// multiport selects the rules of Flume's multiport parser: it capitalizes Priority and
	// Version, accepts IPv6 hosts, and marks every unparsable message Invalid.
	multiport bool

	// These cache the previous message's values, which usually repeat.
	priority, host, timestamp, unixMillis string
	headerBuffer                          []ingest.Header
}

// syslogFields holds the fields that follow a message's priority.
type syslogFields struct{ version, timestamp, host, body []byte }

// decodeMessage takes ownership of message and returns its event, with extraHeaders added.
// isTruncated marks it Incomplete.
func (d *syslogDecoder) decodeMessage(message []byte, isTruncated bool, extraHeaders []ingest.Header) ingest.Event {
	if cap(d.headerBuffer) < maxMessageHeaders+len(extraHeaders) {
		d.headerBuffer = make([]ingest.Header, 0, headerChunkLength)
	}
	e := ingest.Event{Body: message, Headers: d.headerBuffer}
	addHeader := func(key, value string) { e.Headers = append(e.Headers, ingest.Header{Key: key, Value: value}) }
	priority, digits := parsePriority(message)
	f, parsed := parseFields(message[min(len(digits)+2, len(message)):])
	parsed = parsed && digits != nil && (isHostname(f.host) || d.multiport && isIPv6(f.host))
	priorityKey, versionKey := "priority", "version"
	if d.multiport {
		priorityKey, versionKey = "Priority", "Version"
	}
	if parsed || !d.multiport {
		addHeader("Facility", strconv.Itoa(priority/8))
		addHeader("Severity", strconv.Itoa(priority%8))
	}
	if digits == nil || d.multiport && !parsed {
		addHeader("flume.syslog.status", "Invalid")
	} else if isTruncated {
		addHeader("flume.syslog.status", "Incomplete")
	}
	if parsed {
		addHeader(priorityKey, internString(&d.priority, digits))
		if len(f.version) > 0 {
			addHeader(versionKey, string(f.version))
		}
		d.parseTime(f.timestamp)
		if d.unixMillis != "" {
			addHeader("timestamp", d.unixMillis)
		}
		if string(f.host) != "-" {
			addHeader("host", internString(&d.host, f.host))
		}
		e.Body = d.keepFields.buildBody(message, digits, f)
	}
	for _, h := range extraHeaders {
		if slices.ContainsFunc(e.Headers, func(existing ingest.Header) bool { return existing.Key == h.Key }) {
			e.SetHeader(h.Key, h.Value)
		} else {
			addHeader(h.Key, h.Value)
		}
	}
	d.headerBuffer = e.Headers[len(e.Headers):]
	return ingest.Event{Body: slices.Clip(e.Body), Headers: slices.Clip(e.Headers)}
}

// internString returns value as a string, without allocating if it equals *cached.
func internString(cached *string, value []byte) string {
	if *cached != string(value) {
		*cached = string(value)
	}
	return *cached
}

// parsePriority parses a leading <NUMBER>. digits is nil if there is none.
func parsePriority(message []byte) (priority int, digits []byte) {
	n := countDigits(message[min(len(message), 1):])
	if n < 1 || n > 3 || message[0] != '<' || !bytes.HasPrefix(message[1+n:], []byte(">")) {
		return 0, nil
	}
	for _, digit := range message[1 : 1+n] {
		priority = 10*priority + int(digit-'0')
	}
	return priority, message[1 : 1+n]
}

func countDigits(text []byte) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

// parseFields reads [VERSION] TIME HOST BODY, with a time of RFC 5424 or RFC 3164.
func parseFields(text []byte) (f syslogFields, ok bool) {
	if countDigits(text) == 1 {
		f.version, text = text[:1], text[1:]
	}
	text = bytes.TrimPrefix(text, []byte(" "))
	n := 0
	for _, pattern := range []string{"-", "0000-00-00T00:00:00", "Aaa 00 00:00:00", "Aaa  0 00:00:00", "Aaa 0 00:00:00", "Aaa  00 00:00:00"} {
		if matchesPattern(text, pattern) {
			n = len(pattern)
			break
		}
	}
	if n > 1 && text[0] <= '9' { // a fraction and a zone may follow
		n += max(bytes.IndexByte(text[n:], ' '), 0)
	}
	remaining, hasSpace := bytes.CutPrefix(text[n:], []byte(" "))
	f.timestamp = text[:n]
	f.host, f.body, ok = bytes.Cut(remaining, []byte(" "))
	return f, ok && n > 0 && hasSpace
}

// matchesPattern reports whether text starts with pattern, in which 0 matches any digit, A any
// uppercase letter and a any lowercase letter.
func matchesPattern(text []byte, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i, expected := range []byte(pattern) {
		c := text[i]
		if c != expected && (expected != '0' || c-'0' > 9) && (expected != 'A' && expected != 'a' || c-expected >= 26) {
			return false
		}
	}
	return true
}

// isHostname distinguishes a host name from a tag such as "nginx:". It rejects slashes,
// because the host header is often used in a path.
func isHostname(name []byte) bool {
	for i, c := range name {
		if isWordChar := c-'0' <= 9 || (c|0x20)-'a' < 26 || c == '_'; !isWordChar && (i == 0 || c != '.' && c != '-' && c != '@') {
			return string(name) == "-"
		}
	}
	return len(name) > 0
}

func isIPv6(name []byte) bool {
	address, err := netip.ParseAddr(string(name))
	return err == nil && address.Zone() == ""
}

// parseTime sets d.unixMillis from timestamp, or to "" if timestamp is invalid.
func (d *syslogDecoder) parseTime(timestamp []byte) {
	if d.timestamp == string(timestamp) {
		return
	}
	d.timestamp, d.unixMillis = string(timestamp), ""
	for _, layout := range []string{time.Stamp, time.RFC3339, "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, d.timestamp, d.defaultZone); err == nil {
			if layout == time.Stamp {
				t = inferYear(t, time.Now())
			}
			d.unixMillis = strconv.FormatInt(t.UnixMilli(), 10)
			return
		}
	}
}

// inferYear sets t's year so that t is at most one month after now, and less than eleven
// months before it.
func inferYear(t, now time.Time) time.Time {
	latest := now.AddDate(0, 1, 0)
	for year := now.Year() + 1; ; year-- {
		if candidate := time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, t.Location()); !candidate.After(latest) {
			return candidate
		}
	}
}

// buildBody prepends the selected fields to the body, overwriting the start of message.
func (s SyslogFieldSet) buildBody(message, priority []byte, f syslogFields) []byte {
	if s.All {
		return message
	}
	prefix := make([]byte, 0, 128)
	if s.Priority {
		prefix = append(prefix, message[:len(priority)+2]...)
	}
	if s.Version && len(f.version) > 0 {
		prefix = append(append(prefix, f.version...), ' ')
	}
	if s.Timestamp {
		prefix = append(append(prefix, f.timestamp...), ' ')
	}
	if s.Hostname {
		prefix = append(append(prefix, f.host...), ' ')
	}
	prefixOffset := len(message) - len(f.body) - len(prefix)
	if prefixOffset < 0 { // no space followed the version
		return slices.Concat(prefix, f.body)
	}
	copy(message[prefixOffset:], prefix)
	return message[prefixOffset:]
}
