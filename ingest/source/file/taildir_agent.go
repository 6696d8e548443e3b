package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/logname"
	"weir/internal/timing"
)

// agentTaildir is an agent's TAILDIR source, which also maintains Flume's position file.
type agentTaildir struct {
	*agentSource
	positions    positionFile
	saveInterval time.Duration
}

// Open implements ingest.Settings.
func (s *TaildirSettings) Open(env ingest.Env) (ingest.Source, error) {
	config, err := s.toConfig()
	if err != nil {
		return nil, err
	}
	base, err := config.newTailer(env.Logger)
	if err != nil {
		return nil, err
	}
	base.flushIdleLine, base.scanDuringEmit = true, true
	positions, err := resolvePositionFile(s.PositionFile)
	if err != nil {
		return nil, ingest.NewSettingError("positionFile", "%w", err)
	}
	source := &agentTaildir{positions: positions, saveInterval: s.WritePosInterval}
	err = positions.withLock(func() error {
		return source.openLedger(s, base, getLedgerDirectory(positions.getLedgerRoot(), env))
	})
	if err != nil {
		return nil, ingest.NewSettingError("positionFile", "%w", err)
	}
	return source, nil
}

func (t *agentTaildir) openLedger(settings *TaildirSettings, base *tailer, ledgerDirectory string) (err error) {
	if err := t.positions.resetIfDeleted(); err != nil {
		return err
	}
	bindings := &bindingTracker{tracksRotation: true, format: eventFormat{offsetHeader: settings.ByteOffsetHeader}}
	t.agentSource, err = openAgentSource(base, bindings, ledgerDirectory)
	if err != nil {
		return err
	}
	if err := t.initializeOffsets(settings, filepath.Join(ledgerDirectory, "groups")); err != nil {
		return errors.Join(err, t.Close())
	}
	return nil
}

// initializeOffsets records a start offset for each file that Flume has read or that
// skipToEnd applies to. groupsPath lists the group patterns of the previous start, and
// does not exist before the first start.
func (t *agentTaildir) initializeOffsets(settings *TaildirSettings, groupsPath string) error {
	previousPatterns, err := os.ReadFile(groupsPath)
	firstStart := errors.Is(err, fs.ErrNotExist)
	if err != nil && !firstStart {
		return err
	}
	// The position file is ahead of the ledger only if Flume has run since weir wrote it.
	positions, writtenByWeir, err := t.positions.readPositions()
	if err != nil && firstStart {
		return err
	}
	if err == nil && (firstStart || !writtenByWeir) {
		if err := t.importFlumePositions(positions); err != nil {
			return err
		}
	}
	var patterns []string
	for i, group := range settings.GroupNames {
		patterns = append(patterns, settings.getGroupPattern(group))
		if settings.SkipToEnd && !slices.Contains(strings.Split(string(previousPatterns), "\n"), patterns[i]) {
			if err := t.skipToEnd(t.roots[i]); err != nil {
				return err
			}
		}
	}
	if err := t.bindings.ledger.Sync(); err != nil {
		return err
	}
	return durable.WriteFile(groupsPath, []byte(strings.Join(patterns, "\n")))
}

// importFlumePositions starts each file that positions refers to at its saved offset.
func (t *agentTaildir) importFlumePositions(positions []savedPosition) error {
	recordInfo, err := os.Stat(string(t.positions))
	if err != nil {
		return err
	}
	positionsByInode := map[uint64][]savedPosition{}
	for _, saved := range positions {
		positionsByInode[saved.Inode] = append(positionsByInode[saved.Inode], saved)
	}
	entries, listErr := t.listFiles()
	err = forEachFile(entries, func(file *tailedFile) error {
		for _, saved := range positionsByInode[file.id.Inode] {
			nameMatches := filepath.Clean(saved.Path) == file.path || logname.IsRotation(filepath.Base(file.path), filepath.Base(saved.Path))
			if nameMatches && saved.Offset >= 0 && saved.Offset <= file.info.Size() && predatesRecord(file, recordInfo) {
				return t.bindings.skipPrefix(file, saved.Offset)
			}
		}
		return nil
	})
	return errors.Join(listErr, err)
}

// skipToEnd starts each file of root that has no binding at its current size.
func (t *agentTaildir) skipToEnd(root *scanRoot) error {
	var entries []scanEntry
	listErr := t.listDirectory(root, "", &entries)
	err := forEachFile(entries, func(file *tailedFile) error {
		if _, bound := t.bindings.ledger.FindBinding(file.id); bound {
			return nil
		}
		return t.bindings.skipPrefix(file, file.info.Size())
	})
	return errors.Join(listErr, err)
}

// forEachFile calls withOpenFile for every entry, even after an error, and joins the errors.
func forEachFile(entries []scanEntry, visit func(file *tailedFile) error) error {
	var errs []error
	for _, entry := range entries {
		errs = append(errs, withOpenFile(entry.selectedFile, visit))
	}
	return errors.Join(errs...)
}

// Run implements ingest.Source.
func (t *agentTaildir) Run(ctx context.Context, emit ingest.Emit) error {
	// Until weir has written the position file, its offsets override the ledger's at each start.
	if err := t.savePositions(); err != nil {
		return err
	}
	// The saver outlives ctx, so that its last save follows the tailer's last batch.
	saverCtx, stopSaver := context.WithCancel(context.WithoutCancel(ctx))
	var saver sync.WaitGroup
	defer saver.Wait()
	defer stopSaver()
	saver.Go(func() {
		for range timing.IterateTicks(saverCtx, t.saveInterval, t.saveInterval) {
			t.reportError(t.savePositions())
		}
		t.reportError(t.savePositions())
	})
	return t.tailer.Run(ctx, emit)
}

// savePositions writes the ledger's offsets to the position file. A compressed file has
// offset 0 until it is fully shipped, and then its size.
func (t *agentTaildir) savePositions() error {
	var positions []savedPosition
	for _, binding := range t.bindings.ledger.ListBindings() {
		offset := t.bindings.cursor.GetOffset(binding.Stream)
		if binding.Compressed && offset >= t.bindings.ledger.GetStreamLength(binding.Stream) {
			offset = binding.Size
		} else if binding.Compressed {
			offset = 0
		}
		if binding.MissingSince.IsZero() {
			positions = append(positions, savedPosition{binding.File.Inode, offset, binding.Path})
		}
	}
	return t.positions.updatePositions(positions, t.selectsPath)
}

// selectsPath reports whether path belongs to one of the source's file groups.
func (t *agentTaildir) selectsPath(path string) bool {
	return slices.ContainsFunc(t.roots, func(root *scanRoot) bool {
		_, selected := root.selectFile(filepath.Base(path))
		return selected && root.path == filepath.Dir(path)
	})
}
