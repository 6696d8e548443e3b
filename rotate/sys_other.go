//go:build !linux

package rotate

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// New fails on systems other than Linux. These stubs only let the package compile there.

const (
	reopenSignal = syscall.SIGUSR1
	noFollow     = 0
)

func renameNoReplace(_, _ string) error      { return errors.ErrUnsupported }
func checkWritable(string) error             { return errors.ErrUnsupported }
func copyPermissions(*os.File, string) error { return errors.ErrUnsupported }
func makePrivate(*os.File, string) error     { return errors.ErrUnsupported }
func getBirthTime(string) (time.Time, bool)  { return time.Time{}, false }
