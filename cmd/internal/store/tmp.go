package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"weir/cmd/internal/datadir"
	"weir/internal/durable"
)

// maxCopyChunkBytes is the most that CopyToTempFile writes between two checks of free space.
const maxCopyChunkBytes = 16 << 20

// createTempDirectory creates and locks a directory for this process's temporary files, and
// returns its absolute path. If the data directory is read-only, the system's directory for
// temporary files is used.
func createTempDirectory(data datadir.Dir) (directory string, remove func() error, err error) {
	removeOrphanedDirectories(data.JoinPath("tmp"))
	directory, err = filepath.Abs(data.JoinPath("tmp/" + rand.Text()))
	if err != nil || os.MkdirAll(directory, durable.DirMode) != nil {
		if directory, err = createSystemTempDirectory(); err != nil {
			return "", nil, err
		}
	}
	lock := newDirectoryLock(directory)
	return directory, func() error { return removeAndUnlock(lock) }, lock.Lock()
}

// createSystemTempDirectory returns the absolute path of a new directory in TMPDIR.
func createSystemTempDirectory() (string, error) {
	directory, err := os.MkdirTemp("", "weir-report-")
	if err != nil {
		return "", fmt.Errorf("%w: set TMPDIR to a directory that weir can write to", err)
	}
	return filepath.Abs(directory)
}

// removeOrphanedDirectories removes the subdirectories of parent that no process has locked,
// which are those of killed processes.
func removeOrphanedDirectories(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) <= time.Minute {
			continue // a new directory may not be locked yet
		}
		lock := newDirectoryLock(filepath.Join(parent, entry.Name()))
		isLocked, _ := lock.TryLock()
		if isLocked {
			_ = removeAndUnlock(lock) // the next start retries
		}
	}
}

func newDirectoryLock(directory string) *flock.Flock {
	return flock.New(directory, flock.SetFlag(os.O_RDONLY))
}

func removeAndUnlock(lock *flock.Flock) error {
	removeErr := os.RemoveAll(lock.Path())
	return errors.Join(removeErr, lock.Unlock())
}

// CopyToTempFile copies input into an unlinked file in the data directory. It fails when
// the disk is down to its reserve.
func (s *Store) CopyToTempFile(input io.Reader) (*os.File, error) {
	file, err := os.CreateTemp(s.TempDirectory, "input-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	for err == nil {
		err = s.copyChunk(file, input)
	}
	if !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// copyChunk copies at most the size of the disk's reserve. It returns io.EOF at the end of input.
func (s *Store) copyChunk(output io.Writer, input io.Reader) error {
	space, err := durable.MeasureSpace(s.TempDirectory)
	if err != nil {
		return err
	}
	if err := space.RequireFree(space.Reserve(), s.TempDirectory); err != nil {
		return err
	}
	_, err = io.CopyN(output, input, min(maxCopyChunkBytes, space.Reserve()))
	return err
}
