package collector

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"weir/cmd/internal/datadir"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
	"weir/internal/logname"
	"weir/internal/position"
	"weir/internal/timing"
)

const retentionInterval = time.Minute

// SpoolCleaner compresses spool files, and deletes those past their retention. It modifies
// only files that weir's rotation named, and only after every destination has all their lines.
type SpoolCleaner struct {
	Directory string
	Data      datadir.Dir
	Ledger    *ledger.Ledger
	// RetentionDays is the age in days at which a file is deleted, or 0 to keep all.
	RetentionDays int
	// IsStored reports whether the warehouse has the first length bytes of stream. It is
	// nil if there is no warehouse.
	IsStored func(stream position.Stream, length int64) (bool, error)
	Logger   *slog.Logger
}

// RunRetentionLoop calls applyRetention once a minute until ctx ends. It must not compress a
// file whose age is less than minAge, which another program may be about to read.
func RunRetentionLoop(ctx context.Context, logger *slog.Logger, applyRetention func(ctx context.Context, now time.Time, minAge time.Duration) error) {
	for now := range timing.IterateTicks(ctx, time.Second, retentionInterval) {
		err := applyRetention(ctx, now, retentionInterval)
		if err != nil && ctx.Err() == nil {
			logger.Warn("retention failed; retrying", "retry_delay", retentionInterval, "error", err)
		}
	}
}

// ApplyRetention deletes the files that are expired at now, and compresses those at least minAge old.
// It continues after an error with the next file.
func (c *SpoolCleaner) ApplyRetention(ctx context.Context, now time.Time, minAge time.Duration) error {
	entries, readErr := os.ReadDir(c.Directory)
	if errors.Is(readErr, fs.ErrNotExist) {
		return nil
	}
	errs := []error{readErr}
	for _, entry := range entries {
		rotationTime, isSpoolName := logname.ParseSpoolTime(entry.Name())
		isExpired := c.RetentionDays > 0 && rotationTime.AddDate(0, 0, c.RetentionDays).Before(now)
		needsCompression := !strings.HasSuffix(entry.Name(), ".gz") && now.Sub(rotationTime) >= minAge
		if isSpoolName && (isExpired || needsCompression) && ctx.Err() == nil {
			err := c.cleanFile(ctx, filepath.Join(c.Directory, entry.Name()), isExpired)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (c *SpoolCleaner) cleanFile(ctx context.Context, path string, isExpired bool) error {
	signature, err := readSignature(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process has just compressed or deleted it
	}
	if err != nil {
		return err
	}
	stream, length, isFinished := c.Ledger.FindFinishedFile(signature)
	if !isFinished {
		return nil
	}
	if isDelivered, err := c.isDelivered(stream, length); !isDelivered {
		return err
	}
	if isExpired {
		c.Logger.Info("deleted, past --retain-spool", "file", path)
		return os.Remove(path)
	}
	isWritten, err := compressFile(ctx, path, length)
	if !isWritten {
		return err
	}
	signature, err = readSignature(path + ".gz")
	if err != nil {
		return err
	}
	if err := c.Ledger.RecordFinishedFile(signature, stream, length); err != nil {
		return err
	}
	return os.Remove(path)
}

// isDelivered reports whether every destination has the first length bytes of stream.
func (c *SpoolCleaner) isDelivered(stream position.Stream, length int64) (bool, error) {
	destinations, err := c.Data.ReadDestinations()
	isBehind := func(name string) bool {
		return (&ledger.Cursor{Ledger: c.Ledger, Name: name}).GetOffset(stream) < length
	}
	if err != nil || slices.ContainsFunc(destinations, isBehind) {
		return false, err
	}
	if c.IsStored == nil {
		return true, nil
	}
	return c.IsStored(stream, length)
}

func readSignature(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return logfile.ComputeSignature(file, info), nil
}

// compressFile writes path.gz, unless nginx has already compressed the file.
func compressFile(ctx context.Context, path string, size int64) (isWritten bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if _, err := gzip.NewReader(io.NewSectionReader(file, 0, size)); err == nil {
		return false, nil
	}
	if err := durable.RequireFreeSpace(filepath.Dir(path), durable.HalfReserve, size/8); err != nil {
		return false, err
	}
	stopCloseOnCancel := context.AfterFunc(ctx, func() { file.Close() })
	defer stopCloseOnCancel()
	err = durable.Write(path+".gz", func(w io.Writer) error {
		compressor := gzip.NewWriter(w)
		if _, err := io.Copy(compressor, file); err != nil {
			return err
		}
		return compressor.Close()
	})
	return err == nil, err
}
