package logformat

import "bytes"

// A valueSyntax determines the possible end offsets of a variable's value.
type valueSyntax uint8

const (
	// A value with one of these syntaxes may end at any offset up to its limit.
	runSyntax    valueSyntax = iota // bytes of one class
	listSyntax                      // runs joined by nginx's list separators
	quotedSyntax                    // any bytes except a quote
	textSyntax                      // any bytes except the layout's delimiters
	mediaSyntax                     // runs joined by "; "
	wildcardSyntax

	// A value with one of these syntaxes has exactly one possible length.
	statusSyntax
	timeSyntax
	epochSyntax
	anyEpochSyntax // with any number of decimals, or in a smaller unit
	secondsSyntax
	requestSyntax       // a well-formed request line
	refusedStatusSyntax // the status of a request line that nginx refused

	// A value with one of these syntaxes may have trailing spaces.
	acceptedRequestSyntax // any request line that nginx accepts
	protocolSyntax        // the protocol at the end of such a request line
)

// findLimit returns the maximum end offset of the list or text value of s that starts at pos.
func (l *layout) findLimit(s *step, line []byte, pos int) int {
	switch s.syntax {
	case listSyntax:
		return s.class.skipList(line, pos)
	case mediaSyntax:
		end := s.class.skip(line, pos)
		for end > pos && line[end-1] == ';' && getByte(line, end) == ' ' {
			end = s.class.skip(line, end+1)
		}
		return end
	case wildcardSyntax:
		return len(line)
	}
	if l.isTabDelimited {
		return findByte(line, pos, '\t')
	}
	switch {
	case l.isQuoteDelimited && l.hasEscapes:
		return findQuote(line, pos)
	case l.isQuoteDelimited:
		return findByte(line, pos, '"')
	}
	return len(line)
}

// findFixedLimit returns the end offset of the self-delimiting value at pos, or -1.
func findFixedLimit(syntax valueSyntax, line []byte, pos int) int {
	remainder, length := line[pos:], 0
	switch syntax {
	case statusSyntax:
		if startsWithStatus(remainder) {
			length = 3
		}
	case timeSyntax:
		length = measureTime(remainder)
	case epochSyntax:
		length = measureSeconds(remainder, 9, 10)
	case anyEpochSyntax:
		length = measureEpoch(remainder)
	case secondsSyntax:
		length = measureSeconds(remainder, 1, 8)
		if getByte(remainder, 0) == '-' {
			length = 1
		}
	case refusedStatusSyntax:
		if hasPrefix(remainder, "400") || hasPrefix(remainder, "408") || hasPrefix(remainder, "414") || hasPrefix(remainder, "505") {
			length = 3
		}
	case protocolSyntax:
		if hasPrefix(remainder, "HTTP/") {
			return skipProtocol(line, pos)
		}
		return dashClass.skip(line[:min(len(line), pos+1)], pos)
	default:
		length = measureRequest(remainder)
	}
	if length == 0 {
		return -1
	}
	return pos + length
}

func startsWithStatus(text []byte) bool {
	return len(text) >= 3 && text[0]-'0' <= 9 && text[1]-'0' <= 9 && text[2]-'0' <= 9
}

// measureSeconds returns the length of the number at the start of text if it has
// minDigits to maxDigits integer digits and three decimals, as nginx writes seconds, else 0.
func measureSeconds(text []byte, minDigits, maxDigits int) int {
	point := digitClass.skip(text[:min(len(text), maxDigits)], 0)
	end := point + len(".000")
	if point < minDigits || end > len(text) || text[point] != '.' || digitClass.skip(text[:end], point+1) != end {
		return 0
	}
	return end
}

// measureEpoch returns the length of the Unix time at the start of text, or 0. The time
// is in seconds, or in whole milli-, micro- or nanoseconds.
func measureEpoch(text []byte) int {
	const maxScannedDigits = 20
	switch digits := digitClass.skip(text[:min(len(text), maxScannedDigits)], 0); digits {
	case 9, 10:
		return skipFraction(text, digits)
	case 13, 16, 19:
		return digits
	}
	return 0
}

// measureRequest returns the length of the well-formed request line at the start of text, or 0.
func measureRequest(text []byte) int {
	const maxMethodLength, protocol = 24, " HTTP/1.1"
	space := methodClass.skip(text[:min(len(text), maxMethodLength)], 0)
	if space == 0 || getByte(text, space) != ' ' {
		return 0
	}
	end := findByte(text, space+1, ' ')
	if !bytes.HasPrefix(text[end:], []byte(" HTTP/")) || end+len(protocol) > len(text) {
		return 0
	}
	return end + len(protocol)
}

// setRequestBounds sets the range of end offsets for an accepted request line at c.start.
// nginx allows any number of spaces around its components, and of digits in its version.
func (c *cursor) setRequestBounds(line []byte) {
	c.limit = -1
	if methodClass.contains(getByte(line, c.start-1)) { // this check also keeps the search linear
		return
	}
	methodEnd := methodClass.skip(line, c.start)
	if methodEnd == c.start || getByte(line, methodEnd) != ' ' {
		return
	}
	protocolStart := skipBlanks(line, findByte(line, skipBlanks(line, methodEnd), ' '))
	if minEnd := protocolStart + len("HTTP/1.1"); minEnd <= len(line) && hasPrefix(line[protocolStart:], "HTTP/") {
		c.end, c.limit = max(c.end, minEnd-1), skipProtocol(line, protocolStart)
	}
}

// skipProtocol returns the offset after the "HTTP/1.1" at pos and its trailing spaces.
func skipProtocol(line []byte, pos int) int {
	end := decimalClass.skip(line, pos+len("HTTP/"))
	for getByte(line, end) == ' ' {
		end++
	}
	return end
}
