package etl

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"weir/etl/enrich/hitkind"
	"weir/internal/proxy"
)

// defaultAssetExtensions omits those that also end the names of pages, such as md, sh and com.
const defaultAssetExtensions = "css js mjs cjs map wasm swf webmanifest json geojson xml xsl xslt txt csv tsv ics " + // scripts, styles and data
	"png apng jpg jpeg jfif gif webp avif heic heif jxl svg svgz ico cur bmp tif tiff " + // images
	"woff woff2 ttf ttc otf eot " + // fonts
	"mp3 m4a aac flac opus ogg oga wav wma " + // audio
	"mp4 m4v webm ogv mov mkv avi flv wmv mpg mpeg m3u8 mpd ts m4s vtt srt " + // video, its playlists, segments and subtitles
	"pdf doc docx xls xlsx ppt pptx odt ods odp rtf epub mobi " + // documents
	"zip gz tgz tar rar 7z bz2 xz zst " + // archives
	"exe msi msix dmg pkg apk ipa deb rpm appimage iso jar whl torrent" // installers and disk images

// RuleSettings are the user's rules as text. docs/rules.md describes them.
type RuleSettings struct {
	TrustedProxies []string `json:"trusted-proxy,omitempty"` // addresses or ranges, in addition to the defaults unless one is "none"
	ExcludeIPs     []string `json:"exclude-ip,omitempty"`
	ExcludePaths   []string `json:"exclude-path,omitempty"` // patterns: * is any text, :name one segment
	GroupPaths     []string `json:"group-path,omitempty"`   // patterns, each of which replaces the paths that it matches
	Assets         []string `json:"assets,omitempty"`       // extensions: +ext adds to the list, -ext removes, and bare ones replace it
	PagePaths      []string `json:"page,omitempty"`         // patterns of paths that are pages, whatever their form
	NonPagePaths   []string `json:"not-page,omitempty"`     // patterns of paths that are never pages
	OwnHosts       []string `json:"own-host,omitempty"`
	Anonymize      bool     `json:"anonymize,omitempty"`
}

// Rules are compiled RuleSettings. They are safe for concurrent use.
type Rules struct {
	settings                RuleSettings
	trust                   proxy.Trust
	excludedRanges          []netip.Prefix
	excludedPaths           []*regexp.Regexp
	exclusionReasons        []string // one for each of excludedRanges, then of excludedPaths
	groupPatterns           []*regexp.Regexp
	groupNames              []string
	pagePaths, nonPagePaths []*regexp.Regexp
	assetExtensions         map[string]bool
	ownHosts                []string
	anonymize               bool
}

// CompileRules validates and compiles s.
func CompileRules(s RuleSettings) (*Rules, error) {
	s.ExcludePaths, s.GroupPaths = splitPatterns(s.ExcludePaths), splitPatterns(s.GroupPaths)
	s.PagePaths, s.NonPagePaths = splitPatterns(s.PagePaths), splitPatterns(s.NonPagePaths)
	r := &Rules{
		settings: s, trust: proxy.Trust{ExcludeDefaults: slices.Contains(s.TrustedProxies, "none")}, groupNames: s.GroupPaths,
		assetExtensions: buildAssetExtensions(s.Assets), ownHosts: s.OwnHosts, anonymize: s.Anonymize,
	}
	var err error
	proxies := slices.DeleteFunc(slices.Clone(s.TrustedProxies), func(text string) bool { return text == "none" })
	if r.trust.Ranges, err = compileAll("trusted proxy", proxies, parseRange); err != nil {
		return nil, err
	}
	if r.excludedRanges, err = compileAll("excluded address", s.ExcludeIPs, parseRange); err != nil {
		return nil, err
	}
	if r.excludedPaths, err = compileAll("excluded path", s.ExcludePaths, compilePattern); err != nil {
		return nil, err
	}
	if r.groupPatterns, err = compileAll("path group", s.GroupPaths, compilePattern); err != nil {
		return nil, err
	}
	if r.pagePaths, err = compileAll("page path", s.PagePaths, compilePattern); err != nil {
		return nil, err
	}
	if r.nonPagePaths, err = compileAll("not-page path", s.NonPagePaths, compilePattern); err != nil {
		return nil, err
	}
	for _, text := range s.ExcludeIPs {
		r.exclusionReasons = append(r.exclusionReasons, "address "+strings.TrimSpace(text))
	}
	for _, text := range s.ExcludePaths {
		r.exclusionReasons = append(r.exclusionReasons, "path "+text)
	}
	return r, nil
}

// splitPatterns splits lists at each comma that precedes a new pattern. Any other comma is
// part of a path.
func splitPatterns(lists []string) (patterns []string) {
	for _, list := range lists {
		patterns = append(patterns, strings.Split(patternSeparator.ReplaceAllString(list, "\n$1"), "\n")...)
	}
	return patterns
}

var patternSeparator = regexp.MustCompile(`, *([/*])`)

func compileAll[T any](description string, values []string, compile func(string) (T, error)) ([]T, error) {
	compiled := make([]T, len(values))
	for i, text := range values {
		var err error
		if compiled[i], err = compile(strings.TrimSpace(text)); err != nil {
			return nil, fmt.Errorf("%s %q %w", description, text, err)
		}
	}
	return compiled, nil
}

func parseRange(text string) (netip.Prefix, error) {
	if addr, ok := proxy.ParseAddress(text); ok {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, errors.New("is neither an address nor a range such as 192.0.2.0/24")
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix, nil
}

// segmentVariable matches :name or {name} in a pattern after regexp.QuoteMeta.
var segmentVariable = regexp.MustCompile(`/(:\w+|\\\{\w+\\\})`)

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "*") || strings.Contains(pattern, "?") {
		return nil, errors.New("must start with / or * and have no query, as in /admin/* or /item/:id")
	}
	path, _ := splitTarget(pattern)
	expression := strings.ReplaceAll(regexp.QuoteMeta(path), `\*`, `.*`)
	return regexp.Compile("^" + segmentVariable.ReplaceAllString(expression, `/[^/]+`) + "$")
}

func buildAssetExtensions(changes []string) map[string]bool {
	assets := map[string]bool{}
	replaces := slices.ContainsFunc(changes, func(change string) bool {
		return strings.IndexAny(strings.TrimSpace(change), "+-") != 0
	})
	if !replaces {
		changes = append(strings.Fields(defaultAssetExtensions), changes...)
	}
	for _, change := range changes {
		change = strings.TrimSpace(change)
		assets[strings.ToLower(strings.TrimLeft(change, "+-*."))] = !strings.HasPrefix(change, "-")
	}
	return assets
}

// removeExclusions returns a copy of r that excludes no hit.
func (r *Rules) removeExclusions() *Rules {
	rules := *r
	rules.excludedRanges, rules.excludedPaths, rules.exclusionReasons = nil, nil, nil
	return &rules
}

// TrustedProxies returns the proxies whose forwarded lists r believes.
func (r *Rules) TrustedProxies() proxy.Trust { return r.trust }

// findAddressExclusion and findPathExclusion return the 1-based number of the first matching
// exclusion rule, or 0.
func (r *Rules) findAddressExclusion(addr netip.Addr) int32 {
	return int32(findRangeIndex(r.excludedRanges, addr) + 1)
}

func (r *Rules) findPathExclusion(path string) int32 {
	if i := findPatternIndex(r.excludedPaths, path); i >= 0 {
		return int32(len(r.excludedRanges) + i + 1)
	}
	return 0
}

func (r *Rules) groupPath(path string) string {
	if i := findPatternIndex(r.groupPatterns, path); i >= 0 {
		return r.groupNames[i]
	}
	return path
}

// classifyTarget returns the kind of a request for path and query, whatever its method and
// status. isFromPattern is true if a pattern of the user's matches path.
func (r *Rules) classifyTarget(path, query string) (kind hitkind.Kind, isFromPattern bool) {
	isPage, isNonPage := findPatternIndex(r.pagePaths, path) >= 0, findPatternIndex(r.nonPagePaths, path) >= 0
	switch {
	case isPage:
	case r.isAsset(path) && !hitkind.IsPageAboutFile(path):
		kind = hitkind.Asset
	default:
		kind = hitkind.Classify(path, query)
	}
	if isNonPage && (kind == hitkind.Page || kind == hitkind.Probe) {
		kind = hitkind.Background
	}
	return kind, isPage || isNonPage
}

func (r *Rules) isAsset(path string) bool {
	dot := strings.LastIndexAny(path, "./")
	return dot >= 0 && path[dot] == '.' && r.assetExtensions[strings.ToLower(path[dot+1:])]
}

func findRangeIndex(ranges []netip.Prefix, addr netip.Addr) int {
	return slices.IndexFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func findPatternIndex(patterns []*regexp.Regexp, path string) int {
	return slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(path) })
}
