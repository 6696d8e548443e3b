package export

import (
	"cmp"

	"weir/analytics"
)

// pvOutcome is the outcome of the hits that no rule removed.
const pvOutcome = "pv"

// outcomeDescriptions says what each rule of the table outcomes removes.
var outcomeDescriptions = map[string]string{
	"method":     "not a GET, or malformed",
	"status":     "not answered 200 or 304",
	"asset":      "styles, scripts, images, downloads",
	"api":        "API calls",
	"feed":       "RSS, Atom and other feeds",
	"probe":      "probes for secrets or vulnerabilities",
	"background": "not a page, by its URL or headers",
	"embedded":   "requested by a page by itself",
	"frame":      "shown inside another page",
	"prefetch":   "fetched ahead of a click",
	"subrequest": "further lines for the same page",
	"bot":        "bots, by their user agent",
	"suspected":  "bots, by their behaviour",
}

// newOutcomesTextTable converts outcomes to a subtraction that starts with all hits and ends
// with the PV. outcomes has no row for pvOutcome if the PV is zero.
func newOutcomesTextTable(outcomes *analytics.Table) *analytics.Table {
	var hitCount, pvCount int64
	var ruleRows [][]any
	for row := range outcomes.Rows {
		outcome, hits := outcomes.GetText(row, "outcome"), outcomes.GetInt(row, "hits")
		hitCount += hits
		if outcome == pvOutcome {
			pvCount = hits
		} else {
			ruleRows = append(ruleRows, []any{"- " + cmp.Or(outcomeDescriptions[outcome], outcome), hits, outcomes.GetInt(row, "remaining"), outcome})
		}
	}
	rows := append([][]any{{"All hits", nil, hitCount, nil}}, ruleRows...)
	return &analytics.Table{
		Columns: []string{"", "removed", "remaining", "outcome"},
		Rows:    append(rows, []any{"Page views", nil, pvCount, pvOutcome}),
	}
}
