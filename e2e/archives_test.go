package e2e

import (
	"archive/tar"
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

const errorLogLine = "2025/03/10 12:00:00 [error] 7#7: *1 open() failed\n"

// createTar and createZip take alternating names and contents.
func createTar(t *testing.T, namesAndContents ...string) string {
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	for member := range slices.Chunk(namesAndContents, 2) {
		must.Succeed(t, w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}))
		must.Get(io.WriteString(w, member[1]))
	}
	must.Succeed(t, w.Close())
	return archive.String()
}

func createZip(t *testing.T, namesAndContents ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for member := range slices.Chunk(namesAndContents, 2) {
		must.Get(io.WriteString(must.Get(w.Create(member[0])), member[1]))
	}
	must.Succeed(t, w.Close())
	return archive.String()
}

func TestArchiveAndExtractedCopyCountOnce(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	first, second := formatRequestLines(1, 10), formatRequestLines(11, 20)
	archive := compressText(t, ".gz", createTar(t,
		"logs/a.example.log.1", first, "logs/error.log", errorLogLine, "logs/b.example.log.2.xz", compressText(t, ".xz", second)))
	archivePath := writeFile(t, dir, "Mar-2025.tar.gz", archive)
	cmd := newWeirCommand(t, "report", "--format", "json", "-")
	cmd.Stdin = strings.NewReader(archive)
	for source, r := range map[string]report{"file": runReport(t, archivePath), "pipe": parseReport(t, runCommand(t, cmd).stdout)} {
		if r.Lines.Read != 20 || formatSites(r) != "a.example:10 b.example:10" {
			t.Errorf("%s: got %+v and the sites %s", source, r.Lines, formatSites(r))
		}
	}

	runWeir(t, "import", "--data", dataDir, archivePath)
	writeFile(t, dir, "a.example.log.1", first+formatRequestLine(21))
	writeFile(t, dir, "copy.zip", createZip(t, "b.example.log", second, "c.example.log", formatRequestLine(22)))
	runWeir(t, "import", "--data", dataDir, dir)
	assertStoredRequests(t, dataDir, makeRange(1, 22))
}

func TestUnreadableAccessLogInArchiveIsStoredAsRejects(t *testing.T) {
	t.Parallel()
	archive := createZip(t, "access.log.1", "unknown\nformat\n", "notes.txt", "text\n", "access.log", formatRequestLine(1))
	if lines := runReport(t, writeFile(t, t.TempDir(), "logs.zip", archive)).Lines; lines.Counted != 1 || lines.Rejected != 2 {
		t.Errorf("got %+v, expected 1 hit and 2 rejected lines", lines)
	}
}

func TestRunReadsRotationsInEveryContainer(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	fixture.appendLog(formatRequestLines(1, 5))
	fixture.collectRequests(makeRange(1, 5))
	must.Succeed(t, os.Truncate(fixture.logPath, 0))
	for suffix, content := range map[string]string{
		"-20250307.tar.gz": compressText(t, ".gz", createTar(t, "access.log", formatRequestLines(1, 10), "error.log", errorLogLine, "b.log", formatRequestLine(11))),
		"-20250308.zip":    createZip(t, "unsupported.7z", "7z\xbc\xaf\x27\x1c", "access.log", formatRequestLines(12, 20)),
		"-20250309.xz":     compressText(t, ".xz", formatRequestLines(21, 30)),
		".gz.1.gz":         compressText(t, ".gz", compressText(t, ".gz", formatRequestLines(31, 35))+compressText(t, ".gz", formatRequestLines(36, 40))),
	} {
		appendFile(t, fixture.logPath+suffix, content)
	}
	fixture.collectRequests(makeRange(1, 40))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 40))
}

func TestRunJoinsLineThatIsSplitAcrossRestart(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	const prefix = "2025-03-10T12:00:00.5Z stdout "
	start, end, _ := strings.Cut(formatRequestLine(2), "/n/")
	fixture.appendLog(prefix + "F " + formatRequestLine(1) + prefix + "P " + start + "\n")
	fixture.collectRequests(makeRange(1, 1))
	fixture.appendLog(prefix + "F /n/" + end + prefix + "F " + formatRequestLine(3))
	fixture.assertFinalRequests(fixture.startWeir(), makeRange(1, 3))
}

func TestRepeatedImportCountsSplitLinesOnce(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	const stdout, stderr = "2025-03-10T12:00:00.5Z stdout ", "2025-03-10T12:00:00.5Z stderr "
	start, end, _ := strings.Cut(formatRequestLine(2), "/n/")
	var log string
	for _, appended := range []string{
		stderr + "P warning\n" + stdout + "F " + formatRequestLine(1) + stdout + "P " + start + "\n",
		stdout + "F /n/" + end + stderr + "F " + strings.Repeat("x", 1000) + "\n",
	} {
		log += appended
		runWeir(t, "import", "--data", dataDir, writeFile(t, dir, "0.log", log))
	}
	if lines := runReport(t, "--data", dataDir).Lines; lines.Counted != 2 {
		t.Errorf("got %+v, expected 2 hits", lines)
	}
}

// Each night Plesk appends the live log to its .processed file, copies it to .webstat, and truncates it.
func TestLinesThatPleskMovesCountOnce(t *testing.T) {
	t.Parallel()
	dir, dataDir := filepath.Join(t.TempDir(), "shop.example", "logs"), t.TempDir()
	writeFile(t, dir, "access_ssl_log.processed", formatRequestLines(1, 10))
	writeFile(t, dir, "access_ssl_log.webstat", formatRequestLines(6, 10))
	writeFile(t, dir, "access_ssl_log", formatRequestLines(11, 15))
	writeFile(t, dir, "proxy_access_ssl_log", formatRequestLine(31))
	runWeir(t, "import", "--data", dataDir, dir)

	writeFile(t, dir, "access_ssl_log.processed", formatRequestLines(1, 20))
	writeFile(t, dir, "access_ssl_log.webstat", formatRequestLines(13, 20))
	writeFile(t, dir, "access_ssl_log", formatRequestLines(21, 30))
	runWeir(t, append([]string{"import", "--data", dataDir}, globFiles(dir+"/*")...)...)
	assertStoredRequests(t, dataDir, makeRange(1, 31))
	if sites := formatSites(runReport(t, "--data", dataDir)); sites != "shop.example:31" {
		t.Errorf("got the sites %s", sites)
	}
}
