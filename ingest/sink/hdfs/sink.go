// Package hdfs implements Flume's HDFS sink with exactly-once delivery.
//
// A commit stores events in the stage, a directory on the local disk, and records the
// output file of each. After a file rolls, it is uploaded whole in the background.
package hdfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"weir/ingest"
	"weir/internal/cond"
	"weir/internal/durable"
	"weir/internal/timing"
)

const (
	// closeTimeout bounds the uploads during Close.
	closeTimeout = 20 * time.Second
	// cancelTimeout bounds the wait for uploads to return after they are canceled.
	cancelTimeout = time.Second
	pollInterval  = 100 * time.Millisecond
)

// sink implements ingest.Sink and ingest.BacklogReporter.
type sink struct {
	config      Config
	stageDir    string
	logger      *slog.Logger
	stageLock   *flock.Flock
	targetIndex int                  // of config, in journal.targets
	roots       map[string]outputDir // by URL; read-only after New
	lifetime    context.Context
	cancel      context.CancelFunc
	connections connectionAllocator

	// These fields are used only by the goroutine that calls Write.
	router      *router
	directories directoryCache
	stage       stageWriter
	tx          *transaction
	lastFileID  int64

	mu           cond.Mutex
	journal      *journal
	segmentSizes map[int64]int64 // by segment number
	// activeSegment and later segments may contain data that is not in the journal yet.
	activeSegment int64
	// inTransaction is true while a transaction appends to the open files. Only its
	// commit may then roll them.
	inTransaction    bool
	openFiles        map[string]*outputFile  // by expanded path
	uploadQueues     map[string]*uploadQueue // by directory URL; none is empty
	activeBatchCount int                     // the number of running uploadBatches
	lastWriteErr     error
}

// New opens the sink with its stage in env.StateDir, and starts uploading the files
// that a previous run left there.
func New(config Config, env ingest.Env) (ingest.Sink, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	rootURL, err := config.resolveRootURL()
	if err != nil {
		return nil, err
	}
	if err := durable.MkdirAll(env.StateDir); err != nil {
		return nil, err
	}
	s := &sink{
		config:       config,
		stageDir:     env.StateDir,
		logger:       env.Logger,
		stageLock:    flock.New(filepath.Join(env.StateDir, "lock")),
		roots:        map[string]outputDir{},
		connections:  connectionAllocator{semaphore: make(chan struct{}, connectionCount)},
		router:       newRouter(&config),
		stage:        stageWriter{dir: env.StateDir, maxSegmentBytes: min(maxSegmentBytes, config.StageBytes/8), modifiedSizes: map[int64]int64{}},
		journal:      newJournal(filepath.Join(env.StateDir, "journal")),
		openFiles:    map[string]*outputFile{},
		uploadQueues: map[string]*uploadQueue{},
	}
	isLocked, err := s.stageLock.TryLock()
	if err != nil {
		return nil, err
	}
	if !isLocked {
		return nil, fmt.Errorf("%s is in use by another HDFS sink: stop that one first", s.stageDir)
	}
	if err := s.recoverStage(config.newTarget(rootURL)); err != nil {
		s.journal.close()
		unlockErr := s.stageLock.Unlock()
		return nil, errors.Join(err, unlockErr)
	}
	s.directories = directoryCache{root: s.roots[rootURL], preparedDirs: map[string]string{}, dependsOnHeaders: len(config.Template.compiled.Headers()) > 0}
	s.lifetime, s.cancel = context.WithCancel(context.Background())
	go s.runScheduler()
	return s, nil
}

// recoverStage loads the journal, registers currentTarget, and enqueues every staged
// file for upload, including those that were open.
func (s *sink) recoverStage(currentTarget target) (err error) {
	s.segmentSizes, err = readSegmentSizes(s.stageDir)
	if err != nil {
		return err
	}
	j := s.journal
	err = j.log.Load()
	if err != nil && (len(s.segmentSizes) > 0 || !errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("the journal in %s cannot be read (%w): restore it, or move the directory away to continue without its events", s.stageDir, err)
	}
	if len(j.files) == 0 {
		// A new ID distinguishes machines that were cloned from one image.
		j.ownerID, j.targets = rand.Text()[:16], nil
	}
	s.targetIndex = slices.Index(j.targets, currentTarget)
	if s.targetIndex < 0 {
		s.targetIndex = len(j.targets)
		j.targets = append(j.targets, currentTarget)
	}
	for _, t := range j.targets {
		s.roots[t.Root], err = resolveOutputDir(t.Root, s.config.Access)
		if err != nil {
			return err
		}
	}
	for segment, size := range s.segmentSizes {
		s.stage.segment = max(s.stage.segment, segment+size+1)
	}
	for segment := range j.liveBytes {
		if _, exists := s.segmentSizes[segment]; !exists {
			s.dropMissingSegment(segment)
		}
	}
	if err := j.compact(); err != nil {
		return err
	}
	for _, f := range j.listFilesByID() {
		s.lastFileID = f.ID
		s.enqueueUpload(f)
	}
	s.activeSegment = s.stage.segment
	s.deleteUnusedSegments()
	return nil
}

// dropMissingSegment removes all references to a segment whose file has been deleted.
func (s *sink) dropMissingSegment(segment int64) {
	j := s.journal
	s.logger.Error("staged events are lost: their segment file is missing", "file", getSegmentPath(s.stageDir, segment), "bytes", j.liveBytes[segment])
	delete(j.liveBytes, segment)
	maps.DeleteFunc(j.files, func(_ int64, f *outputFile) bool {
		f.Extents = slices.DeleteFunc(f.Extents, func(e extent) bool { return e.Segment == segment })
		return len(f.Extents) == 0
	})
}

// deleteUnusedSegments deletes the segments that no file references. The caller must hold s.mu.
func (s *sink) deleteUnusedSegments() {
	if s.journal.log.NeedsRewrite() {
		return // the journal file may reference segments that the state does not
	}
	for segment := range s.segmentSizes {
		if segment >= s.activeSegment || s.journal.liveBytes[segment] != 0 {
			continue
		}
		err := os.Remove(getSegmentPath(s.stageDir, segment))
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			delete(s.segmentSizes, segment)
		}
	}
}

// runScheduler rolls files and starts uploads every pollInterval until the sink closes.
func (s *sink) runScheduler() {
	for range timing.IterateTicks(s.lifetime, 0, pollInterval) {
		s.mu.Lock()
		if !s.inTransaction {
			s.rollDueFiles()
		}
		s.dispatchUploads()
		s.mu.Unlock()
	}
}

// Backlog implements ingest.BacklogReporter. stagedBytes includes the open files.
func (s *sink) Backlog() (stagedBytes, capacityBytes int64, errorMessage string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, size := range s.journal.liveBytes {
		stagedBytes += size
	}
	if err := s.findUploadError(""); err != nil {
		errorMessage = err.Error()
	} else if s.lastWriteErr != nil {
		errorMessage = s.lastWriteErr.Error()
	}
	return stagedBytes, s.config.StageBytes, errorMessage
}

// Close rolls the open files and uploads them. Files that are not uploaded within
// closeTimeout stay in the stage for the next start.
func (s *sink) Close() error {
	s.Abort()
	s.mu.Lock()
	s.rollAllFiles()
	for _, queue := range s.uploadQueues {
		queue.resetFailures()
	}
	s.dispatchUploads()
	s.mu.Unlock()
	// A timeout of either wait leaves files in the journal, which is logged below.
	uploadCtx, cancel := context.WithTimeout(s.lifetime, closeTimeout)
	defer cancel()
	_ = s.mu.LockAndWait(uploadCtx, s.isUploadIdleOrFailing)
	s.cancel()
	cancelCtx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_ = s.mu.LockAndWait(cancelCtx, func() bool { return s.activeBatchCount == 0 })

	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal.close()
	for _, root := range s.roots {
		root.closeConnections()
	}
	if pendingCount := len(s.journal.files); pendingCount > 0 {
		s.logger.Warn("stopped before all files were in HDFS; the rest are uploaded at the next start", "files", pendingCount, "stage", s.stageDir)
	}
	return s.stageLock.Unlock()
}
