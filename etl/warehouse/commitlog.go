package warehouse

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"weir/internal/storage"
)

const (
	// checkpointInterval is the number of versions between checkpoints, which are commits
	// that also contain the whole state. Version 1 is the first.
	checkpointInterval = 256

	logDirName     = "log"
	changeFile     = "change.json"
	checkpointFile = "checkpoint.json"
)

// commit is one entry of the log, stored as a directory that is named by its version.
// Renaming a directory onto a non-empty one fails, which makes appending put-if-absent.
type commit struct {
	Format  int    `json:"format"`
	Version int64  `json:"version"`
	ID      string `json:"id"`
	Change

	modTime time.Time // of its change file; set when the commit is read
}

// commitLog reads and appends commits. It is safe for concurrent use.
type commitLog struct {
	fs       storage.FS
	dir      string
	disk     localDisk // the same as fs, unless isRemote
	isRemote bool
	format   int // of new commits, and the latest that may be read

	lastSnapshot atomic.Pointer[Snapshot]

	readMutex     sync.Mutex // serializes reads, and guards the fields below
	lastError     error
	lastErrorTime time.Time
}

// getCheckpointVersion returns the version of the latest checkpoint at or before version.
func getCheckpointVersion(version int64) int64 { return version - (version-1)%checkpointInterval }

func (l *commitLog) getCommitDir(version int64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%012d", version))
}

// formatPath returns path as an error message should show it: as a URL if it is remote.
func (l *commitLog) formatPath(path string) string {
	if l.isRemote {
		return l.fs.URL(path)
	}
	return path
}

// readSnapshot returns the state after the latest commit, and stores it in lastSnapshot.
func (l *commitLog) readSnapshot() (*Snapshot, error) {
	requestTime := time.Now()
	l.readMutex.Lock()
	defer l.readMutex.Unlock()
	if l.lastErrorTime.After(requestTime) {
		return nil, l.lastError // Callers that queued behind a failing read share its timeout.
	}
	snapshot, err := l.advanceSnapshot(l.lastSnapshot.Load())
	if err != nil {
		l.lastError, l.lastErrorTime = fmt.Errorf("warehouse: %w", err), time.Now()
		return nil, l.lastError
	}
	l.lastSnapshot.Store(snapshot)
	return snapshot, nil
}

// advanceSnapshot applies the commits after base to it. If base's own commit was
// garbage-collected, it starts from the latest checkpoint instead.
func (l *commitLog) advanceSnapshot(base *Snapshot) (*Snapshot, error) {
	if base.Version > 0 {
		next, err := l.applyLaterCommits(base)
		if err != nil {
			return nil, err
		}
		isRetained, err := l.containsCommitOf(base)
		if isRetained || err != nil {
			return next, err
		}
	}
	versions, err := l.listVersions()
	if err != nil || len(versions) == 0 {
		return new(Snapshot), err
	}
	latestVersion := versions[len(versions)-1]
	checkpoint, err := l.readCommit(getCheckpointVersion(latestVersion), checkpointFile)
	if err != nil {
		return nil, err
	}
	next, err := l.applyLaterCommits(new(Snapshot).applyCommits(checkpoint))
	if err == nil && next.Version < latestVersion {
		err = fmt.Errorf("commit %s is missing: restore the data directory from a backup", l.formatPath(l.getCommitDir(next.Version+1)))
	}
	return next, err
}

// applyLaterCommits returns base with the consecutive commits that follow it.
func (l *commitLog) applyLaterCommits(base *Snapshot) (*Snapshot, error) {
	var commits []*commit
	for version := base.Version + 1; ; version++ {
		c, err := l.readCommit(version, changeFile)
		switch {
		case err == nil:
			commits = append(commits, c)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case len(commits) == 0:
			return base, nil
		default:
			return base.applyCommits(commits...), nil
		}
	}
}

// containsCommitOf reports whether the commit of snapshot is still in the log. Garbage
// collection deletes in version order, so every later commit then is too. The modification
// time distinguishes the commit from one that a paused writer published under the freed version.
func (l *commitLog) containsCommitOf(snapshot *Snapshot) (bool, error) {
	if snapshot.Version == 0 {
		return true, nil
	}
	info, err := l.fs.Stat(filepath.Join(l.getCommitDir(snapshot.Version), changeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.ModTime().Equal(snapshot.modTime), err
}

// listVersions returns the versions in the log, in ascending order.
func (l *commitLog) listVersions() ([]int64, error) {
	entries, err := l.fs.ReadDir(l.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var versions []int64
	for _, entry := range entries {
		if version, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			versions = append(versions, version)
		}
	}
	slices.Sort(versions)
	return versions, err
}

// readCommit reads fileName, which is changeFile or checkpointFile, of the given version.
func (l *commitLog) readCommit(version int64, fileName string) (*commit, error) {
	info, err := l.fs.Stat(filepath.Join(l.getCommitDir(version), changeFile))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(l.getCommitDir(version), fileName)
	content, err := storage.ReadFile(l.fs, path)
	if err != nil {
		return nil, err
	}
	c := &commit{modTime: info.ModTime()}
	err = json.Unmarshal(content, c)
	switch {
	case c.Format > l.format:
		return nil, fmt.Errorf("%s has format %d, and this weir reads up to %d: upgrade weir", l.formatPath(filepath.Dir(l.dir)), c.Format, l.format)
	case err != nil || c.Version != version:
		return nil, fmt.Errorf("%s is corrupt: restore the data directory from a backup", l.formatPath(path))
	}
	return c, nil
}
