// Package storage provides one file system interface for HDFS and the local disk.
//
// Files created on HDFS are readable by their owner and by the group of their
// directory, which Spark and Hive need. Local files are readable only by their owner.
package storage

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"weir/internal/storage/hdfs"
)

// FS is a file system that is safe for concurrent use. Errors match fs.ErrNotExist,
// fs.ErrExist and fs.ErrPermission. After any other error the outcome of a
// modification is unknown, since the server's reply may have been lost.
type FS interface {
	Open(path string) (File, error)
	// Create fails if path exists or its directory does not.
	Create(path string) (Writer, error)
	Stat(path string) (fs.FileInfo, error)
	// ReadDir lists a directory, sorted by name.
	ReadDir(path string) ([]fs.DirEntry, error)
	MkdirAll(path string) error
	// Rename is atomic and durable. It replaces a file at newPath. If newPath is a
	// non-empty directory it returns fs.ErrExist, and does not move oldPath into it.
	Rename(oldPath, newPath string) error
	// Remove deletes a file or an empty directory.
	Remove(path string) error
	RemoveAll(path string) error
	// Chtimes sets the modification time. HDFS truncates it to seconds.
	Chtimes(path string, modTime time.Time) error
	// URL returns the unescaped URL by which Hadoop programs refer to path.
	URL(path string) string
	// Close interrupts calls that are waiting for a server. It is idempotent.
	Close() error
}

// File is a file that is open for reading.
type File interface {
	io.ReadCloser
	io.ReaderAt
	Size() int64
}

// Writer writes a new file. After an error, every Write and Close fails.
type Writer interface {
	io.Writer
	// Close returns nil only if the file is durable and complete. Otherwise it tries
	// to delete the file.
	Close() error
	// Abort discards the file and tries to delete it. After Close it does nothing.
	Abort()
}

const (
	// maxWriteAttempts is high because the namenode keeps assigning a failed datanode
	// for ten minutes.
	maxWriteAttempts  = 30
	writeRetryTimeout = 2 * time.Minute
)

// Write creates a file at path with the output of writeContent. It retries after a
// datanode failure, so writeContent must produce the same output on each call.
func Write(fsys FS, path string, writeContent func(io.Writer) error) error {
	deadline := time.Now().Add(writeRetryTimeout)
	for attempt := 1; ; attempt++ {
		w, err := fsys.Create(path)
		if err != nil {
			return err
		}
		err = writeContent(w)
		if err == nil {
			err = w.Close()
		}
		w.Abort()
		if !errors.Is(err, hdfs.ErrDatanode) || attempt == maxWriteAttempts || attempt > 1 && time.Now().After(deadline) {
			return err
		}
	}
}

// WriteFile creates a file at path that contains data.
func WriteFile(fsys FS, path string, data []byte) error {
	return Write(fsys, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReadFile returns the content of the file at path.
func ReadFile(fsys FS, path string) ([]byte, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, f.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}
