package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

func TestEveryCommandWorksWhileRunIsWriting(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	dataDir, backup := filepath.Join(dir, "data"), filepath.Join(dir, "backup")
	log := writeFile(t, dir, "logs/access.log", formatRequestLines(1, 10)+"junk\n")
	weirProcess := startWeir(t, "run", log, "--data", dataDir)
	weirProcess.waitForLines(11)

	last := 10
	for _, args := range [][]string{
		{"report"}, {"report", "-o", filepath.Join(dir, "r.html")}, {"sql", "FROM hits"}, {"import", log},
		{"import", writeFile(t, dir, "other.log", formatRequestLines(5001, 5010))},
		{"jobs"}, {"rebuild", "--tz", "Asia/Tokyo"}, {"retry"}, {"backup", backup},
	} {
		appendFile(t, log, formatRequestLines(last+1, last+10))
		last += 10
		runWeir(t, append(args, "--data", dataDir)...)
	}
	appendFile(t, log, formatRequestLine(last+1))
	expected := [][]int{makeRange(1, last+1), makeRange(5001, 5010)}
	weirProcess.waitForRequests(expected...)
	startWeir(t, "serve", "--data", dataDir).waitForRequests(expected...)
	if r := weirProcess.fetchReport(""); r.Timezone != "Asia/Tokyo" || r.Lines.Rejected != 1 {
		t.Errorf("zone %s, %d rejected", r.Timezone, r.Lines.Rejected)
	}
	for _, expected := range []string{`weir_lines_in_total{source="logs"} 102`, "weir_lines_rejected_total 1", `weir_channel_bytes{channel="warehouse"}`} {
		if metrics := weirProcess.fetchBody("/metrics"); !strings.Contains(metrics, expected) {
			t.Errorf("the metrics lack %s:\n%s", expected, metrics)
		}
	}
	if health := weirProcess.fetchBody("/healthz"); health != "ok\n" {
		t.Error(health)
	}
	weirProcess.stop()

	// The backup lacks the latest lines, so weir reads them from the log.
	restored := startWeir(t, "run", log, "--data", backup)
	appendFile(t, log, formatRequestLine(last+2))
	restored.waitForRequests(append(expected, []int{last + 2})...)
	assertPrivatePermissions(t, dataDir)
	assertPrivatePermissions(t, backup)
}

func assertPrivatePermissions(t *testing.T, dir string) {
	t.Helper()
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
}

func TestCorruptPartitionAffectsOnlyItsDay(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	runWeir(t, "import", "--data", dataDir, writeFile(t, t.TempDir(), "access.log", generateLog(t, 6, 300)))
	files, _ := filepath.Glob(filepath.Join(dataDir, "warehouse/hits/2025-03-10/*.parquet"))
	if len(files) != 1 || os.Truncate(files[0], 100) != nil {
		t.Fatal(files)
	}
	result := runCommand(t, newWeirCommand(t, "report", "--data", dataDir))
	if result.exitCode == 0 || !strings.Contains(result.stderr, files[0]) || !strings.Contains(result.stderr, "restore") || strings.Count(result.stderr, "\n") != 1 {
		t.Errorf("got exit code %d and the error %q", result.exitCode, result.stderr)
	}
	s := startWeir(t, "serve", "--data", dataDir)
	if r := s.fetchReport("from=2025-03-12&tables=statuses"); len(r.Statuses) == 0 {
		t.Error("another day has no hits")
	}
	s.waitUntil("the jobs to be unhealthy", func() bool {
		return strings.Contains(s.fetchBody("/metrics"), `weir_stuck{kind="jobs",name="warehouse"} 1`)
	})
	if metrics := s.fetchBody("/metrics"); !strings.Contains(metrics, "weir_lines_counted_total 300") {
		t.Error(metrics)
	}
}

func TestReadOnlyDataDirectoryIsClassifiedInSystemTempDirectory(t *testing.T) {
	t.Parallel()
	dataDir, tempDirectory := makeSharedTempDir(t), makeSharedTempDir(t)
	logPath := writeFile(t, t.TempDir(), "access.log", generateLog(t, 6, 300))
	runWeir(t, "import", "--data", dataDir, logPath)
	setModes := func(directoryMode, fileMode fs.FileMode) {
		must.Succeed(t, filepath.WalkDir(dataDir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			} else if entry.IsDir() {
				return os.Chmod(path, directoryMode)
			}
			return os.Chmod(path, fileMode)
		}))
	}
	setModes(0o555, 0o444)
	defer setModes(0o700, 0o600)
	must.Succeed(t, os.Chmod(tempDirectory, 0o777))

	cmd := newWeirCommand(t, "report", "--format", "json", "--data", dataDir)
	cmd.Env = append(cmd.Env, "TMPDIR="+tempDirectory)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: listAccounts(t)["nobody"]} // File modes do not restrict root.
	result := runCommand(t, cmd)
	if result.exitCode != 0 {
		t.Fatalf("exit code %d: %s", result.exitCode, result.stderr)
	}
	if actual, expected := parseReport(t, result.stdout).Totals, runReport(t, logPath).Totals; actual != expected || actual.Visits == 0 {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	if entries := must.Get(os.ReadDir(tempDirectory)); len(entries) > 0 {
		t.Errorf("the report left %v in TMPDIR", entries)
	}
}

func TestSpillDirectoryOfKilledProcessIsRemoved(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	runWeir(t, "import", "--data", dataDir, writeFile(t, t.TempDir(), "access.log", formatRequestLine(1)))
	startWeir(t, "serve", "--data", dataDir).killAndWait()
	startWeir(t, "serve", "--data", dataDir)
	listSpillDirs := func() []string {
		paths, _ := filepath.Glob(filepath.Join(dataDir, "tmp/*"))
		return paths
	}
	for _, path := range listSpillDirs() {
		must.Succeed(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	before := listSpillDirs()
	runWeir(t, "report", "--data", dataDir)
	if after := listSpillDirs(); len(before) != 2 || len(after) != 1 {
		t.Errorf("%v became %v, expected only the running server's directory", before, after)
	}
}
