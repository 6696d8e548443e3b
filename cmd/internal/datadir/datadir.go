// Package datadir manages the directory that holds all of weir's state. docs/storage.md
// describes its contents.
package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
)

// Dir is a data directory.
type Dir string

// GetDefault returns the weir subdirectory of the user's XDG state directory.
func GetDefault() (Dir, error) {
	if stateHome := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(stateHome) {
		return Dir(filepath.Join(stateHome, "weir")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: choose a data directory with --data", err)
	}
	return Dir(filepath.Join(home, ".local", "state", "weir")), nil
}

// JoinPath returns the path of name, which is relative to the directory.
func (d Dir) JoinPath(name string) string { return filepath.Join(string(d), name) }

// SpoolDirectory returns the default spool directory.
func (d Dir) SpoolDirectory() string { return d.JoinPath("spool") }

// ReportsDirectory returns the default directory of the daily reports.
func (d Dir) ReportsDirectory() string { return d.JoinPath("reports") }

// GetGeoPath returns the path at which weir geoip update stores an edition of the geo data.
func (d Dir) GetGeoPath(edition string) string { return d.JoinPath("geoip/" + edition + ".mmdb") }

// Create creates the directory, unless it exists.
func (d Dir) Create() error {
	if err := durable.MkdirAll(string(d)); err != nil {
		return fmt.Errorf("cannot create the data directory: %w: choose another with --data", err)
	}
	// An empty directory is assumed to be dedicated to weir. Any other keeps its mode.
	if entries, err := os.ReadDir(string(d)); err == nil && len(entries) == 0 {
		_ = os.Chmod(string(d), durable.DirMode) // its contents have private modes in any case
	}
	return nil
}

const runLockFile = "run.lock"

// IsInUse reports whether a weir run holds the directory's lock.
func (d Dir) IsInUse() bool {
	lock := flock.New(d.JoinPath(runLockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isLocked, err := lock.TryRLock()
	return err == nil && !isLocked
}

// LockForRun creates and locks the directory. A second weir run on it fails until unlock is called.
func (d Dir) LockForRun() (unlock func() error, err error) {
	if err := d.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(d.JoinPath(runLockFile))
	isLocked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot write to the data directory: %w: choose another with --data", err)
	}
	if !isLocked {
		return nil, fmt.Errorf("another weir run is using %s: stop it, or give this one its own --data", d)
	}
	return lock.Unlock, nil
}

// WrapWithHint adds a suggested fix to a permission error from within the directory.
func (d Dir) WrapWithHint(err error) error {
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: run weir as the user who owns %s, or choose another with --data", err, d)
	}
	return err
}

// OpenLedger opens or creates the ledger, which records the files that were read.
func (d Dir) OpenLedger() (*ledger.Ledger, error) {
	if err := d.Create(); err != nil {
		return nil, err
	}
	if err := d.CheckLedger(); err != nil {
		return nil, err
	}
	l, err := ledger.Open(d.JoinPath("ledger"))
	return l, d.WrapWithHint(err)
}

// CheckLedger returns an error if the directory has stored or shipped lines but no ledger.
// A new ledger would have a new origin, under which those lines would be counted again.
func (d Dir) CheckLedger() error {
	_, warehouseErr := os.Stat(d.JoinPath("warehouse"))
	_, destinationsErr := os.Stat(d.JoinPath(destinationsFile))
	entries, err := os.ReadDir(d.JoinPath("ledger"))
	if (warehouseErr == nil || destinationsErr == nil) && len(entries) == 0 && !errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%s is missing, and without it lines would count twice: restore the data directory from a copy", d.JoinPath("ledger"))
	}
	return nil
}
