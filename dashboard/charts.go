package dashboard

import (
	"math"
	"slices"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"weir/analytics"
)

// maxBarCount is the maximum number of buckets in a bar chart. More bars would be too thin to see.
const maxBarCount = 200

// chart is a go-echarts chart. Its Render method must not be used, because it writes log content into
// a script without escaping.
type chart interface {
	Validate()
	JSON() map[string]any
}

// chartSet maps the chart names that web/views.js uses to ECharts options. The options contain the
// data and the chart type. The page adds colors, labels and event handlers, and identifies each series
// by its name.
type chartSet map[string]map[string]any

func (s chartSet) addChart(name string, c chart) {
	c.Validate()
	s[name] = c.JSON()
}

// buildCharts builds the charts for each nonempty table of report.
func buildCharts(report *analytics.Report) chartSet {
	chartOptions := chartSet{}
	for _, table := range report.Tables {
		if len(table.Rows) == 0 {
			continue
		}
		switch table.Name {
		case "series":
			currentPeriod := newTimeline(report, table, report.Grain)
			chartOptions.addChart("traffic", newComparisonChart(report, currentPeriod, "pv", "uv"))
			chartOptions.addChart("hits", newComparisonChart(report, currentPeriod, "hits"))
			chartOptions.addStatusCharts(currentPeriod)
		case "days":
			chartOptions.addDailyCharts(newTimeline(report, table, analytics.Day))
		case "latency":
			latency := newTimeline(report, table, report.Grain)
			chartOptions.addChart("latency", newLineChart(latency,
				series{"p50", latency.getNullableValues("p50")},
				series{"p95", latency.getNullableValues("p95")},
				series{"p99", latency.getNullableValues("p99")}))
		case "statuses":
			chartOptions.addChart("status_classes", newStatusPie(table, func(status int64) string { return strconv.FormatInt(status/100, 10) + "xx" }))
			chartOptions.addChart("status_codes", newStatusPie(table, func(status int64) string { return strconv.FormatInt(status, 10) }))
		case "heatmap":
			chartOptions.addChart("week_pv", newWeekHeatMap(table, "pv"))
			chartOptions.addChart("week_hits", newWeekHeatMap(table, "hits"))
		case "countries":
			chartOptions.addChart("world_uv", newMapChart("world", table, "code", "uv"))
			chartOptions.addChart("world_hits", newMapChart("world", table, "code", "hits"))
		case "provinces":
			chartOptions.addChart("china_uv", newMapChart("china", table, "region", "uv"))
			chartOptions.addChart("china_hits", newMapChart("china", table, "region", "hits"))
		}
	}
	return chartOptions
}

func (s chartSet) addStatusCharts(buckets timeline) {
	var counts, ratios []series
	// 5xx is first so that it is at the bottom of the stack, where a change is easiest to see.
	for _, class := range []string{"5xx", "4xx", "3xx", "2xx"} {
		counts = append(counts, series{class, buckets.getCounts("http_" + class)})
		ratios = append(ratios, series{class, buckets.computeValues(nil, func(row int) any {
			return computeRatio(buckets.table.GetInt(row, "http_"+class), buckets.table.GetInt(row, "hits"))
		})})
	}
	s.addChart("status_hits", newStackedChart(buckets, counts...))
	s.addChart("status_ratios", newStackedChart(buckets, ratios...))
	s.addChart("status_errors", newStackedChart(buckets, counts[0]))
}

func (s chartSet) addDailyCharts(buckets timeline) {
	days := buckets.table
	s.addChart("dau", newStackedChart(buckets, series{"dau", buckets.getCounts("uv")}))
	s.addChart("wau", newLineChart(buckets, series{"wau", buckets.getNullableValues("wau")}))
	s.addChart("mau", newLineChart(buckets, series{"mau", buckets.getNullableValues("mau")}))
	s.addChart("loyalty", newStackedChart(buckets,
		series{"returning", buckets.computeValues(int64(0), func(row int) any { return days.GetInt(row, "uv") - days.GetInt(row, "new") })},
		series{"new", buckets.getCounts("new")}))
	s.addChart("availability", newLineChart(buckets, series{"availability", buckets.computeValues(nil, func(row int) any {
		return computeRatio(days.GetInt(row, "hits")-days.GetInt(row, "errors"), days.GetInt(row, "hits"))
	})}))
}

// computeRatio returns numerator/denominator with six decimals, which keeps the JSON of a long series
// small. It rounds down, so that one error in millions of hits is not shown as 100% availability.
func computeRatio(numerator, denominator int64) float64 {
	return math.Floor(float64(numerator)*1e6/float64(max(denominator, 1))) / 1e6
}

// series is a named sequence with one value per timeline label.
type series struct {
	name   string
	values []any
}

// setData sets target's data to plain values, whose JSON is a third of the size of go-echarts' data
// objects.
func (s series) setData(target *charts.SingleSeries) { target.Data = s.values }

func newLineChart(buckets timeline, seriesList ...series) *charts.Line {
	lineChart := charts.NewLine().SetXAxis(buckets.labels)
	for _, s := range seriesList {
		lineChart.AddSeries(s.name, nil, s.setData)
	}
	return lineChart
}

// newComparisonChart returns a line chart of columns in the current period and, if report has one, in
// the previous period, whose times are on a second, hidden x-axis.
func newComparisonChart(report *analytics.Report, currentPeriod timeline, columns ...string) *charts.Line {
	lineChart := newLineChart(currentPeriod)
	for _, column := range columns {
		lineChart.AddSeries(column, nil, series{values: currentPeriod.getCounts(column)}.setData, charts.WithAreaStyleOpts(opts.AreaStyle{Origin: "start"}))
	}
	if previousTable := report.FindTable("previous_series"); previousTable != nil && len(previousTable.Rows) > 0 {
		previousPeriod := currentPeriod.alignPreviousPeriod(report, previousTable)
		lineChart.ExtendXAxis(opts.XAxis{Show: opts.Bool(false), Data: previousPeriod.labels})
		for _, column := range columns {
			lineChart.AddSeries(column, nil, series{values: previousPeriod.getCounts(column)}.setData, charts.WithLineChartOpts(opts.LineChart{XAxisIndex: 1}))
		}
	}
	return lineChart
}

// newStackedChart returns a stacked bar chart, or a stacked area chart if there are more than
// maxBarCount buckets.
func newStackedChart(buckets timeline, seriesList ...series) chart {
	if len(buckets.labels) > maxBarCount {
		c := newLineChart(buckets, seriesList...)
		c.SetSeriesOptions(charts.WithLineChartOpts(opts.LineChart{Stack: "all", Step: "middle"}))
		return c
	}
	c := charts.NewBar().SetXAxis(buckets.labels)
	for _, s := range seriesList {
		c.AddSeries(s.name, nil, s.setData, charts.WithBarChartOpts(opts.BarChart{Stack: "all", BarCategoryGap: "25%"}))
	}
	return c
}

// newStatusPie returns a pie chart of the hits in table, grouped by getSliceName and ordered by status
// code.
func newStatusPie(table *analytics.Table, getSliceName func(status int64) string) *charts.Pie {
	hitsBySlice := map[string]int64{}
	statuses := make([]int64, len(table.Rows))
	for row := range table.Rows {
		statuses[row] = table.GetInt(row, "status")
		hitsBySlice[getSliceName(statuses[row])] += table.GetInt(row, "hits")
	}
	slices.Sort(statuses)
	var data []opts.PieData
	for _, status := range statuses {
		if name := getSliceName(status); len(data) == 0 || data[len(data)-1].Name != name {
			data = append(data, opts.PieData{Name: name, Value: hitsBySlice[name]})
		}
	}
	return charts.NewPie().AddSeries("hits", data, charts.WithPieChartOpts(opts.PieChart{Radius: []string{"68%", "94%"}}))
}

// newWeekHeatMap returns a heat map of column with one cell [hour, weekday, count] for each hour of
// the week. Weekday 0 is Monday.
func newWeekHeatMap(table *analytics.Table, column string) *charts.HeatMap {
	var counts [7][24]int64
	for row := range table.Rows {
		counts[table.GetInt(row, "weekday")-1][table.GetInt(row, "hour")] = table.GetInt(row, column)
	}
	var data []opts.HeatMapData
	for weekday, hours := range counts {
		for hour, count := range hours {
			data = append(data, opts.HeatMapData{Value: []int64{int64(hour), int64(weekday), count}})
		}
	}
	return charts.NewHeatMap().AddSeries(column, data)
}

func newMapChart(mapName string, table *analytics.Table, nameColumn, countColumn string) *charts.Map {
	data := []opts.MapData{}
	for row := range table.Rows {
		if name, count := table.GetText(row, nameColumn), table.GetInt(row, countColumn); name != "" && count > 0 {
			data = append(data, opts.MapData{Name: name, Value: count})
		}
	}
	mapChart := charts.NewMap()
	mapChart.RegisterMapType(mapName)
	return mapChart.AddSeries(countColumn, data)
}
