package javaregex

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// endOfPattern is what peek returns after the last character.
const endOfPattern rune = -1

// expr is a subexpression in the syntax of each engine. Flags and classes are expanded,
// so that it does not depend on features in which the engines differ.
type expr struct {
	linear, backtracking string
	mayBeEmpty           bool
}

func newCommonExpr(text string) expr { return expr{linear: text, backtracking: text} }

func (e expr) wrapWith(prefix, suffix string) expr {
	return expr{prefix + e.linear + suffix, prefix + e.backtracking + suffix, e.mayBeEmpty}
}

type parser struct {
	patternInfo
	remaining        []rune
	flags            string
	maxBackreference int // the highest group number in a backreference
	err              error
}

func translatePattern(pattern string) (expr, patternInfo, error) {
	p := &parser{remaining: []rune(expandQuotedSections(pattern)), groupsByName: map[string]int{}}
	e := p.parseAlternatives()
	if p.peek() != endOfPattern {
		p.setError("unmatched )")
	}
	if p.maxBackreference > p.groupCount {
		p.setError("backreference to undefined group %d", p.maxBackreference)
	}
	p.mayBeEmpty = e.mayBeEmpty
	return e, p.patternInfo, p.err
}

// expandQuotedSections replaces each character between \Q and \E with its escaped form.
func expandQuotedSections(pattern string) string {
	var out strings.Builder
	for {
		plain, escaped, found := strings.Cut(pattern, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		if !strings.HasPrefix(escaped, "Q") {
			n := min(len(escaped), 1)
			out.WriteString(`\` + escaped[:n])
			pattern = escaped[n:]
			continue
		}
		var quoted string
		quoted, pattern, _ = strings.Cut(escaped[1:], `\E`)
		for _, r := range quoted {
			out.WriteString(formatLiteral(r))
		}
	}
}

// setError records the first error, and discards the remaining input so that every loop ends.
func (p *parser) setError(format string, args ...any) {
	p.remaining = nil
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *parser) hasFlag(flag rune) bool { return strings.ContainsRune(p.flags, flag) }

// peek returns the next character. Under (?x) it first skips whitespace and comments.
func (p *parser) peek() rune {
	for comment := false; len(p.remaining) > 0; p.remaining = p.remaining[1:] {
		r := p.remaining[0]
		comment = r == '#' || comment && r != '\n' && r != '\r'
		if !p.hasFlag('x') || !comment && !strings.ContainsRune(asciiSpace, r) {
			return r
		}
	}
	return endOfPattern
}

func (p *parser) next() rune {
	p.peek()
	return p.nextRaw()
}

func (p *parser) nextRaw() rune {
	if len(p.remaining) == 0 {
		return endOfPattern
	}
	r := p.remaining[0]
	p.remaining = p.remaining[1:]
	return r
}

// accept consumes text if the remaining input starts with it, and reports whether it did.
func (p *parser) accept(text string) bool {
	saved := p.remaining
	for _, r := range text {
		if p.next() != r {
			p.remaining = saved
			return false
		}
	}
	return true
}

// readUntil returns the text before delimiter, and consumes both.
func (p *parser) readUntil(delimiter rune) string {
	var text []rune
	for r := p.next(); r != delimiter; r = p.next() {
		if r == endOfPattern {
			p.setError("a %c is missing", delimiter)
			break
		}
		text = append(text, r)
	}
	return string(text)
}

func (p *parser) parseAlternatives() expr {
	var linear, backtracking strings.Builder
	anyEmpty, allEmpty := false, true
	for p.peek() != endOfPattern && p.peek() != ')' {
		e := newCommonExpr("|")
		if p.accept("|") {
			anyEmpty, allEmpty = anyEmpty || allEmpty, true
		} else {
			e = p.parseQuantifier(p.parseAtom())
			allEmpty = allEmpty && e.mayBeEmpty
		}
		linear.WriteString(e.linear)
		backtracking.WriteString(e.backtracking)
	}
	return expr{linear.String(), backtracking.String(), anyEmpty || allEmpty}
}

func (p *parser) parseAtom() expr {
	if p.peek() == '{' {
		return expr{mayBeEmpty: true} // Java allows a repeat count with no operand
	}
	switch r := p.next(); r {
	case '(':
		return p.parseGroup()
	case '[':
		return newCommonExpr(p.parseClass().String())
	case '\\':
		return p.parseEscape()
	case '^':
		return p.translateLineStart()
	case '$':
		return p.translateLineEnd()
	case '.':
		if p.hasFlag('s') {
			return newCommonExpr(runeSet{}.complement().String())
		}
		return newCommonExpr(p.getLineTerminators().complement().String())
	case '*', '+', '?':
		p.setError("a %c has nothing to repeat; any text is .* and the character itself is \\%[1]c", r)
		return expr{}
	default:
		return newCommonExpr(p.foldCase(r, r).String())
	}
}

func (p *parser) parseQuantifier(e expr) expr {
	var quantifier string
	var minCount uint64
	switch r := p.peek(); r {
	case '+':
		minCount = 1
		fallthrough
	case '*', '?':
		quantifier = string(p.next())
	case '{':
		quantifier, minCount = p.parseRepeatCount()
	default:
		return e
	}
	// The engines differ in whether a loop runs a final iteration that matches the empty string.
	p.needsBacktracking = p.needsBacktracking || e.mayBeEmpty && quantifier != "?"
	e = e.wrapWith("(?:", ")"+quantifier)
	e.mayBeEmpty = e.mayBeEmpty || minCount == 0
	switch {
	case p.accept("?"):
		return e.wrapWith("", "?")
	case p.accept("+"):
		p.needsBacktracking = true
		return e.wrapWith("(?>", ")")
	}
	return e
}

func (p *parser) parseRepeatCount() (quantifier string, minCount uint64) {
	p.next()
	minText, maxText, ranged := strings.Cut(p.readUntil('}'), ",")
	minCount, err := strconv.ParseUint(minText, 10, 31)
	maxCount := minCount
	if ranged {
		maxCount = math.MaxInt32
	}
	if maxText != "" {
		var maxErr error
		maxCount, maxErr = strconv.ParseUint(maxText, 10, 31)
		err = errors.Join(err, maxErr)
	}
	if err != nil || maxCount < minCount {
		p.setError(`{ does not start a valid repeat count such as {2,5}; the character itself is \{`)
	}
	if maxCount == math.MaxInt32 {
		return fmt.Sprintf("{%d,}", minCount), minCount
	}
	return fmt.Sprintf("{%d,%d}", minCount, maxCount), minCount
}

func (p *parser) parseGroup() expr {
	outerFlags, opening := p.flags, "("
	for _, special := range []string{"?=", "?!", "?<=", "?<!", "?>"} {
		if opening == "(" && p.accept(special) {
			opening, p.needsBacktracking = "("+special, true
		}
	}
	isLookaround := opening != "(" && opening != "(?>"
	switch {
	case opening != "(":
	case p.accept("?<"):
		p.groupCount++
		p.registerGroupName(p.readUntil('>'))
	case p.accept("?"):
		p.parseFlags()
		if p.accept(")") {
			return expr{mayBeEmpty: true} // the flags apply to the end of the enclosing group
		}
		opening = "(?:"
		if !p.accept(":") {
			p.setError("unknown group type or flag after (?")
		}
	default:
		p.groupCount++
	}
	e := p.parseAlternatives().wrapWith(opening, ")")
	if !p.accept(")") {
		p.setError("a ) is missing")
	}
	p.flags, e.mayBeEmpty = outerFlags, e.mayBeEmpty || isLookaround
	return e
}

func (p *parser) registerGroupName(name string) {
	hasInvalidRune := strings.ContainsFunc(name, func(r rune) bool { return !isLetter(r) && !isDigit(r) })
	if _, isDuplicate := p.groupsByName[name]; isDuplicate || hasInvalidRune || name == "" || isDigit(rune(name[0])) {
		p.setError("group name %q is a duplicate, or is not a letter followed by letters and digits", name)
	}
	p.groupsByName[name] = p.groupCount
}

func (p *parser) parseFlags() {
	for enable := true; strings.ContainsRune("idmsuxU-", p.peek()); {
		flags := strings.Replace(string(p.next()), "U", "Uu", 1)
		enable = enable && flags != "-"
		if enable {
			p.flags += flags
			continue
		}
		for _, flag := range flags {
			p.flags = strings.ReplaceAll(p.flags, string(flag), "")
		}
	}
}

// parseEscape parses the text after a backslash outside a class.
func (p *parser) parseEscape() expr {
	saved := p.remaining
	switch r := p.nextRaw(); {
	case r == 'A':
		return newAnchor(`\A`, `\A`)
	case r == 'z':
		return newAnchor(`\z`, `\z`)
	case r == 'Z':
		return p.translateInputEnd()
	case r == 'b' || r == 'B':
		return p.translateWordBoundary(r == 'B')
	case r == 'G':
		p.needsBacktracking = true
		return newAnchor("", `\G`)
	case r == 'X':
		p.needsBacktracking = true
		return newCommonExpr(`\X`)
	case r == 'R':
		return newCommonExpr(`(?:\r\n|` + newSetFromRunes(verticalSpace).String() + `)`)
	case r == 'k' && p.accept("<"):
		name := p.readUntil('>')
		if p.groupsByName[name] == 0 {
			p.setError("backreference to undefined group %q", name)
		}
		return p.translateBackreference(p.groupsByName[name])
	case isDigit(r) && r != '0':
		group := int(r - '0')
		for isDigit(p.peek()) && 10*group+int(p.peek()-'0') <= p.groupCount {
			group = 10*group + int(p.next()-'0')
		}
		return p.translateBackreference(group)
	}
	p.remaining = saved
	if s, ok := p.parseClassEscape(); ok {
		return newCommonExpr(s.String())
	}
	r := p.parseCharacterEscape()
	return newCommonExpr(p.foldCase(r, r).String())
}

func (p *parser) translateBackreference(group int) expr {
	p.needsBacktracking, p.maxBackreference = true, max(p.maxBackreference, group)
	if p.hasFlag('i') {
		return newAnchor("", fmt.Sprintf(`(?i)\k<%d>`, group))
	}
	return newAnchor("", fmt.Sprintf(`\k<%d>`, group))
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return r <= unicode.MaxASCII && unicode.IsLetter(r) }
