package file

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
	"weir/internal/durable"
)

// Open implements ingest.Settings.
func (s *SpooldirSettings) Open(env ingest.Env) (ingest.Source, error) {
	config, err := s.toConfig()
	if err != nil {
		return nil, err
	}
	base, err := config.newTailer(env.Logger)
	if err != nil {
		return nil, err
	}
	base.maxActiveFiles, base.batchesPerPoll = 1, math.MaxInt // so that files are emitted in order
	if config.OnCompletion == KeepFile {
		base.onComplete = config.writeMarker
		base.roots[0].selectFile = func(relativePath string) (selectedFile, bool) {
			selected, ok := config.selectFile(relativePath)
			return selected, ok && !config.hasMarker(relativePath)
		}
	}
	bindings := &bindingTracker{format: eventFormat{keepCR: true, maxLineChars: s.MaxLineChars, charset: s.OutputCharset}}
	if !s.InputCharset.IsUTF8() {
		bindings.newDecoder = s.newDecoder
	}
	source, err := openAgentSource(base, bindings, getLedgerDirectory(filepath.Join(config.trackerDirectory, ".weir"), env))
	if err != nil {
		return nil, ingest.NewSettingError("trackerDir", "%w", err)
	}
	if err := importFlumeMetadata(source, filepath.Join(config.trackerDirectory, ".flumespool-main.meta")); err != nil {
		closeErr := source.Close()
		return nil, errors.Join(ingest.NewSettingError("trackerDir", "%w", err), closeErr)
	}
	return source, nil
}

func (s *SpooldirSettings) newDecoder() transform.Transformer {
	decoder := s.InputCharset.Decoder()
	switch s.DecodeErrorPolicy {
	case "FAIL":
		return transform.Chain(decoder, strictDecoder{})
	case "IGNORE":
		return transform.Chain(decoder, runes.Remove(runes.Predicate(func(r rune) bool { return r == utf8.RuneError })))
	default:
		return decoder
	}
}

// formatMarker returns the content of a file's completion marker. Size and modification
// time distinguish the file from a later one with the same name, and survive a backup.
// Flume writes empty markers, and never reads their content.
func formatMarker(info fs.FileInfo) []byte {
	return fmt.Appendf(nil, "%d %d\n", info.Size(), info.ModTime().UnixNano())
}

func (c SpooldirConfig) writeMarker(path string, info fs.FileInfo) error {
	markerPath := filepath.Join(c.trackerDirectory, path[len(c.Directory):]+c.CompletedSuffix)
	if err := durable.MkdirAll(filepath.Dir(markerPath)); err != nil {
		return err
	}
	return durable.WriteFile(markerPath, formatMarker(info))
}

func (c SpooldirConfig) hasMarker(relativePath string) bool {
	markerPath := filepath.Join(c.trackerDirectory, relativePath+c.CompletedSuffix)
	markerInfo, err := os.Stat(markerPath)
	if err != nil {
		return false
	}
	fileInfo, err := os.Stat(filepath.Join(c.Directory, relativePath))
	if err != nil {
		return false
	}
	if markerInfo.Size() == 0 {
		return !fileInfo.ModTime().After(markerInfo.ModTime())
	}
	content, _ := os.ReadFile(markerPath)
	return bytes.Equal(content, formatMarker(fileInfo))
}

// importFlumeMetadata resumes the file that Flume was reading at the offset stored in
// metadataPath, and then deletes metadataPath.
func importFlumeMetadata(source *agentSource, metadataPath string) error {
	recordInfo, err := os.Stat(metadataPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := os.ReadFile(metadataPath)
	if err != nil || len(data) == 0 {
		return err
	}
	path, offset, err := parseFlumeMetadata(data)
	if err != nil {
		return fmt.Errorf("%s is corrupt: delete it to read the file that Flume was reading from its start (%w)", metadataPath, err)
	}
	entries, listErr := source.listFiles()
	// Flume stores the path with spoolDir as configured, so it may be relative or contain a symlink.
	info, statErr := os.Stat(path)
	index := slices.IndexFunc(entries, func(entry scanEntry) bool { return statErr == nil && os.SameFile(info, entry.info) })
	if index < 0 {
		return listErr
	}
	err = withOpenFile(entries[index].selectedFile, func(file *tailedFile) error {
		if offset > file.info.Size() || !predatesRecord(file, recordInfo) {
			return nil
		}
		return source.bindings.skipPrefix(file, offset)
	})
	if err != nil {
		return err
	}
	if err := source.bindings.ledger.Sync(); err != nil {
		return err
	}
	if err := os.Remove(metadataPath); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(metadataPath))
}

// parseFlumeMetadata parses an Avro container whose metadata has the path of a file, and
// whose last complete record is the offset reached in that file.
func parseFlumeMetadata(data []byte) (path string, offset int64, err error) {
	const syncMarkerBytes = 16
	body, isAvro := bytes.CutPrefix(data, []byte("Obj\x01"))
	reader := avroevent.Reader{Unread: body}
	for range reader.IterateItems {
		key := string(reader.ReadBytes())
		value := string(reader.ReadBytes())
		if key == "file" {
			path = value
		}
	}
	syncMarker := reader.ReadFixed(syncMarkerBytes)
	if !isAvro || reader.Err != nil || path == "" {
		return "", 0, avroevent.ErrMalformed
	}
	for {
		reader.ReadLong() // the record count
		block := avroevent.Reader{Unread: reader.ReadBytes()}
		blockMarker := reader.ReadFixed(syncMarkerBytes)
		if !bytes.Equal(blockMarker, syncMarker) || reader.Err != nil {
			return path, max(offset, 0), nil
		}
		for len(block.Unread) > 0 && block.Err == nil {
			offset = block.ReadLong()
		}
	}
}
