package accesslog

import (
	"path/filepath"
	"slices"
	"strings"

	"weir/internal/logname"
	"weir/internal/nginxconf"
)

// findRelocatedLog returns the log of conf that livePath is named after, in another directory or
// in an archive, or nil. Of several such logs it prefers those with exactly its name, and then the
// one that shares the most directory names with livePath. On a tie it selects none.
func findRelocatedLog(conf *nginxconf.Config, livePath string) (best *nginxconf.Log) {
	const sameNameScore = 1 << 16 // more than the directories in any path
	logs := listNginxLogs(conf)
	site, directoryNames := logname.InferSite(livePath), splitDirectory(livePath)
	bestScore := -1
	for i, log := range logs {
		if !isNamedAfter(livePath, site, log) {
			continue
		}
		score := len(slices.DeleteFunc(splitDirectory(log.Path), func(name string) bool { return !slices.Contains(directoryNames, name) }))
		if filepath.Base(log.Path) == filepath.Base(livePath) {
			score += sameNameScore
		}
		if score > bestScore {
			best, bestScore = &logs[i], score
		} else if score == bestScore {
			best = nil
		}
	}
	return best
}

// isNamedAfter reports whether livePath, which implies site, may be a copy of log. Where the path
// has a domain name, that decides: the BT panel moves a.com.log to a.com_access_DATE.log, and
// b.com/access.log is not the access.log of a.com.
func isNamedAfter(livePath, site string, log nginxconf.Log) bool {
	name, logName := filepath.Base(livePath), filepath.Base(log.Path)
	hasSameName := name == logName || log.Glob && matchesGlob(logName, name)
	switch {
	case !logname.IsDomain(site):
		// A pattern such as *.log matches too many names to identify a file.
		return name == logName
	case log.Glob:
		return hasSameName
	}
	return site == logname.InferSite(log.Path) || hasSameName && slices.Contains(log.ServerNames, site)
}

func splitDirectory(path string) []string { return strings.Split(filepath.Dir(path), "/") }
