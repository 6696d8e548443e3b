package logformat

import (
	"bytes"
	"slices"
	"strings"
)

// An ambiguityChecker prevents a client from forging the time, status or address of
// its own line, which are the protected fields. Forgery is possible where such a field
// lies between two values that can contain the separator, as in
// "$request_uri|$status|$http_user_agent". The checker enumerates every match that
// nginx can have written, and the line is rejected if there are several.
type ambiguityChecker struct {
	// strict matches lines as current nginx writes them. loose is the fallback if
	// strict has no match, and converted, if set, the fallback if neither has.
	strict           []*layout
	loose, converted [1]*layout
	protectedSteps   []int // the step indexes of the protected fields
	// If a line contains separator exactly separatorCount times, as the template does,
	// no value contains it. Only movableSteps can change position in such a line.
	separator      []byte
	separatorCount int
	movableSteps   []int
	// strictPrefix is strict, truncated at the first delimiter after movableSteps.
	strictPrefix []*layout
}

// maxMatchesPerStep bounds the search. A legitimate line has far fewer matches.
const maxMatchesPerStep = 8

// newAmbiguityChecker returns the checker for t. l is the layout of t for possibleValues.
func newAmbiguityChecker(t template, l *layout) *ambiguityChecker {
	checker := &ambiguityChecker{
		strict:       []*layout{restrictLayout(t, l, false)},
		loose:        [1]*layout{l},
		movableSteps: findMovableSteps(l, ""),
	}
	if t.findField(requestField) >= 0 {
		checker.strict = append(checker.strict, restrictLayout(t, l, true))
	}
	for i, seg := range t.segments {
		if seg.field.isProtected() {
			checker.protectedSteps = append(checker.protectedSteps, i)
		}
	}
	literals := t.joinLiterals()
	for _, b := range []byte(literals) {
		// These bytes are common in values, so their count would rarely rule out a match.
		if alnumClass.contains(b) || strings.IndexByte(" .,;:/-=_()", b) >= 0 {
			continue
		}
		separator := []byte{b}
		if movableSteps := findMovableSteps(l, string(separator)); len(movableSteps) < len(checker.movableSteps) {
			checker.separator = separator
			checker.separatorCount = strings.Count(literals, string(separator))
			checker.movableSteps = movableSteps
		}
	}
	checker.strictPrefix = checker.strict
	if len(checker.movableSteps) > 0 {
		checker.buildStrictPrefix(t.findField(requestField))
	}
	return checker
}

// buildStrictPrefix sets c.strictPrefix, so that a typical line skips the trailing steps
// that cannot move. requestIndex is the step index of $request, or -1.
func (c *ambiguityChecker) buildStrictPrefix(requestIndex int) {
	prefixLayout, lastMovable := *c.strict[0], slices.Max(c.movableSteps)
	n := slices.IndexFunc(prefixLayout.steps[lastMovable:], func(s step) bool { return prefixLayout.containsDelimiter(s.literal) })
	if n >= 0 && (requestIndex < 0 || requestIndex > lastMovable+n) {
		prefixLayout.steps, prefixLayout.allowsExtraFields = prefixLayout.steps[:lastMovable+n+1], true
		c.strictPrefix = []*layout{&prefixLayout}
	}
}

// containsDelimiter reports whether literal contains a byte that no value can contain.
func (l *layout) containsDelimiter(literal string) bool {
	return l.isTabDelimited && strings.Contains(literal, "\t") ||
		l.isQuoteDelimited && strings.Contains(strings.ReplaceAll(literal, `\"`, ""), `"`)
}

// restrictLayout returns a copy of l restricted to lines whose request line nginx accepted
// or, with isRefused, to lines where nginx refused it and therefore read no headers.
func restrictLayout(t template, l *layout, isRefused bool) *layout {
	restricted := *l
	restricted.steps = slices.Clone(l.steps)
	for i, seg := range t.segments {
		s := &restricted.steps[i]
		switch {
		case seg.isAlwaysAddress() && s.syntax == runSyntax:
			s.requiresAddress, s.endsAtLimit = true, false
		case seg.kind == statusKind && isRefused:
			s.syntax = refusedStatusSyntax
		case seg.kind == requestKind && !isRefused:
			s.syntax, s.endsAtLimit = acceptedRequestSyntax, false
		case s.isClientControlled && isRefused && seg.kind != requestKind && seg.kind != hostKind:
			s.syntax, s.class, s.endsAtLimit = runSyntax, dashClass, false
		case seg.kind == userKind: // in Basic authentication a colon terminates the user name
			s.syntax, s.class, s.endsAtLimit = runSyntax, nonColonClass, false
		}
	}
	return &restricted
}

// findMovableSteps returns the indexes of the protected steps that can change position
// when no value contains a delimiter or separator: those that follow a client-controlled
// value that can grow, and precede a value that can shrink. It returns one index for
// each group of steps that can only move together.
func findMovableSteps(l *layout, separator string) (movableSteps []int) {
	// Whether a value with spaces (text) or without (word) can shift the next step.
	var textCanShift, wordCanShift bool
	shiftedStep := -1
	for i, s := range l.steps {
		if (textCanShift || wordCanShift) && s.field.isProtected() {
			shiftedStep = i
		}
		if shiftedStep >= 0 && (s.isClientControlled || s.syntax == listSyntax || s.class == nonSpaceClass) {
			movableSteps, shiftedStep = append(movableSteps, shiftedStep), -1
		}
		if s.isClientControlled {
			wordCanShift, textCanShift = true, textCanShift || s.syntax != runSyntax
		}
		if strings.Contains(s.literal, " ") {
			wordCanShift = false
		}
		if l.containsDelimiter(s.literal) || separator != "" && strings.Contains(s.literal, separator) {
			shiftedStep, textCanShift, wordCanShift = -1, false, false
		}
	}
	return movableSteps
}

func (f field) isProtected() bool {
	return f == timeField || f == epochField || f == statusField || f == peerField
}

// resolveAmbiguity checks p.result, which p.matcher has just produced, and replaces it
// if nginx can only have written a different match. hasTypicalValues is set if every
// value matched its typical syntax.
func (p *Parser) resolveAmbiguity(checker *ambiguityChecker, line []byte, hasTypicalValues bool) matchOutcome {
	hasNoExtraSeparator := checker.separator == nil || bytes.Count(line, checker.separator) == checker.separatorCount
	isTypical := hasTypicalValues && hasNoExtraSeparator
	if isTypical && len(checker.movableSteps) == 0 {
		return uniqueMatch
	}
	p.firstMatch = append(p.firstMatch[:0], p.matcher.cursors[:len(checker.loose[0].steps)]...)
	if isTypical && p.hasUniqueMatch(checker, line) {
		return uniqueMatch
	}
	outcome := p.compareMatches(checker.strict, checker.protectedSteps, line, isTypical)
	if outcome == noMatch {
		outcome = p.compareMatches(checker.loose[:], checker.protectedSteps, line, isTypical)
	}
	if outcome == noMatch && checker.converted[0] != nil {
		outcome = p.compareMatches(checker.converted[:], checker.protectedSteps, line, isTypical)
	}
	return max(outcome, uniqueMatch)
}

// hasUniqueMatch is the fast check that a typical line has no alternative match.
func (p *Parser) hasUniqueMatch(checker *ambiguityChecker, line []byte) bool {
	m := &p.matcher
	for _, l := range checker.strictPrefix {
		for _, i := range checker.movableSteps {
			if m.match(l, line, 0) && (m.cursors[i].span != p.firstMatch[i].span || m.findNextMatch(l, line, i)) {
				return false
			}
		}
	}
	return true
}

// compareMatches enumerates every span that layouts can assign to each of stepIndexes.
// If exactly one match is possible, it replaces p.result.
func (p *Parser) compareMatches(layouts []*layout, stepIndexes []int, line []byte, isTypical bool) matchOutcome {
	outcome := noMatch
	for _, i := range stepIndexes {
		stepOutcome := noMatch
		for _, l := range layouts {
			stepOutcome = p.compareStepMatches(l, i, line, isTypical, stepOutcome)
			if stepOutcome == ambiguousMatch {
				return stepOutcome
			}
		}
		outcome = max(outcome, stepOutcome)
	}
	return outcome
}

// compareStepMatches returns outcome updated with the matches of l for step i.
func (p *Parser) compareStepMatches(l *layout, i int, line []byte, isTypical bool, outcome matchOutcome) matchOutcome {
	m, matchCount := &p.matcher, 0
	for ok := m.match(l, line, 0); ok; ok = m.findNextMatch(l, line, i) {
		value := m.cursors[i].span
		matchCount++
		switch {
		case matchCount > maxMatchesPerStep:
			return ambiguousMatch
		case value == p.firstMatch[i].span:
		case !l.steps[i].isPossible(line[value.start:value.end]), isTypical && p.isFalsePositive(l, i, value):
			continue
		case outcome == uniqueMatch, isTypical:
			return ambiguousMatch
		default:
			p.result.presentMask, p.result.setMask = 0, 0
			p.result.collect(l, m)
			copy(p.firstMatch, m.cursors)
		}
		outcome = uniqueMatch
	}
	return outcome
}

// isPossible reports whether nginx can log value in the protected field of s.
func (s *step) isPossible(value []byte) bool {
	switch s.field {
	case statusField:
		return isStatusCode(value) && value[0] <= '5'
	case peerField:
		return isPeerAddress(value) || s.allowsDash && string(value) == "-"
	}
	return true
}

// isFalsePositive reports whether alternative, another span for step i of a typical
// line, is only an adjacent value with the same syntax: an entry of the forwarded list,
// or a three-digit size. If the client had shifted the fields, the last of them would
// have overflowed into the next client-controlled value.
func (p *Parser) isFalsePositive(l *layout, i int, alternative span) bool {
	r, isPeerField := &p.result, l.steps[i].field == peerField
	list := r.spans[forwardedField]
	inList := isPeerField && r.isSet(forwardedField) && list.start <= alternative.start && alternative.end <= list.end
	if alternative.start <= p.firstMatch[i].start {
		return inList || p.splitsForwardedList(l, list) && !p.isInClientValue(l, alternative)
	}
	for next := i + 1; next < len(l.steps); next++ {
		value := p.firstMatch[next].span
		if l.steps[next].isClientControlled && (!inList || value != list) {
			return alternative.end <= value.start && !startsWithServerField(r.text[value.start:value.end], isPeerField)
		}
	}
	return inList
}

// splitsForwardedList reports whether the current match ends the forwarded list at a comma inside list.
func (p *Parser) splitsForwardedList(l *layout, list span) bool {
	i := slices.IndexFunc(l.steps, func(s step) bool { return s.field == forwardedField })
	if i < 0 || !p.result.isSet(forwardedField) {
		return false
	}
	end := p.matcher.cursors[i].end
	return list.start < end && end < list.end && p.result.text[end-1] == ','
}

// isInClientValue reports whether s lies within a client-controlled value of the first match.
func (p *Parser) isInClientValue(l *layout, s span) bool {
	for i, c := range p.firstMatch {
		if l.steps[i].isClientControlled && c.start <= s.start && s.end <= c.end {
			return true
		}
	}
	return false
}

// startsWithServerField reports whether text starts with a value that nginx generates:
// a number or, with includeAddresses, an address.
func startsWithServerField(text []byte, includeAddresses bool) bool {
	word := text[:addressClass.skip(text, 0)]
	if isAddress(word) {
		return includeAddresses
	}
	return decimalClass.skip(word, 0) == len(word) && (len(word) < len(text) || digitClass.contains(getByte(word, 0)))
}
