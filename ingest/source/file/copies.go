package file

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/ingest/logfile/ledger"
	"weir/internal/logname"
	"weir/internal/position"
	"weir/internal/writers"
)

// A rotation truncates or deletes its log soon after copying it. If the log is still
// intact when one of these timeouts expires, the file is not treated as its copy.
const (
	// closedCopyTimeout starts at the last change of a file that has no writer.
	closedCopyTimeout = 2 * time.Second
	// openCopyTimeout starts at the last change of a file that may have a writer.
	openCopyTimeout = time.Minute
	// maxCopyTimeout starts when the file is opened, and applies if it keeps growing.
	maxCopyTimeout = 10 * time.Minute
)

// errPossibleCopy means that it is not yet known whether a file is a copy. Retry later.
var errPossibleCopy = errors.New("the file may be a copy in progress")

// inheritStream binds file to the stream of the log from which a rotation copied or
// compressed it, if there is one. That requires a matching prefix, a name derived from the
// log's name, and that the log no longer contains the stream.
func (t *bindingTracker) inheritStream(file *tailedFile, prefix ledger.FilePrefix) error {
	createdAt := time.Unix(0, cmp.Or(file.id.BirthTime, file.info.ModTime().UnixNano()))
	candidates := slices.DeleteFunc(prefix.FindMatchingBindings(), func(binding ledger.FileBinding) bool {
		// Only an archive can be created after the log was removed, from a rotation that is not followed.
		createdTooLate := !binding.MissingSince.IsZero() && createdAt.After(binding.MissingSince) && file.reader.MayGrow()
		return binding.File == file.id || createdTooLate || !isRotatedNameOf(filepath.Base(file.path), binding)
	})
	if len(candidates) == 0 {
		return nil
	}
	// Prefer the longest common prefix, then the shortest stream, then the latest MissingSince.
	now := time.Now()
	getCommonLength := func(binding ledger.FileBinding) int64 {
		return min(t.ledger.GetStreamLength(binding.Stream), prefix.Length)
	}
	slices.SortFunc(candidates, func(a, b ledger.FileBinding) int {
		return cmp.Or(
			cmp.Compare(getCommonLength(b), getCommonLength(a)),
			cmp.Compare(t.ledger.GetStreamLength(a.Stream), t.ledger.GetStreamLength(b.Stream)),
			cmp.Or(b.MissingSince, now).Compare(cmp.Or(a.MissingSince, now)),
		)
	})
	orphanIndex := slices.IndexFunc(candidates, func(binding ledger.FileBinding) bool { return !t.isStreamInBoundFile(binding) })
	isBestMatchIntact := orphanIndex < 0 || getCommonLength(candidates[orphanIndex]) < getCommonLength(candidates[0])
	if isBestMatchIntact {
		if isCopyPossiblyInProgress(file) {
			return errPossibleCopy
		}
		uncompressedPath := trimCompressionExtension(file.path)
		if slices.ContainsFunc(candidates, func(binding ledger.FileBinding) bool { return binding.Path == uncompressedPath }) {
			return t.skipPrefix(file, file.info.Size()) // as after gzip --keep
		}
	}
	if orphanIndex < 0 {
		return nil
	}
	binding := candidates[orphanIndex]
	binding.File, binding.Path, binding.Size = file.id, file.path, 0
	binding.MissingSince, binding.Ended = time.Time{}, false
	if err := t.ledger.SetBinding(binding); err != nil {
		return err
	}
	file.stream = binding.Stream
	return nil
}

func isCopyPossiblyInProgress(file *tailedFile) bool {
	timeout := openCopyTimeout
	if writers.Probe(file.file) == writers.None {
		timeout = closedCopyTimeout
	}
	return time.Since(file.changedAt) < timeout && time.Since(file.openedAt) < maxCopyTimeout
}

func trimCompressionExtension(name string) string {
	if extension := filepath.Ext(name); slices.Contains([]string{".gz", ".bz2", ".xz", ".zst"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// isRotatedNameOf reports whether a rotation could have derived name from the log of binding.
func isRotatedNameOf(name string, binding ledger.FileBinding) bool {
	for _, logName := range []string{filepath.Base(binding.FirstPath), filepath.Base(binding.Path)} {
		suffix, hasPrefix := strings.CutPrefix(name, logName)
		if hasPrefix && strings.IndexAny(suffix, ".-_") == 0 || logname.IsRotation(name, logName) {
			return true
		}
	}
	// access.log.1 becomes access.log.2.gz.
	return trimCompressionExtension(name) != name && !binding.Compressed && logname.GetLivePath(name) == logname.GetLivePath(filepath.Base(binding.Path))
}

// isStreamInBoundFile reports whether the file of binding still contains its stream. It
// reads the file, since the tailer may not have polled it since a truncation.
func (t *bindingTracker) isStreamInBoundFile(binding ledger.FileBinding) bool {
	return !binding.Ended && slices.ContainsFunc(t.entriesByInode[binding.File.Inode], func(entry scanEntry) (matches bool) {
		file, err := openSelectedFile(entry.selectedFile)
		if err != nil {
			return false
		}
		defer file.file.Close()
		if getFileID(file) == binding.File && file.info.Size() >= binding.Size {
			reader := t.newReader(file, t.ledger, func(prefix ledger.FilePrefix) (position.Stream, error) {
				matches = prefix.MatchesStream(binding.Stream)
				return "", errPossibleCopy // aborts the read, since only the prefix is needed
			})
			_, _ = reader.Next(true)
		}
		return matches
	})
}
