package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// backgroundProcess is a command that runs until stop is called.
type backgroundProcess struct {
	cmd    *exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

func (h *harness) startProcess(args ...string) (*backgroundProcess, error) {
	p := &backgroundProcess{cmd: h.newCommand(args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // waitUntil reports an early exit
		close(p.exited)
	}()
	return p, nil
}

// waitUntil polls condition until it is true. It fails if the process exits first.
func (p *backgroundProcess) waitUntil(condition func() bool) error {
	for deadline := time.After(20 * time.Minute); !condition(); {
		select {
		case <-p.exited:
			return fmt.Errorf("%v exited: %s", p.cmd.Args, &p.output)
		case <-deadline:
			return fmt.Errorf("%v timed out", p.cmd.Args)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// stop sends SIGTERM, waits for the exit and returns the usage without the wall time. It
// samples the peak memory from /proc, because the value in rusage is at least this program's peak.
func (p *backgroundProcess) stop() resourceUsage {
	var peakBytes uint64
	for process, _ := procfs.NewProc(p.cmd.Process.Pid); ; {
		status, _ := process.NewStatus()
		if peakBytes == 0 {
			_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails if the process has exited
		}
		peakBytes = max(peakBytes, status.VmHWM, 1)
		select {
		case <-p.exited:
			usage := getResourceUsage(p.cmd.ProcessState, 0)
			usage.peakMB = int64(peakBytes / 1e6)
			return usage
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// readServerEnvironment returns the addresses and files of the running test servers, by name.
func (h *harness) readServerEnvironment() (map[string]string, error) {
	out, err := exec.Command(h.Servers, "env").Output()
	if err != nil {
		return nil, errors.Join(errors.New("no servers are running: use the benchmark's make target"), err)
	}
	variables := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[name] = value
	}
	return variables, nil
}
