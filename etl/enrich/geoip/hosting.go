package geoip

import (
	"slices"
	"strconv"
	"strings"
)

// IsHostingNetwork reports whether network, a Location.Network, belongs to a cloud, a server
// provider or a scanning service. It is false for an empty network, for ISPs, and for the CDNs,
// relays and corporate gateways through which people browse. Most VPNs rent servers in
// hosting networks, so true alone does not imply automation. It does not allocate.
func IsHostingNetwork(network string) bool {
	asn, organization := parseNetwork(network)
	if _, found := slices.BinarySearch(hostingASNs, asn); found {
		return true
	}
	return hostingKeywords.matchName(organization) && !accessKeywords.matchName(organization) && !slices.Contains(accessASNs, asn)
}

// parseNetwork splits the output of asntable.FormatName. If network has no AS number, asn is 0.
func parseNetwork(network string) (asn uint32, organization string) {
	prefix, organization, _ := strings.Cut(network, " ")
	digits, hasPrefix := strings.CutPrefix(prefix, "AS")
	// The digits are validated first, because ParseUint allocates its errors.
	if !hasPrefix || digits == "" || len(digits) > 9 || strings.TrimLeft(digits, "0123456789") != "" {
		return 0, network
	}
	number, _ := strconv.ParseUint(digits, 10, 32)
	return uint32(number), organization
}

// A keywordSet holds lower-case ASCII keywords, indexed by their first letter.
type keywordSet ['z' - 'a' + 1][]string

func newKeywordSet(keywords ...string) *keywordSet {
	var set keywordSet
	for _, keyword := range keywords {
		set[keyword[0]-'a'] = append(set[keyword[0]-'a'], keyword)
	}
	return &set
}

// matchName reports whether name contains a keyword, in any case, between word boundaries.
func (s *keywordSet) matchName(name string) bool {
	for start := range len(name) {
		letterIndex := int((name[start] | 0x20) - 'a')
		if letterIndex >= len(s) || isWordByteAt(name, start-1) {
			continue
		}
		for _, keyword := range s[letterIndex] {
			end := start + len(keyword)
			if end <= len(name) && !isWordByteAt(name, end) && strings.EqualFold(name[start:end], keyword) {
				return true
			}
		}
	}
	return false
}

// isWordByteAt reports whether name[index] exists and is a letter, a digit or a non-ASCII byte.
func isWordByteAt(name string, index int) bool {
	if index < 0 || index >= len(name) {
		return false
	}
	b := name[index]
	return b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
