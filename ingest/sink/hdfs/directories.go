package hdfs

import (
	"context"
	"path"
	"strings"
	"time"

	"weir/internal/storage"
)

const (
	// recheckInterval is how long events are staged without checking that HDFS is writable.
	recheckInterval      = 2 * time.Second
	maxCachedDirectories = 10_000
)

// directoryCache creates each output directory when its first event arrives, so that
// Write fails if HDFS is unreachable or denies access.
type directoryCache struct {
	root             outputDir
	dependsOnHeaders bool              // event headers determine directory names
	preparedDirs     map[string]string // maps a requested directory to the actual one
	lastCheckAt      time.Time
}

// prepareDirectory returns a writable directory for the events of requestedDir. Both
// are relative to the root.
func (c *directoryCache) prepareDirectory(ctx context.Context, requestedDir string) (string, error) {
	if dir, isCached := c.preparedDirs[requestedDir]; isCached && time.Since(c.lastCheckAt) < recheckInterval {
		return dir, nil
	}
	var actualDir string
	result := make(chan error, 1)
	go func() {
		var err error
		actualDir, err = c.createDirectory(requestedDir)
		result <- err
	}()
	var err error
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err = <-result:
	}
	if err != nil || len(c.preparedDirs) >= maxCachedDirectories {
		clear(c.preparedDirs)
	}
	if err == nil {
		c.preparedDirs[requestedDir], c.lastCheckAt = actualDir, time.Now()
	}
	return actualDir, err
}

// createDirectory creates dir, or an alternative if a file has its name, and checks
// that it is writable. It returns the directory that it used.
func (c *directoryCache) createDirectory(dir string) (string, error) {
	err := c.root.MkdirAll(path.Join(c.root.path, dir))
	if err != nil && c.dependsOnHeaders {
		if alternativeDir := c.resolveFileConflicts(dir); alternativeDir != dir {
			dir = alternativeDir
			err = c.root.MkdirAll(path.Join(c.root.path, dir))
		}
	}
	if err != nil {
		return dir, err
	}
	return dir, storage.CheckWritable(c.root.FS, path.Join(c.root.path, dir))
}

// resolveFileConflicts returns dir with an underscore appended to each component that
// names an existing file. Otherwise one header value could block the sink permanently.
func (c *directoryCache) resolveFileConflicts(dir string) string {
	components := strings.Split(dir, "/")
	for i := 0; i < len(components) && components[i] != ""; {
		info, err := c.root.Stat(path.Join(c.root.path, path.Join(components[:i+1]...)))
		switch {
		case err != nil:
			return strings.Join(components, "/")
		case info.IsDir():
			i++
		default:
			components[i] += "_"
		}
	}
	return strings.Join(components, "/")
}
