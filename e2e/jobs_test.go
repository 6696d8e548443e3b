package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// webhookRecorder is a webhook server that records the "message" field of each request body.
type webhookRecorder struct {
	URL string

	mu       sync.Mutex
	messages []string
}

// webhookTemplate gives bodies such as {"message": "errors firing"}.
const webhookTemplate = `{"message": "{{.Kind}} {{.State}}{{.Day}}"}`

func startWebhookRecorder(t *testing.T) *webhookRecorder {
	h := new(webhookRecorder)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Message string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.URL.Path != "/SECRET" {
			http.NotFound(w, r)
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.messages = append(h.messages, body.Message)
	}))
	t.Cleanup(server.Close)
	h.URL = server.URL + "/SECRET"
	return h
}

func (r *webhookRecorder) getMessages() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.messages, ", ")
}

func formatSiteLines(site string, timestamp time.Time, status, count int) string {
	return strings.Repeat(fmt.Sprintf(`%s 192.0.2.1 - - [%s] "GET /?token=SECRET HTTP/1.1" %d 5 "https://a.example/?k=SECRET" "Firefox/128"`+"\n",
		site, timestamp.UTC().Format("02/Jan/2006:15:04:05 -0700"), status), count)
}

// getReportModTimes returns the modification time of each report in dir, by relative path.
func getReportModTimes(t *testing.T, dir string) map[string]time.Time {
	t.Helper()
	names, _ := fs.Glob(os.DirFS(dir), "*/[^.]*")
	modTimes := map[string]time.Time{}
	for _, name := range names {
		info, err := os.Stat(filepath.Join(dir, name))
		must.Succeed(t, err)
		modTimes[name] = info.ModTime()
	}
	return modTimes
}

func TestJobsWritesReportsAndSendsDigests(t *testing.T) {
	t.Parallel()
	dir, webhook := t.TempDir(), startWebhookRecorder(t)
	dataDir, reports := filepath.Join(dir, "data"), filepath.Join(dir, "data", "reports")
	makeMarchDate := func(day int) time.Time { return time.Date(2025, time.March, day, 12, 0, 0, 0, time.UTC) }
	runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "access.log",
		formatSiteLines("a.example", makeMarchDate(1), 200, 1)+formatSiteLines("a.example", makeMarchDate(2), 200, 2)+
			formatSiteLines("a.example", makeMarchDate(3), 200, 3)+formatSiteLines("b.example", makeMarchDate(3), 404, 4)))
	jobsArgs := []string{"jobs", "--data", dataDir, "--report-history", "2", "--webhook-template", writeFile(t, dir, "body.tmpl", webhookTemplate), "--webhook"}
	assertReportHits := func(name string, hits int64) {
		t.Helper()
		for _, extension := range []string{".html", ".csv", ".json"} {
			content, err := os.ReadFile(filepath.Join(reports, name+extension))
			if err != nil || strings.Contains(string(content), "=SECRET") {
				t.Fatalf("%s%s is missing or has a query string: %v", name, extension, err)
			}
			if extension == ".json" && parseReport(t, string(content)).Totals.Hits != hits {
				t.Errorf("%s: expected %d hits in %s", name, hits, content)
			}
		}
	}

	// A failing webhook does not block the reports, and its digest stays pending.
	if result := runCommand(t, newWeirCommand(t, append(jobsArgs, webhook.URL+"/wrong")...)); result.exitCode == 0 || !strings.Contains(result.stderr, "404") || strings.Contains(result.stderr, "SECRET") {
		t.Errorf("got %+v", result)
	}
	jobsArgs = append(jobsArgs, webhook.URL)
	initialModTimes := getReportModTimes(t, reports)
	if len(initialModTimes) != 12 {
		t.Errorf("got %v, expected 4 reports in 3 formats", initialModTimes)
	}
	assertReportHits("2025-03-02/a.example", 2)
	assertReportHits("2025-03-03/b.example", 4)
	assertReportHits("2025-03-03/_all", 7)

	runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "late.log", formatSiteLines("a.example", makeMarchDate(2).Add(time.Hour), 200, 5)))
	runWeir(t, jobsArgs...)
	assertReportHits("2025-03-02/a.example", 7)
	for name, modTime := range getReportModTimes(t, reports) {
		if rewritten := !modTime.Equal(initialModTimes[name]); rewritten != strings.HasPrefix(name, "2025-03-02") {
			t.Errorf("%s was rewritten: %t", name, rewritten)
		}
	}

	runWeir(t, slices.Concat(jobsArgs, []string{"--day", "2025-03-01"})...)
	assertReportHits("2025-03-01/a.example", 1)
	runWeir(t, jobsArgs...)
	if got := webhook.getMessages(); got != "digest 2025-03-03, digest 2025-03-01" {
		t.Errorf("the webhook received %q", got)
	}

	for args, expected := range map[string]string{
		"--day 2025-04-01":                     "has no hits",
		"--report-schedule sometimes":          "--report-schedule",
		"--report-sites=-1":                    "--report-sites",
		"--reports-dir " + os.DevNull + "/x":   "--reports-dir",
		"--webhook example.com/SECRET":         "--webhook:",
		"--webhook-template {{.Nothing}}":      "Nothing",
		"--webhook-template " + dir + "/none":  "name a file",
		"--alert-error-rate 5":                 "0.05 for 5%",
		"--alert-window 90s":                   "whole minutes",
		"--report-schedule CRON_TZ=Asia/Tokyo": "warehouse's clock",
	} {
		result := runCommand(t, newWeirCommand(t, slices.Concat(jobsArgs, strings.Fields(args))...))
		if result.exitCode == 0 || strings.Count(result.stderr, "\n") != 1 || !strings.Contains(result.stderr, expected) || strings.Contains(result.stderr, "SECRET") {
			t.Errorf("%s: expected one line with %q, got %+v", args, expected, result)
		}
	}
}

func TestRunSendsAlertsAndMissedReport(t *testing.T) {
	t.Parallel()
	dir, webhook, now := t.TempDir(), startWebhookRecorder(t), time.Now().UTC()
	missedDay := now.AddDate(0, 0, -3)
	lines := formatSiteLines("a.example", missedDay, 200, 1) + formatSiteLines("a.example", now, 502, 50)
	runArgs := []string{"run", writeFile(t, dir, "access.log", lines), "--data", filepath.Join(dir, "data"), "--reports-dir", filepath.Join(dir, "out"),
		"--webhook", webhook.URL, "--webhook-template", webhookTemplate, "--report-schedule", "0 23 * * *"}

	s := startWeir(t, append(runArgs, "--report-schedule", "off")...)
	s.waitUntil("the alert", func() bool { return webhook.getMessages() != "" })
	s.stop()

	writeFile(t, dir, "access.log", lines+formatSiteLines("a.example", time.Now(), 200, 5000))
	s = startWeir(t, runArgs...)
	expected := "errors firing, errors recovered, digest " + missedDay.Format(time.DateOnly)
	s.waitUntil("the recovery and the digest", func() bool { return len(webhook.getMessages()) >= len(expected) })
	s.stop()
	if got := webhook.getMessages(); !slices.Equal(slices.Sorted(strings.SplitSeq(got, ", ")), slices.Sorted(strings.SplitSeq(expected, ", "))) {
		t.Errorf("the webhook received %q, expected %q", got, expected)
	}
	if got := getReportModTimes(t, filepath.Join(dir, "out")); got[missedDay.Format(time.DateOnly)+"/a.example.html"].IsZero() {
		t.Errorf("got the reports %v", got)
	}
	if strings.Contains(s.getOutput(), "SECRET") {
		t.Errorf("the URL is in the log:\n%s", s.getOutput())
	}
}
