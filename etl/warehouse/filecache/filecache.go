// Package filecache stores local copies of remote files that have unique base names and
// immutable content, and evicts the least recently used.
//
// Any number of processes may share a cache. A shared lock on a file pins it, and an
// exclusive lock on the directory guards every insertion and eviction. A file's
// modification time is the time of its last use.
package filecache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"weir/internal/durable"
)

const (
	// partialSuffix ends the name of a file that is being downloaded.
	partialSuffix = ".part"
	capacityHint  = "raise --cache-size, or run queries on Spark with --engine"
)

var errCapacityPinned = errors.New("other queries are using the cache")

// Cache is a directory of cached files. It is safe for concurrent use.
type Cache struct {
	dir           string
	capacityBytes int64
}

// New returns the cache in dir, which is created on first use.
func New(dir string, capacityBytes int64) *Cache { return &Cache{dir, capacityBytes} }

// GetPath returns the path of the cached copy of sourcePath.
func (c *Cache) GetPath(sourcePath string) string {
	return filepath.Join(c.dir, filepath.Base(sourcePath))
}

// Insert moves the local file at path, which has sizeBytes, into the cache.
func (c *Cache) Insert(path string, sizeBytes int64) error {
	if sizeBytes > c.capacityBytes {
		return fmt.Errorf("%s has %d bytes, more than the cache capacity of %d", path, sizeBytes, c.capacityBytes)
	}
	if err := durable.Sync(path); err != nil {
		return err
	}
	return c.runLocked(func() error {
		if err := c.evictUntilFree(sizeBytes); err != nil {
			return err
		}
		return os.Rename(path, c.GetPath(path))
	})
}

// RemoveUnreferenced deletes the copies, last used before cutoff, of files that are not
// in referencedPaths. Retention thereby also applies to the cache.
func (c *Cache) RemoveUnreferenced(referencedPaths map[string]bool, cutoff time.Time) error {
	referencedNames := map[string]bool{}
	for path := range referencedPaths {
		referencedNames[filepath.Base(path)] = true
	}
	return c.runLocked(func() error {
		_, err := c.evictMatching(func(info fs.FileInfo) bool {
			return !referencedNames[info.Name()] && info.ModTime().Before(cutoff)
		})
		return err
	})
}

// MeasureUsedBytes returns the total size of the cached files.
func (c *Cache) MeasureUsedBytes() (usedBytes int64, err error) {
	err = c.runLocked(func() error {
		entries, err := c.evictMatching(func(fs.FileInfo) bool { return false })
		usedBytes = sumSizes(entries)
		return err
	})
	return usedBytes, err
}

func sumSizes(entries []fs.FileInfo) (totalBytes int64) {
	for _, info := range entries {
		totalBytes += info.Size()
	}
	return totalBytes
}

// openLocked opens path with openFlags, and holds a flock of lockMode until the file is closed.
func openLocked(path string, openFlags, lockMode int) (*os.File, error) {
	file, err := os.OpenFile(path, openFlags, durable.FileMode)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), lockMode); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// runLocked calls operation while it holds the directory lock.
func (c *Cache) runLocked(operation func() error) error {
	if err := os.MkdirAll(c.dir, durable.DirMode); err != nil {
		return err
	}
	dir, err := openLocked(c.dir, os.O_RDONLY, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer dir.Close()
	return operation()
}

// evictUntilFree evicts the least recently used copies until requiredBytes more fit in
// the capacity and leave twice the disk reserve free for collection.
func (c *Cache) evictUntilFree(requiredBytes int64) error {
	// A partial file that is not pinned belongs to a process that was killed.
	entries, err := c.evictMatching(func(info fs.FileInfo) bool { return strings.HasSuffix(info.Name(), partialSuffix) })
	if err != nil {
		return err
	}
	space, err := durable.MeasureSpace(c.dir)
	if err != nil {
		return err
	}
	usedBytes := sumSizes(entries)
	minFreeBytes := requiredBytes + 2*space.Reserve()
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range entries {
		if usedBytes+requiredBytes <= c.capacityBytes && space.Free >= minFreeBytes {
			break
		}
		if isRemoved := c.removeIfUnpinned(info.Name()); isRemoved {
			usedBytes -= info.Size()
			space.Free += info.Size()
		}
	}
	if usedBytes+requiredBytes > c.capacityBytes {
		return fmt.Errorf("%w: %s", errCapacityPinned, capacityHint)
	}
	return space.RequireFree(minFreeBytes, c.dir)
}

// evictMatching deletes the unpinned files that match predicate, and returns all others.
func (c *Cache) evictMatching(predicate func(fs.FileInfo) bool) (remaining []fs.FileInfo, err error) {
	entries, err := os.ReadDir(c.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		isRemoved := predicate(info) && c.removeIfUnpinned(info.Name())
		if !isRemoved {
			remaining = append(remaining, info)
		}
	}
	return remaining, err
}

func (c *Cache) removeIfUnpinned(name string) (isRemoved bool) {
	file, err := openLocked(c.GetPath(name), os.O_RDONLY, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return false
	}
	defer file.Close()
	return os.Remove(file.Name()) == nil
}
