package analytics

// Totals are the figures of a whole range. Rates are between 0 and 1. To add one, compute
// its inputs in sql/totals.sql, and add it here, to newTotals and to Figures.
type Totals struct {
	Hits         int64   `json:"hits"`
	Bytes        int64   `json:"bytes"`
	PV           int64   `json:"pv"`
	UV           int64   `json:"uv"`
	IPs          int64   `json:"ips"`
	Visits       int64   `json:"visits"`
	BounceRate   float64 `json:"bounce_rate"`
	VisitSeconds float64 `json:"visit_seconds"`
	Errors       int64   `json:"errors"` // hits with a 5xx status
	ErrorRate    float64 `json:"error_rate"`
}

// newTotals converts the result of the totals metric, which has at most one row.
func newTotals(table *Table) *Totals {
	if len(table.Rows) == 0 {
		return new(Totals)
	}
	getCount := func(column string) int64 { return table.GetInt(0, column) }
	getRatio := func(numerator, denominator string) float64 {
		return float64(getCount(numerator)) / float64(max(getCount(denominator), 1))
	}
	return &Totals{
		Hits: getCount("hits"), Bytes: getCount("bytes"), PV: getCount("pv"), UV: getCount("uv"), IPs: getCount("ips"), Visits: getCount("visits"),
		BounceRate: getRatio("bounces", "visits"), VisitSeconds: getRatio("visit_millis", "visits") / 1000,
		Errors: getCount("errors"), ErrorRate: getRatio("errors", "hits"),
	}
}

// Unit selects how a figure is formatted for a reader.
type Unit int

// The units.
const (
	UnitCount Unit = iota
	UnitBytes
	UnitSeconds
	UnitRate      // shown as a percentage with one decimal
	UnitSmallRate // shown as a percentage with two decimals
)

// Figure is one value of Totals, for outputs that list all of them.
type Figure struct {
	Key   string // as in JSON
	Value any    // an int64 or a float64
	Unit  Unit
	// Heading and Position place the figure in the text report, which omits one with no Heading.
	Heading  string
	Position int
}

// Figures returns the fields of t, in order.
func (t *Totals) Figures() []Figure {
	return []Figure{
		{"hits", t.Hits, UnitCount, "hits", 7},
		{"bytes", t.Bytes, UnitBytes, "sent", 8},
		{"pv", t.PV, UnitCount, "PV", 1},
		{"uv", t.UV, UnitCount, "UV", 2},
		{"ips", t.IPs, UnitCount, "IPs", 6},
		{"visits", t.Visits, UnitCount, "visits", 3},
		{"bounce_rate", t.BounceRate, UnitRate, "bounce", 4},
		{"visit_seconds", t.VisitSeconds, UnitSeconds, "length", 5},
		{Key: "errors", Value: t.Errors},
		{"error_rate", t.ErrorRate, UnitSmallRate, "5xx", 9},
	}
}
