package file

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/testutil/must"
)

func TestTaildirFollowsAppendsAndResumesAfterRestart(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		stop := f.startTaildir()
		f.expectLines("")
		f.appendFile("error.log", "not selected\n")
		f.appendFile("access.log", formatLines(1, 2)+"requ")
		f.expectLines(formatLines(1, 2))
		stop()
		f.appendFile("access.log", "est 3\n")
		f.startTaildir()
		f.expectLines(formatLines(3, 3))
	})
}

func TestTaildirKeepsMovedFileOpenWhileItHasWriter(t *testing.T) {
	for name, move := range map[string]func(*fixture){
		"rotated":         func(f *fixture) { f.renameFile("access.log", "access.log.1") },
		"unselected name": func(f *fixture) { f.renameFile("access.log", "elsewhere") },
		"deleted":         func(f *fixture) { must.Succeed(f, os.Remove(f.getPath("access.log"))) },
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				writer := f.openWriter("access.log")
				f.writeText(writer, formatLines(1, 1)+"requ")
				stop := f.startTaildir(func(c *TaildirConfig) { c.IdleTimeout = time.Second })
				f.expectLines(formatLines(1, 1))
				move(f)
				f.appendFile("access.log", formatLines(10, 11))
				time.Sleep(time.Minute)
				f.expectLines(formatLines(10, 11))
				f.writeText(writer, "est 2\nlast")
				f.expectLines(formatLines(2, 2))
				f.expectLogCount("still being written to", 1)
				must.Succeed(f, writer.Close())
				f.expectLines("last")
				stop()
				f.expectOpenFileCount(1)
			})
		})
	}
}

func TestTaildirLosesNoLinesWhileEmitBlocks(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("access.log", formatLines(1, 10))
		resume := f.blockEmit()
		f.startTaildir()
		waitForIdle()
		f.appendFile("access.log", formatLines(11, 20))
		must.Succeed(f, os.Remove(f.getPath("access.log")))
		for n := 1; n <= 3*defaultMaxActiveFiles; n++ {
			f.appendFile("access.log", formatLines(20+n, 20+n))
			f.renameFile("access.log", fmt.Sprint("access.log.", n))
		}
		time.Sleep(24 * time.Hour)
		f.expectLines("")
		resume()
		f.expectLines(formatLines(1, 20+3*defaultMaxActiveFiles))
	})
}

func TestTaildirHandlesCopyTruncate(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("access.log", formatLines(1, 5))
		f.startTaildir()
		f.expectLines(formatLines(1, 5))
		f.appendFile("access.log.1", formatLines(1, 8))
		must.Succeed(f, os.WriteFile(f.getPath("access.log"), []byte(formatLines(9, 30)), 0o644))
		f.expectLines(formatLines(6, 30))
		f.expectLogCount("the log was truncated", 1)
	})
}

func TestTaildirReadsArchivesWhileTheyAreWritten(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(formatLines(1, 9), ""), "\x00") + "\x00"
	for name, content := range map[string]string{"gzip": compressGzip(formatLines(1, 4)) + compressGzip(formatLines(5, 9)), "UTF-16": utf16} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				writer := f.openWriter("access.log.1.gz")
				f.startTaildir()
				for i := range len(content) {
					f.writeText(writer, content[i:i+1])
					time.Sleep(time.Second)
				}
				must.Succeed(f, writer.Close())
				f.expectLines(formatLines(1, 9))
				f.expectLogCount("cut off", 0)
			})
		})
	}
}

func TestTaildirSetsHeadersAndSkipsIgnoredFiles(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a.log", formatLines(1, 1))
		f.appendFile("a.log.1", formatLines(2, 2))
		f.appendFile("b.log", formatLines(3, 3))
		f.startAgentTaildir(`.*\.log`, ingest.Properties{
			"followRotated": "true", "ignorePattern": `.*/a\.log`, "headers.g.site": "shop", "headers.h.site": "blog", "fileHeader": "true",
		})
		f.expectLines(formatLines(3, 3))
		if expected := map[string]string{"site": "shop", "file": f.getPath("b.log")}; !maps.Equal(f.headers, expected) {
			f.Fatalf("got headers %v, expected %v", f.headers, expected)
		}
	})
}

func TestTaildirSkipsRotationsWithoutFollowRotated(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("access.log", formatLines(1, 1))
		f.appendFile("access.log.1", formatLines(2, 2))
		f.startTaildir(func(c *TaildirConfig) { c.FollowRotated = false })
		f.expectLines(formatLines(1, 1))
	})
}

func TestTaildirFindsRotationsOfNameThatLooksRotated(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("app.81.log.1", formatLines(1, 1))
		f.appendFile("app.81.log-20250310.gz", compressGzip(formatLines(2, 2)))
		f.appendFile("app.82.log.1", "another log\n")
		f.appendFile("app.81.log.bak", "no rotation\n")
		f.startTaildir(withGlob("app.81.log"))
		f.expectLines(formatLines(1, 2))
	})
}

func TestTaildirClosesIdleLogsBeyondWatchLimit(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		const logCount = maxWatchedFiles + 20
		for n := 1; n <= logCount; n++ {
			name := fmt.Sprintf("site%d.log", n)
			f.appendFile(name, formatLines(n, n))
			must.Succeed(f, os.Chtimes(f.getPath(name), time.Time{}, time.Now().Add(time.Duration(n-1000)*time.Hour)))
		}
		stop := f.startTaildir(withGlob("*.log"))
		f.expectLines(formatLines(1, logCount))
		f.appendFile("site1.log", formatLines(0, 0)+"half")
		f.expectLines(formatLines(0, 0))
		stop()
		f.expectOpenFileCount(maxWatchedFiles)
	})
}

func TestTaildirSettingsRejectInvalidGroups(t *testing.T) {
	dir := t.TempDir()
	for pattern, expectedText := range map[string]string{"": "is not a directory followed by", dir + "/(": "a ) is missing", dir + "/none/a": "no such file"} {
		_, err := ingest.Open(new(TaildirSettings), ingest.Properties{"filegroups": "g", "filegroups.g": pattern}, ingest.Env{})
		if err == nil || !strings.HasPrefix(err.Error(), "filegroups.g: ") || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("%q: got %v, expected %q", pattern, err, expectedText)
		}
	}
}
