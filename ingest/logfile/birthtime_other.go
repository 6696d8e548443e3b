//go:build !linux

package logfile

import "os"

// GetBirthTime returns 0: the creation time is read only on Linux.
func GetBirthTime(*os.File) int64 { return 0 }
