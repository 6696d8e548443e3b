package writers

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// hostPIDNamespace is the kernel's fixed name for the one PID namespace from
// which every process is visible.
const hostPIDNamespace = "pid:[4026531836]"

// maxProcessListings limits how often /proc is listed to find processes that start during a scan.
const maxProcessListings = 5

// scanProcesses searches the descriptors of all processes for a writer of file.
func scanProcesses(file fs.FileInfo) State {
	// This check fails in a container, with hidepid, and for an unprivileged user.
	if ns, _ := os.Readlink("/proc/1/ns/pid"); ns != hostPIDNamespace {
		return Unknown
	}
	// A writer can fork and exit during the scan, so repeat until a listing has no new process.
	seen := map[int]bool{}
	for range maxProcessListings {
		pids, err := listProcessIDs()
		if err != nil {
			return Unknown
		}
		previousCount := len(seen)
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			if state := ProbeProcess(pid, file); state != None {
				return state
			}
		}
		if len(seen) == previousCount {
			return None
		}
	}
	return Unknown
}

func listProcessIDs() ([]int, error) {
	entries, err := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// ProbeProcess reports whether one process has file open for writing.
func ProbeProcess(pid int, file fs.FileInfo) State {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, err := os.ReadDir(dir)
	if err != nil && !isProcessOrDescriptorGone(err) {
		return Unknown
	}
	for _, entry := range entries {
		isWriter, err := isWriteDescriptor(dir+entry.Name(), file)
		if isWriter {
			return Present
		}
		if err != nil && !isProcessOrDescriptorGone(err) {
			return Unknown
		}
	}
	return None
}

func isWriteDescriptor(link string, file fs.FileInfo) (bool, error) {
	target, err := os.Readlink(link)
	if err != nil || !strings.HasPrefix(target, "/") { // sockets and pipes have no path
		return false, err
	}
	// The link's own permission bits show how the descriptor was opened.
	info, err := os.Lstat(link)
	if err != nil || info.Mode()&0o200 == 0 {
		return false, err
	}
	info, err = os.Stat(link)
	return err == nil && os.SameFile(info, file), err
}

// isProcessOrDescriptorGone reports whether err means that a process exited, or a descriptor was
// closed, during the probe.
func isProcessOrDescriptorGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
}
