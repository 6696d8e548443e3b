package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"weir/cmd/internal/accesslog"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
	"weir/internal/logname"
	"weir/internal/writers"
)

// preparedInput is an input that was checked before the first pass.
type preparedInput struct {
	accesslog.Input
	// pipe is standard input, another pipe, or a copy of one, which can be opened only once.
	// It is nil for a regular file, which each pass opens.
	pipe *os.File
	// pathsWithoutHit has the input's name, or the paths of its members, that are required and
	// in which the last pass with loadIfHasHit found no hit.
	pathsWithoutHit []string
}

// loadMode selects what happens to a file that has no hit.
type loadMode int

const (
	loadIfHasHit loadMode = iota // it is skipped, with errNoHit
	loadAlways                   // its lines are stored as rejected
)

// fileImporter imports Config.Files.
type fileImporter struct {
	*session
	inputs []*preparedInput
}

// prepareInputs checks that every required input can be opened. Call closePipes even after an error.
func (im *fileImporter) prepareInputs() error {
	// A log is recognized inside a concatenation only if it was read before.
	var logs, concatenations []accesslog.Input
	for _, input := range im.Files {
		if logname.IsConcatenation(input.Path) {
			concatenations = append(concatenations, input)
		} else {
			logs = append(logs, input)
		}
	}
	for _, input := range slices.Concat(logs, concatenations) {
		pipe, err := im.openIfPipe(input)
		if err != nil {
			return err
		}
		im.inputs = append(im.inputs, &preparedInput{Input: input, pipe: pipe})
	}
	return nil
}

// openIfPipe returns the open file for standard input or a pipe, and otherwise nil. Identifying
// a file's stream may take a second read, so for a persistent store a pipe is first copied to disk.
func (im *fileImporter) openIfPipe(input accesslog.Input) (file *os.File, err error) {
	file = os.Stdin
	if input.Path != accesslog.Stdin {
		file, err = accesslog.Open(input.Path)
		if err != nil && input.IsRequired() {
			return nil, err
		} else if err != nil {
			return nil, nil // importAll reports it
		}
	}
	info, err := file.Stat()
	isRegular := err == nil && info.Mode().IsRegular()
	switch {
	case isRegular && input.Path != accesslog.Stdin:
		return nil, file.Close()
	case isRegular || im.Store.IsTemporary:
		return file, nil
	}
	defer file.Close()
	return im.Store.CopyToTempFile(file)
}

func (im *fileImporter) closePipes() {
	for _, input := range im.inputs {
		if input.pipe != nil {
			input.pipe.Close()
		}
	}
}

// importAll reads every input and commits. A required file without a hit is stored as
// rejected lines, but only if another input has a hit.
func (im *fileImporter) importAll(ctx context.Context) error {
	for _, input := range im.inputs {
		input.pathsWithoutHit = nil
		if err := im.importFile(ctx, input, loadIfHasHit); err != nil {
			return err
		}
		im.progress.completeFile(input.Size)
	}
	for _, input := range im.inputs {
		if im.search.hasHit && len(input.pathsWithoutHit) > 0 {
			if err := im.importFile(ctx, input, loadAlways); err != nil {
				return err
			}
		}
	}
	return im.committer.commit()
}

// importFile loads input, unless the ledger and the warehouse show that it is already stored.
func (im *fileImporter) importFile(ctx context.Context, input *preparedInput, mode loadMode) (err error) {
	file := input.pipe
	if file == nil {
		file, err = os.Open(input.Path)
		if err != nil {
			return im.handleError(input, input.Input, err)
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return im.handleError(input, input.Input, err)
	}
	signature := logfile.ComputeSignature(file, info)
	isStored, err := im.isAlreadyStored(signature)
	if isStored || err != nil {
		im.search.merge(hitSearch{hasHit: isStored})
		return err
	}
	fileLedger := im.Store.Ledger
	if !info.Mode().IsRegular() {
		fileLedger = ledger.NewInMemory() // a pipe cannot be reread, so it matches no file
	}
	walker := memberWalker{
		fileImporter: im, input: input, mode: mode, reader: logfile.NewReader(file, input.Name(), fileLedger), isPipe: !info.Mode().IsRegular(),
		isSealed: im.Store.IsTemporary || input.Path == accesslog.Stdin || writers.Probe(file) == writers.None,
	}
	isComplete, err := walker.run(ctx)
	if !isComplete || !walker.reader.IsSingleStream() || im.Store.IsTemporary || input.Size == 0 {
		return err
	}
	stream, length := walker.reader.Position()
	return fileLedger.RecordFinishedFile(signature, stream, length)
}

// handleError returns err with the name of member, which is input or a file in it, unless the
// import continues without that member.
func (im *fileImporter) handleError(input *preparedInput, member accesslog.Input, err error) error {
	switch {
	case errors.Is(err, errNoHit) && member.IsRequired():
		input.pathsWithoutHit = append(input.pathsWithoutHit, member.Name())
	case isSkippable(member, err):
		im.Notify("skipped %s: %v", member.Name(), err)
	case err != nil:
		return fmt.Errorf("%s: %w", member.Name(), err)
	}
	return nil
}

// isSkippable reports whether err shows that input, which is optional, is not a readable access log.
func isSkippable(input accesslog.Input, err error) bool {
	_, isUnsupportedArchive := errors.AsType[logfile.UnsupportedArchiveError](err)
	return !input.IsRequired() && (errors.Is(err, errNoHit) || errors.Is(err, fs.ErrPermission) || isUnsupportedArchive && input.IsDiscovered)
}

func (im *fileImporter) isAlreadyStored(signature string) (bool, error) {
	stream, length, isFinished := im.Store.Ledger.FindFinishedFile(signature)
	if !isFinished || length == 0 {
		return false, nil
	}
	return im.Store.Warehouse.ContainsStream(stream, length)
}
