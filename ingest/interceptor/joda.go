package interceptor

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// TimePattern parses times like a Joda-Time pattern with English names. Go's layouts
// cannot replace it: they have no quoting, and require exact field widths.
type TimePattern []timeField

// timeField is a run of one pattern letter or, if letter is 0, a literal.
type timeField struct {
	letter  byte
	count   int
	literal string
	// precedesNumber means that a numeric field follows directly, so only count delimits this one.
	precedesNumber bool
}

var timeTokenPattern = regexp.MustCompile(`'(?:[^']|'')*'|(?s:.)`)

// ParseTimePattern compiles a Joda-Time pattern, such as "yyyy-MM-dd HH:mm:ss".
func ParseTimePattern(pattern string) (p TimePattern, err error) {
	for _, token := range timeTokenPattern.FindAllString(pattern, -1) {
		switch c := token[0]; {
		case token == "''":
			p = append(p, timeField{literal: "'"})
		case c == '\'' && len(token) > 1:
			p = append(p, timeField{literal: strings.ReplaceAll(token[1:len(token)-1], "''", "'")})
		case c|0x20 < 'a' || c|0x20 > 'z':
			p = append(p, timeField{literal: token})
		case strings.IndexByte("yYMdDEaHkhKmsSZz", c) < 0:
			return nil, fmt.Errorf("%s is none of the letters y Y M d D E a H k h K m s S Z z; put text in single quotes", token)
		case len(p) > 0 && p[len(p)-1].letter == c:
			p[len(p)-1].count++
		default:
			p = append(p, timeField{letter: c, count: 1})
		}
	}
	if len(p) == 0 {
		return nil, errors.New("it is not set (the time format, such as yyyy-MM-dd HH:mm:ss)")
	}
	for i, f := range p {
		if f.letter == 'Z' && f.count > 2 {
			return nil, errors.New("ZZZ, a zone's full name, is not supported; Z reads an offset")
		}
		p[i].precedesNumber = i+1 < len(p) && p[i+1].isNumber()
	}
	return p, nil
}

func (f timeField) isNumber() bool {
	return strings.IndexByte("yYdDHkhKmsS", f.letter) >= 0 || f.letter == 'M' && f.count < 3
}

// timeParser is the remaining input and the fields parsed so far.
type timeParser struct {
	input                        []byte
	failed                       bool
	year, month, day, dayOfYear  int
	hour, minute, second, millis int
	halfDay                      int // 0 for AM, 12 for PM, or -1 if the input has neither
	offsetSeconds                int
	hasOffset                    bool
}

func (p TimePattern) parse(input []byte, zone *time.Location) (millis int64, err error) {
	r := timeParser{input: input, year: -1, halfDay: -1}
	for _, f := range p {
		r.readField(f)
	}
	if r.year < 0 {
		r.year = 1970
		if r.month+r.day+r.dayOfYear > 0 { // Joda defaults to a leap year, so that February 29 is valid
			r.year = 2000
		}
	}
	if r.halfDay >= 0 {
		r.hour = r.hour%12 + r.halfDay
	}
	if r.hasOffset {
		zone = time.UTC
	}
	month, day := time.Month(max(r.month, 1)), max(r.day, r.dayOfYear, 1)
	date := time.Date(r.year, month, day, 0, 0, 0, 0, time.UTC)
	if r.failed || len(r.input) > 0 || date.Year() != r.year || r.dayOfYear == 0 && date.Month() != month {
		return 0, fmt.Errorf("%.64q does not match the serializer's time pattern", string(input))
	}
	parsed := time.Date(r.year, month, day, r.hour, r.minute, r.second, 0, zone)
	return parsed.UnixMilli() + int64(r.millis) - int64(r.offsetSeconds)*1000, nil
}

func (p *timeParser) readField(f timeField) {
	switch f.letter {
	case 0:
		if !p.consumePrefix(f.literal) {
			p.failed = true
		}
	case 'y', 'Y':
		p.readYear(f)
	case 'M':
		if f.isNumber() {
			p.month = p.readNumber(2, 1, 12)
		} else {
			p.month = 1 + p.readName(12, func(i int) string { return time.Month(i + 1).String() })
		}
	case 'd':
		p.day = p.readNumber(2, 1, 31)
	case 'D':
		p.dayOfYear = p.readNumber(3, 1, 366)
	case 'E':
		p.readName(7, func(i int) string { return time.Weekday(i).String() })
	case 'a':
		p.halfDay = 12 * p.readName(2, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case 'H':
		p.hour = p.readNumber(2, 0, 23)
	case 'k':
		p.hour = p.readNumber(2, 1, 24) % 24
	case 'h':
		p.hour = p.readNumber(2, 1, 12) % 12
	case 'K':
		p.hour = p.readNumber(2, 0, 11)
	case 'm':
		p.minute = p.readNumber(2, 0, 59)
	case 's':
		p.second = p.readNumber(2, 0, 59)
	case 'S':
		lengthBefore := len(p.input)
		fraction := int64(p.readNumber(min(f.count, 9), 0, math.MaxInt32))
		p.millis = int(fraction * 1000 / int64(math.Pow10(lengthBefore-len(p.input))))
	case 'Z':
		p.readOffset()
	case 'z':
		p.readZoneName()
	}
}

func (p *timeParser) readYear(f timeField) {
	maxDigits, lengthBefore := 9, len(p.input)
	if f.precedesNumber {
		maxDigits = f.count
	}
	p.year = p.readNumber(maxDigits, 0, 9999)
	if f.count == 2 && lengthBefore-len(p.input) == 2 {
		earliest := time.Now().Year() - 80
		p.year = earliest + (p.year+100-earliest%100)%100
	}
}

func (p *timeParser) readOffset() {
	p.hasOffset = true
	if p.consumePrefix("Z") {
		return
	}
	sign := 1
	if p.consumePrefix("-") {
		sign = -1
	} else if !p.consumePrefix("+") {
		p.failed = true
	}
	minutes := 60 * p.readNumber(2, 0, 23)
	if len(p.input) > 1 && p.input[0] == ':' && isDigit(p.input[1]) {
		p.consumePrefix(":")
	}
	if len(p.input) > 0 && isDigit(p.input[0]) {
		minutes += p.readNumber(2, 0, 59)
	}
	p.offsetSeconds = sign * minutes * 60
}

// zoneNames are the abbreviations that Joda parses, with their UTC offsets in hours.
var zoneNames = [...]struct {
	name  string
	hours int
}{{"UTC", 0}, {"UT", 0}, {"GMT", 0}, {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}}

func (p *timeParser) readZoneName() {
	zone := zoneNames[p.readName(len(zoneNames), func(i int) string { return zoneNames[i].name })]
	p.offsetSeconds, p.hasOffset = zone.hours*3600, true
}

func (p *timeParser) readNumber(maxDigits, minValue, maxValue int) (n int) {
	digitCount := 0
	for ; digitCount < min(maxDigits, len(p.input)) && isDigit(p.input[digitCount]); digitCount++ {
		n = n*10 + int(p.input[digitCount]-'0')
	}
	p.input, p.failed = p.input[digitCount:], p.failed || digitCount == 0 || n < minValue || n > maxValue
	return n
}

// readName reads one of nameCount names, or its first three letters, and returns its index.
func (p *timeParser) readName(nameCount int, getName func(i int) string) int {
	for i := range nameCount {
		if full := getName(i); p.consumePrefix(full) || p.consumePrefix(full[:min(len(full), 3)]) {
			return i
		}
	}
	p.failed = true
	return 0
}

func (p *timeParser) consumePrefix(prefix string) bool {
	if len(p.input) < len(prefix) || !bytes.EqualFold(p.input[:len(prefix)], []byte(prefix)) {
		return false
	}
	p.input = p.input[len(prefix):]
	return true
}
