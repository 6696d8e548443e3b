package file

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"weir/internal/durable"
)

// positionFile is the path of the file in which Flume's TAILDIR stores its read offsets.
// Several sources may share one. weir ends the file with a newline, which Flume never does.
type positionFile string

// savedPosition is one entry of a positionFile.
type savedPosition struct {
	Inode  uint64 `json:"inode"`
	Offset int64  `json:"pos"`
	Path   string `json:"file"`
}

// resolvePositionFile returns the absolute form of path, or Flume's default if path is "".
func resolvePositionFile(path string) (positionFile, error) {
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("it is not set, and %w", err)
		}
		path = filepath.Join(home, ".flume", "taildir_position.json")
	}
	path, err := filepath.Abs(path)
	return positionFile(path), err
}

// getLedgerRoot returns the directory for the ledgers of the sources that use the file.
func (p positionFile) getLedgerRoot() string { return string(p) + ".weir" }

// withLock calls operation while it excludes the other sources that use the file.
func (p positionFile) withLock(operation func() error) error {
	if err := durable.MkdirAll(p.getLedgerRoot()); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(p.getLedgerRoot(), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	err := operation()
	return errors.Join(err, lock.Unlock())
}

// resetIfDeleted deletes the ledgers that are not in use if the file is missing or empty,
// which is how a user asks for every file to be read again.
func (p positionFile) resetIfDeleted() error {
	content, err := os.ReadFile(string(p))
	if len(bytes.TrimSpace(content)) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	entries, err := os.ReadDir(p.getLedgerRoot())
	errs := []error{err}
	for _, entry := range entries {
		errs = append(errs, removeLedgerIfUnused(filepath.Join(p.getLedgerRoot(), entry.Name())))
	}
	errs = append(errs, durable.Sync(p.getLedgerRoot()))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return p.overwriteContent([]byte("[]\n"))
}

func removeLedgerIfUnused(ledgerDirectory string) error {
	lock := newOwnerLock(ledgerDirectory)
	locked, _ := lock.TryLock() // fails for an entry that is not a directory
	if !locked {
		return nil
	}
	err := os.RemoveAll(ledgerDirectory)
	return errors.Join(err, lock.Unlock())
}

func (p positionFile) readPositions() (positions []savedPosition, writtenByWeir bool, err error) {
	content, err := os.ReadFile(string(p))
	if err != nil {
		return nil, false, err
	}
	if err := json.Unmarshal(content, &positions); err != nil {
		return nil, false, fmt.Errorf("%s is corrupt: restore it, or delete it to read every file from its start (%w)", p, err)
	}
	return positions, bytes.HasSuffix(content, []byte("\n")), nil
}

// updatePositions replaces the entries for which ownsPath is true with positions. It
// retains the entries of other sources whose files still exist.
func (p positionFile) updatePositions(positions []savedPosition, ownsPath func(path string) bool) error {
	return p.withLock(func() error {
		previous, writtenByWeir, _ := p.readPositions() // if the file is corrupt, each source rewrites its entries
		merged := append([]savedPosition{}, positions...)
		for _, saved := range previous {
			if ownsPath(saved.Path) {
				continue
			}
			if _, err := os.Lstat(saved.Path); !errors.Is(err, fs.ErrNotExist) {
				merged = append(merged, saved)
			}
		}
		slices.SortFunc(merged, func(a, b savedPosition) int {
			return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Inode, b.Inode))
		})
		merged = slices.Compact(merged)
		if writtenByWeir && slices.Equal(merged, previous) {
			return nil
		}
		content, _ := json.Marshal(merged) // marshaling strings and numbers cannot fail
		return p.overwriteContent(append(content, '\n'))
	})
}

// overwriteContent writes content in place, since the file may be owned by Flume's user or be a
// bind mount. The file is never empty during the write, which would trigger a reset.
func (p positionFile) overwriteContent(content []byte) error {
	info, err := os.Stat(string(p))
	if errors.Is(err, fs.ErrNotExist) {
		return durable.WriteFile(string(p), content)
	} else if err != nil {
		return err
	}
	file, err := durable.OpenFile(string(p), os.O_WRONLY)
	if err != nil {
		return err
	}
	// The padding keeps the file valid JSON until it is truncated.
	padding := bytes.Repeat([]byte("\n"), max(int(info.Size())-len(content), 0))
	if _, err := file.WriteAt(slices.Concat(content, padding), 0); err != nil {
		return errors.Join(err, file.Close())
	}
	truncateErr := file.Truncate(int64(len(content)))
	syncErr := file.Sync()
	return errors.Join(truncateErr, syncErr, file.Close())
}
