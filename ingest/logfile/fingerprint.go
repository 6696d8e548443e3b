package logfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/zeebo/xxh3"
)

// GetInode returns the inode number of a file.
func GetInode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// ComputeFingerprint returns a file's inode, size and modification time as one string, to
// detect changes within one run without reading. A different fingerprint does not imply a
// different stream: only the content determines that.
func ComputeFingerprint(info fs.FileInfo) string {
	return fmt.Sprintf("%d-%d-%d", GetInode(info), info.Size(), info.ModTime().UnixNano())
}

// ComputeSignature returns a fingerprint that is safe to store in the ledger. It also hashes
// the first and last 4 KiB, since inodes are reused and archivers restore modification times.
func ComputeSignature(file *os.File, info fs.FileInfo) string {
	var ends [2][4096]byte
	// Unreadable bytes stay zero. The read error is reported when the lines are read.
	_, _ = file.ReadAt(ends[0][:], 0)
	_, _ = file.ReadAt(ends[1][:], max(info.Size()-int64(len(ends[1])), 0))
	return fmt.Sprintf("%s-%x", ComputeFingerprint(info), xxh3.HashSeed(ends[1][:], xxh3.Hash(ends[0][:])))
}
