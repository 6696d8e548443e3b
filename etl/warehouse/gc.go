package warehouse

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"weir/internal/storage"
)

// GCGracePeriod is how long a replaced file stays for the queries that may be reading it,
// and how long a writer may leave an uncommitted file untouched.
const GCGracePeriod = 15 * time.Minute

// exportGracePeriod is the additional time for which an engine's hidden work directory stays.
const exportGracePeriod = 24 * time.Hour

// CollectGarbage deletes what no commit references and what was last modified before
// cutoff: replaced files, the files of crashed writers, and old commits.
func (w *Warehouse) CollectGarbage(cutoff time.Time) error {
	if w.Files.IsRemote() {
		w.Files.remote.removeStagedFiles(cutoff) // This works while the warehouse is unreachable.
	}
	snapshot, err := w.Snapshot()
	if err != nil {
		return err
	}
	collector := newGarbageCollector(w.Files, snapshot, cutoff)
	collector.findCandidates()
	if len(collector.unreferencedPaths) > 0 {
		// The empty commit makes a writer that was paused just before its own commit retry,
		// and so detect that its files were deleted.
		if err := w.Commit(Change{}); err != nil {
			return err
		}
		snapshot, err = w.Snapshot()
		if err != nil {
			return err
		}
	}
	collector.removeCandidates(snapshot)
	if w.Files.IsRemote() {
		collector.recordError(w.Files.remote.cache.RemoveUnreferenced(snapshot.CollectFilePaths(), cutoff))
	}
	collector.recordError(w.log.removeOldCommits(snapshot.Version, cutoff))
	return collector.err
}

func isModifiedBefore(fsys storage.FS, path string, cutoff time.Time) bool {
	info, err := fsys.Stat(path)
	return err == nil && info.ModTime().Before(cutoff)
}

func isEntryModifiedBefore(entry fs.DirEntry, cutoff time.Time) bool {
	info, err := entry.Info()
	return err == nil && info.ModTime().Before(cutoff)
}

// garbageCollector is the state of one CollectGarbage call. Its paths are relative to
// the warehouse.
type garbageCollector struct {
	files           *FileStore
	cutoff          time.Time
	referencedPaths map[string]bool
	referenceCounts map[string]int // the number of referenced files in each directory

	unreferencedPaths []string
	emptyDayDirs      []string
	err               error // An error stops no other deletion.
}

func newGarbageCollector(files *FileStore, snapshot *Snapshot, cutoff time.Time) *garbageCollector {
	c := &garbageCollector{files: files, cutoff: cutoff, referencedPaths: snapshot.CollectFilePaths(), referenceCounts: map[string]int{}}
	for _, file := range snapshot.Files {
		c.referenceCounts[path.Dir(file.Path)]++
	}
	return c
}

func (c *garbageCollector) recordError(err error) { c.err = errors.Join(c.err, err) }

func (c *garbageCollector) readDir(dir string) []fs.DirEntry {
	fsys, absolutePath := c.files.resolvePath(dir)
	entries, err := fsys.ReadDir(absolutePath)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) { // lost+found is unreadable.
		c.recordError(err)
	}
	return entries
}

// findCandidates fills unreferencedPaths and emptyDayDirs.
func (c *garbageCollector) findCandidates() {
	c.scanTable(getTableDir(Rejects))
	for _, entry := range c.readDir(".") {
		if entry.Name() != logDirName && !entry.Type().IsRegular() {
			c.scanTable(entry.Name())
		}
	}
	for _, entry := range c.readDir(logDirName) {
		if strings.HasPrefix(entry.Name(), ".") && isEntryModifiedBefore(entry, c.cutoff) {
			c.unreferencedPaths = append(c.unreferencedPaths, logDirName+"/"+entry.Name())
		}
	}
}

func (c *garbageCollector) scanTable(tableDir string) {
	for _, dayEntry := range c.readDir(tableDir) {
		if _, err := time.Parse(time.DateOnly, dayEntry.Name()); err != nil {
			continue
		}
		dayDir := tableDir + "/" + dayEntry.Name()
		if c.referenceCounts[dayDir] == 0 {
			c.emptyDayDirs = append(c.emptyDayDirs, dayDir)
		}
		// Most days have no garbage. On HDFS the entry count shows that without a listing.
		if entryCount, isKnown := storage.CountEntries(dayEntry); isKnown && entryCount == c.referenceCounts[dayDir] {
			continue
		}
		for _, entry := range c.readDir(dayDir) {
			if path := dayDir + "/" + entry.Name(); !c.referencedPaths[path] && c.isExpired(entry) {
				c.unreferencedPaths = append(c.unreferencedPaths, path)
			}
		}
	}
}

// isExpired reports whether entry was created by a writer or an engine, and is past its grace period.
func (c *garbageCollector) isExpired(entry fs.DirEntry) bool {
	if isHidden := strings.ContainsAny(entry.Name()[:1], "._"); isHidden {
		return isEntryModifiedBefore(entry, c.cutoff.Add(-exportGracePeriod))
	}
	return fileNamePattern.MatchString(entry.Name()) && isEntryModifiedBefore(entry, c.cutoff)
}

// removeCandidates deletes the candidates that latest does not reference, and that were
// not touched since findCandidates.
func (c *garbageCollector) removeCandidates(latest *Snapshot) {
	referencedPaths := latest.CollectFilePaths()
	for _, path := range c.unreferencedPaths {
		fsys, absolutePath := c.files.resolvePath(path)
		if !referencedPaths[path] && isModifiedBefore(fsys, absolutePath, c.cutoff) {
			c.recordError(fsys.RemoveAll(absolutePath))
		}
	}
	for _, dir := range c.emptyDayDirs {
		fsys, absolutePath := c.files.resolvePath(dir)
		if isModifiedBefore(fsys, absolutePath, c.cutoff) {
			_ = fsys.Remove(absolutePath) // Remove fails unless the directory is empty.
		}
	}
}
