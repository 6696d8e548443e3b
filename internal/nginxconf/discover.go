package nginxconf

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Config describes the access logs of an nginx configuration.
type Config struct {
	Path string
	// PIDFile is "" when neither the configuration nor an nginx binary specifies it.
	PIDFile string
	// Logs are the files that together contain each request once, as far as the
	// configuration allows. If there are none, Diagnostics gives the reason.
	Logs []Log
	// SiteByHost maps each server name, and "*." with each wildcard's domain, to the primary name of
	// its site. The names of a server block are one site, and so are blocks that share a name.
	SiteByHost map[string]string
	// Diagnostics has one line for each selection, skipped log or assumption.
	Diagnostics []string
}

// Log is one access log.
type Log struct {
	// Path is absolute. The file need not exist yet.
	Path string
	// Glob marks a Path that had variables and is now a pattern; see Files.
	// nginx does not reopen such logs on USR1.
	Glob bool
	// IsPiped marks a file that a command writes and rotates, for Tengine's pipe: target.
	IsPiped bool
	// ExcludePatterns match the other logs, including error logs, that Path also matches.
	ExcludePatterns []string
	// Formats are the formats written to the file, the most informative first. A format
	// whose definition was not found is omitted.
	Formats []LogFormat
	// ServerNames are the concrete names of the one site that writes the file,
	// its primary name first. Server blocks that share a name, ignoring www., are one site.
	ServerNames []string
	// SharedNames is set instead of ServerNames when several sites write the file.
	SharedNames []string
	// Wildcards has shop.com for *.shop.com or .shop.com, in any of those blocks.
	Wildcards []string
}

// ListFiles returns Path, or for a pattern the files that now belong to this log.
func (l Log) ListFiles() ([]string, error) {
	if !l.Glob {
		return []string{l.Path}, nil
	}
	paths, err := filepath.Glob(l.Path)
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(l.ExcludePatterns, func(pattern string) bool { return matchesGlob(pattern, path) })
	}), err
}

// DiscoverLogs reads the configuration at confPath, or with "" that of the installed
// nginx. The file may also be a fragment of the http block, such as one site's.
func DiscoverLogs(ctx context.Context, confPath string) (*Config, error) {
	return getDefaultSearchPaths().discoverLogs(ctx, confPath)
}

func (in searchPaths) discoverLogs(ctx context.Context, confPath string) (*Config, error) {
	var err error
	if confPath == "" {
		confPath, err = in.findConfPath(ctx)
	} else {
		confPath, err = filepath.Abs(confPath)
	}
	if err != nil {
		return nil, err
	}
	diagnostics := &diagnosticList{seen: map[string]bool{}}
	topLevel, err := loadConfig(confPath, diagnostics)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("%w; give --nginx-conf a file that this user can read", err)
	} else if err != nil {
		return nil, err
	}
	resolver := &pathResolver{confPath: confPath, diagnostics: diagnostics, getBuildPaths: sync.OnceValue(func() *buildPaths { return in.findBuildPaths(ctx, confPath) })}
	s, err := analyzeConfig(topLevel, resolver, diagnostics)
	if err != nil {
		return nil, err
	}
	config := &Config{Path: confPath, PIDFile: resolver.findPIDFile(topLevel), Logs: s.selectLogs(), SiteByHost: mapHostsToSites(s.servers)}
	config.Diagnostics = diagnostics.lines
	return config, ctx.Err()
}

// diagnosticList collects distinct messages in insertion order.
type diagnosticList struct {
	lines []string
	seen  map[string]bool
}

func (l *diagnosticList) add(format string, args ...any) {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	if !l.seen[line] {
		l.seen[line] = true
		l.lines = append(l.lines, line)
	}
}
