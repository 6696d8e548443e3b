package logformat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Format is a compiled log_format. Parsers may share one.
type Format struct {
	// typical matches lines with typical values, and relaxed those with atypical ones.
	typical *layout
	relaxed []*layout
	// converted is the variant of typical for a log that nginx did not write itself.
	converted *layout
	checker   *ambiguityChecker
	// unescapedChecker parses lines with unescaped values. It is nil if the escape
	// mode is known.
	unescapedChecker *ambiguityChecker
	// extended matches a line with more fields than the format, and concatenated
	// matches a complete line that is appended to a truncated one.
	extended, concatenated *layout
	// preservesBlanks is set if a leading or trailing blank is more likely the
	// separator of an empty value than padding.
	preservesBlanks bool
	// hasComposeLikePrefix is set if the first field resembles a Docker Compose prefix.
	hasComposeLikePrefix bool
	// hasGrepLikePrefix is set if the first field can resemble grep's file name prefix.
	hasGrepLikePrefix bool
	// needsWrapperTime is set for a text format that has no time variable.
	needsWrapperTime bool
	// logsUnsetAsDash is set if an unset variable is logged as "-".
	logsUnsetAsDash bool
	// isW3C is set for a format of the W3C extended log.
	isW3C bool
}

// Compile compiles templateText, the template of an nginx log_format with the
// directive's quotes already removed. escape is "default", "json", "none", or ""
// if it is unspecified.
//
// The template must contain $status. If it has no time variable, each line must
// have a wrapper that supplies the time, such as a syslog header.
func Compile(templateText, escape string) (*Format, error) {
	switch escape {
	case "", "default", "json", "none":
	default:
		return nil, fmt.Errorf("the log format has an unknown escape=%s: use default, json or none", escape)
	}
	t, err := parseTemplate(templateText)
	if err != nil {
		return nil, err
	}
	if t.findField(statusField) < 0 {
		return nil, errors.New("the log format has no $status: add it, or specify the format of an HTTP access log")
	}
	return newFormat(t, escape, false), nil
}

// newFormat compiles t. With allowsExtraFields, a line may have undeclared trailing fields.
func newFormat(t template, escape string, allowsExtraFields bool) *Format {
	hasEscapes := escape != "none"
	f := &Format{
		typical:         t.buildLayout(typicalValues, hasEscapes, allowsExtraFields),
		checker:         newAmbiguityChecker(t, t.buildLayout(possibleValues, hasEscapes, allowsExtraFields)),
		logsUnsetAsDash: escape == "" || escape == "default",
	}
	f.converted = t.buildLayout(convertedValues, hasEscapes, allowsExtraFields)
	f.checker.converted[0] = t.buildLayout(possibleValues|convertedValues, hasEscapes, allowsExtraFields)
	relaxations := append([]relaxation{convertedValues}, fallbackRelaxations[:]...)
	for _, relax := range fallbackRelaxations {
		relaxations = append(relaxations, relax|convertedValues)
	}
	for _, relax := range relaxations {
		l := t.buildLayout(relax, hasEscapes, allowsExtraFields)
		isEquivalent := func(other *layout) bool {
			return l.isQuoteDelimited == other.isQuoteDelimited && l.isTabDelimited == other.isTabDelimited && slices.Equal(l.steps, other.steps)
		}
		if !isEquivalent(f.typical) && !slices.ContainsFunc(f.relaxed, isEquivalent) {
			f.relaxed = append(f.relaxed, l)
		}
	}
	f.concatenated = f.typical.prependWildcard()
	f.preservesBlanks = !f.logsUnsetAsDash || f.typical.isTabDelimited
	f.hasComposeLikePrefix = strings.HasPrefix(t.segments[0].literal, " |")
	f.isW3C = slices.ContainsFunc(t.segments, func(seg segment) bool { return seg.name == w3cTime })
	f.hasGrepLikePrefix = t.hasGrepLikePrefix()
	f.needsWrapperTime = t.findTimeField() < 0 && !strings.HasPrefix(t.prefix, "{")
	if escape == "" {
		f.unescapedChecker = newAmbiguityChecker(t, t.buildLayout(possibleValues, false, false))
		f.extended = t.buildLayout(typicalValues, true, true)
	}
	return f
}
