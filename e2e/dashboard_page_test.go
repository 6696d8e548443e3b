//go:build servers

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"weir/internal/testutil/browsertest"
)

// dashboardPage is a browser tab that shows a dashboard. The test fails if the page
// logs an error or requests a URL outside the dashboard's base URL.
type dashboardPage struct {
	*browsertest.Page
	t *testing.T
}

func openDashboard(t *testing.T, url string) dashboardPage {
	t.Helper()
	p := dashboardPage{browsertest.Open(t), t}
	baseURL, _, _ := strings.Cut(url, "#")
	t.Cleanup(func() {
		for _, pageError := range p.GetErrors() {
			t.Errorf("page error: %s", pageError)
		}
		for _, request := range p.GetRequestURLs() {
			if !strings.HasPrefix(request, baseURL) {
				t.Errorf("the page requested %s", request)
			}
		}
	})
	p.Navigate(url)
	p.waitForRender()
	return p
}

// waitForRender waits until the page has rendered the state in its URL.
func (p dashboardPage) waitForRender() {
	p.t.Helper()
	// The page handles a URL change in a separate event loop task.
	browsertest.Evaluate[bool](p.Page, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
	p.WaitUntil(`!document.querySelector("[aria-busy=true]") && document.querySelector("main")`)
}

func (p dashboardPage) clickAndWait(selector string) {
	p.t.Helper()
	p.ClickElement(selector)
	p.waitForRender()
}

// clickControl clicks the control whose data-key attribute is key.
func (p dashboardPage) clickControl(key string) {
	p.t.Helper()
	p.clickAndWait(fmt.Sprintf("[data-key=%q]", key))
}

// getText returns the text of the first element that matches selector, or "".
func (p dashboardPage) getText(selector string) string {
	p.t.Helper()
	return append(p.GetTexts(selector), "")[0]
}

func (p dashboardPage) assertText(selector, expected string) {
	p.t.Helper()
	if got := p.getText(selector); !strings.Contains(got, expected) {
		p.t.Errorf("%s: got the text %q, expected it to contain %q", selector, got, expected)
	}
}

func (p dashboardPage) assertTotal(name string, expected int64) {
	p.t.Helper()
	if got := p.getText("[data-total=" + name + "] .current"); got != humanize.Comma(expected) {
		p.t.Errorf("%s is %s, expected %d", name, got, expected)
	}
}

// findChartPoint returns the window coordinates of value on chart. finder and value are JavaScript
// arguments for ECharts' convertToPixel.
func (p dashboardPage) findChartPoint(chart, finder, value string) browsertest.Point {
	p.t.Helper()
	canvas := "[data-chart=" + chart + "] .canvas"
	p.ScrollToCenter(canvas)
	return browsertest.Evaluate[browsertest.Point](p.Page, fmt.Sprintf(`(e => {
		const box = e.getBoundingClientRect(), [x, y = box.height / 2] = [echarts.getInstanceByDom(e).convertToPixel(%s, %s)].flat();
		return {X: box.x + x, Y: box.y + y};
	})(document.querySelector(%q))`, finder, value, canvas))
}

// waitForCharts waits until each chart has drawn colored pixels, not only axes, on its canvas.
func (p dashboardPage) waitForCharts(charts ...string) {
	p.t.Helper()
	for _, chart := range charts {
		p.WaitUntil(fmt.Sprintf(`[...document.querySelectorAll("[data-chart=%s] canvas")].some(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data
			.filter((red, i, all) => i %% 4 == 0 && all[i + 3] > 200 && Math.abs(red - all[i + 2]) > 50).length > 100)`, chart))
	}
}
