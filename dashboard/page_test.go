package dashboard

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"weir/analytics"
	"weir/internal/testutil/must"
)

const injectedMarkup = `/</script><!--<i id=probe>__f__window.probe=1__f__`

func newTable(name, columns string, rows ...[]any) *analytics.Table {
	for _, row := range rows {
		for i, cell := range row {
			if n, ok := cell.(int); ok {
				row[i] = int64(n)
			}
		}
	}
	return &analytics.Table{Name: name, Columns: strings.Fields(columns), Rows: rows}
}

func newSampleReport() *analytics.Report {
	span := analytics.Span{From: "2025-03-08", To: "2025-03-10"}
	return &analytics.Report{
		Timezone: "Asia/Shanghai", Today: "2025-04-01", Stored: span, Range: span, Grain: analytics.Day,
		Lines: analytics.Lines{
			Read: 12, Counted: 11, Rejected: 1,
			Rejections: []analytics.Cause{{Reason: "no time", Lines: 1, FirstLocations: []string{"access.log:7"}}},
		},
		Totals: &analytics.Totals{Hits: 11, PV: 6, UV: 3},
		Tables: []*analytics.Table{
			newTable("days", "date hits pv uv bytes errors wau mau new",
				[]any{"2025-03-08", 3, 2, 1, 90, 0, 1, 1, 1}, []any{"2025-03-10", 8, 4, 2, 70, 2, 3, 3, 1}),
			newTable("statuses", "status hits", []any{200, 6}, []any{502, 1}, []any{404, 3}, []any{500, 1}),
			newTable("provinces", "region hits uv", []any{injectedMarkup, 11, 3}),
			newTable("pages", "path pv", []any{injectedMarkup, 6}),
			newTable("requests", "time target", []any{"2025-03-10T14:05:09", "/reset?token=hunter2"}),
		},
	}
}

func renderHTML(t *testing.T, report *analytics.Report) string {
	t.Helper()
	var out strings.Builder
	must.Succeed(t, WriteHTML(&out, report))
	return out.String()
}

func getAttribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

func TestWriteHTMLEscapesDataAndHashesInlineAssets(t *testing.T) {
	root, err := html.Parse(strings.NewReader(renderHTML(t, newSampleReport())))
	must.Succeed(t, err)
	var policy string
	var inlineAssets []asset
	var data struct {
		Report struct{ Pages []struct{ Path string } }
	}
	for n := range root.Descendants() {
		switch {
		case n.Type != html.ElementNode:
		case getAttribute(n, "id") == "probe" || getAttribute(n, "src") != "":
			t.Errorf("unexpected <%s %v>", n.Data, n.Attr)
		case getAttribute(n, "http-equiv") == "Content-Security-Policy":
			policy = getAttribute(n, "content")
		case getAttribute(n, "id") == "view":
			must.Succeed(t, json.Unmarshal([]byte(n.FirstChild.Data), &data))
		case n.Data == "script" || n.Data == "style":
			inlineAssets = append(inlineAssets, asset{n.Data, n.FirstChild.Data})
		}
	}
	if len(data.Report.Pages) != 1 || data.Report.Pages[0].Path != injectedMarkup {
		t.Errorf("got pages %q, expected only %q", data.Report.Pages, injectedMarkup)
	}
	if len(inlineAssets) != 4 || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("got %d inline assets and policy %q, expected 4 and a strict policy", len(inlineAssets), policy)
	}
	for _, a := range inlineAssets {
		if !strings.Contains(policy, a.computeCSPHash()) {
			t.Errorf("the policy blocks the %s that begins %.40q", a.name, a.content)
		}
	}
}

func TestWriteHTMLOmitsRequestsWithoutModifyingReport(t *testing.T) {
	r := newSampleReport()
	if strings.Contains(renderHTML(t, r), "hunter2") {
		t.Error("the file contains a query string")
	}
	if diff := cmp.Diff(newSampleReport(), r); diff != "" {
		t.Error(diff)
	}
}

func TestWriteHTMLBoundsFileSize(t *testing.T) {
	r := newSampleReport()
	longValue := strings.Repeat("<", 8000)
	for _, name := range []string{"server_errors", "not_found", "campaigns", "entries", "exits", "assets", "slow_paths", "error_referrers"} {
		r.Tables = append(r.Tables, newTable(name, "path referrer", slices.Repeat([][]any{{longValue, longValue}}, analytics.DefaultLimit)...))
	}
	r.Sites = slices.Repeat([]string{"generated.example"}, 500_000)
	if size := len(renderHTML(t, r)); size > 3_000_000 {
		t.Errorf("got %d bytes, expected at most 3 MB", size)
	}
}

func TestBundleModulesEmitsDependenciesFirst(t *testing.T) {
	got, err := bundleModules(fstest.MapFS{
		"main.js": {Data: []byte("import { a } from \"./a.js\";\nimport { b } from \"./b.js\";\na(b);\n")},
		"a.js":    {Data: []byte("import { b } from \"./b.js\";\nexport const a = b;\n")},
		"b.js":    {Data: []byte("export function b() {}\n")},
	}, "", "main.js")
	if expected := "function b() {}\nconst a = b;\na(b);\n"; err != nil || got != expected {
		t.Errorf("got %q, %v, expected %q", got, err, expected)
	}
}

// The type checker sees separate modules, so it cannot detect these errors in the bundle.
func TestBundleHasNoDuplicateNamesOrForbiddenSyntax(t *testing.T) {
	script, err := bundleModules(webFiles, "web/", "main.js")
	must.Succeed(t, err)
	seen := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(?:async )?(?:const|let|function|class) (\w+)`).FindAllStringSubmatch(script, -1) {
		if seen[match[1]] {
			t.Errorf("two modules declare %s", match[1])
		}
		seen[match[1]] = true
	}
	if found := regexp.MustCompile(`(?m)^(import|export)\b.*|innerHTML|insertAdjacentHTML`).FindString(script); found != "" {
		t.Errorf("the bundle contains %q", found)
	}
}

func BenchmarkWriteHTML(b *testing.B) {
	r := newSampleReport()
	for b.Loop() {
		if err := WriteHTML(io.Discard, r); err != nil {
			b.Fatal(err)
		}
	}
}
