package writers

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Probe reports whether any process has f's file open for writing. f must be
// open read-only. The result is Unknown on a network file system, and for a
// user who is neither root nor the file's owner and lacks CAP_LEASE; detecting
// those cases costs a few system calls.
func Probe(f *os.File) State {
	conn, err := f.SyscallConn()
	if err != nil {
		return Unknown
	}
	state := Unknown
	if err := conn.Control(func(fd uintptr) { state = probeDescriptor(f, fd) }); err != nil {
		return Unknown
	}
	return state
}

func probeDescriptor(f *os.File, fd uintptr) State {
	if !isOnLocalFileSystem(fd) {
		return Unknown
	}
	err := tryLease(fd)
	if errors.Is(err, unix.EACCES) && os.Geteuid() == 0 {
		err = tryLeaseAsOwner(fd)
	}
	switch {
	case err == nil:
		return None
	case errors.Is(err, unix.EAGAIN):
		return Present
	}
	info, err := f.Stat()
	if err != nil {
		return Unknown
	}
	return scanProcesses(info)
}

// isOnLocalFileSystem reports whether every writer of the file must go through this kernel.
func isOnLocalFileSystem(fd uintptr) bool {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(fd), &fs); err != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC,
		unix.CEPH_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.OCFS2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC:
		return false
	}
	return true
}

// tryLease acquires and releases a read lease, which the kernel refuses with EAGAIN
// while the file has a writer. A process that opens the file for writing in between
// blocks until the release, and this process receives SIGIO. That would terminate a C
// program; the Go runtime catches and discards it.
func tryLease(fd uintptr) error {
	if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	// This fails only if another Probe of the same descriptor released it first.
	_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	return nil
}

// tryLeaseAsOwner calls tryLease with the file owner's file-system UID. Root in a
// container lacks CAP_LEASE, but may assume the worker user that owns nginx's logs. The
// file-system UID is per thread, so other goroutines are not affected.
func tryLeaseAsOwner(fd uintptr) error {
	var st unix.Stat_t
	if err := unix.Fstat(int(fd), &st); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previousUID, err := unix.SetfsuidRetUid(int(st.Uid))
	if err != nil {
		return err
	}
	leaseErr := tryLease(fd)
	restoreErr := unix.Setfsuid(previousUID)
	return errors.Join(leaseErr, restoreErr)
}
