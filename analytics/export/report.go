// Package export writes reports and tables as plain text and as CSV.
package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"weir/analytics"
)

// DefaultRows is the default row limit of a ranking in a text report.
const DefaultRows = 10

// DefaultTables are the tables of a text report whose query names none.
var DefaultTables = []string{
	"totals", "days", "statuses", "server_errors", "not_found", "countries", "pages", "referrers", "browsers", "bots", "outcomes", "clients",
}

// WriteReport writes r as text. It truncates the countries table, to which the limit of
// a query does not apply, to maxCountryRows.
func WriteReport(out io.Writer, r *analytics.Report, maxCountryRows int) error {
	w := bufio.NewWriter(out)
	if r.Stored.From == "" {
		fmt.Fprintln(w, "No hits")
	} else {
		fmt.Fprintf(w, "%s to %s, days in %s\n", r.Range.From, r.Range.To, r.Timezone)
	}
	if r.Site != "" {
		fmt.Fprintf(w, "Site: %s\n", EscapeControls(r.Site))
	}
	for _, f := range r.Filters {
		fmt.Fprintf(w, "Filter: %s\n", EscapeControls(f.String()))
	}
	WriteLines(w, r.Lines)
	if r.Totals != nil {
		fmt.Fprintln(w)
		writeTable(w, newTotalsTextTable(r), true)
	}
	if len(r.NoPV) > 0 {
		fmt.Fprintln(w, "\n"+ExplainNoPV(r.NoPV))
	}
	if r.ProxyWarning != nil {
		fmt.Fprintf(w, "\n%s\n", r.ProxyWarning)
	}
	for _, table := range r.Tables {
		if len(table.Rows) == 0 {
			continue
		}
		if table.Name == "outcomes" {
			fmt.Fprintln(w, "\nFrom hits to PV")
			writeTable(w, newOutcomesTextTable(table), true)
			continue
		}
		shown := *table
		if table.Name == "countries" {
			shown.Rows = shown.Rows[:min(len(shown.Rows), maxCountryRows)]
		}
		title := strings.ReplaceAll(table.Name, "_", " ")
		fmt.Fprintf(w, "\n%s%s\n", strings.ToUpper(title[:1]), title[1:])
		writeTable(w, &shown, true)
	}
	if r.FindTable("countries") != nil {
		fmt.Fprintln(w, "\nIP Geolocation by DB-IP: https://db-ip.com")
	}
	if r.FindTable("networks") != nil {
		fmt.Fprintln(w, "\nNetworks by DB-IP (db-ip.com), RouteViews (routeviews.org) and the NRO (nro.net)")
	}
	return w.Flush()
}

// WriteLines writes the line counts, and each reason for exclusion or rejection.
func WriteLines(w io.Writer, lines analytics.Lines) {
	fmt.Fprintf(w, "Lines: %s read, %s counted, %s excluded, %s rejected\n",
		humanize.Comma(lines.Read), humanize.Comma(lines.Counted), humanize.Comma(lines.Excluded), humanize.Comma(lines.Rejected))
	writeCauses := func(verb string, causes []analytics.Cause) {
		for _, c := range causes {
			fmt.Fprintf(w, "  %s %s: %s", humanize.Comma(c.Lines), verb, EscapeControls(c.Reason))
			if len(c.FirstLocations) > 0 {
				fmt.Fprintf(w, "; first at %s", EscapeControls(strings.Join(c.FirstLocations, ", ")))
			}
			fmt.Fprintln(w)
		}
	}
	writeCauses("excluded", lines.Exclusions)
	writeCauses("rejected", lines.Rejections)
}

// ExplainNoPV returns a sentence that lists causes, the reasons why no hit was a page view.
func ExplainNoPV(causes []analytics.Cause) string {
	var clauses []string
	for _, c := range causes {
		clause := humanize.Comma(c.Lines) + " " + c.Reason
		if c.Reason == analytics.BotReason {
			clause += " (--include-bots counts those)"
		}
		clauses = append(clauses, clause)
	}
	return "PV is zero. Of the hits: " + strings.Join(clauses, "; ") + "."
}

// newTotalsTextTable returns the report's totals, and the previous ones if it has any.
func newTotalsTextTable(r *analytics.Report) *analytics.Table {
	table := &analytics.Table{Columns: []string{""}}
	for _, f := range listShownFigures(r.Totals) {
		table.Columns = append(table.Columns, f.Heading)
	}
	addRow := func(label string, totals *analytics.Totals) {
		row := []any{label}
		for _, f := range listShownFigures(totals) {
			row = append(row, formatFigure(f))
		}
		table.Rows = append(table.Rows, row)
	}
	addRow("Total", r.Totals)
	if r.Previous != nil {
		addRow("Before", r.Previous)
	}
	return table
}

func listShownFigures(totals *analytics.Totals) []analytics.Figure {
	figures := slices.DeleteFunc(totals.Figures(), func(f analytics.Figure) bool { return f.Heading == "" })
	slices.SortStableFunc(figures, func(a, b analytics.Figure) int { return cmp.Compare(a.Position, b.Position) })
	return figures
}

// formatFigure returns the table cell of f.
func formatFigure(f analytics.Figure) any {
	switch f.Unit {
	case analytics.UnitBytes:
		return formattedNumber(humanize.Bytes(uint64(f.Value.(int64))))
	case analytics.UnitSeconds:
		return formattedNumber(time.Duration(f.Value.(float64) * float64(time.Second)).Round(time.Second).String())
	case analytics.UnitRate:
		return formattedNumber(fmt.Sprintf("%.1f%%", 100*f.Value.(float64)))
	case analytics.UnitSmallRate:
		return formattedNumber(fmt.Sprintf("%.2f%%", 100*f.Value.(float64)))
	}
	return f.Value
}
