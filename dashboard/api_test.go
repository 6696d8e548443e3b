package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
)

func TestAPIPassesParametersToReporter(t *testing.T) {
	queries := make(chan analytics.Query, 1)
	url := startServer(t, Config{}, reporterFunc(func(ctx context.Context, q analytics.Query) (*analytics.Report, error) {
		if _, ok := ctx.Deadline(); !ok {
			t.Error("the query has no deadline")
		}
		queries <- q
		return newSampleReport(), nil
	}))
	for query, expected := range map[string]analytics.Query{
		"": {},
		"from=6d&to=2025-03-10T14:05&site=a.example&filter=status%3D5xx&filter=path!=/a%3Db&grain=hour&compare=week" +
			"&tables=totals,pages&search=%E4%B8%AD&limit=5&offset=10&format=json": {
			From: "6d", To: "2025-03-10T14:05", Site: "a.example",
			Filters: []analytics.Filter{{Dimension: "status", Value: "5xx"}, {Dimension: "path", Value: "/a=b", Exclude: true}},
			Grain:   analytics.Hour, Compare: analytics.CompareWeek, Tables: []string{"totals", "pages"}, Search: "中", Limit: 5, Offset: 10,
		},
	} {
		got := sendGet(t, url+"/api/v1/report?"+query)
		expectedBody, _ := json.Marshal(newSampleReport())
		if got.status != 200 || got.header.Get("Content-Type") != "application/json" || got.body != string(expectedBody)+"\n" {
			t.Fatalf("%q: got %d %s, expected the report as JSON", query, got.status, got.body)
		}
		if diff := cmp.Diff(expected, <-queries); diff != "" {
			t.Errorf("%q: %s", query, diff)
		}
	}
}

func parseErrorMessage(t *testing.T, response httpResponse) string {
	t.Helper()
	var body struct{ Error string }
	if err := json.Unmarshal([]byte(response.body), &body); err != nil {
		t.Fatalf("%v in %q", err, response.body)
	}
	return body.Error
}

func TestAPIRejectsInvalidParameters(t *testing.T) {
	url := startServer(t, Config{}, newFixedReporter(newSampleReport()))
	for query, expected := range map[string]string{
		"form=today":      `unknown parameter "form"`,
		"from=1d&from=2d": "more than once",
		"from=soon":       "not a date",
		"filter=status":   "has no value",
		"filter=color=1":  "cannot filter by",
		"limit=ten":       "not an integer",
		"limit=10001":     "not between",
		"offset=-1":       "not between",
		"tables=hits":     "no table",
		"grain=week":      "grain",
		"format=xml":      "neither json nor csv",
		"search=100%":     "percent-encode",
	} {
		if got := sendGet(t, url+"/api/v1/report?"+query); got.status != 400 || !strings.Contains(parseErrorMessage(t, got), expected) {
			t.Errorf("%s = %d %s, expected 400 with %q", query, got.status, got.body, expected)
		}
	}
}

func TestAPIMapsErrorsToStatusCodes(t *testing.T) {
	for _, c := range []struct {
		err      error
		status   int
		expected string
	}{
		{fmt.Errorf("plan: %w", analytics.QueryError("too many buckets")), 400, "too many buckets"},
		{context.DeadlineExceeded, 504, "narrow the range"},
		{errors.New("disk read failed"), 500, "disk read failed"},
	} {
		url := startServer(t, Config{}, reporterFunc(func(context.Context, analytics.Query) (*analytics.Report, error) { return nil, c.err }))
		if got := sendGet(t, url+"/api/v1/report"); got.status != c.status || !strings.Contains(parseErrorMessage(t, got), c.expected) {
			t.Errorf("%v: got %d %s, expected %d with %q", c.err, got.status, got.body, c.status, c.expected)
		}
	}
}

func TestAPICancelsQueryWhenClientDisconnects(t *testing.T) {
	requestCtx, cancelRequest := context.WithCancel(t.Context())
	contextErr := make(chan error, 1)
	url := startServer(t, Config{}, reporterFunc(func(ctx context.Context, _ analytics.Query) (*analytics.Report, error) {
		cancelRequest()
		<-ctx.Done()
		contextErr <- ctx.Err()
		return nil, ctx.Err()
	}))
	request, _ := http.NewRequestWithContext(requestCtx, http.MethodGet, url+"/view", nil)
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
	}
	if err := <-contextErr; !errors.Is(err, context.Canceled) {
		t.Errorf("got query context error %v, expected context.Canceled", err)
	}
}

func TestAPIReturnsCSV(t *testing.T) {
	url := startServer(t, Config{}, newFixedReporter(&analytics.Report{Tables: []*analytics.Table{newTable("pages", "path pv", []any{"/", int64(3)})}}))
	got := sendGet(t, url+"/api/v1/report?tables=pages&format=csv")
	if got.body != "path,pv\n/,3\n" || !strings.HasPrefix(got.header.Get("Content-Type"), "text/csv") {
		t.Errorf("got %v %q, expected the table as text/csv", got.header, got.body)
	}
}
