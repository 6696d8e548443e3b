package importer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/cli"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/ingest"
	"weir/internal/testutil/must"
)

type importFixture struct {
	t         *testing.T
	directory string
	config    Config
}

func newImportFixture(t *testing.T) *importFixture {
	options := store.Options{Data: cli.DataOption{Path: t.TempDir()}, Query: store.QueryOptions{Memory: "64MiB"}}
	hitStore := must.Get(store.Create(options))
	t.Cleanup(func() { must.Succeed(t, hitStore.Close()) })
	return &importFixture{t: t, directory: t.TempDir(), config: Config{
		Store: hitStore, Catalog: must.Get(accesslog.NewCatalog(accesslog.CatalogConfig{})),
		ETL: must.Get(store.RuleOptions{}.BuildETLConfig("", options.Query)), Notify: t.Logf, SetProgress: func(_, _ int64) {},
	}}
}

func (f *importFixture) writeFile(name, content string) string {
	path := filepath.Join(f.directory, name)
	must.Succeed(f.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *importFixture) importDirectory() (etl.Result, error) {
	f.config.Files = must.Get(accesslog.FindInputs([]string{f.directory}))
	return Run(f.t.Context(), f.config)
}

func (f *importFixture) expectNewLines(expectedHits, expectedRejections int) {
	f.t.Helper()
	result := must.Get(f.importDirectory())
	if result.Counted != int64(expectedHits) || result.Rejected.Total() != int64(expectedRejections) {
		f.t.Fatalf("got %d hits and %d rejected lines, expected %d and %d", result.Counted, result.Rejected.Total(), expectedHits, expectedRejections)
	}
}

func formatHit(number int) string {
	return fmt.Sprintf("192.0.2.1 - - [10/Mar/2025:12:00:00 +0000] \"GET /%d HTTP/1.1\" 200 1\n", number)
}

func TestImportStoresNothingUntilAnInputHasHit(t *testing.T) {
	f := newImportFixture(t)
	f.writeFile("a.access.log", "unknown format\n")
	f.writeFile("notes.txt", "not a log\n")
	_, err := f.importDirectory()
	must.FailWith(t, err, "a.access.log:1")

	f.writeFile("b.access.log", formatHit(1))
	f.expectNewLines(1, 1)
	f.expectNewLines(0, 0)
}

func TestImportKeepsBatchesBeforeFirstHit(t *testing.T) {
	f := newImportFixture(t)
	line := strings.Repeat("x", 999) + "\n"
	lineCount := 2 * ingest.MaxBatchBytes / len(line)
	f.writeFile("access.log", strings.Repeat(line, lineCount)+formatHit(1))
	f.expectNewLines(1, lineCount)
}

func TestImportStoresEachLineOfGrowingFileOnce(t *testing.T) {
	f := newImportFixture(t)
	random := rand.New(rand.NewPCG(1, 0))
	content, hitCount := "", 0
	for range 10 {
		newHitCount := 1 + random.IntN(20)
		for range newHitCount {
			hitCount++
			content += formatHit(hitCount)
		}
		partialLine := formatHit(hitCount + 1)[:random.IntN(30)]
		f.writeFile("access.log", content+partialLine)
		f.expectNewLines(newHitCount, 0)
	}
}

func TestCheckFormatRequiresHitOnlyIfThereAreLines(t *testing.T) {
	f := newImportFixture(t)
	emptyPath, missingPath := f.writeFile("empty.log", ""), filepath.Join(f.directory, "missing.log")
	invalidPath, validPath := f.writeFile("invalid.log", "unknown format\n"), f.writeFile("valid.log", formatHit(1))
	must.Succeed(t, CheckFormat(f.config.Catalog, []string{emptyPath, missingPath}))
	must.Succeed(t, CheckFormat(f.config.Catalog, []string{invalidPath, validPath}))
	must.FailWith(t, CheckFormat(f.config.Catalog, []string{emptyPath, invalidPath}), "invalid.log:1")
}
