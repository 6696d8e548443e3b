package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func appendForwardedFor(line, forwarded string) string {
	return strings.TrimSuffix(line, "\n") + ` "` + forwarded + "\"\n"
}

// Each rule must give the same metrics in a report, in an import, and in a rebuild
// of hits that were stored without it.
func TestRulesApplyEquallyInReportImportAndRebuild(t *testing.T) {
	t.Parallel()
	log := writeFile(t, t.TempDir(), "access.log", strings.Join([]string{
		formatPageView("192.0.2.1", "12:00:00", "/item/1?x=1"),
		formatPageView("192.0.2.2", "12:00:01", "/item/2"),
		formatPageView("192.0.2.2", "12:00:02", "/item/2/reviews"),
		formatPageView("2001:db8::1", "12:00:03", "/admin/users"),
		formatPageView("198.51.100.7", "12:00:04", "/guide.PDF"),
		formatPageView("198.51.100.7", "12:00:05", "/model.stl"),
		appendForwardedFor(formatPageView("203.0.113.9", "12:00:06", "/"), "8.8.8.8"),
		appendForwardedFor(formatPageView("10.0.0.1", "12:00:07", "/"), "9.9.9.9, 203.0.113.9"),
	}, ""))
	for _, c := range []struct {
		args     []string
		expected map[string]int64
	}{
		{nil, map[string]int64{"hits": 8, "pv": 7, "ips": 5, "country US": 0}},
		{[]string{"--exclude-ip", "192.0.2.0/24,2001:db8::1"}, map[string]int64{"read": 8, "excluded": 4, "counted": 4, "hits": 4}},
		{[]string{"--exclude-path", "/admin/*", "--exclude-path", "/item/:id"}, map[string]int64{"excluded": 3, "page /item/2/reviews": 1}},
		{[]string{"--exclude-path", "/admin/*,/item/{id}", "--exclude-ip", "::ffff:198.51.100.0/120"}, map[string]int64{"excluded": 5}},
		{[]string{"--group-path", "/item/:id"}, map[string]int64{"page /item/:id": 2, "page /item/2/reviews": 1}},
		{[]string{"--assets=-pdf,+.stl"}, map[string]int64{"page /guide.PDF": 1, "page /model.stl": 0}},
		{[]string{"--assets=stl"}, map[string]int64{"page /guide.PDF": 1, "page /model.stl": 0}},
		{[]string{"--trusted-proxy", "203.0.113.0/24"}, map[string]int64{"ips": 6, "uv": 6}},
		{[]string{"--trusted-proxy", "none"}, map[string]int64{"ips": 6, "country US": 0}},
		{[]string{"--anonymize"}, map[string]int64{"ips": 4, "uv": 5}},
		{[]string{"--tz=-13:00"}, map[string]int64{"day 2025-03-09 hits": 8}},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) {
			t.Parallel()
			imported, rebuilt := t.TempDir(), t.TempDir()
			runWeir(t, slices.Concat([]string{"import", log, "--data", imported}, c.args)...)
			runWeir(t, "import", log, "--data", rebuilt)
			runWeir(t, "jobs", "--data", rebuilt)
			for range 2 { // a second rebuild changes nothing
				runWeir(t, slices.Concat([]string{"rebuild", "--data", rebuilt}, c.args)...)
			}
			runWeir(t, "import", log, "--data", rebuilt)

			direct := runReport(t, append(c.args, log)...)
			direct.assertMetrics(t, c.expected)
			for _, dataDir := range []string{imported, rebuilt} {
				if diff := cmp.Diff(direct.getMetrics(), runReport(t, "--data", dataDir).getMetrics()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestAnonymizeStoresNoAddressOrCredential(t *testing.T) {
	t.Parallel()
	line := `10.1.2.3 - alice [10/Mar/2025:12:00:00 +0000] "GET http://bob:pw@example.com/a HTTP/1.1" 200 1 "https://eve:pw@example.org/" "` +
		firefoxUserAgent + `" "8.8.4.4, [2001:db8:1:2::9]:80, pc7.example.net"` + "\n"
	dataDir := t.TempDir()
	runWeir(t, "import", "--data", dataDir, "--anonymize", writeFile(t, t.TempDir(), "access.log", line+formatPageView("pc7.dsl.example.net", "12:00:01", "/")))
	got := runWeir(t, "sql", "--data", dataDir, "--format", "csv", "SELECT * FROM hits").stdout
	for _, secret := range []string{"10.1.2.3", "8.8.4.4", "::9", "pc7", "alice", "bob", "eve", ":pw"} {
		if strings.Contains(got, secret) {
			t.Errorf("%q is stored:\n%s", secret, got)
		}
	}
	for _, expectedText := range []string{"10.1.2.0", "8.8.4.0, 2001:db8:1::", "*.example.net", "http://example.com/a"} {
		if !strings.Contains(got, expectedText) {
			t.Errorf("%q is not stored:\n%s", expectedText, got)
		}
	}
}

func TestRebuildWithSameRulesPreservesEveryColumn(t *testing.T) {
	t.Parallel()
	edgeCaseLines := `192.0.2.1 - - [10/Mar/2025:12:00:00 +0545] "\x16\x03\xA5" 400 0 "\xFF" "-"` + "\n" +
		`192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] "GET /common%20%D6\xD0 HTTP/1.0" 200 5` + "\n" +
		`{"msec":1741608000.123,"status":200,"uri":"/json","request_time":0.25,"upstream_response_time":"0.1, 0.1"}` + "\n" +
		`{"time":"2025-03-10 12:00:00","status":200,"uri":"/no-zone"}` + "\n"
	dataDir := t.TempDir()
	runWeir(t, "import", "--data", dataDir, "--tz", "America/New_York", writeFile(t, t.TempDir(), "access.log", generateLog(t, 5, 3000)+edgeCaseLines))
	dumpHits := func() string {
		return runWeir(t, "sql", "--data", dataDir, "--format", "csv", "FROM hits ORDER BY ALL").stdout
	}
	before := dumpHits()
	runWeir(t, "rebuild", "--data", dataDir)
	if diff := cmp.Diff(before, dumpHits()); diff != "" || strings.Count(before, "\n") != 3005 {
		t.Errorf("%d lines; %s", strings.Count(before, "\n"), diff)
	}
}

func TestRejectedLinesAreRetriedOnce(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	log := writeFile(t, t.TempDir(), "access.log", formatRequestLines(1, 3)+"200;1741608000.000;/n/4\n\xff junk\n200;1741608000.000;/n/5\n")
	runWeir(t, "import", log, "--data", dataDir)
	runReport(t, "--data", dataDir).assertMetrics(t, map[string]int64{"read": 6, "rejected": 3})
	for range 2 {
		runWeir(t, "retry", "--data", dataDir, "--log-format", "$status;$msec;$uri")
		runWeir(t, "import", log, "--data", dataDir, "--log-format", "$status;$msec;$uri")
		assertStoredRequests(t, dataDir, makeRange(1, 5))
		r := runReport(t, "--data", dataDir)
		r.assertMetrics(t, map[string]int64{"read": 6, "counted": 5, "rejected": 1})
		if expected := []string{log + ":5"}; !slices.Equal(r.Lines.Rejections[0].FirstLocations, expected) {
			t.Errorf("rejections: %+v, expected %v", r.Lines.Rejections, expected)
		}
	}
}

func TestOmittedRulesAreInheritedOrReported(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	runWeir(t, "import", "--data", dataDir, "--anonymize", writeFile(t, dir, "access.log", formatPageView("8.8.8.8", "12:00:00", "/")+"8.8.4.4;200;1741608000.000\n"))
	runWeir(t, "retry", "--data", dataDir, "--log-format", "$remote_addr;$status;$msec")
	if got := runWeir(t, "sql", "--data", dataDir, "--format", "csv", "SELECT client FROM hits ORDER BY 1").stdout; got != "client\n8.8.4.0\n8.8.8.0\n" {
		t.Errorf("clients: %q", got)
	}
	result := runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "other.log", formatRequestLine(1)))
	if !strings.Contains(result.stderr, `anonymize`) {
		t.Errorf("got %q, expected a warning about the missing anonymize rule", result.stderr)
	}
}
