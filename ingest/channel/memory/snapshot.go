package memory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/recordlog"
)

// snapshotFile stores the batches that were undelivered at shutdown, as one frame. It is
// removed when all of them have been delivered.
type snapshotFile struct {
	dir              string
	undeliveredCount int
}

func (f *snapshotFile) path() string { return filepath.Join(f.dir, "undelivered") }

func (f *snapshotFile) read() (batches []*ingest.Batch, err error) {
	content, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	encoded, err := recordlog.ReadFrame(bytes.NewReader(content), 0, nil)
	for err == nil && len(encoded) > 0 {
		batches = append(batches, new(ingest.Batch))
		encoded, err = batches[len(batches)-1].Decode(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is corrupt (%w): delete it to continue without its events", f.path(), err)
	}
	f.undeliveredCount = len(batches)
	return batches, nil
}

func (f *snapshotFile) write(batches []*ingest.Batch) error {
	if len(batches) == 0 {
		return nil
	}
	err := durable.MkdirAll(f.dir)
	if err == nil {
		err = durable.Write(f.path(), func(w io.Writer) error {
			payload, _ := ingest.Encode(batches...)
			_, err := recordlog.WriteFrame(w, payload...)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot save the undelivered events, which are lost: %w", err)
	}
	return nil
}

// recordDelivered records that the oldest batchCount batches of the channel were delivered.
func (f *snapshotFile) recordDelivered(batchCount int) error {
	if f.undeliveredCount == 0 {
		return nil
	}
	f.undeliveredCount = max(f.undeliveredCount-batchCount, 0)
	if f.undeliveredCount > 0 {
		return nil
	}
	return os.Remove(f.path())
}
