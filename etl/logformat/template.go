package logformat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A template is a parsed log_format string.
type template struct {
	prefix   string // the literal before the first variable
	segments []segment
}

// A segment is a variable and the literal that follows it.
type segment struct {
	variable
	name    string
	literal string
}

var (
	variablePattern = regexp.MustCompile(`^\$(?:\{(\w+)\}|(\w+))`)
	percentPattern  = regexp.MustCompile(`%[>{^a-zA-Z]`)
)

// maxVariables bounds the time to match one line.
const maxVariables = 256

func parseTemplate(text string) (template, error) {
	text = strings.Trim(text, " \t\r\n")
	if !strings.Contains(text, "$") {
		if percentPattern.MatchString(text) {
			return template{}, errors.New("the log format is in Apache's or GoAccess's % syntax: " +
				"write it with nginx's variables, such as $remote_addr and $status")
		}
		return template{}, fmt.Errorf("the log format %q has no variables: specify an nginx log_format or one of %s",
			text, strings.Join(ListPresetNames(), ", "))
	}
	if strings.Contains(text, "\n") {
		return template{}, errors.New("the log format contains a line break: weir reads one request per line")
	}
	var t template
	t.prefix, text = cutLiteral(text)
	for text != "" {
		submatches := variablePattern.FindStringSubmatch(text)
		if submatches == nil {
			return template{}, fmt.Errorf("the log format has a $ with no variable name at %.20q: write $name or ${name}", text)
		}
		if len(t.segments) == maxVariables {
			return template{}, fmt.Errorf("the log format has more than %d variables: log fewer variables", maxVariables)
		}
		seg := segment{name: strings.ToLower(submatches[1] + submatches[2])}
		seg.variable = lookUpVariable(seg.name)
		seg.literal, text = cutLiteral(text[len(submatches[0]):])
		t.appendSegment(seg)
	}
	t.resolveTimeVariable()
	return t, nil
}

func cutLiteral(text string) (literal, remainder string) {
	if i := strings.IndexByte(text, '$'); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// appendSegment appends seg to t.segments. If seg completes "$uri$is_args$args", the three
// segments are merged into one.
func (t *template) appendSegment(seg segment) {
	if n := len(t.segments); n >= 2 && seg.field == queryField {
		path, separator := t.segments[n-2], t.segments[n-1]
		if path.field == pathField && separator.name == "is_args" && path.literal+separator.literal == "" {
			t.segments = t.segments[:n-2]
			seg.name, seg.variable = targetWithArgs, variables[targetWithArgs]
		}
	}
	t.segments = append(t.segments, seg)
}

// resolveTimeVariable accepts a variable as the time based on its name alone only if
// t has none of nginx's built-in time variables.
func (t *template) resolveTimeVariable() {
	hasTime := slices.ContainsFunc(t.segments, func(seg segment) bool { return seg.kind == timeKind || seg.kind == epochKind })
	for i := range t.segments {
		seg := &t.segments[i]
		switch {
		case seg.field != timeField || seg.kind != unknownKind:
		case hasTime:
			seg.field = noField
		case strings.Contains(seg.name, "msec"), strings.Contains(seg.name, "unix"), strings.Contains(seg.name, "epoch"):
			seg.kind, seg.field, hasTime = secondsKind, epochField, true
		default:
			seg.kind, hasTime = timeKind, true
		}
	}
}

// findField returns the index of the first segment that supplies field f, or -1.
func (t template) findField(f field) int {
	return slices.IndexFunc(t.segments, func(seg segment) bool { return seg.field == f })
}

// findTimeField returns the index of the first segment that supplies the time, or -1.
func (t template) findTimeField() int {
	return slices.IndexFunc(t.segments, func(seg segment) bool { return seg.field == timeField || seg.field == epochField })
}

// joinLiterals returns the concatenation of all literal text of t.
func (t template) joinLiterals() string {
	var builder strings.Builder
	builder.WriteString(t.prefix)
	for _, seg := range t.segments {
		builder.WriteString(seg.literal)
	}
	return builder.String()
}
