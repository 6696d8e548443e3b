package main

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/prometheus/procfs"
)

// An agent binds port 0, so that no other process can take the port between its selection
// and the bind. The loopback address distinguishes its source from its monitoring endpoint.
const (
	sourceIP  = "127.0.0.1"
	monitorIP = "127.0.0.2"
)

// waitForListener waits until p listens on a TCP port of ip, and returns that address.
func (p *backgroundProcess) waitForListener(ip string) (address netip.AddrPort, err error) {
	var lookupErr error
	err = p.waitUntil(func() bool {
		address, lookupErr = findListener(p.cmd.Process.Pid, netip.MustParseAddr(ip))
		return address.IsValid()
	})
	if err != nil && lookupErr != nil {
		return address, fmt.Errorf("%w; last socket lookup: %w", err, lookupErr)
	}
	return address, err
}

// findListener returns the address of a listening IPv4 socket that process pid has bound
// to ip, or the zero value if it has none. It reads /proc, because neither weir-agent nor
// Flume prints the port that the kernel assigned.
func findListener(pid int, ip netip.Addr) (netip.AddrPort, error) {
	const listenState = 10 // TCP_LISTEN
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return netip.AddrPort{}, err
	}
	process, err := proc.Proc(pid)
	if err != nil {
		return netip.AddrPort{}, err
	}
	descriptors, err := process.FileDescriptorTargets()
	if err != nil {
		return netip.AddrPort{}, err
	}
	sockets, err := proc.NetTCP() //nolint:staticcheck // Reading /proc is fast enough for a few sockets, and needs no netlink library.
	if err != nil {
		return netip.AddrPort{}, err
	}
	for _, socket := range sockets {
		if socket.St == listenState && socket.LocalAddr.Equal(ip.AsSlice()) &&
			slices.Contains(descriptors, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			return netip.AddrPortFrom(ip, uint16(socket.LocalPort)), nil
		}
	}
	return netip.AddrPort{}, nil
}
