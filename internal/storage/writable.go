package storage

import (
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"
)

// CheckWritable returns an error unless files can be created in dir. It modifies nothing.
func CheckWritable(fsys FS, dir string) error {
	var err error
	if _, isLocal := fsys.(Local); isLocal {
		err = unix.Access(dir, unix.W_OK|unix.X_OK)
	} else {
		// The namenode checks safe mode and permissions before it looks for the file.
		err = fsys.Rename(path.Join(dir, ".weir-absent"), path.Join(dir, ".weir-absent-too"))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return &fs.PathError{Op: "write to", Path: fsys.URL(dir), Err: err}
	}
	return nil
}
