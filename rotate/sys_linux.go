package rotate

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"weir/internal/durable"
)

const (
	reopenSignal = unix.SIGUSR1
	noFollow     = unix.O_NOFOLLOW | unix.O_NONBLOCK
)

func renameNoReplace(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) { // a file system without the flag, such as ZFS before 2.2
		err = unix.EEXIST
		if !pathExists(to) {
			err = unix.Rename(from, to)
		}
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// checkWritable checks that this process may add entries to dir and remove them.
func checkWritable(dir string) error {
	if err := unix.Faccessat(unix.AT_FDCWD, dir, unix.R_OK|unix.W_OK|unix.X_OK, unix.AT_EACCESS); err != nil {
		return &fs.PathError{Op: "write to", Path: dir, Err: err}
	}
	return nil
}

// copyPermissions gives file the owner, group, mode and ACL of templatePath, as far as this
// user is permitted. It never grants more access than templatePath does.
func copyPermissions(file *os.File, templatePath string) error {
	var status unix.Stat_t
	if err := unix.Lstat(templatePath, &status); err != nil {
		return &fs.PathError{Op: "stat", Path: templatePath, Err: err}
	}
	mode := fs.FileMode(status.Mode).Perm()
	if err := file.Chown(-1, int(status.Gid)); err != nil {
		mode &^= 0o070 &^ (mode << 3) // a different group gets no permission that others lack
	}
	const aclName, maxACLBytes = "system.posix_acl_access", 64 << 10
	acl := make([]byte, maxACLBytes)
	if n, err := unix.Lgetxattr(templatePath, aclName, acl); err == nil {
		if err := unix.Fsetxattr(int(file.Fd()), aclName, acl[:n], 0); err != nil {
			return &fs.PathError{Op: "set the ACL of", Path: file.Name(), Err: err}
		}
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	// If this is not permitted, a master that runs as root sets the owner when it reopens.
	if err := file.Chown(int(status.Uid), -1); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// makePrivate restricts file to one user. Root assigns it to the owner of the spool, so
// that rotating with sudo does not lock out a collector that is not root.
func makePrivate(file *os.File, spool string) error {
	owner := os.Geteuid()
	if owner == 0 {
		var status unix.Stat_t
		if err := unix.Stat(spool, &status); err != nil {
			return &fs.PathError{Op: "stat", Path: spool, Err: err}
		}
		owner = int(status.Uid)
	}
	if err := file.Chown(owner, -1); err != nil {
		return err
	}
	return file.Chmod(durable.FileMode)
}

// getBirthTime returns the creation time of path, if its file system records it.
func getBirthTime(path string) (time.Time, bool) {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &status)
	return time.Unix(status.Btime.Sec, int64(status.Btime.Nsec)), err == nil && status.Mask&unix.STATX_BTIME != 0
}
