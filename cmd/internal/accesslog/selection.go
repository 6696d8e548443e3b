package accesslog

import (
	"log/slog"
	"os"

	"weir/internal/nginxconf"
	"weir/rotate"
)

// Selection is the set of live logs that weir follows or rotates. The zero value selects none.
type Selection struct {
	// Paths are the live logs that were known at the start. They need not exist.
	Paths []string
	// Nginx is nil if nginx's configuration was not read.
	Nginx *nginxconf.Config

	// isFromNginx is set if Paths come from Nginx, whose globs then select new logs too.
	isFromNginx bool
}

// Select returns a Selection of paths, or if there are none, of all access logs in conf.
func Select(paths []string, conf *nginxconf.Config) (Selection, error) {
	if len(paths) > 0 {
		return Selection{Paths: paths, Nginx: conf}, nil
	}
	paths, err := ListConfiguredPaths(conf)
	return Selection{Paths: paths, Nginx: conf, isFromNginx: true}, err
}

// IsEmpty reports whether s selects no log, now or later.
func (s Selection) IsEmpty() bool { return !s.isFromNginx && len(s.Paths) == 0 }

// BuildRotateConfig returns the configuration for rotating the logs into spoolDirectory. Of
// the logs in nginx's configuration it includes those that exist and that nginx reopens on
// a signal. An empty pidFile defaults to the one in that configuration.
func (s Selection) BuildRotateConfig(spoolDirectory, pidFile string, logger *slog.Logger) rotate.Config {
	paths := s.Paths
	if s.isFromNginx {
		paths = nil
		for _, log := range s.Nginx.Logs {
			if log.IsPiped {
				logger.Warn("a log that is written through a pipe is not rotated", "log", log.Path)
			} else if log.Glob {
				logger.Warn("a log with variables in its path is not rotated", "log", log.Path)
			} else if _, err := os.Stat(log.Path); err == nil {
				paths = append(paths, log.Path)
			}
		}
	}
	if pidFile == "" && s.Nginx != nil {
		pidFile = s.Nginx.PIDFile
	}
	for _, path := range paths {
		if rule, ok := rotate.FindCompetingRule(path); ok {
			logger.Warn("logrotate rotates this log too; remove its rule, or leave rotation to it", "log", path, "rule", rule)
		}
	}
	return rotate.Config{LogPaths: paths, SpoolDirectory: spoolDirectory, PIDFile: pidFile, Logger: logger}
}
