package logformat

import (
	"bytes"
	"slices"
)

// A column holds the tokens at one index in a group of similar rows.
type column struct {
	index     int
	enclosure byte
	isUser    bool // it has the position of $remote_user in the common format
	label     labelInfo

	values [][]byte // one for each row
	// valueType is the type with the greatest weight, and weights has the share of each type
	// among the values that are set.
	valueType valueType
	weights   [valueTypeCount]float64
	setCount  int
	// setBalance is the number of senders that set a value, less the number that do not.
	setBalance float64
	hasList    bool

	// field is the column's role, and fragment its text in the template. Both are zero while
	// the column is unassigned.
	field    field
	fragment string
}

// A labelInfo is the meaning of a column's label.
type labelInfo struct {
	keyInfo
	isPresent bool
	// isExcluded is set if the label names a value that weir does not use.
	isExcluded bool
}

func getLabelInfo(name []byte) labelInfo {
	if len(name) == 0 {
		return labelInfo{}
	}
	info := labelInfo{keyInfo: lookUpKey(name, rootScope), isPresent: true}
	info.isExcluded = info.field == noField && !info.isUnknown
	return info
}

// buildColumns returns the columns of group.
func buildColumns(group sample) []*column {
	group.assignWeights()
	columns := make([]*column, len(group[0].tokens))
	for i, first := range group[0].tokens {
		c := &column{index: i, enclosure: first.enclosure, label: getLabelInfo(group[0].text[first.label.start:first.label.end])}
		c.isUser = !slices.ContainsFunc(group, func(r *row) bool { return !r.tokens[i].isUser })
		for _, r := range group {
			value, t := r.getValue(i), r.tokens[i].valueType
			c.values = append(c.values, value)
			if t == unsetType {
				c.setBalance -= r.share
			} else {
				c.setCount, c.setBalance = c.setCount+1, c.setBalance+r.share
				c.weights[t] += r.weight
				isListType := t == addressType || numberTypes.contains(t)
				c.hasList = c.hasList || isListType && bytes.ContainsAny(value, ", ")
			}
		}
		c.selectType()
		columns[i] = c
	}
	return columns
}

// selectType normalizes c.weights and sets c.valueType. A specific type needs only a third of
// the weight to prevail over words and text, which any client-controlled variable can hold.
func (c *column) selectType() {
	total := 0.0
	for _, weight := range c.weights {
		total += weight
	}
	if total == 0 {
		return
	}
	c.valueType = wordType
	if c.weights[textType] > 0 {
		c.valueType = textType
	}
	maxWeight := 1.0 / 3
	for t := range valueTypeCount {
		c.weights[t] /= total
		if !neutralTypes.contains(t) && c.weights[t] > maxWeight {
			c.valueType, maxWeight = t, c.weights[t]
		}
	}
}

func (c *column) isQuoted() bool    { return c.enclosure == '"' || c.enclosure == '\'' }
func (c *column) isUntyped() bool   { return neutralTypes.contains(c.valueType) }
func (c *column) isAlwaysSet() bool { return c.setCount == len(c.values) }
func (c *column) isMostlySet() bool { return c.setBalance > 0 }

// hasLabel reports whether c's label names one of fields.
func (c *column) hasLabel(fields ...field) bool { return slices.Contains(fields, c.label.field) }

// hasUnknownLabel reports whether c has a label that names no field.
func (c *column) hasUnknownLabel() bool { return c.label.isPresent && c.label.field == noField }

// containsValue reports whether a value of c that is set satisfies predicate.
func (c *column) containsValue(predicate func([]byte) bool) bool {
	return slices.ContainsFunc(c.values, func(value []byte) bool { return !isUnset(value) && predicate(value) })
}

// hasOnlyValues reports whether every value of c that is set satisfies predicate.
func (c *column) hasOnlyValues(predicate func([]byte) bool) bool {
	return !c.containsValue(func(value []byte) bool { return !predicate(value) })
}

func (c *column) countDistinct() int {
	distinct := map[string]bool{}
	for _, value := range c.values {
		if !isUnset(value) {
			distinct[string(value)] = true
		}
	}
	return len(distinct)
}

// countRows returns the number of rows in which both c and other are set and satisfy predicate.
func (c *column) countRows(other *column, predicate func(value, otherValue []byte) bool) (count int) {
	for i, value := range c.values {
		if !isUnset(value) && !isUnset(other.values[i]) && predicate(value, other.values[i]) {
			count++
		}
	}
	return count
}

func (c *column) hasSameValues(other *column) bool {
	return slices.EqualFunc(c.values, other.values, bytes.Equal)
}

// getFirstValue returns the value in the first row, or nil for noColumn.
func (c *column) getFirstValue() []byte {
	if len(c.values) == 0 {
		return nil
	}
	return c.values[0]
}
