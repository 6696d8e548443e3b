package accesslog

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/nginxconf"
	"weir/internal/testutil/must"
)

func TestSourceStartsNoTailerForSymlinkToFollowedDirectory(t *testing.T) {
	root := t.TempDir()
	must.Succeed(t, os.Mkdir(filepath.Join(root, "a.example"), 0o755))
	conf := &nginxconf.Config{Logs: []nginxconf.Log{{Path: filepath.Join(root, "*/access.log"), Glob: true}}}
	synctest.Test(t, func(t *testing.T) {
		cursor := &ledger.Cursor{Ledger: ledger.NewInMemory(), Name: "test"}
		source := must.Get(must.Get(Select(nil, conf)).NewSource(cursor, slog.New(slog.DiscardHandler))).(*directoryGlobSource)
		go func() { _ = source.Run(t.Context(), func(context.Context, ...*ingest.Batch) error { return nil }) }()
		assertTailerCount := func(expected int) {
			t.Helper()
			synctest.Sleep(2 * directoryScanInterval)
			source.mu.Lock()
			defer source.mu.Unlock()
			if len(source.tailers) != expected {
				t.Errorf("got %d tailers, expected %d", len(source.tailers), expected)
			}
		}
		assertTailerCount(1)
		must.Succeed(t, os.Symlink("a.example", filepath.Join(root, "www.a.example")))
		assertTailerCount(1)
		must.Succeed(t, os.Mkdir(filepath.Join(root, "b.example"), 0o755))
		assertTailerCount(2)
	})
}
