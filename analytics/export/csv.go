package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"weir/analytics"
)

// WriteCSV writes a report that has a single table as that table. Any other report is
// written in long format, one value per line, under the header table,row,name,column,value,
// where name is the first cell of the value's row.
func WriteCSV(w io.Writer, r *analytics.Report) error {
	out := csv.NewWriter(w)
	if len(r.Tables) == 1 && r.Totals == nil {
		writeWideCSV(out, r.Tables[0])
	} else {
		writeLongCSV(out, append(buildSummaryTables(r), r.Tables...))
	}
	out.Flush()
	return out.Error()
}

func writeWideCSV(out *csv.Writer, t *analytics.Table) {
	_ = out.Write(t.Columns) // out.Error returns the first write error
	record := make([]string, len(t.Columns))
	for _, row := range t.Rows {
		for i, cell := range row {
			record[i] = formatCSVCell(cell)
		}
		_ = out.Write(record)
	}
}

func writeLongCSV(out *csv.Writer, tables []*analytics.Table) {
	_ = out.Write([]string{"table", "row", "name", "column", "value"})
	for _, t := range tables {
		for n, row := range t.Rows {
			for i := 1; i < len(row); i++ {
				_ = out.Write([]string{t.Name, strconv.Itoa(n + 1), formatCSVCell(row[0]), t.Columns[i], formatCSVCell(row[i])})
			}
		}
	}
}

// buildSummaryTables converts the fields of r other than Tables to tables.
func buildSummaryTables(r *analytics.Report) []*analytics.Table {
	filters := &analytics.Table{Name: "filters", Columns: []string{"dimension", "filter"}}
	for _, f := range r.Filters {
		filters.Rows = append(filters.Rows, []any{f.Dimension, f.String()})
	}
	return []*analytics.Table{
		{
			Name:    "report",
			Columns: []string{"site", "from", "to", "timezone", "credit"},
			Rows:    [][]any{{r.Site, r.Range.From, r.Range.To, r.Timezone, "IP Geolocation by DB-IP (https://db-ip.com); networks also by RouteViews (routeviews.org) and the NRO (nro.net)"}},
		},
		filters,
		{
			Name:    "lines",
			Columns: []string{"", "read", "counted", "excluded", "rejected"},
			Rows:    [][]any{{"", r.Lines.Read, r.Lines.Counted, r.Lines.Excluded, r.Lines.Rejected}},
		},
		newCauseTable("exclusions", r.Lines.Exclusions),
		newCauseTable("rejections", r.Lines.Rejections),
		newCauseTable("no_pv", r.NoPV),
		newTotalsCSVTable("totals", r.Range, r.Totals),
		newTotalsCSVTable("previous", r.PreviousRange, r.Previous),
	}
}

func newCauseTable(name string, causes []analytics.Cause) *analytics.Table {
	t := &analytics.Table{Name: name, Columns: []string{"reason", "lines", "first"}}
	for _, c := range causes {
		t.Rows = append(t.Rows, []any{c.Reason, c.Lines, strings.Join(c.FirstLocations, " ")})
	}
	return t
}

// newTotalsCSVTable returns a table with a row for totals, or with no row if totals is nil.
func newTotalsCSVTable(name string, span analytics.Span, totals *analytics.Totals) *analytics.Table {
	table := &analytics.Table{Name: name, Columns: []string{"range"}}
	if totals == nil {
		return table
	}
	row := []any{span.From + "/" + span.To}
	for _, f := range totals.Figures() {
		table.Columns, row = append(table.Columns, f.Key), append(row, f.Value)
	}
	table.Rows = [][]any{row}
	return table
}

func formatCSVCell(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case string:
		return escapeCSVText(cell)
	case float64:
		return strconv.FormatFloat(cell, 'f', -1, 64)
	}
	return fmt.Sprint(cell)
}

// escapeCSVText escapes log text so that a spreadsheet does not evaluate it as a formula,
// and a terminal does not interpret its control characters.
func escapeCSVText(text string) string {
	var out strings.Builder
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		out.WriteByte('\'')
	}
	for _, r := range text {
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\x%02X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
