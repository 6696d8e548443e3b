package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"weir/cmd/internal/accesslog"
	"weir/etl/logformat"
)

// CheckLogs checks that each of logs is readable, and that its last lines parse.
func (r *Report) CheckLogs(logs accesslog.Selection, catalog *accesslog.Catalog) {
	if conf := logs.Nginx; conf != nil {
		r.PrintOK("nginx", "%s has %s", conf.Path, english.Plural(len(conf.Logs), "access log", ""))
	}
	for _, path := range logs.Paths {
		if !r.CheckError("log", wrapWithACLHint(path, accesslog.CheckReadable(path))) {
			continue
		}
		r.checkLastLines(path, catalog.DescribeFile(path))
		r.checkRotatedFiles(path)
	}
}

// wrapWithACLHint adds a fix that works for any owner of the log at path, including root, as on Red Hat.
func wrapWithACLHint(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w, or grant this user access with: setfacl -R -m u:%[2]s:rX,d:u:%[2]s:rX %[3]s", err, getUserName(), filepath.Dir(path))
}

func (r *Report) checkRotatedFiles(path string) {
	files, err := accesslog.FindInputsWithRotations([]string{path})
	if !r.CheckError("log", wrapWithACLHint(path, err)) {
		return
	}
	for _, file := range files {
		if !r.CheckError("log", wrapWithACLHint(path, accesslog.CheckReadable(file.Path))) {
			return
		}
	}
}

func (r *Report) checkLastLines(path string, log *accesslog.Log) {
	lines, isPlainText, err := accesslog.ReadLastLines(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.PrintWarning("log", "%s does not exist yet: start or reload nginx", path)
		return
	case err != nil:
		r.PrintFailure("log", err)
		return
	case !isPlainText:
		r.PrintOK("log", "%s can be read; weir report shows whether its lines parse", path)
		return
	case len(lines) == 0:
		r.PrintOK("log", "%s can be read, and is empty", path)
		return
	}
	// No line is printed, since it may contain a token.
	sample := sampleLines(path, lines, log)
	defer r.printFormats(path, log)
	const hint = "give its format with --log-format or --nginx-conf; weir report shows the lines"
	summary := fmt.Sprintf("%s (site %s): %d of the last %d lines are hits", path, cmp.Or(sample.site, log.Site, "default"), sample.hitCount, len(lines))
	switch {
	case sample.hitCount == 0:
		r.PrintFailure("log", fmt.Errorf("%s (%w): %s", summary, sample.lastRejection, hint))
		return
	case sample.hitCount*100 < len(lines)*99:
		r.PrintWarning("log", "%s (%v): %s", summary, sample.lastRejection, hint)
	default:
		r.PrintOK("log", "%s", summary)
	}
	if missingFields := sample.listMissingFields(); len(missingFields) > 0 {
		r.PrintWarning("format", "%s has no %s: add to its log_format, as in the example log-format.conf", path, strings.Join(missingFields, ", no "))
	}
}

// lineSample summarizes the parsed lines of a log.
type lineSample struct {
	hitCount                        int
	lastRejection                   error
	site                            string // of the last hit that names one
	hasClient, hasRequest, hasAgent bool
}

func sampleLines(path string, lines [][]byte, log *accesslog.Log) (s lineSample) {
	log.ParseSample(path, lines, func(rec *logformat.Record, err error) {
		if err != nil {
			s.lastRejection = err
			return
		}
		s.hitCount++
		s.site = cmp.Or(string(rec.Host), s.site)
		s.hasClient = s.hasClient || len(rec.Peer)+len(rec.Forwarded) > 0
		s.hasRequest = s.hasRequest || rec.HasMethod || len(rec.Target) > 0
		s.hasAgent = s.hasAgent || rec.HasAgent
	})
	return s
}

// printFormats prints the formats that were inferred for log, whose file is at path.
func (r *Report) printFormats(path string, log *accesslog.Log) {
	for _, format := range log.DescribeFormats() {
		if len(format.Ambiguities) > 0 {
			r.PrintWarning("format", "%s: %s", path, format.Summarize())
		} else {
			r.PrintOK("format", "%s: %s", path, format.Summarize())
		}
		if directive := format.FormatDirective(); directive != "" {
			fmt.Fprintf(r.Output, "%*s%s\n", messageColumn, "", directive)
		}
	}
}

func (s lineSample) listMissingFields() (fields []string) {
	if !s.hasClient {
		fields = append(fields, "$remote_addr (for visitors and locations)")
	}
	if !s.hasRequest {
		fields = append(fields, "$request (for pages)")
	}
	if !s.hasAgent {
		fields = append(fields, "$http_user_agent (for bots and browsers)")
	}
	return fields
}
