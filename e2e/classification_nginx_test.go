//go:build servers

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

// headerLogFormat is the format that docs/log-formats.md recommends.
const headerLogFormat = `log_format weir '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
	'"$http_referer" "$http_user_agent" host="$host" xff="$http_x_forwarded_for" rt=$request_time urt="$upstream_response_time" '
	'sec_fetch_dest="$http_sec_fetch_dest" sec_purpose="$http_sec_purpose" sent_content_type="$sent_http_content_type"';`

// sendBrowserRequest requests target with a browser's agent and the given headers, and returns the response body.
func sendBrowserRequest(t *testing.T, nginx *nginxtest.Server, target, fetchDest, purpose string) string {
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, nginx.URL+target, nil))
	request.Close = true
	request.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:146.0) Gecko/20100101 Firefox/146.0")
	for name, value := range map[string]string{"Sec-Fetch-Dest": fetchDest, "Sec-Purpose": purpose} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	defer response.Body.Close()
	return string(must.Get(io.ReadAll(response.Body)))
}

// checkInEachStorageState calls check with the arguments that select logPath as a file, as
// imported hits, and after each command that rewrites those.
func checkInEachStorageState(t *testing.T, logPath string, check func(state string, source ...string)) {
	check("file", logPath)
	dataDir := t.TempDir()
	for _, args := range [][]string{{"import", logPath}, {"jobs", "--report-schedule", "off"}, {"rebuild"}} {
		runWeir(t, append(args, "--data", dataDir)...)
		check(args[0], "--data", dataDir)
	}
}

func TestNginxSubrequestsAddNoPageViews(t *testing.T) {
	t.Parallel()
	root := makeSharedTempDir(t)
	body := strings.Repeat("<p>text</p>", 500)
	writeFile(t, root, "ssi.html", `<!--# include virtual="/header.html" -->`+body+`<!--# include virtual="/footer.html" -->`)
	writeFile(t, root, "header.html", "<h1>header</h1>")
	writeFile(t, root, "footer.html", "<p>footer</p>")
	writeFile(t, root, "private/plain.html", body)
	writeFile(t, root, "private/ssi.html", `<!--# include virtual="/header.html" -->`+body)
	nginx := nginxtest.Start(t, headerLogFormat+`
		access_log {{dir}}/combined.log;
		access_log {{dir}}/headers.log weir;
		server {
			listen {{listen}};
			root `+root+`;
			log_subrequest on;
			ssi on;
			location /private/ { auth_request /auth; }
			# nginx caches $sent_http_content_type, so a page is logged with the type of its first subrequest.
			location = /auth { internal; default_type text/html; return 200; }
		}`)
	for _, target := range []string{"/ssi.html", "/private/plain.html", "/private/ssi.html"} {
		if content := sendBrowserRequest(t, nginx, target, "document", ""); !strings.Contains(content, body) || strings.Contains(content, "<!--#") {
			t.Fatalf("%s: got %.200q", target, content)
		}
	}
	nginx.Stop()
	for _, name := range []string{"combined.log", "headers.log"} {
		logPath := filepath.Join(nginx.Dir, name)
		checkInEachStorageState(t, logPath, func(state string, source ...string) {
			r := runReport(t, append(source, "--include-bots")...)
			const expectedPages = "[{/private/plain.html 1} {/private/ssi.html 1} {/ssi.html 1}]"
			if fmt.Sprint(r.Pages) != expectedPages || r.Totals.PV != 3 || r.Totals.Hits != 8 {
				t.Errorf("%s, %s: got %+v and the pages %v, expected 8 hits and %s of:\n%s", name, state, r.Totals, r.Pages, expectedPages, readFile(t, logPath))
			}
		})
	}
}

func TestNginxLoggedHeadersDecideKind(t *testing.T) {
	t.Parallel()
	const html = "text/html"
	requests := []struct{ target, fetchDest, purpose, contentType, expectedOutcome string }{
		{"/about", "document", "", html, "pv"},
		{"/api/v1/reference", "document", "", html, "pv"},
		{"/packages/chart.js", "document", "", html, "pv"},
		{"/widget", "iframe", "", html, "background"},
		{"/fragment", "empty", "", html, "background"},
		{"/next", "document", "prefetch;prerender", html, "background"},
		{"/avatar", "", "", "image/png", "background"},
		{"/cart", "empty", "", "application/json", "api"},
		{"/updates", "", "", "application/atom+xml", "feed"},
		{"/invoice", "document", "", "application/pdf", "asset"},
	}
	var locations strings.Builder
	expectedPaths, expectedCounts := map[string][]string{}, map[string]int64{}
	for _, r := range requests {
		fmt.Fprintf(&locations, "location = %s { types {} default_type %s; return 200 content; }\n", r.target, r.contentType)
		expectedPaths[r.expectedOutcome] = append(expectedPaths[r.expectedOutcome], r.target)
		expectedCounts[r.expectedOutcome]++
	}
	nginx := nginxtest.Start(t, headerLogFormat+"access_log {{dir}}/access.log weir; server { listen {{listen}}; "+locations.String()+"}")
	for _, r := range requests {
		sendBrowserRequest(t, nginx, r.target, r.fetchDest, r.purpose)
	}
	nginx.Stop()
	checkInEachStorageState(t, filepath.Join(nginx.Dir, "access.log"), func(state string, source ...string) {
		r, counts := runReport(t, append(source, "--include-bots")...), map[string]int64{}
		for _, row := range r.Outcomes {
			counts[row.Outcome] = row.Hits
		}
		var pages []string
		for _, page := range r.Pages {
			pages = append(pages, page.Path)
		}
		if diff := cmp.Diff(expectedCounts, counts) + cmp.Diff(expectedPaths["pv"], pages); diff != "" {
			t.Errorf("%s: the outcomes and the pages (-expected +actual):\n%s", state, diff)
		}
	})
}
