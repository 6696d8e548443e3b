package interceptor

import (
	"errors"
	"fmt"
	"strings"

	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
)

// replacement is a parsed Java replacement string. groups[i] is the number of the
// capturing group that is inserted between literals[i] and literals[i+1].
type replacement struct {
	literals []string
	groups   []int
}

func parseReplacement(template string, pattern *javaregex.Pattern) (r replacement, err error) {
	var literal []byte
	for template != "" {
		c := template[0]
		template = template[1:]
		switch {
		case c == '\\' && template == "":
			return r, errors.New(`the replacement ends in a backslash; for a literal one, write \\ (\\\\ in a properties file)`)
		case c == '\\':
			literal = append(literal, template[0])
			template = template[1:]
		case c == '$':
			var group int
			group, template = cutGroupReference(template, pattern)
			if group < 0 {
				return r, fmt.Errorf(`a $ refers to none of the pattern's %d groups; for a dollar sign, write \$ (\\$ in a properties file)`, pattern.NumSubexp())
			}
			r.literals = append(r.literals, string(literal))
			r.groups = append(r.groups, group)
			literal = nil
		default:
			literal = append(literal, c)
		}
	}
	r.literals = append(r.literals, string(literal))
	return r, nil
}

// checkReplacement returns a *ingest.SettingError for key if template is invalid for pattern.
func checkReplacement(key, template string, pattern *javaregex.Pattern) error {
	if _, err := parseReplacement(template, pattern); err != nil {
		return &ingest.SettingError{Key: key, Err: err}
	}
	return nil
}

// cutGroupReference parses the reference after a dollar sign: a name in braces, or the longest
// run of digits that is a valid group number. group is -1 if there is no such group.
func cutGroupReference(template string, pattern *javaregex.Pattern) (group int, rest string) {
	if name, rest, closed := strings.Cut(template, "}"); closed && strings.HasPrefix(name, "{") {
		return pattern.SubexpIndex(name[1:]), rest
	}
	for group = -1; template != "" && isDigit(template[0]); template = template[1:] {
		candidate := max(group, 0)*10 + int(template[0]-'0')
		if candidate > pattern.NumSubexp() {
			break
		}
		group = candidate
	}
	return group, template
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// findMatch searches body for pattern. If r refers to no group, it skips the cost of
// locating the groups, and match is nil.
func (r replacement) findMatch(pattern *javaregex.Pattern, body []byte) (match []int, found bool, err error) {
	if len(r.groups) == 0 {
		found, err = pattern.Match(body)
		return nil, found, err
	}
	match, err = pattern.FindSubmatchIndex(body)
	return match, match != nil, err
}

// appendExpansion appends r to dst, with the groups of match taken from body.
func (r replacement) appendExpansion(dst, body []byte, match []int) []byte {
	for i, group := range r.groups {
		dst = append(dst, r.literals[i]...)
		if match[2*group] >= 0 {
			dst = append(dst, body[match[2*group]:match[2*group+1]]...)
		}
	}
	return append(dst, r.literals[len(r.groups)]...)
}
