package logformat

import (
	"bytes"
	"math"
)

// Duration units, as the power of ten that converts a value to milliseconds.
const (
	secondsExponent      = 3
	microsecondsExponent = -3
	nanosecondsExponent  = -6
	noUnit               = math.MinInt
)

// getUnitExponent returns the exponent of the unit if value is a number with one, as in "12ms", else noUnit.
func getUnitExponent(value []byte) int {
	switch string(value[decimalClass.skip(value, 0):]) {
	case "s":
		return secondsExponent
	case "ms":
		return 0
	case "us", "µs":
		return microsecondsExponent
	case "ns":
		return nanosecondsExponent
	}
	return noUnit
}

// sumMillis returns the sum of the durations in list, each scaled by unitExponent
// and rounded to whole milliseconds. It returns -1 if list has no duration.
func sumMillis(list []byte, unitExponent int) int32 {
	if n := len(list); unitExponent == secondsExponent && n > 0 && measureSeconds(list, 1, 6) == n {
		seconds := parseDigits(list[:n-4])
		fraction := parseDigits(list[n-3:])
		return int32(seconds*1000 + fraction)
	}
	if exponent := getUnitExponent(list); exponent != noUnit {
		unitExponent = exponent
	} else if bytes.HasSuffix(list, []byte("ms")) {
		unitExponent = 0
	}
	sum := -1.0
	for pos := 0; pos < len(list); pos++ {
		if !digitClass.contains(list[pos]) {
			continue
		}
		negative := pos > 0 && list[pos-1] == '-'
		var mantissa float64
		var exponent int
		mantissa, exponent, pos = scanDecimal(list, pos)
		if !negative {
			sum = max(sum, 0) + math.Floor(scaleByPowerOfTen(mantissa, exponent+unitExponent)+0.5)
		}
	}
	return int32(min(sum, math.MaxInt32))
}

// scanDecimal parses the number at pos as mantissa * 10^exponent, and returns its end offset.
func scanDecimal(text []byte, pos int) (mantissa float64, exponent, end int) {
	const maxMantissa = 1e15
	for inFraction := false; pos < len(text); pos++ {
		b := text[pos]
		if b == '.' && !inFraction {
			inFraction = true
			continue
		}
		if b-'0' > 9 {
			break
		}
		if mantissa < maxMantissa {
			mantissa = mantissa*10 + float64(b-'0')
		} else {
			exponent++
		}
		if inFraction {
			exponent--
		}
	}
	// JSON encoders write some durations in exponent notation, such as 4.5e-05 or 1.5E-02.
	sign, start := getByte(text, pos+1), pos+1
	if sign == '-' || sign == '+' {
		start++
	}
	if getByte(text, pos)|0x20 != 'e' || !digitClass.contains(getByte(text, start)) {
		return mantissa, exponent, pos
	}
	end = digitClass.skip(text, start)
	power := int(min(parseDigits(text[start:end]), 99))
	if sign == '-' {
		power = -power
	}
	return mantissa, exponent + power, end
}

func scaleByPowerOfTen(mantissa float64, exponent int) float64 {
	if exponent < 0 {
		return mantissa / math.Pow10(-exponent)
	}
	return mantissa * math.Pow10(min(exponent, 99))
}
