package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"weir/ingest"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
	"weir/internal/backoff"
	"weir/internal/logname"
	"weir/internal/position"
)

// tailedFile is an open file with its read state.
type tailedFile struct {
	selectedFile
	file   *os.File
	reader *logfile.Reader
	info   fs.FileInfo // from the last poll
	// eofFingerprint is the file's fingerprint when it was last read to its end, or "".
	eofFingerprint string
	// archiveErr is the first reason why a part of an archive was not read, or nil.
	archiveErr error
	// The file is not polled before notBefore, and not probed for writers before nextProbeAt.
	notBefore, nextProbeAt time.Time
	retryBackoff           *backoff.Backoff
	// lastLiveAt is when the file last had a live name, or else when it was opened.
	lastLiveAt      time.Time
	warnedLateWrite bool
	// changedAt is when a poll last detected a change.
	openedAt, changedAt time.Time

	// Only bindingTracker uses these fields. midLine is set if the last batch ended
	// without a newline.
	id      ledger.FileID
	stream  position.Stream
	midLine bool
}

// readBatch returns the next batch of the file, or of the access logs in it if it is an archive.
// An unreadable member sets f.archiveErr, and does not hide those after it.
func (f *tailedFile) readBatch(sealed bool) (*ingest.Batch, error) {
	for {
		batch, err := f.reader.Next(sealed)
		if !errors.Is(err, io.EOF) && !f.recordArchiveError(err) {
			return batch, err
		}
		err = f.reader.NextMember()
		for err == nil && (logname.IsOtherLog(f.reader.MemberPath()) || logname.IsStatisticsCopy(f.reader.MemberPath())) {
			err = f.reader.NextMember()
		}
		if err != nil && !f.recordArchiveError(err) {
			return nil, err
		}
	}
}

// recordArchiveError reports whether err affects only a part of the file, and if so retains it
// in f.archiveErr, unless that is set.
func (f *tailedFile) recordArchiveError(err error) bool {
	_, isCorrupt := errors.AsType[*logfile.CorruptArchiveError](err)
	_, isUnsupported := errors.AsType[logfile.UnsupportedArchiveError](err)
	path := f.reader.MemberPath()
	isPartial := isCorrupt || isUnsupported && path != f.reader.Name
	if isPartial && f.archiveErr == nil {
		f.archiveErr = fmt.Errorf("%s: %w", path, err)
	}
	return isPartial
}
