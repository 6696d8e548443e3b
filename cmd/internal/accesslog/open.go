package accesslog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// Open opens the log at path. An error includes a suggested fix.
func Open(path string) (*os.File, error) {
	file, err := os.Open(path)
	return file, wrapWithHint(path, err)
}

// CheckReadable returns an error if the log at path exists and cannot be opened. A missing
// log is no error, since nginx may create it later.
func CheckReadable(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return wrapWithHint(path, err)
	}
	return file.Close()
}

func wrapWithHint(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist: check the path (nginx -T | grep access_log lists nginx's logs)", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: permission denied: run weir as %s", path, describePermittedUser(path))
	}
	return err
}

// describePermittedUser names the group that may read path, unless that is root's.
func describePermittedUser(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o040 != 0 {
		group, err := user.LookupGroupId(strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Gid)))
		if err == nil && group.Gid != "0" {
			return "a member of the group " + group.Name
		}
	}
	return "a user who may read it"
}
