package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func TestUsageErrorPrintsOneLineWithHint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "access.log", formatRequestLines(1, 3))
	jsonLog := writeFile(t, t.TempDir(), "r.json", `{"msec":1741608000.123,"status":200}`+"\n")
	conflictingListener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { conflictingListener.Close() })
	importedDataDir, lockedDataDir := t.TempDir(), t.TempDir()
	runWeir(t, "import", log, "--data", importedDataDir)
	startWeir(t, "run", log, "--data", lockedDataDir)

	for expected, args := range map[string][]string{
		"does not exist: check the path":    {"report", dir + "/missing.log"},
		"missing.log does not exist":        {"run", dir + "/missing.log"},
		"--rotate":                          {"run", log, "--rotate", "61 * * * *"},
		"--listen":                          {"run", log, "--listen", conflictingListener.Addr().String()},
		"password":                          {"run", log, "--listen", "0.0.0.0:0"},
		"another weir run is using":         {"run", log, "--data", lockedDataDir, "--listen", "127.0.0.1:0"},
		"holds no data yet":                 {"report"},
		"nothing to import":                 {"import"},
		"unknown time zone":                 {"report", log, "--tz", "Mars/Olympus"},
		"weir rebuild --tz Asia/Tokyo":      {"import", log, "--data", importedDataDir, "--tz", "Asia/Tokyo"},
		"applies when lines are read":       {"report", "--data", importedDataDir, "--exclude-ip", "192.0.2.1"},
		"single quotes":                     {"report", log, "--log-format", " - []"},
		"add --format":                      {"report", log, "-o", dir + "/report.pdf"},
		"would overwrite":                   {"report", log, "-o", log, "--format", "text"},
		"r.json is being read":              {"report", filepath.Dir(jsonLog), "-o", jsonLog},
		"is not an empty directory":         {"backup", "--data", importedDataDir, log},
		"is a directory":                    {"report", log, "-o", dir, "--format", "csv"},
		"there is no directory":             {"report", log, "-o", dir + "/no/report.html"},
		"cannot filter by":                  {"report", log, "--filter", "colour=red"},
		"is not a date":                     {"report", log, "--from", "10/03/2025"},
		"neither an address nor a range":    {"report", log, "--trusted-proxy", "10.0.0.0/33"},
		"give a number of days":             {"run", log, "--retain", "3 weeks"},
		"unpack it with lz4":                {"report", writeFile(t, dir, "a.lz4", "\x04\x22\x4d\x18")},
		`there is no option "exclude-host"`: {"report", log, "--config", writeFile(t, dir, "weir.toml", `exclude-host = "a"`)},
	} {
		t.Run(expected, func(t *testing.T) {
			t.Parallel()
			result := runCommand(t, newWeirCommand(t, args...))
			if result.exitCode == 0 || !strings.Contains(result.stderr, expected) || strings.Count(result.stderr, "\n") != 1 {
				t.Errorf("weir %v: exit code %d, %q", args, result.exitCode, result.stderr)
			}
		})
	}
}

func TestUnparsableLogFailsAndStoresNothing(t *testing.T) {
	t.Parallel()
	log := writeFile(t, t.TempDir(), "access.log", "200;1741608000.000;/n/1\n200;1741608000.000;/n/2\n")
	dataDir := t.TempDir()
	for _, args := range [][]string{{"report"}, {"import"}, {"run", "--listen", "127.0.0.1:0"}} {
		result := runCommand(t, newWeirCommand(t, append(args, log, "--data", dataDir)...))
		if result.exitCode == 0 || !strings.Contains(result.stderr, "200;1741608000.000;/n/1") || !strings.Contains(result.stderr, "--log-format") {
			t.Errorf("%s: exit code %d, %q", args[0], result.exitCode, result.stderr)
		}
	}
	runWeir(t, "import", log, "--data", dataDir, "--log-format", "$status;$msec;$uri")
	runReport(t, "--data", dataDir).assertMetrics(t, map[string]int64{"read": 2, "hits": 2, "pv": 2})
}

func TestOptionPrecedenceIsFlagThenEnvironmentThenFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "access.log", formatRequestLines(1, 3))
	config := writeFile(t, dir, "weir.toml", "\ufefftz = \"Asia/Tokyo\"\r\nexclude_path = [\"/n/1\", \"/n/2\"]\r\nlimit = 5\r\nlisten = \"127.0.0.1:0\"\r\n")
	for _, c := range []struct{ variable, flag, expected string }{
		{"WEIR_INCLUDE_BOTS=", "--search=", "Asia/Tokyo"},
		{"WEIR_TZ=Europe/Oslo", "--search=", "Europe/Oslo"},
		{"WEIR_TZ=Europe/Oslo", "--tz=America/Lima", "America/Lima"},
	} {
		cmd := newWeirCommand(t, "report", log, "--format", "json", c.flag)
		cmd.Env = append(cmd.Env, "WEIR_CONFIG="+config, c.variable)
		result := runCommand(t, cmd)
		if r := parseReport(t, result.stdout+result.stderr); r.Timezone != c.expected || r.Lines.Excluded != 2 {
			t.Errorf("%+v: zone %s, %d excluded", c, r.Timezone, r.Lines.Excluded)
		}
	}
}

func TestOutputExtensionSelectsFormat(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "access.log", formatPageView("192.0.2.1", "12:00:00", "/page?token=hunter2"))
	for name, expected := range map[string]string{"r.html": "<html", "r.JSON": `"totals"`, "r.csv": "/page,pv,1", "r.txt": "Lines: 1 read"} {
		runWeir(t, "report", log, "-o", filepath.Join(dir, name))
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || !strings.Contains(string(content), expected) || strings.Contains(string(content), "hunter2") {
			t.Errorf("%s lacks %q or contains the query string: %v, %.200q", name, expected, err, content)
		}
	}
}

func TestSQLQueriesHitsAndRejects(t *testing.T) {
	t.Parallel()
	dataDir := filepath.Join(t.TempDir(), "it's [a] *data* dir={x}")
	runWeir(t, "import", "--data", dataDir, "--origin", "web2", writeFile(t, t.TempDir(), "access.log", formatPageView("192.0.2.1", "12:00:05", "/a?b=1")+"junk\n"))
	got := runWeir(t, "sql", "--data", dataDir, "--format", "csv",
		"SELECT time, day, origin, target, is_pv, (SELECT line FROM rejects) AS line FROM hits").stdout
	if expected := "2025-03-10T12:00:05,2025-03-10,web2,/a?b=1,true,2"; !strings.Contains(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestUpdatedGeoDataIsUsed(t *testing.T) {
	t.Parallel()
	database, err := os.ReadFile(writeGeoDatabase(t, map[string]string{"8.8.8.0/24": "IS"}))
	must.Succeed(t, err)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(compressText(t, ".gz", string(database))))
	}))
	defer mirror.Close()
	dataDir, log := t.TempDir(), writeFile(t, t.TempDir(), "access.log", formatPageView("8.8.8.8", "12:00:00", "/"))
	runWeir(t, "import", log, "--data", dataDir)
	runWeir(t, "geoip", "update", "--edition", "city", "--geoip-url", mirror.URL, "--data", dataDir)
	runReport(t, log, "--data", dataDir).assertMetrics(t, map[string]int64{"country IS": 1})
	runReport(t, "--data", dataDir).assertMetrics(t, map[string]int64{"country US": 1})
	runWeir(t, "rebuild", "--data", dataDir)
	runReport(t, "--data", dataDir).assertMetrics(t, map[string]int64{"country IS": 1})
}

func TestDemoStartsWithHistory(t *testing.T) {
	t.Parallel()
	if days := startWeir(t, "demo").fetchReport("tables=days").Days; len(days) < 60 {
		t.Errorf("the demo has %d days", len(days))
	}
}
