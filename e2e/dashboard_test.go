//go:build servers

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"weir/analytics"
	"weir/internal/testutil/browsertest"
	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
	"weir/internal/testutil/testport"
)

var (
	overviewCharts = []string{"traffic", "status_classes", "dau", "world_uv"}
	reportViews    = []string{"health", "geography", "content", "audience", "overview"}
)

func TestDashboardSupportsWorkflowsOnDemoData(t *testing.T) {
	demo := startWeir(t, "demo")
	for name, test := range map[string]func(dashboardPage, *process){
		"comparison with the previous week": compareYesterday,
		"zoom to an incident":               zoomToIncident,
		"top client":                        findTopClient,
		"every view in each theme":          browseEveryView,
		"filters":                           filterByClicking,
		"search and pagination":             searchAndPaginate,
		"keyboard":                          navigateByKeyboard,
	} {
		t.Run(name, func(t *testing.T) { test(openDashboard(t, demo.URL+"/"), demo) })
	}
}

func compareYesterday(p dashboardPage, demo *process) {
	p.clickControl("yesterday")
	p.clickControl("week")

	yesterday, weekBefore := demo.fetchReport("from=1d&to=1d&tables=totals").Totals, demo.fetchReport("from=8d&to=8d&tables=totals").Totals
	p.assertTotal("pv", yesterday.PV)
	p.assertTotal("uv", yesterday.UV)
	p.assertText("[data-total=pv] .previous", "vs "+humanize.Comma(weekBefore.PV))
	p.assertText("#traffic .legend", time.Now().UTC().AddDate(0, 0, -8).Format("Mon, Jan 2, 2006"))
}

func zoomToIncident(p dashboardPage, demo *process) {
	p.clickControl("yesterday")
	p.clickControl("health")
	p.ClickAt(p.findChartPoint("status_errors", "{xAxisIndex: 0}", "14"))
	p.waitForRender()

	day := time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	var hourReport struct {
		Totals       analytics.Totals
		ServerErrors []struct{ Path, Referrer string } `json:"server_errors"`
	}
	responseBody := demo.fetchBody("/api/v1/report?tables=totals,server_errors&from=" + day + "T14:00&to=" + day + "T14:59")
	if err := json.Unmarshal([]byte(responseBody), &hourReport); err != nil || len(hourReport.ServerErrors) == 0 {
		p.t.Fatalf("the demo has no incident: %v in %s", err, responseBody)
	}
	p.assertText("h1", "14:00 – 14:59")
	p.assertTotal("errors", hourReport.Totals.Errors)
	p.assertText("#server_errors tbody bdi", hourReport.ServerErrors[0].Path)
	p.assertText("#server_errors tbody small", strings.TrimPrefix(hourReport.ServerErrors[0].Referrer, "https://"))

	p.ClickAt(p.findChartPoint("status_errors", "{xAxisIndex: 0}", "5"))
	p.waitForRender()
	p.assertText("h1", "14:05")
	p.clickControl("Zoom out")
	p.assertText("h1", "14:00 – 14:59")
}

func findTopClient(p dashboardPage, demo *process) {
	type client struct{ Client, Code, Bot string }
	var monthReport struct{ Clients []client }
	if err := json.Unmarshal([]byte(demo.fetchBody("/api/v1/report?tables=clients&from=29d&to=today")), &monthReport); err != nil {
		p.t.Fatal(err)
	}
	topClient := monthReport.Clients[0]

	p.clickControl("audience")
	p.assertText("#clients tbody bdi", topClient.Client)
	p.assertText("#clients tbody small", topClient.Bot)
	if i := slices.IndexFunc(monthReport.Clients, func(c client) bool { return c.Code == "US" }); i < 0 || i >= 10 {
		p.t.Errorf("none of the demo's busiest clients is in the US: %v", monthReport.Clients)
	} else {
		p.assertText(fmt.Sprintf("[data-key=%q] small", "client,"+monthReport.Clients[i].Client), "United States")
	}

	p.clickAndWait("#clients tbody .name")
	p.clickControl("requests")
	if clients := slices.Compact(p.GetTexts("#requests .client")); !slices.Equal(clients, []string{topClient.Client}) {
		p.t.Errorf("the requests are from %q, expected only %s", clients, topClient.Client)
	}
}

func browseEveryView(p dashboardPage, _ *process) {
	p.waitForCharts(overviewCharts...)
	p.SaveScreenshot("overview")
	p.assertText("footer a[href='https://db-ip.com']", "IP Geolocation by DB-IP")
	p.clickControl("rules")
	p.assertText("dialog", "answered 200 or 304")
	p.TypeKeys(kb.Escape)

	browseViews := func() {
		for _, view := range append([]string{"requests"}, reportViews...) {
			p.clickControl(view)
			if browsertest.Evaluate[bool](p.Page, "document.documentElement.scrollWidth > document.documentElement.clientWidth") {
				p.t.Errorf("%s is wider than the window", view)
			}
			if emptyPanels := p.GetTexts(".card:not([hidden]) .list:not([hidden]) .empty"); len(emptyPanels) > 0 {
				p.t.Errorf("%s has empty panels: %q", view, emptyPanels)
			}
		}
	}
	browseViews()
	for i := range len(p.GetTexts(".tabs button")) {
		browsertest.Evaluate[any](p.Page, fmt.Sprintf(`document.querySelectorAll(".tabs button")[%d].click()`, i))
	}
	p.waitForCharts("hits", "status_codes", "mau", "world_hits", "week_hits")

	p.clickControl("Switch between light and dark")
	p.ClickElement("[data-key=language]")
	p.WaitUntil(`document.documentElement.lang == "zh-CN" && document.documentElement.style.colorScheme == "dark"`)
	p.ResizeWindow(375, 800)
	p.waitForRender()
	browseViews()
	p.assertText("#world table", "中国")
	p.SaveScreenshot("phone")
}

func filterByClicking(p dashboardPage, demo *process) {
	assertFilters := func(filters ...string) {
		p.t.Helper()
		if chips := browsertest.Evaluate[[]string](p.Page, `[...document.querySelectorAll(".chip")].map(e => e.dataset.filter)`); !slices.Equal(chips, filters) {
			p.t.Fatalf("the chips are %q, expected %q", chips, filters)
		}
		p.assertTotal("ips", demo.fetchReport(strings.Join(append([]string{"tables=totals&from=1d&to=1d"}, filters...), "&filter=")).Totals.IPs)
	}
	p.clickControl("yesterday")
	// The center of China's bounding box is in China.
	p.ClickAt(p.findChartPoint("world_uv", "{seriesIndex: 0}", `"CN"`))
	p.waitForRender()
	assertFilters("country=CN")
	p.clickControl("status,2xx")
	p.clickControl("status_codes")
	p.clickControl("status,200")
	assertFilters("country=CN", "status=200")
	p.clickAndWait(".chip .condition")
	p.MoveMouse(p.ScrollToCenter("#pages tbody tr"))
	page := p.getText("#pages tbody bdi")
	p.clickAndWait("#pages tbody .icon")
	assertFilters("country!=CN", "status=200", "path!="+page)

	p.Navigate(browsertest.Evaluate[string](p.Page, "location.href"))
	p.waitForRender()
	p.clickAndWait(".chip .icon")
	assertFilters("status=200", "path!="+page)
	p.clickAndWait(".chips a")
	p.clickControl("filter")
	p.ClickElement("dialog input")
	p.TypeKeys("/no/such/page" + kb.Enter)
	p.waitForRender()
	p.assertText(".empty-state", "No hits here")
	p.clickAndWait(".empty-state a:last-child")
	assertFilters()
}

func searchAndPaginate(p dashboardPage, demo *process) {
	p.clickControl("yesterday")
	p.clickAndWait("#pages .see-all")
	p.clickAndWait("dialog [data-key='Next page']")
	p.assertText("dialog tbody bdi", demo.fetchReport("tables=pages&from=1d&to=1d&offset=50").Pages[0].Path)
	p.ClickElement("dialog input")
	p.TypeKeys("BLOG/")
	p.waitForRender()
	firstMatch := demo.fetchReport("tables=pages&from=1d&to=1d&search=blog/").Pages[0]
	p.assertText("dialog tbody bdi", firstMatch.Path)
	p.clickAndWait("dialog tbody .name")
	p.assertTotal("pv", firstMatch.PV)

	p.clickAndWait(".chip .icon")
	p.clickControl("requests")
	p.clickControl("Next page")
	p.assertText(".pager", "51 to 100")
	p.ClickElement("#requests input")
	p.TypeKeys("favicon")
	p.WaitUntil(`[...document.querySelectorAll("#requests code")].every(e => e.textContent.includes("favicon"))`)
	p.assertText(".pager", "1 to 50")
}

func navigateByKeyboard(p dashboardPage, _ *process) {
	focusByTabKey := func(selector string) {
		for range 60 {
			p.TypeKeys(kb.Tab)
			if browsertest.Evaluate[bool](p.Page, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
				return
			}
		}
		p.t.Fatalf("Tab does not reach %s", selector)
	}
	focusByTabKey("[data-key=yesterday]")
	p.TypeKeys(kb.Enter)
	p.waitForRender()
	p.assertText(":focus", "Yesterday")
	focusByTabKey("#traffic .canvas")
	p.TypeKeys(kb.End + kb.ArrowLeft)
	p.WaitUntil(`document.querySelector(".tooltip")?.textContent.includes("22:00 – 22:59")`)
	p.TypeKeys(kb.Enter)
	p.waitForRender()
	p.assertText("h1", "22:00 – 22:59")
}

// formatBrowserLine returns a line from a residential address, since a hosting network is a signal of automation.
func formatBrowserLine(timestamp time.Time, target string, status int, referrer, agentSuffix string) string {
	return fmt.Sprintf(`73.88.245.145 - - [%s] "GET %s HTTP/1.1" %d 100 "%s" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0%s"`+"\n",
		timestamp.Format("02/Jan/2006:15:04:05 -0700"), target, status, referrer, agentSuffix)
}

func TestDashboardEscapesMarkup(t *testing.T) {
	const path = `/</script><!--<i/id=injected>__f__window.injected=1__f__{a}`
	timestamp := time.Date(2025, 3, 10, 12, 0, 0, 0, time.UTC)
	dir := t.TempDir()
	log := writeFile(t, dir, "<u id=injected>.log",
		formatBrowserLine(timestamp, path+"?token=hunter2&utm_campaign=<s/id=injected>", 200, "javascript:injected()", "")+
			formatBrowserLine(timestamp, "/constructor", 200, "-", " </script><img/id=injected/src=x>")+
			formatBrowserLine(timestamp, path+".css", 200, "-", "")+
			formatBrowserLine(timestamp, path, 502, "https://example.com/<b/id=injected>?token=hunter2", "")+
			formatBrowserLine(timestamp, "=1+1", 404, "javascript:injected()", "")+
			"<img id=injected src=x>\n")
	file, dataDir := filepath.Join(dir, "report.html"), filepath.Join(dir, "data")
	runWeir(t, "report", log, "-o", file)
	runWeir(t, "import", "--data", dataDir, log)
	if html, err := os.ReadFile(file); err != nil || len(html) > 3_000_000 || strings.Contains(string(html), "hunter2") {
		t.Errorf("the file is too large or contains a query string: %d bytes, %v", len(html), err)
	}

	assertNoInjection := func(p dashboardPage) {
		p.t.Helper()
		if browsertest.Evaluate[bool](p.Page, `"injected" in window || document.querySelector("[id^=injected], img, [href^=javascript]") != null`) {
			p.t.Fatal("markup from the log was injected into the DOM")
		}
	}
	browseViews := func(p dashboardPage) {
		p.waitForCharts(overviewCharts...)
		p.assertTotal("ips", 1)
		p.assertText("#line-counts", "6 lines read: 5 counted, 0 excluded, 1 rejected · Time zone: UTC")
		p.assertText("#line-counts code", "<u id=injected>.log:6")
		p.MoveMouse(p.findChartPoint("traffic", "{xAxisIndex: 0}", "12"))
		p.WaitUntil(`document.querySelector(".tooltip")?.textContent.includes("Mar 10, 2025 12:00")`)
		for _, view := range reportViews {
			p.clickControl(view)
			assertNoInjection(p)
		}
		p.clickAndWait("#pages .see-all")
		p.TypeKeys("<i/")
		p.waitForRender()
		if found := p.GetTexts("dialog tbody bdi"); !slices.Equal(found, []string{path}) {
			p.t.Errorf("the search found %q", found)
		}
		assertNoInjection(p)
	}

	t.Run("file", func(t *testing.T) { browseViews(openDashboard(t, "file://"+file)) })
	t.Run("served", func(t *testing.T) {
		p := openDashboard(t, startWeir(t, "serve", "--data", dataDir).URL+"/")
		browseViews(p)
		p.clickAndWait("dialog tbody .name")
		p.assertText(".chip", path)
		p.clickControl("requests")
		p.assertText("#requests", "https://example.com/<b/id=injected>")
		assertNoInjection(p)
	})
}

func TestDashboardUpdatesFromLiveLog(t *testing.T) {
	dir := t.TempDir()
	log := writeFile(t, dir, "access.log", "")
	p := openDashboard(t, startWeir(t, "run", log, "--data", filepath.Join(dir, "data")).URL+"/")
	p.assertText(".empty-state", "No hits yet")

	writeFile(t, dir, "access.log", formatBrowserLine(time.Now().UTC(), "/a.css", 200, "-", ""))
	p.WaitUntil(`document.querySelector("[data-total=ips] .current")?.textContent == "1"`)
	p.assertText("#banners", "an asset")
	p.assertText(".live-status", "Live")
}

func TestDashboardShowsUnhealthySource(t *testing.T) {
	dir := t.TempDir()
	s := startWeir(t, "run", writeFile(t, dir, "access.log", formatRequestLines(1, 20)))
	s.waitForLines(20)
	p := openDashboard(t, s.URL+"/")
	p.WaitUntil(`!document.querySelector("#collection").hidden`)
	p.assertText("#collection summary", "Collection is working")

	writeFile(t, dir, "access.log.1.gz", "\x04\x22\x4d\x18 is LZ4, which weir does not read")
	p.WaitUntil(`document.querySelector("#alerts").textContent.includes("Source logs is stuck")`)
	p.clickAndWait("#collection summary")
	p.assertText("#collection summary", "Collection is stuck")
	p.assertText("#collection tbody td", "20")
	p.SaveScreenshot("unhealthy")
}

func TestDashboardOpensOldLogWithOutlierDates(t *testing.T) {
	var lines strings.Builder
	for _, date := range []string{"1970-01-01", "2015-05-17", "2015-05-18", "2015-05-20", "2999-01-01"} {
		timestamp, _ := time.Parse(time.DateOnly, date)
		lines.WriteString(formatBrowserLine(timestamp, "/", 200, "-", ""))
	}
	dir := t.TempDir()
	dataDir := filepath.Join(dir, "data")
	runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "access.log", lines.String()))
	p := openDashboard(t, startWeir(t, "serve", "--data", dataDir).URL+"/")
	p.assertTotal("pv", 5)
	p.waitForCharts(overviewCharts...)

	p.clickControl("custom")
	p.TypeKeys("05182015")
	browsertest.Evaluate[any](p.Page, `document.querySelector("[name=to]").value = "2015-05-20"`)
	p.clickAndWait("dialog .primary")
	p.assertText("h1", "May 18 – May 20, 2015")
	p.assertTotal("pv", 2)
}

func TestDashboardWorksBehindReverseProxy(t *testing.T) {
	dir := t.TempDir()
	dataDir := filepath.Join(dir, "data")
	runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "access.log", formatBrowserLine(time.Now().UTC(), "/", 200, "-", "")))
	// nginx and weir are each configured with the other's address.
	address := testport.ReserveAddress(t)
	nginx := nginxtest.Start(t, fmt.Sprintf(`server {
		listen {{listen}};
		access_log off;
		proxy_set_header Authorization "Basic OnNlY3JldA=="; # the password "secret"
		location /kept/ { proxy_pass http://%[1]s; }
		location /stripped/ { proxy_pass http://%[1]s/; }
		location /private/ { proxy_pass %[2]s/; }
	}`, address, startWeir(t, "serve", "--data", dataDir).URL))
	startDashboard(t, newWeirCommand(t, "serve", "--data", dataDir, "--listen", address, "--password", "secret", "--public-url", nginx.URL+"/kept/"))

	for _, prefix := range []string{"/kept/", "/stripped/"} {
		openDashboard(t, nginx.URL+prefix).assertTotal("pv", 1)
	}
	response, err := http.Get(nginx.URL + "/private/")
	must.Succeed(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusForbidden {
		t.Errorf("got %s from a proxied dashboard without --public-url, expected 403", response.Status)
	}
}
