package dashboard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"weir/analytics"
	"weir/internal/testutil/must"
)

// formatChart returns the named chart of report as text: one line per x-axis, then one per series.
func formatChart(t *testing.T, report *analytics.Report, name string) string {
	t.Helper()
	var option struct {
		XAxis  []struct{ Data []string }
		Series []struct {
			Name string
			Data json.RawMessage
		}
	}
	optionJSON, err := json.Marshal(buildCharts(report)[name])
	must.Succeed(t, err)
	must.Succeed(t, json.Unmarshal(optionJSON, &option))
	var lines []string
	for _, axis := range option.XAxis {
		lines = append(lines, strings.Join(axis.Data, ","))
	}
	for _, s := range option.Series {
		lines = append(lines, fmt.Sprintf("%s %s", s.Name, s.Data))
	}
	return strings.Join(lines, "\n")
}

// newSeriesTable returns a series table in which times[i] has i+1 hits.
func newSeriesTable(name string, times ...string) *analytics.Table {
	var rows [][]any
	for i, time := range times {
		rows = append(rows, []any{time, i + 1, 0, 0, i, 0, 0, 1})
	}
	return newTable(name, "time hits pv uv http_2xx http_3xx http_4xx http_5xx", rows...)
}

func TestTimelineFillsAndCollapsesGaps(t *testing.T) {
	for _, c := range []struct {
		name, from, to string
		grain          analytics.Grain
		times          []string
		expected       string
	}{
		{
			"gaps are zero", "2024-02-27", "2024-03-02", analytics.Day, []string{"2024-02-28", "2024-03-01"},
			"2024-02-27,2024-02-28,2024-02-29,2024-03-01,2024-03-02\nhits [0,1,0,2,0]",
		},
		{
			"future days are null", "2025-03-08", "2025-03-11", analytics.Day, []string{"2025-03-08"},
			"2025-03-08,2025-03-09,2025-03-10,2025-03-11\nhits [1,0,0,null]",
		},
		{
			"future hours are null", "2025-03-09T23:30", "2025-03-10T02:10", analytics.Hour, []string{"2025-03-10T01:00"},
			"2025-03-09T23:00,2025-03-10T00:00,2025-03-10T01:00,2025-03-10T02:00\nhits [0,0,1,null]",
		},
		{
			"one minute", "2025-03-09T14:05", "2025-03-09T14:05", analytics.Minute, []string{"2025-03-09T14:05"},
			"2025-03-09T14:05\nhits [1]",
		},
		{
			"gaps around outliers are collapsed", "1970-01-01", "9999-12-31", analytics.Day, []string{"1970-01-01", "2025-03-01", "2025-03-03", "9999-12-31"},
			"1970-01-01,,2025-03-01,2025-03-02,2025-03-03,,9999-12-31\nhits [1,null,2,0,3,null,4]",
		},
		{
			"gaps at both ends of a long range are collapsed", "0001-01-01", "9999-12-31", analytics.Day, []string{"1969-12-31"},
			",1969-12-31,\nhits [null,1,null]",
		},
	} {
		r := &analytics.Report{
			Today: "2025-03-10", Range: analytics.Span{From: c.from, To: c.to}, Grain: c.grain,
			Tables: []*analytics.Table{newSeriesTable("series", c.times...)},
		}
		if got := formatChart(t, r, "hits"); got != c.expected {
			t.Errorf("%s:\n%s\nwant\n%s", c.name, got, c.expected)
		}
	}
}

func TestTimelineFillsZerosUpToCurrentBucket(t *testing.T) {
	r := &analytics.Report{
		Today: "2025-03-10", Grain: analytics.Hour,
		Range:         analytics.Span{From: "2025-03-10T08:00", To: "2025-03-10T11:59"},
		PreviousRange: analytics.Span{From: "2025-03-10T04:00", To: "2025-03-10T06:20"},
		Tables:        []*analytics.Table{newSeriesTable("series", "2025-03-10T08:00")},
	}
	if got := formatChart(t, r, "hits"); !strings.HasSuffix(got, "hits [1,0,0,null]") {
		t.Errorf("got\n%s\nexpected zeros up to 10:20, then null", got)
	}
}

func TestTimelineAlignsPreviousPeriod(t *testing.T) {
	r := &analytics.Report{
		Today: "2025-04-01", Grain: analytics.Minute,
		Range:         analytics.Span{From: "2025-03-10T14:04", To: "2025-03-10T14:06"},
		PreviousRange: analytics.Span{From: "2025-03-03T14:04", To: "2025-03-03T14:06"},
		Tables:        []*analytics.Table{newSeriesTable("series", "2025-03-10T14:04"), newSeriesTable("previous_series", "2025-03-03T14:05")},
	}
	expected := "2025-03-10T14:04,2025-03-10T14:05,2025-03-10T14:06\n2025-03-03T14:04,2025-03-03T14:05,2025-03-03T14:06\nhits [1,0,0]\nhits [0,1,0]"
	if got := formatChart(t, r, "hits"); got != expected {
		t.Errorf("got\n%s\nwant\n%s", got, expected)
	}
}

func TestBuildChartsComputesDerivedSeries(t *testing.T) {
	const days = "2025-03-08,2025-03-09,2025-03-10\n"
	r := newSampleReport()
	r.Tables = append(r.Tables, newSeriesTable("series", "2025-03-08", "2025-03-10"))
	for name, expected := range map[string]string{
		"dau":            days + "dau [1,0,2]",
		"wau":            days + "wau [1,null,3]",
		"loyalty":        days + "returning [0,0,1]\nnew [1,0,1]",
		"availability":   days + "availability [1,null,0.75]",
		"status_ratios":  days + "5xx [1,null,0.5]\n4xx [0,null,0]\n3xx [0,null,0]\n2xx [0,null,0.5]",
		"status_classes": `hits [{"name":"2xx","value":6},{"name":"4xx","value":3},{"name":"5xx","value":2}]`,
		"status_codes":   `hits [{"name":"200","value":6},{"name":"404","value":3},{"name":"500","value":1},{"name":"502","value":1}]`,
	} {
		if got := formatChart(t, r, name); got != expected {
			t.Errorf("%s:\n%s\nwant\n%s", name, got, expected)
		}
	}
}

func TestMapPolygonsDoNotWrapAroundAntimeridian(t *testing.T) {
	var maps map[string][]struct {
		Name     string
		Polygons [][][][2]float64
		Dot      []float64
	}
	_, object, _ := strings.Cut(mapsScript, " = ")
	must.Succeed(t, json.NewDecoder(strings.NewReader(object)).Decode(&maps))
	hasDot := map[string]bool{}
	for _, feature := range maps["world"] {
		hasDot[feature.Name] = feature.Dot != nil
		for _, polygon := range feature.Polygons {
			for i, p := range polygon[0][1:] {
				if step := p[0] - polygon[0][i][0]; max(step, -step) > 300 {
					t.Errorf("%s has an edge %v units long", feature.Name, step)
				}
			}
		}
	}
	if !hasDot["SG"] || !hasDot["HK"] || !hasDot["VA"] || hasDot["DE"] || len(maps["china"]) != 31 {
		t.Errorf("got dots %v and %d provinces, expected dots for SG, HK and VA but not DE, and 31 provinces", hasDot, len(maps["china"]))
	}
}
