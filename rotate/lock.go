package rotate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// lockDirectories excludes other rotators from the logs' directories while files are
// renamed; the locks are not held while waiting for nginx. Locking the directories themselves
// needs no lock file, and works between rotators with different spools. Locks are acquired
// in path order to avoid deadlock. A free lock is acquired even after ctx has ended.
func (r *Rotator) lockDirectories(ctx context.Context) (unlock func(), err error) {
	var dirs []string
	for _, logPath := range r.logPaths {
		// A missing directory causes an error later, for its own logs only.
		if dir, err := filepath.EvalSymlinks(filepath.Dir(logPath)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	var locks []*flock.Flock
	unlock = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	var lockedDirectories []os.FileInfo
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil || slices.ContainsFunc(lockedDirectories, func(lockedInfo os.FileInfo) bool { return os.SameFile(info, lockedInfo) }) {
			continue
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		acquired, err := lock.TryLock()
		if !acquired && err == nil {
			_, err = lock.TryLockContext(ctx, initialPollDelay)
		}
		if err != nil {
			unlock()
			return nil, fmt.Errorf("cannot lock %s, where another rotation may be in progress: %w", dir, err)
		}
		locks, lockedDirectories = append(locks, lock), append(lockedDirectories, info)
	}
	return unlock, nil
}
