package file

import (
	"slices"
	"strings"

	"weir/ingest/javacompat/javaregex"
)

// Matcher reports whether a file name or path is selected.
type Matcher func(name string) bool

// NewMatcher returns a Matcher for the strings that equal one of literals or match one
// of globs. In a glob, * matches any sequence of bytes, including slashes, and every
// other byte matches only itself.
func NewMatcher(literals, globs []string) Matcher {
	return func(name string) bool {
		return slices.Contains(literals, name) || slices.ContainsFunc(globs, func(glob string) bool { return matchesGlob(glob, name) })
	}
}

func matchesGlob(glob, name string) bool {
	segments := strings.Split(glob, "*")
	if len(segments) == 1 {
		return name == glob
	}
	remainder, found := strings.CutPrefix(name, segments[0])
	if !found {
		return false
	}
	for _, segment := range segments[1 : len(segments)-1] {
		_, remainder, found = strings.Cut(remainder, segment)
		if !found {
			return false
		}
	}
	return strings.HasSuffix(remainder, segments[len(segments)-1])
}

// newRegexMatcher returns a Matcher for pattern, or nil if pattern is not set. A name on
// which pattern times out does not match.
func newRegexMatcher(pattern javaregex.Whole) Matcher {
	if !pattern.IsSet() {
		return nil
	}
	return func(name string) bool {
		matched, _ := pattern.MatchString(name)
		return matched
	}
}

// matchesName calls m. A nil Matcher matches nothing.
func (m Matcher) matchesName(name string) bool { return m != nil && m(name) }
