// Package exec provides the sources that produce events locally: exec, which reads a command's
// standard output, and seq.
package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
	"weir/ingest/source/batcher"
	"weir/internal/timing"
)

const (
	// exitCodeNotFound is a shell's exit status for a command that does not exist.
	exitCodeNotFound = 127
	// minRestartDelay prevents a command that fails immediately from saturating a CPU core.
	minRestartDelay = 10 * time.Millisecond
	// failureReportDuration is how long Backlog still reports a failure after a restart.
	failureReportDuration = 10 * time.Second
)

// Config configures a source that emits each line of a command's standard output.
type Config struct {
	// Args is the program followed by its arguments. Only the program is logged, because
	// the arguments may contain a password.
	Args         []string
	Restart      bool            `key:"restart" default:"false" help:"restart the command when it exits"`
	RestartDelay time.Duration   `key:"restartThrottle" default:"10000" help:"the delay before a restart"`
	LogStderr    bool            `key:"logStdErr" default:"false" help:"log all of the command's standard error, and not only its tail after a failure"`
	Charset      charset.Charset `key:"charset" default:"UTF-8" help:"the command's character set; with UTF-8 the bytes are not converted"`
}

// New returns the source, or an error if the program is not found. Run starts the command.
func New(config Config, env ingest.Env) (ingest.Source, error) {
	if len(config.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	if _, err := exec.LookPath(config.Args[0]); err != nil {
		return nil, err
	}
	return &execSource{Batcher: batcher.New(batcher.StreamCapacity, env.Logger), config: config, logger: env.Logger}, nil
}

// Settings holds the settings of Flume's exec source.
type Settings struct {
	Command string   `key:"command" required:"" help:"the command to run; without shell it is split at whitespace, and no other character is special"`
	Shell   []string `key:"shell" help:"the shell invocation that receives the command as its last argument, such as /bin/sh -c"`
	Config

	_ ingest.Ignored `key:"batchSize batchTimeout" help:"a batch contains the lines received so far, without added delay; a line over 1 MiB is rejected"`
}

var scriptFlagPattern = regexp.MustCompile(`^-[a-z]*c$`)

// Check implements ingest.Checker.
func (s *Settings) Check() error {
	flagIndex := slices.IndexFunc(s.Shell, scriptFlagPattern.MatchString)
	if flagIndex < 0 || scriptFlagPattern.MatchString(s.Shell[len(s.Shell)-1]) {
		return nil
	}
	for i := flagIndex + 1; i < len(s.Shell); i++ {
		isOption := strings.HasPrefix(s.Shell[i], "-") || strings.HasPrefix(s.Shell[i-1], "-") && strings.HasSuffix(s.Shell[i-1], "o")
		if !isOption {
			return ingest.NewSettingError("shell", "%q would be run in place of the command: end the value at %s", s.Shell[i], s.Shell[flagIndex])
		}
	}
	return nil
}

// Warnings implements ingest.Warner.
func (s *Settings) Warnings() []error {
	if i := strings.IndexAny(s.Command, "|><;&*~$`'\""); i >= 0 && len(s.Shell) == 0 {
		return []error{ingest.NewSettingError("command", "%c is passed on as it is; if it is meant for a shell, set shell = /bin/sh -c", s.Command[i])}
	}
	return nil
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Source, error) {
	key, config := "command", s.Config
	config.Args = strings.Fields(s.Command)
	if len(s.Shell) > 0 {
		key, config.Args = "shell", append(slices.Clone(s.Shell), s.Command)
	}
	source, err := New(config, env)
	if err != nil {
		return nil, &ingest.SettingError{Key: key, Err: err}
	}
	return source, nil
}

type execSource struct {
	*batcher.Batcher
	config      Config
	logger      *slog.Logger
	lastFailure atomic.Pointer[commandFailure]
}

type commandFailure struct {
	err         error
	restartTime time.Time
}

// Backlog implements ingest.BacklogReporter.
func (s *execSource) Backlog() (bytes, capacity int64, errorMessage string) {
	bytes, capacity, errorMessage = s.Batcher.Backlog()
	if f := s.lastFailure.Load(); f != nil && (f.restartTime.IsZero() || time.Since(f.restartTime) < failureReportDuration) {
		errorMessage = "the command failed: " + f.err.Error()
	}
	return bytes, capacity, errorMessage
}

// Run implements ingest.Source.
func (s *execSource) Run(ctx context.Context, emit ingest.Emit) error {
	return s.RunProducer(ctx, emit, s.superviseCommand)
}

func (s *execSource) superviseCommand(ctx context.Context) error {
	for isFirstRun := true; ; isFirstRun = false {
		var hasOutput bool
		err := runCommand(ctx, s.config.Args, s.selectStderrLogger(), func(stdout io.Reader) { hasOutput = s.readLines(stdout) })
		exitErr, hasExitStatus := errors.AsType[*exec.ExitError](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case isFirstRun && err != nil && (!hasExitStatus || !hasOutput && exitErr.ExitCode() == exitCodeNotFound):
			return fmt.Errorf("the command cannot be run: %w", err)
		case err != nil:
			s.lastFailure.Store(&commandFailure{err: err})
			s.logger.Error("the command failed", "program", s.config.Args[0], "error", err, "restart", s.config.Restart)
		default:
			previousFailure := s.lastFailure.Swap(nil)
			if previousFailure != nil || !s.config.Restart {
				s.logger.Info("the command has ended", "program", s.config.Args[0], "restart", s.config.Restart)
			}
		}
		if !s.config.Restart {
			return nil
		}
		if err := timing.Sleep(ctx, max(s.config.RestartDelay, minRestartDelay)); err != nil {
			return nil //nolint:nilerr // cancellation is a normal shutdown
		}
		if err != nil {
			s.lastFailure.Store(&commandFailure{err, time.Now()})
		}
	}
}

func (s *execSource) selectStderrLogger() *slog.Logger {
	if s.config.LogStderr {
		return s.logger
	}
	return slog.New(slog.DiscardHandler)
}

// readLines adds the lines of stdout to the batcher, and reports whether there were any.
func (s *execSource) readLines(stdout io.Reader) (hasOutput bool) {
	lines := batcher.LineReader{Input: s.config.Charset.NewDecodingReader(stdout), SplitAtCR: true}
	for {
		events, rejected, err := lines.Next()
		if len(events) > 0 {
			hasOutput = true
			_, _ = s.Add(events...) // fails only at shutdown, which also terminates the command
		}
		if rejected {
			s.RecordDrop(1, batcher.ReasonLineTooLong)
		}
		if err != nil {
			return hasOutput
		}
	}
}
