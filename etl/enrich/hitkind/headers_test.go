package hitkind

import "testing"

func TestClassifyByHeaders(t *testing.T) {
	const html = "text/html; charset=utf-8"
	for name, test := range map[string]struct {
		kind              Kind
		headers           Headers
		expectedKind      Kind
		expectedConfirmed bool
	}{
		"no headers":                     {Page, Headers{}, Page, false},
		"HTML alone confirms nothing":    {Page, Headers{ContentType: html}, Page, false},
		"document":                       {Page, Headers{FetchDest: "document", ContentType: html}, Page, true},
		"document with no content type":  {Page, Headers{FetchDest: "document"}, Page, true},
		"XHTML in upper case":            {Page, Headers{FetchDest: "document", ContentType: " Application/XHTML+XML ;q=1"}, Page, true},
		"document at an API's path":      {API, Headers{FetchDest: "document", ContentType: html}, Page, true},
		"HTML with an asset's extension": {Asset, Headers{FetchDest: "document", ContentType: html}, Page, true},
		"asset opened in a tab":          {Asset, Headers{FetchDest: "document"}, Asset, false},
		"download with no extension":     {Page, Headers{FetchDest: "document", ContentType: "application/pdf"}, Asset, false},
		"JSON opened in a tab":           {Page, Headers{FetchDest: "document", ContentType: "application/json"}, API, false},
		"probe that claims a document":   {Probe, Headers{FetchDest: "document", ContentType: html}, Probe, false},
		"prefetched document":            {Page, Headers{FetchDest: "document", Purpose: "prefetch;prerender", ContentType: html}, Background, false},
		"Sec-Purpose alone":              {Page, Headers{Purpose: "prefetch"}, Background, false},
		"frame":                          {Page, Headers{FetchDest: "iframe", ContentType: html}, Background, false},
		"HTML fragment":                  {Page, Headers{FetchDest: "empty", ContentType: html}, Background, false},
		"image with no extension":        {Page, Headers{FetchDest: "image", ContentType: "image/png"}, Background, false},
		"image by its content type":      {Page, Headers{ContentType: "image/png"}, Background, false},
		"JSON call":                      {Page, Headers{FetchDest: "empty", ContentType: "application/problem+json"}, API, false},
		"event stream":                   {Page, Headers{ContentType: "text/event-stream"}, API, false},
		"gRPC":                           {Page, Headers{ContentType: "application/grpc-web+proto"}, API, false},
		"RSS":                            {Page, Headers{ContentType: "application/rss+xml"}, Feed, false},
		"Atom":                           {Page, Headers{FetchDest: "document", ContentType: "application/atom+xml"}, Feed, false},
		"JSON Feed":                      {Page, Headers{ContentType: "application/feed+json"}, Feed, false},
		"script stays an asset":          {Asset, Headers{FetchDest: "script", ContentType: "text/javascript"}, Asset, false},
		"JSON file stays an asset":       {Asset, Headers{FetchDest: "empty", ContentType: "application/json"}, Asset, false},
		"HTML with no Sec-Fetch-Dest":    {Feed, Headers{ContentType: html}, Page, false},
	} {
		if kind, isConfirmed := ClassifyByHeaders(test.kind, test.headers); kind != test.expectedKind || isConfirmed != test.expectedConfirmed {
			t.Errorf("%s: got %s and isConfirmedPage=%t, expected %s and %t", name, kind, isConfirmed, test.expectedKind, test.expectedConfirmed)
		}
	}
}
