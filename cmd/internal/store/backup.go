package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"weir/cmd/internal/datadir"
	"weir/internal/durable"
)

// backupSubdirectories are copied in addition to the warehouse.
var backupSubdirectories = []string{"ledger", "geoip", "spool"}

// CreateBackup copies the data directory source to target, which must be empty or missing. weir run
// may write to source concurrently. The channel is omitted: at startup weir run rereads from
// the logs and the spool all lines that the warehouse lacks.
func CreateBackup(ctx context.Context, source, target datadir.Dir, options WarehouseOptions) error {
	if entries, err := os.ReadDir(string(target)); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not an empty directory: name a new one for the copy", target)
	}
	w, err := openWarehouse(source, options)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := source.CheckLedger(); err != nil {
		return err
	}
	if err := target.Create(); err != nil {
		return err
	}
	// The ledger is copied after the warehouse's files, so that it has every stream in them.
	// The commit is written last, so that a partial copy cannot be opened.
	err = w.CopyTo(ctx, string(target), func() error { return copyCollectionState(ctx, source, target) })
	if err != nil {
		for _, name := range append([]string{"warehouse", "rejects", "destinations"}, backupSubdirectories...) {
			os.RemoveAll(target.JoinPath(name))
		}
	}
	return err
}

func copyCollectionState(ctx context.Context, source, target datadir.Dir) error {
	for _, name := range backupSubdirectories {
		if err := copyDirectory(ctx, source.JoinPath(name), target.JoinPath(name)); err != nil {
			return err
		}
	}
	// Without this list, the copy's spool could be cleaned before the destinations have its lines.
	destinations, err := source.ReadDestinations()
	if err != nil {
		return err
	}
	return target.WriteDestinations(destinations)
}

// copyDirectory copies the regular files of source, if it exists. If a file disappears
// meanwhile, as one does after compression, it lists source again to find the replacement.
func copyDirectory(ctx context.Context, source, target string) error {
	for needsListing := true; needsListing; {
		entries, err := os.ReadDir(source)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		needsListing = false
		for _, entry := range entries {
			targetPath := filepath.Join(target, entry.Name())
			if _, err := os.Stat(targetPath); err == nil || strings.HasPrefix(entry.Name(), ".") || !entry.Type().IsRegular() {
				continue
			}
			err := durable.CopyFile(filepath.Join(source, entry.Name()), targetPath)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case errors.Is(err, fs.ErrNotExist):
				needsListing = true
			case err != nil:
				return err
			}
		}
	}
	return nil
}
