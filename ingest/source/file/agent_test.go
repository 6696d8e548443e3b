package file

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/logfile"
	"weir/internal/testutil/must"
)

func (f *fixture) openSource(settings ingest.Settings[ingest.Source], name string, properties, overrides ingest.Properties) (ingest.Source, error) {
	maps.Copy(properties, overrides)
	return ingest.Open(settings, properties, ingest.Env{StateDir: name, Logger: f.newLogger()})
}

func (f *fixture) getPositionFilePath() string {
	return filepath.Join(f.stateDirectory, "positions.json")
}

func (f *fixture) openAgentTaildir(name, pattern string, overrides ingest.Properties) (ingest.Source, error) {
	return f.openSource(new(TaildirSettings), name, ingest.Properties{"filegroups": "g", "filegroups.g": f.logDirectory + "/" + pattern, "positionFile": f.getPositionFilePath()}, overrides)
}

func (f *fixture) startAgentTaildir(pattern string, overrides ingest.Properties) (stop func()) {
	f.Helper()
	source, err := f.openAgentTaildir("r1", pattern, overrides)
	must.Succeed(f, err)
	return f.runSource(source)
}

func (f *fixture) startAgentSpooldir(overrides ingest.Properties) (stop func()) {
	f.Helper()
	source, err := f.openSource(new(SpooldirSettings), "r1", ingest.Properties{"spoolDir": f.logDirectory, "trackerDir": f.stateDirectory}, overrides)
	must.Succeed(f, err)
	return f.runSource(source)
}

// simulateKill stops a source, and reverts the state that it wrote during shutdown.
func (f *fixture) simulateKill(stop func()) {
	snapshot := f.TempDir()
	must.Succeed(f, os.CopyFS(snapshot, os.DirFS(f.stateDirectory)))
	stop()
	must.Succeed(f, os.RemoveAll(f.stateDirectory))
	must.Succeed(f, os.CopyFS(f.stateDirectory, os.DirFS(snapshot)))
}

// advanceClockPastFileTimes advances the fake clock past the modification times of new files.
func (f *fixture) advanceClockPastFileTimes() {
	info, err := os.Stat(f.logDirectory)
	must.Succeed(f, err)
	time.Sleep(time.Until(info.ModTime()) + time.Minute)
}

func (f *fixture) overwriteFile(name, text string) {
	must.Succeed(f, os.WriteFile(f.getPath(name), []byte(text), 0o644))
}
func (f *fixture) removeFile(name string) { must.Succeed(f, os.Remove(f.getPath(name))) }

func (f *fixture) readFile(path string) string {
	f.Helper()
	text, err := os.ReadFile(path)
	must.Succeed(f, err)
	return string(text)
}

// expectLinesAfterRescan calls expectLines after rescanInterval and openCopyTimeout have elapsed.
func (f *fixture) expectLinesAfterRescan(expected string) {
	f.Helper()
	time.Sleep(rescanInterval + openCopyTimeout)
	f.expectLines(expected)
}

func (f *fixture) formatFlumePosition(name string, offset int) string {
	info, err := os.Stat(f.getPath(name))
	must.Succeed(f, err)
	return fmt.Sprintf(`{"inode":%d,"pos":%d,"file":"%s"}`, logfile.GetInode(info), offset, f.getPath(name))
}

func TestAgentSourcesSatisfyContract(t *testing.T) {
	t.Run("TAILDIR", func(t *testing.T) {
		t.Parallel()
		contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
			f := &fixture{T: t, logDirectory: t.TempDir(), stateDirectory: t.TempDir()}
			log := f.openWriter("a")
			return contracttest.SourceFixture{Replayable: true, Open: func() ingest.Source {
				source, err := f.openAgentTaildir("r1", "a", nil)
				must.Succeed(f, err)
				return source
			}, Send: func(bodies []string) error {
				_, err := log.WriteString(strings.Join(bodies, "\n") + "\n")
				return err
			}}
		})
	})
	t.Run("spooldir", func(t *testing.T) {
		t.Parallel()
		contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
			f := &fixture{T: t, logDirectory: t.TempDir()}
			return contracttest.SourceFixture{Replayable: true, Open: func() ingest.Source {
				source, err := f.openSource(new(SpooldirSettings), "r1", ingest.Properties{"spoolDir": f.logDirectory, "pollDelay": "10"}, nil)
				must.Succeed(f, err)
				return source
			}, Send: func(bodies []string) error {
				if err := os.WriteFile(f.getPath(".new"), []byte(strings.Join(bodies, "\n")), 0o644); err != nil {
					return err
				}
				return os.Rename(f.getPath(".new"), f.getPath(fmt.Sprint(time.Now().UnixNano())))
			}}
		})
	})
}

func TestAgentTaildirEmitsBytesUnchanged(t *testing.T) {
	long := strings.Repeat("x", ingest.MaxBatchBytes)
	for name, c := range map[string]struct{ content, expected string }{
		"short":                   {"a\n", "a\n"},
		"magic number prefix":     {"B\n", "B\n"},
		"bzip2 magic number":      {"BZh is text\n", "BZh is text\n"},
		"progress bar":            {"1%\r2%\n", "1%\r2%\n"},
		"not UTF-8":               {"\xff\xfe\x00a\n", "\xff\xfe\x00a\n"},
		"archive":                 {compressGzip("a\n"), "a\n"},
		"line of batch size":      {long + "\na\n", "a\n" + long},
		"line across two batches": {"a\n" + long + "b\nc\n", "a\nb\nc\n" + long},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.appendFile("a", c.content)
				stop := f.startAgentTaildir("a", nil)
				f.expectLines(c.expected)
				f.expectLogCount("several events", len(c.content)/ingest.MaxBatchBytes)
				stop()
				f.startAgentTaildir("a", nil)
				f.expectLines("")
			})
		})
	}
}
