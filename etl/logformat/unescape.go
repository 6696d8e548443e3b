package logformat

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// unescapeValue decodes the nginx, Apache and JSON escape sequences in value, which do not
// conflict. It preserves a backslash that starts none of them.
func (p *Parser) unescapeValue(value []byte) []byte {
	next := bytes.IndexByte(value, '\\')
	if next < 0 {
		return value
	}
	out, start := p.scratch, len(p.scratch)
	for ; next >= 0; next = bytes.IndexByte(value, '\\') {
		out = append(out, value[:next]...)
		value = value[next:]
		if b := shortEscapes[getByte(value, 1)]; b != 0 {
			out, value = append(out, b), value[2:]
		} else {
			out, value = appendNumericEscape(out, value)
		}
	}
	out = append(out, value...)
	p.scratch = out
	return out[start:]
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

// appendNumericEscape decodes the \xNN or \uNNNN at the start of text and appends it to
// out. It returns the extended slice and the remaining text.
func appendNumericEscape(out, text []byte) (extended, remainder []byte) {
	if b := parseHexEscape(text, `\x`, 2); b >= 0 {
		return append(out, byte(b)), text[len(`\x00`):]
	}
	r := parseHexEscape(text, `\u`, 4)
	if r < 0 {
		return append(out, '\\'), text[1:]
	}
	text = text[len(`\u0000`):]
	if pair := utf16.DecodeRune(r, parseHexEscape(text, `\u`, 4)); pair != utf8.RuneError {
		r, text = pair, text[len(`\u0000`):]
	}
	return utf8.AppendRune(out, r), text
}

// parseHexEscape returns the value of the digitCount hex digits after prefix in text, or -1.
func parseHexEscape(text []byte, prefix string, digitCount int) (r rune) {
	if len(text) < len(prefix)+digitCount || !hasPrefix(text, prefix) {
		return -1
	}
	for _, b := range text[len(prefix):][:digitCount] {
		digit := parseHexDigit(b)
		if digit < 0 {
			return -1
		}
		r = r<<4 | digit
	}
	return r
}

func parseHexDigit(b byte) rune {
	switch lower := b | 0x20; {
	case b-'0' <= 9:
		return rune(b - '0')
	case lower >= 'a' && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}
