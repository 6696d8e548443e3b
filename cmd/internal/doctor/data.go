package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"weir/cmd/internal/datadir"
	"weir/internal/durable"
	"weir/internal/storage"
)

// ServiceUser is the account that the deb and rpm packages create.
const ServiceUser = "weir"

func isServiceUser() bool { return getUserName() == ServiceUser }

func getUserName() string {
	id := strconv.Itoa(os.Geteuid())
	if u, err := user.LookupId(id); err == nil {
		return u.Username
	}
	return id
}

// CheckDirectory reports whether weir can write to dir or create it. flag is the option that sets dir.
func (r *Report) CheckDirectory(topic, dir, flag string) bool {
	_, err := checkWritable(storage.Local{}, dir)
	if err != nil {
		err = fmt.Errorf("%w: make it writable for the user %s, or choose another with %s", err, getUserName(), flag)
	}
	return r.CheckError(topic, err)
}

// checkWritable checks that dir, or else its nearest existing ancestor, is a writable
// directory. It returns the path that it checked.
func checkWritable(fsys storage.FS, dir string) (string, error) {
	info, err := fsys.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir:
		return checkWritable(fsys, filepath.Dir(dir))
	case err != nil:
		return dir, err
	case !info.IsDir():
		return dir, fmt.Errorf("%s is not a directory", dir)
	}
	return dir, storage.CheckWritable(fsys, dir)
}

// CheckDataDirectory reports whether weir run can use dir.
func (r *Report) CheckDataDirectory(dir datadir.Dir) bool {
	if !r.CheckDirectory("data", string(dir), "--data") || !r.CheckError("data", findUnreadableFile(dir)) || !r.CheckError("data", dir.CheckLedger()) {
		return false
	}
	state := "no weir run is using it"
	if _, err := os.Stat(string(dir)); err != nil {
		state = "it will be created"
	} else if dir.IsInUse() {
		state = "weir run is using it"
	}
	r.PrintOK("data", "%s, as the user %s: %s", dir, getUserName(), state)
	return true
}

// findUnreadableFile returns an error for the first file in dir that this user cannot read,
// such as one that another user created. It searches for at most two seconds.
func findUnreadableFile(dir datadir.Dir) error {
	deadline := time.Now().Add(2 * time.Second)
	return filepath.WalkDir(string(dir)+"/", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Name() == "lost+found" {
			return fs.SkipDir
		}
		if errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission) {
			return fmt.Errorf("%s is not readable by this user: as root, run chown -R %s: %s", path, getUserName(), dir)
		}
		if time.Now().After(deadline) {
			return fs.SkipAll
		}
		return nil
	})
}

// CheckDisks checks the free space on the file system of each path.
func (r *Report) CheckDisks(paths ...string) {
	var checkedDevices []string
	for _, path := range paths {
		dir, _ := checkWritable(storage.Local{}, filepath.Clean(path)) // only to find the nearest existing ancestor
		info, err := os.Stat(dir)
		space, spaceErr := durable.MeasureSpace(dir)
		if err != nil || spaceErr != nil {
			continue // another check reports it
		}
		device := fmt.Sprint(info.Sys().(*syscall.Stat_t).Dev)
		if slices.Contains(checkedDevices, device) {
			continue
		}
		checkedDevices = append(checkedDevices, device)
		free := humanize.IBytes(uint64(space.Free))
		reserveErr := space.RequireFree(space.Reserve(), dir)
		switch {
		case reserveErr != nil:
			r.PrintFailure("disk", reserveErr)
		case space.Free < 2*space.Reserve():
			r.PrintWarning("disk", "%s has only %s free: free disk space, or set a retention", dir, free)
		default:
			r.PrintOK("disk", "%s has %s free", dir, free)
		}
	}
}
