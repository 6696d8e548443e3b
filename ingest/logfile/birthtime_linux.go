package logfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// GetBirthTime returns the creation time of file in Unix nanoseconds, or 0 if the file
// system does not record it.
func GetBirthTime(file *os.File) int64 {
	var status unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &status)
	if err != nil || status.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return status.Btime.Sec*1e9 + int64(status.Btime.Nsec)
}
