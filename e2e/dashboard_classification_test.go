//go:build servers

package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/browsertest"
)

const (
	personAddress  = "192.0.2.1"
	scannerAddress = "192.0.2.2"
	curlAddress    = "192.0.2.3"
)

// writeClassifiedLog writes a log with a person, a scanner that sends a browser's agent, and curl.
func writeClassifiedLog(t *testing.T) string {
	t.Helper()
	const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:136.0) Gecko/20100101 Firefox/136.0"
	var lines strings.Builder
	for i, hit := range []struct {
		client, request string
		status          int
		agent           string
	}{
		{personAddress, "GET /", 200, firefox},
		{personAddress, "GET /a.css", 200, firefox},
		{personAddress, "GET /a.js", 200, firefox},
		{personAddress, "POST /login", 200, firefox},
		{scannerAddress, "GET /.env", 404, firefox},
		{scannerAddress, "GET /.git/config", 404, firefox},
		{scannerAddress, "GET /about", 200, firefox},
		{curlAddress, "GET /", 200, "curl/8.5.0"},
	} {
		timestamp := time.Date(2025, 3, 10, 12, 0, i, 0, time.UTC).Format("02/Jan/2006:15:04:05 -0700")
		fmt.Fprintf(&lines, "%s - - [%s] \"%s HTTP/1.1\" %d 5000 \"-\" %q\n", hit.client, timestamp, hit.request, hit.status, hit.agent)
	}
	return writeFile(t, t.TempDir(), "access.log", lines.String())
}

func TestDashboardExplainsClassification(t *testing.T) {
	log, dir := writeClassifiedLog(t), t.TempDir()
	dataDir := filepath.Join(dir, "data")
	runWeir(t, "import", "--data", dataDir, log)
	baseURL := startWeir(t, "serve", "--data", dataDir).URL + "/"

	t.Run("outcomes", func(t *testing.T) {
		p := openDashboard(t, baseURL)
		assertOutcomesPanel(p)
		p.clickAndWait("[data-outcome=asset] td:last-child")
		p.assertText(".chip", "Assets")
		if got, expected := p.GetTexts("#requests code bdi"), []string{"/a.js", "/a.css"}; !slices.Equal(got, expected) {
			t.Errorf("the requests are %q, expected %q", got, expected)
		}
		p.clickControl("overview")
		p.assertText("[data-outcome=pv] td:last-child", "0")
	})
	t.Run("classifications", func(t *testing.T) { browseClassifications(openDashboard(t, baseURL+"#view=audience")) })
	t.Run("Chinese on a narrow screen", func(t *testing.T) { browseClassificationsInChinese(openDashboard(t, baseURL+"#view=audience")) })
	t.Run("unknown signal", func(t *testing.T) {
		p := openDashboard(t, baseURL+"#filter="+url.QueryEscape("bot_reason=hosting,<i>new</i>,constructor"))
		p.assertText(".chip bdi", "hosting network, <i>new</i>, constructor")
	})
	t.Run("file", func(t *testing.T) {
		file := filepath.Join(dir, "report.html")
		runWeir(t, "report", log, "-o", file)
		p := openDashboard(t, "file://"+file)
		assertOutcomesPanel(p)
		if links := p.GetTexts("#outcomes a"); len(links) > 0 {
			t.Errorf("the file has no requests view, but has the links %q", links)
		}
		p.clickControl("audience")
		p.clickControl("bot_reasons")
		p.assertText("#bots tbody bdi", "probes")
	})
	t.Run("file of one client", func(t *testing.T) {
		file := filepath.Join(dir, "client.html")
		runWeir(t, "report", log, "--filter", "client="+scannerAddress, "-o", file)
		openDashboard(t, "file://"+file+"#view=audience").assertText("#automation li", "paths that scanners try")
	})
}

func assertOutcomesPanel(p dashboardPage) {
	p.t.Helper()
	p.clickControl("explain-pv")
	p.WaitUntil(`document.activeElement.id == "outcomes" && document.activeElement.getBoundingClientRect().top < innerHeight - 100`)
	got := browsertest.Evaluate[[]string](p.Page, `[...document.querySelectorAll("#outcomes tbody tr")]
		.map(row => [row.cells[0].firstChild, row.cells[2], row.cells[3]].map(e => e.textContent).join("|"))`)
	expected := []string{
		"All hits||8", "Not a GET|−1|7", "Redirects and errors|−2|5", "Assets|−2|3", "Declared bots|−1|2", "Suspected bots|−1|1", "Page views (PV)||1",
	}
	if !slices.Equal(got, expected) {
		p.t.Errorf("the rows are %q, expected %q", got, expected)
	}
	p.assertTotal("pv", 1)
}

func browseClassifications(p dashboardPage) {
	for client, expected := range map[string]string{
		personAddress:  "None of its matching requests was judged automated",
		scannerAddress: "It requested paths that scanners try",
		curlAddress:    "Its user agent identifies it as a program",
	} {
		p.clickControl("client," + client)
		p.assertText("#automation h2", client)
		p.assertText("#automation", expected)
		p.clickAndWait(".chip .icon")
		p.WaitUntil(`document.querySelector("#automation").hidden`)
	}

	// The search of the requests view must not apply to the classification.
	p.clickControl("client," + scannerAddress)
	p.clickControl("requests")
	p.ClickElement("#requests input")
	p.TypeKeys("about")
	p.WaitUntil(`document.querySelectorAll("#requests code").length == 1`)
	p.waitForRender()
	p.assertText("#automation h3", "Suspected scanner 3 hits")
}

func browseClassificationsInChinese(p dashboardPage) {
	p.ClickElement("[data-key=language]")
	p.WaitUntil(`document.documentElement.lang == "zh-CN"`)
	p.ResizeWindow(375, 800)
	p.waitForRender()
	p.assertText("#clients tbody", "疑似扫描器")
	p.assertText("#bots tbody", "疑似扫描器")
	p.assertText("#bot_categories tbody", "疑似爬虫")
	p.clickControl("bot_reasons")
	p.clickAndWait("#bots tbody .name")
	p.assertText(".chip", "探测路径")
	p.assertText("#automation li", "扫描器常试的路径")
	if browsertest.Evaluate[bool](p.Page, "document.documentElement.scrollWidth > document.documentElement.clientWidth") {
		p.t.Error("the page is wider than the window")
	}
}
