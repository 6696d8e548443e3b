//go:build !linux

package writers

import (
	"io/fs"
	"os"
)

// Probe returns Unknown: writers can be detected only on Linux.
func Probe(*os.File) State { return Unknown }

// ProbeProcess returns Unknown: writers can be detected only on Linux.
func ProbeProcess(int, fs.FileInfo) State { return Unknown }
