package logformat

import (
	"encoding/binary"
)

// A step is a variable and the literal text that follows it.
type step struct {
	syntax             valueSyntax
	field              field
	class              byteClass // the bytes of a run or list
	endsAtLimit        bool      // the value can end only at cursor.limit
	isClientControlled bool      // the client chooses the value
	requiresAddress    bool      // the value must be an address, because the preceding text is undelimited
	allowsDash         bool      // "-" also satisfies requiresAddress
	precedesDigit      bool      // the next value starts with a digit
	anchorIndex        int32     // the index of the byte of literal to search for; spaces are too frequent
	literal            string
	// The first 8 bytes of literal as a little-endian word, and the mask that selects them.
	word, mask uint64
}

// hasLiteralAt reports whether s.literal occurs in line at pos.
func (s *step) hasLiteralAt(line []byte, pos int) bool {
	if pos <= len(line)-8 && len(s.literal) <= 8 {
		return binary.LittleEndian.Uint64(line[pos:pos+8])&s.mask == s.word
	}
	return hasPrefix(line[pos:], s.literal)
}

// canEnd applies to line[start:end] the checks that s.syntax cannot express, or that
// would cost more in the next step.
func (s *step) canEnd(line []byte, start, end int) bool {
	if s.syntax == listSyntax && s.literal == "," && getByte(line, end+1) == ' ' {
		return false // the list continues
	}
	return (!s.precedesDigit || digitClass.contains(getByte(line, end+len(s.literal)))) &&
		(!s.requiresAddress || isPeerAddress(line[start:end]) || s.allowsDash && string(line[start:end]) == "-")
}

// A layout is a template with a valueSyntax selected for each variable.
type layout struct {
	prefix   string // the literal before the first variable
	steps    []step
	bindings []fieldBinding // in increasing order of precedence
	// lastRequiredStep is the index of the last step that a line must reach to be a hit.
	lastRequiredStep int
	// allowsExtraFields permits undeclared fields after the last step.
	allowsExtraFields bool
	// These are set if the template contains the delimiter and no value does.
	isQuoteDelimited, isTabDelimited bool
	// hasEscapes is set if a backslash starts an escape sequence.
	hasEscapes bool
}

// A fieldBinding assigns the value of a step to a field.
type fieldBinding struct {
	stepIndex int
	field     field
}

// A cursor is the state of one step during a match.
type cursor struct {
	span      // the value; end offsets up to span.end are not retried
	limit int // the maximum end offset that the syntax allows, or -1
}

// A matcher matches lines against layouts. It assigns each variable the shortest value
// that lets the remaining steps match. The start and end of a step never decrease, so
// each step scans the line once regardless of backtracking: a match takes
// O(line length * step count) time.
type matcher struct {
	cursors          []cursor
	enteredCount     int  // the number of steps that the search has reached
	matchedCount     int  // the number of steps that have a value
	end              int  // the end offset of the match
	allowsTruncation bool // the line may end anywhere after layout.lastRequiredStep
}

// match reports whether line[pos:] matches l.
func (m *matcher) match(l *layout, line []byte, pos int) bool {
	m.enteredCount = 0
	if l.prefix != "" && !hasPrefix(line[pos:], l.prefix) {
		return false
	}
	if len(m.cursors) < len(l.steps) {
		m.cursors = make([]cursor, len(l.steps))
	}
	return m.matchSteps(l, line, 0, pos+len(l.prefix))
}

// matchTruncated is match for a line that may be truncated.
func (m *matcher) matchTruncated(l *layout, line []byte) bool {
	m.allowsTruncation = true
	ok := m.match(l, line, 0)
	m.allowsTruncation = false
	return ok
}

// findNextMatch continues after a match, and finds the next one in which step i has a greater end offset.
func (m *matcher) findNextMatch(l *layout, line []byte, i int) bool {
	m.enteredCount = i + 1
	i = m.backtrackFrom(l, line, i)
	if i < 0 {
		return false
	}
	return m.matchSteps(l, line, i+1, m.cursors[i].end+len(l.steps[i].literal))
}

// matchSteps matches l.steps[i:] against line[pos:], with backtracking.
func (m *matcher) matchSteps(l *layout, line []byte, i, pos int) bool {
	steps := l.steps
	cursors := m.cursors[:len(steps)]
	for {
		for ; uint(i) < uint(len(steps)); i++ {
			s, c := &steps[i], &cursors[i]
			if i >= m.enteredCount {
				m.enteredCount = i + 1
				c.end, c.limit = -1, -1
			}
			c.start = pos
			switch {
			case s.syntax == acceptedRequestSyntax:
				c.setRequestBounds(line)
			case s.syntax >= statusSyntax:
				c.limit = findFixedLimit(s.syntax, line, pos)
			case pos <= c.limit: // still inside the previously measured run
			case s.syntax == runSyntax:
				c.limit = s.class.skip(line, pos)
			case s.syntax == quotedSyntax:
				c.limit = findQuote(line, pos)
			default:
				c.limit = l.findLimit(s, line, pos)
			}
			if s.endsAtLimit && c.limit > c.end && s.hasLiteralAt(line, c.limit) {
				c.end = c.limit
			} else if !c.advance(s, line) {
				break
			}
			pos = c.end + len(s.literal)
		}
		if i == len(steps) && (pos == len(line) || l.allowsExtraFieldsAt(line, pos)) {
			m.matchedCount, m.end = i, pos
			return true
		}
		if m.allowsTruncation && m.acceptTruncation(l, line, i) {
			return true
		}
		i = m.backtrackFrom(l, line, i-1)
		if i < 0 {
			return false
		}
		pos = cursors[i].end + len(steps[i].literal)
		i++
	}
}

// backtrackFrom extends the value of the last step at or before i that can be extended,
// and returns the index of that step, or -1.
func (m *matcher) backtrackFrom(l *layout, line []byte, i int) int {
	for i >= 0 && !m.cursors[i].advance(&l.steps[i], line) {
		i--
	}
	return i
}

// advance moves c.end to the next offset at which s.literal follows, and reports whether there is one.
func (c *cursor) advance(s *step, line []byte) bool {
	end := max(c.start, c.end+1)
	if s.endsAtLimit {
		end = max(end, c.limit)
	}
	limit := c.limit
	if s.requiresAddress {
		limit = min(limit, c.start+maxAddressLength)
	}
	for ; end <= limit; end++ {
		if s.literal != "" && end < limit {
			from, to := min(end+int(s.anchorIndex), len(line)), min(limit+int(s.anchorIndex), len(line))
			end += findByte(line[:to], from, s.literal[s.anchorIndex]) - from
		}
		if s.hasLiteralAt(line, end) && s.canEnd(line, c.start, end) {
			c.end = end
			return true
		}
	}
	if !s.requiresAddress { // a later start offset may still yield an address
		c.end = max(c.end, c.limit)
	}
	return false
}

// acceptTruncation completes the match, and returns true, if line ends inside step i.
func (m *matcher) acceptTruncation(l *layout, line []byte, i int) bool {
	if i < l.lastRequiredStep || i == len(l.steps) {
		return false
	}
	c, literal := &m.cursors[i], l.steps[i].literal
	if c.limit < 0 {
		return false
	}
	if remainder := line[c.limit:]; len(remainder) >= len(literal) || literal[:len(remainder)] != string(remainder) {
		return false
	}
	c.end, m.matchedCount, m.end = c.limit, i+1, len(line)
	if c.start == len(line) {
		m.matchedCount = i
	}
	return true
}

// allowsExtraFieldsAt reports whether fields that l does not declare can start at pos.
func (l *layout) allowsExtraFieldsAt(line []byte, pos int) bool {
	return l.allowsExtraFields && (isBlank(line[pos]) || pos > 0 && (line[pos-1] == '"' || line[pos-1] == '\t'))
}
