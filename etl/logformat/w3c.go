package logformat

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A log in the W3C extended format, as CloudFront and IIS write it, names its columns in a comment.
const fieldsDirective = "#Fields:"

// w3cTime is the variable for the columns date and time. It also marks a template as W3C's.
const w3cTime = "weir_w3c_time"

// w3cVariables maps W3C field names, in lower case, to variables.
var w3cVariables = map[string]string{
	"c-ip": "remote_addr", "cs-method": "request_method", "cs-uri": "request_uri", "cs-uri-stem": "uri", "cs-uri-query": "args",
	"sc-status": "weir_status", "sc-bytes": "body_bytes_sent", "time-taken": "weir_request_duration",
	"cs-version": "server_protocol", "cs-protocol-version": "server_protocol",
	// CloudFront's cs(Host) is the distribution's name, and x-host-header the site's.
	"x-host-header": "host", "cs-host": "host", "cs(host)": "http_host",
	"cs(referer)": "http_referer", "cs(referrer)": "http_referer", "cs(user-agent)": "http_user_agent",
	"x-forwarded-for": "http_x_forwarded_for", "cs(x-forwarded-for)": "http_x_forwarded_for",
	"cs(sec-fetch-dest)": "http_sec_fetch_dest", "cs(sec-purpose)": "http_sec_purpose",
	"sc-content-type": "sent_http_content_type", "sc(content-type)": "sent_http_content_type",
}

// buildW3CTemplate returns the template for the space-separated field names, and its unused variables.
func buildW3CTemplate(fieldNames, separator string) (template string, unusedColumns []string) {
	names := strings.Fields(strings.ToLower(fieldNames))
	var fragments []string
	for i, name := range names {
		switch {
		case name == "time" && i > 0 && names[i-1] == "date":
		case name == "date" && i+1 < len(names) && names[i+1] == "time":
			fragments = append(fragments, "$"+w3cTime)
		case w3cVariables[name] != "":
			fragments = append(fragments, "$"+w3cVariables[name])
		default:
			fragments = append(fragments, fmt.Sprintf("$unused_token_%d", i+1))
			unusedColumns = append(unusedColumns, fragments[len(fragments)-1])
		}
	}
	return strings.Join(fragments, separator), unusedColumns
}

// declareFields adds the formats that line declares, and reports whether it is a valid #Fields directive.
// The directive does not say whether tabs or spaces separate the values.
func (s *formatSet) declareFields(line []byte) bool {
	names, ok := bytes.CutPrefix(line, []byte(fieldsDirective))
	if !ok {
		return false
	}
	for _, separator := range [...]string{" ", "\t"} {
		template, unusedColumns := buildW3CTemplate(string(names), separator)
		f := &inferredFormat{description: FormatDescription{UnusedColumns: unusedColumns}}
		if !strings.Contains(template, w3cTime) || !f.compile(template, false) {
			return false
		}
		s.add(f, nil)
	}
	return true
}

// ScanDirectives applies the #Fields directives in text, which has consecutive lines of log. Call it
// in the order of the lines, so that no parser reaches a line before its directive is known. It
// searches text only if that starts with a comment, or if log has had a directive.
func (log *Log) ScanDirectives(text []byte) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !hasPrefix(text, "#") && !slices.ContainsFunc(log.inferred.listFormats(), func(f *inferredFormat) bool { return f.isW3C }) {
		return
	}
	for line := range bytes.Lines(text) {
		log.inferred.declareFields(line)
	}
}

// decodeW3CAgent restores the spaces of agent. CloudFront percent-encodes them, in some logs twice,
// and IIS replaces them with plus signs.
func (p *Parser) decodeW3CAgent(agent []byte) []byte {
	start, isPercentEncoded := len(p.scratch), bytes.IndexByte(agent, '%') >= 0
	for i := 0; i < len(agent); i++ {
		b := agent[i]
		if twice := parseHexEscape(agent[i:], "%25", 2); twice >= 0 {
			b, i = byte(twice), i+len("2520")
		} else if once := parseHexEscape(agent[i:], "%", 2); once >= 0 {
			b, i = byte(once), i+len("20")
		} else if b == '+' && !isPercentEncoded && getByte(agent, i-1) != '+' && getByte(agent, i-1) != '(' {
			b = ' '
		}
		p.scratch = append(p.scratch, b)
	}
	return p.scratch[start:]
}
