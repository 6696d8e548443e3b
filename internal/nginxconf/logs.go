package nginxconf

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// selectLogs returns the logs to read, and adds the reasons to the diagnostics.
func (l *logAnalyzer) selectLogs() []Log {
	scores := map[*logFile]int{}
	for _, f := range l.files {
		fields := f.fields
		if site := mergeServers(f.servers); site.isSingleSite && len(site.names) > 0 {
			fields |= hasSite
		}
		scores[f] = fields.computeScore()
	}
	var sets []*requestSet
	for _, sc := range l.scopes {
		scopeSets := partitionRequests(sc, scores)
		if len(scopeSets) > 1 {
			l.diagnostics.add("%s has only conditional logs: a request that meets several of their conditions is counted in each", sc.label)
		}
		sets = append(sets, scopeSets...)
	}
	selected := selectFiles(sets)
	for _, n := range sets {
		l.reportSelection(n, selected, scores)
	}
	var logs []Log
	for _, f := range l.files {
		switch {
		case len(f.servers) == 0:
			l.diagnostics.add("skipped %s: every server has an access_log of its own", f.path)
		case !f.fields.isCountable() && !selected[f]:
			l.diagnostics.add("skipped %s: its format lacks the time or the status", f.path)
		case selected[f]:
			logs = append(logs, l.buildLog(f))
		}
	}
	return logs
}

func (l *logAnalyzer) reportSelection(set *requestSet, selected map[*logFile]bool, scores map[*logFile]int) {
	var selectedPaths []string
	var source *logFile
	for _, f := range set.overlappingFiles {
		if selected[f] {
			selectedPaths = append(selectedPaths, f.path)
			if slices.Contains(set.candidates, f) {
				source = f
			}
		}
	}
	if len(selectedPaths) > 1 {
		l.diagnostics.add("requests to %s are counted more than once: they are written to %s, and other requests only to one of these",
			set.label, strings.Join(selectedPaths, " and "))
	}
	if set.condition != "" {
		l.diagnostics.add("%s gets only the requests for which %s is set", source.path, set.condition)
	}
	for _, f := range set.overlappingFiles {
		switch {
		case selected[f]:
		case !slices.Contains(set.candidates, f):
			l.diagnostics.add("chose %s over %s, which gets only some of the same requests", source.path, f.path)
		case scores[f] < scores[source]:
			l.diagnostics.add("chose %s over %s, which has fewer useful fields for the same requests", source.path, f.path)
		default:
			l.diagnostics.add("chose %s over %s, so that each request is counted once", source.path, f.path)
		}
	}
}

func (l *logAnalyzer) buildLog(f *logFile) Log {
	log := Log{Path: f.path, Glob: f.isGlob, IsPiped: f.isPiped, Formats: f.formats}
	slices.SortStableFunc(log.Formats, func(a, b LogFormat) int {
		return cmp.Compare(getFormatFields(b).computeScore(), getFormatFields(a).computeScore())
	})
	site := mergeServers(f.servers)
	log.Wildcards = site.wildcards
	if site.isSingleSite {
		log.ServerNames = site.names
	} else {
		log.SharedNames = site.names
	}
	if f.isGlob {
		log.ExcludePatterns = l.findExcludePatterns(f)
		l.diagnostics.add("%s stands for a path with variables", f.path)
	}
	return log
}

// findExcludePatterns returns patterns for the other logs that the glob f.path matches.
func (l *logAnalyzer) findExcludePatterns(f *logFile) []string {
	var patterns []string
	dir, _ := filepath.Split(f.path)
	excludeIfMatched := func(path string, glob bool) {
		if resolveSymlinks(filepath.Dir(path)) == resolveSymlinks(filepath.Clean(dir)) {
			path = dir + filepath.Base(path)
		}
		if !matchesGlob(f.path, path) {
			return
		}
		if !glob {
			path = quoteGlob(path)
		}
		patterns = append(patterns, path)
	}
	for _, otherFile := range l.files {
		if otherFile != f {
			excludeIfMatched(otherFile.path, otherFile.isGlob)
		}
	}
	for _, path := range l.ignoredPaths {
		if path = l.resolver.resolve(path); variablePattern.MatchString(path) {
			excludeIfMatched(replaceVariablesWithGlob(path), true)
		} else {
			excludeIfMatched(path, false)
		}
	}
	if b := l.resolver.getBuildPaths(); b != nil {
		excludeIfMatched(b.errorLog, false)
	}
	return removeDuplicates(patterns)
}
