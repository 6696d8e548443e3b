//go:build linux

package clustertest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

// OpenSearchServer is a single node that accepts requests of up to 3 MiB.
type OpenSearchServer struct {
	Address string // HOST:PORT of the HTTP API

	cluster
}

// StartOpenSearch returns the shared node, and starts it if necessary.
func StartOpenSearch(t testing.TB) *OpenSearchServer {
	t.Helper()
	servers, settings := startService(t, "opensearch")
	return &OpenSearchServer{settings["OPENSEARCH_HTTP"], servers}
}

// GenerateIndexName returns an index name, or name prefix, that no other test uses.
func (o *OpenSearchServer) GenerateIndexName() string {
	return strings.ToLower(generateUniqueName(o.t))
}

// SendRequest sends an HTTP request and returns the response body. It fails the test unless
// the status is 2xx.
func (o *OpenSearchServer) SendRequest(method, path, body string) []byte {
	o.t.Helper()
	request, err := http.NewRequestWithContext(o.t.Context(), method, "http://"+o.Address+path, strings.NewReader(body))
	must.Succeed(o.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // the server may be killed before the next request
	response, err := http.DefaultClient.Do(request)
	must.Succeed(o.t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		o.t.Fatalf("%s %s: %s, %v: %s", method, path, response.Status, err, responseBody)
	}
	return responseBody
}

// Document is a search hit.
type Document struct {
	Index  string         `json:"_index"`
	Source map[string]any `json:"_source"`
}

// FetchDocuments returns all documents of the indices whose names start with prefix.
func (o *OpenSearchServer) FetchDocuments(prefix string) (documents []Document) {
	o.t.Helper()
	o.SendRequest("POST", "/"+prefix+"*/_refresh", "")
	for responseBody := o.SendRequest("POST", "/"+prefix+"*/_search?scroll=1m", `{"size":10000,"sort":"_doc"}`); ; {
		var page struct {
			ScrollID string `json:"_scroll_id"`
			Hits     struct {
				Hits []Document `json:"hits"`
			} `json:"hits"`
		}
		must.Succeed(o.t, json.Unmarshal(responseBody, &page, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
		documents = append(documents, page.Hits.Hits...)
		if len(page.Hits.Hits) < 10000 {
			return documents
		}
		responseBody = o.SendRequest("POST", "/_search/scroll", `{"scroll":"1m","scroll_id":"`+page.ScrollID+`"}`)
	}
}

// Kill sends SIGKILL to the node.
func (o *OpenSearchServer) Kill() {
	o.t.Helper()
	o.killProcess("opensearch")
}

// Restart starts the node with its existing data, and waits for its indices to recover.
func (o *OpenSearchServer) Restart() {
	o.t.Helper()
	o.runScript("start", "opensearch")
	o.SendRequest("GET", "/_cluster/health?wait_for_status=yellow&timeout=2m", "")
}
