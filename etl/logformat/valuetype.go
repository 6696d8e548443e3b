package logformat

import (
	"bytes"
	"strings"
)

// A valueType classifies a logged value by its syntax. A list has the type of its items.
type valueType uint8

const (
	unsetType valueType = iota // empty or "-"
	wordType                   // no other type, and no blank
	textType                   // no other type
	timeType
	epochType // Unix seconds with a fraction
	integerType
	secondsType  // a number with at least three decimals
	decimalType  // a number with one or two decimals, such as $gzip_ratio
	durationType // a number with a unit of time
	timersType   // HAProxy's five timers
	addressType
	requestType
	methodType
	protocolType
	pathType
	queryType
	urlType
	hostType
	hostPathType // $host$request_uri
	agentType
	fetchDestType
	purposeType
	mediaType
	cacheStatusType
	keywordType // a scheme, a fetch mode, a TLS version or a request ID
	valueTypeCount
)

// A typeSet is a bit set of value types.
type typeSet uint32

func newTypeSet(types ...valueType) (set typeSet) {
	for _, t := range types {
		set |= 1 << t
	}
	return set
}

func (s typeSet) contains(t valueType) bool { return s&(1<<t) != 0 }

var (
	// neutralTypes are no evidence for or against any field.
	neutralTypes = newTypeSet(unsetType, wordType, textType)
	numberTypes  = newTypeSet(epochType, integerType, secondsType, decimalType)
)

var keywordTypes = func() map[string]valueType {
	table := map[string]valueType{}
	for t, keywords := range map[valueType]string{
		methodType: "GET HEAD POST PUT DELETE OPTIONS PATCH CONNECT TRACE PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK " +
			"REPORT PURGE PRI",
		fetchDestType: "document iframe frame embed object image font script style audio video track manifest worker " +
			"sharedworker serviceworker audioworklet paintworklet empty json xslt",
		purposeType:     "prefetch prefetch;prerender prefetch;anonymous-client-ip",
		cacheStatusType: "HIT MISS BYPASS EXPIRED STALE UPDATING REVALIDATED",
		keywordType: "http https on navigate cors no-cors same-origin same-site cross-site none websocket unknown " +
			"SSLv3 TLSv1 TLSv1.1 TLSv1.2 TLSv1.3",
		hostType: "localhost _",
	} {
		for keyword := range strings.FieldsSeq(keywords) {
			table[keyword] = t
		}
	}
	return table
}()

func isUnset(value []byte) bool { return len(value) == 0 || len(value) == 1 && value[0] == '-' }

// classifyValue returns the type of value.
func classifyValue(value []byte) valueType {
	switch {
	case isUnset(value):
		return unsetType
	case value[0] == '/':
		return pathType
	case decimalClass.skipList(value, 0) == len(value):
		return classifyNumber(value)
	case measureTime(value) == len(value):
		return timeType
	case isAddressList(value):
		return addressType
	case digitClass.contains(value[0]) && getUnitExponent(value) != noUnit:
		return durationType
	case isRequestLine(value):
		return requestType
	case hasPrefix(value, "HTTP/") && decimalClass.skip(value, len("HTTP/")) == len(value):
		return protocolType
	}
	if t, ok := keywordTypes[string(value)]; ok {
		return t
	}
	return classifyText(value)
}

// classifyNumber returns the type of a list of runs of decimalClass.
func classifyNumber(list []byte) valueType {
	number := bytes.TrimLeft(list, "-, :")
	number = number[:decimalClass.skip(number, 0)]
	point := digitClass.skip(number, 0)
	switch {
	case point == 0:
		return wordType
	case point == len(number):
		return integerType
	case isAddress(number):
		return addressType
	case skipFraction(number, point) != len(number):
		return wordType
	case point == 9 || point == 10:
		return epochType
	case len(number)-point > len(".00"):
		return secondsType
	}
	return decimalType
}

// classifyText returns the type of a value that is no number, time, address or request.
func classifyText(value []byte) valueType {
	nameEnd := nameClass.skip(value, 0)
	name, remainder := value[:nameEnd], value[nameEnd:]
	hasBlank := bytes.IndexByte(value, ' ') >= 0
	if measurePort(remainder) > 0 && isHostName(name) {
		remainder = remainder[measurePort(remainder):]
	}
	switch {
	case nameEnd > 0 && hasPrefix(remainder, "://"):
		return urlType
	case isMediaType(name, remainder):
		return mediaType
	case len(remainder) == 0 && isHostName(name):
		return hostType
	case len(remainder) == 0 && isRequestID(name):
		return keywordType
	case hasPrefix(remainder, "/") && !hasBlank && isHostName(name):
		return hostPathType
	case isTimerList(value):
		return timersType
	case nameEnd > 0 && hasPrefix(remainder, "=") && !hasBlank:
		return queryType
	case isUserAgent(value):
		return agentType
	case hasBlank:
		return textType
	}
	return wordType
}

// isAddressList reports whether value is a list of tokens with an address or a socket among them.
func isAddressList(value []byte) bool {
	if tokenClass.skipList(value, 0) != len(value) {
		return false
	}
	for pos := 0; pos < len(value); pos++ {
		end := tokenClass.skip(value, pos)
		if isAddress(value[pos:end]) || hasPrefix(value[pos:], "unix:") {
			return true
		}
		pos = end
	}
	return false
}

func isRequestLine(value []byte) bool {
	method, target, protocol := splitRequest(value)
	return len(method) > 0 && (len(protocol) > 0 || keywordTypes[string(method)] == methodType && hasPrefix(target, "/"))
}

// measurePort returns the length of the ":443" at the start of text, or 0.
func measurePort(text []byte) int {
	if end := digitClass.skip(text, 1); getByte(text, 0) == ':' && end > 1 {
		return end
	}
	return 0
}

// isHostName reports whether name, a run of nameClass, is a dotted host name.
func isHostName(name []byte) bool {
	domain, topLevel, _ := bytes.CutLast(name, []byte("."))
	switch string(topLevel) {
	case "":
		return keywordTypes[string(name)] == hostType
	case "php", "html", "sock", "log":
		return false
	}
	isAlphabetic := !bytes.ContainsAny(topLevel, "0123456789-_") || hasPrefix(topLevel, "xn--")
	return len(domain) > 0 && len(topLevel) >= 2 && isAlphabetic
}

// isRequestID reports whether name starts with at least 16 hex digits, which dashes may group.
func isRequestID(name []byte) bool {
	const minLength = 16
	return len(name) >= minLength && len(bytes.Trim(name[:minLength], "0123456789abcdefABCDEF-")) == 0
}

// isMediaType reports whether name and remainder are one media type with optional parameters.
func isMediaType(name, remainder []byte) bool {
	switch string(name) {
	case "text", "image", "application", "font", "audio", "video", "multipart":
		return hasPrefix(remainder, "/") && bytes.IndexByte(remainder, ',') < 0
	}
	return false
}

func isTimerList(value []byte) bool {
	return bytes.Count(value, []byte("/")) == 4 && len(bytes.Trim(value, "0123456789-/")) == 0
}

// isUserAgent reports whether value has a product with a version, as in "curl/8.5", or
// a product with a comment.
func isUserAgent(value []byte) bool {
	if !letterClass.contains(value[0]) {
		return false
	}
	for pos := 0; pos < len(value); pos = findByte(value, pos, ' ') + 1 {
		end := nameClass.skip(value, pos)
		version := bytes.TrimPrefix(value[min(end+1, len(value)):], []byte("v"))
		hasVersion := getByte(value, end) == '/' && digitClass.contains(getByte(version, 0))
		if end > pos && (hasVersion || hasPrefix(value[end:], " (")) {
			return true
		}
	}
	return false
}
