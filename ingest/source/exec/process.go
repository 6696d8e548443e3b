package exec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// terminationGracePeriod is the time between SIGTERM and SIGKILL at shutdown.
	terminationGracePeriod = time.Second
	// stderrTailBytes is how much of the end of standard error is included in a failure's message.
	stderrTailBytes = 500
)

// runCommand runs args in a new process group, and kills that group before it returns. It
// returns when the command has exited and readOutput has consumed the group's standard output.
func runCommand(ctx context.Context, args []string, stderrLog *slog.Logger, readOutput func(stdout io.Reader)) error {
	// The parent-death signal is tied to the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	stdout, stdoutWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr := &stderrWriter{logger: stderrLog}
	command := exec.Command(args[0], args[1:]...)
	command.Stdout, command.Stderr, command.SysProcAttr, command.WaitDelay = stdoutWriter, stderr, newGroupLeaderAttributes(), terminationGracePeriod
	err = command.Start()
	stdoutWriter.Close()
	if err != nil {
		return err
	}
	groupID := command.Process.Pid
	defer startWatchdog(groupID)()

	exited := make(chan struct{})
	var terminator sync.WaitGroup
	terminator.Go(func() { terminateGroup(ctx, exited, groupID, stdout) })
	readOutput(stdout)
	err = command.Wait()
	close(exited)
	terminator.Wait()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	} else if len(stderr.tail) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(strings.ToValidUTF8(string(stderr.tail), "")), " "))
}

// terminateGroup sends SIGTERM to the process group when ctx ends, and SIGKILL when the
// command has exited or terminationGracePeriod has passed. The signals fail only if the group
// is empty.
func terminateGroup(ctx context.Context, exited <-chan struct{}, groupID int, stdout *os.File) {
	select {
	case <-exited:
	case <-ctx.Done():
		_ = syscall.Kill(-groupID, syscall.SIGTERM)
		select {
		case <-exited:
		case <-time.After(terminationGracePeriod):
		}
	}
	_ = syscall.Kill(-groupID, syscall.SIGKILL)
	_ = stdout.SetReadDeadline(time.Now().Add(terminationGracePeriod)) // a daemon that has left the group may hold the pipe
}

// startWatchdog adds a shell to the process group. If weir is killed, the shell reads EOF and
// kills the group. It also prevents reuse of groupID. If no shell can be started, only the
// command itself is killed with weir. Call wait after the group has been killed.
func startWatchdog(groupID int) (wait func()) {
	shell := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -KILL 0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: groupID}
	if _, err := shell.StdinPipe(); err != nil {
		return func() {}
	}
	if err := shell.Start(); err != nil {
		return func() {}
	}
	return func() { _ = shell.Wait() }
}

// stderrWriter logs a command's standard error, and retains its last stderrTailBytes.
type stderrWriter struct {
	logger *slog.Logger
	tail   []byte
}

func (w *stderrWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		w.logger.Info("command output", "stderr", string(bytes.TrimRight(line, "\r\n")))
	}
	w.tail = append(w.tail, data...)
	w.tail = w.tail[max(len(w.tail)-stderrTailBytes, 0):]
	return len(data), nil
}
