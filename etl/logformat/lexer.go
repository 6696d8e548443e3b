package logformat

import (
	"bytes"
	"strings"
)

// A token is one value in a line of unknown format.
type token struct {
	span
	label     span // the name before the value, if any
	valueType valueType
	enclosure byte // the opening quote or bracket, or 0
	isUser    bool // the value has the position of $remote_user in the common format
}

// canBeTarget reports whether t can be the request or its path, which is arbitrary text if it is quoted or labelled.
func (t token) canBeTarget() bool {
	return t.enclosure == '"' || t.enclosure == '\'' || t.label.end > 0 || targetTypes.contains(t.valueType)
}

var targetTypes = newTypeSet(requestType, pathType, urlType, hostPathType)

// maxTokens bounds the time to split one line.
const maxTokens = 100

// A lexer splits a line of unknown format into tokens. The text between them is the
// literal text of the format.
type lexer struct {
	line   []byte
	tokens []token
	label  span // applies to the next token
	user   span // empty unless the line starts like the common format
}

// splitTokens returns the tokens of line, or nil if it has too many or its quoting is invalid.
func splitTokens(line []byte) []token {
	l := lexer{line: line, user: findUser(line), tokens: make([]token, 0, 16)}
	if !l.scanRange(0, len(line), findSeparator(line), 0) {
		return nil
	}
	return l.tokens
}

// findTime returns the span of the first time in line that starts a value. It is empty if there is none.
func findTime(line []byte) span {
	for pos := 0; pos < len(line); pos = alnumClass.skip(line, pos) + 1 {
		if !alnumClass.contains(line[pos]) {
			continue
		}
		length := measureTime(line[pos:])
		if n := measureEpoch(line[pos:]); n > 0 && line[pos] <= '4' && !alnumClass.contains(getByte(line, pos+n)) {
			length = n
		}
		if length >= len("1000000000") {
			return span{pos, pos + length}
		}
	}
	return span{}
}

// findSeparator returns the byte that separates the values of line. It is taken from beside
// the time, which the client does not control, or without a time from after the first value.
func findSeparator(line []byte) byte {
	anchor := findTime(line)
	if anchor.end == 0 {
		anchor.end = tokenClass.skip(line, 0)
	}
	next := bytes.TrimLeft(line[anchor.end:], `]"')>} `)
	if len(next) == 0 {
		before := bytes.TrimRight(line[:anchor.start], `["'(<{`)
		if n := len(before); n > 0 && (before[n-1] == '=' || before[n-1] == ':') {
			before = bytes.TrimRightFunc(before[:n-1], func(r rune) bool { return nameClass.contains(byte(r)) })
		}
		before = bytes.TrimRight(before, " ")
		next = before[max(len(before)-1, 0):]
	}
	if b := getByte(next, 0); separatorClass.contains(b) {
		return b
	}
	return ' '
}

// findUser returns the span of the user name if line has the form `peer - user [time] "`, in which
// a host may precede the quote. The name is client-controlled and may contain a time, so it extends
// to the last one.
func findUser(line []byte) span {
	dash := bytes.Index(line, []byte(" - "))
	if dash < 0 || findTime(line[:dash]).end > 0 || !peerTypes.contains(classifyValue(bytes.Trim(getLastWord(line[:dash]), "[]"))) {
		return span{}
	}
	start := dash + len(" - ")
	// Some formats have a second address here, as ingress-nginx's once did.
	if second, _, ok := bytes.Cut(line[start:], []byte(" - ")); ok && (string(second) == "-" || isAddressList(bytes.Trim(second, "[]"))) {
		start += len(second) + len(" - ")
	}
	quote := findQuote(line, start)
	end := start + bytes.LastIndex(line[start:quote], []byte(" ["))
	if quote == len(line) || end <= start {
		return span{}
	}
	time := line[end+len(" [") : quote]
	host, isBracketed := bytes.CutPrefix(time[measureTime(time):], []byte("] "))
	if host = trimBlanks(host); !isBracketed || string(host) == "-" || addressClass.skip(host, 0) < len(host) {
		return span{}
	}
	// Several words that start with a value of nginx's are several columns.
	if first, _, hasSpace := bytes.Cut(line[start:end], []byte(" ")); hasSpace && classifyValue(first) != wordType && classifyValue(first) != addressType {
		return span{}
	}
	return span{start, end}
}

// peerTypes are the types of a peer: an address, a name, a hash or nothing.
var peerTypes = newTypeSet(addressType, hostType, wordType, keywordType, unsetType)

func getLastWord(text []byte) []byte { return text[bytes.LastIndexByte(text, ' ')+1:] }

// scanRange appends the tokens of l.line[pos:end], which is inside enclosure, and reports success.
func (l *lexer) scanRange(pos, end int, separator, enclosure byte) bool {
	line := l.line[:end]
	// delimiter is the last separator, which in a format with several also ends the next value.
	delimiter, expectsValue := separator, enclosure != 0
	for pos < end && len(l.tokens) < maxTokens {
		b := line[pos]
		switch {
		case pos == l.user.start && l.user.end > 0 && enclosure == 0:
			l.appendToken(l.user, 0)
			l.tokens[len(l.tokens)-1].isUser = true
			pos = l.user.end
		case b == ' ', hasPrefix(line[pos:], ": ") && len(l.tokens) > 0 && l.tokens[len(l.tokens)-1].end == pos:
			pos++
		case separatorClass.contains(b):
			if expectsValue && b == separator {
				l.appendToken(span{pos, pos}, enclosure)
			}
			if b == '|' || b == '\t' {
				delimiter = b
			}
			if separator == '^' && hasPrefix(line[pos:], "^A") { // Ctrl-A in caret notation
				pos++
			}
			pos, expectsValue = pos+1, b == separator
		default:
			pos = l.scanValue(line, l.scanLabel(line, pos, separator, enclosure), delimiter, enclosure)
			if pos < 0 {
				return false
			}
			delimiter, expectsValue = separator, false
		}
	}
	if expectsValue {
		l.appendToken(span{end, end}, enclosure)
	}
	return len(l.tokens) < maxTokens
}

func (l *lexer) appendToken(value span, enclosure byte) {
	l.tokens = append(l.tokens, token{span: value, label: l.label, valueType: classifyValue(l.line[value.start:value.end]), enclosure: enclosure})
	l.label = span{}
}

// scanLabel records the label at pos, if there is one, and returns the offset of the value.
// A label is written name=value, name:value, name: value, "name":value or [name value].
func (l *lexer) scanLabel(line []byte, pos int, separator, enclosure byte) int {
	if end := nameClass.skip(line, pos+1); line[pos] == '"' && end > pos+1 && hasPrefix(line[end:], `":`) {
		l.label = span{pos + 1, end}
		return skipBlanks(line, end+len(`":`))
	}
	end := nameClass.skip(line, pos)
	if !letterClass.contains(line[pos]) || l.label.end > 0 {
		return pos
	}
	name, next := line[pos:end], getByte(line, end+1)
	valueStart := end + 1
	switch getByte(line, end) {
	case '=':
		if n := len(l.tokens); n > 0 && l.tokens[n-1].valueType == pathType && l.tokens[n-1].label.end == 0 {
			return pos // a query string
		}
	case ':':
		isKey := separator == '\t' || next == ' ' || next == '"' || next == '[' || getLabelInfo(name).field != noField
		if !isKey || isHostName(name) || hasPrefix(line[end:], "://") || isAddressList(line[pos:tokenClass.skip(line, pos)]) {
			return pos
		}
		if next == ' ' {
			valueStart++
		}
	case ' ':
		if enclosure != '[' || line[pos-1] != '[' || classifyValue(name) != wordType || findByte(line, valueStart, ' ') < len(line) {
			return pos
		}
	default:
		return pos
	}
	l.label = span{pos, end}
	return valueStart
}

// scanValue appends the tokens of the value at pos, and returns its end offset, or -1.
func (l *lexer) scanValue(line []byte, pos int, delimiter, enclosure byte) int {
	opening := getByte(line, pos)
	if opening == '"' {
		closing := findQuote(line, pos+1)
		next := nameClass.skip(line, min(closing+1, len(line)))
		if closing == len(line) || next > closing+1 && getByte(line, next) != '=' && !canAdjoinQuote(line[closing+1:next]) {
			return -1
		}
		l.appendToken(span{pos + 1, closing}, opening)
		return closing + 1
	}
	closing := findClosing(line, pos)
	switch {
	case closing < 0 || enclosure != 0 || measurePort(line[closing+1:]) > 0: // [::1]:443 is an address
		end := skipBareValue(line, pos, delimiter, enclosure != 0)
		if getByte(line, end) == '"' && end > pos && alnumClass.contains(line[end-1]) && !canAdjoinQuote(line[pos:end]) {
			return -1
		}
		l.appendBareValue(line[:end], pos, enclosure)
		return end
	case opening == '\'':
		l.appendToken(span{pos + 1, closing}, opening)
	case opening == '{': // HAProxy separates captured headers with bars
		if !l.scanRange(pos+1, closing, '|', opening) {
			return -1
		}
	case !l.scanRange(pos+1, closing, ' ', opening):
		return -1
	}
	return closing + 1
}

// canAdjoinQuote reports whether value can touch a quote because the format lacks a space, as it does where
// two strings of a directive meet. Other text beside a quote means that the line is damaged or unescaped.
func canAdjoinQuote(value []byte) bool {
	t := classifyValue(value)
	return numberTypes.contains(t) || t == unsetType || t == requestType
}

// appendBareValue appends the tokens of the unquoted value text[pos:]. A slash between numbers
// and the unit after a size are literal text.
func (l *lexer) appendBareValue(text []byte, pos int, enclosure byte) {
	value, end := text[pos:], len(text)
	switch digitsEnd := digitClass.skip(text, pos); {
	case digitsEnd > pos && string(text[digitsEnd:]) == "B":
		end = digitsEnd
	case !isTimerList(value) && len(bytes.Trim(value, "0123456789.-/")) == 0 && getByte(value, 0) != '/':
		for slash := findByte(text, pos, '/'); slash < end; slash = findByte(text, pos, '/') {
			l.appendToken(span{pos, slash}, enclosure)
			pos = slash + 1
		}
	}
	l.appendToken(span{pos, end}, enclosure)
}

// findClosing returns the index of the bracket or single quote that closes the one at pos, or -1.
func findClosing(line []byte, pos int) int {
	const openings, closings = `[({<'`, `])}>'`
	kind := strings.IndexByte(openings, getByte(line, pos))
	if kind < 0 {
		return -1
	}
	for end, depth := pos+1, 1; end < len(line); end++ {
		switch line[end] {
		case closings[kind]:
			if depth--; depth <= 0 && !alnumClass.contains(getByte(line, end+1)) {
				return end
			}
		case openings[kind]:
			depth++
		}
	}
	return -1
}
