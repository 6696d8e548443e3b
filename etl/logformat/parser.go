package logformat

import (
	"slices"
	"time"
)

// A Parser parses the lines of one log. With specified formats, and for JSON, no line affects the
// result of another. It is not safe for concurrent use.
type Parser struct {
	// Now supplies the year of a syslog time that has none. NewParser sets it to
	// time.Now.
	Now func() time.Time

	formats []*Format
	// These are used to infer formats, and formatSet is nil unless formats is empty.
	formatSet *formatSet
	inference inferenceState
	lookahead *lookahead
	// preservesGrepPrefix is set if the start of one of formats resembles grep's prefix.
	preservesGrepPrefix bool

	matcher       matcher
	result        parseResult
	firstMatch    []cursor
	keyCaches     [2]keyCache // for the outermost JSON object and for a wrapped one
	unknownValues unknownValues
	lastTime      timeCache
	scratch       []byte // unescaped text of the current line

	wrapperTime []byte
	visitMember memberVisitor
}

// NewParser returns a parser that uses the first of formats that matches a line.
// Without formats, it infers them from the lines that it has parsed.
func NewParser(formats ...*Format) *Parser {
	p := &Parser{Now: time.Now, formats: formats}
	p.preservesGrepPrefix = slices.ContainsFunc(formats, func(f *Format) bool { return f.hasGrepLikePrefix })
	if len(formats) == 0 {
		p.formatSet, p.lookahead = new(formatSet), new(lookahead)
	}
	return p
}

// maxWrappers bounds the work on a line that consists only of wrappers.
const maxWrappers = 8

// Parse fills rec from a line without its terminator, or returns one of this
// package's Err values and leaves rec undefined.
func (p *Parser) Parse(line []byte, rec *Record) error {
	p.Release()
	return p.ParseMore(line, rec)
}

// Release invalidates the records parsed so far, so that their memory can be reused.
func (p *Parser) Release() { p.scratch = p.scratch[:0] }

// ParseMore is Parse without Release, so that several records are valid at once.
func (p *Parser) ParseMore(line []byte, rec *Record) error {
	p.wrapperTime = nil
	if findSpaceWithoutColon(line) < 0 && !p.preservesGrepPrefix {
		line = unwrapGrep(line)
	}
	var err error
	if p.formatSet == nil {
		err = p.parseWithFormats(line)
	} else {
		err = p.detectFormat(line)
	}
	if err != nil {
		return err
	}
	return p.fillRecord(rec)
}

// A matchOutcome indicates whether a line has no match, one match or several.
type matchOutcome uint8

const (
	noMatch matchOutcome = iota
	uniqueMatch
	ambiguousMatch
	refusedMatch // of an inferred format whose status or path has no single column
)

// toError returns the error that Parse reports for a line with at least one match.
func (outcome matchOutcome) toError() error {
	switch outcome {
	case ambiguousMatch:
		return ErrAmbiguous
	case refusedMatch:
		return ErrAmbiguousColumns
	}
	return nil
}

// A layer is a line or a wrapper's payload, with the time from the enclosing wrappers.
type layer struct{ line, time []byte }

// parseWithFormats tries p.formats on line and on the payload of each wrapper. It starts
// with the outermost layer, because the start of a format may itself resemble a wrapper.
func (p *Parser) parseWithFormats(line []byte) error {
	var layers [maxWrappers]layer
	depth := 0
	for afterTime, jsonDepth := false, 0; depth < maxWrappers; {
		layers[depth].line, layers[depth].time = line, p.wrapperTime
		depth++
		for _, f := range p.formats {
			if f.needsWrapperTime {
				continue // its first value could consume the remainder of a wrapper
			}
			outcome := p.parsePadded(f, f.typical, line)
			if outcome == noMatch && f.hasComposeLikePrefix {
				outcome = p.parseRelaxed(f, line)
			}
			if outcome != noMatch {
				return outcome.toError()
			}
		}
		var wrapped bool
		line = line[skipBlanks(line, 0):]
		if getByte(line, 0) == '{' {
			p.parseObject(line, jsonDepth)
			jsonDepth++
			line, wrapped = p.unwrapObject()
			afterTime = false
		} else {
			line, afterTime, wrapped = p.unwrapPrefix(line, afterTime)
		}
		if !wrapped {
			break
		}
	}
	if outcome := p.parseInnermostFirst(layers[:depth], (*Parser).parseWithWrapperTime); outcome != noMatch {
		return outcome.toError()
	}
	innermost := trimBlanks(layers[depth-1].line)
	if err := rejectCommentOrErrorLog(innermost); err != nil {
		return err
	}
	for _, parse := range fallbackParsers {
		if outcome := p.parseInnermostFirst(layers[:depth], parse); outcome != noMatch {
			return outcome.toError()
		}
	}
	if isStreamLine(innermost) {
		return ErrStreamLog
	}
	return ErrWrongFormat
}

// parseInnermostFirst calls parse with each format on each of layers, innermost first, until one matches.
func (p *Parser) parseInnermostFirst(layers []layer, parse func(*Parser, *Format, []byte) matchOutcome) matchOutcome {
	for i, l := range slices.Backward(layers) {
		for _, f := range p.formats {
			if outcome := parse(p, f, l.line); outcome != noMatch {
				p.wrapperTime = f.selectWrapperTime(layers[:i+1])
				return outcome
			}
		}
	}
	return noMatch
}

// selectWrapperTime returns the time of the innermost of layers. If the client controls the
// start of the line, and so could forge a wrapper, it returns the outermost time instead.
func (f *Format) selectWrapperTime(layers []layer) []byte {
	if f.typical.prefix == "" && f.typical.steps[0].isClientControlled {
		for _, l := range layers {
			if l.time != nil {
				return l.time
			}
		}
	}
	return layers[len(layers)-1].time
}

// parseWithWrapperTime parses line if f is a format that takes its time from a wrapper.
func (p *Parser) parseWithWrapperTime(f *Format, line []byte) matchOutcome {
	if !f.needsWrapperTime {
		return noMatch
	}
	if outcome := p.parsePadded(f, f.typical, line); outcome != noMatch || p.wrapperTime == nil {
		return outcome
	}
	// An atypical value inside a wrapper is more likely than a wrapper inside a value.
	return p.parseRelaxed(f, line)
}

// fallbackParsers parse a line that matches no typical layout. They are ordered
// from the fewest assumptions to the most.
var fallbackParsers = [...]func(*Parser, *Format, []byte) matchOutcome{
	(*Parser).parseRelaxed, (*Parser).parseUnescaped, (*Parser).parseTruncated, (*Parser).parseConcatenated,
}

// parsePadded is parseComplete for a line that may have leading or trailing blanks.
func (p *Parser) parsePadded(f *Format, l *layout, line []byte) matchOutcome {
	trimmed := trimBlanks(line)
	padded := len(trimmed) < len(line)
	if !padded || !f.preservesBlanks {
		if outcome := p.parseComplete(f, l, trimmed); outcome != noMatch || !padded {
			return outcome
		}
	}
	if outcome := p.parseComplete(f, l, line); outcome != noMatch {
		p.result.trimPadding()
		return outcome
	}
	if !f.preservesBlanks || p.matcher.match(f.checker.loose[0], line, 0) {
		return noMatch // already tried, or a relaxed layout will match it with its blanks
	}
	return p.parseComplete(f, l, trimmed)
}

// parseComplete parses an untruncated line with l, which is one of the layouts of f.
func (p *Parser) parseComplete(f *Format, l *layout, line []byte) matchOutcome {
	if !p.matcher.match(l, line, 0) || p.matcher.end < len(line) && !isWellQuoted(line, p.matcher.end) {
		return noMatch
	}
	p.initResult(f, l, line)
	return p.resolveAmbiguity(f.checker, line, l == f.typical)
}

// initResult initializes p.result from the current match, which is of layout l.
func (p *Parser) initResult(f *Format, l *layout, line []byte) {
	p.result.reset(line, l.hasEscapes)
	p.result.logsUnsetAsDash, p.result.isPathDecoded, p.result.isW3C = f.logsUnsetAsDash, !f.isW3C, f.isW3C
	p.result.collect(l, &p.matcher)
}

// parseRelaxed parses line with the first of f.relaxed that matches.
func (p *Parser) parseRelaxed(f *Format, line []byte) matchOutcome {
	for _, l := range f.relaxed {
		if outcome := p.parsePadded(f, l, line); outcome != noMatch {
			return outcome
		}
	}
	return noMatch
}

// parseUnescaped parses a line with unescaped quotes in its values, if f can have
// escape=none and the match is unambiguous.
func (p *Parser) parseUnescaped(f *Format, line []byte) matchOutcome {
	m := &p.matcher
	line = trimBlanks(line)
	if f.unescapedChecker == nil || m.match(f.extended, line, 0) && isWellQuoted(line, m.end) {
		return noMatch
	}
	if !slices.ContainsFunc(f.unescapedChecker.strict, func(l *layout) bool { return m.match(l, line, 0) }) {
		return noMatch
	}
	p.initResult(f, f.unescapedChecker.loose[0], line)
	return p.resolveAmbiguity(f.unescapedChecker, line, false)
}

// parseTruncated parses a line that is truncated in its declared or its extra fields.
func (p *Parser) parseTruncated(f *Format, line []byte) matchOutcome {
	line = trimBlanks(line)
	for _, l := range [...]*layout{f.typical, f.converted} {
		if p.matcher.matchTruncated(l, line) {
			p.initResult(f, l, line)
			return uniqueMatch
		}
	}
	return noMatch
}

// parseConcatenated parses a complete line that is appended to a truncated one, which
// nginx writes after the disk was full.
func (p *Parser) parseConcatenated(f *Format, line []byte) matchOutcome {
	line = trimBlanks(line)
	p.matcher.match(f.typical, line, 0)
	hasValidStart := p.matcher.enteredCount > 1 || p.matcher.enteredCount == 1 && f.typical.prefix != "" ||
		f.typical.steps[0].syntax > statusSyntax && digitClass.contains(getByte(line, 0))
	if !hasValidStart || !p.matcher.match(f.concatenated, line, 0) {
		return noMatch
	}
	p.initResult(f, f.concatenated, line)
	// The peer may start with the end of the truncated line.
	p.result.spans[peerField].start += findAddressSuffix(p.result.getRaw(peerField))
	return uniqueMatch
}

// isWellQuoted reports whether the quotes in line[pos:] enclose fields. If not,
// line is corrupt or unescaped.
func isWellQuoted(line []byte, pos int) bool {
	for {
		opening := findQuote(line, pos)
		if opening == len(line) {
			return true
		}
		closing := findQuote(line, opening+1)
		if closing == len(line) || opening > pos && alnumClass.contains(line[opening-1]) {
			return false
		}
		pos = closing + 1
	}
}
