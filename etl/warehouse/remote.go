package warehouse

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/etl/warehouse/filecache"
	"weir/internal/storage"
)

const (
	maxConcurrentUploads = 4

	// No host collects a file within GCGracePeriod - 2*maxClockSkew of its last touch,
	// which is longer than TouchInterval.
	maxClockSkew = GCGracePeriod / 3
	// TouchInterval is how often a writer must call FileStore.Touch on its uncommitted files.
	TouchInterval = GCGracePeriod / 4
)

// remoteFiles moves files between the local disk and a warehouse on other machines. New
// files go through stagingDir, and committed files are read from cache. Its paths are
// relative to dir.
type remoteFiles struct {
	fs         storage.FS
	dir        string
	stagingDir string
	cache      *filecache.Cache
	touchTimes touchTimes
}

func (r *remoteFiles) getStagingPath(path string) string {
	return filepath.Join(r.stagingDir, filepath.Base(path))
}

func (r *remoteFiles) pinFiles(ctx context.Context, paths []string) (unpin func(), err error) {
	absolutePaths := make([]string, len(paths))
	for i, path := range paths {
		absolutePaths[i] = filepath.Join(r.dir, path)
	}
	slices.Sort(absolutePaths)
	return r.cache.Pin(ctx, r.fs, slices.Compact(absolutePaths))
}

func (r *remoteFiles) uploadFiles(paths []string) error {
	uploads, ctx := errgroup.WithContext(context.Background())
	uploads.SetLimit(maxConcurrentUploads)
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		uploads.Go(func() error { return r.uploadFile(path) })
	}
	return uploads.Wait()
}

// uploadFile copies a staged file to the warehouse, and then moves it into the cache.
func (r *remoteFiles) uploadFile(path string) error {
	stagingPath := r.getStagingPath(path)
	staged, err := storage.Local{}.Open(stagingPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It is already uploaded, or protectFromGC reports it as missing.
	} else if err != nil {
		return err
	}
	defer staged.Close()
	destination := filepath.Join(r.dir, path)
	if err := r.fs.MkdirAll(filepath.Dir(destination)); err != nil {
		return err
	}
	err = storage.Write(r.fs, destination, func(w io.Writer) error {
		_, err := io.CopyBuffer(w, io.NewSectionReader(staged, 0, staged.Size()), make([]byte, 256<<10))
		return err
	})
	if err != nil {
		return err
	}
	if err := r.cache.Insert(stagingPath, staged.Size()); err != nil {
		return os.Remove(stagingPath) // The file is downloaded when it is needed.
	}
	return nil
}

// removeFiles deletes uploaded files and their cached copies. After one remote error it
// deletes only the copies, since each further call could block until its timeout.
func (r *remoteFiles) removeFiles(paths []string) {
	var remoteErr error
	for _, path := range paths {
		os.Remove(r.cache.GetPath(path))
		if remoteErr == nil {
			remoteErr = r.fs.RemoveAll(filepath.Join(r.dir, path))
		}
	}
}

// removeStagedFiles deletes the staged files that were last modified before cutoff.
func (r *remoteFiles) removeStagedFiles(cutoff time.Time) {
	entries, _ := os.ReadDir(r.stagingDir) // It does not exist before the first new file.
	for _, entry := range entries {
		if isEntryModifiedBefore(entry, cutoff) {
			os.Remove(filepath.Join(r.stagingDir, entry.Name()))
		}
	}
}

// touchTimes records when each file of a pending commit was last touched.
type touchTimes struct {
	mutex  sync.Mutex
	byPath map[string]time.Time
}

// isRecent reports whether path was touched within TouchInterval of now.
func (t *touchTimes) isRecent(path string, now time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return now.Sub(t.byPath[path]).Abs() < TouchInterval
}

func (t *touchTimes) set(path string, now time.Time) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byPath == nil {
		t.byPath = map[string]time.Time{}
	}
	t.byPath[path] = now
}

// remove deletes the entries of files, and all expired entries.
func (t *touchTimes) remove(files []File) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, file := range files {
		delete(t.byPath, file.Path)
	}
	maps.DeleteFunc(t.byPath, func(_ string, touchTime time.Time) bool { return time.Since(touchTime) > TouchInterval })
}
