package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

const firefoxUserAgent = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"

// formatPageView returns the line of a browser's page view on 10 March 2025, in the combined format.
func formatPageView(client, timeOfDay, target string) string {
	return fmt.Sprintf(`%s - - [10/Mar/2025:%s +0000] "GET %s HTTP/1.1" 200 100 "-" "%s"`+"\n", client, timeOfDay, target, firefoxUserAgent)
}

// generateLog returns a synthetic log of hitCount hits over three days.
func generateLog(t testing.TB, seed uint64, hitCount int) string {
	t.Helper()
	var log strings.Builder
	config := traffic.Config{Seed: seed, Start: time.Date(2025, 3, 10, 0, 0, 0, 0, time.UTC), Span: 72 * time.Hour, Hits: hitCount}
	must.Succeed(t, traffic.Write(&log, config, traffic.Hit.AppendCombined))
	return log.String()
}

// compressText compresses text with zstd if extension is ".zst", and otherwise with gzip.
func compressText(t testing.TB, extension, text string) string {
	t.Helper()
	var compressed strings.Builder
	var w io.WriteCloser = gzip.NewWriter(&compressed)
	switch extension {
	case ".zst":
		w = must.Get(zstd.NewWriter(&compressed))
	case ".xz":
		w = must.Get(xz.NewWriter(&compressed))
	}
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal("compressing:", err)
	}
	return compressed.String()
}

func TestReportIsIndependentOfEncodingAndCompression(t *testing.T) {
	t.Parallel()
	plainLog := generateLog(t, 3, 300) + formatPageView("192.0.2.1", "12:00:00", "/中文/é")
	crlf := strings.ReplaceAll(plainLog, "\n", "\r\n")
	encodeText := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		must.Succeed(t, err)
		return encoded
	}
	splitIndex := strings.Index(plainLog[len(plainLog)/2:], "\n") + len(plainLog)/2 + 1
	variants := map[string]string{
		"CRLF":                 crlf,
		"BOM and CRLF":         "\ufeff" + crlf,
		"two files joined":     "\ufeff" + plainLog[:splitIndex] + "\ufeff" + plainLog[splitIndex:],
		"no last newline":      strings.TrimSuffix(plainLog, "\n"),
		"blank lines":          "\n \n" + strings.ReplaceAll(plainLog, "\n", "\n\n") + "\t\n",
		"trailing blanks":      strings.ReplaceAll(plainLog, "\n", " \t\n"),
		"CRLF converted twice": strings.ReplaceAll(plainLog, "\n", "\r\r\n"),
		"CR":                   strings.ReplaceAll(plainLog, "\n", "\r"),
		"DOS EOF marker":       crlf + "\x1a",
		"UTF-16LE":             encodeText(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf),
		"UTF-16BE":             encodeText(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plainLog),
		"a hole":               plainLog[:splitIndex] + strings.Repeat("\x00", 9<<20) + plainLog[splitIndex:],
		"a hole for a newline": plainLog[:splitIndex-1] + strings.Repeat("\x00", 4096) + plainLog[splitIndex:],
		"gzip members":         compressText(t, ".gz", plainLog[:splitIndex]) + compressText(t, ".gz", plainLog[splitIndex:]),
		"zstd":                 compressText(t, ".zst", plainLog),
	}
	runJSONReport := func(t *testing.T, content string) string {
		return runWeir(t, "report", "--format", "json", writeFile(t, t.TempDir(), "access.log", content)).stdout
	}
	expected := runJSONReport(t, plainLog)
	parseReport(t, expected).assertMetrics(t, map[string]int64{"hits": 301, "rejected": 0})
	for name, content := range variants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(expected, runJSONReport(t, content)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReportReadsDirectoryWithRotationsOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "shop.example.com.access.log", formatRequestLines(1, 10))
	writeFile(t, dir, "shop.example.com.access.log.1", formatRequestLines(11, 20))
	writeFile(t, dir, "shop.example.com.access.log.1.gz", compressText(t, ".gz", formatRequestLines(11, 20))) // logrotate has not yet removed the original
	writeFile(t, dir, "old/blog.example.com-20250309.log.zst", compressText(t, ".zst", formatRequestLines(21, 25)))
	writeFile(t, dir, "error.log", "2025/03/10 12:00:00 [error] 7#7: *1 open() failed\n")
	writeFile(t, dir, ".access.log.swp", formatRequestLines(26, 30))
	writeFile(t, dir, "empty.log", "")
	writeFile(t, dir, "api.access.log", "200|in an undetectable format\n")

	result := runWeir(t, "report", "--format", "json", dir)
	parseReport(t, result.stdout).assertMetrics(t, map[string]int64{
		"read": 26, "rejected": 1, "hits": 25, "site shop.example.com": 20, "site blog.example.com": 5,
	})
	for _, expected := range []string{"skipped " + filepath.Join(dir, "error.log"), "access.log.1.gz repeats an earlier file"} {
		if !strings.Contains(result.stderr, expected) {
			t.Errorf("stderr lacks %q:\n%s", expected, result.stderr)
		}
	}
}

func TestReportReadsStandardInput(t *testing.T) {
	t.Parallel()
	cmd := newWeirCommand(t, "report", "--format", "json", "-")
	cmd.Stdin = strings.NewReader(compressText(t, ".gz", formatRequestLines(1, 7)))
	parseReport(t, runCommand(t, cmd).stdout).assertMetrics(t, map[string]int64{"hits": 7, "site default": 7})
}

func TestTruncatedArchiveYieldsCompleteLinesAndWarning(t *testing.T) {
	t.Parallel()
	archive := compressText(t, ".gz", generateLog(t, 4, 5000))
	result := runWeir(t, "report", "--format", "json", writeFile(t, t.TempDir(), "access.log.gz", archive[:len(archive)/2]))
	if r := parseReport(t, result.stdout); r.Totals.Hits < 1500 || r.Totals.Hits > 3000 || r.Lines.Rejected != 0 {
		t.Errorf("%d hits and %d rejected, expected about half of 5000 and none", r.Totals.Hits, r.Lines.Rejected)
	}
	if !strings.Contains(result.stderr, "cut off") {
		t.Errorf("no warning: %q", result.stderr)
	}
}

func TestReportHasLocationButNotTextOfRejectedLines(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tooLong := formatPageView("192.0.2.1", "12:00:00", "/"+strings.Repeat("a", 1<<20))
	huge := strings.Repeat("x", 10<<20) + "\n"
	log := writeFile(t, dir, "access.log", formatRequestLine(1)+"\nsecret \x1b[2J\n"+tooLong+huge+formatRequestLine(2))
	for _, format := range []string{"text", "json", "csv", "html"} {
		result := runWeir(t, "report", "--format", format, log)
		if !strings.Contains(result.stdout, "access.log:3") || !strings.Contains(result.stdout, "access.log:5") || strings.Contains(result.stdout, "secret \x1b") {
			t.Errorf("%s does not locate lines 3 and 5, or shows one", format)
		}
		if !strings.Contains(result.stderr, `secret \x1B[2J`) || strings.Contains(result.stderr, "\x1b") {
			t.Errorf("%s: the sample is missing or not escaped: %.400q", format, result.stderr)
		}
	}
	runReport(t, log).assertMetrics(t, map[string]int64{"read": 5, "counted": 2, "rejected": 3})
}

func TestReportExplainsZeroPV(t *testing.T) {
	t.Parallel()
	lines := strings.Replace(formatRequestLine(1), "Mozilla/5.0", "curl/8.5.0 Googlebot", 1) + formatPageView("192.0.2.1", "12:00:00", "/a.css")
	result := runWeir(t, "report", writeFile(t, t.TempDir(), "access.log", lines))
	if !strings.Contains(result.stdout, "1 an asset; 1 from a bot (--include-bots") {
		t.Error(result.stdout)
	}
	result = runWeir(t, "report", "--exclude-path", "/*", writeFile(t, t.TempDir(), "access.log", lines))
	if !strings.Contains(result.stdout, "PV is zero. Of the hits: 2 excluded by path /*") {
		t.Error(result.stdout)
	}
}

func TestNginxConfProvidesLogsFormatsAndSites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	conf := writeFile(t, dir, "nginx.conf", fmt.Sprintf(`pid %[1]s/nginx.pid; events {} http {
		log_format tabs '$status\t$msec\t$remote_addr\t$request\t$http_referer';
		include %[1]s/sites/*.conf; }`, dir))
	writeFile(t, dir, "sites/shop.conf", fmt.Sprintf(`server {
		server_name shop.example.com *.store.example; # access_log /nowhere.log;
		access_log %s/logs/a.log tabs; }`, dir))
	writeFile(t, dir, "logs/a.log", "200\t1741608000.000\t192.0.2.1\tGET /new HTTP/1.1\thttps://m.store.example/\n")
	writeFile(t, dir, "logs/a.log.1.gz", compressText(t, ".gz", formatPageView("192.0.2.1", "11:00:00", "/before-the-format-changed")))

	expected := map[string]int64{"hits": 2, "rejected": 0, "site shop.example.com": 2}
	runReport(t, "--nginx-conf", conf).assertMetrics(t, expected)
	runReport(t, conf, "--filter", "referrer_kind=internal").assertMetrics(t, map[string]int64{"hits": 1, "page /new": 1})
	s := startWeir(t, "run", "--nginx-conf", conf)
	s.waitForLines(2)
	s.fetchReport("").assertMetrics(t, expected)
}

func TestLogPathVariableDeterminesSite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	conf := writeFile(t, dir, "nginx.conf", fmt.Sprintf(`pid %[1]s/nginx.pid; events {} http {
		access_log %[1]s/logs/$host.log; server { server_name a.example b.example; } }`, dir))
	writeFile(t, dir, "logs/a.example.log", formatRequestLine(1))
	writeFile(t, dir, "logs/b.example.log", formatRequestLine(2))
	writeFile(t, dir, "logs/b.example.log.1", formatRequestLine(3))
	writeFile(t, dir, "logs/c.example.log.2.gz", compressText(t, ".gz", formatRequestLine(4)))
	expected := map[string]int64{"site a.example": 1, "site b.example": 2, "site c.example": 1}
	runReport(t, conf).assertMetrics(t, expected)

	s := startWeir(t, "run", conf)
	writeFile(t, dir, "logs/d.example.log", formatRequestLine(5))
	s.waitForLines(5)
	expected["site d.example"] = 1
	s.fetchReport("").assertMetrics(t, expected)
}

func TestInterruptCancelsReadFromIdlePipe(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	cmd := newWeirCommand(t, "report", "-")
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
	pipeReader, pipeWriter, err := os.Pipe()
	must.Succeed(t, err)
	defer pipeWriter.Close()
	cmd.Stdin = pipeReader
	must.Succeed(t, cmd.Start())
	defer time.AfterFunc(must.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	// The data exceeds the pipe buffer, so weir is reading when the write returns.
	if _, err := pipeWriter.WriteString(formatRequestLines(1, 2000)); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait() // the exit code is read from ProcessState
	if remainingFiles, _ := os.ReadDir(tmp); cmd.ProcessState.ExitCode() != 1 || len(remainingFiles) > 0 {
		t.Errorf("got %v and the temporary files %v, expected exit code 1 and none", cmd.ProcessState, remainingFiles)
	}
}

func TestReportSelectsTimeZone(t *testing.T) {
	t.Parallel()
	formatLine := func(timestamp string) string {
		return `192.0.2.1 - - [` + timestamp + `] "GET / HTTP/1.1" 200 1 "-" "` + firefoxUserAgent + "\"\n"
	}
	// Berlin's offset in winter, then one in summer; both are just after midnight.
	log := writeFile(t, t.TempDir(), "access.log", formatLine("10/Mar/2025:00:30:00 +0100")+formatLine("10/Jul/2025:00:30:00 +0200"))
	for _, c := range []struct{ systemZone, flag, zone, firstDay, lastDay string }{
		{"Europe/Berlin", "", "Europe/Berlin", "2025-03-10", "2025-07-10"},
		{"Africa/Lagos", "", "Africa/Lagos", "2025-03-10", "2025-07-09"},
		{"UTC", "", "the log's own clock", "2025-03-10", "2025-07-10"},
		{"Europe/Berlin", "utc", "UTC", "2025-03-09", "2025-07-09"},
		{"UTC", "+01:00", "UTC+01:00", "2025-03-10", "2025-07-09"},
	} {
		cmd := newWeirCommand(t, "report", "--format", "json", "--tz="+c.flag, log)
		cmd.Env = append(cmd.Env, "TZ="+c.systemZone)
		r := parseReport(t, runCommand(t, cmd).stdout)
		if !strings.Contains(r.Timezone, c.zone) || r.Days[0].Date != c.firstDay || r.Days[1].Date != c.lastDay {
			t.Errorf("%+v: got %s, %+v", c, r.Timezone, r.Days)
		}
	}
}

func TestReportRemovesTemporaryFiles(t *testing.T) {
	t.Parallel()
	tmp, home := t.TempDir(), t.TempDir()
	cmd := newWeirCommand(t, "report", "--table", "requests", writeFile(t, t.TempDir(), "access.log", formatRequestLines(1, 3)+"junk\n"))
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp, "HOME="+home)
	if result := runCommand(t, cmd); result.exitCode != 0 {
		t.Fatal(result.stderr)
	}
	for _, dir := range []string{tmp, home} {
		if remainingFiles, _ := os.ReadDir(dir); len(remainingFiles) > 0 {
			t.Errorf("got the files %v, expected none", remainingFiles)
		}
	}
}
