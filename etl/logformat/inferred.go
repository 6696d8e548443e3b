package logformat

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
)

// An inferredFormat is a format that weir found for lines of a log. Parsers may share one.
type inferredFormat struct {
	*Format
	description FormatDescription
	// layout matches its lines. If the template is the common format or starts with the combined
	// format, tail matches the remainder.
	layout, tail       *layout
	startsWithCombined bool
	checks             []columnCheck
	// tailChecks are the checks of the steps of tail.
	tailChecks []columnCheck

	// skeleton and history, which has the most relevant sampled lines, are empty for a format
	// that a header or a front end declares.
	skeleton string
	history  [][]byte
	// isSummary is set if the lines may be an application's, and no web server's.
	isSummary bool
	// isUsed is set once a line has been parsed with the format.
	isUsed atomic.Bool
}

const (
	maxHistoryLines = 128
	maxHistoryBytes = 64 << 10
	// minConfirmingLines is the size of a history that further lines are unlikely to contradict.
	minConfirmingLines = 64
)

// isProvisional reports whether more lines could change f.
func (f *inferredFormat) isProvisional() bool {
	return f.skeleton != "" && len(f.history) < minConfirmingLines
}

// inferFormat returns the format of group[0], given the similar rows in group, or nil if those are no
// access-log lines. needsTime is false if a wrapper supplies the time.
func inferFormat(group sample, needsTime bool) *inferredFormat {
	// The group may extend over a change of format, so retry with the nearer rows.
	for ; len(group) > 0; group = group[:len(group)/4] {
		a := assigner{columns: buildColumns(group)}
		if a.assignFields(needsTime) {
			return compileColumns(&a, group)
		}
	}
	return nil
}

// compileColumns builds the template for the assigned columns of group, and compiles it.
func compileColumns(a *assigner, group sample) *inferredFormat {
	f := &inferredFormat{skeleton: group[0].skeleton, isSummary: a.isSummary(), description: FormatDescription{Ambiguities: a.ambiguities, IsRefused: a.isRefused}}
	literals := strings.Split(f.skeleton, "\x00")
	if len(literals) != len(a.columns)+1 {
		return nil
	}
	text, stepCount := literals[0], 0
	for i, c := range a.columns {
		fragment := c.fragment
		if fragment == "" {
			fragment = a.nameUnusedColumn(c)
		}
		if strings.HasPrefix(fragment, "$unused") && c.field == noField {
			f.description.UnusedColumns = append(f.description.UnusedColumns, fragment)
		}
		variableCount := strings.Count(fragment, "$")
		isIdentifiedByLabel := c.field != noField && c.label.field != noField && (c.setCount > 0 || c.field != agentField)
		if variableCount == 1 && !isIdentifiedByLabel {
			f.checks = append(f.checks, newColumnCheck(c, stepCount))
		}
		if start, name, ok := strings.CutLast(fragment, "$"); ok && literals[i+1] != "" && alnumClass.contains(literals[i+1][0]) {
			fragment = start + "${" + name + "}"
		}
		text, stepCount = text+fragment+literals[i+1], stepCount+variableCount
	}
	if !f.compile(text, false) {
		return nil
	}
	// Other servers write times with more or fewer decimals than nginx.
	if m := new(matcher); !m.match(f.layout, group[0].text, 0) && m.match(f.converted, group[0].text, 0) {
		f.layout = f.converted
	}
	f.compileTail()
	byteCount := 0
	for _, r := range group[:min(len(group), maxHistoryLines)] {
		if byteCount+len(r.text) <= maxHistoryBytes {
			f.history, byteCount = append(f.history, bytes.Clone(r.text)), byteCount+len(r.text)
		}
	}
	f.description.sampleSize = len(group)
	return f
}

// compile compiles templateText into f, and reports whether it is valid.
func (f *inferredFormat) compile(templateText string, allowsExtraFields bool) bool {
	t, err := parseTemplate(templateText)
	if err != nil || t.findField(statusField) < 0 {
		return false
	}
	f.Format, f.description.Template = newFormat(t, "", allowsExtraFields), templateText
	f.layout = f.typical
	return true
}

// compileTail sets f.tail if parseCommonFields can parse the start of f's lines.
func (f *inferredFormat) compileTail() {
	tailText, ok := strings.CutPrefix(f.description.Template, combinedTemplate)
	if f.description.IsRefused || f.layout != f.typical {
		return
	}
	if f.startsWithCombined = ok; !ok {
		if f.description.Template == commonTemplate {
			f.tail = new(layout)
		}
		return
	}
	f.tail = &layout{prefix: tailText}
	if prefix, _, hasVariables := strings.Cut(tailText, "$"); hasVariables {
		// The agent's closing quote makes quotes delimit the values, as they do in the whole template.
		t := mustParseTemplate(`"` + tailText)
		f.tail = t.buildLayout(typicalValues, true, false)
		f.tail.prefix = prefix
	}
	combinedStepCount := strings.Count(combinedTemplate, "$")
	for _, check := range f.checks {
		if check.stepIndex -= combinedStepCount; check.stepIndex >= 0 {
			f.tailChecks = append(f.tailChecks, check)
		}
	}
}

// nameUnusedColumn returns a template fragment that matches the values of c and supplies no field.
func (a *assigner) nameUnusedColumn(c *column) string {
	next := a.getNeighbor(c, 1)
	isRunOf := func(class byteClass) bool {
		return c.hasOnlyValues(func(value []byte) bool { return class.skipList(value, 0) == len(value) })
	}
	hasComma := c.containsValue(func(value []byte) bool { return bytes.ContainsAny(value, ", ") })
	var syntax string
	switch {
	case c.isUser:
		return "$remote_user"
	case next.isUser && c.setCount == 0 && len(c.getFirstValue()) > 0:
		return "-"
	case c.enclosure == '"' || c.setCount == 0:
	case c.valueType == timeType && c.isAlwaysSet():
		syntax = "time_"
	case c.valueType == integerType && !hasComma && isRunOf(countClass):
		syntax = "integer_"
	case numberTypes.contains(c.valueType) && isRunOf(decimalClass):
		syntax = "numbers_"
	case (c.valueType == addressType || hasComma) && isRunOf(tokenClass):
		syntax = "list_"
	case !isRunOf(wordClass) || hasComma:
		syntax = "text_"
	case !isRunOf(tokenClass) || c.valueType == pathType || c.valueType == urlType:
		syntax = "word_"
	}
	return fmt.Sprintf("$unused_%s%d", syntax, c.index+1)
}
