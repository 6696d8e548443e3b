package logformat

import "bytes"

// Only its own syntax delimits a value without quotes, and some such values contain separators.

// skipBareValue returns the end offset of the unquoted value at pos. isEnclosed is set if line
// ends at the bracket that encloses the value.
func skipBareValue(line []byte, pos int, delimiter byte, isEnclosed bool) int {
	if n := measureTime(line[pos:]); n > 0 {
		return pos + n
	}
	if n := measureRequest(line[pos:]); n > 0 && line[pos+n-2] == '.' && line[pos] != '-' && line[findByte(line, pos, ' ')+1] == '/' {
		return pos + n
	}
	end := skipListItem(line, pos)
	if t := classifyValue(line[pos:end]); t == unsetType || t == addressType || numberTypes.contains(t) || string(line[pos:end]) == "unknown" {
		return skipListItems(line, pos, end, delimiter)
	}
	end = skipWord(line, pos, delimiter)
	t := classifyValue(line[pos:end])
	isFreeText := t == agentType || t == wordType
	switch {
	case t == mediaType && hasPrefix(line[end:], "; charset="):
		return skipWord(line, end+len("; "), delimiter)
	case isFreeText && (delimiter != ' ' || isEnclosed):
		if cellEnd := skipCell(line, pos, delimiter); findQuote(line[:cellEnd], pos) == cellEnd {
			return cellEnd
		}
	case t == agentType || isFreeText && hasPrefix(line[end:], " ("):
		return skipUserAgent(line, end)
	}
	return end
}

// skipListItem is skipItem, but excludes a colon that the format puts after an address or an unset value.
func skipListItem(line []byte, pos int) int {
	end := skipItem(line, pos)
	item, hasColon := bytes.CutSuffix(line[pos:end], []byte(":"))
	if hasColon && getByte(line, end) == ' ' && (string(item) == "-" || hasPort(item) && isAddress(item) && !bytes.HasSuffix(item, []byte(":"))) {
		return end - 1
	}
	return end
}

// skipItem returns the offset of the first blank, quote or separator at or after pos.
func skipItem(line []byte, pos int) int {
	for pos < len(line) && wordClass.contains(line[pos]) && !separatorClass.contains(line[pos]) {
		pos++
	}
	return pos
}

// skipWord is skipItem for a value in which a separator other than delimiter is part of the
// value, unless it is a bar or ends the word.
func skipWord(line []byte, pos int, delimiter byte) int {
	isTarget := getByte(line, pos) == '/' || hasPrefix(line[pos:], "http")
	for {
		pos = skipItem(line, pos)
		b := getByte(line, pos)
		if pos == len(line) || b == delimiter || !wordClass.contains(b) || !isTarget && (b == '|' || getByte(line, pos+1) == ' ') {
			return pos
		}
		pos++
	}
}

// skipListItems returns the end offset of the list whose first item is line[start:end].
// Numbers are joined by ", " or " : ", and addresses also by a bare comma.
func skipListItems(line []byte, start, end int, delimiter byte) int {
	// If ", " separates the columns, only the matcher can tell where a list ends.
	hasPaddedCommas := delimiter == ',' && bytes.Count(line, []byte(", "))*2 > bytes.Count(line, []byte(","))
	isNumeric := decimalClass.skip(line, start) == end && !isAddress(line[start:end])
	for !hasPaddedCommas {
		next := end
		switch {
		case hasPrefix(line[end:], ", "):
			next += len(", ")
		case hasPrefix(line[end:], " : "):
			next += len(" : ")
		case hasPrefix(line[end:], ",") && delimiter != ',' && !isNumeric:
			next++
		default:
			return end
		}
		item := line[next:skipListItem(line, next)]
		t := classifyValue(item)
		if isNumeric && !numberTypes.contains(t) && string(item) != "-" || !isNumeric && t != addressType && string(item) != "unknown" {
			return end
		}
		end = next + len(item)
	}
	return end
}

// skipCell returns the end offset of the text before the next delimiter outside parentheses,
// or of all the remaining text if delimiter is a space.
func skipCell(line []byte, pos int, delimiter byte) int {
	end := pos
	for depth := 0; end < len(line); end++ {
		switch b := line[end]; {
		case b == '(':
			depth++
		case b == ')':
			depth--
		case b == delimiter && b != ' ' && (depth <= 0 || b == '\t'):
			return pos + len(bytes.TrimRight(line[pos:end], " "))
		}
	}
	return end
}

// skipUserAgent returns the end offset of a user agent between spaces, whose first product
// ends at end. It continues over products, comments and ordinary words.
func skipUserAgent(line []byte, end int) int {
	const maxWords = 64
	for pos, wordCount := end, 0; getByte(line, pos) == ' ' && wordCount < maxWords; wordCount++ {
		start := pos + 1
		pos = skipWord(line, start, ' ')
		word := line[start:pos]
		isComment := hasPrefix(word, "(") || hasPrefix(word, "[FB")
		switch t := classifyValue(word); {
		case isComment && findClosing(line, start) > 0:
			pos = skipWord(line, findClosing(line, start), ' ')
			end = pos
		case t == agentType:
			end = pos
		case t != wordType || measureWeekday(line[start:]) > 0 || !letterClass.contains(word[0]) && word[0] != '+' || word[len(word)-1] == ':':
			return end
		case !bytes.ContainsAny(word, "0123456789-_=") && !bytes.Equal(word, bytes.ToUpper(word)):
			end = pos // an identifier belongs to the agent only if more of the agent follows
		}
	}
	return end
}
