package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

func TestImportSkipsPreviouslyImportedLines(t *testing.T) {
	t.Parallel()
	dataDir, dir := t.TempDir(), t.TempDir()
	assertAddedLines := func(description string, lineCount int, cmd *exec.Cmd) {
		t.Helper()
		if result := runCommand(t, cmd); result.exitCode != 0 || !strings.HasPrefix(result.stdout, fmt.Sprintf("Lines: %d read, %d counted", lineCount, lineCount)) {
			t.Fatalf("%s: got %+v, expected %d new lines", description, result, lineCount)
		}
	}
	newFileImport := func(path string) *exec.Cmd { return newWeirCommand(t, "import", "--data", dataDir, path) }
	newStdinImport := func(text string) *exec.Cmd {
		cmd := newFileImport("-")
		cmd.Stdin = strings.NewReader(text)
		return cmd
	}
	log := writeFile(t, dir, "access.log", formatRequestLines(1, 400))
	assertAddedLines("new", 400, newFileImport(log))
	assertAddedLines("unchanged", 0, newFileImport(log))
	partialLine := formatRequestLine(501)[:40]
	appendFile(t, log, formatRequestLines(401, 500)+partialLine)
	assertAddedLines("grown, up to half a line", 100, newFileImport(log))
	appendFile(t, log, strings.TrimPrefix(formatRequestLines(501, 510), partialLine))
	must.Succeed(t, os.Rename(log, log+".1"))
	assertAddedLines("renamed and grown", 10, newFileImport(log+".1"))
	assertAddedLines("copied", 0, newFileImport(writeFile(t, dir, "copy", formatRequestLines(1, 510))))
	assertAddedLines("compressed and grown", 5, newFileImport(writeFile(t, dir, "a.gz", compressText(t, ".gz", formatRequestLines(1, 515)))))
	assertAddedLines("an older copy", 0, newFileImport(writeFile(t, dir, "older", formatRequestLines(1, 333))))
	assertAddedLines("its first line", 0, newFileImport(writeFile(t, dir, "oldest", formatRequestLine(1))))
	assertAddedLines("piped and grown", 5, newStdinImport(formatRequestLines(1, 520)))
	assertAddedLines("piped and compressed", 0, newStdinImport(compressText(t, ".gz", formatRequestLines(1, 517))))
	assertAddedLines("the whole directory", 0, newFileImport(dir))
	assertStoredRequests(t, dataDir, makeRange(1, 520))
}

func TestImportReadsNewContentWithSameInodeSizeAndTime(t *testing.T) {
	t.Parallel()
	dataDir, dir := t.TempDir(), t.TempDir()
	for _, first := range []int{10, 20} {
		log := writeFile(t, dir, "access.log", formatRequestLines(first, first+9))
		must.Succeed(t, os.Chtimes(log, time.Time{}, time.Unix(1e9, 0)))
		runWeir(t, "import", "--data", dataDir, log)
	}
	assertStoredRequests(t, dataDir, makeRange(10, 29))
}

func TestImportDistinguishesFilesWithCommonPrefix(t *testing.T) {
	runConcurrently(t, map[string]int{"one line": 1, "a hundred lines": 100}, func(t *testing.T, commonLineCount int) {
		dataDir, dir := t.TempDir(), t.TempDir()
		var expected [][]int
		// Relative to the first file, the others are longer, shorter, equally long, and have one unique line.
		for i, uniqueLineCount := range []int{50, 80, 20, 50, 1} {
			first := 1000 * (i + 1)
			log := writeFile(t, dir, fmt.Sprint(i, ".log"), formatRequestLines(1, commonLineCount)+formatRequestLines(first, first+uniqueLineCount-1))
			runWeir(t, "import", "--data", dataDir, "--origin", fmt.Sprint("web", i), log)
			expected = append(expected, makeRange(1, commonLineCount), makeRange(first, first+uniqueLineCount-1))
		}
		runWeir(t, "import", "--data", dataDir, dir)
		assertStoredRequests(t, dataDir, expected...)
		origins := runWeir(t, "sql", "--data", dataDir, "SELECT string_agg(origin, ' ' ORDER BY origin) FROM hits WHERE path = '/n/1'").stdout
		if !strings.Contains(origins, "web0 web1 web2 web3 web4") {
			t.Error(origins)
		}
	})
}

func TestImportConcurrentWithRunCountsOnce(t *testing.T) {
	t.Parallel()
	fixture := newLogFixture(t)
	write := fixture.openWriter()
	weirProcess := fixture.startWeir()
	const iterationCount = 10
	for i := range iterationCount {
		write(formatRequestLines(100*i, 100*i+99))
		runWeir(t, "import", "--data", fixture.dataDir, fixture.logPath)
		write(formatRequestLine(100*iterationCount + i))
	}
	fixture.assertFinalRequests(weirProcess, makeRange(0, 101*iterationCount-1))
}

func TestConcurrentImportsCountOnce(t *testing.T) {
	t.Parallel()
	dataDir, dir := t.TempDir(), t.TempDir()
	a := writeFile(t, dir, "a.log", formatRequestLines(0, 20_000))
	b := writeFile(t, dir, "b.log", formatRequestLine(0)+formatRequestLines(30_001, 40_000))
	older := writeFile(t, dir, "older.gz", compressText(t, ".gz", formatRequestLines(0, 15_000)))
	var imports []*exec.Cmd
	for _, files := range [][]string{{a, b}, {b, a}, {older, b}} {
		cmd := newWeirCommand(t, append([]string{"import", "--data", dataDir}, files...)...)
		cmd.Stderr = t.Output()
		must.Succeed(t, cmd.Start())
		imports = append(imports, cmd)
	}
	for _, cmd := range imports {
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}
	assertStoredRequests(t, dataDir, makeRange(0, 20_000), makeRange(0, 0), makeRange(30_001, 40_000))
}
