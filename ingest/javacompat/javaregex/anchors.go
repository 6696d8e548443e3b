package javaregex

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// lineTerminators are the characters that end a line in Java.
const lineTerminators = "\n\r\u0085\u2028\u2029"

// patternInfo holds the properties of a pattern that the translation determines.
type patternInfo struct {
	groupCount   int
	groupsByName map[string]int
	mayBeEmpty   bool
	// needsBacktracking is set if Go's regexp cannot express the pattern.
	needsBacktracking bool
	// These fields record the anchors whose meaning in Go depends on the text: $,
	// ^ or $ under (?m), and \b.
	hasEndAnchor, hasMultilineAnchor, hasWordBoundary bool
}

// anchorsMatchGo reports whether the pattern's anchors have the same meaning in Go as in Java on text.
func (i *patternInfo) anchorsMatchGo(text []byte) bool {
	if i.hasEndAnchor {
		if last, _ := utf8.DecodeLastRune(text); strings.ContainsRune(lineTerminators, last) {
			return false
		}
	}
	if i.hasMultilineAnchor && (len(text) == 0 || bytes.ContainsAny(text, lineTerminators)) {
		return false
	}
	return !i.hasWordBoundary || isASCII(text)
}

func isASCII(text []byte) bool {
	var combinedBits byte
	for _, c := range text {
		combinedBits |= c
	}
	return combinedBits < utf8.RuneSelf
}

func newAnchor(linear, backtracking string) expr {
	return expr{linear: linear, backtracking: "(?:" + backtracking + ")", mayBeEmpty: true}
}

// notInCRLF prevents an anchor from matching between \r and \n.
const notInCRLF = `(?!(?<=\r)\n)`

func (p *parser) translateLineStart() expr {
	if !p.hasFlag('m') {
		return newAnchor(`\A`, `\A`)
	}
	p.hasMultilineAnchor = true
	return newAnchor(`\A`, `(?<!`+p.getLineTerminators().complement().String()+`)(?!\z)`+p.omitInUnixLinesMode(notInCRLF))
}

func (p *parser) translateLineEnd() expr {
	if !p.hasFlag('m') {
		return p.translateInputEnd()
	}
	p.hasMultilineAnchor = true
	return newAnchor(`\z`, `(?!`+p.getLineTerminators().complement().String()+`)`+p.omitInUnixLinesMode(notInCRLF))
}

func (p *parser) translateInputEnd() expr {
	p.hasEndAnchor = true
	return newAnchor(`\z`, `(?=(?:`+p.omitInUnixLinesMode(`\r\n|`)+p.getLineTerminators().String()+`)?\z)`+p.omitInUnixLinesMode(notInCRLF))
}

func (p *parser) getLineTerminators() runeSet {
	if p.hasFlag('d') {
		return newSetFromRunes("\n")
	}
	return newSetFromRunes(lineTerminators)
}

func (p *parser) omitInUnixLinesMode(fragment string) string {
	if p.hasFlag('d') {
		return ""
	}
	return fragment
}

// translateWordBoundary translates \b, or \B if negated. Unlike \w, it treats the letters
// of every script as word characters, as Java did before version 19.
func (p *parser) translateWordBoundary(negated bool) expr {
	p.hasWordBoundary = true
	const base = `[\p{L}\p{Nd}]`
	before, after := `(?:_|`+base+`\p{Mn}*)`, `(?:_|`+base+`|(?<=`+base+`\p{Mn}*)\p{Mn})`
	if p.hasFlag('U') {
		before = newUnicodeWordSet().String()
		after = before
	}
	if negated {
		return newAnchor(`\B`, `(?<=`+before+`)(?=`+after+`)|(?<!`+before+`)(?!`+after+`)`)
	}
	return newAnchor(`\b`, `(?<=`+before+`)(?!`+after+`)|(?<!`+before+`)(?=`+after+`)`)
}
