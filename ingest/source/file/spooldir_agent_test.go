package file

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/internal/testutil/must"
)

// spoolFile moves a new file into the spool, with the fake clock's time as its modification time.
func (f *fixture) spoolFile(name, text string) {
	f.appendFile(".new", text)
	must.Succeed(f, os.Chtimes(f.getPath(".new"), time.Time{}, time.Now()))
	f.renameFile(".new", name)
}

func TestAgentSpooldirDeliversFilesWithEqualContent(t *testing.T) {
	for name, settings := range map[string]ingest.Properties{
		"rename": nil, "delete": {"deletePolicy": "immediate"}, "markers": {"trackingPolicy": "tracker_dir"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.spoolFile("a", "hello\n")
				f.spoolFile("a.1", "hello\n")
				f.spoolFile("empty", "")
				must.Succeed(f, os.Link(f.getPath("a"), f.getPath("link")))
				stop := f.startAgentSpooldir(settings)
				f.expectLinesAfterRescan("hello\nhello\nhello\n")
				f.spoolFile("a", "hello\n")
				f.expectLinesAfterRescan("hello\n")
				f.simulateKill(stop)
				f.spoolFile("a", "hello\nworld\n")
				f.startAgentSpooldir(settings)
				f.expectLinesAfterRescan("hello\nworld\n")
				if bindings := f.source.(*agentSource).bindings.ledger.ListBindings(); len(bindings) > 0 {
					f.Fatal(bindings)
				}
			})
		})
	}
}

func TestAgentSpooldirResendsRestoredFile(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.spoolFile("a", "hello\n")
		f.startAgentSpooldir(nil)
		f.expectLines("hello\n")
		f.renameFile("a.COMPLETED", "a")
		f.expectLines("hello\n")
		f.expectFiles("a.COMPLETED")
	})
}

func TestAgentSpooldirResumesFileAfterKill(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		writer := f.openWriter("a")
		f.writeText(writer, "hello\n")
		stop := f.startAgentSpooldir(nil)
		f.expectLines("hello\n")
		f.simulateKill(stop)
		f.writeText(writer, "world\n")
		must.Succeed(f, writer.Close())
		f.spoolFile("b", "hello\nworld\n")
		f.startAgentSpooldir(nil)
		f.expectLines("world\nhello\nworld\n")
	})
}

func TestAgentSpooldirReadsSubdirectoriesInConsumeOrder(t *testing.T) {
	for order, expected := range map[string]string{"oldest": "z\nsub/y\na\n", "youngest": "a\nsub/y\nz\n"} {
		t.Run(order, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				for _, name := range []string{"z", "sub/y", "a", ".hidden/x", "ignored/x"} {
					must.Succeed(f, os.MkdirAll(filepath.Dir(f.getPath(name)), 0o755))
					f.spoolFile(name, name+"\n")
					time.Sleep(time.Second)
				}
				f.startAgentSpooldir(ingest.Properties{"consumeOrder": order, "recursiveDirectorySearch": "true", "ignorePattern": "ig.*", "trackingPolicy": "tracker_dir"})
				waitForIdle()
				f.mu.Lock()
				got := strings.Join(f.lines, "")
				f.mu.Unlock()
				if got != expected || f.readFile(filepath.Join(f.stateDirectory, "sub/y.COMPLETED")) == "" {
					f.Fatalf("got %q, expected %q and a non-empty marker", got, expected)
				}
			})
		})
	}
}

func TestAgentSpooldirDecodesAndSplitsLines(t *testing.T) {
	long := strings.Repeat("x", 3000) + "\n"
	for name, c := range map[string]struct {
		settings          ingest.Properties
		content, expected string
	}{
		"unchanged": {nil, "a\r\n\xff\n" + long, "a\r\n\xff\n" + long},
		"split":     {ingest.Properties{"deserializer.maxLineLength": "2"}, "中文字\n\nab\nabcde", "中文\n字\n\nab\nab\ncd\ne\n"},
		"GBK":       {ingest.Properties{"inputCharset": "GBK"}, "\xd6\xd0\n", "中\n"},
		"UTF-16":    {ingest.Properties{"inputCharset": "UTF-16"}, "\xff\xfe\x0a\x4e\n\x00", "上\n"},
		"replace":   {ingest.Properties{"inputCharset": "GBK", "decodeErrorPolicy": "replace"}, "a\xffb\n", "a\ufffdb\n"},
		"ignore":    {ingest.Properties{"inputCharset": "GBK", "decodeErrorPolicy": "ignore"}, "a\xffb\n", "ab\n"},
		"output":    {ingest.Properties{"deserializer.outputCharset": "GBK"}, "中\n文\n", "\xd6\xd0\n\xce\xc4\n"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.spoolFile("a", c.content)
				f.startAgentSpooldir(c.settings)
				f.expectLines(c.expected)
				f.expectFiles("a.COMPLETED")
			})
		})
	}
}

func TestAgentSpooldirBlocksOnlyUndecodableFile(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.spoolFile("a", "one\nt\xffo\n")
		f.spoolFile("b", "three\n")
		f.startAgentSpooldir(ingest.Properties{"inputCharset": "GBK"})
		f.expectLinesAfterRescan("one\nthree\n")
		f.expectFiles("a", "b.COMPLETED")
		f.expectLogCount("set decodeErrorPolicy", 1)
		f.removeFile("a")
		f.expectLinesAfterRescan("")
		if _, _, lastError := f.source.(ingest.BacklogReporter).Backlog(); lastError != "" {
			f.Fatal(lastError)
		}
	})
}

func TestAgentSpooldirResumesFromFlumeMetadata(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.spoolFile("done", "sent\n")
		f.spoolFile("half", "\xd6\xd0\n\xd6\xd0\n\xce\xc4\n")
		must.Succeed(f, os.WriteFile(filepath.Join(f.stateDirectory, "done.COMPLETED"), nil, 0o644))
		syncMarker := fmt.Sprintf("%016d", 7)
		meta := append(avroevent.AppendBytes(avroevent.AppendBytes([]byte("Obj\x01\x02"), "file"), f.getPath("half")), "\x00"+syncMarker...)
		for _, offset := range []int64{3, 6, 9} {
			meta = append(avroevent.AppendBytes(append(meta, 2), binary.AppendVarint(nil, offset)), syncMarker...)
		}
		must.Succeed(f, os.WriteFile(filepath.Join(f.stateDirectory, ".flumespool-main.meta"), meta[:len(meta)-1], 0o644))
		settings := ingest.Properties{"trackingPolicy": "tracker_dir", "inputCharset": "GBK"}
		stop := f.startAgentSpooldir(settings)
		f.expectLines("文\n")
		stop()
		f.spoolFile("half", "a new file\n")
		f.startAgentSpooldir(settings)
		f.expectLines("a new file\n")
	})
}
