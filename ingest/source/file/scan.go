package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/ingest/logfile"
	"weir/internal/backoff"
)

const (
	// rescanInterval bounds the delay before growth of a closed file is detected, since
	// an append does not change the modification time of the directory.
	rescanInterval = 5 * time.Second
	// modTimeResolution allows for file systems with coarse timestamps.
	modTimeResolution = 2 * time.Second
	// defaultMaxActiveFiles is the default of scanner.maxActiveFiles.
	defaultMaxActiveFiles = 4
	// maxWatchedFiles limits the idle files that stay open, for logs named by date.
	maxWatchedFiles = 128
)

// selectedFile is a file that the source's configuration selects for reading.
type selectedFile struct {
	path string
	// live is set for a name that a writer may open at any time. The file is never
	// sealed while it has that name.
	live bool
	// watched is set for the most recently modified live files. They stay open, so
	// that an append is detected at the next poll.
	watched bool
	// listed is set if the last scan found the file.
	listed  bool
	headers map[string]string
}

// scanEntry is a selectedFile with its attributes at the time of the scan.
type scanEntry struct {
	selectedFile
	info fs.FileInfo
}

// scanRoot is a directory that a source scans for files.
type scanRoot struct {
	path string
	// selectFile and shouldDescend take paths relative to path. If shouldDescend is nil,
	// no subdirectory is scanned.
	selectFile    func(relativePath string) (selectedFile, bool)
	shouldDescend func(relativePath string) bool
	// awaitingCreation is set until the directory first exists. After that, its absence
	// is an error, unless isOptional, which makes it await creation again.
	awaitingCreation, isOptional bool
}

// newScanRoot returns a scanRoot for the absolute form of directory, which need not exist
// yet. Other errors of access are left for each scan to report.
func newScanRoot(directory string, logger *slog.Logger) (*scanRoot, error) {
	path, err := filepath.Abs(directory)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", path)
	}
	root := &scanRoot{path: path, awaitingCreation: errors.Is(err, fs.ErrNotExist)}
	if root.awaitingCreation {
		logger.Warn("the directory does not exist yet; its files are read once it is created", "directory", path)
	}
	return root, nil
}

// isNewlyCreated reports whether the directory is awaiting creation and is no longer absent.
func (r *scanRoot) isNewlyCreated() bool { return r.awaitingCreation && !r.isMissing() }

func (r *scanRoot) isMissing() bool {
	_, err := os.Stat(r.path)
	return errors.Is(err, fs.ErrNotExist)
}

// scanner is the state with which a tailer finds the files to read.
type scanner struct {
	roots []*scanRoot
	// reorder, if set, rearranges the entries, which it receives oldest first.
	reorder func([]scanEntry)
	// maxActiveFiles limits the open files that have unread data. A watched file is
	// opened regardless.
	maxActiveFiles int

	lastScanAt, nextScanAt time.Time
	scanDuration           time.Duration
	scannedDirectories     []string    // in the last scan
	queue                  []scanEntry // to be opened, in order
	queuedBytes            int64
	hasWatchedInQueue      bool
	skippedFingerprints    map[string]bool // of files that need no reading unless they change
}

// isScanDue reports whether the directories should be listed at time now.
func (s *scanner) isScanDue(now time.Time) bool {
	// Completing a file modifies its directory, which must not cause one scan per file.
	if len(s.queue) > 0 && now.Sub(s.lastScanAt) < 10*s.scanDuration {
		return false
	}
	return !now.Before(s.nextScanAt) || slices.ContainsFunc(s.scannedDirectories, s.mayHaveChanged) ||
		slices.ContainsFunc(s.roots, (*scanRoot).isNewlyCreated)
}

func (s *scanner) mayHaveChanged(directory string) bool {
	info, err := os.Stat(directory)
	return err != nil || info.ModTime().After(s.lastScanAt.Add(-modTimeResolution))
}

// scanDirectories lists the directories if a scan is due, updates the paths of the open
// files, and queues the other files.
func (t *tailer) scanDirectories() {
	start := time.Now()
	if !t.isScanDue(start) {
		return
	}
	for _, file := range t.openFiles {
		file.live, file.watched, file.listed = false, false, false
	}
	skippedFingerprints := map[string]bool{}
	t.queue, t.queuedBytes = nil, 0
	entries, err := t.listFiles()
	for _, entry := range entries {
		fingerprint := logfile.ComputeFingerprint(entry.info)
		if file := t.findOpenFile(entry.info); file != nil {
			if !file.live {
				file.selectedFile, file.reader.Name = entry.selectedFile, entry.path
			}
		} else if !entry.watched && t.skippedFingerprints[fingerprint] {
			skippedFingerprints[fingerprint] = true
		} else {
			t.queue = append(t.queue, entry)
			t.queuedBytes += entry.info.Size()
			t.hasWatchedInQueue = t.hasWatchedInQueue || entry.watched
		}
	}
	t.reportError(err)
	t.reportError(t.tracker.recordScan(entries, t.openFiles, err == nil))
	t.skippedFingerprints, t.lastScanAt, t.scanDuration = skippedFingerprints, start, time.Since(start)
	// Periodic scans of a huge directory use at most 0.5% of a core.
	t.nextScanAt = start.Add(max(rescanInterval, 200*t.scanDuration))
}

// listFiles returns the selected files in read order. If err is not nil, entries may be incomplete.
func (s *scanner) listFiles() (entries []scanEntry, err error) {
	s.scannedDirectories = nil
	for _, root := range s.roots {
		if root.awaitingCreation || root.isOptional {
			root.awaitingCreation = root.isMissing()
		}
		if !root.awaitingCreation {
			listErr := s.listDirectory(root, "", &entries)
			err = errors.Join(err, listErr)
		}
	}
	slices.SortFunc(entries, func(a, b scanEntry) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), strings.Compare(a.path, b.path))
	})
	for i, watchedCount := len(entries)-1, 0; i >= 0 && watchedCount < maxWatchedFiles; i-- {
		if entries[i].live {
			entries[i].watched = true
			watchedCount++
		}
	}
	if s.reorder != nil {
		s.reorder(entries)
	}
	return entries, err
}

// listDirectory appends the selected regular files in and below subdirectory of root to entries.
func (s *scanner) listDirectory(root *scanRoot, subdirectory string, entries *[]scanEntry) error {
	directory := filepath.Join(root.path, subdirectory)
	s.scannedDirectories = append(s.scannedDirectories, directory)
	children, err := os.ReadDir(directory)
	for _, child := range children {
		relativePath := filepath.Join(subdirectory, child.Name())
		if child.IsDir() && root.shouldDescend != nil && root.shouldDescend(relativePath) {
			childErr := s.listDirectory(root, relativePath, entries)
			err = errors.Join(err, childErr)
			continue
		}
		selected, ok := root.selectFile(relativePath)
		if !ok {
			continue
		}
		selected.path, selected.listed = filepath.Join(root.path, relativePath), true
		if info, err := os.Stat(selected.path); err == nil && info.Mode().IsRegular() {
			*entries = append(*entries, scanEntry{selected, info})
		}
	}
	return err
}

// openQueuedFiles opens every watched file in the queue, and other files while fewer than
// maxActiveFiles have unread data. It reports whether files remain in the queue.
func (t *tailer) openQueuedFiles() (hasQueuedFiles bool) {
	activeCount := 0
	for _, file := range t.openFiles {
		if file.eofFingerprint == "" && time.Now().After(file.notBefore) {
			activeCount++
		}
	}
	tryOpen := func(entry scanEntry) (dequeued bool) {
		if !entry.watched && activeCount >= t.maxActiveFiles {
			return false
		}
		previousCount := len(t.openFiles)
		t.reportError(t.openFile(entry.selectedFile))
		activeCount += len(t.openFiles) - previousCount
		t.queuedBytes -= entry.info.Size()
		return true
	}
	for len(t.queue) > 0 {
		dequeued := tryOpen(t.queue[0])
		if !dequeued {
			break
		}
		t.queue = t.queue[1:]
	}
	if t.hasWatchedInQueue {
		t.queue = slices.DeleteFunc(t.queue, tryOpen)
		t.hasWatchedInQueue = false
	}
	return len(t.queue) > 0
}

// openFile adds selected to openFiles, unless it is already open or fully shipped.
func (t *tailer) openFile(selected selectedFile) error {
	file, err := openSelectedFile(selected)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // renamed since the scan; the next scan finds the new name
	} else if err != nil {
		return err
	}
	if t.findOpenFile(file.info) != nil {
		return file.file.Close()
	}
	if err := t.tracker.attachReader(file); err != nil {
		return errors.Join(err, file.file.Close())
	}
	if !selected.watched && t.tracker.isFullyShipped(file) {
		t.skippedFingerprints[logfile.ComputeFingerprint(file.info)] = true
		t.disposeFile(file) // an earlier run may have ended between shipping and disposal
		return file.file.Close()
	}
	t.openFiles = append(t.openFiles, file)
	return nil
}

func openSelectedFile(selected selectedFile) (*tailedFile, error) {
	file, err := os.Open(selected.path)
	if err != nil {
		return nil, err
	}
	// Stat the descriptor, since the path may already refer to another file.
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	now := time.Now()
	return &tailedFile{
		selectedFile: selected, file: file, info: info,
		lastLiveAt: now, openedAt: now, changedAt: now,
		retryBackoff: backoff.New(initialRetryDelay, maxRetryDelay),
	}, nil
}

func (t *tailer) findOpenFile(info fs.FileInfo) *tailedFile {
	for _, file := range t.openFiles {
		if os.SameFile(file.info, info) {
			return file
		}
	}
	return nil
}
