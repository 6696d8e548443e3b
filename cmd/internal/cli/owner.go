package cli

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"weir/cmd/internal/datadir"
	"weir/cmd/internal/doctor"
)

// findNonRootOwner returns the owner of dir, if this process runs as root and the owner is another user.
func findNonRootOwner(dir datadir.Dir) (owner *syscall.Stat_t, ok bool) {
	info, err := os.Stat(string(dir))
	if err != nil || os.Geteuid() != 0 {
		return nil, false
	}
	owner = info.Sys().(*syscall.Stat_t)
	return owner, owner.Uid != 0
}

// restartAsOwner re-executes a root process as the owner of dir, so that it creates no file
// that the owner cannot open. Call it before any side effect. It returns nil if no restart is needed.
func restartAsOwner(dir datadir.Dir) error {
	owner, ok := findNonRootOwner(dir)
	if !ok {
		return nil
	}
	return fmt.Errorf("%s belongs to user %d, who could not open files that root creates in it (%w): run this as that user",
		dir, owner.Uid, restartAs(owner.Uid, owner.Gid))
}

// dropToServiceUser reduces a root process to the privileges of the packaged service, if
// the service user owns dir.
func dropToServiceUser(dir datadir.Dir) error {
	owner, ok := findNonRootOwner(dir)
	service, err := user.Lookup(doctor.ServiceUser)
	if !ok || err != nil || service.Uid != fmt.Sprint(owner.Uid) {
		return nil
	}
	ids, err := service.GroupIds()
	if err != nil {
		return err
	}
	groups := make([]int, len(ids))
	for i, id := range ids {
		groups[i], _ = strconv.Atoi(id) // group IDs are numeric on Unix
	}
	if err := syscall.Setgroups(groups); err != nil {
		return err
	}
	if err := syscall.Setgid(int(owner.Gid)); err != nil {
		return err
	}
	return syscall.Setuid(int(owner.Uid))
}
