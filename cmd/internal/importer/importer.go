// Package importer reads log files and archives once, directly into a warehouse.
package importer

import (
	"context"
	"errors"
	"fmt"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
)

// Config describes one import.
type Config struct {
	Store   *store.Store
	Catalog *accesslog.Catalog
	ETL     etl.Config // its Warehouse is taken from Store

	Files    []accesslog.Input
	Archives []ArchiveFile
	// Force lets archive files without a sidecar add hits to days that are already stored.
	Force bool

	// Notify shows the user a message about an input.
	Notify func(format string, args ...any)
	// SetProgress receives the number of input bytes that have been read.
	SetProgress func(doneBytes, totalBytes int64)
}

// session is the state that the file importer and the archive importer share.
type session struct {
	Config
	committer *committer
	progress  progressTracker
	// search covers all inputs. While it has found no hit, no line is stored, so that the
	// user can repeat the command with the correct format.
	search hitSearch
}

// Run stores the lines of the archives and the files that the warehouse lacks, and returns
// their counts. It fails if the inputs have lines, but no hit.
func Run(ctx context.Context, config Config) (etl.Result, error) {
	config.ETL.Warehouse, config.ETL.TempDirectory = config.Store.Warehouse, config.Store.TempDirectory
	loader, err := etl.NewLoader(config.ETL)
	if err != nil {
		return etl.Result{}, err
	}
	defer loader.Abort()
	snapshot, err := config.Store.Warehouse.Snapshot()
	if err != nil {
		return etl.Result{}, err
	}
	if warning := config.ETL.Rules.DescribeChange(snapshot); warning != "" {
		config.Notify("%s", warning)
	}
	s := &session{Config: config, committer: &committer{store: config.Store, loader: loader}, progress: newProgressTracker(config)}
	files := &fileImporter{session: s}
	defer files.closePipes()
	if err := files.prepareInputs(); err != nil {
		return etl.Result{}, err
	}
	archives := newArchiveImporter(s, snapshot)

	// The writer that wins a conflict has stored those lines, so each pass has fewer to add.
	err = s.runPass(ctx, archives, files)
	for errors.Is(err, warehouse.ErrConflict) {
		err = s.runPass(ctx, archives, files)
	}
	for _, notice := range config.Catalog.TakeFormatNotices() {
		prefix := ""
		if len(notice.Ambiguities) > 0 {
			prefix = "warning: "
		}
		config.Notify("%s%s: %s", prefix, notice.Path, notice.Summarize())
		if directive := notice.FormatDirective(); directive != "" {
			config.Notify("  %s", directive)
		}
	}
	if err == nil {
		err = s.search.Err()
	}
	if err == nil {
		err = loader.ClassifyPreAggregations(ctx)
	}
	if err == nil && archives.unreadableCount > 0 {
		err = fmt.Errorf("%d of the archive's files could not be read to the end; their readable lines were imported", archives.unreadableCount)
	}
	return s.committer.result, err
}

// runPass reads all inputs from their start.
func (s *session) runPass(ctx context.Context, archives *archiveImporter, files *fileImporter) error {
	s.committer.restartInterval()
	s.progress.completedBytes, archives.unreadableCount = 0, 0
	deferredArchives, err := archives.importFiles(ctx, s.Archives)
	if err != nil {
		return err
	}
	if err := files.importAll(ctx); err != nil {
		return err
	}
	if !s.search.hasHit || len(deferredArchives) == 0 {
		return nil
	}
	_, err = archives.importFiles(ctx, deferredArchives)
	if err != nil {
		return err
	}
	return s.committer.commit()
}

// progressTracker reports how many bytes of the inputs have been read.
type progressTracker struct {
	setProgress func(doneBytes, totalBytes int64)
	// completedBytes is the size of the files that were read to their end.
	completedBytes, totalBytes int64
}

func newProgressTracker(config Config) progressTracker {
	totalBytes := accesslog.SumSizes(config.Files)
	for _, f := range config.Archives {
		totalBytes += f.Size
	}
	return progressTracker{setProgress: config.SetProgress, totalBytes: totalBytes}
}

// reportOffset reports the offset in the file that is being read.
func (p *progressTracker) reportOffset(offset int64) {
	p.setProgress(p.completedBytes+offset, p.totalBytes)
}

func (p *progressTracker) completeFile(size int64) {
	p.completedBytes += size
	p.reportOffset(0)
}
