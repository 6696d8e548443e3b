package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/durable"
)

// FileRollConfig configures a sink that writes events to a series of local files.
type FileRollConfig struct {
	Directory string        `key:"sink.directory" required:"" help:"the output directory, which is created if it is missing"`
	Interval  time.Duration `key:"sink.rollInterval" clamp:"" default:"30" unit:"s" help:"how often to start a new file; 0 is never"`
	// NameByRollTime names each file by the local time of its creation, instead of by the
	// sink's start time in Unix milliseconds.
	NameByRollTime bool
	Prefix         string                `key:"sink.pathManager.prefix" help:"the prefix of each file name"`
	Extension      string                `key:"sink.pathManager.extension" help:"the extension of each file name, without the dot"`
	Serializer     fileformat.Serializer `prefix:"sink."`
}

// FileRollSettings holds the settings of Flume's file_roll sink.
type FileRollSettings struct {
	FileRollConfig
	PathManager string         `key:"sink.pathManager" default:"DEFAULT" oneof:"DEFAULT ROLLTIME" help:"name files by the agent's start time in Unix milliseconds, or by the local time of their creation"`
	_           ingest.Ignored `key:"sink.batchSize" help:"a transaction takes all queued events"`
}

var (
	errSlashInName = errors.New("a file name cannot contain a slash")
	errNotWritable = errors.New("cannot write in")
)

// Check implements ingest.Checker.
func (s *FileRollSettings) Check() error {
	for key, value := range map[string]string{"sink.pathManager.prefix": s.Prefix, "sink.pathManager.extension": s.Extension} {
		if strings.Contains(value, "/") {
			return ingest.NewSettingError(key, "%w; put directories in sink.directory", errSlashInName)
		}
	}
	return nil
}

// Warnings implements ingest.Warner.
func (s *FileRollSettings) Warnings() []error {
	if strings.Contains(s.Directory, "%") {
		return []error{ingest.NewSettingError("sink.directory", "file_roll expands no escapes; the hdfs sink does, with a file:// path")}
	}
	return nil
}

// Open implements ingest.Settings.
func (s *FileRollSettings) Open(env ingest.Env) (ingest.Sink, error) {
	config := s.FileRollConfig
	config.NameByRollTime = s.PathManager == "ROLLTIME"
	sink, err := NewFileRoll(config, env)
	if errors.Is(err, errNotWritable) {
		return nil, &ingest.SettingError{Key: "sink.directory", Err: err}
	}
	return sink, err
}

// NewFileRoll creates config.Directory, rolls back any uncommitted write of an earlier run,
// and returns the sink, which is also an io.Closer.
func NewFileRoll(config FileRollConfig, env ingest.Env) (ingest.Sink, error) {
	switch {
	case config.Directory == "":
		return nil, errors.New("the output directory is not set")
	case strings.Contains(config.Prefix+config.Extension, "/"):
		return nil, errSlashInName
	}
	dir, err := filepath.Abs(config.Directory)
	if err == nil {
		err = createDirectory(dir)
	}
	if err == nil {
		err = unix.Access(dir, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", errNotWritable, config.Directory, err)
	}
	if err := durable.MkdirAll(env.StateDir); err != nil {
		return nil, err
	}
	r := &fileRollSink{config: config, dir: dir, statePath: filepath.Join(env.StateDir, stateFileName), logger: env.Logger, startTime: time.Now()}
	durable.RemoveTempFiles(r.statePath)
	r.state, err = recoverState(r.statePath)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// createDirectory durably creates dir and its parents. Only the umask restricts their modes,
// because other users read the files.
func createDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := createDirectory(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(dir))
}

// fileRollSink writes directly to its file. A transaction commits when the state with the
// file's new length is saved, and recovery truncates the file to that length.
type fileRollSink struct {
	config         FileRollConfig
	dir, statePath string
	logger         *slog.Logger
	startTime      time.Time
	fileNumber     int // of the last file

	state *rollState // nil until recoverState succeeds
	// written holds the ranges added by the open transaction, and is nil outside one.
	written        ingest.DeliveredRanges
	duplicateCount int

	file          durable.File
	writer        *fileformat.Writer // nil if no file is open
	intervalStart time.Duration      // the start of the file's roll interval, relative to startTime
}

func (r *fileRollSink) Write(_ context.Context, b *ingest.Batch) (err error) {
	defer b.Release()
	if r.state == nil {
		r.state, err = recoverState(r.statePath)
		if err != nil {
			return err
		}
	}
	unwritten := r.state.CommittedRanges.SliceMissing(b)
	if len(unwritten) != 1 || unwritten[0].Range != b.Range {
		r.duplicateCount += b.Len()
		for _, view := range unwritten {
			r.duplicateCount -= view.Len()
		}
	}
	for _, view := range unwritten {
		if r.written == nil {
			if err := r.beginTransaction(); err != nil {
				return err
			}
		}
		if err := r.writer.Write(view); err != nil {
			return err
		}
		r.state.CommittedRanges.Add(view)
		r.written.Add(view)
	}
	return nil
}

// beginTransaction starts a new file, unless the open one is unmodified and its roll interval
// has not ended.
func (r *fileRollSink) beginTransaction() error {
	r.written = ingest.DeliveredRanges{}
	intervalStart := time.Since(r.startTime).Truncate(r.config.Interval)
	if r.writer != nil && (intervalStart == r.intervalStart || r.config.Interval == 0) && r.isFileUnmodified() {
		return nil
	}
	r.closeFile()
	r.intervalStart = intervalStart
	return r.createFile()
}

// isFileUnmodified reports whether the open file still has its path and its committed length.
func (r *fileRollSink) isFileUnmodified() bool {
	pathInfo, err := os.Stat(r.state.File)
	if err != nil {
		return false
	}
	openInfo, err := r.file.Stat()
	return err == nil && os.SameFile(pathInfo, openInfo) && openInfo.Size() == r.state.Length
}

func (r *fileRollSink) createFile() error {
	if err := createDirectory(r.dir); err != nil {
		return err
	}
	// Until Owned is saved, recovery may only remove the file if it is empty.
	for err := fs.ErrExist; err != nil; {
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		r.state.File, r.state.Length, r.state.Owned = r.generateNextPath(), 0, false
		err = r.state.save(r.statePath)
		if err == nil {
			r.file.File, err = os.OpenFile(r.state.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		}
	}
	r.state.Owned = true
	err := durable.Sync(r.dir)
	if err == nil {
		err = r.state.save(r.statePath)
	}
	if err == nil {
		r.writer, err = fileformat.Format{Serializer: r.config.Serializer}.NewWriter(r.file)
	}
	return err
}

func (r *fileRollSink) generateNextPath() string {
	timestamp := strconv.FormatInt(r.startTime.UnixMilli(), 10)
	if r.config.NameByRollTime {
		timestamp = time.Now().Format("20060102150405")
	}
	r.fileNumber++
	name := fmt.Sprintf("%s%s-%d", r.config.Prefix, timestamp, r.fileNumber)
	if r.config.Extension != "" {
		name += "." + r.config.Extension
	}
	return filepath.Join(r.dir, name)
}

func (r *fileRollSink) Commit(context.Context) error {
	if r.duplicateCount > 0 {
		r.logger.Info("skipped redelivered events that are already in the files", "events", r.duplicateCount, "directory", r.dir)
		r.duplicateCount = 0
	}
	if r.written == nil {
		return nil
	}
	if err := r.writer.Flush(); err != nil {
		return err
	}
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	if err := r.file.Sync(); err != nil {
		return err
	}
	r.state.Length = info.Size()
	r.state.recordCommit(r.written)
	if err := r.state.save(r.statePath); err != nil {
		return err
	}
	r.written = nil
	return nil
}

func (r *fileRollSink) Abort() { _ = r.Close() } // the next Write retries the recovery and returns its error

// Close rolls back uncommitted writes.
func (r *fileRollSink) Close() (err error) {
	r.closeFile()
	r.written, r.duplicateCount = nil, 0
	r.state, err = recoverState(r.statePath)
	return err
}

// closeFile ignores errors, because the committed data is already synced and the serializers
// write no trailer.
func (r *fileRollSink) closeFile() {
	_ = r.file.Close()
	r.file, r.writer = durable.File{}, nil
}
