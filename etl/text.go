package etl

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeUnprintable replaces each byte that is not printable UTF-8 with escape and two hex
// digits. Parquet requires valid UTF-8, and a terminal must not receive control characters.
func escapeUnprintable(text, escape string) string {
	if isPrintable(text) {
		return text
	}
	var out strings.Builder
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		if isPrintable(text[:size]) {
			out.WriteString(text[:size])
		} else {
			for _, c := range []byte(text[:size]) {
				fmt.Fprintf(&out, "%s%02X", escape, c)
			}
		}
		text = text[size:]
	}
	return out.String()
}

func isPrintable(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return utf8.ValidString(text) && !strings.ContainsFunc(text[i:], func(r rune) bool { return !unicode.IsPrint(r) })
		}
	}
	return true
}

// cutAuthority splits an absolute URL around its authority: the user, host and port.
func cutAuthority(target string) (scheme, authority, rest string, ok bool) {
	if strings.HasPrefix(target, "/") {
		return "", "", "", false
	}
	scheme, rest, ok = strings.Cut(target, "://")
	if !ok || strings.ContainsAny(scheme, "/?#") {
		return "", "", "", false
	}
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		end = len(rest)
	}
	return scheme, rest[:end], rest[end:], true
}

func removeCredentials(target string) string {
	scheme, authority, rest, _ := cutAuthority(target)
	if _, after, ok := strings.CutLast(authority, "@"); ok {
		return scheme + "://" + after + rest
	}
	return target
}

// sessionIDPattern matches the session ID that a Java server appends to a path. It is a
// credential.
var sessionIDPattern = regexp.MustCompile(`(?i);jsessionid=.*`)

var percentEscapePattern = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// splitTarget returns the path and the query of target. The path is percent-decoded if the
// result is printable, and otherwise has its escapes in upper case.
func splitTarget(target string) (path, query string) {
	if _, _, rest, ok := cutAuthority(target); ok {
		target = "/" + strings.TrimPrefix(rest, "/")
	}
	target, _, _ = strings.Cut(target, "#")
	path, query, _ = strings.Cut(target, "?")
	if strings.Contains(path, "%") {
		if decoded, err := url.PathUnescape(path); err == nil && isPrintable(decoded) {
			path = decoded
		} else {
			path = percentEscapePattern.ReplaceAllStringFunc(path, strings.ToUpper)
		}
	}
	if strings.Contains(path, ";") {
		path = sessionIDPattern.ReplaceAllString(path, "")
	}
	return path, query
}

var hostAndPortPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9_.-]{0,252}?|\[[0-9a-f:.]{2,45}\])\.?(?::\d*)?$`)

// parseSiteName returns a logged host without its port, or "" if it is not a host name, such
// as nginx's catch-all "_".
func parseSiteName(host string) string {
	if match := hostAndPortPattern.FindStringSubmatch(strings.ToLower(host)); match != nil {
		return match[1]
	}
	return ""
}

// ValidateSiteName returns an error unless name, in lower case, is a site name that a logged
// host could have.
func ValidateSiteName(name string) error {
	if name == "" || parseSiteName(name) != strings.ToLower(name) {
		return fmt.Errorf("%q is not a site name: use letters, digits, dots and hyphens, as in shop.example.com", name)
	}
	return nil
}
