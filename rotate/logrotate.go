package rotate

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// FindCompetingRule returns the logrotate configuration file that has a rule for logPath,
// if any. With such a rule, both logrotate and weir would rotate the log.
func FindCompetingRule(logPath string) (file string, ok bool) {
	return findCompetingRuleUnder("/", logPath)
}

func findCompetingRuleUnder(root, logPath string) (string, bool) {
	absolutePath, err := filepath.Abs(logPath)
	if err != nil {
		return "", false
	}
	s := ruleSearch{root: root, logPath: absolutePath, visited: map[string]bool{}}
	for _, path := range []string{"/etc/logrotate.conf", "/etc/logrotate.d"} {
		if file := s.searchPath(path); file != "" {
			return file, true
		}
	}
	return "", false
}

// ruleSearch searches the logrotate configuration below root for a rule that matches logPath.
type ruleSearch struct {
	root, logPath string
	visited       map[string]bool
}

var (
	// tabooPattern matches the names that logrotate skips in an included directory.
	tabooPattern       = regexp.MustCompile(`(?:,v|~|\.(?:bak|cfsaved|disabled|dpkg-\w+|rpm\w+|swp|ucf-\w+|rhn-cfg-tmp-.*))$`)
	scriptStartPattern = regexp.MustCompile(`^(?:prerotate|postrotate|firstaction|lastaction|preremove)\b`)
	tokenPattern       = regexp.MustCompile(`"[^"]*"|'[^']*'|[^\s{]+`)
)

// searchPath returns the file with a matching rule at path, which is a file or a directory,
// or "". Unreadable files are skipped, since the result is used only for a warning.
func (s *ruleSearch) searchPath(path string) string {
	path = filepath.Join(s.root, path)
	entries, err := os.ReadDir(path)
	if err != nil {
		return s.searchFile(path)
	}
	for _, entry := range entries {
		if !tabooPattern.MatchString(entry.Name()) {
			if file := s.searchFile(filepath.Join(path, entry.Name())); file != "" {
				return file
			}
		}
	}
	return ""
}

func (s *ruleSearch) searchFile(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || s.visited[file] {
		return ""
	}
	s.visited[file] = true
	content, _ := os.ReadFile(file)
	inScript := false
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		header, _, _ := strings.Cut(line, "{")
		tokens := tokenPattern.FindAllString(header, -1)
		switch {
		case inScript:
			inScript = !strings.HasPrefix(line, "endscript")
		case len(tokens) == 0:
		case scriptStartPattern.MatchString(line):
			inScript = true
		case tokens[0] == "include" && len(tokens) > 1:
			if found := s.searchPath(strings.Trim(tokens[1], `"'`)); found != "" {
				return found
			}
		case strings.ContainsAny(line[:1], `/"'`) && s.matchesLog(tokens):
			return file
		}
	}
	return ""
}

// matchesLog reports whether one of patterns matches the log, by name or, for a
// directory reached through a symlink, by file identity.
func (s *ruleSearch) matchesLog(patterns []string) bool {
	logInfo, _ := os.Stat(filepath.Join(s.root, s.logPath))
	for _, pattern := range patterns {
		pattern = filepath.Clean(strings.ReplaceAll(strings.Trim(pattern, `"'`), "[!", "[^"))
		if ok, _ := filepath.Match(pattern, s.logPath); ok {
			return true
		}
		paths, _ := filepath.Glob(filepath.Join(s.root, pattern))
		for _, path := range paths {
			if info, err := os.Lstat(path); err == nil && os.SameFile(info, logInfo) {
				return true
			}
		}
	}
	return false
}
