package file

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/writers"
)

// ReadOrder is the order in which a spooldir source reads its pending files.
type ReadOrder int

// The values of ReadOrder. Age is the modification time.
const (
	OldestFirst ReadOrder = iota
	NewestFirst
	RandomOrder
)

// CompletionAction is what a spooldir source does with a file that is fully shipped.
type CompletionAction int

// The values of CompletionAction. RenameFile appends SpooldirConfig.CompletedSuffix.
const (
	RenameFile CompletionAction = iota
	DeleteFile
	KeepFile
)

// SpooldirConfig configures a source that reads the finished files that appear in a
// directory. It skips names that start with a dot or end in CompletedSuffix. Start from
// ingest.NewDefaultConfig. The tags declare the Flume keys that map to a field one to one.
type SpooldirConfig struct {
	// Directory is a literal path. If it does not exist yet, its files are read once it does.
	Directory string `key:"spoolDir" required:"" help:"the directory in which finished files appear"`
	// Include matches the base names of the files to read. With nil, all are read.
	Include Matcher
	// Exclude matches the base names of files and subdirectories to skip. It may be nil.
	Exclude      Matcher
	Order        ReadOrder
	OnCompletion CompletionAction

	Recursive         bool          `key:"recursiveDirectorySearch" default:"false" help:"scan its subdirectories too"`
	CompletedSuffix   string        `key:"fileSuffix" default:".COMPLETED" help:"the suffix of a renamed file or a marker"`
	FileHeader        bool          `key:"fileHeader" default:"false" help:"put the file's path in a header"`
	FileHeaderKey     string        `key:"fileHeaderKey" default:"file" help:"the name of that header"`
	BasenameHeader    bool          `key:"basenameHeader" default:"false" help:"put the file's name in a header"`
	BasenameHeaderKey string        `key:"basenameHeaderKey" default:"basename" help:"the name of that header"`
	PollInterval      time.Duration `key:"pollDelay" default:"500" help:"how often to poll for files"`

	// trackerDirectory is the absolute path of an agent's state, which is never scanned.
	trackerDirectory string
}

// NewSpooldir returns a source that reads the files in config.Directory. It
// identifies files by their content, and stores its offsets in cursor.
func NewSpooldir(config SpooldirConfig, cursor *ledger.Cursor, logger *slog.Logger) (ingest.Source, error) {
	source, err := config.newTailer(logger)
	if err != nil {
		return nil, err
	}
	source.tracker = contentTracker{cursor}
	return source, nil
}

func (c SpooldirConfig) validate() error {
	switch {
	case c.Directory == "":
		return errors.New("the spool directory is not set")
	case c.Order < OldestFirst || c.Order > RandomOrder:
		return fmt.Errorf("unknown read order %d", c.Order)
	case c.OnCompletion < RenameFile || c.OnCompletion > KeepFile:
		return fmt.Errorf("unknown completion action %d", c.OnCompletion)
	}
	return validateSuffix(c.CompletedSuffix)
}

func validateSuffix(suffix string) error {
	if suffix == "" || strings.Contains(suffix, "/") {
		return fmt.Errorf("the file name suffix %q cannot be empty or have a slash", suffix)
	}
	return nil
}

// newTailer returns a tailer with one scanRoot, and no tracker.
func (c SpooldirConfig) newTailer(logger *slog.Logger) (*tailer, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	root, err := newScanRoot(c.Directory, logger)
	if err != nil {
		return nil, err
	}
	c.Directory = root.path
	root.selectFile, root.shouldDescend = c.selectFile, c.shouldDescend
	source := &tailer{
		statusReporter: &statusReporter{logger: logger},
		roots:          []*scanRoot{root}, maxActiveFiles: defaultMaxActiveFiles,
		pollInterval:   max(c.PollInterval, time.Millisecond),
		batchesPerPoll: defaultBatchesPerPoll,
		// A file in the spool is complete unless a writer is known to have it open.
		isSealed: func(state writers.State) bool { return state != writers.Present },
	}
	switch c.Order {
	case OldestFirst: // the scanner's own order
	case NewestFirst:
		source.reorder = sortNewestFirst
	case RandomOrder:
		source.reorder = shuffleEntries
	}
	switch c.OnCompletion {
	case KeepFile:
	case RenameFile:
		source.onComplete = c.renameCompleted
	case DeleteFile:
		source.onComplete = func(path string, _ fs.FileInfo) error { return os.Remove(path) }
	}
	return source, nil
}

func sortNewestFirst(entries []scanEntry) {
	slices.SortStableFunc(entries, func(a, b scanEntry) int { return b.info.ModTime().Compare(a.info.ModTime()) })
}

func shuffleEntries(entries []scanEntry) {
	rand.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
}

func (c SpooldirConfig) isExcluded(name string) bool {
	return strings.HasPrefix(name, ".") || c.Exclude.matchesName(name)
}

func (c SpooldirConfig) shouldDescend(subdirectory string) bool {
	return c.Recursive && !c.isExcluded(filepath.Base(subdirectory)) && filepath.Join(c.Directory, subdirectory) != c.trackerDirectory
}

func (c SpooldirConfig) selectFile(relativePath string) (selectedFile, bool) {
	name := filepath.Base(relativePath)
	if strings.HasSuffix(name, c.CompletedSuffix) || c.isExcluded(name) || c.Include != nil && !c.Include(name) {
		return selectedFile{}, false
	}
	headers := map[string]string{}
	if c.FileHeader {
		headers[c.FileHeaderKey] = filepath.Join(c.Directory, relativePath)
	}
	if c.BasenameHeader {
		headers[c.BasenameHeaderKey] = name
	}
	return selectedFile{headers: headers}, true
}

// renameCompleted appends CompletedSuffix to path. If that name exists, it inserts the
// first free sequence number before the suffix.
func (c SpooldirConfig) renameCompleted(path string, _ fs.FileInfo) error {
	completedPath := path + c.CompletedSuffix
	for sequence := 1; ; sequence++ {
		if _, err := os.Lstat(completedPath); err != nil {
			return os.Rename(path, completedPath)
		}
		completedPath = fmt.Sprintf("%s.%d%s", path, sequence, c.CompletedSuffix)
	}
}
