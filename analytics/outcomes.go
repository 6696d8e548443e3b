package analytics

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"weir/etl/warehouse/schema"
)

// BotReason is the reason in Report.NoPV that Config.IncludeBots would remove.
const BotReason = "from a bot"

const isPageRequestCondition = "(kind = 'page' OR page_rule <> '')"

// outcomeDimension is the first rule that prevents a hit from being a PV, or pvOutcome. It
// is computed in SQL, and not stored.
var outcomeDimension = schema.Column{Name: "outcome", Filter: schema.MatchLowercase}

const pvOutcome = "pv"

// outcome is a value of outcomeDimension.
type outcome struct {
	name       string
	condition  string // in SQL; it applies if that of no earlier outcome does
	noPVReason string
}

// outcomes are in the order in which the rules take all hits down to the PVs.
var outcomes = []outcome{
	{"method", "NOT " + isPageRequestCondition + " AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304))", "not a GET"},
	{"status", "status NOT IN (200, 304)", "not answered 200 or 304"},
	{"asset", "kind = 'asset'", "an asset"},
	{"api", "kind = 'api'", "an API call"},
	{"feed", "kind = 'feed'", "a feed"},
	{"probe", "kind = 'probe'", "a probe"},
	{"background", "kind = 'background' AND page_rule = ''", "a background request"},
	{"embedded", "page_rule = 'embedded'", "a background request"},
	{"frame", "page_rule = 'frame'", "a background request"},
	{"prefetch", "page_rule = 'prefetch'", "a background request"},
	{"subrequest", "page_rule = 'subrequest'", "a background request"},
	{"bot", "NOT is_pv AND bot_reason = ''", BotReason},
	{"suspected", "NOT is_pv", BotReason},
	{pvOutcome, "true", ""},
}

// outcomeExpression computes outcomeDimension from the columns of a hit and is_pv.
var outcomeExpression = renderOutcomeCase("CASE", func(_ int, o outcome) (string, string) { return o.condition, "'" + o.name + "'" })

// outcomeOrder sorts by outcomeDimension in the order of the rules.
var outcomeOrder = renderOutcomeCase("CASE outcome", func(index int, o outcome) (string, string) { return "'" + o.name + "'", strconv.Itoa(index) })

// renderOutcomeCase returns a CASE expression that starts with head, and has a branch for each outcome.
func renderOutcomeCase(head string, renderBranch func(index int, o outcome) (when, then string)) string {
	clauses := []string{head}
	for index, o := range outcomes {
		when, then := renderBranch(index, o)
		clauses = append(clauses, "WHEN "+when+" THEN "+then)
	}
	return strings.Join(append(clauses, "END"), " ")
}

// listNoPVCauses converts the table outcomes to its form in Report.NoPV, most hits first.
func listNoPVCauses(table *Table) (causes []Cause) {
	for row := range table.Rows {
		reason := outcomes[slices.IndexFunc(outcomes, func(o outcome) bool { return o.name == table.GetText(row, "outcome") })].noPVReason
		if len(causes) == 0 || causes[len(causes)-1].Reason != reason {
			causes = append(causes, Cause{Reason: reason})
		}
		causes[len(causes)-1].Lines += table.GetInt(row, "hits")
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Lines, a.Lines), strings.Compare(a.Reason, b.Reason))
	})
	return causes
}
