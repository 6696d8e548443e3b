package logname

import (
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// Besides error logs, cPanel and Plesk keep logs of FTP transfers and of byte counts.
	otherLogPattern       = regexp.MustCompile(`(?:^|` + separator + `)(?:error|err|(?:imap|pop|ftp)?bytes_log|ftp_log|(?:ftp)?xferlog)(?:$|` + separator + `)`)
	statisticsCopyPattern = regexp.MustCompile(`_log\.(?:web)?stat$`)
	concatenationPattern  = regexp.MustCompile(`_log\.processed\b|-` + monthYear)
)

func getLowerBase(path string) string { return strings.ToLower(filepath.Base(path)) }

// HasAccessWord reports whether the base name of path says that it is an access log.
func HasAccessWord(path string) bool { return strings.Contains(getLowerBase(path), "access") }

// IsOtherLog reports whether path is named like a log that has no HTTP requests, such as an error log.
func IsOtherLog(path string) bool {
	return !HasAccessWord(path) && otherLogPattern.MatchString(getLowerBase(path))
}

// IsAccessLog reports whether the live path is named like an access log.
func IsAccessLog(path string) bool {
	name := getLowerBase(path)
	return HasAccessWord(name) || !IsOtherLog(name) && (strings.HasSuffix(name, "log") || strings.Contains(name, ".json"))
}

// IsStatisticsCopy reports whether path is one of the extracts that Plesk makes for its
// statistics, whose lines are also in the log or in its .processed file.
func IsStatisticsCopy(path string) bool { return statisticsCopyPattern.MatchString(GetLivePath(path)) }

// IsConcatenation reports whether path is a file to which a control panel appends the live
// log each day: Plesk's .processed file, or cPanel's monthly archive.
func IsConcatenation(path string) bool { return concatenationPattern.MatchString(filepath.Base(path)) }
