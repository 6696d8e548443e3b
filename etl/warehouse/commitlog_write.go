package warehouse

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"weir/internal/durable"
	"weir/internal/storage"
)

func (l *commitLog) createDir() error { return l.fs.MkdirAll(l.dir) }

// append publishes change as the commit after base. It returns fs.ErrExist if another
// writer has published that version.
func (l *commitLog) append(base *Snapshot, change Change) error {
	c := &commit{Format: l.format, Version: base.Version + 1, ID: rand.Text(), Change: change}
	stagingDir := filepath.Join(l.dir, ".new-"+c.ID)
	if err := l.stageCommit(stagingDir, base, c); err != nil {
		_ = l.fs.RemoveAll(stagingDir) // If this fails, garbage collection removes it.
		return err
	}
	if renameErr := l.fs.Rename(stagingDir, l.getCommitDir(c.Version)); renameErr != nil {
		if err := l.resolveRenameOutcome(stagingDir, c, renameErr); err != nil {
			return err
		}
	}
	isBaseRetained, err := l.containsCommitOf(base)
	if err == nil && !isBaseRetained {
		// The version may have been free only because its commit was garbage-collected.
		return fmt.Errorf("commit %d is invalid: its base version %d was garbage-collected; retry from a new snapshot", c.Version, base.Version)
	}
	return err
}

// stageCommit writes c, which follows base, into the new directory dir.
func (l *commitLog) stageCommit(dir string, base *Snapshot, c *commit) error {
	if err := l.createStagingDir(dir); err != nil {
		return err
	}
	if err := l.writeCommit(filepath.Join(dir, changeFile), c); err != nil {
		return err
	}
	if c.Version != getCheckpointVersion(c.Version) {
		return nil
	}
	checkpoint := *c
	checkpoint.Change = base.applyCommits(c).Change
	return l.writeCommit(filepath.Join(dir, checkpointFile), &checkpoint)
}

// createStagingDir creates dir. On a remote file system it also fails if the directory's
// modification time shows a clock skew beyond maxClockSkew. Touching files and collecting
// garbage depend on the clock, and both end in a commit.
func (l *commitLog) createStagingDir(dir string) error {
	if !l.isRemote {
		return os.Mkdir(dir, durable.DirMode) // The rename syncs it.
	}
	earliestTime := time.Now().Add(-maxClockSkew)
	if err := l.fs.MkdirAll(dir); err != nil {
		return err
	}
	info, err := l.fs.Stat(dir)
	if err == nil && (info.ModTime().Before(earliestTime) || time.Until(info.ModTime()) > maxClockSkew) {
		return fmt.Errorf("the clocks of this host and the namenode differ by %s, so files in use could be deleted: synchronize both clocks",
			time.Since(info.ModTime()).Abs().Round(time.Second))
	}
	return err
}

// resolveRenameOutcome determines whether a rename that returned renameErr took effect,
// since only its reply may have been lost. It returns nil if c is durably published.
func (l *commitLog) resolveRenameOutcome(stagingDir string, c *commit, renameErr error) error {
	// Once stagingDir is removed, a rename request that is still in flight can only fail.
	err := l.fs.RemoveAll(stagingDir)
	if err != nil || errors.Is(renameErr, fs.ErrExist) {
		return renameErr
	}
	published, err := l.readCommit(c.Version, changeFile)
	switch {
	case err != nil:
		return renameErr
	case published.ID != c.ID:
		return fs.ErrExist
	}
	return l.sync()
}

func (l *commitLog) writeCommit(path string, c *commit) error {
	content, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return storage.WriteFile(l.fs, path, content)
}

// sync makes every visible commit durable.
func (l *commitLog) sync() error {
	if l.isRemote {
		// A namenode makes a change visible before it is journaled, but replies to a
		// change only when all earlier ones are.
		return l.fs.Chtimes(l.dir, time.Now())
	}
	return l.disk.sync(l.dir)
}

// removeOldCommits deletes commits in version order, up to the checkpoint before the one
// of latestVersion. It stops at a commit that was modified after cutoff.
func (l *commitLog) removeOldCommits(latestVersion int64, cutoff time.Time) error {
	versions, err := l.listVersions()
	if err != nil {
		return err
	}
	firstRetainedVersion := getCheckpointVersion(latestVersion) - checkpointInterval
	for _, version := range versions {
		if version >= firstRetainedVersion || !isModifiedBefore(l.fs, l.getCommitDir(version), cutoff) {
			break
		}
		if err := l.fs.RemoveAll(l.getCommitDir(version)); err != nil {
			return err
		}
	}
	return nil
}
