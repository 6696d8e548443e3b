// Package javaregex matches the regular expressions of Flume configurations, with the
// syntax and semantics of java.util.regex in Java 25. The exception is \b, which treats
// the letters of every script as word characters, as it did before Java 19: existing
// configurations depend on that.
//
// Go's linear-time regexp runs wherever it gives the same result, and a backtracking
// engine with a timeout runs otherwise. A byte that is not valid UTF-8 counts as U+FFFD.
package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

const (
	matchTimeout = time.Second
	// maxStackWords bounds the memory of a backtracking match.
	maxStackWords = 4 << 20
)

// ErrTimeout is the only error that a match returns.
var ErrTimeout = errors.New("the match timed out: the pattern backtracks too much on this text")

// Pattern searches a text, as Java's find does. The zero value, which is that of
// an unset key, matches nothing. It is safe for concurrent use.
type Pattern struct {
	source       string
	info         patternInfo
	linear       *regexp.Regexp // nil if Go's regexp cannot express the pattern
	backtracking *regexp2.Regexp
}

// Whole is a Pattern that must match all of a text, as in Java's matches.
type Whole struct{ Pattern }

// Compile compiles a pattern that searches.
func Compile(pattern string) (Pattern, error) { return compileWithAffixes(pattern, "", "") }

// CompileWhole compiles a pattern that must match all of a text.
func CompileWhole(pattern string) (Whole, error) {
	p, err := compileWithAffixes(pattern, `\A(?:`, `)\z`)
	return Whole{p}, err
}

func compileWithAffixes(pattern, prefix, suffix string) (Pattern, error) {
	e, info, err := translatePattern(pattern)
	p := Pattern{source: pattern, info: info}
	if err == nil {
		p.backtracking, err = regexp2.Compile(prefix+e.backtracking+suffix, regexp2.OptionMaxBacktrackingStackSize(maxStackWords))
	}
	if err != nil {
		return Pattern{}, fmt.Errorf("%#q is not a regular expression: %w", pattern, err)
	}
	p.backtracking.MatchTimeout = matchTimeout
	if !info.needsBacktracking {
		p.linear, _ = regexp.Compile(prefix + e.linear + suffix) // fails for repeat counts over 1,000
	}
	return p, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = Compile(string(text))
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Whole) UnmarshalText(text []byte) (err error) {
	*w, err = CompileWhole(string(text))
	return err
}

// IsSet reports whether p is other than the zero value.
func (p *Pattern) IsSet() bool { return p.backtracking != nil }

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }

// NumSubexp returns the number of capturing groups.
func (p *Pattern) NumSubexp() int { return p.info.groupCount }

// SubexpIndex returns the number of a named group, or -1.
func (p *Pattern) SubexpIndex(name string) int {
	if number, ok := p.info.groupsByName[name]; ok {
		return number
	}
	return -1
}

// Match reports whether text has a match.
func (p *Pattern) Match(text []byte) (found bool, err error) {
	if p.canUseLinearEngine(text) {
		return p.linear.Match(text), nil
	}
	err = p.findWithBacktracking(text, func(regexp2.MatchView, []int) bool {
		found = true
		return false
	})
	return found, err
}

// MatchString is Match for a string.
func (p *Pattern) MatchString(text string) (bool, error) { return p.Match([]byte(text)) }

// FindSubmatchIndex returns the byte offsets at which the first match and each of
// its groups start and end, or nil. A group that did not participate has -1.
func (p *Pattern) FindSubmatchIndex(text []byte) (bounds []int, err error) {
	if p.canUseLinearEngine(text) {
		return p.linear.FindSubmatchIndex(text), nil
	}
	err = p.findWithBacktracking(text, func(m regexp2.MatchView, offsets []int) bool {
		bounds = p.getGroupBounds(m, offsets)
		return false
	})
	return bounds, err
}

// FindAllSubmatchIndex is FindSubmatchIndex for every match that Java's replaceAll replaces.
func (p *Pattern) FindAllSubmatchIndex(text []byte) (matches [][]int, err error) {
	// Go skips an empty match that directly follows another match, and Java does not.
	if !p.info.mayBeEmpty && p.canUseLinearEngine(text) {
		return p.linear.FindAllSubmatchIndex(text, -1), nil
	}
	err = p.findWithBacktracking(text, func(m regexp2.MatchView, offsets []int) bool {
		matches = append(matches, p.getGroupBounds(m, offsets))
		return true
	})
	return matches, err
}

func (p *Pattern) canUseLinearEngine(text []byte) bool {
	return p.linear != nil && p.info.anchorsMatchGo(text)
}

// decodedText is a text converted to the runes that the backtracking engine requires.
type decodedText struct {
	runes   []rune
	offsets []int // the byte offset of each rune, followed by the length of the text
}

var decodedTextPool = sync.Pool{New: func() any { return new(decodedText) }}

// findWithBacktracking calls onMatch for each match in text, until it returns false.
func (p *Pattern) findWithBacktracking(text []byte, onMatch func(m regexp2.MatchView, offsets []int) (more bool)) error {
	if !p.IsSet() {
		return nil
	}
	d := decodedTextPool.Get().(*decodedText)
	defer decodedTextPool.Put(d)
	runes, offsets := d.runes[:0], d.offsets[:0]
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		runes = append(runes, r)
		offsets = append(offsets, offset)
		offset += size
	}
	offsets = append(offsets, len(text))
	d.runes, d.offsets = runes, offsets
	err := p.backtracking.FindRunesMatches(d.runes, 0, func(m regexp2.MatchView) bool { return onMatch(m, d.offsets) })
	if err != nil {
		return ErrTimeout // err is not wrapped, because it quotes the text
	}
	return nil
}

func (p *Pattern) getGroupBounds(m regexp2.MatchView, offsets []int) []int {
	bounds := make([]int, 0, 2*p.info.groupCount+2)
	for group := range p.info.groupCount + 1 {
		if start, length, ok := m.GroupRange(group); ok {
			bounds = append(bounds, offsets[start], offsets[start+length])
		} else {
			bounds = append(bounds, -1, -1)
		}
	}
	return bounds
}
