package durable

import (
	"os"
	"sync/atomic"
)

// Op is a kind of file system operation.
type Op string

// The operations that a Watcher observes.
const (
	OpWrite  Op = "write"
	OpSync   Op = "sync"
	OpRename Op = "rename"
)

// Watcher is called before each operation of this package. If it returns an error, the
// operation fails with it. Crash tests use it to inject a fault at every step.
type Watcher func(op Op, path string) error

var watcher atomic.Pointer[Watcher]

// InstallWatcher installs w for the whole process, until stop is called.
func InstallWatcher(w Watcher) (stop func()) {
	watcher.Store(&w)
	return func() { watcher.Store(nil) }
}

func notifyWatcher(op Op, path string) error {
	if w := watcher.Load(); w != nil {
		return (*w)(op, path)
	}
	return nil
}

// File is a file whose writes and syncs a Watcher observes.
type File struct{ *os.File }

// OpenFile is os.OpenFile with FileMode.
func OpenFile(path string, flag int) (File, error) {
	f, err := os.OpenFile(path, flag, FileMode)
	return File{f}, err
}

// Write implements io.Writer. If the Watcher returns an error, Write writes half
// of p, to simulate a torn write on a full disk.
func (f File) Write(p []byte) (int, error) {
	if err := notifyWatcher(OpWrite, f.Name()); err != nil {
		n, _ := f.File.Write(p[:len(p)/2])
		return n, err
	}
	return f.File.Write(p)
}

// writebackStepBytes is the number of bytes of a large write after which writeback is started,
// which shortens the following Sync.
const writebackStepBytes = 1 << 20

// WriteAt implements io.WriterAt, and simulates a torn write like Write.
func (f File) WriteAt(p []byte, offset int64) (int, error) {
	if err := notifyWatcher(OpWrite, f.Name()); err != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], offset)
		return n, err
	}
	for n := 0; ; n += writebackStepBytes {
		if len(p)-n <= writebackStepBytes {
			lastChunkBytes, err := f.File.WriteAt(p[n:], offset+int64(n))
			return n + lastChunkBytes, err
		}
		chunkBytes, err := f.File.WriteAt(p[n:n+writebackStepBytes], offset+int64(n))
		if err != nil {
			return n + chunkBytes, err
		}
		startWriteback(f.File, offset+int64(n), writebackStepBytes)
	}
}

// Sync flushes the file to the disk.
func (f File) Sync() error {
	if err := notifyWatcher(OpSync, f.Name()); err != nil {
		return err
	}
	return f.File.Sync()
}

// Rename is os.Rename. It is durable only after the directory is synced.
func Rename(oldPath, newPath string) error {
	if err := notifyWatcher(OpRename, newPath); err != nil {
		return err
	}
	return os.Rename(oldPath, newPath)
}
