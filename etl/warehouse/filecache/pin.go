package filecache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"weir/internal/storage"
	"weir/internal/timing"
)

const (
	// reserveTimeout is how long Pin waits for other callers to unpin the capacity that it needs.
	reserveTimeout         = 2 * time.Minute
	reservePollInterval    = 100 * time.Millisecond
	maxConcurrentDownloads = 4
	// downloadChunkBytes is how much is copied between checks for cancellation.
	downloadChunkBytes = 4 << 20
)

// pinRequest is one file of a Pin call.
type pinRequest struct {
	sourcePath string
	sizeBytes  int64
	lockedFile *os.File // the cached copy, or the partial file that becomes it
}

func (r *pinRequest) isPartial() bool {
	return r.lockedFile != nil && strings.HasSuffix(r.lockedFile.Name(), partialSuffix)
}

// Pin downloads those sourcePaths that are not cached, and protects all of them from
// eviction until unpin is called. sourcePaths must be distinct.
func (c *Cache) Pin(ctx context.Context, source storage.FS, sourcePaths []string) (unpin func(), err error) {
	requests, err := c.newPinRequests(ctx, source, sourcePaths)
	if err != nil {
		return nil, err
	}
	if err := c.waitForReservation(ctx, requests); err != nil {
		return nil, err
	}
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(maxConcurrentDownloads)
	for _, request := range requests {
		if request.isPartial() {
			downloads.Go(func() error { return c.downloadFile(ctx, source, request) })
		}
	}
	if err := downloads.Wait(); err != nil {
		releaseRequests(requests)
		return nil, err
	}
	return func() { releaseRequests(requests) }, nil
}

// newPinRequests gets the size of each file, and fails if their total exceeds the capacity.
func (c *Cache) newPinRequests(ctx context.Context, source storage.FS, sourcePaths []string) ([]*pinRequest, error) {
	requests := make([]*pinRequest, len(sourcePaths))
	var totalBytes int64
	for i, path := range sourcePaths {
		info, err := os.Stat(c.GetPath(path))
		if err != nil {
			info, err = source.Stat(path)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		requests[i] = &pinRequest{sourcePath: path, sizeBytes: info.Size()}
		totalBytes += info.Size()
	}
	if totalBytes > c.capacityBytes {
		return nil, fmt.Errorf("the query needs %s of the warehouse at once, but the local cache capacity is %s: %s",
			humanize.IBytes(uint64(totalBytes)), humanize.IBytes(uint64(c.capacityBytes)), capacityHint)
	}
	return requests, nil
}

func releaseRequests(requests []*pinRequest) {
	for _, request := range requests {
		if request.isPartial() {
			os.Remove(request.lockedFile.Name())
		}
		request.lockedFile.Close()
		request.lockedFile = nil
	}
}

// waitForReservation retries reserveFiles while other callers pin the capacity. It
// reserves all requests or none, so that two callers cannot deadlock.
func (c *Cache) waitForReservation(ctx context.Context, requests []*pinRequest) error {
	deadline := time.Now().Add(reserveTimeout)
	for {
		err := c.runLocked(func() error { return c.reserveFiles(requests) })
		if err == nil {
			return nil
		}
		releaseRequests(requests)
		if !errors.Is(err, errCapacityPinned) || time.Now().After(deadline) {
			return err
		}
		if sleepErr := timing.Sleep(ctx, reservePollInterval); sleepErr != nil {
			return errors.Join(err, sleepErr)
		}
	}
}

// reserveFiles pins the cached copies, and creates a partial file of full size for each other request.
func (c *Cache) reserveFiles(requests []*pinRequest) (err error) {
	var misses []*pinRequest
	var missingBytes int64
	for _, request := range requests {
		request.lockedFile, err = c.pinCopy(request.sourcePath)
		if errors.Is(err, fs.ErrNotExist) {
			misses = append(misses, request)
			missingBytes += request.sizeBytes
		} else if err != nil {
			return err
		}
	}
	if len(misses) == 0 {
		return nil
	}
	if err := c.evictUntilFree(missingBytes); err != nil {
		return err
	}
	for _, request := range misses {
		partialPath := filepath.Join(c.dir, rand.Text()+partialSuffix)
		request.lockedFile, err = openLocked(partialPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, syscall.LOCK_SH)
		if err != nil {
			return err
		}
		if err := request.lockedFile.Truncate(request.sizeBytes); err != nil {
			return err
		}
	}
	return nil
}

// pinCopy marks the cached copy of sourcePath as used now, and locks it.
func (c *Cache) pinCopy(sourcePath string) (*os.File, error) {
	if err := os.Chtimes(c.GetPath(sourcePath), time.Time{}, time.Now()); err != nil {
		return nil, err
	}
	return openLocked(c.GetPath(sourcePath), os.O_RDONLY, syscall.LOCK_SH)
}

// downloadFile fills the partial file of request, and renames it to the cached copy
// unless another caller has created that meanwhile.
func (c *Cache) downloadFile(ctx context.Context, source storage.FS, request *pinRequest) error {
	reader, err := source.Open(request.sourcePath)
	if err != nil {
		return err
	}
	defer reader.Close()
	partialFile := request.lockedFile
	for remainingBytes := request.sizeBytes; remainingBytes > 0; remainingBytes -= downloadChunkBytes {
		_, err := io.CopyN(partialFile, reader, min(remainingBytes, downloadChunkBytes))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	if err := partialFile.Sync(); err != nil {
		return err
	}
	return c.runLocked(func() (err error) {
		defer partialFile.Close()
		defer os.Remove(partialFile.Name())
		request.lockedFile, err = c.pinCopy(request.sourcePath)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(partialFile.Name(), c.GetPath(request.sourcePath)); err != nil {
			return err
		}
		request.lockedFile, err = c.pinCopy(request.sourcePath)
		return err
	})
}
