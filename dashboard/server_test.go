package dashboard

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"weir/analytics"
	"weir/internal/health"
	"weir/internal/testutil/must"
)

type reporterFunc func(context.Context, analytics.Query) (*analytics.Report, error)

func (f reporterFunc) Report(ctx context.Context, q analytics.Query) (*analytics.Report, error) {
	return f(ctx, q)
}

func newFixedReporter(report *analytics.Report) Reporter {
	return reporterFunc(func(context.Context, analytics.Query) (*analytics.Report, error) { return report, nil })
}

// startServer runs a dashboard until the test ends, and returns the listener's URL without a trailing
// slash.
func startServer(t *testing.T, config Config, reporter Reporter) string {
	t.Helper()
	return startServerWithStatus(t, config, reporter, nil)
}

func startServerWithStatus(t *testing.T, config Config, reporter Reporter, getStatus func() health.Status) string {
	t.Helper()
	config.Listen, config.Logger = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	server, err := Listen(config)
	must.Succeed(t, err)
	server.Status = getStatus
	serveErr := make(chan error)
	go func() { serveErr <- server.Serve(t.Context(), reporter) }()
	t.Cleanup(func() {
		if err := <-serveErr; err != nil {
			t.Errorf("Serve: %v", err)
		}
		if err := server.Close(); err != nil {
			t.Errorf("Close after Serve: %v", err)
		}
	})
	return "http://" + server.listener.Addr().String()
}

type httpResponse struct {
	status int
	header http.Header
	body   string
}

// sendGet sends a GET request without following redirects. headers alternates names and values.
func sendGet(t *testing.T, url string, headers ...string) httpResponse {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must.Succeed(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	must.Succeed(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return httpResponse{response.StatusCode, response.Header, string(body)}
}

func TestListenRejectsInsecureOrInvalidConfig(t *testing.T) {
	usedAddress := strings.TrimPrefix(startServer(t, Config{}, newFixedReporter(newSampleReport())), "http://")
	for _, c := range []struct {
		config   Config
		expected string
	}{
		{Config{Listen: "0.0.0.0:0"}, "WEIR_PASSWORD"},
		{Config{Listen: "[::]:0"}, "WEIR_PASSWORD"},
		{Config{Listen: ":0"}, "WEIR_PASSWORD"},
		{Config{Listen: ""}, "WEIR_PASSWORD"},
		{Config{Listen: "127.0.0.1:0", PublicURL: "https://example.com/weir/"}, "WEIR_PASSWORD"},
		{Config{Listen: "127.0.0.1:0", Password: "x", PublicURL: "example.com/weir"}, "write it as https://"},
		{Config{Listen: "127.0.0.1:0", Password: "x", PublicURL: "https://example.com/?a=b"}, "write it as https://"},
		{Config{Listen: "7180"}, "such as 127.0.0.1:7180"},
		{Config{Listen: usedAddress}, "already in use"},
	} {
		s, err := Listen(c.config)
		if err == nil {
			s.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.expected) || strings.Contains(err.Error(), "\n") {
			t.Errorf("Listen(%+v) = %v, expected one line with %q", c.config, err, c.expected)
		}
	}
}

func TestServerURLPrefersPublicURL(t *testing.T) {
	for publicURL, expected := range map[string]string{
		"":                         `^http://127\.0\.0\.1:[1-9]\d*/$`,
		"https://example.com":      `^https://example\.com/$`,
		"https://example.com/a/b/": `^https://example\.com/a/b/$`,
	} {
		s, err := Listen(Config{Listen: "127.0.0.1:0", Password: "x", PublicURL: publicURL})
		must.Succeed(t, err)
		if !regexp.MustCompile(expected).MatchString(s.URL()) {
			t.Errorf("PublicURL %q: got %s, expected a match of %s", publicURL, s.URL(), expected)
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestLoopbackServerAllowsOnlyDirectLocalRequests(t *testing.T) {
	url := startServer(t, Config{}, newFixedReporter(newSampleReport()))
	for _, c := range []struct {
		header, value string
		expected      int
	}{
		{"Host", "localhost:7180", 200},
		{"Host", "LOCALHOST.", 200},
		{"Host", "weir.localhost", 200},
		{"Host", "[::1]:7180", 200},
		{"Host", "127.0.0.2", 200},
		{"Host", "example.com", 403},
		{"Host", "localhost.example.com", 403},
		{"Host", "127.0.0.1.example.com:7180", 403},
		{"Host", "notlocalhost", 403},
		{"Forwarded", "for=192.0.2.1", 403},
		{"Via", "1.1 proxy", 403},
		{"X-Real-IP", "192.0.2.1", 403},
		{"X-Forwarded-For", "192.0.2.1", 403},
		{"X-Forwarded-Proto", "https", 403},
	} {
		for _, path := range []string{"/", "/view", "/api/v1/report"} {
			if got := sendGet(t, url+path, c.header, c.value); got.status != c.expected {
				t.Errorf("%s with %s: %s = %d, expected %d", path, c.header, c.value, got.status, c.expected)
			}
		}
	}
}

func TestLoopbackServerRejectsHTTP10(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:7180/", nil)
	request.ProtoMinor = 0
	response := httptest.NewRecorder()
	accessControl{isLocalOnly: true}.wrapHandler(http.NotFoundHandler()).ServeHTTP(response, request)
	if response.Code != http.StatusForbidden || !strings.Contains(response.Body.String(), "--public-url") {
		t.Errorf("got %d %s, expected 403 that mentions --public-url", response.Code, response.Body)
	}
}

const secretAuthorization = "Basic YW55b25lOnNlY3JldA==" // anyone:secret

func TestServerRequiresPasswordOnEveryPath(t *testing.T) {
	url := startServer(t, Config{Password: "secret"}, newFixedReporter(newSampleReport()))
	for _, path := range []string{"/", "/view", "/api/v1/report"} {
		for authorization, expected := range map[string]int{
			"":                           401,
			"Basic YW55b25lOg==":         401, // anyone:
			"Basic YW55b25lOnNlY3JldDI=": 401, // anyone:secret2
			secretAuthorization:          200,
		} {
			got := sendGet(t, url+path, "Authorization", authorization)
			if got.status != expected || expected == 401 && got.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s with %q = %d, expected %d", path, authorization, got.status, expected)
			}
		}
	}
	if got := sendGet(t, url, "Authorization", secretAuthorization, "X-Forwarded-For", "192.0.2.1"); got.status != 403 {
		t.Errorf("proxied request without PublicURL: got %d, expected 403", got.status)
	}
}

func TestServerAcceptsPathsWithAndWithoutProxyPrefix(t *testing.T) {
	url := startServer(t, Config{Password: "secret", PublicURL: "https://example.com/tools/weir"}, newFixedReporter(newSampleReport()))
	for path, expected := range map[string]int{
		"/tools/weir/": 200, "/tools/weir/api/v1/report": 200, // the proxy preserves the prefix
		"/": 200, "/api/v1/report": 200, // the proxy strips the prefix
		"/tools/weir": 302, "/tools/weirder/": 404, "/tools/weir/nothing": 404,
	} {
		got := sendGet(t, url+path, "Authorization", secretAuthorization, "Host", "example.com", "X-Forwarded-For", "192.0.2.1")
		if got.status != expected || expected == 302 && got.header.Get("Location") != "/tools/weir/" {
			t.Errorf("%s = %d %s, expected %d", path, got.status, got.header.Get("Location"), expected)
		}
	}
	if got := sendGet(t, url+"/tools/weir/", "Host", "example.com"); got.status != 401 {
		t.Errorf("without the password: got %d, expected 401", got.status)
	}
}

func TestServedPageLinksToCompressedCacheableAssets(t *testing.T) {
	url := startServer(t, Config{}, newFixedReporter(newSampleReport()))
	page := sendGet(t, url)
	if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("got policy %q, expected a strict policy", policy)
	}
	if page.header.Get("Cache-Control") != "no-store" {
		t.Errorf("got Cache-Control %q, expected no-store", page.header.Get("Cache-Control"))
	}
	links := regexp.MustCompile(`"(assets/[^"]+)"`).FindAllStringSubmatch(page.body, -1)
	if len(links) != 4 {
		t.Fatalf("got asset links %q, expected 4", links)
	}
	for _, link := range links {
		got := sendGet(t, url+"/"+link[1], "Accept-Encoding", "gzip")
		if got.status != 200 || got.header.Get("Content-Encoding") != "gzip" || !strings.Contains(got.header.Get("Cache-Control"), "immutable") {
			t.Errorf("%s = %d %v", link[1], got.status, got.header)
		}
	}
}
