// Package hitkind recognizes requests that are not page loads by their path and query.
//
// It uses only conventions that a page almost never has. A path such as /api/reference
// may be documentation, so it stays a Page.
package hitkind

import "strings"

// Kind is the purpose of a request.
type Kind uint8

// The kinds.
const (
	Page       Kind = iota
	Asset           // a file with an asset's extension
	API             // a call by a script or a program
	Feed            // an RSS or Atom feed
	Probe           // a search for secrets or a vulnerability
	Background      // a prefetch, a resized image, or another request that a browser makes by itself
	Other           // the path of a Page, with a method or a status that shows no page
	// Count is the number of kinds.
	Count
)

// Names has the name of each kind, as stored in the column kind.
var Names = []string{Page: "page", Asset: "asset", API: "api", Feed: "feed", Probe: "probe", Background: "background", Other: "other"}

func (k Kind) String() string { return Names[k] }

// Classify returns API, Feed, Probe or Background if the decoded path or the raw query
// identifies that kind, and otherwise Page. It does not allocate.
func Classify(path, query string) Kind {
	if kind := classifyPath(path); kind != Page {
		return kind
	}
	return classifyQuery(query)
}

func classifyPath(path string) Kind {
	kind, previous, parent, isDocumentation := Page, "", "", false
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" {
			continue
		}
		if isProbeSegment(segment, previous == "") {
			return Probe
		}
		if kind == Page {
			kind = classifySegment(segment, previous)
		}
		isDocumentation = isDocumentation || kind == Page && (segment == "docs" || segment == "doc" || segment == "documentation" || segment == "reference")
		parent, previous = previous, segment
	}
	if kind == API && (isDocumentation || strings.HasSuffix(previous, ".html")) {
		return Page
	}
	if kind == Page && isFeedPath(previous, parent) {
		return Feed
	}
	return kind
}

// isProbeSegment reports whether segment names a secret or a vulnerable script. Below the
// root it accepts only known dotfiles, because a code browser has pages such as /repo/.gitignore.
func isProbeSegment(segment string, isFirst bool) bool {
	if segment[0] != '.' {
		return segment == "eval-stdin.php" || strings.HasPrefix(segment, "wp-config.php")
	}
	switch segment {
	case "..", ".env", ".git", ".svn", ".hg", ".aws", ".ssh", ".docker", ".kube", ".npmrc", ".htpasswd", ".bash_history", ".DS_Store":
		return true
	case ".":
		return false
	}
	return isFirst && classifySegment(segment, "") == Page || strings.HasPrefix(segment, ".env.")
}

// classifySegment returns the kind that a framework's convention gives segment, which
// follows previous, or Page.
func classifySegment(segment, previous string) Kind {
	switch segment {
	case "_next", "_nuxt", "_ipx", "_image", "_vercel", "cdn-cgi", "wp-cron.php",
		".well-known", ".netlify", ".ghost", ".auth", ".ory", ".pomerium", ".within.website":
		return Background
	case "wp-json", "admin-ajax.php", "xmlrpc.php", "socket.io", "sockjs":
		return API
	case "graphql":
		if previous == "" || previous == "api" { // /tags/graphql is a page.
			return API
		}
	}
	if previous == "api" && (segment == "auth" || segment == "trpc" || isVersion(segment)) {
		return API
	}
	return Page
}

// isVersion reports whether segment is an API's major version, such as v2 or v1beta1. A
// release number such as v2.4 is not: it usually selects a version of the documentation.
func isVersion(segment string) bool {
	return len(segment) > 1 && segment[0] == 'v' && '0' <= segment[1] && segment[1] <= '9' && !strings.Contains(segment, ".")
}

// isFeedPath reports whether a path that ends in parent and lastSegment is a feed.
func isFeedPath(lastSegment, parent string) bool {
	if isFeedFormat(lastSegment) {
		return parent == "" || parent == "feed" || parent == "feeds" // /tags/rss is a page.
	}
	return lastSegment == "feed" || strings.HasSuffix(lastSegment, ".rss") || strings.HasSuffix(lastSegment, ".atom")
}

func isFeedFormat(name string) bool {
	switch name {
	case "rss", "rss2", "rss20", "atom":
		return true
	}
	return false
}

func classifyQuery(query string) Kind {
	for parameter := range strings.SplitSeq(query, "&") {
		switch name, value, _ := strings.Cut(parameter, "="); name {
		case "_rsc", "doing_wp_cron": // _rsc is a prefetch or a route change of Next.js.
			return Background
		case "rest_route", "wc-ajax":
			return API
		case "feed", "flav", "format", "type":
			if isFeedFormat(value) {
				return Feed
			}
		}
	}
	return Page
}
