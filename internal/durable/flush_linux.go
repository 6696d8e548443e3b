package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts asynchronous writeback of length bytes of f at offset, except the last
// page, which the next write may modify. It is only a hint: Sync reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length-int64(os.Getpagesize()), unix.SYNC_FILE_RANGE_WRITE)
}
