package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"weir/cmd/internal/accesslog"
	"weir/ingest/logfile"
	"weir/internal/logname"
)

// memberWalker loads one open file and, if it is a zip or tar archive, each of its members, which
// it treats as the files of a directory.
type memberWalker struct {
	*fileImporter
	input  *preparedInput
	mode   loadMode
	reader *logfile.Reader
	// isPipe is set if the file can be read only once, and isSealed if no process writes to it.
	isPipe, isSealed bool
}

// run reports whether the file itself was read to its end without error.
func (w *memberWalker) run(ctx context.Context) (isComplete bool, err error) {
	isComplete, err = w.loadMember(ctx, w.input.Input)
	for err == nil {
		err = w.reader.NextMember()
		member := accesslog.Input{Path: w.reader.MemberPath(), Size: w.input.Size, IsDiscovered: true}
		corruption, isCorrupt := errors.AsType[*logfile.CorruptArchiveError](err)
		switch {
		case errors.Is(err, io.EOF):
			return isComplete, nil
		case isCorrupt:
			w.Notify("warning: %s: %v; files after that point are missing", member.Path, corruption)
			err = nil
		case err != nil:
			err = fmt.Errorf("%s: %w", member.Path, err)
		default:
			_, err = w.loadMember(ctx, member)
		}
	}
	return false, err
}

// loadMember loads the reader's current member, which at first is the file itself.
func (w *memberWalker) loadMember(ctx context.Context, member accesslog.Input) (isComplete bool, err error) {
	mode := w.mode
	switch {
	case mode == loadAlways && member != w.input.Input && !slices.Contains(w.input.pathsWithoutHit, member.Name()):
		return false, nil
	case w.isRedundantCopy(member):
		w.Notify("skipped %s: it is Plesk's copy of lines that are in the log or its .processed file", member.Name())
		return false, nil
	case w.isPipe && member.IsDiscovered && logname.IsOtherLog(member.Path):
		w.Notify("skipped %s: it is not named like an access log", member.Name())
		return false, nil
	case w.isPipe:
		mode = loadAlways // a search for a hit would have to read it twice
	}
	loader := fileLoader{session: w.session, input: member, mode: mode, reader: w.reader, isSealed: w.isSealed}
	isComplete, err = loader.run(ctx)
	w.search.merge(loader.fileSearch)
	return isComplete, w.handleError(w.input, member, err)
}

// isRedundantCopy reports whether member is a statistics copy, other than one that the user named
// without its log.
func (w *memberWalker) isRedundantCopy(member accesslog.Input) bool {
	if !logname.IsStatisticsCopy(member.Path) {
		return false
	}
	logPath, _, _ := strings.CutLast(logname.GetLivePath(member.Path), ".")
	return member.IsDiscovered || slices.ContainsFunc(w.Files, func(other accesslog.Input) bool { return logname.GetLivePath(other.Path) == logPath })
}
