package durable_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"weir/internal/durable"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

type crashFunc = func(powercut.Crash) powercut.Image

// newFailingHook returns a hook that fails the operation with the index failingIndex.
func newFailingHook(failingIndex int) powercut.Hook {
	n := -1
	return func(durable.Op, string, crashFunc) error {
		n++
		if n == failingIndex {
			return syscall.EIO
		}
		return nil
	}
}

func TestWriteIsAtomicAcrossCrashes(t *testing.T) {
	root := powercut.Image{"state": []byte("old")}.Restore(t)
	var seen []string
	disk := powercut.New(t).Watch(t, root, func(_ durable.Op, _ string, crash crashFunc) error {
		for _, kind := range []powercut.Crash{powercut.PowerCut, powercut.TornPowerCut, powercut.Kill} {
			seen = append(seen, string(crash(kind)["state"]))
		}
		return nil
	})
	if err := durable.WriteFile(filepath.Join(root, "state"), []byte("new")); err != nil {
		t.Fatal(err)
	}
	slices.Sort(seen)
	if !slices.Equal(slices.Compact(seen), []string{"new", "old"}) {
		t.Errorf("got contents %q after crashes, expected old and new", seen)
	}
	if image := disk.CaptureImage(powercut.PowerCut); !image.Equal(powercut.Image{"state": []byte("new")}) {
		t.Errorf("got %q after a later power failure, expected the new content", image)
	}
}

func TestFailedWritePreservesOldFile(t *testing.T) {
	recorder := powercut.New(t)
	for failingIndex := range 3 { // the write, its sync, the rename
		old := powercut.Image{"state": []byte("old")}
		root := old.Restore(t)
		disk := recorder.Watch(t, root, newFailingHook(failingIndex))
		err := durable.WriteFile(filepath.Join(root, "state"), []byte("new"))
		if image := disk.CaptureImage(powercut.Kill); !errors.Is(err, syscall.EIO) || !image.Equal(old) {
			t.Errorf("operation %d: got error %v and files %q, expected EIO and the old file", failingIndex, err, image)
		}
	}
}

func TestMkdirAllIsDurableAfterRetry(t *testing.T) {
	recorder := powercut.New(t)
	for failingIndex := range 2 {
		root := t.TempDir()
		disk := recorder.Watch(t, root, newFailingHook(failingIndex))
		dir := filepath.Join(root, "a", "b")
		must.FailWith(t, durable.MkdirAll(dir), syscall.EIO.Error())
		must.Succeed(t, durable.MkdirAll(dir))
		if image := disk.CaptureImage(powercut.PowerCut); !image.Equal(powercut.Image{"a/": nil, "a/b/": nil}) {
			t.Errorf("sync %d failed: got %q after a power failure, expected both directories", failingIndex, image)
		}
	}
}

func TestFilesAreOwnerOnly(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must.Succeed(t, durable.MkdirAll(dir))
	must.Succeed(t, durable.WriteFile(dir+"/state", nil))
	for _, path := range []string{dir, dir + "/state"} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}

func TestRemoveTempFilesCleansUpAfterCrash(t *testing.T) {
	root := powercut.Image{"state": []byte("old"), ".other.X.tmp": nil}.Restore(t)
	var crashImage powercut.Image
	powercut.New(t).Watch(t, root, func(op durable.Op, _ string, crash crashFunc) error {
		if op == durable.OpRename {
			crashImage = crash(powercut.Kill)
		}
		return nil
	})
	if err := durable.WriteFile(filepath.Join(root, "state"), []byte("new")); err != nil || len(crashImage) != 3 {
		t.Fatal(err, crashImage)
	}
	root = crashImage.Restore(t)
	durable.RemoveTempFiles(filepath.Join(root, "state"))
	if names, _ := filepath.Glob(root + "/*"); !slices.Equal(names, []string{root + "/.other.X.tmp", root + "/state"}) {
		t.Errorf("got files %q, expected only the temporary file of state to be removed", names)
	}
}
