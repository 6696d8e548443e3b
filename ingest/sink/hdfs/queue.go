package hdfs

import (
	"path"
	"slices"
	"strings"
	"time"

	"weir/internal/backoff"
)

const (
	maxActiveBatches = 8
	// maxFilesPerBatch files share one reservation and two journal syncs.
	maxFilesPerBatch = 128

	initialRetryDelay = 100 * time.Millisecond
	maxRetryDelay     = 5 * time.Second
	// maxConsecutiveFailures is the number of failed batches above which a queue is failing.
	maxConsecutiveFailures = 2
)

// uploadQueue contains the rolled files of one directory. It uploads one batch at a
// time, so the sink has at most one reservation there. It is guarded by sink.mu.
type uploadQueue struct {
	dir outputDir
	url string

	files        []*outputFile
	isUploading  bool
	failureCount int
	lastErr      error
	retryBackoff *backoff.Backoff
	retryAt      time.Time
}

func (q *uploadQueue) isFailing() bool { return q.failureCount > maxConsecutiveFailures }

func (q *uploadQueue) resetFailures() {
	q.failureCount, q.retryAt = 0, time.Time{}
	q.retryBackoff.Reset()
}

// enqueueUpload adds f to the queue of its directory. The caller must hold s.mu.
func (s *sink) enqueueUpload(f *outputFile) {
	dir := s.roots[s.journal.targets[f.TargetIndex].Root]
	dir.path = path.Join(dir.path, f.Dir)
	url := dir.URL(dir.path)
	if s.uploadQueues[url] == nil {
		s.uploadQueues[url] = &uploadQueue{dir: dir, url: url, retryBackoff: backoff.New(initialRetryDelay, maxRetryDelay)}
	}
	s.uploadQueues[url].files = append(s.uploadQueues[url].files, f)
}

// dispatchUploads starts a batch for each queue that is ready, up to maxActiveBatches.
// The caller must hold s.mu.
func (s *sink) dispatchUploads() {
	now := time.Now()
	for _, queue := range s.uploadQueues {
		if s.activeBatchCount == maxActiveBatches || s.lifetime.Err() != nil {
			return
		}
		if queue.isUploading || now.Before(queue.retryAt) {
			continue
		}
		// An interrupted batch is resumed first, since it owns the reservation.
		files := slices.DeleteFunc(slices.Clone(queue.files), func(f *outputFile) bool { return f.Number == 0 })
		if len(files) == 0 {
			files = slices.Clone(queue.files[:min(len(queue.files), maxFilesPerBatch)])
		}
		queue.isUploading = true
		s.activeBatchCount++
		batch := uploadBatch{sink: s, dir: queue.dir, ownerID: s.journal.ownerID, targets: s.journal.targets, files: files}
		go func() { s.finishUploadBatch(queue, batch.run()) }()
	}
}

// finishUploadBatch records err as the result of the batch of queue, and schedules the
// next one. The caller must not hold s.mu.
func (s *sink) finishUploadBatch(queue *uploadQueue, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activeBatchCount--
	queue.isUploading, queue.lastErr = false, err
	queue.files = slices.DeleteFunc(queue.files, func(f *outputFile) bool { return s.journal.files[f.ID] == nil })
	if len(queue.files) == 0 {
		delete(s.uploadQueues, queue.url)
	}
	if err == nil {
		queue.resetFailures()
	} else if s.lifetime.Err() == nil {
		retryDelay := queue.retryBackoff.NextDelay()
		queue.failureCount++
		queue.retryAt = time.Now().Add(retryDelay)
		s.logger.Warn("an upload failed; its lines remain in the stage", "directory", queue.url, "error", err, "retry_delay", retryDelay.Round(time.Millisecond))
	}
	if !s.journal.isClosed {
		s.deleteUnusedSegments()
	}
	s.dispatchUploads()
	s.mu.NotifyAll()
}

// findUploadError returns the error of a failing queue whose URL starts with urlPrefix,
// or nil. The caller must hold s.mu.
func (s *sink) findUploadError(urlPrefix string) error {
	for _, queue := range s.uploadQueues {
		if queue.isFailing() && strings.HasPrefix(queue.url+"/", urlPrefix) {
			return queue.lastErr
		}
	}
	return nil
}

// isUploadIdleOrFailing reports whether every rolled file is uploaded or in a failing
// queue. The caller must hold s.mu.
func (s *sink) isUploadIdleOrFailing() bool {
	for _, queue := range s.uploadQueues {
		if !queue.isFailing() {
			return false
		}
	}
	return true
}
