package durable

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Space is the free and total size of a file system, in bytes.
type Space struct{ Free, Total int64 }

// MeasureSpace measures the file system that contains path.
func MeasureSpace(path string) (Space, error) {
	var stats unix.Statfs_t
	if err := unix.Statfs(path, &stats); err != nil {
		return Space{}, fmt.Errorf("%s: %w", path, err)
	}
	blockSize := uint64(stats.Bsize)
	return Space{Free: int64(stats.Bavail * blockSize), Total: int64(stats.Blocks * blockSize)}, nil
}

// Reserve returns the number of bytes that weir leaves free, since nginx may log to
// the same file system.
func (s Space) Reserve() int64 { return min(512<<20, s.Total/10) }

// RequireFree returns an error that names dir if fewer than requiredBytes are free.
func (s Space) RequireFree(requiredBytes int64, dir string) error {
	if s.Free >= requiredBytes {
		return nil
	}
	return fmt.Errorf("the disk of %s has only %s free, and weir stops writing below %s: free disk space",
		dir, humanize.IBytes(uint64(s.Free)), humanize.IBytes(uint64(requiredBytes)))
}

// ReserveRatio is the fraction of Space.Reserve that a writer leaves free.
type ReserveRatio float64

// A writer with a smaller ratio continues after those with a larger one have stopped.
const (
	NoReserve   ReserveRatio = 0
	HalfReserve ReserveRatio = 0.5
	FullReserve ReserveRatio = 1
)

// RequireFreeSpace returns an error unless the file system that contains dir has
// extraBytes free in addition to ratio times its reserve.
func RequireFreeSpace(dir string, ratio ReserveRatio, extraBytes int64) error {
	space, err := MeasureSpace(dir)
	if err != nil {
		return err
	}
	return space.RequireFree(int64(float64(space.Reserve())*float64(ratio))+extraBytes, dir)
}
