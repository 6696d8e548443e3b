package logformat

// A field identifies a value that a line can contain.
type field uint8

const (
	noField field = iota
	timeField
	epochField
	statusField
	bytesField
	hostField
	peerField
	clientField         // used as the peer if there is none, else as the forwarded list
	resolvedClientField // the result of the server's own list of trusted proxies
	forwardedField
	requestField
	methodField
	targetField
	pathField
	queryField
	pathAndQueryField
	protocolField
	referrerField
	agentField
	fetchDestField
	purposeField
	contentTypeField
	secondsField
	millisField
	microsField
	nanosField
	durationField // seconds if it has a fraction, else milliseconds
	upstreamField
	upstreamMillisField
	messageField // a wrapped line
	streamField  // occurs only in stream logs
	fieldCount
)

// A span is the byte range of a value in a line.
type span struct{ start, end int }

// A parseResult holds the spans of the fields of a line.
type parseResult struct {
	text            []byte
	hasEscapes      bool // a backslash starts an escape sequence
	logsUnsetAsDash bool // an unset variable is "-", even when adjacent to another variable
	// isPathDecoded is set if the path is $uri, which nginx has percent-decoded.
	isPathDecoded bool
	// isW3C is set if the time is in UTC and the agent has encoded spaces.
	isW3C bool
	// presentMask has a bit for each field in the line, and setMask for each that has a value.
	presentMask, setMask uint32
	spans                [fieldCount]span
}

func (r *parseResult) reset(text []byte, hasEscapes bool) {
	r.text, r.hasEscapes, r.logsUnsetAsDash, r.isPathDecoded, r.isW3C = text, hasEscapes, false, false, false
	r.presentMask, r.setMask = 0, 0
}

func (r *parseResult) hasField(f field) bool { return r.presentMask&(1<<f) != 0 }
func (r *parseResult) isSet(f field) bool    { return r.setMask&(1<<f) != 0 }
func (r *parseResult) clearField(f field)    { r.setMask &^= 1 << f }

// put records s as the span of f. An empty value or "-" does not replace an earlier value.
func (r *parseResult) put(f field, s span) {
	bit := uint32(1) << (f & 31)
	r.presentMask |= bit
	if n := s.end - s.start; n > 1 || n == 1 && r.text[s.start] != '-' {
		r.setMask |= bit
		r.spans[f] = s
	}
}

// collect records the fields of the last match of m, which must be of layout l.
func (r *parseResult) collect(l *layout, m *matcher) {
	for _, binding := range l.bindings {
		if binding.stepIndex < m.matchedCount {
			r.put(binding.field, m.cursors[binding.stepIndex].span)
		}
	}
}

// getRaw returns the value of f without unescaping, or nil if f has no value.
func (r *parseResult) getRaw(f field) []byte {
	if !r.isSet(f) {
		return nil
	}
	s := r.spans[f]
	return r.text[s.start:s.end]
}

// trimPadding removes the line's leading and trailing blanks from the first and last values.
func (r *parseResult) trimPadding() {
	start := skipBlanks(r.text, 0)
	end := start + len(trimBlanks(r.text))
	for f := range fieldCount {
		if s := r.spans[f]; r.isSet(f) {
			r.clearField(f)
			r.put(f, span{max(s.start, start), min(s.end, end)})
		}
	}
}
