package logformat

// parseCommonFields parses the common format at the start of line, or the combined format if hasHeaders
// is set, and returns its end offset. Most logs start this way, and this is faster than the matcher. It returns
// -1 unless the line is ordinary: it has no user name, and its referrer and agent do not resemble each other.
func (p *Parser) parseCommonFields(line []byte, hasHeaders bool) int {
	peerEnd := findByte(line, 0, ' ')
	if !hasPrefix(line[peerEnd:], " - - [") || !digitClass.contains(line[0]) {
		return -1
	}
	time := span{start: peerEnd + len(" - - [")}
	time.end = time.start + measureTime(line[time.start:])
	if time.end == time.start || !hasPrefix(line[time.end:], `] "`) {
		return -1
	}
	request := findQuotedValue(line, time.end+len(`] "`))
	status := span{request.end + len(`" `), request.end + len(`" 200`)}
	if getByte(line, status.end) != ' ' || line[request.end+1] != ' ' || !startsWithStatus(line[status.start:]) {
		return -1
	}
	size := span{status.end + 1, countClass.skip(line, status.end+1)}
	r := &p.result
	r.reset(line, true)
	r.put(peerField, span{0, peerEnd})
	r.put(timeField, time)
	r.put(requestField, request)
	r.put(statusField, status)
	r.put(bytesField, size)
	if !hasHeaders && size.end > size.start {
		return size.end
	}
	if !hasHeaders || !hasPrefix(line[size.end:], ` "`) {
		return -1
	}
	referrer := findQuotedValue(line, size.end+len(` "`))
	if !hasPrefix(line[referrer.end:], `" "`) || line[referrer.start] != '-' && !hasPrefix(line[referrer.start:], "http") {
		return -1
	}
	agent := findQuotedValue(line, referrer.end+len(`" "`))
	if agent.end == len(line) || digitClass.contains(line[agent.start]) || hasPrefix(line[agent.start:], "http") {
		return -1
	}
	r.put(referrerField, referrer)
	r.put(agentField, agent)
	return agent.end + 1
}

func findQuotedValue(line []byte, start int) span { return span{start, findQuote(line, start)} }
