package elasticsearch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/internal/testutil/must"
)

// mockServer implements the bulk API.
type mockServer struct {
	*httptest.Server
	t *testing.T
	// overrideStatus can fail a whole request, and overrideResult one document. 0 and "" select
	// the normal behavior.
	overrideStatus func(r *http.Request) (status int)
	overrideResult func(message string) (result string)

	mu            sync.Mutex
	documents     map[[2]string]map[string]any // by index and id
	receivedCount int
}

func startMockServer(t *testing.T) *mockServer {
	m := newMockServer(t)
	m.Start()
	return m
}

func newMockServer(t *testing.T) *mockServer {
	m := &mockServer{t: t, documents: map[[2]string]map[string]any{}, overrideStatus: func(*http.Request) int { return 0 }, overrideResult: func(string) string { return "" }}
	m.Server = httptest.NewUnstartedServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *mockServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if status := m.overrideStatus(r); status != 0 {
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "<html>"+r.Header.Get("Authorization"), status)
		return
	}
	body, _ := io.ReadAll(r.Body)
	if !utf8.Valid(body) || !strings.HasSuffix(r.URL.Path, "/_bulk") || len(body) > maxRequestBytes {
		m.t.Errorf("a bad request to %s: %.200q", r.URL, body)
	}
	var items []string
	for pair := range slices.Chunk(slices.Collect(bytes.Lines(body)), 2) {
		var action struct{ Create map[string]string }
		var document map[string]any
		actionErr := json.Unmarshal(pair[0], &action)
		documentErr := json.Unmarshal(pair[1], &document)
		if actionErr != nil || len(action.Create) != 2 || documentErr != nil {
			m.t.Errorf("bad lines: %.200q", pair)
		}
		m.receivedCount++
		key, result := [2]string{action.Create["_index"], action.Create["_id"]}, m.overrideResult(fmt.Sprint(document["@message"]))
		if result == "" && m.documents[key] != nil {
			result = formatErrorResult(409, "version_conflict_engine_exception", "document already exists")
		} else if result == "" {
			m.documents[key], result = document, `{"status":201}`
		}
		items = append(items, `{"create":`+result+`}`)
	}
	fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
}

func formatErrorResult(status int, kind, reason string) string {
	return fmt.Sprintf(`{"status":%d,"error":{"type":%q,"reason":%q}}`, status, kind, reason)
}

func (m *mockServer) listMessages() (messages []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for document := range maps.Values(m.documents) {
		messages = append(messages, document["@message"].(string))
	}
	slices.Sort(messages)
	return messages
}

// parseProperties parses space-separated key=value pairs.
func parseProperties(pairs string) ingest.Properties {
	p := ingest.Properties{}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		p[key] = value
	}
	return p
}

func openSink(t *testing.T, env ingest.Env, hosts, pairs string) ingest.Sink {
	t.Helper()
	s, err := ingest.Open(&Settings{}, parseProperties("hostNames="+hosts+" "+pairs), env)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = ingest.Close(s) })
	return s
}

// runTransaction writes and commits b, or aborts, as the pipeline does.
func runTransaction(t *testing.T, s ingest.Sink, b *ingest.Batch) error {
	err := s.Write(t.Context(), b.View())
	if err == nil {
		err = s.Commit(t.Context())
	}
	if err != nil {
		s.Abort()
	}
	return err
}

func readDeadLetters(env ingest.Env) string {
	text, _ := os.ReadFile(filepath.Join(env.StateDir, deadletter.FileName))
	return string(text)
}

// newSpecialCharacterBatch returns events whose bodies and headers need escaping, or resemble
// JSON.
func newSpecialCharacterBatch() *ingest.Batch {
	b := ingest.NewSequence().NewBatch([]ingest.Event{{Body: []byte(`{"a":1}`)}, {Body: []byte("a\xff\xc3\"\\\n\x00é\ufffd\xed\xa0\x80")}})
	b.Headers = map[string]string{
		"timestamp": "1700000000123", "host": "web\xfe", "a": "1", "a.b": `{"c":2}`, "a%2Eb": "3", "_id": "4", "": "5", " ": "6", "body": "7", "\xff\n\"": "8",
	}
	return b
}

var (
	expectedBodies = []any{`{"a":1}`, `a\xFF\xC3"\` + "\n\x00é\ufffd" + `\xED\xA0\x80`}
	expectedFields = map[string]any{
		"timestamp": "1700000000123", "host": `web\xFE`, "a": "1", "a%2Eb": `{"c":2}`, "a%252Eb": "3", "%5Fid": "4", "%": "5", "%20": "6", "body": "7", "%FF%0A%22": "8",
	}
)

// buildExpectedDocuments returns serializer's documents for newSpecialCharacterBatch.
func buildExpectedDocuments(serializer string) (documents []map[string]any) {
	for _, body := range expectedBodies {
		document := map[string]any{"@message": body, "@timestamp": "2023-11-14T22:13:20.123Z", "@source_host": `web\xFE`, "@fields": expectedFields}
		if strings.Contains(serializer, "Dynamic") {
			document = maps.Clone(expectedFields)
			document["body"], document["%62ody"] = body, "7"
		}
		documents = append(documents, document)
	}
	return documents
}

var serializers = []string{"ElasticSearchLogStashEventSerializer", "org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer"}
