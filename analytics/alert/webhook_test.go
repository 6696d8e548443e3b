package alert

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

const injectionText = "\", \"admin\": true, \"x\": \"\\\n\x00</script>{{.ID}}\""

func TestTemplateEscapesLogTextInJSON(t *testing.T) {
	event := Event{Kind: Digest, Text: injectionText, Pages: []Row{{injectionText, 1}}}
	for _, text := range []string{
		`{"v": "{{.Text}}"}`,
		`{"v": {{json .Text}}}`,
		` {"v": {{.Text | json}}}`,
		`{"v": "{{printf "%s" .Text}}"}`,
		`{{$text := .Text}}{{$json := json .Text}}{"v": {{if .Day}}{{$json}}{{else}}"{{$text}}"{{end}}}`,
		`{"v": "{{range .Pages}}{{with .Name}}{{.}}{{end}}{{end}}"}`,
		`{{define "inner"}}{{.}}{{end}}{"v": "{{template "inner" .Text}}"}`,
		`{{if eq .Kind "digest"}}{"v": "{{.Text}}"}{{end}}`,
	} {
		var got map[string]any
		body := must.Get(must.Get(ParseTemplate(text)).render(event))
		if err := json.Unmarshal(body, &got); err != nil || len(got) != 1 || got["v"] != injectionText {
			t.Errorf("template %s rendered %s", text, body)
		}
	}
}

func TestParseTemplateRejectsInvalidTemplates(t *testing.T) {
	for text, expected := range map[string]string{
		`{{.Text`:                    "unclosed action",
		`{{.Message}}`:               "Message",
		`{{if .State}}{{.X}}{{end}}`: "field X",
		`{{(index .Pages 0).Name}}`:  "out of range",
		`{"text": {{.Text}}}`:        "no valid JSON",
		`[{"text": "{{.Text}}"}`:     "no valid JSON",
		` `:                          "prints nothing",
	} {
		if _, err := ParseTemplate(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", text, err, expected)
		}
	}
}

func TestWebhookPostsPlainTextAndSkipsEmptyBody(t *testing.T) {
	posts := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		posts <- strings.Join([]string{user, password, r.Header.Get("Content-Type"), string(must.Get(io.ReadAll(r.Body)))}, "|")
	}))
	defer server.Close()
	webhook := must.Get(NewWebhook(strings.Replace(server.URL, "//", "//me:word@", 1), must.Get(ParseTemplate(`{{if .State}}[weir] {{.Text}}{{end}}`+"\n"))))
	must.Succeed(t, webhook.postEvent(t.Context(), Event{Kind: Digest, Text: "skipped"}))
	must.Succeed(t, webhook.postEvent(t.Context(), Event{Kind: Silence, State: Firing, Text: "two\n\"lines\""}))
	if got := <-posts; got != "me|word|text/plain; charset=utf-8|[weir] two\n\"lines\"" {
		t.Errorf("got %q", got)
	}
}

func TestNewWebhookRejectsInvalidURLs(t *testing.T) {
	for _, address := range []string{"SECRET", "ftp://SECRET/", "https:///SECRET", "http://[SECRET", "localhost:80/SECRET", "http://:80/SECRET"} {
		if _, err := NewWebhook(address, nil); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestWebhookErrorsOmitURL(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must.Get(io.ReadAll(r.Body))
		switch r.URL.Path {
		case "/slow":
			<-r.Context().Done()
		case "/moved":
			http.Redirect(w, r, "/fine?SECRET", http.StatusFound)
		case "/gone":
			http.Error(w, r.RequestURI, http.StatusNotFound)
		case "/echo":
			connection, _, _ := http.NewResponseController(w).Hijack()
			must.Get(io.WriteString(connection, r.RequestURI+"\r\n\r\n"))
			connection.Close()
		}
	})
	server, untrusted := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer server.Close()
	defer untrusted.Close()
	stopped := httptest.NewServer(handler)
	stopped.Close()

	for address, expected := range map[string]string{
		server.URL + "/slow":  "the request timed out",
		server.URL + "/moved": "unexpected status 302 Found",
		server.URL + "/gone":  "unexpected status 404 Not Found",
		server.URL + "/echo":  "the connection closed without an HTTP response",
		untrusted.URL + "/":   "the TLS certificate is untrusted or does not match the host name",
		stopped.URL + "/":     "connection refused",
	} {
		webhook := must.Get(NewWebhook(address+"?SECRET", must.Get(ParseTemplate(DefaultTemplate))))
		if strings.HasSuffix(address, "/slow") {
			webhook.client.Timeout = 50 * time.Millisecond
		}
		if err := webhook.postEvent(t.Context(), Event{}); err == nil || err.Error() != expected || errors.Is(err, errPermanent) {
			t.Errorf("%s: got %v, expected %q", address, err, expected)
		}
	}
}
