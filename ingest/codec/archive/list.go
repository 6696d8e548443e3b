// Package archive reads the output of weir's or Flume's HDFS sink, and defines the
// sidecar files in which weir's sink stores the identity of the events.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"weir/internal/storage"
)

// File is a finished file of an archive.
type File struct {
	Path       string
	Size       int64
	HasSidecar bool
}

// List returns the finished files at location, which is a file, a directory to search
// recursively, or a glob pattern with *, ? and [] for either. Like Hadoop's tools, it
// skips names that start with a dot or an underscore. inUseCount is the number of
// skipped files whose names end in .tmp. Such a file is listed only if location is its path.
func List(fsys storage.FS, location string) (files []File, inUseCount int, err error) {
	l := fileLister{fsys: fsys}
	location = path.Clean(location)
	info, err := fsys.Stat(location)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isPattern(location):
		components := strings.Split(location, "/")
		firstPatternIndex := slices.IndexFunc(components, isPattern)
		baseDir := path.Clean(strings.Join(append(components[:firstPatternIndex:firstPatternIndex], "."), "/"))
		err = l.walkDirectory(baseDir, components[firstPatternIndex:])
		if err == nil && !l.hasMatch {
			err = fmt.Errorf("%s: %w", fsys.URL(location), fs.ErrNotExist)
		}
	case err != nil:
	case info.IsDir():
		err = l.walkDirectory(location, nil)
	default:
		_, err = fsys.Stat(GetSidecarPath(location))
		l.files = []File{{location, info.Size(), err == nil}}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil {
		return nil, 0, err
	}
	return l.files, l.inUseCount, nil
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

type fileLister struct {
	fsys       storage.FS
	files      []File
	inUseCount int
	hasMatch   bool
}

// walkDirectory adds the files below dir that match patterns, which has one element per directory level.
func (l *fileLister) walkDirectory(dir string, patterns []string) error {
	entries, err := l.fsys.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, childPatterns := entry.Name(), patterns[min(len(patterns), 1):]
		if len(patterns) > 0 {
			if matches, err := path.Match(patterns[0], name); err != nil {
				return fmt.Errorf("%s: %w", patterns[0], err)
			} else if !matches {
				continue
			}
		}
		l.hasMatch = l.hasMatch || len(childPatterns) == 0
		isHidden := (name[0] == '.' || name[0] == '_') && (len(patterns) == 0 || patterns[0] != name)
		switch {
		case entry.IsDir() && !isHidden:
			err = l.walkDirectory(path.Join(dir, name), childPatterns)
		case entry.IsDir() || len(childPatterns) > 0:
		case strings.HasSuffix(name, ".tmp"):
			l.inUseCount++
		case !isHidden:
			err = l.addFile(path.Join(dir, name), entry, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFile adds entry if it is a regular file or a link to one. siblings, the sorted entries
// of its directory, are searched for its sidecar.
func (l *fileLister) addFile(filePath string, entry fs.DirEntry, siblings []fs.DirEntry) error {
	info, err := entry.Info()
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = l.fsys.Stat(filePath)
	}
	if err == nil && info.Mode().IsRegular() {
		compareName := func(e fs.DirEntry, filePath string) int { return strings.Compare(e.Name(), filePath) }
		_, hasSidecar := slices.BinarySearchFunc(siblings, path.Base(GetSidecarPath(filePath)), compareName)
		l.files = append(l.files, File{filePath, info.Size(), hasSidecar})
	}
	return err
}
