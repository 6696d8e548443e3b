package traffic

// Kind is the true purpose of a request, which a classifier has to infer from the logged fields.
type Kind uint8

// The kinds.
const (
	Page       Kind = iota // a GET of a top-level document, answered with 200
	Asset                  // a file with an asset's extension
	API                    // a request for a path under /api
	Feed                   // an RSS feed
	Probe                  // a search for secrets or a vulnerability
	Background             // an extension-less image, an XHR outside /api, a frame or a prefetch
	Other                  // a request for a top-level document that failed or was redirected
)

// String returns the name that the column kind has for k.
func (k Kind) String() string {
	return [...]string{"page", "asset", "api", "feed", "probe", "background", "other"}[k]
}

// ClientType is the true sender of a request.
type ClientType uint8

// The client types. All but NamedBot send the user agent of a browser or a mobile app.
const (
	Person       ClientType = iota
	NamedBot                // its user agent identifies a bot or is empty
	Scanner                 // requests probes
	Scraper                 // requests pages without their assets, from a hosting network
	UptimeCheck             // requests one page at a fixed interval
	AgentRotator            // requests pages from one address, with a new user agent for each
)

func (c ClientType) String() string {
	return [...]string{"person", "named bot", "scanner", "scraper", "uptime check", "agent rotator"}[c]
}

// IsPersonPageView reports whether a perfect classifier would count h as a page view.
func (h Hit) IsPersonPageView() bool { return h.ClientType == Person && h.Kind == Page }
