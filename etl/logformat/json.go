package logformat

import "bytes"

// detectJSON parses a JSON line by its key names. jsonDepth is the number of JSON
// wrappers around line.
func (p *Parser) detectJSON(line []byte, jsonDepth int) error {
	r := &p.result
	if !p.parseObject(line, jsonDepth) && !p.parseConcatenatedObject(line, jsonDepth) {
		p.parseObject(line, jsonDepth)
	}
	if r.isSet(statusField) {
		r.fillMissingFields(&p.unknownValues)
	}
	const requestFields = targetFields | 1<<methodField | 1<<agentField
	switch {
	case r.hasField(streamField) && r.setMask&requestFields == 0:
		return ErrStreamLog
	case r.presentMask&(requestFields|clientFields) == 0:
		return ErrNotAccessLog
	case !r.isSet(statusField):
		return ErrNoStatus
	case r.presentMask&targetFields == 0:
		return ErrNoPath
	}
	return nil
}

// parseConcatenatedObject parses a complete JSON line that is appended to a truncated
// one, and reports whether line contains one.
func (p *Parser) parseConcatenatedObject(line []byte, jsonDepth int) bool {
	const maxAttempts = 8
	for range maxAttempts {
		next := bytes.Index(line[1:], []byte(`{"`))
		if next < 0 {
			break
		}
		line = line[1+next:]
		if p.parseObject(line, jsonDepth) && p.result.isSet(statusField) {
			return true
		}
	}
	return false
}

// A memberVisitor receives each JSON member whose value is no object. It may be nil.
type memberVisitor func(member span, k keyInfo, parentScope scope)

func (visit memberVisitor) call(member span, k keyInfo, parentScope scope) {
	if visit != nil {
		visit(member, k, parentScope)
	}
}

// An objectParser collects the fields of one JSON line.
type objectParser struct {
	*parseResult
	unknownValues *unknownValues
	ranks         [fieldCount]uint16
	// hostAddress is the value of a "host" key that is an IP address. It denotes the
	// client in some formats and the server in others.
	hostAddress span
	isMalformed bool
}

// parseObject sets p.result from the JSON object in line. It accepts JSON as nginx
// writes it: with \x escapes, missing values, 000, unquoted lists and extra commas.
// It reports whether the quotes and braces are balanced.
func (p *Parser) parseObject(line []byte, jsonDepth int) bool {
	p.result.reset(line, true)
	p.unknownValues.count = 0
	o := objectParser{parseResult: &p.result, unknownValues: &p.unknownValues}
	cache := &p.keyCaches[min(jsonDepth, len(p.keyCaches)-1)]
	var scopes [8]scope
	depth, currentScope := 0, rootScope
	childScope := rootScope // the scope that a "{" opens
	for pos, keyIndex := 0, 0; pos < len(line); {
		switch line[pos] {
		case '"':
			var k keyInfo
			var isKey bool
			start := pos
			k, pos, isKey = parseKey(line, pos, cache, keyIndex, currentScope)
			if isKey {
				keyIndex++
				if getByte(line, pos) == '{' {
					childScope = k.scope
				} else {
					pos = o.parseValue(k, pos, depth)
					p.visitMember.call(span{start, pos}, k, currentScope)
				}
			} else if b := getByte(line, pos); b != ',' && b != ']' {
				o.isMalformed = true
			}
			continue
		case '{':
			if depth < len(scopes) {
				scopes[depth] = currentScope
			} else {
				childScope = ignoredScope
			}
			depth++
			currentScope, childScope = childScope, ignoredScope
			if currentScope == headerScope {
				o.presentMask |= 1 << agentField // all headers are logged, so a missing one was not sent
			}
		case '}':
			depth = max(depth-1, 0)
			if depth < len(scopes) {
				currentScope = scopes[depth]
			}
			o.isMalformed = o.isMalformed || depth == 0 && pos < len(line)-1
		}
		pos++
	}
	o.assignHostAddress()
	return depth == 0 && !o.isMalformed
}

// parseKey parses the string at pos. If it is a key, next is the offset of its value.
// keyIndex is the number of preceding keys in line.
func parseKey(line []byte, pos int, cache *keyCache, keyIndex int, currentScope scope) (k keyInfo, next int, isKey bool) {
	if entry := cache.getEntry(keyIndex); entry.parentScope == currentScope && entry.length > 0 {
		closing := pos + 1 + int(entry.length)
		if closing+1 < len(line) && line[closing] == '"' && line[closing+1] == ':' && entry.hasName(line[pos+1:closing]) {
			return entry.keyInfo, skipBlanks(line, closing+2), true
		}
	}
	closing := findQuote(line, pos+1)
	next = skipBlanks(line, closing+1)
	if getByte(line, next) != ':' {
		return keyInfo{}, next, false
	}
	return cache.lookUp(keyIndex, line[pos+1:closing], currentScope), skipBlanks(line, next+1), true
}

// parseValue records the value at pos, or the first element of an array, and returns its end offset.
func (o *objectParser) parseValue(k keyInfo, pos, depth int) int {
	line := o.text
	if getByte(line, pos) == '[' {
		pos++
		if k.field == messageField && digitClass.contains(getByte(line, pos)) {
			end := findByte(line, pos, ']')
			o.putCandidate(k, span{pos, end}, depth)
			return end
		}
		pos = skipBlanks(line, pos)
		if getByte(line, pos) != '"' {
			return pos
		}
	}
	var value span
	if getByte(line, pos) == '"' {
		value = span{pos + 1, o.findStringEnd(line, pos+1)}
		pos = value.end + 1
	} else {
		value = span{pos, findUnquotedEnd(line, pos)}
		pos = value.end
		if string(line[value.start:value.end]) == "null" {
			value.end = value.start
		}
	}
	if k.field != noField {
		o.putCandidate(k, value, depth)
	} else if k.isUnknown {
		o.unknownValues.add(unknownValue{value, k.suggestsAgent})
	}
	return pos
}

// findStringEnd returns the index of the quote that closes a string value. It skips
// quotes that no delimiter follows, which occur with escape=none.
func (o *objectParser) findStringEnd(line []byte, pos int) int {
	for {
		quote := findQuote(line, pos)
		pos = skipBlanks(line, quote+1)
		if b := getByte(line, pos); b == ',' || b == '}' || b == ']' || b == '"' || pos >= len(line) {
			return quote
		}
		o.isMalformed = true
	}
}

// findUnquotedEnd returns the end offset of an unquoted value, which may be a comma-separated list.
func findUnquotedEnd(line []byte, start int) int {
	end := start
	for end < len(line) && line[end] != '"' && line[end] != '}' && line[end] != '{' {
		end++
	}
	for end > start && (line[end-1] == ',' || isBlank(line[end-1])) {
		end--
	}
	return end
}

// putCandidate records s in the field of k, unless that field has a value of higher precedence.
func (o *objectParser) putCandidate(k keyInfo, s span, depth int) {
	value := o.text[s.start:s.end]
	f := k.field
	if len(value) == 0 || string(value) == "-" {
		o.put(f, s)
		return
	}
	if f == hostField && k.rank == 0 && value[0] <= ':' && isAddress(value) {
		o.hostAddress = s
		return
	}
	rank := uint16(k.rank)<<4 | uint16(min(depth, 15))
	f = refineField(f, value)
	if f != k.field && f != epochField {
		rank |= 1 << 15
	}
	if f != noField && (!o.isSet(f) || rank < o.ranks[f]) {
		o.ranks[f] = rank
		o.put(f, s)
	}
}

// refineField returns the field that value belongs to: f, which its key implies,
// unless the syntax of value contradicts that.
func refineField(f field, value []byte) field {
	switch f {
	case timeField:
		return inferTimeField(value)
	case statusField:
		if len(value) != 3 && string(value) != "0" || digitClass.skip(value, 0) != len(value) {
			return noField
		}
	case bytesField:
		if !digitClass.contains(value[0]) {
			return noField
		}
	case peerField:
		if bytes.IndexByte(value, ',') >= 0 {
			return forwardedField
		}
	case requestField:
		if value[0] == '/' {
			return targetField
		}
	case protocolField:
		if string(value) == "TCP" || string(value) == "UDP" {
			return streamField
		}
		if !hasPrefix(value, "HTTP") {
			return noField
		}
	case secondsField:
		if len(value) > len("100000.000") && inferTimeField(value) != noField {
			return inferTimeField(value)
		}
	case durationField:
		return inferDurationField(value)
	case nanosField:
		if inferDurationField(value) == secondsField {
			return secondsField
		}
	}
	return f
}

// inferTimeField returns timeField, epochField or noField, according to the syntax of value.
func inferTimeField(value []byte) field {
	// Some encoders escape the slashes of $time_local.
	if startsWithISOTime(value) || startsWithLocalTime(value) || measureWeekday(value) > 0 ||
		len(value) > localTimeLength && hasPrefix(value[2:], `\/`) {
		return timeField
	}
	if _, ok := parseEpoch(value); ok {
		return epochField
	}
	return noField
}

// inferDurationField returns secondsField if value has a fraction or a unit, else millisField.
func inferDurationField(value []byte) field {
	if digitClass.skip(value, 0) == len(value) {
		return millisField
	}
	return secondsField
}

// assignHostAddress records o.hostAddress as the peer if no other key identifies the
// client, and otherwise as the host if that is unset.
func (o *objectParser) assignHostAddress() {
	switch {
	case o.hostAddress.end == 0:
	case !o.hasField(peerField) && !o.hasField(clientField) && !o.hasField(resolvedClientField) && !o.hasField(forwardedField):
		o.put(peerField, o.hostAddress)
	case !o.isSet(hostField):
		o.put(hostField, o.hostAddress)
	}
}
