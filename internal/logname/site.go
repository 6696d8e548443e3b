package logname

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Regular expressions for words that describe a log rather than name a site.
const (
	qualifier   = `(?:log|ssl|https?|nginx|jsonl?|txt|combined|main|old|bak)`
	genericWord = `(?:` + qualifier + `|access|logs|openresty|common|default|fallback|host|other|vhosts?|error|stdout|stdin|requests?)`
	accessWord  = `(?:ssl)?access(?:log)?`
	copyWord    = `(?:copy|kopie|copie|copia|副本)`
)

var (
	descriptiveSuffixPattern = regexp.MustCompile(`(?:` + separator + `(?:` + qualifier + `|` + accessWord + `))+$`)
	descriptivePrefixPattern = regexp.MustCompile(`^(?:` + qualifier + separator + `)*` + accessWord + `(?:[-_]` + qualifier + `|\.log)*` + separator + `+`)
	genericNamePattern       = regexp.MustCompile(`^(?:` + genericWord + `|` + separator + `|\d)*$`)
	// Plesk names every site's logs alike, and nginx's with the prefix proxy_.
	pleskNamePattern = regexp.MustCompile(`^(?:proxy_)?access(?:_ssl)?_log(?:\.\w+)?$`)
	// Docker names a log after its container's ID.
	containerIDPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// The prefixes and suffixes that browsers and file managers add to the name of a copy.
	copyAffixPattern = regexp.MustCompile(`(?i)^copy (?:\(\d+\) )?of |` +
		`(?: ?\(\d+\)| \((?:\w+ )?` + copyWord + `(?: \d+)?\)| (?:- )?` + copyWord + `(?: \d+)?)+(\.|$)`)
	hostNamePattern = regexp.MustCompile(`^((?:[a-z0-9][a-z0-9-]*\.)+)([a-z][a-z0-9-]+)$`)
)

// logDirectoryNames are the directories that may lie between a site's directory and its logs.
var logDirectoryNames = []string{"log", "logs", "statistics"}

// InferSite returns the lowercase site name that a log's path implies, or "". For a
// generic name such as access.log it uses the enclosing directory or archive that is named after
// a domain, if only archives and logDirectoryNames lie between them.
func InferSite(path string) string {
	if site := inferSiteFromName(filepath.Base(path)); site != "" {
		return site
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		name := getLowerBase(dir)
		isArchive := IsCompressedOrCompleted(name)
		if isArchive {
			name = inferSiteFromName(filepath.Base(dir))
		}
		if IsDomain(name) {
			return name
		}
		if !isArchive && !slices.Contains(logDirectoryNames, name) {
			return ""
		}
	}
}

func inferSiteFromName(name string) string {
	name = strings.ToLower(GetLivePath(copyAffixPattern.ReplaceAllString(name, "$1")))
	if pleskNamePattern.MatchString(name) {
		return ""
	}
	suffix := descriptiveSuffixPattern.FindString(name)
	name = strings.TrimSuffix(name, suffix)
	// In access.example.com.access.log the first word is part of the site.
	if !strings.Contains(suffix, "access") {
		name = descriptivePrefixPattern.ReplaceAllString(name, "")
	}
	name = strings.Trim(name, "-_.")
	if _, err := netip.ParseAddr(name); err != nil && (genericNamePattern.MatchString(name) || containerIDPattern.MatchString(name)) {
		return ""
	}
	return name
}

// IsDomain reports whether name, that of a file or a directory, is unambiguously a domain name.
func IsDomain(name string) bool {
	match := hostNamePattern.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	labels, topLevelDomain := match[1], match[2]
	switch topLevelDomain {
	case "com", "org", "net", "test", "example", "invalid", "localhost":
		return true
	case "zip", "new", "save": // top-level domains, but far more often the suffix of a directory name
		return false
	}
	// The whole name could fall under a private suffix, such as github.io.
	_, icann := publicsuffix.PublicSuffix("x." + topLevelDomain)
	suffix, _ := publicsuffix.PublicSuffix(name)
	return icann && suffix != name && !genericNamePattern.MatchString(labels)
}
