package recordlog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"weir/internal/durable"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

var errUnknownVersion = errors.New("unknown version")

// listState is a State whose header is a format version and whose records are list items.
type listState struct{ items []string }

func (s *listState) Reset(version int) error {
	if version != 1 {
		return errUnknownVersion
	}
	s.items = nil
	return nil
}

func (s *listState) Apply(item string) { s.items = append(s.items, item) }

func (s *listState) Snapshot() (int, []string) { return 1, s.items }

type journalFixture struct {
	*Journal[int, string]
	list *listState
}

func newJournalFixture(t *testing.T, dir string) journalFixture {
	list := new(listState)
	journal := NewJournal(filepath.Join(dir, "journal"), list)
	t.Cleanup(journal.Close)
	return journalFixture{journal, list}
}

func createJournal(t *testing.T, dir string, items ...string) journalFixture {
	t.Helper()
	journal := newJournalFixture(t, dir)
	journal.list.items = items
	must.Succeed(t, journal.Rewrite())
	return journal
}

func loadJournal(t *testing.T, dir string) journalFixture {
	t.Helper()
	journal := newJournalFixture(t, dir)
	must.Succeed(t, journal.Load())
	return journal
}

func (f journalFixture) assertItems(t *testing.T, expected ...string) {
	t.Helper()
	if !slices.Equal(f.list.items, expected) || f.RecordCount() != len(expected) {
		t.Fatalf("got items %q in %d records, expected %q", f.list.items, f.RecordCount(), expected)
	}
}

func TestJournalFormatIsStable(t *testing.T) {
	journal := createJournal(t, t.TempDir(), "a")
	must.Succeed(t, journal.Append("b"))
	must.Succeed(t, journal.Commit("c"))
	journal.assertItems(t, "a", "b", "c")
	content, expected := must.Get(os.ReadFile(journal.path)), encodeFrames(`1`, `"a"`, `"b"`, `"c"`)
	if !bytes.Equal(content, expected) || journal.Size() != int64(len(expected)) {
		t.Fatalf("got %q and size %d, expected %q", content, journal.Size(), expected)
	}
}

func TestJournalLoadTruncatesTornRecord(t *testing.T) {
	content := encodeFrames(`1`, `"a"`, `"torn"`)
	dir := powercut.Image{"journal": content[:len(content)-2]}.Restore(t)
	must.Succeed(t, loadJournal(t, dir).Commit("b"))
	loadJournal(t, dir).assertItems(t, "a", "b")
}

func TestJournalLoadRejectsUnusableFile(t *testing.T) {
	corrupt := encodeFrames(`1`, `"a"`, `"b"`)
	corrupt[len(encodeFrames(`1`))+headerSize] ^= 1
	for name, test := range map[string]struct {
		image    powercut.Image
		expected error
	}{
		"missing":         {powercut.Image{}, fs.ErrNotExist},
		"empty":           {powercut.Image{"journal": {}}, ErrUnreadableHeader},
		"torn header":     {powercut.Image{"journal": encodeFrames(`1`)[:headerSize]}, ErrUnreadableHeader},
		"unknown version": {powercut.Image{"journal": encodeFrames(`2`)}, errUnknownVersion},
		"corrupt record":  {powercut.Image{"journal": corrupt}, ErrCorrupt},
	} {
		journal := newJournalFixture(t, test.image.Restore(t))
		if err := journal.Load(); !errors.Is(err, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, test.expected)
		}
		if content, _ := os.ReadFile(journal.path); !bytes.Equal(content, test.image["journal"]) {
			t.Errorf("%s: Load changed the file to %q", name, content)
		}
	}
}

func TestJournalCatchesUpWithAnotherWriter(t *testing.T) {
	dir := t.TempDir()
	writer, reader := createJournal(t, dir, "a"), newJournalFixture(t, dir)
	assertCaughtUp := func(expected ...string) {
		t.Helper()
		must.Succeed(t, reader.CatchUp())
		reader.assertItems(t, expected...)
	}
	assertCaughtUp("a")
	must.Succeed(t, writer.Append("b"))
	assertCaughtUp("a", "b")
	assertCaughtUp("a", "b")

	writer.list.items = []string{"c", "d"} // the same file size
	must.Succeed(t, writer.Rewrite())
	assertCaughtUp("c", "d")
	must.Succeed(t, os.Truncate(writer.path, int64(len(encodeFrames(`1`, `"c"`)))))
	assertCaughtUp("c")
}

func TestJournalSyncCoversReplayedRecords(t *testing.T) {
	dir := t.TempDir()
	disk := powercut.New(t).Watch(t, dir, func(durable.Op, string, func(powercut.Crash) powercut.Image) error { return nil })
	writer := createJournal(t, dir)
	reader := loadJournal(t, dir)
	must.Succeed(t, reader.Sync())
	must.Succeed(t, writer.Append("a"))
	must.Succeed(t, reader.CatchUp())
	must.Succeed(t, reader.Sync())
	loadJournal(t, disk.CaptureImage(powercut.PowerCut).Restore(t)).assertItems(t, "a")
}

func TestJournalRecoversFromIOError(t *testing.T) {
	appendRecord := func(j journalFixture) error { return j.Append("failed") }
	commitRecord := func(j journalFixture) error { return j.Commit("failed") }
	for name, test := range map[string]struct {
		operation       func(journalFixture) error
		failingOp       durable.Op
		failDirectory   bool
		expectedRewrite bool
	}{
		"append write":           {appendRecord, durable.OpWrite, false, false},
		"commit write":           {commitRecord, durable.OpWrite, false, true},
		"commit sync":            {commitRecord, durable.OpSync, false, true},
		"commit directory sync":  {commitRecord, durable.OpSync, true, true},
		"sync":                   {journalFixture.Sync, durable.OpSync, false, true},
		"rewrite rename":         {journalFixture.Rewrite, durable.OpRename, false, true},
		"rewrite directory sync": {journalFixture.Rewrite, durable.OpSync, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			createJournal(t, dir)
			journal := loadJournal(t, dir)
			must.Succeed(t, journal.Append("a"))
			stopWatching := durable.InstallWatcher(func(op durable.Op, path string) error {
				if op == test.failingOp && (path == dir) == test.failDirectory {
					return syscall.EIO
				}
				return nil
			})
			err := test.operation(journal)
			stopWatching()
			if !errors.Is(err, syscall.EIO) || journal.NeedsRewrite() != test.expectedRewrite {
				t.Fatalf("got %v and NeedsRewrite %v, expected EIO and %v", err, journal.NeedsRewrite(), test.expectedRewrite)
			}
			journal.assertItems(t, "a")

			previousFile := journal.fileInfo
			must.Succeed(t, journal.Commit("b"))
			if !test.expectedRewrite && !os.SameFile(previousFile, journal.fileInfo) || journal.NeedsRewrite() {
				t.Errorf("got NeedsRewrite %v after a successful Commit, or an unexpected rewrite", journal.NeedsRewrite())
			}
			loadJournal(t, dir).assertItems(t, "a", "b")
		})
	}
}

func TestJournalRejectsWritesAfterClose(t *testing.T) {
	journal := createJournal(t, t.TempDir(), "a")
	journal.Close()
	for _, err := range []error{journal.Append("b"), journal.Commit("b"), journal.Sync(), journal.Rewrite()} {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("got %v, expected fs.ErrClosed", err)
		}
	}
	must.Succeed(t, journal.CatchUp())
	must.Succeed(t, journal.Commit("b"))
	journal.assertItems(t, "a", "b")
}
