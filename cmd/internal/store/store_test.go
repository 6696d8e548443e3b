package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/internal/testutil/must"
)

func newTestOptions(dataPath string) Options {
	return Options{Data: cli.DataOption{Path: dataPath}, Query: QueryOptions{Memory: "64MiB"}}
}

func TestCheckNamesInvalidOption(t *testing.T) {
	must.Succeed(t, newTestOptions("").Check())
	for expected, invalidate := range map[string]func(*Options){
		"--query-memory 1MiB": func(o *Options) { o.Query.Memory = "1MiB" },
		"Mars/Olympus":        func(o *Options) { o.Query.TimeZone = "Mars/Olympus" },
		"--engine":            func(o *Options) { o.Engine = "sqlite" },
		"--warehouse":         func(o *Options) { o.Warehouse.URL = "relative/path" },
		"--cache-size 0":      func(o *Options) { o.Warehouse.CacheSize = "0" },
	} {
		options := newTestOptions("")
		invalidate(&options)
		must.FailWith(t, options.Check(), expected)
	}
}

func TestOpenDoesNotCreateWarehouse(t *testing.T) {
	options := newTestOptions(t.TempDir())
	for _, openStore := range []func(Options) (*Store, error){Open, OpenWithLedger} {
		_, err := openStore(options)
		must.FailWith(t, err, "holds no data yet")
	}
}

func TestCreateFailsAfterLedgerIsLost(t *testing.T) {
	for name, warehouseURL := range map[string]string{"local": "", "shared": filepath.Join(t.TempDir(), "shared")} {
		t.Run(name, func(t *testing.T) {
			options := newTestOptions(t.TempDir())
			options.Warehouse.URL = warehouseURL
			s := must.Get(Create(options))
			must.Succeed(t, s.Close())
			must.Succeed(t, os.RemoveAll(s.Data.JoinPath("ledger")))
			_, err := Create(options)
			must.FailWith(t, err, "ledger is missing")
		})
	}
}

func TestCloseDeletesTemporaryStore(t *testing.T) {
	s := must.Get(CreateTemporary(newTestOptions("").Query))
	must.Succeed(t, s.Close())
	if _, err := os.Stat(string(s.Data)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for %s, expected it to be deleted", err, s.Data)
	}
}

func TestOpenRemovesOnlyOrphanedTempDirectories(t *testing.T) {
	options := newTestOptions(t.TempDir())
	running := must.Get(Create(options))
	defer running.Close()
	orphanPath := running.Data.JoinPath("tmp/orphan")
	must.Succeed(t, os.Mkdir(orphanPath, 0o700))
	for _, path := range []string{orphanPath, running.TempDirectory} {
		must.Succeed(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	must.Succeed(t, must.Get(Open(options)).Close())
	if actual := must.Get(filepath.Glob(running.Data.JoinPath("tmp/*"))); len(actual) != 1 || actual[0] != running.TempDirectory {
		t.Errorf("got %v, expected only %s", actual, running.TempDirectory)
	}
}

func TestCopyToTempFileLeavesNoName(t *testing.T) {
	s := must.Get(Create(newTestOptions(t.TempDir())))
	defer s.Close()
	file := must.Get(s.CopyToTempFile(strings.NewReader("one\n")))
	defer file.Close()
	if actual := string(must.Get(io.ReadAll(io.NewSectionReader(file, 0, 100)))); actual != "one\n" {
		t.Errorf("got %q, expected the input", actual)
	}
	if _, err := os.Stat(file.Name()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for %s, expected it to be unlinked", err, file.Name())
	}
}

func TestBackupCopiesLedgerAndDestinations(t *testing.T) {
	s := must.Get(Create(newTestOptions(t.TempDir())))
	defer s.Close()
	must.Succeed(t, s.Data.WriteDestinations([]string{"kafka"}))
	target := datadir.Dir(t.TempDir())
	must.Succeed(t, CreateBackup(t.Context(), s.Data, target, WarehouseOptions{}))

	must.Succeed(t, must.Get(OpenWithLedger(newTestOptions(string(target)))).Close())
	if actual := strings.Join(must.Get(target.ReadDestinations()), " "); actual != "kafka" {
		t.Errorf("got the destinations %q, expected kafka", actual)
	}
	must.FailWith(t, CreateBackup(t.Context(), s.Data, target, WarehouseOptions{}), "is not an empty directory")
}
