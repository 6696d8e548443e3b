// Package referrer classifies the traffic source of a request from its Referer header
// and from the campaign parameters in its query string.
package referrer

import (
	"cmp"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The values of Source.Kind.
const (
	Direct = "direct" // no referrer
	Search = "search"
	Social = "social"
	AI     = "ai" // an AI assistant
	Email  = "email"
	Paid   = "paid" // an advertisement
	Other  = "other"
	// Internal is a link within a site. Classify never returns it: the caller must
	// compare Source.Host with the site's host names.
	Internal = "internal"
)

// Source is the traffic source of a request.
type Source struct {
	// Host is in lower case, with no credentials, port or leading "www.". For
	// an Android app that has no known site it is the app ID. It is empty if
	// the referrer has no valid host.
	Host string
	Kind string
}

const (
	maxHostLength = 253 // the DNS limit
	// maxAuthorityLength allows for a scheme, credentials and a port.
	maxAuthorityLength = 1024
)

// Classify classifies url, the value of a Referer header. The result shares no memory with url.
func Classify(url string) Source {
	url = strings.TrimSpace(url)
	if url == "" || url == "-" {
		return Source{Kind: Direct}
	}
	scheme, authority, path := splitURL(url)
	host := extractHost(authority)
	if scheme == "" && !strings.Contains(host, ".") {
		return Source{Kind: Other} // a single label without a scheme is not a host
	}
	if strings.EqualFold(scheme, "android-app") {
		if site, ok := androidApps[host]; ok {
			return Source{Host: site, Kind: classifyHost(site, "")}
		}
		if mailApps[host] {
			return Source{Host: host, Kind: Email}
		}
		return Source{Host: host, Kind: Other}
	}
	return Source{Host: host, Kind: classifyHost(host, path)}
}

// splitURL splits url into its components. It is several times faster than net/url, and
// more lenient, because clients also send "example.com/a" and paths with invalid escapes.
func splitURL(url string) (scheme, authority, path string) {
	end := findAuthorityEnd(url)
	if strings.HasPrefix(url[end:], "//") && (end == 0 || url[end-1] == ':') {
		scheme, url = strings.TrimSuffix(url[:end], ":"), url[end+len("//"):]
		end = findAuthorityEnd(url)
	}
	if end > maxAuthorityLength {
		return scheme, "", ""
	}
	return scheme, url[:end], url[end:]
}

func findAuthorityEnd(s string) int {
	for i := range len(s) {
		if b := s[i]; b == '/' || b == '?' || b == '#' || b == '\\' {
			return i
		}
	}
	return len(s)
}

func extractHost(authority string) string {
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok {
		inner, _, _ = strings.Cut(inner, "]")
		addr, err := netip.ParseAddr(inner)
		if err != nil {
			return ""
		}
		return addr.WithZone("").String()
	}
	host, port, _ := strings.Cut(host, ":")
	host = strings.TrimSuffix(host, ".")
	if len(host) > maxHostLength || strings.ContainsFunc(port, isNotDigit) || !isHostName(host) {
		return ""
	}
	host = strings.ToLower(host)
	if parentDomain, ok := strings.CutPrefix(host, "www."); ok && strings.Contains(parentDomain, ".") {
		host = parentDomain
	}
	return strings.Clone(host)
}

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// isHostName reports whether s is a valid host name. It allows the letters of any
// script, for internationalized names that are not Punycode-encoded.
func isHostName(s string) bool {
	previous := '.'
	for _, r := range s {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', 'A' <= r && r <= 'Z', r == '_':
		case r == '.' || r == '-':
			if previous == '.' {
				return false
			}
		case r < utf8.RuneSelf || !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit):
			return false
		}
		previous = r
	}
	return previous != '.'
}

func classifyHost(host, path string) string {
	if isSearchEngine(host) {
		return classifyEnginePath(path)
	}
	for domain, hasMoreLabels := host, true; hasMoreLabels; _, domain, hasMoreLabels = strings.Cut(domain, ".") {
		if kind := kindByDomain[domain]; kind != "" {
			return kind
		}
	}
	switch name, parentDomain, _ := strings.Cut(host, "."); {
	case name == "pinterest" && isCountrySuffix(parentDomain):
		return Social
	case isWebmailHost(name, parentDomain):
		return Email
	}
	return Other
}

// isWebmailHost reports whether the subdomain name of parentDomain conventionally serves webmail.
func isWebmailHost(name, parentDomain string) bool {
	switch name {
	case "mail":
		if strings.HasSuffix(parentDomain, ".org") { // mailing list archives, such as mail.python.org
			return false
		}
	case "webmail", "owa", "roundcube", "zimbra":
	default:
		return false
	}
	return strings.Contains(parentDomain, ".") && !isCountrySuffix(parentDomain)
}

// isSearchEngine reports whether host is a search engine. It matches entire host names,
// because an engine's other subdomains serve mail, documents, forums and so on.
func isSearchEngine(host string) bool {
	if searchHosts[host] {
		return true
	}
	name, parentDomain, _ := strings.Cut(host, ".")
	if searchSubdomains[name] || len(name) == 2 { // "m.baidu.com", "cn.bing.com"
		if searchHosts[parentDomain] {
			return true
		}
		name, parentDomain, _ = strings.Cut(parentDomain, ".")
	}
	if name == "google" || name == "yandex" {
		return isCountrySuffix(parentDomain)
	}
	_, suffix, found := strings.Cut(host, "search.yahoo.")
	return found && isCountrySuffix(suffix) && (strings.HasPrefix(host, "search.") || strings.Contains(host, ".search.yahoo."))
}

// isCountrySuffix reports whether s is a domain suffix such as "com", "de", "co.uk" or "com.br".
func isCountrySuffix(s string) bool {
	first, second, hasTwoLabels := strings.Cut(s, ".")
	if hasTwoLabels {
		return (first == "co" || first == "com") && len(second) == 2
	}
	return s == "com" || s == "cat" || len(s) == 2
}

// classifyEnginePath returns the kind of path on a search engine's host.
func classifyEnginePath(path string) string {
	path = strings.TrimPrefix(path, "/")
	return cmp.Or(kindByEngineService[path[:findAuthorityEnd(path)]], Search)
}
