package network

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// growReceiveBuffer requests receiveBufferBytes. Without CAP_NET_ADMIN the kernel caps the
// size.
func growReceiveBuffer(socket datagramSocket) {
	_ = socket.SetReadBuffer(receiveBufferBytes)
	withDescriptor(socket, func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBufferBytes)
	})
}

// getOverflowCount returns the number of datagrams that the kernel has dropped for socket.
func getOverflowCount(socket datagramSocket) (dropped uint32, ok bool) {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	withDescriptor(socket, func(fd uintptr) {
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		ok = errno == 0
	})
	return info[unix.SK_MEMINFO_DROPS], ok
}

// withDescriptor calls operation with socket's file descriptor, unless socket is closed.
func withDescriptor(socket datagramSocket, operation func(fd uintptr)) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(operation)
	}
}
