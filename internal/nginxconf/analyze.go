package nginxconf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// logFile is the target file of at least one access_log directive.
type logFile struct {
	path    string
	isGlob  bool
	isPiped bool
	formats []LogFormat
	fields  fieldSet  // the fields that all of its formats have
	servers []*server // the servers that write to it
}

// logOutput is one access_log directive.
type logOutput struct {
	file      *logFile
	format    LogFormat // with no Template if it was not found
	fields    fieldSet
	condition string
}

// scope is a block whose requests all go to the same logs.
type scope struct {
	label   string
	outputs []logOutput
}

// logAnalyzer applies nginx's inheritance rules for access_log to a configuration.
type logAnalyzer struct {
	resolver     *pathResolver
	diagnostics  *diagnosticList
	formats      map[string]LogFormat
	filesByPath  map[string]*logFile
	files        []*logFile // in order of appearance
	ignoredPaths []string   // error logs and devices, as written
	scopes       []scope
	servers      []*server
}

func analyzeConfig(topLevel []directive, resolver *pathResolver, diagnostics *diagnosticList) (*logAnalyzer, error) {
	s := &logAnalyzer{resolver: resolver, diagnostics: diagnostics, formats: map[string]LogFormat{"combined": newCombinedFormat()}, filesByPath: map[string]*logFile{}}
	http := filterDirectives(topLevel, "http")
	if len(http) == 0 {
		if len(filterDirectives(topLevel, "server", "access_log")) == 0 {
			diagnostics.add("%s has no http block", resolver.confPath)
			return s, nil
		}
		http = []directive{{block: topLevel}}
	}
	if err := s.collectFormatsAndErrorLogs(topLevel); err != nil {
		return nil, err
	}
	for _, d := range http {
		s.analyzeHTTPBlock(d.block)
	}
	return s, nil
}

func filterDirectives(block []directive, names ...string) []directive {
	var found []directive
	for _, d := range block {
		if slices.Contains(names, d.name) {
			found = append(found, d)
		}
	}
	return found
}

// collectFormatsAndErrorLogs records the log_format and error_log directives at any depth
// of block, because old versions of nginx allowed log_format in a server.
func (l *logAnalyzer) collectFormatsAndErrorLogs(block []directive) error {
	for _, d := range block {
		switch d.name {
		case "log_format":
			f, err := parseFormatArgs(d.args)
			if err != nil {
				return fmt.Errorf("%s: %w", d.formatPosition(), err)
			}
			l.formats[strings.ToLower(f.Name)] = f
		case "error_log":
			l.ignoredPaths = append(l.ignoredPaths, cmp.Or(resolvePipeTarget(d.args[0]), d.args[0]))
		}
		if err := l.collectFormatsAndErrorLogs(d.block); err != nil {
			return err
		}
	}
	return nil
}

func (l *logAnalyzer) analyzeHTTPBlock(block []directive) {
	inherited, hasAccessLog := l.parseBlockOutputs(block)
	servers := filterDirectives(block, "server")
	if len(servers) == 0 { // they may be in an include that could not be read
		servers = []directive{{file: l.resolver.confPath, line: 1}}
	}
	for _, d := range servers {
		srv := parseServer(d)
		l.servers = append(l.servers, srv)
		label := "the server at " + d.formatPosition()
		if len(srv.names) > 0 {
			label = srv.names[0]
		}
		outputs, overrides := l.parseBlockOutputs(d.block)
		if !overrides {
			if !hasAccessLog {
				inherited, hasAccessLog = l.parseAccessLog(directive{args: []string{l.resolver.getDefaultLogPath()}}), true
			}
			outputs = inherited
		}
		// Bad requests, and those that match no location, use the server's logs.
		l.addScope(label, srv, outputs)
		l.analyzeNestedBlocks(d.block, label, srv)
	}
}

// analyzeNestedBlocks adds a scope for each nested block that has access_log directives.
// Those override all the inherited ones.
func (l *logAnalyzer) analyzeNestedBlocks(block []directive, serverLabel string, srv *server) {
	for _, d := range filterDirectives(block, "location", "if", "limit_except") {
		if outputs, overrides := l.parseBlockOutputs(d.block); overrides {
			l.addScope(fmt.Sprintf("%s %s in %s", d.name, strings.Join(d.args, " "), serverLabel), srv, outputs)
		}
		l.analyzeNestedBlocks(d.block, serverLabel, srv)
	}
}

func (l *logAnalyzer) addScope(label string, srv *server, outputs []logOutput) {
	l.scopes = append(l.scopes, scope{label, outputs})
	for _, w := range outputs {
		f := w.file
		if len(f.servers) == 0 {
			f.fields = w.fields
		}
		f.fields &= w.fields
		f.servers = append(f.servers, srv)
		if w.format.Template != "" && !slices.Contains(f.formats, w.format) {
			f.formats = append(f.formats, w.format)
		}
	}
}

// parseBlockOutputs returns the file outputs declared directly in block, and whether
// block has any access_log directive. One "off" cancels all the others of its block.
func (l *logAnalyzer) parseBlockOutputs(block []directive) (outputs []logOutput, hasAccessLog bool) {
	directives := filterDirectives(block, "access_log")
	if slices.ContainsFunc(directives, func(d directive) bool { return d.args[0] == "off" }) {
		l.diagnostics.add("access_log is off at %s: those requests are not counted", directives[0].formatPosition())
		return nil, true
	}
	for _, d := range directives {
		outputs = append(outputs, l.parseAccessLog(d)...)
	}
	return outputs, len(directives) > 0
}

// parseAccessLog returns the output of d, or none if d writes to no regular file.
func (l *logAnalyzer) parseAccessLog(d directive) []logOutput {
	target, formatName, condition := d.args[0], "combined", ""
	if len(d.args) > 1 {
		formatName = d.args[1]
	}
	for _, arg := range d.args[1:] {
		switch value, ok := strings.CutPrefix(arg, "if="); {
		case ok && (value == "" || value == "0"):
			l.diagnostics.add("skipped %s: its condition is always false", target)
			return nil
		case ok && strings.Contains(value, "$"):
			condition = value
		}
	}
	if strings.HasPrefix(target, "syslog:") {
		l.diagnostics.add("skipped %s: it is sent to syslog, not written to a file", target)
		return nil
	}
	isPiped := strings.HasPrefix(target, pipePrefix)
	if target = resolvePipeTarget(target); target == "" {
		l.diagnostics.add("skipped %s: the file that this command writes is unknown; name it as a log", d.args[0])
		return nil
	}
	path := l.resolver.resolve(target)
	if isDevice(path) {
		l.diagnostics.add("skipped %s: it resolves to a device or a pipe, not a file", path)
		l.ignoredPaths = append(l.ignoredPaths, target)
		return nil
	}
	format, ok := l.formats[strings.ToLower(formatName)]
	if !ok {
		l.diagnostics.add("found no log_format %s, which %s uses", formatName, path)
	}
	file := l.getOrAddFile(path, variablePattern.MatchString(target))
	file.isPiped = file.isPiped || isPiped
	return []logOutput{{file, format, getFormatFields(cmp.Or(format, newCombinedFormat())), condition}}
}

func (l *logAnalyzer) getOrAddFile(path string, glob bool) *logFile {
	if glob {
		path = replaceVariablesWithGlob(path)
	}
	key := resolveSymlinks(path)
	if l.filesByPath[key] == nil {
		l.filesByPath[key] = &logFile{path: path, isGlob: glob}
		l.files = append(l.files, l.filesByPath[key])
	}
	return l.filesByPath[key]
}

// removeDuplicates removes repeated items in place and preserves the order.
func removeDuplicates[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		isDuplicate := seen[item]
		seen[item] = true
		return isDuplicate
	})
}
