//go:build !linux

package exec

import "syscall"

func newGroupLeaderAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
