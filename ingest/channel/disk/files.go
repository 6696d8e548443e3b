package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"weir/internal/durable"
	"weir/internal/recordlog"
)

const (
	formatVersion = 2
	stateFile     = "state"
	segmentSuffix = ".batches"
)

// segment is a file of frames, each containing the batches of one Put. Its name is
// the queue offset at which it starts.
type segment struct {
	file  durable.File
	start int64
}

// state is the content of the state file.
type state struct {
	Version     int   `json:"version"`
	AckedOffset int64 `json:"acked"`
	// AckedInFrame is the number of delivered payload bytes of the frame at AckedOffset.
	AckedInFrame int `json:"within,omitempty"`
}

func openSegment(dir string, start int64) (*segment, error) {
	name := filepath.Join(dir, fmt.Sprintf("%020d%s", start, segmentSuffix))
	file, err := durable.OpenFile(name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err := durable.Sync(dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &segment{file, start}, nil
}

func writeState(dir string, ackedOffset int64, ackedInFrame int) error {
	payload, err := json.Marshal(state{formatVersion, ackedOffset, ackedInFrame})
	if err != nil {
		return err
	}
	return durable.Write(filepath.Join(dir, stateFile), func(w io.Writer) error {
		_, err := recordlog.WriteFrame(w, payload)
		return err
	})
}

// readState reads the state file at path, and checks its format version.
func readState(path string) (s state, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	payload, err := recordlog.ReadFrame(bytes.NewReader(content), 0, nil)
	if err == nil {
		err = json.Unmarshal(payload, &s)
	}
	if err != nil {
		return s, fmt.Errorf("%s is corrupt: delete it to redeliver all batches in its directory", path)
	}
	if s.Version != formatVersion {
		return s, fmt.Errorf("%s has format %d, and this weir reads only format %d: drain the channel with the weir version that wrote it",
			path, s.Version, formatVersion)
	}
	return s, nil
}

// HasChannel reports whether dir contains a channel's segment files.
func HasChannel(dir string) bool {
	starts, _ := listSegmentStarts(dir) // a missing directory has none
	return len(starts) > 0
}

// listSegmentStarts returns the start offsets of the segments in dir, in ascending order.
func listSegmentStarts(dir string) (starts []int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		digits, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if start, err := strconv.ParseInt(digits, 10, 64); isSegment && err == nil {
			starts = append(starts, start)
		}
	}
	return starts, err
}

// recover opens the segments and restores the queue's offsets.
func (c *Channel) recover() error {
	dir, statePath := c.Dir(), filepath.Join(c.Dir(), stateFile)
	durable.RemoveTempFiles(statePath)
	starts, err := listSegmentStarts(dir)
	if err != nil {
		return err
	}
	saved, err := readState(statePath)
	if errors.Is(err, fs.ErrNotExist) {
		// Without a state file, every stored batch is delivered again with its original position.
		if len(starts) > 0 {
			saved.AckedOffset = starts[0]
		}
		err = writeState(dir, saved.AckedOffset, 0)
	}
	if err != nil {
		return err
	}
	c.ackedOffset, c.ackedInFrame = saved.AckedOffset, saved.AckedInFrame
	if len(starts) == 0 {
		starts = append(starts, c.ackedOffset)
	} else if starts[0] > c.ackedOffset {
		return c.wrapWithCorruptionHint(fmt.Errorf("the segment before %d is missing", starts[0]))
	}
	for _, start := range starts {
		s, err := openSegment(dir, start)
		if err != nil {
			return err
		}
		c.segments = append(c.segments, s)
	}
	c.Rollback()
	return c.findEnd(c.segments[len(c.segments)-1])
}

// findEnd verifies the undelivered frames of the last segment, and sets endOffset.
// Delivered frames are not read, so they may be corrupt or truncated.
func (c *Channel) findEnd(last *segment) error {
	length, err := recordlog.RecoverFrames(last.file, max(c.ackedOffset-last.start, 0), func([]byte) error { return nil })
	if errors.Is(err, recordlog.ErrCorrupt) {
		return c.wrapWithCorruptionHint(err)
	} else if err != nil {
		return err
	}
	c.endOffset = last.start + length
	return last.file.Sync() // the previous writer may have been killed before its sync
}

func (c *Channel) wrapWithCorruptionHint(err error) error {
	return fmt.Errorf("%w: to continue without the queued batches, delete %s", err, c.Dir())
}
