package hdfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"weir/internal/durable"
	"weir/internal/recordlog"
)

const (
	maxSegmentBytes = 32 << 20
	segmentSuffix   = ".staged"
)

// extent is a byte range of whole frames in a segment. A segment's number is the
// number of bytes that were staged before it.
type extent struct {
	Segment int64 `json:"segment"`
	Start   int64 `json:"start"`
	End     int64 `json:"end"`
}

// appendExtents appends newExtents to extents, and merges adjacent ones.
func appendExtents(extents []extent, newExtents ...extent) []extent {
	for _, e := range newExtents {
		if last := len(extents) - 1; last >= 0 && extents[last].Segment == e.Segment && extents[last].End == e.Start {
			extents[last].End = e.End
		} else {
			extents = append(extents, e)
		}
	}
	return extents
}

func getSegmentPath(dir string, segment int64) string {
	return filepath.Join(dir, fmt.Sprintf("%019d%s", segment, segmentSuffix))
}

// HasStagedEvents reports whether dir, the state directory of a closed sink, contains events
// that have not been uploaded.
func HasStagedEvents(dir string) bool {
	sizes, _ := readSegmentSizes(dir) // a missing directory has no segments
	return len(sizes) > 0
}

// readSegmentSizes returns the file size of each segment in dir, by segment number.
func readSegmentSizes(dir string) (map[int64]int64, error) {
	entries, err := os.ReadDir(dir)
	sizes := map[int64]int64{}
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if segment, err := strconv.ParseInt(name, 10, 64); isSegment && err == nil {
			info, err := entry.Info()
			if err != nil {
				return nil, err
			}
			sizes[segment] = info.Size()
		}
	}
	return sizes, err
}

// stageWriter appends the chunks of all files to a sequence of segments. Only extents
// in the journal are ever read, so a torn or aborted tail is harmless.
type stageWriter struct {
	dir             string
	maxSegmentBytes int64
	segment         int64
	segmentBytes    int64
	file            durable.File
	buffer          *bufio.Writer // nil if no segment is open
	// modifiedSizes has the sizes of the segments that the transaction has written to.
	modifiedSizes map[int64]int64
}

// appendFrame writes a frame whose payload is the concatenation of buffers, and returns its extent.
func (w *stageWriter) appendFrame(buffers [][]byte) (extent, error) {
	if w.segmentBytes >= w.maxSegmentBytes {
		if err := w.syncSegment(); err != nil {
			return extent{}, err
		}
		w.closeSegment()
	}
	if w.buffer == nil {
		if err := w.createSegment(); err != nil {
			return extent{}, err
		}
	}
	frameBytes, err := recordlog.WriteFrame(w.buffer, buffers...)
	w.segmentBytes += frameBytes
	w.modifiedSizes[w.segment] = w.segmentBytes
	return extent{w.segment, w.segmentBytes - frameBytes, w.segmentBytes}, err
}

func (w *stageWriter) createSegment() error {
	file, err := durable.OpenFile(getSegmentPath(w.dir, w.segment), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	w.file, w.buffer = file, bufio.NewWriterSize(file, 64<<10)
	w.modifiedSizes[w.segment] = 0
	return durable.Sync(w.dir)
}

func (w *stageWriter) syncSegment() error {
	if err := w.buffer.Flush(); err != nil {
		return err
	}
	return w.file.Sync()
}

// closeSegment closes the open segment and discards buffered data. It must be called after any error.
func (w *stageWriter) closeSegment() {
	if w.buffer == nil {
		return
	}
	w.file.Close()
	w.segment += max(w.segmentBytes, 1)
	w.segmentBytes, w.buffer = 0, nil
}

// readChunks calls visit for each chunk in extents. A chunk is valid only during the call.
func readChunks(dir string, extents []extent, visit func(*stagedChunk) error) error {
	var frame []byte
	var chunk stagedChunk
	readExtent := func(e extent) error {
		segment, err := os.Open(getSegmentPath(dir, e.Segment))
		if err != nil {
			return err
		}
		defer segment.Close()
		for offset := e.Start; offset < e.End; offset += recordlog.ComputeFrameSize(len(frame)) {
			frame, err = recordlog.ReadFrame(segment, offset, frame)
			if err == nil {
				err = chunk.decodeFrame(frame)
			}
			if errors.Is(err, recordlog.ErrCorrupt) || errors.Is(err, io.EOF) {
				return fmt.Errorf("%s is corrupt at byte %d: to continue without its events, stop weir and delete it", segment.Name(), offset)
			}
			if err != nil {
				return err
			}
			if err := visit(&chunk); err != nil {
				return err
			}
		}
		return nil
	}
	for _, e := range extents {
		if err := readExtent(e); err != nil {
			return err
		}
	}
	return nil
}
