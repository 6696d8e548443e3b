// Package rotate moves nginx's logs into a spool directory without losing a
// line: it renames each log within its directory, signals nginx to reopen, and publishes the
// renamed file once no process writes to it.
//
// The file names are its only state, so any rotator can complete a rotation that
// another rotator, or a crash, left incomplete.
package rotate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"weir/internal/backoff"
	"weir/internal/durable"
	"weir/internal/writers"
)

// Config specifies the logs to rotate and their spool directory.
type Config struct {
	LogPaths       []string
	SpoolDirectory string
	// PIDFile is nginx's pid file. If it is "", /proc is searched for the master that has a log open.
	PIDFile string
	// Logger may be nil.
	Logger *slog.Logger
}

// Rotator rotates a set of logs. It may run concurrently with other Rotators, in any process.
type Rotator struct {
	logPaths       []string
	spoolDirectory string
	pidFile        string
	logger         *slog.Logger
	now            func() time.Time
}

// Result lists the files of a rotation, including those pending from earlier rotations.
type Result struct {
	// Published are the new files in the spool.
	Published []string
	// OpenForWriting are renamed logs that still have a writer.
	OpenForWriting []string
	// Unverified are renamed logs whose writers this user cannot detect. Like
	// OpenForWriting, they stay in the log's directory.
	Unverified []string
}

// New checks that the logs can be rotated, and creates the spool.
func New(config Config) (*Rotator, error) {
	r, err := newRotator(config)
	if err != nil {
		return nil, err
	}
	err = durable.MkdirAll(r.spoolDirectory)
	if err == nil {
		err = checkWritable(r.spoolDirectory)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the spool: %w; choose another directory with --spool", err)
	}
	return r, nil
}

// Check returns the first error that would prevent a rotation now. It modifies nothing.
func Check(config Config) error {
	r, err := newRotator(config)
	if err != nil {
		return err
	}
	finder := r.newMasterFinder()
	defer finder.releaseMasters()
	for _, logPath := range r.logPaths {
		live, err := probeFile(logPath)
		if err == nil {
			_, err = finder.findMasters(live, nil)
		}
		if err == nil && live.state == writers.Unknown {
			err = fmt.Errorf("%w to detect its writers; run weir as root, as the log's owner or with CAP_LEASE, and keep logs on a local disk", fs.ErrPermission)
		}
		if err != nil {
			return fmt.Errorf("cannot rotate %s: %w", logPath, err)
		}
	}
	return nil
}

func newRotator(config Config) (*Rotator, error) {
	switch {
	case runtime.GOOS != "linux":
		return nil, errors.New("rotation needs Linux, to detect when nginx has closed a file; use the system's log rotation")
	case len(config.LogPaths) == 0:
		return nil, errors.New("there is no log to rotate; specify one")
	case config.SpoolDirectory == "":
		return nil, errors.New("rotation needs a spool directory; specify one with --spool")
	}
	r := &Rotator{pidFile: config.PIDFile, logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), now: time.Now}
	for _, logPath := range config.LogPaths {
		logPath, err := filepath.Abs(logPath)
		if err == nil {
			err = checkLogRotatable(logPath)
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(r.logPaths, logPath) {
			r.logPaths = append(r.logPaths, logPath)
		}
	}
	// Only a permission error is permanent: nginx may start later.
	if _, err := r.openPIDFileMasters(); errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	var err error
	r.spoolDirectory, err = filepath.Abs(config.SpoolDirectory)
	return r, err
}

func checkLogRotatable(logPath string) error {
	file, _, err := openRegularFile(logPath)
	switch {
	case err == nil:
		file.Close()
	case errors.Is(err, fs.ErrNotExist):
		// A crash in the middle of a rotation leaves only the renamed log.
		if pending, _ := listPendingFiles(logPath); len(pending) == 0 {
			return fmt.Errorf("cannot rotate %s: it does not exist; check the path against nginx's access_log", logPath)
		}
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot rotate: %w; run weir as root or as nginx's user", err)
	default:
		return fmt.Errorf("cannot rotate: %w", err)
	}
	if err := checkWritable(filepath.Dir(logPath)); err != nil {
		return fmt.Errorf("cannot rotate %s: %w; run weir as a user who can write to that directory", logPath, err)
	}
	return nil
}

// openRegularFile opens a file for reading, but never through a symlink: the worker
// user often owns the log directory, and must not control which files root moves.
func openRegularFile(path string) (*os.File, fs.FileInfo, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is a link, a directory or a device; specify the log file itself", path)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// The delay between probes for writers doubles between these bounds. nginx usually
// closes a renamed log immediately.
const (
	initialPollDelay = 10 * time.Millisecond
	maxPollDelay     = time.Second
)

// Rotate rotates every log that is not empty, and waits until nginx has closed
// the renamed files or ctx ends. A file that still has a writer is not an error: the
// Result lists it, and a later rotation publishes it. The failure of one log does not
// stop the others, so the Result is valid even with an error.
func (r *Rotator) Rotate(ctx context.Context) (Result, error) {
	signaled, beginErr := r.beginRotation(ctx, r.logPaths)
	var published []string
	pollBackoff := backoff.New(initialPollDelay, maxPollDelay)
	for {
		_ = pollBackoff.Wait(ctx) // if ctx has ended, publish once more and return
		result, err := r.publishPending(ctx)
		published = append(published, result.Published...)
		if len(result.OpenForWriting) == 0 || ctx.Err() != nil || err != nil || beginErr != nil && !signaled {
			result.Published = published
			return result, cmp.Or(beginErr, err)
		}
	}
}
