package logformat

import (
	"time"
)

// A zoneKind indicates which time zone information a logged time includes.
type zoneKind uint8

const (
	offsetZone  zoneKind = iota // the server's UTC offset
	instantZone                 // an absolute instant, without the server's offset
	noZone                      // the server's local time, without an offset
)

// A timestamp is a parsed log time.
type timestamp struct {
	millis int64
	offset int32
	zone   zoneKind
}

const (
	localTimeLength      = len("10/Mar/2025:12:00:00")
	isoTimeLength        = len("2025-03-10T12:00:00")
	dateLength           = len("10-Mar-2025 12:00:00 ")
	syslogTimeBaseLength = len("Mar 10 12:00:00")
	maxWeekdayLength     = len("Wednesday, ")
	secondsPerDay        = 24 * 60 * 60
)

func startsWithLocalTime(text []byte) bool {
	return len(text) >= localTimeLength && text[2] == '/' && text[6] == '/' && text[14] == ':' && text[17] == ':'
}

func startsWithISOTime(text []byte) bool {
	return len(text) >= isoTimeLength && (text[4] == '-' || text[4] == '/') && text[7] == text[4] &&
		(text[10] == 'T' || isBlank(text[10])) && text[13] == ':' && text[16] == ':'
}

// measureWeekday returns the length of the weekday prefix of $date_gmt, $date_local or
// an HTTP date, or 0 for any other text.
func measureWeekday(text []byte) int {
	comma := alnumClass.skip(text[:min(len(text), maxWeekdayLength)], 0)
	date := text[min(comma+len(", "), len(text)):]
	if comma < 3 || !hasPrefix(text[comma:], ", ") || len(date) <= dateLength || date[14] != ':' || date[17] != ':' {
		return 0
	}
	return comma + len(", ")
}

// measureTime returns the length of the date and time at the start of text, or 0.
// It checks only the syntax; parseTime validates the values.
func measureTime(text []byte) int {
	if startsWithLocalTime(text) {
		return skipUTCOffset(text, skipFraction(text, localTimeLength))
	}
	if startsWithISOTime(text) {
		return skipUTCOffset(text, skipFraction(text, isoTimeLength))
	}
	if n := measureWeekday(text); n > 0 {
		const maxZoneLength = len("+0545")
		n += dateLength
		return alnumClass.skip(text[:min(len(text), n+maxZoneLength)], n+1)
	}
	return 0
}

// skipFraction returns the offset after the fractional seconds at pos, or pos if there are none.
func skipFraction(text []byte, pos int) int {
	if getByte(text, pos) != '.' || !digitClass.contains(getByte(text, pos+1)) {
		return pos
	}
	return digitClass.skip(text[:min(len(text), pos+len(".123456789"))], pos+1)
}

// skipUTCOffset returns the offset after the Z, +0800 or +08:00 at pos, or pos if there
// is none. A space may precede the sign.
func skipUTCOffset(text []byte, pos int) int {
	sign := pos
	switch getByte(text, pos) {
	case 'Z':
		return pos + 1
	case ' ':
		sign++
	}
	remainder := text[sign:]
	switch {
	case len(remainder) < len("+0800") || remainder[0] != '+' && remainder[0] != '-' || remainder[1]-'0' > 9:
		return pos
	case remainder[3] == ':' && len(remainder) >= len("+08:00"):
		return sign + len("+08:00")
	case remainder[3]-'0' > 9:
		return pos
	}
	return sign + len("+0800")
}

// parseTime parses text, which must consist of exactly one date and time.
func parseTime(text []byte) (timestamp, bool) {
	var date civilDate
	var remainder []byte
	switch {
	case startsWithLocalTime(text):
		date, remainder = civilDate{parseFourDigits(text[7:]), parseMonth(text[3:]), parseTwoDigits(text, 0)}, text[12:]
	case startsWithISOTime(text):
		date, remainder = civilDate{parseFourDigits(text), parseTwoDigits(text, 5), parseTwoDigits(text, 8)}, text[11:]
	default:
		return parseNamedZone(text)
	}
	parsed, remainder, ok := date.parseClock(remainder)
	switch {
	case len(remainder) == 0:
		return parsed, ok
	case string(remainder) == "Z":
		parsed.zone = offsetZone
		return parsed, ok
	case skipUTCOffset(remainder, 0) != len(remainder):
		return parsed, false
	case remainder[0] == ' ':
		remainder = remainder[1:]
	}
	hours, minutes := parseTwoDigits(remainder, 1), parseTwoDigits(remainder, len(remainder)-2)
	offset := hours*3600 + minutes*60
	if remainder[0] == '-' {
		offset = -offset
	}
	return timestamp{parsed.millis - int64(offset)*1000, int32(offset), offsetZone}, ok && hours < 24 && minutes < 60
}

// A timeCache caches the last parsed time, which consecutive lines of a high-traffic
// log repeat. It does not affect results.
type timeCache struct {
	text   []byte
	parsed timestamp
	ok     bool
}

func (c *timeCache) parse(text []byte) (timestamp, bool) {
	if string(text) != string(c.text) {
		c.text = append(c.text[:0], text...)
		c.parsed, c.ok = parseTime(text)
	}
	return c.parsed, c.ok
}

// parseNamedZone parses "Monday, 10-Mar-2025 12:00:00 GMT". Zone names other than GMT
// and UTC are ambiguous, so they yield a wall-clock time.
func parseNamedZone(text []byte) (timestamp, bool) {
	n := measureWeekday(text)
	if n == 0 {
		return timestamp{}, false
	}
	text = text[n:]
	parsed, name, ok := civilDate{parseFourDigits(text[7:]), parseMonth(text[3:]), parseTwoDigits(text, 0)}.parseClock(text[12:])
	if string(name) == " GMT" || string(name) == " UTC" {
		parsed.zone = instantZone
	}
	return parsed, ok
}

// parseEpoch parses Unix time in seconds, or in milli-, micro- or nanoseconds.
func parseEpoch(text []byte) (timestamp, bool) {
	point := digitClass.skip(text, 0)
	if skipFraction(text, point) != len(text) {
		return timestamp{}, false
	}
	switch point {
	case 9, 10:
		seconds := parseDigits(text[:point])
		return timestamp{millis: seconds*1000 + parseFractionMillis(text[point:]), zone: instantZone}, true
	case 13, 16, 19:
		millis := parseDigits(text[:13])
		return timestamp{millis: millis, zone: instantZone}, true
	}
	return timestamp{}, false
}

// refineWithEpoch merges epoch, a Unix time from the same line, into t. epoch replaces a
// time without a zone, and supplies the milliseconds of a time in the same second.
func (t timestamp) refineWithEpoch(epoch []byte) timestamp {
	exact, ok := parseEpoch(epoch)
	switch {
	case ok && t.zone == noZone:
		return exact
	case ok && exact.millis/1000 == t.millis/1000:
		t.millis = exact.millis
	}
	return t
}

// measureSyslogTime returns the length of the "Mar 10 12:00:00" at the start of text, or 0.
func measureSyslogTime(text []byte) int {
	if len(text) < syslogTimeBaseLength || text[3] != ' ' || text[6] != ' ' || text[9] != ':' || text[12] != ':' || parseMonth(text) == 0 {
		return 0
	}
	return skipFraction(text, syslogTimeBaseLength)
}

// parseWrapperTime parses a time in any wrapper's format. A time without a year gets
// the latest year in which it is not after now.
func parseWrapperTime(text []byte, now func() time.Time) (timestamp, bool) {
	if measureSyslogTime(text) == 0 {
		if parsed, ok := parseTime(text); ok {
			return parsed, true
		}
		return parseEpoch(text)
	}
	date := civilDate{month: parseMonth(text), day: parseTwoDigits(text, 4)}
	if text[4] == ' ' {
		date.day = parseTwoDigits([]byte{'0', text[5]}, 0)
	}
	// The sender's clock may be in the easternmost time zone.
	const maxUTCOffset, maxLeapYearGap = 14 * time.Hour, 8
	latest := now().Add(maxUTCOffset).UTC()
	thisYear := latest.Year()
	for date.year = thisYear; date.year >= thisYear-maxLeapYearGap; date.year-- {
		if parsed, _, ok := date.parseClock(text[7:]); ok && parsed.millis <= latest.UnixMilli() {
			return parsed, true
		}
	}
	return timestamp{}, false
}

// A civilDate is a calendar date that has not been validated.
type civilDate struct{ year, month, day int }

var daysBeforeMonth = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// parseClock returns the wall-clock timestamp of the "12:00:00.5" at the start of clock on
// date c, and the remaining text. It replaces time.Date at a third of the cost, and
// rejects the out-of-range values that time.Date would normalize.
func (c civilDate) parseClock(clock []byte) (parsed timestamp, remainder []byte, ok bool) {
	hour, minute, second := parseTwoDigits(clock, 0), parseTwoDigits(clock, 3), parseTwoDigits(clock, 6)
	if c.year < 1970 || c.year > 9999 || c.month < 1 || c.month > 12 || c.day < 1 || hour > 23 || minute > 59 || second > 59 {
		return parsed, nil, false
	}
	year := uint(c.year)
	days, monthEnd := daysBeforeMonth[c.month-1]+c.day-1, daysBeforeMonth[c.month]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) && c.month >= 2 {
		monthEnd++
		if c.month > 2 {
			days++
		}
	}
	const daysBefore1970 = 719162
	elapsedYears := year - 1
	day := int64(elapsedYears*365+elapsedYears/4-elapsedYears/100+elapsedYears/400) - daysBefore1970 + int64(days)
	parsed = timestamp{millis: (day*secondsPerDay + int64(hour*3600+minute*60+second)) * 1000, zone: noZone}
	remainder = clock[len("12:00:00"):]
	if end := skipFraction(remainder, 0); end > 0 {
		parsed.millis += parseFractionMillis(remainder[:end])
		remainder = remainder[end:]
	}
	return parsed, remainder, days < monthEnd
}

// parseFractionMillis converts a fraction such as ".5" or ".123456" to whole milliseconds.
func parseFractionMillis(fraction []byte) (millis int64) {
	for i := 1; i <= 3; i++ {
		millis *= 10
		if i < len(fraction) {
			millis += int64(fraction[i] - '0')
		}
	}
	return millis
}

// parseTwoDigits returns the value of text[pos:pos+2]. For non-digits it returns 10000,
// which is out of range for every date component.
func parseTwoDigits(text []byte, pos int) int {
	tens, ones := text[pos]-'0', text[pos+1]-'0'
	if tens > 9 || ones > 9 {
		return 10000
	}
	return int(tens)*10 + int(ones)
}

func parseFourDigits(text []byte) int { return parseTwoDigits(text, 0)*100 + parseTwoDigits(text, 2) }

// parseMonth returns 1 to 12 for the month abbreviation at the start of text, else 0.
func parseMonth(text []byte) int {
	switch string(text[:3]) {
	case "Jan":
		return 1
	case "Feb":
		return 2
	case "Mar":
		return 3
	case "Apr":
		return 4
	case "May":
		return 5
	case "Jun":
		return 6
	case "Jul":
		return 7
	case "Aug":
		return 8
	case "Sep":
		return 9
	case "Oct":
		return 10
	case "Nov":
		return 11
	case "Dec":
		return 12
	}
	return 0
}
