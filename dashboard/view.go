package dashboard

import (
	"slices"

	"weir/analytics"
)

// view is the data that the page renders.
type view struct {
	Report *analytics.Report `json:"report"`
	Charts chartSet          `json:"charts"`
}

// newView builds the charts of report, and omits the tables that the page shows only as charts.
func newView(report *analytics.Report) view {
	reportCopy := *report
	reportCopy.Tables = slices.DeleteFunc(slices.Clone(report.Tables), func(t *analytics.Table) bool {
		return slices.Contains([]string{"series", "previous_series", "days", "latency", "heatmap", "statuses"}, t.Name)
	})
	return view{Report: &reportCopy, Charts: buildCharts(report)}
}

// newStandaloneView returns the view for an HTML report, which may be shared. It omits the requests
// table, whose query strings can contain tokens, and truncates strings to bound the file size.
func newStandaloneView(report *analytics.Report) view {
	v := newView(report)
	if len(report.Sites) > 1 {
		v.Report.Sites = nil // only the served page's site selector needs the full list
	}
	v.Report.Tables = slices.DeleteFunc(v.Report.Tables, func(t *analytics.Table) bool { return t.Name == "requests" })
	for i, t := range v.Report.Tables {
		truncatedTable := &analytics.Table{Name: t.Name, Columns: t.Columns}
		for _, row := range t.Rows {
			row = slices.Clone(row)
			for column, cell := range row {
				if value, ok := cell.(string); ok {
					row[column] = truncateCell(value)
				}
			}
			truncatedTable.Rows = append(truncatedTable.Rows, row)
		}
		v.Report.Tables[i] = truncatedTable
	}
	return v
}

func truncateCell(value string) string {
	const maxCellBytes = 200
	for offset := range value {
		if offset >= maxCellBytes {
			return value[:offset] + "…"
		}
	}
	return value
}
