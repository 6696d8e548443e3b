package logformat

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// An assigner decides which field each column supplies. For each field, it scores the unassigned
// columns by their labels, their values and their positions, and takes the best one.
type assigner struct {
	columns []*column
	byField [fieldCount]*column
	// ambiguities describe the fields for which the sample identifies no single column.
	ambiguities []string
	// isRefused is set if such a field is one that every hit needs.
	isRefused bool
}

// assignFields assigns the fields, and reports whether the columns are those of an access log.
// needsTime is false if a wrapper supplies the time.
func (a *assigner) assignFields(needsTime bool) bool {
	a.assignTime()
	a.assignTarget()
	a.assignStatus()
	if a.isRefused {
		return true
	}
	if needsTime && a.byField[timeField] == nil || a.byField[targetField] == nil || a.byField[statusField] == nil {
		return false
	}
	a.protectCombinedHeaders()
	a.protectMainForwarded()
	a.assignPeer()
	a.assignBytes()
	a.assignAgent()
	a.assignReferrer()
	a.assignHost()
	a.assignDurations()
	a.assignResponseMetadata()
	a.assignForwarded()
	if a.hasAny(agentField) || a.byField[targetField].fragment == "$request" {
		return a.hasAny(timeField, peerField, forwardedField)
	}
	// Without those, the line may be an application's message that has a path and a number.
	const maxWordCount = 2
	wordCount := countFunc(a.columns, func(c *column) bool {
		return c.valueType == wordType && !c.label.isPresent && c.hasOnlyValues(letterClass.containsAll)
	})
	return wordCount <= maxWordCount && (a.hasAny(peerField, forwardedField) || a.hasAny(timeField) && a.hasAny(methodField))
}

// hasAny reports whether one of fields is assigned.
func (a *assigner) hasAny(fields ...field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return a.byField[f] != nil })
}

// isSummary reports whether the assigned fields are too few for a web server's usual log. An
// application such as PHP-FPM logs such a summary of each request that nginx also logs.
func (a *assigner) isSummary() bool {
	return !a.isRefused && !a.hasAny(agentField) && (!a.hasAny(bytesField) || !a.hasAny(peerField, forwardedField))
}

// noColumn stands for the missing neighbor of the first and the last column.
var noColumn = &column{index: -1}

// getNeighbor returns the column at distance from c, or noColumn.
func (a *assigner) getNeighbor(c *column, distance int) *column {
	if i := c.index + distance; c != noColumn && i >= 0 && i < len(a.columns) {
		return a.columns[i]
	}
	return noColumn
}

// A candidate is a column with its score for a field.
type candidate struct {
	*column
	score int
}

// rankColumns returns the unassigned columns with a positive score, in decreasing order of score.
func (a *assigner) rankColumns(getScore func(*column) int) (candidates []candidate) {
	for _, c := range a.columns {
		if c.fragment == "" && !c.label.isExcluded && !a.isUserName(c) {
			if score := getScore(c); score > 0 {
				candidates = append(candidates, candidate{c, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int {
		return cmp.Or(y.score-x.score, cmp.Compare(x.label.rank, y.label.rank))
	})
	return candidates
}

// chooseColumn returns the first of the columns with the highest score, or nil.
func (a *assigner) chooseColumn(getScore func(*column) int) *column {
	if candidates := a.rankColumns(getScore); len(candidates) > 0 {
		return candidates[0].column
	}
	return nil
}

// chooseUniqueColumn is chooseColumn, but if another column with other values scores within margin
// of the best, it records an ambiguity about the field with the description and returns nil.
func (a *assigner) chooseUniqueColumn(description string, margin int, getScore func(*column) int) *column {
	candidates := a.rankColumns(getScore)
	if len(candidates) == 0 {
		return nil
	}
	best := candidates[0]
	for _, other := range candidates[1:] {
		if best.score-other.score < margin && best.label.field == noField && !best.hasSameValues(other.column) {
			a.addAmbiguity("columns %d and %d are not read: either could be %s", min(best.index, other.index)+1, max(best.index, other.index)+1, description)
			return nil
		}
	}
	return best.column
}

// chooseRequiredColumn is chooseUniqueColumn for a field that every hit needs.
func (a *assigner) chooseRequiredColumn(description string, getScore func(*column) int) *column {
	ambiguityCount := len(a.ambiguities)
	c := a.chooseUniqueColumn(description, 1, getScore)
	if len(a.ambiguities) > ambiguityCount {
		a.isRefused = true
		return a.chooseColumn(getScore) // the template must still match the lines to refuse
	}
	return c
}

func (a *assigner) addAmbiguity(format string, args ...any) {
	a.ambiguities = append(a.ambiguities, fmt.Sprintf(format, args...))
}

// assignField gives c, unless it is nil, the role f and the template fragment.
func (a *assigner) assignField(c *column, f field, fragment string) {
	if c != nil {
		c.field, c.fragment, a.byField[f] = f, fragment, c
	}
}

// assignByType assigns f to the first column that has its label or the type t.
func (a *assigner) assignByType(f field, t valueType, fragment string) {
	a.assignField(a.chooseColumn(func(c *column) int {
		return scoreIf(c.valueType == t, 1) + scoreIf(c.hasLabel(f) && (c.valueType == t || c.isUntyped()), 2)
	}), f, fragment)
}

func scoreIf(condition bool, score int) int {
	if condition {
		return score
	}
	return 0
}

// isUserName reports whether c is $remote_user. Any client can send a name that resembles another
// field, so a column in the name's position is that field only if most rows have a value.
func (a *assigner) isUserName(c *column) bool {
	const minRowCount = 3
	next := a.getNeighbor(c, 1)
	if c.isUser {
		return !c.isMostlySet() || c.isUntyped() || c.setCount < minRowCount
	}
	precedesTime := c.index >= 2 && c.enclosure == 0 && !c.label.isPresent && next.valueType == timeType && next.enclosure == '['
	return precedesTime && (c.isUntyped() || !c.isMostlySet() && c.countDistinct() < minRowCount)
}

func (a *assigner) assignTime() {
	isEpoch := func(value []byte) bool {
		return len(value) >= 10 && measureEpoch(value) == len(value) && value[0] <= '4'
	}
	c := a.chooseColumn(func(c *column) int {
		switch {
		case !c.isAlwaysSet():
			return 0
		case c.valueType == timeType: // a date with a weekday may be a request header
			return 4 - scoreIf(measureWeekday(c.values[0]) > 0, 1)
		case c.valueType == epochType:
			return 2
		}
		return scoreIf(c.hasOnlyValues(isEpoch), 1)
	})
	switch {
	case c == nil:
	case c.valueType != timeType:
		a.assignField(c, timeField, "$msec")
		return
	case startsWithISOTime(c.values[0]):
		a.assignField(c, timeField, "$time_iso8601")
	default:
		a.assignField(c, timeField, "$time_local")
	}
	a.assignField(a.chooseColumn(func(c *column) int { return scoreIf(c.valueType == epochType && c.isAlwaysSet(), 1) }), epochField, "$msec")
}

// assignTarget assigns targetField to the column with the request line or the path, and the
// other components of the request if they have columns of their own.
func (a *assigner) assignTarget() {
	c := a.chooseRequiredColumn("the request's path", a.scoreTarget)
	if c == nil {
		return
	}
	switch {
	case c.valueType == requestType && c.hasOnlyValues(hasHostInTarget):
		a.assignField(c, targetField, "$request_method $host$request_uri $server_protocol")
		return
	case c.valueType == urlType:
		a.assignField(c, targetField, "$scheme://$http_host$request_uri")
	case c.valueType == hostPathType:
		a.assignField(c, targetField, "$http_host$request_uri")
	case c.weights[pathType] > c.weights[requestType] || c.hasLabel(targetField, pathField) && c.weights[requestType] == 0:
		a.assignField(c, targetField, "$request_uri")
		a.assignQuery(c)
	default:
		a.assignField(c, targetField, "$request")
		return
	}
	a.assignByType(methodField, methodType, "$request_method")
	a.assignByType(protocolField, protocolType, "$server_protocol")
}

func hasHostInTarget(request []byte) bool {
	_, target, protocol := splitRequest(request)
	return len(protocol) > 0 && classifyValue(target) == hostPathType
}

func hasQuery(target []byte) bool { return bytes.IndexByte(target, '?') >= 0 }

func (a *assigner) scoreTarget(c *column) int {
	isLabelled := c.hasLabel(requestField, targetField, pathField)
	switch {
	case c.label.field != noField && !isLabelled:
		return 0
	case c.valueType == requestType:
		return 40 + scoreIf(isStatusCode(a.getNeighbor(c, 1).getFirstValue()), 1)
	case c.valueType == pathType:
		// The alternatives are $uri, which rewrites map to few values, and file names.
		isBetter := func(other *column) bool {
			return other != c && other.valueType == pathType && !other.hasSameValues(c) &&
				(other.countDistinct() > c.countDistinct() || c.countRows(other, bytes.HasSuffix) == c.setCount)
		}
		return 20 + scoreIf(isLabelled, 8) + scoreIf(c.containsValue(hasQuery), 4) + scoreIf(!slices.ContainsFunc(a.columns, isBetter), 2) +
			scoreIf(a.getNeighbor(c, -1).valueType == methodType, 1)
	case c.isQuoted() && !c.label.isPresent && a.getNeighbor(c, -1).field == timeField && isStatusCode(a.getNeighbor(c, 1).getFirstValue()):
		return 12 // the position of $request, which is arbitrary text in a bad request
	case isLabelled:
		return 10
	case c.valueType == hostPathType, c.valueType == urlType:
		return scoreIf(c.isAlwaysSet(), 4+scoreIf(a.getNeighbor(c, -1).valueType == methodType, 2))
	case c.weights[requestType] > 0 || c.weights[pathType] > 0:
		return 3
	}
	return scoreIf(c.isQuoted() && c.isUntyped() && isStatusCode(a.getNeighbor(c, 1).getFirstValue()), 1)
}

// assignQuery assigns the query string that belongs to path, if path lacks it.
func (a *assigner) assignQuery(path *column) {
	if path.containsValue(func(value []byte) bool { return bytes.ContainsAny(value, "?%") }) {
		return
	}
	query := a.chooseColumn(func(c *column) int {
		return scoreIf(c.hasLabel(queryField), 2) + scoreIf(c.valueType == queryType && c.index == path.index+1, 1)
	})
	if query != nil {
		path.fragment = "$uri"
		a.assignField(query, queryField, "$args")
	}
}

// assignResponseMetadata assigns the fetch metadata and the content type.
func (a *assigner) assignResponseMetadata() {
	a.assignByType(fetchDestField, fetchDestType, "$http_sec_fetch_dest")
	a.assignByType(purposeField, purposeType, "$http_sec_purpose")
	// Few requests have a content type, and most responses do.
	a.assignField(a.chooseColumn(func(c *column) int {
		return scoreIf(c.hasLabel(contentTypeField), 2) + scoreIf(c.valueType == mediaType && c.isMostlySet(), 1)
	}), contentTypeField, "$sent_http_content_type")
}
