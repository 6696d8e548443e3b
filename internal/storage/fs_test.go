package storage

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"
	"time"

	"weir/internal/durable"
	"weir/internal/testutil/must"
)

func assertErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Errorf("got %v, expected %v", err, expected)
	}
}

func generateRandomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func assertRoundTrip(t *testing.T, fsys FS, path string, data []byte) {
	t.Helper()
	must.Succeed(t, WriteFile(fsys, path, data))
	content, err := ReadFile(fsys, path)
	if err != nil || !bytes.Equal(content, data) {
		t.Fatalf("%s: got %d bytes and error %v, expected the %d bytes written", path, len(content), err, len(data))
	}
}

// runContractTests checks the behavior that every FS must have. dir must not exist.
func runContractTests(t *testing.T, fsys FS, dir string) {
	_, err := fsys.Create(dir + "/orphan")
	assertErrorIs(t, err, fs.ErrNotExist)
	_, err = fsys.ReadDir(dir)
	assertErrorIs(t, err, fs.ErrNotExist)
	_, err = fsys.Open(dir)
	assertErrorIs(t, err, fs.ErrNotExist)
	a, b := dir+"/a %Y?#", dir+"/b"
	for _, path := range []string{a, a, b} {
		must.Succeed(t, fsys.MkdirAll(path))
	}

	assertRoundTrip(t, fsys, a+"/empty", nil)
	assertRoundTrip(t, fsys, a+"/file", generateRandomBytes(300))
	assertRoundTrip(t, fsys, b+"/file", []byte("old"))
	assertErrorIs(t, WriteFile(fsys, a+"/file", nil), fs.ErrExist)
	f, err := fsys.Open(a + "/file")
	must.Succeed(t, err)
	must.Succeed(t, iotest.TestReader(f, generateRandomBytes(300)))
	must.Succeed(t, f.Close())

	assertErrorIs(t, Write(fsys, a+"/aborted", func(w io.Writer) error {
		_, err := w.Write(generateRandomBytes(100_000))
		return errors.Join(err, io.ErrNoProgress)
	}), io.ErrNoProgress)
	assertErrorIs(t, fsys.Rename(a, b), fs.ErrExist)
	assertErrorIs(t, fsys.Rename(a+"/none", b+"/none"), fs.ErrNotExist)
	must.Succeed(t, fsys.Rename(a+"/file", b+"/file"))
	for directory, expectedName := range map[string]string{a: "empty", b: "file"} {
		if entries, err := fsys.ReadDir(directory); len(entries) != 1 || entries[0].Name() != expectedName {
			t.Errorf("%s: got entries %v and error %v, expected only %s", directory, entries, err, expectedName)
		}
	}

	modTime := time.Unix(1_700_000_000, 0)
	must.Succeed(t, fsys.Chtimes(b+"/file", modTime))
	assertErrorIs(t, fsys.Chtimes(b+"/none", modTime), fs.ErrNotExist)
	if info, err := fsys.Stat(b + "/file"); err != nil || info.Size() != 300 || !info.ModTime().Equal(modTime) {
		t.Errorf("got %v and error %v, expected 300 bytes modified at %v", info, err, modTime)
	}
	for _, path := range []string{dir, b, b + "/file"} {
		if info, err := fsys.Stat(path); err != nil || info.Mode()&0o027 != 0 {
			t.Errorf("%s: got %v and error %v, expected no group write or world access", path, info, err)
		}
	}

	assertErrorIs(t, fsys.Remove(b), fs.ErrExist)
	assertErrorIs(t, fsys.Remove(b+"/none"), fs.ErrNotExist)
	must.Succeed(t, fsys.Remove(b+"/file"))
	must.Succeed(t, fsys.Remove(b))
	must.Succeed(t, fsys.RemoveAll(dir))
	must.Succeed(t, fsys.RemoveAll(dir))
	_, err = fsys.Stat(dir)
	assertErrorIs(t, err, fs.ErrNotExist)
}

func TestLocalSatisfiesContract(t *testing.T) { runContractTests(t, Local{}, t.TempDir()+"/new") }

func TestLocalDeletesFileAfterFailedWriteOrSync(t *testing.T) {
	for _, failingOp := range []durable.Op{durable.OpWrite, durable.OpSync} {
		path := t.TempDir() + "/file"
		stop := durable.InstallWatcher(func(op durable.Op, _ string) error {
			if op == failingOp {
				return io.ErrShortWrite
			}
			return nil
		})
		assertErrorIs(t, WriteFile(Local{}, path, []byte("text")), io.ErrShortWrite)
		stop()
		_, err := os.Stat(path)
		assertErrorIs(t, err, fs.ErrNotExist)
	}
}
