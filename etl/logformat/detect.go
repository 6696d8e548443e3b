package logformat

import "bytes"

// detectFormat parses a line of any format inside any known wrappers.
func (p *Parser) detectFormat(line []byte) error {
	line = trimBlanks(line)
	state := &p.inference
	if state.current != nil && !state.isWrapped {
		if outcome := p.parseConforming(state.current, line); outcome != noMatch {
			return state.acceptLine(outcome)
		}
	}
	text, isText, err := p.unwrapLine(line)
	if !isText {
		if err == nil && p.formatSet.jsonDescription.Load() == nil {
			p.formatSet.jsonDescription.Store(describeJSON(&p.result))
		}
		return err
	}
	if err := rejectCommentOrErrorLog(text); err != nil {
		if declared := p.formatSet.declareFields(text); declared {
			state.current = nil
		}
		return err
	}
	state.isWrapped = len(text) < len(line)
	return p.parseText(text)
}

// unwrapLine removes the wrappers from line. If the payload is no JSON object, it returns it as text.
// Otherwise it parses the object into p.result, and returns the rejection reason, if any.
func (p *Parser) unwrapLine(line []byte) (text []byte, isText bool, err error) {
	afterTime, jsonDepth := false, 0
	var outer []byte
	for range maxWrappers {
		line = trimBlanks(line)
		var inner []byte
		var wrapped bool
		if getByte(line, 0) == '{' {
			if err = p.detectJSON(line, jsonDepth); err == nil {
				return nil, false, nil
			}
			if inner, wrapped = p.unwrapObject(); !wrapped {
				return nil, false, err
			}
			afterTime = false
			jsonDepth++
		} else {
			followsTime := afterTime
			inner, afterTime, wrapped = p.unwrapPrefix(line, afterTime)
			switch {
			case wrapped && !isBarSeparated(line, inner):
			case followsTime && startsWithISOTime(outer) && !hasTimeColumn(line) && rejectCommentOrErrorLog(line) == nil:
				return outer, true, nil // the time is the first column, and no wrapper's
			default:
				return line, true, nil
			}
		}
		outer, line = line, inner
	}
	return nil, false, ErrNotAccessLog
}

// isBarSeparated reports whether the prefix of line before inner, which resembles Docker
// Compose's, is the first of several columns that " | " separates.
func isBarSeparated(line, inner []byte) bool {
	return bytes.HasSuffix(line[:len(line)-len(inner)], []byte(" | ")) && !bytes.Contains(line[:len(line)-len(inner)], []byte("  ")) &&
		bytes.Count(inner, []byte(" | ")) >= 2
}

// hasTimeColumn reports whether line has a time that is not part of a longer value, such as a URL.
func hasTimeColumn(line []byte) bool {
	time := findTime(line)
	if time.end == 0 || digitClass.skip(line, time.start) == time.end {
		return false
	}
	wordStart := bytes.LastIndexAny(line[:time.start], " \t|\"") + 1
	return bytes.IndexByte(line[wordStart:time.start], '/') < 0
}

// parseConforming parses line if it matches f and its values have the types of f's columns.
func (p *Parser) parseConforming(f *inferredFormat, line []byte) matchOutcome {
	m := &p.matcher
	if f.tail != nil {
		if pos := p.parseCommonFields(line, f.startsWithCombined); pos >= 0 {
			if len(f.tail.steps) == 0 && string(line[pos:]) == f.tail.prefix {
				return uniqueMatch
			}
			if !m.match(f.tail, line, pos) || findFailedCheck(f.tailChecks, m, line) != nil {
				return noMatch
			}
			p.result.collect(f.tail, m)
			return uniqueMatch
		}
	}
	if !m.match(f.layout, line, 0) || findFailedCheck(f.checks, m, line) != nil {
		return noMatch
	}
	if f.description.IsRefused {
		return refusedMatch
	}
	p.initResult(f.Format, f.layout, line)
	return p.resolveAmbiguity(f.checker, line, f.layout == f.typical)
}

// parseAtypical parses a line of the format f whose values do not conform, or that is truncated.
func (p *Parser) parseAtypical(f *inferredFormat, line []byte) matchOutcome {
	outcome := p.parseComplete(f.Format, f.layout, line)
	if outcome == noMatch {
		outcome = p.parseRelaxed(f.Format, line)
	}
	if outcome == noMatch && p.parseTruncated(f.Format, line) != noMatch && findFailedCheck(f.checks, &p.matcher, line) == nil {
		outcome = uniqueMatch
	}
	if outcome != noMatch && f.description.IsRefused {
		return refusedMatch
	}
	return outcome
}

// parseDamaged parses a line from which no format can be inferred, because it is truncated,
// concatenated or unescaped, with the formats of other lines or else with nginx's usual ones.
func (p *Parser) parseDamaged(line []byte) error {
	for _, formats := range [...][]*inferredFormat{p.formatSet.listFormats(), getUsualFormats()} {
		for _, parse := range fallbackParsers {
			for _, f := range formats {
				if f.description.IsRefused || f.needsWrapperTime && p.wrapperTime == nil {
					continue
				}
				if outcome := parse(p, f.Format, line); outcome != noMatch {
					return outcome.toError()
				}
			}
		}
	}
	if isStreamLine(line) {
		return ErrStreamLog
	}
	return ErrNotAccessLog
}
