package importer

import (
	"context"
	"errors"
	"fmt"

	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/ingest/codec/archive"
	"weir/internal/storage"
)

// maxUnreadableFiles is the number of read errors after which the import stops, since their
// cause is then unlikely to be in the files.
const maxUnreadableFiles = 20

// ArchiveFile is a file that the HDFS sink of weir or Flume wrote.
type ArchiveFile struct {
	FS storage.FS
	archive.File
}

// archiveImporter imports Config.Archives.
type archiveImporter struct {
	*session
	// forbiddenDays are the days to which a file without a sidecar may not add hits.
	forbiddenDays   map[warehouse.Day]bool
	unreadableCount int
}

func newArchiveImporter(s *session, snapshot *warehouse.Snapshot) *archiveImporter {
	im := &archiveImporter{session: s}
	if !s.Force {
		im.forbiddenDays = map[warehouse.Day]bool{}
		for _, f := range snapshot.ListTableFiles(warehouse.Hits) {
			im.forbiddenDays[f.Day] = true
		}
	}
	return im
}

// importFiles adds the lines of files. As long as no input has had a hit, it skips the files
// that start without one, and returns them as deferred.
func (im *archiveImporter) importFiles(ctx context.Context, files []ArchiveFile) (deferred []ArchiveFile, err error) {
	var withSidecar, withoutSidecar []ArchiveFile
	for _, f := range files {
		if f.HasSidecar {
			withSidecar = append(withSidecar, f)
		} else {
			withoutSidecar = append(withoutSidecar, f)
		}
	}
	if len(withoutSidecar) > 0 {
		deferred, err = im.importWithoutSidecars(ctx, withoutSidecar)
	}
	if forbidden, ok := errors.AsType[etl.ForbiddenDayError](err); ok {
		return nil, fmt.Errorf("the warehouse already has hits of %s, and this archive has no sidecar files to identify duplicates: "+
			"nothing of it was imported; omit that day, or give --force if they are other requests, as when the archive has grown (its earlier files never count twice)", forbidden.Day)
	} else if err != nil {
		return nil, err
	}
	deferredWithSidecar, err := im.readFiles(ctx, withSidecar)
	return append(deferred, deferredWithSidecar...), err
}

// importWithoutSidecars imports lines that cannot be deduplicated against lines from another
// source, and therefore must not fall on a stored day. They form one transaction, which a
// forbidden day or an interruption rolls back entirely.
func (im *archiveImporter) importWithoutSidecars(ctx context.Context, files []ArchiveFile) (deferred []ArchiveFile, err error) {
	im.committer.loader.ForbidDays(im.forbiddenDays)
	defer im.committer.loader.ForbidDays(nil)
	deferred, err = im.readFiles(ctx, files)
	if err != nil {
		return nil, err
	}
	return deferred, im.committer.commit()
}

// readFiles reads files, and then the deferred ones again if a later file had a hit.
func (im *archiveImporter) readFiles(ctx context.Context, files []ArchiveFile) (deferred []ArchiveFile, err error) {
	for _, f := range files {
		err := im.readFile(ctx, f)
		if errors.Is(err, errNoHit) {
			deferred = append(deferred, f)
		} else if err != nil {
			return nil, err
		}
	}
	if im.search.hasHit && len(deferred) > 0 {
		return im.readFiles(ctx, deferred)
	}
	return deferred, nil
}

// readFile adds the lines of f to the transaction. It commits only within a file with a sidecar.
func (im *archiveImporter) readFile(ctx context.Context, f ArchiveFile) error {
	for b, err := range archive.Read(f.FS, f.File) {
		if err != nil {
			return im.recordReadError(err)
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		batch := store.NewETLBatch(im.Catalog, b)
		if !f.HasSidecar {
			batch.Log = &im.Catalog.DescribeFile("").Log // a sink's file name does not identify a site
		}
		batchSearch := hitSearch{hasHit: im.search.hasHit}
		batchSearch.scanBatch(&batch)
		im.search.merge(batchSearch)
		if batchSearch.hasOnlyRejections() {
			return errNoHit
		}
		_, err = im.committer.loader.Add(ctx, batch)
		if err == nil && f.HasSidecar {
			err = im.committer.commitIfDue()
		}
		if err != nil {
			return err
		}
	}
	im.progress.completeFile(f.Size)
	return nil
}

// recordReadError lets the import continue after a corrupt file, and fail at its end. It
// returns err once maxUnreadableFiles is reached.
func (im *archiveImporter) recordReadError(err error) error {
	im.unreadableCount++
	if im.unreadableCount == maxUnreadableFiles {
		return err
	}
	im.Notify("%v", err)
	return nil
}
