// Package durable publishes files so that a crash leaves the old state or the
// new one, never a mixture. It creates files that only their owner can access.
package durable

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Modes for files and directories that contain log data.
const (
	FileMode = 0o600
	DirMode  = 0o700
)

// WriteFile replaces path with data.
func WriteFile(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write atomically replaces path with the output of writeContent. It writes to a hidden
// temporary file in the same directory, which it syncs and renames.
func Write(path string, writeContent func(io.Writer) error) error {
	dir := filepath.Dir(path)
	tmp, err := OpenFile(filepath.Join(dir, formatTempName(path, rand.Text()[:10])), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	err = writeContent(tmp)
	if err == nil {
		err = tmp.Sync()
	}
	closeErr := tmp.Close()
	if err := errors.Join(err, closeErr); err != nil {
		return err
	}
	if err := Rename(tmp.Name(), path); err != nil {
		return err
	}
	return Sync(dir)
}

func formatTempName(path, tag string) string { return "." + filepath.Base(path) + "." + tag + ".tmp" }

// RemoveTempFiles deletes the temporary files that a crash left during a Write to path. It must
// not run concurrently with such a Write.
func RemoveTempFiles(path string) {
	dir := filepath.Dir(path)
	names, _ := fs.Glob(os.DirFS(dir), formatTempName(path, "*"))
	for _, name := range names {
		os.Remove(filepath.Join(dir, name))
	}
}

// Sync flushes a file's data, or a directory's entries, to the disk.
func Sync(path string) error {
	f, err := OpenFile(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	syncErr := f.Sync()
	closeErr := f.Close()
	return errors.Join(syncErr, closeErr)
}

// MkdirAll creates dir and its parents, and syncs each entry that it adds.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, DirMode); err != nil {
		return err
	}
	err := Sync(parent)
	if err != nil {
		os.Remove(dir) // otherwise the next call would assume that dir is durable
	}
	return err
}
