package logformat

import (
	"bytes"
	"slices"
)

const (
	// minStatisticalRows is the least number of rows whose distribution is evidence about a column.
	minStatisticalRows = 4
	// minConclusiveRows is the least number of rows in which the absence of a value is evidence.
	minConclusiveRows = 16
)

// isStatusCode reports whether nginx can log value as $status.
func isStatusCode(value []byte) bool {
	return len(value) == 3 && startsWithStatus(value) && (value[0] != '0' || value[1] == '0')
}

// isUsualStatusCode reports whether value is a registered status, or one of nginx's or a CDN's own.
func isUsualStatusCode(value []byte) bool {
	ranges := [...][2]int64{{0, 0}, {9, 9}, {100, 103}, {200, 208}, {300, 308}, {400, 431}, {444, 444}, {451, 451}, {494, 511}, {520, 530}}
	code := parseDigits(value)
	return isStatusCode(value) && slices.ContainsFunc(ranges[:], func(r [2]int64) bool { return r[0] <= code && code <= r[1] })
}

func (a *assigner) assignStatus() {
	c := a.chooseRequiredColumn("the status", a.scoreStatus)
	if c != nil && a.getNeighbor(c, -1).valueType == timersType {
		a.assignField(c, statusField, "$weir_status") // HAProxy logs -1 if there was no response
	} else {
		a.assignField(c, statusField, "$status")
	}
}

func (a *assigner) scoreStatus(c *column) int {
	previous, next := a.getNeighbor(c, -1), a.getNeighbor(c, 1)
	if previous.valueType == timersType && c.valueType == integerType && c.hasOnlyValues(func(value []byte) bool { return len(value) > 1 }) {
		return 12
	}
	if !c.isAlwaysSet() || !c.hasOnlyValues(isStatusCode) || c.label.field != noField && !c.hasLabel(statusField) {
		return 0
	}
	followsRequest := !c.label.isPresent && (previous.field == targetField || previous.field == protocolField)
	if !c.hasOnlyValues(isUsualStatusCode) {
		// An application may return its own codes, but a size seldom repeats as they do.
		isMostlyUsual := c.countRows(c, func(value, _ []byte) bool { return isUsualStatusCode(value) })*4 >= len(c.values)*3
		return scoreIf(c.hasLabel(statusField), 8) + scoreIf(followsRequest, 1) + scoreIf(isMostlyUsual, 2+scoreIf(followsRequest, 7))
	}
	// A request's length can be 400 to 431 in every row of a small sample.
	isUnique := len(c.values) >= minStatisticalRows && c.countDistinct() == len(c.values)
	followsUpstream := previous.valueType == cacheStatusType || previous.valueType == addressType && previous.hasOnlyValues(isUpstreamList)
	return 4 + scoreIf(followsRequest && !isUnique, 7) + scoreIf(c.hasLabel(statusField), 6) + scoreIf(next.valueType == integerType && !isUnique, 1) +
		scoreIf(c.containsValue(func(value []byte) bool { return string(value) == "200" }), 2) - scoreIf(followsUpstream, 2)
}

// sizeMargin is the least difference between the scores of the response's size and of another integer.
const sizeMargin = 2

func (a *assigner) assignBytes() {
	// An integer without any evidence has this score, and one that is plainly no size has none.
	const baseScore = 4
	c := a.chooseUniqueColumn("the response's size", sizeMargin, func(c *column) int {
		switch {
		case c.label.field != noField:
			return scoreIf(c.hasLabel(bytesField) && (c.valueType == integerType || c.setCount == 0), 100)
		case c.setCount == 0: // Apache logs an empty body as "-", but not for every request
			isPlausible := len(c.values) < minStatisticalRows || a.isCombinedAgent(a.getNeighbor(c, 2))
			return scoreIf(a.isCommonSize(c) && isPlausible, 100)
		case c.hasList || c.valueType != integerType || a.isUpstreamStatus(c), a.isServerPort(c):
			return 0
		}
		return baseScore + a.scoreSizePosition(c) + a.scoreSizeValues(c)
	})
	if c == nil || c.label.field != noField {
		a.assignField(c, bytesField, "$body_bytes_sent")
		return
	}
	isContradicted := c.setCount >= minStatisticalRows && (a.ignoresEmptyBodies(c) || a.scoreSizePosition(c)+a.scoreSizeValues(c) <= 0)
	isSmallSample := len(c.values) < minConclusiveRows
	// A few responses of similar sizes are ordinary, and many are not.
	if isContradicted && !isSmallSample && !a.isCommonSize(c) {
		a.addAmbiguity("column %d is not read: it could be the response's size or another number", c.index+1)
		return
	}
	if isContradicted || isSmallSample && !a.isConfirmedSize(c) {
		a.addAmbiguity("column %d is read as the response's size, but could be another number", c.index+1)
	}
	a.assignField(c, bytesField, "$body_bytes_sent")
}

// isConfirmedSize reports whether the position or the values of c rule out a port and a request's length.
func (a *assigner) isConfirmedSize(c *column) bool {
	if a.scoreSizePosition(c) > sizeMargin || a.getNeighbor(c, -1).field == statusField && a.getNeighbor(c, -2).field == targetField {
		return true
	}
	const minPort, maxPort = 1 << 10, 1<<16 - 1
	sizes := slices.Concat(a.partitionSizes(c))
	smallest, largest := slices.Min(sizes), slices.Max(sizes)
	return smallest == 0 || largest > maxPort || smallest < minPort && largest > maxHeaderBytes
}

// maxHeaderBytes is the usual limit on the size of the headers of a request or a response.
const maxHeaderBytes = 1500

// ignoresEmptyBodies reports whether c varies as much without a response body as with one, as a request's
// length or a port does.
func (a *assigner) ignoresEmptyBodies(c *column) bool {
	bodySizes, emptySizes := a.partitionSizes(c)
	if len(emptySizes) == 0 || slices.Min(emptySizes) == 0 || c.countDistinct()*2 <= len(c.values) {
		return false
	}
	return slices.Max(append(bodySizes, 0)) <= maxHeaderBytes || slices.Min(emptySizes) > maxHeaderBytes
}

// partitionSizes returns the values of c for the responses that can have a body, and for the others.
func (a *assigner) partitionSizes(c *column) (bodySizes, emptySizes []int64) {
	for i, value := range c.values {
		if a.hasBody(i) {
			bodySizes = append(bodySizes, parseDigits(value))
		} else {
			emptySizes = append(emptySizes, parseDigits(value))
		}
	}
	return bodySizes, emptySizes
}

// isCommonSize reports whether c has the position of the size in the common format: after the
// request and the status, and before no other integer.
func (a *assigner) isCommonSize(c *column) bool {
	return !c.label.isPresent && a.getNeighbor(c, -1).field == statusField && a.getNeighbor(c, -2).fragment == "$request" &&
		a.getNeighbor(c, 1).valueType != integerType
}

// isServerPort reports whether c has only HTTP's ports, although the requests differ.
func (a *assigner) isServerPort(c *column) bool {
	isPort := func(value []byte) bool { return string(value) == "80" || string(value) == "443" }
	return c.isAlwaysSet() && c.hasOnlyValues(isPort) && a.byField[targetField].countDistinct() >= minStatisticalRows &&
		!a.isCombinedAgent(a.getNeighbor(c, 2))
}

// isUpstreamStatus reports whether c repeats the status.
func (a *assigner) isUpstreamStatus(c *column) bool {
	const minRowCount = 3
	equalCount := c.countRows(a.byField[statusField], bytes.HasSuffix)
	return equalCount*2 > c.setCount && c.hasOnlyValues(startsWithStatus) && (c.setCount >= minRowCount || !a.isCommonSize(c))
}

func (a *assigner) scoreSizePosition(c *column) int {
	previous := a.getNeighbor(c, -1)
	followsCommonStatus := previous.field == statusField && a.getNeighbor(c, -2).fragment == "$request" && !c.label.isPresent
	followsHAProxyStatus := previous.field == statusField && a.getNeighbor(c, -2).valueType == timersType
	if a.isCommonSize(c) || followsHAProxyStatus || followsCommonStatus && len(c.values) < minStatisticalRows {
		return 20 // more than the values can score
	}
	if previous != noColumn && previous.field == noField && (previous.setCount == 0 || a.isUpstreamStatus(previous)) {
		previous = a.getNeighbor(previous, -1)
	}
	return scoreIf(previous.field == statusField, sizeMargin)
}

// scoreSizeValues returns the evidence that c is the size of a response body, rather than a
// request's length, a port, a counter or a size that includes the headers.
func (a *assigner) scoreSizeValues(c *column) int {
	bodySizes, emptySizes := a.partitionSizes(c)
	score := -scoreIf(!c.isAlwaysSet() && !a.isCommonSize(c), 1) - scoreIf(a.includesHeaders(c), 4)
	if len(bodySizes) == 0 {
		return score + scoreIf(slices.Max(emptySizes) == 0, 2)
	}
	smallest, largest := slices.Min(bodySizes), slices.Max(bodySizes)
	if len(emptySizes) > 0 {
		score += scoreIf(slices.Max(emptySizes) == 0 && largest > 0, 4) - scoreIf(slices.Max(emptySizes) > 0, 1) - scoreIf(slices.Max(emptySizes) > maxHeaderBytes, 4)
	}
	// Only a response is often larger than headers are, and of very different sizes.
	score += scoreIf(largest > maxHeaderBytes && largest > 8*smallest, 4) + scoreIf(largest > 2*maxHeaderBytes, 1)
	if len(bodySizes) >= minStatisticalRows {
		isConstant := smallest == largest && a.byField[targetField].countDistinct() >= minStatisticalRows
		isPort := smallest >= 1024 && largest < 1<<16 && (smallest >= 1<<15 || len(bodySizes) >= minConclusiveRows && c.countDistinct()*10 >= len(c.values)*9)
		isSerial := largest-smallest <= int64(4*len(c.values)) && smallest != largest
		score -= scoreIf(isConstant, 5) + scoreIf(isPort, 8) + scoreIf(isSerial, 3) + scoreIf(largest < 100, 2)
	}
	return score + a.scoreRepeatedSizes(c)
}

// hasBody reports whether the response in the row at rowIndex can have a body.
func (a *assigner) hasBody(rowIndex int) bool {
	request := a.byField[targetField]
	if method := a.byField[methodField]; method != nil {
		request = method
	}
	status := string(a.byField[statusField].values[rowIndex])
	return status != "304" && status != "204" && !hasPrefix(request.values[rowIndex], "HEAD")
}

// includesHeaders reports whether c exceeds another column by the size of a response's headers in every row.
func (a *assigner) includesHeaders(c *column) bool {
	const minHeaderBytes = 20
	return slices.ContainsFunc(a.columns, func(other *column) bool {
		return other.field == noField && other.valueType == integerType && !a.isUpstreamStatus(other) &&
			(other.countDistinct() > 2 || a.getNeighbor(other, 1) == c) &&
			c.countRows(other, func(total, body []byte) bool {
				difference := parseDigits(total) - parseDigits(body)
				return minHeaderBytes <= difference && difference <= maxHeaderBytes
			}) == len(c.values) && slices.ContainsFunc(other.values, func(body []byte) bool { return len(body) > 3 || parseDigits(body) == 0 })
	})
}

// scoreRepeatedSizes returns a positive score if c varies, but mostly not for one request and status.
func (a *assigner) scoreRepeatedSizes(c *column) int {
	type response struct{ request, status string }
	sizes := map[response][]byte{}
	balance := 0
	for i, value := range c.values {
		key := response{string(a.byField[targetField].values[i]), string(a.byField[statusField].values[i])}
		if previous, ok := sizes[key]; ok {
			balance += scoreIf(bytes.Equal(previous, value), 2) - 1
		}
		sizes[key] = value
	}
	return scoreIf(balance > 0 && c.countDistinct() > 1, 2)
}

// durationFragments has the variable for a label's field.
var durationFragments = map[field]string{
	secondsField: "$request_time", millisField: "$weir_request_ms", microsField: "$weir_request_us", durationField: "$weir_request_duration",
}

func (a *assigner) assignDurations() {
	request := a.chooseColumn(a.scoreRequestTime)
	switch {
	case request == nil:
	case request.valueType == timersType:
		a.assignField(request, secondsField, "$unused_integer/$unused_integer/$unused_integer/$unused_integer/$weir_request_ms")
	case request.valueType == durationType:
		a.assignField(request, secondsField, "$weir_request_duration")
	case request.label.field != noField:
		a.assignField(request, secondsField, durationFragments[request.label.field])
	default:
		a.assignField(request, secondsField, "$request_time")
	}
	// The times to connect and to receive the header are parts of the response time.
	a.assignField(a.chooseColumn(func(c *column) int {
		if c.label.isPresent {
			return scoreIf(c.hasLabel(upstreamField), 3)
		}
		return scoreIf(a.isUnlabelledDuration(c), 1+scoreIf(!a.isExceeded(c, 0), 1))
	}), upstreamField, "$upstream_response_time")
	if request != nil && a.isUnconfirmedRequestTime(request) {
		a.addAmbiguity("column %d is read as the request time, but could be the upstream's", request.index+1)
	}
}

// isUnconfirmedRequestTime reports whether c is the only duration, in too few rows to show that it is set
// without an upstream. Formats that extend the common format nearly always have the request's.
func (a *assigner) isUnconfirmedRequestTime(c *column) bool {
	return a.isUnlabelledDuration(c) && !a.hasAny(upstreamField) && len(c.values) < minConclusiveRows &&
		(!a.hasAny(peerField) || !a.startsCommonFormat(a.byField[peerField]))
}

func (a *assigner) scoreRequestTime(c *column) int {
	switch {
	case c.label.field != noField:
		isNumber := numberTypes.contains(c.valueType) || c.valueType == durationType || c.setCount == 0
		return scoreIf(isNumber && durationFragments[c.label.field] != "", 6-scoreIf(c.hasLabel(durationField), 1))
	case c.valueType == timersType:
		return scoreIf(a.getNeighbor(c, 1).field == statusField, 4)
	case !c.isAlwaysSet() || c.hasList:
		return 0
	case c.valueType == durationType:
		return 1
	case !a.isUnlabelledDuration(c):
		return scoreIf(c.valueType == secondsType && c.label.isPresent, 1)
	case a.getNeighbor(c, -1).field == peerField && a.getNeighbor(c, 2).field == timeField && a.getNeighbor(c, 1).valueType == cacheStatusType &&
		countFunc(a.columns, a.isUnlabelledDuration) == 1:
		return 0 // EasyEngine logs the upstream's time here
	}
	// nginx reads a coarse clock for upstream times, which can therefore be the greater by one tick.
	const tickMillis = 4
	return 2 + scoreIf(!a.isExceeded(c, tickMillis), 1)
}

func (a *assigner) isUnlabelledDuration(c *column) bool {
	return c.valueType == secondsType && !c.label.isPresent && (c.isMostlySet() || !a.isMainForwarded(c))
}

// isExceeded reports whether another unassigned duration is greater than c: in several rows and never
// smaller, or on average by more than toleranceMillis and never smaller by as much.
func (a *assigner) isExceeded(c *column, toleranceMillis int) bool {
	return slices.ContainsFunc(a.columns, func(other *column) bool {
		if other.fragment != "" || !a.isUnlabelledDuration(other) || other.setCount < c.setCount || other.hasList != c.hasList {
			return false
		}
		var sum, greaterCount, minDifference int
		rowCount := c.countRows(other, func(value, otherValue []byte) bool {
			difference := int(sumMillis(otherValue, secondsExponent)) - int(sumMillis(value, secondsExponent))
			sum, greaterCount, minDifference = sum+difference, greaterCount+scoreIf(difference > 0, 1), min(minDifference, difference)
			return true
		})
		return sum > toleranceMillis*rowCount && minDifference >= -toleranceMillis || greaterCount > 1 && minDifference == 0
	})
}
