// Package escape expands Flume's %-escapes in paths, topics and index names.
// Times are Unix milliseconds, as in the timestamp header.
package escape

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"weir/internal/machine"
)

// Options configures the expansion of a template.
type Options struct {
	// Zone is the local time zone if nil.
	Zone *time.Location
	// RoundUnit is a second, a minute or an hour, or 0 for no rounding. That field of the time is
	// rounded down to a multiple of RoundValue.
	RoundUnit  time.Duration
	RoundValue int
	// Path confines the result to Dir, and makes its segments valid for HDFS and Linux. A slash in
	// a header creates a directory, as in Flume. Control characters, colons, invalid UTF-8 and a
	// header's dot at the start of a segment become %XX. A value or segment that is too long is
	// truncated, and ends in a hash of the original.
	Path bool
}

// Template is a compiled string with escapes. It is safe for concurrent use.
type Template struct {
	timeRounder
	isPath  bool
	dir     string
	tokens  []token // what follows dir
	headers []string
	// maxValueBytes is the maximum length of each header value in a path.
	maxValueBytes int
}

// token is one element of a template. Exactly one of its fields is set.
type token struct {
	text         string
	header       string
	letter       byte
	getHostValue func() string
}

var escapePattern = regexp.MustCompile(`%[\w%]|%\{[\w.-]+\}|%\[\w+\]`)

// Compile parses the escapes in text. It does not access the network.
func Compile(text string, options Options) (*Template, error) {
	c, err := newTimeRounder(options)
	if err != nil {
		return nil, err
	}
	literalPrefix := text
	if firstEscape := escapePattern.FindStringIndex(text); firstEscape != nil {
		literalPrefix = text[:firstEscape[0]]
	}
	t := &Template{timeRounder: c, isPath: options.Path, dir: text[:strings.LastIndexByte(literalPrefix, '/')+1]}
	if err := t.parse(text[len(t.dir):]); err != nil {
		return nil, err
	}
	t.maxValueBytes = max(maxTotalValueBytes/cmp.Or(len(t.headers), 1), 2*hashLength)
	slices.Sort(t.headers)
	t.headers = slices.Compact(t.headers)
	return t, nil
}

func (t *Template) parse(text string) error {
	parsedLength := 0
	for _, bounds := range escapePattern.FindAllStringIndex(text, -1) {
		t.addText(text[parsedLength:bounds[0]])
		if err := t.addEscape(text[bounds[0]:bounds[1]]); err != nil {
			return err
		}
		parsedLength = bounds[1]
	}
	t.addText(text[parsedLength:])
	return nil
}

func (t *Template) addText(text string) {
	if t.isPath {
		text = string(appendSanitized(nil, text, false))
	}
	if text != "" {
		t.tokens = append(t.tokens, token{text: text})
	}
}

func (t *Template) addEscape(escape string) error {
	switch letter := escape[1]; letter {
	case '%':
		t.addText("%")
	case '{':
		name := escape[2 : len(escape)-1]
		t.tokens, t.headers = append(t.tokens, token{header: name}), append(t.headers, name)
	case '[':
		getHostValue := map[string]func() string{
			"%[localhost]": machine.GetHostname, "%[ip]": machine.LookupAddress, "%[fqdn]": machine.LookupFQDN,
		}[strings.ToLower(escape)]
		if getHostValue == nil {
			return fmt.Errorf("%s is none of %%[localhost], %%[IP] and %%[FQDN]", escape)
		}
		t.tokens = append(t.tokens, token{getHostValue: sync.OnceValue(getHostValue)})
	case 'c':
		return t.parse("%a %b %e %H:%M:%S %Y")
	case 'D':
		return t.parse("%m/%d/%y")
	default:
		if unit := getEscapeUnit(letter); unit > 0 { // other letters expand to nothing
			t.tokens, t.finestUnit = append(t.tokens, token{letter: letter}), min(cmp.Or(t.finestUnit, unit), unit)
		}
	}
	return nil
}

// Dir returns the text up to the last slash before the first escape, with that slash.
func (t *Template) Dir() string { return t.dir }

// Headers returns the names of the headers that the result depends on.
func (t *Template) Headers() []string { return t.headers }

// Append appends the expansion for an event at time millis, and allocates only to grow dst.
// getHeader returns "" for an absent header.
func (t *Template) Append(dst []byte, millis int64, getHeader func(key string) string) []byte {
	dst = append(dst, t.dir...)
	start := len(dst)
	var rounded time.Time
	if t.finestUnit > 0 {
		rounded = t.roundDown(millis)
	}
	for _, element := range t.tokens {
		switch {
		case element.letter != 0:
			dst = appendTime(dst, element.letter, rounded, millis)
		case element.header != "":
			dst = t.appendValue(dst, start, getHeader(element.header))
		case element.getHostValue != nil:
			dst = t.appendValue(dst, start, element.getHostValue())
		default:
			dst = append(dst, element.text...)
		}
	}
	if t.isPath {
		return sanitizeSegments(dst, start)
	}
	return dst
}

func (t *Template) appendValue(dst []byte, start int, value string) []byte {
	if !t.isPath {
		return append(dst, value...)
	}
	valueStart := len(dst)
	if strings.HasPrefix(value, ".") && (valueStart == start || dst[valueStart-1] == '/') {
		dst, value = append(dst, escapedDot...), value[1:]
	}
	dst = appendSanitized(dst, value, true)
	return truncateWithHash(dst, valueStart, len(dst), t.maxValueBytes)
}
