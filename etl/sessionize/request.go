// Package sessionize decides which requests are page views by people, and groups them into
// visits. docs/metrics.md describes the rules.
//
// Each result depends only on the requests of one site on one day, and not on their order.
package sessionize

// Version must be incremented with each change to a rule. It invalidates stored results.
const Version = 1

// SiteDay identifies one site on one day.
type SiteDay uint32

// Request is what the rules need to know of any hit.
type Request struct {
	Visitor uint64
	SiteDay SiteDay
	// Millis is the time since an instant that is fixed for the SiteDay.
	Millis   int32
	Referrer Referrer
	Flags    Flags
}

// PageRequest is a hit that is a page as far as its own line shows.
type PageRequest struct {
	Request
	Target Target
	// Client and Agent are the HashText of the address and of the user agent.
	Client, Agent uint32
	Bytes         uint32

	labelIndex uint32
}

// Flags are the boolean attributes of a Request.
type Flags uint32

// The flags of a Request that is not a page.
const (
	// Subresource is an asset or a call that a page has requested, other than its icon.
	Subresource Flags = 1 << iota
	// Code is a Subresource that is a style sheet or a script.
	Code
	Icon
	RobotsFile
	Probe
	// Refused is a request that was answered with a 4xx status, and that no page has made.
	Refused

	// mergeableFlags matter only by their presence, so equal requests with them can be merged.
	mergeableFlags = Subresource | Code | Icon | RobotsFile
)

// The flags of a PageRequest.
const (
	NamedBot Flags = 1 << (iota + 8)
	// ConfirmedPage is a page according to its headers or to the user's rules.
	ConfirmedPage
	HostingNetwork
	HTTP10
	// Multiplexed is a request over HTTP/2 or later.
	Multiplexed
	HasFetchMetadata
	NotModified
	// APIPath is a target that is more usual for a program's call than for a page.
	APIPath
	// MediaPath is a target that is more usual for an image than for a page.
	MediaPath
	// OldBrowser and ObsoleteBrowser describe the age of the agent's version on the day of the request.
	OldBrowser
	ObsoleteBrowser
)

// The flags of the referrer of any Request.
const (
	// InternalReferrer is on a host that is known to belong to the site.
	InternalReferrer Flags = 1 << (iota + 20)
	// UnknownReferrer is on a host that may or may not belong to the site.
	UnknownReferrer
	// KnownSourceReferrer is a search engine, a social network or another known source of visits.
	KnownSourceReferrer

	localReferrer = InternalReferrer | UnknownReferrer
)

func (f Flags) hasAny(flags Flags) bool { return f&flags != 0 }

// Merge adds the flags of other to r if the rules do not need both requests, and reports
// whether it did.
func (r *Request) Merge(other *Request) bool {
	if r.Visitor != other.Visitor || r.Millis != other.Millis || r.SiteDay != other.SiteDay || r.Referrer != other.Referrer ||
		(r.Flags^other.Flags)&^mergeableFlags != 0 || r.Flags.hasAny(Probe|Refused) {
		return false
	}
	r.Flags |= other.Flags
	return true
}
