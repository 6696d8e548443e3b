package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// Each request of these tests has a number in its path, and the stored hits are
// compared by number: in a total, a lost line would hide a duplicate.

// formatRequestPath returns the path of request n.
func formatRequestPath(n int) string { return "/n/" + strconv.Itoa(n) }

// formatRequestLine returns request n as a browser's page view in the combined format.
func formatRequestLine(n int) string {
	return `203.0.113.9 - - [10/Mar/2025:12:00:00 +0000] "GET ` + formatRequestPath(n) +
		` HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"` + "\n"
}

// formatRequestLines returns the lines of the requests from first to last, inclusive.
func formatRequestLines(first, last int) string {
	var lines strings.Builder
	for _, n := range makeRange(first, last) {
		lines.WriteString(formatRequestLine(n))
	}
	return lines.String()
}

// makeRange returns the numbers from first to last, inclusive.
func makeRange(first, last int) []int {
	var numbers []int
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// appendFile appends text to the file at path, as nginx does, and creates the file if necessary.
func appendFile(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must.Succeed(t, err)
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

// pathCounts maps each path to its hit count.
type pathCounts map[string]int

// diffRequests returns the expected paths that are missing, and the paths that were counted
// too often. A number may occur in expected more than once.
func (got pathCounts) diffRequests(expected ...[]int) (lost, extra []string) {
	surplus := pathCounts{}
	maps.Copy(surplus, got)
	for _, n := range slices.Concat(expected...) {
		surplus[formatRequestPath(n)]--
		if surplus[formatRequestPath(n)] < 0 {
			lost = append(lost, formatRequestPath(n))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(surplus)) {
		extra = append(extra, slices.Repeat([]string{path}, max(surplus[path], 0))...)
	}
	return lost, extra
}

func describeDifference(lost, extra []string) string {
	return fmt.Sprintf("%d lost %.40q, %d extra %.40q", len(lost), lost[:min(len(lost), 10)], len(extra), extra[:min(len(extra), 10)])
}

// fetchPageCounts requests the page view counts of up to 10,000 paths. A real nginx's
// requests are among them only with --include-bots, since Go's client is a bot.
func (s *process) fetchPageCounts() pathCounts {
	s.t.Helper()
	counts := pathCounts{}
	for _, page := range s.fetchReport("tables=pages&limit=10000").Pages {
		counts[page.Path] = int(page.PV)
	}
	return counts
}

// waitForRequests waits until the API reports the expected requests, and fails if it reports
// any other or a duplicate. To verify that no more follow, append a sentinel line and
// wait for it too.
func (s *process) waitForRequests(expected ...[]int) {
	s.t.Helper()
	for deadline := time.Now().Add(must.Timeout); ; time.Sleep(100 * time.Millisecond) {
		lost, extra := s.fetchPageCounts().diffRequests(expected...)
		if len(extra) > 0 || len(lost) > 0 && time.Now().After(deadline) {
			s.t.Fatalf("%s\n%s", describeDifference(lost, extra), s.getOutput())
		} else if len(lost) == 0 {
			return
		}
	}
}

// queryPathCounts returns the hit count of every path in dataDir, without the row limit of the API.
func queryPathCounts(t testing.TB, dataDir string) pathCounts {
	t.Helper()
	var rows []struct {
		Path string
		Hits int
	}
	result := runWeir(t, "sql", "--data", dataDir, "--format", "json", "SELECT path, count(*) AS hits FROM hits GROUP BY path")
	if err := json.Unmarshal([]byte(result.stdout), &rows); err != nil {
		t.Fatalf("%v in %.300q", err, result.stdout)
	}
	counts := pathCounts{}
	for _, row := range rows {
		counts[row.Path] = row.Hits
	}
	return counts
}

// assertStoredRequests fails unless dataDir contains exactly the expected requests.
func assertStoredRequests(t testing.TB, dataDir string, expected ...[]int) {
	t.Helper()
	if lost, extra := queryPathCounts(t, dataDir).diffRequests(expected...); len(lost)+len(extra) > 0 {
		t.Fatal(describeDifference(lost, extra))
	}
}
