package elasticsearch

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/internal/testutil/must"
)

func TestSinkSatisfiesContract(t *testing.T) {
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		m, env := startMockServer(t), contracttest.NewEnv(t)
		return contracttest.SinkFixture{Open: func() ingest.Sink { return openSink(t, env, m.URL, "batchSize=40") }, GetDeliveredBodies: m.listMessages, Deduplicates: true}
	})
}

func TestSinkEncodesBodiesAndHeadersAsStrings(t *testing.T) {
	for _, serializer := range serializers {
		m := startMockServer(t)
		must.Succeed(t, runTransaction(t, openSink(t, contracttest.NewEnv(t), m.URL+"/below/", "serializer="+serializer), newSpecialCharacterBatch()))
		var got []map[string]any
		for _, key := range slices.SortedFunc(maps.Keys(m.documents), func(a, b [2]string) int { return strings.Compare(a[1], b[1]) }) {
			got = append(got, m.documents[key])
			if key[0] != "flume-2023-11-14" {
				t.Errorf("the index is %s", key[0])
			}
		}
		if diff := cmp.Diff(buildExpectedDocuments(serializer), got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSinkWritesRedeliveredEventToOriginalIndex(t *testing.T) {
	m, env := startMockServer(t), contracttest.NewEnv(t)
	b := contracttest.NewTextBatch(0, 5)
	b.Headers = nil
	for range 2 {
		// With %t, the index name changes every millisecond, as a date does every day.
		must.Succeed(t, openSink(t, env, m.URL, "indexName=%t batchSize=1").Write(t.Context(), b.View()))
		time.Sleep(2 * time.Millisecond)
	}
	if m.receivedCount != 10 || !slices.Equal(m.listMessages(), contracttest.MakeBodies(0, 5)) {
		t.Errorf("the server received %d documents and stored %q", m.receivedCount, m.listMessages())
	}
}

func TestNewValidatesConfigAndWritesWithDefaults(t *testing.T) {
	config := ingest.NewDefaultConfig[Config]()
	_, err := New(config, contracttest.NewEnv(t))
	must.FailWith(t, err, "no host")

	server := startMockServer(t)
	config.URLs = []*url.URL{must.Get(url.Parse(server.URL))}
	s, err := New(config, contracttest.NewEnv(t))
	must.Succeed(t, err)
	defer contracttest.Close(t, s)
	must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(0, 3)))
	if got, expected := server.listMessages(), contracttest.MakeBodies(0, 3); !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestSinkClassifiesDocumentErrors(t *testing.T) {
	for result, isPermanent := range map[string]bool{
		formatErrorResult(400, "document_parsing_exception", "failed to parse field [n]; its value is 'pipeline with id'"): true,
		formatErrorResult(400, "illegal_argument_exception", "Limit of total fields [1000] has been exceeded"):             true,
		`{"status":500,"error":{"type":"exception","header":{"processor_type":"fail"}}}`:                                   true,
		formatErrorResult(400, "index_closed_exception", "closed"):                                                         false,
		formatErrorResult(400, "illegal_argument_exception", "no write index is defined for alias [a]"):                    false,
		formatErrorResult(400, "validation_exception", "Validation Failed: 1: this action would add [2] shards"):           false,
		formatErrorResult(403, "security_exception", "action [indices:data/write/bulk[s]] is unauthorized"):                false,
		formatErrorResult(404, "index_not_found_exception", "no such index"):                                               false,
		formatErrorResult(429, "cluster_block_exception", "disk usage exceeded flood-stage watermark"):                     false,
		formatErrorResult(503, "unavailable_shards_exception", "primary shard is not active"):                              false,
		`{}`: false,
	} {
		m, env, bodies := startMockServer(t), contracttest.NewEnv(t), contracttest.MakeBodies(0, 3)
		m.overrideResult = func(message string) string { return map[string]string{bodies[1]: result}[message] }
		s := openSink(t, env, m.URL, "")
		err := runTransaction(t, s, contracttest.NewTextBatch(0, 3))
		isDeadLettered := s.(ingest.RejectionCounter).RejectedCount() == 1 && strings.Contains(readDeadLetters(env), "line 000001")
		if (err == nil) != isPermanent || isDeadLettered != isPermanent || len(m.listMessages()) != 2 {
			t.Errorf("%s: the error is %v, and the rejects are %q", result, err, readDeadLetters(env))
		}
	}
}

func TestSinkRetriesOnlyRefusedDocuments(t *testing.T) {
	m := startMockServer(t)
	m.overrideResult = func(string) string {
		if m.receivedCount%3 == 0 {
			return formatErrorResult(429, "es_rejected_execution_exception", "queue is full")
		}
		return ""
	}
	must.Succeed(t, runTransaction(t, openSink(t, contracttest.NewEnv(t), m.URL, ""), contracttest.NewTextBatch(0, 100)))
	if m.receivedCount != 149 || !slices.Equal(m.listMessages(), contracttest.MakeBodies(0, 100)) {
		t.Errorf("the server received %d documents and stored %d", m.receivedCount, len(m.listMessages()))
	}
}

func TestSinkShrinksRequestsUntilAccepted(t *testing.T) {
	for status, limit := range map[int]int64{413: 500_000, 429: 1_500_000} {
		m, env, b := startMockServer(t), contracttest.NewEnv(t), contracttest.NewEventBatch(0, 20_000)
		m.overrideStatus = func(r *http.Request) int { return map[bool]int{true: status}[r.ContentLength > limit] }
		b.Events[1234].Body = []byte(strings.Repeat("long", 200_000))
		must.Succeed(t, runTransaction(t, openSink(t, env, m.URL, ""), b))
		if rejectedCount := strings.Count(readDeadLetters(env), "\n"); len(m.listMessages())+rejectedCount != 20_000 || (rejectedCount == 1) != (status == 413) {
			t.Errorf("status %d: %d are stored and %d rejected", status, len(m.listMessages()), rejectedCount)
		}
	}
}

func TestSinkSkipsFailingHosts(t *testing.T) {
	stopped, failing, healthy, requestCount := startMockServer(t), startMockServer(t), startMockServer(t), 0
	stopped.Close()
	failing.overrideStatus = func(*http.Request) int { requestCount++; return 503 }
	s := openSink(t, contracttest.NewEnv(t), stopped.URL+","+failing.URL+","+healthy.URL, "batchSize=10")
	must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(0, 100)))
	if requestCount != 1 || len(healthy.listMessages()) != 100 {
		t.Errorf("the failing host had %d requests, and the healthy one has %d documents", requestCount, len(healthy.listMessages()))
	}
	healthy.Close()
	failing.overrideStatus = func(*http.Request) int { return 0 }
	must.FailWith(t, runTransaction(t, s, contracttest.NewTextBatch(100, 110)), healthy.Listener.Addr().String())
	must.Succeed(t, runTransaction(t, s, contracttest.NewTextBatch(100, 110)))
}

func TestSinkSendsCredentialsOnlyToServer(t *testing.T) {
	for pairs, expected := range map[string]string{
		"username=ann password=secret": "Basic YW5uOnNlY3JldA==", "apiKey=ann:secret": "ApiKey YW5uOnNlY3JldA==", "apiKey=YW5uOnNlY3JldA==": "ApiKey YW5uOnNlY3JldA==",
	} {
		for status, text := range map[int]string{401: "check username", 403: "403", 307: "no redirect", 200: "bulk API"} {
			m, env := startMockServer(t), contracttest.NewEnv(t)
			var got []string
			m.overrideStatus = func(r *http.Request) int { got = append(got, r.Header.Get("Authorization")); return status }
			err := runTransaction(t, openSink(t, env, m.URL, pairs), contracttest.NewTextBatch(0, 1))
			must.FailWith(t, err, text)
			if !slices.Equal(got, []string{expected}) || strings.Contains(err.Error(), "YW5u") || readDeadLetters(env) != "" {
				t.Errorf("%s: the server got %q, and the error is %v", pairs, got, err)
			}
		}
	}
}

func TestSinkVerifiesServerCertificate(t *testing.T) {
	m := newMockServer(t)
	m.TLS, m.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	m.StartTLS()
	trust := " truststore=" + keystoretest.WriteTempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw}))
	identity := " keystore=" + keystoretest.WriteSelfSignedStore(t)
	sendEvent := func(host, pairs string) error {
		return runTransaction(t, openSink(t, contracttest.NewEnv(t), host, pairs), contracttest.NewTextBatch(0, 1))
	}
	must.FailWith(t, sendEvent(m.URL, identity), "certificate")
	must.FailWith(t, sendEvent(strings.Replace(m.URL, "127.0.0.1", "localhost", 1), trust+identity), "localhost")
	must.Succeed(t, sendEvent(m.Listener.Addr().String(), "ssl=true"+trust+identity))
}

func TestWriteHonorsCancellationWithUnresponsiveServer(t *testing.T) {
	m := startMockServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	m.overrideStatus = func(*http.Request) int { cancel(); <-t.Context().Done(); return 503 }
	if err := openSink(t, contracttest.NewEnv(t), m.URL, "batchSize=1").Write(ctx, contracttest.NewTextBatch(0, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
