package accesslog

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weir/internal/logname"
	"weir/internal/nginxconf"
)

var hostnamePattern = regexp.MustCompile(`^(?i)([a-z0-9_-]+\.)+[a-z][a-z0-9-]+$`)

// listNginxLogs returns the access logs of conf, which may be nil.
func listNginxLogs(conf *nginxconf.Config) []nginxconf.Log {
	if conf == nil {
		return nil
	}
	return conf.Logs
}

// findNginxLog returns the log of conf that path belongs to, or nil. A literal path takes
// precedence over a glob.
func findNginxLog(conf *nginxconf.Config, path string) *nginxconf.Log {
	logs := listNginxLogs(conf)
	for i, log := range logs {
		if !log.Glob && (log.Path == path || isSameFile(log.Path, path)) {
			return &logs[i]
		}
	}
	for i, log := range logs {
		if log.Glob && (log.Path == path || matchesGlob(log.Path, path)) {
			return &logs[i]
		}
	}
	return nil
}

func matchesGlob(pattern, path string) bool {
	isMatch, _ := filepath.Match(pattern, path) // a malformed pattern matches nothing
	return isMatch
}

func isSameFile(pathA, pathB string) bool {
	infoA, errA := os.Stat(pathA)
	infoB, errB := os.Stat(pathB)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// extractHostFromPath returns the host name that replaces a variable of log.Path in path,
// as in /var/log/nginx/$host.log, or "". For a copy of such a log in another directory, it returns
// the domain that path implies.
func extractHostFromPath(log *nginxconf.Log, path string) string {
	if site := logname.InferSite(path); log.Glob && !matchesGlob(log.Path, path) && logname.IsDomain(site) {
		return site
	}
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(log.Path), `\*`, "([^/]*)") + "$")
	for i, value := range pattern.FindStringSubmatch(path) {
		if i > 0 && (hostnamePattern.MatchString(value) || slices.Contains(log.ServerNames, value)) {
			return strings.ToLower(value)
		}
	}
	return ""
}

// selectAliases returns the entries of siteByHost for hosts, or nil if each host is its own site.
func selectAliases(siteByHost map[string]string, hosts []string) map[string]string {
	selected, hasAlias := map[string]string{}, false
	for _, host := range hosts {
		if site, ok := siteByHost[host]; ok {
			selected[host], hasAlias = site, hasAlias || site != host
		}
	}
	if !hasAlias {
		return nil
	}
	return selected
}

// ListConfiguredPaths returns the live paths of the access logs in conf.
func ListConfiguredPaths(conf *nginxconf.Config) ([]string, error) {
	if len(conf.Logs) == 0 {
		return nil, fmt.Errorf("%s has no access_log that is a file: add one, or name the log", conf.Path)
	}
	var paths []string
	for _, log := range conf.Logs {
		livePaths, err := log.ListFiles()
		if err != nil {
			return nil, err
		}
		paths = append(paths, livePaths...)
		if log.Glob {
			paths = append(paths, listRotatedOnlyPaths(log, livePaths)...)
		}
	}
	return paths, nil
}

// listRotatedOnlyPaths returns the live paths that match the glob of log and are not in
// livePaths, but of which rotated files exist.
func listRotatedOnlyPaths(log nginxconf.Log, livePaths []string) (paths []string) {
	rotatedPaths, _ := filepath.Glob(log.Path + "?*")
	for _, rotatedPath := range rotatedPaths {
		path := logname.GetLivePath(rotatedPath)
		isExcluded := slices.ContainsFunc(log.ExcludePatterns, func(pattern string) bool { return matchesGlob(pattern, path) })
		if matchesGlob(log.Path, path) && !isExcluded && !slices.Contains(livePaths, path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
