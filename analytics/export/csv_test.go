package export

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/internal/testutil/must"
)

func writeAndParseCSV(t *testing.T, r *analytics.Report) [][]string {
	t.Helper()
	var out strings.Builder
	must.Succeed(t, WriteCSV(&out, r))
	return must.Get(csv.NewReader(strings.NewReader(out.String())).ReadAll()) // fails unless all records have the same length
}

func TestWriteCSVEscapesFormulasAndControls(t *testing.T) {
	for _, c := range []struct {
		cell     any
		expected string
	}{
		{`/a,"b"`, `/a,"b"`},
		{"/中文=1", "/中文=1"},
		{"=1+1", "'=1+1"},
		{"+1", "'+1"},
		{"-1", "'-1"},
		{"@A1", "'@A1"},
		{" =1", "' =1"},
		{"＝1", "'＝1"},
		{"\t=1", `'\x09=1`},
		{"a\r\n=1", `a\x0D\x0A=1`},
		{"\x1b[2J\u009b", `\x1B[2J\x9B`},
		{int64(-5), "-5"},
		{0.00000025, "0.00000025"},
		{nil, ""},
	} {
		got := writeAndParseCSV(t, &analytics.Report{Tables: []*analytics.Table{newTable("pages", "path pv", []any{c.cell, int64(1)})}})
		if diff := cmp.Diff([][]string{{"path", "pv"}, {c.expected, "1"}}, got); diff != "" {
			t.Errorf("%q: %s", c.cell, diff)
		}
	}
}

func TestWriteCSVUsesLongFormatForFullReport(t *testing.T) {
	r := newSampleReport()
	var lines []string
	for _, record := range writeAndParseCSV(t, r) {
		lines = append(lines, strings.Join(record, "|"))
	}
	expected := []string{
		"table|row|name|column|value",
		"report|1||timezone|Asia/Shanghai",
		"lines|1||read|12",
		"rejections|1|no time|first|access.log:7",
		"totals|1|2025-03-08/2025-03-10|pv|6",
		"days|2|2025-03-10|uv|2",
		"pages|1|" + markup + "|pv|6",
	}
	for _, line := range expected {
		if !slices.Contains(lines, line) {
			t.Errorf("the CSV lacks the line %s", line)
		}
	}

	var totals map[string]any
	must.Succeed(t, json.Unmarshal(must.Get(json.Marshal(r.Totals)), &totals))
	for name := range totals {
		if !slices.Contains(newTotalsCSVTable("totals", r.Range, r.Totals).Columns, name) {
			t.Errorf("the CSV lacks the total %q", name)
		}
	}
}

const markup = `/</script><i>`

func newTable(name, columns string, rows ...[]any) *analytics.Table {
	return &analytics.Table{Name: name, Columns: strings.Fields(columns), Rows: rows}
}

func newSampleReport() *analytics.Report {
	return &analytics.Report{
		Timezone: "Asia/Shanghai", Range: analytics.Span{From: "2025-03-08", To: "2025-03-10"},
		Lines:  analytics.Lines{Read: 12, Rejections: []analytics.Cause{{Reason: "no time", Lines: 1, FirstLocations: []string{"access.log:7"}}}},
		Totals: &analytics.Totals{PV: 6},
		Tables: []*analytics.Table{
			newTable("days", "date uv", []any{"2025-03-08", int64(1)}, []any{"2025-03-10", int64(2)}),
			newTable("pages", "path pv", []any{markup, int64(6)}),
		},
	}
}
