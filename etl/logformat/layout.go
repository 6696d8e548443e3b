package logformat

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// A relaxation is the bit set of variable kinds for which a layout accepts any text.
// The other kinds are restricted to their typical syntax.
type relaxation uint32

const (
	typicalValues relaxation = 0
	// possibleValues accepts every value that a client can make current nginx log.
	possibleValues relaxation = 1<<userKind | 1<<requestKind | 1<<clientWordKind | 1<<clientListKind
	anyValues                 = possibleValues | 1<<unknownKind | 1<<hostKind | 1<<targetKind
	// convertedValues extends any relaxation to logs edited or written by other programs:
	// seconds with any number of decimals, and "-" for an address.
	convertedValues relaxation = 1 << 31
)

// fallbackRelaxations lists the relaxations to try on an atypical line, in order. One atypical
// value is more likely than several, and the syntax of the other values then delimits it.
var fallbackRelaxations = [...]relaxation{
	1 << userKind, 1 << unknownKind, 1<<clientWordKind | 1<<clientListKind, 1 << requestKind, 1 << targetKind, anyValues,
}

// buildLayout selects the syntax of each variable of t under the relaxation relax. Without
// hasEscapes, values can contain quotes and tabs, although typical values do not.
func (t template) buildLayout(relax relaxation, hasEscapes, allowsExtraFields bool) *layout {
	l := &layout{
		prefix:            t.prefix,
		allowsExtraFields: allowsExtraFields,
		hasEscapes:        hasEscapes,
		lastRequiredStep:  max(t.findField(statusField), t.findTimeField()),
	}
	if hasEscapes || relax&^convertedValues == typicalValues {
		literals := t.joinLiterals()
		l.isTabDelimited = strings.Contains(literals, "\t")
		l.isQuoteDelimited = !l.isTabDelimited && strings.Contains(literals, `"`)
	}
	previousLiteral, afterText := t.prefix, false
	for i, seg := range t.segments {
		s := step{field: seg.field, isClientControlled: seg.kind.isClientControlled()}
		s.setLiteral(seg.literal)
		s.syntax, s.class = seg.selectSyntax(relax &^ convertedValues)
		s.allowAnyDecimals(relax, t.segments[i+1:])
		isLast := i == len(t.segments)-1
		hasClosingDelimiter := seg.literal != "" && l.isDelimiter(seg.literal[0])
		hasOpeningDelimiter := previousLiteral == "" && i == 0 ||
			previousLiteral != "" && l.isDelimiter(previousLiteral[len(previousLiteral)-1])
		if hasOpeningDelimiter && (hasClosingDelimiter || isLast && seg.literal == "" && l.isTabDelimited) && !seg.hasFixedSyntax() {
			s.syntax = textSyntax
		}
		if s.syntax == textSyntax && l.isQuoteDelimited && l.hasEscapes {
			s.syntax = quotedSyntax
		}
		s.endsAtLimit = s.syntax >= statusSyntax && s.syntax < acceptedRequestSyntax ||
			hasClosingDelimiter && s.class != nonSpaceClass ||
			isLast && seg.literal == "" ||
			s.isGreedy(t.segments[i+1:])
		if afterText && seg.isAlwaysAddress() && s.syntax == runSyntax {
			s.requiresAddress, s.allowsDash, s.endsAtLimit = true, relax&convertedValues != 0, false
		}
		s.precedesDigit = !isLast && t.segments[i+1].kind == statusKind
		afterText = !hasClosingDelimiter && (afterText || s.syntax == textSyntax || s.syntax == quotedSyntax)
		l.steps = append(l.steps, s)
		if seg.field != noField {
			l.bindings = append(l.bindings, fieldBinding{i, seg.field})
		}
		previousLiteral = seg.literal
	}
	slices.SortFunc(l.bindings, func(x, y fieldBinding) int {
		return cmp.Or(t.segments[y.stepIndex].rank-t.segments[x.stepIndex].rank, y.stepIndex-x.stepIndex)
	})
	return l
}

func (l *layout) isDelimiter(b byte) bool {
	return b == '"' && l.isQuoteDelimited || b == '\t' && l.isTabDelimited
}

func (seg segment) isAlwaysAddress() bool {
	return seg.name == "remote_addr" || seg.name == "server_addr"
}

// hasFixedSyntax reports whether the variable keeps its syntax even between delimiters.
func (seg segment) hasFixedSyntax() bool {
	return seg.kind == statusKind || seg.kind == timeKind || seg.kind == epochKind
}

// terminatesNumber reports whether the text after the value of s cannot continue a number.
func (s *step) terminatesNumber(next []segment) bool {
	if s.literal != "" {
		return s.literal[0] != '.' && !digitClass.contains(s.literal[0])
	}
	return len(next) == 0 || next[0].kind == requestKind || next[0].kind == methodKind
}

// allowAnyDecimals lets a seconds value have any number of decimals if relax includes convertedValues.
func (s *step) allowAnyDecimals(relax relaxation, next []segment) {
	if relax&convertedValues == 0 || !s.terminatesNumber(next) {
		return
	}
	switch s.syntax {
	case epochSyntax:
		s.syntax = anyEpochSyntax
	case secondsSyntax:
		s.syntax, s.class = runSyntax, decimalClass
	}
}

func (s *step) setLiteral(literal string) {
	var word [8]byte
	n := copy(word[:], literal)
	s.literal, s.word, s.mask = literal, binary.LittleEndian.Uint64(word[:]), 1<<(8*n)-1
	s.anchorIndex = int32(max(0, strings.IndexFunc(literal, func(r rune) bool { return r != ' ' })))
}

// isGreedy reports whether the value of s is a run or list that always has its maximum length.
func (s *step) isGreedy(next []segment) bool {
	switch {
	case s.syntax != runSyntax && s.syntax != listSyntax:
		return false
	case s.literal == "":
		return s.class == methodClass || !next[0].kind.hasDetectableStart()
	case s.syntax == listSyntax && (s.literal[0] == ',' || strings.HasPrefix(s.literal, " :")):
		return false
	}
	return !s.class.contains(s.literal[0])
}

// selectSyntax returns the syntax of the variable when no delimiters enclose it.
func (seg segment) selectSyntax(relax relaxation) (valueSyntax, byteClass) {
	switch seg.kind {
	case statusKind:
		return statusSyntax, 0
	case timeKind:
		return timeSyntax, 0
	case epochKind:
		return epochSyntax, 0
	case countKind:
		return runSyntax, countClass
	case secondsKind:
		if seg.literal == "" && seg.field == secondsField {
			return secondsSyntax, 0
		}
		return runSyntax, decimalClass
	case numbersKind:
		return listSyntax, decimalClass
	case upstreamsKind:
		return listSyntax, tokenClass
	case addressKind:
		return runSyntax, addressClass
	case methodKind:
		return runSyntax, methodClass
	case protocolKind:
		if relax != typicalValues {
			return protocolSyntax, 0
		}
		return runSyntax, tokenClass
	case tokenKind:
		return runSyntax, tokenClass
	case opaqueKind:
		return runSyntax, nonSpaceClass
	case mediaKind:
		return mediaSyntax, wordClass
	case timesKind:
		return runSyntax, timesClass
	}
	switch {
	case relax&(1<<seg.kind) != 0:
		return textSyntax, 0
	case relax == possibleValues && seg.kind != clientTextKind:
		return runSyntax, nonSpaceClass
	}
	return seg.selectTypicalSyntax()
}

// selectTypicalSyntax returns the syntax that a free-text variable has in typical traffic.
func (seg segment) selectTypicalSyntax() (valueSyntax, byteClass) {
	switch {
	case seg.kind == requestKind:
		return requestSyntax, 0
	case seg.kind == clientListKind:
		return listSyntax, wordClass
	case seg.kind == clientTextKind, seg.kind == userKind && len(seg.literal) > 1:
		return textSyntax, 0
	case seg.kind == hostKind, seg.field == hostField:
		return runSyntax, addressClass
	case seg.kind == unknownKind:
		return runSyntax, tokenClass
	}
	return runSyntax, wordClass
}

// prependWildcard returns a copy of l with an initial step that matches any text.
func (l *layout) prependWildcard() *layout {
	extended := *l
	wildcard := step{syntax: wildcardSyntax}
	wildcard.setLiteral(l.prefix)
	extended.prefix, extended.steps, extended.bindings = "", append([]step{wildcard}, l.steps...), nil
	for _, binding := range l.bindings {
		extended.bindings = append(extended.bindings, fieldBinding{binding.stepIndex + 1, binding.field})
	}
	return &extended
}
