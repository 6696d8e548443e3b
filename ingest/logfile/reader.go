// Package logfile reads a log file, plain, compressed or archived, finished or growing,
// as batches of whole lines that carry their positions.
package logfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/logname"
	"weir/internal/position"
)

// maxNULRunBytes limits each run of NULs that is retained in an oversized line. The run
// stays detectable, and a hole of any size in a sparse file uses little memory.
const maxNULRunBytes = 64

// ErrRewritten means that the file was truncated or overwritten while it was being
// read. The Reader has rewound to offset 0.
var ErrRewritten = errors.New("the file was truncated")

// Reader reads one open file. It always starts at offset 0, because the content
// determines the file's stream. The caller discards the lines that it has already processed.
//
// A zip or tar archive has no lines of its own. Each file in it is a member, which is
// identified as its extracted copy would be: see NextMember.
type Reader struct {
	// Name is copied to Batch.File. The caller may change it when the file is renamed.
	Name string

	file     *os.File
	ledger   *ledger.Ledger
	matcher  *ledger.StreamMatcher
	content  *contentReader
	verbatim *Verbatim // nil for a Reader from NewReader

	// isConcatenation is set once the file is known to contain several streams in sequence.
	isConcatenation bool

	readState
}

// readState is the progress in the file, or in its current member.
type readState struct {
	firstLineHash uint64 // of the current stream in a concatenation

	stream    position.Stream
	offset    int64  // the stream offset of the next batch
	lineCount int64  // lines before offset
	pending   []byte // read, but not yet returned in a batch
	// isBatchUnterminated is set if the last batch lacks the end of a line.
	isBatchUnterminated bool
	// longLine is the retained prefix of a line that is too long for a batch, and
	// longLineBytes is the number of bytes read from that line so far.
	longLine      []byte
	longLineBytes int64
}

// NewReader returns a Reader of file. The caller must close file.
func NewReader(file *os.File, name string, l *ledger.Ledger) *Reader {
	r := &Reader{Name: name, file: file, ledger: l}
	r.Rollback()
	return r
}

// Rollback resets the Reader to offset 0 of the file.
func (r *Reader) Rollback() {
	r.content = newContentReader(r.file, r.verbatim)
	r.startMember()
}

func (r *Reader) startMember() {
	r.matcher, r.readState = r.ledger.NewMatcher(), readState{}
	if r.verbatim != nil {
		r.matcher = r.ledger.NewMatcherWithResolver(r.verbatim.ResolveStream)
	}
}

// NextMember advances to the next member of an archive, at any depth, except hidden ones.
// It returns io.EOF if there is none, as for a file that is no archive. Next must have been
// called since the last Rollback. After a *CorruptArchiveError, further members may follow.
func (r *Reader) NextMember() error {
	if !r.content.isArchive {
		return io.EOF
	}
	r.startMember()
	return r.content.nextMember()
}

// RollbackMember resets the Reader to offset 0 of the current member, or of a file that is no
// archive. It reads a tar archive again up to that member, so the file must be seekable.
func (r *Reader) RollbackMember() error {
	memberNumber := r.content.memberNumber
	r.content, r.readState = newContentReader(r.file, r.verbatim), readState{}
	r.matcher.Reset()
	if memberNumber == 0 {
		return nil
	}
	if err := r.content.detectFormat(true); err != nil {
		return r.content.classifyError(err)
	}
	for r.content.memberNumber < memberNumber {
		// Any other error was returned when the archive was first read, or recurs in Next.
		if err := r.content.nextMember(); errors.Is(err, io.EOF) {
			return &CorruptArchiveError{io.ErrUnexpectedEOF}
		}
	}
	return nil
}

// MemberPath returns Name, followed by the path of the current member if there is one.
func (r *Reader) MemberPath() string { return r.Name + r.content.memberName }

// IsSingleStream reports whether Position describes all that was read from the file.
func (r *Reader) IsSingleStream() bool { return !r.content.isArchive && !r.isConcatenation }

// Position returns the current stream and the number of its bytes that Next has returned.
func (r *Reader) Position() (position.Stream, int64) { return r.stream, r.offset }

// FileOffset returns the number of bytes read from the file, before any decompression.
func (r *Reader) FileOffset() int64 { return r.content.raw.offset }

// HasPartialLine reports whether a last line is buffered because it has no newline yet.
func (r *Reader) HasPartialLine() bool {
	return len(r.pending) > 0 || r.longLineBytes > 0 || r.content.isFormatUnknown()
}

// IsBatchUnterminated reports whether the last batch was returned only because the file ended: it
// lacks its newline, or the last fragment of a line.
func (r *Reader) IsBatchUnterminated() bool { return r.isBatchUnterminated }

// NeedsRewind reports whether the reader cannot resume at the previous end of the
// file. If the file has grown since, call Rollback.
func (r *Reader) NeedsRewind() bool {
	return r.content.stickyErr != nil || r.content.transcoded || r.content.isArchive
}

// MayGrow reports whether the file is plain text, whose last line a writer may
// not have completed.
func (r *Reader) MayGrow() bool { return !r.content.encoded }

// Next returns the next batch, or io.EOF if no complete line is available. A last line
// with no newline is returned, as a separate batch, only if sealed is set or the file is an
// intact archive. For a truncated or corrupt archive, Next returns the complete lines and
// then a *CorruptArchiveError.
func (r *Reader) Next(sealed bool) (*ingest.Batch, error) {
	for {
		batch := ingest.NewBatch()
		err := r.fillBatch(batch, sealed)
		if err == nil {
			return batch, nil
		}
		batch.Release()
		switch {
		case errors.Is(err, ledger.ErrDiverged) && r.verbatim != nil:
			r.Rollback()
			return nil, ErrRewritten
		case errors.Is(err, ledger.ErrDiverged) && r.content.raw.seekable:
			if err := r.RollbackMember(); err != nil {
				return nil, err
			}
		case errors.Is(err, ErrRewritten):
			r.Rollback()
			return nil, err
		default:
			return nil, err
		}
	}
}

// readLines reads the next complete lines into buffer, and returns them. After a line that
// is too long for buffer, it returns only the end of that line, whose start is in longLine.
// The first fragments of a line that a container runtime split wait for its last.
func (r *Reader) readLines(buffer []byte, sealed bool) ([]byte, error) {
	r.isBatchUnterminated = false
	for {
		pendingLength := copy(buffer, r.pending)
		n, readErr := r.content.readFull(buffer[pendingLength:], sealed)
		data := buffer[:pendingLength+n]
		if errors.Is(readErr, ErrRewritten) {
			return nil, readErr
		}

		end := bytes.LastIndexByte(data, '\n') + 1
		if r.longLineBytes > 0 {
			end = bytes.IndexByte(data, '\n') + 1
		} else if r.verbatim == nil {
			// A line whose fragments fill the buffer is not joined.
			if joinableEnd := findJoinableEnd(data[:end]); joinableEnd > 0 || readErr != nil {
				end = joinableEnd
			}
		}
		switch {
		case end > 0:
		case readErr == nil && r.verbatim != nil: // buffer is full, and has no newline
			end = len(data)
		case readErr == nil:
			if err := r.matcher.Skip(data); err != nil {
				return nil, err
			}
			r.appendLongLine(data)
			r.pending = r.pending[:0]
			continue
		default:
			r.pending = append(r.pending[:0], data...)
			isComplete := errors.Is(readErr, io.EOF) && (sealed || r.content.encoded)
			if !isComplete || !r.HasPartialLine() {
				return nil, readErr
			}
			end, r.isBatchUnterminated = len(data), true
		}
		r.pending = append(r.pending[:0], data[end:]...)
		return data[:end], nil
	}
}

// fillBatch sets the data, stream and position of batch from the next lines.
func (r *Reader) fillBatch(batch *ingest.Batch, sealed bool) error {
	// raw is the bytes of the stream that the matcher has not consumed yet.
	raw, err := r.readLines(batch.Data[:ingest.MaxBatchBytes], sealed)
	if err != nil {
		return err
	}
	isLongLine := r.longLineBytes > 0
	if !isLongLine && r.verbatim == nil && logname.IsConcatenation(r.MemberPath()) {
		raw = r.cutAtNextStream(raw)
	}
	batch.Data = raw
	length := int64(len(raw))
	if isLongLine {
		r.appendLongLine(raw)
		batch.Data, length = r.longLine, r.longLineBytes
		r.longLine, r.longLineBytes = nil, 0
	}
	if r.ledger.IsPersistent() {
		r.content.raw.syncReadData()
	}
	firstLine, _, _ := bytes.Cut(batch.Data, []byte("\n"))
	r.stream, err = r.matcher.Advance(bytes.TrimSuffix(firstLine, []byte("\r")), raw)
	if err != nil {
		return err
	}
	batch.Stream, batch.Range = r.stream, position.Range{Start: r.offset, End: r.offset + length}
	batch.File, batch.FirstLine = r.MemberPath(), r.lineCount+1
	r.offset += length
	r.lineCount += int64(bytes.Count(raw, []byte("\n")))
	if !isLongLine && r.verbatim == nil {
		joinFragments(batch.Data)
	}
	return nil
}

// cutAtNextStream returns the lines of data that belong to one stream, in a file to which whole
// logs are appended, and leaves the others pending. If data starts with the first line of a log
// that the ledger has, it switches to that stream, so that the log's lines keep their identity.
func (r *Reader) cutAtNextStream(data []byte) []byte {
	if r.offset == 0 {
		r.firstLineHash = ledger.HashFirstLine(data)
	}
	end := r.matcher.FindStreamStart(r.firstLineHash, data)
	if end == 0 {
		r.matcher.Reset()
		r.offset, r.isConcatenation = 0, true
		return r.cutAtNextStream(data)
	}
	r.pending = slices.Insert(r.pending, 0, data[end:]...)
	return data[:end]
}

// appendLongLine appends data to the line that is too long for a batch. It retains enough
// bytes to exceed position.MaxLineBytes, unless only runs of NULs made the line long.
func (r *Reader) appendLongLine(data []byte) {
	r.longLineBytes += int64(len(data))
	nulRunLength := len(r.longLine) - len(bytes.TrimRight(r.longLine, "\x00"))
	for _, c := range data {
		if len(r.longLine) >= 2*position.MaxLineBytes {
			return
		}
		nulRunLength++
		if c != 0 {
			nulRunLength = 0
		}
		if nulRunLength <= maxNULRunBytes {
			r.longLine = append(r.longLine, c)
		}
	}
}
