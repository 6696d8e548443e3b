package cli

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// noSetuidFixup is SECBIT_NO_SETUID_FIXUP: a change of user ID keeps the capabilities.
const noSetuidFixup = 1 << 2

// restartAs re-executes the program as uid and gid, but with all of root's capabilities.
// It returns only on failure.
func restartAs(uid, gid uint32) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// Credentials are per thread, and exec keeps those of the calling thread.
	runtime.LockOSThread()
	if err := preserveCapabilities(); err != nil {
		return err
	}
	for _, call := range []struct{ number, id uintptr }{{unix.SYS_SETGID, uintptr(gid)}, {unix.SYS_SETUID, uintptr(uid)}} {
		_, _, errno := unix.RawSyscall(call.number, call.id, 0, 0)
		if errno != 0 {
			return errno
		}
	}
	err = unix.Exec(program, os.Args, os.Environ())
	return fmt.Errorf("%s: %w", program, err)
}

// preserveCapabilities makes the calling thread's permitted capabilities survive setuid and exec.
func preserveCapabilities() error {
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0); err != nil {
		return err
	}
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = sets[0].Permitted, sets[1].Permitted
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return err
	}
	for capability := range uintptr(64) {
		if sets[capability/32].Permitted>>(capability%32)&1 == 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, capability, 0, 0); err != nil {
			return err
		}
	}
	return nil
}
