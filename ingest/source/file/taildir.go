package file

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/logname"
	"weir/internal/writers"
)

const taildirPollInterval = 200 * time.Millisecond

// TaildirConfig configures a source that follows files as they grow. Start from
// ingest.NewDefaultConfig. The tags declare the Flume keys that map to a field one to one.
type TaildirConfig struct {
	Groups []Group
	// Exclude matches the absolute paths of logs to skip, with their rotations. It may be nil.
	Exclude Matcher

	FollowRotated  bool          `key:"followRotated" default:"false" help:"also read the rotated and compressed generations of each file"`
	FileHeader     bool          `key:"fileHeader" default:"false" help:"put the file's path in a header"`
	FileHeaderKey  string        `key:"fileHeaderKey" default:"file" help:"the name of that header"`
	IdleTimeout    time.Duration `key:"idleTimeout" default:"120000" help:"the idle time after which a last line with no newline is sent, and a rotated file whose writers cannot be detected is closed"`
	BatchesPerPoll int           `key:"maxBatchCount" clamp:"" default:"8" min:"1" help:"the maximum number of batches read from one file before the next file is read"`
}

// Group is a set of logs in one directory.
type Group struct {
	// Directory is a literal path. If it does not exist yet, its logs are followed once it does.
	Directory string
	// IsOptional makes the removal of Directory no error.
	IsOptional bool
	// Include matches the base names of the live logs.
	Include Matcher
	// Headers are set on every batch of the group.
	Headers map[string]string
}

// NewTaildir returns a source that follows the files of config.Groups. It
// identifies files by their content, and stores its offsets in cursor.
func NewTaildir(config TaildirConfig, cursor *ledger.Cursor, logger *slog.Logger) (ingest.Source, error) {
	source, err := config.newTailer(logger)
	if err != nil {
		return nil, err
	}
	source.tracker = contentTracker{cursor}
	return source, nil
}

func (c TaildirConfig) validate() error {
	switch {
	case len(c.Groups) == 0:
		return errors.New("no file group is configured, so there is no log to follow")
	case c.BatchesPerPoll < 1:
		return fmt.Errorf("the number of batches per poll is %d, and must be at least 1", c.BatchesPerPoll)
	case c.IdleTimeout < 0:
		return fmt.Errorf("the idle timeout is %s, and must not be negative", c.IdleTimeout)
	}
	for _, group := range c.Groups {
		if group.Directory == "" || group.Include == nil {
			return fmt.Errorf("the file group with directory %q needs both a directory and a file name matcher", group.Directory)
		}
	}
	return nil
}

// newTailer returns a tailer with one scanRoot per group, and no tracker.
func (c TaildirConfig) newTailer(logger *slog.Logger) (*tailer, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	source := &tailer{
		statusReporter: &statusReporter{logger: logger},
		maxActiveFiles: defaultMaxActiveFiles,
		pollInterval:   taildirPollInterval,
		idleTimeout:    c.IdleTimeout,
		batchesPerPoll: c.BatchesPerPoll,
		isSealed:       func(state writers.State) bool { return state == writers.None },
	}
	for _, group := range c.Groups {
		root, err := newScanRoot(group.Directory, logger)
		if err != nil {
			return nil, err
		}
		root.isOptional = group.IsOptional
		root.selectFile = func(name string) (selectedFile, bool) { return c.selectFile(group, root.path, name) }
		source.roots = append(source.roots, root)
	}
	return source, nil
}

// selectFile reports whether the file name in directory is a log of group, or a followed
// rotation of one.
func (c TaildirConfig) selectFile(group Group, directory, name string) (selectedFile, bool) {
	liveName, included := name, group.Include(name)
	selected := selectedFile{live: included, headers: group.Headers}
	if !included && c.FollowRotated {
		liveName, included = findLiveName(name, group.Include)
	}
	if !included || c.Exclude.matchesName(filepath.Join(directory, liveName)) {
		return selectedFile{}, false
	}
	if c.FileHeader {
		selected.headers = map[string]string{}
		maps.Copy(selected.headers, group.Headers)
		selected.headers[c.FileHeaderKey] = filepath.Join(directory, name)
	}
	return selected, true
}

// findLiveName returns the log name that isIncluded matches and of which name is a rotation.
func findLiveName(name string, isIncluded Matcher) (liveName string, ok bool) {
	liveName = logname.GetLivePath(name)
	if liveName == name || isIncluded(liveName) {
		return liveName, liveName != name
	}
	// The live name itself may look rotated, as access-20250310.log does.
	for end := len(name) - 1; end > 0; end-- {
		liveName = name[:end]
		if strings.IndexByte(".-_", name[end]) >= 0 && isIncluded(liveName) && logname.IsRotation(name, liveName) {
			return liveName, true
		}
	}
	return "", false
}
