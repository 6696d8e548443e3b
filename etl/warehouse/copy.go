package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"weir/internal/durable"
)

// CopyTo creates a warehouse in the local dataDir with the current state, except for
// derived files and other hosts' rejects. Writers may continue meanwhile. It calls
// beforeCommit when all files are copied.
func (w *Warehouse) CopyTo(ctx context.Context, dataDir string, beforeCommit func() error) error {
	backup := newPrivateWarehouse(dataDir, localDisk{}, w.Schema)
	state, err := w.copyFiles(ctx, backup.Files)
	if err != nil {
		return err
	}
	state.Metadata = cloneMap(state.Metadata)
	state.Metadata[backupIDKey] = rand.Text()
	if err := beforeCommit(); err != nil {
		return err
	}
	if err := backup.log.createDir(); err != nil {
		return err
	}
	return backup.log.append(backup.LastSnapshot(), state)
}

// copyFiles copies the files of a snapshot to destination, and returns the state that
// lists them. If a file is deleted meanwhile, it continues with a newer snapshot.
func (w *Warehouse) copyFiles(ctx context.Context, destination *FileStore) (Change, error) {
	copiedPaths := map[string]bool{}
	var previous *Snapshot
	for {
		snapshot, err := w.Snapshot()
		if err != nil {
			return Change{}, err
		}
		state := snapshot.Change
		state.Files = slices.DeleteFunc(w.Files.FilterAvailable(snapshot.Files), File.IsDerived)
		// The newest files go first, because compaction replaces them soonest.
		for _, file := range slices.Backward(state.Files) {
			if copiedPaths[file.Path] {
				continue
			}
			err = errors.Join(w.Files.copyFile(file, destination.LocalPath(file)), ctx.Err())
			if err != nil {
				break
			}
			copiedPaths[file.Path] = true
		}
		if !errors.Is(err, fs.ErrNotExist) || snapshot == previous {
			return state, err
		}
		previous = snapshot
	}
}

func (s *FileStore) copyFile(file File, destinationPath string) error {
	fsys, path := s.resolvePath(file.Path)
	source, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := durable.MkdirAll(filepath.Dir(destinationPath)); err != nil {
		return err
	}
	return durable.Write(destinationPath, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}
