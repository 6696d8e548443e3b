package rotate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	"weir/internal/writers"
)

// errNoProcess marks a pid file that names no running process.
var errNoProcess = errors.New("names no running process")

// masterFinder finds the nginx masters for one rotation. It lists the processes at most once.
type masterFinder struct {
	pidFile     string
	listMasters func() ([]*os.Process, error)
	listed      bool
	masters     []*os.Process
	err         error
}

func (r *Rotator) newMasterFinder() *masterFinder {
	if r.pidFile == "" {
		return &masterFinder{listMasters: openAllMasters}
	}
	return &masterFinder{pidFile: r.pidFile, listMasters: r.openPIDFileMasters}
}

func (f *masterFinder) releaseMasters() {
	for _, master := range f.masters {
		_ = master.Release() // only closes a descriptor
	}
}

// findMasters returns the masters to signal for a log, given the probes of the live
// file and of the unsealed pending files. It returns none if the files have no writer, as when
// nginx is not running, and an error if a possible writer is not a master that can be signaled.
func (f *masterFinder) findMasters(live probeResult, unsealed []probeResult) ([]*os.Process, error) {
	if !f.listed {
		f.masters, f.err = f.listMasters()
		f.listed = true
	}
	// Probe the live log last: a master that has just closed a renamed log has the live one open.
	files := append(slices.Clip(unsealed), live)
	idle := live.state == writers.None && len(unsealed) == 0
	if idle && (f.err == nil || errors.Is(f.err, errNoProcess)) {
		return nil, nil
	}
	if f.err != nil {
		return nil, f.err
	}
	var masters []*os.Process
	for _, master := range f.masters {
		// If the master's descriptors are not readable, trust the pid file.
		if slices.ContainsFunc(files, func(file probeResult) bool {
			state := writers.ProbeProcess(master.Pid, file.info)
			return state == writers.Present || state == writers.Unknown && f.pidFile != ""
		}) {
			masters = append(masters, master)
		}
	}
	switch {
	case len(masters) > 0:
		return masters, nil
	case f.pidFile == "":
		return nil, errors.New("found no nginx master that has it open and that this user may signal; pass --pid-file")
	default:
		return nil, fmt.Errorf("the nginx in %s does not have it open; pass the --pid-file of the nginx that does", f.pidFile)
	}
}

// openPIDFileMasters returns the master of the pid file and, during a binary upgrade,
// the old master from the .oldbin file.
func (r *Rotator) openPIDFileMasters() ([]*os.Process, error) {
	if r.pidFile == "" {
		return nil, nil
	}
	var masters []*os.Process
	current, err := openMasterFromPIDFile(r.pidFile)
	if err == nil {
		masters = append(masters, current)
	} else if !errors.Is(err, errNoProcess) {
		return nil, err
	}
	oldMaster, oldErr := openMasterFromPIDFile(r.pidFile + ".oldbin")
	if oldErr == nil {
		return append(masters, oldMaster), nil
	}
	return masters, err
}

func openMasterFromPIDFile(pidFile string) (*os.Process, error) {
	const hint = "pass nginx's own pid file with --pid-file, or omit that option"
	content, err := os.ReadFile(pidFile)
	content = bytes.TrimSpace(content)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil, fmt.Errorf("%s is missing or empty, so it %w; %s", pidFile, errNoProcess, hint)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; pass a --pid-file that this user can read", err)
	}
	pid, err := strconv.ParseInt(string(content), 10, 32)
	if err != nil || pid <= 0 {
		return nil, fmt.Errorf("%s contains no process id; %s", pidFile, hint)
	}
	master, err := openMaster(int(pid))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot signal nginx, pid %d: %w; run weir as root or as the user of nginx's master", pid, err)
	case err != nil:
		return nil, fmt.Errorf("%s (pid %d) %w; %s", pidFile, pid, err, hint)
	}
	return master, nil
}

func openAllMasters() ([]*os.Process, error) {
	entries, err := os.ReadDir("/proc")
	var masters []*os.Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && hasMasterTitle(pid) {
			if master, err := openMaster(pid); err == nil {
				masters = append(masters, master)
			}
		}
	}
	return masters, err
}

var (
	masterTitlePattern   = regexp.MustCompile(`^(?:nginx|angie|tengine): master`)
	zombieStatePattern   = regexp.MustCompile(`(?m)^State:\s+Z`)
	caughtSignalsPattern = regexp.MustCompile(`(?m)^SigCgt:\s+[0-9a-f]*([0-9a-f]{16})$`)
)

// openMaster returns a handle on pid if that is an nginx master which this user
// may signal. The handle is a pidfd, opened before the checks, so a signal cannot
// reach a later process with the same pid.
func openMaster(pid int) (*os.Process, error) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return nil, err
	}
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	isMaster := hasMasterTitle(pid) && handlesReopenSignal(status)
	err = process.Signal(syscall.Signal(0))
	switch {
	case errors.Is(err, os.ErrProcessDone) || zombieStatePattern.Match(status):
		err = errNoProcess
	case !isMaster && (statusErr == nil || err == nil):
		err = errors.New("names a process that is not an nginx master")
	}
	if err != nil {
		_ = process.Release() // only closes a descriptor
		return nil, err
	}
	return process, nil
}

func hasMasterTitle(pid int) bool {
	title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return masterTitlePattern.Match(title)
}

// handlesReopenSignal reports whether status, from /proc/PID/status, shows a handler
// for reopenSignal. The signal would terminate a process without one.
func handlesReopenSignal(status []byte) bool {
	match := caughtSignalsPattern.FindSubmatch(status)
	if match == nil {
		return false
	}
	mask, err := strconv.ParseUint(string(match[1]), 16, 64)
	return err == nil && mask>>(reopenSignal-1)&1 != 0
}
