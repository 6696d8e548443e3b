package javaregex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	asciiSpace      = " \t\n\v\f\r"
	verticalSpace   = lineTerminators + "\v\f"
	horizontalSpace = " \t\u00a0\u1680\u180e\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
)

// parseClass parses a character class after its opening [.
func (p *parser) parseClass() runeSet {
	negated := p.accept("^")
	intersection, operand, empty := runeSet{}.complement(), runeSet{}, true
	applyOperand := func() {
		if !empty {
			intersection = intersection.intersectWith(operand)
		}
		operand, empty = nil, true
	}
	for first := true; first || !p.accept("]"); first = false {
		switch {
		case p.peek() == endOfPattern:
			p.setError("a ] is missing")
			return nil
		case p.accept("&&"):
			applyOperand()
		case p.accept("["):
			operand, empty = mergeSets(operand, p.parseClass()), false
		default:
			operand, empty = mergeSets(operand, p.parseClassMember()), false
		}
	}
	applyOperand()
	if negated {
		return intersection.complement()
	}
	return intersection
}

// parseClassMember parses a character, a range or an escape in a class.
func (p *parser) parseClassMember() runeSet {
	first := p.next()
	if first == '\\' {
		if s, ok := p.parseClassEscape(); ok {
			return s
		}
		first = p.parseCharacterEscape()
	}
	saved := p.remaining
	if !p.accept("-") || p.peek() == ']' || p.peek() == '[' {
		p.remaining = saved
		return p.foldCase(first, first)
	}
	last := p.next()
	if last == '\\' {
		last = p.parseCharacterEscape()
	}
	if last < first {
		p.setError("the range from %q is reversed or has no end", first)
		return nil
	}
	return p.foldCase(first, last)
}

// foldCase returns the range from first to last, and under (?i) also its case variants.
func (p *parser) foldCase(first, last rune) runeSet {
	s := runeSet{{first, last}}
	if !p.hasFlag('i') {
		return s
	}
	limit := rune(unicode.MaxASCII)
	if p.hasFlag('u') {
		limit = unicode.MaxRune
	}
	for r := first; r <= min(last, limit); r++ {
		for variant := unicode.SimpleFold(r); variant != r && r >= 0; variant = unicode.SimpleFold(variant) {
			if variant <= limit {
				s = append(s, runeRange{variant, variant})
			}
		}
	}
	return mergeSets(s)
}

// parseClassEscape parses the text after a backslash if it denotes a class, such as \d.
// Otherwise it consumes nothing and ok is false.
func (p *parser) parseClassEscape() (s runeSet, ok bool) {
	saved := p.remaining
	r := p.nextRaw()
	switch r {
	case 'd', 'D':
		s = p.lookUpProperty("Digit")
	case 's', 'S':
		s = p.lookUpProperty("Space")
	case 'w', 'W':
		s = newSetFromRanges("09AZaz__")
		if p.hasFlag('U') {
			s = newUnicodeWordSet()
		}
	case 'h', 'H':
		s = newSetFromRunes(horizontalSpace)
	case 'v', 'V':
		s = newSetFromRunes(verticalSpace)
	case 'p', 'P':
		name := string(p.next())
		if name == "{" {
			name = p.readUntil('}')
		}
		s = p.lookUpProperty(name)
		if s == nil {
			p.setError("unknown character property %q", name)
		}
	default:
		p.remaining = saved
		return nil, false
	}
	if unicode.IsUpper(r) {
		s = s.complement()
	}
	return s, true
}

// parseCharacterEscape parses the text after a backslash that denotes one character.
func (p *parser) parseCharacterEscape() rune {
	r := p.nextRaw()
	if i := strings.IndexRune("tnrfae", r); i >= 0 {
		return rune("\t\n\r\f\a\x1b"[i])
	}
	switch {
	case r == '0':
		return p.parseOctal()
	case r == 'x' && p.accept("{"):
		return p.parseHex(p.readUntil('}'))
	case r == 'x':
		return p.parseHex(string([]rune{p.next(), p.next()}))
	case r == 'u':
		return p.parseUTF16Escape()
	case r == 'c' && p.peek() != endOfPattern:
		return p.next() ^ 0x40
	case r == endOfPattern:
		p.setError("the pattern ends in a backslash")
	case isLetter(r) || isDigit(r):
		p.setError(`\%c is not a valid escape here`, r)
	}
	return r
}

func (p *parser) parseOctal() (r rune) {
	digits := 0
	for ; digits < 3 && r < 0o40 && '0' <= p.peek() && p.peek() <= '7'; digits++ {
		r = 8*r + p.next() - '0'
	}
	if digits == 0 {
		p.setError(`\0 must be followed by octal digits`)
	}
	return r
}

func (p *parser) parseHex(digits string) rune {
	n, err := strconv.ParseUint(digits, 16, 31)
	if err != nil || n > unicode.MaxRune {
		p.setError("%q is not a hexadecimal code point", digits)
		return 0
	}
	return rune(n)
}

func (p *parser) parseUTF16Escape() rune {
	parseCodeUnit := func() rune { return p.parseHex(string([]rune{p.next(), p.next(), p.next(), p.next()})) }
	r := parseCodeUnit()
	if utf16.IsSurrogate(r) && p.accept(`\u`) {
		return utf16.DecodeRune(r, parseCodeUnit())
	}
	return r
}
