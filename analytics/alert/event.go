package alert

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"weir/analytics"
)

// The kinds of event, and the states of an alert.
const (
	Digest  = "digest"
	Errors  = "errors"
	Silence = "silence"

	Firing    = "firing"
	Recovered = "recovered"
)

const (
	maxListedRows = 3
	// Names from logs are truncated to maxNameRunes.
	maxNameRunes = 100
)

// Event is the webhook's payload. Its field names are public: user templates refer to
// them, and docs/jobs.md documents them.
type Event struct {
	Text  string    `json:"text"`
	ID    string    `json:"id"`
	Kind  string    `json:"kind"`
	State string    `json:"state,omitempty"`
	Host  string    `json:"host"`
	Time  time.Time `json:"time"`
	Since time.Time `json:"since,omitzero"`
	Day   string    `json:"day,omitempty"`

	Totals   analytics.Totals `json:"totals,omitzero"`
	Previous analytics.Totals `json:"previous,omitzero"`
	Window   Window           `json:"window,omitzero"`

	Sites    []Row `json:"sites,omitempty"`
	Pages    []Row `json:"pages,omitempty"`
	Failures []Row `json:"failures,omitempty"`
}

// Window holds the hit and 5xx counts of the last Minutes minutes.
type Window struct {
	Minutes   int     `json:"minutes"`
	Hits      int64   `json:"hits"`
	Errors    int64   `json:"errors"`
	ErrorRate float64 `json:"error_rate"`
}

// Row is an entry of a ranking: a site or path, and its count.
type Row struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// selectTopRows sums countColumn by the first column of ranking, and returns the
// maxListedRows largest sums.
func selectTopRows(ranking *analytics.Table, countColumn string) (rows []Row) {
	indexByName := map[string]int{}
	for i := range ranking.Rows {
		name := ranking.GetText(i, ranking.Columns[0])
		if _, seen := indexByName[name]; !seen {
			indexByName[name] = len(rows)
			rows = append(rows, Row{Name: fmt.Sprintf("%.*s", maxNameRunes, name)})
		}
		rows[indexByName[name]].Count += ranking.GetInt(i, countColumn)
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Count, a.Count) })
	return rows[:min(len(rows), maxListedRows)]
}

// withText returns a copy of e with Text formatted from the other fields.
func (e Event) withText() Event {
	const layout = "2006-01-02 15:04 -07:00"
	w := e.Window
	rate := fmt.Sprintf("%s of %s hits in the last %d min (%s)", humanize.Comma(w.Errors), humanize.Comma(w.Hits), w.Minutes, formatPercent(w.ErrorRate))
	var text string
	switch {
	case e.Kind == Digest:
		current, previous := e.Totals, e.Previous
		text = fmt.Sprintf("%s had %s PV%s, %s UV%s and %s hits%s, with %s answered 5xx.", e.Day,
			humanize.Comma(current.PV), formatChange(current.PV, previous.PV, " on a week before"), humanize.Comma(current.UV), formatChange(current.UV, previous.UV, ""),
			humanize.Comma(current.Hits), formatChange(current.Hits, previous.Hits, ""), formatPercent(current.ErrorRate))
	case e.Kind == Errors && e.State == Firing:
		text = "ALERT: server errors. 5xx answered " + rate + "."
	case e.Kind == Errors:
		text = "Recovered from the server errors of " + e.Since.Format(layout) + ". 5xx answered " + rate + "."
	case e.State == Firing:
		text = "ALERT: silence. No hits since " + e.Since.Format(layout) + "."
	default:
		text = "Recovered from the silence since " + e.Since.Format(layout) + ". Hits are arriving again."
	}
	e.Text = "weir on " + e.Host + ": " + text + formatRows("Sites by hits", e.Sites) + formatRows("Pages by PV", e.Pages) + formatRows("5xx by path", e.Failures)
	return e
}

func formatPercent(rate float64) string {
	return humanize.FtoaWithDigits(math.Round(10_000*rate)/100, 2) + "%"
}

func formatChange(current, previous int64, suffix string) string {
	if previous == 0 {
		return ""
	}
	return fmt.Sprintf(" (%+.0f%%%s)", 100*float64(current-previous)/float64(previous), suffix)
}

func formatRows(title string, rows []Row) string {
	if len(rows) == 0 {
		return ""
	}
	items := make([]string, len(rows))
	for i, row := range rows {
		items[i] = fmt.Sprintf("%s (%s)", escapeChatMarkup(row.Name), humanize.Comma(row.Count))
	}
	return "\n" + title + ": " + strings.Join(items, ", ")
}

// escapeChatMarkup percent-encodes the characters of name that a chat service could
// interpret as a mention, a link or markup. Any client can request /<!channel>.
func escapeChatMarkup(name string) string {
	var out strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || r == '/' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.ReplaceAll(url.QueryEscape(string(r)), "+", "%20"))
		}
	}
	return out.String()
}
