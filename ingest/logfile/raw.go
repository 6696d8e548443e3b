package logfile

import (
	"bytes"
	"errors"
	"io"
	"os"

	"weir/internal/durable"
)

// verifiedBytes is the number of bytes before the read offset that each Read compares
// with their earlier content.
const verifiedBytes = 1024

// rawFile reads a file, and detects that it was truncated and has grown again between
// two reads, which its size would not show.
type rawFile struct {
	file        *os.File
	seekable    bool
	offset      int64
	lastBytes   []byte // up to verifiedBytes that precede offset
	syncedBytes int64  // the length of the prefix that is known to be durable
}

// syncReadData makes the bytes before offset durable, since nginx never syncs its logs.
// Otherwise a power failure could discard lines that the ledger has recorded, and the
// file, after growing again, would be identified as a new stream with the same prefix.
func (f *rawFile) syncReadData() {
	if f.offset <= f.syncedBytes {
		return
	}
	// Errors are ignored, so that a file system that cannot sync is still read.
	info, err := f.file.Stat()
	if err != nil {
		return
	}
	if err := (durable.File{File: f.file}).Sync(); err == nil {
		f.syncedBytes = info.Size()
	}
}

func (f *rawFile) Read(p []byte) (int, error) {
	if !f.seekable {
		n, err := f.file.Read(p)
		f.offset += int64(n)
		return n, err
	}
	n, err := f.file.ReadAt(p, f.offset)
	// Verifying after the read also detects a truncation that races with it.
	var current [verifiedBytes]byte
	currentLength, verifyErr := f.file.ReadAt(current[:len(f.lastBytes)], f.offset-int64(len(f.lastBytes)))
	if verifyErr != nil && !errors.Is(verifyErr, io.EOF) {
		return 0, verifyErr
	}
	if !bytes.Equal(current[:currentLength], f.lastBytes) {
		return 0, ErrRewritten
	}
	f.offset += int64(n)
	f.lastBytes = append(f.lastBytes, p[max(n-verifiedBytes, 0):n]...)
	f.lastBytes = f.lastBytes[max(len(f.lastBytes)-verifiedBytes, 0):]
	if n > 0 && errors.Is(err, io.EOF) {
		err = nil // bufio would store the error, and return it after the file has grown
	}
	return n, err
}

// ReadAt reads from a zip archive. It sets the offset only so that FileOffset shows progress.
func (f *rawFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	f.offset = offset + int64(n)
	return n, err
}
