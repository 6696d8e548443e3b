package rotate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"weir/internal/durable"
	"weir/internal/logname"
	"weir/internal/writers"
)

// beginRotation renames dueLogs, and sends one reopen signal to each of their masters.
// It also signals the masters of pending files that may still have a writer.
func (r *Rotator) beginRotation(ctx context.Context, dueLogs []string) (signaled bool, err error) {
	unlock, err := r.lockDirectories(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()

	finder := r.newMasterFinder()
	defer finder.releaseMasters()
	var failures []error
	mastersToSignal := map[*os.Process]bool{}
	for _, logPath := range r.logPaths {
		masters, err := r.beginLogRotation(logPath, slices.Contains(dueLogs, logPath), finder)
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot rotate %s: %w", logPath, err))
		}
		for _, master := range masters {
			mastersToSignal[master] = true
		}
	}
	for master := range mastersToSignal {
		if err := master.Signal(reopenSignal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			failures = append(failures, fmt.Errorf("cannot signal nginx, pid %d: %w", master.Pid, err))
		}
	}
	return len(mastersToSignal) > 0, summarizeErrors(failures)
}

// beginLogRotation renames the log if isDue is set and the log is not empty. It returns
// the masters that must reopen, even together with an error.
func (r *Rotator) beginLogRotation(logPath string, isDue bool, finder *masterFinder) ([]*os.Process, error) {
	pending, err := listPendingFiles(logPath)
	if err != nil {
		return nil, err
	}
	var unsealed []probeResult
	for _, candidate := range pending {
		// publishPending reports a file that cannot be opened.
		if file, err := probeFile(candidate.path); err == nil && file.state != writers.None {
			unsealed = append(unsealed, file)
		}
	}
	live, err := probeFile(logPath)
	if errors.Is(err, fs.ErrNotExist) && len(pending) > 0 {
		err = restoreLog(logPath, pending[len(pending)-1].path)
		if err == nil {
			live, err = probeFile(logPath)
		}
	}
	if err != nil {
		return nil, err
	}
	isDue = isDue && live.info.Size() > 0
	if !isDue && len(unsealed) == 0 {
		return nil, nil
	}
	masters, err := finder.findMasters(live, unsealed)
	if err != nil || !isDue {
		return masters, err
	}
	if len(masters) == 0 {
		r.logger.Info("no nginx has the log open; rotating it without a signal", "log", logPath)
	}
	return masters, r.renameLog(logPath)
}

// renameLog renames the log and installs an empty replacement. If nginx created the
// new log itself, it would be world-readable.
func (r *Rotator) renameLog(logPath string) error {
	replacementPath, err := createReplacementLog(logPath, logPath)
	if err != nil {
		return err
	}
	defer os.Remove(replacementPath)
	rotatedAt := r.now()
	for pathExists(logname.FormatRenamedPath(logPath, rotatedAt)) || r.findSpoolFile(logPath, rotatedAt) != "" {
		rotatedAt = rotatedAt.Add(logname.TimestampResolution)
	}
	renamedPath := logname.FormatRenamedPath(logPath, rotatedAt)
	if err := renameNoReplace(logPath, renamedPath); err != nil {
		return err
	}
	return installReplacementLog(replacementPath, logPath, renamedPath)
}

// restoreLog installs the empty log for a rotation that crashed after the rename.
func restoreLog(logPath, renamedPath string) error {
	replacementPath, err := createReplacementLog(logPath, renamedPath)
	if err != nil {
		return err
	}
	defer os.Remove(replacementPath)
	return installReplacementLog(replacementPath, logPath, renamedPath)
}

// createReplacementLog creates an empty temporary file with the permissions of
// templatePath, and returns its path. A full disk thus fails before any rename.
func createReplacementLog(logPath, templatePath string) (string, error) {
	file, err := createTempFile(logPath)
	if err != nil {
		return "", err
	}
	if err := copyPermissionsAndClose(file, templatePath); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

// installReplacementLog renames replacementPath to logPath. If nginx has already created
// logPath, it gives that file the permissions of templatePath instead.
func installReplacementLog(replacementPath, logPath, templatePath string) error {
	err := renameNoReplace(replacementPath, logPath)
	if errors.Is(err, fs.ErrExist) {
		var file *os.File
		file, _, err = openRegularFile(logPath)
		if err == nil {
			err = copyPermissionsAndClose(file, templatePath)
		}
	}
	syncErr := durable.Sync(filepath.Dir(logPath)) // also after an error, for the rename of the old log
	return cmp.Or(err, syncErr)
}

func copyPermissionsAndClose(file *os.File, templatePath string) error {
	copyErr := copyPermissions(file, templatePath)
	closeErr := file.Close()
	return cmp.Or(copyErr, closeErr)
}

// createTempFile creates the hidden file that will be renamed to path. Its name is fixed,
// so the next attempt removes a file left by a crash. The directory lock excludes other rotators.
func createTempFile(path string) (*os.File, error) {
	dir, name := filepath.Split(path)
	tempPath := dir + "." + name + ".weir-tmp"
	os.Remove(tempPath)
	return os.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, durable.FileMode)
}

// pendingFile is a renamed log that has not reached the spool.
type pendingFile struct {
	path      string
	rotatedAt time.Time
}

// listPendingFiles lists a log's pending files, the oldest first.
func listPendingFiles(logPath string) ([]pendingFile, error) {
	entries, err := os.ReadDir(filepath.Dir(logPath))
	var pending []pendingFile
	for _, entry := range entries {
		if rotatedAt, ok := logname.ParseRenameTime(entry.Name(), logPath); ok && entry.Type().IsRegular() {
			pending = append(pending, pendingFile{logname.FormatRenamedPath(logPath, rotatedAt), rotatedAt})
		}
	}
	return pending, err
}

type probeResult struct {
	info  fs.FileInfo
	state writers.State
}

func probeFile(path string) (probeResult, error) {
	file, info, err := openRegularFile(path)
	if err != nil {
		return probeResult{}, err
	}
	defer file.Close()
	return probeResult{info, writers.Probe(file)}, nil
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// summarizeErrors returns a one-line error with the first of failures and their count,
// since all logs usually fail for the same reason.
func summarizeErrors(failures []error) error {
	if len(failures) > 1 {
		return fmt.Errorf("%w (and %d more failures)", failures[0], len(failures)-1)
	}
	return cmp.Or(failures...)
}
