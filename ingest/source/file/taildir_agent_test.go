package file

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/must"
)

// Each change is made to a.log, which has been read and contains "hello\nworld\n".
func TestAgentTaildirDistinguishesNewDataFromRotations(t *testing.T) {
	const initial = "hello\nworld\n"
	for name, c := range map[string]struct {
		change   func(f *fixture)
		expected string
	}{
		"equal file":                {func(f *fixture) { f.appendFile("b.log", initial) }, initial},
		"prefix":                    {func(f *fixture) { f.appendFile("b.log", "hello\n") }, "hello\n"},
		"equal, named as a copy":    {func(f *fixture) { f.appendFile("a.log.1", initial) }, initial},
		"equal, after deletion":     {func(f *fixture) { f.removeFile("a.log"); f.appendFile("b.log", initial) }, initial},
		"deleted and written again": {func(f *fixture) { f.removeFile("a.log"); f.appendFile("a.log", initial+"more\n") }, initial + "more\n"},
		"truncated, shorter":        {func(f *fixture) { f.overwriteFile("a.log", "hello\n") }, "hello\n"},
		"truncated, longer":         {func(f *fixture) { f.overwriteFile("a.log", "hello\nother world\n") }, "hello\nother world\n"},
		"touched":                   {func(f *fixture) { must.Succeed(f, os.Chtimes(f.getPath("a.log"), time.Time{}, time.Now())) }, ""},
		"renamed": {func(f *fixture) {
			f.appendFile("a.log", "last\n")
			f.renameFile("a.log", "other")
			f.appendFile("a.log", initial)
		}, "last\n" + initial},
		"copytruncate": {func(f *fixture) {
			f.appendFile("a.log.1", initial+"last\n")
			f.overwriteFile("a.log", "hello\n")
		}, "last\nhello\n"},
		"copytruncate, shorter copy": {func(f *fixture) { f.appendFile("a.log.old", "hello\n"); f.overwriteFile("a.log", "") }, ""},
		"gzip": {func(f *fixture) {
			f.appendFile("a.log-20250310.gz", compressGzip(initial+"last\n"))
			f.removeFile("a.log")
			f.appendFile("a.log", initial)
		}, "last\n" + initial},
		"gzip --keep": {func(f *fixture) { f.appendFile("a.log.gz", compressGzip(initial)) }, ""},
	} {
		for _, sourceState := range []string{"running", "stopped", "killed"} {
			t.Run(name+", "+sourceState, func(t *testing.T) {
				runWithFixture(t, func(f *fixture) {
					f.advanceClockPastFileTimes()
					f.appendFile("a.log", initial)
					stop := f.startAgentTaildir(".*", nil)
					f.expectLines(initial)
					switch sourceState {
					case "stopped":
						stop()
					case "killed":
						f.simulateKill(stop)
					}
					c.change(f)
					if sourceState != "running" {
						stop = f.startAgentTaildir(".*", nil)
					}
					f.expectLinesAfterRescan(c.expected)
					f.simulateKill(stop)
					f.startAgentTaildir(".*", nil)
					f.expectLinesAfterRescan("")
				})
			})
		}
	}
}

func TestAgentTaildirWaitsForTruncationAfterCopy(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.advanceClockPastFileTimes()
		f.appendFile("a.log", formatLines(1, 3))
		f.startAgentTaildir(".*", nil)
		f.expectLines(formatLines(1, 3))
		copyWriter := f.openWriter("a.log.1")
		for n := 1; n <= 3; n++ {
			f.writeText(copyWriter, formatLines(n, n))
			time.Sleep(10 * time.Second)
		}
		f.overwriteFile("a.log", "")
		f.expectLinesAfterRescan("")
		f.appendFile("a.log", formatLines(1, 3))
		f.expectLines(formatLines(1, 3))
	})
}

func TestAgentTaildirEmitsPossibleCopyAfterClosedCopyTimeout(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a.log", "hello\n")
		f.appendFile("a.log.1", "hello\n")
		f.startAgentTaildir(".*", nil)
		time.Sleep(closedCopyTimeout)
		f.expectLines("hello\nhello\n")
	})
}

func TestAgentTaildirBindsEachCopyToBestMatchingStream(t *testing.T) {
	for _, copies := range [][]string{{"banner\none\ntwo\n", "banner\n"}, {"banner\n", "banner\none\ntwo\n"}} {
		t.Run(copies[0], func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.advanceClockPastFileTimes()
				f.startAgentTaildir(".*", nil)
				for _, text := range []string{"banner\none\n", "banner\n", ""} {
					f.overwriteFile("a.log", text)
					f.expectLinesAfterRescan(text)
				}
				f.appendFile("a.log.1", copies[0])
				f.appendFile("a.log.2", copies[1])
				f.expectLinesAfterRescan("two\n")
			})
		})
	}
}

func TestAgentTaildirTreatsFileCreatedAfterDeletionAsNew(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("data", "hello\n")
		f.startAgentTaildir(".*", nil)
		f.expectLines("hello\n")
		f.removeFile("data")
		f.expectLinesAfterRescan("")
		f.appendFile("data_2", "hello\n")
		f.expectLinesAfterRescan("hello\n")
	})
}

// Every generation begins with the same banner, and the pattern matches them all.
func TestAgentTaildirEmitsEachLineOnceAcrossRandomRotations(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.advanceClockPastFileTimes()
				random, expected, stop := rand.New(rand.NewPCG(seed, 0)), "banner\n"+formatLines(0, 0), func() {}
				f.appendFile("a.log", expected)
				for n, running := 1, false; n <= 40; n++ {
					text, rotated := formatLines(n, n), fmt.Sprint("a.log.", n)
					switch random.IntN(8) {
					case 0:
						f.renameFile("a.log", rotated)
						text = "banner\n" + text
					case 1:
						f.appendFile(rotated, f.readFile(f.getPath("a.log")))
						f.overwriteFile("a.log", "")
						text = "banner\n" + text
					case 2:
						f.appendFile(rotated+".gz", compressGzip(f.readFile(f.getPath("a.log"))))
						f.removeFile("a.log")
						text = "banner\n" + text
					case 3, 4:
						running = !running
						if running {
							stop = f.startAgentTaildir(".*", nil)
						} else {
							f.simulateKill(stop)
						}
						waitForIdle()
					}
					f.appendFile("a.log", text)
					expected += text
					time.Sleep(rescanInterval)
					waitForIdle()
				}
				stop()
				f.startAgentTaildir(".*", nil)
				f.expectLinesAfterRescan(expected)
			})
		})
	}
}

func TestAgentTaildirEmitsIdleLineOnce(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		idle := ingest.Properties{"idleTimeout": "10000"}
		f.appendFile("a", "one\ntw")
		stop := f.startAgentTaildir("a", idle)
		f.expectLines("one\n")
		f.expectLinesAfterRescan("tw")
		f.appendFile("a", "o\nthree")
		f.expectLinesAfterRescan("o\nthree")
		f.appendFile("a", "\r\nfo")
		f.expectLinesAfterRescan("fo")
		f.simulateKill(stop)
		stop = f.startAgentTaildir("a", idle)
		f.expectLinesAfterRescan("")
		stop()
		f.appendFile("a", "ur\nfive")
		stop = f.startAgentTaildir("a", idle)
		f.expectLinesAfterRescan("ur\nfive")
		stop()
		f.appendFile("a", "\n\nsix\n")
		f.startAgentTaildir("a", idle)
		f.expectLines("\nsix\n")
	})
}

func TestAgentTaildirOpensFilesWhileEmitBlocks(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		resume := f.blockEmit()
		f.startAgentTaildir("a", nil)
		for n := 1; n <= 3; n++ {
			f.appendFile("a", formatLines(n, n))
			waitForIdle()
			f.removeFile("a")
		}
		time.Sleep(10 * time.Minute)
		resume()
		f.expectLines(formatLines(1, 3))
	})
}

func TestAgentTaildirHandlesTwoRotationsWhileEmitBlocks(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.advanceClockPastFileTimes()
		f.appendFile("z.log", formatLines(0, 0))
		f.startAgentTaildir(".*", nil)
		waitForIdle()
		f.appendFile("a.log", formatLines(1, 1))
		f.expectLinesAfterRescan(formatLines(0, 1))
		resume := f.blockEmit()
		f.appendFile("z.log", formatLines(2, 2))
		waitForIdle()
		f.overwriteFile("a.log", formatLines(3, 4))
		f.appendFile("a.log.1.gz", compressGzip(formatLines(3, 4)))
		f.removeFile("a.log")
		f.expectLinesAfterRescan("")
		resume()
		f.expectLinesAfterRescan(formatLines(2, 4))
	})
}

func TestAgentTaildirImportsAndExportsFlumePositions(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		writeFlumePositions := func(entries ...string) {
			must.Succeed(f, os.WriteFile(f.getPositionFilePath(), []byte("["+strings.Join(entries, ",")+"]"), 0o644))
		}
		f.appendFile("a", "one\ntwo\n")
		f.appendFile("b", "one\nthree\n")
		f.appendFile("c", "four\n")
		f.appendFile("d.gz", compressGzip("old\n"))
		writeFlumePositions(f.formatFlumePosition("a", 4), f.formatFlumePosition("b", 6), strings.Replace(f.formatFlumePosition("c", 5), `/c"`, `/e"`, 1),
			f.formatFlumePosition("d.gz", len(compressGzip("old\n"))))
		stop := f.startAgentTaildir(".*", nil)
		f.expectLines("two\nree\nfour\n")
		stop()
		expected := "[" + strings.Join([]string{f.formatFlumePosition("a", 8), f.formatFlumePosition("b", 10), f.formatFlumePosition("c", 5),
			f.formatFlumePosition("d.gz", len(compressGzip("old\n")))}, ",") + "]\n"
		if got := f.readFile(f.getPositionFilePath()); got != expected {
			f.Fatalf("got %s, expected %s", got, expected)
		}

		f.appendFile("a", "five\nsix\n")
		writeFlumePositions(f.formatFlumePosition("a", 13))
		stop = f.startAgentTaildir(".*", ingest.Properties{"writePosInterval": "1000000"})
		f.expectLines("six\n")
		f.overwriteFile("a", "new data that is longer\n")
		f.expectLines("new data that is longer\n")
		f.simulateKill(stop) // the position file is stale, and must be ignored
		stop = f.startAgentTaildir(".*", nil)
		f.expectLines("")
		stop()

		must.Succeed(f, os.Remove(f.getPositionFilePath()))
		f.startAgentTaildir("[cd].*", nil)
		f.expectLines("four\nold\n")
	})
}

func TestAgentTaildirRejectsCorruptPositionFileOnlyAtFirstStart(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a", "one\n")
		stop := f.startAgentTaildir("a", nil)
		f.expectLines("one\n")
		_, err := f.openAgentTaildir("r1", "a", nil)
		must.FailWith(f, err, "running already")
		stop()
		must.Succeed(f, os.WriteFile(f.getPositionFilePath(), []byte(`[{"inode":1`), 0o644))
		_, err = f.openAgentTaildir("new", "a", nil)
		must.FailWith(f, err, "is corrupt")
		f.startAgentTaildir("a", nil)
		f.expectLines("")
	})
}

func TestAgentTaildirSourcesSharePositionFile(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a", "hello\n")
		f.appendFile("b", "hello\n")
		for _, expected := range []string{"hello\nhello\nhello\n", ""} {
			var sources []ingest.Source
			for name, pattern := range map[string]string{"r1": "a", "r2": "b", "r3": "b"} {
				source, err := f.openAgentTaildir(name, pattern, nil)
				must.Succeed(f, err)
				sources = append(sources, source)
			}
			var stops []func()
			for _, source := range sources {
				stops = append(stops, f.runSource(source))
			}
			f.expectLines(expected)
			for _, stop := range stops {
				stop()
			}
			if got := f.readFile(f.getPositionFilePath()); got != "["+f.formatFlumePosition("a", 6)+","+f.formatFlumePosition("b", 6)+"]\n" {
				f.Fatal(got)
			}
		}
	})
}

func TestAgentTaildirSkipsToEndOnlyAtFirstStart(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		settings := ingest.Properties{"skipToEnd": "true", "byteOffsetHeader": "true"}
		f.appendFile("a", "old\n")
		f.appendFile("a.1.gz", compressGzip("older\n"))
		source, err := f.openAgentTaildir("r1", ".*", settings)
		must.Succeed(f, err)
		contracttest.Close(f, source)
		f.appendFile("a", "one\r\ntwo\n")
		f.appendFile("b", "old\n")
		f.startAgentTaildir(".*", settings)
		f.expectLines("one byteoffset=4\ntwo byteoffset=9\nold byteoffset=0\n")
	})
}

func TestAgentTaildirRemovesBindingAfterMissingFileRetention(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.appendFile("a", "one\n")
		stop := f.startAgentTaildir("a", nil)
		f.expectLines("one\n")
		f.removeFile("a")
		f.expectLinesAfterRescan("")
		stop()
		time.Sleep(missingFileRetention)
		f.startAgentTaildir("a", nil)
		f.expectLines("")
		if bindings := f.source.(*agentTaildir).bindings.ledger.ListBindings(); len(bindings) > 0 {
			f.Fatal(bindings)
		}
	})
}

func TestTaildirSettingsWarnAboutLikelyMistakes(t *testing.T) {
	var s TaildirSettings
	err := ingest.Properties{
		"filegroups": "a b c", "filegroups.a": "/l/app*.log", "filegroups.b": "/l/*/x", "filegroups.c": `/l/.*\d*`, "filegroups.d": "/l/x",
		"headers.a.k": "v", "headers.k": "v",
	}.Decode(&s)
	var keys []string
	for _, warning := range s.Warnings() {
		key, _, _ := strings.Cut(warning.Error(), ":")
		keys = append(keys, key)
	}
	if got := strings.Join(keys, " "); err != nil || got != "filegroups.a filegroups.b filegroups.d headers.k" {
		t.Fatal(got, err)
	}
}
