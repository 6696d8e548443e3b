package rotate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"weir/internal/durable"
	"weir/internal/logname"
	"weir/internal/writers"
)

// publishPending publishes each pending file that has no writer.
func (r *Rotator) publishPending(ctx context.Context) (Result, error) {
	var result Result
	unlock, err := r.lockDirectories(ctx)
	if err != nil {
		return result, err
	}
	defer unlock()
	var failures []error
	for _, logPath := range r.logPaths {
		pending, err := listPendingFiles(logPath)
		if err != nil {
			failures = append(failures, err)
		}
		for _, candidate := range pending {
			if err := r.publishIfSealed(logPath, candidate, &result); err != nil {
				failures = append(failures, fmt.Errorf("cannot spool %s, which is kept for the next attempt: %w", candidate.path, err))
			}
		}
	}
	return result, summarizeErrors(failures)
}

func (r *Rotator) publishIfSealed(logPath string, candidate pendingFile, result *Result) error {
	file, _, err := openRegularFile(candidate.path)
	if err != nil {
		return err
	}
	defer file.Close()
	switch writers.Probe(file) {
	case writers.Present:
		result.OpenForWriting = append(result.OpenForWriting, candidate.path)
	case writers.Unknown:
		result.Unverified = append(result.Unverified, candidate.path)
	case writers.None:
		spoolPath, err := r.moveToSpool(file, logPath, candidate.rotatedAt)
		if err != nil {
			return err
		}
		result.Published = append(result.Published, spoolPath)
		return durable.Sync(filepath.Dir(logPath))
	}
	return nil
}

// moveToSpool moves a sealed file into the spool, and returns its path there.
func (r *Rotator) moveToSpool(file *os.File, logPath string, rotatedAt time.Time) (string, error) {
	// The name exists after a crash between the copy and the removal of the original.
	for existingPath := r.findSpoolFile(logPath, rotatedAt); existingPath != ""; existingPath = r.findSpoolFile(logPath, rotatedAt) {
		if hasSameContent(file.Name(), existingPath) {
			return existingPath, r.removeOriginal(file)
		}
		rotatedAt = rotatedAt.Add(logname.TimestampResolution)
	}
	spoolPath := filepath.Join(r.spoolDirectory, logname.FormatSpoolName(logPath, rotatedAt))
	if err := durable.MkdirAll(r.spoolDirectory); err != nil {
		return "", err
	}
	err := r.renameIntoSpool(file, spoolPath)
	// A file of another user cannot be made private, but a copy of it can.
	if errors.Is(err, syscall.EXDEV) || errors.Is(err, syscall.EPERM) {
		err = r.copyIntoSpool(file, spoolPath)
		if err == nil {
			err = r.removeOriginal(file)
		}
	}
	return spoolPath, err
}

// findSpoolFile returns the spool path of the log's rotation at rotatedAt if that exists, or "".
func (r *Rotator) findSpoolFile(logPath string, rotatedAt time.Time) string {
	spoolPath := filepath.Join(r.spoolDirectory, logname.FormatSpoolName(logPath, rotatedAt))
	for _, path := range []string{spoolPath, spoolPath + ".COMPLETED"} {
		if pathExists(path) {
			return path
		}
	}
	return ""
}

// renameIntoSpool makes file private and durable, and only then renames it to spoolPath.
func (r *Rotator) renameIntoSpool(file *os.File, spoolPath string) error {
	if err := makePrivate(file, r.spoolDirectory); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := renameNoReplace(file.Name(), spoolPath); err != nil {
		return err
	}
	return durable.Sync(r.spoolDirectory)
}

func (r *Rotator) copyIntoSpool(file *os.File, spoolPath string) error {
	tempFile, err := createTempFile(spoolPath)
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	defer tempFile.Close()
	if _, err := io.Copy(tempFile, file); err != nil {
		return err
	}
	return r.renameIntoSpool(tempFile, spoolPath)
}

// removeOriginal makes the directory entry of the copy durable, and then removes file.
func (r *Rotator) removeOriginal(file *os.File) error {
	if err := durable.Sync(r.spoolDirectory); err != nil {
		return err
	}
	return os.Remove(file.Name())
}

func hasSameContent(pathA, pathB string) bool {
	sumA, errA := hashFile(pathA)
	sumB, errB := hashFile(pathB)
	return cmp.Or(errA, errB) == nil && bytes.Equal(sumA, sumB)
}

func hashFile(path string) ([]byte, error) {
	file, _, err := openRegularFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
