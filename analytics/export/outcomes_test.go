package export

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/internal/testutil/must"
)

func TestOutcomesTextTableHasZeroPVAndUnknownOutcome(t *testing.T) {
	outcomes := &analytics.Table{
		Columns: []string{"outcome", "hits", "remaining"},
		Rows:    [][]any{{"api", int64(1200), int64(3)}, {"new_rule", int64(3), int64(0)}},
	}
	var got strings.Builder
	writeTable(&got, newOutcomesTextTable(outcomes), true)

	const expected = `
               removed  remaining  outcome
  All hits           -      1,203  -
  - API calls    1,200          3  api
  - new_rule         3          0  new_rule
  Page views         -          0  pv
`
	if diff := cmp.Diff(expected[1:], got.String()); diff != "" {
		t.Errorf("-expected +got:\n%s", diff)
	}
}

func TestWriteReportDoesNotTruncateBotReason(t *testing.T) {
	const reason = "probes,refusals,no_assets,hosting,http11,old_browser,only_home_page"
	report := &analytics.Report{Tables: []*analytics.Table{{Name: "bot_reasons", Columns: []string{"bot_reason"}, Rows: [][]any{{reason}}}}}
	var got strings.Builder
	must.Succeed(t, WriteReport(&got, report, DefaultRows))
	if !strings.Contains(got.String(), reason) {
		t.Errorf("the report does not contain %q:\n%s", reason, got.String())
	}
}
