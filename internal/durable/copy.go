package durable

import (
	"io"
	"os"
	"path/filepath"
)

// CopyFile atomically replaces dstPath with a copy of srcPath, and creates its directory.
func CopyFile(srcPath, dstPath string) error {
	source, err := os.Open(srcPath)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := MkdirAll(filepath.Dir(dstPath)); err != nil {
		return err
	}
	return Write(dstPath, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}
