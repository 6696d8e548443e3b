package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"weir/internal/durable"
)

// Local is the local disk.
type Local struct{}

// Open implements FS.
func (Local) Open(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return localFile{f, info.Size()}, nil
}

// Create implements FS.
func (Local) Create(path string) (Writer, error) {
	f, err := durable.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: f}, nil
}

// Stat implements FS.
func (Local) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir implements FS.
func (Local) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// MkdirAll implements FS.
func (Local) MkdirAll(path string) error { return durable.MkdirAll(path) }

// Rename implements FS.
func (Local) Rename(oldPath, newPath string) error {
	if err := durable.Rename(oldPath, newPath); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(newPath))
}

// Remove implements FS.
func (Local) Remove(path string) error { return os.Remove(path) }

// RemoveAll implements FS.
func (Local) RemoveAll(path string) error { return os.RemoveAll(path) }

// Chtimes implements FS.
func (Local) Chtimes(path string, modTime time.Time) error {
	return os.Chtimes(path, modTime, modTime)
}

// URL implements FS.
func (Local) URL(path string) string {
	if absolutePath, err := filepath.Abs(path); err == nil {
		path = absolutePath
	}
	return "file://" + path
}

// Close implements FS.
func (Local) Close() error { return nil }

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

type localWriter struct {
	file durable.File
	err  error // the first failure, or fs.ErrClosed
}

func (w *localWriter) Write(p []byte) (n int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err = w.file.Write(p)
	if err != nil {
		w.abortWithError(err)
	}
	return n, err
}

func (w *localWriter) Close() error {
	if w.err != nil {
		return w.err
	}
	err := w.file.Sync()
	if err == nil {
		err = w.file.Close()
	}
	if err == nil {
		err = durable.Sync(filepath.Dir(w.file.Name()))
	}
	if err != nil {
		w.abortWithError(err)
		return err
	}
	w.err = fs.ErrClosed
	return nil
}

func (w *localWriter) Abort() {
	if w.err == nil {
		w.abortWithError(fs.ErrClosed)
	}
}

func (w *localWriter) abortWithError(err error) {
	w.err = err
	w.file.Close()
	os.Remove(w.file.Name())
}
