package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"weir/internal/durable"
	"weir/internal/health"
	"weir/internal/logname"
)

// reopenTimeout is how long nginx may keep a renamed log open before its rotation is unhealthy.
const reopenTimeout = time.Minute

// Status returns the status of the pipeline's components, the rotations and the disks. It
// may be called concurrently with Run.
func (c *Collector) Status() []health.ComponentStatus {
	statuses := c.pipeline.Status()
	directories := []string{string(c.config.Data)}
	spoolEntries, _ := os.ReadDir(c.config.SpoolDirectory) // the spool's source reports any error
	for _, logPath := range c.config.Logs.Paths {
		if c.config.RotationSchedule != nil {
			statuses = append(statuses, getRotationStatus(logPath, spoolEntries))
		}
		directory := filepath.Dir(logPath)
		if slices.Contains(directories, directory) {
			continue
		}
		// A log directory that does not exist yet is on no disk.
		if _, err := os.Stat(directory); !errors.Is(err, fs.ErrNotExist) {
			directories = append(directories, directory)
		}
	}
	for _, directory := range directories {
		statuses = append(statuses, getDiskStatus(directory))
	}
	return statuses
}

// getRotationStatus derives the status from file names, which are rotation's only state.
func getRotationStatus(logPath string, spoolEntries []os.DirEntry) health.ComponentStatus {
	status := health.ComponentStatus{Kind: health.Rotation, Name: logPath}
	for _, entry := range slices.Backward(spoolEntries) {
		if rotationTime, ok := logname.ParseSpoolTimeForLog(entry.Name(), logPath); ok {
			status.LastActivity = rotationTime
			break
		}
	}
	siblings, _ := os.ReadDir(filepath.Dir(logPath))
	for _, entry := range siblings {
		if renameTime, ok := logname.ParseRenameTime(entry.Name(), logPath); ok && time.Since(renameTime) > reopenTimeout {
			status.ErrorMessage = fmt.Sprintf("nginx may still write to %s, which is followed in the log's directory: see nginx's error log", entry.Name())
		}
	}
	return status
}

func getDiskStatus(directory string) health.ComponentStatus {
	status := health.ComponentStatus{Kind: health.Disk, Name: directory}
	space, err := durable.MeasureSpace(directory)
	if err != nil {
		status.ErrorMessage = err.Error()
	} else if space.Free < space.Reserve() {
		status.ErrorMessage = "the disk is nearly full: nginx loses the lines that it cannot write, and weir pauses collection"
	}
	status.Bytes, status.Capacity = space.Total-space.Free, space.Total
	return status
}
