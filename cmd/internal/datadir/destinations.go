package datadir

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"weir/internal/durable"
)

// destinationsFile lists, one per line, the destinations of the latest weir run. A spool
// file may be compressed or deleted only after all of them have received it.
const destinationsFile = "destinations"

// ReadDestinations returns the names that WriteDestinations recorded.
func (d Dir) ReadDestinations() ([]string, error) {
	content, err := os.ReadFile(d.JoinPath(destinationsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(content)), err
}

// RecordExport records that lines are written to a warehouse outside the directory, so
// that CheckLedger detects a lost ledger.
func (d Dir) RecordExport() error {
	if _, err := os.Stat(d.JoinPath(destinationsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.WriteFile(d.JoinPath(destinationsFile), nil)
}

// WriteDestinations records the names of the ledger's cursors that are in use.
func (d Dir) WriteDestinations(names []string) error {
	if recordedNames, err := d.ReadDestinations(); err != nil || slices.Equal(recordedNames, names) {
		return err
	}
	return durable.WriteFile(d.JoinPath(destinationsFile), []byte(strings.Join(names, "\n")+"\n"))
}
