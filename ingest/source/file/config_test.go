package file

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/testutil/must"
)

func TestMatcherTreatsOnlyGlobStarAsSpecial(t *testing.T) {
	matcher := NewMatcher([]string{"a*b", "[x].log"}, []string{"site-*.log", "ab*ba", "*(1)*(2)", "exact?"})
	for name, expected := range map[string]bool{
		"a*b": true, "axb": false, "[x].log": true, "x.log": false,
		"site-.log": true, "site-a/b\n\xff.log": true, "site-a.log.1": false, "site-axlog": false,
		"abba": true, "aba": false, "x(1)y(2)": true, "(2)(1)": false, "exact?": true, "exacts": false, "": false,
	} {
		if got := matcher(name); got != expected {
			t.Errorf("%q: got %v, expected %v", name, got, expected)
		}
	}
}

func TestConfigAcceptsAnyDirectoryAndFileName(t *testing.T) {
	for _, name := range []string{"a,b", " leading and trailing ", `(a|b)+[c]{1}^$\E`, "a*", "line\nbreak", "日志\xff"} {
		t.Run("taildir "+name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.logDirectory = f.getPath(name)
				must.Succeed(f, os.Mkdir(f.logDirectory, 0o755))
				f.appendFile(name, formatLines(1, 1))
				f.appendFile(name+".1", formatLines(2, 2))
				f.appendFile("a", "not selected\n")
				f.startTaildir(func(c *TaildirConfig) { c.Groups[0].Include = NewMatcher([]string{name}, nil) })
				f.expectLines(formatLines(1, 2))
			})
		})
		t.Run("spooldir "+name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.logDirectory = f.getPath(name)
				must.Succeed(f, os.Mkdir(f.logDirectory, 0o755))
				f.appendFile(name, formatLines(1, 2))
				f.startSpooldir()
				f.expectLines(formatLines(1, 2))
				f.expectFiles(name + ".COMPLETED")
			})
		})
	}
}

func TestSourceReadsDirectoryCreatedAfterStart(t *testing.T) {
	for name, start := range map[string]func(*fixture){
		"taildir":  func(f *fixture) { f.startTaildir() },
		"spooldir": func(f *fixture) { f.startSpooldir() },
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.logDirectory = f.getPath("parent/logs")
				start(f)
				time.Sleep(time.Minute)
				f.expectLines("")
				f.expectLogCount("does not exist yet", 1)
				f.expectLogCount("level=ERROR", 0)
				if _, _, lastError := f.source.(ingest.BacklogReporter).Backlog(); lastError != "" {
					f.Fatalf("got error %q for a directory that does not exist yet, expected none", lastError)
				}

				must.Succeed(f, os.MkdirAll(f.logDirectory, 0o755))
				f.appendFile("access.log", formatLines(1, 2))
				f.expectLines(formatLines(1, 2))

				must.Succeed(f, os.RemoveAll(f.logDirectory))
				waitForIdle()
				f.expectLogCount("level=ERROR", 1)
			})
		})
	}
}

func TestTaildirFollowsOtherGroupsWhileDirectoryIsMissing(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("access.log", formatLines(1, 2))
		f.startTaildir(func(c *TaildirConfig) {
			c.Groups = append(c.Groups, Group{Directory: f.getPath("missing"), Include: NewMatcher(nil, []string{"*"})})
		})
		f.expectLines(formatLines(1, 2))
	})
}

func TestTaildirRejectsInvalidConfig(t *testing.T) {
	regularFile := filepath.Join(t.TempDir(), "file")
	must.Succeed(t, os.WriteFile(regularFile, nil, 0o644))
	for expected, modify := range map[string]func(*TaildirConfig){
		"no file group":      func(c *TaildirConfig) { c.Groups = nil },
		"file name matcher":  func(c *TaildirConfig) { c.Groups[0].Include = nil },
		"is not a directory": func(c *TaildirConfig) { c.Groups[0].Directory = regularFile },
		"batches per poll":   func(c *TaildirConfig) { c.BatchesPerPoll = 0 },
		"idle timeout":       func(c *TaildirConfig) { c.IdleTimeout = -1 },
	} {
		config := newTaildirConfig(t.TempDir())
		modify(&config)
		_, err := NewTaildir(config, nil, slog.Default())
		must.FailWith(t, err, expected)
	}
}

func TestSpooldirRejectsInvalidConfig(t *testing.T) {
	for expected, modify := range map[string]func(*SpooldirConfig){
		"is not set":        func(c *SpooldirConfig) { c.Directory = "" },
		"read order":        func(c *SpooldirConfig) { c.Order = RandomOrder + 1 },
		"completion action": func(c *SpooldirConfig) { c.OnCompletion = KeepFile + 1 },
		"cannot be empty":   func(c *SpooldirConfig) { c.CompletedSuffix = "" },
	} {
		config := ingest.NewDefaultConfig[SpooldirConfig]()
		config.Directory = t.TempDir()
		modify(&config)
		_, err := NewSpooldir(config, nil, slog.Default())
		must.FailWith(t, err, expected)
	}
}

func TestSpooldirSettingsRejectMissingDirectory(t *testing.T) {
	_, err := ingest.Open(new(SpooldirSettings), ingest.Properties{"spoolDir": t.TempDir() + "/missing"}, ingest.Env{})
	must.FailWith(t, err, "spoolDir: stat ")
}

func TestTaildirToleratesRemovalOfOptionalDirectory(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.logDirectory = f.getPath("site")
		must.Succeed(f, os.Mkdir(f.logDirectory, 0o755))
		f.startTaildir(func(c *TaildirConfig) { c.Groups[0].IsOptional = true })
		f.appendFile("access.log", formatLines(1, 2))
		f.expectLines(formatLines(1, 2))

		must.Succeed(f, os.RemoveAll(f.logDirectory))
		time.Sleep(time.Minute)
		f.expectLogCount("level=ERROR", 0)

		must.Succeed(f, os.Mkdir(f.logDirectory, 0o755))
		f.appendFile("access.log", formatLines(3, 4))
		f.expectLines(formatLines(3, 4))
	})
}
