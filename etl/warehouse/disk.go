package warehouse

import (
	"os"

	"weir/internal/durable"
	"weir/internal/storage"
)

// localDisk is the local file system. For a temporary warehouse it skips every sync.
type localDisk struct {
	storage.Local
	skipsSync bool
}

func (d localDisk) Create(path string) (storage.Writer, error) {
	if !d.skipsSync {
		return d.Local.Create(path)
	}
	file, err := durable.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	return unsyncedWriter{file}, err
}

type unsyncedWriter struct{ durable.File }

func (w unsyncedWriter) Abort() { w.Close() }

func (d localDisk) MkdirAll(dir string) error {
	if d.skipsSync {
		return os.MkdirAll(dir, durable.DirMode)
	}
	return d.Local.MkdirAll(dir)
}

func (d localDisk) Rename(oldPath, newPath string) error {
	if d.skipsSync {
		return durable.Rename(oldPath, newPath)
	}
	return d.Local.Rename(oldPath, newPath)
}

func (d localDisk) sync(paths ...string) error {
	if d.skipsSync {
		return nil
	}
	for _, path := range paths {
		if err := durable.Sync(path); err != nil {
			return err
		}
	}
	return nil
}
