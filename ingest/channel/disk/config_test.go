package disk

import (
	"os"
	"path/filepath"
	"testing"

	"weir/ingest"
	"weir/internal/testutil/must"
)

func TestNewUsesDirectoryVerbatim(t *testing.T) {
	for _, name := range []string{"a,b", "a b", "trailing "} {
		parentDir := t.TempDir()
		config := ingest.NewDefaultConfig[Config]()
		config.Directory, config.MinFreeBytes = filepath.Join(parentDir, name), 0
		c, err := New(config)
		must.Succeed(t, err)
		putBatches(t, c, 1)
		must.Succeed(t, c.Close())

		entries := must.Get(os.ReadDir(parentDir))
		if len(entries) != 1 || entries[0].Name() != name || !HasChannel(config.Directory) {
			t.Errorf("got directories %v, expected a channel in %q only", entries, name)
		}
	}
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	_, err := New(Config{})
	must.FailWith(t, err, "directory is not set")
	_, err = New(Config{Directory: t.TempDir(), CapacityBytes: -1})
	must.FailWith(t, err, "CapacityBytes is -1")
}

func TestSettingsUseFirstDataDirectory(t *testing.T) {
	firstDir := t.TempDir()
	c, err := openWithProperties(newProperties(firstDir + " , " + t.TempDir()))
	must.Succeed(t, err)
	defer c.Close()
	if c.Dir() != firstDir {
		t.Errorf("got directory %q, expected %q", c.Dir(), firstDir)
	}
}
