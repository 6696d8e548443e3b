// Package testport reserves loopback TCP ports for servers that a test starts later, or
// restarts, and whose address it must know in advance.
package testport

import (
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"weir/internal/testutil/must"
)

// ReservePort returns a TCP port on 127.0.0.1 that refuses connections until a server listens on it.
//
// Closing a listener to obtain a free port is a race: the kernel may assign that port to any other
// socket. ReservePort instead keeps a socket bound, but not listening, until the test ends. Linux then
// never assigns the port automatically, in any process, but lets a server that sets SO_REUSEADDR
// listen on it, as Go, Java and nginx do. Other systems do not, so there the port is not held.
func ReservePort(t testing.TB) int {
	t.Helper()
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	must.Succeed(t, err)
	if runtime.GOOS == "linux" {
		t.Cleanup(func() { syscall.Close(fd) })
	} else {
		defer syscall.Close(fd)
	}

	must.Succeed(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	must.Succeed(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(fd)
	must.Succeed(t, err)
	return address.(*syscall.SockaddrInet4).Port
}

// ReserveAddress calls ReservePort and returns "127.0.0.1:PORT".
func ReserveAddress(t testing.TB) string {
	t.Helper()
	return "127.0.0.1:" + strconv.Itoa(ReservePort(t))
}
