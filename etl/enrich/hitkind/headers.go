package hitkind

import "strings"

// Headers are the logged headers that show the purpose of a request. Each is empty if it
// was not logged or not sent.
type Headers struct {
	FetchDest   string // Sec-Fetch-Dest
	Purpose     string // Sec-Purpose
	ContentType string // of the response
}

// ClassifyByHeaders corrects kind, which follows from the target alone. isConfirmedPage is
// true if the browser has said that it is loading a top-level document.
func ClassifyByHeaders(kind Kind, headers Headers) (_ Kind, isConfirmedPage bool) {
	contentKind, hasContentType := classifyContentType(headers.ContentType)
	isDocument := headers.FetchDest == "document" && headers.Purpose == ""
	switch {
	case kind == Probe:
		return kind, false
	case isDocument && contentKind == Page && (hasContentType || kind != Asset):
		return Page, true
	case contentKind == Page && hasContentType && kind != Background && headers.FetchDest+headers.Purpose == "":
		return Page, false
	case kind != Page:
		return kind, false
	case contentKind == API, contentKind == Feed, contentKind == Asset && (isDocument || headers.FetchDest == "" && strings.HasPrefix(headers.ContentType, "application/")):
		return contentKind, false
	case contentKind == Asset, headers.FetchDest != "", headers.Purpose != "":
		return Background, false
	}
	return Page, false
}

// classifyContentType returns Page for HTML, and for a response with no type.
func classifyContentType(contentType string) (kind Kind, isPresent bool) {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch mediaType = strings.ToLower(strings.TrimSpace(mediaType)); {
	case mediaType == "":
		return Page, false
	case mediaType == "text/html", mediaType == "application/xhtml+xml":
		return Page, true
	case strings.Contains(mediaType, "rss"), strings.Contains(mediaType, "atom"), mediaType == "application/feed+json":
		return Feed, true
	case strings.HasSuffix(mediaType, "json"), strings.Contains(mediaType, "grpc"), strings.Contains(mediaType, "protobuf"), mediaType == "text/event-stream":
		return API, true
	}
	return Asset, true
}
