package sessionize

import (
	"net/url"
	"strings"

	"github.com/zeebo/xxh3"
)

// Target holds the hashes of a request's target. They are the same in every process.
type Target struct {
	Path, PathAndQuery uint32
	// Route is equal for targets that differ only in their IDs and in the values of their parameters.
	Route uint32
}

// Referrer holds the hashes of a referrer. Path and PathAndQuery are comparable with those
// of a Target. The zero value is no referrer.
type Referrer struct{ Host, Path, PathAndQuery uint32 }

var rootPath = HashText("/")

// HashText returns the hash that identifies a host, a client or an agent.
func HashText(text string) uint32 { return uint32(xxh3.HashString(text)) }

// splitURL returns the path of a target or an absolute URL, and the path with its query.
func splitURL(url string) (path, pathAndQuery string) {
	url, _, _ = strings.Cut(url, "#")
	if !strings.HasPrefix(url, "/") {
		_, afterScheme, _ := strings.Cut(url, "://")
		slash := strings.IndexByte(afterScheme, '/')
		if slash < 0 {
			return "/", "/"
		}
		url = afterScheme[slash:]
	}
	path, _, _ = strings.Cut(url, "?")
	return path, url
}

// decodePath returns path with its percent escapes decoded, or unchanged if one is invalid.
func decodePath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

// ParseReferrer returns the hashes of url, whose normalized host is host.
func ParseReferrer(url, host string) Referrer {
	if url == "" {
		return Referrer{}
	}
	path, pathAndQuery := splitURL(url)
	return Referrer{Host: HashText(host), Path: HashText(path), PathAndQuery: HashText(pathAndQuery)}
}

// ParseTarget returns the hashes of a logged target, its path, and APIPath and MediaPath where they apply.
func ParseTarget(target string) (hashes Target, path string, flags Flags) {
	path, pathAndQuery := splitURL(target)
	route := make([]byte, 0, 256)
	for segment := range strings.SplitSeq(path, "/") {
		switch strings.TrimSuffix(segment, ".php") {
		case "api", "ajax", "rpc", "xhr", "healthz", "livez", "readyz":
			flags |= APIPath
		case "avatar", "avatars", "image", "images", "img", "thumb", "thumbs", "thumbnail", "thumbnails":
			flags |= MediaPath
		}
		if strings.ContainsAny(segment, "0123456789") {
			segment = "*"
		}
		route = append(append(route, segment...), '/')
	}
	if strings.HasSuffix(path, ".html") {
		flags = 0
	}
	for parameter := range strings.SplitSeq(strings.TrimPrefix(pathAndQuery[len(path):], "?"), "&") {
		name, value, hasValue := strings.Cut(parameter, "=")
		if name == "_" || name == "callback" || strings.Contains(name, "ajax") || name == "json" || name == "format" && value == "json" {
			flags |= APIPath
		}
		if hasValue {
			route = append(append(route, name...), '&')
		}
	}
	return Target{Path: HashText(path), PathAndQuery: HashText(pathAndQuery), Route: uint32(xxh3.Hash(route))}, path, flags
}
