package accesslog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weir/internal/logname"
)

// Stdin is the argument that denotes standard input.
const Stdin = "-"

const stdinName = "standard input"

// Input is a file to read once.
type Input struct {
	Path string
	Size int64 // 0 for a pipe
	// IsDiscovered is set if the user named only its directory or archive, which may contain other kinds of files.
	IsDiscovered bool
}

// Name returns the input's name for messages.
func (i Input) Name() string {
	if i.Path == Stdin {
		return stdinName
	}
	return i.Path
}

// SumSizes returns the total size of inputs in bytes, or 0 if one of them is standard input.
func SumSizes(inputs []Input) (size int64) {
	for _, input := range inputs {
		if input.Path == Stdin {
			return 0
		}
		size += input.Size
	}
	return size
}

// FindInputs resolves args to files. A directory expands to all files in it at any depth,
// except hidden ones.
func FindInputs(args []string) ([]Input, error) {
	var inputs []Input
	for _, arg := range args {
		if arg == Stdin {
			inputs = append(inputs, Input{Path: Stdin})
			continue
		}
		info, err := os.Stat(arg)
		if err != nil {
			return nil, wrapWithHint(arg, err)
		}
		if !info.IsDir() {
			inputs = append(inputs, Input{Path: arg, Size: info.Size()})
			continue
		}
		directoryInputs, err := walkDirectory(arg)
		if err != nil {
			return nil, err
		}
		if len(directoryInputs) == 0 {
			return nil, fmt.Errorf("%s has no files in it: name a log, or the directory that contains the logs", arg)
		}
		inputs = append(inputs, directoryInputs...)
	}
	return inputs, nil
}

func walkDirectory(dir string) (inputs []Input, err error) {
	// The trailing slash makes the walk follow root if it is a symbolic link.
	root := filepath.Clean(dir) + "/"
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch isHidden := path != root && strings.HasPrefix(entry.Name(), "."); {
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case isHidden:
			return nil
		case err != nil && path != root:
			inputs = append(inputs, Input{Path: path, IsDiscovered: true}) // the importer reports the error
			return nil
		case err != nil:
			return wrapWithHint(path, err)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			inputs = append(inputs, Input{Path: filepath.Clean(path), Size: info.Size(), IsDiscovered: true})
		}
		return nil
	})
	return inputs, err
}

// FindInputsWithRotations returns each of logs that exists, preceded by its rotated generations.
func FindInputsWithRotations(logs []string) ([]Input, error) {
	var paths []string
	for _, log := range logs {
		entries, err := os.ReadDir(filepath.Dir(log))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, wrapWithHint(filepath.Dir(log), err)
		}
		for _, entry := range slices.Backward(entries) {
			if name := entry.Name(); name == filepath.Base(log) || logname.IsRotation(name, filepath.Base(log)) {
				paths = append(paths, filepath.Join(filepath.Dir(log), name))
			}
		}
	}
	return FindInputs(paths)
}

// ResolveLiveLogs resolves the arguments of weir run to the logs to follow. A directory
// expands to the access logs in it, and a rotated file is replaced by its live log.
func ResolveLiveLogs(args []string) ([]string, error) {
	inputs, err := FindInputs(args)
	if err != nil {
		return nil, err
	}
	var logs []string
	for _, input := range inputs {
		info, err := os.Stat(input.Path)
		if input.Path == Stdin || err == nil && !info.Mode().IsRegular() && !input.IsDiscovered {
			return nil, fmt.Errorf("%s is not a file that can be followed: have nginx log to a file, or use weir import", input.Path)
		}
		path, err := filepath.Abs(input.Path)
		if err != nil {
			return nil, err
		}
		switch livePath := logname.GetLivePath(path); {
		case logname.IsStatisticsCopy(path):
		case !input.IsDiscovered:
			logs = append(logs, path)
		case logname.IsAccessLog(livePath) || isCPanelLog(livePath):
			logs = append(logs, livePath)
		}
	}
	if len(logs) == 0 {
		return nil, fmt.Errorf("%s has no file named like an access log: name the log itself", args[0])
	}
	slices.Sort(logs)
	logs = slices.Compact(logs)
	return slices.DeleteFunc(slices.Clone(logs), func(path string) bool {
		return logname.GetLivePath(path) != path && slices.Contains(logs, logname.GetLivePath(path))
	}), nil
}

// isCPanelLog reports whether path is cPanel's log of plain HTTP, which has only the name of its
// domain. Since many a script's name is also a domain name, it must be in one of cPanel's
// directories, or beside the domain's HTTPS log.
func isCPanelLog(path string) bool {
	if !logname.IsDomain(filepath.Base(path)) {
		return false
	}
	_, err := os.Stat(path + "-ssl_log")
	return err == nil || strings.Contains(path, "/domlogs/") || strings.Contains(path, "/access-logs/")
}

// IsRequired reports whether omitting the input would make a report wrong. Otherwise it may
// be an unrelated file in a log directory.
func (i Input) IsRequired() bool {
	if logname.IsOtherLog(i.Path) {
		return false
	}
	return !i.IsDiscovered || logname.HasAccessWord(i.Path) ||
		strings.Contains(logname.InferSite(i.Path), ".") && logname.IsAccessLog(logname.GetLivePath(i.Path))
}
