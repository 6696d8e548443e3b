package logformat

import "bytes"

// unwrapPrefix removes one wrapper prefix from line, which must have no leading blank.
// Some prefixes are valid only after a time: afterTime reports whether the previous prefix
// ended with a time, and endsWithTime reports whether this one does.
func (p *Parser) unwrapPrefix(line []byte, afterTime bool) (inner []byte, endsWithTime, wrapped bool) {
	switch getByte(line, 0) {
	case '<':
		return p.unwrapPriority(line)
	case '\x1b':
		end := skipANSIEscapes(line, 0)
		return line[end:], afterTime, end > 0
	case '[':
		if hasPrefix(line, "[pod/") { // kubectl logs --prefix
			return dropPrefix(line, findByte(line, 0, ']')+1), false, true
		}
		return nil, false, false
	}
	if inner, ok := p.unwrapTime(line); ok {
		return inner, true, true
	}
	wordEnd := findByte(line, 0, ' ')
	end := findComposePrefixEnd(line, wordEnd)
	if end == 0 && afterTime {
		end = findSourceTagEnd(line, wordEnd)
	}
	if end == 0 {
		return nil, false, false
	}
	return dropPrefix(line, end), false, true
}

// dropPrefix returns line[pos:] without the one space that may follow the prefix.
func dropPrefix(line []byte, pos int) []byte {
	if getByte(line, pos) == ' ' {
		pos++
	}
	return line[min(pos, len(line)):]
}

// unwrapTime removes the leading time that syslog, journalctl, Docker or a CRI
// runtime adds to line.
func (p *Parser) unwrapTime(line []byte) ([]byte, bool) {
	end := 0
	if startsWithISOTime(line) && line[4] == '-' {
		end = measureTime(line)
	} else if len(line) > 3 && line[3] == ' ' {
		end = measureSyslogTime(line)
	}
	if end == 0 || getByte(line, end) != ' ' {
		return nil, false
	}
	// Prefer the innermost time, unless it lacks the year.
	if p.wrapperTime == nil || startsWithISOTime(line) {
		p.wrapperTime = line[:end]
	}
	return line[end+1:], true
}

// unwrapPriority removes a syslog priority such as "<190>", or an entire RFC 5424 header.
func (p *Parser) unwrapPriority(line []byte) (inner []byte, endsWithTime, wrapped bool) {
	end := digitClass.skip(line, 1)
	if end == 1 || getByte(line, end) != '>' {
		return nil, false, false
	}
	line = line[end+1:]
	if !hasPrefix(line, "1 ") {
		if inner, ok := p.unwrapTime(line); ok {
			line = inner
		}
		return line, true, true
	}
	p.unwrapTime(line[len("1 "):])
	const headerFields = 6 // version, time, host, program, process and message id
	for range headerFields {
		line = dropPrefix(line, nonSpaceClass.skip(line, 0))
	}
	return bytes.TrimPrefix(dropPrefix(line, skipStructuredData(line)), []byte("\ufeff")), false, true
}

// skipStructuredData returns the offset after RFC 5424's "-" or [id name="value"] elements.
func skipStructuredData(line []byte) int {
	if getByte(line, 0) == '-' {
		return 1
	}
	pos := 0
	for getByte(line, pos) == '[' {
		for ; pos < len(line) && line[pos] != ']'; pos++ {
			if line[pos] == '"' {
				pos = findQuote(line, pos+1)
			}
		}
		pos++
	}
	return pos
}

// skipANSIEscapes returns the offset after the terminal escape sequences at pos.
func skipANSIEscapes(line []byte, pos int) int {
	for hasPrefix(line[pos:], "\x1b[") {
		pos += len("\x1b[")
		for pos < len(line) && line[pos] < '@' {
			pos++
		}
		pos = min(pos+1, len(line))
	}
	return pos
}

// findComposePrefixEnd returns the end offset of Docker Compose's "web-1  |", or 0.
// wordEnd is the end offset of the first word of line.
func findComposePrefixEnd(line []byte, wordEnd int) int {
	bar := skipBlanks(line, wordEnd)
	if getByte(line, bar) != '|' || wordEnd == 0 || tokenClass.skip(line, 0) != wordEnd {
		return 0
	}
	return skipANSIEscapes(line, bar+1)
}

// findSourceTagEnd returns the end offset of the tag after a wrapper's time: CRI's
// "stdout F", or syslog's "host tag:" or "tag:". It returns 0 if there is none.
func findSourceTagEnd(line []byte, wordEnd int) int {
	if first := string(line[:wordEnd]); first == "stdout" || first == "stderr" {
		if flag := getByte(line, wordEnd+1); flag == 'F' || flag == 'P' {
			return nonSpaceClass.skip(line, wordEnd+1)
		}
	}
	if isSyslogTag(line[:wordEnd]) {
		return wordEnd
	}
	if wordEnd == len(line) || !addressClass.contains(line[0]) {
		return 0
	}
	if end := findByte(line, wordEnd+1, ' '); isSyslogTag(line[wordEnd+1 : end]) {
		return end
	}
	return 0
}

// isSyslogTag reports whether word is a tag such as "nginx[7]:", rather than a JSON key
// or an address such as "2001:db8::" or "unix:".
func isSyslogTag(word []byte) bool {
	n := len(word)
	return n >= 2 && word[n-1] == ':' && word[n-2] != ':' && word[n-2] != '"' && string(word) != "unix:"
}

// unwrapObject returns the line embedded in the JSON object in p.result, as Docker,
// journalctl and log shippers write it.
func (p *Parser) unwrapObject() (inner []byte, wrapped bool) {
	r := &p.result
	if !r.isSet(messageField) {
		return nil, false
	}
	if r.isSet(timeField) {
		p.wrapperTime = p.getUnescaped(timeField)
	} else if r.isSet(epochField) {
		p.wrapperTime = r.getRaw(epochField)
	}
	if start := r.spans[messageField].start; r.text[start-1] == '[' {
		inner = p.decodeByteArray(r.text[start:findByte(r.text, start, ']')])
	} else {
		inner = p.getUnescaped(messageField)
	}
	return bytes.TrimRight(inner, "\r\n"), true
}

// decodeByteArray decodes "49,57,50", journalctl's encoding of text that is not UTF-8.
func (p *Parser) decodeByteArray(numbers []byte) []byte {
	start := len(p.scratch)
	for number := range bytes.SplitSeq(numbers, []byte(",")) {
		b := parseDigits(trimBlanks(number))
		p.scratch = append(p.scratch, byte(b))
	}
	return p.scratch[start:]
}
