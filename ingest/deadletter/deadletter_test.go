package deadletter

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/testutil/must"
)

func newEnv(t *testing.T) ingest.Env {
	return ingest.Env{StateDir: filepath.Join(t.TempDir(), "sink"), Logger: slog.New(slog.DiscardHandler)}
}

func addEvents(t *testing.T, f *File, offsets ...int64) {
	t.Helper()
	for _, offset := range offsets {
		must.Succeed(t, f.Add(&ingest.Batch{Stream: "o/s"}, &ingest.Event{Offset: offset, Body: []byte("line")}, "no"))
	}
}

func readEntries(t *testing.T, f *File) (entries []Entry) {
	t.Helper()
	content, err := os.ReadFile(f.path)
	must.Succeed(t, err)
	for line := range bytes.Lines(content) {
		var e Entry
		must.Succeed(t, json.Unmarshal(line, &e))
		entries = append(entries, e)
	}
	return entries
}

func assertOffsets(t *testing.T, f *File, expected ...int64) {
	t.Helper()
	var got []int64
	for _, e := range readEntries(t, f) {
		got = append(got, e.Offset)
	}
	if !cmp.Equal(got, expected) {
		t.Errorf("got offsets %v, expected %v", got, expected)
	}
}

func TestEntryContainsWholeEvent(t *testing.T) {
	f := New(newEnv(t))
	b := &ingest.Batch{Stream: "o/s", File: "access.log", Headers: map[string]string{"host": "a"}}
	must.Succeed(t, f.Add(b, &ingest.Event{Offset: 1, Body: []byte("two\nlines"), Headers: []ingest.Header{{Key: "k", Value: "v"}}}, "too large"))
	must.Succeed(t, f.Add(b, &ingest.Event{Offset: 2, Body: []byte{0xff}}, "odd"))
	must.Succeed(t, f.Sync())
	expected := []Entry{
		{Position: Position{"o/s", 1}, Reason: "too large", File: "access.log", Headers: map[string]string{"host": "a", "k": "v"}, Body: "two\nlines"},
		{Position: Position{"o/s", 2}, Reason: "odd", File: "access.log", Headers: b.Headers, Binary: []byte{0xff}},
	}
	if diff := cmp.Diff(expected, readEntries(t, f), cmpopts.IgnoreFields(Entry{}, "Time")); diff != "" {
		t.Error(diff)
	}
	info, err := os.Stat(f.path)
	must.Succeed(t, err)
	if info.Mode().Perm() != durable.FileMode || f.RejectedCount() != 2 {
		t.Errorf("mode %v, %d rejected", info.Mode(), f.RejectedCount())
	}
}

func TestReplayAfterCrashAddsOnlyMissingEntries(t *testing.T) {
	env := newEnv(t)
	f := New(env)
	addEvents(t, f, 1, 2, 1, 3)
	must.Succeed(t, f.Sync())
	info, err := os.Stat(f.path)
	must.Succeed(t, err)
	must.Succeed(t, os.Truncate(f.path, info.Size()-5))

	f = New(env)
	addEvents(t, f, 1, 2, 3, 4)
	must.Succeed(t, f.Sync())
	assertOffsets(t, f, 1, 2, 3, 4)
	if f.RejectedCount() != 2 {
		t.Errorf("got %d rejected events since the restart, expected 2", f.RejectedCount())
	}
}

func TestFailedSyncNeitherLosesNorDuplicatesEntries(t *testing.T) {
	for _, failing := range []durable.Op{durable.OpWrite, durable.OpSync} {
		f := New(newEnv(t))
		addEvents(t, f, 1)
		must.Succeed(t, f.Sync())
		addEvents(t, f, 2)
		stop := durable.InstallWatcher(func(op durable.Op, _ string) error {
			if op == failing {
				return errors.New("disk full")
			}
			return nil
		})
		err := f.Sync()
		stop()
		if err == nil || f.RejectedCount() != 1 {
			t.Fatalf("a failed %s returned %v and %d rejected", failing, err, f.RejectedCount())
		}
		addEvents(t, f, 2, 3)
		must.Succeed(t, f.Sync())
		assertOffsets(t, f, 1, 2, 3)
	}
}
