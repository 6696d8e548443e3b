package nginxconf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These limits reject a file that is not a configuration, and includes that expand exponentially.
const (
	maxFileBytes  = 64 << 20
	maxDirectives = 2_000_000
)

// loader reads a configuration and expands its includes.
type loader struct {
	baseDir        string // the directory of the main file, against which relative includes resolve
	diagnostics    *diagnosticList
	parsedFiles    map[string][]directive
	includeStack   []string // the files that are being expanded, outermost first
	directiveCount int
}

func loadConfig(path string, diagnostics *diagnosticList) ([]directive, error) {
	l := loader{baseDir: filepath.Dir(path), diagnostics: diagnostics, parsedFiles: map[string][]directive{}}
	return l.loadFile(path)
}

func (l *loader) loadFile(path string) ([]directive, error) {
	if slices.Contains(l.includeStack, path) || len(l.includeStack) > maxDepth {
		return nil, fmt.Errorf("%s includes itself, by way of %s; remove that include", path, l.includeStack[len(l.includeStack)-1])
	}
	block, ok := l.parsedFiles[path]
	if !ok {
		text, err := readConf(path)
		if err != nil {
			return nil, err
		}
		block, err = parseFile(path, text)
		if err != nil {
			return nil, err
		}
		l.parsedFiles[path] = block
	}
	l.includeStack = append(l.includeStack, path)
	defer func() { l.includeStack = l.includeStack[:len(l.includeStack)-1] }()
	return l.expandIncludes(block)
}

func readConf(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is too large to be an nginx configuration; check its name", path)
	}
	return string(text), err
}

// expandIncludes returns the directives of block that affect HTTP access logs, with each
// include replaced by its content. It does not descend into stream, mail and map blocks,
// so the files that those include are never read.
func (l *loader) expandIncludes(block []directive) ([]directive, error) {
	var expanded []directive
	for _, d := range block {
		l.directiveCount++
		if l.directiveCount > maxDirectives {
			return nil, fmt.Errorf("%s: the includes add up to over %d directives; name the log files instead", d.formatPosition(), maxDirectives)
		}
		var err error
		switch d.name {
		case "include":
			var included []directive
			included, err = l.loadInclude(d)
			expanded = append(expanded, included...)
		case "http", "server", "location", "if", "limit_except":
			d.block, err = l.expandIncludes(d.block)
			expanded = append(expanded, d)
		case "access_log", "error_log", "log_format", "server_name", "pid":
			if len(d.args) == 0 {
				err = fmt.Errorf("%s: %s has no value; check the file with nginx -t", d.formatPosition(), d.name)
			}
			expanded = append(expanded, d)
		case "stream", "mail":
			l.diagnostics.add("skipped the %s block at %s: it does not log HTTP requests", d.name, d.formatPosition())
		default:
			if d.name == "return" || d.isContentSource() {
				expanded = append(expanded, d)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return expanded, nil
}

// loadInclude returns the directives of the files that d includes. An unreadable file is
// skipped with a diagnostic, because a file that only root may read seldom defines a log.
func (l *loader) loadInclude(d directive) ([]directive, error) {
	if len(d.args) != 1 {
		return nil, fmt.Errorf("%s: include takes one file; check the file with nginx -t", d.formatPosition())
	}
	reportSkipped := func(err error) {
		l.diagnostics.add("skipped an include at %s, and any logs that it names: %v", d.formatPosition(), err)
	}
	paths, err := expandIncludePattern(resolvePath(l.baseDir, d.args[0]))
	if err != nil {
		reportSkipped(err)
	}
	var included []directive
	for _, path := range paths {
		l.directiveCount++
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			reportSkipped(fmt.Errorf("%s is not a regular file", path))
			continue
		}
		block, err := l.loadFile(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			reportSkipped(err)
		} else if err != nil {
			return nil, err
		}
		included = append(included, block...)
	}
	return included, nil
}

// expandIncludePattern expands pattern as glob(3) does, where [!a] negates and a
// wildcard does not match a leading dot.
func expandIncludePattern(pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	paths, err := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 { // Glob ignores a permission error on a directory
		if _, err := os.ReadDir(filepath.Dir(pattern)); os.IsPermission(err) {
			return nil, err
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.Count(path, "/.") > strings.Count(pattern, "/.")
	}), nil
}
