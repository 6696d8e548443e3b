package logformat

import "bytes"

const maxAddressLength = len("[0000:0000:0000:0000:0000:ffff:255.255.255.255]:65535")

// isPeerAddress reports whether nginx can log text as $remote_addr.
func isPeerAddress(text []byte) bool {
	return isAddress(text) && !hasPort(text) || string(text) == "unix:"
}

// isAddress reports whether text resembles an IP address, with an optional port
// or zone. It does not validate text: a heuristic suffices to distinguish fields.
func isAddress(text []byte) bool {
	if n := measureIPv4(text); n > 0 {
		return n == len(text) || text[n] == ':' && digitClass.skip(text, n+1) == len(text)
	}
	colonCount, hasDoubleColon := 0, false
	for i, b := range text {
		switch {
		case b == ':':
			colonCount++
			hasDoubleColon = hasDoubleColon || i > 0 && text[i-1] == ':'
		case b == '%' || b == ']':
			return hasDoubleColon || colonCount >= 6
		case parseHexDigit(b) < 0 && b != '.' && (b != '[' || i > 0):
			return false
		}
	}
	return hasDoubleColon || colonCount >= 6
}

// measureIPv4 returns the length of the IPv4 address at the start of text, or 0.
func measureIPv4(text []byte) int {
	dotCount, digitCount, octet := 0, 0, 0
	end := 0
	for ; end < len(text); end++ {
		if b := text[end]; b-'0' <= 9 {
			digitCount, octet = digitCount+1, octet*10+int(b-'0')
			if digitCount > 3 || octet > 255 {
				return 0
			}
		} else if b == '.' && digitCount > 0 && dotCount < 3 {
			dotCount, digitCount, octet = dotCount+1, 0, 0
		} else {
			break
		}
	}
	if dotCount < 3 || digitCount == 0 {
		return 0
	}
	return end
}

// hasPort reports whether address ends in a port.
func hasPort(address []byte) bool {
	colon := bytes.LastIndexByte(address, ':')
	return colon > 0 && (address[colon-1] == ']' || measureIPv4(address) == colon)
}

// trimPort returns address without its port.
func trimPort(address []byte) []byte {
	if hasPort(address) {
		return address[:bytes.LastIndexByte(address, ':')]
	}
	return address
}

// hasPrivatePrefix reports whether address starts like a private or loopback address.
func hasPrivatePrefix(address []byte) bool {
	if hasPrefix(address, "172.") {
		octet := parseDigits(address[len("172."):digitClass.skip(address, len("172."))])
		return 16 <= octet && octet <= 31
	}
	return hasPrefix(address, "10.") || hasPrefix(address, "127.") ||
		hasPrefix(address, "192.168.") || hasPrefix(address, "[::1]") || hasPrefix(address, "[f")
}

// findAddressSuffix returns the offset of the longest suffix of text that is an address, or 0.
func findAddressSuffix(text []byte) int {
	for i := max(0, len(text)-maxAddressLength); i < len(text); i++ {
		if isAddress(text[i:]) {
			return i
		}
	}
	return 0
}
