package warehouse

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"weir/internal/durable"
	"weir/internal/storage"
)

// fileNamePattern matches the names that NewFile generates.
var fileNamePattern = regexp.MustCompile(`^[a-z2-7]{16}\.parquet$`)

// FileStore creates, locates and deletes a warehouse's Parquet files. The commit log records
// which of them are committed. It is safe for concurrent use.
type FileStore struct {
	fs  storage.FS
	dir string
	// disk stores the table Rejects, in rejectsDir.
	disk       localDisk
	rejectsDir string
	// isShared is true if other hosts may write the warehouse, each storing its own rejects.
	isShared bool
	remote   *remoteFiles // nil if fs is the local disk
	format   int          // of new hits files
}

// IsRemote reports whether the files are on other machines, so that Pin must download them.
func (s *FileStore) IsRemote() bool { return s.remote != nil }

func (s *FileStore) isRemoteFile(file File) bool {
	return s.IsRemote() && file.Table != Rejects && !filepath.IsAbs(file.Path)
}

// listRemotePaths returns the paths of those files that are on other machines.
func (s *FileStore) listRemotePaths(files []File) (paths []string) {
	for _, file := range files {
		if s.isRemoteFile(file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// NewFile allocates a path for a file, which the caller writes at its StagingPath or
// at the URL from PrepareExport, and then commits.
func (s *FileStore) NewFile(table string, day Day) (File, error) {
	localDir := s.dir
	if s.IsRemote() {
		localDir = filepath.Dir(s.remote.stagingDir)
	}
	// Collection stops at the whole reserve, so the lines that it has accepted can still be stored.
	if err := durable.RequireFreeSpace(localDir, durable.HalfReserve, 0); err != nil {
		return File{}, err
	}
	file := File{Path: getTableDir(table) + "/" + day.String() + "/" + generateFileName(), Table: table, Day: day}
	if table == Hits {
		file.Format = s.format
	}
	return file, s.disk.MkdirAll(filepath.Dir(s.StagingPath(file)))
}

// NewTempFile allocates a file of Hits in a local directory, which must be an absolute path.
// The file cannot be committed, and the caller must discard it.
func (s *FileStore) NewTempFile(directory string, day Day) File {
	return File{Path: filepath.Join(directory, generateFileName()), Table: Hits, Day: day, Format: s.format}
}

func generateFileName() string { return strings.ToLower(rand.Text()[:16]) + ".parquet" }

// getTableDir returns the prefix of File.Path for the files of table.
func getTableDir(table string) string {
	if table == Rejects {
		return "../" + table
	}
	return table
}

// resolvePath returns the file system and the absolute path for a File.Path or its directory.
func (s *FileStore) resolvePath(path string) (storage.FS, string) {
	if filepath.IsAbs(path) {
		return s.disk, path
	}
	if relativePath, ok := strings.CutPrefix(path, getTableDir(Rejects)); ok {
		return s.disk, filepath.Join(s.rejectsDir, relativePath)
	}
	return s.fs, filepath.Join(s.dir, path)
}

// StagingPath returns the local path at which a new file is written.
func (s *FileStore) StagingPath(file File) string {
	if s.isRemoteFile(file) {
		return s.remote.getStagingPath(file.Path)
	}
	return s.LocalPath(file)
}

// LocalPath returns the local path at which a committed file can be read while it is pinned.
func (s *FileStore) LocalPath(file File) string {
	if s.isRemoteFile(file) {
		return s.remote.cache.GetPath(file.Path)
	}
	_, path := s.resolvePath(file.Path)
	return path
}

// URL returns the location at which an engine on other machines reads file.
func (s *FileStore) URL(file File) string {
	fsys, path := s.resolvePath(file.Path)
	return fsys.URL(path)
}

// PrepareExport creates the directory of a new file, and returns the URL at which an
// engine on other machines writes it.
func (s *FileStore) PrepareExport(file File) (url string, err error) {
	fsys, path := s.resolvePath(file.Path)
	return fsys.URL(path), fsys.MkdirAll(filepath.Dir(path))
}

// Pin makes committed files available at their LocalPath until unpin is called.
func (s *FileStore) Pin(ctx context.Context, files []File) (unpin func(), err error) {
	paths := s.listRemotePaths(files)
	if len(paths) == 0 {
		return func() {}, nil
	}
	return s.remote.pinFiles(ctx, paths)
}

// ReadParquet opens a committed file for the duration of the call to read.
func (s *FileStore) ReadParquet(ctx context.Context, file File, read func(*parquet.File) error) error {
	unpin, err := s.Pin(ctx, []File{file})
	if err != nil {
		return err
	}
	defer unpin()
	path := s.LocalPath(file)
	reader, err := s.disk.Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	content, err := parquet.OpenFile(reader, reader.Size(), parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return read(content)
}

// Upload moves complete staged files to a remote warehouse. Commit does so too; a long
// job calls Upload earlier to free the local disk.
func (s *FileStore) Upload(files []File) error {
	paths := s.listRemotePaths(files)
	if len(paths) == 0 {
		return nil
	}
	return s.remote.uploadFiles(paths)
}

// Discard deletes files that will never be committed. Garbage collection removes any
// that it fails to delete.
func (s *FileStore) Discard(files []File) {
	for _, file := range files {
		os.Remove(s.StagingPath(file))
	}
	if s.IsRemote() {
		s.remote.removeFiles(s.listRemotePaths(files))
	}
}

// Touch protects uncommitted files from garbage collection for another GCGracePeriod.
func (s *FileStore) Touch(files []File) error {
	for _, file := range files {
		if s.isRemoteFile(file) {
			if err := s.disk.Chtimes(s.StagingPath(file), time.Now()); err == nil {
				continue // It has not been uploaded yet.
			}
		}
		fsys, path := s.resolvePath(file.Path)
		if err := fsys.Chtimes(path, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// syncLocalFiles makes those files durable that stay on the local disk.
func (s *FileStore) syncLocalFiles(files []File) error {
	for _, file := range files {
		if s.isRemoteFile(file) {
			continue
		}
		path := s.LocalPath(file)
		if err := s.disk.sync(path, filepath.Dir(path)); err != nil {
			return err
		}
	}
	return nil
}

// protectFromGC touches the files of a commit attempt: addedFiles must survive until
// they are committed, and replacedPaths until their readers finish.
func (s *FileStore) protectFromGC(addedFiles []File, replacedPaths map[string]bool) error {
	for path := range replacedPaths {
		_ = s.touchForCommit(path) // A deleted file, or another host's, needs no protection.
	}
	for _, file := range addedFiles {
		if err := s.touchForCommit(file.Path); err != nil {
			return err
		}
	}
	return nil
}

// touchForCommit sets a file's modification time to now. In a remote warehouse it skips
// a recently touched file, or a change with many files would lose every race to commit.
func (s *FileStore) touchForCommit(path string) error {
	now := time.Now().Round(0) // The wall clock also advances while the machine is suspended.
	if s.IsRemote() && s.remote.touchTimes.isRecent(path, now) {
		return nil
	}
	fsys, absolutePath := s.resolvePath(path)
	err := fsys.Chtimes(absolutePath, now)
	if err == nil && s.IsRemote() {
		s.remote.touchTimes.set(path, now)
	}
	return err
}

// deleteTouchTimes releases what touchForCommit recorded for the files of a finished commit.
func (s *FileStore) deleteTouchTimes(files []File) {
	if s.IsRemote() {
		s.remote.touchTimes.remove(files)
	}
}
