package logformat

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// findSpaceWithoutColon is the fast check that line has no grep prefix. It returns
// the index of the first space if the first 16 bytes contain one and no colon, else -1.
func findSpaceWithoutColon(line []byte) int {
	if len(line) < len("255.255.255.255 ") {
		return -1
	}
	low, high := binary.LittleEndian.Uint64(line), binary.LittleEndian.Uint64(line[8:])
	if matchByte(low, ':')|matchByte(high, ':') != 0 {
		return -1
	}
	return findFirstMatch(matchByte(low, ' '), matchByte(high, ' '))
}

// unwrapGrep removes grep's "file:", "file:12:" or "12:" prefix from line.
func unwrapGrep(line []byte) []byte {
	colon := fileClass.skip(line, 0)
	if getByte(line, colon) != ':' {
		return line
	}
	name, remainder := line[:colon], line[colon+1:]
	if measureLineNumber(line) > 0 {
		// Without a file name, the number could also start an IPv6 address or a time.
		if measureIPv4(remainder) > 0 || startsWithBracket(remainder) {
			return remainder
		}
		return line
	}
	if !isFileName(name) || len(remainder) == 0 || isBlank(remainder[0]) || startsWithPort(remainder) {
		return line
	}
	if !startsWithPublicIPv6(remainder) {
		remainder = remainder[measureLineNumber(remainder):]
	}
	if isLogName(name) || startsWithBracket(remainder) || isAddress(remainder[:addressClass.skip(remainder, 0)]) {
		return remainder
	}
	return line
}

// isFileName reports whether name is a path rather than an IPv4 address, a group
// of an IPv6 address, or a label such as "unix" or "time".
func isFileName(name []byte) bool {
	return decimalClass.skip(name, 0) < len(name) && (bytes.ContainsAny(name, "./") || isLogName(name))
}

// isLogName reports whether name identifies a log file regardless of the text after it.
func isLogName(name []byte) bool {
	return bytes.Contains(name, []byte("log")) || bytes.Contains(name, []byte("access"))
}

func startsWithBracket(text []byte) bool { return hasPrefix(text, "{") || hasPrefix(text, "[") }

// startsWithPort reports whether text starts with a number of at most 5 digits that
// is not part of an address, a name or a date.
func startsWithPort(text []byte) bool {
	end := digitClass.skip(text, 0)
	next := getByte(text, end)
	return end > 0 && end <= len("65535") && next != ':' && !fileClass.contains(next)
}

// measureLineNumber returns the length of the "12:" prefix of text, or 0.
func measureLineNumber(text []byte) int {
	end := digitClass.skip(text, 0)
	remainder := text[end:]
	if end == 0 || text[0] == '0' || !hasPrefix(remainder, ":") || hasPrefix(remainder, "::") && !hasPrefix(remainder, ":::") {
		return 0
	}
	return end + 1
}

// startsWithPublicIPv6 reports whether the apparent line number at the start of text
// is the first group of an IPv6 address in a block allocated to a regional registry.
func startsWithPublicIPv6(text []byte) bool {
	const groupLength, maxColons = len("2001:"), 7
	if measureLineNumber(text) != groupLength {
		return false
	}
	switch string(text[:3]) {
	case "200", "240", "241", "260", "261", "262", "263", "280":
	default:
		return false
	}
	address := text[:addressClass.skip(text, 0)]
	return isAddress(address) && measureIPv4(address[groupLength:]) == 0 && getByte(address, groupLength) != ':' &&
		getByte(address, groupLength) != '[' && bytes.Count(address, []byte(":")) <= maxColons
}

// hasGrepLikePrefix reports whether a line generated from t can itself start with
// a prefix that unwrapGrep removes.
func (t template) hasGrepLikePrefix() bool {
	prefix := []byte(t.prefix)
	if end := fileClass.skip(prefix, 0); end < len(prefix) {
		return prefix[end] == ':' && (isFileName(prefix[:end]) || measureLineNumber(prefix) > 0)
	}
	first := t.segments[0]
	isName := first.field == hostField || first.field == forwardedField || first.field == clientField
	switch {
	case first.kind.isClientControlled() && !isName && first.kind != requestKind, first.kind == upstreamsKind:
		return true
	case strings.HasPrefix(first.literal, ":"):
		beforePort := first.literal == ":" && len(t.segments) > 1 && strings.HasSuffix(t.segments[1].name, "_port")
		return !beforePort || strings.HasPrefix(t.segments[1].literal, ":")
	}
	return first.literal == "" || fileClass.contains(first.literal[0])
}
