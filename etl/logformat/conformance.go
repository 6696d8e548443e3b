package logformat

import "bytes"

// A columnCheck tests whether a value conforms to the column that it was matched to. A value of
// another type may mean that the format has changed, or that the sample had too few values.
type columnCheck struct {
	stepIndex int
	types     typeSet
	// firstBytes has the first bytes of the sampled values of the column's type. Such a byte
	// suffices for conformance, which avoids classifying nearly all values.
	firstBytes [256]bool
	// isBareAgent is set for an agent that only spaces delimit, which can absorb a new column.
	isBareAgent bool
}

// compatibleTypes has the types that ordinary traffic adds to the usual type of a field.
var compatibleTypes = [fieldCount]typeSet{
	targetField:    newTypeSet(pathType, urlType, methodType),
	methodField:    newTypeSet(methodType),
	peerField:      newTypeSet(addressType),
	forwardedField: newTypeSet(addressType, keywordType),
	hostField:      newTypeSet(hostType, addressType),
	referrerField:  newTypeSet(urlType, hostType, hostPathType, pathType),
	agentField:     newTypeSet(agentType, hostType, hostPathType),
	queryField:     newTypeSet(queryType, integerType),
}

func newColumnCheck(c *column, stepIndex int) columnCheck {
	check := columnCheck{stepIndex: stepIndex, types: newTypeSet(unsetType, c.valueType) | compatibleTypes[c.field]}
	check.isBareAgent = c.field == agentField && c.enclosure == 0
	if c.setCount > 0 || c.field != noField || c.isUser {
		check.types |= neutralTypes
	}
	for t, weight := range c.weights {
		if weight > 0 && c.field == noField {
			check.types |= 1 << t
		}
	}
	// The matcher validates unquoted numbers. In quotes, their first bytes do not tell them apart.
	needsClassification := c.isQuoted() && numberTypes.contains(c.valueType) && c.field != statusField
	for _, value := range c.values {
		if !isUnset(value) && !needsClassification && !check.firstBytes[value[0]] && classifyValue(value) == c.valueType {
			check.firstBytes[value[0]] = true
			if digitClass.contains(value[0]) {
				for digit := '0'; digit <= '9'; digit++ {
					check.firstBytes[digit] = true
				}
			}
		}
	}
	return check
}

// acceptsValue is the complete test of value.
func (c *columnCheck) acceptsValue(value []byte) bool {
	if isUnset(value) {
		return true
	}
	if c.isBareAgent && value[len(value)-1] != ')' {
		if space := bytes.LastIndexByte(value, ' '); space >= 0 && !isAgentWord(value[space+1:]) {
			return false
		}
	}
	return c.firstBytes[value[0]] || !hasPrefix(value, "- ") && c.types.contains(classifyValue(value))
}

func isAgentWord(word []byte) bool {
	end := nameClass.skip(word, 0)
	isProduct := end > 0 && getByte(word, end) == '/' && word[0] >= 'A' && word[0] <= 'Z' && !hasPrefix(word, "HTTP/")
	return isProduct || newTypeSet(wordType, agentType).contains(classifyValue(word))
}

// findFailedCheck returns the first of checks that the current match of m fails, or nil.
func findFailedCheck(checks []columnCheck, m *matcher, line []byte) *columnCheck {
	for i := range checks {
		check := &checks[i]
		if check.stepIndex >= m.matchedCount {
			break
		}
		value := m.cursors[check.stepIndex].span
		isUsual := check.firstBytes[getByte(line, value.start)] && !check.isBareAgent
		if !isUsual && !check.acceptsValue(line[value.start:value.end]) {
			return check
		}
	}
	return nil
}
