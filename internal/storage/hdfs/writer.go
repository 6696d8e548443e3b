package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	hdfsrpc "github.com/colinmarc/hdfs/v2"

	"weir/internal/backoff"
)

const (
	// After pipelineFailureThreshold failures, each within pipelineFailureWindow of the
	// previous one, files are written with one replica fewer.
	pipelineFailureThreshold = 3
	pipelineFailureWindow    = time.Minute

	initialPollDelay = 2 * time.Millisecond
)

// pipelineHealth counts recent write pipeline failures. The library cannot ask the
// namenode to exclude a datanode, so in a cluster with as many datanodes as replicas
// every pipeline would include the failed one. After repeated failures, files are
// therefore written with one replica fewer, as Hadoop's own client does, and the
// namenode is then asked to add the last replica.
type pipelineHealth struct {
	mu           sync.Mutex
	failureCount int
	lastFailedAt time.Time
}

func (p *pipelineHealth) recordFailure() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastFailedAt) > pipelineFailureWindow {
		p.failureCount = 0
	}
	p.failureCount++
	p.lastFailedAt = time.Now()
}

// choosePipelineSize returns the number of datanodes to write to for a file with replicaCount replicas.
func (p *pipelineHealth) choosePipelineSize(replicaCount int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failureCount >= pipelineFailureThreshold && time.Since(p.lastFailedAt) <= pipelineFailureWindow {
		return max(1, replicaCount-1)
	}
	return replicaCount
}

// Writer writes a new file. After an error, every Write and Close returns that error.
type Writer struct {
	client         *Client
	path           string
	session        *session
	releaseSession func()
	file           *hdfsrpc.FileWriter

	replicaCount, pipelineSize   int
	blockSizeBytes, writtenBytes int64
	err                          error // the first failure, or fs.ErrClosed
}

// Create creates a file at path, which must not exist.
func (c *Client) Create(path string) (*Writer, error) {
	w := &Writer{client: c, path: path}
	err := c.callNamenode("create", path, nonIdempotent, func(s *session) error {
		w.replicaCount = cmp.Or(int(c.replicaCount), s.defaults.Replication)
		w.blockSizeBytes = cmp.Or(c.blockSizeBytes, s.defaults.BlockSize)
		w.pipelineSize = c.pipelineHealth.choosePipelineSize(w.replicaCount)
		file, err := s.CreateFile(path, w.pipelineSize, w.blockSizeBytes, fileMode)
		if err != nil {
			return err
		}
		w.file, w.session, w.releaseSession = file, s, c.retainSession(s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write implements io.Writer. It syncs each block when it is full, since a later sync
// covers only the last block.
func (w *Writer) Write(p []byte) (n int, err error) {
	for w.err == nil && n < len(p) {
		blockFreeBytes := w.blockSizeBytes - w.writtenBytes%w.blockSizeBytes
		chunkBytes, err := w.file.Write(p[n:][:min(int64(len(p)-n), blockFreeBytes)])
		n += chunkBytes
		w.writtenBytes += int64(chunkBytes)
		if err == nil && int64(chunkBytes) == blockFreeBytes {
			err = w.file.Sync()
		}
		if err != nil {
			w.abortWithError("write", err)
		}
	}
	return n, w.err
}

// Close makes the file durable and complete. If that fails it tries to delete the file.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	err := w.file.Hsync()
	if err == nil {
		err = w.completeFile()
	}
	if err == nil && w.pipelineSize < w.replicaCount {
		err = w.client.callNamenode("replicate", w.path, idempotent, func(s *session) error {
			return s.SetReplication(w.path, uint16(w.replicaCount))
		})
	}
	if err != nil {
		w.abortWithError("close", err)
		return w.err
	}
	w.err = fs.ErrClosed
	w.releaseSession()
	return nil
}

// completeFile closes the file on the namenode. Its data must already be synced.
func (w *Writer) completeFile() error {
	err := w.pollUntilClosed(func() (bool, error) {
		err := w.file.Close()
		if hdfsrpc.IsErrReplicating(err) {
			return false, nil
		}
		return true, err
	})
	if err == nil || isDefinitive(err) || hdfsrpc.IsErrWritePipelineFailed(err) {
		return err
	}
	// The reply was lost. Lease recovery closes the file if it is still open.
	w.client.retireSession(w.session)
	err = w.pollUntilClosed(func() (isClosed bool, err error) {
		err = w.client.callNamenode("close", w.path, idempotent, func(s *session) (err error) {
			isClosed, err = s.RecoverLease(w.path)
			return err
		})
		return isClosed, err
	})
	if err != nil {
		return err
	}
	info, err := w.client.Stat(w.path)
	if err == nil && info.Size() != w.writtenBytes {
		err = fmt.Errorf("HDFS stored only %d of %d bytes", info.Size(), w.writtenBytes)
	}
	return err
}

// pollUntilClosed calls tryClose until it reports that the file is closed. The delay
// grows exponentially, since each request restarts a lease recovery that is in progress.
func (w *Writer) pollUntilClosed(tryClose func() (isClosed bool, err error)) error {
	deadline := time.Now().Add(w.client.timeout)
	pollBackoff := backoff.New(initialPollDelay, w.client.timeout)
	for time.Now().Before(deadline) {
		isClosed, err := tryClose()
		if isClosed || err != nil {
			return err
		}
		time.Sleep(pollBackoff.NextDelay())
	}
	return errors.New("the datanodes did not report the file to the namenode before the timeout")
}

// Abort discards the file and tries to delete it. After Close it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.abortWithError("write", fs.ErrClosed)
	}
}

// abortWithError stores err as the failure of op, and discards the file.
func (w *Writer) abortWithError(op string, err error) {
	if hdfsrpc.IsErrWritePipelineFailed(err) {
		w.client.pipelineHealth.recordFailure()
	}
	if !isDefinitive(err) {
		w.client.retireSession(w.session) // its connection or its data transfer key may be the cause
	}
	w.err = w.client.wrapError(op, w.path, err)
	_ = w.file.Abandon() // closes the connection to the datanode
	w.releaseSession()
	_ = w.client.RemoveAll(w.path) // best effort: the caller receives w.err
}
