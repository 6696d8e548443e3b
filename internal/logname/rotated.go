package logname

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// The names that weir gives to rotated logs sort by time. They do not end in .log,
// which logrotate's usual pattern would match:
//
//	access.log.weir-20250310T000000.000000Z           in the log's directory
//	access.log.weir-20250310T000000.000000Z-9f86d081  in the spool
const (
	rotationInfix   = ".weir-"
	timestampLayout = "20060102T150405.000000Z"
)

// TimestampResolution is the smallest time difference that gives two distinct names.
const TimestampResolution = time.Microsecond

var rotatedNamePattern = regexp.MustCompile(`(?s)^(.+)\.weir-(\d{8}T\d{6}\.\d{6}Z)(?:-([0-9a-f]{8}))?$`)

type rotatedName struct {
	logName   string
	rotatedAt time.Time
	pathHash  string // empty for a file that is not in the spool
}

func parseRotatedName(name string) (rotatedName, bool) {
	match := rotatedNamePattern.FindStringSubmatch(name)
	if match == nil {
		return rotatedName{}, false
	}
	rotatedAt, err := time.Parse(timestampLayout, match[2])
	return rotatedName{match[1], rotatedAt, match[3]}, err == nil
}

// FormatRenamedPath returns the path, in the log's directory, of its rotation at rotatedAt.
func FormatRenamedPath(logPath string, rotatedAt time.Time) string {
	return logPath + rotationInfix + rotatedAt.UTC().Format(timestampLayout)
}

// ParseRenameTime is the inverse of FormatRenamedPath. name is a base name.
func ParseRenameTime(name, logPath string) (time.Time, bool) {
	parsed, ok := parseRotatedName(name)
	return parsed.rotatedAt, ok && parsed.pathHash == "" && parsed.logName == filepath.Base(logPath)
}

// FormatSpoolName returns the base name in the spool of the log's rotation at rotatedAt.
// A hash of logPath distinguishes logs that have the same base name.
func FormatSpoolName(logPath string, rotatedAt time.Time) string {
	return FormatRenamedPath(filepath.Base(logPath), rotatedAt) + "-" + hashPath(logPath)
}

// ParseSpoolTimeForLog is the inverse of FormatSpoolName. name may have additional
// compression or .COMPLETED suffixes.
func ParseSpoolTimeForLog(name, logPath string) (time.Time, bool) {
	name = filepath.Base(name)
	for match := finalSuffixPattern.FindStringSubmatch(name); match != nil; match = finalSuffixPattern.FindStringSubmatch(name) {
		name = match[1]
	}
	parsed, ok := parseRotatedName(name)
	return parsed.rotatedAt, ok && parsed.logName == filepath.Base(logPath) && parsed.pathHash == hashPath(logPath)
}

// IsSpooledFrom reports whether the spool file name is a rotation of logPath.
func IsSpooledFrom(name, logPath string) bool {
	_, ok := ParseSpoolTimeForLog(name, logPath)
	return ok
}

func hashPath(logPath string) string {
	if abs, err := filepath.Abs(logPath); err == nil {
		logPath = abs
	}
	sum := sha256.Sum256([]byte(logPath))
	return hex.EncodeToString(sum[:4])
}

// ParseSpoolTime returns the rotation time in the spool file name, for any log.
func ParseSpoolTime(name string) (time.Time, bool) {
	parsed, ok := parseRotatedName(strings.TrimSuffix(name, ".gz"))
	return parsed.rotatedAt, ok && parsed.pathHash != ""
}
