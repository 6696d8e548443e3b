package file

import (
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/testutil/must"
)

func TestSpooldirAppliesCompletionAction(t *testing.T) {
	for name, c := range map[string]struct {
		action        CompletionAction
		expectedFiles []string
	}{
		"rename": {RenameFile, []string{"a.1.COMPLETED", "a.COMPLETED"}},
		"delete": {DeleteFile, nil},
		"keep":   {KeepFile, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				stop := f.startSpooldir(withCompletionAction(c.action))
				f.appendFile(".new", formatLines(1, 2)+"no newline")
				f.expectLines("")
				f.renameFile(".new", "a")
				f.expectLines(formatLines(1, 2) + "no newline")
				f.appendFile(".new", compressGzip(formatLines(3, 4)))
				f.renameFile(".new", "a")
				f.expectLines(formatLines(3, 4))
				f.expectFiles(c.expectedFiles...)
				stop()
				f.expectOpenFileCount(0)
			})
		})
	}
}

func TestSpooldirFiltersNamesAndSetsHeaders(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		for _, name := range []string{"a.log", "skip.log", "b.txt"} {
			f.appendFile(name, name+"\n")
		}
		must.Succeed(f, os.Mkdir(f.getPath("directory.log"), 0o755))
		f.startAgentSpooldir(ingest.Properties{"includePattern": `.*\.log`, "ignorePattern": "skip.*", "fileHeader": "true", "basenameHeader": "true"})
		f.expectLines("a.log\n")
		if expected := map[string]string{"basename": "a.log", "file": f.getPath("a.log")}; !maps.Equal(f.headers, expected) {
			f.Fatalf("got headers %v, expected %v", f.headers, expected)
		}
	})
}

func TestSpooldirResumesAtTaildirOffset(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("access.log", formatLines(1, 5))
		stop := f.startTaildir()
		f.expectLines(formatLines(1, 5))
		stop()
		f.appendFile("access.log", formatLines(6, 9))
		f.renameFile("access.log", "spooled")
		f.startSpooldir()
		f.expectLines(formatLines(6, 9))
	})
}

func TestSpooldirKeepsFileWithWriter(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		writer := f.openWriter("a")
		f.writeText(writer, formatLines(1, 1)+"requ")
		f.startSpooldir(withCompletionAction(DeleteFile))
		f.expectLines(formatLines(1, 1))
		f.expectFiles("a")
		f.writeText(writer, "est 2\n")
		must.Succeed(f, writer.Close())
		f.expectLines(formatLines(2, 2))
		f.expectFiles()
	})
}

func TestSpooldirReadsReplacementFileBeforeDeletingIt(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a", formatLines(1, 2))
		resume := f.blockEmit()
		f.startSpooldir(withCompletionAction(DeleteFile))
		waitForIdle()
		f.appendFile(".new", formatLines(3, 4))
		f.renameFile(".new", "a")
		resume()
		f.expectLines(formatLines(1, 4))
		f.expectFiles()
	})
}

func TestSpooldirKeepsTruncatedArchive(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		archive := compressGzip(formatLines(1, 3)) + compressGzip(formatLines(4, 6))
		truncatedLength := len(compressGzip(formatLines(1, 3))) + 5
		f.appendFile("a.gz", archive[:truncatedLength])
		f.startSpooldir(withCompletionAction(DeleteFile))
		f.expectLines(formatLines(1, 3))
		f.expectFiles("a.gz")
		f.expectLogCount("cut off or corrupt", 1)
		f.appendFile("a.gz", archive[truncatedLength:])
		f.expectLines(formatLines(4, 6))
		f.expectFiles()
	})
}

func TestSpooldirReportsUnreadableFileAndReadsOthers(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a.lz4", "\x04\x22\x4d\x18")
		f.appendFile("b", formatLines(1, 2))
		f.startSpooldir()
		time.Sleep(time.Minute)
		f.expectLines(formatLines(1, 2))
		f.expectLogCount("unpack it with lz4 -dc", 1)
		if _, _, lastError := f.source.(ingest.BacklogReporter).Backlog(); !strings.Contains(lastError, "a.lz4") {
			f.Fatalf("got error %q, expected one that names a.lz4", lastError)
		}
		must.Succeed(f, os.Remove(f.getPath("a.lz4")))
		time.Sleep(time.Minute)
		if unread, _, lastError := f.source.(ingest.BacklogReporter).Backlog(); unread != 0 || lastError != "" {
			f.Fatalf("after removal: got %d unread bytes and error %q, expected neither", unread, lastError)
		}
	})
}

func TestBacklogCountsUnreadBytes(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a", formatLines(1, 2))
		f.appendFile("b", formatLines(3, 4))
		resume := f.blockEmit()
		f.startSpooldir()
		waitForIdle()
		before, _, _ := f.source.(ingest.BacklogReporter).Backlog()
		resume()
		f.expectLines(formatLines(1, 4))
		if after, _, _ := f.source.(ingest.BacklogReporter).Backlog(); before != int64(len(formatLines(3, 4))) || after != 0 {
			f.Fatalf("got a backlog of %d and then %d bytes, expected %d and then 0", before, after, len(formatLines(3, 4)))
		}
	})
}

func TestSpooldirReadsChangedFileWithSameInodeSizeAndModTime(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		for _, content := range []string{formatLines(10, 19), formatLines(20, 29)} {
			must.Succeed(f, os.WriteFile(f.getPath("a"), []byte(content), 0o644))
			must.Succeed(f, os.Chtimes(f.getPath("a"), time.Time{}, time.Unix(1e9, 0)))
			stop := f.startSpooldir(withCompletionAction(KeepFile))
			f.expectLines(content)
			stop()
		}
	})
}
