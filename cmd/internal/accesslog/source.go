package accesslog

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/ingest/source/file"
	"weir/internal/nginxconf"
	"weir/internal/timing"
)

const (
	// rotatedFileIdleTimeout is long because an nginx worker that failed to reopen its log may
	// write to the rotated file much later.
	rotatedFileIdleTimeout = time.Hour
	directoryScanInterval  = 2 * time.Second
)

// NewSource returns a source that follows the selected logs and their rotations, and stores
// its offsets in cursor. The logs in a directory that does not exist yet are followed once it does.
func (s Selection) NewSource(cursor *ledger.Cursor, logger *slog.Logger) (ingest.Source, error) {
	if slices.ContainsFunc(s.listGlobLogs(), hasDirectoryGlob) {
		return &directoryGlobSource{selection: s, cursor: cursor, logger: logger}, nil
	}
	return file.NewTaildir(s.buildTaildirConfig(), cursor, logger)
}

// listGlobLogs returns the selected logs that have a variable in their path.
func (s Selection) listGlobLogs() []nginxconf.Log {
	if !s.isFromNginx {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Nginx.Logs), func(log nginxconf.Log) bool { return !log.Glob })
}

func hasDirectoryGlob(log nginxconf.Log) bool { return strings.Contains(filepath.Dir(log.Path), "*") }

// listDirectories returns the directory of log, or the existing ones that match it if it is a glob.
func listDirectories(log nginxconf.Log) []string {
	if !hasDirectoryGlob(log) {
		return []string{filepath.Dir(log.Path)}
	}
	matches, _ := filepath.Glob(filepath.Dir(log.Path)) // a malformed pattern matches nothing
	return slices.DeleteFunc(matches, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
}

// buildTaildirConfig returns a configuration with one group per log directory.
func (s Selection) buildTaildirConfig() file.TaildirConfig {
	baseNamesByDirectory := map[string][]string{}
	for _, path := range s.Paths {
		directory := filepath.Dir(path)
		baseNamesByDirectory[directory] = append(baseNamesByDirectory[directory], filepath.Base(path))
	}
	directories := slices.Collect(maps.Keys(baseNamesByDirectory))
	globLogs := s.listGlobLogs()
	var excludeGlobs []string
	for _, log := range globLogs {
		directories = append(directories, listDirectories(log)...)
		for _, pattern := range log.ExcludePatterns {
			if !slices.Contains(s.Paths, pattern) {
				excludeGlobs = append(excludeGlobs, pattern)
			}
		}
	}
	slices.Sort(directories)

	config := ingest.NewDefaultConfig[file.TaildirConfig]()
	config.FollowRotated, config.IdleTimeout = true, rotatedFileIdleTimeout
	config.Exclude = file.NewMatcher(nil, excludeGlobs)
	for _, directory := range slices.Compact(directories) {
		var baseNameGlobs []string
		isOptional := false // The directory of one $host goes away with its site.
		for _, log := range globLogs {
			if pattern := filepath.Dir(log.Path); pattern == directory || matchesGlob(pattern, directory) {
				baseNameGlobs = append(baseNameGlobs, filepath.Base(log.Path))
				isOptional = isOptional || hasDirectoryGlob(log)
			}
		}
		include := file.NewMatcher(baseNamesByDirectory[directory], baseNameGlobs)
		config.Groups = append(config.Groups, file.Group{Directory: directory, IsOptional: isOptional, Include: include})
	}
	return config
}

// directoryGlobSource follows logs with a variable in their directory, such as
// /var/log/nginx/$host/access.log. A tailer takes only literal directories, so each scan that
// finds new directories starts one more tailer for them.
type directoryGlobSource struct {
	selection Selection
	cursor    *ledger.Cursor
	logger    *slog.Logger

	mu      sync.Mutex
	tailers []ingest.BacklogReporter
}

// Run implements ingest.Source.
func (s *directoryGlobSource) Run(ctx context.Context, emit ingest.Emit) error {
	tasks, tasksCtx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		// Two tailers on one directory would each name its lines' site by their own path.
		isFollowed := map[string]bool{}
		for range timing.IterateTicks(tasksCtx, 0, directoryScanInterval) {
			config := s.selection.buildTaildirConfig()
			config.Groups = slices.DeleteFunc(config.Groups, func(group file.Group) bool {
				return isFollowed[group.Directory] || isFollowed[resolveSymlinks(group.Directory)]
			})
			if len(config.Groups) == 0 {
				continue
			}
			tailer, err := s.addTailer(config)
			if err != nil {
				return err
			}
			for _, group := range config.Groups {
				isFollowed[group.Directory], isFollowed[resolveSymlinks(group.Directory)] = true, true
			}
			tasks.Go(func() error { return tailer.Run(tasksCtx, emit) })
		}
		return tasksCtx.Err()
	})
	return tasks.Wait()
}

// resolveSymlinks returns the canonical path of directory, or directory if it does not exist.
func resolveSymlinks(directory string) string {
	resolved, _ := filepath.EvalSymlinks(directory)
	return cmp.Or(resolved, directory)
}

func (s *directoryGlobSource) addTailer(config file.TaildirConfig) (ingest.Source, error) {
	tailer, err := file.NewTaildir(config, s.cursor, s.logger)
	if reporter, ok := tailer.(ingest.BacklogReporter); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tailers = append(s.tailers, reporter)
	}
	return tailer, err
}

// Backlog implements ingest.BacklogReporter. It sums the tailers' unread bytes.
func (s *directoryGlobSource) Backlog() (bytes, capacity int64, lastError string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tailer := range s.tailers {
		unreadBytes, _, tailerError := tailer.Backlog()
		bytes += unreadBytes
		lastError = cmp.Or(lastError, tailerError)
	}
	return bytes, 0, lastError
}
