package doctor

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weir/cmd/internal/collector"
	"weir/rotate"
)

// CheckRotation checks which program rotates the logs, and whether weir can. service is
// the name of weir's systemd unit.
func (r *Report) CheckRotation(c collector.Config, service string) {
	if c.Logs.IsEmpty() {
		return
	}
	config := c.Logs.BuildRotateConfig(c.SpoolDirectory, c.PIDFile, slog.New(slog.DiscardHandler))
	var rules []string
	for _, log := range config.LogPaths {
		if rule, ok := rotate.FindCompetingRule(log); ok && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	if c.RotationSchedule == nil && rules != nil {
		r.PrintOK("rotation", "left to logrotate, in %s", strings.Join(rules, ", "))
	} else if c.RotationSchedule == nil {
		r.PrintOK("rotation", "neither weir (--rotate) nor logrotate rotates the logs")
	}
	if c.RotationSchedule == nil {
		return
	}
	for _, rule := range rules {
		r.PrintWarning("rotation", "logrotate rotates the same logs: remove them from %s, and keep a rule for the error log", rule)
	}
	r.CheckDirectory("spool", c.SpoolDirectory, "--spool")
	switch err := rotate.Check(config); {
	case err == nil:
		r.PrintOK("rotation", "weir can rotate %s", strings.Join(config.LogPaths, ", "))
	case errors.Is(err, fs.ErrPermission) && isServiceUser() && unitHasKillCapability(service):
		r.PrintOK("rotation", "only the service has the privileges to rotate, through its systemd drop-in")
	case errors.Is(err, fs.ErrPermission) && isServiceUser():
		r.PrintFailure("rotation", errors.Join(err, errors.New("or copy /usr/share/doc/"+service+"/examples/rotation.conf into /etc/systemd/system/"+service+".service.d")))
	default:
		r.PrintFailure("rotation", err)
	}
}

// unitHasKillCapability reports whether a systemd drop-in grants service CAP_KILL, which its
// user lacks in a shell.
func unitHasKillCapability(service string) bool {
	dropIns, _ := filepath.Glob("/etc/systemd/system/" + service + ".service.d/*.conf")
	return slices.ContainsFunc(dropIns, func(path string) bool {
		content, _ := os.ReadFile(path)
		return killCapabilityPattern.Match(content)
	})
}

var killCapabilityPattern = regexp.MustCompile(`(?m)^AmbientCapabilities=.*CAP_KILL`)
