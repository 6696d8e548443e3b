package nginxconf

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// pathResolver makes the paths of a configuration absolute. It runs the nginx binary
// only when it needs a compiled-in path.
type pathResolver struct {
	confPath      string
	getBuildPaths func() *buildPaths // returns nil when nginx is not installed
	diagnostics   *diagnosticList
}

// resolve resolves path against nginx's prefix. A configuration other than the installed
// binary's default may be run with -p, so its prefix is inferred from the files that exist.
func (r *pathResolver) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	inferredPrefix := filepath.Dir(r.confPath)
	if filepath.Base(inferredPrefix) == "conf" {
		inferredPrefix = filepath.Dir(inferredPrefix)
	}
	b := r.getBuildPaths()
	if b != nil && (b.confPath == r.confPath || b.prefix == inferredPrefix || !pathExists(resolvePath(inferredPrefix, path))) {
		return resolvePath(b.prefix, path)
	}
	r.diagnostics.add("took %s as nginx's prefix, for relative paths", inferredPrefix)
	return resolvePath(inferredPrefix, path)
}

// getDefaultLogPath returns the log of a server that has no access_log.
func (r *pathResolver) getDefaultLogPath() string {
	if b := r.getBuildPaths(); b != nil {
		return b.accessLog
	}
	return r.resolve("logs/access.log")
}

func (r *pathResolver) findPIDFile(topLevel []directive) string {
	for _, d := range topLevel {
		if d.name == "pid" {
			return r.resolve(d.args[0])
		}
	}
	if b := r.getBuildPaths(); b != nil {
		return b.pidFile
	}
	return ""
}

var (
	globSpecial        = regexp.MustCompile(`[*?[\\]`)
	variableRunPattern = regexp.MustCompile(`(?:` + variablePattern.String() + `)+`)
)

func quoteGlob(path string) string { return globSpecial.ReplaceAllString(path, `\$0`) }

// replaceVariablesWithGlob returns a pattern that matches every expansion of path's variables.
func replaceVariablesWithGlob(path string) string {
	return variableRunPattern.ReplaceAllString(quoteGlob(path), "*")
}

func matchesGlob(pattern, path string) bool {
	ok, _ := filepath.Match(pattern, path) // patterns come from quoteGlob
	return ok
}

// isDevice reports whether path resolves to something other than a regular file.
// It follows symlinks one at a time, because /dev/stdout would resolve to this
// process's standard output, which may be a regular file.
func isDevice(path string) bool {
	const maxLinks = 40
	for range maxLinks {
		if strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = resolvePath(resolveSymlinks(filepath.Dir(path)), target)
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// resolveSymlinks returns the canonical form of path, or path itself if it does not exist.
func resolveSymlinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
