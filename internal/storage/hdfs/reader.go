package hdfs

import (
	"errors"
	"io"
	"sync"

	hdfsrpc "github.com/colinmarc/hdfs/v2"
)

// Reader is a file that is open for reading.
type Reader struct {
	client     *Client
	path       string
	size       int64
	readOffset int64

	mu             sync.Mutex
	file           *hdfsrpc.FileReader
	releaseSession func()
}

// Open opens the file at path for reading.
func (c *Client) Open(path string) (*Reader, error) {
	r := &Reader{client: c, path: path}
	err := c.callNamenode("open", path, idempotent, func(s *session) error {
		file, err := s.Open(path)
		if err != nil {
			return err
		}
		// An empty read fetches the block locations now, while a failure can be retried.
		if _, err := file.Read(nil); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		r.file, r.size, r.releaseSession = file, file.Stat().Size(), c.retainSession(s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Size returns the length of the file when it was opened.
func (r *Reader) Size() int64 { return r.size }

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.ReadAt(p, r.readOffset)
	r.readOffset += int64(n)
	return n, err
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= r.size {
		return 0, io.EOF
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	expectedBytes := min(int64(len(p)), r.size-offset)
	n, err := r.file.ReadAt(p[:expectedBytes], offset)
	switch {
	case int64(n) == expectedBytes && n < len(p):
		return n, io.EOF
	case int64(n) == expectedBytes:
		return n, nil
	case errors.Is(err, io.EOF): // a datanode closed the connection before the end of the file
		err = io.ErrUnexpectedEOF
	}
	return n, r.client.wrapError("read", r.path, err)
}

// Close implements io.Closer.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.releaseSession()
	return r.file.Close()
}
