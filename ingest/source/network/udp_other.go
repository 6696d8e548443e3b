//go:build !linux

package network

// growReceiveBuffer halves the requested size until the kernel, which rejects sizes above its
// limit, accepts it.
func growReceiveBuffer(socket datagramSocket) {
	for size := receiveBufferBytes; size > maxDatagramBytes; size /= 2 {
		if err := socket.SetReadBuffer(size); err == nil {
			return
		}
	}
}

// getOverflowCount is supported only on Linux.
func getOverflowCount(datagramSocket) (dropped uint32, ok bool) { return 0, false }
