package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"

	"github.com/zeebo/xxh3"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/position"
	"weir/internal/storage"
)

// eventOverheadBytes approximates the memory of an event without its body.
const eventOverheadBytes = 64

// errIterationStopped means that the consumer has left the loop.
var errIterationStopped = errors.New("iteration stopped")

// Read yields the events of file in batches of up to about ingest.MaxBatchBytes, which the
// caller owns. For a corrupt file it yields the complete lines and then an error.
//
// With a sidecar the events have their original identity. Without one they form a
// separate stream, whose ID does not depend on the file's directory.
func Read(fsys storage.FS, file File) iter.Seq2[*ingest.Batch, error] {
	return func(yield func(*ingest.Batch, error) bool) {
		f, err := fsys.Open(file.Path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		emit := func(b *ingest.Batch) error {
			if b != nil && len(b.Events) > 0 && !yield(b, nil) {
				return errIterationStopped
			}
			return nil
		}
		if file.HasSidecar {
			err = readWithSidecar(fsys, file.Path, f, emit)
		} else {
			err = readWithoutSidecar(fsys.URL(file.Path), f, emit)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("the file is truncated, and only its complete lines were read (%w)", err)
		}
		if err != nil && !errors.Is(err, errIterationStopped) {
			yield(nil, fmt.Errorf("%s: %w", fsys.URL(file.Path), err))
		}
	}
}

// fileNumberPattern captures the N in a file name of the form PREFIX.N, with an optional suffix.
var fileNumberPattern = regexp.MustCompile(`^.*\.(\d{13})`)

// computeStreamID derives a stream ID from the content of f and the number in its name. Content
// alone is not unique, since two small files can contain equal lines from different requests.
func computeStreamID(name string, f storage.File) (position.Stream, error) {
	hash := xxh3.New()
	if _, err := io.CopyBuffer(hash, io.NewSectionReader(f, 0, f.Size()), make([]byte, min(f.Size()+1, 1<<20))); err != nil {
		return "", err
	}
	stream := fmt.Sprintf("archive/%x", hash.Sum128().Bytes())
	if match := fileNumberPattern.FindStringSubmatch(path.Base(name)); match != nil {
		stream += "." + match[1]
	}
	return position.Stream(stream), nil
}

// readWithoutSidecar emits the events of f, the open file at url, as one stream.
func readWithoutSidecar(url string, f storage.File, emit func(*ingest.Batch) error) error {
	stream, err := computeStreamID(url, f)
	if err != nil {
		return err
	}
	b := &ingest.Batch{Stream: stream, File: url, FirstLine: 1}
	var bodies arena
	for body, err := range fileformat.ReadBodies(f, url) {
		// A line truncated with ErrLongLine is still too long for the warehouse, which rejects it.
		if err != nil && !errors.Is(err, fileformat.ErrLongLine) {
			emitErr := emit(b)
			return cmp.Or(emitErr, err)
		}
		if int(b.Range.End-b.Range.Start)+len(body)+eventOverheadBytes*len(b.Events) > ingest.MaxBatchBytes {
			next := &ingest.Batch{
				Stream: stream, Range: position.Range{Start: b.Range.End, End: b.Range.End},
				File: url, FirstLine: b.FirstLine + int64(len(b.Events)),
			}
			if err := emit(b); err != nil {
				return err
			}
			b = next
		}
		b.Events = append(b.Events, ingest.Event{Offset: b.Range.End, Body: bodies.copyBytes(body)})
		b.Range.End += int64(len(body)) + 1
	}
	return emit(b)
}

// arena allocates event bodies from chunks. Chunk sizes grow geometrically, so that a
// small file uses little memory.
type arena struct{ chunk []byte }

func (a *arena) copyBytes(body []byte) []byte {
	if len(body) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, max(len(body), min(2*cap(a.chunk)+4096, 256<<10)))
	}
	a.chunk = append(a.chunk, body...)
	return a.chunk[len(a.chunk)-len(body) : len(a.chunk) : len(a.chunk)]
}
