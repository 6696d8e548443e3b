package warehouse

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/etl/warehouse/schema"
	"weir/internal/position"
	"weir/internal/storage"
	"weir/internal/testutil/must"
)

// newLineChange returns a change that stores the one-byte line at offset.
func newLineChange(offset int64, files ...File) Change {
	return Change{Files: files, CommittedRanges: map[position.Stream]position.Ranges{"s": {{Start: offset, End: offset + 1}}}, Lines: LineCounts{Counted: 1}}
}

func commitAll(t *testing.T, w *Warehouse, changes ...Change) {
	t.Helper()
	for _, change := range changes {
		if err := w.Commit(change); err != nil {
			t.Fatal(err)
		}
	}
}

func commitLines(t *testing.T, w *Warehouse, from, to int64) {
	t.Helper()
	for offset := from; offset < to; offset++ {
		commitAll(t, w, newLineChange(offset))
	}
}

func TestRacingWritersStoreEachLineOnce(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		const lines = 20
		var writers sync.WaitGroup
		var successCount atomic.Int64
		for range 4 {
			writers.Go(func() {
				w := must.Get(location.createWarehouse())
				for offset := range int64(lines) {
					change := newLineChange(offset, writeNewFile(w, Hits, 1))
					if err := w.Commit(change); err == nil {
						successCount.Add(1)
					} else if errors.Is(err, ErrConflict) {
						w.Files.Discard(change.Files)
					} else {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		w := must.Get(location.createWarehouse())
		s := must.Get(w.Snapshot())
		if expected := (position.Ranges{{Start: 0, End: lines}}); successCount.Load() != lines || s.Lines.Counted != lines || !slices.Equal(s.CommittedRanges["s"], expected) {
			t.Errorf("%d commits won, with %d lines in %v", successCount.Load(), s.Lines.Counted, s.CommittedRanges)
		}
		if files, log := len(listNames(w, "hits/1970-01-02")), len(listNames(w, logDirName)); files != lines || log != lines+1 {
			t.Errorf("%d files and %d commits", files, log)
		}
	})
}

func TestAppendDoesNotReplaceExistingVersion(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w := must.Get(location.createWarehouse())
		base := must.Get(w.Snapshot())
		commitAll(t, must.Get(location.createWarehouse()), newLineChange(0))
		if err := w.log.append(base, newLineChange(1)); !errors.Is(err, fs.ErrExist) {
			t.Errorf("got %v", err)
		}
		if names := listNames(w, "log/000000000002"); !slices.Equal(names, []string{changeFile}) || !must.Get(w.ContainsStream("s", 1)) {
			t.Errorf("the first writer's commit has %v", names)
		}
	})
}

func TestCommitDetectsConflicts(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w := must.Get(location.createWarehouse())
		first, second := writeNewFile(w, Hits, 1), writeNewFile(w, Hits, 1)
		stored := newLineChange(0, first, second)
		stored.Zone, stored.Metadata = &Zone{Name: "UTC"}, map[string]string{"alert": "firing"}
		commitAll(t, w, stored)
		newFiles := []File{writeNewFile(w, Hits, 2)}
		for name, change := range map[string]Change{
			"a committed line":            newLineChange(0),
			"a removed file":              {RemovedPaths: []string{"hits/gone.parquet"}},
			"another zone":                {Files: newFiles, Zone: &Zone{Name: "Asia/Tokyo"}},
			"another generation":          {Files: newFiles, Generation: 1},
			"changed metadata":            {ExpectedMetadata: map[string]string{"alert": ""}},
			"a rebuild that lacks a file": {IsRebuild: true, Generation: 1, RemovedPaths: []string{first.Path}},
			"a second initialization":     {VisitorKey: []byte("key")},
		} {
			if err := w.Commit(change); !errors.Is(err, ErrConflict) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestDerivedFilesAreReplaced(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w := must.Get(location.createWarehouse())
		hits, rejects, otherDay, newer := writeNewFile(w, Hits, 1), writeNewFile(w, Rejects, 1), writeNewFile(w, "visits", 2), writeNewFile(w, "visits", 1)
		commitAll(t, w, newLineChange(0, hits, rejects, writeNewFile(w, "visits", 1), otherDay), Change{Files: []File{newer}})
		if diff := cmp.Diff([]File{hits, rejects, newer, otherDay}, must.Get(w.Snapshot()).Files); diff != "" {
			t.Error(diff)
		}
		rebuilt := writeNewFile(w, Hits, 2)
		commitAll(t, w, Change{IsRebuild: true, Generation: 1, Files: []File{rebuilt}, RemovedPaths: []string{hits.Path}})
		if diff := cmp.Diff([]File{rejects, rebuilt}, must.Get(w.Snapshot()).Files); diff != "" {
			t.Error(diff)
		}
	})
}

func TestGCRetainsFilesInUse(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w := must.Get(location.createWarehouse())
		referenced, replaced, abandoned, abandonedRejects := writeNewFile(w, Hits, 1), writeNewFile(w, Hits, 1), writeNewFile(w, Hits, 2), writeNewFile(w, Rejects, 2)
		must.Succeed(t, w.Files.Upload([]File{abandoned}))
		commitAll(t, w, newLineChange(0, referenced, replaced))
		foreign, export := File{Path: "hits/1970-01-03/notes.parquet"}, File{Path: "hits/1970-01-03/_export"}
		must.Succeed(t, storage.WriteFile(w.Files.fs, filepath.Join(w.Files.dir, foreign.Path), nil))
		must.Succeed(t, w.Files.fs.MkdirAll(filepath.Join(w.Files.dir, export.Path, "part")))
		for _, f := range []File{referenced, replaced, abandoned, abandonedRejects, foreign, export} {
			fsys, path := w.Files.resolvePath(f.Path)
			must.Succeed(t, fsys.Chtimes(path, time.Now().Add(-time.Hour)))
		}
		// Another host commits, so w knows of the touch only from the modification time.
		commitAll(t, must.Get(location.createWarehouse()), Change{RemovedPaths: []string{replaced.Path}})
		uncommitted := writeNewFile(w, Hits, 2)
		expectRemainingAfterGC := func(before time.Time, expected ...File) {
			t.Helper()
			must.Succeed(t, w.CollectGarbage(before))
			remaining := slices.DeleteFunc([]File{referenced, foreign, export, replaced, abandoned, abandonedRejects, uncommitted}, func(f File) bool {
				fsys, path := w.Files.resolvePath(f.Path)
				_, err := fsys.Stat(path)
				return err != nil && !fileExists(w.Files.StagingPath(f))
			})
			if diff := cmp.Diff(expected, remaining); diff != "" {
				t.Error(diff)
			}
		}
		expectRemainingAfterGC(time.Now().Add(-GCGracePeriod), referenced, foreign, export, replaced, uncommitted)
		expectRemainingAfterGC(time.Now().Add(time.Minute), referenced, foreign, export)
		expectRemainingAfterGC(time.Now().Add(exportGracePeriod), referenced, foreign)
		if fileExists(w.Files.LocalPath(replaced)) || !fileExists(w.Files.LocalPath(referenced)) {
			t.Error("the local copies differ from the committed files")
		}
		if err := w.Commit(newLineChange(1, uncommitted)); err == nil {
			t.Error("a garbage-collected file was committed")
		}
	})
}

func TestCommitFailsOnGarbageCollectedBase(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w, paused, reader := must.Get(location.createWarehouse()), must.Get(location.createWarehouse()), must.Get(location.createWarehouse())
		commitLines(t, w, 0, 1)
		earlier := must.Get(paused.Snapshot())
		commitLines(t, w, 1, 2)
		must.Get(reader.Snapshot())
		// Skip ahead two checkpoints without writing the commits in between.
		later := *must.Get(w.Snapshot())
		later.Version = 2 * checkpointInterval
		must.Succeed(t, w.log.stageCommit(w.log.getCommitDir(later.Version+1), &later, &commit{Format: schema.Hits.Format, Version: later.Version + 1, Change: newLineChange(2)}))
		time.Sleep(10 * time.Millisecond) // Let the file system's clock advance.
		must.Succeed(t, must.Get(location.createWarehouse()).CollectGarbage(time.Now().Add(time.Minute)))

		// The paused writer's next version is free again, but a commit there must have no effect.
		if err := paused.log.append(earlier, newLineChange(9)); err == nil || errors.Is(err, fs.ErrExist) {
			t.Errorf("a commit on a garbage-collected base returned %v", err)
		}
		commitAll(t, paused, newLineChange(3))
		for _, r := range []*Warehouse{reader, paused, must.Get(location.createWarehouse())} {
			if s := must.Get(r.Snapshot()); s.Lines.Counted != 4 || !slices.Equal(s.CommittedRanges["s"], position.Ranges{{End: 4}}) {
				t.Errorf("%d lines in %v", s.Lines.Counted, s.CommittedRanges)
			}
		}
	})
}

func TestGCBoundsCommitLogLength(t *testing.T) {
	w := must.Get(CreateTemporary(t.TempDir()))
	const lines = 3*checkpointInterval + 10
	commitLines(t, w, 0, lines)
	must.Succeed(t, w.CollectGarbage(time.Now().Add(time.Minute)))
	if remaining := len(must.Get(w.log.listVersions())); remaining > 2*checkpointInterval {
		t.Errorf("%d commits remain", remaining)
	}
	if got := must.Get(must.Get(Open(Config{DataDir: filepath.Dir(w.Files.dir)})).Snapshot()).Lines.Counted; got != lines {
		t.Errorf("%d lines, expected %d", got, lines)
	}
}

func TestOpenRejectsInvalidCommitLog(t *testing.T) {
	for expected, content := range map[string]string{
		"upgrade weir": fmt.Sprintf(`{"format": %d, "version": "of another kind"}`, schema.Hits.Format+1),
		"is corrupt":   " ",
		"is missing":   "",
	} {
		runOnAllBackends(t, func(t *testing.T, location testLocation) {
			w := must.Get(location.createWarehouse())
			commitLines(t, w, 0, 3)
			path := filepath.Join(w.log.getCommitDir(3), changeFile)
			must.Succeed(t, w.Files.fs.Remove(path))
			if content != "" {
				must.Succeed(t, storage.WriteFile(w.Files.fs, path, []byte(content)))
			}
			if _, err := location.createWarehouse(); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected %q", err, expected)
			}
		})
	}
}

func TestCopyToCreatesLocalWarehouse(t *testing.T) {
	runOnAllBackends(t, func(t *testing.T, location testLocation) {
		w := must.Get(location.createWarehouse())
		hits, rejects := writeNewFile(w, Hits, 1), writeNewFile(w, Rejects, 1)
		commitAll(t, w, newLineChange(0, hits, rejects, writeNewFile(w, "visits", 1)))
		dir := t.TempDir()
		must.Succeed(t, w.CopyTo(t.Context(), dir, func() error { return nil }))
		restored := must.Get(Open(Config{DataDir: dir}))
		if diff := cmp.Diff([]File{hits, rejects}, must.Get(restored.Snapshot()).Files); diff != "" || !must.Get(restored.ContainsStream("s", 1)) {
			t.Error("the copy is incomplete", diff)
		}
		expectContent(t, restored, hits, rejects)
	})
}

func TestCommittedRangesAreUnionOfCommits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := new(Snapshot)
	var expected position.Ranges
	for range 100 {
		before, expectedBefore := s, slices.Clone(expected)
		commits := make([]*commit, 1+random.IntN(3))
		for i := range commits {
			start := random.Int64N(600)
			r := position.Range{Start: start, End: start + random.Int64N(8)}
			commits[i], expected = &commit{CommittedRanges: map[position.Stream]position.Ranges{"s": {r}}}, expected.Add(r)
		}
		s = s.applyCommits(commits...)
		if !slices.Equal(s.CommittedRanges["s"], expected) || !slices.Equal(before.CommittedRanges["s"], expectedBefore) {
			t.Fatalf("%v after %v, expected %v after %v", s.CommittedRanges, before.CommittedRanges, expected, expectedBefore)
		}
	}
}

// BenchmarkCommit adds a range to a warehouse with many streams, or many gaps in one.
func BenchmarkCommit(b *testing.B) {
	for _, size := range [][2]int64{{1, 1}, {10_000, 1}, {100_000, 1}, {1, 10_000}} {
		b.Run(fmt.Sprintf("%d streams of %d ranges", size[0], size[1]), func(b *testing.B) {
			w := must.Get(CreateTemporary(b.TempDir()))
			committedRanges := map[position.Stream]position.Ranges{}
			for i := range size[0] * size[1] {
				stream := position.Stream(fmt.Sprint("s", i%size[0]))
				committedRanges[stream] = append(committedRanges[stream], position.Range{Start: 2 * i, End: 2*i + 1})
			}
			must.Succeed(b, w.Commit(Change{CommittedRanges: committedRanges}))
			for offset := int64(1 << 40); b.Loop(); offset++ {
				must.Succeed(b, w.Commit(Change{CommittedRanges: map[position.Stream]position.Ranges{"s0": {{Start: offset, End: offset + 1}}}}))
			}
		})
	}
}

func TestLineCountsRecordFirstLocationsInAnyOrder(t *testing.T) {
	var early, late LineCounts
	for _, number := range []int64{9, 7, 8, 6, 10} {
		late.Rejected.AddLine("junk", SourceLocation{"a.log", number})
	}
	early.Rejected.AddLine("junk", SourceLocation{"a.log", 2})
	late.Add(early)
	if diff := cmp.Diff(ReasonCount{6, []SourceLocation{{"a.log", 2}, {"a.log", 6}, {"a.log", 7}}}, late.Rejected["junk"]); diff != "" {
		t.Error(diff)
	}
}

func TestParseZone(t *testing.T) {
	for input, expected := range map[string]string{
		"utc": "UTC", "+00:00": "UTC", "Asia/Shanghai": "Asia/Shanghai", "+8": "UTC+08:00", "GMT-0330": "UTC-03:30", "UTC+05:45": "UTC+05:45",
		"+25:00": "", "CST-8x": "", "../../etc/passwd": "",
	} {
		if zone, err := ParseZone(input); zone.Name != expected || (err != nil) != (expected == "") {
			t.Errorf("ParseZone(%q) = %v, %v; expected %q", input, zone, err, expected)
		}
	}
}
