package hdfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"weir/ingest/codec/archive"
	"weir/internal/storage"
)

// uploadBatch uploads files of one directory. It can be retried after a failure at any step.
type uploadBatch struct {
	sink    *sink
	dir     outputDir
	ownerID string
	targets []target
	files   []*outputFile // either all or none have a Number
}

// run reserves numbers for the files, uploads them, and commits the successful uploads.
func (u *uploadBatch) run() error {
	isRetry := u.files[0].Number != 0
	if !isRetry {
		if err := u.reserveNumbers(); err != nil {
			return err
		}
	}
	uploadedIDs, uploadErr := u.uploadFiles(isRetry)
	if uploadErr == nil {
		// This precedes the commit, after which the journal has no reference to the directory.
		if err := u.releaseReservations(); err != nil {
			return err
		}
	}
	if len(uploadedIDs) == 0 {
		return uploadErr
	}
	commitErr := u.commitRecord(journalRecord{UploadedIDs: uploadedIDs})
	return cmp.Or(uploadErr, commitErr)
}

func (u *uploadBatch) commitRecord(record journalRecord) error {
	u.sink.mu.Lock()
	defer u.sink.mu.Unlock()
	return u.sink.journal.commit(record)
}

// uploadFiles uploads the files concurrently, and starts no further upload after an error.
func (u *uploadBatch) uploadFiles(isRetry bool) (uploadedIDs []int64, err error) {
	var uploads sync.WaitGroup
	var hasFailed atomic.Bool
	errs := make([]error, len(u.files))
	startedCount := 0
	for i, f := range u.files {
		connectionIndex := u.sink.connections.acquireIndex()
		if hasFailed.Load() {
			u.sink.connections.releaseIndex(connectionIndex)
			break
		}
		startedCount++
		uploads.Go(func() {
			errs[i] = u.uploadFile(u.dir.connections[connectionIndex], f, isRetry)
			if errs[i] != nil {
				hasFailed.Store(true)
			}
			u.sink.connections.releaseIndex(connectionIndex)
		})
	}
	uploads.Wait()
	for i, f := range u.files[:startedCount] {
		if errs[i] == nil {
			uploadedIDs = append(uploadedIDs, f.ID)
		}
	}
	return uploadedIDs, cmp.Or(errs...)
}

// uploadFile writes f under its in-use name, writes its sidecar, and renames f. If
// isRetry is true it skips a file that already has its final name.
func (u *uploadBatch) uploadFile(fsys storage.FS, f *outputFile, isRetry bool) error {
	t := u.targets[f.TargetIndex]
	finalPath, inUsePath := t.buildPaths(u.dir.path, f.Prefix, f.Number)
	if isRetry {
		info, err := fsys.Stat(finalPath)
		if err == nil && !info.IsDir() {
			return nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := u.sink.lifetime.Err(); err != nil {
		return err
	}
	// Unlike Create, MkdirAll is idempotent and is retried, so it also replaces a stale connection.
	if err := fsys.MkdirAll(path.Dir(inUsePath)); err != nil {
		return err
	}
	var sidecar *archive.SidecarBuilder
	err := overwriteFile(fsys, inUsePath, func(w io.Writer) error {
		if t.WriteSidecar {
			sidecar = archive.NewSidecarBuilder(t.Format)
		}
		return u.encodeFile(w, f, sidecar)
	})
	if err == nil && sidecar != nil {
		content := sidecar.Bytes()
		err = overwriteFile(fsys, archive.GetSidecarPath(finalPath), func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
	}
	if err := cmp.Or(err, u.sink.lifetime.Err()); err != nil {
		return err
	}
	return fsys.Rename(inUsePath, finalPath)
}

// overwriteFile is storage.Write, but replaces a file that an earlier attempt left at filePath.
func overwriteFile(fsys storage.FS, filePath string, writeContent func(io.Writer) error) error {
	err := storage.Write(fsys, filePath, writeContent)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := fsys.Remove(filePath); err != nil {
		return err
	}
	return storage.Write(fsys, filePath, writeContent)
}

// encodeFile writes the staged events of f to dst in the format of its target. It also
// adds them to sidecar, unless that is nil.
func (u *uploadBatch) encodeFile(dst io.Writer, f *outputFile, sidecar *archive.SidecarBuilder) error {
	if sidecar != nil {
		dst = io.MultiWriter(dst, sidecar)
	}
	w, err := u.targets[f.TargetIndex].Format.NewWriter(dst)
	if err != nil {
		return err
	}
	err = readChunks(u.sink.stageDir, f.Extents, func(chunk *stagedChunk) error {
		if err := u.sink.lifetime.Err(); err != nil {
			return err
		}
		if sidecar != nil {
			for b := range chunk.iterateRuns() {
				sidecar.AddBatch(b)
			}
		}
		return w.Write(&chunk.merged)
	})
	if err != nil {
		return err
	}
	return w.Close()
}
